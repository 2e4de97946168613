//! Runs programs as agents: for a series of matches, the checker, a game through files, or a worker.
//!
//! One driver (`seat`) seats every program. It works over a `process`, which is plain or sandboxed,
//! and a `dialect`, which is how the program is told the game and gives its moves.
//!
//! The crate knows no tournament and no store. It is for Turnstone's own use, and its items may
//! change in any release.
#![allow(missing_docs, reason = "no item here is promised to others")]
#![cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "sandboxes need Linux"))]

mod agent;
mod ask;
mod builder;
mod cache;
mod check;
mod dialect;
mod file_game;
mod jobs;
mod move_files;
mod permissions;
mod play;
mod positions;
mod process;
mod rules;
mod seat;
mod series;
mod toolchain;
mod trial;
mod worker;

pub use agent::{Sandboxes, Submission, build_unsandboxed, files_named_by, player_of, program_of};
pub use ask::{Answer, ask};
pub use check::{Check, Finding};
pub use dialect::{follow_replies, split_prefix};
pub use file_game::{FileError, FileGame};
pub use jobs::{JobRunner, why_no_sandbox};
pub use move_files::{decode_moves, follow_moves};
pub use positions::{IGNORES_POSITIONS, ask_position, ignores_positions};
pub use process::sandbox::{has_other_users, is_visible_to_programs, supervise};
pub use process::{Environment, StderrShare, end_programs};
pub use rules::{
    MATCH_BYTES, MATCH_STEPS, RulesFile, RulesLoader, SEARCH, SNAPSHOT_BYTES, STOCK_GAMES,
};
pub use seat::Runnable;
pub use series::{Decision, Played, Report, RoundRobin, Series};
pub use toolchain::prepare_rust_sdk;
pub use worker::{work_for_server, work_on_stdio};
