//! What an admin or a match can tell a director.

use std::sync::Arc;

use tokio::sync::oneshot;
use turnstone_protocol::work::{BuildJob, Built, HostFault};
use turnstone_tournament::{
    ActionRequest, ActionResult, Entry, JournalEntry, Progress, TournamentState,
};

use super::host_faults::Work;
use crate::runtime::{PoolError, now_ms};
use crate::store::{StoreError, Write};

#[expect(
    clippy::large_enum_variant,
    reason = "the large one is a result, which is the usual command"
)]
pub(super) enum Command {
    Act {
        request: ActionRequest,
        /// The tournament that `tokens_from` names, if the action enters anyone.
        token_source: Option<Arc<TournamentState>>,
        reply: oneshot::Sender<Result<ActionResult, ApiError>>,
    },
    Look(oneshot::Sender<(Arc<TournamentState>, Progress)>),
    /// A fixture's match is over, and its `result` is stored. There is no result if the server
    /// failed in the match.
    MatchOver {
        fixture: usize,
        result: Option<JournalEntry>,
    },
    /// A worker has built a version.
    BuildOver(Box<(BuildJob, Built)>),
    /// A job has come to nothing: through this fault of the host's, or else because it was withdrawn.
    JobFailed {
        work: Work,
        fault: Option<HostFault>,
    },
    /// The `write` of a fixture's result has failed. Its match goes on trying.
    StoreFailed {
        fixture: usize,
        write: Arc<Write>,
        why: StoreError,
    },
}

/// Why a request was not carried out.
#[doc(hidden)]
#[derive(Clone, Debug, thiserror::Error)]
pub enum ApiError {
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Forbidden(String),
    #[error("{0}")]
    Conflict(String),
    #[error("{0}")]
    Unavailable(String),
}

impl ApiError {
    pub(super) fn conflict(why: impl ToString) -> Self {
        Self::Conflict(why.to_string())
    }

    pub(crate) fn unavailable(why: impl ToString) -> Self {
        Self::Unavailable(why.to_string())
    }
}

impl From<StoreError> for ApiError {
    fn from(error: StoreError) -> Self {
        Self::Unavailable(format!("the store failed, and nothing has changed: {error}"))
    }
}

impl From<PoolError> for ApiError {
    fn from(error: PoolError) -> Self {
        Self::unavailable(error)
    }
}

/// Gives an entry the present time, for the journal.
pub(super) fn timestamped(entry: Entry) -> JournalEntry {
    JournalEntry { at_ms: now_ms(), entry }
}
