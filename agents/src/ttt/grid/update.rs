//! Makes and takes back a move, and keeps the counts and tallies of the lines up to date.

use turnstone_sdk::ttt::Mark;

use super::{Cell, Grid};
use crate::ttt::tally::Tally;

impl Grid {
    pub(crate) fn place(&mut self, cell: Cell, side: Mark) {
        self.marks[cell] = Some(side);
        self.played.push(cell);
        self.lengths.push((self.near.len(), self.nearly_full[side as usize].len()));
        for direction in 0..4 {
            self.recount::<true>(cell, direction, side);
            let (back, forward) = self.room(cell, direction);
            let step = self.step(direction);
            for steps in 0..=back.min(2) + forward.min(2) {
                let other = cell - back.min(2) * step + steps * step;
                if !std::mem::replace(&mut self.is_near[other], true) {
                    self.near.push(other);
                }
            }
        }
    }

    /// Takes back the last move.
    pub(crate) fn undo(&mut self) {
        let cell = self.played.pop().expect("a move was made");
        let side = self.marks[cell].take().expect("its cell is marked");
        for direction in 0..4 {
            self.recount::<false>(cell, direction, side);
        }
        let (near, nearly_full) = self.lengths.pop().expect("one for each move");
        self.nearly_full[side as usize].truncate(nearly_full);
        for cell in self.near.drain(near..) {
            self.is_near[cell] = false;
        }
    }

    /// Adds or removes one of `side`'s marks on each line through `cell` in one direction.
    fn recount<const ADD: bool>(&mut self, cell: Cell, direction: usize, side: Mark) {
        let through = self.lines_through(cell, direction);
        let (us, them) = (side as usize, side.other() as usize);
        let sign = if ADD { 1 } else { -1 };
        // A cell's change is the sum over the last k lines, so one running sum serves all the lines.
        let mut running = [Tally::default(); 2];
        for place in self.span(&through) {
            if place < through.lines {
                let counts = &mut self.counts[through.cell(place)][direction];
                counts[us] -= u8::from(!ADD);
                let (ours, theirs) = (usize::from(counts[us]), usize::from(counts[them]));
                counts[us] += u8::from(ADD);
                let grows = theirs == 0;
                let dies = ours == 0;
                let shift =
                    |lines: &mut u32, by: i32| *lines = lines.wrapping_add_signed(sign * by);
                shift(&mut self.live[us][ours], -i32::from(grows));
                shift(&mut self.live[us][ours + 1], grows.into());
                shift(&mut self.live[them][theirs], -i32::from(dies));
                let gain =
                    (self.line_tallies[ours + 1] - self.line_tallies[ours]).times(grows.into());
                self.changes[place] = [gain, self.line_tallies[theirs].times(dies.into())];
                running = [0, 1].map(|side| running[side] + self.changes[place][side]);
                if ADD && grows && ours + 3 == self.k {
                    self.nearly_full[us].push((through.cell(place), direction));
                }
            }
            if place >= self.k {
                running = [0, 1].map(|side| running[side] - self.changes[place - self.k][side]);
            }
            let [gain, loss] = running;
            let tallies = &mut self.tallies[through.cell(place)];
            let (own, other) = (tallies[us][direction], tallies[them][direction]);
            (tallies[us][direction], tallies[them][direction]) =
                if ADD { (own + gain, other - loss) } else { (own - gain, other + loss) };
        }
    }
}
