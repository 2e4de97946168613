//! The learned evaluation: a position goes in, and each seat's share of the win comes out.
//!
//! `reachability` measures the board, `features` puts what it found into numbered facts about each seat,
//! and `network` weighs them. No fact names a row or a column, so one network serves every size.

mod facts;
mod features;
mod hand_odds;
mod network;
mod reachability;
mod weights;

pub use self::network::{Activations, Network};
pub use self::weights::{Row, Weights, WeightsError};
