//! The ladder: matches among the newest versions, for as long as uploads are open.
//!
//! It has no schedule. Each match is paired when a worker needs one, and is in no score.

mod fit;
mod pairing;
mod players;
mod ratings;
mod standings;

pub use self::pairing::{Pairer, Pairing};
pub(crate) use self::players::USUAL_MARK;
pub use self::ratings::LadderRatings;
pub use self::standings::LadderRow;
