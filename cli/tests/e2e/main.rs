//! The programs, run as a user runs them.
#![cfg(test)]

mod admin_api;
mod checking;
mod commands;
mod copied_code;
mod files;
mod game_author;
mod help;
#[cfg(unix)]
mod host_trouble;
mod links;
mod manual;
mod openings;
mod output;
#[cfg(unix)]
mod positions;
mod private_files;
mod programs;
mod reference;
mod released;
mod rosters;
mod rules;
mod serving;
mod shell;
mod stopped_server;
mod tournaments;
mod workbench;
