//! A tournament's settings, read from its TOML file.
//!
//! The doc comments of the file's keys become `docs/reference/keys.md`, so their links start from there.

pub(crate) mod hosted;
pub(crate) mod phase;
pub(crate) mod rubric;
pub(crate) mod steps;

use std::collections::BTreeSet;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use turnstone_games::program::{StoredRules, name_of_file};
use turnstone_games::{Games, ParamError};
use turnstone_protocol::work::{AgentSettings, SandboxLimits};
use turnstone_protocol::{names, no_such};

use crate::deadline::{Deadline, Due};
use crate::errors::{ActionError, RubricTooLarge, UnplayableError, require};
use crate::roster::Headings;
use crate::text_file::FileError;
use crate::toml_file::{KeyError, TomlFile, number, wrong_key};
use crate::{Entrant, Lateness, PhaseId, roster};
use hosted::{HostedConfig, UploadTerms};
use phase::{DAY_MS, Format, Openings, Phase};
use rubric::{GradeLine, Rubric};

/// The TOML file that describes one tournament or assignment. A relative path in it starts from the
/// file's own folder. [Edits](../instructors/reference/tournaments.md#edits) says which keys can
/// change after the start.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TournamentConfig {
    /// The tournament's name. Commands and web addresses use it, and agents that connect join the
    /// lobby with this name.
    ///
    /// Default: none; the key is required
    pub name: String,
    /// The path of the [class list](../instructors/reference/rosters.md). It is required unless
    /// `[hosted]` has `submissions`.
    ///
    /// Default: the submissions name the students
    pub roster: Option<String>,
    /// The heading of the roster's column of names. If you give several headings, their cells are
    /// joined with spaces.
    ///
    /// Default: the first of these that the roster has: `name`; first name and last name;
    /// `student`; `team`; its only column
    #[schemars(with = "Value", title = "string or list")]
    name_column: Option<Headings>,
    /// The heading of the roster's column of e-mail addresses, or `""` to read none.
    ///
    /// Default: a column of addresses with "e-mail" in its heading, unless they belong to someone
    /// else, such as an advisor or a parent
    #[serde(skip_serializing_if = "Option::is_none")]
    email_column: Option<Box<str>>,
    /// The headings of the roster's columns of student ids, or `[]` to read none.
    ///
    /// Default: `username`, `login`, `student number`, and each heading that ends in "ID", except a
    /// section's or a course's
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Value", title = "string or list")]
    id_column: Option<Headings>,
    /// The roster's [character encoding](../instructors/reference/rosters.md#encodings), such as
    /// `"windows-1250"`, `"macintosh"` or `"utf-16le"`.
    ///
    /// Default: detected from the file
    #[serde(skip_serializing_if = "Option::is_none")]
    encoding: Option<Box<str>>,
    /// Built-in agents or `references` that play as if they were students. A built-in agent appears
    /// as `bot:NAME`, and skips any phase whose game it cannot play. In a hosted tournament it has
    /// the phase's clock, or its `nodes`. In any other it thinks for the server's `bot_ms`.
    ///
    /// Default: none
    #[serde(default)]
    pub(crate) baselines: Vec<String>,
    /// Whether pages and records show made-up names (aliases) in place of real ones. If so, agents
    /// are not told their opponents' names either.
    ///
    /// Default: `true`
    #[serde(skip_serializing_if = "Option::is_none")]
    anonymous: Option<bool>,
    /// How long an agent may
    /// [keep its matches waiting](../instructors/reference/tournaments.md#absence) before it
    /// forfeits them, up to a day. A phase can set its own value.
    ///
    /// Default: 60000
    absent_ms: Option<u64>,
    /// How many matches one student or team may play at the same time, from 1 to 64.
    ///
    /// Default: 1
    connections: Option<u64>,
    /// With this table, Turnstone
    /// [runs the students' programs itself](../instructors/reference/hosted.md). Without it,
    /// students run their own agents, which connect to the server. A program that exceeds one of
    /// [the sandbox's limits](../instructors/reference/sandbox.md#limits) forfeits the match.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hosted: Option<Box<HostedConfig>>,
    /// Each `[[phase]]` is one stage of the tournament. The phases are played in order, and at
    /// least one is required. A phase also takes the parameters of
    /// [a game in Python](../instructors/reference/python-games.md#tournaments) or
    /// [an added game in Rust](../contributors/guides/add-a-rust-game.md), each as a key. The
    /// clocks are [those of the protocol](../../protocol.md#clocks), and none can be longer than an
    /// hour.
    #[serde(default, rename = "phase")]
    pub phases: Vec<Phase>,
    /// The name of an earlier tournament on the same server. Its students keep their tokens in this
    /// one, and only the new tokens are printed.
    ///
    /// Default: everyone gets a new token
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens_from: Option<String>,
    /// The heading of the roster's column of
    /// [teams](../instructors/reference/tournaments.md#teams). A team has one token or submission,
    /// and each member gets the team's grade. A student whose cell is blank plays alone.
    ///
    /// Default: no teams
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) team_column: Option<String>,
    /// The column of the grade book that receives the totals.
    ///
    /// Default: a new column with the tournament's `name`
    #[serde(skip_serializing_if = "Option::is_none")]
    grade_column: Option<String>,
    /// The maximum of that grade book column. Turnstone refuses a rubric that is worth more, before
    /// any match is played.
    ///
    /// Default: read from the roster, if the roster is an export of the grade book
    #[serde(skip_serializing_if = "Option::is_none")]
    out_of: Option<f64>,
    /// How many points the rubric, or a total that you override, may be worth above `out_of`.
    ///
    /// Default: 0
    #[serde(skip_serializing_if = "Option::is_none")]
    extra_credit: Option<f64>,
    /// The percentage that a
    /// [late submission](../instructors/reference/grading.md#late-submissions) loses from its
    /// total, such as 10 for a tenth.
    ///
    /// Default: 0
    #[serde(skip_serializing_if = "Option::is_none")]
    late_percent: Option<f64>,
    /// The percentage that a late submission loses for each day, or part of a day, after `due`.
    /// Give either this key or `late_percent`.
    ///
    /// Default: 0
    #[serde(skip_serializing_if = "Option::is_none")]
    late_percent_per_day: Option<f64>,
    /// The time after which a submission is late, with its offset from UTC, such as
    /// `2027-03-01T23:59:00-06:00`.
    ///
    /// Default: none
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Value", title = "date and time")]
    pub due: Option<Due>,
    /// Each `[[grade]]` is one line of
    /// [the rubric](../instructors/reference/grading.md#the-rubric). It needs exactly one of
    /// `mean`, `rank` and `manual`.
    #[serde(default, rename = "grade", skip_serializing_if = "Vec::is_empty")]
    grade_lines: Vec<GradeLine>,
}

impl TournamentConfig {
    /// Reads and checks a tournament file. `bots` gives the built-in agents that play a game.
    pub fn parse(
        source: TomlFile<'_>,
        games: &Games,
        bots: &dyn Fn(&str) -> Vec<String>,
    ) -> Result<Self, FileError> {
        source.read::<Self>()?.checked(source, games, bots)?.with_entrants(source)
    }

    /// These settings, which were read from `source`, if they say who plays.
    pub fn with_entrants(self, source: TomlFile<'_>) -> Result<Self, FileError> {
        if self.roster.is_none() && self.submissions().is_none() {
            return Err(source.blame(None, ParamError::new("roster", "missing key `roster`")));
        }
        let key = self.rubric().late_key();
        self.check_late_penalty()
            .map_err(|why| source.blame(None, ParamError::new(key, why.to_string())))?;
        Ok(self)
    }

    /// These settings, which were read from `source`, if they pass every check that needs no entrants.
    pub fn checked(
        self,
        source: TomlFile<'_>,
        games: &Games,
        bots: &dyn Fn(&str) -> Vec<String>,
    ) -> Result<Self, FileError> {
        // A file of openings is for the caller to read.
        let mut checked = self.clone();
        for phase in &mut checked.phases {
            phase.openings.take_if(|openings| matches!(openings, Openings::File(_)));
        }
        checked.check(games, bots).map_err(|(place, error)| source.blame(place, error))?;
        Ok(self)
    }

    /// The staff's own programs: each one's name, and its path from the tournament's file.
    pub fn references(&self) -> impl Iterator<Item = (&str, &str)> {
        let references = self.hosted.iter().flat_map(|hosted| &hosted.references);
        references.map(|(name, path)| (name.as_str(), path.as_str()))
    }

    pub(crate) fn reference_names(&self) -> impl Iterator<Item = &str> {
        self.references().map(|(name, _)| name)
    }

    pub fn is_reference(&self, name: &str) -> bool {
        self.reference_names().any(|reference| reference == name)
    }

    pub fn phase_ids(&self) -> impl DoubleEndedIterator<Item = PhaseId> + Clone + use<> {
        PhaseId::all(self.phases.len())
    }

    pub fn rubric(&self) -> Rubric {
        Rubric {
            column: self.grade_column.clone(),
            out_of: self.out_of,
            extra_credit: self.extra_credit,
            late_percent: self.late_percent,
            late_percent_per_day: self.late_percent_per_day,
            due: self.due,
            lines: self.grade_lines.clone(),
        }
    }

    /// Whether any line of the rubric goes by this phase.
    pub fn is_graded(&self, phase: PhaseId) -> bool {
        self.grade_lines.iter().any(|line| line.phase() == Some(phase))
    }

    pub(crate) fn set_rubric(&mut self, rubric: Rubric) {
        self.grade_column = rubric.column;
        self.out_of = rubric.out_of;
        self.extra_credit = rubric.extra_credit;
        self.late_percent = rubric.late_percent;
        self.late_percent_per_day = rubric.late_percent_per_day;
        self.due = rubric.due;
        self.grade_lines = rubric.lines;
    }

    /// Takes `out_of` from a grade book, unless the file gives it. `maximum_of` is given the column's name.
    pub fn take_maximum(
        &mut self,
        maximum_of: impl FnOnce(&str) -> Option<f64>,
    ) -> Result<(), RubricTooLarge> {
        let column = self.grade_column.as_ref().unwrap_or(&self.name);
        if !self.grade_lines.is_empty() {
            self.out_of = self.out_of.or_else(|| maximum_of(column));
        }
        self.out_of.map_or(Ok(()), |out_of| self.rubric().check_fits(out_of))
    }

    /// Refuses a late penalty that could not be applied, as far as the settings alone can tell.
    pub(crate) fn check_late_penalty(&self) -> Result<(), ActionError> {
        match &self.hosted {
            None => self.rubric().check_late_penalty(Lateness::Unknown),
            Some(hosted) if hosted.uploads_until.is_some() && hosted.submissions.is_none() => {
                self.rubric().check_late_penalty(Lateness::Times)
            }
            // It depends on the download.
            Some(_) => Ok(()),
        }
    }

    /// The part of an assignment that one program can be graded on alone: its gauntlets and test positions, hosted, and
    /// the lines of the rubric that go by one of them, and need no class.
    pub fn gauntlets_alone(&self) -> Self {
        let is_gauntlet = |&id: &PhaseId| self.phases[id].plays_alone();
        let kept: Vec<PhaseId> = self.phase_ids().filter(is_gauntlet).collect();
        let renumbered = |line: &GradeLine| {
            let place = kept.iter().position(|&phase| Some(phase) == line.phase())?;
            (!line.kind().needs_class()).then(|| line.in_phase(PhaseId(place)))
        };
        let for_everyone = |&phase: &PhaseId| {
            let mut phase = self.phases[phase].clone();
            phase.top = None;
            phase
        };
        Self {
            phases: kept.iter().map(for_everyone).collect(),
            grade_lines: self.grade_lines.iter().filter_map(renumbered).collect(),
            hosted: Some(Box::new(self.hosted.clone().unwrap_or_default().without_uploads())),
            baselines: Vec::new(),
            team_column: None,
            ..self.clone()
        }
    }

    /// The same for a rough estimate of a grade, which a busy machine does not spoil. The only references
    /// left are the opponents, and the one that is graded.
    pub fn for_calibration(&self, graded_reference: Option<&str>) -> Self {
        let mut config = self.clone();
        config.set_allow_busy(true);
        config.hosted.get_or_insert_default().references.retain(|name, _| {
            graded_reference == Some(name)
                || self.phases.iter().any(|phase| phase.opponents.contains(name))
        });
        config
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

    /// `what` is the action or the request that needs it.
    pub fn check_is_hosted(&self, what: &str) -> Result<(), ActionError> {
        require!(
            self.is_hosted(),
            "{what} is for a hosted tournament, and this one's file has no [hosted] table"
        );
        Ok(())
    }

    /// The key `tools`, if the file has it.
    pub fn tools(&self) -> Option<&Vec<String>> {
        self.hosted.as_ref()?.tools.as_ref()
    }

    pub(crate) fn limits(&self) -> SandboxLimits {
        self.hosted.as_ref().map(|hosted| hosted.limits()).unwrap_or_default()
    }

    /// Whether a hosted match counts even if the host took much of a program's thinking time.
    pub fn allows_busy(&self) -> bool {
        self.hosted.as_ref().is_some_and(|hosted| hosted.allow_busy)
    }

    /// Whether pages and records give aliases in place of names.
    pub fn is_anonymous(&self) -> bool {
        self.anonymous.unwrap_or(true)
    }

    pub(crate) fn set_anonymous(&mut self, anonymous: bool) {
        self.anonymous = Some(anonymous);
    }

    /// The settings as a journal stores them, which is with `anonymous` always given.
    pub(crate) fn to_stored(&self) -> Self {
        Self { anonymous: Some(self.is_anonymous()), ..self.clone() }
    }

    /// The settings of a journal's entry. Stores 1 to 4 may lack `anonymous`, which was then the
    /// default only with a ladder.
    pub(crate) fn from_stored(stored: &Self) -> Self {
        Self { anonymous: stored.anonymous.or(Some(stored.ladder().is_some())), ..stored.clone() }
    }

    /// The first phase, if that is a ladder.
    pub fn ladder(&self) -> Option<&Phase> {
        self.phases.first().filter(|phase| phase.format == Format::Ladder)
    }

    /// The first phase that has a schedule. If there is only a ladder, it is past the last.
    pub(crate) fn first_graded_phase(&self) -> PhaseId {
        PhaseId(self.ladder().is_some().into())
    }

    /// `None` unless students submit by themselves.
    pub fn upload_terms(&self) -> Option<UploadTerms> {
        self.hosted.as_ref()?.checked_upload_terms().ok()?
    }

    pub(crate) fn set_upload_terms(&mut self, terms: UploadTerms) {
        self.hosted.get_or_insert_default().set_upload_terms(terms);
    }

    /// Puts any deadline in the past, so that the graded phases begin at once.
    pub fn close_uploads(&mut self) {
        if let Some(terms) = self.upload_terms() {
            self.set_upload_terms(UploadTerms { until: Deadline::LONG_AGO, ..terms });
        }
    }

    /// Each file and folder that the settings name, as they name it.
    pub fn named_files(&self) -> Vec<&str> {
        let library = self.hosted.as_ref().and_then(|hosted| hosted.library.as_deref());
        let mut files: Vec<&str> =
            [self.roster.as_deref(), self.submissions(), library].into_iter().flatten().collect();
        files.extend(self.references().map(|(_, path)| path));
        for phase in &self.phases {
            files.extend(phase.data_file());
            let game = phase.rules_file.as_ref().map_or(&phase.game, |rules| &rules.path);
            files.extend(name_of_file(game).map(|_| game.as_str()));
        }
        files
    }

    /// The files of each phase whose game's rules are a program.
    pub fn stored_rules(&self) -> impl Iterator<Item = &StoredRules> + Clone {
        self.phases.iter().filter_map(|phase| phase.rules_file.as_deref())
    }

    /// Adds the tournament's own games to `games`.
    pub fn provide_games(&self, games: &Games) -> Result<(), ParamError> {
        let tools = self.tools().map_or(&[][..], Vec::as_slice);
        self.stored_rules().try_for_each(|rules| games.provide(rules, tools))
    }

    /// Adds the tournament's own games to `shared`, and returns a copy in which they run with its `tools`.
    /// The tools in `shared` do not change, because other tournaments may use the same rules file.
    fn own_games(&self, shared: &Games) -> Result<Games, ParamError> {
        self.stored_rules().try_for_each(|rules| shared.add(rules))?;
        let own = shared.separate();
        self.provide_games(&own)?;
        Ok(own)
    }

    /// The download that the file names.
    pub fn submissions(&self) -> Option<&str> {
        self.hosted.as_ref()?.submissions.as_deref()
    }

    pub fn connections(&self) -> usize {
        self.connections.unwrap_or(1) as usize
    }

    /// How long an entrant may be away, in this phase, before it forfeits.
    pub fn patience(&self, phase: PhaseId) -> Duration {
        Duration::from_millis(self.phases[phase].absent_ms.or(self.absent_ms).unwrap_or(60_000))
    }

    /// Whether the file puts this entrant on the ladder, and it is a built-in agent.
    pub(crate) fn names_as_anchor(&self, entrant: &Entrant) -> bool {
        let (Some(bot), Some(ladder)) = (entrant.bot(), self.ladder()) else { return false };
        let is_in = |names: &[String]| names.iter().any(|name| name == bot);
        let is_baseline = is_in(&self.baselines) && !entrant.sits_out.contains(&PhaseId::FIRST);
        !self.is_reference(bot) && (is_baseline || is_in(&ladder.opponents))
    }

    pub(crate) fn set_allow_busy(&mut self, allow_busy: bool) {
        self.hosted.get_or_insert_default().allow_busy = allow_busy;
    }

    pub(crate) fn has_library(&self) -> bool {
        self.hosted.as_ref().is_some_and(|hosted| hosted.library.is_some())
    }

    /// What a submission is built and run with, if the tournament is hosted.
    pub(crate) fn build_terms(&self) -> Option<(SandboxLimits, AgentSettings)> {
        self.hosted.as_ref().map(|hosted| (hosted.limits(), hosted.agent_defaults()))
    }
}

/// The list and the index of the table that has the wrong setting (`None` at the top level), and
/// what is wrong.
type ConfigError = (Option<(&'static str, usize)>, KeyError);

/// The checks, each of which says which key is wrong.
impl TournamentConfig {
    pub(crate) fn check(
        &self,
        games: &Games,
        bots: &dyn Fn(&str) -> Vec<String>,
    ) -> Result<(), ConfigError> {
        let at_top = |error: ParamError| (None, error.into());
        self.check_top_level().map_err(at_top)?;
        let games = &self.own_games(games).map_err(at_top)?;
        if let Some(hosted) = &self.hosted {
            let checked = hosted.check(&self.built_in_agents(bots));
            checked.map_err(|error| (Some(("hosted", 0)), error.into()))?;
        }
        for (id, phase) in self.phase_ids().zip(&self.phases) {
            let place = Some(("phase", id.0));
            phase.check_keys(games).map_err(|error| (place, error))?;
            self.check_phase(id, games, bots).map_err(|error| (place, error.into()))?;
        }
        let in_line = |line: Option<usize>, error: ParamError| {
            (line.map(|line| ("grade", line)), error.into())
        };
        self.rubric().check(self.phases.len()).map_err(|(line, error)| in_line(line, error))?;
        for (index, line) in self.grade_lines.iter().enumerate() {
            self.check_new_grade_line(line).map_err(|error| in_line(Some(index), error))?;
        }
        self.baselines.iter().try_for_each(|name| self.check_baseline(name, bots)).map_err(at_top)
    }

    fn check_top_level(&self) -> Result<(), ParamError> {
        names::check(&self.name).or_else(|why| wrong_key("name", why))?;
        if self.name.chars().all(|c| c == '.') || self.name.trim() != self.name {
            return wrong_key(
                "name",
                "a name cannot be only dots, and cannot begin or end with a space",
            );
        }
        self.roster_keys().check()?;
        number("absent_ms", self.absent_ms, 0, 0..=DAY_MS)?;
        number("connections", self.connections, 1, 1..=64)?;
        if self.phases.is_empty() {
            return wrong_key("phase", "add a [[phase]], with at least its `game`");
        }
        if self.tokens_from.as_ref() == Some(&self.name) {
            return wrong_key("tokens_from", "`tokens_from` must name another tournament");
        }
        Ok(())
    }

    /// A stored rubric may break these rules, so `Rubric::check` cannot have them.
    fn check_new_grade_line(&self, line: &GradeLine) -> Result<(), ParamError> {
        if line.phase().is_some_and(|phase| phase < self.first_graded_phase()) {
            return wrong_key(
                "phase",
                "phase 1 is a ladder, which does not count toward grades; grade a later phase",
            );
        }
        if ["status", "reason"].contains(&&*names::fold(&line.name)) {
            return wrong_key(
                "name",
                "the grades have the columns `status` and `reason` already; choose another name",
            );
        }
        Ok(())
    }

    fn check_phase(
        &self,
        id: PhaseId,
        games: &Games,
        bots: &dyn Fn(&str) -> Vec<String>,
    ) -> Result<(), ParamError> {
        let phase = &self.phases[id];
        phase.check(games, id == self.first_graded_phase())?;
        if phase.format == Format::Ladder && id != PhaseId::FIRST {
            return wrong_key("format", "only the first phase can be a ladder");
        }
        if phase.format == Format::Ladder && self.upload_terms().is_none() {
            return wrong_key(
                "format",
                "a ladder runs until `uploads_until`, so give that in a [hosted] table",
            );
        }
        if !phase.env.is_empty() && !self.is_hosted() {
            return wrong_key(
                "env",
                "only a tournament with a [hosted] table starts the programs, so only that can set `env`",
            );
        }
        if phase.is_for_show() && self.phases[..id.0].iter().any(Phase::is_for_show) {
            return wrong_key("show", "only one phase can have `show`");
        }
        let built_in = bots(&phase.game);
        let offered = built_in.iter().map(String::as_str).chain(self.reference_names());
        let offered: Vec<&str> = offered.collect();
        match phase.opponents.iter().find(|name| !offered.contains(&name.as_str())) {
            Some(name) => {
                wrong_key("opponents", no_such("opponent for this game called", name, offered))
            }
            None => Ok(()),
        }
    }

    /// The built-in agents that play any of the phases.
    fn built_in_agents(&self, bots: &dyn Fn(&str) -> Vec<String>) -> Vec<String> {
        self.phases.iter().flat_map(|phase| bots(&phase.game)).collect()
    }

    pub(crate) fn check_baseline(
        &self,
        name: &str,
        bots: &dyn Fn(&str) -> Vec<String>,
    ) -> Result<(), ParamError> {
        let built_in = self.built_in_agents(bots);
        let offered = built_in.iter().map(String::as_str).chain(self.reference_names());
        let offered: BTreeSet<&str> = offered.collect();
        if offered.contains(name) {
            return Ok(());
        }
        wrong_key("baselines", no_such("baseline for these games called", name, offered))
    }

    /// Fails unless each phase can be played with `games`, which may not be those that created the tournament.
    pub fn check_games(&self, games: &Games) -> Result<(), UnplayableError> {
        let games = &self.own_games(games)?;
        for (id, phase) in self.phase_ids().zip(&self.phases) {
            if games.get(&phase.game).is_err() {
                return Err(UnplayableError::LacksGame(phase.game.clone()));
            }
            phase.check(games, id == self.first_graded_phase())?;
        }
        Ok(())
    }
}
