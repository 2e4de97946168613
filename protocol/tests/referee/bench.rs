//! A table whose sockets are lists.

use std::time::Duration;

use serde_json::{Value, from_str, from_value, json};
use turnstone_games::Seat;
use turnstone_protocol::{
    Effect, Games, Input, Limits, Occupant, Plan, Record, Referee, Reply, Table, Terms,
};

pub(crate) struct Bench {
    pub(crate) referee: Referee,
    pub(crate) now: Duration,
    pub(crate) heard: Vec<Vec<Value>>,
    pub(crate) published: Vec<Value>,
    pub(crate) record: Option<Record>,
    /// Whether requests are written at once.
    pub(crate) writes: bool,
}

impl Bench {
    /// A match whose seats have been sent `start`.
    pub(crate) fn starting(table: Value) -> Self {
        let table: Table = from_value(table).unwrap();
        let terms = table.terms(&Games::built_in(), Limits::default()).unwrap();
        let mut seed = [0; 32];
        seed[..8].copy_from_slice(&table.seed.unwrap_or(0).to_le_bytes());
        Self::dealt(terms, seed, &[])
    }

    /// The same, on this deal and from these first moves.
    pub(crate) fn dealt(terms: Terms, seed: [u8; 32], first_moves: &[Value]) -> Self {
        Self::planned(terms, seed, |plan| plan.first_moves = first_moves.to_vec())
    }

    /// The same, with whatever `describe` adds to the plan.
    pub(crate) fn planned(terms: Terms, seed: [u8; 32], describe: impl FnOnce(&mut Plan)) -> Self {
        let players = (0..terms.seats()).map(|seat| Occupant::new(format!("p{seat}"), 1)).collect();
        let heard = vec![Vec::new(); terms.seats()];
        let mut plan = Plan::new("m".into(), terms, players, seed);
        describe(&mut plan);
        let (referee, effects) = Referee::begin(&Games::built_in(), plan).unwrap();
        let mut bench = Self {
            referee,
            now: Duration::ZERO,
            heard,
            published: vec![],
            record: None,
            writes: true,
        };
        bench.carry_out(effects);
        bench
    }

    /// A match whose seats are all ready.
    pub(crate) fn playing(table: Value) -> Self {
        let mut bench = Self::starting(table);
        for seat in 0..bench.heard.len() {
            bench.ready(seat);
        }
        bench
    }

    pub(crate) fn carry_out(&mut self, effects: Vec<Effect>) {
        for effect in effects {
            match effect {
                Effect::Send(seat, line) => self.heard[seat.index()].push(from_str(&line).unwrap()),
                Effect::Ask(seat, id, line) => {
                    self.heard[seat.index()].push(from_str(&line).unwrap());
                    if self.writes {
                        self.input(seat.index(), Input::Written(id));
                    }
                }
                Effect::Drain(seat) => self.input(seat.index(), Input::Drained),
                Effect::Publish(line) if line.starts_with(r#"{"type":"turn""#) => {}
                Effect::Publish(line) => self.published.push(from_str(&line).unwrap()),
                Effect::Finished(record) => {
                    record.verify(&Games::built_in()).unwrap();
                    assert!(self.record.replace(*record).is_none(), "the match ended twice");
                }
                _ => {}
            }
        }
    }

    pub(crate) fn input(&mut self, seat: usize, input: Input) {
        let effects = self.referee.hear(self.now, Seat::new(seat), input);
        self.carry_out(effects);
    }

    /// Lets time pass on a healthy server, which meets every deadline.
    pub(crate) fn wait(&mut self, ms: u64) {
        let until = self.now + Duration::from_millis(ms);
        while let Some(deadline) = self.referee.deadline().filter(|&deadline| deadline <= until) {
            self.now = self.now.max(deadline);
            let effects = self.referee.tick(self.now);
            self.carry_out(effects);
        }
        self.now = until;
    }

    /// Lets time pass on a server that is not running. Returns what it wants done when it wakes.
    pub(crate) fn stall(&mut self, ms: u64) -> Vec<Effect> {
        self.now += Duration::from_millis(ms);
        self.referee.tick(self.now)
    }

    pub(crate) fn last(&self, seat: usize, kind: &str) -> Value {
        self.heard[seat].iter().rfind(|line| line["type"] == kind).cloned().unwrap_or_default()
    }

    pub(crate) fn ready(&mut self, seat: usize) {
        let id = self.last(seat, "start")["id"].as_u64().unwrap();
        self.input(seat, Input::Reply(Reply::Ready { id }));
    }

    pub(crate) fn play(&mut self, seat: usize, choice: Value) {
        let id = self.last(seat, "turn")["id"].as_u64().unwrap();
        self.input(seat, Input::Reply(Reply::Move { id, choice, info: None }));
    }

    pub(crate) fn play_first(&mut self, seat: usize) {
        self.play(seat, self.last(seat, "turn")["legal"][0].clone());
    }

    /// What a seat has heard, each line as its type or its event's kind.
    pub(crate) fn kinds(&self, seat: usize) -> Vec<&str> {
        self.heard[seat]
            .iter()
            .map(|line| line["kind"].as_str().or(line["type"].as_str()).unwrap())
            .collect()
    }

    /// One field of each seat's result.
    pub(crate) fn results(&self, field: &str) -> Value {
        self.record
            .as_ref()
            .unwrap()
            .results
            .iter()
            .map(|result| json!(result)[field].clone())
            .collect()
    }
}
