//! What must hold of every run.

use std::collections::{BTreeMap, HashSet};

use serde_json::{Value, json};
use turnstone_protocol::{Fault, Games, Record, Seat, Step};
use turnstone_tournament::{State, verify};

use crate::agent::{Agent, Behaviour};
use crate::world::RunLog;

/// How often the runs reached the cases that the checks are about.
#[derive(Debug, Default)]
pub(crate) struct Coverage {
    pub(crate) seeds: usize,
    pub(crate) matches: usize,
    pub(crate) reconnects: usize,
    /// Honest answers that the server read after their deadline, through its own stall.
    pub(crate) stalled_turns: usize,
    pub(crate) faults: BTreeMap<Fault, usize>,
}

impl std::ops::AddAssign for Coverage {
    fn add_assign(&mut self, other: Self) {
        self.seeds += other.seeds;
        self.matches += other.matches;
        self.reconnects += other.reconnects;
        self.stalled_turns += other.stalled_turns;
        for (fault, count) in other.faults {
            *self.faults.entry(fault).or_default() += count;
        }
    }
}

pub(crate) fn check(log: &RunLog) -> Coverage {
    every_match_ends_once(log);
    for agent in &log.agents {
        no_hidden_tile_is_seen(agent, log);
        if agent.is_honest() {
            the_honest_are_not_faulted_and_hear_each_end(agent, log);
        }
    }
    for record in log.records.values() {
        record.verify(&Games::built_in()).expect("a record does not verify");
    }
    let played: Vec<Record> =
        log.records.values().filter(|record| record.tournament.is_some()).cloned().collect();
    verify(&log.export, &played, &Games::built_in()).expect("the tournament does not verify");
    assert_eq!(
        (log.export.state, played.len()),
        (State::Finished, 6),
        "the tournament is not whole"
    );
    nothing_is_left_behind(log);
    coverage(log)
}

fn every_match_ends_once(log: &RunLog) {
    assert_eq!(log.metrics["matches"]["abandoned"], log.feeds.len() - log.records.len());
    for (id, lines) in &log.feeds {
        let ends = lines.iter().filter(|line| line["type"] == "end").count();
        let is_whole =
            ends == 1 && lines[lines.len() - 1]["type"] == "end" && log.records.contains_key(id);
        // Only a match with no honest agent can be abandoned, which leaves no `end` and no record.
        let players = lines[0]["players"].as_array().unwrap();
        let is_there = |agent: &Agent| agent.is_honest() && players.contains(&json!(agent.name));
        let is_abandoned = ends == 0 && !log.agents.iter().any(is_there);
        assert!(is_whole || is_abandoned, "a match does not end once");
        assert!(
            lines.iter().all(|line| line["tile"].is_null() && line["view"].is_null()),
            "a spectator sees a hidden tile"
        );
    }
}

/// Each message, with the record and the seat of the `start` before it.
fn seated<'a>(
    agent: &'a Agent,
    log: &'a RunLog,
) -> impl Iterator<Item = (&'a Value, &'a Record, Seat)> {
    let mut at = None;
    agent.heard.iter().filter_map(move |message| {
        if message["type"] == "start" {
            let seat = Seat::new(message["seat"].as_u64().unwrap() as usize);
            at = log.records.get(message["match"].as_str().unwrap()).map(|record| (record, seat));
        }
        at.map(|(record, seat)| (message, record, seat))
    })
}

fn no_hidden_tile_is_seen(agent: &Agent, log: &RunLog) {
    let mut current_match = "";
    let mut drawn = Vec::new();
    for (message, record, seat) in seated(agent, log) {
        if current_match != record.match_id {
            current_match = &record.match_id;
            drawn.clear();
            let note = |frame: turnstone_protocol::Frame<'_>, _: &dyn Fn() -> String| {
                if let (Step::Chance { outcome, .. }, true) =
                    (frame.step, frame.drawer == Some(seat))
                {
                    drawn.push(outcome.clone());
                }
            };
            record.replay(&Games::built_in(), note).expect("a record does not verify");
        }
        let shown =
            message["view"]["hand"].as_array().into_iter().flatten().chain(message.get("tile"));
        assert!(
            shown.filter(|tile| !tile.is_null()).all(|tile| drawn.contains(&tile["id"])),
            "{} sees a hidden tile: {message}",
            agent.name
        );
    }
}

fn the_honest_are_not_faulted_and_hear_each_end(agent: &Agent, log: &RunLog) {
    for result in log.records.values().flat_map(|record| &record.results) {
        assert!(
            result.name != agent.name || result.fault.is_none(),
            "an honest agent is faulted: {result}"
        );
    }
    let ids = |kind: &'static str| {
        agent
            .heard
            .iter()
            .filter(move |message| message["type"] == kind)
            .map(|message| message["match"].as_str().unwrap())
    };
    // An entrant that restarts has no session, and so is owed no `end` that it missed.
    if agent.token.is_none() || agent.behaviour == Behaviour::Steady {
        assert_eq!(
            ids("start").collect::<HashSet<_>>(),
            ids("end").collect(),
            "{} misses an end",
            agent.name
        );
    }
    if agent.behaviour == Behaviour::Steady {
        assert!(ids("start").eq(ids("end")), "{} hears an end twice", agent.name);
    }
    for end in agent.heard.iter().filter(|message| message["type"] == "end") {
        assert_eq!(end["results"], json!(log.records[end["match"].as_str().unwrap()].results));
    }
}

fn nothing_is_left_behind(RunLog { metrics, tasks_left, .. }: &RunLog) {
    let left = [
        "/sessions",
        "/members",
        "/practice_tables",
        "/bots",
        "/matches/running",
        "/matches/void",
        "/connections/agents",
        "/connections/greeting",
    ];
    assert!(
        left.iter().all(|place| metrics.pointer(place).unwrap() == 0) && *tasks_left == 0,
        "{tasks_left} tasks are left behind, and {metrics}"
    );
}

fn coverage(log: &RunLog) -> Coverage {
    let mut coverage = Coverage { seeds: 1, matches: log.records.len(), ..Coverage::default() };
    for record in log.records.values() {
        let is_steady = |seat: &Seat| {
            log.agents.iter().any(|one| {
                one.name == record.players[seat.index()] && one.behaviour == Behaviour::Steady
            })
        };
        for step in &record.steps {
            match step {
                Step::Reconnect { .. } => coverage.reconnects += 1,
                Step::Move { seat, think_ms: Some(750.0..), .. } if is_steady(seat) => {
                    coverage.stalled_turns += 1
                }
                _ => {}
            }
        }
        for fault in record.results.iter().filter_map(|result| result.fault) {
            *coverage.faults.entry(fault).or_default() += 1;
        }
    }
    coverage
}
