//! The causes for which a student is held, each with its words and its remedy.

use serde::{Deserialize, Serialize};

/// Why a computed grade is not written into a grade book. The most pressing cause comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HeldFor {
    DoubtfulOverride,
    GroupDownload,
    UnassignedSubmission,
    CannotPlay,
    TurnstoneFile,
    UnplayedVersion,
    ForfeitedAll,
    TooFewPlayed,
    MissedClosedPhase,
    OtherRelease,
}

impl HeldFor {
    /// The cause in a few words, which name nobody, so that the student may read them too.
    pub fn summary(self) -> &'static str {
        match self {
            Self::DoubtfulOverride => "the total that the staff set may no longer apply",
            Self::GroupDownload => "no submission was matched, and the download is by group",
            Self::UnassignedSubmission => "no submission was matched, and some are unassigned",
            Self::CannotPlay => "the submission could not be built or started",
            Self::TurnstoneFile => {
                "the submission contains Turnstone's own programs, library or weights"
            }
            Self::UnplayedVersion => "a newer submission was accepted, and has not played",
            Self::ForfeitedAll => "the program forfeited every graded match",
            Self::TooFewPlayed => "fewer than half of the graded matches were really played",
            Self::MissedClosedPhase => "the submission came too late to qualify for a graded phase",
            Self::OtherRelease => "the built-in opponents were not those that the class met",
        }
    }

    /// What the staff can do, other than to `confirm` the grade.
    pub fn remedy(self) -> &'static str {
        match self {
            Self::DoubtfulOverride | Self::MissedClosedPhase => "set the total with `override`",
            Self::GroupDownload => {
                "add a column of teams to the roster, name it in `team_column` and run again with a \
                 new --out, or give them the group's files with `import --entrant`"
            }
            Self::UnassignedSubmission => "if one is theirs, give it with `import --entrant`",
            Self::CannotPlay | Self::ForfeitedAll => {
                "read its `logs`, and give a fixed one with `import --entrant`"
            }
            Self::TurnstoneFile => "read it with `download`, and `disqualify` or `override`",
            Self::UnplayedVersion => "play it with `rematch --all`",
            Self::TooFewPlayed => "play more with `rematch` or `make-up`",
            Self::OtherRelease => "have everyone meet the same ones with `regrade`",
        }
    }
}
