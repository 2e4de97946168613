//! The ending, which is searched exactly.
//!
//! With two seats in and an empty pile, the unseen tiles are the opponent's hand, so nothing is hidden and
//! alpha-beta gives the value. With one tile in the pile, that is so once this seat has drawn it, and a move is
//! worth the mean over the tiles that it could be.

use turnstone_sdk::Analysis;

use crate::tsuro::fast::{Kind, OrientedTile};
use crate::tsuro::position::Position;

/// Each move's exact value, if the position is such an ending.
pub(super) fn solve(position: &mut Position) -> Option<Analysis<&'static OrientedTile>> {
    let round = &position.state.round;
    if round.alive.len() != 2 || round.pile() > 1 || position.hidden(position.me) > 0 {
        return None;
    }
    let mut nodes = 0;
    let depth = position.tiles_left();
    let value = |oriented| {
        (oriented, position.clone().after(oriented, |next| after_the_draw(next, &mut nodes)))
    };
    let mut analysis = Analysis::new(position.known_moves().map(value).collect(), depth, 0);
    analysis.nodes = nodes;
    analysis.proven = true;
    Some(analysis)
}

/// My expected share of the win after my move, which may have left me a tile that I have yet to see.
fn after_the_draw(position: &mut Position, nodes: &mut u64) -> f64 {
    if position.state.round.winners.is_some() || position.hidden(position.me) == 0 {
        return alpha_beta(position, 0.0, 1.0, nodes).into();
    }
    let mut sum = 0.0;
    for kind in position.state.unseen.iter() {
        let mut drawn = position.clone();
        drawn.learn(kind);
        sum += position.copies(kind) as f64 * f64::from(alpha_beta(&mut drawn, 0.0, 1.0, nodes));
    }
    sum / position.state.unseen_tiles as f64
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
