//! `turnstone grade`: plays one program through a rubric's graded phases, for a student or an autograder.

mod calibration;
mod local_run;

use std::fmt::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use clap::value_parser;
use serde::Deserialize;
use serde_json::{Value, json};
use turnstone_agents::Catalog;
use turnstone_course::feedback::{Collector, Feedback};
use turnstone_course::tournament_file::{Gauntlets, read_gauntlets};
use turnstone_course::{InputFile, Packed, SubmissionError, Submissions, read_submission};
use turnstone_protocol::work::verdict_without_repeats;
use turnstone_protocol::{counted, printable};
use turnstone_server::feedback_html;
use turnstone_tournament::{Deadline, Due, GradeLine, Rubric, grading};

use self::calibration::Calibration;
pub(crate) use self::calibration::calibration_notes;
use self::local_run::{ENTRANT, LocalRun, Workers};
use crate::output::{note, note_all, print, to_json};
use crate::workers;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The submission: a folder, an archive or one file
    #[arg(value_name = "DIR", required_unless_present = "calibrate")]
    submission: Option<PathBuf>,
    /// The tournament file that has the rubric. Only its gauntlets and test positions are played,
    /// on new random deals
    #[arg(long, value_name = "FILE")]
    rubric: PathBuf,
    /// Print the grade as the results.json file of this system
    #[arg(long = "for", value_name = "SYSTEM", value_parser = ["gradescope"])]
    system: Option<String>,
    /// Gradescope's submission_metadata.json, which says how late the submission is
    #[arg(long, value_name = "FILE", requires = "system")]
    metadata: Option<PathBuf>,
    /// Also write an HTML page of feedback, with replays of losses, to this file
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Instead of grading DIR, play for about this many seconds, and estimate the grade of the
    /// unchanged starter, each built-in agent and each reference solution
    #[arg(long, value_name = "SECONDS", conflicts_with_all = ["submission", "system", "html"], value_parser = value_parser!(u64).range(1..=86_400))]
    calibrate: Option<u64>,
    /// How many matches to play at once. `auto` is one fewer than the number of cores, and at least
    /// one
    #[arg(long, value_name = "N", default_value = workers::AUTO, value_parser = workers::parse_nonzero_count)]
    workers: usize,
    /// Run the program without a sandbox. Unless you are root, it then runs as you, and can read
    /// and change all your files
    #[arg(long)]
    no_sandbox: bool,
}

pub(crate) fn run(args: &Args, catalog: &Catalog) -> Result<()> {
    let rubric = InputFile::from(&args.rubric);
    let Gauntlets { mut config, lines_left_out, warnings } = read_gauntlets(&rubric, catalog)?;
    note_all(&warnings);
    let count = args.workers;
    let Some(submission) = &args.submission else {
        let has_sandbox = has_sandbox(args);
        let calibration = Calibration {
            file: rubric,
            config,
            catalog: catalog.clone(),
            workers: count,
            may_run_references: has_sandbox.is_ok(),
            has_sandbox: has_sandbox.unwrap_or(false),
        };
        return calibration.run(args.calibrate.unwrap_or_default());
    };
    std::fs::metadata(submission)
        .with_context(|| format!("cannot read {}", submission.display()))?;
    let metadata = read_metadata(args, &config.rubric())?;
    config.due = metadata.as_ref().map(|metadata| metadata.due(config.due));
    let mut submissions = Submissions::default();
    let files = read_submission(submission).map(|files| Packed::new(&files));
    if let Err(why @ SubmissionError::Unreadable { .. }) = &files {
        bail!("no grade: {why}");
    }
    submissions.add(ENTRANT, files.map_err(|why| why.to_string()), false);
    submissions.set_time(metadata.map(|metadata| metadata.created_at));
    submissions.add_staff_files(&rubric, &config)?;

    let mut notes = notes_on_left_out(&lines_left_out);
    let has_sandbox = has_sandbox(args)?;
    if !has_sandbox {
        let user = if turnstone_runner::has_other_users() { "another user" } else { "you" };
        notes.push(format!("there is no sandbox here, so the program runs as {user}, and its turns are judged by CPU time"));
    }
    note_all(&notes);
    let workers = Workers { catalog, count, has_sandbox, zips: Default::default() };
    let run = LocalRun::play(&config, submissions, workers, None)?;

    let grades = grading::grades(&run.tournament).without_holds();
    let mut collector = Collector::new(&grades);
    if args.system.is_some() {
        collector = collector.keeping_positions_secret();
    }
    for record in &run.records {
        collector.add(record);
    }
    let feedback = collector.finish(&grades, vec![run.logs()], catalog)?.remove(0);
    notes.extend(
        feedback.grade.late_penalty.map(|late| format!("the submission is {late} the total")),
    );
    if let Some(file) = &args.html {
        let page = feedback_html(&feedback, &feedback.grade.students[0], catalog.games())?;
        std::fs::write(file, page).with_context(|| format!("cannot write {}", file.display()))?;
    }
    if args.system.is_some() {
        return print(to_json(&gradescope_results(&feedback, &notes)?)?);
    }
    let misses = feedback
        .misses
        .iter()
        .map(|miss| format!("It missed this test position:\n{}", miss.text(catalog.games())));
    let misses: String = misses.collect();
    for line in (grade_lines(&feedback)? + &explanation(&feedback)? + &misses).lines() {
        print(printable(&line.replace('\t', "    ")))?;
    }
    if !run.is_ready() {
        bail!("{} cannot play", submission.display());
    }
    Ok(())
}

/// What Gradescope tells an autograder about a submission.
#[derive(Deserialize)]
struct Metadata {
    created_at: Deadline,
    assignment: AssignmentMetadata,
    #[serde(default)]
    users: Vec<UserMetadata>,
}

#[derive(Deserialize)]
struct UserMetadata {
    /// The assignment's dates for this student, with any extension.
    assignment: Option<AssignmentMetadata>,
}

#[derive(Deserialize)]
struct AssignmentMetadata {
    due_date: Due,
}

impl Metadata {
    /// The rubric's `due`, or else Gradescope's, or the end of an extension that one of the authors has there.
    fn due(&self, of_rubric: Option<Due>) -> Due {
        let usual = self.assignment.due_date;
        let own = self
            .users
            .iter()
            .filter_map(|user| Some(user.assignment.as_ref()?.due_date.deadline()));
        own.filter(|&own| own > usual.deadline()).fold(of_rubric.unwrap_or(usual), Due::extended_to)
    }
}

/// `None` if no late penalty can apply, as when students grade themselves.
fn read_metadata(args: &Args, rubric: &Rubric) -> Result<Option<Metadata>> {
    if args.system.is_none() || !rubric.has_late_penalty() {
        return Ok(None);
    }
    let file = args.metadata.as_ref().with_context(|| {
        format!("`{}` needs --metadata, to know whether the submission is late", rubric.late_key())
    })?;
    let unreadable = || format!("no grade: cannot read {}", file.display());
    serde_json::from_slice(&std::fs::read(file).with_context(unreadable)?).with_context(unreadable)
}

/// Names the lines of the rubric that one program's matches cannot settle.
pub(super) fn notes_on_left_out(lines: &[GradeLine]) -> Vec<String> {
    let note = |line: &GradeLine| {
        let why = match line.is_manual() {
            true => "the staff score by hand",
            false => "depends on the whole class's results",
        };
        format!("this grade leaves out {:?}, worth {} points, which {why}", line.name, line.points)
    };
    lines.iter().map(note).collect()
}

/// Whether programs will run in a sandbox. Running one as the user needs the user's word.
fn has_sandbox(args: &Args) -> Result<bool> {
    if args.no_sandbox {
        return Ok(false);
    }
    let Some(why) = turnstone_runner::why_no_sandbox() else { return Ok(true) };
    if !turnstone_runner::has_other_users() {
        bail!(
            "there is no sandbox here ({why}); if you trust the program with all your files, add --no-sandbox"
        );
    }
    note(&why);
    Ok(false)
}

fn total(feedback: &Feedback<'_>) -> f64 {
    feedback.grade.students[0].total.unwrap_or(0.0)
}

fn grade_lines(feedback: &Feedback<'_>) -> Result<String> {
    let mut text = String::new();
    for (line, grade) in feedback.rubric.lines.iter().zip(&feedback.grade.lines) {
        writeln!(
            text,
            "{}: {} of {}\n    {}",
            line.name,
            grade.points,
            line.points,
            grade.explanation(line)
        )?;
    }
    writeln!(text, "total: {} of {}", total(feedback), feedback.rubric.most_points())?;
    Ok(text)
}

/// What ran, and why the program could not play, or else its faults and think times.
fn explanation(feedback: &Feedback<'_>) -> Result<String> {
    let mut text = String::new();
    let log = feedback.build_log.trim_end();
    if !feedback.verdict.is_empty() {
        let verdict = verdict_without_repeats(&feedback.verdict, log);
        writeln!(text, "The submission cannot play: {verdict}")?;
    }
    if !log.is_empty() {
        writeln!(text, "{log}")?;
    }
    for kind in &feedback.faults {
        writeln!(text, "In {}, it {}", counted(kind.count, "match"), kind.verdict)?;
    }
    for times in &feedback.think_times {
        let (phase, slowest_ms) = (times.phase + 1, times.slowest_ms);
        write!(text, "Phase {phase}: its slowest move took {slowest_ms:.0} ms")?;
        match times.clock_in_words() {
            Some(clock) => writeln!(text, ". {clock}")?,
            None => writeln!(text, ", of {} ms.", times.limits.turn_ms)?,
        }
    }
    Ok(text)
}

fn gradescope_results(feedback: &Feedback<'_>, notes: &[String]) -> Result<Value> {
    let mut tests = Vec::new();
    let mut leaderboard = Vec::new();
    for (line, grade) in feedback.rubric.lines.iter().zip(&feedback.grade.lines) {
        tests.push(json!({"name": line.name, "score": grade.points, "max_score": line.points, "output": grade.explanation(line)}));
        let value = (1000.0 * grade.figure(line)).round() / 1000.0;
        leaderboard.push(json!({"name": line.name, "value": value}));
    }
    let notes: String = notes.iter().map(|note| format!("Note: {note}.\n")).collect();
    Ok(json!({
        "score": total(feedback),
        "output": explanation(feedback)? + &notes,
        "output_format": "text",
        "test_output_format": "text",
        "tests": tests,
        "leaderboard": leaderboard,
    }))
}
