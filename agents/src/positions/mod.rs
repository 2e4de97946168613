//! Finds test positions. The search plays random games, and solves each game backward from its end for as
//! long as the solver can. It then chooses among the positions in which some moves are worse than others.

mod solver;

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use serde::Deserialize;
use serde_json::Value;
use turnstone_games::{DynGame, GameType, ParamMap, RuleError};
use turnstone_protocol::positions::{Moves, Playthrough, PositionLine, TestPosition};
use turnstone_sdk::rand::SeedableRng;
use turnstone_sdk::rand::rngs::Xoshiro256PlusPlus;
use turnstone_sdk::rand::seq::SliceRandom;
use turnstone_sdk::ttt::{self, Mark, notation};
use turnstone_sdk::{Actor, Seat};

pub use self::solver::{Proof, Unproved, solve_program};
use self::solver::{Solver, hash_of};

/// A wrong move must give up at least this share of the win. A closer call would test rounding.
const LEAST_LOSS: f64 = 0.02;
/// One position in this many is an easy one.
const EASY_PART: usize = 10;
/// The search ends once it has this many hard positions to choose from, for each that is wanted.
const CHOICE: usize = 5;
/// It gives up after finding nothing for as long as this many of the largest searches take.
const PATIENCE: u64 = 20;
/// It also gives up after this many games in a row that reach no new position.
const STALE_GAMES: usize = 3000;
/// A step of a random game takes about as long as this many nodes.
const NODES_FOR_A_STEP: u64 = 5;
const LONGEST_GAME: usize = 1000;

/// A position in which the choice matters.
pub struct Candidate {
    pub position: TestPosition,
    /// The mover's share of the win, with best play.
    value: f64,
    legal_moves: usize,
    /// How often a program that looks one move ahead is right here.
    pub lookahead_score: f64,
}

impl Candidate {
    /// How often a random move is right here.
    pub fn random_score(&self) -> f64 {
        self.position.best.len() as f64 / self.legal_moves as f64
    }

    fn is_easy(&self) -> bool {
        self.lookahead_score == 1.0
    }

    fn is_hard(&self) -> bool {
        self.lookahead_score <= 0.5
    }
}

/// Why there are not enough positions.
#[derive(Debug, thiserror::Error)]
pub enum Shortage {
    #[error("the solver could not prove any position: {0}")]
    NoProof(Unproved),
    /// `is_all` says that the search had stopped reaching new positions.
    #[error("only {found} different positions were found in which the choice of move matters")]
    TooFew { found: usize, is_all: bool },
    #[error(transparent)]
    Rules(#[from] RuleError),
}

/// The search for one file's positions. The same seed gives the same ones.
pub struct Finder<'a> {
    game: &'a GameType,
    params: &'a ParamMap,
    solver: Solver,
    /// The most nodes for one position.
    nodes: u64,
    rng: Xoshiro256PlusPlus,
    /// The positions that have been solved or excluded, by a hash of the mover's view.
    visited: HashSet<u64>,
    shapes: HashSet<u64>,
    found: Vec<Candidate>,
    /// The nodes so far, with the random games' steps counted as nodes too.
    work: u64,
    last_failure: Option<Unproved>,
}

impl<'a> Finder<'a> {
    /// Fails if the game has no solver. `params` must be complete.
    pub fn new(
        game: &'a GameType,
        params: &'a ParamMap,
        nodes: Option<u64>,
        seed: u64,
    ) -> Result<Self, RuleError> {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let solver = Solver::of(game, Playthrough::start(game, params, None, &mut rng)?.game())?;
        Ok(Self {
            game,
            params,
            solver,
            nodes: nodes.unwrap_or(solver.usual_nodes()),
            rng,
            visited: HashSet::new(),
            shapes: HashSet::new(),
            found: Vec::new(),
            work: 0,
            last_failure: None,
        })
    }

    /// The most nodes that one position gets.
    pub fn nodes(&self) -> u64 {
        self.nodes
    }

    /// Keeps this position and its reflections from being found.
    pub fn exclude(&mut self, position: &TestPosition) -> Result<(), RuleError> {
        let mut playthrough = self.start(position.setup.as_ref())?;
        for step in &position.moves {
            playthrough.step(step)?;
        }
        let game = playthrough.game().boxed_clone();
        // Later on, what the solver has learned may let it prove more within the usual nodes.
        let nodes = self.nodes.saturating_mul(PATIENCE);
        let turn = (game.as_ref(), position.moves.len());
        let (proof, _) = self.solver.solve(&mut playthrough, turn, self.params, nodes)?;
        self.shapes.extend(proof.map(|proof| proof.shape));
        Ok(())
    }

    /// Finds `count` positions, and gives them with the easiest first. `watch` is told how many it has to choose from.
    pub fn find(
        &mut self,
        count: usize,
        watch: impl Fn(usize),
    ) -> Result<Vec<Candidate>, Shortage> {
        let patience = PATIENCE.saturating_mul(self.nodes.max(self.solver.usual_nodes()));
        let (mut hard, mut last_find, mut stale_games) = (0, 0, 0);
        while stale_games < STALE_GAMES && self.work - last_find < patience {
            let (found, visited) = (self.found.len(), self.visited.len());
            self.search_a_game()?;
            watch(self.found.len());
            let new_hard = self.found[found..].iter().filter(|new| new.is_hard()).count();
            hard += new_hard;
            if new_hard > 0 || (found < count && self.found.len() > found) {
                last_find = self.work;
            }
            let is_stale = self.visited.len() == visited && self.last_failure.is_none();
            stale_games = if is_stale { stale_games + 1 } else { 0 };
            if hard >= CHOICE * count || (hard >= count && self.work >= patience) {
                break;
            }
        }
        match (self.found.len(), self.last_failure) {
            (0, Some(why)) => Err(Shortage::NoProof(why)),
            (found, failure) if found < count => {
                Err(Shortage::TooFew { found, is_all: failure.is_none() })
            }
            _ => Ok(choose(std::mem::take(&mut self.found), count, &mut self.rng)),
        }
    }

    fn start(&mut self, setup: Option<&Value>) -> Result<Playthrough, RuleError> {
        Playthrough::start(self.game, self.params, setup, &mut self.rng)
    }

    fn search_a_game(&mut self) -> Result<(), RuleError> {
        let mut playthrough = self.start(None)?;
        let (mut steps, mut turns) = (Vec::new(), Vec::new());
        while steps.len() < LONGEST_GAME {
            let game = playthrough.game();
            if let Actor::Seat(seat) = game.actor() {
                turns.push((game.boxed_clone(), seat, steps.len()));
            }
            let Some(step) = self.random_step(game) else { break };
            playthrough.step(&step)?;
            steps.push(step);
        }
        self.work += NODES_FOR_A_STEP * (1 + steps.len() as u64);
        for (game, seat, length) in turns.into_iter().rev() {
            let view = hash_of((game.setup().get(), seat, game.view(seat).to_string()));
            if self.visited.contains(&view) {
                continue;
            }
            let turn = (game.as_ref(), length);
            let (proof, nodes) =
                self.solver.solve(&mut playthrough, turn, self.params, self.nodes)?;
            // A position that comes back is noticed in a few nodes, and must use up patience all the same.
            self.work +=
                if matches!(proof, Err(Unproved::Repeats)) { self.nodes / 10 } else { nodes };
            let Ok(proof) = proof.inspect_err(|&why| self.last_failure = Some(why)) else { break };
            self.visited.insert(view);
            if self.shapes.insert(proof.shape) {
                let setup = (self.solver == Solver::Tsuro).then(|| playthrough.setup());
                let position =
                    TestPosition { setup, moves: steps[..length].to_vec(), seat, best: Vec::new() };
                self.found.extend(candidate(position, &game.legal(seat), &proof));
            }
        }
        Ok(())
    }

    /// A step that keeps the game going, if that is easy to tell. In tic-tac-toe it is near the centre.
    fn random_step(&mut self, game: &dyn DynGame) -> Option<Value> {
        let rng = &mut self.rng;
        match game.actor() {
            Actor::Seat(_) if self.game.has_openings => game.random_opening(rng),
            Actor::Seat(seat) => {
                game.random_safe_move(seat, rng).or_else(|| game.legal(seat).pop())
            }
            _ => game.random_chance(rng),
        }
    }

    /// The line of a file for a position that was found.
    pub fn line(&self, candidate: &Candidate) -> PositionLine {
        let TestPosition { setup, moves, seat, best } = candidate.position.clone();
        let (moves, best) = match self.solver {
            Solver::Ttt => (
                in_notation(&moves, (0..2).cycle()),
                in_notation(&best, std::iter::repeat(seat.index())),
            ),
            _ => (Moves::List(moves), Moves::List(best)),
        };
        let result = match candidate.value {
            1.0 => "wins".to_owned(),
            0.5 if self.solver == Solver::Ttt => "draws".to_owned(),
            share => format!("gets {:.0}% of the win", 100.0 * share),
        };
        let mover = match self.solver {
            Solver::Ttt => self.game.seat_label(seat),
            _ => format!("seat {seat}"),
        };
        let (right, legal) = (candidate.position.best.len(), candidate.legal_moves);
        PositionLine {
            game: Some(self.game.name.to_owned()),
            params: self.params.clone(),
            rules: self.game.program.as_ref().map(|program| program.hash[..12].to_owned()),
            moves: Some(moves),
            best: Some(best),
            note: Some(format!("{mover} {result} with {right} of its {legal} moves")),
            setup,
        }
    }
}

fn in_notation(moves: &[Value], seats: impl Iterator<Item = usize>) -> Moves {
    let word = |(choice, seat)| {
        let cell = ttt::Move::deserialize(choice).expect("it is a move of tic-tac-toe");
        notation::write(Mark::of(Seat::new(seat)), cell)
    };
    Moves::Text(moves.iter().zip(seats).map(word).collect::<Vec<_>>().join(" "))
}

/// The position with its best moves, if some moves are best and all the others are clearly worse.
fn candidate(mut position: TestPosition, legal: &[Value], proof: &Proof) -> Option<Candidate> {
    let best = proof.best();
    let value = proof.values[*best.first()?][0];
    let worse = proof.values.iter().filter(|[_, most]| *most <= value - LEAST_LOSS).count();
    if worse == 0 || best.len() + worse != legal.len() {
        return None;
    }
    position.best = best.iter().map(|&place| legal[place].clone()).collect();
    let guesses = proof.best_at_a_glance();
    let right = guesses.iter().filter(|guess| best.contains(guess)).count();
    let lookahead_score = right as f64 / guesses.len() as f64;
    Some(Candidate { position, value, legal_moves: legal.len(), lookahead_score })
}

/// A few easy positions, and the hardest from each stage of the game. There are at least `count`.
fn choose(mut found: Vec<Candidate>, count: usize, rng: &mut Xoshiro256PlusPlus) -> Vec<Candidate> {
    found.shuffle(rng);
    // Scores are compared roughly, so that another seed chooses other positions.
    found.sort_by_key(|one| {
        if one.is_easy() { rough(one.random_score()) } else { rough(one.lookahead_score) }
    });
    let (mut chosen, others): (Vec<_>, Vec<_>) = found.into_iter().partition(Candidate::is_easy);
    chosen.truncate((count / EASY_PART).max(count.saturating_sub(others.len())));

    let mut counts_by_stage: HashMap<usize, usize> = HashMap::new();
    let mut ranked = Vec::new();
    for candidate in others {
        let earlier = counts_by_stage.entry(candidate.position.moves.len()).or_default();
        ranked.push(((!candidate.is_hard(), *earlier), candidate));
        *earlier += 1;
    }
    ranked.sort_by_key(|&(rank, _)| rank);
    let wanted = count - chosen.len();
    chosen.extend(ranked.into_iter().take(wanted).map(|(_, candidate)| candidate));
    chosen.sort_by_key(|one| (!one.is_easy(), Reverse(one.position.moves.len())));
    chosen
}

/// Which quarter a share is in.
fn rough(share: f64) -> u8 {
    (4.0 * share).ceil() as u8
}
