//! The built-in agents, as the server's house bots.

use std::time::Duration;

use turnstone_agents::{NAMES, player};
use turnstone_sdk::BlockingAgent;
use turnstone_server::{Bot, House};

pub(crate) struct BuiltIns;

impl House for BuiltIns {
    fn bots(&self, game: &str) -> Vec<String> {
        let plays = |name: &&&str| player(name).is_ok_and(|bot| bot.games().contains(&game));
        NAMES.iter().filter(plays).map(ToString::to_string).collect()
    }

    fn hire(&self, name: &str, think: Duration, seed: u64) -> Option<Box<dyn Bot>> {
        Some(Box::new(BuiltInBot(BlockingAgent::new(player(name).ok()?, think, seed))))
    }
}

struct BuiltInBot(BlockingAgent);

impl Bot for BuiltInBot {
    fn hear(&mut self, line: &str) -> Result<Option<String>, String> {
        self.0.hear(line).map_err(|error| error.to_string())
    }
}
