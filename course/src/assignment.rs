//! Reads a tournament's file, and the roster and submissions that it names.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use turnstone_agents::Catalog;
use turnstone_sdk::rand;
use turnstone_tournament::{
    Entrant, Forecast, JournalEntry, Person, TournamentConfig, TournamentState, actions,
};

use crate::match_times::MatchTimes;
use crate::tournament_file::{self, bot_names};
use crate::{Import, InputFile, Student, Submissions, read_roster_file};

pub struct Assignment {
    file: InputFile,
    pub config: TournamentConfig,
    pub people: Vec<Person>,
    pub submissions: Submissions,
    /// The lines that tell the instructor how it all was read.
    pub report: Vec<String>,
    /// The same without the description of the roster, for an instructor who has seen that before.
    pub short_report: Vec<String>,
}

impl Assignment {
    pub fn read(file: &InputFile, catalog: &Catalog) -> Result<Self> {
        let (mut config, mut report) = tournament_file::read(file, catalog)?;
        let (roster, roster_report) = match &config.roster {
            None => Default::default(),
            Some(name) => read_roster_file(&file.sibling(name), &config)?,
        };
        roster.give_maximum_to(&mut config).with_context(|| file.to_string())?;
        let mut short_report = report.clone();
        short_report.extend(roster.warnings.iter().map(|text| format!("the roster: {text}")));
        report.extend(roster_report);
        let mut assignment = Self {
            file: file.clone(),
            config,
            people: roster.people,
            submissions: Submissions::default(),
            report,
            short_report,
        };
        if let Some(download) = assignment.config.submissions().map(|name| file.sibling(name)) {
            let has_roster = !assignment.people.is_empty();
            let entered = has_roster.then(|| assignment.as_created(catalog)).transpose()?;
            let Import { submissions, students, report } =
                Import::for_entrants(&download, entered.as_ref())?;
            if let Some(told) = &submissions.download {
                let checked = assignment.config.rubric().check_late_penalty(told.lateness);
                checked.with_context(|| download.to_string())?;
            }
            assignment.submissions = submissions;
            assignment.short_report.extend_from_slice(&report);
            assignment.report.extend(report);
            if !has_roster {
                assignment.people = students.into_iter().map(person_of).collect();
            }
        }
        assignment.submissions.add_staff_files(file, &assignment.config)?;
        Ok(assignment)
    }

    /// The short report, without the warnings about phases of the `stored` tournament that can no longer change.
    pub fn report_for_edit(&self, stored: &TournamentState) -> Vec<String> {
        let begun = stored.config.phase_ids().filter(|&phase| stored.has_phase_begun(phase));
        let too_late: Vec<String> = begun.map(tournament_file::no_chance_warning).collect();
        self.short_report.iter().filter(|line| !too_late.contains(line)).cloned().collect()
    }

    /// Matches the download again, if the `stored` tournament has students whom the roster lacks.
    pub fn match_to_latecomers(&mut self, stored: &TournamentState) -> Result<()> {
        let students = stored.entrants.iter().filter(|entrant| entrant.bot().is_none());
        let has_latecomers = students.flat_map(Entrant::people).count() > self.people.len();
        let download =
            self.config.submissions().filter(|_| has_latecomers && self.config.roster.is_some());
        if let Some(name) = download {
            self.submissions =
                Import::for_entrants(&self.file.sibling(name), Some(stored))?.submissions;
            self.submissions.add_staff_files(&self.file, &self.config)?;
        }
        Ok(())
    }

    /// Where the tournament's file is.
    pub fn path(&self) -> &Path {
        self.file.path()
    }

    pub fn roster_path(&self) -> Option<PathBuf> {
        self.config.roster.as_ref().map(|name| self.file.sibling(name).path().to_owned())
    }

    /// The tournament as it would be just after `create`, less its submissions.
    pub fn as_created(&self, catalog: &Catalog) -> Result<TournamentState> {
        new_tournament(&self.config, self.people.clone(), catalog)
    }

    /// The same, with its submissions.
    pub fn as_imported(&self, catalog: &Catalog) -> Result<TournamentState> {
        self.submissions.added_to(self.as_created(catalog)?)
    }

    /// Its schedule, and about how long that will take on this many workers.
    pub fn forecast(&self, workers: usize, catalog: &Catalog) -> Result<Forecast> {
        forecast(self.as_imported(catalog)?, workers, catalog)
    }
}

/// The same for a `tournament` that has not begun. It plays a few sample games.
pub fn forecast(
    tournament: TournamentState,
    workers: usize,
    catalog: &Catalog,
) -> Result<Forecast> {
    let mut times = MatchTimes::new(catalog);
    let match_time = &mut |tournament: &_, fixture: &_| times.of(tournament, fixture);
    let forecast =
        Forecast::new(tournament, catalog.games(), workers.max(1), match_time, &mut rand::rng())?;
    times.finish().map(|()| forecast)
}

/// A tournament as it would be just after `create`. It is stored nowhere.
pub fn new_tournament(
    config: &TournamentConfig,
    people: Vec<Person>,
    catalog: &Catalog,
) -> Result<TournamentState> {
    let (entries, _) = actions::create(config, people, catalog.games(), &bot_names(catalog))?;
    let dated = entries.into_iter().map(|entry| JournalEntry { at_ms: 0, entry });
    Ok(TournamentState::open(&dated.collect::<Vec<_>>())?)
}

/// A roster's row for someone whom only a submission names.
fn person_of(Student { name, ids, emails, .. }: Student) -> Person {
    let columns = [("ID", ids), ("Email", emails)].into_iter();
    let extra = columns
        .filter_map(|(heading, values)| Some((heading.to_owned(), values.into_iter().next()?)));
    Person { name, extra: extra.collect() }
}
