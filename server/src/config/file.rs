//! Reads the settings file, and ties each complaint to its line.

use std::collections::{BTreeMap, HashMap};
use std::ops::{Range, RangeInclusive};
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue};
use turnstone_games::{GAMES, ParamError};
use turnstone_protocol::{Limits, Table};

use super::{Config, ConfigError, LobbyConfig};
use crate::House;
use crate::hub::names;

const SHORTEST_TOKEN: usize = 8;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    listen: Option<String>,
    http: Option<String>,
    data: Option<PathBuf>,
    public_url: Option<String>,
    tls_cert: Option<PathBuf>,
    tls_key: Option<PathBuf>,
    sdk: Option<String>,
    init_ms: Option<u64>,
    turn_ms: Option<u64>,
    overtime_ms: Option<u64>,
    grace_ms: Option<u64>,
    reconnect_ms: Option<u64>,
    heartbeat_ms: Option<u64>,
    bot_ms: Option<u64>,
    bot_threads: Option<u64>,
    #[serde(default)]
    lobby: Vec<Lobby>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Lobby {
    name: String,
    game: String,
    size: Option<usize>,
    seats: Option<usize>,
    k: Option<usize>,
    max_voids: Option<usize>,
    opening: Option<usize>,
    init_ms: Option<u64>,
    turn_ms: Option<u64>,
    overtime_ms: Option<u64>,
    grace_ms: Option<u64>,
    reconnect_ms: Option<u64>,
    #[serde(default)]
    bots: Vec<String>,
    fill_ms: Option<u64>,
    entrants: Option<BTreeMap<String, String>>,
    connections: Option<u64>,
}

/// A table of the file's own five clocks, which `File` and `Lobby` share.
macro_rules! table_with_clocks {
    ($game:expr, $source:expr) => {{
        let mut table = Table::new($game);
        (table.init_ms, table.turn_ms, table.overtime_ms) =
            ($source.init_ms, $source.turn_ms, $source.overtime_ms);
        (table.grace_ms, table.reconnect_ms) = ($source.grace_ms, $source.reconnect_ms);
        table
    }};
}

pub(super) fn parse(
    name: &str,
    text: &str,
    defaults: Option<&str>,
    house: &dyn House,
) -> Result<Config, ConfigError> {
    let source = Source { name, text };
    let file = source.read()?;
    let mut config = file.settings().map_err(|error| source.blame(None, error))?;
    let (source, lobbies) = match defaults {
        Some(text) if file.lobby.is_empty() => {
            let defaults = Source { name: "the default lobbies", text };
            (defaults, defaults.read()?.lobby)
        }
        _ => (source, file.lobby),
    };
    for (index, lobby) in lobbies.into_iter().enumerate() {
        lobby.add_to(&mut config, house).map_err(|error| source.blame(Some(index), error))?;
    }
    Ok(config)
}

fn number(
    key: &'static str,
    value: Option<u64>,
    default: u64,
    range: RangeInclusive<u64>,
) -> Result<u64, ParamError> {
    let value = value.unwrap_or(default);
    let refusal = || {
        ParamError::new(
            key,
            format!("`{key}` must be {} to {}, not {value}", range.start(), range.end()),
        )
    };
    range.contains(&value).then_some(value).ok_or_else(refusal)
}

impl File {
    fn settings(&self) -> Result<Config, ParamError> {
        // Half the processors are left for the sockets, so that bots cannot make an agent late.
        let half = std::thread::available_parallelism().map_or(1, |count| count.get().div_ceil(2));
        for (key, address) in [("listen", &self.listen), ("http", &self.http)] {
            let checked = address.as_deref().map(Config::check_address).transpose();
            checked.map_err(|why| ParamError::new(key, format!("`{key}` {why}")))?;
        }
        Ok(Config {
            listen: self.listen.clone(),
            http: self.http.clone(),
            data: self.data.clone(),
            public_url: self.public_url.clone(),
            tls_cert: self.tls_cert.clone(),
            tls_key: self.tls_key.clone(),
            sdk: self.sdk.clone(),
            limits: table_with_clocks!(GAMES[0], self).terms(Limits::default())?.limits,
            heartbeat: Duration::from_millis(number(
                "heartbeat_ms",
                self.heartbeat_ms,
                5000,
                10..=3_600_000,
            )?),
            bot_time: Duration::from_millis(number("bot_ms", self.bot_ms, 50, 1..=60_000)?),
            bot_threads: number("bot_threads", self.bot_threads, half.min(256) as u64, 1..=256)?
                as usize,
            lobbies: Vec::new(),
            tokens: HashMap::new(),
        })
    }
}

impl Lobby {
    fn add_to(self, config: &mut Config, house: &dyn House) -> Result<(), ParamError> {
        names::check(&self.name).map_err(|why| ParamError::new("name", why))?;
        if config.lobby_names().any(|name| name == self.name) {
            return Err(ParamError::new(
                "name",
                format!("there is already a lobby {:?}", self.name),
            ));
        }
        let mut table = table_with_clocks!(&self.game, self);
        (table.size, table.seats, table.k) = (self.size, self.seats, self.k);
        (table.max_voids, table.opening) = (self.max_voids, self.opening);
        let mut lobby = LobbyConfig::new(&self.name, table.terms(config.limits)?, self.bots);
        lobby.check_bots(house).map_err(|why| ParamError::new("bots", why))?;
        let fill = Duration::from_millis(number("fill_ms", self.fill_ms, 3000, 0..=3_600_000)?);
        lobby.fill_after = (!lobby.bots.is_empty()).then_some(fill);
        lobby.connections = number("connections", self.connections, 1, 1..=1000)? as usize;
        for (entrant, token) in self.entrants.iter().flatten() {
            add_token(config, entrant, token.trim())
                .map_err(|why| ParamError::new("entrants", why))?;
        }
        lobby.entrants = self.entrants.map(|entrants| entrants.into_keys().collect());
        config.lobbies.push(lobby);
        Ok(())
    }
}

fn add_token(config: &mut Config, entrant: &str, token: &str) -> Result<(), String> {
    names::check_agent(entrant)?;
    if token.chars().count() < SHORTEST_TOKEN {
        return Err(format!(
            "the token of {entrant:?} must be at least {SHORTEST_TOKEN} characters"
        ));
    }
    match config.tokens.insert(token.to_owned(), entrant.to_owned()) {
        Some(other) if other != entrant => {
            Err(format!("{other:?} and {entrant:?} have the same token"))
        }
        _ => Ok(()),
    }
}

#[derive(Clone, Copy)]
struct Source<'a> {
    name: &'a str,
    text: &'a str,
}

impl Source<'_> {
    fn read(self) -> Result<File, ConfigError> {
        // Only the message is taken: toml's own display quotes the line, which may hold a token.
        toml::from_str(self.text).map_err(|error: toml::de::Error| {
            let plain = [
                ("usize", "a whole number from 0"),
                ("u64", "a whole number from 0"),
                ("field", "key"),
            ];
            let message = plain
                .iter()
                .fold(error.message().to_owned(), |text, (rust, words)| text.replace(rust, words));
            let hint = error.span().and_then(|span| self.lookalike(span.start)).unwrap_or_default();
            self.complain(error.span(), message.trim().replace('\n', "; ") + &hint)
        })
    }

    /// Names a character on this byte's line that a word processor put for a plain one.
    fn lookalike(self, byte: usize) -> Option<String> {
        let start = self.text.get(..byte)?.rfind('\n').map_or(0, |newline| newline + 1);
        let is_odd = |c: &char| !c.is_ascii() && (c.is_whitespace() || "“”‘’".contains(*c));
        let odd = self.text[start..].lines().next()?.chars().find(is_odd)?;
        let kind = if odd.is_whitespace() { "space" } else { "quote" };
        Some(format!("; the line has the {kind} U+{:04X}, so type a plain one", u32::from(odd)))
    }

    /// Puts `error` at its key, at the top level or in the lobby with this index.
    fn blame(self, lobby: Option<usize>, error: ParamError) -> ConfigError {
        let span = DeTable::parse(self.text).ok().and_then(|root| {
            let Some(index) = lobby else {
                return root.get_ref().get(error.key).map(Spanned::span);
            };
            let DeValue::Array(lobbies) = root.get_ref().get("lobby")?.get_ref() else {
                return None;
            };
            let lobby = lobbies.get(index)?;
            Some(lobby.get_ref().get(error.key).unwrap_or(lobby).span())
        });
        self.complain(span, error.message)
    }

    fn complain(self, span: Option<Range<usize>>, message: String) -> ConfigError {
        let line = span.map(|span| {
            1 + self.text.bytes().take(span.start).filter(|&byte| byte == b'\n').count()
        });
        ConfigError {
            file: self.name.to_owned(),
            line,
            message: turnstone_protocol::printable(&message),
        }
    }
}
