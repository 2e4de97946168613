//! `turnstone tournament run`: from a download to results, in one command that can be run again.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use turnstone_agents::Catalog;
use turnstone_course::Assignment;
use turnstone_protocol::names::fold;
use turnstone_sdk::Error;
use turnstone_tournament::{
    Action, ActionResult, Entrant, ProgramState, Progress, State, TournamentState, grading, play,
};

use super::own_server::OwnServer;
use super::results::ResultsFolder;
use super::status::{Until, follow};
use super::{
    create, download, export, fetch_state, grades, import, note, now_ms, path, submissions,
};
use crate::output::{note_all, print};
use crate::remote::{Remote, ServerArgs};
use crate::workers::{WorkerArgs, check_is_hidden};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The tournament file, in TOML. It must have a [hosted] table
    file: PathBuf,
    /// The folder for the results: grades, standings and feedback. Unless you give --server, the
    /// tournament's data is kept in DIR/data. (--output is different: it saves what the command
    /// prints)
    #[arg(long, value_name = "DIR", required_unless_present = "dry_run")]
    out: Option<PathBuf>,
    /// Print the schedule, and estimate the time and cores that it needs, without playing it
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
    let mut assignment = Assignment::read(&args.file.as_path().into(), catalog)?;
    let takes_uploads = assignment.config.upload_terms().is_some();
    if assignment.config.submissions().is_none()
        && !(takes_uploads && (server.url.is_some() || args.dry_run))
    {
        let why = match takes_uploads {
            true => {
                "students upload to a server, so start `turnstone serve` and give `run` its \
                 address with --server, or use `create`"
            }
            false => {
                "`run` needs a [hosted] table with `submissions`; for agents that connect, use `create`"
            }
        };
        return Err(Error::Setup(format!("{}: {why}", args.file.display())).into());
    }
    // A sheet that cannot be filled is better found out now than after the matches.
    let no_grades_yet = grading::grades(&assignment.as_created(catalog)?);
    let Some(out) = args.out.as_ref().filter(|_| !args.dry_run) else {
        args.form.sheet(&no_grades_yet)?;
        return create::dry_run(&assignment, workers.count(), catalog);
    };
    let mut results = ResultsFolder::open(out)?;
    results.take_terms(&assignment.config.name, &args.form, assignment.roster_path())?;
    results.form().sheet(&no_grades_yet)?;
    std::fs::create_dir_all(out).with_context(|| format!("cannot make {}", out.display()))?;
    if server.url.is_some() {
        return run_on(assignment, results, &server.as_admin()?, catalog);
    }
    // This store has no other tournament, and nobody connects to it.
    assignment.config.tokens_from = None;
    if assignment.config.upload_terms().is_some() {
        note(
            "`run` does not accept uploads, so it ignores the upload deadline and any ladder; \
             for those, use `serve` and `create`",
        );
        assignment.config.close_uploads();
    }
    if workers.count() == 0 {
        return Err(Error::Setup(
            "`run` needs at least one worker; leave out --workers, or give a number above 0"
                .to_owned(),
        )
        .into());
    }
    check_is_hidden(out)?;
    check_is_hidden(&args.file)?;
    let own = OwnServer::start(&out.join("data"), Some(workers.local_workers()?), catalog)?;
    run_on(assignment, results, &own.remote, catalog)
}

fn run_on(
    mut assignment: Assignment,
    mut results: ResultsFolder,
    server: &Remote,
    catalog: &Catalog,
) -> Result<()> {
    set_up(&mut assignment, &results, server)?;
    let name = &assignment.config.name;
    let mut progress: Progress = server.get(&path(name))?;
    let takes_uploads = |progress: &Progress| {
        progress.hosted.as_ref().is_some_and(|hosted| hosted.uploads_until.is_some())
    };
    let is_flagged =
        |progress: &Progress| progress.entrants.iter().any(|entrant| entrant.flagged.is_some());
    if progress.state == State::Running && takes_uploads(&progress) {
        progress = follow(name, server, Until::Stopped)?;
    } else if progress.state != State::Finished || is_flagged(&progress) {
        follow(name, server, Until::Built)?;
        let ready = tell_who_is_ready(name, &results, server)?;
        let stored = fetch_state(name, server)?;
        if ready == 0 && is_only_held(&stored) {
            return hold_everyone(name, results, server, catalog);
        }
        // A finished tournament shows as running while a late version is built and plays.
        if stored.state != State::Finished || is_flagged(&progress) {
            let started: ActionResult =
                server.post(&path(name), &Action::Start { present: false })?;
            note_all(&started.notes);
        }
        progress = follow(name, server, Until::Stopped)?;
    }
    if progress.state != State::Finished {
        results.keep_only_pages(&[])?;
        results.write_submissions(&submissions::fetch(name, server)?)?;
        let why =
            progress.reason.as_ref().filter(|why| !why.is_empty()).map(|why| format!(": {why}"));
        bail!(
            "the tournament has paused after {} of {} matches{}\n\
             nothing is lost; to start the tournament again, repeat this command",
            progress.played,
            progress.total_in_words(),
            why.unwrap_or_default()
        );
    }

    let export = export::fetch(server, name)?;
    let verdict = export::verify_on(server, &export, catalog.games())?;
    let grades = results.write_all(&export, server, catalog)?;
    print(verdict)?;
    export::warn_if_incomplete(&export);
    if let Some(voids) =
        progress.hosted.as_ref().map(|hosted| hosted.voids).filter(|&voids| voids > 0)
    {
        note(&format!(
            "matches played again because of a problem on the host machine: {voids}; `log` says why"
        ));
    }
    if let Some(entrant) = progress.entrants.iter().find(|entrant| entrant.flagged.is_some()) {
        let why = entrant.flagged.as_deref().unwrap_or_default();
        bail!(
            "the matches of {} could not be played: {why}; fix that, then run this again",
            entrant.name
        );
    }
    if let Some(why) = progress.hosted.and_then(|hosted| hosted.trouble) {
        bail!("{why}; fix that, then run this again");
    }
    if let Some(why) = &grades.unfinished {
        bail!(
            "no grades were written, because {why}; `rematch --all` or `make-up` plays the \
             missing matches, and `grades --force` gives the grades without them"
        );
    }
    if grades.rubric.lines.is_empty() {
        note("grades.csv has no totals, because the tournament file has no [[grade]]");
    }
    download::note_identical_uploads(name, server);
    note_all(&grades.notes_on_luck());
    print(format_args!("the results are in {}", results.folder().display()))?;
    note_all(&grades.held_list());
    Ok(())
}

/// Whether a tournament with no program that can play has grades to hold, and no build or upload to wait for.
fn is_only_held(stored: &TournamentState) -> bool {
    stored.state == State::Waiting
        && stored.open_deadline().is_none_or(|until| until.has_passed(now_ms()))
        && play::awaited_builds(stored).next().is_none()
        && !stored.config.rubric().lines.is_empty()
}

/// Writes the results of a class in which nobody can play. It is not started, so any fix is still taken.
fn hold_everyone(
    name: &str,
    mut results: ResultsFolder,
    server: &Remote,
    catalog: &Catalog,
) -> Result<()> {
    let grades = grades::fetch_as_they_stand(name, server)?;
    let submissions = submissions::fetch(name, server)?;
    results.write_grades(&grades, &submissions, &export::fetch(server, name)?, server, catalog)?;
    print(format_args!("the results are in {}", results.folder().display()))?;
    note_all(&grades.held_list());
    note("no program can play, so nothing has started; fix the cause, and run this again");
    Ok(())
}

/// Creates the tournament and imports its submissions, as far as an earlier run has not.
fn set_up(assignment: &mut Assignment, results: &ResultsFolder, server: &Remote) -> Result<()> {
    let name = &assignment.config.name.clone();
    let names: Vec<String> = server.get("/admin/tournaments")?;
    let stored = names.contains(name).then(|| fetch_state(name, server)).transpose()?;
    let begun = stored.as_ref().filter(|stored| stored.has_begun());
    if let Some(stored) = begun {
        if stored.is_purged {
            bail!("{name} has been purged; to start again, give another --out");
        }
        note(&format!("{name} was started by an earlier run, and continues from there"));
        refuse_changes(assignment, stored)?;
    }
    results.remove_sheets()?;
    results.save_memory()?;
    if stored.is_none() {
        create::create(assignment, server)?;
    } else if begun.is_none_or(|stored| stored.differs_from(&assignment.config)) {
        let edit = Action::Edit {
            rules: Box::new(assignment.config.clone()),
            people: assignment.people.clone(),
            reopen: false,
        };
        let edited: ActionResult = server.post(&path(name), &edit)?;
        if begun.is_some() {
            note_all(&edited.notes);
        }
    }
    match begun {
        None => note_all(&assignment.report),
        Some(stored) if stored.config.rubric() != assignment.config.rubric() => {
            note("the rubric has changed, and the grades use the new one")
        }
        Some(_) => {}
    }
    if stored.is_some() {
        assignment.match_to_latecomers(&fetch_state(name, server)?)?;
    }
    // Even after the start, a download's late flags replace the old ones.
    import::send(&assignment.submissions, name, server, false).map(drop)
}

/// Results from different terms or programs must not be mixed by accident.
fn refuse_changes(assignment: &Assignment, stored: &TournamentState) -> Result<()> {
    let mut changes = stored.changes_to_what_has_begun(&assignment.config);
    if stored.has_grading_begun()
        && assignment.submissions.library.as_ref() != stored.programs.library()
    {
        changes.push("the library".to_owned());
    }
    let entered: HashMap<String, _> =
        stored.entrants.with_ids().map(|(index, entrant)| (fold(&entrant.name), index)).collect();
    let people: HashSet<String> =
        stored.entrants.iter().flat_map(Entrant::people).map(|person| fold(&person.name)).collect();
    let mut advice = "To accept one student's new submission, use `tournament import --entrant`";
    for person in assignment.people.iter().filter(|person| !people.contains(&fold(&person.name))) {
        advice = "If you erased a student with `purge`, remove that student's row from the roster \
                  and their files from the download. To add a new student, use `tournament add \
                  --roster` and then `import --entrant`";
        changes.push(format!(
            "the roster, which lists {} although the tournament does not",
            person.name
        ));
    }
    for (name, submission) in &assignment.submissions.named {
        let versions = entered.get(&fold(name)).map(|&entrant| stored.programs.versions(entrant));
        // An appeal may have added later versions since.
        if versions.is_some_and(|all| {
            all.iter().all(|version| version.submission.content != submission.content)
        }) {
            changes.push(format!("the submission of {name}"));
        }
    }
    if changes.is_empty() {
        return Ok(());
    }
    bail!(
        "the tournament has begun, and these differ from what it holds: {}. {advice}. To grade \
         the whole class again from the start, give another --out",
        changes.join("; ")
    )
}

/// Names each submission that is not ready, and says how many are.
fn tell_who_is_ready(name: &str, results: &ResultsFolder, server: &Remote) -> Result<usize> {
    let all = submissions::fetch(name, server)?;
    let (ready, others): (Vec<_>, Vec<_>) =
        all.iter().partition(|own| own.state == ProgramState::Ready);
    note(&format!("{} of {} are ready to play", ready.len(), all.len()));
    for submission in others {
        submissions::note_verdict(submission);
    }

    results.write_submissions(&all)?;
    Ok(ready.len())
}
