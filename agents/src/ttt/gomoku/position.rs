//! The board, with each empty cell's lines and threats kept up to date move by move, and what those
//! threats force. All of this is exact.

use arrayvec::ArrayVec;
use turnstone_sdk::ttt::{Board, Mark, Move};

use super::line::{FIVE, FORK, FOUR, Half, LINES, Line, OPEN_THREE, REACH, SHAPES, Shape, Threats};
use crate::bits::bits;
use crate::ttt::node_counter::{NodeCounter, Stop};
use crate::ttt::transposition::mark_key;

/// A cell's number, row by row, on a board with a border of `REACH` cells.
pub type Cell = usize;

/// A cell with less than this cannot force the other side's reply.
const SHARP: Threats = 2 * OPEN_THREE;
/// Part of the key when o is to move.
const O_TO_MOVE: u64 = 0x5851_f42d_4c95_7f2d;

#[derive(Clone, Copy, Default)]
pub struct CellState {
    /// For each direction and side.
    pub lines: [[Line; 2]; 4],
    /// For each side.
    pub(super) threats: [Threats; 2],
    pub is_empty: bool,
    is_near: bool,
}

/// One of a cell's directions, as it was before a move.
struct Change {
    cell: u16,
    direction: u16,
    lines: [Line; 2],
    threats: [Threats; 2],
}

/// How long each list was before a move.
struct Made {
    changes: usize,
    near: usize,
    sharp: [usize; 2],
}

pub struct Position {
    size: usize,
    /// The step from a cell to the next in each direction.
    pub(super) steps: [usize; 4],
    pub cells: Vec<CellState>,
    pub mover: Mark,
    /// The marked cells, in order.
    pub(super) played: Vec<Cell>,
    unchanged: usize,
    pub(super) key: u64,
    pub(super) shapes: &'static [Shape; LINES],
    /// The cells that are worth a move. Some have since been marked.
    near: Vec<Cell>,
    near_offsets: Vec<isize>,
    /// For each side, the cells whose threats have reached [`SHARP`]. Some have since been marked or spoilt.
    sharp: [Vec<Cell>; 2],

    changes: Vec<Change>,
    made: Vec<Made>,
}

impl Position {
    pub fn new(size: usize) -> Self {
        let width = size + REACH;
        let mut cells = vec![CellState::default(); (size + 2 * REACH + 1) * width];
        for (up, left) in (0..size).flat_map(|row| (0..size).map(move |col| (row, col))) {
            let (down, right) = (size - 1 - up, size - 1 - left);
            let rooms = [
                (left, right),
                (up, down),
                (up.min(left), down.min(right)),
                (up.min(right), down.min(left)),
            ];
            let cell = &mut cells[(up + REACH) * width + left + REACH];
            cell.lines = rooms.map(|(behind, ahead)| [Line::empty(behind, ahead); 2]);
            cell.is_empty = true;
        }
        let is_near = |&(down, right): &(isize, isize)| {
            down.abs().max(right.abs()) <= 2 || down * right == 0 || down.abs() == right.abs()
        };
        let around =
            (-3..=3).flat_map(|down| (-3..=3).map(move |right| (down, right))).filter(is_near);
        Self {
            size,
            steps: [1, width, width + 1, width - 1],
            cells,
            mover: Mark::X,
            played: Vec::new(),
            unchanged: 0,
            key: 0,
            shapes: &SHAPES,
            near: Vec::new(),
            near_offsets: around.map(|(down, right)| down * width as isize + right).collect(),
            sharp: Default::default(),

            changes: Vec::new(),
            made: Vec::new(),
        }
    }

    pub(super) fn of(board: &Board, mover: Mark) -> Self {
        let mut position = Self::new(board.size());
        for (choice, mark) in board.cells() {
            if let Some(mark) = mark {
                position.give_turn_to(mark);
                position.place(position.cell(choice));
            }
        }
        position.give_turn_to(mover);
        position.forget_moves();
        position
    }

    fn give_turn_to(&mut self, side: Mark) {
        if self.mover != side {
            self.pass();
        }
    }

    /// Clears the lists of what is out of date. The moves so far can then not be taken back.
    pub fn forget_moves(&mut self) {
        self.made.clear();
        self.changes.clear();
        self.near.retain(|&cell| self.cells[cell].is_empty);
        for (side, sharp) in self.sharp.iter_mut().enumerate() {
            sharp.retain(|&cell| {
                self.cells[cell].is_empty && self.cells[cell].threats[side] >= SHARP
            });
            sharp.sort_unstable();
            sharp.dedup();
        }
    }

    pub fn cell(&self, Move { row, col }: Move) -> Cell {
        (row + REACH) * self.steps[1] + col + REACH
    }

    pub fn choice(&self, cell: Cell) -> Move {
        let unbordered = cell - REACH * self.steps[2];
        Move { row: unbordered / self.steps[1], col: unbordered % self.steps[1] }
    }

    pub(super) fn centre(&self) -> Cell {
        self.cell(Move { row: self.size / 2, col: self.size / 2 })
    }

    pub(super) fn is_full(&self) -> bool {
        self.played.len() == self.size * self.size
    }

    /// The empty cells within two steps of a mark, or three in a straight line.
    #[inline(always)]
    pub fn near_cells(&self) -> impl Iterator<Item = Cell> {
        self.near.iter().copied().filter(|&cell| self.cells[cell].is_empty)
    }

    /// The empty cells where `side` would make `least` or more, which is [`SHARP`] or more. One may come twice.
    #[inline(always)]
    pub(super) fn threatening_cells(
        &self,
        side: Mark,
        least: Threats,
    ) -> impl Iterator<Item = (Cell, Threats)> {
        self.sharp[side as usize].iter().filter_map(move |&cell| {
            let CellState { threats, is_empty, .. } = &self.cells[cell];
            (*is_empty && threats[side as usize] >= least).then_some((cell, threats[side as usize]))
        })
    }

    /// How many of the first marks have stood since the last call.
    pub(super) fn take_unchanged(&mut self) -> usize {
        std::mem::replace(&mut self.unchanged, self.played.len())
    }

    pub(super) fn pass(&mut self) {
        self.mover = self.mover.other();
        self.key ^= O_TO_MOVE;
    }

    /// Marks an empty cell for the mover.
    pub fn place(&mut self, cell: Cell) {
        self.place_forced(cell);
        self.widen(cell);
    }

    /// [`Position::place`] for a run of fours, which has no use for the near cells.
    fn place_forced(&mut self, cell: Cell) {
        let sharp = [self.sharp[0].len(), self.sharp[1].len()];
        self.made.push(Made { changes: self.changes.len(), near: self.near.len(), sharp });
        self.cells[cell].is_empty = false;
        match self.mover {
            Mark::X => self.show_mark::<0>(cell),
            Mark::O => self.show_mark::<1>(cell),
        }
        self.played.push(cell);
        self.key ^= mark_key(cell, self.mover);
        self.pass();
    }

    /// Adds the cells around a mark to those that are worth a move.
    fn widen(&mut self, mark: Cell) {
        for &offset in &self.near_offsets {
            let cell = mark.wrapping_add_signed(offset);
            let state = &mut self.cells[cell];
            if state.is_empty & !state.is_near {
                state.is_near = true;
                self.near.push(cell);
            }
        }
    }

    /// Brings the lines of the cells around a new mark up to date. `OWN` is the index of its side.
    fn show_mark<const OWN: usize>(&mut self, mark: Cell) {
        for direction in 0..4 {
            let step = self.steps[direction];
            for gap in 0..REACH {
                self.update_line::<OWN>(mark + (gap + 1) * step, direction, Half::Behind, gap);
                self.update_line::<OWN>(mark - (gap + 1) * step, direction, Half::Ahead, gap);
            }
        }
    }

    #[inline(always)]
    fn update_line<const OWN: usize>(
        &mut self,
        cell: Cell,
        direction: usize,
        half: Half,
        gap: usize,
    ) {
        let state = &mut self.cells[cell];
        if !state.is_empty {
            return;
        }
        let (lines, threats) = (state.lines[direction], state.threats);
        let new_lines =
            [lines[0].marked(half, gap, OWN == 0), lines[1].marked(half, gap, OWN == 1)];
        let of_line = |line: Line| self.shapes[line.index()].threats;
        let after = |side: usize| threats[side] - of_line(lines[side]) + of_line(new_lines[side]);
        let new_threats = [after(0), after(1)];
        state.lines[direction] = new_lines;
        state.threats = new_threats;
        self.changes.push(Change {
            cell: cell as u16,
            direction: direction as u16,
            lines,
            threats,
        });
        if (new_threats[OWN] >= SHARP) & (threats[OWN] < SHARP) {
            self.sharp[OWN].push(cell);
        }
    }

    /// Takes back the last move.
    pub(super) fn undo(&mut self) {
        let (Made { changes, near, sharp }, cell) =
            self.made.pop().zip(self.played.pop()).expect("a move was made");
        self.pass();
        self.key ^= mark_key(cell, self.mover);
        self.unchanged = self.unchanged.min(self.played.len());
        self.cells[cell].is_empty = true;
        for &Change { cell, direction, lines, threats } in &self.changes[changes..] {
            let state = &mut self.cells[usize::from(cell)];
            state.lines[usize::from(direction % 4)] = lines;
            state.threats = threats;
        }
        self.changes.truncate(changes);
        for cell in self.near.drain(near..) {
            self.cells[cell].is_near = false;
        }
        self.sharp[0].truncate(sharp[0]);
        self.sharp[1].truncate(sharp[1]);
    }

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
            // The block has made a four too. The sequence continues only if blocking that four makes another.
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
