//! The fast player for large boards. It looks only near the marks, and only at the best few moves.
//!
//! In each round it looks for a forced win of its own (`space`), deepens a selective alpha-beta over
//! `patterns`, and makes sure that the move which that favours gives the other side no forced win.

pub(crate) mod fit;
mod patterns;
mod space;
#[cfg(test)]
mod tests;
mod worth;

use turnstone_sdk::ttt::{Board, Mark, Move, Ttt};
use turnstone_sdk::{Agent, Analysis, Budget, Start, Turn};

use self::patterns::Patterns;
use self::space::Space;
use super::grid::Cell;
use super::lookahead::{Judge, Lookahead, share};
use super::meter::Meter;

/// No forced win is looked for that needs more open threes than this.
const MOST_THREES: u8 = 12;

pub(crate) struct Threat(Patterns);

impl Agent for Threat {
    type Game = Ttt;

    fn new(start: &Start<Ttt>) -> Self {
        Self(Patterns::new(start.setup.size, start.setup.k))
    }

    fn choose(&mut self, turn: &Turn<Ttt>) -> Move {
        self.catch_up(&turn.view.board);
        let analysis = self.analyse(turn.view.mark, turn.budget, |choice| turn.propose(choice));
        turn.report(&analysis);
        analysis.moves[0].0
    }
}

impl Threat {
    /// What it makes of a position with no help from earlier turns.
    pub(super) fn consider(
        board: &Board,
        k: usize,
        mover: Mark,
        budget: &Budget,
    ) -> Analysis<Move> {
        let mut agent = Self(Patterns::new(board.size(), k));
        agent.catch_up(board);
        agent.analyse(mover, budget, |_| {})
    }

    /// Adds the marks that are new since the last turn.
    fn catch_up(&mut self, board: &Board) {
        let grid = &self.0.grid;
        if grid.marked().any(|(cell, side)| board.get(grid.choice(cell)) != Some(side)) {
            self.0 = Patterns::new(grid.size, grid.k);
        }
        for (cell, (_, mark)) in board.cells().enumerate() {
            if let Some(mark) = mark.filter(|_| self.0.grid.mark(cell).is_none()) {
                self.0.place(cell, mark);
            }
        }
        self.0.space = Space::new();
    }

    fn analyse(&mut self, mover: Mark, budget: &Budget, propose: impl Fn(Move)) -> Analysis<Move> {
        let mut meter = Meter::new(budget, u64::MAX);
        let mut search = Lookahead::new(&self.0, mover);
        let mut refuted: Vec<Cell> = Vec::new();
        let mut win = None;
        propose(self.0.grid.choice(search.moves[0].0));
        while !meter.is_spent() {
            let allowance = meter.nodes / 10 + 300;
            win = self.forced_win(mover, allowance, &mut meter);
            if win.is_some() || !search.can_deepen(&self.0.grid) {
                break;
            }
            let _stopped = search.deepen(&mut self.0, &mut meter);
            while search.moves.len() > 1
                && self.is_refuted(search.moves[0].0, mover, allowance, &mut meter)
            {
                refuted.push(search.moves.remove(0).0);
            }
            propose(self.0.grid.choice(search.moves[0].0));
        }
        let others = search
            .moves
            .iter()
            .filter(|&&(cell, _)| Some(cell) != win && search.depth > 0 || win.is_none());
        let guessed = others.map(|&(cell, score)| (cell, share(score)));
        let all = win
            .map(|cell| (cell, 1.0))
            .into_iter()
            .chain(guessed)
            .chain(refuted.iter().map(|&cell| (cell, 0.0)));
        let forced = self.0.space.fullest.saturating_sub(self.0.grid.played.len());
        let mut analysis = Analysis::new(
            Vec::new(),
            if win.is_some() { forced } else { search.depth }.max(1),
            meter.nodes,
        );
        analysis.moves = all.map(|(cell, value)| (self.0.grid.choice(cell), value)).collect();
        analysis.proven = win.is_some();
        analysis
    }

    /// The first move of a forced win, with as few threes as can be, if one is found within `nodes`.
    fn forced_win(&mut self, attacker: Mark, nodes: u64, meter: &mut Meter) -> Option<Cell> {
        let Patterns { grid, space, .. } = &mut self.0;
        meter.within(nodes, |meter| {
            (0..=MOST_THREES)
                .map_while(|threes| space.wins(grid, attacker, threes, meter).ok())
                .flatten()
                .next()
        })
    }

    fn is_refuted(&mut self, cell: Cell, mover: Mark, nodes: u64, meter: &mut Meter) -> bool {
        self.0.grid.place(cell, mover);
        let win = self.forced_win(mover.other(), nodes, meter);
        self.0.grid.undo();
        win.is_some()
    }
}
