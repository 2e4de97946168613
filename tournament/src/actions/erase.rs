//! `delete` and `purge`: the actions that erase personal data, and that `undo` cannot take back.

use rand::Rng;
use turnstone_protocol::counted;
use turnstone_protocol::names::fold;

use super::{Action, Entries, Situation, act, effect_of};
use crate::errors::{ActionError, require};
use crate::{ActionResult, Entry, State, Status, TournamentState};

const PAUSE_FIRST: &str = "the tournament is still playing; `pause` it, wait for its running matches to end, and try again";

pub(super) fn delete(tournament: &TournamentState, yes: bool, now: &Situation<'_>) -> Entries {
    if tournament.has_begun() {
        require!(is_at_rest(tournament, now), "{PAUSE_FIRST}");
        require!(
            yes,
            "the tournament has started, so its results and grades would be deleted with it, and that cannot be undone; to delete it anyway, give --yes"
        );
    }
    let uploads = tournament.programs.upload_count();
    require!(
        yes || uploads == 0,
        "{} by students would be deleted with the tournament, and they may have no other copy; to delete it anyway, give --yes",
        counted(uploads, "upload")
    );
    Ok(vec![Entry::Deleted])
}

pub(super) fn purge_class(tournament: &TournamentState, now: &Situation<'_>) -> Entries {
    let is_idle = tournament.playable_waiting().next().is_none() && now.running.is_empty();
    require!(
        tournament.state == State::Finished && is_idle,
        "only a tournament that has finished, and has no match waiting, can be purged; to erase an unfinished one, use `delete`"
    );
    Ok(vec![Entry::Purged])
}

/// The student must have been withdrawn or disqualified, so that no scheduled match needs the program.
pub(super) fn purge_student(
    tournament: &TournamentState,
    name: &str,
    now: &Situation<'_>,
) -> Entries {
    let student = tournament.entrants.find_person(name)?;
    let who = tournament.entrants.name_of(student);
    require!(tournament.is_student(student.entrant), "a baseline has no personal data to purge");
    require!(
        student.member.is_none() && !tournament.is_active(student.entrant),
        "{who} is still in the tournament; `withdraw` them first"
    );
    require!(is_at_rest(tournament, now), "{PAUSE_FIRST}");
    // A student who once played alone has left an empty entrant behind, with the submissions of that time.
    let people = tournament.entrants[student.entrant].people();
    let entrants = tournament.entrants.with_ids().filter(|&(id, entrant)| {
        let has_their_name = people.iter().any(|person| fold(&person.name) == fold(&entrant.name));
        id == student.entrant || (entrant.has_nobody && has_their_name)
    });
    Ok(vec![Entry::StudentPurged { entrants: entrants.map(|(id, _)| id).collect() }])
}

/// The dry run of a purge whose student has not been withdrawn yet. It shows the withdrawal and then the purge.
/// It is `None` for any other action.
pub fn preview_early_purge(
    tournament: &TournamentState,
    action: &Action,
    now: &Situation<'_>,
    rng: &mut dyn Rng,
) -> Result<Option<ActionResult>, ActionError> {
    let Action::Purge { name: Some(name), .. } = action else { return Ok(None) };
    let student = tournament.entrants.find_person(name)?;
    if student.member.is_none() && !tournament.is_active(student.entrant) {
        return Ok(None);
    }
    let withdraw =
        Action::SetStatus { name: name.clone(), status: Status::Withdrawn, reason: String::new() };
    let (withdrawal, _) = act(tournament, withdraw, now, rng)?;
    let withdrawn = tournament.after(&withdrawal);
    let purge = purge_student(&withdrawn, name, now)?;
    let mut effect = effect_of(tournament, &withdrawal, now);
    effect.notes.extend(effect_of(&withdrawn, &purge, now).notes);
    effect.notes.push(format!(
        "you must `withdraw` {} before the purge, so this dry run shows both steps",
        tournament.entrants.name_of(student)
    ));
    Ok(Some(effect))
}

fn is_at_rest(tournament: &TournamentState, now: &Situation<'_>) -> bool {
    tournament.state != State::Running && now.running.is_empty()
}
