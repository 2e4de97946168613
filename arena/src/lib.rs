//! Agents on one machine: a series of matches with no server, its statistics, and
//! tic-tac-toe through files.

mod files;
mod interval;
mod report;
mod series;

pub use files::{FileError, FileGame};
pub use report::{Report, Standing};
pub use series::{Played, Series};
