//! Running tournaments. Each has a director: a task that owns its ledger and starts its matches.

mod admin;
mod booking;
mod director;
mod roll;

use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use tokio::sync::{mpsc, oneshot};
use turnstone_tournament::{Action, ActionResult, Entry, JournalEntry, Progress, TournamentState};

pub use self::admin::{Admin, ApiError};
pub(crate) use self::booking::FixtureHandle;
pub(crate) use self::director::Director;

enum Command {
    Act(Action, oneshot::Sender<Result<ActionResult, ApiError>>),
    Look(oneshot::Sender<(Arc<TournamentState>, Progress)>),
    /// A match is over, and this entry is stored. With none, the server broke.
    Over(usize, Option<JournalEntry>),
    /// A result cannot be stored, for this reason.
    Trouble(String),
}

/// Each tournament's name and director, oldest first.
#[derive(Default)]
pub(crate) struct Directory {
    directors: Mutex<Vec<(String, mpsc::Sender<Command>)>>,
    /// Held while one is created, so that two cannot take the same name.
    creating: tokio::sync::Mutex<()>,
}

impl Directory {
    fn all(&self) -> std::sync::MutexGuard<'_, Vec<(String, mpsc::Sender<Command>)>> {
        self.directors.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn names(&self) -> Vec<String> {
        self.all().iter().map(|(name, _)| name.clone()).collect()
    }
}

pub(crate) fn now_ms() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as u64)
}

fn dated(entry: Entry) -> JournalEntry {
    JournalEntry { at_ms: now_ms(), entry }
}
