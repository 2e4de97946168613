//! How a hosted program is built and run.

use serde::{Deserialize, Serialize};

/// The keys of a hand-in's `agent.toml`. A tournament's `[hosted]` table may give them as defaults.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AgentSettings {
    /// A shell command that builds the program.
    pub build: Option<String>,
    /// A shell command that runs it.
    pub run: Option<String>,
    pub protocol: Option<AgentProtocol>,
    /// A move-file program's arguments, in which `{size}`, `{k}` and `{mark}` are filled in.
    pub args: Option<String>,
}

/// How a program is told the game, and gives its moves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AgentProtocol {
    /// Lines of JSON, on standard input and output.
    #[default]
    Stdio,
    /// Tic-tac-toe's `xmoves.txt` and `omoves.txt`.
    Files,
}
