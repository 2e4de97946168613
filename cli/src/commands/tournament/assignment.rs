//! Reads a tournament's file, and the roster and hand-ins that it names.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use turnstone_arena::Catalog;
use turnstone_handins::Student;
use turnstone_server::House;
use turnstone_tournament::roster::{self, Roster};
use turnstone_tournament::{
    Entrant, JournalEntry, Person, TournamentConfig, TournamentState, actions,
};

use super::import::HandIns;
use super::note;
use crate::house::CatalogHouse;

pub(super) struct Assignment {
    file: PathBuf,
    pub(super) config: TournamentConfig,
    pub(super) people: Vec<Person>,
    pub(super) hand_ins: HandIns,
    /// The lines that tell the instructor how it all was read.
    pub(super) report: Vec<String>,
}

impl Assignment {
    pub(super) fn read(file: &Path, catalog: &Catalog) -> Result<Self> {
        let (mut config, mut report) = crate::tournament_file::read(file, catalog)?;
        let (roster, roster_report) = match &config.roster {
            None => Default::default(),
            Some(name) => read_roster(&file.with_file_name(name), &config)?,
        };
        config.take_maximum_from(&roster).with_context(|| file.display().to_string())?;
        report.extend(roster_report);
        let mut assignment = Self {
            file: file.to_owned(),
            config,
            people: roster.people,
            hand_ins: HandIns::default(),
            report,
        };
        if let Some(download) =
            assignment.config.submissions().map(|name| file.with_file_name(name))
        {
            let has_roster = !assignment.people.is_empty();
            let entered = has_roster.then(|| assignment.as_created(catalog)).transpose()?;
            let (hand_ins, students, report) = HandIns::of_download(&download, entered.as_ref())?;
            if let Some(told) = &hand_ins.download {
                let checked = assignment.config.rubric().check_late_penalty(told.lateness);
                checked.with_context(|| download.display().to_string())?;
            }
            assignment.hand_ins = hand_ins;
            assignment.report.extend(report);
            if !has_roster {
                assignment.people = students.into_iter().map(person_of).collect();
            }
        }
        assignment.hand_ins.add_staff_files(file, &assignment.config)?;
        Ok(assignment)
    }

    /// Matches the download again, if the `stored` tournament has students whom the roster lacks.
    pub(super) fn match_to_latecomers(&mut self, stored: &TournamentState) -> Result<()> {
        let students = stored.entrants.iter().filter(|entrant| entrant.bot().is_none());
        let has_latecomers = students.flat_map(Entrant::people).count() > self.people.len();
        let download =
            self.config.submissions().filter(|_| has_latecomers && self.config.roster.is_some());
        if let Some(name) = download {
            self.hand_ins = HandIns::of_download(&self.file.with_file_name(name), Some(stored))?.0;
            self.hand_ins.add_staff_files(&self.file, &self.config)?;
        }
        Ok(())
    }

    pub(super) fn roster_path(&self) -> Option<PathBuf> {
        self.config.roster.as_ref().map(|name| self.file.with_file_name(name))
    }

    /// The tournament as it would be just after `create`, less its hand-ins.
    pub(super) fn as_created(&self, catalog: &Catalog) -> Result<TournamentState> {
        let bots = |game: &str| CatalogHouse(catalog.clone()).bots(game);
        let (entries, _) =
            actions::create(&self.config, self.people.clone(), catalog.games(), &bots)?;
        let dated = entries.into_iter().map(|entry| JournalEntry { at_ms: 0, entry });
        Ok(TournamentState::open(&dated.collect::<Vec<_>>())?)
    }

    /// The same, with its hand-ins.
    pub(super) fn as_imported(&self, catalog: &Catalog) -> Result<TournamentState> {
        self.hand_ins.added_to(self.as_created(catalog)?)
    }

    pub(super) fn print_report(&self) {
        for line in &self.report {
            note(line);
        }
    }
}

/// A roster's row for someone whom only a hand-in names.
fn person_of(Student { name, ids, emails, .. }: Student) -> Person {
    let columns = [("ID", ids), ("Email", emails)].into_iter();
    let extra = columns
        .filter_map(|(heading, values)| Some((heading.to_owned(), values.into_iter().next()?)));
    Person { name, extra: extra.collect() }
}

/// A roster, and the lines that say how it was read.
pub(super) fn read_roster(file: &Path, config: &TournamentConfig) -> Result<(Roster, Vec<String>)> {
    let name = file.display().to_string();
    let mut bytes = Vec::new();
    // One byte past the limit is enough for the roster to be refused.
    File::open(file)
        .and_then(|opened| opened.take(roster::MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {name}"))?;
    let roster = roster::read(&name, &bytes, config.roster_keys())?;
    let summary = roster.summary.iter().map(|text| format!("{name}: {text}"));
    let notes = roster.notes.iter().map(|text| format!("{name}, {text}"));
    let report = summary.chain(notes).collect();
    Ok((roster, report))
}
