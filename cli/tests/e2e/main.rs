//! The programs, run as a user runs them.
#![cfg(test)]

mod checking;
mod commands;
mod files;
#[cfg(unix)]
mod host_trouble;
mod manual;
mod operating;
mod output;
#[cfg(unix)]
mod private_files;
mod process;
mod programs;
mod released;
mod rosters;
mod serving;
mod shell;
mod solving;
mod stopped_server;
mod tournaments;
mod variety;
