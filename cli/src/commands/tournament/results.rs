//! The folder that `run` writes. No file in it is ever stale: each is current, or it is not there.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::ErrorKind;
use std::path::{Path, PathBuf, absolute};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use turnstone_agents::Catalog;
use turnstone_course::{GradeSheet, feedback, read_roster_file};
use turnstone_protocol::names::fold;
use turnstone_sdk::Error;
use turnstone_tournament::{
    Export, Grades, Standings, Submission, TournamentState, grades_csv, standings_csv,
    submissions_csv,
};

use super::grades::{self, Form};
use super::own_server::OwnServer;
use super::{export, note, submissions};
use crate::output::note_all;
use crate::private;
use crate::remote::Remote;

const GRADES: &str = "grades.csv";
const IMPORT: &str = "import.csv";
const STANDINGS: &str = "standings.csv";
const SUBMISSIONS: &str = "submissions.csv";
const MEMORY: &str = ".run.json";
/// Every file that `run` writes beside the folders `data` and `feedback`.
const FILES: [&str; 5] = [IMPORT, GRADES, STANDINGS, MEMORY, SUBMISSIONS];
const FEEDBACK: &str = "feedback";

/// The names of all that `run` writes in its folder, apart from the store.
pub(crate) fn result_names() -> impl Iterator<Item = &'static str> {
    FILES.into_iter().chain([FEEDBACK])
}

pub(super) struct ResultsFolder {
    folder: PathBuf,
    memory: Memory,
}

/// What one `run` leaves for the next, and for the commands that change its tournament.
#[derive(Default, Serialize, Deserialize)]
struct Memory {
    tournament: String,
    form: Form,
    roster: Option<PathBuf>,
    /// For each page of feedback that is there, a hash of what it shows.
    pages: BTreeSet<u64>,
    /// A hash of each note about the course system's sheet that has been shown since the last `run`.
    #[serde(default)]
    shown_notes: BTreeSet<u64>,
}

impl ResultsFolder {
    /// Reads what an earlier run remembered, if there was one. It writes nothing.
    pub(super) fn open(folder: &Path) -> Result<Self> {
        let file = folder.join(MEMORY);
        let memory = match fs::read(&file) {
            Err(error) if error.kind() == ErrorKind::NotFound => Memory::default(),
            read => read
                .map_err(anyhow::Error::from)
                .and_then(|bytes| Ok(serde_json::from_slice(&bytes)?))
                .with_context(|| {
                    format!("cannot read {}; remove it, and give --for again", file.display())
                })?,
        };
        Ok(Self { folder: folder.to_owned(), memory })
    }

    /// The results of `tournament`, if `data` is the data folder that a `run` of it made among them.
    pub(super) fn around(data: &Path, tournament: &str) -> Result<Option<Self>> {
        let data = fs::canonicalize(data).unwrap_or_default();
        let folder = data.parent().filter(|folder| {
            data.ends_with("data")
                && OwnServer::is_made_by_run(&data)
                && [MEMORY, SUBMISSIONS].iter().any(|name| folder.join(name).exists())
        });
        let results = folder.map(Self::open).transpose()?;
        Ok(results.filter(|found| ["", tournament].contains(&found.memory.tournament.as_str())))
    }

    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    pub(super) fn form(&self) -> &Form {
        &self.memory.form
    }

    /// Takes the terms of a new run. With no `--for`, the earlier run's form stays.
    pub(super) fn take_terms(
        &mut self,
        tournament: &str,
        form: &Form,
        roster: Option<PathBuf>,
    ) -> Result<()> {
        let earlier = &self.memory.form;
        if form.system.is_some() {
            let remembered = earlier.into.clone().filter(|_| earlier.system == form.system);
            let into = form.into.as_ref().map(absolute).transpose()?;
            self.memory.form = Form {
                system: form.system.clone(),
                into: into.or(remembered.filter(|file| file.exists())),
            };
        }
        self.memory.roster = roster.map(absolute).transpose()?;
        tournament.clone_into(&mut self.memory.tournament);
        self.memory.shown_notes.clear();
        for written in FILES.map(|name| self.folder.join(name)) {
            let mut inputs = self.memory.form.into.iter().chain(&self.memory.roster);
            if inputs.any(|input| same_file::is_same_file(input, &written).unwrap_or(false)) {
                let why = format!(
                    "{} is an input, and would be overwritten; give another --out",
                    written.display()
                );
                return Err(Error::Setup(why).into());
            }
        }
        Ok(())
    }

    pub(super) fn save_memory(&self) -> Result<()> {
        self.write_file(MEMORY, &serde_json::to_string(&self.memory)?)
    }

    pub(super) fn write_submissions(&self, submissions: &[Submission]) -> Result<()> {
        self.write_file(SUBMISSIONS, &submissions_csv(submissions))
    }

    /// Brings every file up to date. While the grades are not final, their files are not there.
    pub(super) fn write_all(
        &mut self,
        export: &Export,
        server: &Remote,
        catalog: &Catalog,
    ) -> Result<Grades> {
        let name = &export.name;
        self.remove_sheets()?;
        let submissions = submissions::fetch(name, server)?;
        self.write_submissions(&submissions)?;
        self.write_file(STANDINGS, &standings_csv(&Standings { rows: export.standings.clone() }))?;
        let grades = grades::fetch_as_they_stand(name, server)?;
        match grades.unfinished {
            Some(_) => self.keep_only_pages(&[])?,
            None => self.write_grades(&grades, &submissions, export, server, catalog)?,
        }
        Ok(grades)
    }

    /// Writes the grades, the feedback, and any sheet for a course system.
    pub(super) fn write_grades(
        &mut self,
        grades: &Grades,
        submissions: &[Submission],
        export: &Export,
        server: &Remote,
        catalog: &Catalog,
    ) -> Result<()> {
        self.write_file(GRADES, &grades_csv(grades))?;
        self.write_feedback(grades, submissions, server, catalog)?;
        let grades = self.with_fresh_columns(grades.clone(), export)?;
        if let Some(GradeSheet { csv, mut notes }) = self.memory.form.sheet(&grades)? {
            self.write_file(IMPORT, &csv)?;
            let hashes = notes.iter().map(|line| hash_of(line)).collect();
            let shown = std::mem::replace(&mut self.memory.shown_notes, hashes);
            notes.retain(|line| !shown.contains(&hash_of(line)));
            note_all(&notes);
            self.save_memory()?;
        }
        Ok(())
    }

    /// Brings the folder up to date after a command has changed the tournament.
    pub(super) fn refresh(&mut self, name: &str, server: &Remote, catalog: &Catalog) -> Result<()> {
        let folder = self.folder.display().to_string();
        let written =
            export::fetch(server, name).and_then(|export| self.write_all(&export, server, catalog));
        let grades = written.with_context(|| {
            format!("the change was made, but the results in {folder} cannot be written")
        })?;
        if let Some(why) = &grades.unfinished {
            note(&format!("{folder} has no grades yet, because {why}; `run` writes them"));
            return Ok(());
        }
        note(&format!("the results in {folder} are up to date"));
        note_all(&grades.held_list());
        Ok(())
    }

    /// The grade book may have been exported again since the start, with a grade that must not be lost.
    fn with_fresh_columns(&self, mut grades: Grades, export: &Export) -> Result<Grades> {
        let is_used = |file: &&PathBuf| self.memory.form.system.is_some() && file.exists();
        let Some(file) = self.memory.roster.as_ref().filter(is_used) else { return Ok(grades) };
        let (roster, _) =
            read_roster_file(&file.into(), &TournamentState::open(&export.journal)?.config)?;
        let mut fresh: HashMap<_, _> =
            roster.people.into_iter().map(|person| (fold(&person.name), person.extra)).collect();
        for student in grades.entrants.iter_mut().flat_map(|entrant| &mut entrant.students) {
            // Namesakes are numbered by the roster's order, which may have changed.
            let has_its_ids = |row: &Vec<(String, String)>| {
                student.ids.iter().all(|id| row.iter().any(|(_, value)| value == id))
            };
            if let Some(row) = fresh.remove(&fold(&student.person.name)).filter(has_its_ids) {
                student.person.extra = row;
            }
        }
        Ok(grades)
    }

    /// A page takes a while to write, so only those that have changed are written again.
    fn write_feedback(
        &mut self,
        grades: &Grades,
        submissions: &[Submission],
        server: &Remote,
        catalog: &Catalog,
    ) -> Result<()> {
        let folder = self.folder.join(FEEDBACK);
        let mut file_names = feedback::file_names(grades).into_iter();
        let mut changed = Grades { entrants: Vec::new(), ..grades.clone() };
        let (mut kept_names, mut changed_names, mut hashes) =
            (Vec::new(), Vec::new(), BTreeSet::new());
        for (entrant, submission) in grades.entrants.iter().zip(submissions) {
            let names: Vec<String> = file_names.by_ref().take(entrant.students.len()).collect();
            let hash =
                hash_of(&serde_json::to_string(&(&grades.rubric, entrant, submission, &names))?);
            hashes.insert(hash);
            if self.memory.pages.contains(&hash)
                && names.iter().all(|name| folder.join(name).exists())
            {
                kept_names.extend(names);
            } else {
                changed.entrants.push(entrant.clone());
                changed_names.extend(names);
            }
        }
        self.keep_only_pages(&kept_names)?;
        self.memory.pages.retain(|hash| hashes.contains(hash));
        self.save_memory()?;
        if !changed.entrants.is_empty() {
            grades::write_pages(&changed, changed_names, &folder, server, catalog)?;
        }
        self.memory.pages = hashes;
        self.save_memory()
    }

    /// Removes every page of feedback but those with these names.
    pub(super) fn keep_only_pages(&self, kept: &[String]) -> Result<()> {
        let kept: BTreeSet<&str> = kept.iter().map(String::as_str).collect();
        for file in fs::read_dir(self.folder.join(FEEDBACK)).into_iter().flatten() {
            let file = file?;
            let name = file.file_name().to_string_lossy().into_owned();
            if feedback::is_file_name(&name) && !kept.contains(name.as_str()) {
                remove(&file.path())?;
            }
        }
        Ok(())
    }

    /// Removes the sheets that are about to become stale.
    pub(super) fn remove_sheets(&self) -> Result<()> {
        [IMPORT, GRADES, STANDINGS].iter().try_for_each(|name| remove(&self.folder.join(name)))
    }

    /// Removes all that `run` wrote beside the store.
    pub(super) fn erase(&self) -> Result<()> {
        self.keep_only_pages(&[])?;
        // This fails if the staff keep files of their own there, which stay.
        let _ = fs::remove_dir(self.folder.join(FEEDBACK));
        for file in FILES.map(|name| self.folder.join(name)) {
            // A killed command may have left a draft.
            private::drafts_of(&file).chain([file.clone()]).try_for_each(|file| remove(&file))?;
        }
        note(&format!("removed the grades, standings and feedback in {}", self.folder.display()));
        Ok(())
    }

    /// Replaces a file in one step, so that it is never found half written.
    fn write_file(&self, name: &str, text: &str) -> Result<()> {
        private::replace(&self.folder.join(name), text)
    }
}

fn hash_of(text: &str) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(text)
}

fn remove(file: &Path) -> Result<()> {
    match fs::remove_file(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed.with_context(|| format!("cannot remove {}", file.display())),
    }
}
