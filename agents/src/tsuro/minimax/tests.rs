//! Holds the search to brute force, and checks what it learns from play.

use turnstone_sdk::rand::{SeedableRng, rngs::StdRng};
use turnstone_sdk::tsuro::best_of_hand;
use turnstone_sdk::{Actor, Game};

use super::expectation::{BestHeld, expectation};
use super::*;
use crate::tsuro::choices::Holding;
use crate::tsuro::fast::tests::{Turn, random_game};
use crate::tsuro::fast::{Kind, Kinds};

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

/// The positions of a random game just after each move, as the seat that made it sees them.
fn replies(size: usize, seats: usize, seed: u64) -> impl Iterator<Item = Position> {
    let (setup, turns) = random_game(size, seats, seed);
    let deck = Deck::new(&setup);
    let positions = turns.into_iter().map(move |Turn { before, seat, choice, .. }| {
        let deal = Deal::from_view(&deck, &before.view(seat), seat.index());
        let mut position = Position::new(&deal, seat.index(), HAND, [1.0; MAX_SEATS]);
        position.play(deck.oriented(choice));
        position
    });
    positions.filter(|position| position.state.round.winners.is_none())
}

/// Each way to pick `count` of the `tiles`.
fn hands_of(tiles: &[Kind], count: usize) -> Vec<Vec<Kind>> {
    if count == 0 {
        return vec![Vec::new()];
    }
    let with_first = |first: usize| {
        let rests = hands_of(&tiles[first + 1..], count - 1).into_iter();
        rests.map(move |rest| [&[tiles[first]], &rest[..]].concat())
    };
    (0..tiles.len()).flat_map(with_first).collect()
}

#[test]
fn a_reply_is_worth_the_mean_over_every_hand_of_its_best_move() {
    let (network, policy) = (Network::trained(), Policy::trained());
    let mut expander = Expander::new(&network, Some(&policy));
    // The deck for 7 by 7 has two tiles of some kinds.
    let small = (0..20).flat_map(|seed| replies(4, 2 + seed as usize % 3, seed));
    for mut position in small.chain(replies(7, 2, 1)) {
        let list = expander.all_moves(&mut position);
        let mover = list.mover;
        let unseen = position.state.unseen.iter();
        let tiles: Vec<Kind> = unseen.flat_map(|kind| vec![kind; position.copies(kind)]).collect();
        let best = |hand: &Vec<Kind>| {
            let held = list.moves.iter().filter(|scored| match scored.holding {
                Holding::Known => true,
                Holding::Unseen(kinds) => !(kinds & Kinds::of(hand)).is_empty(),
            });
            held.map(|scored| scored.shares[mover]).reduce(f32::max).expect("every hand has a move")
        };
        let bests: Vec<f32> = hands_of(&tiles, position.hidden(mover)).iter().map(best).collect();
        let mean = bests.iter().map(|&best| f64::from(best)).sum::<f64>() / bests.len() as f64;
        let expected = expectation(&list, &position).shares;
        assert!((f64::from(expected[mover]) - mean).abs() < 1e-4);
        assert!((expected.iter().sum::<f32>() - 1.0).abs() < 1e-4);
    }
}

#[test]
fn a_whole_deck_agrees_with_the_formula() {
    let position = replies(6, 2, 1).next().unwrap();
    let mut hand = BestHeld::new(&position);
    assert_eq!(position.state.unseen.len(), 32);
    for (kind, formula) in position.state.unseen.iter().zip(best_of_hand(32, 3)) {
        let chance = hand.next(Holding::Unseen(Kinds::of(&[kind])));
        assert!((f64::from(chance) - formula).abs() < 1e-6);
    }
}

#[test]
fn the_policys_first_choice_loses_far_less_than_an_average_one() {
    let (network, policy) = (Network::trained(), Policy::trained());
    let mut expander = Expander::new(&network, Some(&policy));
    for (size, seats) in [(4, 2), (6, 2), (6, 4), (6, 8), (12, 3)] {
        let (mut first, mut average) = (0.0, 0.0);
        for mut position in (0..20).flat_map(|seed| replies(size, seats, seed)).take(150) {
            let (mover, mut choices) = (position.mover(), position.safe_choices());
            policy.judge(&mut position, &mut choices);
            choices.sort_by(|a, b| b.odds.total_cmp(&a.odds));
            let scored = choices.iter().map(|choice| expander.evaluate(&mut position, choice));
            let shares: Vec<f32> = scored.map(|scored| scored.shares[mover]).collect();
            let Some(best) = shares.iter().copied().reduce(f32::max) else { continue };
            first += best - shares[0];
            average += best - shares.iter().sum::<f32>() / shares.len() as f32;
        }
        assert!(first < 0.5 * average, "{size}, {seats}: {first} and {average}");
    }
}

#[test]
fn a_position_that_was_searched_in_evaluates_as_a_fresh_one_does() {
    let (network, policy) = (Network::trained(), Policy::trained());
    let mut expander = Expander::new(&network, Some(&policy));
    for mut position in [4, 6, 12].into_iter().flat_map(|size| replies(size, 3, 1)) {
        let fresh = position.clone();
        for scored in expander.all_moves(&mut position).moves {
            let again = expander.evaluate_known(&mut fresh.clone(), scored.oriented);
            assert_eq!(scored.shares, again.shares);
        }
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
