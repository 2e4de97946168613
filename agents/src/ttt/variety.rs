//! How the agents choose among equally good moves, so that their games differ from seed to seed.

use turnstone_sdk::rand::RngExt;
use turnstone_sdk::ttt::{Board, Move, Ttt};
use turnstone_sdk::{Analysis, Start};

use super::transposition::scramble;

/// The most that is added to a guessed score. It is under half a point of the chance to win.
pub(super) const MOST_NUDGE: i32 = 4;
/// A square can be turned and flipped in this many ways.
const SYMMETRIES: u64 = 8;

/// One match's preferences. They depend on its seed and the position alone, so the same opponent
/// meets the same play. The default has none, which is what an analysis wants.
#[derive(Clone, Copy, Default)]
pub(super) struct Variety(Option<u64>);

impl Variety {
    pub(super) fn of_match(start: &Start<Ttt>) -> Self {
        Self(Some(start.rng().random()))
    }

    /// What to add to the guessed score of the position or move that has this key: 0 to [`MOST_NUDGE`].
    pub(super) fn nudge(self, key: u64) -> i32 {
        self.0.map_or(0, |seed| (scramble(seed ^ key) % (MOST_NUDGE as u64 + 1)) as i32)
    }

    /// Turns or flips the moves, in one of the ways that leave `board` as it is.
    pub(super) fn reorient(self, analysis: &mut Analysis<Move>, board: &Board) {
        let Some(seed) = self.0 else { return };
        let size = board.size();
        let keeps_the_board = |&symmetry: &u64| {
            board.cells().all(|(cell, mark)| {
                mark.is_none() || board.get(image(cell, symmetry, size)) == mark
            })
        };
        let symmetries: Vec<u64> = (0..SYMMETRIES).filter(keeps_the_board).collect();
        let pick = scramble(seed.wrapping_add(board.free() as u64)) % symmetries.len() as u64;
        for (choice, _) in &mut analysis.moves {
            *choice = image(*choice, symmetries[pick as usize], size);
        }
    }
}

/// Where a symmetry takes a cell. Its three bits flip the rows, flip the columns, and swap the two.
fn image(Move { row, col }: Move, symmetry: u64, size: usize) -> Move {
    let row = if symmetry & 1 == 0 { row } else { size - 1 - row };
    let col = if symmetry & 2 == 0 { col } else { size - 1 - col };
    if symmetry & 4 == 0 { Move { row, col } } else { Move { row: col, col: row } }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use turnstone_protocol::Step;
    use turnstone_sdk::{Agent, LocalMatch, Player, Table, Turn};

    use super::*;

    /// Takes the free cell that is nearest to the centre.
    struct Central;

    impl Agent for Central {
        type Game = Ttt;

        fn new(_: &Start<Ttt>) -> Self {
            Self
        }

        fn choose(&mut self, turn: &Turn<Ttt>) -> Move {
            let off_centre = |line: usize| (2 * line + 1).abs_diff(turn.setup.size).pow(2);
            *turn
                .legal
                .iter()
                .min_by_key(|cell| off_centre(cell.row) + off_centre(cell.col))
                .unwrap()
        }
    }

    fn moves(name: &str, size: usize, k: usize, seat: usize, seed: u64) -> String {
        let mut table = Table::new("ttt");
        table.params = [("size", size), ("k", k)].into();
        let mut players = [crate::player(name).unwrap(), Player::of::<Central>("central")];
        players.rotate_right(seat);
        let record = LocalMatch::new(table).seed(seed).nodes(2000).play(&players).unwrap();
        assert!(record.results[seat].score >= 0.5, "{name} lost on {size} with seed {seed}");
        let choice = |step: &Step| match step {
            Step::Move { choice, .. } => choice.to_string(),
            _ => panic!("{step:?}"),
        };
        record.steps.iter().map(choice).collect()
    }

    #[test]
    fn games_differ_from_seed_to_seed_and_repeat_with_one() {
        for (name, size, k) in
            [("alphabeta", 3, 3), ("alphabeta", 5, 4), ("threat", 7, 5), ("threat", 15, 5)]
        {
            for seat in 0..2 {
                let games: HashSet<String> =
                    (0..12).map(|seed| moves(name, size, k, seat, seed)).collect();
                assert!(games.len() > 1, "{name} on {size} in seat {seat}");
                assert!(games.contains(&moves(name, size, k, seat, 0)));
            }
        }
    }
}
