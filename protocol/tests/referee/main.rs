//! The referee, driven by hand on a clock that the test sets.
#![cfg(test)]

mod added_games;
mod bench;
mod clocks;
mod game_clock;
mod positions;
mod records;
mod rounds;
