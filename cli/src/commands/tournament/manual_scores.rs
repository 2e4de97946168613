//! `turnstone tournament manual-scores`: prints the sheet for a rubric's manual lines, or imports the manual scores from it.

use std::path::PathBuf;

use anyhow::Result;
use turnstone_course::manual_scores::{read_scores_file, write_scores};
use turnstone_tournament::{Action, ActionRequest, ActionResult};

use super::actions::show_effect;
use super::{grades, path};
use crate::output::{note, note_all, print};
use crate::remote::Remote;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The tournament's name
    pub(super) name: String,
    /// The filled-in sheet, as CSV or Excel. An empty cell changes nothing. Without SHEET, the
    /// sheet to fill in is printed
    sheet: Option<PathBuf>,
    /// Let the sheet replace scores that were already entered
    #[arg(long, requires = "sheet")]
    replace: bool,
    /// Print what the sheet would change, without changing anything
    #[arg(long, requires = "sheet")]
    dry_run: bool,
}

/// Returns what the sheet did, if it has changed the tournament.
pub(super) fn run(args: &Args, server: &Remote) -> Result<Option<ActionResult>> {
    let grades = grades::fetch_as_they_stand(&args.name, server)?;
    let Some(file) = &args.sheet else {
        print(write_scores(&grades)?.trim_end())?;
        return Ok(None);
    };
    let (scores, report) = read_scores_file(&file.into(), &grades)?;
    note_all(&report);
    let request = ActionRequest {
        action: Action::ManualScores { scores, replace: args.replace },
        dry_run: args.dry_run,
    };
    let result: ActionResult = server.post(&path(&args.name), &request)?;
    if result.notes.is_empty() {
        note("nothing has changed, because the sheet has no new scores");
        return Ok(None);
    }
    show_effect(&result, args.dry_run, false)?;
    Ok((!args.dry_run).then_some(result))
}
