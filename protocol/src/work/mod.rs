//! What a server and its workers say to each other. It is for Turnstone's own use.
//!
//! A worker says `hello`, and is then given one job at a time. During a job it may `fetch` the files
//! that the job names. It sends a `heartbeat` all the while, and may vanish at any moment.
#![allow(missing_docs, reason = "no item here is promised to others")]

mod framing;
mod jobs;
mod settings;

use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use self::framing::{Bytes, FramingError, LINE_BYTES, MessageReader, to_lines};
pub use self::jobs::{
    BuildJob, Built, HostFault, Job, MatchJob, Output, Played, Program, SeatJob, SeatLog,
    SeatPlayer,
};
pub use self::settings::{AgentProtocol, AgentSettings, SandboxLimits};

/// The version of this protocol. A server takes only workers that speak its own.
pub const VERSION: u32 = 3;
/// The default `grace_ms` of a hosted match. There is no network, so it covers only the sandbox's own overhead.
pub const HOSTED_GRACE_MS: u64 = 20;
/// How often a worker says that it is alive.
pub const HEARTBEAT: Duration = Duration::from_secs(1);

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FromWorker {
    Hello(WorkerHello),
    /// In place of `hello`: why this worker cannot work, and how to mend that.
    Unfit(String),
    Heartbeat,
    /// Asks for the files with this hash.
    Fetch(String),
    Done(Result<Box<Output>, HostFault>),
    /// Answers `ClearCache`, with the cause if anything is left.
    CacheCleared(Result<(), String>),
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToWorker {
    /// The worker is not wanted, for this reason.
    Refused(String),
    Heartbeat,
    Job(Box<Job>),
    /// The zip that was asked for.
    Files(Bytes),
    /// Between jobs: remove every program that is kept, as a tournament has been purged or deleted.
    ClearCache,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorkerHello {
    pub version: u32,
    /// The worker's [`crate::RELEASE`], whose built-in agents it has.
    #[serde(default)]
    pub release: String,
    /// A worker that connects by itself shows the workers' token.
    #[serde(default)]
    pub token: Option<String>,
    #[serde(default)]
    pub host: String,
    #[serde(default)]
    pub core: usize,
    /// The processor's model.
    #[serde(default)]
    pub processor: String,
}
