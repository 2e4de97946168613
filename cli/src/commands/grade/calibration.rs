//! `turnstone grade --calibrate`: what the untouched starter, each built-in agent and each reference would earn.
//!
//! Each is graded as a submission would be, but for a limited time. A dry run shows the same.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use turnstone_agents::Catalog;
use turnstone_course::{
    Assignment, Files, InputFile, Packed, Submissions, game_starter, read_submission,
};
use turnstone_protocol::work::{AgentProtocol, cause_of};
use turnstone_protocol::{child_command, printable};
use turnstone_starters::Starter;
use turnstone_tournament::{Grades, TournamentConfig, grading, rounded};

use super::local_run::{ENTRANT, LocalRun, Sample, Workers};
use crate::output::print;

/// How long a dry run calibrates for.
const DRY_RUN_SECONDS: &str = "4";
/// Builds, and matches that are under way, may take this much longer than the time that is given.
const OVERRUN: Duration = Duration::from_secs(4);

/// With fewer games than this, and an interval that covers all the points, no figure is given.
const FEWEST_GAMES: usize = 10;

#[derive(Clone)]
enum Candidate {
    Starter,
    BuiltIn(String),
    /// With its path from the tournament's file.
    Reference(String, String),
}

impl std::fmt::Display for Candidate {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Starter => f.write_str("the unchanged Python starter"),
            Self::BuiltIn(name) => write!(f, "the built-in {name}"),
            Self::Reference(name, _) => write!(f, "the reference {name}"),
        }
    }
}

impl Candidate {
    /// Its share of the time. A program is started for each match, so it needs more.
    fn weight(&self) -> u32 {
        if matches!(self, Self::BuiltIn(_)) { 1 } else { 4 }
    }
}

pub(super) struct Calibration {
    pub(super) file: InputFile,
    pub(super) config: TournamentConfig,
    pub(super) catalog: Catalog,
    pub(super) workers: usize,
    pub(super) has_sandbox: bool,
    /// Whether the staff's own programs may run. The starter is Turnstone's, and needs no sandbox.
    pub(super) may_run_references: bool,
}

impl Calibration {
    /// Prints a line for each candidate. One that is still playing when the time is up ends with this process.
    pub(super) fn run(self, seconds: u64) -> Result<()> {
        let end = Instant::now() + Duration::from_secs(seconds);
        let mut candidates = self.candidates().into_iter();
        print(format_args!(
            "estimated points for the rubric lines that do not depend on classmates, from about \
             {seconds} s of play:"
        ))?;
        let (sender, results) = mpsc::channel();
        let all = candidates.as_slice().to_vec();
        std::thread::spawn(move || {
            for (index, candidate) in all.iter().enumerate() {
                let weights: u32 = all[index..].iter().map(Candidate::weight).sum();
                let time =
                    end.saturating_duration_since(Instant::now()) * candidate.weight() / weights;
                let _ = sender.send(self.grade(candidate, time));
            }
        });
        while let Ok(result) =
            results.recv_timeout((end + OVERRUN).saturating_duration_since(Instant::now()))
            && let Some(candidate) = candidates.next()
        {
            let words = result
                .map_or_else(|why| format!("could not play: {why:#}"), |grades| earnings(&grades));
            print(printable(&format!("{candidate} {words}")))?;
        }
        candidates.try_for_each(|candidate| {
            print(printable(&format!("{candidate} did not play in that time")))
        })
    }

    /// The references come last, as they may take long to build.
    fn candidates(&self) -> Vec<Candidate> {
        let phases = &self.config.phases;
        let mut built_in = self.catalog.agents_for(&phases[0].game);
        built_in.retain(|name| {
            phases.iter().all(|phase| self.catalog.agents_for(&phase.game).contains(name))
        });
        let built_in = built_in.into_iter().map(|name| Candidate::BuiltIn(name.to_owned()));
        let references = self
            .config
            .references()
            .map(|(name, path)| Candidate::Reference(name.into(), path.into()));
        // The starters speak only lines of JSON.
        let protocol =
            self.config.hosted.as_ref().and_then(|hosted| hosted.agent_defaults().protocol);
        let has_starter = protocol.unwrap_or_default() == AgentProtocol::Stdio;
        has_starter
            .then_some(Candidate::Starter)
            .into_iter()
            .chain(built_in)
            .chain(references)
            .collect()
    }

    fn grade(&self, candidate: &Candidate, time: Duration) -> Result<Grades> {
        let (files, built_in, reference) = match candidate {
            Candidate::Starter => (self.starter()?, None, None),
            Candidate::BuiltIn(name) => (Files::default(), Some(name.as_str()), None),
            Candidate::Reference(name, path) => {
                (read_submission(self.file.sibling(path).path())?, None, Some(name.as_str()))
            }
        };
        let config = self.config.for_calibration(reference);
        anyhow::ensure!(
            self.may_run_references || config.references().next().is_none(),
            "a reference needs a sandbox, or else --no-sandbox"
        );
        let mut submissions = Submissions::default();
        submissions.add(ENTRANT, Ok(Packed::new(&files)), false);
        submissions.add_staff_files(&self.file, &config)?;
        let Self { ref catalog, workers: count, has_sandbox, .. } = *self;
        // Setting up a sandbox would take much of a built-in agent's time.
        let has_sandbox =
            has_sandbox && (built_in.is_none() || config.references().next().is_some());
        let workers = Workers { catalog, count, has_sandbox, zips: Default::default() };
        let run = LocalRun::play(&config, submissions, workers, Some(Sample { time, built_in }))?;
        anyhow::ensure!(run.is_ready(), "{}", cause_of(&run.logs().submission.detail));
        Ok(grading::grades(&run.tournament))
    }

    /// What `turnstone new python` writes for the phases' games.
    fn starter(&self) -> Result<Files> {
        let starter = match self.config.stored_rules().next() {
            Some(rules) => {
                anyhow::ensure!(
                    self.config.phases.iter().all(|phase| phase.game == rules.name),
                    "the starter for {} plays no other game",
                    rules.path
                );
                game_starter(rules)
            }
            None => Starter::new("python", None),
        };
        let starter = starter.context("this game has no starter")?;
        Ok(starter
            .files()
            .map(|(path, text)| (path.to_owned(), text.as_bytes().to_vec()))
            .collect())
    }
}

/// What the one entrant would earn, worded to follow its name.
fn earnings(grades: &Grades) -> String {
    let lines = || grades.rubric.lines.iter().zip(&grades.entrants[0].lines);
    if lines().any(|(_, grade)| grade.estimate.is_none()) {
        return "did not play every phase in that time".to_owned();
    }
    let points = rounded(lines().map(|(_, grade)| grade.points).sum());
    let [low, high] = [0, 1]
        .map(|end| rounded(lines().map(|(line, grade)| grade.points_at_ends(line)[end]).sum()));
    let (most, games) = (
        grades.rubric.most_points(),
        lines().filter_map(|(_, grade)| grade.estimate).map(|mean| mean.games).min(),
    );
    if low == 0.0 && high == most && games < Some(FEWEST_GAMES) {
        return "played too few matches in that time for an estimate".to_owned();
    }
    let doubt = if low < high {
        format!(" (in the real grading, probably {low} to {high} points)")
    } else {
        String::new()
    };
    let results: Vec<String> = lines()
        .map(|(line, grade)| format!("for {:?} it scored {}", line.name, grade.result(line)))
        .collect();
    format!("would earn {points} of {most} points{doubt}; {}", results.join("; "))
}

/// The lines that a dry run shows, if the rubric has any that can be calibrated. They come from a process of
/// their own, so that a server runs no program itself, and so that nothing plays on once the time is up.
pub(crate) fn calibration_notes(assignment: &Assignment) -> Vec<String> {
    if assignment.config.gauntlets_alone().rubric().lines.is_empty() {
        return Vec::new();
    }
    let advice = "for a more accurate estimate, run `turnstone grade --calibrate 120 --rubric FILE` \
         with this tournament file";
    match calibrate_in_child(assignment) {
        Ok(text) => text.lines().chain([advice]).map(str::to_owned).collect(),
        Err(why) => vec![format!("cannot estimate the starter's grade: {why:#}")],
    }
}

fn calibrate_in_child(assignment: &Assignment) -> Result<String> {
    let mut command = child_command(std::env::current_exe()?);
    command.args(["grade", "--calibrate", DRY_RUN_SECONDS, "--rubric"]).arg(assignment.path());
    let output = command.output()?;
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        false => Err(anyhow!(
            "{}",
            String::from_utf8_lossy(&output.stderr).lines().last().unwrap_or_default()
        )),
    }
}
