//! A local match in a process that is stopped, as by Ctrl-Z. This is the file's only test, since it
//! stops all of its threads.
#![cfg(test)]
#![cfg(unix)]

use std::process::Command;
use std::time::Duration;

use turnstone_sdk::ttt::{Move, Ttt};
use turnstone_sdk::{Agent, LocalMatch, Notice, Player, Start, Table, Turn};

/// In its first turn, has the process stopped for longer than a turn.
struct Stopped;

impl Agent for Stopped {
    type Game = Ttt;

    fn new(_: &Start<Ttt>) -> Self {
        Self
    }

    fn choose(&mut self, turn: &Turn<Ttt>) -> Move {
        if turn.legal.len() == 4 {
            let script = "kill -STOP $PPID; sleep 2; kill -CONT $PPID";
            assert!(Command::new("sh").args(["-c", script]).status().unwrap().success());
            std::thread::sleep(Duration::from_millis(50));
            assert!(!turn.should_stop(), "the stop was taken from the search's budget");
        }
        turn.legal[0]
    }
}

#[test]
fn a_stop_costs_an_agent_neither_its_move_nor_its_time_to_search() {
    let mut table = Table::new("ttt");
    table.size = Some(2);
    table.init_ms = Some(60_000);
    table.turn_ms = Some(1500);
    let players = [Player::of::<Stopped>("x"), Player::of::<Stopped>("o")];
    let mut warnings = Vec::new();
    let record = LocalMatch::new(table).watch(&players, |_, notice| {
        if let Notice::Warning(text) = notice {
            warnings.push(text.to_owned());
        }
    });
    assert_eq!((record.unwrap().results[0].fault, warnings), (None, Vec::new()));
}
