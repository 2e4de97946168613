//! The tic-tac-toe agents and solvers, on node budgets.
#![cfg(test)]

mod known;

use std::time::Duration;

use turnstone_agents::{player, solve_simultaneous, solve_ttt};
use turnstone_sdk::ttt::{Board, Mark, Move};
use turnstone_sdk::{Budget, LocalMatch, Notice, Table};

/// The first agent's score in each game. They take turns to be x, and none may fault or panic.
fn duel(
    names: [&str; 2],
    game: &str,
    (size, k, opening): (usize, usize, usize),
    nodes: u64,
    games: u64,
) -> Vec<f64> {
    let mut table = Table::new(game);
    table.size = Some(size);
    table.params.set("k", k);
    table.opening = Some(opening);
    let score = |game: u64| {
        let mut players = names.map(|name| player(name).unwrap());
        let seat = game as usize % 2;
        players.rotate_right(seat);
        let quiet =
            |_, notice: Notice| assert!(!matches!(notice, Notice::Warning(_)), "{notice:?}");
        let record = LocalMatch::new(table.clone())
            .seed(game / 2)
            .nodes(nodes)
            .watch(&players, quiet)
            .unwrap();
        assert!(record.results.iter().all(|result| result.fault.is_none()), "{size}, {k}");
        record.results[seat].score
    };
    (0..games).map(score).collect()
}

#[test]
fn the_empty_boards_have_their_known_values() {
    for (size, k, value) in known::EMPTY_BOARDS {
        let solution = solve_ttt(&Board::new(size), k, Mark::X, &Budget::nodes(500_000));
        assert_eq!(solution.value, Some(value), "{size}, {k}");
    }
}

#[test]
fn long_lines_on_a_large_board_are_a_draw() {
    for (size, k) in [(9, 7), (12, 9), (30, 30)] {
        let solution = solve_ttt(&Board::new(size), k, Mark::X, &Budget::nodes(50_000));
        assert_eq!(solution.value, Some(turnstone_agents::Value::Draw), "{size}, {k}");
    }
}

#[test]
fn the_known_positions_are_solved_and_played_right() {
    let positions = known::positions();
    assert_eq!(positions.len(), 200);
    for position in positions {
        assert!(position.is_solved(&Budget::nodes(1_000_000)), "{position:?}");
        // The turn's length sets a budget of nodes, and the clock is far off.
        assert!(position.is_kept_by("alphabeta", 40, Duration::from_secs(600)), "{position:?}");
    }
}

#[test]
fn with_four_in_a_row_on_a_large_board_x_wins() {
    assert_eq!(duel(["alphabeta", "threat"], "ttt", (8, 4, 0), 60_000, 2), [1.0, 0.0]);
}

#[test]
fn both_play_every_shape_of_board() {
    for (size, k) in [
        (1, 1),
        (1, 2),
        (2, 1),
        (2, 2),
        (3, 3),
        (3, 4),
        (5, 2),
        (9, 9),
        (10, 7),
        (12, 1000),
        (30, 3),
    ] {
        let scores = duel(["alphabeta", "threat"], "ttt", (size, k, 0), 2000, 2);
        assert_eq!(scores.iter().sum::<f64>(), 1.0, "{size}, {k}");
    }
}

#[test]
fn both_beat_random_on_large_boards_for_any_k() {
    for (agent, size, k) in
        [("threat", 100, 5), ("threat", 30, 8), ("threat", 40, 12), ("alphabeta", 30, 5)]
    {
        assert_eq!(
            duel([agent, "random"], "ttt", (size, k, 0), 1500, 2),
            [1.0; 2],
            "{agent}, {size}, {k}"
        );
    }
}

#[test]
fn at_five_in_a_row_the_network_beats_the_general_search() {
    let scores = duel(["threat", "threat:network=off"], "ttt", (15, 5, 1), 2000, 12);
    assert!(scores.iter().sum::<f64>() >= 9.0, "{scores:?}");
}

#[test]
fn the_simultaneous_game_is_even_from_an_empty_board() {
    for (size, k) in [(2, 2), (3, 2), (3, 3)] {
        let found =
            solve_simultaneous(&Board::new(size), k, 20, Mark::X, &Budget::unlimited()).unwrap();
        assert_eq!(found.value, 0.0);
        assert!((found.strategy.iter().map(|pick| pick.1).sum::<f64>() - 1.0).abs() < 1e-5);
    }
    assert_eq!(solve_simultaneous(&Board::new(5), 4, 20, Mark::X, &Budget::nodes(1000)), None);
}

#[test]
fn two_threats_against_one_guess_are_mixed_evenly() {
    // x wins on either of two cells, and o has no line. o survives a round only by picking the same.
    let board: Board = "xxx./xoox/xoxo/.oxo".parse().unwrap();
    let solve =
        |voids, side| solve_simultaneous(&board, 4, voids, side, &Budget::unlimited()).unwrap();
    let halves = [(Move { row: 0, col: 3 }, 0.5), (Move { row: 3, col: 0 }, 0.5)];
    assert_eq!(solve(1, Mark::X).strategy, halves);
    assert_eq!([1, 2, 3].map(|voids| solve(voids, Mark::X).value), [0.5, 0.75, 0.875]);
    assert_eq!((solve(3, Mark::O).value, solve(3, Mark::O).pure_value), (-0.875, -1.0));
}

#[test]
fn nash_beats_random_on_small_boards_and_large() {
    for (size, k) in [(3, 3), (9, 4)] {
        let scores = duel(["nash", "random"], "ttt-simultaneous", (size, k, 0), 20_000, 12);
        assert!(scores.iter().sum::<f64>() >= 9.0, "{size}: {scores:?}");
    }
}
