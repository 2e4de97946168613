//! A match, from its seating to its `end`.
//!
//! A match is one task. Its agents' sessions move into that task, so a move is read, judged and
//! written to every seat in one wake-up. The result goes to a [`ResultSink`] of whoever asked for
//! the match.

mod attendance;
mod bot;
mod driver;
mod feed;
mod runner;
mod seat;
mod wakers;

pub(crate) use self::bot::HouseBots;
pub use self::feed::{Feed, FeedObserver};
pub(crate) use self::feed::{Feeds, LiveMatchInfo};
pub(crate) use self::runner::{MatchRunner, NewMatch, ResultSink};
pub(crate) use self::seat::SeatAssignment;

/// What a match is for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum MatchKind {
    /// A match that agents asked for, outside any tournament.
    Practice,
    /// A tournament's match. Its bots have threads of their own and always their whole time.
    Tournament,
    /// A match of house bots, played slowly for spectators. A shutdown does not wait for it.
    Demo,
}
