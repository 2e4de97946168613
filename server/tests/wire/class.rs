//! A tournament, and agents that play in it by themselves.

use std::collections::HashMap;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::task::JoinHandle;
use tokio::time::Instant;
use turnstone_protocol::Games;
use turnstone_protocol::Record;
use turnstone_server::{ApiError, House};
use turnstone_tournament::toml_file::TomlFile;
use turnstone_tournament::{
    ActionResult, Export, Person, Progress, Row, State, TournamentConfig, verify,
};

use crate::agent::Agent;
use crate::rig::{Rig, TestHouse, plain_reply};

pub(crate) struct Class {
    pub(crate) rig: Rig,
    pub(crate) tokens: HashMap<String, String>,
}

impl Class {
    /// The tournament "hw", from lines of TOML with "; " between them.
    pub(crate) async fn new(rig: Rig, names: &str, rules: &str) -> Self {
        let text = format!("name = 'hw'\nroster = ''\n{}", rules.replace("; ", "\n"));
        let rules = TournamentConfig::parse(
            TomlFile { name: "", text: &text },
            &Games::built_in(),
            &|game| TestHouse.bots(game),
        )
        .unwrap();
        let person = |name: &str| Person {
            name: name.into(),
            extra: vec![("email".into(), format!("{name}@private"))],
        };
        let created =
            rig.server.admin().create(rules, names.split(' ').map(person).collect()).await;
        let tokens =
            created.unwrap().passes.into_iter().map(|pass| (pass.name, pass.token)).collect();
        Self { rig, tokens }
    }

    pub(crate) async fn act(&self, action: Value) -> Result<ActionResult, ApiError> {
        self.rig.server.admin().request("hw", serde_json::from_value(action).unwrap()).await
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
        self.rig.server.admin().look("hw").await.unwrap().1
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
