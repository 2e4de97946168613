//! Checks a tournament's settings, and says which one is wrong.

use turnstone_games::{Games, ParamError};
use turnstone_protocol::{names, no_such};

use super::TournamentConfig;
use crate::config::phase::{DAY_MS, Format, Phase};
use crate::config::rubric::GradeLine;
use crate::errors::{ActionError, UnplayableError};
use crate::toml_file::{KeyError, number};

/// The list and the index of the table that has the wrong setting (`None` at the top level), and
/// what is wrong.
type ConfigError = (Option<(&'static str, usize)>, KeyError);

impl TournamentConfig {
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
            let in_hosted = |error: ParamError| (Some(("hosted", 0)), error.into());
            hosted.checked_limits().map_err(in_hosted)?;
            hosted.checked_upload_terms().map_err(in_hosted)?;
            hosted.check_references(&self.built_in_agents(bots)).map_err(in_hosted)?;
        }
        if self.phases.is_empty() {
            return Err(own("phase", "add a [[phase]], with at least its `game`".into()));
        }
        for (index, phase) in self.phases.iter().enumerate() {
            let place = Some(("phase", index));
            phase.check_keys(games).map_err(|error| (place, error))?;
            phase
                .check(games, index == self.first_graded_phase())
                .map_err(|error| (place, error.into()))?;
            self.check_ladder(index).map_err(|error| (place, error.into()))?;
            self.check_opponents(phase, bots).map_err(|error| (place, error.into()))?;
        }
        if let Some(second) =
            (0..self.phases.len()).filter(|&one| self.phases[one].is_for_show()).nth(1)
        {
            return Err((
                Some(("phase", second)),
                ParamError::new("show", "only one phase can have `show`").into(),
            ));
        }
        if self.tokens_from.as_ref() == Some(&self.name) {
            return Err(own("tokens_from", "`tokens_from` must name another tournament".into()));
        }
        self.rubric()
            .check(self.phases.len())
            .map_err(|(line, error)| (line.map(|line| ("grade", line)), error.into()))?;
        let is_on_ladder = |line: &GradeLine| line.phase_index() < self.first_graded_phase();
        if let Some(line) = self.grade_lines.iter().position(is_on_ladder) {
            let why = "phase 1 is a ladder, which counts toward nothing; grade a later phase";
            return Err((Some(("grade", line)), ParamError::new("phase", why).into()));
        }
        // Stored rubrics may have these names, so `Rubric::check` cannot refuse them.
        let is_reserved =
            |line: &GradeLine| ["status", "reason"].contains(&&*names::fold(&line.name));
        if let Some(line) = self.grade_lines.iter().position(is_reserved) {
            let why =
                "the grades have the columns `status` and `reason` already; choose another name";
            return Err((Some(("grade", line)), ParamError::new("name", why).into()));
        }
        for name in &self.baselines {
            self.check_baseline(name, bots).map_err(|why| own("baselines", why.to_string()))?;
        }
        Ok(())
    }

    fn check_ladder(&self, index: usize) -> Result<(), ParamError> {
        let refuse = |why: &str| Err(ParamError::new("format", why));
        match self.phases[index].format {
            Format::Ladder if index > 0 => refuse("only the first phase can be a ladder"),
            Format::Ladder if self.upload_terms().is_none() => {
                refuse("a ladder runs until `uploads_until`, so give that in a [hosted] table")
            }
            _ => Ok(()),
        }
    }

    fn check_opponents(
        &self,
        phase: &Phase,
        bots: &dyn Fn(&str) -> Vec<String>,
    ) -> Result<(), ParamError> {
        let built_in = bots(&phase.game);
        let offered: Vec<&str> = built_in
            .iter()
            .map(String::as_str)
            .chain(self.references().map(|(name, _)| name))
            .collect();
        match phase.opponents.iter().find(|name| !offered.contains(&name.as_str())) {
            Some(name) => Err(ParamError::new(
                "opponents",
                no_such("opponent for this game called", name, offered),
            )),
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
    ) -> Result<(), ActionError> {
        let mut offered = self.built_in_agents(bots);
        offered.extend(self.references().map(|(name, _)| name.to_owned()));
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
            phase.check(games, index == self.first_graded_phase())?;
        }
        Ok(())
    }
}
