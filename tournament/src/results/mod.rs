//! Computes standings, ranks, ratings, and each entrant's mean score with its confidence interval.

mod estimate;
mod playoff;
pub(crate) mod rating;
pub(crate) mod stopping;

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};
use turnstone_protocol::Fault;
use turnstone_protocol::work::cause_of;

use self::rating::MatchShares;
use crate::config::steps::Steps;
use crate::matches::{SeatOutcome, WIN};
use crate::pairing::knockout;
use crate::{
    Entrant, EntrantId, Fixture, FixtureId, Format, MatchSummary, PhaseId, Stage, Status,
    TournamentState,
};
pub use estimate::Estimate;
pub(crate) use estimate::{Batch, Evidence, Results, results_by_entrant};
pub(crate) use playoff::{Playoff, Standing};
pub use rating::Rating;
pub use stopping::Stop;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Standings {
    /// One row for each entrant, best first.
    pub rows: Vec<Row>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Row {
    #[serde(skip)]
    pub entrant: EntrantId,
    /// Entrants who are level share a rank: 1, 1, 3.
    pub rank: usize,
    pub name: String,
    pub alias: String,
    pub status: Status,
    pub played: u32,
    /// The sum of the entrant's shares of the win.
    pub score: f64,
    pub mean: f64,
    /// Matches that the entrant won alone.
    pub wins: u32,
    /// Matches in which the entrant shared first place.
    pub draws: u32,
    pub rating: Option<Rating>,
    /// Matches from which an opponent was absent.
    pub walkovers: u32,
    /// Matches from which the entrant was absent. They are not among its faults.
    pub absent: u32,
    pub faults: BTreeMap<Fault, u32>,
    pub reconnects: u32,
    pub think_ms: f64,
    pub max_think_ms: f64,
    pub extra: Vec<(String, String)>,
    /// Matches of a league that the entrant missed, and has yet to make up. Any rank it below the rest.
    #[serde(default)]
    pub owed: usize,
    /// In the standings of the whole, the mean in each phase; `None` where the entrant has no result.
    #[serde(default)]
    pub phase_means: Vec<Option<f64>>,
    /// In a hosted tournament, why the entrant has no program that can play.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub not_playing: Option<String>,
}

/// Where an entrant stands.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Placing {
    pub rank: usize,
    pub played: u32,
    pub score: f64,
}

/// A round of a knockout.
#[derive(Clone, Debug)]
pub struct Bracket {
    pub byes: Vec<EntrantId>,
    pub ties: Vec<Tie>,
    /// How many rounds follow it: 0 for the final.
    pub rounds_after: usize,
}

#[derive(Clone, Debug)]
pub struct Tie {
    /// Each entrant and its score, best first.
    pub entrants: Vec<(EntrantId, f64)>,
    /// How many of the tie's entrants advance to the next round.
    pub advancing: usize,
    /// Whether all its matches have been played.
    pub is_decided: bool,
}

/// One entrant's matches, added up.
#[derive(Clone, Default)]
struct Totals {
    row: Row,
    shares: u64,
    moves: u64,
    think_us: u64,
}

impl Totals {
    fn add(&mut self, seat: &SeatOutcome, has_absentee: bool) {
        let row = &mut self.row;
        row.played += 1;
        row.wins += u32::from(seat.shares == WIN);
        row.draws += u32::from((1..WIN).contains(&seat.shares));
        row.walkovers += u32::from(has_absentee && !seat.absent);
        row.absent += u32::from(seat.absent);
        if let Some(fault) = seat.fault.filter(|_| !seat.absent) {
            *row.faults.entry(fault).or_default() += 1;
        }
        row.reconnects += seat.reconnects;
        row.max_think_ms = row.max_think_ms.max(seat.slowest_us as f64 / 1000.0);
        self.shares += u64::from(seat.shares);
        self.moves += u64::from(seat.moves);
        self.think_us = self.think_us.saturating_add(seat.think_us);
    }

    fn score(&self) -> f64 {
        self.shares as f64 / f64::from(WIN)
    }

    /// The mean score. It is one division of whole numbers, so that equal means are equal to the last bit.
    fn mean(&self) -> f64 {
        self.shares as f64 / (f64::from(WIN) * f64::from(self.row.played.max(1)))
    }

    fn faults_and_absences(&self) -> u32 {
        self.row.faults.values().sum::<u32>() + self.row.absent
    }
}

fn totals(tournament: &TournamentState, counts: impl Fn(&Fixture) -> bool) -> Vec<Totals> {
    let mut totals = vec![Totals::default(); tournament.entrants.len()];
    for (number, fixture, outcome) in
        tournament.schedule.results().filter(|(_, fixture, _)| counts(fixture))
    {
        let has_absentee = outcome.seats.iter().any(|seat| seat.absent);
        for (&entrant, seat) in fixture.seats.iter().zip(&outcome.seats) {
            if tournament.schedule.counts(number, entrant) {
                totals[entrant].add(seat, has_absentee);
            }
        }
    }
    totals
}

/// The rounds of a knockout so far. A tie goes by score, then fewer faults, then the better seed.
pub fn brackets(tournament: &TournamentState, phase: PhaseId) -> Vec<Bracket> {
    let stages = tournament.schedule.stages_of(phase);
    stages.enumerate().map(|(round, stage)| bracket(tournament, round, stage)).collect()
}

fn bracket(tournament: &TournamentState, round: usize, stage: &Stage) -> Bracket {
    let (schedule, phase) = (&tournament.schedule, stage.phase);
    let seats = tournament.config.phases[phase].seats();
    let is_in_round = |fixture: &Fixture| fixture.phase == phase && fixture.round == round;
    let totals = totals(tournament, is_in_round);
    let pending = schedule.pending_fixtures().filter(|fixture| is_in_round(fixture));
    let still_to_play: HashSet<&EntrantId> = pending.flat_map(|fixture| &fixture.seats).collect();
    let next_field = schedule.stages_of(phase).nth(round + 1).map(|next| &next.field);
    let hidden_field =
        tournament.show.first_hidden_field().filter(|_| schedule.phase() == Some(phase));
    let mut ties = Vec::new();
    for mut order in stage.ties.clone() {
        let is_decided = !order.iter().any(|id| still_to_play.contains(id));
        let is_out = |id: EntrantId| match next_field.or(hidden_field.filter(|_| is_decided)) {
            // Once the next round is drawn, nothing changes who is in it.
            Some(next) => !next.contains(&id),
            // There is nothing to advance to, so one that has withdrawn keeps what it won.
            None if tournament.is_final(stage) => {
                tournament.entrants[id].status == Status::Disqualified
            }
            None => !tournament.may_play(id, phase),
        };
        order.sort_by_key(|&id| {
            (is_out(id), Reverse(totals[id].shares), totals[id].faults_and_absences())
        });
        let entrants = order.into_iter().map(|id| (id, totals[id].score())).collect();
        let advancing = knockout::advancing(seats, stage.field.len());
        ties.push(Tie { entrants, advancing, is_decided });
    }
    let byes = stage.field.iter().filter(|id| !stage.ties.iter().any(|tie| tie.contains(id)));
    let rounds_after = knockout::rounds_after(seats, stage.field.len());
    Bracket { byes: byes.copied().collect(), ties, rounds_after }
}

/// For each entrant, whether it has a line in the standings of the whole.
fn contenders(tournament: &TournamentState) -> Vec<bool> {
    tournament.entrants.ids().map(|entrant| !tournament.is_only_an_opponent(entrant)).collect()
}

/// Each entrant's rank and score in the whole, without the cost of fitting ratings.
pub fn placings(tournament: &TournamentState) -> Vec<Placing> {
    let ranks = ranks(tournament, None, &contenders(tournament));
    let placing =
        |(rank, sum): (usize, Totals)| Placing { rank, played: sum.row.played, score: sum.score() };
    ranks.into_iter().zip(totals(tournament, |_| true)).map(placing).collect()
}

/// The ratings from the matches of `only` one phase, or else of all. An entrant has none until it has really played an
/// opponent: a program that only ever failed before its first move has shown no strength.
fn ratings(tournament: &TournamentState, only: Option<PhaseId>) -> Vec<Option<Rating>> {
    // The version that an appeal has replaced is fitted as another player, after all the entrants.
    let count = tournament.entrants.len();
    let players = if tournament.schedule.has_appeals() { 2 * count } else { count };
    let mut has_played = vec![false; players];
    let mut matches: Vec<MatchShares> = Vec::new();
    for (number, fixture, outcome) in tournament.schedule.results() {
        if !is_among(fixture.phase, only)
            || fixture.is_extra()
            || tournament.config.phases[fixture.phase].format == Format::Positions
        {
            continue;
        }
        let is_replaced =
            |id: EntrantId| fixture.counts_for(id) && !tournament.schedule.counts(number, id);
        let seated =
            fixture.seats.iter().map(|&id| if is_replaced(id) { count + id.0 } else { id.0 });
        let present = seated.zip(&outcome.seats).filter(|(_, seat)| !seat.absent);
        let is_faultless = present.clone().all(|(_, seat)| seat.fault.is_none());
        if present.clone().count() > 1 {
            for (entrant, seat) in present.clone() {
                has_played[entrant] |= seat.moves > 0 || is_faultless;
            }
        }
        matches.push(present.map(|(entrant, seat)| (entrant, seat.shares)).collect());
    }
    let fitted = rating::fit(players, matches);
    fitted.into_iter().zip(has_played).map(|(rating, played)| rating.filter(|_| played)).collect()
}

/// The standings of one phase, or of the whole.
pub fn standings(tournament: &TournamentState, phase: Option<PhaseId>) -> Standings {
    let is_listed =
        phase.map_or_else(|| contenders(tournament), |phase| tournament.in_phase(phase));
    let ranks = ranks(tournament, phase, &is_listed);
    let ratings = ratings(tournament, phase);
    let owed = owed(tournament, phase);
    let totals_in = |only| totals(tournament, |fixture| is_among(fixture.phase, only));
    let by_phase: Vec<Vec<Totals>> = match phase {
        None => tournament.config.phase_ids().map(Some).map(totals_in).collect(),
        Some(_) => Vec::new(),
    };
    let row = |(entrant, sum): (EntrantId, Totals)| {
        let Entrant { name, alias, extra, status, .. } = tournament.entrants[entrant].clone();
        let own = by_phase.iter().map(|totals| &totals[entrant]);
        Row {
            entrant,
            rank: ranks[entrant],
            name,
            alias,
            status,
            score: sum.score(),
            mean: sum.mean(),
            rating: ratings[entrant],
            think_ms: (sum.think_us / sum.moves.max(1)) as f64 / 1000.0,
            extra,
            owed: owed[entrant],
            not_playing: (!tournament.has_program(entrant))
                .then(|| cause_of(&tournament.programs.submission(entrant, "").detail).to_owned()),
            phase_means: own.map(|sum| (sum.row.played > 0).then(|| sum.mean())).collect(),
            ..sum.row
        }
    };

    let mut rows: Vec<Row> = tournament.entrants.ids().zip(totals_in(phase)).map(row).collect();
    rows.retain(|row| is_listed[row.entrant]);
    // By alias, or the order would give away the names behind them.
    rows.sort_by_cached_key(|row| (row.rank, row.alias.clone()));
    Standings { rows }
}

/// The games that the `mean` lines of a phase go by, from one entrant's `results` in it.
pub(crate) fn evidence_for_means<'a>(
    tournament: &TournamentState,
    phase: PhaseId,
    results: &'a Results,
) -> Evidence<'a> {
    if !tournament.is_adaptive(phase) {
        return Evidence::of_score(results, false);
    }
    let kinds: Vec<_> = tournament.config.rubric().kinds_in(phase).collect();
    results.settle(
        &kinds,
        tournament.first_games(phase),
        Steps::of(&tournament.config.phases[phase]),
    )
}

/// For each entrant, the matches of its score in a phase, and then those that the phase added for its grade.
pub(crate) fn graded_batches<'a>(
    tournament: &'a TournamentState,
    phase: PhaseId,
    results: &'a [Results],
) -> Vec<Vec<&'a Batch>> {
    let playoff = Playoff::of(tournament, phase, results);
    let batches_of = |entrant: EntrantId| {
        let mut batches = evidence_for_means(tournament, phase, &results[entrant]).batches;
        batches.extend(&playoff.run_of(entrant).evidence.batches[1..]);
        batches
    };
    tournament.entrants.ids().map(batches_of).collect()
}

/// For each entrant, those matches of every phase, each with its seat there. They are oldest first.
pub fn graded_matches(tournament: &TournamentState) -> Vec<Vec<(&MatchSummary, usize)>> {
    let mut played: Vec<Vec<(FixtureId, usize)>> = vec![Vec::new(); tournament.entrants.len()];
    for phase in tournament.config.phase_ids() {
        let results = results_by_entrant(tournament, phase);
        for (own, batches) in played.iter_mut().zip(graded_batches(tournament, phase, &results)) {
            own.extend(batches.iter().flat_map(|batch| &batch.played));
        }
    }
    let with_results = |mut own: Vec<(FixtureId, usize)>| {
        own.sort_unstable();
        own.into_iter()
            .filter_map(|(id, seat)| Some((tournament.schedule.result(id)?, seat)))
            .collect()
    };
    played.into_iter().map(with_results).collect()
}

/// For each of `entrants` against each, its score in the matches that both came to; `None` if there are none.
/// A gauntlet is left out.
pub fn cross_table(tournament: &TournamentState, entrants: &[EntrantId]) -> Vec<Vec<Option<f64>>> {
    let mut place = vec![None; tournament.entrants.len()];
    for (index, &entrant) in entrants.iter().enumerate() {
        place[entrant] = Some(index);
    }
    let mut shares = vec![vec![None; entrants.len()]; entrants.len()];
    for (_, fixture, outcome) in tournament
        .schedule
        .results()
        .filter(|result| result.1.tested_seat.is_none() && !result.1.is_extra())
    {
        let seats = fixture.seats.iter().zip(&outcome.seats).filter(|(_, seat)| !seat.absent);
        let listed = seats.filter_map(|(&entrant, seat)| Some((place[entrant]?, seat.shares)));
        for (one, own) in listed.clone() {
            for (other, _) in listed.clone().filter(|&(other, _)| other != one) {
                *shares[one][other].get_or_insert(0) += own;
            }
        }
    }
    let score = |shares: Option<u32>| shares.map(|shares| f64::from(shares) / f64::from(WIN));
    shares.into_iter().map(|row| row.into_iter().map(score).collect()).collect()
}

/// What entrants are ranked by, field by field; more is better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct RankKey {
    is_eligible: bool,
    /// Whether the entrant has taken part, and is owed no match.
    is_complete: bool,
    /// How far the entrant got, counted in phases and knockout rounds.
    level: usize,
    /// As in a playoff's [`Standing`], if that level has a playoff.
    tier: isize,
    /// How well the entrant did at that level.
    result: u64,
}

/// Each entrant's rank in `only` one phase, or else in the whole. Entrants who are level share one: 1, 1, 3.
pub(crate) fn ranks(
    tournament: &TournamentState,
    only: Option<PhaseId>,
    is_listed: &[bool],
) -> Vec<usize> {
    let keys = rank_keys(tournament, only);
    let listed = keys.iter().zip(is_listed).filter(|(_, is_listed)| **is_listed);
    let mut best_first: Vec<&RankKey> = listed.map(|(key, _)| key).collect();
    best_first.sort_by_key(|&key| Reverse(key));
    keys.iter().map(|key| 1 + best_first.partition_point(|&other| other > key)).collect()
}

/// Each entrant's rank key. Leagues that are open to all add up, and so do such gauntlets and test positions.
/// Any other phase, and one with a playoff, ranks its own field above the rest.
fn rank_keys(tournament: &TournamentState, only: Option<PhaseId>) -> Vec<RankKey> {
    let unplayed = |entrant: &Entrant| RankKey {
        is_eligible: entrant.status != Status::Disqualified,
        is_complete: false,
        level: 0,
        tier: 0,
        result: 0,
    };
    let mut rank_keys: Vec<RankKey> = tournament.entrants.iter().map(unplayed).collect();
    let mut level = 0;
    let mut first = PhaseId::FIRST;
    let phases = &tournament.config.phases;
    let has_begun = |&id: &PhaseId| tournament.schedule.first_stage(id).is_some();
    for phase in tournament.config.phase_ids().filter(|&id| is_among(id, only)).filter(has_begun) {
        let format = phases[phase].format;
        if only.is_some() || !adds_to_previous(tournament, phase) {
            level += 1;
            first = phase;
        }
        if format != Format::Knockout {
            let standings = if has_playoff(tournament, phase) {
                playoff_standings(tournament, phase)
            } else {
                let totals = totals(tournament, |fixture| (first..=phase).contains(&fixture.phase));
                totals
                    .iter()
                    .map(|sum| Standing { tier: 0, mean_bits: sum.mean().to_bits() })
                    .collect()
            };
            let is_in = tournament.in_phase(phase);
            for (entrant, key) in rank_keys.iter_mut().enumerate().filter(|&(id, _)| is_in[id]) {
                let Standing { tier, mean_bits } = standings[entrant];
                *key = RankKey { level, tier, result: mean_bits, ..*key };
            }
            continue;
        }
        for Bracket { byes, ties, .. } in brackets(tournament, phase) {
            level += 1;
            let is_final = byes.is_empty() && ties.len() == 1;
            let placed = ties.iter().flat_map(|tie| {
                tie.entrants.iter().rev().zip(0..).map(|(&(id, _), place)| (id, place))
            });
            for (entrant, place) in placed.chain(byes.iter().map(|&id| (id, 0))) {
                let result = if is_final { place } else { 0 };
                rank_keys[entrant] = RankKey { level, tier: 0, result, ..rank_keys[entrant] };
            }
        }
    }
    for (key, owed) in rank_keys.iter_mut().zip(owed(tournament, only)) {
        key.is_complete = key.level > 0 && owed == 0;
    }
    rank_keys
}

fn has_playoff(tournament: &TournamentState, phase: PhaseId) -> bool {
    !tournament.playoff_places(phase).is_empty()
}

/// Whether the overall ranks use one mean for `phase` and the phase before it.
pub fn adds_to_previous(tournament: &TournamentState, phase: PhaseId) -> bool {
    let phases = &tournament.config.phases;
    let is_open = |id: PhaseId| {
        phases[id].format != Format::Knockout
            && phases[id].top.is_none()
            && !has_playoff(tournament, id)
    };
    phase.previous().is_some_and(|previous| {
        is_open(phase)
            && is_open(previous)
            && phases[previous].plays_alone() == phases[phase].plays_alone()
    })
}

fn playoff_standings(tournament: &TournamentState, phase: PhaseId) -> Vec<Standing> {
    let results = results_by_entrant(tournament, phase);
    let playoff = Playoff::of(tournament, phase, &results);
    let last = Standing { tier: isize::MIN, mean_bits: 0 };
    tournament
        .entrants
        .ids()
        .map(|entrant| playoff.run_of(entrant).standing.unwrap_or(last))
        .collect()
}

/// Every entrant, best first. Those who are level go by fewer faults, then by the roster's order.
/// An anonymous tournament begins in the order of its aliases, or a bracket would show whose each is.
pub(crate) fn seeding(tournament: &TournamentState) -> Vec<EntrantId> {
    let rank_keys = rank_keys(tournament, None);
    let totals = totals(tournament, |_| true);
    let goes_by_alias = tournament.config.is_anonymous() && tournament.schedule.stages().is_empty();
    let mut order: Vec<EntrantId> = tournament.entrants.ids().collect();
    order.sort_by_key(|&entrant| {
        let alias = goes_by_alias.then_some(&tournament.entrants[entrant].alias);
        (Reverse(rank_keys[entrant]), totals[entrant].faults_and_absences(), alias)
    });
    order
}

/// Each league or gauntlet that is open to all and has begun: its phase, and its first stage.
pub(crate) fn open_leagues(
    tournament: &TournamentState,
) -> impl DoubleEndedIterator<Item = (PhaseId, &Stage)> {
    let phases = tournament.config.phase_ids();
    phases.filter(|&id| tournament.config.phases[id].top.is_none()).filter_map(|phase| {
        let first = tournament.schedule.first_stage(phase)?;
        (first.round_games > 0).then_some((phase, first))
    })
}

/// How many matches each entrant has in a league, less any rounds for which it had no time.
pub(crate) fn league_games(tournament: &TournamentState, league: &Stage) -> usize {
    let schedule = &tournament.schedule;
    let kept =
        schedule.ids().filter(|&id| schedule[id].phase == league.phase && !schedule.is_dropped(id));
    kept.map(|id| schedule[id].round + 1).max().unwrap_or(0) * league.round_games
}

/// For each entrant, how many matches it is owed in `only` one phase, or else in the whole.
pub(crate) fn owed(tournament: &TournamentState, only: Option<PhaseId>) -> Vec<usize> {
    let mut owed = vec![0; tournament.entrants.len()];
    // An entrant that has been taken out is owed nothing after the last league that it was in.
    let is_able = |id: EntrantId| tournament.is_active(id) && tournament.has_program(id);
    let mut takes_part: Vec<bool> = tournament.entrants.ids().map(is_able).collect();
    for (phase, league) in open_leagues(tournament).rev().filter(|&(id, _)| is_among(id, only)) {
        let games = league_games(tournament, league);
        for (entrant, is_in) in tournament.in_phase(phase).into_iter().enumerate() {
            if is_in {
                takes_part[entrant] = true;
            } else if takes_part[entrant] && !tournament.entrants[entrant].sits_out.contains(&phase)
            {
                owed[entrant] += games;
            }
        }
    }
    for fixture in tournament.schedule.unplayed_waiting().map(|number| &tournament.schedule[number])
    {
        // In an appeal, the old result stands meanwhile. An extra game is in no score.
        if !is_among(fixture.phase, only) || !fixture.adds_to_a_score() {
            continue;
        }
        let is_flagged = |id: &&EntrantId| tournament.programs.flagged().contains_key(id);
        if let Some(&id) = fixture.only_for().as_ref().or(fixture.seats.iter().find(is_flagged)) {
            owed[id] += 1;
        }
    }
    owed
}

fn is_among(phase: PhaseId, only: Option<PhaseId>) -> bool {
    only.is_none_or(|only| only == phase)
}
