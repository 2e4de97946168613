//! What an action does to the entrants, found by comparing the tournament before and after it.

use std::collections::{BTreeSet, HashMap, HashSet};

use turnstone_protocol::counted;

use super::Situation;
use crate::{
    ActionResult, EntrantId, Entry, FixtureId, Placing, State, Status, Touched, TournamentState,
    describe, grading, play, reports, results,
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
    notes.extend(waiting_note(&after, now));
    let has = |is_it: fn(&Entry) -> bool| entries.iter().any(is_it);
    notes.extend(entries.iter().flat_map(|entry| import_notes(tournament, entry, &after)));
    notes.extend(entries.iter().flat_map(|entry| confirmed_totals(&after, entry)));
    if has(|entry| matches!(entry, Entry::Started { .. })) {
        notes.extend(forfeit_note(&after, now));
    }
    if tournament.state == State::Waiting
        && has(|entry| matches!(entry, Entry::Started { .. } | Entry::Edited { .. }))
    {
        notes.extend(reports::notes_on_games(&after));
    }
    if has(|entry| matches!(entry, Entry::RubricChanged { .. } | Entry::UploadTermsChanged { .. }))
    {
        notes.push(
            "it has started, so its roster and its phases are not taken from the file".to_owned(),
        );
    }
    if has(|entry| matches!(entry, Entry::Extended { .. })) {
        notes.push(
            "the class does not wait: when the extension ends, a new version plays its matches \
             as in an appeal, and grades are final only then"
                .to_owned(),
        );
    }
    if has(|entry| {
        matches!(
            entry,
            Entry::Started { .. } | Entry::Edited { .. } | Entry::UploadTermsChanged { .. }
        )
    }) && after.open_deadline().is_some_and(|until| until.has_passed(now.time_ms))
    {
        notes.push(
            "the deadline has passed, so the graded phases begin as soon as it runs".to_owned(),
        );
    }
    if after.is_deleted && tournament.programs.upload_count() > 0 {
        notes.push(format!(
            "{} by students will be gone with it",
            counted(tournament.programs.upload_count(), "upload")
        ));
    }
    notes.extend(entries.iter().filter_map(|entry| team_note(tournament, entry)));
    if after.state == State::Paused {
        notes.push("it is paused until you `start` it".to_owned());
    }
    let results = fixtures
        .iter()
        .flat_map(|&one| [tournament.schedule.result(one), after.schedule.result(one)]);
    let matches: BTreeSet<&String> = results.flatten().map(|one| &one.match_id).collect();
    ActionResult {
        tokens: Vec::new(),
        notes,
        touched: touched_entrants(tournament, &after, &fixtures),
        matches: matches.into_iter().cloned().collect(),
    }
}

/// The fixtures that are added, dropped, given another result, or to be played again or no
/// longer, and those still to be played by an entrant whose status changes.
fn touched_fixtures(tournament: &TournamentState, after: &TournamentState) -> Vec<FixtureId> {
    let is_marked = |&entrant: &EntrantId| {
        tournament.entrants[entrant].status != after.entrants[entrant].status
    };
    let is_touched = |&number: &FixtureId| {
        number.0 >= tournament.schedule.fixtures().len().min(after.schedule.fixtures().len())
            || tournament.schedule.result(number) != after.schedule.result(number)
            || tournament.schedule.is_open(number) != after.schedule.is_open(number)
            || (tournament.schedule.is_open(number)
                && tournament.schedule[number].seats.iter().any(is_marked))
    };
    FixtureId::all(tournament.schedule.fixtures().len().max(after.schedule.fixtures().len()))
        .filter(is_touched)
        .collect()
}

fn touched_entrants(
    tournament: &TournamentState,
    after: &TournamentState,
    fixtures: &[FixtureId],
) -> Vec<Touched> {
    let old_names = tournament.entrants.iter().map(|one| &one.name);
    let old: HashMap<&String, Placing> = old_names.zip(results::placings(tournament)).collect();
    let untouched = |(one, placing): (&crate::Entrant, Placing)| Touched {
        name: one.name.clone(),
        matches: 0,
        scored_matches: 0,
        before: old.get(&one.name).copied().unwrap_or(placing),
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
    let is_touched = |(entrant, one): &(EntrantId, Touched)| {
        !after.is_only_an_opponent(*entrant) && (one.matches > 0 || one.before != one.after)
    };
    after.entrants.ids().zip(touched).filter(is_touched).map(|(_, one)| one).collect()
}

/// Names those whose tokens stop working, and those who get one.
fn roster_notes(
    tournament: &TournamentState,
    after: &TournamentState,
    is_undo: bool,
) -> Vec<String> {
    let only_in = |one: &TournamentState, other: &TournamentState| {
        let kept: HashSet<_> = other.entrants.iter().map(|one| &one.token_hash).collect();
        let is_lost = |&entrant: &EntrantId| {
            let hash = &one.entrants[entrant].token_hash;
            hash.is_some() && (other.is_deleted || !kept.contains(hash))
        };
        one.entrants.names(one.entrants.ids().filter(is_lost))
    };
    let gained = if is_undo { "earlier tokens work again for" } else { "new tokens go to" };
    [("tokens stop working for", only_in(tournament, after)), (gained, only_in(after, tournament))]
        .into_iter()
        .filter(|(_, names)| !names.is_empty())
        .map(|(what, names)| format!("{what} {names}"))
        .collect()
}

/// Says what becomes of the versions that an import brings after the start.
fn import_notes(
    tournament: &TournamentState,
    entry: &Entry,
    after: &TournamentState,
) -> Vec<String> {
    let Entry::Imported { hand_ins, .. } = entry else { return Vec::new() };
    let has_new_version = hand_ins.iter().any(|&(entrant, _)| {
        after.programs.versions(entrant).len() > tournament.programs.versions(entrant).len()
    });
    if !has_new_version || tournament.schedule.stages().is_empty() {
        return Vec::new();
    }
    vec![play::check_releases(tournament).err().map_or_else(
        || "a new version plays all of its author's matches once the class has finished, and counts for its author alone".to_owned(),
        |why| format!("a new version cannot play yet, so its author is held: {why}"),
    )]
}

/// The total that each student gets by a confirmation.
fn confirmed_totals(tournament: &TournamentState, entry: &Entry) -> Vec<String> {
    let Entry::Confirmed { entrants } = entry else { return Vec::new() };
    let names: HashSet<&String> =
        entrants.iter().map(|(one, _)| &tournament.entrants[*one].name).collect();
    let grades = grading::grades(tournament);
    let confirmed = grades.students().filter(|(entrant, _)| names.contains(&entrant.name));
    confirmed
        .filter_map(|(_, student)| Some(format!("{} gets {}", student.person.name, student.total?)))
        .collect()
}

/// A member's name finds its team, which one who withdraws that member may not expect.
fn team_note(tournament: &TournamentState, entry: &Entry) -> Option<String> {
    let Entry::Marked { entrant, status, .. } = entry else { return None };
    let members = tournament.entrants[*entrant].members.len();
    (members > 1 && *status != Status::Active).then(|| {
        format!("that takes out all {members} of the team; to change one member's grade alone, `override` it")
    })
}

fn opponents_note(tournament: &TournamentState, entry: &Entry) -> Option<String> {
    let Entry::MadeUp { stages, .. } = entry else { return None };
    let fixtures = stages.iter().flat_map(|(_, fixtures)| fixtures);
    let opponents: BTreeSet<EntrantId> = fixtures
        .flat_map(|one| one.seats.iter().copied().filter(|&seated| !one.counts_for(seated)))
        .collect();
    Some(format!(
        "the opponents, whose scores do not change: {}",
        tournament.entrants.names(opponents)
    ))
}

fn waiting_note(tournament: &TournamentState, now: &Situation<'_>) -> Option<String> {
    let seated = tournament
        .schedule
        .waiting()
        .iter()
        .flat_map(|&number| tournament.schedule[number].contestants());
    let missing: BTreeSet<EntrantId> =
        seated.copied().filter(|&entrant| !is_present(tournament, entrant, now)).collect();
    let matches = counted(tournament.schedule.waiting().len(), "match");
    let names = tournament.entrants.names(missing);
    (!names.is_empty())
        .then(|| format!("{matches} to be made up or played again; waiting for {names}"))
}

fn forfeit_note(tournament: &TournamentState, now: &Situation<'_>) -> Option<String> {
    let seated = tournament
        .schedule
        .pending_fixtures()
        .flat_map(|number| tournament.schedule[number].contestants());
    let missing: BTreeSet<EntrantId> =
        seated.copied().filter(|&entrant| !is_present(tournament, entrant, now)).collect();
    let names = tournament.entrants.names(missing);
    (!names.is_empty()).then(|| format!("not here, and so about to forfeit: {names}"))
}

/// Whether an entrant could take a seat. After an edit, `now` may not know of it.
fn is_present(tournament: &TournamentState, entrant: EntrantId, now: &Situation<'_>) -> bool {
    if tournament.config.is_hosted() {
        return !tournament.programs.flagged().contains_key(&entrant);
    }
    let is_connected = now.connected.get(entrant.0) == Some(&true);
    let entrant = &tournament.entrants[entrant];
    entrant.status == Status::Active && (is_connected || entrant.bot().is_some())
}
