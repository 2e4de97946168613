//! `void`, `rematch`, `make-up` and `undo`: the actions that take a result back, or have more matches played.

use std::collections::{BTreeMap, BTreeSet};

use rand::Rng;
use turnstone_protocol::Fault;

use super::Situation;
use crate::errors::ActionError;
use crate::pairing::{self, league, number_deals};
use crate::state::{EntrantsUndo, State, Undo};
use crate::{EntrantId, Entry, FixtureId, Format, Stage, Status, TournamentState, results};

pub(super) fn void(
    tournament: &TournamentState,
    match_id: &str,
    drop: bool,
    reason: String,
    now: &Situation<'_>,
) -> Result<Entry, ActionError> {
    if tournament.ladder.counts(match_id.trim()) {
        return Ok(Entry::LadderVoided { match_id: match_id.trim().to_owned(), reason });
    }
    let found =
        tournament.schedule.results().find(|(.., outcome)| outcome.match_id == match_id.trim());
    let (fixture, _, outcome) =
        found.ok_or_else(|| ActionError::NoSuchMatch(match_id.to_owned()))?;
    if now.running.contains(&fixture) {
        return Err(ActionError::BeingReplayed(outcome.match_id.clone()));
    }
    let matches = vec![(fixture, outcome.match_id.clone())];
    if drop {
        Ok(Entry::Voided { matches, again: false, reason })
    } else if tournament.schedule.waits(fixture) {
        Err(ActionError::AlreadyWaiting(1))
    } else {
        Ok(Entry::ReplayOrdered { matches, reason, by_server: false })
    }
}

pub(super) fn rematch(
    tournament: &TournamentState,
    name: &str,
    kind: Option<Fault>,
    reason: &str,
    now: &Situation<'_>,
) -> Result<Entry, ActionError> {
    let entrant = tournament.entrants.find(name)?;
    let mut matches = Vec::new();
    let mut causes: BTreeMap<String, usize> = BTreeMap::new();
    let mut already_waiting = 0;
    for (number, fixture, outcome) in tournament.schedule.results() {
        let Some(seat) =
            fixture.seat_of(entrant).filter(|_| tournament.schedule.counts(number, entrant))
        else {
            continue;
        };
        let seat = &outcome.seats[seat];
        let Some(fault) = seat.fault.filter(|&fault| kind.is_none_or(|kind| kind == fault)) else {
            continue;
        };
        if tournament.schedule.waits(number) {
            already_waiting += 1;
            continue;
        }
        if now.running.contains(&number) {
            return Err(ActionError::BeingReplayed(outcome.match_id.clone()));
        }
        matches.push((number, outcome.match_id.clone()));
        let cause = if seat.absent { "absence".to_owned() } else { fault.to_string() };
        *causes.entry(cause).or_default() += 1;
    }
    let name = &tournament.entrants[entrant].name;
    if matches.is_empty() && already_waiting > 0 {
        return Err(ActionError::AlreadyWaiting(already_waiting));
    }
    if matches.is_empty() {
        return Err(ActionError::NothingToRematch { name: name.clone(), fault: kind });
    }
    let causes: Vec<String> =
        causes.iter().map(|(cause, count)| format!("{count} by {cause}")).collect();
    let reason = format!("{name} lost {}. {reason}", causes.join(", "));
    let reason = reason.trim_end_matches([' ', '.']).to_owned();
    Ok(Entry::ReplayOrdered { matches, reason, by_server: false })
}

/// Takes back the last action. If that took an entrant out, what it has forfeited since is played again.
pub(super) fn undo(
    tournament: &TournamentState,
    now: &Situation<'_>,
) -> Result<Entry, ActionError> {
    let replays = match &tournament.check_undo()?.undo {
        Undo::State(State::Waiting, _) if !now.running.is_empty() => {
            return Err(ActionError::CannotUndoStart);
        }
        Undo::Edit(..) if tournament.has_begun() => return Err(ActionError::CannotUndoEdit),
        Undo::Edit(old, ..) if tournament.config.is_anonymous() && !old.is_anonymous() => {
            return Err(ActionError::UndoWouldShowNames);
        }
        Undo::Status(EntrantsUndo::Status(entrant, Status::Active), absences)
            if tournament.entrants[*entrant].status != Status::Active =>
        {
            let is_new = |fixture: &FixtureId| absences.binary_search(fixture).is_err();
            tournament
                .schedule
                .absences_of(*entrant)
                .filter(|(fixture, _)| is_new(fixture) && !now.running.contains(fixture))
                .map(|(fixture, outcome)| (fixture, outcome.match_id.clone()))
                .collect()
        }
        _ => Vec::new(),
    };
    Ok(Entry::Undone { replays })
}

/// Schedules whoever has missed a league that was open to all. An earlier make-up match that
/// waits for an opponent who cannot play gets another opponent.
pub(super) fn make_up(
    tournament: &TournamentState,
    present: bool,
    force: bool,
    now: &Situation<'_>,
    rng: &mut dyn Rng,
) -> Result<Entry, ActionError> {
    let is_here = |entrant: EntrantId| {
        !present || now.connected[entrant] || tournament.entrants[entrant].bot().is_some()
    };
    let mut stages = Vec::new();
    let mut replaced = Vec::new();
    for (phase, first) in results::open_leagues(tournament) {
        let config = &tournament.config.phases[phase];
        let able: Vec<EntrantId> = tournament
            .entrants
            .ids()
            .filter(|&entrant| tournament.may_play(entrant, phase) && is_here(entrant))
            .collect();
        let is_in = tournament.in_phase(phase);
        let field: Vec<EntrantId> =
            able.iter().copied().filter(|&entrant| !is_in[entrant]).collect();
        let stuck = stuck_make_ups(tournament, phase, &able, now);
        if field.is_empty() && stuck.is_empty() {
            continue;
        }
        if config.format == Format::Gauntlet {
            let fixtures = pairing::missed_gauntlet(tournament, phase, &field);
            stages.push((Stage { phase, field, ..Stage::default() }, fixtures));
            continue;
        }
        if able.len() < config.seats() {
            let needed = config.seats();
            return Err(ActionError::TooFewToMakeUp { needed, count: able.len() });
        }
        let mut stage = Stage { phase, field, round_games: first.round_games, ..Stage::default() };
        let games = results::league_games(tournament, first);
        let is_hosted = tournament.config.is_hosted();
        let mut fixtures = league::make_up(config, &stage, &able, games, is_hosted, rng);
        if is_hosted {
            let before: usize =
                stages.iter().map(|(_, fixtures): &(_, Vec<_>)| fixtures.len()).sum();
            number_deals(&mut fixtures, tournament.schedule.fixtures().len() + before);
        }
        let to_redraw = stuck.iter().map(|&number| &tournament.schedule[number]);
        fixtures.extend(league::redraw(to_redraw.clone(), &able, rng));
        stage.field.extend(to_redraw.filter_map(|one| one.only_for()).collect::<BTreeSet<_>>());
        if !force {
            check_opponents(tournament, first, &stage, &able)?;
        }
        stages.push((stage, fixtures));
        replaced.extend(stuck);
    }
    if stages.is_empty() {
        return Err(ActionError::NothingToMakeUp { present_only: present });
    }
    Ok(Entry::MadeUp { stages, replaced, reason: String::new() })
}

/// The unplayed make-up matches whose latecomer is among the `able`, while an opponent is not.
fn stuck_make_ups(
    tournament: &TournamentState,
    phase: usize,
    able: &[EntrantId],
    now: &Situation<'_>,
) -> Vec<FixtureId> {
    let is_able = |entrant: &EntrantId| able.binary_search(entrant).is_ok();
    let is_stuck = |number: &FixtureId| {
        let fixture = &tournament.schedule[*number];
        fixture.phase == phase
            && fixture.replaces().is_none()
            && fixture.only_for().as_ref().is_some_and(is_able)
            && !fixture.contestants().iter().all(is_able)
            && !now.running.contains(number)
    };
    tournament.schedule.unplayed_waiting().filter(is_stuck).collect()
}

/// Refuses a make-up from which most of those who played the league are missing, since its
/// scores could not be compared with theirs.
fn check_opponents(
    tournament: &TournamentState,
    league: &Stage,
    make_up: &Stage,
    able: &[EntrantId],
) -> Result<(), ActionError> {
    let is_classmate = |one: &&EntrantId| {
        tournament.entrants[**one].bot().is_none() && tournament.may_play(**one, league.phase)
    };
    let classmates = league.field.iter().filter(is_classmate);
    let field = classmates.clone().count();
    let missing = classmates.filter(|one| able.binary_search(one).is_err()).count();
    if 2 * missing <= field {
        return Ok(());
    }
    let is_opponent = |one: &EntrantId| make_up.field != [*one];
    let opponents = tournament.entrants.names(able.iter().copied().filter(is_opponent));
    Err(ActionError::MostOfFieldMissing { missing, field, opponents })
}
