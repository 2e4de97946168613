//! All that knows a course: rosters, assignments, downloads of submissions and how each is built, grade
//! sheets and feedback. The server's console and the commands both call it, so they cannot differ.
//!
//! Nothing here runs a student's code. This crate is for Turnstone's own use, and its items may change in any release.
#![doc(hidden)]
#![allow(missing_docs, reason = "no item here is promised to others")]

mod archive;
mod assignment;
mod download;
mod error;
pub mod feedback;
mod files;
mod hand_in;
mod import;
mod input_file;
pub mod openings;
mod recipe;
pub mod roster;
mod scratch_folder;
mod sheet;
mod submissions;
mod systems;
pub mod tournament_file;
mod turnstone_files;

pub use archive::Limits;
pub use assignment::{Assignment, new_tournament};
pub use download::{Student, SubmissionTime};
pub use error::{HandInError, ImportError};
pub use files::Files;
pub use hand_in::{is_archive_name, read_hand_in, read_upload};
pub use import::{HandIn, Import, Packed, Unassigned, content_fingerprint, import};
pub use input_file::InputFile;
pub use recipe::{Language, Need, Recipe, RecipeError};
pub use scratch_folder::{ScratchFolder, WORKER_CACHE};
pub use sheet::{GradeSheet, SheetError};
pub use submissions::Submissions;
pub use systems::{CourseSystem, canvas_csv, grade_sheet, moodle_csv, moodle_worksheet_csv};
pub use tournament_file::bot_names;
pub use turnstone_files::{find_turnstone_file, is_turnstone_file};
