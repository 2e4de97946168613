//! `turnstone tournament grades` and `feedback`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use turnstone_arena::Catalog;
use turnstone_protocol::counted;
use turnstone_protocol::decode::decode;
use turnstone_sdk::Error;
use turnstone_tournament::{
    Grades, canvas_csv, grades_csv, moodle_csv, moodle_worksheet_csv, roster,
};

use super::{export, note, path, read, record_stream, submissions};
use crate::feedback::{self, Collector};
use crate::output::print;
use crate::private;
use crate::remote::Remote;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The tournament's name
    name: String,
    #[command(flatten)]
    form: Form,
    /// Even if it is unfinished, or owes matches
    #[arg(long)]
    force: bool,
}

#[derive(clap::Args)]
pub(super) struct FeedbackArgs {
    /// The tournament's name
    name: String,
    /// The folder for the pages
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Even if it is unfinished, or owes matches
    #[arg(long)]
    force: bool,
}

#[derive(Clone, Default, clap::Args, Serialize, Deserialize)]
pub(super) struct Form {
    /// Give the grades in the form that this course system imports
    #[arg(long = "for", value_name = "SYSTEM")]
    pub(super) system: Option<CourseSystem>,
    /// The sheet to fill in, which is only read: Canvas's grade book, or Moodle's grading worksheet
    #[arg(long, value_name = "SHEET", requires = "system")]
    pub(super) into: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum CourseSystem {
    Canvas,
    Moodle,
}

impl Form {
    /// The sheet for the course system, or else the plain one, with the warnings about the grades too.
    pub(super) fn any_sheet(&self, grades: &Grades) -> Result<(String, Vec<String>)> {
        check_has_rubric(grades)?;
        let (csv, notes) = self.sheet(grades)?.unwrap_or_else(|| (grades_csv(grades), Vec::new()));
        Ok((csv, [grades.close_calls(), notes, grades.held_list()].concat()))
    }

    /// The sheet, and notes on it; `None` if no course system was asked for.
    pub(super) fn sheet(&self, grades: &Grades) -> Result<Option<(String, Vec<String>)>> {
        let Some(system) = self.system else { return Ok(None) };
        check_has_rubric(grades)?;
        let sheet = match (system, &self.into) {
            (CourseSystem::Canvas, None) => canvas_csv(grades, None)?,
            (CourseSystem::Moodle, None) => moodle_csv(grades)?,
            (system, Some(file)) => {
                let name = file.display().to_string();
                let bytes = read(file)?;
                let filled = match system {
                    CourseSystem::Canvas => canvas_csv(
                        grades,
                        Some(&roster::read(&name, &bytes, roster::Keys::default())?),
                    ),
                    CourseSystem::Moodle => {
                        moodle_worksheet_csv(grades, &decode(&bytes, None).text)
                    }
                };
                filled.context(name)?
            }
        };
        Ok(Some((sheet.csv, sheet.notes)))
    }
}

fn check_has_rubric(grades: &Grades) -> Result<(), Error> {
    if grades.rubric.lines.is_empty() {
        return Err(Error::Setup(format!(
            "{} has no rubric; add a [[grade]] to its file, then `edit` or `run` that",
            grades.tournament
        )));
    }
    Ok(())
}

pub(super) fn fetch_as_they_stand(name: &str, server: &Remote) -> Result<Grades> {
    server.get(&format!("{}/grades", path(name)))
}

fn fetch(name: &str, server: &Remote, force: bool) -> Result<Grades> {
    let grades = fetch_as_they_stand(name, server)?;
    match &grades.unfinished {
        Some(why) if force => note(&format!("warning: {why}")),
        Some(why) => {
            bail!("these would not be the final grades, as {why}; --force gives them as they stand")
        }
        None => {}
    }
    Ok(grades)
}

pub(super) fn run(args: &Args, server: &Remote) -> Result<()> {
    let grades = fetch(&args.name, server, args.force)?;
    let (csv, notes) = args.form.any_sheet(&grades)?;
    for line in &notes {
        note(line);
    }
    print(csv.trim_end())
}

pub(super) fn feedback(args: &FeedbackArgs, server: &Remote, catalog: &Catalog) -> Result<()> {
    let grades = fetch(&args.name, server, args.force)?;
    write_feedback(&grades, &args.out, server, catalog)?;
    print(format_args!(
        "wrote {} in {}",
        counted(grades.students().count(), "page"),
        args.out.display()
    ))
}

pub(super) fn write_feedback(
    grades: &Grades,
    folder: &Path,
    server: &Remote,
    catalog: &Catalog,
) -> Result<()> {
    write_pages(grades, feedback::file_names(grades), folder, server, catalog)
}

/// Writes each student's page, under the name that `file_names` has in that student's place.
pub(super) fn write_pages(
    grades: &Grades,
    file_names: Vec<String>,
    folder: &Path,
    server: &Remote,
    catalog: &Catalog,
) -> Result<()> {
    let name = &grades.tournament;
    std::fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
    let mut collector = Collector::new(grades);
    record_stream::from_server(server, &export::fetch(server, name)?, |record| {
        collector.add(&record);
        Ok(())
    })?;
    let mut file_names = file_names.into_iter();
    for feedback in collector.finish(catalog, |entrant| {
        grades.is_hosted.then(|| submissions::fetch_logs(name, entrant, server)).transpose()
    })? {
        for (student, file_name) in feedback.grade.students.iter().zip(&mut file_names) {
            let file = folder.join(file_name);
            let page = feedback.html(student, catalog.games())?;
            // An earlier release may have left a page that anyone can read.
            private::restrict(&file);
            std::fs::write(&file, page)
                .with_context(|| format!("cannot write {}", file.display()))?;
        }
    }
    Ok(())
}
