//! Shows that a side cannot win, by searching a simpler game in which only its lines count.
//!
//! If Breaker can spoil all of Maker's lines without any threat of its own, it can do so in the real
//! game too. The converse is false, so a failure here proves nothing.

use multiversion::multiversion;
use turnstone_sdk::ttt::Mark;

use super::CutOffs;
use super::gaps::{Cells, Gaps};
use super::pairing::pairing;
use crate::ttt::grid::Grid;
use crate::ttt::node_counter::{NodeCounter, Stop};
use crate::ttt::transposition::TranspositionTable;

/// Breaker looks for a pairing after this many of its moves, and failing that searches a few of them.
/// Missing a defence is safe.
const PAIRING_TRIES: usize = 12;
const SEARCH_TRIES: usize = 3;
/// A node here costs about as much as this many in the real game.
const COST: u64 = 4;

/// If Breaker holds, its *zone*: it would still hold if Maker had every cell outside these.
pub(super) type Defence = Option<Cells>;

pub(super) struct Breaker {
    table: TranspositionTable<Defence>,
    cut_offs: CutOffs,
}

impl Breaker {
    pub(super) fn new(cut_offs: CutOffs) -> Self {
        Self { table: TranspositionTable::new(), cut_offs }
    }

    /// `maker`'s lines, if this search can be tried on them.
    pub(super) fn gaps(&self, grid: &Grid, maker: Mark) -> Option<Gaps> {
        if self.cut_offs.breaker { Gaps::of(grid, maker) } else { None }
    }

    #[inline(always)]
    fn pairing(&self, gaps: &Gaps) -> Defence {
        if self.cut_offs.pairing { pairing(gaps) } else { None }
    }

    fn remember(&mut self, key: u64, defence: Defence) {
        if self.cut_offs.table {
            self.table.put(key, defence);
        }
    }

    pub(super) fn holds(
        &mut self,
        gaps: Gaps,
        makers_turn: bool,
        counter: &mut NodeCounter,
    ) -> Result<bool, Stop> {
        let defence =
            if makers_turn { attack(self, gaps, counter) } else { defend(self, gaps, counter) };
        Ok(defence?.is_some())
    }
}

// `attack` and `defend` count bits all the time, which older processors cannot do in one step, so each is compiled twice.

/// Maker is to move, and Breaker needs an answer to everything.
#[multiversion(targets("x86_64+avx2+bmi1+bmi2+popcnt"))]
pub(super) fn attack(
    breaker: &mut Breaker,
    mut gaps: Gaps,
    counter: &mut NodeCounter<'_>,
) -> Result<Defence, Stop> {
    counter.count(COST)?;
    let mut nearly = 0;
    for &line in gaps.0.iter().filter(|line| line.count_ones() <= 2) {
        // A last gap, or a fork.
        if line.count_ones() < 2
            || line & nearly != 0
                && gaps
                    .0
                    .iter()
                    .any(|&other| other.count_ones() == 2 && other != line && other & line != 0)
        {
            return Ok(None);
        }
        nearly |= line;
    }
    let (twins, crossings) = gaps.drop_twins();
    let key = gaps.key();
    if let Some(known) = breaker.table.get(key) {
        return Ok(known.map(|zone| zone | twins));
    }
    let is_harmless = breaker.cut_offs.bound && crossings.is_harmless();
    let at_once = breaker.pairing(&gaps).or(is_harmless.then_some(crossings.cells));
    let mut defence = at_once;
    if at_once.is_none() {
        let (moves, mut zone) = crossings.moves(&gaps);
        // An answer to one move is also an answer to every move outside its zone.
        let mut unanswered = Cells::MAX;
        for cell in moves {
            if unanswered >> cell & 1 == 1 || !breaker.cut_offs.zones {
                let Some(answer) = defend(breaker, gaps.made(cell), counter)? else {
                    breaker.remember(key, None);
                    return Ok(None);
                };
                unanswered &= answer;
                zone |= answer;
            }
        }
        defence = Some(zone);
    }
    breaker.remember(key, defence);
    Ok(defence.map(|zone| zone | twins))
}

/// Breaker is to move, and needs one move that holds.
#[multiversion(targets("x86_64+avx2+bmi1+bmi2+popcnt"))]
fn defend(
    breaker: &mut Breaker,
    mut gaps: Gaps,
    counter: &mut NodeCounter<'_>,
) -> Result<Defence, Stop> {
    let (twins, crossings) = gaps.drop_twins();
    let moves = match gaps.0.iter().min_by_key(|line| line.count_ones()) {
        None => return Ok(Some(twins)),
        Some(0) => return Ok(None),
        Some(line) if line.count_ones() == 1 => {
            [line.trailing_zeros() as usize].into_iter().collect()
        }
        Some(_) => crossings.moves(&gaps).0,
    };
    for &cell in moves.iter().take(PAIRING_TRIES) {
        counter.count(COST / 2)?;
        if let Some(zone) = breaker.pairing(&gaps.broken(cell)) {
            return Ok(Some(zone | twins | 1 << cell));
        }
    }
    for cell in moves.into_iter().take(SEARCH_TRIES) {
        if let Some(zone) = attack(breaker, gaps.broken(cell), counter)? {
            return Ok(Some(zone | twins | 1 << cell));
        }
    }
    Ok(None)
}
