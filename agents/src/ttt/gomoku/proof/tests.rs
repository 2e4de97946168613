//! Holds the proofs and their zones to plain minimax.

use turnstone_sdk::Budget;
use turnstone_sdk::rand::{RngExt, SeedableRng, rngs::StdRng};

use super::*;
use crate::ttt::gomoku::tests::positions;
use crate::ttt::plain::Plain;

const SIZE: usize = 9;

/// A full board with no line, in which a few runs of cells are given to one side, but for some gaps.
fn crowded(rng: &mut StdRng) -> Option<Board> {
    let letter = |row: usize, col: usize| ['x', 'o'][(row + col / 2) % 2];
    let mut rows: Vec<Vec<char>> =
        (0..SIZE).map(|row| (0..SIZE).map(|col| letter(row, col)).collect()).collect();
    for side in ['x', 'x', 'x', 'o'] {
        let (down, right) = [(0, 1), (1, 0), (1, 1), (1, -1)][rng.random_range(0..4)];
        let (row, col): (i32, i32) = (rng.random_range(3..6), rng.random_range(3..6));
        for step in -3..=3 {
            let cell = &mut rows[(row + step * down) as usize][(col + step * right) as usize];
            *cell = if *cell == '.' || rng.random_bool(0.45) { '.' } else { side };
        }
    }
    let board = Board::try_from(rows.iter().map(String::from_iter).collect::<Vec<_>>()).ok()?;
    let is_sharp = |side| {
        board.has_line(side, 5) || board.empty_cells().any(|cell| board.makes_line(cell, side, 5))
    };
    (board.free() <= 10 && !is_sharp(Mark::X) && !is_sharp(Mark::O)).then_some(board)
}

fn crowded_boards(count: usize) -> impl Iterator<Item = Board> {
    let mut rng = StdRng::seed_from_u64(1);
    std::iter::repeat_with(move || crowded(&mut rng)).flatten().take(count)
}

fn with_mark(board: &Board, choice: Move, mark: Mark) -> Board {
    let letter = |row, col| {
        if choice == (Move { row, col }) {
            mark.letter()
        } else {
            board.get(Move { row, col }).map_or('.', Mark::letter)
        }
    };
    let row = |row| (0..board.size()).map(|col| letter(row, col)).collect();
    Board::try_from((0..board.size()).map(row).collect::<Vec<String>>()).unwrap()
}

fn before_and_after_best_move(board: Board) -> [(Board, Mark); 2] {
    let mut plain = Plain::of(board.clone(), 5, Mark::X);
    let best = board.empty_cells().max_by_key(|&choice| plain.score_of(choice)).unwrap();
    [(with_mark(&board, best, Mark::X), Mark::O), (board, Mark::X)]
}

#[test]
fn a_win_is_proven_just_where_plain_minimax_finds_one() {
    let budget = Budget::unlimited();
    let mut wins = [0, 0];
    for (board, mover) in crowded_boards(40).flat_map(before_and_after_best_move) {
        let proofs = Proofs::new();
        let found = ProofSearch::for_win_of(Mark::X, &proofs, &board, mover)
            .resume(&mut NodeCounter::new(&budget, u64::MAX))
            .unwrap();
        let mut plain = Plain::of(board.clone(), 5, mover);
        let x_wins = if mover == Mark::X { plain.score() > 0 } else { plain.score() < 0 };
        assert_eq!(found.is_some(), x_wins, "{mover:?}\n{board}");
        if let Some((_, best)) = found {
            assert!(mover == Mark::O || plain.score_of(best) > 0, "\n{board}");
            wins[mover as usize] += 1;
        }
    }
    assert!(wins.iter().all(|wins| (10..35).contains(wins)), "{wins:?}");
}

/// The cells outside the zone of a forcing win for the mover, if there is one.
fn outside_zone(board: &Board, mover: Mark) -> Vec<Move> {
    let mut forcing = Forcing::new(Position::of(board, mover));
    let zone =
        forcing.attack(4.0, &mut NodeCounter::new(&Budget::unlimited(), 2000)).unwrap_or(None);
    board
        .empty_cells()
        .filter(|&choice| zone.is_some_and(|zone| !zone.has(forcing.position.cell(choice))))
        .collect()
}

#[test]
fn by_plain_minimax_a_mark_outside_a_zone_does_not_stop_the_win() {
    let mut checked = 0;
    for board in crowded_boards(60) {
        for choice in outside_zone(&board, Mark::X) {
            assert!(
                Plain::of(with_mark(&board, choice, Mark::O), 5, Mark::X).score() > 0,
                "{choice}\n{board}"
            );
            checked += 1;
        }
    }
    assert!(checked >= 30, "{checked}");
}

#[test]
fn on_open_boards_too_a_mark_outside_a_zone_leaves_a_forcing_win() {
    let budget = Budget::unlimited();
    let mut checked = 0;
    for (board, mover) in positions(60) {
        for choice in outside_zone(&board, mover) {
            let mut forcing =
                Forcing::new(Position::of(&with_mark(&board, choice, mover.other()), mover));
            let is_won = |patience| {
                forcing
                    .attack(patience, &mut NodeCounter::new(&budget, u64::MAX))
                    .unwrap()
                    .is_some()
            };
            assert!([4.0, 8.0, 16.0].into_iter().any(is_won), "{choice}\n{board}");
            checked += 1;
        }
    }
    assert!(checked >= 1000, "{checked}");
}

#[test]
fn on_an_empty_board_it_looks_for_the_movers_win() {
    let (proofs, budget) = (Proofs::new(), Budget::unlimited());
    let search = ProofSearch::new(
        &proofs,
        &Board::new(15),
        Mark::X,
        &mut NodeCounter::new(&budget, u64::MAX),
    );
    assert_eq!(search.map(|search| search.attacker), Some(Mark::X));
}
