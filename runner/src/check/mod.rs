//! Tests an agent against the protocol, case by case, and says how to fix it.

mod agent_under_test;
mod cases;
mod failure;

use std::collections::HashMap;
use std::fmt;
use std::net::TcpListener;
use std::sync::Arc;

use serde::Serialize;
use turnstone_agents::Catalog;
use turnstone_games::ParamMap;
use turnstone_protocol::{Games, Limits, Seat, Table, counted, no_such, printable};
use turnstone_sdk::Error;

use self::agent_under_test::{AgentSource, AgentUnderTest};
use self::cases::{Timing, cases};
use self::failure::Failure;
use crate::dialect::{Tests, prefix_of, tests_of};
use crate::play::fault_in_words;
use crate::process::{end_of_trace, programs_ended};
use crate::seat::Runnable;
use crate::trial::{moves, play_against, set_protocol, spoken_protocol, wrong_protocol};

/// A run of the cases against one agent.
pub struct Check {
    source: AgentSource,
    games: Games,
    /// The names of the games whose cases are played.
    checked: Vec<String>,
    /// The parameters that every case is played with, in place of its own.
    params: ParamMap,
    limits: Limits,
    least_turn_ms: u64,
}

/// How one case went. It prints as a line, and below a crash, the end of the program's standard error.
/// As JSON, it is one of the `cases` of `turnstone check --json`.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    case: String,
    /// Whether the agent passed; `None` if an earlier failure kept it from being tried.
    pub passed: Option<bool>,
    /// What was measured, or what went wrong and how to fix it.
    detail: String,
    #[serde(rename = "stderr")]
    last_lines: Vec<String>,
}

impl Check {
    /// The games that are checked unless others are chosen: the two that every starter plays.
    pub const DEFAULT_GAMES: &str = "tsuro,ttt";

    /// Checks a program that is started afresh for each case.
    pub fn program(program: Runnable) -> Self {
        Self::new(AgentSource::Program(program.into()))
    }

    /// Checks the first agent that connects to `listener`.
    pub fn socket(listener: TcpListener) -> Self {
        Self::new(AgentSource::Listener(listener))
    }

    fn new(source: AgentSource) -> Self {
        let checked = Self::DEFAULT_GAMES.split(',').map(str::to_owned).collect();
        Self {
            source,
            games: Games::built_in(),
            checked,
            params: ParamMap::default(),
            limits: Limits::default(),
            least_turn_ms: 0,
        }
    }

    /// Lets [`Check::only`] choose among these games, and not only the built-in ones.
    #[must_use]
    pub fn with_games(mut self, games: &Games) -> Self {
        self.games = games.clone();
        self
    }

    /// Plays only the cases of these games.
    pub fn only(mut self, games: &[String]) -> Result<Self, Error> {
        if let Some(game) = games.iter().find(|game| self.games.get(game).is_err()) {
            return Err(Error::Setup(no_such("game", game, self.games.names())));
        }
        self.checked = games.to_vec();
        Ok(self)
    }

    /// Plays every case with these parameters.
    #[must_use]
    pub fn with_params(self, params: ParamMap) -> Self {
        Self { params, ..self }
    }

    /// Gives the agent the table's time to answer `start`, and tries it on any clock for the whole game.
    pub fn with_clocks(mut self, table: &Table) -> Result<Self, Error> {
        self.limits =
            table.limits(Limits::default()).map_err(|error| Error::Setup(error.message))?;
        Ok(self)
    }

    /// Makes every turn at least this long, for an agent that cannot be told of a shorter one.
    #[must_use]
    pub fn with_least_turn_ms(self, least_turn_ms: u64) -> Self {
        Self { least_turn_ms, ..self }
    }

    /// Plays the cases, and gives `tell` each finding as it is made. An error is this machine's trouble.
    pub fn run(mut self, mut tell: impl FnMut(&Finding)) -> Result<(), Error> {
        let mut has_passed = false;
        let mut tell_case = |finding: &Finding| {
            has_passed |= finding.passed == Some(true);
            tell(finding);
        };
        let dialects_tests = match &self.source {
            AgentSource::Program(program) => tests_of(program.settings.protocol).zip(Some(program)),
            AgentSource::Listener(_) => None,
        };
        let is_program =
            |name: &&String| self.games.get(name).is_ok_and(|game| game.program.is_some());
        if let (Some(_), Some(game)) = (&dialects_tests, self.checked.iter().find(is_program)) {
            return Err(Error::Setup(format!("only a program that speaks JSON can play {game}")));
        }
        match dialects_tests {
            Some((tests, program)) => self.play_whole_games(tests, program, &mut tell_case)?,
            None => self.play_cases(&mut tell_case)?,
        }
        let table = Table::new(self.checked.first().map_or("ttt", String::as_str));
        if let (AgentSource::Program(program), false) = (&mut self.source, has_passed)
            && let Ok(terms) = table.terms(&Games::built_in(), Limits::default())
        {
            let others = std::mem::take(&mut program.in_other_protocols);
            let spoken = spoken_protocol(&Catalog::built_in(), others, &terms);
            if let Some(spoken) = spoken.map_err(|fault| Error::Host(fault.why))? {
                let what = wrong_protocol(program.settings.protocol, spoken);
                let command = format!("{}./program", prefix_of(spoken));
                let fix = format!(
                    "give its command line as in \"{command}\"; for a submission, {}",
                    set_protocol(spoken)
                );
                tell(&Finding::new("the protocol", Some(false), format!("{what}. Fix: {fix}")));
            }
        }
        Ok(())
    }

    /// The cases of a program that does not speak JSON.
    fn play_whole_games(
        &self,
        tests: &Tests,
        program: &Runnable,
        tell: &mut dyn FnMut(&Finding),
    ) -> Result<(), Error> {
        let (catalog, program) = (Catalog::built_in(), Arc::new(program.checked()));
        // A program that makes no move at all would fail each case slowly, and in the same way.
        let mut skips_the_rest = false;
        for (index, game) in tests.games.iter().enumerate() {
            if skips_the_rest {
                tell(&Finding::new(game.name, None, "fix the failures above first".to_owned()));
                continue;
            }
            let played = play_against(
                &catalog,
                &program,
                &game.terms(self.limits),
                game.seat,
                game.opponent,
                None,
            );
            let played = played.map_err(|fault| Error::Host(fault.why))?;
            let moves = moves(&played, game.seat);
            skips_the_rest = index == 0 && moves == 0;
            let (log, result) = (&played.logs[game.seat], &played.record.results[game.seat]);
            let Some(verdict) = &log.verdict else {
                let outcome = played.record.end(Seat::new(game.seat)).outcome;
                tell(&Finding::new(
                    game.name,
                    Some(true),
                    format!("{}, {outcome}", counted(moves, "move")),
                ));
                continue;
            };
            let detail = format!(
                "it {}. Fix: {}",
                fault_in_words(result).as_ref().unwrap_or(verdict),
                tests.advice
            );
            let stderr = log.parts.last().map_or("", |part| &part.text);
            let last_lines = end_of_trace(stderr).lines().map(str::to_owned).collect();
            tell(&Finding { last_lines, ..Finding::new(game.name, Some(false), detail) });
        }
        Ok(())
    }

    fn play_cases(&self, tell: &mut dyn FnMut(&Finding)) -> Result<(), Error> {
        let mut agent: Option<AgentUnderTest> = None;
        // An agent that cannot be heard at all would fail each case slowly, and in the same way.
        let mut skips_the_rest = false;
        // Each failure's symptoms, with the first case that had them.
        let mut first_cases = HashMap::new();
        // Silence takes seconds to find, so it ends the check unless it follows a case that was answered.
        let mut was_answered = false;
        for case in &cases(&self.games, &self.checked, &self.params, self.limits) {
            if skips_the_rest {
                tell(&Finding::new(&case.name, None, "fix the failures above first".to_owned()));
                continue;
            }
            let played = self
                .source
                .next_agent(&mut agent)
                .and_then(|agent| case.play(&self.games, self.limits, self.least_turn_ms, agent));
            let failure = match played {
                Ok(Timing { moves, late, slowest }) => {
                    was_answered = true;
                    let mut detail = format!("slowest move {} ms", slowest.as_millis());
                    if late > 0 {
                        detail += &format!(
                            "; still searching at the deadline in {late} of {}, so Turnstone played the best move that the agent had found",
                            counted(moves, "move")
                        );
                    }
                    tell(&Finding::new(&case.name, Some(true), detail));
                    continue;
                }
                Err(_) if matches!(self.source, AgentSource::Program(_)) && programs_ended() => {
                    return Err(Error::Host("stopped by a signal".to_owned()));
                }
                Err(Failure { host_error: Some(error), .. }) => return Err(*error),
                Err(failure) => failure,
            };
            skips_the_rest = failure.is_fatal || (failure.is_silence && !was_answered);
            was_answered = !failure.is_silence;
            let symptoms = (failure.what.clone(), failure.last_lines.clone());
            if let Some(first) = first_cases.get(&symptoms) {
                // A failure that repeats has nothing to do with this case, whose fix would mislead.
                let detail = format!("the same failure as in \"{first}\"");
                tell(&Finding::new(&case.name, Some(false), detail));
            } else {
                first_cases.insert(symptoms, case.name.clone());
                let detail = format!("{}. Fix: {}", failure.what, failure.fix);
                let last_lines = failure.last_lines;
                tell(&Finding { last_lines, ..Finding::new(&case.name, Some(false), detail) });
            }
        }
        if let Some(agent) = agent {
            agent.say_bye();
        }
        Ok(())
    }
}

impl Finding {
    fn new(case: &str, passed: Option<bool>, detail: String) -> Self {
        Self { case: case.to_owned(), passed, detail, last_lines: Vec::new() }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let word = match self.passed {
            Some(true) => "ok",
            Some(false) => "FAIL",
            None => "skip",
        };
        write!(f, "{word:4}  {}: {}", self.case, printable(&self.detail))?;
        for line in &self.last_lines {
            write!(f, "\n      | {}", printable(line))?;
        }
        Ok(())
    }
}
