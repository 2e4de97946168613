//! One match of a case. The referee's clock stands still: the subject keeps the agent's time.

use std::collections::VecDeque;
use std::time::Duration;

use serde_json::{Value, json};
use turnstone_protocol::{
    AgentMessage, Effect, End, Input, Limits, Plan, Player, Referee, Reply, ServerMessage, Start,
    Turn,
};
use turnstone_sdk::{BlockingAgent, Seat, Table};

use super::agent_under_test::{AgentUnderTest, Request};
use super::cases::Scenario;
use super::failure::Failure;

/// How many turns the agent gets, where the match is not played whole.
const TURNS: usize = 3;
/// These names show up an agent that does not read UTF-8.
const OPPONENTS: [&str; 2] = ["\u{674e}\u{96f7}", "Zo\u{eb} \"2\""];

pub(super) struct TestMatch<'a> {
    table: &'a Table,
    seat: Seat,
    seed: u8,
    scenario: Scenario,
}

/// A match under way.
struct Harness {
    referee: Referee,
    effects: VecDeque<Effect>,
    seat: Seat,
    others: Vec<BlockingAgent>,
    /// The agent's last move, which an opponent that moves at the same time copies once.
    to_copy: Option<Value>,
}

impl<'a> TestMatch<'a> {
    pub(super) fn new(table: &'a Table, seat: usize, seed: u8, scenario: Scenario) -> Self {
        Self { table, seat: Seat::new(seat), seed, scenario }
    }

    fn harness(&self, next_id: u64) -> Harness {
        let terms = self.table.terms(Limits::default()).expect("the cases' tables are right");
        let player = |seat: Seat| match seat == self.seat {
            true => Player::new("you", next_id),
            false => Player::new(OPPONENTS[seat.index() % 2], 1),
        };
        let name = if terms.game == "tsuro" { "safe" } else { "random" };
        let bot = turnstone_agents::player(name).expect("it is built in");
        let seats = Seat::all(terms.seats());
        let others =
            seats.clone().map(|_| BlockingAgent::new(bot.clone(), Duration::ZERO, 1)).collect();
        let match_id = format!("check-{:08x}", rand::random::<u32>());
        let plan = Plan::new(match_id, terms, seats.map(player).collect(), [self.seed; 32]);
        let (referee, effects) = Referee::begin(plan).expect("the cases' tables are right");
        Harness { referee, effects: effects.into(), seat: self.seat, others, to_copy: None }
    }

    /// What the agent would be sent up to its first turn, if it gets one.
    pub(super) fn first_turn(&self) -> Option<(Start, Turn)> {
        let (mut harness, mut start) = (self.harness(1), None);
        loop {
            match harness.next()? {
                ServerMessage::Start(event) => {
                    harness.hear(self.seat, Input::Reply(Reply::Ready { id: event.id }));
                    start = Some(event);
                }
                ServerMessage::Turn(turn) => return Some((start?, turn)),
                _ => {}
            }
        }
    }

    /// Gives the time of the slowest move.
    pub(super) fn play(&self, agent: &mut AgentUnderTest) -> Result<Duration, Failure> {
        let mut harness = self.harness(agent.next_id);
        let (mut slowest, mut turns, mut last_move) = (Duration::ZERO, 0, Value::Null);
        while let Some(message) = harness.next() {
            let request = match &message {
                ServerMessage::Start(start) => {
                    agent.unfinished = Some(End::void(&start.match_id, &start.players));
                    Request { id: start.id, kind: "start", ms: start.init_ms, is_strict: true }
                }
                ServerMessage::Turn(turn) => {
                    let is_strict = self.scenario == Scenario::ShortTurns;
                    Request { id: turn.id, kind: "turn", ms: turn.time_ms, is_strict }
                }
                ServerMessage::Error(error) => return Err(Failure::bad_move(&last_move, error)),
                _ => {
                    self.tell(agent, &message);
                    continue;
                }
            };
            self.tell(agent, &message);
            let (reply, took) = agent.answer(request).map_err(|failure| match self.scenario {
                Scenario::EveryMoveFatal => {
                    failure.if_crash("where every move is fatal, send one all the same")
                }
                Scenario::UnknownFields => {
                    failure.if_crash("ignore the types, kinds and fields that you do not know")
                }
                _ => failure,
            })?;
            if let Reply::Move { choice, .. } = &reply {
                (slowest, turns, last_move) = (slowest.max(took), turns + 1, choice.clone());
                harness.to_copy =
                    (turns == 1 && self.table.game == "ttt-simultaneous").then(|| choice.clone());
            }
            harness.hear(self.seat, Input::Reply(reply));
            if turns == TURNS && self.scenario != Scenario::Whole {
                let others = Seat::all(harness.others.len()).filter(|&seat| seat != self.seat);
                others.for_each(|seat| harness.hear(seat, Input::Left));
            }
        }
        agent.unfinished = None;
        agent.hidden_panic().map_or(Ok(slowest), Err)
    }

    fn tell(&self, agent: &mut AgentUnderTest, message: &ServerMessage) {
        let line = message.line();
        if self.scenario != Scenario::UnknownFields {
            return agent.send(&line);
        }
        agent.send(r#"{"type":"from_a_later_release","id":"none","seat":[]}"#);
        if matches!(message, ServerMessage::Turn(_)) {
            agent.send(r#"{"type":"event","kind":"from_a_later_release","seat":null}"#);
        }
        let mut line: Value = serde_json::from_str(&line).unwrap_or_default();
        let unknown = json!({"type": "turn", "id": -1.5, "list": [null]});
        for inner in ["view", "setup"] {
            if let Some(inner) = line.get_mut(inner) {
                inner["from_a_later_release"] = unknown.clone();
            }
        }
        line["from_a_later_release"] = unknown;
        agent.send(&line.to_string());
    }
}

impl Harness {
    fn hear(&mut self, seat: Seat, input: Input) {
        self.effects.extend(self.referee.hear(Duration::ZERO, seat, input));
    }

    /// Plays the other seats, up to the next message for the agent.
    fn next(&mut self) -> Option<ServerMessage> {
        loop {
            let (seat, line) = match self.effects.pop_front()? {
                Effect::Send(seat, line) | Effect::Ask(seat, _, line) => (seat, line),
                Effect::Finished(record) => return Some(ServerMessage::End(record.end(self.seat))),
                _ => continue,
            };
            if seat == self.seat {
                return ServerMessage::parse(line.as_bytes()).ok()?;
            }
            let answer = self.others[seat.index()].hear(&line).ok()?.unwrap_or_default();
            if let Ok(AgentMessage::Reply(mut reply)) = AgentMessage::parse(answer.as_bytes()) {
                if let Reply::Move { choice, .. } = &mut reply {
                    *choice = self.to_copy.take().unwrap_or_else(|| choice.take());
                }
                self.hear(seat, Input::Reply(reply));
            }
        }
    }
}
