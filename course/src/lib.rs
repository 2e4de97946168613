//! Everything that is specific to running a course: rosters, assignments, downloads of submissions, build
//! recipes, grade sheets and feedback. The server's console and the commands both call this crate, so they behave alike.
//!
//! Nothing here runs a student's code. This crate is for Turnstone's own use, and its items may change in any release.
#![doc(hidden)]
#![allow(missing_docs, reason = "no item here is promised to others")]

mod archive;
mod assignment;
pub mod copied_code;
mod download;
pub mod feedback;
mod import;
mod input_file;
mod language;
pub mod manual_scores;
mod match_times;
pub mod misses;
pub mod openings;
mod paths;
pub mod positions;
mod recipe;
pub mod roster;
mod sample_game;
mod scratch_folder;
mod sheet;
mod systems;
pub mod tournament_file;
mod turnstone_files;
mod unique_names;

pub use archive::{Files, Limits, SubmissionError, is_archive_name, read_submission, read_upload};
pub use assignment::{Assignment, forecast, new_tournament};
pub use download::Student;
pub use import::{Import, Packed, Submissions};
pub use input_file::InputFile;
pub use language::Language;
pub use recipe::{Need, OtherRun, Recipe, RecipeError, game_starter};
pub use scratch_folder::{ScratchFolder, WORKER_CACHE};
pub use sheet::GradeSheet;
pub use systems::{CourseSystem, grade_sheet, read_roster, read_roster_file};
pub use tournament_file::bot_names;
pub use turnstone_files::{find_turnstone_file, is_turnstone_file};
pub use unique_names::UniqueNames;
