//! The `threat` agent, a fast player for large boards. It plays five in a row with the search in `gomoku`.
//!
//! With any other k it uses `General`, which tries only the best few moves near the existing marks.
//! Each round of that search has three steps:
//!
//! 1. Look for a forced win, in `space`.
//! 2. Deepen a selective alpha-beta search, which rates positions with `patterns`.
//! 3. Check that the best move so far does not give the opponent a forced win.

mod patterns;
mod space;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use turnstone_sdk::ttt::{Board, Mark, Move, Ttt};
use turnstone_sdk::{Agent, Analysis, Budget, Start, Turn};

use super::gomoku::{Gomoku, Network};
use super::grid::Cell;
use super::lookahead::{Evaluator, Lookahead, share};
use super::node_counter::NodeCounter;
use super::variety::Variety;
use crate::settings::{Setting, SettingError};
use patterns::Patterns;
use space::ThreatSpace;

/// What can follow `threat:` in an agent's name.
#[derive(Clone)]
pub(crate) struct Settings {
    /// `None` for the weights that come with the crate.
    network: Option<Arc<Network>>,
    uses_network: bool,
}

impl Settings {
    fn usual() -> Self {
        Self { network: None, uses_network: true }
    }

    pub(crate) fn parse(text: &str) -> Result<Self, SettingError> {
        let mut settings = Self::usual();
        for setting in Setting::all_in(text) {
            match setting.key {
                "weights" => settings.network = Some(Arc::new(setting.file(Network::from_bytes)?)),
                "network" => settings.uses_network = setting.on_or_off()?,

                _ => return Err(setting.not_among(&["weights", "network"])),
            }
        }
        Ok(settings)
    }
}

pub(crate) struct Threat {
    player: Engine,
    variety: Variety,
}

enum Engine {
    Gomoku(Gomoku),
    General(Box<General>),
}

impl Agent for Threat {
    type Game = Ttt;

    fn new(start: &Start<Ttt>) -> Self {
        Self::with(&Settings::usual(), start)
    }

    fn choose(&mut self, turn: &Turn<Ttt>) -> Move {
        let (board, mover) = (&turn.view.board, turn.view.mark);
        let propose = |choice| turn.propose(choice);
        let mut analysis = match &mut self.player {
            Engine::Gomoku(gomoku) => gomoku.analyse(board, mover, turn.budget, propose).0,
            Engine::General(general) => {
                general.catch_up(board);
                general.analyse(mover, self.variety, turn.budget, propose)
            }
        };
        self.variety.reorient(&mut analysis, board);
        turn.report(&analysis);
        analysis.moves[0].0
    }
}

impl Threat {
    pub(crate) fn with(settings: &Settings, start: &Start<Ttt>) -> Self {
        let (size, k, variety) = (start.setup.size, start.setup.k, Variety::of_match(start));
        let player = if settings.uses_network && Gomoku::suits(size, k) {
            let network = settings.network.clone().unwrap_or_else(Network::trained);
            Engine::Gomoku(Gomoku::new(network).with_variety(variety))
        } else {
            Engine::General(Box::new(General::new(size, k)))
        };
        Self { player, variety }
    }

    /// Analyses a position with no help from earlier turns.
    pub(super) fn analyse_board(
        board: &Board,
        k: usize,
        mover: Mark,
        budget: &Budget,
    ) -> Analysis<Move> {
        let general = || {
            let mut general = General::new(board.size(), k);
            general.catch_up(board);
            general
        };
        if !Gomoku::suits(board.size(), k) {
            return general().analyse(mover, Variety::default(), budget, |_| {});
        }
        let (mut analysis, is_win) =
            Gomoku::new(Network::trained()).analyse(board, mover, budget, |_| {});
        // The search stops soon after it has found a win, which leaves time to prove one.
        if is_win && let Some(choice) = general().proven_win(mover, budget) {
            analysis.moves = vec![(choice, 1.0)];
            analysis.proven = true;
        }
        analysis
    }
}

/// No forced win is looked for that needs more open threes than this.
const MAX_THREES: u8 = 12;

struct General(Patterns);

impl General {
    fn new(size: usize, k: usize) -> Self {
        Self(Patterns::new(size, k))
    }

    /// The first move of a forced win for `mover`, if one is proven within the budget.
    fn proven_win(&mut self, mover: Mark, budget: &Budget) -> Option<Move> {
        let cell = self.forced_win(mover, u64::MAX, &mut NodeCounter::new(budget, u64::MAX))?;
        Some(self.0.grid.choice(cell))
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
        self.0.space = ThreatSpace::new();
    }

    fn analyse(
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
