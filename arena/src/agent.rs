//! Turns what a user typed for an AGENT into a player.

use std::sync::Arc;

use turnstone_agents::NAMES;
use turnstone_protocol::{GAMES, no_such};
use turnstone_sdk::{Error, Player};

use crate::files::FileDriver;
use crate::program::{CommandLine, ProcessDriver, ProcessPool, StderrForwarder};

const FILES: &str = "files:";

/// How much of a program's standard error is shown. It is read to its end in any case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Chatter {
    /// The program is the only agent: up to 1 MiB in each match, as it is. The player gets a short name.
    Alone,
    /// The program is one of several: up to 16 KiB in all, each line under its name, which is the command.
    Among,
}

/// The player for a built-in's name, a command line, or `files:` and a command line.
pub fn agent(text: &str, chatter: Chatter) -> Result<Player, Error> {
    let built_in = text.split(':').next().is_some_and(|name| NAMES.contains(&name));
    if built_in {
        return turnstone_agents::player(text);
    }
    let line = text.strip_prefix(FILES).unwrap_or(text);
    let command = CommandLine::parse(line).map_err(|error| {
        let is_a_word =
            text.chars().all(char::is_alphanumeric) && !std::path::Path::new(text).exists();
        Error::Setup(if is_a_word {
            no_such("agent", text, NAMES.iter().copied()) + ", or give a command line"
        } else {
            error.to_string()
        })
    })?;
    let (name, forwarder) = match chatter {
        Chatter::Alone => (command.short_name(), StderrForwarder::for_each_match(1 << 20)),
        Chatter::Among => (text.to_owned(), StderrForwarder::in_all(16 << 10, text)),
    };
    if text.starts_with(FILES) {
        let command = Arc::new(command.movable());
        let make_driver =
            move |_| Box::new(FileDriver::new(Arc::clone(&command), forwarder.clone())) as _;
        return Ok(Player::external(&name, &["ttt"], make_driver));
    }
    let pool = Arc::new(ProcessPool::new(command, forwarder));
    Ok(Player::external(&name, GAMES, move |wake| {
        Box::new(ProcessDriver::new(Arc::clone(&pool), wake))
    }))
}
