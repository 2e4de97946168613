//! How `threat` plays with any k. It looks only near the marks, and only at the best few moves.
//!
//! In each round it looks for a forced win of its own (`space`), deepens a selective alpha-beta over
//! `patterns`, and makes sure that the move which that favours gives the other side no forced win.

use turnstone_sdk::ttt::{Board, Mark, Move};
use turnstone_sdk::{Analysis, Budget};

use super::patterns::Patterns;
use super::space::ThreatSpace;
use crate::ttt::grid::Cell;
use crate::ttt::lookahead::{Evaluator, Lookahead, share};
use crate::ttt::node_counter::NodeCounter;
use crate::ttt::variety::Variety;

/// No forced win is looked for that needs more open threes than this.
const MAX_THREES: u8 = 12;

pub(super) struct General(Patterns);

impl General {
    pub(super) fn new(size: usize, k: usize) -> Self {
        Self(Patterns::new(size, k))
    }

    /// The first move of a forced win for `mover`, if one is proven within the budget.
    pub(super) fn proven_win(&mut self, mover: Mark, budget: &Budget) -> Option<Move> {
        let cell = self.forced_win(mover, u64::MAX, &mut NodeCounter::new(budget, u64::MAX))?;
        Some(self.0.grid.choice(cell))
    }

    /// Adds the marks that are new since the last turn.
    pub(super) fn catch_up(&mut self, board: &Board) {
        let grid = &self.0.grid;
        if grid.marked().any(|(cell, side)| board.get(grid.choice(cell)) != Some(side)) {
            self.0 = Patterns::new(grid.size, grid.k);
        }
        for (cell, (_, mark)) in board.cells().enumerate() {
            if let Some(mark) = mark.filter(|_| self.0.grid.mark(cell).is_none()) {
                self.0.place(cell, mark);
            }
        }
        self.0.space = ThreatSpace::new();
    }

    pub(super) fn analyse(
        &mut self,
        mover: Mark,
        variety: Variety,
        budget: &Budget,
        propose: impl Fn(Move),
    ) -> Analysis<Move> {
        let mut counter = NodeCounter::new(budget, u64::MAX);
        let mut search = Lookahead::new(&self.0, mover).with_variety(variety);
        let mut refuted: Vec<Cell> = Vec::new();
        let mut win = None;
        propose(self.0.grid.choice(search.moves[0].0));
        while !counter.is_spent() {
            let allowance = counter.nodes / 10 + 300;
            win = self.forced_win(mover, allowance, &mut counter);
            if win.is_some() || !search.can_deepen(&self.0.grid) {
                break;
            }
            let _stopped = search.deepen(&mut self.0, &mut counter);
            while search.moves.len() > 1
                && self.is_refuted(search.moves[0].0, mover, allowance, &mut counter)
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
        let forced = self.0.space.max_marks.saturating_sub(self.0.grid.played.len());
        let mut analysis = Analysis::new(
            Vec::new(),
            if win.is_some() { forced } else { search.depth }.max(1),
            counter.nodes,
        );
        analysis.moves = all.map(|(cell, value)| (self.0.grid.choice(cell), value)).collect();
        analysis.proven = win.is_some();
        analysis
    }

    /// The first move of a forced win, with as few threes as can be, if one is found within `nodes`.
    fn forced_win(
        &mut self,
        attacker: Mark,
        nodes: u64,
        counter: &mut NodeCounter,
    ) -> Option<Cell> {
        let Patterns { grid, space, .. } = &mut self.0;
        counter.within(nodes, |counter| {
            (0..=MAX_THREES)
                .map_while(|threes| space.wins(grid, attacker, threes, counter).ok())
                .flatten()
                .next()
        })
    }

    fn is_refuted(
        &mut self,
        cell: Cell,
        mover: Mark,
        nodes: u64,
        counter: &mut NodeCounter,
    ) -> bool {
        self.0.grid.place(cell, mover);
        let win = self.forced_win(mover.other(), nodes, counter);
        self.0.grid.undo();
        win.is_some()
    }
}
