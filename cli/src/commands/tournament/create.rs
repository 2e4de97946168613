//! `turnstone tournament create`.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;
use turnstone_agents::Catalog;
use turnstone_course::Assignment;
use turnstone_tournament::{ActionResult, reports};

use super::{import, next_step, note, now_ms, show};
use crate::output::{note_all, print};
use crate::remote::{Remote, ServerArgs, encoded};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The tournament file, in TOML
    file: PathBuf,
    /// Print the schedule and an estimate of its time, without creating anything. This needs no
    /// server
    #[arg(long)]
    dry_run: bool,
}

pub(super) fn run(
    args: &Args,
    server: &ServerArgs,
    workers: usize,
    catalog: &Catalog,
) -> Result<()> {
    let assignment = Assignment::read(&args.file.as_path().into(), catalog)?;
    if args.dry_run {
        return dry_run(&assignment, workers, catalog);
    }
    let server = server.as_admin()?;
    let created = create(&assignment, &server)?;
    // The report waits for the answer, so that a refusal is the only line.
    note_all(&assignment.report);
    show(&created)?;
    let name = &assignment.config.name;
    let deadline = assignment.config.upload_terms().map(|terms| terms.until);
    if let Some(until) = deadline.filter(|until| until.has_passed(now_ms())) {
        note(&format!(
            "warning: `uploads_until` is {until}, which has passed; if that is wrong, correct \
             it, and run `edit`"
        ));
    } else if deadline.is_some() {
        note(&format!("students submit at /tournaments/{}/me", encoded(name)));
    }
    if !assignment.submissions.is_empty() {
        show(&import::send(&assignment.submissions, name, &server, false)?)?;
    }
    next_step::suggest(name, &server)
}

/// Creates the tournament, without its submissions.
pub(super) fn create(
    Assignment { config, people, .. }: &Assignment,
    server: &Remote,
) -> Result<ActionResult> {
    server.post("/admin/tournaments", &json!({"rules": config, "people": people}))
}

pub(super) fn dry_run(assignment: &Assignment, workers: usize, catalog: &Catalog) -> Result<()> {
    note_all(&assignment.report);
    let tournament = assignment.as_imported(catalog)?;
    note_all(&reports::notes_on_games(&tournament));
    let forecast = assignment.forecast(workers, catalog)?;
    print(forecast.schedule_csv().trim_end())?;
    note_all(&forecast.summary());
    note_all(&crate::commands::grade::calibration_notes(assignment));
    Ok(())
}
