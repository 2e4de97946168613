//! `delete` and `purge`: the actions that erase personal data, and that `undo` cannot take back.

use turnstone_protocol::counted;
use turnstone_protocol::names::fold;

use super::{Entries, Situation};
use crate::errors::require;
use crate::{Entry, State, TournamentState};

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

fn is_at_rest(tournament: &TournamentState, now: &Situation<'_>) -> bool {
    tournament.state != State::Running && now.running.is_empty()
}
