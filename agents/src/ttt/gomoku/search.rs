//! Alpha-beta, which looks deep at the moves that the network favours and hardly at the rest.

use std::sync::Arc;

use super::line::FOUR;
use super::network::{Evaluator, Network, evaluate, score_moves};
use super::position::{Cell, Position, Situation};
use crate::ttt::node_counter::{NodeCounter, Stop};
use crate::ttt::variety::Variety;

/// A win scores this, less the marks that are then on the board. So a position's score is the same from any root.
const WIN: i32 = 30_000;
/// A score beyond this is a win or a loss.
pub(super) const DECIDED: i32 = WIN - 11_000;
const MAX_PLIES: usize = 120;
/// Each iteration first looks for the score within this of the last one's.
const ASPIRATION: i32 = 60;

// The numbers below were tuned together, by games between copies that differed in them. Depths are in plies.

/// The moves are not searched if the evaluation is above the window by this much for each ply that
/// is left; or by this much, under a threat; or below it by this much.
const LEAD_PER_PLY: f32 = 32.0;
const THREATENED_LEAD_PER_PLY: f32 = 102.0;
const DEFICIT_PER_PLY: f32 = 105.0;
/// Those margins count this many plies more than are left.
const MARGIN_PLIES: f32 = 1.5;
/// The depth that a four takes up, and a reply to a threat. Any other move takes 1, and a forced block none.
const FOUR_DEPTH: f32 = 0.8;
const DEFENCE_DEPTH: f32 = 0.4;
/// Under a threat, the search continues until the depth is down to this.
const THREATENED_LEAF: f32 = -0.4;
/// A move's depth is reduced by this much for each unit of the network's doubt in it, and by this much
/// times the root of its rank. On the main line the reduction is scaled down.
const DOUBT_REDUCTION: f32 = 0.3;
const RANK_REDUCTION: f32 = 0.8;
const MAIN_LINE_SCALE: f32 = 0.7;
/// A move is skipped if its reduction is more than this, and this share of the depth.
const MOST_REDUCTION: f32 = 1.3;
const MOST_REDUCTION_SHARE: f32 = 0.5;
/// A score in the table serves for a search that is this much deeper.
const TABLE_SLACK: f32 = 0.4;

/// The scores that matter: one at or below `alpha` is too poor, and one at or above `beta` too good.
#[derive(Clone, Copy)]
struct Window {
    alpha: i32,
    beta: i32,
}

impl Window {
    const FULL: Self = Self { alpha: -WIN, beta: WIN };

    /// The window that asks only whether a score is above `alpha`.
    fn above(alpha: i32) -> Self {
        Self { alpha, beta: alpha + 1 }
    }

    fn is_narrow(self) -> bool {
        self.beta == self.alpha + 1
    }

    fn for_other_side(self) -> Self {
        Self { alpha: -self.beta, beta: -self.alpha }
    }
}

/// What is known of a position before its moves are tried.
#[derive(Clone, Copy)]
struct Node {
    depth: f32,
    evaluation: i32,
    is_threatened: bool,
    remembered: Option<Cell>,
}

/// The best move so far, its score, and the depth of the last iteration.
#[derive(Clone, Copy, Debug)]
pub struct Best {
    pub cell: Cell,
    pub score: i32,
    pub(super) depth: usize,
}

pub struct Search {
    pub position: Position,
    evaluator: Evaluator,
    pub(super) table: Table,
    pub(super) variety: Variety,
    ply: usize,

    /// The last move to be found best at the root, and its score.
    root_best: Option<(Cell, i32)>,
    /// Room to work in.
    cells: Vec<Cell>,
    spare_lists: Vec<Vec<(Cell, f32)>>,
}

impl Search {
    pub fn new(position: Position, network: Arc<Network>, table: Table) -> Self {
        Self {
            evaluator: Evaluator::new(network, &position),
            position,
            table,
            variety: Variety::default(),
            ply: 0,
            root_best: None,
            cells: Vec::new(),
            spare_lists: Vec::new(),
        }
    }

    /// Searches deeper and deeper, and tells `propose` of each best move. The board must have an empty cell.
    pub fn run(
        &mut self,
        counter: &mut NodeCounter,
        mut propose: impl FnMut(&Position, Cell),
    ) -> Best {
        let (cell, is_forced) = match self.position.situation() {
            Situation::Win(cell, plies) => {
                return Best { cell, score: self.win_in(plies), depth: plies };
            }
            Situation::Loss(cell) => return Best { cell, score: -self.win_in(2), depth: 2 },
            Situation::Block(cell) => (cell, true),
            situation => (self.likeliest_move(situation == Situation::Threatened), false),
        };
        let mut best =
            Best { cell, score: evaluate(&mut self.evaluator, &mut self.position), depth: 0 };
        self.root_best = None;
        propose(&self.position, cell);
        let mut last_depth = if is_forced { 8 } else { MAX_PLIES / 2 };
        while best.depth < last_depth {
            let score = self.iterate(best, counter);
            if let Some((cell, score)) = self.root_best {
                best = Best { cell, score, ..best };
                propose(&self.position, cell);
            }
            let Ok(score) = score else { break };
            best = Best { score, depth: best.depth + 1, ..best };
            // A few more iterations may find a quicker win, or a way out of a loss.
            if score.abs() > DECIDED {
                last_depth = last_depth.min(best.depth + 4);
            } else if !is_forced {
                last_depth = MAX_PLIES / 2;
            }
        }
        best
    }

    fn likeliest_move(&mut self, is_threatened: bool) -> Cell {
        let mut moves = self.scored_moves(is_threatened);
        if moves.is_empty() {
            moves = self.scored_moves(false);
        }
        take_best(&mut moves).map_or(self.position.centre(), |(cell, _)| cell)
    }

    /// Searches one ply deeper than `last`.
    fn iterate(&mut self, last: Best, counter: &mut NodeCounter) -> Result<i32, Stop> {
        let mut margin = ASPIRATION;
        let mut window = Window { alpha: last.score - margin, beta: last.score + margin };
        if last.depth < 4 || last.score.abs() > DECIDED {
            window = Window::FULL;
        }
        loop {
            let score = self.negamax(window, last.depth as f32 + 1.0, counter)?;
            margin *= 3;
            match score {
                _ if score <= window.alpha => window.alpha = (score - margin).max(-WIN),
                _ if score >= window.beta => window.beta = (score + margin).min(WIN),
                _ => return Ok(score),
            }
        }
    }

    fn win_in(&self, plies: usize) -> i32 {
        WIN - (self.position.played.len() + plies) as i32
    }

    /// The mover's score after it marks `cell`.
    fn after(
        &mut self,
        cell: Cell,
        window: Window,
        depth: f32,
        counter: &mut NodeCounter,
    ) -> Result<i32, Stop> {
        self.position.place(cell);
        self.ply += 1;
        let score = self.negamax(window.for_other_side(), depth, counter);
        self.ply -= 1;
        self.position.undo();
        Ok(-score?)
    }

    /// The score for the mover. If it is outside the window, it is only a bound.
    fn negamax(
        &mut self,
        window: Window,
        depth: f32,
        counter: &mut NodeCounter,
    ) -> Result<i32, Stop> {
        counter.count(1)?;
        let is_threatened = match self.position.situation() {
            Situation::Win(_, plies) => return Ok(self.win_in(plies)),
            Situation::Loss(_) => return Ok(-self.win_in(2)),
            _ if self.position.is_full() || self.ply >= MAX_PLIES => return Ok(0),
            Situation::Block(cell) => return self.after(cell, window, depth, counter),
            situation => situation == Situation::Threatened,
        };
        // No win from here could be quicker than one that is known.
        if self.win_in(3) <= window.alpha && self.ply > 0 {
            return Ok(window.alpha);
        }
        let key = self.position.key;
        let entry = self.table.get(key);
        if let Some(entry) = entry.filter(|_| window.is_narrow()) {
            let (least, most) = (i32::from(entry.least), i32::from(entry.most));
            let is_deep_enough = entry.depth >= depth - TABLE_SLACK;
            if least >= window.beta && (is_deep_enough || least > DECIDED) {
                return Ok(least);
            }
            if most <= window.alpha && (is_deep_enough || most < -DECIDED) {
                return Ok(most);
            }
        }
        let evaluation = match entry {
            Some(entry) => entry.evaluation.into(),
            None => evaluate(&mut self.evaluator, &mut self.position) + self.variety.nudge(key),
        };
        let remembered =
            entry.and_then(Entry::best).filter(|&cell| self.position.cells[cell].is_empty);
        let node = Node { depth, evaluation, is_threatened, remembered };
        if self.ply > 0
            && let Some(score) = self.cut_short(node, window, counter)?
        {
            return Ok(score);
        }
        let (score, best) = self.try_moves(node, window, counter)?;
        let least = if score > window.alpha { score } else { -WIN };
        let most = if score < window.beta { score } else { WIN };
        self.table.put(key, Entry::new([least, most, evaluation], depth, best.or(remembered)));
        Ok(score)
    }

    /// A score with no search of the moves: at a leaf, or where the evaluation is far outside the window.
    fn cut_short(
        &mut self,
        node: Node,
        window: Window,
        counter: &mut NodeCounter,
    ) -> Result<Option<i32>, Stop> {
        let Node { depth, evaluation, is_threatened, .. } = node;
        let is_leaf = depth <= if is_threatened { THREATENED_LEAF } else { 0.0 };
        let may_guess = window.is_narrow() && window.alpha.abs() < DECIDED;
        let margin = |per_ply: f32| (per_ply * (depth.max(0.0) + MARGIN_PLIES)) as i32;
        let lead = evaluation - window.beta;
        if (is_leaf && lead >= 0)
            || (may_guess
                && lead
                    >= margin(if is_threatened { THREATENED_LEAD_PER_PLY } else { LEAD_PER_PLY }))
        {
            return Ok(Some(evaluation));
        }
        if is_leaf || (may_guess && -lead > margin(DEFICIT_PER_PLY)) {
            return Ok(Some(
                self.position.win_by_fours(counter)?.map_or(evaluation, |plies| self.win_in(plies)),
            ));
        }
        Ok(None)
    }

    fn scored_moves(&mut self, is_threatened: bool) -> Vec<(Cell, f32)> {
        self.cells.clear();
        if is_threatened {
            self.position.add_defences(&mut self.cells);
        } else {
            self.cells.extend(self.position.near_cells());
        }
        let mut moves = self.spare_lists.pop().unwrap_or_default();
        moves.clear();
        score_moves(&mut self.evaluator, &mut self.position, &self.cells, &mut moves);
        moves
    }

    /// The best score among the moves, and the move if it is above `alpha`.
    fn try_moves(
        &mut self,
        node: Node,
        mut window: Window,
        counter: &mut NodeCounter,
    ) -> Result<(i32, Option<Cell>), Stop> {
        let mut moves = self.scored_moves(node.is_threatened);
        if moves.is_empty() {
            return Ok((if node.is_threatened { -self.win_in(4) } else { 0 }, None));
        }
        let mut likeliest = f32::MIN;
        for (cell, promise) in &mut moves {
            likeliest = likeliest.max(*promise);
            if Some(*cell) == node.remembered {
                *promise = f32::MAX;
            }
        }
        let (mut best_score, mut best) = (-WIN, None);
        let mut rank = 0_usize;
        while let Some((cell, promise)) = take_best(&mut moves) {
            let doubt = (likeliest - promise).max(0.0);
            let reduction = DOUBT_REDUCTION * doubt + RANK_REDUCTION * (rank as f32).sqrt();

            let is_unlikely = reduction > MOST_REDUCTION + MOST_REDUCTION_SHARE * node.depth;
            // While every move so far loses, none may be skipped.
            if is_unlikely && best_score > -DECIDED && self.ply > 0 && !node.is_threatened {
                break;
            }
            let is_four = self.position.cells[cell].threats[self.position.mover as usize] >= FOUR;
            let cost = match (is_four, node.is_threatened) {
                (true, _) => FOUR_DEPTH,
                (_, true) => DEFENCE_DEPTH,
                _ => 1.0,
            };
            let depth = node.depth - cost;
            let mut score = window.alpha + 1;
            if rank > 0 {
                let reduction =
                    if window.is_narrow() { reduction } else { reduction * MAIN_LINE_SCALE };
                score =
                    self.after(cell, Window::above(window.alpha), depth - reduction, counter)?;
            }
            if score > window.alpha {
                score = self.after(cell, window, depth, counter)?;
            }
            best_score = best_score.max(score);
            if score > window.alpha {
                best = Some(cell);
                window.alpha = score;
                if self.ply == 0 {
                    self.root_best = Some((cell, score));
                }
            }
            if score >= window.beta {
                break;
            }
            rank += 1;
        }
        self.spare_lists.push(moves);
        Ok((best_score, best))
    }
}

/// Most nodes try only a few moves, so to pick them one by one is quicker than to sort them.
fn take_best(moves: &mut Vec<(Cell, f32)>) -> Option<(Cell, f32)> {
    let mut best = (0, moves.first()?.1);
    for (index, &(_, promise)) in moves.iter().enumerate() {
        if promise > best.1 {
            best = (index, promise);
        }
    }
    Some(moves.swap_remove(best.0))
}

/// A position's score is known to lie from `least` to `most`, by a search of `depth`.
#[derive(Clone, Copy, Default)]
pub(super) struct Entry {
    check: u32,
    pub(super) least: i16,
    pub(super) most: i16,
    pub(super) depth: f32,
    /// The network's own score.
    pub(super) evaluation: i16,
    /// The best move, or 0, which is on the border.
    best: u16,
}

impl Entry {
    pub(super) fn new([least, most, evaluation]: [i32; 3], depth: f32, best: Option<Cell>) -> Self {
        let best = best.unwrap_or(0) as u16;
        Self {
            check: 0,
            least: least as i16,
            most: most as i16,
            depth,
            evaluation: evaluation as i16,
            best,
        }
    }

    pub(super) fn best(self) -> Option<Cell> {
        (self.best > 0).then_some(self.best.into())
    }
}

pub struct Table(Vec<Entry>);

impl Table {
    /// A table with room for about this many positions.
    pub fn new(positions: usize) -> Self {
        Self(vec![Entry::default(); positions.next_power_of_two()])
    }

    /// A key's place, and the part of it that tells keys at one place apart, which is never 0.
    fn locate(&self, key: u64) -> (usize, u32) {
        (key as usize & (self.0.len() - 1), (key >> 32) as u32 | 1)
    }

    pub(super) fn get(&self, key: u64) -> Option<Entry> {
        let (place, check) = self.locate(key);
        Some(self.0[place]).filter(|entry| entry.check == check)
    }

    /// Keeps `entry`, unless the same position has one from a much deeper search.
    pub(super) fn put(&mut self, key: u64, entry: Entry) {
        let (place, check) = self.locate(key);
        let old = &mut self.0[place];
        if old.check != check || old.depth <= entry.depth + 2.0 {
            *old = Entry { check, ..entry };
        }
    }
}
