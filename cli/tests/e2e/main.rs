//! The programs, run as a user runs them.
#![cfg(test)]

mod commands;
mod files;
mod manual;
mod released;
mod serving;
mod shell;
mod solving;
