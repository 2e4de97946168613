//! The server's settings: first as they are once checked, and then as the file has them.
//!
//! The doc comments of the file's keys become `docs/reference/keys.md`, so their links start from there.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Deserialize;
use struct_field_names_as_array::FieldNamesAsSlice;
use turnstone_agents::Catalog;
use turnstone_games::program::name_of_file;
use turnstone_games::{ParamError, ParamMap};
use turnstone_protocol::{Limits, Table, Terms, names, no_such};
use turnstone_tournament::text_file::{FileError as ConfigError, decode};
use turnstone_tournament::toml_file::{TomlFile, check_game_keys, number};

const SHORTEST_TOKEN: usize = 8;
/// Open files that are kept for entrants, the store and the rest.
const SPARE_FILES: usize = 1200;

/// A server's settings. `docs/reference/keys.md` in the repository lists the keys of the file.
///
/// It holds tokens, so it cannot be printed.
#[derive(Clone)]
pub struct Config {
    /// Where to listen for agents.
    pub listen: Option<String>,
    /// Where to serve web pages.
    pub http: Option<String>,
    /// The folder for what the server keeps.
    pub data: Option<PathBuf>,
    /// The address at which others reach the web pages.
    pub public_url: Option<String>,
    /// The PEM file of the certificate and its chain.
    pub tls_cert: Option<PathBuf>,
    /// The PEM file of its private key.
    pub tls_key: Option<PathBuf>,
    /// Whether tokens and passwords are accepted from other machines without TLS.
    pub allow_plain_text: bool,
    /// Where the Rust starter's zip takes the SDK from.
    pub sdk: Option<String>,
    /// How many bytes of records from outside tournaments are kept.
    pub practice_bytes: u64,
    pub(crate) password: Option<String>,
    /// Whether an agent may connect without a token.
    pub(crate) guests: bool,
    /// Whether agents may open practice tables.
    pub(crate) practice: bool,
    /// The clocks of a table that sets none.
    pub(crate) limits: Limits,
    pub(crate) caps: Caps,
    /// How long a shutdown waits for running matches.
    pub(crate) drain: Duration,
    pub(crate) heartbeat: Duration,
    pub(crate) bot_time: Duration,
    pub(crate) bot_threads: usize,
    pub(crate) lobbies: Vec<LobbyConfig>,
    /// Each token, and the entrant that it stands for.
    pub(crate) tokens: HashMap<String, String>,
}

impl Config {
    /// The keys of the settings file, with their documentation.
    pub fn file_schema(generator: &mut SchemaGenerator) -> Schema {
        File::json_schema(generator)
    }

    /// Reads a TOML file. If it has no lobby, the lobbies are those of the TOML in `defaults`.
    /// A relative path is taken from where the file is.
    pub fn load(path: &Path, defaults: &str, catalog: &Catalog) -> Result<Self, ConfigError> {
        let file = path.display().to_string();
        let unreadable = |error| ConfigError::new(&file, None, &format!("cannot read it: {error}"));
        let text = decode(&std::fs::read(path).map_err(unreadable)?);
        let mut config = parse_file(&file, &text, Some(defaults), catalog)?;
        for named in
            [&mut config.data, &mut config.tls_cert, &mut config.tls_key].into_iter().flatten()
        {
            *named = path.parent().unwrap_or(path).join(&named);
        }
        Ok(config)
    }

    /// The `game` of each lobby in a settings file, as it is written. A catalog must have those that are
    /// rules files before it can [load](Config::load) the settings, which also reports any mistake in them.
    pub fn games_named_in(path: &Path) -> Vec<String> {
        let text = decode(&std::fs::read(path).unwrap_or_default());
        let lobbies = TomlFile { name: "", text: &text }.read().map(|file: File| file.lobby);
        lobbies.unwrap_or_default().into_iter().map(|lobby| lobby.game).collect()
    }

    /// The parameters of each lobby that plays `game`.
    pub fn params_of(&self, game: &str) -> Vec<&ParamMap> {
        let terms = self.lobbies.iter().map(|lobby| &lobby.terms);
        terms.filter(|terms| terms.game == game).map(|terms| &terms.params).collect()
    }

    /// Reads TOML. `name` stands for the file in errors.
    pub fn parse(name: &str, text: &str, catalog: &Catalog) -> Result<Self, ConfigError> {
        parse_file(name, text, None, catalog)
    }

    /// Says what is wrong with an address to listen on, if it is not HOST:PORT.
    pub fn check_address(address: &str) -> Result<String, String> {
        let port = address.rsplit_once(':').and_then(|(_, port)| port.parse::<u16>().ok());
        let wrong = || format!("must be HOST:PORT, such as \"0.0.0.0:7878\", not {address:?}");
        port.map(|_| address.to_owned()).ok_or_else(wrong)
    }

    /// A `public_url` with no slash at its end, or what is wrong with it.
    pub fn check_url(url: &str) -> Result<String, String> {
        let parsed = url.parse::<hyper::Uri>().ok();
        let is_bare = parsed.is_some_and(|uri| {
            matches!(uri.scheme_str(), Some("http" | "https"))
                && uri.path_and_query().is_none_or(|path| path == "/")
        });
        let wrong = || {
            format!(
                "must be a scheme and a host, such as \"https://class.example.edu\", not {url:?}"
            )
        };
        is_bare.then(|| url.trim_end_matches('/').to_owned()).ok_or_else(wrong)
    }

    /// Whether the settings hold a password or tokens.
    pub fn has_secrets(&self) -> bool {
        self.password.is_some() || !self.tokens.is_empty()
    }

    /// The host and any port of the `public_url`, if that is an https address.
    pub fn https_host(&self) -> Option<&str> {
        self.public_url.as_deref()?.strip_prefix("https://")
    }

    /// Lowers the limits on connections, if need be, so that with this many open files there is
    /// always room for entrants. Gives the new limits in words, if there are any.
    pub fn fit_open_files(&mut self, files: u64) -> Option<String> {
        let files = files.try_into().unwrap_or(usize::MAX);
        let room = files - SPARE_FILES.min(files / 2);
        let Caps { connections, greeting, web_connections, .. } = &mut self.caps;
        if *connections + *greeting + *web_connections <= room {
            return None;
        }
        *web_connections = (room / 8).clamp(1, *web_connections);
        *greeting = (room / 8).clamp(1, *greeting);
        *connections = room.saturating_sub(*web_connections + *greeting).min(*connections);
        Some(format!(
            "connections = {connections}, greeting = {greeting}, web_connections = {web_connections}"
        ))
    }

    /// The listed lobbies' names.
    pub fn lobby_names(&self) -> impl Iterator<Item = &str> {
        self.lobbies.iter().map(|lobby| lobby.name.as_str())
    }
}

/// The limits that keep one client, or a crowd, from hurting the rest. [`RawLimits`] explains each.
#[derive(Clone, Copy)]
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

/// One lobby's settings, whether it is from the file, a tournament's or a practice table.
#[derive(Clone, PartialEq)]
pub(crate) struct LobbyConfig {
    pub(crate) name: String,
    pub(crate) terms: Terms,
    /// At a practice table each of these takes a seat. Elsewhere they fill the empty seats, in turn.
    pub(crate) bots: Vec<String>,
    /// How long an agent waits for others before bots make up the table.
    pub(crate) fill_after: Option<Duration>,
    /// If set, only these may join.
    pub(crate) entrants: Option<HashSet<String>>,
    /// How many connections one entrant may have in the lobby.
    pub(crate) connections: usize,
    pub(crate) practice: bool,
    pub(crate) seed: Option<u64>,
}

impl LobbyConfig {
    pub(crate) fn new(name: &str, terms: Terms, bots: Vec<String>) -> Self {
        let name = name.to_owned();
        Self {
            name,
            terms,
            bots,
            fill_after: None,
            entrants: None,
            connections: 1,
            practice: false,
            seed: None,
        }
    }

    /// How many agents a match waits for.
    pub(crate) fn agent_seats(&self) -> usize {
        self.terms.seats() - if self.practice { self.bots.len() } else { 0 }
    }

    /// Checks that the catalog has each of the lobby's bots.
    pub(crate) fn check_bots(&self, catalog: &Catalog) -> Result<(), ParamError> {
        let offered = catalog.agents_for(&self.terms.game);
        let Some(unknown) = self.bots.iter().find(|bot| !offered.contains(&bot.as_str())) else {
            return Ok(());
        };
        let kind = format!("{} bot", self.terms.game);
        Err(ParamError::new("bots", no_such(&kind, unknown, offered)))
    }
}

/// The TOML file that `turnstone serve --config FILE` reads. Every key at its top is optional, and
/// a flag of `serve` overrides the key with the same name. A relative path starts from the file's
/// own folder. The [clocks](../../protocol.md#clocks) here apply to each lobby and practice table
/// that does not set its own, and none can be longer than an hour.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct File {
    /// The address at which agents connect. With port 0, the system picks a free port.
    ///
    /// Default: `127.0.0.1:7878`
    listen: Option<String>,
    /// The address of the web port. It serves [the pages](../instructors/reference/web.md), takes
    /// agents at `/agent`, and offers the starters at `/starters/LANGUAGE.zip`.
    ///
    /// Default: `127.0.0.1:8080`, or a free port if that one is in use
    http: Option<String>,
    /// The folder for the server's database and tokens. `TURNSTONE_DATA` also sets it.
    ///
    /// Default: `turnstone-data`
    data: Option<PathBuf>,
    /// The address at which other people reach the web port, such as `https://class.example.edu`.
    /// `TURNSTONE_PUBLIC_URL` also sets it.
    ///
    /// Default: none
    public_url: Option<String>,
    /// The PEM file with the server's [TLS certificate](../instructors/reference/server.md#tls) and
    /// its chain. `TURNSTONE_TLS_CERT` also sets it.
    ///
    /// Default: no TLS
    tls_cert: Option<PathBuf>,
    /// The PEM file with the certificate's private key. `TURNSTONE_TLS_KEY` also sets it.
    ///
    /// Default: no TLS
    tls_key: Option<PathBuf>,
    /// Whether other machines may send
    /// [tokens and passwords](../instructors/reference/server.md#tokens-and-the-network) without
    /// TLS. `TURNSTONE_ALLOW_PLAIN_TEXT` also sets it.
    ///
    /// Default: `false`
    allow_plain_text: Option<bool>,
    /// The git URL of Turnstone, from which the Rust starter's zip takes the SDK.
    ///
    /// Default: the starter expects a copy of Turnstone beside it
    sdk: Option<String>,
    /// How many MB of records from outside tournaments are kept. The oldest are removed first, and
    /// a Tsuro match takes about 5 KB. Each lobby with `entrants` has this much to itself, and all
    /// other matches share the same amount again.
    ///
    /// Default: 200
    practice_mb: Option<u64>,
    /// A password that visitors must give to see
    /// [the pages](../instructors/reference/web.md#passwords-and-sign-in).
    ///
    /// Default: none
    password: Option<String>,
    /// Whether an agent may connect without a token.
    ///
    /// Default: `true`
    guests: Option<bool>,
    /// Whether agents may open [practice tables](../../protocol.md#a-practice-table) of their own.
    ///
    /// Default: `true`
    practice: Option<bool>,
    /// The time that an agent has to get ready at the start of a match.
    ///
    /// Default: 5000
    init_ms: Option<u64>,
    /// The time that an agent has for each move.
    ///
    /// Default: 3000
    turn_ms: Option<u64>,
    /// The time that an agent has for
    /// [all its moves together](../../protocol.md#a-clock-for-the-whole-game), as in chess. With
    /// this key, a single move has a limit only if you also give `turn_ms`.
    ///
    /// Default: none
    clock_ms: Option<u64>,
    /// The time that is added to `clock_ms` after each of the agent's moves.
    ///
    /// Default: 0
    increment_ms: Option<u64>,
    /// An agent's reserve for the whole match, which pays for moves that come late. It cannot be
    /// combined with `clock_ms`.
    ///
    /// Default: 0
    overtime_ms: Option<u64>,
    /// The time that is added to each limit, to allow for the network.
    ///
    /// Default: 250
    grace_ms: Option<u64>,
    /// How long a match waits, in total, for an agent that has lost its connection.
    ///
    /// Default: 10000
    reconnect_ms: Option<u64>,
    /// How long a connection stays quiet before the server sends a `heartbeat`.
    ///
    /// Default: 5000
    heartbeat_ms: Option<u64>,
    /// How long a built-in agent on the server thinks about a move. It never takes more than half
    /// of the turn. With over 32 such agents for each thread they think for less, except a
    /// tournament's baselines.
    ///
    /// Default: 50
    bot_ms: Option<u64>,
    /// How many built-in agents think at the same time, from 1 to 256. The others wait, and no
    /// clock runs while they do. Tournaments' baselines have the same number of threads again.
    ///
    /// Default: half the cores
    bot_threads: Option<u64>,
    /// How long running matches get to finish when the server is stopped.
    ///
    /// Default: 20000
    drain_ms: Option<u64>,
    /// These limits keep one client, or a crowd, from harming the others. Each default is far above
    /// what a class of 500 needs. No limit counts by network address.
    #[serde(default)]
    limits: RawLimits,
    /// Each `[[lobby]]` is a place where agents wait for a match. A file without any has
    /// [the default lobbies](../../protocol.md#lobbies). A lobby also takes its game's parameters
    /// as keys: `size`, `seats`, `k` and `max_voids` as in a [phase](#phase), or those of a game
    /// that you have added.
    #[serde(default)]
    lobby: Vec<Lobby>,
}

#[derive(Deserialize, JsonSchema, FieldNamesAsSlice)]
struct Lobby {
    /// The name by which agents join the lobby.
    ///
    /// Default: none; the key is required
    name: String,
    /// `tsuro`, `ttt`, `ttt-simultaneous`, one of
    /// [the stock games](../instructors/reference/python-games.md#stock-games), or the path of a
    /// rules file in Python.
    ///
    /// Default: none; the key is required
    // `check_game_keys` refuses a lobby with none, after it has named any misspelt key.
    #[serde(default)]
    game: String,
    /// How many random moves begin each match, in a game that allows them, such as tic-tac-toe.
    ///
    /// Default: 0
    opening: Option<usize>,
    /// The time that an agent has to get ready at the start of a match.
    ///
    /// Default: the server's
    init_ms: Option<u64>,
    /// The time that an agent has for each move.
    ///
    /// Default: the server's
    turn_ms: Option<u64>,
    /// The time that an agent has for
    /// [all its moves together](../../protocol.md#a-clock-for-the-whole-game), as in chess. With
    /// this key, a single move has a limit only if you also give `turn_ms`.
    ///
    /// Default: the server's
    clock_ms: Option<u64>,
    /// The time that is added to `clock_ms` after each of the agent's moves.
    ///
    /// Default: the server's
    increment_ms: Option<u64>,
    /// An agent's reserve for the whole match, which pays for moves that come late. It cannot be
    /// combined with `clock_ms`.
    ///
    /// Default: the server's
    overtime_ms: Option<u64>,
    /// The time that is added to each limit, to allow for the network.
    ///
    /// Default: the server's
    grace_ms: Option<u64>,
    /// How long a match waits, in total, for an agent that has lost its connection.
    ///
    /// Default: the server's
    reconnect_ms: Option<u64>,
    /// The built-in agents that fill empty seats, in turn.
    ///
    /// Default: none, so agents wait for each other
    #[serde(default)]
    bots: Vec<String>,
    /// How long an agent waits for other agents before the `bots` fill the empty seats.
    ///
    /// Default: 3000
    fill_ms: Option<u64>,
    /// The only students or teams that may join, each as a name and a token, such as
    /// `{ team-1 = "change-this-token" }`. A token has at least 8 characters.
    ///
    /// Default: anyone may join
    entrants: Option<BTreeMap<String, String>>,
    /// How many connections each of the `entrants` may have in the lobby, from 1 to 1000.
    ///
    /// Default: 1
    connections: Option<u64>,
    /// The game's parameters, and any key that is unknown.
    #[serde(flatten)]
    #[field_names_as_slice(skip)]
    #[schemars(skip)]
    params: ParamMap,
}

/// A [`Table`] with the clocks that `$source` sets. `File` and `Lobby` both have those keys.
macro_rules! table_with_clocks {
    ($game:expr, $source:expr) => {{
        let mut table = Table::new($game);
        table.init_ms = $source.init_ms;
        table.turn_ms = $source.turn_ms;
        table.clock_ms = $source.clock_ms;
        table.increment_ms = $source.increment_ms;
        table.overtime_ms = $source.overtime_ms;
        table.grace_ms = $source.grace_ms;
        table.reconnect_ms = $source.reconnect_ms;
        table
    }};
}

/// Reads the settings file, and ties each error to its line.
fn parse_file(
    name: &str,
    text: &str,
    defaults: Option<&str>,
    catalog: &Catalog,
) -> Result<Config, ConfigError> {
    let source = TomlFile { name, text };
    let file: File = source.read()?;
    let caps = file.limits.check().map_err(|error| source.blame(Some(("limits", 0)), error))?;
    let mut config = file.settings(caps).map_err(|error| source.blame(None, error))?;
    let (source, lobbies) = match defaults {
        Some(text) if file.lobby.is_empty() => {
            let defaults = TomlFile { name: "the default lobbies", text };
            (defaults, defaults.read::<File>()?.lobby)
        }
        _ => (source, file.lobby),
    };
    for (index, mut lobby) in lobbies.into_iter().enumerate() {
        lobby.game = name_of_file(&lobby.game).unwrap_or(lobby.game);
        let place = Some(("lobby", index));
        check_game_keys(catalog.games(), &lobby.game, Lobby::FIELD_NAMES_AS_SLICE, &lobby.params)
            .map_err(|error| source.blame(place, error))?;
        lobby.add_to(&mut config, catalog).map_err(|error| source.blame(place, error))?;
    }
    Ok(config)
}

impl File {
    fn settings(&self, caps: Caps) -> Result<Config, ParamError> {
        // Half the processors are left for the sockets, so that bots cannot make an agent late.
        let half = std::thread::available_parallelism().map_or(1, |count| count.get().div_ceil(2));
        for (key, address) in [("listen", &self.listen), ("http", &self.http)] {
            let checked = address.as_deref().map(Config::check_address).transpose();
            checked.map_err(|why| ParamError::new(key, format!("`{key}` {why}")))?;
        }
        if self.password.as_ref().is_some_and(|password| password.trim().is_empty()) {
            return Err(ParamError::new(
                "password",
                "`password` is blank; give one, or leave it out",
            ));
        }
        let ms = |key, value, default, range| {
            number(key, value, default, range).map(Duration::from_millis)
        };
        let public_url = self.public_url.as_deref().map(Config::check_url).transpose();
        Ok(Config {
            listen: self.listen.clone(),
            http: self.http.clone(),
            data: self.data.clone(),
            public_url: public_url
                .map_err(|why| ParamError::new("public_url", format!("`public_url` {why}")))?,
            tls_cert: self.tls_cert.clone(),
            tls_key: self.tls_key.clone(),
            allow_plain_text: self.allow_plain_text.unwrap_or(false),
            sdk: self.sdk.clone(),
            practice_bytes: number("practice_mb", self.practice_mb, 200, 1..=1_000_000)? << 20,
            password: self.password.clone(),
            guests: self.guests.unwrap_or(true),
            practice: self.practice.unwrap_or(true),
            limits: table_with_clocks!("", self).limits(Limits::default())?,
            caps,
            drain: ms("drain_ms", self.drain_ms, 20_000, 0..=3_600_000)?,
            heartbeat: ms("heartbeat_ms", self.heartbeat_ms, 5000, 10..=3_600_000)?,
            bot_time: ms("bot_ms", self.bot_ms, 50, 1..=60_000)?,
            bot_threads: number("bot_threads", self.bot_threads, half.min(256) as u64, 1..=256)?
                as usize,
            lobbies: Vec::new(),
            tokens: HashMap::new(),
        })
    }
}

impl Lobby {
    fn add_to(self, config: &mut Config, catalog: &Catalog) -> Result<(), ParamError> {
        names::check(&self.name).map_err(|why| ParamError::new("name", why.to_string()))?;
        if config.lobby_names().any(|name| name == self.name) {
            return Err(ParamError::new(
                "name",
                format!("there is already a lobby {:?}", self.name),
            ));
        }
        let mut table = table_with_clocks!(&self.game, self);
        table.opening = self.opening;
        table.params = self.params;
        let terms = table.terms(catalog.games(), config.limits)?;
        let mut lobby = LobbyConfig::new(&self.name, terms, self.bots);
        lobby.check_bots(catalog)?;
        let fill = Duration::from_millis(number("fill_ms", self.fill_ms, 3000, 0..=3_600_000)?);
        lobby.fill_after = (!lobby.bots.is_empty()).then_some(fill);
        lobby.connections = number("connections", self.connections, 1, 1..=1000)? as usize;
        for (entrant, token) in self.entrants.iter().flatten() {
            add_token(config, entrant, token.trim())?;
        }
        lobby.entrants = self.entrants.map(|entrants| entrants.into_keys().collect());
        config.lobbies.push(lobby);
        Ok(())
    }
}

fn add_token(config: &mut Config, entrant: &str, token: &str) -> Result<(), ParamError> {
    let error = |why: String| ParamError::new("entrants", why);
    names::check_agent(entrant).map_err(|why| error(why.to_string()))?;
    if token.chars().count() < SHORTEST_TOKEN {
        let why = format!("the token of {entrant:?} must be at least {SHORTEST_TOKEN} characters");
        return Err(error(why));
    }
    match config.tokens.insert(token.to_owned(), entrant.to_owned()) {
        Some(other) if other != entrant => {
            Err(error(format!("{other:?} and {entrant:?} have the same token")))
        }
        _ => Ok(()),
    }
}

/// The `[limits]` of the settings file, as it is written.
#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RawLimits {
    /// How many agents may be connected. Beyond that, a guest gets the error `server_full`. An
    /// agent that has a token, or that resumes its session, still gets in.
    ///
    /// Default: 12000
    connections: Option<u64>,
    /// How many connections may be waiting to say `hello`. Beyond that, the oldest gets the error
    /// `server_full`.
    ///
    /// Default: 4000
    greeting: Option<u64>,
    /// How many connections the web port may have, of which three quarters may be live streams.
    /// Beyond that, the server closes the one that has been idle longest. If all are busy, it
    /// answers 503.
    ///
    /// Default: 2500
    web_connections: Option<u64>,
    /// How many [sessions](../../protocol.md#losing-the-connection) one token may have. Beyond
    /// that, its oldest session gets the error `server_full`.
    ///
    /// Default: 100
    token_sessions: Option<u64>,
    /// How many lines an agent may send each second, not counting its replies to requests. It may
    /// send five times as many in one burst. Beyond that, it gets the error `too_many`.
    ///
    /// Default: 100
    lines_per_second: Option<u64>,
    /// How deeply the JSON of a line may be nested, from 4 to 100. A deeper line gets the error
    /// `bad_json`.
    ///
    /// Default: 32
    json_depth: Option<u64>,
    /// How many practice tables may be open. An agent that opens one more gets the error
    /// `server_full`.
    ///
    /// Default: 2000
    practice_tables: Option<u64>,
    /// The size of the largest JSON body that the admin API accepts, in KB. A larger one gets
    /// status 413. Students' uploads and the console's forms have their own limits.
    ///
    /// Default: 16384
    body_kb: Option<u64>,
}

impl RawLimits {
    fn check(self) -> Result<Caps, ParamError> {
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
