//! `turnstone grade`: one program through a rubric's gauntlets, for a student or an autograder.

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
use turnstone_protocol::{counted, printable};
use turnstone_server::feedback_html;
use turnstone_tournament::{Deadline, Due, Rubric, SubmitTime, cause_of, grading};

use self::local_run::{ENTRANT, LocalRun, Workers};
use crate::output::{note, note_all, print, to_json};
use crate::workers;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The submission: a folder, an archive or one file
    #[arg(value_name = "DIR")]
    submission: PathBuf,
    /// A tournament's TOML file. Only its gauntlets are played, on deals of their own
    #[arg(long, value_name = "FILE")]
    rubric: PathBuf,
    /// Print the grade as this system's results.json
    #[arg(long = "for", value_name = "SYSTEM", value_parser = ["gradescope"])]
    system: Option<String>,
    /// Gradescope's submission_metadata.json, which says whether `late_percent` applies
    #[arg(long, value_name = "FILE", requires = "system")]
    metadata: Option<PathBuf>,
    /// Also write a page of feedback, with replays of losses, to this file
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Matches at once [default: one fewer than the cores, and at least one]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    workers: Option<u16>,
    /// Use no sandbox. Unless you are root, the program then runs as you, with all your files in its reach
    #[arg(long)]
    no_sandbox: bool,
}

pub(crate) fn run(args: &Args, catalog: &Catalog) -> Result<()> {
    let rubric = InputFile::from(&args.rubric);
    let Gauntlets { config, lines_left_out, warnings } = read_gauntlets(&rubric, catalog)?;
    note_all(&warnings);
    std::fs::metadata(&args.submission)
        .with_context(|| format!("cannot read {}", args.submission.display()))?;
    let is_late = is_late(args, &config.rubric())?;
    let mut submissions = Submissions::default();
    let files = read_submission(&args.submission).map(|files| Packed::new(&files));
    if let Err(why @ SubmissionError::Unreadable { .. }) = &files {
        bail!("no grade: {why}");
    }
    submissions.add(ENTRANT, files.map_err(|why| why.to_string()), is_late);
    submissions.add_staff_files(&rubric, &config)?;

    let mut notes = Vec::new();
    if lines_left_out > 0 {
        notes.push(format!(
            "this leaves out {} of the rubric, which only a whole class can settle",
            counted(lines_left_out, "line")
        ));
    }
    if let Some(percent) = config.rubric().late_percent.filter(|_| is_late) {
        notes.push(format!("the submission is late, so {percent}% is taken off the total"));
    }
    let has_sandbox = has_sandbox(args)?;
    if !has_sandbox {
        let user = if turnstone_runner::has_other_users() { "another user" } else { "you" };
        notes.push(format!("there is no sandbox here, so the program runs as {user}, and its turns are judged by CPU time"));
    }
    note_all(&notes);
    let count = args.workers.map_or_else(workers::usual_count, usize::from);
    let workers = Workers { catalog, count, has_sandbox, zips: Default::default() };
    let run = LocalRun::play(&config, submissions, workers)?;

    let grades = grading::grades(&run.tournament).without_holds();
    let mut collector = Collector::new(&grades);
    for record in &run.records {
        collector.add(record);
    }
    let feedback = collector.finish(&grades, vec![run.logs()], catalog)?.remove(0);
    if let Some(file) = &args.html {
        let page = feedback_html(&feedback, &feedback.grade.students[0], catalog.games())?;
        std::fs::write(file, page).with_context(|| format!("cannot write {}", file.display()))?;
    }
    if args.system.is_some() {
        return print(to_json(&gradescope_results(&feedback, &notes)?)?);
    }
    for line in (grade_lines(&feedback)? + &explanation(&feedback)?).lines() {
        print(printable(&line.replace('\t', "    ")))?;
    }
    if !run.is_ready() {
        bail!("{} cannot play", args.submission.display());
    }
    Ok(())
}

/// What Gradescope tells an autograder about a submission.
#[derive(Deserialize)]
struct Metadata {
    created_at: Deadline,
    assignment: AssignmentMetadata,
}

#[derive(Deserialize)]
struct AssignmentMetadata {
    due_date: Due,
}

/// Whether the late penalty applies. It never does when students grade themselves.
fn is_late(args: &Args, rubric: &Rubric) -> Result<bool> {
    if args.system.is_none() || !rubric.has_late_penalty() {
        return Ok(false);
    }
    let file = args
        .metadata
        .as_ref()
        .context("`late_percent` needs --metadata, to know whether the submission is late")?;
    let unreadable = || format!("no grade: cannot read {}", file.display());
    let Metadata { created_at, assignment } =
        serde_json::from_slice(&std::fs::read(file).with_context(unreadable)?)
            .with_context(unreadable)?;
    Ok(rubric.due.unwrap_or(assignment.due_date).is_missed_by(SubmitTime::Utc(created_at.in_ms())))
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
        // After its first line, a verdict quotes the log.
        let verdict = if log.is_empty() { &feedback.verdict } else { cause_of(&feedback.verdict) };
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
        write!(text, "Gauntlet {phase}: its slowest move took {slowest_ms:.0} ms")?;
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
