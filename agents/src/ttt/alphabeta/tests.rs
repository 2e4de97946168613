//! Holds each cut-off, and the whole, to plain minimax.

use std::collections::HashMap;

use turnstone_sdk::rand::{RngExt, SeedableRng, rngs::StdRng};

use super::breaker::{Breaker, attack};
use super::gaps::{Cells, Gaps};
use super::moves::worthwhile;
use super::pairing::pairing;
use super::*;
use crate::bits::bits;
use crate::ttt::plain::{Plain, WIN};
use crate::ttt::tactics::ForcedMove;

fn value_of(score: i32) -> Value {
    [Value::Loss, Value::Draw, Value::Win][(score.signum() + 1) as usize]
}

#[test]
fn solve_agrees_with_plain_minimax() {
    let mut seen = HashMap::new();
    for mut plain in Plain::samples(400, 9) {
        let solution = solve_ttt(plain.board(), plain.k, plain.mover, &Budget::unlimited());
        let value = value_of(plain.score());
        assert_eq!(solution.value, Some(value), "\n{}", plain.board());
        assert_eq!(value_of(plain.score_of(solution.best.unwrap())), value, "\n{}", plain.board());
        *seen.entry(value as u8).or_insert(0) += 1;
    }
    assert!(seen.len() == 3 && seen.values().all(|&count| count >= 10), "{seen:?}");
}

#[test]
fn the_agent_wins_as_soon_as_it_can_and_loses_as_late() {
    let mut long_games = 0;
    for mut plain in Plain::samples(400, 9) {
        let budget = Budget::nodes(1_000_000);
        let analysis = AlphaBeta::analyse_board(plain.board(), plain.k, plain.mover, &budget);
        let score = plain.score();
        assert_eq!(plain.score_of(analysis.moves[0].0), score, "\n{}", plain.board());
        assert_eq!((analysis.proven, analysis.moves[0].1), (true, value_of(score).share()));
        long_games += usize::from(score != 0 && WIN - score.abs() > 3);
    }
    assert!(long_games >= 10, "{long_games}");
}

#[test]
fn forced_dead_and_dominated_moves_are_cut_without_loss() {
    let (mut forced, mut cut) = (0, 0);
    for mut plain in Plain::samples(400, 9) {
        let grid = Grid::of(plain.board(), plain.k);
        let score = plain.score();
        let kept = match grid.forced_move(plain.mover) {
            ForcedMove::Win(cell) | ForcedMove::Block(cell) | ForcedMove::Lose(cell) => vec![cell],
            ForcedMove::Free => worthwhile(&grid, plain.mover, plain.mover, CutOffs::ALL),
        };
        let best = kept.iter().map(|&cell| plain.score_of(grid.choice(cell))).max();
        let no_move = if grid.defences(plain.mover).is_some() { 4 - WIN } else { 0 };
        assert_eq!(best.unwrap_or(no_move), score, "\n{}", plain.board());
        match grid.defences(plain.mover) {
            Some(_) => forced += 1,
            None => cut += grid.free() - kept.len(),
        }
    }
    assert!(forced >= 20 && cut >= 400, "{forced} and {cut}");
}

#[test]
fn a_side_that_breaker_holds_cannot_win() {
    let mut held = 0;
    for mut plain in Plain::samples(400, 9) {
        let grid = Grid::of(plain.board(), plain.k);
        let value = value_of(plain.score());
        for (maker, its_win) in [(plain.mover, Value::Win), (plain.mover.other(), Value::Loss)] {
            let gaps = Gaps::of(&grid, maker).unwrap();
            let budget = Budget::unlimited();
            assert_eq!(gaps.0.len(), grid.live_lines(maker) as usize);
            if Breaker::new(CutOffs::ALL)
                .holds(gaps, maker == plain.mover, &mut NodeCounter::new(&budget, u64::MAX))
                .unwrap()
            {
                assert_ne!(value, its_win, "\n{}", plain.board());
                held += 1;
            }
        }
    }
    assert!(held > 300, "{held}");
}

/// Whether Maker, moving first, can fill a line, by trying everything.
fn maker_wins(
    lines: &[Cells],
    made: Cells,
    broken: Cells,
    known: &mut HashMap<(Cells, Cells), bool>,
) -> bool {
    let live = || lines.iter().filter(|&line| line & broken == 0).map(|line| line & !made);
    if live().any(|gaps| gaps.count_ones() <= 1) {
        return true;
    }
    if let Some(&wins) = known.get(&(made, broken)) {
        return wins;
    }
    let free = live().fold(0, |free, gaps| free | gaps);
    let wins = bits(free).any(|mine| {
        bits(free ^ 1 << mine)
            .all(|theirs| maker_wins(lines, made | 1 << mine, broken | 1 << theirs, known))
    });
    known.insert((made, broken), wins);
    wins
}

#[test]
fn each_way_of_holding_is_sound_and_so_is_its_zone() {
    let rng = &mut StdRng::seed_from_u64(1);
    let budget = Budget::unlimited();
    let mut breaker = Breaker::new(CutOffs::ALL);
    let mut uses = [0; 5];
    for _ in 0..3000 {
        let line = |rng: &mut StdRng| {
            (0..rng.random_range(3..=5)).fold(0, |line, _| line | 1 << rng.random_range(0..11))
        };
        let gaps = Gaps((0..rng.random_range(2..=12)).map(|_| line(rng)).collect());
        let holds =
            |lines: &Gaps, zone: Cells| !maker_wins(&lines.0, !zone, 0, &mut HashMap::new());
        let truth = holds(&gaps, Cells::MAX);

        let mut rest = gaps.clone();
        let twins = rest.drop_twins().0;
        assert_eq!(holds(&rest, Cells::MAX), truth, "{gaps:?}");
        let by_bound = gaps.crossings().is_harmless().then_some(Cells::MAX);
        let by_search =
            attack(&mut breaker, gaps.clone(), &mut NodeCounter::new(&budget, u64::MAX)).unwrap();
        for zone in [by_bound, pairing(&gaps), by_search].into_iter().flatten() {
            assert!(holds(&gaps, zone), "{gaps:?} in {zone:b}");
        }
        let only_search = by_search.is_some() && by_bound.or(pairing(&gaps)).is_none();
        let used = [twins != 0, by_bound.is_some(), pairing(&gaps).is_some(), only_search, !truth];
        for (uses, used) in uses.iter_mut().zip(used) {
            *uses += usize::from(used);
        }
    }
    assert!(uses.iter().all(|&uses| uses >= 50), "{uses:?}");
}

#[test]
fn with_too_small_a_budget_it_says_so_and_repeats() {
    let board = Board::new(9);
    let unknown = solve_ttt(&board, 5, Mark::X, &Budget::nodes(2000));
    assert_eq!((unknown.value, unknown.best), (None, None));
    let analyse = || {
        let mut agent =
            AlphaBeta { turn_time: Duration::from_millis(5), prover: Prover::new(CutOffs::ALL) };
        agent.analyse(&mut Grid::of(&board, 5), Mark::X, &Budget::unlimited(), |_| {})
    };
    let analysis = analyse();
    assert!(!analysis.proven && analysis.nodes.abs_diff(5 * NODES_PER_MS) < 100, "{analysis}");
    assert_eq!(analysis, analyse());
}

#[test]
fn each_cut_off_saves_work_and_changes_no_value() {
    let mut samples: Vec<Plain> = Plain::samples(150, 9).collect();
    let all_off = CutOffs::KEYS.map(|key| format!("{key}=off"));
    let nodes = |settings: &str| {
        let solve = solver_with(settings).unwrap();
        let empty = |(size, k)| solve(&Board::new(size), k, Mark::X, &Budget::nodes(100_000)).nodes;
        [(4, 4), (5, 4), (6, 5)].map(empty)
    };
    for settings in all_off.iter().chain([&all_off.join(",")]) {
        assert_ne!(nodes(settings), nodes("table=on"), "{settings}");
        let solve = solver_with(settings).unwrap();
        for plain in &mut samples {
            let solution = solve(plain.board(), plain.k, plain.mover, &Budget::unlimited());
            let value = value_of(plain.score());
            assert_eq!(solution.value, Some(value), "{settings}\n{}", plain.board());
            assert_eq!(value_of(plain.score_of(solution.best.unwrap())), value, "{settings}");
        }
    }
}
