//! What an admin may ask, whatever it comes by.

use std::sync::Arc;

use tokio::sync::oneshot;
use turnstone_protocol::{names, no_such};
use turnstone_tournament::{Action, Export, Ledger, Logged, Person, Progress, Receipt, Rules};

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
pub enum Refusal {
    #[error("{0}")]
    Unknown(String),
    #[error("{0}")]
    Wrong(String),
    #[error("{0}")]
    Failed(String),
}

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        Self::Failed(format!("the store failed, and nothing has changed: {error}"))
    }
}

fn stopping<E>(_: E) -> Refusal {
    Refusal::Failed("the server is stopping".to_owned())
}

impl Admin {
    pub async fn create(&self, rules: Rules, people: Vec<Person>) -> Result<Receipt, Refusal> {
        let hub = Arc::clone(&self.0);
        // On a task of its own, so that a client that hangs up cannot leave it half done.
        let create = async move {
            let _alone = hub.tournaments.creating.lock().await;
            let mut taken =
                hub.config.lobby_names().map(str::to_owned).chain(hub.tournaments.names());
            if taken.any(|name| names::fold(&name) == names::fold(&rules.name)) {
                return Err(Refusal::Wrong(format!(
                    "there is already a tournament or lobby {:?}; choose another name",
                    rules.name
                )));
            }
            let (entries, passes) =
                Ledger::create(&rules, people, &|game| hub.services.house.bots(game))
                    .map_err(Refusal::Wrong)?;
            let journal: Vec<Logged> = entries.into_iter().map(dated).collect();
            let ledger = Ledger::open(&journal).map_err(Refusal::Wrong)?;
            hub.services.store.write(Write::journal(&rules.name, &journal)).await?;
            let notes = ledger
                .log
                .iter()
                .map(|(_, words)| words.clone())
                .chain(ledger.roundings())
                .collect();
            Director::spawn(&hub, ledger);
            Ok(Receipt { passes, notes })
        };
        self.0.tasks.spawn(create).await.map_err(stopping)?
    }

    async fn ask<T>(
        &self,
        name: &str,
        command: impl FnOnce(oneshot::Sender<T>) -> Command,
    ) -> Result<T, Refusal> {
        let director = {
            let all = self.0.tournaments.all();
            let unknown = || {
                Refusal::Unknown(no_such(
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

    pub async fn act(&self, name: &str, action: Action) -> Result<Receipt, Refusal> {
        self.ask(name, |reply| Command::Act(action, reply)).await?
    }

    pub async fn look(&self, name: &str) -> Result<(Arc<Ledger>, Progress), Refusal> {
        self.ask(name, Command::Look).await
    }

    /// It is added up from the store, so it shows what would outlive a crash.
    pub async fn export(&self, name: &str) -> Result<Export, Refusal> {
        self.look(name).await?;
        let journal = self.0.services.store.journal(name).await?;
        let export = self.0.clerks.run(|| Export::of(journal)).await;
        export.flatten().map_err(Refusal::Failed)
    }

    /// A page of records as JSON, after the first `skip`.
    pub async fn records(&self, name: &str, skip: u32) -> Result<Vec<String>, Refusal> {
        self.look(name).await?;
        Ok(self.0.services.store.records(name, skip).await?)
    }
}
