//! The two learned judges of a position.
//!
//! The *evaluation* gives each seat's share of the win. `reachability` measures the board, `features` puts what it found
//! into numbered facts about each seat, and `network` weighs them. The *policy* ranks the mover's moves far more
//! cheaply: `policy` weighs the facts of `outlook`. No fact names a row or a column, so the same weights serve every size.

mod facts;
mod features;
mod network;
mod odds;
mod outlook;
mod policy;
mod reachability;
mod weights;

pub use self::network::{Activations, Network};
pub use self::policy::Policy;
pub use self::weights::{Weights, WeightsError};
