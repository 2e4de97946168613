//! The worker: builds hand-ins, and plays matches among them, each in a sandbox.
//!
//! It knows no tournament and no store. Sandboxes need Linux; elsewhere a hand-in can only be built
//! and run as it is. This crate is for Turnstone's own use, and its items may change in any release.
#![doc(hidden)]
#![allow(missing_docs, reason = "no item here is promised to others")]

mod toolchain;
mod unsandboxed;

pub use toolchain::prepare_rust_sdk;
pub use unsandboxed::UnsandboxedProgram;

cfg_select! {
    target_os = "linux" => {
        mod builder;
        mod cache;
        mod connection;
        mod cores;
        mod memory_room;
        mod play;
        mod sandbox;
        mod sandboxed_player;
        mod seat;
        mod trial;
        mod worker;

        pub use sandbox::is_visible_to_programs;
        pub use sandboxed_player::SandboxedPlayers;
        pub use worker::{work_for_server, work_on_stdio};
    }
    _ => {
        mod unsupported;

        pub use unsupported::{
            SandboxedPlayers, is_visible_to_programs, work_for_server, work_on_stdio,
        };
    }
}
