//! The ladder: matches among the newest versions, for as long as uploads are open.
//!
//! It has no schedule. Each match is paired when a worker needs one, and is in no score.

mod fit;
mod pairing;
mod players;
mod ratings;

pub use self::pairing::{Pairer, Pairing};
pub use self::players::LadderRow;
pub(crate) use self::players::USUAL_ANCHOR;
pub use self::players::{is_ladder_running, ladder_job, ladder_rows};
pub(crate) use self::players::{ladder_matches_due, last_version};
pub use self::ratings::LadderRatings;
