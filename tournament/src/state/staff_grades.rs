//! The totals that the staff have set, and the held grades that they have confirmed.

use crate::{EntrantId, HeldFor, Override};

#[derive(Clone, Debug, Default)]
pub(crate) struct StaffGrades {
    /// Oldest first.
    totals: Vec<SetTotal>,
    confirmations: Vec<Confirmation>,
}

/// A total for a whole entrant, or for one member of a team.
#[derive(Clone, Debug)]
pub(crate) struct SetTotal {
    pub(crate) entrant: EntrantId,
    pub(crate) member: Option<usize>,
    pub(crate) grade: Override,
    /// Whether the entrant was disqualified already when the total was set.
    pub(crate) was_disqualified: bool,
}

#[derive(Clone, Debug, PartialEq)]
struct Confirmation {
    entrant: EntrantId,
    cause: HeldFor,
    /// How many versions the entrant had then. The confirmation lapses when another comes.
    versions: usize,
}

/// How many totals and confirmations there were before an action.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StaffGradesUndo(usize, usize);

impl StaffGrades {
    /// The newest total for the member of `entrant` in this `place`. A lone student is member 0.
    pub(crate) fn total_of(&self, entrant: EntrantId, place: usize) -> Option<&SetTotal> {
        let mut own = self.totals.iter().filter(|set| set.entrant == entrant);
        own.rfind(|set| set.member.is_none_or(|member| member == place))
    }

    /// `versions` is how many versions the entrant has now.
    pub(crate) fn is_confirmed(&self, entrant: EntrantId, cause: HeldFor, versions: usize) -> bool {
        self.confirmations.contains(&Confirmation { entrant, cause, versions })
    }

    pub(super) fn set_total(&mut self, total: SetTotal) -> StaffGradesUndo {
        let undo = self.counts();
        self.totals.push(total);
        undo
    }

    pub(super) fn confirm(
        &mut self,
        entrants: &[(EntrantId, Vec<HeldFor>)],
        versions_of: impl Fn(EntrantId) -> usize,
    ) -> StaffGradesUndo {
        let undo = self.counts();
        for &(entrant, ref causes) in entrants {
            let versions = versions_of(entrant);
            self.confirmations.extend(causes.iter().map(|&cause| Confirmation {
                entrant,
                cause,
                versions,
            }));
        }
        undo
    }

    pub(super) fn undo(&mut self, StaffGradesUndo(totals, confirmations): StaffGradesUndo) {
        self.totals.truncate(totals);
        self.confirmations.truncate(confirmations);
    }

    fn counts(&self) -> StaffGradesUndo {
        StaffGradesUndo(self.totals.len(), self.confirmations.len())
    }
}
