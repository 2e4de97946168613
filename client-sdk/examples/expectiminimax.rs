//! Expectiminimax for Tsuro, as a textbook gives it.
//!
//! On our turn we take the best move. On an opponent's we cannot see its hand, so we work out the
//! worst that each unseen tile could do to us, and weigh each by the chance that it is the most
//! harmful tile in that hand. When we draw, we average over the tiles that could come.

use turnstone_sdk::tsuro::{Move, TileId, Tsuro, best_of_hand};
use turnstone_sdk::{Actor, Agent, Game, Player, Seat, Start, Turn};

struct Expectiminimax;

impl Agent for Expectiminimax {
    type Game = Tsuro;

    fn new(_: &Start<Tsuro>) -> Self {
        Self
    }

    fn choose(&mut self, turn: &Turn<Tsuro>) -> Move {
        let search = Search { turn, me: turn.seat };
        let mut best = turn.legal[0];
        for depth in 0..turn.setup.deck.len() {
            let Some((choice, _)) = search.best_move(&turn.state(), depth) else { break };
            best = choice;
            turn.propose(best);
        }
        best
    }
}

/// Each method gives our expected share of the win, or `None` once time is up.
struct Search<'a> {
    turn: &'a Turn<'a, Tsuro>,
    me: Seat,
}

impl Search<'_> {
    fn value(&self, game: &Tsuro, depth: usize) -> Option<f64> {
        if self.turn.should_stop() {
            return None;
        }
        match game.actor() {
            Actor::Over => Some(game.score(self.me)),
            _ if !game.is_in(self.me) => Some(0.0),
            _ if depth == 0 => Some(self.estimate(game)),
            Actor::Chance => self.draw(game, depth),
            Actor::Seat(seat) if seat != self.me => self.reply(game, seat, depth - 1),
            _ => self.best_move(game, depth - 1).map(|(_, value)| value),
        }
    }

    fn after(&self, game: &Tsuro, seat: Seat, choice: Move, depth: usize) -> Option<f64> {
        let mut next = game.clone();
        next.lay(seat, choice);
        self.value(&next, depth)
    }

    /// A max node.
    fn best_move(&self, game: &Tsuro, depth: usize) -> Option<(Move, f64)> {
        let values = game
            .distinct(self.me)
            .into_iter()
            .map(|choice| Some((choice, self.after(game, self.me, choice, depth)?)));
        values.collect::<Option<Vec<_>>>()?.into_iter().max_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// A min node, under a chance node for the hand that we cannot see.
    fn reply(&self, game: &Tsuro, opponent: Seat, depth: usize) -> Option<f64> {
        let mut harms = Vec::new();
        for tile in self.unseen(game) {
            let mut worst: f64 = 1.0;
            for choice in game.moves_of(tile) {
                worst = worst.min(self.after(game, opponent, choice, depth)?);
            }
            harms.push(worst);
        }
        harms.sort_by(f64::total_cmp);
        let chances = best_of_hand(harms.len(), game.hand(opponent).len());
        Some(harms.iter().zip(chances).map(|(value, chance)| value * chance).sum())
    }

    /// A chance node. The sampled pile stands in for the unseen tiles.
    fn draw(&self, game: &Tsuro, depth: usize) -> Option<f64> {
        let mut total = 0.0;
        for &tile in game.pile() {
            let mut next = game.clone();
            // Which tile an opponent draws is hidden, and near the leaves ours is never played.
            if next.draw(tile) != self.me || depth < game.seats() {
                return self.value(&next, depth);
            }
            total += self.value(&next, depth)?;
        }
        Some(total / game.pile().len() as f64)
    }

    /// The guess at a leaf: an even share, a little more for each tile of ours that is safe to play.
    fn estimate(&self, game: &Tsuro) -> f64 {
        let is_safe = |&&tile: &&TileId| {
            game.moves_of(tile).any(|choice| game.landing(self.me, choice).is_some())
        };
        let safe = game.hand(self.me).iter().filter(is_safe).count();
        let still_in = Seat::all(game.seats()).filter(|&seat| game.is_in(seat)).count();
        (0.7 + 0.1 * safe as f64) / still_in as f64
    }

    fn unseen(&self, game: &Tsuro) -> Vec<TileId> {
        let opponents = Seat::all(game.seats()).filter(|&seat| seat != self.me);
        opponents.flat_map(|seat| game.hand(seat)).chain(game.pile()).copied().collect()
    }
}

fn main() -> std::process::ExitCode {
    Player::of::<Expectiminimax>("expectiminimax").run()
}

#[test]
fn more_search_wins_more() {
    use turnstone_sdk::{LocalMatch, Table};

    struct Hasty;
    impl Agent for Hasty {
        type Game = Tsuro;
        fn new(_: &Start<Tsuro>) -> Self {
            Self
        }
        fn choose(&mut self, turn: &Turn<Tsuro>) -> Move {
            let found = Search { turn, me: turn.seat }.best_move(&turn.state(), 0);
            found.map_or(turn.legal[0], |(choice, _)| choice)
        }
    }

    let players = [Player::of::<Expectiminimax>("deep"), Player::of::<Hasty>("hasty")];
    let score = |seed| {
        let record =
            LocalMatch::new(Table::new("tsuro")).seed(seed).nodes(3000).play(&players).unwrap();
        record.results[0].score
    };
    let total: f64 = (0..30).map(score).sum();
    assert!(total > 18.0, "{total} of 30");
}
