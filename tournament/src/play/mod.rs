//! Decides which matches are played next, and with which settings. The server's director calls these functions,
//! and stores the entries that they return.

mod adaptive;
mod dispatch;
mod jobs;
mod late_versions;
mod releases;

use std::collections::HashSet;

use rand::{Rng, RngExt};
use turnstone_protocol::counted;

use crate::errors::{ActionError, refuse, require};
use crate::pairing::{knockout, league, number_deals};
use crate::{
    EntrantId, Entry, Fixture, Format, Phase, PhaseId, Purpose, Stage, TournamentState, pairing,
    results,
};
use adaptive::NextGames;
pub use dispatch::{Availability, Dispatcher};
pub use jobs::*;
pub use late_versions::*;
pub use releases::*;

const MAX_MATCHES: usize = 1_000_000;

/// The entry for the next round of a knockout, the next phase, or the finish.
/// `connected` says, for each entrant, whether it is connected.
pub fn next_entry(tournament: &TournamentState, connected: &[bool], rng: &mut dyn Rng) -> Entry {
    if let Some(round) = unfinished_knockout(tournament) {
        // A lone survivor of withdrawals still gets a round, which ranks it above the rest.
        let survivors = survivors(tournament, round);
        if !survivors.is_empty() {
            return schedule(tournament, round.phase, survivors, rng);
        }
    }
    match next_phase(tournament) {
        next if next.0 < tournament.config.phases.len() => {
            schedule(tournament, next, field(tournament, next, connected), rng)
        }
        _ => Entry::Finished,
    }
}

fn next_phase(tournament: &TournamentState) -> PhaseId {
    tournament.schedule.phase().map_or(tournament.config.first_graded_phase(), PhaseId::next)
}

/// Who plays in a new phase, best seed first.
fn field(tournament: &TournamentState, phase: PhaseId, connected: &[bool]) -> Vec<EntrantId> {
    let nobody = || vec![false; tournament.entrants.len()];
    let was_in = phase.previous().map_or_else(nobody, |last| tournament.in_phase(last));
    let is_baseline = |entrant| !tournament.is_student(entrant);
    let mut field = results::seeding(tournament);
    field.retain(|&entrant| may_meet_class(tournament, entrant, phase));
    if let Some(top) = tournament.config.phases[phase].top {
        // A baseline is only there for comparison, and takes no student's place.
        field.retain(|&entrant| was_in[entrant] && !is_baseline(entrant));
        field.truncate(top);
    } else if tournament.present_only {
        field.retain(|&entrant| was_in[entrant] || connected[entrant] || is_baseline(entrant));
    }
    field
}

/// Whether the newest phase is a knockout that will continue once this round is played.
pub(crate) fn has_rounds_to_come(tournament: &TournamentState) -> bool {
    tournament.state != crate::State::Finished && unfinished_knockout(tournament).is_some()
}

/// The newest round, if the newest phase is a knockout that has yet to reach its final.
fn unfinished_knockout(tournament: &TournamentState) -> Option<&Stage> {
    let round = tournament.schedule.stages_of(tournament.schedule.phase()?).last()?;
    let is_knockout = tournament.config.phases[round.phase].format == Format::Knockout;
    (is_knockout && !tournament.is_final(round)).then_some(round)
}

/// Who advances from the newest round of a knockout, best seed first.
fn survivors(tournament: &TournamentState, round: &Stage) -> Vec<EntrantId> {
    let Some(bracket) = results::brackets(tournament, round.phase).pop() else { return Vec::new() };
    let beaten = bracket.ties.iter().flat_map(|tie| &tie.entrants[tie.advancing..]);
    let beaten: HashSet<EntrantId> = beaten.map(|&(entrant, _)| entrant).collect();
    let advances = |&id: &EntrantId| !beaten.contains(&id) && tournament.may_play(id, round.phase);
    round.field.iter().copied().filter(advances).collect()
}

fn schedule(
    tournament: &TournamentState,
    phase: PhaseId,
    field: Vec<EntrantId>,
    rng: &mut dyn Rng,
) -> Entry {
    let config = &tournament.config.phases[phase];
    let mut stage = Stage { phase, field, ..Stage::default() };
    let (is_hosted, quota) = (tournament.config.is_hosted(), tournament.quota(phase));
    let mut fixtures = match config.format {
        Format::Gauntlet => {
            stage.round_games = config.seats();
            stage.games = quota.is_adaptive.then_some(quota.games);
            let deals = 0..quota.games.div_ceil(config.seats());
            pairing::gauntlet_fixtures(tournament, phase, &stage.field, deals)
        }
        Format::Positions => {
            stage.round_games = 1;
            pairing::position_fixtures(tournament, phase, &stage.field)
        }
        Format::Ladder => Vec::new(),
        _ if stage.field.len() < 2 => Vec::new(),
        Format::League => league::schedule(config, quota, &mut stage, is_hosted, rng),
        Format::Knockout => {
            let round = tournament.schedule.stages_of(phase).count();
            knockout::schedule(config, &mut stage, round, rng)
        }
    };
    if is_hosted {
        stage.secret = Some(format!("{:032x}{:032x}", rng.random::<u128>(), rng.random::<u128>()));
    }
    if is_hosted && !config.plays_alone() {
        number_deals(&mut fixtures, tournament.schedule.fixtures().len());
    }
    Entry::Scheduled { stage, fixtures }
}

/// Whether an adaptive phase may yet add matches to those that are [`scheduled`].
pub fn is_open_ended(tournament: &TournamentState) -> bool {
    let is_over = |phase| {
        tournament.state == crate::State::Finished || tournament.schedule.phase() > Some(phase)
    };
    tournament.config.phase_ids().any(|phase| tournament.is_adaptive(phase) && !is_over(phase))
}

/// How many matches are scheduled, with those of the phases and rounds to come.
pub fn scheduled(tournament: &TournamentState) -> usize {
    let mut total = tournament.schedule.played()
        + tournament.schedule.pending()
        + tournament.schedule.unplayed_waiting().count();
    if tournament.state == crate::State::Finished {
        return total;
    }
    if let Some(round) = unfinished_knockout(tournament) {
        let config = &tournament.config.phases[round.phase];
        total += knockout::matches(config, knockout::survivors(config.seats(), round.field.len()));
    }
    let mut before = tournament.entrants.len();
    for phase in tournament.config.phase_ids().skip(next_phase(tournament).0) {
        let config = &tournament.config.phases[phase];
        let may_play = |entrant: &EntrantId| {
            may_meet_class(tournament, *entrant, phase)
                && (config.top.is_none() || tournament.is_student(*entrant))
        };
        let count = tournament.entrants.ids().filter(may_play).count();
        before = config.top.map_or(count, |top| top.min(count).min(before));
        total += match config.format {
            Format::League => league::Shape::of(
                config,
                tournament.quota(phase),
                before,
                tournament.config.is_hosted(),
            )
            .matches(),
            Format::Knockout => knockout::matches(config, before),
            Format::Gauntlet => before * tournament.first_games(phase),
            Format::Positions => before * config.games(),
            Format::Ladder => 0,
        };
    }
    total
}

/// Checks that the first graded phase has enough entrants, and the schedule not too many matches.
pub fn check_field(tournament: &TournamentState, connected: &[bool]) -> Result<(), ActionError> {
    check_references(tournament)?;
    let first = tournament.config.first_graded_phase();
    let Some(phase) = tournament.config.phases.get(first.0) else { return Ok(()) };
    let needed = phase.min_entrants();
    let count = field(tournament, first, connected).len();
    if count < needed && tournament.config.is_hosted() {
        let needed = counted(needed, "program");
        refuse!(
            "a match needs {needed} entrants, and there are {count} that can play; `submissions` \
             says why, and `import` adds more"
        );
    }
    let are = if tournament.present_only { "connected" } else { "entered" };
    require!(
        count >= needed,
        "a match needs {needed} entrants, and there are {count} {are}; add entrants or baselines"
    );
    check_size(tournament)
}

/// Refuses a tournament of too many matches, with advice that would bring it under the limit.
pub(crate) fn check_size(tournament: &TournamentState) -> Result<(), ActionError> {
    let matches = scheduled(tournament);
    if matches <= MAX_MATCHES {
        return Ok(());
    }
    // At two seats every pair meets at least once, however low `games` is.
    let pairs = |phase: &Phase| {
        let entrants = tournament.entrants.len().min(phase.top.unwrap_or(usize::MAX));
        let is_round_robin = phase.format == Format::League && phase.seats() == 2;
        if is_round_robin { entrants * entrants.saturating_sub(1) / 2 } else { 0 }
    };
    let advice = if tournament.config.phases.iter().map(pairs).sum::<usize>() > MAX_MATCHES {
        "with two seats, every pair of entrants plays, so split the class, use more `seats`, or \
         play a knockout"
    } else {
        "lower `games`"
    };
    refuse!("that is {matches} matches, and the limit is {MAX_MATCHES}; {advice}")
}

pub(crate) fn check_references(tournament: &TournamentState) -> Result<(), ActionError> {
    for (index, entrant) in tournament.entrants.with_ids() {
        if let Some(name) = entrant.bot().filter(|_| !tournament.has_program(index)) {
            let why = tournament.programs.submission(index, name).detail;
            refuse!("the reference {name:?} cannot play: {why}");
        }
    }
    Ok(())
}

/// The entry that schedules the next extra games, if anyone needs them. It may be asked for while matches are under way.
/// An adaptive phase adds games that may not be needed, if `idle_workers` would otherwise have nothing to do.
pub fn extra_games(
    tournament: &TournamentState,
    idle_workers: usize,
    rng: &mut dyn Rng,
) -> Option<Entry> {
    let adaptive = next_adaptive_games(tournament).map(|next| next.into_entry(idle_workers, rng));
    adaptive.or_else(|| games_for_thresholds(tournament))
}

/// Whether [`extra_games`] has any to schedule.
pub fn needs_extra_games(tournament: &TournamentState) -> bool {
    next_adaptive_games(tournament).is_some() || games_for_thresholds(tournament).is_some()
}

fn next_adaptive_games(tournament: &TournamentState) -> Option<NextGames<'_>> {
    let mut phases = tournament.config.phase_ids().filter(|_| !tournament.is_purged);
    phases.find_map(|phase| NextGames::of(tournament, phase))
}

/// The extra games of the gauntlets that give `games`, and a larger `max_games`.
fn games_for_thresholds(tournament: &TournamentState) -> Option<Entry> {
    if tournament.schedule.pending() > 0 || tournament.is_purged {
        return None;
    }
    let rubric = tournament.config.rubric();
    let mut fixtures = Vec::new();
    for (index, phase) in tournament.config.phase_ids().zip(&tournament.config.phases) {
        if phase.most_deals() == phase.deals() || tournament.is_adaptive(index) {
            continue;
        }
        let waiting = tournament.schedule.waiting_fixtures();
        let is_busy: HashSet<EntrantId> = waiting
            .filter(|fixture| fixture.phase == index)
            .map(|fixture| fixture.contestants()[0])
            .collect();
        let thresholds = rubric.thresholds(index);
        let all_results = results::results_by_entrant(tournament, index);
        for (entrant, _) in tournament.entrants.students() {
            let results = &all_results[entrant];
            if is_busy.contains(&entrant) || !tournament.may_play(entrant, index) {
                continue;
            }
            let needed =
                thresholds.iter().filter_map(|&threshold| results.decide(threshold, phase)?.1);
            let deals = results.next_deal(phase)..needed.min().unwrap_or(0);
            let Some(extends) = results.newest else { continue };
            for fixture in pairing::gauntlet_fixtures(tournament, index, &[entrant], deals) {
                fixtures.push(Fixture { purpose: Purpose::Extra { entrant, extends }, ..fixture });
            }
        }
    }
    // In the roster's order, the matches would show whose each alias is.
    fixtures.sort_by_key(|extra: &Fixture| &tournament.entrants[extra.contestants()[0]].alias);
    (!fixtures.is_empty()).then_some(Entry::ExtraGames { fixtures })
}
