//! Measures the fast Tsuro state, beside the plain rules doing the same work.

use std::hint::black_box;
use std::time::{Duration, Instant};

use turnstone_agents::internals::tsuro::{
    Activations, Deal, Deck, KINDS, Kind, Network, Policy, Position,
};
use turnstone_sdk::rand::seq::{IndexedRandom, SliceRandom};
use turnstone_sdk::rand::{Rng, SeedableRng, rngs::Xoshiro256PlusPlus};
use turnstone_sdk::tsuro::{HAND, MAX_SEATS, Setup, Tsuro};
use turnstone_sdk::{Actor, Game, ParamMap, Seat};

/// How many things `work` does a second. Each call of `work` returns how many it did.
fn rate(time: Duration, mut work: impl FnMut() -> usize) -> f64 {
    let began = Instant::now();
    let mut done = 0;
    while began.elapsed() < time {
        done += (0..16).map(|_| work()).sum::<usize>();
    }
    done as f64 / began.elapsed().as_secs_f64()
}

/// Plays safe moves by the plain rules, and shows `watch` each position before a move.
fn plain_playout(mut game: Tsuro, rng: &mut impl Rng, mut watch: impl FnMut(&Tsuro, Seat)) {
    loop {
        match game.actor() {
            Actor::Chance => _ = game.draw(*game.pile().choose(rng).expect("a tile")),
            Actor::Seat(seat) => {
                watch(&game, seat);
                let mut moves = game.legal(seat);
                moves.shuffle(rng);
                let safe = moves.iter().find(|&&choice| game.landing(seat, choice).is_some());
                game.lay(seat, *safe.unwrap_or(&moves[0]));
            }
            _ => return,
        }
    }
}

/// For two seats on 6 by 6: each kind of work, and how much of it is done a second by the fast
/// state and by the plain rules. Each figure takes `time`.
fn speeds(time: Duration) -> Vec<(&'static str, f64, Option<f64>)> {
    let rng = &mut Xoshiro256PlusPlus::seed_from_u64(1);
    let setup: Setup = Tsuro::set_up(&ParamMap::default(), rng);
    let deck = Deck::new(&setup);
    let opening = Tsuro::new(&setup).expect("a fresh setup");
    let mut games = Vec::new();
    for _ in 0..20 {
        plain_playout(opening.clone(), rng, |game, seat| games.push((game.clone(), seat)));
    }
    let seen =
        |(game, seat): &(Tsuro, Seat)| Deal::from_view(&deck, &game.view(*seat), seat.index());
    let mut deals: Vec<Deal> = games.iter().map(seen).collect();

    let orientations: Vec<_> = (0..KINDS).map(Kind::new).flat_map(Kind::orientations).collect();
    let placements = rate(time, || {
        for Deal { board, round, .. } in &mut deals {
            let cell = board.stone(round.mover()).cell();
            for oriented in &orientations {
                board.lay(cell, oriented);
                black_box(board.standing());
                board.lift(cell, oriented);
            }
        }
        deals.len() * orientations.len()
    });
    let moves: Vec<_> = games.iter().map(|(game, seat)| game.distinct(*seat)).collect();
    let plain_placements = rate(time, || {
        for ((game, seat), moves) in games.iter().zip(&moves) {
            for &choice in moves {
                black_box(&mut game.clone()).lay(*seat, choice);
            }
        }
        moves.iter().map(Vec::len).sum()
    });

    let mut deal = deals[0].clone();
    let playouts = rate(time, || {
        deal.sample(&deals[0], rng);
        black_box(deal.playout(rng));
        1
    });
    let plain_playouts = rate(time, || {
        plain_playout(games[0].0.clone(), rng, |_, _| {});
        1
    });

    let network = Network::trained();
    let mut activations = Activations::default();
    let known = |deal: &Deal| Position::new(deal, deal.round.mover(), HAND, [1.0; MAX_SEATS]);
    let mut positions: Vec<Position> = deals.iter().map(known).collect();
    let evaluations = rate(time, || {
        let mut count = 0;
        for position in &mut positions {
            for oriented in position.known_moves() {
                black_box(
                    position.after(oriented, |next| network.evaluate(next, &mut activations)),
                );
                count += 1;
            }
        }
        count
    });

    let policy = Policy::trained();
    let hidden = |deal: &Deal| Position::new(deal, deal.round.mover(), 0, [1.0; MAX_SEATS]);
    let mut positions: Vec<Position> = deals.iter().map(hidden).collect();
    let first_looks = rate(time, || {
        for position in &mut positions {
            let mut choices = position.safe_choices();
            policy.judge(position, &mut choices);
            black_box(choices);
        }
        positions.len()
    });
    vec![
        ("placements, each undone", placements, Some(plain_placements)),
        ("safe playouts from the first move", playouts, Some(plain_playouts)),
        ("moves, each evaluated", evaluations, None),
        ("first looks at a hidden hand", first_looks, None),
    ]
}

fn main() {
    println!("{:36}{:>14}{:>14}", "a second", "fast state", "plain rules");
    for (work, fast, plain) in speeds(Duration::from_secs(1)) {
        let plain = plain.map_or("-".to_owned(), |plain| format!("{plain:.0}"));
        println!("{work:36}{fast:14.0}{plain:>14}");
    }
}
