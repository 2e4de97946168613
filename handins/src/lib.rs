//! Students' hand-ins: reading them from a course system's download, and working out how each is built.
//!
//! Nothing here runs a student's code. This crate is for Turnstone's own use, and its items may change in any release.
#![doc(hidden)]
#![allow(missing_docs, reason = "no item here is promised to others")]

mod files;

pub use files::Files;
