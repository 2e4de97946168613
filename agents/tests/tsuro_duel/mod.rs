//! Matches of Tsuro on node budgets, for the tests of the agents and of their trainer.

use turnstone_agents::player;
use turnstone_sdk::{LocalMatch, Player, Table};

/// Plays a match, and checks that no agent panicked.
pub(crate) fn play(
    size: usize,
    players: &[Player],
    nodes: u64,
    seed: u64,
) -> turnstone_sdk::Record {
    let mut table = Table::new("tsuro");
    table.size = Some(size);
    let game = LocalMatch::new(table).seed(seed).nodes(nodes);
    game.watch(players, |_, notice| {
        assert!(!matches!(notice, turnstone_sdk::Notice::Warning(_)), "{notice:?}")
    })
    .unwrap()
}

/// The first agent's mean score, with the two taking turns to begin.
pub(crate) fn duel(names: [&str; 2], nodes: u64, games: u64) -> f64 {
    let score = |game: u64| {
        let mut players = names.map(|name| player(name).unwrap());
        let seat = game as usize % 2;
        players.rotate_right(seat);
        play(6, &players, nodes, game / 2).results[seat].score
    };
    (0..games).map(score).sum::<f64>() / games as f64
}
