//! The parameters that both kinds of tic-tac-toe share.

use super::{Board, MAX_SIZE, Setup};
use crate::{Game, Param, ParamError, ParamMap, RuleError};

pub(super) const SIZE: Param = Param::new("size", "Board size", 1..=MAX_SIZE, 3);
/// The default here is that of the default board. See [`complete`] for the others.
pub(super) const K: Param = Param::new("k", "In a row", 1..=1000, 3);
pub(super) const MAX_VOIDS: Param = Param::new("max_voids", "Collisions that draw", 1..=1000, 20);

/// With no `k`, a line is as long as the board, or five on a larger one.
pub(super) fn complete<G: Game>(asked: &ParamMap) -> Result<ParamMap, ParamError> {
    let mut params = asked.filled(G::NAME, G::SEATS, G::PARAMS)?;
    if !asked.has(K.key) {
        params.set(K.key, SIZE.of(&params).min(5));
    }
    Ok(params)
}

pub(super) fn set_up(params: &ParamMap) -> Setup {
    Setup { size: SIZE.of(params), k: K.of(params), max_voids: params.get(MAX_VOIDS.key) }
}

pub(super) fn describe(params: &ParamMap) -> String {
    format!("{0}×{0}, {1} in a row", SIZE.of(params), K.of(params))
}

/// Checks a setup of `game`, and gives its empty board.
pub(super) fn empty_board(game: &str, setup: &Setup) -> Result<Board, RuleError> {
    SIZE.check(game, setup.size)?;
    K.check(game, setup.k)?;
    if let Some(max_voids) = setup.max_voids {
        MAX_VOIDS.check(game, max_voids)?;
    }
    Ok(Board::new(setup.size))
}
