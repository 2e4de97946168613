//! One `[[phase]]` of a tournament's file.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use struct_field_names_as_array::FieldNamesAsSlice;
use turnstone_games::program::StoredRules;
use turnstone_games::{Games, ParamError, ParamMap};
use turnstone_protocol::positions::TestPosition;
use turnstone_protocol::work::Variables;
use turnstone_protocol::{Limits, Table, Terms, openings};

use crate::positions::Positions;
use crate::toml_file::{KeyError, check_game_keys, number, wrong_key};

pub(crate) const DAY_MS: u64 = 86_400_000;
const MOST_GAMES: u64 = 10_000;
/// How many positions the built-in agents of a gauntlet or a ladder search for a move, unless the phase says.
const USUAL_NODES: u64 = 2000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    #[default]
    League,
    Knockout,
    /// Every entrant meets the same opponents, and no other entrant.
    Gauntlet,
    /// Each new version plays those of near rating, until uploads close. It counts toward nothing.
    Ladder,
    /// Every entrant is asked for one move in each of the same test positions.
    Positions,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "`size` must be a whole number, or a list of them")]
enum Sizes {
    One(usize),
    Several(Vec<usize>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, FieldNamesAsSlice)]
pub struct Phase {
    /// [How the matches are arranged](../instructors/reference/tournaments.md#formats): `league`,
    /// `knockout`, `gauntlet`, [`positions`](../instructors/guides/positions.md) or
    /// [`ladder`](../instructors/guides/ladder.md). Only the first phase can be a ladder.
    ///
    /// Default: `league`
    #[serde(default)]
    #[schemars(with = "Value", title = "string")]
    pub format: Format,
    /// `tsuro`, `ttt`, `ttt-simultaneous`, one of
    /// [the stock games](../instructors/reference/python-games.md#stock-games), or the path of a
    /// rules file in Python.
    ///
    /// Default: none; the key is required
    // `check` refuses a phase with none, after it has named any misspelt key.
    #[serde(default)]
    pub game: String,
    /// The length of the board's side: 3 to 16 in Tsuro, and 1 to 100 in tic-tac-toe. If you give a
    /// list, the matches use each size in turn.
    ///
    /// Default: 6 in Tsuro, and 3 in tic-tac-toe
    #[schemars(with = "Value", title = "integer or list")]
    size: Option<Sizes>,
    /// How many agents play in each match. Tsuro allows 2 to 8.
    ///
    /// Default: 2
    seats: Option<usize>,
    /// In tic-tac-toe, how many in a row win.
    ///
    /// Default: `size`, but at most 5
    // These two are not in `params`, because stores and exports have them in every phase, if only as `null`.
    k: Option<usize>,
    /// In simultaneous tic-tac-toe, the match is a draw once both players have chosen the same cell
    /// this many times in a row.
    ///
    /// Default: 20
    max_voids: Option<usize>,
    /// How many random moves begin each match, in a game that allows them, such as tic-tac-toe.
    ///
    /// Default: 0
    opening: Option<usize>,
    /// The path of [a file of openings](../students/reference/tic-tac-toe.md#level-openings), or a
    /// list of its lines. Matches that differ only in their seating get the same opening. Give
    /// either this key or `opening`.
    ///
    /// Default: none
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Value", title = "string or list")]
    pub openings: Option<Openings>,
    /// The path of [a file of test positions](../instructors/reference/positions.md#the-file),
    /// which the format `positions` requires. The file has the answers, so students are never sent
    /// it.
    ///
    /// Default: none
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Value", title = "string")]
    pub positions: Option<Positions>,
    /// How many matches each student plays, from 1 to 10000. In a knockout it counts the matches of
    /// each pairing, and on a ladder those of each submitted version. It is
    /// [rounded up](../instructors/reference/tournaments.md#formats) so that the schedule comes out
    /// even.
    ///
    /// Default: in a graded league or gauntlet,
    /// [as many as each grade needs](../instructors/reference/grading.md#how-many-games); on a
    /// ladder, 100; otherwise 10
    games: Option<u64>,
    /// A time limit for a league. The league ends with the last round that fits, judged by its pace
    /// so far. Pauses do not count.
    ///
    /// Default: no limit
    minutes: Option<f64>,
    /// How many of the best students from the previous phase play in this one. Baselines do not
    /// advance.
    ///
    /// Default: everyone plays
    pub(crate) top: Option<usize>,
    /// The time that an agent has to get ready at the start of a match.
    ///
    /// Default: 5000
    init_ms: Option<u64>,
    /// The time that an agent has for each move.
    ///
    /// Default: 500, unless there is a `clock_ms`
    turn_ms: Option<u64>,
    /// The time that an agent has for
    /// [all its moves together](../../protocol.md#a-clock-for-the-whole-game), as in chess. With
    /// this key, a single move has a limit only if you also give `turn_ms`.
    ///
    /// Default: none
    #[serde(skip_serializing_if = "Option::is_none")]
    clock_ms: Option<u64>,
    /// The time that is added to `clock_ms` after each of the agent's moves.
    ///
    /// Default: 0
    #[serde(skip_serializing_if = "Option::is_none")]
    increment_ms: Option<u64>,
    /// An agent's reserve for the whole match, which pays for moves that come late. It cannot be
    /// combined with `clock_ms`.
    ///
    /// Default: 0
    overtime_ms: Option<u64>,
    /// The time that is added to each limit, to allow for the network.
    ///
    /// Default: 250, or 20 in a hosted tournament
    pub(crate) grace_ms: Option<u64>,
    /// How long a match waits, in total, for an agent that has lost its connection.
    ///
    /// Default: 10000
    reconnect_ms: Option<u64>,
    /// How long an agent may keep this phase's matches waiting before it forfeits them.
    ///
    /// Default: the `absent_ms` at the top of the file
    pub(crate) absent_ms: Option<u64>,
    /// The built-in agents or `references` that fill the other seats of a gauntlet, in turn. A
    /// gauntlet requires this key. On a ladder, they play in addition to the `baselines`.
    ///
    /// Default: none
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub opponents: Vec<String>,
    /// In a gauntlet or on a ladder, how many positions a built-in agent searches for each move.
    /// This replaces its clock, so the machine's speed cannot change a grade.
    ///
    /// Default: 2000
    #[serde(skip_serializing_if = "Option::is_none")]
    nodes: Option<u64>,
    /// The most matches for a student whose grade stays in doubt, up to 10000. It applies to [a
    /// graded phase without `games`](../instructors/reference/grading.md#how-many-games), and to [a
    /// threshold in a gauntlet with `games`](../instructors/reference/grading.md#with-games). It
    /// must be at least `games`, or at least 10 without that key. A small league may play a few
    /// more, so that every seat is filled.
    ///
    /// Default: `games` if that is given, otherwise 1000
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) max_games: Option<u64>,
    /// Hides the results of this knockout, and of any later phase, until you reveal them in
    /// [the finals](../instructors/guides/finals.md). Only one phase can have this key.
    ///
    /// Default: `false`
    #[serde(skip_serializing_if = "Option::is_none")]
    show: Option<bool>,
    /// [Environment variables](../instructors/reference/submissions.md#variables-for-a-phase) for
    /// the programs in this phase of a hosted tournament, such as `{ STRATEGY = "fast" }`.
    ///
    /// Default: none
    #[serde(default, skip_serializing_if = "Variables::is_empty")]
    #[schemars(with = "Value", title = "table")]
    pub env: Variables,
    /// The files that `game` named, if its rules are a program. No user writes this key.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[field_names_as_slice(skip)]
    #[schemars(skip)]
    pub rules_file: Option<Box<StoredRules>>,
    /// An added game's parameters, and any key that is unknown.
    #[serde(flatten)]
    #[field_names_as_slice(skip)]
    #[schemars(skip)]
    params: ParamMap,
}

/// The keys of a phase that it passes on to its game, as parameters.
const GAME_KEYS: [&str; 3] = ["size", "k", "max_voids"];

impl Phase {
    pub(super) fn check_keys(&self, games: &Games) -> Result<(), KeyError> {
        let has_program = games.get(&self.game).is_ok_and(|game| game.program.is_some());
        if has_program && self.rules_file.as_ref().is_none_or(|rules| rules.name != self.game) {
            let why = "a tournament keeps its own copy of a rules file, so `game` must be its path";
            return Err(ParamError::new("game", why).into());
        }
        let is_a_phases_own =
            |key: &&str| Self::FIELD_NAMES_AS_SLICE.contains(key) && !GAME_KEYS.contains(key);
        let params = games.get(&self.game).map_or(&[][..], |game| game.params);
        if let Some(key) = params.iter().map(|param| param.key).find(is_a_phases_own) {
            let why = format!(
                "the game has a parameter `{key}`, which is also a key of a phase; rename the parameter"
            );
            return Err(ParamError::new("game", why).into());
        }
        check_game_keys(games, &self.game, Self::FIELD_NAMES_AS_SLICE, &self.params)
    }

    pub(crate) fn check(&self, games: &Games, is_first: bool) -> Result<(), ParamError> {
        if self.sizes().is_empty() {
            return wrong_key("size", "the list of sizes is empty");
        }
        self.check_keys_of_positions()?;
        for terms in self.terms_by_size(games)? {
            if let Some(openings) = &self.openings {
                openings.check(&terms, games)?;
            }
            if let Some(positions) = &self.positions {
                positions.check(&terms, games)?;
            }
        }
        if self.format == Format::Knockout && self.terms(games, self.sizes()[0], 2).is_err() {
            return wrong_key(
                "format",
                "a knockout may need a match with only two players, and this game needs more",
            );
        }
        number("games", self.games, 1, 1..=MOST_GAMES)?;
        self.check_keys_of_format()?;
        self.env.check().or_else(|why| wrong_key("env", why))?;
        number("absent_ms", self.absent_ms, 0, 0..=DAY_MS)?;
        let min_entrants = self.min_entrants();
        match (self.top, self.minutes) {
            (Some(_), _) if is_first || self.format == Format::Ladder => {
                wrong_key("top", "`top` needs an earlier phase to rank by, other than a ladder")
            }
            (_, Some(_)) if self.format == Format::Ladder => {
                wrong_key("minutes", "a ladder runs until `uploads_until`, so it has no `minutes`")
            }
            (Some(top), _) if top < min_entrants => {
                wrong_key("top", format!("`top` must be at least {min_entrants}, to fill a table"))
            }
            (_, Some(_)) if self.format == Format::Gauntlet => wrong_key(
                "minutes",
                "every student must play all of a gauntlet's deals, so a gauntlet cannot \
                     have `minutes`",
            ),
            (_, Some(_)) if self.format == Format::Knockout => {
                wrong_key("minutes", "a knockout cannot stop early, so it has no `minutes`")
            }
            (_, Some(minutes)) if !(minutes > 0.0 && minutes < 1e6) => {
                wrong_key("minutes", "`minutes` must be over 0, and under a million")
            }
            _ => Ok(()),
        }
    }

    fn check_keys_of_positions(&self) -> Result<(), ParamError> {
        match (self.format == Format::Positions, self.positions.is_some()) {
            (false, false) => return Ok(()),
            (false, true) => {
                return wrong_key("positions", "`positions` needs format = \"positions\"");
            }
            (true, false) => {
                return wrong_key(
                    "format",
                    "this format needs `positions`, a file that `turnstone positions` can make",
                );
            }
            (true, true) if self.sizes().len() > 1 => {
                return wrong_key(
                    "size",
                    "give one `size`, and use a separate phase for each other size",
                );
            }
            (true, true) => {}
        }
        let given = [
            ("games", self.games.is_some()),
            ("max_games", self.max_games.is_some()),
            ("minutes", self.minutes.is_some()),
            ("opening", self.opening.is_some()),
            ("openings", self.openings.is_some()),
            ("clock_ms", self.clock_ms.is_some()),
        ];
        match given.into_iter().find(|&(_, is_given)| is_given) {
            Some((key, _)) => wrong_key(
                key,
                format!("this phase asks for one move in each position, so it has no `{key}`"),
            ),
            None => Ok(()),
        }
    }

    /// Whether each entrant plays the same matches as the others, and meets no other entrant.
    pub(crate) fn plays_alone(&self) -> bool {
        matches!(self.format, Format::Gauntlet | Format::Positions)
    }

    /// It is empty in any other format.
    pub(crate) fn test_positions(&self) -> &[TestPosition] {
        self.positions.as_ref().map_or(&[], Positions::list)
    }

    /// The file of openings or of test positions that it names, until that has been read.
    pub fn data_file(&self) -> Option<&str> {
        match (&self.openings, &self.positions) {
            (Some(Openings::File(name)), _) | (_, Some(Positions::File(name))) => Some(name),
            _ => None,
        }
    }

    fn check_keys_of_format(&self) -> Result<(), ParamError> {
        let is_gauntlet = self.format == Format::Gauntlet;
        let has_fixed_opponents = self.nodes().is_some();
        let misplaced = [
            ("opponents", !self.opponents.is_empty() && !has_fixed_opponents),
            ("nodes", self.nodes.is_some() && !has_fixed_opponents),
        ];
        if let Some((key, _)) = misplaced.into_iter().find(|&(_, is_misplaced)| is_misplaced) {
            return wrong_key(key, format!("`{key}` needs format = \"gauntlet\""));
        }
        if self.max_games.is_some() && !is_gauntlet && !self.can_adapt() {
            let why = "`max_games` needs a gauntlet, or a league with no `games` and no `minutes`";
            return wrong_key("max_games", why);
        }
        if self.show.is_some() && self.format != Format::Knockout {
            return wrong_key("show", "`show` needs format = \"knockout\"");
        }
        if is_gauntlet && self.opponents.is_empty() {
            return wrong_key("opponents", "a gauntlet needs `opponents`, such as [\"random\"]");
        }
        number("nodes", self.nodes, USUAL_NODES, 1..=100_000_000)?;
        number("max_games", self.max_games, MOST_GAMES, self.games() as u64..=MOST_GAMES).map(drop)
    }

    /// The positions that a built-in agent searches for each move. Only a gauntlet and a ladder have such a budget.
    pub fn nodes(&self) -> Option<u64> {
        matches!(self.format, Format::Gauntlet | Format::Ladder)
            .then_some(self.nodes.unwrap_or(USUAL_NODES))
    }

    /// Whether it leaves the number of games open, so that it is adaptive if it is graded.
    pub(crate) fn can_adapt(&self) -> bool {
        matches!(self.format, Format::League | Format::Gauntlet)
            && self.games.is_none()
            && self.minutes.is_none()
    }

    /// How many deals every entrant plays, each from every seat, in a gauntlet that is not adaptive.
    pub(crate) fn deals(&self) -> usize {
        self.games().div_ceil(self.seats())
    }

    /// How many deals an entrant plays at the most, if a threshold stays in doubt.
    pub(crate) fn most_deals(&self) -> usize {
        self.deals().max(self.max_games.unwrap_or(0) as usize / self.seats())
    }

    /// Whether this knockout's results are held back until the show gets to them.
    pub(crate) fn is_for_show(&self) -> bool {
        self.show == Some(true)
    }

    pub fn seats(&self) -> usize {
        self.seats.unwrap_or(2)
    }

    /// The fewest entrants that the phase can begin with. A knockout's table may be short.
    pub(crate) fn min_entrants(&self) -> usize {
        match self.format {
            Format::League => self.seats(),
            Format::Knockout => 2,
            Format::Gauntlet | Format::Positions => 1,
            Format::Ladder => 0,
        }
    }

    /// How many matches are asked for each entrant, or in a knockout for each tie, or on a ladder
    /// for each version.
    pub fn games(&self) -> usize {
        match self.format {
            Format::Positions => self.test_positions().len(),
            Format::Ladder => self.games.unwrap_or(100) as usize,
            _ => self.games.unwrap_or(10) as usize,
        }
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
        self.table(size, seats).terms(games, Limits::default())
    }

    /// The terms on each of the phase's sizes.
    pub fn terms_by_size(&self, games: &Games) -> Result<Vec<Terms>, ParamError> {
        self.sizes().into_iter().map(|size| self.terms(games, size, self.seats())).collect()
    }

    pub fn table(&self, size: Option<usize>, seats: usize) -> Table {
        let mut params = self.params.clone();
        params.extend([("k", self.k), ("max_voids", self.max_voids)]);
        Table {
            size,
            seats: Some(seats),
            opening: self.opening,
            init_ms: self.init_ms,
            turn_ms: self.turn_ms.or(self.clock_ms.is_none().then_some(500)),
            clock_ms: self.clock_ms,
            increment_ms: self.increment_ms,
            overtime_ms: self.overtime_ms,
            grace_ms: self.grace_ms,
            reconnect_ms: self.reconnect_ms,
            params,
            ..Table::new(&self.game)
        }
    }

    /// The moves that a match begins with, which are those of the opening with this index.
    pub(crate) fn first_moves(&self, index: usize, terms: &Terms, games: &Games) -> Vec<Value> {
        self.openings.as_ref().map_or_else(Vec::new, |openings| openings.moves(index, terms, games))
    }

    /// The table of the phase's first size.
    pub fn usual_table(&self) -> Table {
        self.table(self.sizes()[0], self.seats())
    }

    /// The terms that stand for the phase in a list of lobbies.
    pub fn usual_terms(&self, games: &Games) -> Result<Terms, ParamError> {
        self.terms(games, self.sizes()[0], self.seats())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "`openings` must be a file's name, or a list of openings")]
pub enum Openings {
    /// Whoever reads the tournament's file puts this one's lines in its place.
    File(String),
    Lines(Vec<String>),
}

impl Openings {
    fn check(&self, terms: &Terms, games: &Games) -> Result<(), ParamError> {
        let lines = match self {
            Self::File(name) => {
                Err(format!("a server cannot read {name:?}; give `openings` as a list"))
            }
            Self::Lines(lines) if lines.is_empty() => Err("the list of `openings` is empty".into()),
            Self::Lines(_) if terms.opening > 0 => {
                Err("give `opening` or `openings`, not both".into())
            }
            Self::Lines(lines) => Ok(lines),
        };
        for line in lines.map_err(|why| ParamError::new("openings", why))? {
            if let Err(why) = openings::read(line, terms, games) {
                return wrong_key("openings", format!("in the opening {line:?}: {why}"));
            }
        }
        Ok(())
    }

    /// The moves of the line with this index, counted round and round.
    pub fn moves(&self, index: usize, terms: &Terms, games: &Games) -> Vec<Value> {
        let Self::Lines(lines) = self else { return Vec::new() };
        openings::read(&lines[index % lines.len()], terms, games)
            .expect("the phase has been checked")
    }
}
