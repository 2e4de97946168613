//! Information-set Monte Carlo tree search (Cowling, Powley and Whitehouse, 2012).
//!
//! Each iteration deals the hidden tiles afresh, walks down one shared tree by the moves that this
//! deal allows, plays safe moves at random to the end, and credits each move with its own seat's result.

use arrayvec::ArrayVec;
use turnstone_sdk::rand::{SeedableRng, rngs::Xoshiro256PlusPlus};
use turnstone_sdk::tsuro::{HAND, Move, Tsuro};
use turnstone_sdk::{Agent, Analysis, Start, Turn};

use super::fast::{Deal, Deck, OrientedTile};
use super::position::Shares;

const EXPLORATION: f32 = 0.4;
/// A move gets replies of its own after this many playouts.
const EXPAND_AFTER: f32 = 2.0;
/// The tree stops growing at about 100 MB.
const MAX_EDGES: usize = 1_500_000;
/// Iterations between looks at the clock.
const BATCH: u64 = 32;

pub(crate) struct Mcts {
    deck: Deck,
    rng: Xoshiro256PlusPlus,
    edges: usize,
    depth: usize,
}

/// A move in the tree.
struct Edge {
    oriented: &'static OrientedTile,
    visits: f32,
    /// In how many deals the move could have been played. This stands in for its parent's visits.
    availability: f32,
    reward: f32,
    replies: Vec<Edge>,
}

impl Edge {
    fn mean(&self) -> f32 {
        self.reward / self.visits
    }

    fn upper_bound(&self) -> f32 {
        self.mean() + EXPLORATION * (self.availability.ln() / self.visits).sqrt()
    }
}

impl Agent for Mcts {
    type Game = Tsuro;

    fn new(start: &Start<Tsuro>) -> Self {
        let rng = Xoshiro256PlusPlus::from_rng(&mut start.rng());
        Self { deck: Deck::new(start.setup), rng, edges: 0, depth: 0 }
    }

    fn choose(&mut self, turn: &Turn<Tsuro>) -> Move {
        let seen = Deal::from_view(&self.deck, turn.view, turn.seat.index());
        let mut deal = seen.clone();
        let mut root = Vec::new();
        self.edges = 0;
        self.depth = 0;
        loop {
            for _ in 0..BATCH {
                deal.sample(&seen, &mut self.rng);
                self.iterate(&mut root, &mut deal, 1);
            }
            root.sort_by(|a, b| b.visits.total_cmp(&a.visits));
            turn.propose(self.deck.choice(&turn.view.hand, root[0].oriented));
            if turn.budget.spend(BATCH) || is_settled(&root, turn.budget.share_spent()) {
                break;
            }
        }
        let valued =
            |edge: &Edge| (self.deck.choice(&turn.view.hand, edge.oriented), edge.mean().into());
        let mut analysis = Analysis::new(Vec::new(), self.depth, turn.budget.nodes_spent());
        analysis.moves = root.iter().map(valued).collect();
        turn.report(&analysis);
        analysis.moves[0].0
    }
}

/// Whether the most visited move would stay so even if the next got all the visits that are to come.
fn is_settled(root: &[Edge], share_spent: f64) -> bool {
    let [first, second, ..] = root else { return true };
    let so_far: f32 = root.iter().map(|edge| edge.visits).sum();
    first.visits - second.visits > so_far * (1.0 / share_spent as f32 - 1.0)
}

impl Mcts {
    fn iterate(&mut self, edges: &mut Vec<Edge>, deal: &mut Deal, depth: usize) -> Shares {
        self.depth = self.depth.max(depth);
        let mover = deal.round.mover();
        let edge = self.select(edges, deal);
        deal.play(edge.oriented, &mut self.rng);
        let grows = edge.visits >= EXPAND_AFTER && self.edges < MAX_EDGES;
        let shares = if deal.round.winners.is_none() && (grows || !edge.replies.is_empty()) {
            self.iterate(&mut edge.replies, deal, depth + 1)
        } else {
            deal.playout(&mut self.rng)
        };
        edge.visits += 1.0;
        edge.reward += shares[mover];
        shares
    }

    /// A move that has never been tried, if this deal has one, and else the most promising.
    fn select<'a>(&mut self, edges: &'a mut Vec<Edge>, deal: &Deal) -> &'a mut Edge {
        let mut untried = sensible_moves(deal);
        let hand = &deal.hands[deal.round.mover()];
        let mut best = (0, f32::MIN);
        for (index, edge) in
            edges.iter_mut().enumerate().filter(|(_, edge)| hand.contains(&edge.oriented.kind))
        {
            if let Some(place) = untried.iter().position(|&oriented| oriented == edge.oriented) {
                untried.swap_remove(place);
                edge.availability += 1.0;
                let bound = edge.upper_bound();
                if bound > best.1 {
                    best = (index, bound);
                }
            }
        }
        if let Some(&oriented) = untried.first() {
            best.0 = edges.len();
            edges.push(Edge {
                oriented,
                visits: 0.0,
                availability: 1.0,
                reward: 0.0,
                replies: Vec::new(),
            });
            self.edges += 1;
        }
        &mut edges[best.0]
    }
}

/// The mover's different moves, less those that lose at once while another does not.
fn sensible_moves(deal: &Deal) -> ArrayVec<&'static OrientedTile, { 4 * HAND }> {
    let mover = deal.round.mover();
    let hand = &deal.hands[mover];
    let kinds = hand.iter().enumerate().filter(|(index, kind)| !hand[..*index].contains(kind));
    let all = kinds.flat_map(|(_, kind)| kind.orientations());
    let kept: ArrayVec<_, _> =
        all.clone().filter(|oriented| !deal.board.loses(mover, oriented)).collect();
    if kept.is_empty() { all.collect() } else { kept }
}
