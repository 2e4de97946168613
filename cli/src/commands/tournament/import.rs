//! `turnstone tournament import`, and sending submissions to the server, which `create` and `run` do too.

use std::path::PathBuf;

use anyhow::{Context, Result};
use turnstone_course::{InputFile, Submissions};
use turnstone_tournament::{ActionRequest, ActionResult, Deadline};

use super::actions::show_effect;
use super::download::fetch_version;
use super::{fetch_state, note, path};
use crate::remote::Remote;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The tournament's name
    pub(super) name: String,
    /// A course system's download, or a folder with one subfolder for each student. With --entrant,
    /// one submission
    #[arg(required_unless_present = "run")]
    path: Option<PathBuf>,
    /// Import PATH as the submission of this student or team, given by name, id or e-mail address
    #[arg(long, value_name = "NAME")]
    entrant: Option<String>,
    /// With --entrant, count the submission as late
    #[arg(long, requires = "entrant")]
    late: bool,
    /// With --entrant, the time of the submission, such as 2027-03-03T09:30:00-06:00. It is late if
    /// that time is after `due`
    #[arg(long, value_name = "TIME", requires = "entrant", conflicts_with = "late")]
    submitted: Option<Deadline>,
    /// With --entrant, count the submission as on time. By default, it is as late as the submission
    /// that it replaces
    #[arg(long, requires = "entrant", conflicts_with_all = ["late", "submitted"])]
    on_time: bool,
    /// With --entrant, the command that starts the program, like `run` in agent.toml. Without PATH,
    /// it applies to the entrant's newest submission
    #[arg(long, value_name = "COMMAND", requires = "entrant")]
    run: Option<String>,
    /// Print what would be imported, without changing anything
    #[arg(long)]
    pub(super) dry_run: bool,
}

/// Stores the files, and then imports the submissions in one action.
pub(super) fn send(
    submissions: &Submissions,
    tournament: &str,
    server: &Remote,
    dry_run: bool,
) -> Result<ActionResult> {
    let files_path = format!("{}/files", path(tournament));
    for files in submissions.files.iter().filter(|_| !dry_run) {
        server.post_bytes::<String>(&files_path, "application/zip", &files.zip)?;
    }
    server.post(&path(tournament), &ActionRequest { action: submissions.action(), dry_run })
}

/// Returns the names of the entrants that have a submission in it, and what the import did.
pub(super) fn run(args: &Args, server: &Remote) -> Result<(Vec<String>, ActionResult)> {
    let tournament = fetch_state(&args.name, server)?;
    let file = args.path.as_ref().map(InputFile::from);
    let entrant = args.entrant.as_deref();
    let mut submissions = if let (Some(entrant), Some(run)) = (entrant, &args.run) {
        let fetch = |version| fetch_version(&args.name, entrant, Some(version), server);
        Submissions::with_run(&tournament, file.as_ref(), entrant, args.late, run, fetch)?
    } else {
        let file = file.context("give the path of the download or submission to import")?;
        let (submissions, report) = Submissions::to_import(&tournament, &file, entrant, args.late)?;
        for line in &report {
            note(line);
        }
        submissions
    };
    submissions.set_time(args.submitted);
    submissions.is_on_time = args.on_time;
    let result = send(&submissions, &args.name, server, args.dry_run)?;
    if result.notes.is_empty() {
        note("nothing has changed, because these submissions were already imported");
    }
    show_effect(&result, args.dry_run, true)?;
    Ok((submissions.named.into_iter().map(|(name, _)| name).collect(), result))
}
