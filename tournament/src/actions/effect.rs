//! What an action does to the entrants, found by comparing the tournament before and after it.

use std::collections::{BTreeSet, HashMap, HashSet};

use turnstone_protocol::counted;

use super::{Situation, changes, edit, grades, teams};
use crate::state::{changed_settings, late};
use crate::{
    ActionResult, EntrantId, Entry, Fixture, FixtureId, Placing, State, Status, Touched,
    TournamentState, describe, play, reports, results,
};

/// Says what `entries` will do, without doing it. The result has no tokens.
pub fn effect_of(
    tournament: &TournamentState,
    entries: &[Entry],
    now: &Situation<'_>,
) -> ActionResult {
    let after = tournament.after(entries);
    let fixtures = touched_fixtures(tournament, &after);
    let mut notes: Vec<String> =
        entries.iter().filter_map(|entry| describe(tournament, entry)).collect();
    notes.extend(roster_notes(tournament, &after, matches!(entries, [Entry::Undone { .. }])));
    notes.extend(entries.iter().filter_map(|entry| opponents_note(tournament, entry)));
    if let Some(names) = missing_from(after.schedule.waiting_fixtures(), &after, now) {
        let matches = counted(after.schedule.waiting().len(), "match");
        notes.push(format!("{matches} to be made up or played again; waiting for {names}"));
    }
    for entry in entries {
        notes.extend(import_note(tournament, entry, &after));
        notes.extend(lateness_note(tournament, entry, &after));
        notes.extend(latecomer_note(entry, &after, now));
        notes.extend(edit::notes_on_edit(tournament, entry, &after));
        notes.extend(teams::notes_on_move(tournament, entry, &after));
    }
    let reconfigures = matches!(entries.first(), Some(Entry::Reconfigured(_)));
    // Such an entry's line in the log has the settings already.
    if !reconfigures {
        notes.extend(changed_settings(&tournament.config, &after.config));
    }
    let new_totals = changes::of_grades(tournament, &after);
    let changes_final_grades = after.state == State::Finished && !new_totals.is_empty();
    notes.extend(new_totals);
    notes.extend(
        entries.iter().flat_map(|entry| grades::notes_on_scores(tournament, entry, &after)),
    );
    let has = |is_it: fn(&Entry) -> bool| entries.iter().any(is_it);
    let starts = has(|entry| matches!(entry, Entry::Started { .. }));
    let edits = has(|entry| matches!(entry, Entry::Edited { .. }));
    if starts && let Some(names) = missing_from(after.schedule.pending_fixtures(), &after, now) {
        notes.push(format!("not connected, and so about to forfeit: {names}"));
    }
    if tournament.state == State::Waiting && (starts || edits) {
        notes.extend(reports::notes_on_games(&after));
    }
    if let [Entry::Extended { entrant, .. }] = entries
        && after.open_extensions().any(|(extended, _)| extended == *entrant)
    {
        notes.push(
            "the rest of the class is graded without waiting; when the extension ends, a new \
             version plays its matches as in an appeal, and grades are final only then"
                .into(),
        );
    }
    let is_overdue = after.open_deadline().is_some_and(|until| until.has_passed(now.time_ms));
    if is_overdue && (starts || edits || reconfigures) {
        notes.push(
            "the deadline has passed, so the graded phases begin as soon as the tournament runs"
                .into(),
        );
    }
    if after.is_deleted && tournament.has_begun() {
        notes.push("the deletion includes all its matches, standings and grades".to_owned());
    }
    let uploads = tournament.programs.upload_count();
    if after.is_deleted && uploads > 0 {
        notes.push(format!("the deletion includes {} by students", counted(uploads, "upload")));
    }
    notes.extend(entries.iter().filter_map(|entry| team_note(tournament, entry)));
    if after.state == State::Paused && !after.is_deleted {
        notes.push("the tournament is paused until you run `start`".into());
    }
    let results = fixtures
        .iter()
        .flat_map(|&id| [tournament, &after].map(|state| state.schedule.match_id_of(id)));
    let matches: BTreeSet<&str> = results.flatten().collect();
    ActionResult {
        tokens: Vec::new(),
        notes,
        touched: touched_entrants(tournament, &after, &fixtures),
        matches: matches.into_iter().map(str::to_owned).collect(),
        changes_final_grades,
    }
}

/// The fixtures that are added, dropped, given another result, or to be played again or no
/// longer, and those still to be played by an entrant whose status changes.
fn touched_fixtures(tournament: &TournamentState, after: &TournamentState) -> Vec<FixtureId> {
    let has_new_status = |&entrant: &EntrantId| {
        tournament.entrants[entrant].status != after.entrants[entrant].status
    };
    let (old, new) = (&tournament.schedule, &after.schedule);
    let is_touched = |&id: &FixtureId| {
        !(old.has(id) && new.has(id))
            || old.result(id) != new.result(id)
            || old.is_open(id) != new.is_open(id)
            || (old.is_open(id) && old[id].seats.iter().any(has_new_status))
    };
    FixtureId::all(old.fixtures().len().max(new.fixtures().len())).filter(is_touched).collect()
}

fn touched_entrants(
    tournament: &TournamentState,
    after: &TournamentState,
    fixtures: &[FixtureId],
) -> Vec<Touched> {
    let old_names = tournament.entrants.iter().map(|old| &old.name);
    let old: HashMap<&String, Placing> = old_names.zip(results::placings(tournament)).collect();
    let untouched = |(entrant, placing): (&crate::Entrant, Placing)| Touched {
        name: entrant.name.clone(),
        matches: 0,
        scored_matches: 0,
        before: old.get(&entrant.name).copied().unwrap_or(placing),
        after: placing,
    };
    let mut touched: Vec<Touched> =
        after.entrants.iter().zip(results::placings(after)).map(untouched).collect();
    for &number in fixtures {
        let fixture =
            after.schedule.fixtures().get(number.0).unwrap_or_else(|| &tournament.schedule[number]);
        for &entrant in fixture.contestants() {
            touched[entrant].matches += 1;
            touched[entrant].scored_matches += usize::from(fixture.counts_for(entrant));
        }
    }
    let is_touched = |(entrant, change): &(EntrantId, Touched)| {
        !after.is_only_an_opponent(*entrant)
            && (change.matches > 0 || change.before != change.after)
    };
    after.entrants.ids().zip(touched).filter(is_touched).map(|(_, change)| change).collect()
}

/// Names those whose tokens stop working, and those who get one.
fn roster_notes(
    tournament: &TournamentState,
    after: &TournamentState,
    is_undo: bool,
) -> Vec<String> {
    let only_in = |state: &TournamentState, other: &TournamentState| {
        let kept: HashSet<_> = other.entrants.iter().map(|state| &state.token_hash).collect();
        let is_lost = |&entrant: &EntrantId| {
            let hash = &state.entrants[entrant].token_hash;
            hash.is_some() && (other.is_deleted || !kept.contains(hash))
        };
        state.entrants.names(state.entrants.ids().filter(is_lost))
    };
    let gained = if is_undo { "earlier tokens work again for" } else { "new tokens go to" };
    [("tokens stop working for", only_in(tournament, after)), (gained, only_in(after, tournament))]
        .into_iter()
        .filter(|(_, names)| !names.is_empty())
        .map(|(what, names)| format!("{what} {names}"))
        .collect()
}

/// Says what becomes of the versions that an import brings after the start.
fn import_note(
    tournament: &TournamentState,
    entry: &Entry,
    after: &TournamentState,
) -> Option<String> {
    let Entry::Imported { submissions, .. } = entry else { return None };
    let has_new_version = submissions.iter().any(|&(entrant, _)| {
        after.programs.versions(entrant).len() > tournament.programs.versions(entrant).len()
    });
    if !has_new_version || tournament.schedule.stages().is_empty() {
        return None;
    }
    Some(play::check_releases(tournament).err().map_or_else(
        || {
            "the new submission plays all of the student's matches again, after any matches that \
             the class has left; no classmate's score changes"
                .to_owned()
        },
        |why| format!("the new submission cannot play yet, so the student is held: {why}"),
    ))
}

/// Says what a submission that the staff import for one student loses for lateness, or no longer loses.
fn lateness_note(
    tournament: &TournamentState,
    entry: &Entry,
    after: &TournamentState,
) -> Option<String> {
    let Entry::Imported { submissions, download: None, .. } = entry else { return None };
    let &[(entrant, _)] = &submissions[..] else { return None };
    let name = &after.entrants[entrant].name;
    let old = late::penalised_version(tournament, entrant)
        .and_then(|old| late::penalty_of(tournament, entrant, old));
    let new = late::penalty_of(after, entrant, after.programs.versions(entrant).last()?);
    match new {
        Some(penalty) if new == old => Some(format!(
            "like the one that it replaces, the submission of {name} is {penalty}; to remove the \
             penalty, import it with --on-time"
        )),
        Some(penalty) => Some(format!("the submission of {name} is {penalty}")),
        None => {
            old.map(|_| format!("the late penalty of {name} does not apply to this submission"))
        }
    }
}

/// Says how those whom `add` enters can take part, where a new token is not the whole answer.
fn latecomer_note(entry: &Entry, after: &TournamentState, now: &Situation<'_>) -> Option<String> {
    let note = match entry {
        Entry::Joined { .. } => {
            "a teammate can share the team's token, or `reissue` makes a new one for the whole team"
        }
        Entry::Entered { entrants }
            if after.config.is_hosted() && entrants.iter().any(|new| new.bot().is_none()) =>
        {
            match after.open_deadline() {
                Some(until) if !until.has_passed(now.time_ms) => return None,
                _ if after.config.upload_terms().is_some() => {
                    "uploads have closed; let a new student submit with `extend STUDENT --until \
                     TIME`, or add the files with `import --entrant`"
                }
                _ => "a new student has no submission until you add one with `import --entrant`",
            }
        }
        _ => return None,
    };
    Some(note.to_owned())
}

/// A member's name finds its team, which one who disqualifies that member may not expect.
fn team_note(tournament: &TournamentState, entry: &Entry) -> Option<String> {
    let Entry::StatusSet { entrant, status, .. } = entry else { return None };
    let members = tournament.entrants[*entrant].members.len();
    (members > 1 && *status != Status::Active).then(|| {
        format!(
            "this removes all {members} of the team; to affect only one member, `withdraw` that \
             member by name or id, or `override` that member's grade"
        )
    })
}

fn opponents_note(tournament: &TournamentState, entry: &Entry) -> Option<String> {
    let Entry::MadeUp { stages, .. } = entry else { return None };
    let fixtures = stages.iter().flat_map(|(_, fixtures)| fixtures);
    let seats =
        fixtures.flat_map(|fixture| fixture.seats.iter().filter(|&&id| !fixture.counts_for(id)));
    let opponents = tournament.entrants.names(seats.copied().collect::<BTreeSet<_>>());
    Some(format!("the opponents, whose scores do not change: {opponents}"))
}

/// The names of the entrants in these fixtures who could not take their seats, if there are any.
fn missing_from<'a>(
    fixtures: impl Iterator<Item = &'a Fixture>,
    tournament: &TournamentState,
    now: &Situation<'_>,
) -> Option<String> {
    let seated = fixtures.flat_map(Fixture::contestants).copied();
    let missing: BTreeSet<_> = seated.filter(|&id| !is_present(tournament, id, now)).collect();
    (!missing.is_empty()).then(|| tournament.entrants.names(missing))
}

/// Whether an entrant could take a seat. After an edit, `now` may not know of it.
fn is_present(tournament: &TournamentState, entrant: EntrantId, now: &Situation<'_>) -> bool {
    if tournament.config.is_hosted() {
        return !tournament.programs.flagged().contains_key(&entrant);
    }
    let is_connected = now.connected.get(entrant.0) == Some(&true);
    tournament.is_active(entrant) && (is_connected || !tournament.is_student(entrant))
}
