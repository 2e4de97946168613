//! The worker: builds hand-ins, and plays matches among them, each in a sandbox.
//!
//! It knows no tournament and no store. Sandboxes need Linux; elsewhere a hand-in can only be built
//! and run as it is. This crate is for Turnstone's own use, and its items may change in any release.
#![doc(hidden)]
#![allow(missing_docs, reason = "no item here is promised to others")]

#[cfg(target_os = "linux")]
mod builder;
#[cfg(target_os = "linux")]
mod cache;
#[cfg(target_os = "linux")]
mod connection;
#[cfg(target_os = "linux")]
mod cores;
#[cfg(target_os = "linux")]
mod jobs;
#[cfg(target_os = "linux")]
mod memory_room;
mod permissions;
#[cfg(target_os = "linux")]
mod play;
#[cfg(target_os = "linux")]
mod sandbox;
#[cfg(target_os = "linux")]
mod sandboxed_player;
#[cfg(target_os = "linux")]
mod seat;
mod toolchain;
#[cfg(target_os = "linux")]
mod trial;
mod unsandboxed;
#[cfg(not(target_os = "linux"))]
mod unsupported;
#[cfg(target_os = "linux")]
mod worker;

pub use toolchain::prepare_rust_sdk;
pub use unsandboxed::UnsandboxedProgram;
#[cfg(not(target_os = "linux"))]
pub use unsupported::{
    JobRunner, SandboxedPlayers, has_other_users, is_visible_to_programs, supervise,
    why_no_sandbox, work_for_server, work_on_stdio,
};
#[cfg(target_os = "linux")]
pub use {
    jobs::{JobRunner, why_no_sandbox},
    sandbox::{has_other_users, is_visible_to_programs, supervise},
    sandboxed_player::SandboxedPlayers,
    worker::{work_for_server, work_on_stdio},
};
