//! What a tournament does next, once every scheduled match is played.

use std::collections::HashSet;

use rand::{Rng, RngExt};

use super::late_versions::may_meet_class;
use crate::errors::ActionError;
use crate::pairing::{self, knockout, league, number_deals};
use crate::{EntrantId, Entry, Fixture, Format, Phase, Purpose, Stage, TournamentState, results};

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
        next if next < tournament.config.phases.len() => {
            schedule(tournament, next, field(tournament, next, connected), rng)
        }
        _ => Entry::Finished,
    }
}

fn next_phase(tournament: &TournamentState) -> usize {
    tournament.schedule.phase().map_or(tournament.config.first_graded_phase(), |phase| phase + 1)
}

/// Who plays in a new phase, best seed first.
pub(crate) fn field(
    tournament: &TournamentState,
    phase: usize,
    connected: &[bool],
) -> Vec<EntrantId> {
    let last = phase.checked_sub(1);
    let was_in = last
        .map_or_else(|| vec![false; tournament.entrants.len()], |last| tournament.in_phase(last));
    let is_baseline = |entrant: EntrantId| tournament.entrants[entrant].bot().is_some();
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

/// Whether the newest phase is a knockout that will go on once this round is played.
pub(crate) fn has_rounds_to_come(tournament: &TournamentState) -> bool {
    tournament.state != crate::State::Finished && unfinished_knockout(tournament).is_some()
}

/// The newest round, if the newest phase is a knockout that has yet to reach its final.
fn unfinished_knockout(tournament: &TournamentState) -> Option<&Stage> {
    let round = tournament.schedule.stages_of(tournament.schedule.phase()?).last()?;
    let is_knockout = tournament.config.phases[round.phase].format == Format::Knockout;
    (is_knockout && !tournament.is_final(round)).then_some(round)
}

/// Who goes on from the newest round of a knockout, best seed first.
fn survivors(
    tournament: &TournamentState,
    &Stage { phase, ref field, .. }: &Stage,
) -> Vec<EntrantId> {
    let Some(bracket) = results::brackets(tournament, phase).pop() else { return Vec::new() };
    let beaten: Vec<EntrantId> = bracket
        .ties
        .iter()
        .flat_map(|tie| &tie.entrants[tie.advancing..])
        .map(|&(entrant, _)| entrant)
        .collect();
    field
        .iter()
        .copied()
        .filter(|entrant| !beaten.contains(entrant) && tournament.may_play(*entrant, phase))
        .collect()
}

fn schedule(
    tournament: &TournamentState,
    phase: usize,
    field: Vec<EntrantId>,
    rng: &mut dyn Rng,
) -> Entry {
    let config = &tournament.config.phases[phase];
    let mut stage = Stage { phase, field, ..Stage::default() };
    let is_hosted = tournament.config.is_hosted();
    let mut fixtures = match config.format {
        Format::Gauntlet => {
            stage.round_games = config.seats();
            pairing::gauntlet_fixtures(tournament, phase, &stage.field, 0..config.deals())
        }
        Format::Ladder => Vec::new(),
        _ if stage.field.len() < 2 => Vec::new(),
        Format::League => league::schedule(config, &mut stage, is_hosted, rng),
        Format::Knockout => knockout::schedule(
            config,
            &mut stage,
            tournament.schedule.stages_of(phase).count(),
            rng,
        ),
    };
    if is_hosted {
        stage.secret = Some(format!("{:032x}{:032x}", rng.random::<u128>(), rng.random::<u128>()));
    }
    if is_hosted && config.format != Format::Gauntlet {
        number_deals(&mut fixtures, tournament.schedule.fixtures().len());
    }
    Entry::Scheduled { stage, fixtures }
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
    for phase in next_phase(tournament)..tournament.config.phases.len() {
        let config = &tournament.config.phases[phase];
        let may_play = |entrant: &EntrantId| {
            may_meet_class(tournament, *entrant, phase)
                && (config.top.is_none() || tournament.entrants[*entrant].bot().is_none())
        };
        let count = tournament.entrants.ids().filter(may_play).count();
        before = config.top.map_or(count, |top| top.min(count).min(before));
        total += match config.format {
            Format::League => {
                league::Shape::of(config, before, tournament.config.is_hosted()).matches()
            }
            Format::Knockout => knockout::matches(config, before),
            Format::Gauntlet => before * config.deals() * config.seats(),
            Format::Ladder => 0,
        };
    }
    total
}

/// Checks that the first graded phase has enough entrants, and the schedule not too many matches.
pub fn check_field(tournament: &TournamentState, connected: &[bool]) -> Result<(), ActionError> {
    check_references(tournament)?;
    let first = tournament.config.first_graded_phase();
    let Some(phase) = tournament.config.phases.get(first) else { return Ok(()) };
    let needed = phase.min_entrants();
    let count = field(tournament, first, connected).len();
    if count < needed && tournament.config.is_hosted() {
        return Err(ActionError::TooFewPrograms { needed, count });
    }
    if count < needed {
        return Err(ActionError::TooFewToStart {
            needed,
            count,
            present_only: tournament.present_only,
        });
    }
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
    let has_too_many_pairs =
        tournament.config.phases.iter().map(pairs).sum::<usize>() > MAX_MATCHES;
    Err(ActionError::TooManyMatches { matches, max: MAX_MATCHES, has_too_many_pairs })
}

pub(crate) fn check_references(tournament: &TournamentState) -> Result<(), ActionError> {
    for (index, entrant) in tournament.entrants.with_ids() {
        if let Some(name) = entrant.bot().filter(|_| !tournament.has_program(index)) {
            let why = tournament.programs.submission(index, name).detail;
            return Err(ActionError::BrokenReference { name: name.to_owned(), why });
        }
    }
    Ok(())
}

/// The entry that schedules the next extra games, if anyone needs them.
pub fn extra_games(tournament: &TournamentState) -> Option<Entry> {
    if tournament.schedule.pending() > 0 || tournament.is_purged {
        return None;
    }
    let rubric = tournament.config.rubric();
    let mut fixtures = Vec::new();
    for (index, phase) in tournament.config.phases.iter().enumerate() {
        if phase.most_deals() == phase.deals() {
            continue;
        }
        let waiting =
            tournament.schedule.waiting().iter().map(|&number| &tournament.schedule[number]);
        let is_busy: HashSet<EntrantId> =
            waiting.filter(|one| one.phase == index).map(|one| one.contestants()[0]).collect();
        let thresholds = rubric.thresholds(index);
        for (entrant, results) in
            tournament.entrants.ids().zip(results::results_by_entrant(tournament, index))
        {
            let is_student = tournament.entrants[entrant].bot().is_none();
            if !is_student || is_busy.contains(&entrant) || !tournament.may_play(entrant, index) {
                continue;
            }
            let needed = thresholds.iter().filter_map(|&one| results.decide(one, phase)?.1);
            let deals = results.next_deal(phase)..needed.min().unwrap_or(0);
            let Some(extends) = results.newest else { continue };
            let extra =
                |fixture| Fixture { purpose: Purpose::Extra { entrant, extends }, ..fixture };
            fixtures.extend(
                pairing::gauntlet_fixtures(tournament, index, &[entrant], deals)
                    .into_iter()
                    .map(extra),
            );
        }
    }
    // In the roster's order, the matches would show whose each alias is.
    fixtures.sort_by_key(|one: &Fixture| &tournament.entrants[one.contestants()[0]].alias);
    (!fixtures.is_empty()).then_some(Entry::ExtraGames { fixtures })
}
