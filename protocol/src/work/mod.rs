//! The messages between a server and its workers. They are for Turnstone's own use.
//!
//! A worker sends `hello`, and is then given one job at a time. During a job it may `fetch` the files
//! that the job names. It sends a `heartbeat` at regular intervals, and may disconnect at any moment.
//!
//! A message is JSON. It is sent as lines of text, so that it can travel through a pipe, a terminal or a
//! WebSocket. A long message is split into several lines. The last line begins with `=`, and the others with `+`.
#![allow(missing_docs, reason = "no item here is promised to others")]

mod jobs;
mod settings;

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub use jobs::{
    BuildJob, Built, HostFault, Job, MatchJob, Output, Played, Program, SeatJob, SeatLog,
    SeatPlayer, TrialGame, cause_of, error_line, verdict_in_one_line, verdict_without_repeats,
};
pub use settings::{
    AgentProtocol, AgentSettings, Arguments, HostTools, InstalledLanguage, SandboxLimits, Variables,
};

/// The version of this protocol. A server takes only workers that speak its own.
pub const VERSION: u32 = 4;
/// The default `grace_ms` of a hosted match. There is no network, so it covers only the sandbox's own overhead.
pub const HOSTED_GRACE_MS: u64 = 20;
/// How often a worker says that it is alive.
pub const HEARTBEAT: Duration = Duration::from_secs(1);

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FromWorker {
    Hello(WorkerHello),
    /// In place of `hello`: why this worker cannot work, and how to fix that.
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

/// The most bytes in a line, with its first character and its end.
pub const LINE_BYTES: usize = 32 << 10;
/// The most bytes in a message. The largest program fits.
const MESSAGE_BYTES: usize = 128 << 20;

/// Bytes, which a message carries as Base64.
#[derive(Clone, Debug, Default)]
pub struct Bytes(pub Vec<u8>);

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&STANDARD.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        STANDARD.decode(String::deserialize(deserializer)?).map(Self).map_err(D::Error::custom)
    }
}

/// A message's lines, each with its newline.
pub fn to_lines(message: &impl Serialize) -> Vec<String> {
    let json = serde_json::to_string(message).expect("a message has only string keys");
    let mut lines = Vec::new();
    let mut rest = json.as_str();
    while !rest.is_empty() {
        let (part, after) = rest.split_at(rest.floor_char_boundary(LINE_BYTES - "+\r\n".len()));
        lines.push(format!("{}{part}\n", if after.is_empty() { '=' } else { '+' }));
        rest = after;
    }
    lines
}

#[derive(Debug, thiserror::Error)]
pub enum FramingError {
    #[error("a message is over {} MB", MESSAGE_BYTES >> 20)]
    TooLong,
    #[error(
        "a message cannot be read, so the server and the worker may be from different releases: {0}"
    )]
    Unreadable(#[from] serde_json::Error),
}

/// Puts a message's lines together again.
#[derive(Default)]
pub struct MessageReader(Vec<u8>);

impl MessageReader {
    /// Takes a line, and gives the message that it ends. Any other line, such as a greeting from
    /// a login shell, is ignored.
    pub fn push<T: DeserializeOwned>(&mut self, line: &[u8]) -> Result<Option<T>, FramingError> {
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        let is_last = match line {
            [b'+', ..] => false,
            [b'=', second, ..] if !self.0.is_empty() || b"{\"".contains(second) => true,
            _ => return Ok(None),
        };
        if self.0.len() + line.len() > MESSAGE_BYTES {
            return Err(FramingError::TooLong);
        }
        self.0.extend_from_slice(&line[1..]);
        if !is_last {
            return Ok(None);
        }
        Ok(Some(serde_json::from_slice(&std::mem::take(&mut self.0))?))
    }
}

#[test]
fn a_long_message_comes_through_whole_among_other_lines() {
    let message = "é \r\n".repeat(LINE_BYTES);
    let mut lines = vec!["=== Welcome ===\n".to_owned()];
    lines.extend(to_lines(&message).iter().map(|line| line.replace('\n', "\r\n")));
    assert!(lines.len() > 3 && lines.iter().all(|line| line.len() <= LINE_BYTES));
    let mut reader = MessageReader::default();
    let read: Vec<String> =
        lines.iter().filter_map(|line| reader.push(line.as_bytes()).unwrap()).collect();
    assert_eq!(read, [message]);
}
