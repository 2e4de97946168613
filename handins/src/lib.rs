//! Students' hand-ins: reading them from a course system's download, and working out how each is built.
//!
//! Nothing here runs a student's code. This crate is for Turnstone's own use, and its items may change in any release.
#![doc(hidden)]
#![allow(missing_docs, reason = "no item here is promised to others")]

mod archive;
mod error;
mod files;
mod hand_in;
mod import;
mod recipe;
mod scratch_folder;
mod turnstone_files;

pub use archive::Limits;
pub use error::{HandInError, ImportError};
pub use files::Files;
pub use hand_in::{is_archive_name, read_hand_in, read_upload};
pub use import::{
    HandIn, Import, Packed, Student, SubmissionTime, Unassigned, content_fingerprint, import,
};
pub use recipe::{Language, Need, Recipe, RecipeError};
pub use scratch_folder::{ScratchFolder, WORKER_CACHE};
pub use turnstone_files::{find_turnstone_file, is_turnstone_file};
