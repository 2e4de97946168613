//! Rosters, downloads, submissions, recipes and grade sheets. Nothing here needs a compiler or a sandbox.
#![allow(clippy::unwrap_used, reason = "a helper that fails should fail its test")]

mod archives;
mod budget;
mod course_systems;
mod downloads;
mod fixtures;
mod manual_scores;
mod recipe;
mod rosters;
mod sheets;
mod submissions;
mod turnstone_files;
