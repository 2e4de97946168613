//! Reads a class list, as spreadsheets and course systems save it.
//!
//! A workbook or a text file becomes a grid of cells under a header, whose rows become people.

mod delimited;
pub(crate) mod grade_book;
mod grid;
mod namesakes;
mod non_entrants;
mod summary;
mod text;
mod workbook;

use crate::InputFile;
use anyhow::Context;
use turnstone_protocol::names::{self, BOT_PREFIX};
use turnstone_protocol::printable;
pub use turnstone_tournament::roster::Keys;
use turnstone_tournament::roster::columns;
use turnstone_tournament::roster::contact::contact_columns;
use turnstone_tournament::{RubricTooLarge, TournamentConfig};

use self::grid::{Grid, Line};
use self::non_entrants::NonEntrants;
use turnstone_tournament::text_file::FileError;
use turnstone_tournament::{Extra, MAX_ENTRANTS, Person};

/// The largest roster, and the most that a workbook may unpack to.
pub const MAX_BYTES: usize = 32 << 20;
const MAX_COLUMNS: usize = 1000;

#[derive(Debug, Default)]
pub struct Roster {
    pub people: Vec<Person>,
    /// How it was read: its encoding or sheet, the columns taken, and the first few entrants.
    pub summary: Vec<String>,
    /// Each row that was passed over or changed. A note begins with its line.
    pub notes: Vec<String>,
    /// In a Canvas grade book, each heading with its cell in the row "Points Possible".
    pub points_possible: Vec<(String, String)>,
}

impl Roster {
    /// If this is a grade book, takes the maximum of the tournament's column, and checks the rubric against it.
    pub fn give_maximum_to(&self, config: &mut TournamentConfig) -> Result<(), RubricTooLarge> {
        config.take_maximum(|column| grade_book::maximum_in(self, column))
    }
}

/// What is wrong with a roster, and on which line if one is to blame.
struct RosterError {
    line: Option<usize>,
    message: String,
}

impl RosterError {
    fn at(line: usize, message: impl ToString) -> Self {
        Self { line: Some(line), message: message.to_string() }
    }

    fn in_file(message: impl ToString) -> Self {
        Self { line: None, message: message.to_string() }
    }
}

/// A roster, and the lines that say how it was read.
pub fn read_file(
    file: &InputFile,
    config: &TournamentConfig,
) -> anyhow::Result<(Roster, Vec<String>)> {
    let bytes = file.read_to_limit(MAX_BYTES).with_context(|| format!("cannot read {file}"))?;
    let roster = read(&file.to_string(), &bytes, config.roster_keys())?;
    let summary = roster.summary.iter().map(|text| format!("{file}: {text}"));
    let notes = roster.notes.iter().map(|text| format!("{file}, {text}"));
    let report = summary.chain(notes).collect();
    Ok((roster, report))
}

/// Reads a roster from the bytes of a file, which errors call `file`.
pub fn read(file: &str, bytes: &[u8], keys: Keys<'_>) -> Result<Roster, FileError> {
    read_bytes(bytes, keys).map_err(|error| FileError::new(file, error.line, &error.message))
}

/// A name that was typed on a command line, spelled as a roster's would be.
pub fn typed(name: &str) -> String {
    grid::tidy(name)
}

fn too_large(what: &str) -> RosterError {
    let limit = MAX_BYTES >> 20;
    RosterError::in_file(format!(
        "{what} has over {limit} MB, the limit; save the class list alone"
    ))
}

fn read_bytes(bytes: &[u8], keys: Keys<'_>) -> Result<Roster, RosterError> {
    if bytes.len() > MAX_BYTES {
        return Err(too_large("it"));
    }
    let (grid, source) = if workbook::is_zip(bytes) {
        let (grid, sheet) = workbook::read(bytes, keys.name_column)?;
        (grid, Some(sheet))
    } else {
        let decoded = text::read(bytes, keys)?;
        let grid = delimited::read(&decoded.text, keys.name_column)?;
        if keys.encoding.is_none() && !decoded.is_unicode() {
            text::refuse_garbled_names(&grid, decoded.encoding.name())?;
        }
        (grid, summary::encoding(&decoded, keys.encoding.is_some()))
    };
    if grid.header.len() > MAX_COLUMNS {
        return Err(RosterError::in_file(format!("it has over {MAX_COLUMNS} columns, the limit")));
    }
    let (rows, mut notes) = entrant_rows(&grid);
    let mut people = people(&grid, &rows, keys)?;
    let extras: Vec<&Extra> = people.iter().map(|person| &person.extra[..]).collect();
    let contact = contact_columns(&extras, keys).map_err(RosterError::in_file)?;
    let lines: Vec<usize> = rows.iter().map(|line| line.number).collect();
    notes.extend(namesakes::number(&mut people, &lines, &contact)?);
    let summary = source.into_iter().chain(summary::columns_and_entrants(&grid, &people, &contact));
    let summary = summary.map(|line| printable(&line)).collect();
    let points = non_entrants::points_row(&grid).into_iter().flat_map(|line| line.cells.clone());
    let points_possible = grid.header.iter().cloned().zip(points).collect();
    Ok(Roster { people, summary, notes, points_possible })
}

/// The rows that are entrants, and a note on each of the others.
fn entrant_rows(grid: &Grid) -> (Vec<&Line>, Vec<String>) {
    let note = |line: &Line, meaning: &str| {
        let cells = line.cells.iter().map(String::as_str).filter(|cell| !cell.is_empty());
        format!("line {}: {:?} is taken for {meaning}", line.number, excerpt(cells))
    };
    // In a plain list, a team called "First" reads as a header, and those above it as a title.
    let header = excerpt(grid.header.iter().map(String::as_str));
    let title = format!("a title, above the header {header:?}");
    let mut notes: Vec<String> = grid.title.iter().map(|line| note(line, &title)).collect();
    let non_entrants = NonEntrants::of(grid);
    let mut rows = Vec::new();
    for line in &grid.rows {
        match non_entrants.explain(line) {
            Some(meaning) => notes.push(note(line, &format!("{meaning}, and no entrant"))),
            None => rows.push(line),
        }
    }
    (rows, notes)
}

/// The start of a row, short enough for a note.
fn excerpt<'a>(cells: impl Iterator<Item = &'a str>) -> String {
    let row = cells.collect::<Vec<_>>().join(" ");
    match row.char_indices().nth(60) {
        Some((end, _)) => format!("{}...", &row[..end]),
        None => row,
    }
}

fn people(grid: &Grid, rows: &[&Line], keys: Keys<'_>) -> Result<Vec<Person>, RosterError> {
    if rows.is_empty() {
        return Err(RosterError::in_file("it names nobody"));
    }
    if let Some(line) = rows.get(MAX_ENTRANTS) {
        let why = format!("a tournament has at most {MAX_ENTRANTS} entrants, and this is one more");
        return Err(RosterError::at(line.number, why));
    }
    let columns = extra_columns(grid, keys);
    let mut people = Vec::new();
    for line in rows {
        let name = checked_name(grid, line)?;
        let cell =
            |(column, heading): &(usize, String)| (heading.clone(), line.cell(*column).to_owned());
        people.push(Person { name, extra: columns.iter().map(cell).collect() });
    }
    Ok(people)
}

fn checked_name(grid: &Grid, line: &Line) -> Result<String, RosterError> {
    let refuse = |why: &str| Err(RosterError::at(line.number, why));
    let name = grid.name(line);
    if line.cells.len() > grid.header.len() {
        let counts =
            format!("{} cells, and the header has {}", line.cells.len(), grid.header.len());
        return refuse(&format!(
            "this row has {counts}; head every column, and quote a name that has a comma"
        ));
    }
    if name.is_empty() {
        return refuse("this row has no name; give it one, or remove it");
    }
    if name.contains('\u{fffd}') {
        return refuse(&format!(
            "{name:?} has lost a letter; type it again and save the file as CSV UTF-8, or set `encoding`"
        ));
    }
    if name.starts_with(BOT_PREFIX) { names::check(&name) } else { names::check_agent(&name) }
        .map_err(|why| RosterError::at(line.number, why))?;
    Ok(name)
}

/// The columns that come back in the export, each under a heading of its own. A column that is the
/// whole name is left out, unless a key asks for it as the address or as an id too.
fn extra_columns(grid: &Grid, keys: Keys<'_>) -> Vec<(usize, String)> {
    let ids = keys.id_column.unwrap_or_default().iter().map(String::as_str);
    let asked = ids.chain(keys.email_column).filter(|heading| !heading.is_empty());
    let asked: Vec<usize> =
        asked.filter_map(|heading| columns::position(&grid.header, heading)).collect();
    let mut extra: Vec<(usize, String)> = Vec::new();
    for (column, heading) in grid.header.iter().enumerate() {
        if grid.name_columns == [column] && !asked.contains(&column) {
            continue;
        }
        if !heading.is_empty() && extra.iter().all(|(_, other)| other != heading) {
            extra.push((column, heading.clone()));
        } else if grid.rows.iter().any(|line| !line.cell(column).is_empty()) {
            extra.push((column, format!("{heading} column {}", column + 1).trim().to_owned()));
        }
    }
    extra
}
