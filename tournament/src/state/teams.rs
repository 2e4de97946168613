//! A student's move from one entrant to another, and how it is taken back.
//!
//! Submissions, results and a team's manual scores stay with their entrant. What the staff gave to the student moves with the student.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{TournamentState, Undo};
use crate::{Entrant, EntrantId, Status};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Move {
    pub(crate) from: EntrantId,
    /// The student's place among the people of `from`.
    pub(crate) place: usize,
    /// `None` if the student goes to the `new` entrant.
    pub(crate) to: Option<EntrantId>,
    /// One entrant that has nobody yet, or none.
    pub(crate) new: Vec<Entrant>,
    /// The status that the student's entrant has afterwards.
    pub(crate) status: Status,
    /// New tokens for those who stay behind, and for an entrant that is used again.
    pub(crate) token_hashes: Vec<(EntrantId, String)>,
    pub(crate) reason: String,
}

impl Move {
    /// The student's entrant afterwards. `tournament` is the state before the move.
    pub(crate) fn target(&self, tournament: &TournamentState) -> EntrantId {
        self.to.unwrap_or(EntrantId(tournament.entrants.len()))
    }

    /// Whether it can be applied, given that the entrants that it refers to exist.
    pub(super) fn fits(&self, tournament: &TournamentState) -> bool {
        self.place < tournament.entrants[self.from].people().len()
            && self.new.len() == usize::from(self.to.is_none())
            && self.to != Some(self.from)
    }

    pub(super) fn describe(&self, tournament: &TournamentState) -> String {
        let from = &tournament.entrants[self.from];
        let to = self.to.map_or_else(|| &self.new[0], |to| &tournament.entrants[to]);
        let who = &from.people()[self.place].name;
        let left =
            if from.is_team() { format!(" out of the team {}", from.name) } else { String::new() };
        let reason = super::journal::because(&self.reason);
        match self.status {
            Status::Active if to.has_nobody && to.name == *who => {
                format!("moved {who}{left}, to play alone{reason}")
            }
            Status::Active => format!("moved {who}{left} into the team {}{reason}", to.name),
            _ => format!("withdrew only {who}, and the team {} continues{reason}", from.name),
        }
    }
}

impl TournamentState {
    pub(super) fn apply_move(&mut self, moved: &Move) -> Undo {
        let (from, to) = (moved.from, moved.target(self));
        let (earlier, staff_grades) = (self.entrants.clone(), self.staff_grades.clone());
        let absences = self.schedule.absences_of(from).map(|(id, _)| id).collect();
        let first_new = self.entrants.add(&moved.new);
        let has_submitted = !self.programs.versions(from).is_empty();
        let column = self.config.team_column.as_deref();
        let undo = self.entrants.move_person([from, to], moved.place, has_submitted, column);
        self.entrants.set_status(to, moved.status);
        let loses_submission = has_submitted && moved.status == Status::Withdrawn;
        self.entrants.set_withdrawn_from(to, loses_submission.then(|| earlier[from].name.clone()));
        self.entrants.set_token_hashes(
            moved.token_hashes.iter().map(|(id, hash)| (*id, Some(hash.clone()))),
        );

        let mover = earlier.holder(from, Some(moved.place));
        self.staff_grades.doubt_totals(
            |set| earlier.holder(set.entrant, set.member) == mover,
            "the student changed team",
        );
        self.staff_grades.follow_holders(earlier.same_holder_in(&self.entrants));
        Undo::Move {
            from,
            old: earlier[from].status,
            absences,
            added: moved.to.is_none().then_some(to),
            call: Arc::new(move |state: &mut Self| {
                state.entrants.undo_move(&undo);
                state.entrants.remove_from(first_new);
                state.staff_grades = staff_grades.clone();
            }),
        }
    }
}
