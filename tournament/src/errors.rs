//! Why an action is refused, or a journal cannot be read. Each message is shown to the admin.

use turnstone_games::ParamError;
use turnstone_protocol::names::NameError;
use turnstone_protocol::{Fault, RELEASE, counted};

use crate::deadline::Deadline;
use crate::toml_file::KeyError;

/// Why a tournament cannot be created, or an admin's action cannot be done.
#[derive(Debug, thiserror::Error)]
pub enum ActionError {
    #[error(transparent)]
    Config(#[from] KeyError),
    #[error("a tournament has at most {max} entrants")]
    TooManyEntrants { max: usize },
    #[error("{0:?} is already entered")]
    AlreadyEntered(String),
    #[error(transparent)]
    BadName(#[from] NameError),
    /// No built-in agent of this name plays the tournament's games. The text lists those that do.
    #[error("{0}")]
    NoSuchBaseline(String),
    /// No entrant has this name. The text suggests the nearest.
    #[error("{0}; `status` lists them")]
    NoSuchEntrant(String),
    #[error("no match that counts here has the id {0:?}")]
    NoSuchMatch(String),
    #[error("it has not started")]
    NotStarted,
    #[error("it has finished; `make-up`, `rematch` and `void` can add matches")]
    Finished,
    #[error("it is already scheduled, so --present comes too late")]
    AlreadyScheduled,
    #[error(
        "a table needs {needed} entrants, and there are {count} {}; add entrants or baselines",
        if *.present_only { "connected" } else { "entered" }
    )]
    TooFewToStart { needed: usize, count: usize, present_only: bool },
    #[error("a table needs {needed} entrants, and there are {count}")]
    TooFewToMakeUp { needed: usize, count: usize },
    #[error(
        "{missing} of the {field} who played the league are not connected, so the make-up would be \
         against only {opponents}; leave out --present to wait for them, or give --force"
    )]
    MostOfFieldMissing { missing: usize, field: usize, opponents: String },
    #[error(
        "that is {matches} matches, and the most is {max}; {}",
        if *.has_too_many_pairs {
            "at two seats every pair meets, so split the class, use more `seats`, or play a knockout"
        } else {
            "lower `games`"
        }
    )]
    TooManyMatches { matches: usize, max: usize, has_too_many_pairs: bool },
    #[error(
        "it has started, so it can no longer be edited or deleted, except that `edit` takes a new rubric, new terms for uploads, `anonymous` and `allow_busy`"
    )]
    AlreadyStarted,
    #[error("an edit cannot rename {old:?} to {new:?}; `delete` it, and `create` the other")]
    Renamed { old: String, new: String },
    #[error("match {0} is being played again at this moment; try again when that has ended")]
    BeingReplayed(String),
    #[error("{} already waiting to be played again; `status` says for whom", counted(*.0, "such match"))]
    AlreadyWaiting(usize),
    #[error("there is no action to take back")]
    NothingToUndo,
    #[error("it has no knockout to show")]
    NoKnockout,
    #[error("the show goes up to step {last} so far; the rest has yet to be played")]
    NoSuchStep { last: usize },
    #[error("the last action was the start, and matches have begun since; `pause` stops it")]
    CannotUndoStart,
    #[error("the last action entered {0}, who has been scheduled since; `withdraw` takes it out")]
    CannotUndoAdd(String),
    #[error(
        "the last action was an import, whose hand-ins have been scheduled since; `import` others"
    )]
    CannotUndoImport,
    #[error("the last action was an edit, and play has begun on its terms since")]
    CannotUndoEdit,
    #[error(
        "{} by students would be deleted with it, and they may have no other copy; to go ahead, give --yes",
        counted(*.0, "upload")
    )]
    WouldDeleteUploads(usize),
    #[error("{0} is for a hosted tournament, and this one's file has no [hosted] table")]
    NotHosted(&'static str),
    #[error("{0} is a built-in agent, so it takes no hand-in")]
    BaselineTakesNoHandIn(String),
    #[error("there are two hand-ins for {0}")]
    TwoHandIns(String),
    #[error("it has started, so its `library` can no longer change")]
    LibraryChanged,
    #[error("{name} has no program that can play: {why}")]
    NoProgram { name: String, why: String },
    #[error(
        "{0} has no match to play again; those of a ladder are not, nor those of a knockout, since others' places hang on them"
    )]
    NothingToAppeal(String),
    #[error("--all plays every match again, so it takes no --fault")]
    AllWithFault,
    #[error(
        "a table needs {}, and there are {count} that can play; `submissions` says why, and `import` adds more",
        counted(*.needed, "program")
    )]
    TooFewPrograms { needed: usize, count: usize },
    #[error("{text:?} fits more than one student: {names}; give a name")]
    SeveralFit { text: String, names: String },
    #[error("the reference {name:?} cannot play: {why}")]
    BrokenReference { name: String, why: String },
    #[error("students have uploaded, or the ladder has begun, so this cannot be taken back: {0}")]
    CannotUndoBeforeUploads(String),
    #[error("it takes no uploads, as its file has no `uploads_until`")]
    NoUploads,
    #[error("an extension must end after the class's deadline, which is {0}")]
    ExtensionTooEarly(Deadline),
    #[error(
        "uploads have closed and play has gone on, so `uploads_until` cannot change; `extend` lets one student in"
    )]
    DeadlineHasTakenEffect,
    #[error(
        "`uploads_until` cannot be {0}, since there are uploads from after then; check its date"
    )]
    DeadlineBeforeUploads(Deadline),
    #[error(
        "`uploads_until` is {0}, which has passed, and nobody has handed in; correct it, and `edit`"
    )]
    DeadlinePassedUnused(Deadline),
    #[error(
        "{0} has uploaded or been given a submission, and would lose that, as the roster now has no such entrant; put it back as it was, or `withdraw` it first"
    )]
    WouldDropUploads(String),
    #[error("a baseline has no grade")]
    BaselineHasNoGrade,
    #[error(
        "a total must be a number from 0 to {highest}; to give more, set `extra_credit` in the tournament's file"
    )]
    BadTotal { highest: f64 },
    #[error("name the students whose grades to confirm, or ask for all, but not both")]
    ConfirmWhom,
    #[error("a grade can be confirmed only once the tournament has finished, or is paused")]
    ConfirmTooEarly,
    #[error("{0} is not held, so there is nothing to confirm")]
    NotHeld(String),
    #[error(transparent)]
    LatePenalty(#[from] LatePenaltyError),
    #[error(
        "the class met the built-in agents of {0}, and this is {RELEASE}; play these matches with the \
         old release, or regrade all students against the new agents with `tournament regrade`"
    )]
    OtherRelease(String),
    #[error("every match met the built-in agents of this release, so there is nothing to regrade")]
    NothingToRegrade,
    #[error(
        "taking back that edit would show real names in public; to do that, `edit` with `anonymous = false`"
    )]
    UndoWouldShowNames,
    #[error("an override needs a reason, for the log")]
    NoReason,
    #[error("only a tournament that has finished, and has no match waiting, can be purged")]
    NotFinished,
    #[error("it has been purged, so it can only be read")]
    Purged,
    #[error("a baseline has no token")]
    BaselineHasNoToken,
    #[error("{name} has lost no match by {}", describe_fault(*.fault))]
    NothingToRematch { name: String, fault: Option<Fault> },
    #[error(
        "nobody{} has missed a league that has begun",
        if *.present_only { " who is connected" } else { "" }
    )]
    NothingToMakeUp { present_only: bool },
}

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

/// Why `late_percent` would take nothing from a late submission.
#[derive(Debug, thiserror::Error)]
pub enum LatePenaltyError {
    #[error(
        "`late_percent` needs `due`, because these submissions have times and no late marks; add \
         a line such as `due = 2027-03-01T23:59:00-06:00` beside it"
    )]
    NoDue,
    #[error(
        "`late_percent` needs to know who was late, and nothing here has late marks or times; \
         remove it, and take the penalty in the grade book or with `tournament override`"
    )]
    NoMarksOrTimes,
}

/// Why an upload is not taken, in words for its student.
#[derive(Debug, thiserror::Error)]
pub enum UploadError {
    #[error("this tournament takes no uploads; hand in as your instructor says")]
    NotTaken,
    #[error("you have been taken out of this tournament; ask your instructor")]
    NotActive,
    #[error("uploads closed at {0}, so this one is not taken")]
    TooLate(Deadline),
    #[error("{} in 24 hours is the limit; you can hand in again in {}", counted(*.most, "upload"), hours_and_minutes(*.wait_minutes))]
    TooMany { most: usize, wait_minutes: u64 },
}

fn hours_and_minutes(minutes: u64) -> String {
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

/// The kind of fault that a rematch is for, in words. `None` is any kind.
fn describe_fault(fault: Option<Fault>) -> String {
    fault.map_or("a fault".to_owned(), |fault| fault.to_string())
}
