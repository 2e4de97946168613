//! A tournament, and agents that play in it by themselves.

use std::collections::HashMap;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::task::JoinHandle;
use tokio::time::Instant;
use turnstone_protocol::Games;
use turnstone_protocol::Record;
use turnstone_server::ApiError;
use turnstone_tournament::toml_file::TomlFile;
use turnstone_tournament::{
    ActionResult, Export, Person, Progress, Row, State, TournamentConfig, verify,
};

use crate::agent::Agent;
use crate::rig::{Rig, catalog, plain_reply};

pub(crate) struct Class {
    pub(crate) rig: Rig,
    pub(crate) tokens: HashMap<String, String>,
}

/// A tournament's settings, from lines of TOML with "; " between them.
pub(crate) fn parse_rules(name: &str, rules: &str) -> TournamentConfig {
    let text = format!("name = '{name}'\nroster = ''\n{}", rules.replace("; ", "\n"));
    let file = TomlFile { name: "", text: &text };
    TournamentConfig::parse(file, &Games::built_in(), &turnstone_course::bot_names(&catalog()))
        .unwrap()
}

pub(crate) fn people(names: &str) -> Vec<Person> {
    let person = |name: &str| Person {
        name: name.into(),
        extra: vec![("email".into(), format!("{name}@private"))],
    };
    names.split(' ').map(person).collect()
}

impl Class {
    /// The tournament "hw", with rules as for [`parse_rules`].
    pub(crate) async fn new(rig: Rig, names: &str, rules: &str) -> Self {
        let created = rig.server.admin().create(parse_rules("hw", rules), people(names)).await;
        let tokens =
            created.unwrap().tokens.into_iter().map(|issued| (issued.name, issued.token)).collect();
        Self { rig, tokens }
    }

    pub(crate) async fn act(&self, action: Value) -> Result<ActionResult, ApiError> {
        self.rig.server.admin().request("hw", serde_json::from_value(action).unwrap()).await
    }

    /// Gives a tournament that has begun these rules.
    pub(crate) async fn edit(&self, rules: &str) -> Result<ActionResult, ApiError> {
        self.act(json!({"action": "edit", "rules": parse_rules("hw", rules), "people": []})).await
    }

    pub(crate) async fn alias(&self, name: &str) -> String {
        let (tournament, _) = self.rig.server.admin().snapshot("hw").await.unwrap();
        tournament.entrants[tournament.entrants.find(name).unwrap()].alias.clone()
    }

    pub(crate) async fn start(&self) {
        self.act(json!({"action": "start"})).await.unwrap();
    }

    pub(crate) async fn enter(&self, name: &str) -> Agent {
        let mut agent = self.rig.hello(json!({"token": self.tokens[name]})).await;
        agent.join(json!({"lobby": "hw"})).await;
        agent
    }

    /// Agents that think for `ms` on each turn, and give all that they heard once the server closes.
    pub(crate) async fn spawn_agents(&self, names: &str, ms: u64) -> Vec<JoinHandle<Vec<Value>>> {
        let mut agents = Vec::new();
        for name in names.split(' ') {
            let mut agent = self.enter(name).await;
            let mut heard = Vec::new();
            agents.push(tokio::spawn(async move {
                while let Some(message) = agent.line().await {
                    if message["type"] == "turn" {
                        tokio::time::sleep(Duration::from_millis(ms)).await;
                    }
                    if let Some(reply) = plain_reply(&message) {
                        agent.try_send(reply).await;
                    }
                    heard.push(message);
                }
                heard
            }));
        }
        agents
    }

    pub(crate) async fn progress(&self) -> Progress {
        self.rig.server.admin().snapshot("hw").await.unwrap().1
    }

    /// Waits until the progress is as `wanted`, and gives it.
    pub(crate) async fn until(&self, wanted: impl Fn(&Progress) -> bool) -> Progress {
        let began = Instant::now();
        while began.elapsed() < Duration::from_secs(300) {
            match self.progress().await {
                progress if wanted(&progress) => return progress,
                _ => tokio::time::sleep(Duration::from_millis(20)).await,
            }
        }
        panic!("the tournament never reached the wanted state: {:?}", self.progress().await)
    }

    pub(crate) async fn export(&self) -> (Export, Vec<Record>) {
        let admin = self.rig.server.admin();
        let records = admin.records("hw", 0).await.unwrap();
        (
            admin.export("hw").await.unwrap(),
            records.iter().map(|text| Record::parse(text).unwrap()).collect(),
        )
    }

    /// Waits for the finish, and gives the standings by name, after verifying them against the records.
    pub(crate) async fn finish(&self) -> HashMap<String, Row> {
        let progress = self.until(|progress| progress.state == State::Finished).await;
        assert!(
            (progress.played..=progress.played + progress.waiting).contains(&progress.scheduled)
        );
        let (export, records) = self.export().await;
        let rows = verify(&export, &records, &Games::built_in()).unwrap().rows;
        rows.into_iter().map(|row| (row.name.clone(), row)).collect()
    }
}
