//! The logic of a tournament, with no I/O and no clock. The server runs it, and the command line reads it.
//!
//! A tournament is stored as a journal, a list of [`Entry`]. Applying the entries in order gives its [`TournamentState`].
//!
//! This crate is for Turnstone's own use, and its items may change in any release. Every later release must still read its stored entries.
#![doc(hidden)]
#![allow(missing_docs, reason = "no item here is promised to others")]

/// Displays each variant of a plain enum by the name that it has in JSON.
macro_rules! display_as_in_json {
    ($name:ty) => {
        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                serde::Serialize::serialize(self, f)
            }
        }
    };
}

pub mod actions;
mod aliases;
mod config;
pub mod csv_export;
mod deadline;
mod entrants;
mod errors;
pub mod grading;
pub mod identity;
mod ids;
pub mod ladder;
mod matches;
mod pairing;
pub mod play;
mod positions;
pub mod privacy;
mod programs;
pub mod reports;
pub mod results;
pub mod roster;
mod staff_member;
mod state;
pub mod student_purge;
pub mod terms;
pub mod text_file;
pub mod toml_file;

pub use actions::{Action, ActionRequest, GivenScore, Situation};
pub use config::TournamentConfig;
pub use config::hosted::{HostedConfig, UploadTerms};
pub use config::phase::{Format, Openings, Phase};
pub use config::rubric::{GradeLine, ManualScore, Override, Rubric, rounded};
pub use csv_export::{grades_csv, ladder_csv, standings_csv, submissions_csv, tokens_csv};
pub use deadline::{Deadline, DeadlineError, Due, LatePenalty, Lateness, SubmitTime};
pub use entrants::{
    ContactColumns, Entrant, Extra, IssuedToken, MAX_ENTRANTS, Person, Status, all_headings,
    hash_token, new_token, value_under,
};
pub use errors::{ActionError, JournalError, RubricTooLarge, UnplayableError, UploadError};
pub use grading::{EntrantGrade, GradeStatus, Grades, LineGrade, StudentGrade};
pub use ids::{EntrantId, FixtureId, PhaseId};
pub use ladder::{LadderRatings, LadderRow, Pairer, Pairing};
pub use matches::{Fixture, LadderMatch, LadderPlayer, LadderSeat, MatchSummary, Purpose, Stage};
pub use play::{Availability, Dispatcher};
pub use positions::Positions;
pub use programs::{
    Build, Content, Download, ProgramState, Programs, ReceivedSubmission, Submission, Unassigned,
    Version,
};
pub use reports::{
    ActionResult, BuildQueue, EntrantLogs, EntrantStatus, Export, FaultReport, Forecast,
    HostedProgress, LogEntry, OwnReport, OwnUploads, Progress, Touched, Verifier, VerifyError,
    VersionDetails, VersionReport, VersionState, WorkerStatus, verify,
};
pub use results::{Bracket, Estimate, Placing, Rating, Row, Standings, Stop, Tie};
pub use staff_member::StaffMember;
pub use state::show::{Hold, Scene, TieMatch};
pub use state::{
    Entrants, Entry, HeadToHead, HeldFor, JournalEntry, Ladder, Schedule, State, TournamentState,
    describe, late, show,
};
