//! The built-in agents, as the server's house bots.

use std::time::Duration;

use turnstone_agents::{NAMES, player};
use turnstone_sdk::host::{SeatDriver, reply_to_line};
use turnstone_server::{Bot, House};

pub(crate) struct BuiltIns;

impl House for BuiltIns {
    fn bots(&self, game: &str) -> Vec<String> {
        let plays = |name: &&&str| player(name).is_ok_and(|bot| bot.games().contains(&game));
        NAMES.iter().filter(plays).map(ToString::to_string).collect()
    }

    fn hire(&self, name: &str, think: Duration, seed: u64) -> Option<Box<dyn Bot>> {
        Some(Box::new(DriverBot(player(name).ok()?.blocking_driver(think, seed))))
    }
}

/// Adapts a driver that answers as soon as it is asked to the server's [`Bot`].
struct DriverBot<D>(D);

impl<D: SeatDriver + Send> Bot for DriverBot<D> {
    fn hear(&mut self, line: &str) -> Result<Option<String>, String> {
        let reply = reply_to_line(&mut self.0, line).map_err(|error| error.to_string())?;
        Ok(reply.map(|reply| reply.line().to_string()))
    }
}
