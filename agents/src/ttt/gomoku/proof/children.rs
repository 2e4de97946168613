//! Lists a position's moves, each with a guess at what it will cost to prove.

use std::collections::HashSet;

use super::zone::Zone;
use super::{Node, ProofSearch};
use crate::ttt::gomoku::position::Cell;
use crate::ttt::gomoku::tactics::Situation;
use crate::ttt::node_counter::{NodeCounter, Stop};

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

impl ProofSearch<'_> {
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

    pub(super) fn attacks(&mut self) -> Vec<Node> {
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
    pub(super) fn replies(&mut self, counter: &mut NodeCounter) -> Result<Option<Vec<Node>>, Stop> {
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
