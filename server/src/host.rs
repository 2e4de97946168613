//! What the program that hosts the server supplies: games, house bots, and reviews of finished matches.

use std::time::Duration;

use turnstone_protocol::{Games, Record, Seat};

/// Supplies the games that the server hosts, and house bots for them.
pub trait House: Send + Sync {
    /// The games, which must be the same at every call. By default they are the built-in ones.
    fn games(&self) -> Games {
        Games::built_in()
    }

    /// The bots that play `game`.
    fn bots(&self, game: &str) -> Vec<String>;

    /// One of [`House::bots`], for one match. It should answer each request within about `think`.
    fn hire(&self, name: &str, think: Duration, seed: u64) -> Option<Box<dyn Bot>>;

    /// [`House::hire`] for a gauntlet: the bot should search `nodes` positions for each move, however
    /// long that takes, so that no machine changes a grade. By default it goes by `think` all the same.
    fn hire_with_nodes(
        &self,
        name: &str,
        think: Duration,
        seed: u64,
        _nodes: u64,
    ) -> Option<Box<dyn Bot>> {
        self.hire(name, think, seed)
    }
}

/// A house bot. It gets the lines that an agent would, on a thread where it may block.
pub trait Bot: Send {
    /// Takes a line, and gives the reply if the line is a request. An error voids the match.
    fn hear(&mut self, line: &str) -> Result<Option<String>, String>;
}

/// Judges the moves of a finished match.
pub trait Reviewer: Send + Sync {
    /// Gives one seat's review as JSON, in a bounded time, on a thread where it may block.
    fn review(&self, record: &Record, seat: Seat) -> Result<String, String>;

    /// Every seat's chance of winning after each move, with the move's place among the record's steps.
    /// It should take about a second at the most. By default there are none, and pages show no graph.
    fn chances(&self, _record: &Record) -> Vec<(usize, Vec<f64>)> {
        Vec::new()
    }
}
