//! What the threats on the board force. All of this is exact.

use arrayvec::ArrayVec;

use super::line::{FIVE, FORK, FOUR, OPEN_THREE, REACH, Threats};
use super::position::{Cell, Position};
use crate::bits::bits;
use crate::ttt::node_counter::{NodeCounter, Stop};
use turnstone_sdk::ttt::Mark;

/// A run of fours is given up at this length.
const MOST_FOURS: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Situation {
    /// The mover wins by this cell, with its five this many plies on.
    Win(Cell, usize),
    /// The mover can block this cell, and loses on another.
    Loss(Cell),
    /// The mover must block this cell.
    Block(Cell),
    /// The other side has a fork, so the mover must spoil it or make a four.
    Threatened,
    Quiet,
}

impl Position {
    /// The cell of `side`'s strongest threat, if it has a sharp one.
    #[inline(always)]
    fn strongest(&self, side: Mark) -> (Cell, Threats) {
        let threats = self.threatening_cells(side, 2 * OPEN_THREE);
        threats.fold((0, 0), |best, next| if next.1 > best.1 { next } else { best })
    }

    pub fn situation(&self) -> Situation {
        let other = self.mover.other();
        let ((attack, own), (defence, theirs)) =
            (self.strongest(self.mover), self.strongest(other));
        if own >= FIVE {
            return Situation::Win(attack, 1);
        }
        if theirs >= FIVE {
            let has_two = self.threatening_cells(other, FIVE).any(|(cell, _)| cell != defence);
            return if has_two { Situation::Loss(defence) } else { Situation::Block(defence) };
        }
        if own >= FORK {
            return Situation::Win(attack, 3);
        }
        // Two open threes cannot both be spoilt, so only a four could help against them.
        if theirs < FOUR && (2 * OPEN_THREE..FOUR).contains(&own) {
            return Situation::Win(attack, 5);
        }
        if theirs >= FORK { Situation::Threatened } else { Situation::Quiet }
    }

    /// The cells on which `side` could make a five, once it had marked `cell`.
    pub(super) fn gaps_after(&self, cell: Cell, side: Mark) -> impl Iterator<Item = Cell> {
        let lines = self.cells[cell].lines.into_iter().zip(self.steps);
        lines.flat_map(move |(lines, step)| {
            let gaps = self.shapes[lines[side as usize].index()].gaps;
            bits(gaps.into()).map(move |place| cell + place * step - REACH * step)
        })
    }

    /// Adds the moves of a mover that is [`Situation::Threatened`]: any other loses to a fork.
    pub fn add_defences(&self, moves: &mut Vec<Cell>) {
        let other = self.mover.other();
        for (index, (fork, _)) in self.threatening_cells(other, FORK).enumerate() {
            let mut spoilers: ArrayVec<Cell, 4> = self.gaps_after(fork, other).take(3).collect();
            if spoilers.len() > 2 {
                spoilers.clear();
            }
            spoilers.push(fork);
            if index == 0 {
                moves.extend(spoilers);
            } else {
                moves.retain(|cell| spoilers.contains(cell));
            }
        }
        for (four, _) in self.threatening_cells(self.mover, FOUR) {
            if !moves.contains(&four) {
                moves.push(four);
            }
        }
    }

    /// The plies in which the mover wins by a run of fours, if it finds one. Nothing may be forced now.
    pub(super) fn win_by_fours(
        &mut self,
        counter: &mut NodeCounter,
    ) -> Result<Option<usize>, Stop> {
        self.try_fours(None, MOST_FOURS, counter)
    }

    /// Each four after the first must be in line with the `last`, which has made it possible.
    fn try_fours(
        &mut self,
        last: Option<Cell>,
        left: usize,
        counter: &mut NodeCounter,
    ) -> Result<Option<usize>, Stop> {
        let is_in_line = |cell: Cell, last: Cell| {
            let distance = cell.abs_diff(last);
            self.steps.iter().any(|step| (1..=REACH).any(|steps| steps * step == distance))
        };
        // A four that makes no three as well leads nowhere.
        let leads_on = |&(cell, threats): &(Cell, Threats)| {
            threats > FOUR && last.is_none_or(|last| is_in_line(cell, last))
        };
        let fours = self.threatening_cells(self.mover, FOUR).filter(leads_on);
        for (four, _) in fours.take(8).collect::<ArrayVec<_, 8>>() {
            if let Some(plies) = self.try_four(four, left, counter)? {
                return Ok(Some(plies));
            }
        }
        Ok(None)
    }

    fn try_four(
        &mut self,
        four: Cell,
        left: usize,
        counter: &mut NodeCounter,
    ) -> Result<Option<usize>, Stop> {
        counter.count(1)?;
        let block = self.gaps_after(four, self.mover).next().expect("a four has a gap");
        self.place_forced(four);
        self.place_forced(block);
        let plies = match self.situation() {
            Situation::Win(_, plies) => Ok(Some(plies)),
            _ if left == 0 => Ok(None),
            Situation::Quiet | Situation::Threatened => {
                self.try_fours(Some(four), left - 1, counter)
            }
            // The block has made a four too. The run goes on only if to block that makes another.
            Situation::Block(cell) if self.cells[cell].threats[self.mover as usize] >= FOUR => {
                self.try_four(cell, left - 1, counter)
            }
            _ => Ok(None),
        };
        self.undo();
        self.undo();
        Ok(plies?.map(|plies| plies + 2))
    }
}
