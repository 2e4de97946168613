//! Alpha-beta for tic-tac-toe, deepened until time is up.

use turnstone_sdk::ttt::{Move, Ttt};
use turnstone_sdk::{Actor, Agent, Game, Seat, Start, Turn};

const WIN: i32 = 100_000;

pub(crate) struct AlphaBeta;

impl Agent for AlphaBeta {
    type Game = Ttt;

    fn new(_: &Start<Ttt>) -> Self {
        Self
    }

    fn choose(&mut self, turn: &Turn<Ttt>) -> Move {
        let mut best = turn.legal[0];
        for depth in 1..=turn.legal.len() {
            let Some((_, choice)) =
                search(turn, &turn.state(), turn.seat, depth, -2 * WIN, 2 * WIN)
            else {
                break;
            };
            best = choice.unwrap_or(best);
            turn.propose(best);
        }
        best
    }
}

/// The value to `mover` and its best move; `None` once time is up.
fn search(
    turn: &Turn<Ttt>,
    game: &Ttt,
    mover: Seat,
    depth: usize,
    mut alpha: i32,
    beta: i32,
) -> Option<(i32, Option<Move>)> {
    if game.actor() == Actor::Over && game.rank(mover) > 1 {
        return Some((-WIN - depth as i32, None));
    }
    if game.actor() == Actor::Over || depth == 0 {
        return (!turn.should_stop()).then_some((0, None));
    }
    let mut moves = game.legal(mover);
    let off_centre = |line: usize| (2 * line + 1).abs_diff(turn.setup.size);
    moves.sort_by_key(|cell| off_centre(cell.row) + off_centre(cell.col));
    let mut best = None;
    for choice in moves {
        let mut next = game.clone();
        next.apply(mover, choice);
        let other = Seat::new(1 - mover.index());
        let value = -search(turn, &next, other, depth - 1, -beta, -alpha)?.0;
        if value > alpha {
            (alpha, best) = (value, Some(choice));
        }
        if alpha >= beta {
            break;
        }
    }
    Some((alpha, best))
}
