//! Replays games recorded from another implementation of Tsuro.
#![cfg(test)]

use serde_json::{Value, from_value, json};
use turnstone_games::tsuro::{Event, Move, Setup, TileId, Tsuro};
use turnstone_games::{Actor, Game, Seat};

fn feed_draws(game: &mut Tsuro, draws: &Value) {
    for (seat, tile) in from_value::<Vec<(Seat, TileId)>>(draws.clone()).unwrap() {
        let told = game.resolve(tile).unwrap();
        assert!(matches!(told.public, Event::Dealt { seat: drew, .. } if drew == seat));
    }
    assert_ne!(game.actor(), Actor::Chance, "the rules owe a draw that was not made");
}

fn seats_where(game: &Tsuro, test: impl Fn(Seat) -> bool) -> Vec<Seat> {
    Seat::all(game.seats()).filter(|&seat| test(seat)).collect()
}

fn sorted(seats: &Value) -> Vec<Seat> {
    let mut seats: Vec<Seat> = from_value(seats.clone()).unwrap();
    seats.sort();
    seats
}

fn replay(recorded: &Value) {
    let deck = recorded["deck"].as_array().unwrap().iter().enumerate();
    let deck: Vec<Value> = deck.map(|(id, paths)| json!({"id": id, "paths": paths})).collect();
    let setup = json!({"size": recorded["size"], "deck": deck, "starts": recorded["stones"]});
    let mut game = Tsuro::new(&from_value::<Setup>(setup).unwrap()).unwrap();
    feed_draws(&mut game, &recorded["deal"]);

    for turn in recorded["turns"].as_array().unwrap() {
        let seat: Seat = from_value(turn["seat"].clone()).unwrap();
        assert_eq!(game.actor(), Actor::Seat(seat));
        let before = game.clone();
        if turn["forfeit"] == true {
            game.forfeit(&[seat]);
        } else {
            let events = game.play(seat, from_value::<Move>(turn.clone()).unwrap()).unwrap();
            let moved = json!(events[0].public);
            assert_eq!((&moved["row"], &moved["col"]), (&turn["row"], &turn["col"]));
            assert_eq!(events.len(), 1 + sorted(&turn["out"]).len());
        }
        assert_eq!(json!(game.view(seat).stones), turn["stones"]);
        assert_eq!(
            seats_where(&game, |seat| before.is_in(seat) && !game.is_in(seat)),
            sorted(&turn["out"])
        );
        feed_draws(&mut game, &turn["draws"]);
    }
    assert_eq!(game.actor(), Actor::Over);
    assert_eq!(seats_where(&game, |seat| game.rank(seat) == 1), sorted(&recorded["winners"]));
}

#[test]
fn every_recorded_game_replays_exactly() {
    let games = include_str!("vectors/tsuro-games.jsonl");
    assert_eq!(games.lines().count(), 150);
    for (number, line) in games.lines().enumerate() {
        println!("game on line {}", number + 1);
        replay(&serde_json::from_str(line).unwrap());
    }
}
