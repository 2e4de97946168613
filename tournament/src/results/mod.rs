//! What the results add up to: standings, ranks, ratings, and each entrant's mean with its interval.

mod estimate;
mod ranking;
pub(crate) mod rating;
mod standings;

pub use self::estimate::Estimate;
pub(crate) use self::estimate::Results;
pub(crate) use self::estimate::results_by_entrant;
pub(crate) use self::ranking::{league_games, open_leagues, owed, ranks, seeding};
pub use self::rating::Rating;
pub use self::standings::{Bracket, Placing, Row, Standings, Tie};
pub use self::standings::{brackets, cross_table, placings, scored_matches, standings};
