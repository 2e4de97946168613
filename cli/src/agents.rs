//! Turns each AGENT of a command line into a player. A hand-in is built first.

use std::path::Path;

use turnstone_arena::{Catalog, Chatter, Environment};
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

pub(crate) fn is_built_in(agent: &str, catalog: &Catalog) -> bool {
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
        environment: Environment,
    ) -> Result<Player, Error> {
        let is_plain = environment == Environment::default();
        let refuse = |why: &str| Err(Error::Setup(format!("{agent}: {why}")));
        match &self.sandboxed {
            _ if is_built_in(agent, catalog) && is_plain => catalog.player(agent),
            _ if is_built_in(agent, catalog) => refuse("a built-in agent has no --dir or --env"),
            _ if is_hand_in(agent) && environment.folder.is_some() => {
                refuse("a hand-in runs in its own folder, so it has no --dir")
            }
            Some(_) if !is_plain => {
                refuse("a sandbox has no --dir or --env; give the program's folder as the AGENT")
            }
            Some(players) => players.player(agent, catalog, table),
            None => catalog.agent_called(
                &label(agent, &environment),
                &self.command(agent)?,
                Chatter::Among,
                environment,
            ),
        }
    }
}

/// A name that tells apart two runs of one command, such as `DEPTH=3 python3 agent.py in ../old`.
fn label(agent: &str, environment: &Environment) -> String {
    let variables = environment.variables.iter().map(|(key, value)| format!("{key}={value} "));
    let folder = environment.folder.iter().map(|folder| format!(" in {}", folder.display()));
    variables.chain([agent.to_owned()]).chain(folder).collect()
}
