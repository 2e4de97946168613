//! Gives an agent the lines that a server would.

use std::time::Duration;

use serde_json::{Value, json};
use turnstone_sdk::ttt::{Event, Mark, Move, Setup, Ttt};
use turnstone_sdk::{Error, Game, Inline, Player};

pub(super) struct Seated {
    agent: Inline,
    mark: Mark,
    turn_ms: u64,
}

impl Seated {
    pub(super) fn new(
        player: &Player,
        setup: &Setup,
        mark: Mark,
        turn_time: Duration,
    ) -> Result<Self, Error> {
        let turn_ms = turn_time.as_millis() as u64;
        let mut agent = Inline::new(player.clone(), turn_time, rand::random());
        let start = json!({
            "type": "start", "id": 0, "match": "files", "game": Ttt::NAME, "seat": mark.seat(),
            "players": ["x", "o"], "init_ms": turn_ms, "turn_ms": turn_ms, "setup": setup,
        });
        agent.hear(&start.to_string())?;
        Ok(Self { agent, mark, turn_ms })
    }

    pub(super) fn choose(&mut self, game: &Ttt, mut tell: impl FnMut(&str)) -> Result<Move, Error> {
        let seat = self.mark.seat();
        // An inline agent takes half of a turn's limit. Nothing here is lost by being late, so it is given double.
        let turn = json!({
            "type": "turn", "id": 1, "time_ms": 2 * self.turn_ms, "view": game.view(seat), "legal": game.legal(seat),
        });
        let reply = self.agent.hear(&turn.to_string())?.unwrap_or_default();
        self.agent.analysis().into_iter().for_each(&mut tell);
        let choice = serde_json::from_str::<Value>(&reply)
            .and_then(|mut reply| serde_json::from_value(reply["move"].take()));
        choice.map_err(|error| Error::Garbled(error.to_string()))
    }

    pub(super) fn observe(&mut self, event: &Event) -> Result<(), Error> {
        let mut line = json!(event);
        line["type"] = "event".into();
        self.agent.hear(&line.to_string()).map(drop)
    }
}
