//! The course systems. Each system has one file, which describes its roster, its download and its grade sheet.
//!
//! To add a system, define a [`CourseSystem`] in a new file, and list it in [`SYSTEMS`]. The commands
//! and the console take their choices from that list. `autolab.rs` is the shortest example.
//!
//! A roster may have several columns of ids, and a download is matched against all of them. A grade sheet
//! needs one particular id, which it finds by the column's heading in `sheet::headings`.

mod autolab;
mod blackboard;
mod brightspace;
mod canvas;
mod folders;
mod github_classroom;
mod gradescope;
mod moodle;

use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use jiff::civil::DateTime;
use jiff::tz::Offset;
use regex_lite::Regex;
use turnstone_protocol::no_such;
use turnstone_sdk::Error;
use turnstone_tournament::text_file::FileError;
use turnstone_tournament::{Grades, SubmitTime, TournamentConfig, grades_csv};

use crate::InputFile;
use crate::archive::Container;
use crate::download::{Item, Layout, RosterIndex};
use crate::roster::{self, Grid, Keys, Roster};
use crate::sheet::GradeSheet;

/// In the order in which they are tried on a download. Those whose names are the least distinctive come last.
const SYSTEMS: &[CourseSystem] = &[
    gradescope::SYSTEM,
    moodle::SYSTEM,
    blackboard::SYSTEM,
    brightspace::SYSTEM,
    autolab::SYSTEM,
    canvas::SYSTEM,
    github_classroom::SYSTEM,
];

/// The most folders that may wrap a download.
const MAX_TOP_FOLDERS: usize = 4;

#[derive(Clone, Copy)]
pub struct CourseSystem {
    /// Its name after `--for`, and in the console's form.
    pub name: &'static str,
    pub title: &'static str,
    /// Is given every roster, and adjusts one that this system exported.
    adapt_roster: Option<fn(&mut Grid)>,
    /// Gives `None` if this folder is not the system's download.
    read_download: fn(&mut Listing<'_>) -> Result<Option<Layout>>,
    write_sheet: Option<SheetWriter>,
}

/// Is given the grades, and the bytes of the file after `--into`.
type SheetWriter = fn(&Grades, Option<&[u8]>) -> Result<GradeSheet>;

impl CourseSystem {
    /// The systems that import grades, in the order of their names, but for Canvas, which is the console's default.
    pub fn with_sheets() -> Vec<Self> {
        let mut systems = SYSTEMS.to_vec();
        systems.retain(|system| system.write_sheet.is_some());
        systems.sort_by_key(|system| (system.name != canvas::SYSTEM.name, system.name));
        systems
    }

    /// The grades as this system imports them. `into` is a sheet that it exported, which is only read.
    pub fn sheet(self, grades: &Grades, into: Option<&InputFile>) -> Result<GradeSheet> {
        check_has_rubric(grades)?;
        match into {
            Some(file) => self.fill(grades, Some(&file.read()?)).context(file.to_string()),
            None => self.fill(grades, None),
        }
    }

    /// [`Self::sheet`], for a file that is in memory.
    pub fn fill(self, grades: &Grades, into: Option<&[u8]>) -> Result<GradeSheet> {
        self.write_sheet.with_context(|| format!("{} has no sheet", self.title))?(grades, into)
    }
}

impl FromStr for CourseSystem {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let systems = Self::with_sheets();
        let found = systems.iter().find(|system| system.name.eq_ignore_ascii_case(name));
        found
            .copied()
            .ok_or_else(|| no_such("course system", name, systems.iter().map(|system| system.name)))
    }
}

/// The sheet for a course system, or else the plain one. Its notes include the warnings about the grades.
pub fn grade_sheet(
    grades: &Grades,
    system: Option<CourseSystem>,
    into: Option<&InputFile>,
) -> Result<GradeSheet> {
    let GradeSheet { csv, notes } = match system {
        Some(system) => system.sheet(grades, into)?,
        None => {
            ensure!(into.is_none(), "to fill in a sheet, choose the course system that it is from");
            check_has_rubric(grades)?;
            GradeSheet { csv: grades_csv(grades), notes: Vec::new() }
        }
    };
    Ok(GradeSheet { csv, notes: [grades.notes_on_luck(), notes, grades.held_list()].concat() })
}

fn check_has_rubric(grades: &Grades) -> Result<(), Error> {
    if grades.rubric.lines.is_empty() {
        return Err(Error::Setup(format!(
            "{} has no rubric; add a [[grade]] to the tournament file, then give the file to \
             `edit` or `run`",
            grades.tournament
        )));
    }
    Ok(())
}

/// Reads a roster from the bytes of a file, which errors call `file`.
pub fn read_roster(file: &str, bytes: &[u8], keys: Keys<'_>) -> Result<Roster, FileError> {
    roster::read(file, bytes, keys, adapt_roster)
}

/// Applies what is particular to the system that exported a table, if any did.
pub(crate) fn adapt_roster(grid: &mut Grid) {
    for adapt in SYSTEMS.iter().filter_map(|system| system.adapt_roster) {
        adapt(grid);
    }
}

/// A roster, and the lines that say how it was read.
pub fn read_roster_file(
    file: &InputFile,
    config: &TournamentConfig,
) -> Result<(Roster, Vec<String>)> {
    let bytes =
        file.read_to_limit(roster::MAX_BYTES).with_context(|| format!("cannot read {file}"))?;
    let roster = read_roster(&file.to_string(), &bytes, config.roster_keys())?;
    let summary = roster.summary.iter().map(|text| format!("{file}: {text}"));
    let notes = roster.notes.iter().map(|text| format!("{file}, {text}"));
    let report = summary.chain(notes).collect();
    Ok((roster, report))
}

/// Reads the grade book that was given after `--into`, if any was.
fn read_export(bytes: Option<&[u8]>) -> Result<Option<Roster>, FileError> {
    bytes.map(|bytes| read_roster("the grade book", bytes, Keys::default())).transpose()
}

/// One folder of a download.
struct Listing<'a> {
    container: &'a mut dyn Container,
    /// The name of the folder, or of the download's zip.
    name: &'a str,
    items: &'a [Item],
    roster: Option<&'a RosterIndex<'a>>,
}

impl Listing<'_> {
    /// Whether a system's names account for half of the items, so that one odd folder decides nothing.
    fn is_mostly(&self, is_named_so: impl Fn(&Item) -> bool) -> bool {
        let named = self.items.iter().filter(|item| is_named_so(item)).count();
        let others =
            self.items.iter().filter(|item| item.may_be_submission() && !is_named_so(item));
        named > 0 && named >= others.count()
    }
}

/// Sorts a download into attempts, by the names of the first system that knows them.
pub(crate) fn read_download(
    container: &mut dyn Container,
    name: &str,
    mut items: Vec<Item>,
    roster: Option<&RosterIndex<'_>>,
) -> Result<Layout> {
    let mut levels = Vec::new();
    let mut name = name.to_owned();
    loop {
        let mut listing = Listing { container, name: &name, items: &items, roster };
        for system in SYSTEMS {
            if let Some(layout) = (system.read_download)(&mut listing)? {
                return Ok(layout);
            }
        }
        let inside =
            top_folder(&items).map(|folder| (folder.name.clone(), Item::list(&folder.entries)));
        levels.push(items);
        match inside {
            Some(inside) if levels.len() <= MAX_TOP_FOLDERS => (name, items) = inside,
            _ => return Ok(folders::read_download(&levels, roster)),
        }
    }
}

/// The folder that holds everything, if there is one.
fn top_folder(items: &[Item]) -> Option<&Item> {
    let mut content = items.iter().filter(|item| item.may_be_submission());
    content.next().filter(|first| first.as_file().is_none() && content.next().is_none())
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is a valid constant")
}

/// `text` without its surrounding space, unless nothing is left.
fn non_blank(text: &str) -> Option<String> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

/// A time by the course's own clock, from a download that names no time zone.
fn local_time(time: DateTime) -> Option<SubmitTime> {
    let ms = Offset::UTC.to_timestamp(time).ok()?.as_millisecond();
    Some(SubmitTime::Local(ms.try_into().ok()?))
}
