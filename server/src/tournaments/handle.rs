//! How a director is reached, and what it publishes so that most pages need not reach it.

use std::sync::Arc;

use tokio::sync::{mpsc, watch};
use turnstone_tournament::{Progress, State, TournamentState};

use super::command::Command;
use crate::store::Visibility;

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

impl Settled {
    pub(super) fn new(tournament: &TournamentState, progress: Progress) -> Self {
        Self { progress, visibility: Visibility::of(tournament) }
    }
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
