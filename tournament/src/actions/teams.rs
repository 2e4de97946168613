//! `team`, and `withdraw` for one member of a team: the actions that move a student to another entrant.

use turnstone_protocol::names::{self, fold};

use super::Changes;
use super::roster::{named, taken_names};
use crate::aliases::AliasPool;
use crate::errors::{ActionError, refuse, require};
use crate::state::{Holder, Move};
use crate::{Entrant, EntrantId, Entry, Status, TournamentState};

/// Where a student goes.
pub(super) enum Destination {
    /// A team or a student, by anything that finds one.
    Join(String),
    NewTeam(String),
    Alone,
}

pub(super) fn change_team(
    tournament: &TournamentState,
    name: &str,
    destination: Destination,
) -> Changes {
    let entrants = &tournament.entrants;
    let student = entrants.find_person(name)?;
    require!(tournament.is_student(student.entrant), "a baseline has no team");
    let Some(person) = entrants.person_of(student) else {
        refuse!("{name} is a team; name the one member who is to move")
    };
    let who = &person.name;
    let target = match destination {
        Destination::Join(team) => Target::Existing(match entrants.find(&team) {
            Ok(found) => found,
            Err(why) => entrants
                .named(&team)
                .ok_or_else(|| ActionError::new(format!("{why}, and --new starts a team")))?,
        }),
        Destination::NewTeam(team) => {
            names::check_agent(&team).map_err(ActionError::new)?;
            require!(
                !taken_names(tournament).contains(&fold(&team)),
                "{team:?} is already entered; --join moves a student there"
            );
            Target::New(team)
        }
        Destination::Alone => {
            require!(student.member.is_some(), "{who} has no teammate to leave");
            let Some(target) = own_entrant(tournament, who) else {
                refuse!(
                    "a team already has the name of {who}, so this student cannot play alone \
                     under that name; move the team's other members out instead"
                )
            };
            target
        }
    };
    if let Target::Existing(to) = target {
        let team = &entrants[to];
        require!(!team.is_purged, "{} has been purged, so nobody can join it", team.name);
        require!(to != student.entrant, "{who} is in {} already", team.name);
        require!(tournament.is_student(to), "a baseline has no team");
        require!(
            team.has_nobody || tournament.is_active(to),
            "{} has been withdrawn or disqualified; `reinstate` it first",
            team.name
        );
    }
    move_student(tournament, student, target, Status::Active, String::new())
}

/// Takes one member out of a team, to an entrant of their own that is withdrawn.
pub(super) fn withdraw_member(
    tournament: &TournamentState,
    student: Holder,
    reason: String,
) -> Changes {
    let who = tournament.entrants.name_of(student);
    let target =
        own_entrant(tournament, who).unwrap_or_else(|| Target::New(format!("{who} (withdrawn)")));
    move_student(tournament, student, target, Status::Withdrawn, reason)
}

enum Target {
    Existing(EntrantId),
    /// With its name.
    New(String),
}

/// The entrant with a student's own name: the one that the student once left, or a new one. `None` if a team has that name.
fn own_entrant(tournament: &TournamentState, who: &str) -> Option<Target> {
    match tournament.entrants.named(who) {
        Some(old) => tournament.entrants[old].has_nobody.then_some(Target::Existing(old)),
        None => Some(Target::New(who.to_owned())),
    }
}

fn move_student(
    tournament: &TournamentState,
    student: Holder,
    target: Target,
    status: Status,
    reason: String,
) -> Changes {
    require!(
        tournament.has_begun() || tournament.config.team_column.is_some(),
        "the tournament has no teams; add a column of teams to the roster, name that column in \
         `team_column`, and run `edit`"
    );
    let (to, new) = match target {
        Target::Existing(to) => (Some(to), Vec::new()),
        Target::New(name) => (None, vec![empty_entrant(tournament, name)]),
    };
    let (from, place) = (student.entrant, student.member.unwrap_or(0));
    let mut moved = Move { from, place, to, new, status, token_hashes: Vec::new(), reason };
    let after = tournament.after(&[Entry::Moved(moved.clone())]);
    let to = moved.target(tournament);
    let mut tokens = Vec::new();
    // The student knows the old team's token, so those who stay need another.
    if !after.entrants[from].has_nobody {
        let (hash, issued) = after.entrants[from].issue_token();
        moved.token_hashes.push((from, hash));
        tokens.extend(issued);
    }
    if status == Status::Active && after.entrants[to].token_hash.is_none() {
        let (hash, issued) = after.entrants[to].issue_token();
        match moved.new.first_mut() {
            Some(new) => new.token_hash = Some(hash),
            None => moved.token_hashes.push((to, hash)),
        }
        tokens.extend(issued);
    }
    Ok((vec![Entry::Moved(moved)], tokens))
}

fn empty_entrant(tournament: &TournamentState, name: String) -> Entrant {
    let mut entrant = Entrant { has_nobody: true, ..named(name) };
    if tournament.config.is_anonymous() {
        entrant.alias = AliasPool::new(taken_names(tournament)).draw();
    }
    entrant
}

/// What a move means for the student's token, submissions and manual scores.
pub(super) fn notes_on_move(
    before: &TournamentState,
    entry: &Entry,
    after: &TournamentState,
) -> Vec<String> {
    let Entry::Moved(moved) = entry else { return Vec::new() };
    let (from, to) = (&after.entrants[moved.from], moved.target(before));
    let student = before.entrants.holder(moved.from, Some(moved.place));
    let who = &before.entrants[moved.from].people()[moved.place].name;
    let mut notes = Vec::new();
    if moved.status != Status::Active {
        return notes;
    }
    if moved.to.is_some_and(|to| before.entrants[to].token_hash.is_some()) {
        let team = &after.entrants[to].name;
        notes.push(format!("{who} now uses the token of {team}; a teammate can share it, or `reissue` makes a new one"));
    }
    if from.has_nobody && !before.programs.versions(moved.from).is_empty() {
        notes.push(format!(
            "nobody is left in {}, so its submissions and results no longer count for anyone",
            from.name
        ));
    }
    if after.config.is_hosted() && after.programs.versions(to).is_empty() {
        notes.push(format!("{} has no submission yet", after.entrants[to].name));
    }
    for line in before.config.rubric().lines {
        if let Some(manual_score) = before.staff_grades.own_score(student, &line.name) {
            notes.push(format!(
                "{who} keeps a personal score of {} for {}",
                manual_score.points, line.name
            ));
        }
    }
    notes
}
