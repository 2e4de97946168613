//! What an admin may ask, whatever it comes by.

use std::sync::Arc;

use tokio::sync::oneshot;
use turnstone_protocol::{names, no_such};
use turnstone_tournament::{
    Action, ActionResult, Export, JournalEntry, Person, Progress, TournamentConfig, TournamentState,
};

use super::{Command, Director, dated};
use crate::StoreError;
use crate::hub::Hub;
use crate::store::Write;

/// A server's tournaments, for this workspace's tests and benchmarks. Others use the HTTP API.
#[doc(hidden)]
#[derive(Clone)]
pub struct Admin(pub(crate) Arc<Hub>);

/// Why something was not done.
#[doc(hidden)]
#[derive(Debug, thiserror::Error)]
pub enum ApiError {
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Conflict(String),
    #[error("{0}")]
    Unavailable(String),
}

impl From<StoreError> for ApiError {
    fn from(error: StoreError) -> Self {
        Self::Unavailable(format!("the store failed, and nothing has changed: {error}"))
    }
}

fn stopping<E>(_: E) -> ApiError {
    ApiError::Unavailable("the server is stopping".to_owned())
}

impl Admin {
    pub async fn create(
        &self,
        rules: TournamentConfig,
        people: Vec<Person>,
    ) -> Result<ActionResult, ApiError> {
        let hub = Arc::clone(&self.0);
        // On a task of its own, so that a client that hangs up cannot leave it half done.
        let create = async move {
            let _alone = hub.tournaments.creating.lock().await;
            let mut taken =
                hub.config.lobby_names().map(str::to_owned).chain(hub.tournaments.names());
            if taken.any(|name| names::fold(&name) == names::fold(&rules.name)) {
                return Err(ApiError::Conflict(format!(
                    "there is already a tournament or lobby {:?}; choose another name",
                    rules.name
                )));
            }
            let (entries, passes) =
                TournamentState::create(&rules, people, &|game| hub.services.house.bots(game))
                    .map_err(ApiError::Conflict)?;
            let journal: Vec<JournalEntry> = entries.into_iter().map(dated).collect();
            let ledger = TournamentState::open(&journal).map_err(ApiError::Conflict)?;
            hub.services.store.write(Write::journal(&rules.name, &journal)).await?;
            let notes = ledger
                .log
                .iter()
                .map(|(_, words)| words.clone())
                .chain(ledger.roundings())
                .collect();
            Director::spawn(&hub, ledger);
            Ok(ActionResult { passes, notes })
        };
        self.0.tasks.spawn(create).await.map_err(stopping)?
    }

    async fn ask<T>(
        &self,
        name: &str,
        command: impl FnOnce(oneshot::Sender<T>) -> Command,
    ) -> Result<T, ApiError> {
        let director = {
            let all = self.0.tournaments.all();
            let unknown = || {
                ApiError::NotFound(no_such(
                    "tournament",
                    name,
                    all.iter().map(|(name, _)| name.as_str()),
                ))
            };
            all.iter().find(|(own, _)| own == name).ok_or_else(unknown)?.1.clone()
        };
        let (reply, answer) = oneshot::channel();
        director.send(command(reply)).await.map_err(stopping)?;
        answer.await.map_err(stopping)
    }

    pub async fn act(&self, name: &str, action: Action) -> Result<ActionResult, ApiError> {
        self.ask(name, |reply| Command::Act(action, reply)).await?
    }

    pub async fn look(&self, name: &str) -> Result<(Arc<TournamentState>, Progress), ApiError> {
        self.ask(name, Command::Look).await
    }

    /// It is added up from the store, so it shows what would outlive a crash.
    pub async fn export(&self, name: &str) -> Result<Export, ApiError> {
        self.look(name).await?;
        let journal = self.0.services.store.journal(name).await?;
        let export = self.0.schedule_pool.run(|| Export::of(journal)).await;
        export.flatten().map_err(ApiError::Unavailable)
    }

    /// A page of records as JSON, after the first `skip`.
    pub async fn records(&self, name: &str, skip: u32) -> Result<Vec<String>, ApiError> {
        self.look(name).await?;
        Ok(self.0.services.store.records(name, skip).await?)
    }
}
