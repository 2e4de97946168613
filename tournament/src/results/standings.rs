//! The standings: each entrant's totals and rank, the cross table, and the brackets of a knockout.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use serde::{Deserialize, Serialize};
use turnstone_protocol::Fault;

use super::ranking::{owed, ranks};
use crate::journal::{SeatOutcome, WIN};
use crate::pairing::knockout;
use crate::results::rating::{self, MatchShares};
use crate::{Entrant, EntrantId, Fixture, MatchSummary, Rating, Status, TournamentState};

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
    /// How many of the tie's entrants go on to the next round.
    pub advancing: usize,
    /// Whether all its matches have been played.
    pub is_decided: bool,
}

/// One entrant's matches, added up.
#[derive(Clone, Default)]
pub(super) struct Totals {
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
    pub(super) fn mean(&self) -> f64 {
        self.shares as f64 / (f64::from(WIN) * f64::from(self.row.played.max(1)))
    }

    pub(super) fn faults_and_absences(&self) -> u32 {
        self.row.faults.values().sum::<u32>() + self.row.absent
    }
}

pub(super) fn totals(
    tournament: &TournamentState,
    counts: impl Fn(&Fixture) -> bool,
) -> Vec<Totals> {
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
pub fn brackets(tournament: &TournamentState, phase: usize) -> Vec<Bracket> {
    let bracket = |(round, stage): (usize, &crate::Stage)| {
        let totals = totals(tournament, |fixture| fixture.phase == phase && fixture.round == round);
        let next = tournament.schedule.stages_of(phase).nth(round + 1).map(|next| &next.field);
        let pending =
            tournament.schedule.pending_fixtures().map(|number| &tournament.schedule[number]);
        let of_round = pending.filter(|fixture| fixture.phase == phase && fixture.round == round);
        let still_to_play: HashSet<EntrantId> =
            of_round.flat_map(|fixture| fixture.seats.iter().copied()).collect();
        let tie = |seeded: &Vec<EntrantId>| {
            let mut order = seeded.clone();
            let is_decided = !seeded.iter().any(|one| still_to_play.contains(one));
            let next = next.or(tournament
                .show
                .first_hidden_field()
                .filter(|_| is_decided && tournament.schedule.phase() == Some(phase)));
            let is_out = |one: &EntrantId| match next {
                // Once the next round is drawn, nothing changes who is in it.
                Some(next) => !next.contains(one),
                // There is nothing to go on to, so one that has withdrawn keeps what it won.
                None if tournament.is_final(stage) => {
                    tournament.entrants[*one].status == Status::Disqualified
                }
                None => !tournament.may_play(*one, phase),
            };
            order.sort_by_key(|&one| {
                (is_out(&one), Reverse(totals[one].shares), totals[one].faults_and_absences())
            });
            let advancing =
                knockout::advancing(tournament.config.phases[phase].seats(), stage.field.len());
            Tie {
                entrants: order.into_iter().map(|one| (one, totals[one].score())).collect(),
                advancing,
                is_decided,
            }
        };
        let byes = stage.field.iter().filter(|one| !stage.ties.iter().any(|tie| tie.contains(one)));
        Bracket {
            byes: byes.copied().collect(),
            ties: stage.ties.iter().map(tie).collect(),
            rounds_after: knockout::rounds_after(
                tournament.config.phases[phase].seats(),
                stage.field.len(),
            ),
        }
    };
    tournament.schedule.stages_of(phase).enumerate().map(bracket).collect()
}

/// For each entrant, whether it has a line in the standings of the whole.
fn contenders(tournament: &TournamentState) -> Vec<bool> {
    tournament.entrants.ids().map(|entrant| !tournament.is_only_an_opponent(entrant)).collect()
}

/// Each entrant's rank and score in the whole, without the cost of fitting ratings.
pub fn placings(tournament: &TournamentState) -> Vec<Placing> {
    let ranks = ranks(tournament, 0..tournament.config.phases.len(), &contenders(tournament));
    let placing =
        |(rank, sum): (usize, Totals)| Placing { rank, played: sum.row.played, score: sum.score() };
    ranks.into_iter().zip(totals(tournament, |_| true)).map(placing).collect()
}

/// The ratings from these phases' matches. An entrant has none until it has really played an
/// opponent: a program that only ever failed before its first move has shown no strength.
fn ratings(tournament: &TournamentState, phases: &Range<usize>) -> Vec<Option<Rating>> {
    // The version that an appeal has replaced is fitted as another player, after all the entrants.
    let count = tournament.entrants.len();
    let players = if tournament.schedule.has_appeals() { 2 * count } else { count };
    let mut has_played = vec![false; players];
    let mut matches: Vec<MatchShares> = Vec::new();
    for (number, fixture, outcome) in tournament
        .schedule
        .results()
        .filter(|one| phases.contains(&one.1.phase) && one.1.extends().is_none())
    {
        let is_replaced =
            |one: EntrantId| fixture.counts_for(one) && !tournament.schedule.counts(number, one);
        let seated =
            fixture.seats.iter().map(|&one| if is_replaced(one) { count + one.0 } else { one.0 });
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
    fitted.into_iter().zip(has_played).map(|(one, played)| one.filter(|_| played)).collect()
}

/// The standings of one phase, or of the whole.
pub fn standings(tournament: &TournamentState, phase: Option<usize>) -> Standings {
    let phases = phase.map_or(0..tournament.config.phases.len(), |phase| phase..phase + 1);
    let is_listed =
        phase.map_or_else(|| contenders(tournament), |phase| tournament.in_phase(phase));
    let ranks = ranks(tournament, phases.clone(), &is_listed);
    let ratings = ratings(tournament, &phases);
    let owed = owed(tournament, phases.clone());
    let by_phase: Vec<Vec<Totals>> = match phase {
        None => {
            phases.clone().map(|one| totals(tournament, |fixture| fixture.phase == one)).collect()
        }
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
            not_playing: (!tournament.has_program(entrant)).then(|| {
                let why = tournament.programs.submission(entrant, "").detail;
                why.lines().next().unwrap_or_default().trim_end_matches(':').to_owned()
            }),
            phase_means: own.map(|sum| (sum.row.played > 0).then(|| sum.mean())).collect(),
            ..sum.row
        }
    };
    let totals = totals(tournament, |fixture| phases.contains(&fixture.phase));
    let mut rows: Vec<Row> = tournament.entrants.ids().zip(totals).map(row).collect();
    rows.retain(|row| is_listed[row.entrant]);
    // By alias, or the order would give away the names behind them.
    rows.sort_by_cached_key(|row| (row.rank, row.alias.clone()));
    Standings { rows }
}

/// For each entrant, the matches in its score, oldest first, each with its seat there.
pub fn scored_matches(tournament: &TournamentState) -> Vec<Vec<(&MatchSummary, usize)>> {
    let mut matches = vec![Vec::new(); tournament.entrants.len()];
    for (number, fixture, outcome) in tournament.schedule.results() {
        for (seat, &entrant) in fixture.seats.iter().enumerate() {
            if tournament.schedule.counts(number, entrant) {
                matches[entrant].push((outcome, seat));
            }
        }
    }
    matches
}

/// For each of `entrants` against each, its score in the matches that both came to; `None` if there are none.
/// A gauntlet is left out.
pub fn cross_table(tournament: &TournamentState, entrants: &[EntrantId]) -> Vec<Vec<Option<f64>>> {
    let mut place = vec![None; tournament.entrants.len()];
    for (index, &entrant) in entrants.iter().enumerate() {
        place[entrant] = Some(index);
    }
    let mut shares = vec![vec![None; entrants.len()]; entrants.len()];
    for (_, fixture, outcome) in
        tournament.schedule.results().filter(|one| one.1.tested_seat.is_none())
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
