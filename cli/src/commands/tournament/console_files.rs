//! Reads and writes an instructor's files for the server's console, as the commands do.

use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use clap::ValueEnum;
use turnstone_arena::Catalog;
use turnstone_handins::ScratchFolder;
use turnstone_server::{DataFolder, InstructorFiles, ReadAssignment, ReadHandIns, UnusableFile};
use turnstone_tournament::{GradeSheet, Grades, TournamentState};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::assignment::Assignment;
use super::grades::{self, CourseSystem, Form};
use super::import::HandIns;
use crate::remote::Remote;

pub(crate) struct ConsoleFiles {
    pub(crate) catalog: Catalog,
    /// The server's data folder.
    pub(crate) data: PathBuf,
    pub(crate) workers: usize,
}

impl InstructorFiles for ConsoleFiles {
    fn read_assignment(&self, file: &Path) -> Result<ReadAssignment, UnusableFile> {
        let assignment = Assignment::read(file, &self.catalog).map_err(unusable)?;
        let forecast = assignment.as_imported(&self.catalog).and_then(|tournament| {
            super::create::forecast(tournament, self.workers, &self.catalog)
        });
        // A class that is still too small to start can be created all the same.
        let forecast =
            forecast.map_or_else(|why| vec![format!("{why:#}")], |forecast| forecast.summary());
        let Assignment { config, people, hand_ins, report, .. } = assignment;
        Ok(ReadAssignment {
            rules: config,
            people,
            hand_ins: with_report(hand_ins, report),
            forecast,
        })
    }

    fn read_hand_ins(
        &self,
        tournament: &TournamentState,
        file: &Path,
        entrant: Option<&str>,
        is_late: bool,
    ) -> Result<ReadHandIns, UnusableFile> {
        let (hand_ins, report) =
            HandIns::to_import(tournament, file, entrant, is_late).map_err(unusable)?;
        Ok(with_report(hand_ins, report))
    }

    fn grade_sheet(
        &self,
        grades: &Grades,
        system: Option<&str>,
        into: Option<&Path>,
    ) -> Result<GradeSheet, UnusableFile> {
        let system = system
            .map(|name| CourseSystem::from_str(name, true))
            .transpose()
            .map_err(UnusableFile)?;
        if system.is_none() && into.is_some() {
            return Err(unusable(anyhow!("only a sheet from Canvas or Moodle can be filled in")));
        }
        let (csv, notes) =
            Form { system, into: into.map(Path::to_owned) }.any_sheet(grades).map_err(unusable)?;
        Ok(GradeSheet { csv, notes })
    }

    fn feedback_zip(&self, grades: &Grades) -> Result<Vec<u8>, UnusableFile> {
        self.zip_feedback(grades).map_err(unusable)
    }
}

impl ConsoleFiles {
    fn zip_feedback(&self, grades: &Grades) -> Result<Vec<u8>> {
        let data = DataFolder::new(&self.data);
        let server = Remote::local(data.address()?, data.admin_token()?)?;
        let scratch = ScratchFolder::new(&std::env::temp_dir(), "turnstone-feedback-")?;
        let folder = scratch.path().join("pages");
        grades::write_feedback(grades, &folder, &server, &self.catalog)?;
        let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
        for page in folder.read_dir()? {
            let page = page?;
            zip.start_file(page.file_name().to_string_lossy(), SimpleFileOptions::default())?;
            zip.write_all(&std::fs::read(page.path())?)?;
        }
        Ok(zip.finish()?.into_inner())
    }
}

fn with_report(
    HandIns { named, library, download, files }: HandIns,
    report: Vec<String>,
) -> ReadHandIns {
    ReadHandIns {
        named,
        library,
        download,
        zips: files.into_iter().map(|packed| packed.zip).collect(),
        report,
    }
}

fn unusable(error: anyhow::Error) -> UnusableFile {
    UnusableFile(format!("{error:#}"))
}
