//! The jobs of a worker, and what comes of them.

use serde::{Deserialize, Serialize};
use turnstone_games::program::StoredRules;

use super::Bytes;
use super::settings::{
    AgentProtocol, AgentSettings, HostTools, InstalledLanguage, SandboxLimits, Variables,
};
use crate::positions::TestPosition;
use crate::{LogPart, Record, SeatUsage, Tag, Terms};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Job {
    Build(BuildJob),
    Match(MatchJob),
    /// Lists the languages that programs get with these tools.
    Inventory(HostTools),
}

impl Job {
    /// Whether the job needs the files with this hash. A worker is given no others.
    pub fn needs(&self, hash: &str) -> bool {
        match self {
            Self::Build(job) => job.version == hash || job.library.as_deref() == Some(hash),
            Self::Match(job) => job.seats.iter().any(|seat| {
                matches!(&seat.player, SeatPlayer::Program { program, .. } if program.hash == hash)
            }),
            Self::Inventory(_) => false,
        }
    }
}

/// Builds a submission, and tries it in whole games of each of `trials`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BuildJob {
    /// The hash of the submission's files.
    pub version: String,
    /// The hash of the files that the staff add to every submission.
    pub library: Option<String>,
    pub defaults: AgentSettings,
    pub limits: SandboxLimits,
    pub tools: HostTools,
    pub trials: Vec<TrialGame>,
    /// If the program will be given test positions, how it will be run there.
    pub position_trial: Option<TrialGame>,
    /// The files of those games whose rules are programs.
    pub rules: Vec<StoredRules>,
}

/// How one of a tournament's phases runs a program.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TrialGame {
    pub terms: Terms,
    pub env: Variables,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MatchJob {
    pub match_id: String,
    pub tournament: String,
    pub tag: Tag,
    pub terms: Terms,
    /// The game's files, if its rules are a program.
    pub rules: Option<Box<StoredRules>>,
    /// Fixes the deal, and the play of the built-in agents.
    pub seed: [u8; 32],
    /// The moves of its opening, if that is given.
    pub first_moves: Vec<serde_json::Value>,
    /// Set if the match only asks for one move in this position.
    pub position: Option<Box<TestPosition>>,
    pub seats: Vec<SeatJob>,
    pub limits: SandboxLimits,
    pub tools: HostTools,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SeatJob {
    /// The name in the record. No program is told it.
    pub name: String,
    pub player: SeatPlayer,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SeatPlayer {
    Program {
        version: String,
        /// As its build named it.
        language: String,
        program: Program,
    },
    /// With `nodes`, each move gets that many positions and no clock.
    BuiltIn { name: String, nodes: Option<u64> },
    /// An entrant that has been taken out, and forfeits.
    Absent,
    /// It only fills a seat in a test position.
    Bystander,
}

/// A submission that has been built.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Program {
    /// The hash of the files that the build left.
    pub hash: String,
    /// The shell command that runs it.
    pub run: String,
    /// The variables of the phase that it is to play in. A build leaves this empty.
    #[serde(default, skip_serializing_if = "Variables::is_empty")]
    pub env: Variables,
    /// The program of the host's that `run` starts, such as `python3`.
    pub runtime: Option<String>,
    pub protocol: AgentProtocol,
    /// Whether the other side's move file is a named pipe, for a program that cannot wait for a move.
    pub reads_a_pipe: bool,
    /// Whether a Gomocup engine gets only the commands that it must, and no CR at their ends.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub needs_plain_commands: bool,
    /// Whether it plays through move files, and was found not to continue from the moves in them.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ignores_positions: bool,
    /// One of Turnstone's own programs, libraries or weights that the submission contains, by its
    /// path there. Such a program may not be its student's work.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub turnstone_file: Option<String>,
    /// If it made moves in its trial and then forfeited: why, with the end of any trace.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trial_fault: Option<String>,
    /// Whether it was built with `allow_built_in`, which then holds in all its matches.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub allow_built_in: bool,
}

impl Program {
    /// Its `turnstone_file`, as a sentence for its student.
    pub fn copied_work(&self) -> Option<String> {
        let path = self.turnstone_file.as_ref()?;
        Some(format!(
            "{path:?} is or contains one of Turnstone's own programs, its library, its weights or its \
             agents' source, which a submission must leave out"
        ))
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(clippy::large_enum_variant, reason = "a job has one, which travels in a box")]
pub enum Output {
    Built(Built),
    Played(Played),
    Inventory(Vec<InstalledLanguage>),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Built {
    /// Empty if the submission's layout does not tell.
    pub language: String,
    /// What the build printed, and how the trials went.
    pub log: String,
    /// The program and a zip of its files, or why the submission cannot play, in plain words.
    pub result: Result<(Program, Bytes), String>,
    /// The folders that it was built with, and the versions that its language had.
    pub tools: HostTools,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Played {
    pub record: Record,
    /// One for each seat.
    pub logs: Vec<SeatLog>,
}

/// What a seat's program wrote on standard error. Only its owner and the staff may see it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SeatLog {
    /// If the seat forfeited: why, with the end of any trace.
    pub verdict: Option<String>,
    pub parts: Vec<LogPart>,
}

/// The first line of a trace or of a build's log that names an error.
pub fn error_line(log: &str) -> Option<&str> {
    const SIGNS: [&str; 7] =
        ["Error", "Exception", "error:", "error[", "panicked", "Assertion", "terminate called"];
    // Python's compiler begins with `*** Error compiling FILE`, and names the error further down.
    // A log also quotes its commands, and Java's have a flag with `Error` in its name.
    const SKIPPED: [&str; 5] = [" ", "\t", "*", "build: ", "run: "];
    log.lines()
        .filter(|line| !SKIPPED.iter().any(|start| line.starts_with(start)))
        .find(|line| SIGNS.iter().any(|sign| line.contains(sign)))
}

/// A verdict's first line, without the words that introduce the output that it quotes.
pub fn cause_of(verdict: &str) -> &str {
    let line = verdict.lines().next().unwrap_or_default();
    let Some(introduction) = line.strip_suffix(':') else { return line };
    introduction.rsplit_once("; its ").map_or(introduction, |(cause, _)| cause)
}

/// A verdict's first line, with the line of the trace or the build's output that names the error.
pub fn verdict_in_one_line(verdict: &str) -> String {
    let cause = cause_of(verdict);
    let log = verdict.split_once('\n').map_or("", |(_, log)| log);
    match error_line(log) {
        Some(error) => format!("{cause}: {error}"),
        None => cause.to_owned(),
    }
}

/// The verdict, or only its cause if the reader also sees all that it quotes, in the text `shown`.
pub fn verdict_without_repeats<'a>(verdict: &'a str, shown: &str) -> &'a str {
    let is_shown = verdict.lines().skip(1).all(|line| shown.contains(line.trim()));
    if is_shown { cause_of(verdict) } else { verdict }
}

/// A job has failed through no fault of any submission, and can be tried again.
#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
#[error("{why}")]
pub struct HostFault {
    pub why: String,
    /// The seat that was being served, if one was.
    pub seat: Option<usize>,
    /// Whether the cause is other work on the worker's machine. That has nothing to do with any seat.
    #[serde(default)]
    pub is_busy: bool,
}

impl HostFault {
    pub fn new(why: impl ToString) -> Self {
        Self { why: why.to_string(), seat: None, is_busy: false }
    }

    /// The fault of a machine that is busy with other work. `how` says what that took away.
    pub fn busy(how: impl std::fmt::Display) -> Self {
        Self { is_busy: true, ..Self::new(format!("the machine is busy: {how}")) }
    }

    /// Fails if the host took too much of any seat's thinking time in a match.
    pub fn check_thinking_time(record: &Record) -> Result<(), Self> {
        let mut seats = record.hosted.iter().flat_map(|hosted| &hosted.seats);
        let Some(how) = seats.find_map(SeatUsage::shortfall) else { return Ok(()) };
        Err(Self::busy(format!(
            "{how}. Close other programs and try again, or set `[hosted] allow_busy = true` in the tournament file to accept such matches"
        )))
    }
}

#[test]
fn the_error_is_neither_a_quoted_command_nor_a_frame() {
    let commands = "build: env javac -J-XX:+ExitOnOutOfMemoryError Agent.java\n\
        run: java -XX:+ExitOnOutOfMemoryError Agent";
    assert_eq!(verdict_in_one_line(&format!("it was late\n{commands}")), "it was late");
    let failed = format!("it did not build:\n{commands}\nAgent.java:3: error: no\n1 error");
    assert_eq!(verdict_in_one_line(&failed), "it did not build: Agent.java:3: error: no");
    let exception = "Exception in thread \"main\" java.lang.ArithmeticException: / by zero";
    let trace = format!("thinking\n{exception}\n\tat Agent.main(Agent.java:16)");
    assert_eq!(error_line(&trace), Some(exception));
}

#[test]
fn a_verdict_keeps_its_trace_unless_all_of_it_is_shown_elsewhere() {
    let verdict = "it exited; its last output was:\n  in choose\nKeyError: 1";
    let log = "run: python agent.py\n  in choose\nKeyError: 1\n";
    assert_eq!(verdict_without_repeats(verdict, log), "it exited");
    assert_eq!(verdict_without_repeats(verdict, "  in evaluate\nKeyError: 1\n"), verdict);
    assert_eq!(verdict_without_repeats(verdict, ""), verdict);
}
