//! What an admin, a student or a match can tell a director.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;
use turnstone_protocol::work::{BuildJob, Built, HostFault};
use turnstone_tournament::{
    ActionRequest, ActionResult, Entry, FixtureId, JournalEntry, LadderRatings, Pairing, Progress,
    TournamentState, UploadError, VersionReport,
};

use super::host_faults::Work;
use super::receipts::Receipt;
use super::result_queue::MatchResult;
use super::view::View;
use crate::runtime::{PoolError, now_ms};
use crate::store::StoreError;

pub(super) enum Command {
    Act {
        request: ActionRequest,
        /// The tournament that `tokens_from` names, if the action enters anyone.
        token_source: Option<Arc<TournamentState>>,
        reply: oneshot::Sender<Result<ActionResult, ApiError>>,
    },
    Snapshot(oneshot::Sender<(Arc<TournamentState>, Progress)>),
    View(oneshot::Sender<View>),
    Upload(Upload, oneshot::Sender<Result<VersionReport, ApiError>>),
    Played(Box<MatchResult>),
    /// The server failed in a fixture's live match, which must be played again.
    MatchBroke(FixtureId),
    /// As `JobFailed`.
    LadderMatchFailed {
        pairing: Pairing,
        fault: Option<HostFault>,
    },
    /// A fit of the ladder's ratings is done, and took this long.
    RatingsFitted(Arc<LadderRatings>, Duration),
    /// A worker has built a version.
    BuildOver(Box<(BuildJob, Built)>),
    /// A job has come to nothing: through this fault of the host's, or else because it was withdrawn.
    JobFailed {
        work: Work,
        fault: Option<HostFault>,
    },
}

/// A version that a student hands in.
pub(super) struct Upload {
    pub(super) token_hash: String,
    pub(super) hash: String,
    /// `None` if the files are in the store already.
    pub(super) zip: Option<Vec<u8>>,
    pub(super) receipt: Receipt,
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
    /// A student's token is missing or wrong.
    #[error("{0}")]
    NotSignedIn(String),
    #[error("{0}")]
    Unreadable(String),
    #[error("{0}")]
    TooLarge(String),
    /// It may be asked for again after this long.
    #[error("{0}")]
    TooMany(String, Duration),
}

impl ApiError {
    pub(super) fn conflict(why: impl ToString) -> Self {
        Self::Conflict(why.to_string())
    }

    pub(crate) fn held_for_show() -> Self {
        Self::Forbidden("this match can be seen once it has been shown at the finals".to_owned())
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

impl From<UploadError> for ApiError {
    fn from(error: UploadError) -> Self {
        match error {
            UploadError::TooMany { wait_minutes, .. } => {
                Self::TooMany(error.to_string(), Duration::from_secs(60 * wait_minutes))
            }
            _ => Self::Forbidden(error.to_string()),
        }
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
