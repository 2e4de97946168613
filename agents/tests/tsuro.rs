//! The Tsuro agents in whole matches, on node budgets.
#![cfg(test)]

mod tsuro_duel;

use turnstone_agents::player;
use turnstone_sdk::tsuro::{Move, TileId, Tsuro};
use turnstone_sdk::{Agent, Fault, Player, Start, Turn};

use self::tsuro_duel::{duel, play};

#[test]
fn nobody_faults_at_any_size_or_number_of_seats() {
    let names = [
        "minimax",
        "mcts",
        "minimax:threads=2",
        "safe",
        "minimax:search=off",
        "minimax:policy=off",
        "random",
    ];
    for (size, seats) in (3..=16).flat_map(|size| [(size, 2 + size % 7), (size, 8 - size % 7)]) {
        let players: Vec<Player> =
            names.iter().cycle().take(seats).map(|name| player(name).unwrap()).collect();
        let record = play(size, &players, 150, size as u64);
        assert!(record.results.iter().all(|result| result.fault.is_none()), "{size}, {seats}");
    }
}

#[test]
fn minimax_plays_on_when_another_seat_forfeits() {
    struct Quits;
    impl Agent for Quits {
        type Game = Tsuro;
        fn new(_: &Start<Tsuro>) -> Self {
            Self
        }
        fn choose(&mut self, _: &Turn<Tsuro>) -> Move {
            Move { tile: TileId(200), rotation: 0 }
        }
    }
    for seat in 0..4 {
        let mut players = vec![player("minimax").unwrap(); 4];
        players[seat] = Player::of::<Quits>("quits");
        let faults =
            play(5, &players, 100, 1).results.into_iter().filter_map(|result| result.fault);
        assert_eq!(faults.collect::<Vec<_>>(), [Fault::IllegalMove]);
    }
}

#[test]
fn each_agent_beats_the_one_below_it() {
    assert!(duel(["safe", "random"], 1, 40) > 0.75);
    assert!(duel(["mcts", "safe"], 300, 30) > 0.75);
    assert!(duel(["minimax", "mcts"], 300, 30) > 0.75);
}

#[test]
fn a_wrong_setting_is_named() {
    for (name, words) in [
        ("minimax:thread=2", r#"did you mean "threads"?"#),
        ("minimax:threads=0", "`threads` must be 1 to 256"),
        ("minimax:skill", "`skill` must be on or off"),
        ("minimax:weights=Cargo.toml", "weights take"),
        ("minimax:policy=src/tsuro/eval/weights.bin", "weights take"),
        ("minimax:weights=nowhere.bin", r#"cannot use "nowhere.bin""#),
    ] {
        let error = player(name).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}
