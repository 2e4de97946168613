//! The order of the entrants, for the standings and for seeding. Those who are owed matches come last.

use std::cmp::Reverse;
use std::ops::Range;

use super::standings::{Bracket, brackets, totals};
use crate::{Entrant, EntrantId, Format, Stage, Status, TournamentState};

/// What entrants are ranked by, field by field; more is better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct RankKey {
    is_eligible: bool,
    /// Whether the entrant has taken part, and is owed no match.
    is_complete: bool,
    /// How far the entrant got, counted in phases and knockout rounds.
    level: usize,
    /// How well the entrant did at that level.
    result: u64,
}

/// Each entrant's rank in these phases. Entrants who are level share one: 1, 1, 3.
pub(crate) fn ranks(
    tournament: &TournamentState,
    phases: Range<usize>,
    is_listed: &[bool],
) -> Vec<usize> {
    let keys = rank_keys(tournament, phases);
    let listed = keys.iter().zip(is_listed).filter(|(_, is_listed)| **is_listed);
    let mut best_first: Vec<&RankKey> = listed.map(|(key, _)| key).collect();
    best_first.sort_by_key(|&key| Reverse(key));
    keys.iter().map(|key| 1 + best_first.partition_point(|&other| other > key)).collect()
}

/// Each entrant's rank key. Leagues that are open to all add up, and so do such gauntlets.
/// Any other phase ranks its own field above the rest.
fn rank_keys(tournament: &TournamentState, phases: Range<usize>) -> Vec<RankKey> {
    let unplayed = |one: &Entrant| RankKey {
        is_eligible: one.status != Status::Disqualified,
        is_complete: false,
        level: 0,
        result: 0,
    };
    let mut rank_keys: Vec<RankKey> = tournament.entrants.iter().map(unplayed).collect();
    let mut level = 0;
    let mut first = phases.start;
    let is_open = |phase: usize| {
        tournament.config.phases[phase].format != Format::Knockout
            && tournament.config.phases[phase].top.is_none()
    };
    for phase in
        phases.clone().filter(|&phase| tournament.schedule.stages_of(phase).next().is_some())
    {
        let format = tournament.config.phases[phase].format;
        if phase == phases.start
            || !is_open(phase)
            || !is_open(phase - 1)
            || format != tournament.config.phases[phase - 1].format
        {
            level += 1;
            first = phase;
        }
        if format != Format::Knockout {
            let totals = totals(tournament, |fixture| (first..=phase).contains(&fixture.phase));
            let is_in = tournament.in_phase(phase);
            for entrant in (0..rank_keys.len()).filter(|&entrant| is_in[entrant]) {
                rank_keys[entrant].level = level;
                // The bits of floats that are not negative sort as the floats do.
                rank_keys[entrant].result = totals[entrant].mean().to_bits();
            }
            continue;
        }
        for Bracket { byes, ties, .. } in brackets(tournament, phase) {
            level += 1;
            let is_final = byes.is_empty() && ties.len() == 1;
            let placed = ties.iter().flat_map(|tie| {
                tie.entrants.iter().rev().zip(0..).map(|(&(one, _), place)| (one, place))
            });
            for (entrant, place) in placed.chain(byes.iter().map(|&one| (one, 0))) {
                rank_keys[entrant].level = level;
                rank_keys[entrant].result = if is_final { place } else { 0 };
            }
        }
    }
    for (key, owed) in rank_keys.iter_mut().zip(owed(tournament, phases)) {
        key.is_complete = key.level > 0 && owed == 0;
    }
    rank_keys
}

/// Every entrant, best first. Those who are level go by fewer faults, then by the roster's order.
/// An anonymous tournament begins in the order of its aliases, or a bracket would show whose each is.
pub(crate) fn seeding(tournament: &TournamentState) -> Vec<EntrantId> {
    let rank_keys = rank_keys(tournament, 0..tournament.config.phases.len());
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
) -> impl DoubleEndedIterator<Item = (usize, &Stage)> {
    let phases = tournament.config.phases.iter().enumerate();
    phases.filter(|(_, config)| config.top.is_none()).filter_map(|(phase, _)| {
        let first = tournament.schedule.stages_of(phase).next()?;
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

/// For each entrant, how many matches it is owed in these phases.
pub(crate) fn owed(tournament: &TournamentState, phases: Range<usize>) -> Vec<usize> {
    let mut owed = vec![0; tournament.entrants.len()];
    // An entrant that has been taken out is owed nothing after the last league that it was in.
    let is_able = |one: EntrantId| {
        tournament.entrants[one].status == Status::Active && tournament.has_program(one)
    };
    let mut takes_part: Vec<bool> = tournament.entrants.ids().map(is_able).collect();
    for (phase, league) in open_leagues(tournament).rev().filter(|(at, _)| phases.contains(at)) {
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
        if !phases.contains(&fixture.phase) || !fixture.adds_to_a_score() {
            continue;
        }
        let is_flagged = |one: &&EntrantId| tournament.programs.flagged().contains_key(one);
        if let Some(&one) = fixture.only_for().as_ref().or(fixture.seats.iter().find(is_flagged)) {
            owed[one] += 1;
        }
    }
    owed
}
