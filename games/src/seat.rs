//! A place at the table.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A place at the table. Seats count from 0 and move in that order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(transparent)]
pub struct Seat(u8);

impl Seat {
    /// The seat with this number.
    ///
    /// # Panics
    /// If `index` is over 255. No game has that many seats.
    pub const fn new(index: usize) -> Self {
        assert!(index <= u8::MAX as usize, "no game has that many seats");
        Self(index as u8)
    }

    /// The seat's number, for indexing lists that have an entry a seat.
    pub const fn index(self) -> usize {
        self.0 as usize
    }

    /// The seats of a table of `count`, in order.
    pub fn all(count: usize) -> impl Iterator<Item = Seat> + Clone {
        (0..count).map(Self::new)
    }
}

impl fmt::Display for Seat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
