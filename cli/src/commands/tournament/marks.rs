//! `turnstone tournament marks`: prints the sheet for a rubric's manual lines, or imports the manual scores from it.

use std::path::PathBuf;

use anyhow::Result;
use turnstone_course::marks_sheet::{read_marks_file, write_marks};
use turnstone_tournament::{Action, ActionRequest, ActionResult};

use super::actions::show_effect;
use super::{grades, path};
use crate::output::{note, note_all, print};
use crate::remote::Remote;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The tournament's name
    pub(super) name: String,
    /// A sheet that is filled in, as CSV or Excel. Without it, the sheet to fill in is printed
    sheet: Option<PathBuf>,
    /// Let the sheet change marks that have been given already
    #[arg(long, requires = "sheet")]
    replace: bool,
    /// Change nothing; print what the sheet would change
    #[arg(long, requires = "sheet")]
    dry_run: bool,
}

/// Returns what the sheet did, if it has changed the tournament.
pub(super) fn run(args: &Args, server: &Remote) -> Result<Option<ActionResult>> {
    let grades = grades::fetch_as_they_stand(&args.name, server)?;
    let Some(file) = &args.sheet else {
        print(write_marks(&grades)?.trim_end())?;
        return Ok(None);
    };
    let (marks, report) = read_marks_file(&file.into(), &grades)?;
    note_all(&report);
    let request = ActionRequest {
        action: Action::Marks { marks, replace: args.replace },
        dry_run: args.dry_run,
    };
    let result: ActionResult = server.post(&path(&args.name), &request)?;
    if result.notes.is_empty() {
        note("nothing in it is new");
        return Ok(None);
    }
    show_effect(&result, args.dry_run, false)?;
    Ok((!args.dry_run).then_some(result))
}
