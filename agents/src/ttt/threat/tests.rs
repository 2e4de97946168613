//! Holds `threat` to plain minimax, to the exact solver, and to counts made from scratch.

use turnstone_sdk::rand::seq::IteratorRandom;
use turnstone_sdk::rand::{RngExt, SeedableRng, rngs::StdRng};
use turnstone_sdk::{Actor, Game};

use super::patterns::{Patterns, pattern};
use super::*;
use crate::ttt::grid::{Cell, Grid};
use crate::ttt::lookahead::Evaluator;
use crate::ttt::plain::Plain;
use crate::ttt::{Value, solver_with};

fn analyse(board: &Board, k: usize, mover: Mark, nodes: u64) -> Analysis<Move> {
    Threat::analyse_board(board, k, mover, &Budget::nodes(nodes))
}

fn analyse_generally(board: &Board, mover: Mark, nodes: u64) -> Analysis<Move> {
    let mut general = General::new(board.size(), 5);
    general.catch_up(board);
    general.analyse(mover, Default::default(), &Budget::nodes(nodes), |_| {})
}

/// A board with these rows in its middle.
fn centred(size: usize, rows: &[&str]) -> Board {
    let top = (size - rows.len()) / 2;
    let row = |row: usize| {
        format!("{:.^size$}", row.checked_sub(top).and_then(|row| rows.get(row)).unwrap_or(&""))
    };
    Board::try_from((0..size).map(row).collect::<Vec<_>>()).unwrap()
}

#[test]
fn on_small_positions_it_agrees_with_plain_minimax() {
    let mut proven = 0;
    for mut plain in Plain::samples(400, 9) {
        let analysis = analyse(plain.board(), plain.k, plain.mover, 3000);
        assert!(!analysis.proven || plain.score_of(analysis.moves[0].0) > 0, "\n{}", plain.board());
        assert_eq!(
            plain.score_of(analysis.moves[0].0).signum(),
            plain.score().signum(),
            "\n{}",
            plain.board()
        );
        proven += usize::from(analysis.proven);
    }
    assert!(proven >= 40, "{proven}");
}

#[test]
fn the_exact_solver_confirms_its_forced_wins_and_losses() {
    let solve = solver_with("gomoku=off").unwrap();
    let rng = &mut StdRng::seed_from_u64(1);
    let mut confirmed = [0, 0];
    for _ in 0..8 {
        let mut game = Ttt::from_board(Board::new(11), 5, Mark::X);
        let mut mover = Mark::X;
        while game.actor() != Actor::Over {
            let analysis = analyse_generally(game.board(), mover, 1500);
            for &(choice, value) in
                analysis.moves.iter().filter(|(_, value)| [0.0, 1.0].contains(value))
            {
                let mut next = game.clone();
                next.apply(mover.seat(), choice);
                let Some(truth) =
                    solve(next.board(), 5, mover.other(), &Budget::nodes(20_000)).value
                else {
                    continue;
                };
                assert_eq!(
                    truth,
                    if value == 1.0 { Value::Loss } else { Value::Win },
                    "\n{}",
                    next.board()
                );
                confirmed[value as usize] += 1;
            }
            let opening =
                game.openings().into_iter().choose(rng).filter(|_| game.board().free() > 117);
            game.apply(mover.seat(), opening.unwrap_or(analysis.moves[0].0));
            mover = mover.other();
        }
    }
    assert!(confirmed[0] >= 5 && confirmed[1] >= 20, "{confirmed:?}");
}

#[test]
fn its_work_follows_the_marks_and_not_the_area() {
    // x has two open twos that cross, which is a forced win.
    let rows = ["o....o", "..xx..", "....x.", "o...xo"];
    let [small, large] =
        [20, 100].map(|size| analyse_generally(&centred(size, &rows), Mark::X, 100_000));
    assert!(small.proven && large.proven);
    assert_eq!(small.nodes, large.nodes);
    assert!(analyse(&centred(100, &rows), 5, Mark::X, 100_000).proven);
}

#[test]
fn tallies_and_scores_match_a_count_from_scratch() {
    let rng = &mut StdRng::seed_from_u64(1);
    for (size, k) in [(1, 1), (3, 1), (4, 2), (5, 3), (7, 5), (9, 9), (4, 7), (24, 22)] {
        let mut patterns = Patterns::new(size, k);
        let mut scores = Vec::new();
        for _ in 0..60 {
            match patterns
                .grid
                .empty_cells()
                .choose(rng)
                .filter(|_| scores.is_empty() || rng.random_bool(0.7))
            {
                Some(cell) => {
                    scores.push(patterns.score(Mark::X));
                    patterns.place(cell, if rng.random_bool(0.7) { Mark::X } else { Mark::O });
                }
                None => {
                    patterns.undo();
                    assert_eq!(Some(patterns.score(Mark::X)), scores.pop());
                }
            }
            check_counts(&patterns.grid, k);
            check_score(&patterns);
        }
    }
}

fn check_score(patterns: &Patterns) {
    let Patterns { grid, tables, .. } = patterns;
    let lead = |grid: &Grid| -> i32 {
        let pattern_score = |cell, side| tables.of(pattern(grid, cell, side));
        let lead =
            |cell| pattern_score(cell, Mark::X).moving - pattern_score(cell, Mark::O).waiting;
        grid.empty_cells().map(lead).sum()
    };
    let shapes = (lead(grid) - lead(&Grid::new(grid.size, grid.k))) / 16;
    let lines = if grid.k > 5 { grid.score(Mark::X) } else { 0 };
    assert_eq!(patterns.score(Mark::X), shapes + lines);
}

fn check_counts(grid: &Grid, k: usize) {
    let size = grid.size as isize;
    let mut lines: Vec<Vec<Cell>> = Vec::new();
    for (start, (down, right)) in (0..size * size)
        .flat_map(|start| [(0, 1), (1, 0), (1, 1), (1, -1)].map(|step| (start, step)))
    {
        let cells = (0..k as isize).map(|at| (start / size + at * down, start % size + at * right));
        let inside = |(row, col)| {
            (row < size && (0..size).contains(&col)).then_some((row * size + col) as Cell)
        };
        lines.extend(cells.map(inside).collect::<Option<Vec<_>>>());
    }
    for side in [Mark::X, Mark::O] {
        let live = || {
            lines
                .iter()
                .filter(|line| line.iter().all(|&cell| grid.mark(cell) != Some(side.other())))
        };
        assert_eq!(grid.live_lines(side) as usize, live().count());
        for marks in 1..=4 {
            let gaps = live().map(|line| {
                line.iter().copied().filter(|&cell| grid.mark(cell).is_none()).collect::<Vec<_>>()
            });
            let mut cells: Vec<Cell> = gaps.filter(|gaps| gaps.len() == marks).flatten().collect();
            cells.sort_unstable();
            let tallied = grid
                .empty_cells()
                .flat_map(|cell| vec![cell; grid.tally(cell, side).lacking(marks)]);
            assert_eq!(tallied.collect::<Vec<_>>(), cells);
            let mut listed: Vec<Cell> = grid.cells_lacking(side, marks).collect();
            listed.sort_unstable();
            assert!(marks > 2 || listed == cells);
        }
    }
}
