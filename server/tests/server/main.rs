//! The server, as agents, browsers and workers meet it. `rig`, `agent` and `class` are the harness.
#![cfg(test)]

mod agent;
mod appeals;
mod assistants;
mod class;
mod clocks;
mod limits;
mod lobbies;
mod mistakes;
mod rig;
mod simulation;
mod store;
mod terms;
mod tournaments;
mod web;
