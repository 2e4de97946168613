//! Gives an agent the lines that a server would, and waits for each answer.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, sync_channel};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use turnstone_protocol::{Limits, ServerMessage};
use turnstone_sdk::host::{DriverOutput, SeatDriver};
use turnstone_sdk::ttt::{Event, Mark, Move, Setup, Ttt};
use turnstone_sdk::{BlockingAgent, Error, Game, Notice, Outcome, Player, Seat};

/// There is no referee here, so a program may be this late before it is given up.
const LATENESS_ALLOWED: Duration = Duration::from_secs(5);

enum Agent {
    BuiltIn(BlockingAgent),
    /// With the channel on which it wakes this thread.
    Program(Box<dyn SeatDriver>, Receiver<()>),
}

pub(super) struct LocalSide {
    agent: Agent,
    mark: Mark,
    turn_ms: u64,
    id: u64,
}

impl LocalSide {
    pub(super) fn new(
        player: &Player,
        setup: &Setup,
        mark: Mark,
        turn_time: Duration,
    ) -> Result<Self, Error> {
        player.check_plays(Ttt::NAME)?;
        let agent = if player.is_external() {
            let (wake, woken) = sync_channel(1);
            let wake = Arc::new(move || wake.try_send(()).unwrap_or(()));
            Agent::Program(player.driver(wake, None, None), woken)
        } else {
            Agent::BuiltIn(BlockingAgent::new(player.clone(), turn_time, rand::random()))
        };
        let (turn_ms, init_ms) = (turn_time.as_millis() as u64, Limits::default().init_ms);
        let mut side = Self { agent, mark, turn_ms, id: 1 };
        let start = json!({
            "type": "start", "id": 1, "match": "files", "game": Ttt::NAME, "seat": mark.seat(),
            "players": ["x", "o"], "init_ms": init_ms, "turn_ms": turn_ms, "setup": setup,
        });
        side.ask(&start, init_ms, |_| {})?;
        Ok(side)
    }

    pub(super) fn choose(&mut self, game: &Ttt, tell: impl FnMut(&str)) -> Result<Move, Error> {
        let seat = self.mark.seat();
        // An inline agent takes half of a turn's limit. Nothing here is lost by being late, so it is given double.
        let time_ms = self.turn_ms * if matches!(self.agent, Agent::BuiltIn(_)) { 2 } else { 1 };
        self.id += 1;
        let turn = json!({
            "type": "turn", "id": self.id, "time_ms": time_ms, "view": game.view(seat), "legal": game.legal(seat),
        });
        let choice = self.ask(&turn, time_ms, tell)?["move"].take();
        let bad =
            |error| Error::Program(format!("the agent's move is not one of `legal`: {error}"));
        serde_json::from_value(choice).map_err(bad)
    }

    pub(super) fn observe(&mut self, event: &Event) -> Result<(), Error> {
        let mut line = json!(event);
        line["type"] = "event".into();
        self.tell(&line).map(drop)
    }

    pub(super) fn finish(&mut self, game: &Ttt, outcome: Outcome) -> Result<(), Error> {
        let winners: Vec<Seat> = Seat::all(2).filter(|&seat| game.rank(seat) == 1).collect();
        let result = |seat| {
            let (rank, score) = (game.rank(seat), game.score(seat));
            json!({"seat": seat, "name": Mark::of(seat), "rank": rank, "score": score, "fault": null})
        };
        let results: Vec<Value> = Seat::all(2).map(result).collect();
        let end = json!({
            "type": "end", "match": "files", "outcome": outcome, "winners": winners, "results": results,
        });
        self.tell(&end).map(drop)
    }

    /// Gives a built-in agent's reply, which comes at once.
    fn tell(&mut self, line: &Value) -> Result<Option<String>, Error> {
        let line = line.to_string();
        match (&mut self.agent, ServerMessage::parse(line.as_bytes())) {
            (Agent::BuiltIn(agent), _) => agent.hear(&line),
            (Agent::Program(driver, _), Ok(Some(message))) => {
                driver.hear(&message, Instant::now()).map(|()| None)
            }
            _ => Err(Error::Garbled(line)),
        }
    }

    fn ask(
        &mut self,
        request: &Value,
        ms: u64,
        mut tell: impl FnMut(&str),
    ) -> Result<Value, Error> {
        let reply = self.tell(request)?.unwrap_or_default();
        let (driver, woken) = match &mut self.agent {
            Agent::Program(driver, woken) => (driver, woken),
            Agent::BuiltIn(agent) => {
                agent.analysis().into_iter().for_each(tell);
                return Ok(serde_json::from_str(&reply).unwrap_or_default());
            }
        };
        let limit = Instant::now() + Duration::from_millis(ms) + LATENESS_ALLOWED;
        let mut watch = |notice: Notice<'_>| {
            if let Notice::Warning(text) = notice {
                tell(text);
            }
        };
        loop {
            match driver.poll(&mut watch) {
                Some(DriverOutput::Reply(reply)) if reply.id() == self.id => {
                    return Ok(json!(reply));
                }
                Some(DriverOutput::Gone(why)) => {
                    return Err(Error::Program(format!("the program {why}")));
                }
                Some(_) => {}
                None if Instant::now() >= limit => {
                    let (kind, seconds) = (&request["type"], LATENESS_ALLOWED.as_secs());
                    return Err(Error::Program(format!(
                        "the program did not answer {kind} within {ms} ms and {seconds} s more; \
                         `turnstone check` can say why"
                    )));
                }
                None => {
                    let until = driver.deadline().unwrap_or(limit);
                    let _ = woken.recv_timeout(until.saturating_duration_since(Instant::now()));
                }
            }
        }
    }
}
