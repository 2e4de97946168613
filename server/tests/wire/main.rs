//! The server, as agents meet it.
#![cfg(test)]

mod absence;
mod agent;
mod appeals;
mod class;
mod clocks;
mod config;
mod hosting;
mod http;
mod limits;
mod lobbies;
mod mistakes;
mod reconnects;
mod rig;
mod storing;
mod tournaments;
mod web;
