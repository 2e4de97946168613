//! Your agent. Each `choose` looks one move ahead; make it look further.

use std::process::ExitCode;

use turnstone_sdk::rand::{rngs::StdRng, seq::IndexedRandom};
use turnstone_sdk::tsuro::{self, Tsuro};
use turnstone_sdk::ttt::{self, Ttt};
use turnstone_sdk::{Agent, Player, Start, Turn};

struct TsuroAgent {
    rng: StdRng,
}

impl Agent for TsuroAgent {
    type Game = Tsuro;

    fn new(start: &Start<Tsuro>) -> Self {
        Self { rng: start.rng() }
    }

    fn choose(&mut self, turn: &Turn<Tsuro>) -> tsuro::Move {
        let game = turn.state();
        let mut safe = turn.distinct();
        safe.retain(|&choice| game.landing(turn.seat, choice).is_some());
        // When every move is fatal, one must still be sent.
        *safe.choose(&mut self.rng).unwrap_or(&turn.legal[0])
    }
}

struct TttAgent;

impl Agent for TttAgent {
    type Game = Ttt;

    fn new(_: &Start<Ttt>) -> Self {
        Self
    }

    fn choose(&mut self, turn: &Turn<Ttt>) -> ttt::Move {
        let board = &turn.view.board;
        let mine = turn.view.mark;
        let cells = turn.legal.iter().copied();
        let completes =
            |mark| cells.clone().find(|&cell| board.makes_line(cell, mark, turn.setup.k));
        let middle = board.size() / 2;
        let off_centre = |cell: &ttt::Move| cell.row.abs_diff(middle) + cell.col.abs_diff(middle);
        let central = cells.clone().min_by_key(off_centre).unwrap_or(turn.legal[0]);
        completes(mine).or_else(|| completes(mine.other())).unwrap_or(central)
    }
}

fn player() -> Player {
    Player::of::<TsuroAgent>("rust").and::<TttAgent>()
}

fn main() -> ExitCode {
    player().run()
}

#[cfg(test)]
mod tests {
    use turnstone_sdk::{LocalMatch, Table};

    #[test]
    fn it_plays_both_games_without_a_fault() {
        for game in ["tsuro", "ttt"] {
            let local = LocalMatch::new(Table::new(game)).seed(1).nodes(1000);
            let record = local.play(&[super::player(), super::player()]).unwrap();
            assert!(record.results.iter().all(|result| result.fault.is_none()));
        }
    }
}
