//! A tournament's settings, read from its TOML file and checked.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use turnstone_games::{Games, ParamError, ParamMap};
use turnstone_protocol::{Limits, Table, Terms, names, no_such};

use crate::errors::{ActionError, UnplayableError};
use crate::hosted_config::HostedConfig;
use crate::roster::{self, Headings};
use crate::text_file::FileError;
use crate::toml_file::{KeyError, TomlFile, check_game_keys, number};

const DAY_MS: u64 = 86_400_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TournamentConfig {
    pub name: String,
    /// `None` if the hand-ins name the entrants.
    pub roster: Option<String>,
    name_column: Option<Headings>,
    #[serde(skip_serializing_if = "Option::is_none")]
    email_column: Option<Box<str>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    id_column: Option<Headings>,
    #[serde(skip_serializing_if = "Option::is_none")]
    encoding: Option<Box<str>>,
    #[serde(default)]
    pub(crate) baselines: Vec<String>,
    #[serde(default)]
    pub anonymous: bool,
    absent_ms: Option<u64>,
    connections: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hosted: Option<Box<HostedConfig>>,
    #[serde(default, rename = "phase")]
    pub phases: Vec<Phase>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    #[default]
    League,
    Knockout,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "`size` must be a whole number, or a list of them")]
enum Sizes {
    One(usize),
    Several(Vec<usize>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Phase {
    #[serde(default)]
    pub format: Format,
    /// `check` refuses a phase with none, after it has named any misspelt key.
    #[serde(default)]
    pub game: String,
    size: Option<Sizes>,
    seats: Option<usize>,
    k: Option<usize>,
    max_voids: Option<usize>,
    opening: Option<usize>,
    games: Option<u64>,
    minutes: Option<f64>,
    pub(crate) top: Option<usize>,
    init_ms: Option<u64>,
    turn_ms: Option<u64>,
    overtime_ms: Option<u64>,
    grace_ms: Option<u64>,
    reconnect_ms: Option<u64>,
    absent_ms: Option<u64>,
    /// An added game's parameters, and any key that is unknown.
    #[serde(flatten)]
    other_params: ParamMap,
}

/// The fields of [`Phase`], for the message about an unknown key.
const PHASE_KEYS: &[&str] = &[
    "format",
    "game",
    "size",
    "seats",
    "k",
    "max_voids",
    "opening",
    "games",
    "minutes",
    "top",
    "init_ms",
    "turn_ms",
    "overtime_ms",
    "grace_ms",
    "reconnect_ms",
    "absent_ms",
];

/// The index of the phase that has the wrong setting (`None` at the top level), and what is wrong.
type ConfigError = (Option<usize>, KeyError);

impl TournamentConfig {
    /// Reads and checks a tournament file. `bots` gives the built-in agents that play a game.
    pub fn parse(
        source: TomlFile<'_>,
        games: &Games,
        bots: &dyn Fn(&str) -> Vec<String>,
    ) -> Result<Self, FileError> {
        let config: Self = source.read()?;
        let blame =
            |(phase, error): ConfigError| source.blame(phase.map(|at| ("phase", at)), error);
        if let Some(Err(error)) = config.hosted.as_ref().map(|hosted| hosted.checked_limits()) {
            return Err(source.blame(Some(("hosted", 0)), error));
        }
        if config.roster.is_none() && config.submissions().is_none() {
            return Err(source.blame(None, ParamError::new("roster", "missing key `roster`")));
        }
        config.check(games, bots).map_err(blame)?;
        Ok(config)
    }

    pub(crate) fn check(
        &self,
        games: &Games,
        bots: &dyn Fn(&str) -> Vec<String>,
    ) -> Result<(), ConfigError> {
        let own = |key, why: String| (None, ParamError::new(key, why).into());
        names::check(&self.name).map_err(|why| own("name", why.to_string()))?;
        if self.name.chars().all(|c| c == '.') || self.name.trim() != self.name {
            return Err(own(
                "name",
                "a name needs more than dots, and no space at its ends".into(),
            ));
        }
        self.roster_keys().check().map_err(|error| (None, error.into()))?;
        number("absent_ms", self.absent_ms, 0, 0..=DAY_MS).map_err(|error| (None, error.into()))?;
        number("connections", self.connections, 1, 1..=64).map_err(|error| (None, error.into()))?;
        if let Some(hosted) = &self.hosted {
            hosted.checked_limits().map_err(|error| (None, error.into()))?;
        }
        if self.phases.is_empty() {
            return Err(own("phase", "add a [[phase]], with at least its `game`".into()));
        }
        for (index, phase) in self.phases.iter().enumerate() {
            check_game_keys(games, &phase.game, PHASE_KEYS, &phase.other_params)
                .map_err(|error| (Some(index), error))?;
            phase.check(games, index == 0).map_err(|error| (Some(index), error.into()))?;
        }
        for name in &self.baselines {
            self.check_baseline(name, bots).map_err(|why| own("baselines", why.to_string()))?;
        }
        Ok(())
    }

    pub(crate) fn check_baseline(
        &self,
        name: &str,
        bots: &dyn Fn(&str) -> Vec<String>,
    ) -> Result<(), ActionError> {
        let mut offered: Vec<String> =
            self.phases.iter().flat_map(|phase| bots(&phase.game)).collect();
        offered.sort();
        offered.dedup();
        if offered.iter().any(|bot| bot == name) {
            return Ok(());
        }
        let offered = offered.iter().map(String::as_str);
        Err(ActionError::NoSuchBaseline(no_such("baseline for these games called", name, offered)))
    }

    /// Fails unless each phase can be played with `games`, which may not be those that created the tournament.
    pub fn check_games(&self, games: &Games) -> Result<(), UnplayableError> {
        for (index, phase) in self.phases.iter().enumerate() {
            if games.get(&phase.game).is_err() {
                return Err(UnplayableError::LacksGame(phase.game.clone()));
            }
            phase.check(games, index == 0)?;
        }
        Ok(())
    }

    /// How the roster is read, and any list of latecomers.
    pub fn roster_keys(&self) -> roster::Keys<'_> {
        roster::Keys {
            name_column: self.name_column.as_ref().map(Headings::as_slice),
            email_column: self.email_column.as_deref(),
            id_column: self.id_column.as_ref().map(Headings::as_slice),
            encoding: self.encoding.as_deref(),
        }
    }

    /// Whether the server runs the entrants' programs itself.
    pub fn is_hosted(&self) -> bool {
        self.hosted.is_some()
    }

    /// The settings that bear on play and differ in `new`, each in a few words.
    pub fn changes_to_play(&self, new: &Self) -> Vec<String> {
        let phases = 0..self.phases.len().max(new.phases.len());
        let changed = phases.filter(|&phase| self.phases.get(phase) != new.phases.get(phase));
        let mut changes: Vec<String> =
            changed.map(|phase| format!("phase {}", phase + 1)).collect();
        let terms =
            |config: &Self| config.hosted.as_ref().map(|one| (one.limits(), one.agent_defaults()));
        for (what, has_changed) in [
            ("[hosted]", terms(self) != terms(new)),
            ("`baselines`", self.baselines != new.baselines),
            ("`anonymous`", self.anonymous != new.anonymous),
        ] {
            changes.extend(has_changed.then(|| what.to_owned()));
        }
        changes
    }

    /// The download that the file names.
    pub fn submissions(&self) -> Option<&str> {
        self.hosted.as_ref()?.submissions.as_deref()
    }

    pub fn connections(&self) -> usize {
        self.connections.unwrap_or(1) as usize
    }

    /// How long an entrant may be away, in this phase, before it forfeits.
    pub fn patience(&self, phase: usize) -> Duration {
        Duration::from_millis(self.phases[phase].absent_ms.or(self.absent_ms).unwrap_or(60_000))
    }
}

impl Phase {
    fn check(&self, games: &Games, is_first: bool) -> Result<(), ParamError> {
        let refuse = |key, why: &str| Err(ParamError::new(key, why));
        if self.sizes().is_empty() {
            return refuse("size", "the list of sizes is empty");
        }
        for size in self.sizes() {
            self.terms(games, size, self.seats())?;
        }
        if self.format == Format::Knockout && self.terms(games, self.sizes()[0], 2).is_err() {
            return refuse(
                "format",
                "a knockout's table may be short, and two cannot play this game",
            );
        }
        number("games", self.games, 1, 1..=10_000)?;
        number("absent_ms", self.absent_ms, 0, 0..=DAY_MS)?;
        let min_entrants = self.min_entrants();
        match (self.top, self.minutes) {
            (Some(_), _) if is_first => refuse("top", "`top` needs an earlier phase to rank by"),
            (Some(top), _) if top < min_entrants => {
                refuse("top", &format!("`top` must be at least {min_entrants}, to fill a table"))
            }
            (_, Some(_)) if self.format == Format::Knockout => {
                refuse("minutes", "a knockout cannot stop early, so it has no `minutes`")
            }
            (_, Some(minutes)) if !(minutes > 0.0 && minutes < 1e6) => {
                refuse("minutes", "`minutes` must be over 0, and under a million")
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn seats(&self) -> usize {
        self.seats.unwrap_or(2)
    }

    /// The fewest entrants that the phase can begin with. A knockout's table may be short.
    pub(crate) fn min_entrants(&self) -> usize {
        if self.format == Format::League { self.seats() } else { 2 }
    }

    /// How many matches are asked for each entrant, or in a knockout for each tie.
    pub(crate) fn games(&self) -> usize {
        self.games.unwrap_or(10) as usize
    }

    pub(crate) fn time(&self) -> Option<Duration> {
        self.minutes.map(|minutes| Duration::from_secs_f64(60.0 * minutes))
    }

    /// The board sizes that the phase plays on, where `None` is the game's default.
    pub(crate) fn sizes(&self) -> Vec<Option<usize>> {
        match &self.size {
            None => vec![None],
            Some(Sizes::One(size)) => vec![Some(*size)],
            Some(Sizes::Several(sizes)) => sizes.iter().copied().map(Some).collect(),
        }
    }

    /// The terms of one of the phase's matches. Once the phase has been checked, this fails only
    /// in a program that lacks its game.
    pub fn terms(
        &self,
        games: &Games,
        size: Option<usize>,
        seats: usize,
    ) -> Result<Terms, ParamError> {
        let mut table = Table::new(&self.game);
        table.size = size;
        table.seats = Some(seats);
        table.k = self.k;
        table.max_voids = self.max_voids;
        table.opening = self.opening;
        table.init_ms = self.init_ms;
        table.turn_ms = self.turn_ms.or(Some(500));
        table.overtime_ms = self.overtime_ms;
        table.grace_ms = self.grace_ms;
        table.reconnect_ms = self.reconnect_ms;
        table.other_params = self.other_params.clone();
        table.terms_with(games, Limits::default())
    }

    /// The terms that stand for the phase in a list of lobbies.
    pub fn usual_terms(&self, games: &Games) -> Result<Terms, ParamError> {
        self.terms(games, self.sizes()[0], self.seats())
    }
}
