//! The limits that keep one client, or a crowd, from hurting the rest.

use serde::Deserialize;
use turnstone_games::ParamError;
use turnstone_tournament::toml_file::number;

/// Open files that are kept for entrants, the store and the rest.
const SPARE_FILES: usize = 1200;

/// The `[limits]` of the settings file, as it is written.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RawLimits {
    connections: Option<u64>,
    greeting: Option<u64>,
    web_connections: Option<u64>,
    token_sessions: Option<u64>,
    lines_per_second: Option<u64>,
    json_depth: Option<u64>,
    practice_tables: Option<u64>,
    body_kb: Option<u64>,
}

/// The limits, checked and with their defaults filled in. `docs/server.md` explains each.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Caps {
    pub(crate) connections: usize,
    pub(crate) greeting: usize,
    pub(crate) web_connections: usize,
    pub(crate) token_sessions: usize,
    pub(crate) lines_per_second: usize,
    pub(crate) json_depth: usize,
    pub(crate) practice_tables: usize,
    pub(crate) body_kb: usize,
}

impl RawLimits {
    pub(super) fn check(self) -> Result<Caps, ParamError> {
        let count = |key, value, default, least| {
            number(key, value, default, least..=1_000_000).map(|count| count as usize)
        };
        Ok(Caps {
            connections: count("connections", self.connections, 12_000, 1)?,
            greeting: count("greeting", self.greeting, 4000, 1)?,
            web_connections: count("web_connections", self.web_connections, 2500, 1)?,
            token_sessions: count("token_sessions", self.token_sessions, 100, 2)?,
            lines_per_second: count("lines_per_second", self.lines_per_second, 100, 1)?,
            json_depth: number("json_depth", self.json_depth, 32, 4..=100)? as usize,
            practice_tables: count("practice_tables", self.practice_tables, 2000, 1)?,
            body_kb: count("body_kb", self.body_kb, 16_384, 1)?,
        })
    }
}

impl Caps {
    /// Lowers the limits on connections until they fit in this many open files. Describes the new
    /// limits, if they changed.
    pub(super) fn fit(&mut self, files: usize) -> Option<String> {
        let room = files - SPARE_FILES.min(files / 2);
        if self.connections + self.greeting + self.web_connections <= room {
            return None;
        }
        self.web_connections = self.web_connections.min(room / 8).max(1);
        self.greeting = self.greeting.min(room / 8).max(1);
        self.connections =
            self.connections.min(room.saturating_sub(self.web_connections + self.greeting));
        let Self { connections, greeting, web_connections, .. } = self;
        Some(format!(
            "connections = {connections}, greeting = {greeting}, web_connections = {web_connections}"
        ))
    }
}
