//! What a search reports, for `--verbose` and the replay.

use std::fmt;

/// How many moves are printed.
const SHOWN: usize = 12;

/// What a search made of a position.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Analysis<M> {
    /// The moves it weighed, best first, each with the mover's expected share of the win, 0 to 1.
    pub moves: Vec<(M, f64)>,
    /// How many moves ahead its longest line went.
    pub depth: usize,
    /// How many positions it looked at.
    pub nodes: u64,
    /// Whether the first move is proven best, and its value exact.
    pub proven: bool,
}

impl<M: Copy> Analysis<M> {
    /// An analysis that proves nothing. Moves of equal value keep their order.
    pub fn new(mut moves: Vec<(M, f64)>, depth: usize, nodes: u64) -> Self {
        moves.sort_by(|a, b| b.1.total_cmp(&a.1));
        Self { moves, depth, nodes, proven: false }
    }

    /// The best move, if any was weighed.
    pub fn best(&self) -> Option<M> {
        self.moves.first().map(|&(choice, _)| choice)
    }
}

impl<M: fmt::Display> fmt::Display for Analysis<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let proven = if self.proven { "proven" } else { "not proven" };
        write!(f, "depth {}, {} nodes, {proven}", self.depth, self.nodes)?;
        for (choice, value) in self.moves.iter().take(SHOWN) {
            write!(f, "\n  {:5.1}%  {choice}", 100.0 * value)?;
        }
        if self.moves.len() > SHOWN {
            write!(f, "\n  and {} more", self.moves.len() - SHOWN)?;
        }
        Ok(())
    }
}
