//! The logic of a tournament, with no I/O and no clock. The server runs it, and the command line reads it.
//!
//! A tournament is its journal: a list of [`Entry`] that a [`Ledger`] adds up.
//!
//! This crate is for Turnstone's own use, and its items may change in any release. What it stores does not.
#![doc(hidden)]
#![allow(missing_docs, reason = "no item here is promised to others")]

mod actions;
mod cross;
mod entrants;
mod floor;
mod forecast;
mod journal;
mod ledger;
mod progress;
mod rating;
mod report;
pub mod roster;
mod rules;
mod schedule;
mod sheet;
mod standings;
mod verify;
mod words;
pub mod written;

pub use actions::Action;
pub use entrants::{Entrant, Pass, Person, Status, hash_token, new_token};
pub use floor::{Floor, Presence};
pub use forecast::Forecast;
pub use journal::{Entry, Fixture, Logged, Outcome, Stage};
pub use ledger::{Ledger, State};
pub use rating::Rating;
pub use report::{Attendee, Happening, Progress, Receipt};
pub use rules::{Format, Phase, Rules};
pub use sheet::{passes_csv, standings_csv};
pub use standings::{Bracket, Row, Standings, Tie};
pub use verify::{Export, verify};
