//! `turnstone tournament run`: from a download to results, in one command that can be run again.

use std::collections::{HashMap, HashSet};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use turnstone_arena::Catalog;
use turnstone_protocol::names::fold;
use turnstone_sdk::Error;
use turnstone_tournament::{
    Action, ActionResult, Entrant, Grades, ProgramState, Progress, Standings, State,
    TournamentState, grades_csv, standings_csv, submissions_csv,
};

use super::assignment::Assignment;
use super::follow::{Until, follow};
use super::own_server::OwnServer;
use super::{create, export, fetch_state, grades, note, path, submissions};
use crate::output::print;
use crate::remote::{Remote, ServerArgs};
use crate::workers::{WorkerArgs, check_is_hidden};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The tournament's TOML file, which has a [hosted] table
    file: PathBuf,
    /// The folder for the results. Unless --http names a server, the store is DIR/data
    #[arg(long, value_name = "DIR", required_unless_present = "dry_run")]
    out: Option<PathBuf>,
    /// Run nothing; print the schedule, and the time and cores that it will take
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    form: grades::Form,
}

pub(super) fn run(
    args: &Args,
    server: &ServerArgs,
    workers: &WorkerArgs,
    catalog: &Catalog,
) -> Result<()> {
    let mut assignment = Assignment::read(&args.file, catalog)?;
    let takes_uploads = assignment.config.upload_terms().is_some();
    if assignment.config.submissions().is_none()
        && !(takes_uploads && (server.http.is_some() || args.dry_run))
    {
        let why = match takes_uploads {
            true => {
                "students upload to a server, so start `turnstone serve` and give `run` its --http, or use `create`"
            }
            false => {
                "`run` needs a [hosted] table with `submissions`; for agents that connect, use `create`"
            }
        };
        return Err(Error::Setup(format!("{}: {why}", args.file.display())).into());
    }
    // A sheet that cannot be filled is better found out now than after the matches.
    args.form.sheet(&assignment.as_created(catalog)?.grades())?;
    let Some(out) = args.out.as_ref().filter(|_| !args.dry_run) else {
        return create::dry_run(&assignment, workers.count(), catalog);
    };
    std::fs::create_dir_all(out).with_context(|| format!("cannot make {}", out.display()))?;
    for written in
        ["import.csv", "grades.csv", "standings.csv", "submissions.csv"].map(|name| out.join(name))
    {
        let roster = assignment.config.roster.as_ref().map(|name| args.file.with_file_name(name));
        if args
            .form
            .into
            .iter()
            .chain(&roster)
            .any(|read| same_file::is_same_file(read, &written).unwrap_or(false))
        {
            return Err(Error::Setup(format!(
                "{} is an input, and would be written over; give another --out",
                written.display()
            ))
            .into());
        }
    }
    if server.http.is_some() {
        return run_on(&assignment, out, &args.form, &server.as_admin()?, catalog);
    }
    // This store has no other tournament, and nobody connects to it.
    assignment.config.tokens_from = None;
    if assignment.config.upload_terms().is_some() {
        note(
            "nobody can upload to `run`, so it leaves out the deadline and any ladder; for those, use `serve` and `create`",
        );
        assignment.config.close_uploads();
    }
    if workers.count() == 0 {
        return Err(Error::Setup("`run` needs at least one of --workers".to_owned()).into());
    }
    check_is_hidden(out)?;
    check_is_hidden(&args.file)?;
    let own = OwnServer::start(&out.join("data"), Some(workers.local_workers()?), catalog)?;
    run_on(&assignment, out, &args.form, &own.remote, catalog)
}

fn run_on(
    assignment: &Assignment,
    out: &Path,
    form: &grades::Form,
    server: &Remote,
    catalog: &Catalog,
) -> Result<()> {
    let name = &assignment.config.name;
    set_up(assignment, server)?;
    let mut progress: Progress = server.get(&path(name))?;
    let takes_uploads = |progress: &Progress| {
        progress.hosted.as_ref().is_some_and(|hosted| hosted.uploads_until.is_some())
    };
    let is_flagged =
        |progress: &Progress| progress.entrants.iter().any(|one| one.flagged.is_some());
    if progress.state == State::Running && takes_uploads(&progress) {
        progress = follow(name, server, Until::Stopped)?;
    } else if progress.state != State::Finished || is_flagged(&progress) {
        follow(name, server, Until::Built)?;
        write_submissions(name, out, server, true)?;
        let started: ActionResult = server.post(&path(name), &Action::Start { present: false })?;
        for text in &started.notes {
            note(text);
        }
        progress = follow(name, server, Until::Stopped)?;
    }
    write_submissions(name, out, server, false)?;
    if progress.state != State::Finished {
        let why = progress.reason.filter(|why| !why.is_empty());
        let why = why
            .as_deref()
            .unwrap_or("run this again to go on")
            .replace("`start` again", "run this again");
        bail!(
            "it has paused after {} of {} matches, and nothing is lost: {why}",
            progress.played,
            progress.scheduled
        );
    }

    let export = export::fetch(server, name)?;
    let verdict = export::verify_on(server, &export, catalog.games())?;
    write_file(
        &out.join("standings.csv"),
        &standings_csv(&Standings { rows: export.standings.clone() }),
    )?;
    print(verdict)?;
    export::warn_if_incomplete(&export);
    if let Some(voids) =
        progress.hosted.as_ref().map(|hosted| hosted.voids).filter(|&voids| voids > 0)
    {
        note(&format!("void through the host's fault, and played again: {voids}; `log` says why"));
    }
    if let Some(one) = progress.entrants.iter().find(|one| one.flagged.is_some()) {
        let why = one.flagged.as_deref().unwrap_or_default();
        bail!(
            "the matches of {} could not be played: {why}; mend that, then run this again",
            one.name
        );
    }
    write_grades(name, out, form, server, catalog)?;
    print(format_args!("the results are in {}", out.display()))
}

fn write_grades(
    name: &str,
    out: &Path,
    form: &grades::Form,
    server: &Remote,
    catalog: &Catalog,
) -> Result<()> {
    let grades: Grades = server.get(&format!("{}/grades", path(name)))?;
    if let Some(why) = &grades.unfinished {
        bail!(
            "no grades are written, as {why}; `rematch --all` or `make-up` plays those, and `grades --force` does without"
        );
    }
    write_file(&out.join("grades.csv"), &grades_csv(&grades))?;
    let mut notes = grades.warnings();
    if grades.rubric.lines.is_empty() {
        notes.push("grades.csv has no totals, as the file has no [[grade]]".to_owned());
    }
    let import = out.join("import.csv");
    match form.sheet(&grades)? {
        Some((csv, more)) => {
            write_file(&import, &csv)?;
            notes.extend(more);
        }
        None if import.exists() => notes.push(format!(
            "warning: {} is from an earlier run; --for writes it again",
            import.display()
        )),
        None => {}
    }
    for line in &notes {
        note(line);
    }
    grades::write_feedback(&grades, &out.join("feedback"), server, catalog)
}

/// Creates the tournament and imports its hand-ins, as far as an earlier run has not.
fn set_up(assignment: &Assignment, server: &Remote) -> Result<()> {
    let name = &assignment.config.name;
    let names: Vec<String> = server.get("/admin/tournaments")?;
    if names.contains(name) {
        let stored = fetch_state(name, server)?;
        if stored.is_purged {
            bail!("{name} has been purged; to start afresh, give another --out");
        }
        let edit = Action::Edit {
            rules: Box::new(assignment.config.clone()),
            people: assignment.people.clone(),
        };
        if stored.has_begun() {
            note(&format!("{name} has begun in an earlier run, and goes on from there"));
            refuse_changes(assignment, &stored)?;
            if stored.rules.rubric() != assignment.config.rubric() {
                server.post::<ActionResult>(&path(name), &edit)?;
                note("it is graded by the rubric as it now is");
            }
            return Ok(());
        }
        server.post::<ActionResult>(&path(name), &edit)?;
    } else {
        create::create(assignment, server)?;
    }
    assignment.print_report();
    assignment.hand_ins.send(name, server, false).map(drop)
}

/// Results from different terms or programs must not be mixed by accident.
fn refuse_changes(assignment: &Assignment, stored: &TournamentState) -> Result<()> {
    let mut changes = stored.rules.changes_to_play(&assignment.config);
    if assignment.hand_ins.library != stored.programs.library {
        changes.push("the library".to_owned());
    }
    let entered: HashMap<String, usize> =
        stored.entrants.iter().enumerate().map(|(index, one)| (fold(&one.name), index)).collect();
    let people: HashSet<String> =
        stored.entrants.iter().flat_map(Entrant::people).map(|one| fold(&one.name)).collect();
    for person in assignment.people.iter().filter(|person| !people.contains(&fold(&person.name))) {
        changes.push(format!("the roster, which now has {}", person.name));
    }
    for (name, hand_in) in &assignment.hand_ins.named {
        let versions = entered.get(&fold(name)).map(|&entrant| stored.programs.versions(entrant));
        // An appeal may have added later versions since.
        if versions
            .is_some_and(|all| all.iter().all(|version| version.hand_in.content != hand_in.content))
        {
            changes.push(format!("the hand-in of {name}"));
        }
    }
    if changes.is_empty() {
        return Ok(());
    }
    bail!(
        "these have changed since it began: {}. To start afresh, give another --out; for one student, \
         use `tournament add --roster`, `import --entrant` and `rematch --all`",
        changes.join("; ")
    )
}

/// With `tell`, also names each hand-in that is not ready.
fn write_submissions(name: &str, out: &Path, server: &Remote, tell: bool) -> Result<()> {
    let all = submissions::fetch(name, server)?;
    if tell {
        let (ready, others): (Vec<_>, Vec<_>) =
            all.iter().partition(|one| one.state == ProgramState::Ready);
        note(&format!("{} of {} are ready to play", ready.len(), all.len()));
        for submission in others {
            submissions::note_verdict(submission);
        }
    }
    write_file(&out.join("submissions.csv"), &submissions_csv(&all))
}

/// Replaces a file in one step, so that it is never found half written.
fn write_file(file: &Path, text: &str) -> Result<()> {
    let write = || {
        let draft = file.with_extension("part");
        let mut opened = std::fs::File::create(&draft)?;
        opened.write_all(text.as_bytes())?;
        std::fs::rename(draft, file)
    };
    write().with_context(|| format!("cannot write {}", file.display()))
}
