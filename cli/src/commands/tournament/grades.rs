//! `turnstone tournament grades` and `feedback`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::builder::PossibleValuesParser;
use serde::{Deserialize, Serialize};
use turnstone_agents::Catalog;
use turnstone_course::feedback::{self, Collector};
use turnstone_course::{CourseSystem, GradeSheet, InputFile, grade_sheet};
use turnstone_protocol::counted;
use turnstone_server::feedback_html;
use turnstone_tournament::Grades;

use super::{download, export, note, path, submissions};
use crate::output::{note_all, print};
use crate::private;
use crate::remote::Remote;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The tournament's name
    name: String,
    #[command(flatten)]
    form: Form,
    /// Continue even if the tournament has not finished, or has matches left to play
    #[arg(long)]
    force: bool,
}

#[derive(clap::Args)]
pub(super) struct FeedbackArgs {
    /// The tournament's name
    name: String,
    /// The folder for the pages. (--output is different: it saves what the command prints)
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Continue even if the tournament has not finished, or has matches left to play
    #[arg(long)]
    force: bool,
}

#[derive(Clone, Default, clap::Args, Serialize, Deserialize)]
pub(super) struct Form {
    /// Write the grades in the format that this course system imports [default: Turnstone's own
    /// CSV]
    #[arg(long = "for", value_name = "SYSTEM", value_parser = system_parser())]
    pub(super) system: Option<String>,
    /// The course system's export of its grade book, or its grading worksheet. The result is a copy
    /// of this sheet with the grades filled in, and the file itself is not changed
    #[arg(long, value_name = "SHEET", requires = "system")]
    pub(super) into: Option<PathBuf>,
}

fn system_parser() -> PossibleValuesParser {
    CourseSystem::with_sheets().iter().map(|system| system.name).into()
}

impl Form {
    fn course_system(&self) -> Result<Option<CourseSystem>> {
        self.system.as_deref().map(str::parse).transpose().map_err(anyhow::Error::msg)
    }

    fn file_to_fill(&self) -> Option<InputFile> {
        self.into.as_ref().map(InputFile::from)
    }

    /// `None` if no course system was asked for.
    pub(super) fn sheet(&self, grades: &Grades) -> Result<Option<GradeSheet>> {
        self.course_system()?
            .map(|system| system.sheet(grades, self.file_to_fill().as_ref()))
            .transpose()
    }
}

pub(super) fn fetch_as_they_stand(name: &str, server: &Remote) -> Result<Grades> {
    server.get(&format!("{}/grades", path(name)))
}

fn fetch(name: &str, server: &Remote, force: bool) -> Result<Grades> {
    let grades = fetch_as_they_stand(name, server)?;
    match &grades.unfinished {
        Some(why) if force => note(&format!("warning: {why}")),
        Some(why) => {
            bail!(
                "these would not be the final grades, because {why}; to get the current grades \
                 anyway, give --force"
            )
        }
        None => {}
    }
    Ok(grades)
}

pub(super) fn run(args: &Args, server: &Remote) -> Result<()> {
    let grades = fetch(&args.name, server, args.force)?;
    let sheet =
        grade_sheet(&grades, args.form.course_system()?, args.form.file_to_fill().as_ref())?;
    note_all(&sheet.notes);
    if grades.is_hosted {
        download::note_identical_uploads(&args.name, server);
    }
    print(sheet.csv.trim_end())
}

pub(super) fn feedback(args: &FeedbackArgs, server: &Remote, catalog: &Catalog) -> Result<()> {
    let grades = fetch(&args.name, server, args.force)?;
    write_pages(&grades, feedback::file_names(&grades), &args.out, server, catalog)?;
    print(format_args!(
        "wrote {} in {}",
        counted(grades.students().count(), "page"),
        args.out.display()
    ))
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
    let export = export::fetch(server, name)?;
    turnstone_tournament::TournamentState::open(&export.journal)?
        .config
        .provide_games(catalog.games())?;
    export::for_each_record(server, &export, |record| {
        collector.add(&record);
        Ok(())
    })?;
    let mut file_names = file_names.into_iter();
    let hosted = grades.entrants.iter().filter(|_| grades.is_hosted);
    let logs = hosted.map(|entrant| submissions::fetch_logs(name, &entrant.name, server));
    for feedback in collector.finish(grades, logs.collect::<Result<_>>()?, catalog)? {
        for (student, file_name) in feedback.grade.students.iter().zip(&mut file_names) {
            let file = folder.join(file_name);
            let page = feedback_html(&feedback, student, catalog.games())?;
            // An earlier release may have left a page that anyone can read.
            private::restrict(&file);
            std::fs::write(&file, page)
                .with_context(|| format!("cannot write {}", file.display()))?;
        }
    }
    Ok(())
}
