//! The totals and manual scores that the staff have set, the causes for which a grade is held, and the held grades that they have confirmed.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use turnstone_protocol::names::fold;

use super::Holder;
use crate::{EntrantId, ManualScore, Override, Rubric};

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
    OutdatedScore,
    MissingScore,
}

impl HeldFor {
    /// The cause in a few words, which name nobody, so that the student may read them too.
    pub fn summary(self) -> &'static str {
        match self {
            Self::DoubtfulOverride => "the total that the staff set may no longer apply",
            Self::WithdrawnFromTeam => "the student was withdrawn from a team that had submitted",
            Self::ChangedTeam => {
                "the student changed team, and the submission stayed with the old team"
            }
            Self::GroupDownload => "no submission was matched, and the download is by group",
            Self::UnassignedSubmission => "no submission was matched, and some are unassigned",
            Self::CannotPlay => "the submission failed its build or its trial matches",
            Self::TurnstoneFile => {
                "the submission contains Turnstone's own programs, library or weights"
            }
            Self::UnplayedVersion => "a newer submission was accepted, and has not played",
            Self::ForfeitedAll => "the program forfeited every graded match",
            Self::IgnoresPositions => {
                "the program does not continue from the moves that are in its files, so it could not take the test positions"
            }
            Self::TooFewPlayed => "fewer than half of the graded matches count as played",
            Self::MissedClosedPhase => "the submission came too late to qualify for a graded phase",
            Self::OtherRelease => {
                "the built-in opponents differed from those that the class played"
            }
            Self::OutdatedScore => {
                "the points of a rubric line have changed since its manual score was entered"
            }
            Self::MissingScore => "a manual score has not been entered yet",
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
                "if the submission counts for this student too, `download` it, and add it with \
                 `import --entrant`"
            }
            Self::GroupDownload => {
                "add a column of teams to the roster, name it in `team_column` and run again \
                 with a new --out, or add the group's files for this student with `import \
                 --entrant`"
            }
            Self::UnassignedSubmission => {
                "if one of them is this student's, add it with `import --entrant`"
            }
            Self::CannotPlay => {
                "find the cause with `logs`; then accept a fixed submission with `import \
                 --entrant`, or install a missing library and run `rebuild`"
            }
            Self::ForfeitedAll => {
                "find the cause with `logs`, and accept a fixed submission with `import --entrant`"
            }
            Self::IgnoresPositions => {
                "if the handout did not ask for that, add a fixed submission with `import \
                 --entrant` or set the total with `override`"
            }
            Self::TurnstoneFile => {
                "get the files with `download`, and then use `disqualify` or `override`"
            }
            Self::UnplayedVersion => "play it with `rematch --all`",
            Self::TooFewPlayed => {
                "have the missed matches played with `rematch` or `make-up`; if an opponent was \
                 disqualified, `rematch --all` plays submissions against other opponents"
            }
            Self::OtherRelease => "run `regrade`, so that everyone plays the same opponents",
            Self::OutdatedScore => {
                "enter the score again, with `override --line` or `manual-scores`"
            }
            Self::MissingScore => {
                "fill in the sheet that `manual-scores` prints and give it to the same command, \
                 or use `override --line`"
            }
        }
    }

    /// Whether `confirm` lifts the hold. It cannot take the place of a manual score.
    pub fn can_be_confirmed(self) -> bool {
        !matches!(self, Self::OutdatedScore | Self::MissingScore)
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct StaffGrades {
    /// Oldest first.
    totals: Vec<SetTotal>,
    /// One list for each `confirm`.
    confirmations: Vec<Vec<Confirmation>>,
    /// By their holders and the folded names of their lines. They outlast a line that is removed.
    scores: Arc<BTreeMap<(Holder, String), ManualScore>>,
}

/// A new manual score on one line, for one `member` of a team or else for the whole entrant.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ScoreChange {
    pub member: Option<usize>,
    pub line: String,
    /// `None` removes the score.
    pub manual_score: Option<ManualScore>,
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
    pub(crate) fn own_score(&self, holder: Holder, line: &str) -> Option<&ManualScore> {
        self.scores.get(&(holder, fold(line)))
    }

    /// The manual score that counts: a member's own, or else the team's.
    pub(crate) fn score_for(&self, holder: Holder, line: &str) -> Option<&ManualScore> {
        self.own_score(holder, line).or_else(|| self.own_score(Holder::whole(holder.entrant), line))
    }

    /// Each manual score's holder, and the folded name of its line.
    pub(crate) fn scored(&self) -> impl Iterator<Item = (Holder, &str)> {
        self.scores.keys().map(|(holder, line)| (*holder, line.as_str()))
    }

    pub(crate) fn count_scores(&self, line: &str) -> usize {
        let line = fold(line);
        self.scored().filter(|&(_, scored)| scored == line).count()
    }

    /// Keeps each manual score and total with its student or team, after the entrants have changed.
    /// Where a member is all that is left of a team, the member's own score is the one that stays.
    pub(super) fn follow_holders(&mut self, new_holder: impl Fn(Holder) -> Option<Holder>) {
        let scores = self.scores.iter().filter_map(|((holder, line), manual_score)| {
            Some(((new_holder(*holder)?, line.clone()), manual_score.clone()))
        });
        self.scores = Arc::new(scores.collect());
        self.totals.retain_mut(|set| new_holder(set.holder).map(|new| set.holder = new).is_some());
    }

    /// Keeps the manual scores of each line that the `new` rubric renames, unless there are scores under the new name already.
    pub(super) fn follow_lines(&mut self, old: &Rubric, new: &Rubric) {
        for (old_name, new_name) in old.renames_in(new) {
            if self.count_scores(new_name) == 0 {
                let (scores, old_name) = (Arc::make_mut(&mut self.scores), fold(old_name));
                let renamed: Vec<_> =
                    scores.extract_if(.., |(_, line), _| *line == old_name).collect();
                scores.extend(
                    renamed.into_iter().map(|((holder, _), manual_score)| {
                        ((holder, fold(new_name)), manual_score)
                    }),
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
    pub(super) fn change_scores(
        &mut self,
        changes: &[(EntrantId, ScoreChange)],
    ) -> Vec<(EntrantId, ScoreChange)> {
        let scores = Arc::make_mut(&mut self.scores);
        let mut undo = changes.to_vec();
        for (entrant, ScoreChange { member, line, manual_score }) in &mut undo {
            let key = (Holder { entrant: *entrant, member: *member }, fold(line));
            *manual_score = match manual_score.take() {
                Some(new) => scores.insert(key, new),
                None => scores.remove(&key),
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
