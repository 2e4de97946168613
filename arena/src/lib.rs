//! Agents on one machine: a series of matches with no server, and its statistics.

mod interval;
mod report;
mod series;

pub use report::{Report, Standing};
pub use series::{Played, Series};
