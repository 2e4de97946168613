//! Runs an agent on the caller's thread.

use std::time::{Duration, Instant};

use turnstone_protocol::{Reply, ServerMessage};

use super::{DriverOutput, SeatDriver};
use crate::agent::{Budget, BuilderLookup, DynAgent, SearchError, SearchSlot};
use crate::error::Error;
use crate::notice::Notice;

/// Runs an agent inside [`SeatDriver::hear`], for a host that has its own threads and clocks.
/// Nothing cuts the agent short, and its panics are the caller's.
pub struct BlockingDriver {
    find_builder: BuilderLookup,
    think: Duration,
    nodes: Option<u64>,
    seed: u64,
    agent: Option<Box<dyn DynAgent>>,
    /// The reply that the next `poll` gives.
    reply: Option<Reply>,
    analysis: Option<String>,
}

impl BlockingDriver {
    pub(crate) fn new(find_builder: BuilderLookup, think: Duration, seed: u64) -> Self {
        Self { find_builder, think, nodes: None, seed, agent: None, reply: None, analysis: None }
    }

    /// Gives each request this many positions, and no clock.
    #[must_use]
    pub fn with_nodes(self, nodes: u64) -> Self {
        Self { nodes: Some(nodes), ..self }
    }

    /// Takes in one of the referee's lines, and gives the agent's reply if the line is a request.
    pub fn answer(&mut self, line: &str) -> Result<Option<Reply>, Error> {
        if let Some(message) = ServerMessage::parse(line.as_bytes()).map_err(garbled)? {
            self.hear(&message, Instant::now())?;
        }
        Ok(self.reply.take())
    }
}

impl SeatDriver for BlockingDriver {
    fn hear(&mut self, message: &ServerMessage, _: Instant) -> Result<(), Error> {
        let budget = |limit_ms| match self.nodes {
            Some(nodes) => Budget::nodes(nodes),
            None => Budget::time(self.think.min(Duration::from_millis(limit_ms) / 2)),
        };
        match (message, &mut self.agent) {
            (ServerMessage::Start(start), _) => {
                let build = (self.find_builder)(&start.game)?;
                let agent = build(start, &budget(start.init_ms), self.seed).map_err(garbled)?;
                self.agent = Some(agent);
                self.reply = Some(Reply::Ready { id: start.id });
            }
            (ServerMessage::Turn(turn), Some(agent)) => {
                let slot = SearchSlot::new(budget(turn.time_ms), Duration::ZERO);
                agent.choose(turn, &slot).map_err(|error| match error {
                    SearchError::Rules(error) => Error::Rules(error),
                    error => Error::Garbled(error.to_string()),
                })?;
                let result = slot.take_result();
                self.analysis = result.analysis;
                self.reply =
                    result.best.map(|choice| Reply::with_info(turn.id, choice, result.info));
            }
            (ServerMessage::Event(event), Some(agent)) => agent.observe(event),
            (ServerMessage::End(end), Some(agent)) => agent.finish(end),
            _ => {}
        }
        Ok(())
    }

    fn deadline(&self) -> Option<Instant> {
        self.reply.is_some().then(Instant::now)
    }

    fn poll(&mut self, watch: &mut dyn FnMut(Notice<'_>)) -> Result<Option<DriverOutput>, Error> {
        if let Some(analysis) = self.analysis.take() {
            watch(Notice::Analysis(&analysis));
        }
        Ok(self.reply.take().map(DriverOutput::Reply))
    }
}

fn garbled(error: serde_json::Error) -> Error {
    Error::Garbled(error.to_string())
}
