//! The moves that an exact search must try, best first.

use std::cmp::Reverse;

use turnstone_sdk::ttt::Mark;

use super::CutOffs;
use crate::ttt::grid::{Cell, Grid};
use crate::ttt::tactics::ForcedMove;

/// What the mover is forced to do. With that cut-off switched off, it still takes a win.
pub(super) fn forced_move(grid: &Grid, mover: Mark, cut_offs: CutOffs) -> ForcedMove {
    match grid.forced_move(mover) {
        ForcedMove::Block(_) | ForcedMove::Lose(_) if !cut_offs.forced => ForcedMove::Free,
        forced => forced,
    }
}

/// The moves worth trying, for a mover that has no win and nothing to block. If any move keeps the
/// position's value, one of these does. None is left if the other side has a fork that cannot be stopped.
pub(super) fn worthwhile(grid: &Grid, mover: Mark, attacker: Mark, cut_offs: CutOffs) -> Vec<Cell> {
    let is_cut = |cell| {
        (cut_offs.dead && weight(grid, cell) == 0)
            || (cut_offs.dominated && is_dominated(grid, cell))
    };
    let defences = if cut_offs.forced { grid.defences(mover) } else { None };
    let mut moves =
        defences.unwrap_or_else(|| grid.empty_cells().filter(|&cell| !is_cut(cell)).collect());
    // Both sides look first at the lines of the one whose win is in question.
    let move_priority = |&cell: &Cell| {
        let (attack, defence) = (grid.tally(cell, attacker), grid.tally(cell, attacker.other()));
        // A cell that leaves several lines two marks short is the start of a fork.
        let sharp = (4 * attack.lacking(3).saturating_sub(1)) << grid.k.min(20).saturating_sub(4);
        let score = 3 * (attack.weight() as usize + sharp) + 2 * defence.weight() as usize;
        (Reverse(score), grid.off_centre(cell))
    };
    if cut_offs.ordering {
        moves.sort_by_cached_key(move_priority);
    }
    moves
}

/// The weight of both sides' live lines through a cell. It is 0 for a *dead* cell, which is on none.
/// An extra mark never hurts, so that is as bad as a pass.
fn weight(grid: &Grid, cell: Cell) -> u32 {
    grid.tally(cell, Mark::X).weight() + grid.tally(cell, Mark::O).weight()
}

/// Whether another empty cell lies on every live line through this one, and so does all that it does.
/// Of two cells on just the same lines, the first is kept.
fn is_dominated(grid: &Grid, cell: Cell) -> bool {
    let is_live = |&direction: &usize| {
        [Mark::X, Mark::O].iter().any(|&side| grid.tallies(cell, side)[direction].weight() > 0)
    };
    let mut directions = (0..4).filter(is_live);
    // Lines in two directions meet in this cell alone.
    let (Some(direction), None) = (directions.next(), directions.next()) else { return false };
    let through = grid.lines_through(cell, direction);
    let mut starts = grid
        .lines(&through, direction)
        .filter(|(_, counts)| counts.contains(&0))
        .map(|(place, _)| place);
    let Some(first) = starts.next() else { return false };
    let shared = (starts.last().unwrap_or(first)..first + grid.k).map(|place| through.cell(place));
    let rank = |cell| (weight(grid, cell), Reverse(cell));
    shared.filter(|&other| grid.mark(other).is_none()).any(|other| rank(other) > rank(cell))
}
