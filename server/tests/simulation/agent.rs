//! Simulated agents.

use std::time::Duration;

use rand::seq::IndexedRandom;
use rand::{RngExt, rngs::StdRng};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::time::{sleep, timeout};

use crate::network::{ClientEnd, Network};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Behaviour {
    /// Answers within the limit, on a connection that only has delay.
    Steady,
    /// Answers within the limit, on a connection that is cut or goes dead. It comes back within its overtime.
    Unlucky,
    /// Sometimes answers too late.
    Slow,
    /// Sends nonsense, floods, cheats, walks out and vanishes.
    Rude,
    /// Joins, and then neither reads nor writes.
    Silent,
}

pub(crate) struct Agent {
    pub(crate) name: String,
    pub(crate) behaviour: Behaviour,
    pub(crate) token: Option<String>,
    pub(crate) join: Value,
    pub(crate) rng: StdRng,
    /// Every message that the agent was sent.
    pub(crate) heard: Vec<Value>,
}

enum Next {
    Reconnect,
    Quit,
}

const NONSENSE: [&str; 6] = [
    "not json",
    r#"{"type":"move","id":999999,"move":{}}"#,
    r#"{"type":"ready","id":1}"#,
    r#"{"type":"hello","protocol":1,"name":"again"}"#,
    r#"{"type":"join","lobby":"nowhere"}"#,
    "[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[",
];

impl Agent {
    pub(crate) fn is_honest(&self) -> bool {
        matches!(self.behaviour, Behaviour::Steady | Behaviour::Unlucky)
    }

    pub(crate) async fn run(mut self, network: Network) -> Self {
        let wait = self.ms(0, 3000);
        sleep(wait).await;
        // A dishonest agent gives up after a few connections.
        for _ in 0..if self.is_honest() { 1000 } else { 4 } {
            let delay = self.ms(0, 100);
            let packet = *[1400, 1400, 7].choose(&mut self.rng).unwrap();
            if let Next::Quit = self.use_connection(network.connect(delay, packet)).await {
                break;
            }
            let wait = self.ms(0, if self.is_honest() { 1500 } else { 20_000 });
            sleep(wait).await;
        }
        self
    }

    fn ms(&mut self, from: u64, to: u64) -> Duration {
        Duration::from_millis(self.rng.random_range(from..=to))
    }

    /// A restarted entrant has lost its session, and comes back by its token.
    fn hello(&mut self) -> Value {
        let session = self.heard.iter().rev().find_map(|message| message.get("session")).cloned();
        let forgets = self.token.is_some() && self.rng.random_ratio(1, 3);
        json!({"type": "hello", "protocol": 1, "name": self.name, "token": self.token, "resume": session.filter(|_| !forgets)})
    }

    async fn use_connection(&mut self, ClientEnd { stream, dead }: ClientEnd) -> Next {
        let mut lines = BufReader::new(stream).lines();
        let mut outbox = format!("{}\n", self.hello());
        let mut is_joined = false;
        loop {
            let _ = lines.get_mut().write_all(std::mem::take(&mut outbox).as_bytes()).await;
            if is_joined && self.behaviour == Behaviour::Silent {
                sleep(Duration::from_secs(40)).await;
                return Next::Quit;
            }
            // Heartbeats come every second, and no stall is this long.
            let Ok(Ok(Some(line))) = timeout(Duration::from_secs(5), lines.next_line()).await
            else {
                return Next::Reconnect;
            };
            let message: Value = serde_json::from_str(&line).unwrap();
            self.heard.push(message.clone());
            if matches!(self.behaviour, Behaviour::Unlucky | Behaviour::Rude)
                && self.may_lose_connection(&message)
            {
                if self.rng.random() {
                    return Next::Reconnect;
                }
                dead.cancel();
            }
            match message["type"].as_str().unwrap() {
                // Joining again changes nothing, and the last `join` may have been lost.
                "welcome" if message["resumed"] == false || !self.has_joined() => {
                    outbox = format!("{}\n", self.join);
                    is_joined = true;
                }
                "start" | "turn" => outbox = self.answer(&message).await,
                "end"
                    if message["results"]
                        .as_array()
                        .unwrap()
                        .iter()
                        .any(|one| one["name"] == self.name && one["fault"] == "left") =>
                {
                    return Next::Quit;
                }
                "bye" if message["reason"] == "done" => return Next::Quit,
                "heartbeat" if self.has_waited_long() => return Next::Quit,
                _ => {}
            }
        }
    }

    fn has_joined(&self) -> bool {
        let mut since_new =
            self.heard.iter().rev().take_while(|message| {
                !(message["type"] == "welcome" && message["resumed"] == false)
            });
        since_new.any(|message| message["type"] == "joined" || message["type"] == "start")
    }

    /// Whether nobody has come to play with the agent for five minutes.
    fn has_waited_long(&self) -> bool {
        self.heard.len() > 300
            && self.heard.iter().rev().take(300).all(|message| message["type"] == "heartbeat")
    }

    /// Decides whether the connection is lost now. That happens at most three times in a match, so
    /// that an honest agent's overtime always covers it.
    fn may_lose_connection(&mut self, message: &Value) -> bool {
        let this_match = self
            .heard
            .iter()
            .rev()
            .take_while(|message| message["type"] != "start" || message["resumed"] == true);
        let reconnects = this_match.filter(|message| message["type"] == "welcome").count();
        reconnects < 3 && message["type"] != "heartbeat" && self.rng.random_ratio(1, 25)
    }

    async fn answer(&mut self, request: &Value) -> String {
        let is_turn = request["type"] == "turn";
        let id = &request["id"];
        let think = match self.behaviour {
            Behaviour::Slow if self.rng.random_ratio(1, 6) => self.ms(700, 7000),
            _ if is_turn => {
                self.ms(0, 500).min(Duration::from_millis(request["time_ms"].as_u64().unwrap()))
            }
            _ => Duration::ZERO,
        };
        sleep(think).await;
        let choice = request["legal"].as_array().and_then(|legal| legal.choose(&mut self.rng));
        let reply =
            json!({"type": if is_turn { "move" } else { "ready" }, "id": id, "move": choice});
        if self.behaviour != Behaviour::Rude {
            return format!("{reply}\n");
        }
        match self.rng.random_range(0..24) {
            0 => format!(
                "{}\n",
                json!({"type": "move", "id": id, "move": {"row": -1, "col": 0, "tile": 255, "rotation": 9}})
            ),
            1 => "{\"type\":\"leave\"}\n".to_owned(),
            2 => "{\"type\":\"ping\"}\n".repeat(700),
            3..6 => format!("{reply}\n{reply}\n"),
            6..12 => format!("{}\n{reply}\n", NONSENSE.choose(&mut self.rng).unwrap()),
            _ => format!("{reply}\n"),
        }
    }
}
