//! What a roster's columns mean to a tournament: names, ids, addresses and teams.
//!
//! The `turnstone-course` crate reads the roster's file.

pub mod columns;
pub mod contact;
mod keys;
mod teams;

pub(crate) use self::contact::{contact_columns, usual_contact_columns};
pub(crate) use self::keys::Headings;
pub use self::keys::Keys;
pub(crate) use self::teams::into_teams;
