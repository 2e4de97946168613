//! Whole tournaments, simulated without a server.
#![cfg(test)]

mod actions;
mod adaptive;
mod edits;
mod erasing;
mod gauntlets;
mod grading;
mod held;
mod hosted;
mod ladder;
mod late_days;
mod late_versions;
mod manual_scores;
mod on_demand;
mod phases;
mod positions;
mod show;
mod simulation;
mod teams;
mod undo;
mod uploads;
