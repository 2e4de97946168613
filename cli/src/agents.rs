//! Turns each AGENT of a command line into a player. A hand-in is built first.

use std::path::Path;

use turnstone_arena::{Catalog, Chatter};
use turnstone_protocol::work::SandboxLimits;
use turnstone_sdk::{Error, Player, Table};
use turnstone_worker::{SandboxedPlayers, UnsandboxedProgram};

/// Holds the programs that it has built, which can play for as long as it lasts.
#[derive(Default)]
pub(crate) struct AgentBuilder {
    sandboxed: Option<SandboxedPlayers>,
    unsandboxed: Vec<UnsandboxedProgram>,
}

/// Whether an AGENT is a folder or an archive, and so no command line.
fn is_hand_in(agent: &str) -> bool {
    let is_archive = [".zip", ".tar", ".tar.gz", ".tgz"].iter().any(|end| agent.ends_with(end));
    Path::new(agent).is_dir() || (is_archive && Path::new(agent).is_file())
}

fn is_built_in(agent: &str, catalog: &Catalog) -> bool {
    agent.split(':').next().is_some_and(|name| catalog.agent_names().contains(&name))
}

impl AgentBuilder {
    /// A builder whose programs all play in sandboxes.
    pub(crate) fn sandboxed(limits: SandboxLimits) -> Result<Self, Error> {
        Ok(Self { sandboxed: Some(SandboxedPlayers::new(limits)?), unsandboxed: Vec::new() })
    }

    /// The command line that runs `agent`, with no sandbox.
    pub(crate) fn command(&mut self, agent: &str) -> Result<String, Error> {
        if !is_hand_in(agent) {
            return Ok(agent.to_owned());
        }
        let program = UnsandboxedProgram::build(Path::new(agent))?;
        let command = program.agent.clone();
        self.unsandboxed.push(program);
        Ok(command)
    }

    /// `table` is where the player will play, as far as that is known.
    pub(crate) fn player(
        &mut self,
        agent: &str,
        catalog: &Catalog,
        table: &Table,
    ) -> Result<Player, Error> {
        match &self.sandboxed {
            _ if is_built_in(agent, catalog) => catalog.player(agent),
            Some(players) => players.player(agent, catalog, table),
            None => catalog.agent_called(agent, &self.command(agent)?, Chatter::Among),
        }
    }
}
