//! Plain minimax on the plain rules, and random positions: what the tests hold the searches to.

use std::collections::HashMap;

use turnstone_sdk::rand::seq::IteratorRandom;
use turnstone_sdk::rand::{RngExt, SeedableRng, rngs::StdRng};
use turnstone_sdk::ttt::{Board, Mark, Move, Ttt};
use turnstone_sdk::{Actor, Game};

/// A win in n plies scores this less n, and a loss the negative of that.
pub(super) const WIN: i32 = 100;

pub(super) struct Plain {
    pub(super) game: Ttt,
    pub(super) k: usize,
    pub(super) mover: Mark,
    scores: HashMap<Board, i32>,
}

impl Plain {
    pub(super) fn of(board: Board, k: usize, mover: Mark) -> Self {
        Self { game: Ttt::from_board(board, k, mover), k, mover, scores: HashMap::new() }
    }

    /// Positions on boards of 3 to 6, with at most `most_free` empty cells, in which the game is not over.
    /// Few have a win in one move, as those are too easy.
    pub(super) fn samples(count: usize, most_free: usize) -> impl Iterator<Item = Self> {
        let mut rng = StdRng::seed_from_u64(1);
        let attempt = move || {
            let size = rng.random_range(3..=6_usize);
            let k = rng.random_range(3..=size.min(5));
            let free = rng.random_range(most_free / 2..=most_free);
            let mut game = Ttt::from_board(Board::new(size), k, Mark::X);
            let mut mover = Mark::X;
            while game.board().free() > free {
                let quiet = game
                    .board()
                    .empty_cells()
                    .filter(|&cell| !game.board().makes_line(cell, mover, k));
                let choice = quiet.choose(&mut rng)?;
                game.apply(mover.seat(), choice);
                mover = mover.other();
            }
            let board = game.board();
            let sharp = board.empty_cells().any(|cell| {
                [mover, mover.other()].iter().any(|&side| board.makes_line(cell, side, k))
            });
            (!sharp || rng.random_bool(0.03)).then(|| Self {
                game,
                k,
                mover,
                scores: HashMap::new(),
            })
        };
        let with_loss = |mut plain: Self| plain.after_slowest_win().into_iter().chain([plain]);
        std::iter::repeat_with(attempt).flatten().flat_map(with_loss).take(count)
    }

    /// Lost positions are rare by chance, so each won position is made to give one.
    fn after_slowest_win(&mut self) -> Option<Self> {
        let moves: Vec<Move> = self.board().empty_cells().collect();
        let scored = moves.into_iter().map(|choice| (self.score_of(choice), choice));
        let (_, choice) = scored.filter(|(score, _)| (1..WIN - 1).contains(score)).min()?;
        let mut game = self.game.clone();
        game.apply(self.mover.seat(), choice);
        Some(Self { game, k: self.k, mover: self.mover.other(), scores: self.scores.clone() })
    }

    pub(super) fn board(&self) -> &Board {
        self.game.board()
    }

    pub(super) fn score(&mut self) -> i32 {
        let moves: Vec<Move> = self.board().empty_cells().collect();
        moves.into_iter().map(|choice| self.score_of(choice)).max().unwrap()
    }

    pub(super) fn score_of(&mut self, choice: Move) -> i32 {
        after(&self.game, self.mover, choice, &mut self.scores)
    }
}

fn after(game: &Ttt, mover: Mark, choice: Move, scores: &mut HashMap<Board, i32>) -> i32 {
    let mut next = game.clone();
    next.apply(mover.seat(), choice);
    if next.actor() == Actor::Over {
        return if next.rank(mover.other().seat()) > 1 { WIN - 1 } else { 0 };
    }
    if let Some(&score) = scores.get(next.board()) {
        return score;
    }
    let replies =
        next.board().empty_cells().map(|reply| after(&next, mover.other(), reply, scores));
    let best = replies.max().unwrap();
    scores.insert(next.board().clone(), best.signum() - best);
    best.signum() - best
}
