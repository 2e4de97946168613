//! The totals and manual scores that the staff have set, the causes for which a grade is held, and the held grades that they have confirmed.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use turnstone_protocol::names::fold;

use super::Holder;
use crate::{EntrantId, Mark, Override, Rubric};

/// Why a computed grade is not written into a grade book. The most pressing cause comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HeldFor {
    DoubtfulOverride,
    WithdrawnFromTeam,
    ChangedTeam,
    GroupDownload,
    UnassignedSubmission,
    CannotPlay,
    TurnstoneFile,
    UnplayedVersion,
    ForfeitedAll,
    IgnoresPositions,
    TooFewPlayed,
    MissedClosedPhase,
    OtherRelease,
    OutdatedMark,
    Unmarked,
}

impl HeldFor {
    /// The cause in a few words, which name nobody, so that the student may read them too.
    pub fn summary(self) -> &'static str {
        match self {
            Self::DoubtfulOverride => "the total that the staff set may no longer apply",
            Self::WithdrawnFromTeam => "the student was withdrawn from a team that had submitted",
            Self::ChangedTeam => "the submission stayed behind in a change of team",
            Self::GroupDownload => "no submission was matched, and the download is by group",
            Self::UnassignedSubmission => "no submission was matched, and some are unassigned",
            Self::CannotPlay => "the submission could not be built or started",
            Self::TurnstoneFile => {
                "the submission contains Turnstone's own programs, library or weights"
            }
            Self::UnplayedVersion => "a newer submission was accepted, and has not played",
            Self::ForfeitedAll => "the program forfeited every graded match",
            Self::IgnoresPositions => {
                "the program does not continue from the moves that are in its files, so it could not take the test positions"
            }
            Self::TooFewPlayed => "fewer than half of the graded matches were really played",
            Self::MissedClosedPhase => "the submission came too late to qualify for a graded phase",
            Self::OtherRelease => "the built-in opponents were not those that the class met",
            Self::OutdatedMark => "the points of a line have changed since it was marked",
            Self::Unmarked => "a line that the staff mark has no mark yet",
        }
    }

    /// What the staff can do, other than to `confirm` the grade.
    pub fn remedy(self) -> &'static str {
        match self {
            Self::DoubtfulOverride | Self::MissedClosedPhase => "set the total with `override`",
            Self::WithdrawnFromTeam => {
                "do nothing if they have left the class, or else set the total with `override`"
            }
            Self::ChangedTeam => {
                "if it counts for them too, `download` it, and give it with `import --entrant`"
            }
            Self::GroupDownload => {
                "add a column of teams to the roster, name it in `team_column` and run again with a \
                 new --out, or give them the group's files with `import --entrant`"
            }
            Self::UnassignedSubmission => "if one is theirs, give it with `import --entrant`",
            Self::CannotPlay => {
                "read its `logs`; `rebuild` it if the host lacked a library, or give a fixed one with `import --entrant`"
            }
            Self::ForfeitedAll => "read its `logs`, and give a fixed one with `import --entrant`",
            Self::IgnoresPositions => {
                "if the handout did not ask for that, give a fixed one with `import --entrant` or set the total with `override`"
            }
            Self::TurnstoneFile => "read it with `download`, and `disqualify` or `override`",
            Self::UnplayedVersion => "play it with `rematch --all`",
            Self::TooFewPlayed => "play more with `rematch` or `make-up`",
            Self::OtherRelease => "have everyone meet the same ones with `regrade`",
            Self::OutdatedMark => "mark it again, with `override --line` or a sheet from `marks`",
            Self::Unmarked => {
                "fill in the sheet from `marks` and give it back, or use `override --line`"
            }
        }
    }

    /// Whether `confirm` lifts the hold. It cannot take the place of a manual score.
    pub fn can_be_confirmed(self) -> bool {
        !matches!(self, Self::OutdatedMark | Self::Unmarked)
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct StaffGrades {
    /// Oldest first.
    totals: Vec<SetTotal>,
    /// One list for each `confirm`.
    confirmations: Vec<Vec<Confirmation>>,
    /// By their holders and the folded names of their lines. They outlast a line that is removed.
    marks: Arc<BTreeMap<(Holder, String), Mark>>,
}

/// A new manual score on one line, for one `member` of a team or else for the whole entrant.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MarkChange {
    pub member: Option<usize>,
    pub line: String,
    /// `None` removes the score.
    pub mark: Option<Mark>,
}

/// A total for a whole entrant, or for one member of a team.
#[derive(Clone, Debug)]
pub(crate) struct SetTotal {
    pub(crate) holder: Holder,
    pub(crate) grade: Override,
    /// Whether the entrant was disqualified already when the total was set.
    pub(crate) was_disqualified: bool,
    /// What has happened since, in words, if that puts the total in doubt.
    pub(crate) doubt: Option<&'static str>,
}

#[derive(Clone, Debug, PartialEq)]
struct Confirmation {
    entrant: EntrantId,
    cause: HeldFor,
    /// How many versions the entrant had then. The confirmation lapses when another comes.
    versions: usize,
}

impl StaffGrades {
    /// The newest total for the member of `entrant` in this `place`. A lone student is member 0.
    pub(crate) fn total_of(&self, entrant: EntrantId, place: usize) -> Option<&SetTotal> {
        let mut own = self.totals.iter().filter(|set| set.holder.entrant == entrant);
        own.rfind(|set| set.holder.member.is_none_or(|member| member == place))
    }

    /// The manual score that was given to just this holder.
    pub(crate) fn own_mark(&self, holder: Holder, line: &str) -> Option<&Mark> {
        self.marks.get(&(holder, fold(line)))
    }

    /// The manual score that counts: a member's own, or else the team's.
    pub(crate) fn mark_for(&self, holder: Holder, line: &str) -> Option<&Mark> {
        self.own_mark(holder, line).or_else(|| self.own_mark(Holder::whole(holder.entrant), line))
    }

    /// Each manual score's holder, and the folded name of its line.
    pub(crate) fn marked(&self) -> impl Iterator<Item = (Holder, &str)> {
        self.marks.keys().map(|(holder, line)| (*holder, line.as_str()))
    }

    pub(crate) fn count_marks(&self, line: &str) -> usize {
        let line = fold(line);
        self.marked().filter(|&(_, marked)| marked == line).count()
    }

    /// Keeps each manual score and total with its student or team, after the entrants have changed.
    /// Where a member is all that is left of a team, the member's own score is the one that stays.
    pub(super) fn follow_holders(&mut self, new_holder: impl Fn(Holder) -> Option<Holder>) {
        let marks = self.marks.iter().filter_map(|((holder, line), mark)| {
            Some(((new_holder(*holder)?, line.clone()), mark.clone()))
        });
        self.marks = Arc::new(marks.collect());
        self.totals.retain_mut(|set| new_holder(set.holder).map(|new| set.holder = new).is_some());
    }

    /// Keeps the manual scores of each line that the `new` rubric renames, unless there are scores under the new name already.
    pub(super) fn follow_lines(&mut self, old: &Rubric, new: &Rubric) {
        for (old_name, new_name) in old.renames_in(new) {
            if self.count_marks(new_name) == 0 {
                let (marks, old_name) = (Arc::make_mut(&mut self.marks), fold(old_name));
                let renamed: Vec<_> =
                    marks.extract_if(.., |(_, line), _| *line == old_name).collect();
                marks.extend(
                    renamed.into_iter().map(|((holder, _), mark)| ((holder, fold(new_name)), mark)),
                );
            }
        }
    }

    /// Has the students held whose totals were set for a holder that `is_touched`. `why` is what has happened since.
    pub(super) fn doubt_totals(&mut self, is_touched: impl Fn(Holder) -> bool, why: &'static str) {
        for set in self.totals.iter_mut().filter(|set| is_touched(set.holder)) {
            set.doubt = Some(why);
        }
    }

    pub(super) fn forget_confirmations(&mut self) {
        self.confirmations.iter_mut().for_each(Vec::clear);
    }

    /// Returns the changes that take these back.
    pub(super) fn change_marks(
        &mut self,
        changes: &[(EntrantId, MarkChange)],
    ) -> Vec<(EntrantId, MarkChange)> {
        let marks = Arc::make_mut(&mut self.marks);
        let mut undo = changes.to_vec();
        for (entrant, MarkChange { member, line, mark }) in &mut undo {
            let key = (Holder { entrant: *entrant, member: *member }, fold(line));
            *mark = match mark.take() {
                Some(new) => marks.insert(key, new),
                None => marks.remove(&key),
            };
        }
        undo.reverse();
        undo
    }

    /// `versions` is how many versions the entrant has now.
    pub(crate) fn is_confirmed(&self, entrant: EntrantId, cause: HeldFor, versions: usize) -> bool {
        let wanted = Confirmation { entrant, cause, versions };
        self.confirmations.iter().any(|list| list.contains(&wanted))
    }

    pub(super) fn set_total(&mut self, total: SetTotal) {
        self.totals.push(total);
    }

    pub(super) fn remove_last_total(&mut self) {
        self.totals.pop();
    }

    pub(super) fn confirm(
        &mut self,
        entrants: &[(EntrantId, Vec<HeldFor>)],
        versions_of: impl Fn(EntrantId) -> usize,
    ) {
        let mut list = Vec::new();
        for &(entrant, ref causes) in entrants {
            let versions = versions_of(entrant);
            list.extend(causes.iter().map(|&cause| Confirmation { entrant, cause, versions }));
        }
        self.confirmations.push(list);
    }

    pub(super) fn remove_last_confirmation(&mut self) {
        self.confirmations.pop();
    }
}
