//! Tests an agent against the protocol, case by case, and says how to mend it.

mod agent_under_test;
mod cases;
mod failure;
mod test_match;

use std::fmt;
use std::net::TcpListener;

use turnstone_protocol::{GAMES, Limits, Table, no_such, printable};
use turnstone_sdk::Error;

use self::agent_under_test::{AgentSource, AgentUnderTest};
use self::cases::CASES;
use crate::program::CommandLine;

/// A run of the cases against one agent.
pub struct Check {
    source: AgentSource,
    games: Vec<String>,
    init_ms: Option<u64>,
}

/// How one case went. It prints as a line, and below a crash, the program's last words.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding {
    case: &'static str,
    /// Whether the agent passed; `None` if an earlier failure kept it from being tried.
    pub passed: Option<bool>,
    /// What was measured, or what went wrong and the mend.
    detail: String,
    last_lines: Vec<String>,
}

impl Check {
    /// Checks a program that speaks on standard input and output.
    pub fn program(command: &str) -> Result<Self, Error> {
        if command.starts_with("files:") {
            return Err(Error::Setup(
                "a files: program speaks no protocol; try it with `turnstone match`".to_owned(),
            ));
        }
        Ok(Self::new(AgentSource::Program(CommandLine::parse(command).map_err(Error::Setup)?)))
    }

    /// Checks the first agent that connects to `listener`.
    pub fn socket(listener: TcpListener) -> Self {
        Self::new(AgentSource::Listener(listener))
    }

    fn new(source: AgentSource) -> Self {
        Self { source, games: vec!["tsuro".to_owned(), "ttt".to_owned()], init_ms: None }
    }

    /// Plays only the cases of these games.
    pub fn only(mut self, games: &[String]) -> Result<Self, Error> {
        if let Some(game) = games.iter().find(|game| !GAMES.contains(&game.as_str())) {
            return Err(Error::Setup(no_such("game", game, GAMES.iter().copied())));
        }
        self.games = games.to_vec();
        Ok(self)
    }

    /// Gives the agent this long to answer `start`, as a lobby may.
    pub fn with_init_ms(mut self, init_ms: u64) -> Result<Self, Error> {
        let mut table = Table::new(GAMES[0]);
        table.init_ms = Some(init_ms);
        table.terms(Limits::default()).map_err(|error| Error::Setup(error.message))?;
        self.init_ms = table.init_ms;
        Ok(self)
    }

    /// Plays the cases, and gives `tell` each finding as it is made.
    pub fn run(&self, mut tell: impl FnMut(&Finding)) {
        let mut agent: Option<AgentUnderTest> = None;
        // An agent that cannot be heard at all would fail each case slowly, and in the same way.
        let mut is_fatal = false;
        let mut last_failure = None;
        for case in CASES {
            let plays = |game: &&str| self.games.iter().any(|own| own == game);
            let Some(game) = case
                .game
                .map_or(self.games.first().map(String::as_str), |game| Some(game).filter(plays))
            else {
                continue;
            };
            let (passed, detail, last_lines) = (None, "mend the above first".into(), Vec::new());
            let mut finding = Finding { case: case.name, passed, detail, last_lines };
            if is_fatal {
                tell(&finding);
                continue;
            }
            let played = self
                .source
                .next_agent(&mut agent)
                .and_then(|agent| case.play(game, self.init_ms, agent));
            finding.passed = Some(played.is_ok());
            match played {
                Ok(slowest) => finding.detail = format!("slowest move {} ms", slowest.as_millis()),
                Err(failure) => {
                    is_fatal = failure.is_fatal;
                    let symptoms = Some((failure.what.clone(), failure.last_lines.clone()));
                    // Then it has nothing to do with this case, whose own mend would mislead.
                    if std::mem::replace(&mut last_failure, symptoms) == last_failure {
                        "the same".clone_into(&mut finding.detail);
                    } else {
                        finding.detail = format!("{}. Mend: {}", failure.what, failure.fix);
                        finding.last_lines = failure.last_lines;
                    }
                }
            }
            last_failure.take_if(|_| finding.passed == Some(true));
            tell(&finding);
        }
        agent.into_iter().for_each(AgentUnderTest::say_bye);
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let word = self.passed.map_or("skip", |passed| if passed { "ok" } else { "FAIL" });
        write!(f, "{word:4}  {}: {}", self.case, printable(&self.detail))?;
        self.last_lines.iter().try_for_each(|line| write!(f, "\n      | {}", printable(line)))
    }
}
