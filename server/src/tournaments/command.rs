//! How a director is reached: what an admin, a student or a match can tell it, and what it answers or publishes.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, oneshot, watch};
use turnstone_protocol::work::{BuildJob, Built, HostFault};
use turnstone_tournament::ladder::on_demand::DemandError;
use turnstone_tournament::reports::{MatchRequest, OwnLadder};
use turnstone_tournament::{
    ActionError, ActionRequest, ActionResult, BuildQueue, EntrantId, Entry, FixtureId,
    JournalEntry, LadderRatings, LadderRow, OwnReport, Pairing, Progress, StaffMember, State,
    TournamentState, UploadError, VersionReport, ladder, privacy, reports,
};

use super::result_queue::MatchResult;
use super::student::Receipt;
use crate::runtime::{PoolError, now_ms};
use crate::store::{StoreError, Visibility};

pub(super) enum Command {
    Act {
        request: ActionRequest,
        by: StaffMember,
        /// The tournament that `tokens_from` names, if the action enters anyone.
        token_source: Option<Arc<TournamentState>>,
        reply: oneshot::Sender<Result<ActionResult, ApiError>>,
    },
    Snapshot(oneshot::Sender<(Arc<TournamentState>, Progress)>),
    View(oneshot::Sender<View>),
    Upload(Upload, oneshot::Sender<Result<VersionReport, ApiError>>),
    /// The student with this token asks for a match on demand.
    AskForMatch {
        token_hash: String,
        opponent: String,
        reply: oneshot::Sender<Result<MatchRequest, ApiError>>,
    },
    AllowClassmates {
        token_hash: String,
        is_allowed: bool,
        reply: oneshot::Sender<Result<(), ApiError>>,
    },
    Played(Box<MatchResult>),
    /// The server failed in a fixture's live match, which must be played again.
    MatchBroke(FixtureId),

    /// A fit of the ladder's ratings is done, and took this long.
    RatingsFitted(Arc<LadderRatings>, Duration),
    /// A worker has built a version.
    BuildOver(Box<(BuildJob, Built)>),
    /// A job has come to nothing: through this fault of the host's, or else because it was withdrawn.
    JobFailed {
        job: FailedJob,
        fault: Option<HostFault>,
    },
}

pub(super) enum FailedJob {
    /// The build of the version with this hash.
    Build(String),
    Match(FixtureId),
    Ladder(Pairing),
}

/// A version that a student submits.
pub(super) struct Upload {
    pub(super) token_hash: String,
    pub(super) hash: String,
    /// `None` if the files are in the store already.
    pub(super) zip: Option<Vec<u8>>,
    pub(super) notes: String,
    pub(super) receipt: Receipt,
    /// The late penalty that the student has agreed to, as a percentage.
    pub(super) accept_late: f64,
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
    pub(crate) fn conflict(why: impl ToString) -> Self {
        Self::Conflict(why.to_string())
    }

    pub(crate) fn held_for_show() -> Self {
        Self::Forbidden("this match is hidden until it has been shown at the finals".to_owned())
    }

    pub(crate) fn unavailable(why: impl ToString) -> Self {
        Self::Unavailable(why.to_string())
    }
}

impl From<ActionError> for ApiError {
    fn from(error: ActionError) -> Self {
        Self::conflict(error)
    }
}

impl From<StoreError> for ApiError {
    fn from(error: StoreError) -> Self {
        Self::Unavailable(format!("the database failed, and nothing has changed: {error}"))
    }
}

impl From<UploadError> for ApiError {
    fn from(error: UploadError) -> Self {
        match error {
            UploadError::TooMany { wait_minutes, .. } => {
                Self::TooMany(error.to_string(), Duration::from_secs(60 * wait_minutes))
            }
            UploadError::CostsMore { .. } => Self::conflict(error),
            _ => Self::Forbidden(error.to_string()),
        }
    }
}

impl From<DemandError> for ApiError {
    fn from(error: DemandError) -> Self {
        let why = error.to_string();
        match error {
            DemandError::TooMany { wait_ms, .. } => {
                Self::TooMany(why, Duration::from_millis(wait_ms))
            }
            DemandError::NoSuchOpponent(_) | DemandError::NoSuchVersion(_) => Self::NotFound(why),
            DemandError::StillWaiting => Self::Conflict(why),
            DemandError::NotOffered | DemandError::NotRunning | DemandError::NotOnLadder => {
                Self::Forbidden(why)
            }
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

#[derive(Clone)]
pub(super) struct DirectorHandle {
    pub(super) sender: mpsc::Sender<Command>,
    pub(super) published: watch::Receiver<Published>,
}

#[derive(Clone)]
pub(super) enum Published {
    /// The director has to be asked.
    Active,
    /// The tournament has finished, and nothing has happened to it since this was worked out.
    Settled(Arc<Settled>),
    Deleted,
}

pub(super) struct Settled {
    pub(super) progress: Progress,
    pub(super) visibility: Visibility,
}

/// A tournament's line in a list of them.
pub(crate) struct Overview {
    pub(crate) name: String,
    /// `None` if the tournament cannot be opened.
    pub(crate) state: Option<State>,
    pub(crate) played: usize,
    pub(crate) scheduled: usize,
}

impl From<&Progress> for Overview {
    fn from(progress: &Progress) -> Self {
        let Progress { state, played, scheduled, .. } = *progress;
        Self { name: progress.name.clone(), state: Some(state), played, scheduled }
    }
}

/// It costs nothing to get. But while it is held, the director must copy whatever it changes, so
/// drop it before any long wait.
pub(crate) struct View {
    pub(crate) tournament: Arc<TournamentState>,
    pub(crate) ratings: Arc<LadderRatings>,
    pub(super) queue: BuildQueue,
    pub(super) match_requests: Arc<BTreeMap<EntrantId, MatchRequest>>,
}

impl View {
    /// The ladder as the staff see it, but under aliases.
    pub(super) fn ladder_rows(&self) -> Result<Vec<LadderRow>, ApiError> {
        self.ladder_of(&self.tournament)
    }

    pub(crate) fn public_ladder(&self) -> Result<Vec<LadderRow>, ApiError> {
        self.ladder_of(&privacy::for_the_public(&self.tournament))
    }

    fn ladder_of(&self, tournament: &TournamentState) -> Result<Vec<LadderRow>, ApiError> {
        let rules = &tournament.config;
        let lacks = || ApiError::NotFound(format!("{} has no ladder", rules.name));
        rules.ladder().ok_or_else(lacks)?;
        Ok(ladder::ladder_rows(tournament, &self.ratings))
    }

    /// `rows` is the [`View::public_ladder`].
    pub(crate) fn own_ladder(&self, entrant: EntrantId, rows: &[LadderRow]) -> OwnLadder {
        let request = self.match_requests.get(&entrant).cloned();
        reports::own_ladder(&self.tournament, entrant, rows, request, now_ms())
    }

    pub(super) fn own_report(&self, entrant: EntrantId) -> OwnReport {
        reports::own_report(&self.tournament, entrant, &self.ratings, &self.queue, now_ms())
    }
}
