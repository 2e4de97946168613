//! Entrants that keep coming back to a tournament, each with its own bad habit.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rand::seq::IndexedRandom;
use rand::{RngExt, rngs::StdRng};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::time::{sleep, timeout};
use turnstone_tournament::IssuedToken;

use super::NAME;
use crate::network::Network;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Habit {
    Steady,
    /// Comes minutes after the rest.
    Late,
    /// Crashes every few seconds, and is back before `absent_ms` has passed.
    Flapping,
    /// Stays connected, but now and then answers nothing for a minute.
    Hanging,
    /// Stays connected, and never answers.
    Hung,
    /// Leaves for good after a while.
    Leaving,
}

impl Habit {
    pub(super) const ALL: [Self; 6] =
        [Self::Steady, Self::Late, Self::Flapping, Self::Hanging, Self::Hung, Self::Leaving];
}

/// Every token that each person has been sent. `undo` may make an older one work again.
#[derive(Clone, Default)]
pub(super) struct Tokens(Arc<Mutex<HashMap<String, Vec<String>>>>);

impl Tokens {
    pub(super) fn hand_out(&self, issued: Vec<IssuedToken>) {
        for IssuedToken { name, token, .. } in issued {
            self.0.lock().unwrap().entry(name).or_default().push(token);
        }
    }
}

pub(super) struct Entrant {
    pub(super) name: &'static str,
    pub(super) habit: Habit,
    pub(super) tokens: Tokens,
    pub(super) rng: StdRng,
}

impl Entrant {
    pub(super) async fn run(mut self, network: Network) {
        if self.habit == Habit::Late {
            sleep(self.ms(30_000, 200_000)).await;
        }
        loop {
            let uptime = match self.habit {
                Habit::Flapping => self.ms(100, 4000),
                Habit::Leaving => self.ms(10_000, 100_000),
                _ => Duration::from_secs(100_000),
            };
            if timeout(uptime, self.connect(&network)).await.is_err()
                && self.habit == Habit::Leaving
            {
                return;
            }
            let downtime = if self.habit == Habit::Flapping { 18_000 } else { 6000 };
            sleep(self.ms(3000, downtime)).await;
        }
    }

    fn ms(&mut self, from: u64, to: u64) -> Duration {
        Duration::from_millis(self.rng.random_range(from..=to))
    }

    /// Plays until the server closes the connection, or refuses the entrant.
    async fn connect(&mut self, network: &Network) -> Option<()> {
        let token = self.tokens.0.lock().unwrap().get(self.name)?.choose(&mut self.rng)?.clone();
        let mut lines = BufReader::new(network.connect(self.ms(0, 50), 1400).stream).lines();
        let hello = json!({"type": "hello", "protocol": 1, "token": token});
        let opening = format!("{hello}\n{}\n", json!({"type": "join", "lobby": NAME}));
        lines.get_mut().write_all(opening.as_bytes()).await.ok()?;
        loop {
            let message: Value = serde_json::from_str(&lines.next_line().await.ok()??).unwrap();
            let reply = match message["type"].as_str().unwrap() {
                "error" if message["code"] == "not_allowed" => return None,
                _ if self.habit == Habit::Hung => continue,
                "start" => json!({"type": "ready", "id": message["id"]}),
                "turn" => {
                    let choice = message["legal"].as_array().unwrap().choose(&mut self.rng);
                    json!({"type": "move", "id": message["id"], "move": choice})
                }
                _ => continue,
            };
            let hangs = self.habit == Habit::Hanging && self.rng.random_ratio(1, 15);
            sleep(if hangs { Duration::from_secs(60) } else { self.ms(0, 300) }).await;
            lines.get_mut().write_all(format!("{reply}\n").as_bytes()).await.ok()?;
        }
    }
}
