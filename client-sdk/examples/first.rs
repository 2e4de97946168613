//! A first agent: it plays any tile that keeps its stone on the board.
use turnstone_sdk::{Agent, Start, Turn, tsuro::Move, tsuro::Tsuro};

struct Careful;

impl Agent for Careful {
    type Game = Tsuro;
    fn new(_: &Start<Tsuro>) -> Self {
        Careful
    }
    fn choose(&mut self, turn: &Turn<Tsuro>) -> Move {
        let survives = |&choice: &Move| turn.state().landing(turn.seat, choice).is_some();
        turn.legal.iter().copied().find(survives).unwrap_or(turn.legal[0])
    }
}

fn main() -> std::process::ExitCode {
    turnstone_sdk::run::<Careful>("careful")
}
