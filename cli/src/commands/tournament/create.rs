//! `turnstone tournament create`.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;
use turnstone_arena::Catalog;
use turnstone_sdk::rand;
use turnstone_tournament::{ActionResult, Forecast, TournamentState, reports};

use super::assignment::Assignment;
use super::{note, now_ms, show};
use crate::output::print;
use crate::remote::{Remote, ServerArgs, encoded};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The tournament's TOML file
    file: PathBuf,
    /// Create nothing; print the schedule, and about how long it will take. It needs no server
    #[arg(long)]
    dry_run: bool,
}

pub(super) fn run(
    args: &Args,
    server: &ServerArgs,
    workers: usize,
    catalog: &Catalog,
) -> Result<()> {
    let assignment = Assignment::read(&args.file, catalog)?;
    if args.dry_run {
        return dry_run(&assignment, workers, catalog);
    }
    let server = server.as_admin()?;
    let created = create(&assignment, &server)?;
    // The report waits for the answer, so that a refusal is the only line.
    assignment.print_report();
    show(&created)?;
    let deadline = assignment.config.upload_terms().map(|terms| terms.until);
    if let Some(until) = deadline.filter(|until| until.has_passed(now_ms())) {
        note(&format!(
            "warning: `uploads_until` is {until}, which has passed; if that is wrong, correct it, and `edit`"
        ));
    } else if deadline.is_some() {
        let name = &assignment.config.name;
        note(&format!(
            "students hand in at /tournaments/{}/me; nothing is played until you `start` it, so do that now",
            encoded(name)
        ));
    }
    if assignment.hand_ins.is_empty() {
        return Ok(());
    }
    show(&assignment.hand_ins.send(&assignment.config.name, &server, false)?)
}

/// Creates the tournament, without its hand-ins.
pub(super) fn create(
    Assignment { config, people, .. }: &Assignment,
    server: &Remote,
) -> Result<ActionResult> {
    server.post("/admin/tournaments", &json!({"rules": config, "people": people}))
}

pub(super) fn dry_run(assignment: &Assignment, workers: usize, catalog: &Catalog) -> Result<()> {
    assignment.print_report();
    let tournament = assignment.as_imported(catalog)?;
    for text in &reports::notes_on_games(&tournament) {
        note(text);
    }
    let forecast = forecast(tournament, workers, catalog)?;
    print(forecast.schedule_csv().trim_end())?;
    for text in &forecast.summary() {
        note(text);
    }
    Ok(())
}

pub(super) fn forecast(
    tournament: TournamentState,
    workers: usize,
    catalog: &Catalog,
) -> Result<Forecast> {
    Ok(Forecast::with_workers(tournament, catalog.games(), workers.max(1), &mut rand::rng())?)
}
