//! `void`, `rematch`, `make-up` and `undo`: the actions that take a result back, or have more matches played.

use std::collections::{BTreeMap, BTreeSet};

use rand::Rng;
use turnstone_protocol::{Fault, counted};

use super::{Entries, Situation};
use crate::errors::{ActionError, refuse, require};
use crate::pairing::{self, league};
use crate::state::{CANNOT_UNDO_START, State, Undo};
use crate::{
    EntrantId, Entry, Fixture, FixtureId, PhaseId, Stage, Status, TournamentState, play, results,
};

pub(super) fn void(
    tournament: &TournamentState,
    match_id: &str,
    drop: bool,
    reason: String,
    now: &Situation<'_>,
) -> Entries {
    let match_id = match_id.trim().to_owned();
    if tournament.ladder.counts(&match_id) {
        return Ok(vec![Entry::LadderVoided { match_id, reason }]);
    }
    let found = tournament.schedule.results().find(|(.., outcome)| outcome.match_id == match_id);
    let Some((fixture, ..)) = found else {
        refuse!("no match that counts here has the id {match_id:?}")
    };
    check_is_not_running(fixture, &match_id, now)?;
    let matches = vec![(fixture, match_id)];
    if drop {
        return Ok(vec![Entry::Voided { matches, again: false, reason }]);
    }
    check_none_waits(usize::from(tournament.schedule.waits(fixture)))?;
    Ok(vec![Entry::ReplayOrdered { matches, reason, by_server: false }])
}

fn check_is_not_running(
    fixture: FixtureId,
    match_id: &str,
    now: &Situation<'_>,
) -> Result<(), ActionError> {
    require!(
        !now.running.contains(&fixture),
        "match {match_id} is being played again now; try again when it has ended"
    );
    Ok(())
}

fn check_none_waits(waiting: usize) -> Result<(), ActionError> {
    let matches = counted(waiting, "such match");
    require!(waiting == 0, "{matches} already waiting to be played again; `status` says for whom");
    Ok(())
}

pub(super) fn rematch(
    tournament: &TournamentState,
    name: &str,
    kind: Option<Fault>,
    reason: &str,
    now: &Situation<'_>,
) -> Entries {
    let entrant = tournament.entrants.find(name)?;
    let mut matches = Vec::new();
    let mut causes: BTreeMap<String, usize> = BTreeMap::new();
    let mut already_waiting = 0;
    for (number, outcome, seat) in tournament.schedule.score_and_later_games_of(entrant) {
        let seat = &outcome.seats[seat];
        let Some(fault) = seat.fault.filter(|&fault| kind.is_none_or(|kind| kind == fault)) else {
            continue;
        };
        if tournament.schedule.waits(number) {
            already_waiting += 1;
            continue;
        }
        check_is_not_running(number, &outcome.match_id, now)?;
        matches.push((number, outcome.match_id.clone()));
        let cause = if seat.absent { "absence".to_owned() } else { fault.to_string() };
        *causes.entry(cause).or_default() += 1;
    }
    let name = &tournament.entrants[entrant].name;
    if matches.is_empty() {
        check_none_waits(already_waiting)?;
        let fault = kind.map_or("a fault".to_owned(), |fault| fault.to_string());
        refuse!("{name} has lost no match by {fault}");
    }
    let causes: Vec<String> =
        causes.iter().map(|(cause, count)| format!("{count} by {cause}")).collect();
    let reason = format!("{name} lost {}. {reason}", causes.join(", "));
    let reason = reason.trim_end_matches([' ', '.']).to_owned();
    Ok(vec![Entry::ReplayOrdered { matches, reason, by_server: false }])
}

/// `rematch --all`. It adds nothing if the server has just scheduled the same matches by itself.
pub(super) fn appeal(
    tournament: &TournamentState,
    name: &str,
    reason: &str,
    rng: &mut dyn Rng,
) -> Entries {
    tournament.config.check_is_hosted("--all")?;
    let entrant = tournament.entrants.find(name)?;
    let name = &tournament.entrants[entrant].name;
    let why = tournament.programs.submission(entrant, name).detail;
    require!(tournament.has_program(entrant), "{name} has no program that can play: {why}");
    let waiting = tournament.schedule.own_waiting(entrant);
    let newest_stage = tournament.schedule.stages().iter().rfind(|stage| stage.field == [entrant]);
    if waiting > 0 && newest_stage.is_some_and(|stage| stage.for_version.is_some()) {
        return Ok(Vec::new());
    }
    check_none_waits(waiting)?;
    let stages = play::appeal_stages(tournament, entrant, rng)?;
    let reason = format!("an appeal. {reason}").trim_end_matches([' ', '.']).to_owned();
    Ok(vec![Entry::MadeUp { stages, replaced: Vec::new(), reason }])
}

/// Takes back the last action. If that took an entrant out, what it has forfeited since is played again.
pub(super) fn undo(tournament: &TournamentState, now: &Situation<'_>) -> Entries {
    let mut replays = Vec::new();
    match tournament.check_undo()? {
        Undo::State(State::Waiting, _) if !now.running.is_empty() => refuse!("{CANNOT_UNDO_START}"),
        Undo::Edit(..) if tournament.has_begun() => {
            refuse!("the last action was an edit, and matches have since begun with its settings")
        }
        Undo::Edit(old) if tournament.config.is_anonymous() && !old.config.is_anonymous() => {
            refuse!(
                "undoing that edit would show real names in public; if you want that, run `edit` \
                 with `anonymous = false`"
            )
        }
        &(Undo::Status { entrant, old: Status::Active, ref absences }
        | Undo::Move { from: entrant, old: Status::Active, ref absences, .. })
            if !tournament.is_active(entrant) =>
        {
            for (fixture, outcome) in tournament.schedule.absences_of(entrant) {
                if absences.binary_search(&fixture).is_err() && !now.running.contains(&fixture) {
                    replays.push((fixture, outcome.match_id.clone()));
                }
            }
        }
        _ => {}
    }
    Ok(vec![Entry::Undone { replays }])
}

/// Schedules whoever has missed a league that was open to all. An earlier make-up match that
/// waits for an opponent who cannot play gets another opponent.
pub(super) fn make_up(
    tournament: &TournamentState,
    present: bool,
    force: bool,
    now: &Situation<'_>,
    rng: &mut dyn Rng,
) -> Entries {
    let is_here = |id: EntrantId| !present || now.connected[id] || !tournament.is_student(id);
    let mut stages: Vec<(Stage, Vec<Fixture>)> = Vec::new();
    let mut replaced = Vec::new();
    for (phase, first) in results::open_leagues(tournament) {
        let is_able = |&id: &EntrantId| tournament.may_play(id, phase) && is_here(id);
        let able: Vec<EntrantId> = tournament.entrants.ids().filter(is_able).collect();
        let is_in = tournament.in_phase(phase);
        let field: Vec<EntrantId> =
            able.iter().copied().filter(|&entrant| !is_in[entrant]).collect();
        let stuck = stuck_make_ups(tournament, phase, &able, now);
        if field.is_empty() && stuck.is_empty() {
            continue;
        }
        if tournament.config.phases[phase].plays_alone() {
            let fixtures = pairing::missed_gauntlet(tournament, phase, &field);
            stages.push((Stage { phase, field, ..Stage::default() }, fixtures));
            continue;
        }

        let mut stage = Stage { phase, field, round_games: first.round_games, ..Stage::default() };
        let added = stages.iter().map(|(_, fixtures)| fixtures.len()).sum();
        let mut fixtures = play::missed_league(tournament, &stage, &able, added, rng)?;
        let to_redraw = stuck.iter().map(|&number| &tournament.schedule[number]);
        fixtures.extend(league::redraw(to_redraw.clone(), &able, rng));
        stage
            .field
            .extend(to_redraw.filter_map(|fixture| fixture.only_for()).collect::<BTreeSet<_>>());
        if !force {
            check_opponents(tournament, first, &stage, &able)?;
        }
        stages.push((stage, fixtures));
        replaced.extend(stuck);
    }
    let who = if present { "nobody who is connected" } else { "nobody" };
    require!(!stages.is_empty(), "{who} has missed a league that has begun");
    Ok(vec![Entry::MadeUp { stages, replaced, reason: String::new() }])
}

/// The unplayed make-up matches whose latecomer is among the `able`, while an opponent is not.
fn stuck_make_ups(
    tournament: &TournamentState,
    phase: PhaseId,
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
    let is_classmate =
        |id: &&EntrantId| tournament.is_student(**id) && tournament.may_play(**id, league.phase);
    let classmates = league.field.iter().filter(is_classmate);
    let field = classmates.clone().count();
    let missing = classmates.filter(|id| able.binary_search(id).is_err()).count();
    if 2 * missing <= field {
        return Ok(());
    }
    let is_opponent = |id: &EntrantId| make_up.field != [*id];
    let opponents = tournament.entrants.names(able.iter().copied().filter(is_opponent));
    refuse!(
        "{missing} of the {field} who played the league are not connected, so the make-up would be \
         against only {opponents}; leave out --present to wait for them, or give --force"
    )
}
