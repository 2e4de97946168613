//! The exact value of every move in a position, for each game that has a solver.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde::Deserialize;
use serde_json::{Value as Json, json};
use turnstone_games::{DynGame, GameType, ParamMap, RuleError};
use turnstone_protocol::positions::Playthrough;
use turnstone_sdk::rand::SeedableRng;
use turnstone_sdk::rand::rngs::StdRng;
use turnstone_sdk::tsuro::Tsuro;
use turnstone_sdk::ttt::{Mark, Simultaneous, Ttt};
use turnstone_sdk::{Actor, Budget, Game, Seat};

use crate::solve_ttt;
use crate::ttt::canonical_key;

/// Values that are closer than this are equal.
const TIE: f64 = 1e-9;

/// What has been proved of each legal move, in the order of `legal`.
#[derive(Clone, Debug, Deserialize)]
pub struct Proof {
    /// The least and the most that the mover's share of the win can be. They differ only where a
    /// third player's choice among its equally good moves decides.
    pub values: Vec<[f64; 2]>,
    /// The share that a program expects if it looks only at the move, and for a reply that ends the game.
    glances: Vec<f64>,
    /// It is the same for a position and its reflections.
    pub(super) shape: u64,
}

impl Proof {
    /// The places of the moves that no other can be better than.
    pub fn best(&self) -> Vec<usize> {
        let places = 0..self.values.len();
        let is_best = |&own: &usize| {
            let mut others = places.clone().filter(|&other| other != own);
            others.all(|other| self.values[other][1] < self.values[own][0] + TIE)
        };
        places.clone().filter(is_best).collect()
    }

    /// The places of the moves that look best at a glance.
    pub(super) fn best_at_a_glance(&self) -> Vec<usize> {
        let most = self.glances.iter().copied().fold(0.0, f64::max);
        (0..self.glances.len()).filter(|&place| self.glances[place] > most - TIE).collect()
    }
}

/// Why a position has no proof.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Unproved {
    #[error("the game is too large to search to its end")]
    TooLarge,
    #[error("a position can repeat, so the solver cannot work backward from the end of the game")]
    Repeats,
    #[error(
        "the player to move cannot know every tile until the pile is empty and two stones are left"
    )]
    HiddenTiles,
    #[error("the time ran out")]
    OutOfTime,
}

/// What a search found, and how many nodes it took.
type Searched = (Result<Proof, Unproved>, u64);

/// The solver of one game.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Solver {
    Ttt,
    Tsuro,
    /// `games/python/solve.py`.
    Program,
}

impl Solver {
    /// `position` is any of that game's.
    pub(super) fn of(game: &GameType, position: &dyn DynGame) -> Result<Self, RuleError> {
        let why = match (&game.program, game.name) {
            (Some(_), _) if position.hides_turns() => {
                "has a `view` method, so a player cannot see the whole state, and the best move \
                 depends on guesses about the hidden part"
            }
            (Some(_), _) => return Ok(Self::Program),
            (None, Ttt::NAME) => return Ok(Self::Ttt),
            (None, Tsuro::NAME) => return Ok(Self::Tsuro),
            (None, Simultaneous::NAME) => {
                "has both sides move at once, so the best play is a random mix of moves, which \
                 `turnstone solve` prints; grade it by a gauntlet against `nash`"
            }
            (None, _) => "has no solver, but you can write its test positions by hand",
        };
        Err(RuleError::new(format!("no move can be proved best: {} {why}", game.name)))
    }

    /// How many nodes one position gets, unless the user says. It is about a fifth of a second's worth.
    pub(super) fn usual_nodes(self) -> u64 {
        if self == Self::Program { 5000 } else { 200_000 }
    }

    /// Solves `position`, which `playthrough` had after its first `steps`.
    pub(super) fn solve(
        self,
        playthrough: &mut Playthrough,
        (position, steps): (&dyn DynGame, usize),
        params: &ParamMap,
        nodes: u64,
    ) -> Result<Searched, RuleError> {
        Ok(match self {
            Self::Ttt => prove_ttt(position, nodes),
            Self::Tsuro => prove_tsuro(position, nodes),
            Self::Program => {
                let request = json!({"params": params, "needs_shapes": true, "most_seconds": null});
                ask_to_solve(playthrough, request, steps, nodes)?
            }
        })
    }
}

/// Solves the position after all the `steps` of a game whose rules are a program.
pub fn solve_program(
    game: &GameType,
    params: &ParamMap,
    playthrough: &mut Playthrough,
    steps: usize,
    most_seconds: f64,
) -> Result<Searched, RuleError> {
    /// The solver's memory is full before it has searched this many.
    const MOST_NODES: u64 = 10_000_000;
    Solver::of(game, playthrough.game())?;
    let request = json!({"params": params, "needs_shapes": false, "most_seconds": most_seconds});
    ask_to_solve(playthrough, request, steps, MOST_NODES)
}

fn ask_to_solve(
    playthrough: &mut Playthrough,
    mut request: Json,
    steps: usize,
    nodes: u64,
) -> Result<Searched, RuleError> {
    request["ask"] = "solve".into();
    let answer = playthrough.ask_program(request, steps, nodes)?.unwrap_or_default();
    let found = match Unproved::deserialize(&answer["unproved"]) {
        Ok(why) => Ok(Err(why)),
        Err(_) => Proof::deserialize(&answer).map(Ok),
    };
    let found = found.map_err(|why| RuleError::new(format!("the solver's answer is wrong: {why}")));
    Ok((found?, answer["nodes"].as_u64().unwrap_or_default()))
}

/// The position as its mover knows it, with its setup and that seat.
fn typed<G: Game>(position: &dyn DynGame) -> (G, G::Setup, Seat) {
    let seat = position.actor().seats()[0];
    let setup = serde_json::from_str(position.setup().get()).expect("it is this game's setup");
    let view = G::View::deserialize(position.view(seat)).expect("it is this game's view");
    (G::sample(&setup, &view, seat, &mut StdRng::seed_from_u64(0)), setup, seat)
}

fn after<G: Game>(game: &G, seat: Seat, choice: G::Move) -> G {
    let mut next = game.clone();
    next.apply(seat, choice);
    next
}

/// As in [`Proof`], for a game that two seats are still in.
fn glances<G: Game>(game: &G, seat: Seat) -> Vec<f64> {
    let glance = |choice| {
        let next = after(game, seat, choice);
        match next.actor() {
            Actor::Over => next.score(seat),
            Actor::Seat(other) if other != seat => {
                let replies =
                    next.distinct(other).into_iter().map(|reply| after(&next, other, reply));
                let endings = replies.filter(|end| end.actor() == Actor::Over);
                endings.map(|end| end.score(seat)).fold(0.5, f64::min)
            }
            _ => 0.5,
        }
    };
    game.legal(seat).into_iter().map(glance).collect()
}

fn prove_ttt(position: &dyn DynGame, most_nodes: u64) -> Searched {
    let (game, setup, seat) = typed::<Ttt>(position);
    let (mut values, mut nodes) = (Vec::new(), 0);
    for choice in game.legal(seat) {
        let budget = Budget::nodes(most_nodes.saturating_sub(nodes));
        let reply =
            solve_ttt(after(&game, seat, choice).board(), setup.k, Mark::of(seat).other(), &budget);
        // Setting the solver up takes about as long as a node for each cell.
        nodes += reply.nodes + setup.size.pow(2) as u64;
        match reply.value.filter(|_| nodes <= most_nodes) {
            Some(value) => values.push([1.0 - value.share(); 2]),
            None => return (Err(Unproved::TooLarge), nodes),
        }
    }
    let shape = canonical_key(game.board(), setup.k);
    (Ok(Proof { values, glances: glances(&game, seat), shape }), nodes)
}

fn prove_tsuro(position: &dyn DynGame, most_nodes: u64) -> Searched {
    let (game, _, seat) = typed::<Tsuro>(position);
    // Only then are the tiles that the mover has not seen all in one hand.
    if !game.pile().is_empty()
        || Seat::all(game.seats()).filter(|&seat| game.is_in(seat)).count() > 2
    {
        return (Err(Unproved::HiddenTiles), 0);
    }
    let mut search = Ending { seat, nodes_left: most_nodes };
    let solved =
        game.legal(seat).into_iter().map(|choice| search.solve(&after(&game, seat, choice)));
    let proof = solved.collect::<Option<Vec<_>>>().map(|solved| Proof {
        values: solved.iter().map(|&(share, _)| [share; 2]).collect(),
        glances: glances(&game, seat),
        shape: shape_of(true, &solved),
    });
    (proof.ok_or(Unproved::TooLarge), most_nodes - search.nodes_left)
}

/// A search of every way in which a game of Tsuro can end, once nothing is hidden.
struct Ending {
    seat: Seat,
    nodes_left: u64,
}

impl Ending {
    /// The seat's share of the win, and the position's shape. `None` if the nodes run out.
    fn solve(&mut self, game: &Tsuro) -> Option<(f64, u64)> {
        self.nodes_left = self.nodes_left.checked_sub(1)?;
        let Actor::Seat(mover) = game.actor() else {
            return Some((game.score(self.seat), game.score(self.seat).to_bits()));
        };
        let moves = game.distinct(mover).into_iter();
        let solved: Vec<_> =
            moves.map(|choice| self.solve(&after(game, mover, choice))).collect::<Option<_>>()?;
        let better = if mover == self.seat { f64::max } else { f64::min };
        let share = solved.iter().map(|&(share, _)| share).reduce(better)?;
        Some((share, shape_of(mover == self.seat, &solved)))
    }
}

/// Positions have one shape if their moves lead to the same shapes, in any order.
fn shape_of(is_own_turn: bool, solved: &[(f64, u64)]) -> u64 {
    let mut shapes: Vec<u64> = solved.iter().map(|&(_, shape)| shape).collect();
    shapes.sort_unstable();
    hash_of((is_own_turn, shapes))
}

pub(super) fn hash_of(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
