//! Proves a win at five in a row, by proof-number search.
//!
//! The network picks the attacker's moves, and estimates the cost of proving each position. A poor estimate
//! can make a proof slow, but never wrong. The search tries every reply of the defender, except for replies
//! outside the *zone* of a known win. A zone is the set of cells on which a defender's mark could stop that win.

mod forcing;

#[cfg(test)]
mod tests;

use std::collections::HashSet;

use turnstone_sdk::ttt::{Board, Mark, Move};

use self::forcing::Forcing;
use super::Gomoku;
use super::network::Network;
use super::position::{Cell, Position, Situation};
use super::search::{Search, Table};
use crate::ttt::lookahead::share;
use crate::ttt::node_counter::{NodeCounter, Stop};
use crate::ttt::threads::{Claims, SharedTable};
use crate::ttt::transposition::{Keys, TranspositionTable, mark_key};
use forcing::{MOST_SIZE, Zone};

/// The attacker's moves that are kept for a position.
const WIDTH: usize = 10;
/// Costs are in nodes. Any position takes this many, and one with no forcing win this many.
const LEAST_COST: f32 = 30.0;
const LEAST_QUIET_COST: f32 = 1200.0;
/// The logarithm of a move's first cost rises by this for each unit of doubt. A hint's is this share of the usual.
const DOUBT_COST: f32 = 0.8;
const HINT_COST: f32 = 0.3;
/// This many of the likeliest replies are evaluated. Each other is taken to cost this share of the cheapest of those.
const EVALUATED_REPLIES: usize = 12;
const UNLIKELY_COST: f32 = 0.1;
/// The patience of the search for a forcing win after a pass, where a win saves most.
const PATIENCE_AFTER_PASS: f32 = 4.0;

/// A proof is looked for only if a search of this many nodes gives one side this chance.
const FIRST_LOOK: u64 = 5000;
const LEAST_CHANCE: f64 = 0.7;
/// With more nodes than this in its tree, a thread forgets each branch that it leaves.
const MOST_NODES: usize = 1 << 20;
/// A search for a forcing win has this many nodes, and this patience.
const FORCING_NODES: u64 = 3000;
const PATIENCE: f32 = 2.0;
/// The attacker stays with a move until it looks this many times as dear as the next.
const STUBBORNNESS: f32 = 2.0;

/// What the threads share.
pub(in crate::ttt) struct Proofs {
    /// The positions that the attacker, to move, is known to win, though not by forcing moves alone.
    won: SharedTable<()>,
    claims: Claims,
}

impl Proofs {
    pub(in crate::ttt) fn suit(size: usize, k: usize) -> bool {
        Gomoku::suits(size, k) && size <= MOST_SIZE
    }

    pub(in crate::ttt) fn new() -> Self {
        Self { won: SharedTable::new(1 << 23), claims: Claims::new() }
    }
}

/// A position that is not yet proven.
#[derive(Default)]
struct Node {
    /// The move that led to it.
    cell: Cell,
    /// A guess at the nodes that its proof will still take. It is infinite if none is to be had.
    cost: f32,
    /// The attacker's likely moves, or the defender's replies that are still to be beaten. `None` until the first visit.
    children: Option<Vec<Node>>,
}

impl Node {
    fn size(&self) -> usize {
        1 + self.children.iter().flatten().map(Self::size).sum::<usize>()
    }
}

/// One thread's search.
pub(in crate::ttt) struct ProofSearch<'a> {
    proofs: &'a Proofs,
    forcing: Forcing,
    size: usize,
    attacker: Mark,
    keys: Keys,
    root: Node,
    /// The best move at the root, by the first look.
    first_choice: Cell,
    /// The attacker's moves that have won, by its marks before them.
    hints: TranspositionTable<u16>,
    nodes: usize,
}

impl<'a> ProofSearch<'a> {
    /// A search for the win of the side that looks well ahead, if one does. The game must not be over.
    pub(in crate::ttt) fn new(
        proofs: &'a Proofs,
        board: &Board,
        mover: Mark,
        counter: &mut NodeCounter,
    ) -> Option<Self> {
        // There is nothing to evaluate yet, and only the first to move can win.
        if board.free() == board.size() * board.size() {
            return Some(Self::for_win_of(mover, proofs, board, mover));
        }
        let mut search =
            Search::new(Position::of(board, mover), Network::trained(), Table::new(1 << 12));
        let best = counter.within(FIRST_LOOK, |counter| search.run(counter, |_, _| {}));
        let attacker = if best.score > 0 { mover } else { mover.other() };
        (share(best.score.abs()) >= LEAST_CHANCE).then(|| Self {
            first_choice: best.cell,
            ..Self::for_win_of(attacker, proofs, board, mover)
        })
    }

    fn for_win_of(attacker: Mark, proofs: &'a Proofs, board: &Board, mover: Mark) -> Self {
        let marks = board.cells().filter_map(|(choice, mark)| Some((choice, mark?)));
        let position = Position::of(board, mover);
        Self {
            proofs,
            first_choice: position.centre(),
            forcing: Forcing::new(position),
            size: board.size(),
            attacker,
            keys: marks.fold(Keys::default(), |keys, (choice, mark)| {
                keys.with_move(board.size(), choice, mark)
            }),
            root: Node::default(),
            hints: TranspositionTable::up_to(1 << 18),
            nodes: 0,
        }
    }

    /// Continues from where it was stopped. It gives the winner and the mover's best move, or `None` if it has given up.
    pub(in crate::ttt) fn resume(
        &mut self,
        counter: &mut NodeCounter,
    ) -> Result<Option<(Mark, Move)>, Stop> {
        let mut root = std::mem::take(&mut self.root);
        let is_attacking = self.forcing.position.mover == self.attacker;
        let best = if is_attacking {
            self.choose_attack(&mut root, f32::MAX, counter)
        } else {
            self.beat_replies(&mut root, f32::MAX, counter)
                .map(|is_won| is_won.then_some(self.first_choice))
        };
        self.root = root;
        Ok(best?.map(|cell| (self.attacker, self.forcing.position.choice(cell))))
    }

    fn keys_after(&self, cell: Cell) -> Keys {
        let position = &self.forcing.position;
        self.keys.with_move(self.size, position.choice(cell), position.mover)
    }

    /// Marks `cell` for the mover, does `work`, and takes the move back.
    fn after<T>(&mut self, cell: Cell, work: impl FnOnce(&mut Self) -> T) -> T {
        let before = (self.keys, self.forcing.attack_key);
        self.keys = self.keys_after(cell);
        if self.forcing.position.mover == self.attacker {
            self.forcing.attack_key ^= mark_key(cell, self.attacker);
        }
        self.forcing.position.place(cell);
        let done = work(self);
        self.forcing.position.undo();
        (self.keys, self.forcing.attack_key) = before;
        done
    }

    fn forcing_win(
        &mut self,
        patience: f32,
        counter: &mut NodeCounter,
    ) -> Result<Option<Zone>, Stop> {
        let zone = counter.within(FORCING_NODES, |counter| self.forcing.attack(patience, counter));
        counter.count(0)?;
        Ok(zone.unwrap_or(None))
    }

    /// Works on a position with the attacker to move, until it is won or its cost is above `limit`.
    fn attack(
        &mut self,
        node: &mut Node,
        limit: f32,
        counter: &mut NodeCounter,
    ) -> Result<Option<Zone>, Stop> {
        let key = self.keys.canonical();
        if self.proofs.won.get(key).is_some() {
            return Ok(Some(Zone::EVERYWHERE));
        }
        if node.children.is_none()
            && let Some(zone) = self.forcing_win(PATIENCE, counter)?
        {
            return Ok(Some(zone));
        }
        let Some(cell) = self.choose_attack(node, limit, counter)? else { return Ok(None) };
        self.proofs.won.put(key, ());
        self.hints.put(self.forcing.attack_key, cell as u16);
        Ok(Some(Zone::EVERYWHERE))
    }

    /// The attacker needs one move that wins, and works on the one that looks cheapest.
    fn choose_attack(
        &mut self,
        node: &mut Node,
        limit: f32,
        counter: &mut NodeCounter,
    ) -> Result<Option<Cell>, Stop> {
        if let Situation::Win(cell, _) = self.forcing.position.situation() {
            return Ok(Some(cell));
        }
        counter.count(4)?;
        let children = node.children.get_or_insert_with(|| self.attacks());
        loop {
            children.sort_by(|one, other| one.cost.total_cmp(&other.cost));
            let cost = |rank: usize| children.get(rank).map_or(f32::INFINITY, |child| child.cost);
            node.cost = cost(0);
            if node.cost > limit {
                return Ok(None);
            }

            let limit = limit.min(STUBBORNNESS * cost(1));
            let child = &mut children[0];
            if self.after(child.cell, |search| search.beat_replies(child, limit, counter))? {
                return Ok(Some(child.cell));
            }
            if self.nodes > MOST_NODES {
                self.nodes -= child.size() - 1;
                child.children = None;
            }
        }
    }

    /// The defender is to move, and each reply must be beaten. The dearest comes first, as it is the likeliest to hold.
    fn beat_replies(
        &mut self,
        node: &mut Node,
        limit: f32,
        counter: &mut NodeCounter,
    ) -> Result<bool, Stop> {
        if node.children.is_none() {
            node.children = self.replies(counter)?;
        }
        let Some(children) = &mut node.children else {
            node.cost = f32::INFINITY;
            return Ok(false);
        };
        let (key, claims) = (self.keys.canonical(), &self.proofs.claims);
        loop {
            counter.count(1)?;
            node.cost = children.iter().map(|child| child.cost).sum();
            if node.cost > limit {
                return Ok(false);
            }
            let urgency =
                |child: &&mut Node| (!claims.is_claimed(key, child.cell), child.cost as u64);
            let Some(child) = children.iter_mut().rev().max_by_key(urgency) else {
                return Ok(true);
            };
            let (cell, _claim) = (child.cell, claims.claim(key, child.cell));
            // It always has room to do something, however the sum was rounded.
            let limit = (limit - node.cost + child.cost).max(1.01 * child.cost);
            let zone = self.after(cell, |search| search.attack(child, limit, counter))?;
            if let Some(zone) = zone {
                let is_beaten = |child: &mut Node| child.cell == cell || !zone.has(child.cell);
                self.nodes -=
                    children.extract_if(.., is_beaten).map(|child| child.size()).sum::<usize>();
            }
        }
    }

    /// What a position with the attacker to move may cost to prove.
    fn guess_cost(&mut self) -> f32 {
        match self.forcing.position.situation() {
            Situation::Win(..) => 1.0,
            Situation::Loss(_) => f32::INFINITY,
            Situation::Block(cell) => {
                self.after(cell, |search| cost_at(-search.forcing.log_odds()))
            }
            _ => cost_at(self.forcing.log_odds()),
        }
    }

    fn attacks(&mut self) -> Vec<Node> {
        let position = &self.forcing.position;
        let mut moves = Vec::new();
        match position.situation() {
            Situation::Block(cell) => moves.push(cell),
            Situation::Threatened => position.add_defences(&mut moves),
            Situation::Quiet if position.played.is_empty() => moves.push(position.centre()),
            Situation::Quiet => moves.extend(position.near_cells()),
            Situation::Win(..) | Situation::Loss(_) => {}
        }
        let least = self.guess_cost().max(LEAST_QUIET_COST);
        let hint = self.hints.get(self.forcing.attack_key).map(Cell::from);
        let mut seen = HashSet::new();
        let mut children = Vec::new();
        for (cell, doubt) in self.forcing.doubts(&moves) {
            let is_hint = Some(cell) == hint;
            if (children.len() < WIDTH || is_hint) && seen.insert(self.keys_after(cell).canonical())
            {
                let factor = if is_hint { HINT_COST } else { (DOUBT_COST * doubt).exp() };
                children.push(Node { cell, cost: least * factor, children: None });
            }
        }
        self.nodes += children.len();
        children
    }

    /// The defender's replies that are not beaten at once. `None` if it has won, or the board is full.
    fn replies(&mut self, counter: &mut NodeCounter) -> Result<Option<Vec<Node>>, Stop> {
        let position = &mut self.forcing.position;
        let (mut replies, mut least) = (Vec::new(), 0.0);
        match position.situation() {
            Situation::Win(..) => return Ok(None),
            _ if position.played.len() + 1 >= self.size * self.size => return Ok(None),
            Situation::Loss(_) => {}
            Situation::Block(cell) => replies.push(cell),
            Situation::Threatened => position.add_defences(&mut replies),
            Situation::Quiet => {
                // A reply outside the zone of the win that would follow a pass is no better than a pass.
                position.pass();
                let zone = self.forcing_win(PATIENCE_AFTER_PASS, counter);
                self.forcing.position.pass();
                let zone = zone?;
                if zone.is_none() {
                    least = LEAST_QUIET_COST;
                }
                let zone = zone.unwrap_or(Zone::EVERYWHERE);
                let cells = &self.forcing.position.cells;
                replies.extend(
                    (0..cells.len()).filter(|&cell| cells[cell].is_empty && zone.has(cell)),
                );
            }
        }
        counter.count(replies.len().min(EVALUATED_REPLIES) as u64 + replies.len() as u64 / 16)?;
        if self.keys.is_symmetric() {
            let mut seen = HashSet::new();
            replies.retain(|&cell| seen.insert(self.keys_after(cell).canonical()));
        }
        self.nodes += replies.len();

        let mut cheapest = f32::MAX;
        let mut children = Vec::with_capacity(replies.len());
        for (cell, _) in self.forcing.doubts(&replies) {
            let mut cost = LEAST_COST + UNLIKELY_COST * cheapest;
            if children.len() < EVALUATED_REPLIES {
                cost = self.after(cell, Self::guess_cost);
                cheapest = cheapest.min(cost);
            }
            children.push(Node { cell, cost: cost + least, children: None });
        }
        Ok(Some(children))
    }
}

/// The likelier the win, the shorter its proof.
fn cost_at(log_odds: f32) -> f32 {
    LEAST_COST + (17.0 - 1.7 * log_odds).exp()
}
