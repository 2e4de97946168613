//! Shows that a side cannot win, by searching a simpler game in which only its lines count.
//!
//! If Breaker can spoil all of Maker's lines without any threat of its own, it can do so in the real
//! game too. The converse is false, so a failure here proves nothing.

use std::cmp::Reverse;

use arrayvec::ArrayVec;
use multiversion::multiversion;
use turnstone_sdk::ttt::Mark;

use super::CutOffs;
use super::gaps::{Cells, Crossings, Gaps, MAX_CELLS, danger_of};
use super::pairing::Matching;
use crate::bits::wide_bits;
use crate::ttt::grid::Grid;
use crate::ttt::node_counter::{NodeCounter, Stop};
use crate::ttt::threads::{Claims, SharedTable};

/// Breaker looks for a pairing after this many of its moves at first sight, and after this many once
/// the position is simplified. Failing that, it searches a few. Missing a defence is safe.
const QUICK_TRIES: usize = 6;
const PAIRING_TRIES: usize = 12;
const SEARCH_TRIES: usize = 6;
/// One point of [`Matching::difficulty`] offsets one part in this many of the best move's gain.
const PARTS_OF_GAIN: u32 = 18;
/// A node here costs about as much as this many in the real game.
const COST: u64 = 6;
/// An outcome that took this many nodes is kept where the flood of small ones cannot push it out.
const COSTLY: u64 = 5000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Defence {
    /// With its *zone*: Breaker would still hold if Maker had every cell outside these.
    Holds(Cells),
    /// With the cells that Maker's win used. An earlier move by Breaker elsewhere is unlikely to help.
    Fails(Cells),
}

impl Default for Defence {
    fn default() -> Self {
        Self::Fails(Cells::MAX)
    }
}

impl Defence {
    /// The same, where Breaker's defence needs `cells` too.
    fn needing(self, cells: Cells) -> Self {
        if let Self::Holds(zone) = self { Self::Holds(zone | cells) } else { self }
    }
}

pub(super) struct Breaker {
    costly: SharedTable<Defence>,
    cheap: SharedTable<Defence>,
    claims: Claims,
    cut_offs: CutOffs,
}

impl Breaker {
    pub(super) fn new(cut_offs: CutOffs) -> Self {
        Self {
            costly: SharedTable::new(1 << 20),
            cheap: SharedTable::new(1 << 22),
            claims: Claims::new(),
            cut_offs,
        }
    }

    /// `maker`'s lines, if this search can be tried on them.
    pub(super) fn gaps(&self, grid: &Grid, maker: Mark) -> Option<Gaps> {
        if self.cut_offs.breaker { Gaps::of(grid, maker) } else { None }
    }

    #[inline(always)]
    fn matching<'a>(&self, gaps: &'a Gaps) -> Option<Matching<'a>> {
        if self.cut_offs.pairing { Matching::of(gaps) } else { None }
    }

    pub(super) fn holds(
        &self,
        gaps: Gaps,
        makers_turn: bool,
        counter: &mut NodeCounter,
    ) -> Result<bool, Stop> {
        let outcome =
            if makers_turn { attack(self, gaps, counter) } else { defend(self, gaps, counter) };
        Ok(matches!(outcome?, Defence::Holds(_)))
    }
}

// These count bits all the time, which older processors cannot do in one step, so each is compiled twice.

/// Maker is to move, and Breaker needs an answer to everything.
#[multiversion(targets("x86_64+avx2+bmi1+bmi2+popcnt"))]
pub(super) fn attack(
    breaker: &Breaker,
    mut gaps: Gaps,
    counter: &mut NodeCounter<'_>,
) -> Result<Defence, Stop> {
    counter.count(COST)?;
    if let Some(cells) = gaps.quick_win() {
        return Ok(Defence::Fails(cells));
    }
    let (twins, crossings) = gaps.drop_twins();
    let key = gaps.key();
    if let Some(known) = breaker.costly.get(key).or_else(|| breaker.cheap.get(key)) {
        return Ok(known.needing(twins));
    }
    let matching = breaker.matching(&gaps);
    let is_harmless = breaker.cut_offs.bound && crossings.is_harmless();
    if let Some(zone) =
        matching.clone().and_then(Matching::pairing).or(is_harmless.then_some(crossings.cells))
    {
        return Ok(Defence::Holds(zone | twins));
    }
    let before = counter.nodes;
    let (moves, betters) = crossings.moves(&gaps);
    let mut outcome = Defence::Holds(betters);
    // An answer to one move is also an answer to every move outside its zone.
    let mut unanswered = Cells::MAX;
    for (cell, _claim) in breaker.claims.share(key, moves) {
        if unanswered >> cell & 1 == 0 && breaker.cut_offs.zones {
            continue;
        }
        counter.count(COST)?;
        let quick =
            matching.as_ref().and_then(|matching| quick_answer(&gaps, &crossings, matching, cell));
        match quick.map_or_else(
            || defend(breaker, gaps.made(cell), counter),
            |zone| Ok(Defence::Holds(zone)),
        )? {
            Defence::Holds(zone) => {
                unanswered &= zone;
                outcome = outcome.needing(zone);
            }
            Defence::Fails(cells) => {
                outcome = Defence::Fails(cells | 1 << cell);
                break;
            }
        }
    }
    if breaker.cut_offs.table {
        let table = if counter.nodes - before > COSTLY { &breaker.costly } else { &breaker.cheap };
        table.put(key, outcome);
    }
    Ok(outcome.needing(twins))
}

/// The zone of a reply to Maker's `cell` after which there is a pairing. Most moves have such a reply.
#[multiversion(targets("x86_64+avx2+bmi1+bmi2+popcnt"))]
pub(super) fn quick_answer(
    gaps: &Gaps,
    crossings: &Crossings,
    matching: &Matching<'_>,
    cell: usize,
) -> Option<Cells> {
    let matching = matching.made(cell)?;
    let mut danger = crossings.danger;
    for line in wide_bits(crossings.lines[cell]).map(|index| gaps.0[index]) {
        for other in wide_bits(line) {
            danger[other] += danger_of(line);
        }
    }
    let mut untried = crossings.cells & !(1 << cell);
    for _ in 0..QUICK_TRIES {
        let reply = wide_bits(untried).max_by_key(|&reply| danger[reply])?;
        untried ^= 1 << reply;
        if let Some(zone) = matching.broken(reply, crossings.lines[reply]).pairing() {
            return Some(zone | 1 << reply);
        }
    }
    None
}

/// Breaker is to move, and needs one move that holds.
#[multiversion(targets("x86_64+avx2+bmi1+bmi2+popcnt"))]
fn defend(
    breaker: &Breaker,
    mut gaps: Gaps,
    counter: &mut NodeCounter<'_>,
) -> Result<Defence, Stop> {
    let (twins, crossings) = gaps.drop_twins();
    let mut moves: ArrayVec<usize, MAX_CELLS> =
        match gaps.0.iter().min_by_key(|line| line.count_ones()) {
            None => return Ok(Defence::Holds(twins)),
            Some(0) => return Ok(Defence::Fails(0)),
            Some(&line) if line.count_ones() == 1 => wide_bits(line).collect(),
            Some(_) => crossings.moves(&gaps).0,
        };
    let gains = gaps.gains();
    moves.sort_by_key(|&cell| Reverse(gains[cell]));
    if let Some(matching) = breaker.matching(&gaps) {
        let (most, count) = (gains[moves[0]], moves.len().min(PAIRING_TRIES));
        let mut promise = [0; MAX_CELLS];
        for &cell in &moves[..count] {
            counter.count(COST / 2)?;
            let next = matching.broken(cell, crossings.lines[cell]);
            if let Some(zone) = next.clone().pairing() {
                return Ok(Defence::Holds(zone | twins | 1 << cell));
            }
            promise[cell] =
                i64::from(PARTS_OF_GAIN * gains[cell]) - i64::from(most * next.difficulty());
        }
        moves[..count].sort_by_key(|&cell| Reverse(promise[cell]));
    }
    let (mut hopeful, mut used) = (Cells::MAX, 0);
    for _ in 0..SEARCH_TRIES {
        let Some(&cell) = moves.iter().find(|&&cell| hopeful >> cell & 1 == 1) else { break };
        match attack(breaker, gaps.broken(cell), counter)? {
            Defence::Fails(cells) => {
                hopeful &= cells & !(1 << cell);
                used |= cells | 1 << cell;
            }
            holds => return Ok(holds.needing(twins | 1 << cell)),
        }
    }
    Ok(Defence::Fails(used))
}
