use std::time::Duration;

use turnstone_protocol::{Reply, ServerMessage};

use crate::erased::{DynAgent, SearchSlot};
use crate::{Budget, Error, Player};

/// Runs a player on the caller's thread, line in and line out, for a host that has its own threads
/// and clocks. Nothing cuts the agent short, and its panics are the caller's.
///
/// It is for `turnstone` itself, and may change in any release.
pub struct BlockingAgent {
    player: Player,
    think: Duration,
    seed: u64,
    agent: Option<Box<dyn DynAgent>>,
    analysis: Option<String>,
}

impl BlockingAgent {
    /// Each request gets a budget of `think`, or half its limit if that is less.
    pub fn new(player: Player, think: Duration, seed: u64) -> Self {
        Self { player, think, seed, agent: None, analysis: None }
    }

    /// What the agent gave [`Turn::report`](crate::Turn::report) on its last turn, as text.
    pub fn analysis(&self) -> Option<&str> {
        self.analysis.as_deref()
    }

    /// Takes one of the server's lines, and gives the reply if it is a request.
    pub fn hear(&mut self, line: &str) -> Result<Option<String>, Error> {
        let garbled = |error: serde_json::Error| Error::Garbled(error.to_string());
        let budget = |limit_ms| Budget::time(self.think.min(Duration::from_millis(limit_ms) / 2));
        let reply = match (ServerMessage::parse(line.as_bytes()).map_err(garbled)?, &mut self.agent)
        {
            (Some(ServerMessage::Start(start)), _) => {
                let build = self.player.builder(&start.game)?;
                self.agent =
                    Some(build(&start, &budget(start.init_ms), self.seed).map_err(garbled)?);
                Some(Reply::Ready { id: start.id })
            }
            (Some(ServerMessage::Turn(turn)), Some(agent)) => {
                let slot = SearchSlot::new(budget(turn.time_ms));
                agent.choose(&turn, &slot).map_err(garbled)?;
                self.analysis = slot.work().analysis.take();
                slot.work().best.take().map(|choice| Reply::Move { id: turn.id, choice })
            }
            (Some(ServerMessage::Event(event)), Some(agent)) => {
                agent.observe(&event);
                None
            }
            (Some(ServerMessage::End(end)), Some(agent)) => {
                agent.finish(&end);
                None
            }
            _ => None,
        };
        Ok(reply.map(|reply| reply.line().to_string()))
    }
}
