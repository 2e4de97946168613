//! With two seats in and an empty pile, the unseen tiles are the opponent's hand. Nothing is hidden
//! and nothing is left to chance, so alpha-beta gives the exact value.

use turnstone_sdk::Analysis;

use crate::tsuro::fast::{Kind, OrientedTile};
use crate::tsuro::position::Position;

/// Each move's exact value, if the position is such an ending.
pub(super) fn solve(position: &mut Position) -> Option<Analysis<&'static OrientedTile>> {
    let round = &position.state.round;
    if round.alive.len() != 2 || round.pile() > 0 || position.hidden(position.me) > 0 {
        return None;
    }
    let mut nodes = 0;
    let depth = position.tiles_left();
    let value = |oriented| {
        (
            oriented,
            position.clone().after(oriented, |next| alpha_beta(next, 0.0, 1.0, &mut nodes)).into(),
        )
    };
    let mut analysis = Analysis::new(position.known_moves().map(value).collect(), depth, 0);
    analysis.nodes = nodes;
    analysis.proven = true;
    Some(analysis)
}

fn moves(position: &Position) -> Vec<&'static OrientedTile> {
    if position.mover() == position.me {
        position.known_moves().collect()
    } else {
        position.state.unseen.iter().flat_map(Kind::orientations).collect()
    }
}

/// My share of the win, or the nearer of `alpha` and `beta` if it is not between them.
fn alpha_beta(position: &mut Position, mut alpha: f32, mut beta: f32, nodes: &mut u64) -> f32 {
    *nodes += 1;
    if let Some(winners) = position.state.round.winners {
        return winners.shares()[position.me].clamp(alpha, beta);
    }
    let mine = position.mover() == position.me;
    for oriented in moves(position) {
        let value = position.after(oriented, |next| alpha_beta(next, alpha, beta, nodes));
        if mine {
            alpha = value;
        } else {
            beta = value;
        }
        if alpha >= beta {
            break;
        }
    }
    if mine { alpha } else { beta }
}
