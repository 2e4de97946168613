//! The logic of a tournament, with no I/O and no clock. The server runs it, and the command line reads it.
//!
//! A tournament is stored as a journal, a list of [`Entry`]. Applying the entries in order gives its [`TournamentState`].
//!
//! This crate is for Turnstone's own use, and its items may change in any release. What it stores does not.
#![doc(hidden)]
#![allow(missing_docs, reason = "no item here is promised to others")]

mod actions;
mod advance;
mod anonymity;
mod config;
mod cross_table;
mod csv_export;
mod deadline;
mod dispatch;
mod enrol;
mod entrants;
mod errors;
mod export;
mod first_moves;
mod forecast;
mod game_counts;
mod gauntlet;
mod grade_book;
mod grading;
mod held_for;
mod hosted_config;
mod identity;
mod jobs;
mod journal;
mod kept_tokens;
mod ladder;
mod late_versions;
mod openings;
mod owed;
mod own_report;
mod phase;
mod programs;
mod purge;
mod rating;
mod releases;
mod report;
pub mod roster;
mod rubric;
mod schedule;
mod show;
mod shuffle;
mod standings;
mod state;
pub mod text_file;
pub mod toml_file;
mod uploads;
mod verify;

pub use actions::{Action, ActionRequest, Situation};
pub use config::TournamentConfig;
pub use csv_export::{
    GradeSheet, SheetError, canvas_csv, grades_csv, ladder_csv, moodle_csv, moodle_worksheet_csv,
    standings_csv, submissions_csv, tokens_csv,
};
pub use deadline::{Deadline, DeadlineError, Due, Lateness, SubmitTime};
pub use dispatch::{Dispatcher, Presence};
pub use entrants::{Entrant, IssuedToken, Person, Status, hash_token, new_token};
pub use errors::{ActionError, JournalError, UnplayableError, UploadError};
pub use export::Export;
pub use forecast::Forecast;
pub use grading::{EntrantGrade, Estimate, GradeStatus, Grades, LineGrade, StudentGrade};
pub use held_for::HeldFor;
pub use hosted_config::{HostedConfig, UploadTerms};
pub use journal::{Entry, Fixture, JournalEntry, LadderMatch, LadderSeat, Outcome, Player, Stage};
pub use ladder::{LadderRatings, LadderRow, Pairer, Pairing};
pub use openings::Openings;
pub use own_report::{
    BuildQueue, OwnReport, OwnUploads, VersionDetails, VersionReport, VersionState,
};
pub use phase::{Format, Phase};
pub use programs::{
    Build, Content, Download, HandIn, ProgramState, Programs, Submission, Unassigned, Version,
    cause_of,
};
pub use purge::purge;
pub use rating::Rating;
pub use report::{
    ActionResult, EntrantLogs, EntrantStatus, FaultReport, HostedProgress, LogEntry, Progress,
    Touched, WorkerStatus,
};
pub use rubric::{GradeLine, Override, Rubric};
pub use show::{Hold, Scene, TieMatch};
pub use shuffle::shuffle_entrants;
pub use standings::{Bracket, Placing, Row, Standings, Tie};
pub use state::{HeadToHead, Ladder, State, TournamentState};
pub use verify::{StandingsError, Verifier, VerifyError, verify};
