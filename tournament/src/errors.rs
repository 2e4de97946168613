//! Why an action is refused, or a journal cannot be read. Each message is shown to the admin.

use turnstone_games::ParamError;
use turnstone_protocol::counted;

use crate::deadline::{Deadline, LatePenalty};

/// Why a tournament cannot be created, or an action of the staff's cannot be done. No code acts on
/// the cause, so each refusal is worded beside its check, with `refuse!` or `require!`.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ActionError(String);

impl ActionError {
    pub(crate) fn new(why: impl ToString) -> Self {
        Self(why.to_string())
    }
}

/// Returns an [`ActionError`]. It takes the arguments of `format!`.
macro_rules! refuse {
    ($($why:tt)+) => {
        return Err($crate::ActionError::new(format!($($why)+)))
    };
}

/// Returns an [`ActionError`] unless the condition holds.
macro_rules! require {
    ($holds:expr, $($why:tt)+) => {
        let holds: bool = $holds;
        if !holds {
            $crate::errors::refuse!($($why)+);
        }
    };
}

pub(crate) use {refuse, require};

#[derive(Debug, thiserror::Error)]
#[error(
    "the rubric is worth {points} points, and the grade book's column is out of {out_of}; change \
     the `points` or the column's maximum, or allow the difference with `extra_credit = {excess}`"
)]
pub struct RubricTooLarge {
    pub(crate) points: f64,
    pub(crate) out_of: f64,
    /// How many points the rubric is over.
    pub(crate) excess: f64,
}

/// Why an upload is not taken, in words for its student.
#[derive(Debug, thiserror::Error)]
pub enum UploadError {
    #[error("this tournament does not accept uploads; submit as your instructor says")]
    NotTaken,
    #[error("you have been removed from this tournament; ask your instructor")]
    NotActive,
    #[error("uploads closed at {0}, so this upload was refused")]
    TooLate(Deadline),
    #[error(
        "nothing was submitted: these files are {penalty} your total if they replace version \
         {present}; to accept that, submit again with --accept-late, or from your page"
    )]
    CostsMore { penalty: LatePenalty, present: usize },
    #[error("you have reached the limit of {} in 24 hours; you can submit again in {}", counted(*.most, "upload"), hours_and_minutes(*.wait_minutes))]
    TooMany { most: usize, wait_minutes: u64 },
}

pub(crate) fn hours_and_minutes(minutes: u64) -> String {
    match (minutes / 60, minutes % 60) {
        (0, minutes) => format!("{minutes} min"),
        (hours, minutes) => format!("{hours} h {minutes} min"),
    }
}

/// Why this program cannot run a tournament that another created.
#[derive(Debug, thiserror::Error)]
pub enum UnplayableError {
    #[error("this program lacks the game {0:?}; use the program that created the tournament")]
    LacksGame(String),
    #[error("{0}; use the program that created the tournament")]
    OtherRules(#[from] ParamError),
}

/// Why a stored journal does not give a tournament.
#[derive(Debug, thiserror::Error)]
pub enum JournalError {
    #[error("its journal does not begin with its creation")]
    NoCreation,
    /// The entry, counted from 1, refers to something that the earlier ones did not make.
    #[error("entry {0} of its journal does not fit those before")]
    Inconsistent(usize),
}
