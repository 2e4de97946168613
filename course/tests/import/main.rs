//! Reading hand-ins and downloads.
#![allow(clippy::unwrap_used, reason = "a helper that fails should fail its test")]

mod archives;
mod budget;
mod fixtures;
mod hand_ins;
mod matching;
mod report;
mod systems;
mod turnstone_files;
