//! Tic-tac-toe positions whose values are known, for the tests and the benchmark.

use std::time::Duration;

use serde_json::{Value as Json, from_str, from_value, json};
use turnstone_agents::{Value, player, solve_ttt};
use turnstone_sdk::Budget;
use turnstone_sdk::ttt::{Board, Mark, Move};

/// The size, k, and the value to x of the empty board.
pub(crate) const EMPTY_BOARDS: [(usize, usize, Value); 10] = [
    (3, 3, Value::Draw),
    (4, 4, Value::Draw),
    (5, 4, Value::Draw),
    (5, 5, Value::Draw),
    (6, 5, Value::Draw),
    (4, 3, Value::Win),
    (6, 4, Value::Win),
    (8, 4, Value::Win),
    (7, 5, Value::Draw),
    (9, 6, Value::Draw),
];

#[derive(Debug)]
pub(crate) struct Known {
    board: Board,
    k: usize,
    mover: Mark,
    value: String,
    best: Vec<(usize, usize)>,
}

pub(crate) fn positions() -> Vec<Known> {
    let read = |line| -> serde_json::Result<Known> {
        let mut line: Json = from_str(line)?;
        Ok(Known {
            board: from_value(line["board"].take())?,
            k: from_value(line["k"].take())?,
            mover: from_value(line["to_move"].take())?,
            value: from_value(line["value"].take())?,
            best: from_value(line["best"].take())?,
        })
    };
    include_str!("../vectors/ttt-positions.jsonl")
        .lines()
        .map(read)
        .collect::<Result<_, _>>()
        .expect("the vectors read")
}

impl Known {
    pub(crate) fn is_solved(&self, budget: &Budget) -> bool {
        let solution = solve_ttt(&self.board, self.k, self.mover, budget);
        solution.value.is_some_and(|value| format!("{value:?}").to_lowercase() == self.value)
            && solution.best.is_some_and(|Move { row, col }| self.best.contains(&(row, col)))
    }

    /// Whether `agent`, told that turns last `turn_ms` and cut off after `think`, plays a best move.
    /// A referee cannot begin from a position, so the two requests are written out here.
    pub(crate) fn is_kept_by(&self, agent: &str, turn_ms: u64, think: Duration) -> bool {
        let mut driver = player(agent).expect("a built-in").blocking_driver(think, 1);
        let start = json!({
            "type": "start", "id": 1, "match": "", "game": "ttt", "seat": self.mover.seat(), "players": ["x", "o"],
            "init_ms": turn_ms, "turn_ms": turn_ms, "setup": {"size": self.board.size(), "k": self.k},
        });
        let turn = json!({
            "type": "turn", "id": 2, "time_ms": 3_600_000, "view": {"board": self.board, "mark": self.mover},
            "legal": self.board.empty_cells().collect::<Vec<_>>(),
        });
        driver.answer(&start.to_string()).expect("the agent gets ready");
        let reply = json!(driver.answer(&turn.to_string()).expect("the agent moves"));
        self.best.iter().any(|(row, col)| reply["move"] == json!({"row": row, "col": col}))
    }
}
