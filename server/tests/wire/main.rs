//! The server, as agents meet it.
#![cfg(test)]

mod abandoned;
mod absence;
mod agent;
mod anonymity;
mod appeals;
mod class;
mod clocks;
mod config;
mod console_files;
mod erasing;
mod guessing;
mod hosting;
mod http;
mod limits;
mod lobbies;
mod mistakes;
mod names;
mod opening;
mod reconnects;
mod rig;
mod storing;
mod tournaments;
mod web;
mod web_port;
