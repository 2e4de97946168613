//! Holds the search to brute force, and checks what it learns from play.

use turnstone_sdk::rand::{SeedableRng, rngs::StdRng};
use turnstone_sdk::{Actor, Game};

use super::*;

use crate::tsuro::fast::tests::{Turn, random_game};
use crate::tsuro::fast::{Cell, KINDS, Kind};

/// Plain minimax on the plain rules, for a game with nothing left to draw.
fn brute_force(game: &Tsuro, me: Seat) -> f64 {
    let Actor::Seat(mover) = game.actor() else { return game.score(me) };
    let values = game.distinct(mover).into_iter().map(|choice| {
        let mut next = game.clone();
        next.play(mover, choice).unwrap();
        brute_force(&next, me)
    });
    values.reduce(if mover == me { f64::max } else { f64::min }).unwrap()
}

/// Positions with two seats in and an empty pile, from games of any number of seats.
fn endings() -> impl Iterator<Item = (Setup, Turn)> {
    let games = (0..200).map(|seed| random_game(3 + seed % 2, 2 + seed % 3, seed as u64));
    let turns =
        games.flat_map(|(setup, turns)| turns.into_iter().map(move |turn| (setup.clone(), turn)));
    turns.filter(|(_, Turn { before, .. })| {
        before.pile().is_empty()
            && Seat::all(before.seats()).filter(|&seat| before.is_in(seat)).count() == 2
    })
}

fn agent(settings: &str, setup: &Setup) -> Minimax {
    Minimax::fresh(Settings::parse(settings).unwrap(), setup, Xoshiro256PlusPlus::seed_from_u64(1))
}

#[test]
fn an_ending_is_solved_exactly() {
    let mut values = Vec::new();
    for (setup, Turn { before, seat, .. }) in endings() {
        let analysis = analyse_tsuro(&setup, &before.view(seat), seat, &Budget::nodes(1));
        assert!(analysis.proven);
        assert_eq!(analysis.moves.len(), before.distinct(seat).len());
        for (choice, value) in analysis.moves {
            let mut next = before.clone();
            next.play(seat, choice).unwrap();
            assert_eq!(value, brute_force(&next, seat));
            values.push(value);
        }
    }
    for value in [0.0, 0.5, 1.0] {
        assert!(values.iter().filter(|&&found| found == value).count() > 20, "too few of {value}");
    }
}

#[test]
fn an_ending_with_one_tile_in_the_pile_is_the_mean_over_what_that_could_be() {
    let games = (0..60).map(|seed| random_game(3, 2, seed));
    let mut between = 0;
    for (setup, turns) in games {
        for Turn { before, seat, .. } in turns.iter().filter(|turn| turn.before.pile().len() == 1) {
            let view = before.view(*seat);
            let analysis = analyse_tsuro(&setup, &view, *seat, &Budget::nodes(1));
            assert!(analysis.proven);
            let mut worlds: Vec<Tsuro> = Vec::new();
            let rng = &mut StdRng::seed_from_u64(1);
            while worlds.len() < view.unseen.len() {
                let world = Tsuro::sample(&setup, &view, *seat, rng);
                if worlds.iter().all(|other| other.pile() != world.pile()) {
                    worlds.push(world);
                }
            }
            let (choice, value) = analysis.moves[0];
            let outcome = |mut world: Tsuro| {
                world.play(*seat, choice).unwrap();
                if world.actor() == Actor::Chance {
                    world.draw(world.pile()[0]);
                }
                brute_force(&world, *seat)
            };
            assert_eq!(
                value,
                worlds.into_iter().map(outcome).sum::<f64>() / view.unseen.len() as f64
            );
            between += usize::from(value % 0.5 != 0.0);
        }
    }
    assert!(between > 3, "{between}");
}

#[test]
fn threads_search_the_same_tree_as_one_does() {
    let (setup, turns) = random_game(4, 2, 2);
    let Turn { before, seat, .. } =
        turns.iter().find(|turn| turn.before.pile().len() == 2).unwrap();
    let [one, three] = ["threads=1", "threads=3"].map(|settings| {
        agent(settings, &setup).analyse(&before.view(*seat), *seat, &Budget::unlimited(), |_| {})
    });
    assert!(one.nodes > 500, "{one}");
    assert_eq!(one, three);
}

#[test]
fn the_forecast_gives_every_seat_its_share() {
    let (setup, turns) = random_game(6, 4, 1);
    for Turn { before, seat, choice, .. } in &turns {
        let shares =
            forecast_tsuro(&setup, &before.view(*seat), *seat, *choice, &Budget::nodes(200));
        let mut after = before.clone();
        after.play(*seat, *choice).unwrap();
        assert!((shares.iter().sum::<f64>() - 1.0).abs() < 0.05, "{shares:?}");
        for other in
            Seat::all(4).filter(|&other| after.actor() != Actor::Over && !after.is_in(other))
        {
            assert_eq!(shares[other.index()], 0.0);
        }
    }
}

#[test]
fn with_no_limit_the_search_ends_and_finds_the_same_best_moves() {
    for (setup, Turn { before, seat, .. }) in endings() {
        let mut agent = agent("endgame=off,skill=off", &setup);
        let analysis = agent.analyse(&before.view(seat), seat, &Budget::unlimited(), |_| {});
        let mut next = before.clone();
        next.play(seat, analysis.moves[0].0).unwrap();
        assert_eq!(brute_force(&next, seat), brute_force(&before, seat), "{analysis}");
    }
}

#[test]
fn a_reply_is_worth_the_mean_over_every_hand_of_its_best_move() {
    let network = Network::trained();
    let (setup, turns) = random_game(4, 3, 1);
    for Turn { before, seat, choice, .. } in &turns[..4] {
        let deck = Deck::new(&setup);
        let deal = Deal::from_view(&deck, &before.view(*seat), seat.index());
        let mut position = Position::new(&deal, seat.index(), HAND, [1.0; MAX_SEATS]);
        position.play(deck.oriented(*choice));
        let list = Expander::new(&network, &mut StdRng::seed_from_u64(1)).all_moves(&mut position);
        let mover = list.mover;
        let tiles: Vec<Kind> = position.state.unseen.iter().collect();
        let hands =
            (0..1_u32 << tiles.len()).filter(|hand| hand.count_ones() as usize == list.hidden);
        let best = |hand: u32| {
            let held = |kind| (0..tiles.len()).any(|at| hand >> at & 1 == 1 && tiles[at] == kind);
            let scored_moves = list.moves.iter().filter(|scored| held(scored.oriented.kind));
            scored_moves.map(|scored| scored.shares[mover]).fold(0.0, f32::max)
        };
        let bests: Vec<f32> = hands.map(best).collect();
        let mean = bests.iter().sum::<f32>() / bests.len() as f32;
        assert!((list.expectation()[mover] - mean).abs() < 1e-4);
    }
}

#[test]
fn a_search_keeps_to_its_budget_repeats_and_deepens() {
    let (setup, turns) = random_game(6, 2, 3);
    let Turn { before, seat, .. } = &turns[4];
    let analyse = |nodes| analyse_tsuro(&setup, &before.view(*seat), *seat, &Budget::nodes(nodes));
    let (small, large) = (analyse(500), analyse(50_000));
    assert_eq!(small, analyse(500));
    assert!(small.nodes < 620 && (40_000..50_120).contains(&large.nodes), "{small}\n{large}");
    assert!(large.depth > small.depth && !large.proven);
}

/// Shows seat 0 a two-seat game in which seat 1 plays as `opponent` would, and gives `look` its
/// agent and the true position before each of its turns.
fn spectate(seed: u64, opponent: &str, mut look: impl FnMut(&Minimax, &Tsuro)) {
    let players = [crate::player("safe").unwrap(), crate::player(opponent).unwrap()];
    let record = turnstone_sdk::LocalMatch::new(turnstone_sdk::Table::new("tsuro"))
        .seed(seed)
        .nodes(200)
        .play(&players)
        .unwrap();
    let setup: Setup = serde_json::from_value(record.setup).unwrap();
    let mut game = Tsuro::new(&setup).unwrap();
    let mut watcher = agent("skill=on", &setup);
    for step in record.steps {
        match step {
            turnstone_protocol::Step::Chance { outcome, .. } => {
                _ = game.draw(serde_json::from_value(outcome).unwrap())
            }
            turnstone_protocol::Step::Move { seat, choice, .. } => {
                if seat.index() == 0 {
                    watcher.analyse(&game.view(seat), seat, &Budget::nodes(0), |_| {});
                    look(&watcher, &game);
                }
                let events = game.play(seat, serde_json::from_value(choice).unwrap()).unwrap();
                for event in &events {
                    watcher.observe(&event.public);
                }
            }
            other => panic!("{other:?}"),
        }
    }
}

#[test]
fn it_tells_a_skilled_opponent_from_a_careless_one() {
    let judged = |opponent| {
        let last = |seed| {
            let mut skill = 0.0;
            spectate(seed, opponent, |agent, _| skill = agent.beliefs.skill[1]);
            skill
        };
        (0..20).map(last).sum::<f32>() / 20.0
    };
    let (skilled, careless) = (judged("minimax"), judged("safe"));
    assert!(skilled > 0.8 && careless < 0.4, "{skilled} and {careless}");
}

#[test]
fn moves_with_the_same_effect_leave_the_same_board() {
    let (mut same, mut different) = (0, 0);
    let (setup, turns) = random_game(6, 3, 2);
    for Turn { before, seat, .. } in &turns {
        let mut board =
            Deal::from_view(&Deck::new(&setup), &before.view(*seat), seat.index()).board;
        let cell = board.stone(seat.index()).cell();
        let empty = before
            .view(*seat)
            .board
            .concat()
            .into_iter()
            .enumerate()
            .filter(|(_, tile)| tile.is_none());
        let others: Vec<Cell> = empty
            .map(|(index, _)| Cell::at(index / 6, index % 6, 6))
            .filter(|&other| other != cell)
            .collect();
        let outcome = |oriented| {
            let mut after = board.clone();
            after.lay(cell, oriented);
            let ports: Vec<_> = others.iter().map(|&other| *after.ports(other)).collect();
            (board.effect(seat.index(), oriented), (ports, after.standing()))
        };
        let outcomes: Vec<_> =
            (0..KINDS).flat_map(|kind| Kind::new(kind).orientations()).map(outcome).collect();
        for (one, other) in outcomes.iter().zip(&outcomes[1..]) {
            assert!(one.0 != other.0 || one.1 == other.1);
            same += usize::from(one.0 == other.0);
            different += usize::from(one.1 != other.1);
        }
    }
    assert!(same > 20 && different > 20, "{same} and {different}");
}
