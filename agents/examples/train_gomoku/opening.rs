//! Random openings, and what the search makes of a position. `level_openings` uses this too.

use std::sync::Arc;

use turnstone_agents::internals::gomoku::{
    Best, Cell, Network, NodeCounter, Position, SPREAD, Search, Table,
};
use turnstone_sdk::Budget;
use turnstone_sdk::rand::{Rng, RngExt};
use turnstone_sdk::ttt::Move;

pub(crate) const SIZE: usize = 15;

pub(crate) fn chance(score: i32) -> f32 {
    1.0 / (1.0 + (-score as f32 / SPREAD as f32).exp())
}

pub(crate) fn best_of(search: &mut Search, nodes: u64) -> Best {
    search.position.forget_moves();
    search.run(&mut NodeCounter::new(&Budget::unlimited(), nodes), |_, _| {})
}

/// A few moves at random, around a random place, and the search that follows them.
pub(crate) fn random_opening(
    network: &Arc<Network>,
    count: usize,
    rng: &mut impl Rng,
) -> (Vec<Cell>, Search) {
    let mut position = Position::new(SIZE);
    let centre = [(); 2].map(|()| rng.random_range(1..SIZE - 1));
    let reach = rng.random_range(2..=5);
    let mut moves = Vec::new();
    while moves.len() < count {
        let [row, col] = centre
            .map(|line| rng.random_range(line.saturating_sub(reach)..SIZE.min(line + reach + 1)));
        let cell = position.cell(Move { row, col });
        if position.cells[cell].is_empty {
            position.place(cell);
            moves.push(cell);
        }
    }
    (moves, Search::new(position, Arc::clone(network), Table::new(1 << 13)))
}
