//! The search that the `threat` agent uses for five in a row.
//!
//! Read `search` first, and then `position` and `network`. The example `train_gomoku` trains the network's
//! weights. The solver uses the same network to prove wins, in `proof`.

mod line;
pub(crate) mod network;
pub(crate) mod position;
mod proof;
pub(crate) mod search;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use turnstone_sdk::ttt::{Board, Mark, Move};
use turnstone_sdk::{Analysis, Budget};

pub(crate) use self::network::Network;
use self::position::Position;
pub(super) use self::proof::{ProofSearch, Proofs};
use self::search::{DECIDED, Search};
use search::Table;

use super::lookahead::share;
use super::node_counter::NodeCounter;
use super::variety::Variety;

/// The table takes 16 bytes for each.
const TABLE_POSITIONS: usize = 1 << 18;

pub(super) struct Gomoku {
    network: Arc<Network>,
    /// `None` until the first move.
    table: Option<Table>,
    variety: Variety,
}

impl Gomoku {
    /// Whether this is the stronger player of a game. On a small board, draws matter more than it knows.
    pub(super) fn suits(size: usize, k: usize) -> bool {
        k == 5 && size >= 9
    }

    pub(super) fn new(network: Arc<Network>) -> Self {
        Self { network, table: None, variety: Variety::default() }
    }

    pub(super) fn with_variety(self, variety: Variety) -> Self {
        Self { variety, ..self }
    }

    /// Weighs only its best move. The flag says whether it found that to win, which a search that
    /// skips moves does not prove.
    pub(super) fn analyse(
        &mut self,
        board: &Board,
        mover: Mark,
        budget: &Budget,
        propose: impl Fn(Move),
    ) -> (Analysis<Move>, bool) {
        let positions = budget
            .nodes_left()
            .map_or(TABLE_POSITIONS, |nodes| (nodes as usize).clamp(1 << 12, TABLE_POSITIONS));
        let table = self.table.take().unwrap_or_else(|| Table::new(positions));
        let mut search = Search::new(Position::of(board, mover), Arc::clone(&self.network), table);
        search.variety = self.variety;
        let mut counter = NodeCounter::new(budget, u64::MAX);
        let best = search.run(&mut counter, |position, cell| propose(position.choice(cell)));
        let moves = vec![(search.position.choice(best.cell), share(best.score))];
        self.table = Some(search.table);
        (Analysis::new(moves, best.depth.max(1), counter.nodes), best.score > DECIDED)
    }
}
