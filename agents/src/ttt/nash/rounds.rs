//! Each round of the simultaneous game is a matrix game, whose payoffs are the values of the next
//! rounds: 1 for a win, 0 for a draw and -1 for a loss.

use std::cmp::Reverse;

use turnstone_sdk::ttt::Mark;

use super::matrix::{Matrix, TOLERANCE};
use crate::ttt::grid::{Cell, Grid};
use crate::ttt::lookahead::{Evaluator, share};
use crate::ttt::node_counter::{NodeCounter, Stop};
use crate::ttt::transposition::{Keys, TranspositionTable};

#[derive(Clone, Copy, Default)]
struct TableEntry {
    value: f64,
    /// How many rounds ahead the search looked; [`EXACT`] if it guessed at nothing.
    rounds: usize,
}

pub(super) const EXACT: usize = usize::MAX;

pub(super) struct Rounds {
    pub(super) grid: Grid,
    me: Mark,
    max_voids: usize,
    /// Only this many of the most promising cells are considered.
    pub(super) width: usize,
    values: TranspositionTable<TableEntry>,
    pure: TranspositionTable<bool>,
}

/// A round, solved.
pub(super) struct Solved {
    pub(super) cells: Vec<Cell>,
    pub(super) matrix: Matrix,
    pub(super) value: f64,
    pub(super) exact: bool,
}

impl Rounds {
    pub(super) fn new(grid: Grid, me: Mark, max_voids: usize) -> Self {
        Self {
            grid,
            me,
            max_voids,
            width: usize::MAX,
            values: TranspositionTable::new(),
            pure: TranspositionTable::new(),
        }
    }

    /// Looks at the position after I take `mine` and the other side `theirs`; or gives the result,
    /// if that ends the game.
    fn after<T>(
        &mut self,
        keys: Keys,
        [mine, theirs]: [Cell; 2],
        look: impl FnOnce(&mut Self, Keys) -> T,
    ) -> Result<T, f64> {
        let moves = [(mine, self.me), (theirs, self.me.other())];
        let [won, lost] = moves.map(|(cell, side)| self.grid.tally(cell, side).lacking(1) > 0);
        if won || lost || self.grid.free() <= 3 {
            return Err(f64::from(won) - f64::from(lost));
        }
        let mut keys = keys;
        for (cell, side) in moves {
            keys = keys.with(&self.grid, cell, side);
            self.grid.place(cell, side);
        }
        let seen = look(self, keys);
        for _ in moves {
            self.grid.undo();
        }
        Ok(seen)
    }

    fn is_dead(&self) -> bool {
        self.grid.live_lines(Mark::X) + self.grid.live_lines(Mark::O) == 0
    }

    fn evaluate(
        &mut self,
        keys: Keys,
        rounds: usize,
        counter: &mut NodeCounter,
    ) -> Result<TableEntry, Stop> {
        counter.count(2)?;
        if self.is_dead() {
            return Ok(TableEntry { value: 0.0, rounds: EXACT });
        }
        if let Some(entry) =
            self.values.get(keys.canonical()).filter(|entry| entry.rounds >= rounds)
        {
            return Ok(entry);
        }
        if rounds == 0 {
            let lead = self.grid.score(self.me) - self.grid.score(self.me.other());
            return Ok(TableEntry { value: share(lead) - 0.5, rounds });
        }
        let Solved { value, exact, .. } = self.solve(keys, 0, rounds, counter)?;
        let entry = TableEntry { value, rounds: if exact { EXACT } else { rounds } };
        self.values.put(keys.canonical(), entry);
        Ok(entry)
    }

    /// Solves the round in hand, after this many collisions in a row, looking `rounds` ahead.
    pub(super) fn solve(
        &mut self,
        keys: Keys,
        voids: usize,
        rounds: usize,
        counter: &mut NodeCounter,
    ) -> Result<Solved, Stop> {
        let mut cells: Vec<Cell> = self.grid.empty_cells().collect();
        let mut exact = cells.len() <= self.width;
        if !exact {
            counter.count(cells.len() as u64 / 8)?;
            cells.sort_by_cached_key(|&cell| {
                (Reverse(self.grid.move_priority(cell, self.me)), self.grid.off_centre(cell))
            });
            cells.truncate(self.width);
        }
        let mut matrix = Matrix(Vec::new());
        for &mine in &cells {
            let payoff = |&theirs: &Cell| {
                let next = (mine != theirs).then(|| {
                    self.after(keys, [mine, theirs], |this, keys| {
                        this.evaluate(keys, rounds - 1, counter)
                    })
                });
                let entry = next
                    .unwrap_or(Err(0.0))
                    .unwrap_or_else(|value| Ok(TableEntry { value, rounds: EXACT }))?;
                exact &= entry.rounds == EXACT;
                Ok(entry.value)
            };
            matrix.0.push(cells.iter().map(payoff).collect::<Result<_, _>>()?);
        }
        // A collision leads to this same round with one fewer to spare, and the last is a draw.
        // So work back from the last, until the value settles.
        let mut value = 0.0;
        for _ in voids..self.max_voids.max(voids + 1) {
            for (at, row) in matrix.0.iter_mut().enumerate() {
                row[at] = value;
            }
            counter.count(cells.len().pow(2) as u64)?;
            let earlier = std::mem::replace(&mut value, matrix.value().ok_or(Stop)?);
            if (earlier - value).abs() < TOLERANCE {
                break;
            }
        }
        Ok(Solved { cells, matrix, value, exact })
    }

    /// Whether I can avoid losing with no random choice, against an opponent who knows what I will pick.
    /// I could never win that way, as it could pick the same cell until the game is drawn.
    pub(super) fn holds_purely(
        &mut self,
        keys: Keys,
        counter: &mut NodeCounter,
    ) -> Result<bool, Stop> {
        counter.count(2)?;
        if let Some(holds) = self.pure.get(keys.canonical()).or(self.is_dead().then_some(true)) {
            return Ok(holds);
        }
        let cells: Vec<Cell> = self.grid.empty_cells().collect();
        let mut holds = false;
        'mine: for &mine in &cells {
            for &theirs in cells.iter().filter(|&&theirs| theirs != mine) {
                let next =
                    self.after(keys, [mine, theirs], |this, keys| this.holds_purely(keys, counter));
                if !next.unwrap_or_else(|result| Ok(result >= 0.0))? {
                    continue 'mine;
                }
            }
            holds = true;
            break;
        }
        self.pure.put(keys.canonical(), holds);
        Ok(holds)
    }
}
