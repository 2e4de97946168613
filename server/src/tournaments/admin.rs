//! The list of tournaments, and what an admin may ask of them.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};
use tracing::warn;
use turnstone_protocol::{names, no_such};
use turnstone_tournament::{
    Action, ActionResult, Export, JournalEntry, Person, Progress, TournamentConfig, TournamentState,
};

use super::command::{ApiError, Command, timestamped};
use super::director::{Director, DirectorContext};
use crate::config::Config;
use crate::store::Write;

/// A server's tournaments, for this workspace's tests and benchmarks. Others use the HTTP API.
#[doc(hidden)]
#[derive(Clone)]
pub struct Admin(Arc<Inner>);

struct Inner {
    config: Arc<Config>,
    context: Arc<DirectorContext>,
    /// Each tournament's name and director, oldest first.
    directors: Mutex<Vec<(String, mpsc::Sender<Command>)>>,
    /// Held while a tournament is created, so that two cannot take the same name.
    creating: tokio::sync::Mutex<()>,
}

impl Admin {
    /// Starts a director for each tournament that is in the store.
    pub(crate) fn new(config: Arc<Config>, context: DirectorContext) -> Self {
        let inner = Inner {
            config,
            context: Arc::new(context),
            directors: Mutex::default(),
            creating: tokio::sync::Mutex::default(),
        };
        for tournament in inner.context.store.take_tournaments() {
            if inner.config.lobby_names().any(|name| name == tournament.rules.name) {
                warn!(lobby = tournament.rules.name, "a tournament takes the place of this lobby");
            }
            inner.start_director(tournament);
        }
        Self(Arc::new(inner))
    }

    /// The tournaments' names, oldest first.
    pub(crate) fn names(&self) -> Vec<String> {
        self.0.names()
    }

    pub async fn create(
        &self,
        rules: TournamentConfig,
        people: Vec<Person>,
    ) -> Result<ActionResult, ApiError> {
        // This runs on a task of its own, so that a client that hangs up cannot leave it half done.
        let create = Arc::clone(&self.0).create(rules, people);
        self.0.context.shutdown.spawn(create).await.map_err(stopping)?
    }

    pub async fn act(&self, name: &str, action: Action) -> Result<ActionResult, ApiError> {
        self.ask(name, |reply| Command::Act(action, reply)).await?
    }

    pub async fn look(&self, name: &str) -> Result<(Arc<TournamentState>, Progress), ApiError> {
        self.ask(name, Command::Look).await
    }

    /// The export is made from the store's journal, so it shows what would outlive a crash.
    pub async fn export(&self, name: &str) -> Result<Export, ApiError> {
        self.look(name).await?;
        let journal = self.0.context.store.journal(name).await?;
        let export = self.0.context.schedule_pool.run(|| Export::of(journal)).await?;
        export.map_err(ApiError::unavailable)
    }

    /// A page of records as JSON, after the first `skip`.
    pub async fn records(&self, name: &str, skip: u32) -> Result<Vec<String>, ApiError> {
        self.look(name).await?;
        Ok(self.0.context.store.records(name, skip).await?)
    }

    /// Sends a command to a tournament's director, and waits for its answer.
    async fn ask<T>(
        &self,
        name: &str,
        command: impl FnOnce(oneshot::Sender<T>) -> Command,
    ) -> Result<T, ApiError> {
        let (reply, answer) = oneshot::channel();
        self.0.director(name)?.send(command(reply)).await.map_err(stopping)?;
        answer.await.map_err(stopping)
    }
}

impl Inner {
    fn names(&self) -> Vec<String> {
        self.directors.lock().iter().map(|(name, _)| name.clone()).collect()
    }

    fn director(&self, name: &str) -> Result<mpsc::Sender<Command>, ApiError> {
        let directors = self.directors.lock();
        if let Some((_, director)) = directors.iter().find(|(own, _)| own == name) {
            return Ok(director.clone());
        }
        let known = directors.iter().map(|(name, _)| name.as_str());
        Err(ApiError::NotFound(no_such("tournament", name, known)))
    }

    fn start_director(&self, tournament: TournamentState) {
        let name = tournament.rules.name.clone();
        let director = Director::spawn(&self.context, tournament);
        self.directors.lock().push((name, director));
    }

    async fn create(
        self: Arc<Self>,
        rules: TournamentConfig,
        people: Vec<Person>,
    ) -> Result<ActionResult, ApiError> {
        let _creating = self.creating.lock().await;
        let mut taken = self.config.lobby_names().map(str::to_owned).chain(self.names());
        if taken.any(|name| names::fold(&name) == names::fold(&rules.name)) {
            return Err(ApiError::Conflict(format!(
                "there is already a tournament or lobby {:?}; choose another name",
                rules.name
            )));
        }
        let bots = |game: &str| self.context.house.bots(game);
        let (entries, passes) =
            TournamentState::create(&rules, people, &self.context.house.games(), &bots)
                .map_err(ApiError::conflict)?;
        let journal: Vec<JournalEntry> = entries.into_iter().map(timestamped).collect();
        let tournament = TournamentState::open(&journal).map_err(ApiError::conflict)?;
        self.context.store.write(Write::journal(&rules.name, &journal)).await?;
        let log = tournament.log.iter().map(|(_, text)| text.clone());
        let notes = log.chain(tournament.roundings()).collect();
        self.start_director(tournament);
        Ok(ActionResult { passes, notes })
    }
}

/// The error for a director or a task that has gone, which happens only as the server stops.
fn stopping<E>(_: E) -> ApiError {
    ApiError::unavailable("the server is stopping")
}
