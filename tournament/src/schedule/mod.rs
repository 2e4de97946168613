//! Who plays whom, and in which seat.

pub(crate) mod knockout;
pub(crate) mod league;
mod seats;
mod tables;
