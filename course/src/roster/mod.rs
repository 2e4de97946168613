//! Reads a roster, as spreadsheets and course systems save it.
//!
//! A workbook or a text file is read into a grid of cells with a header, and each row becomes a person. The meaning
//! of a column is guessed from its heading. A summary therefore lists each guess, and the key that overrides it.

mod grid;
mod workbook;

use std::collections::HashMap;

use turnstone_protocol::decode::{Decoded, decode};
use turnstone_protocol::names::{self, BOT_PREFIX, fold};
use turnstone_protocol::{counted, printable};
pub use turnstone_tournament::roster::Keys;
use turnstone_tournament::roster::columns::{self, Kind, is_id, kind, plain};
use turnstone_tournament::roster::contact::{Column, contact_columns, is_address};
use turnstone_tournament::text_file::FileError;
use turnstone_tournament::{
    ContactColumns, Extra, MAX_ENTRANTS, Person, RubricTooLarge, TournamentConfig, all_headings,
    value_under,
};

pub(crate) use self::grid::{Grid, Line, Maximum};
use self::grid::{excerpt, quoted};

/// The largest roster, and the most that a workbook may unpack to.
pub const MAX_BYTES: usize = 32 << 20;
const MAX_COLUMNS: usize = 1000;
/// How many entrants the summary shows.
const SHOWN: usize = 3;

/// What grade books write in place of a name, in a row about the assignments.
const LABELS: &str =
    "date duedate points maxpoints maximumpoints average classaverage overallaverage median";
pub(crate) const ABOUT_ASSIGNMENTS: &str = "a row about the assignments";

#[derive(Debug, Default)]
pub struct Roster {
    pub people: Vec<Person>,
    /// How it was read: its encoding or sheet, the columns taken, and the first few entrants.
    pub summary: Vec<String>,
    /// Each row that was skipped or changed. A note begins with its line.
    pub notes: Vec<String>,
    /// The few lines of those two that are worth repeating once the roster's layout is known: a
    /// guessed encoding, and a row that may be a student's but was skipped or changed.
    pub warnings: Vec<String>,
    maxima: Vec<Maximum>,
}

impl Roster {
    /// If this is a grade book, takes the maximum of the tournament's column, and checks the rubric against it.
    pub fn give_maximum_to(&self, config: &mut TournamentConfig) -> Result<(), RubricTooLarge> {
        config.take_maximum(|column| self.maximum_of(column))
    }

    /// The most points that the column called `wanted` takes, if just one column has that name.
    pub(crate) fn maximum_of(&self, wanted: &str) -> Option<f64> {
        let mut found = self.maxima.iter().filter(|Maximum { names, .. }| {
            names.is_empty() || names.iter().any(|name| fold(name) == fold(wanted))
        });
        found.next().filter(|_| found.next().is_none()).map(|maximum| maximum.points)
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

fn too_large(what: &str) -> RosterError {
    let limit = MAX_BYTES >> 20;
    RosterError::in_file(format!(
        "{what} is larger than the limit of {limit} MB; save only the class list"
    ))
}

/// A name that was typed on a command line, spelled as a roster's would be.
pub fn typed(name: &str) -> String {
    grid::tidy(name)
}

/// Reads a roster from the bytes of a file, which errors call `file`. `adapt` applies what is
/// particular to the course systems.
pub(crate) fn read(
    file: &str,
    bytes: &[u8],
    keys: Keys<'_>,
    adapt: fn(&mut Grid),
) -> Result<Roster, FileError> {
    read_bytes(bytes, keys, adapt).map_err(|error| FileError::new(file, error.line, &error.message))
}

/// Reads another table that has a row for each student, as a roster would be read. Also gives a note on its encoding or sheet.
pub(crate) fn read_table(
    file: &str,
    bytes: &[u8],
    adapt: fn(&mut Grid),
) -> Result<(Grid, Option<String>), FileError> {
    read_grid(bytes, Keys::default(), adapt)
        .map_err(|error| FileError::new(file, error.line, &error.message))
}

fn read_grid(
    bytes: &[u8],
    keys: Keys<'_>,
    adapt: fn(&mut Grid),
) -> Result<(Grid, Option<String>), RosterError> {
    if bytes.len() > MAX_BYTES {
        return Err(too_large("it"));
    }
    let (mut grid, source) = if bytes.starts_with(b"PK\x03\x04") {
        workbook::read(bytes, keys.name_column).map(|(grid, sheet)| (grid, Some(sheet)))?
    } else {
        let decoded = decode(bytes, keys.find_encoding().map_err(RosterError::in_file)?);
        refuse_other_formats(bytes, &decoded.text)?;
        (Grid::of_text(&decoded.text, keys.name_column)?, note_on_encoding(&decoded, keys))
    };
    if grid.header.len() > MAX_COLUMNS {
        return Err(RosterError::in_file(format!(
            "the file has more than the limit of {MAX_COLUMNS} columns"
        )));
    }
    skip_decorations(&mut grid);
    adapt(&mut grid);
    if let Some(refusal) = grid.refusal {
        return Err(refusal);
    }
    skip_labelled_rows(&mut grid);
    Ok((grid, source))
}

fn read_bytes(bytes: &[u8], keys: Keys<'_>, adapt: fn(&mut Grid)) -> Result<Roster, RosterError> {
    let (mut grid, source) = read_grid(bytes, keys, adapt)?;
    grid.skipped.sort_by_key(|(line, _)| line.number);
    let (mut notes, mut warnings) = (Vec::new(), Vec::from_iter(source.as_deref().map(printable)));
    for (Line { number, cells }, meaning) in &grid.skipped {
        let note = format!("line {number}: {:?} is treated as {meaning}", excerpt(cells));
        if !meaning.starts_with(ABOUT_ASSIGNMENTS) {
            warnings.push(note.clone());
        }
        notes.push(note);
    }
    let mut people = people(&grid, keys)?;
    let extras: Vec<&Extra> = people.iter().map(|person| &person.extra[..]).collect();
    let contact = contact_columns(&extras, keys).map_err(RosterError::in_file)?;
    let namesakes = number_namesakes(&mut people, &grid.rows, &contact)?;
    warnings.extend_from_slice(&namesakes);
    notes.extend(namesakes);
    let summary = source.into_iter().chain(summary(&grid, &people, &contact));
    let summary = summary.map(|line| printable(&line)).collect();
    Ok(Roster { people, summary, notes, warnings, maxima: grid.maxima })
}

/// Names a file that is not a table in plain text. Student systems often save a web page as `.xls`.
fn refuse_other_formats(bytes: &[u8], text: &str) -> Result<(), RosterError> {
    let text = text.trim_start().to_ascii_lowercase();
    let has_html = ["<html", "<table", "<!doctype html"].iter().any(|tag| text.contains(tag));
    let format = match bytes {
        [0xd0, 0xcf, 0x11, 0xe0, ..] => "a binary .xls workbook, or one with a password",
        _ if text.starts_with("%pdf-") => "a PDF",
        _ if text.starts_with("{\\rtf") => "rich text (RTF)",
        _ if text.contains('\0') => {
            "binary, or UTF-16 with no byte-order mark (then set `encoding = \"utf-16le\"` or \"utf-16be\")"
        }
        _ if text.starts_with("<?xml") && !text.contains("<html") => "XML, despite its file name",
        _ if has_html && (text.starts_with('<') || text.starts_with("mime-version:")) => {
            "a web page (HTML), despite its file name"
        }
        _ => return Ok(()),
    };
    let fix = "open it in a spreadsheet, and save it as .xlsx or CSV";
    Err(RosterError::in_file(format!("this is {format}; {fix}")))
}

/// An older encoding reads any bytes without an error, so the words that depend on it are shown.
fn note_on_encoding(decoded: &Decoded, keys: Keys<'_>) -> Option<String> {
    let name = decoded.encoding.name();
    if decoded.is_unicode() {
        return (name != "UTF-8").then(|| format!("read as {name}"));
    }
    let words = decoded.text.split(|c: char| c.is_ascii() && !c.is_ascii_alphabetic());
    let words = words.filter(|word| !word.is_ascii()).take(8);
    let words = quoted(words.map(|word| word.chars().take(30).collect::<String>()), ", ");
    Some(match keys.encoding {
        Some(_) => format!("read as {name}, as set by `encoding`; check {words}"),
        None => format!(
            "not UTF-8, so read as {name}, which is a guess; check {words} (set `encoding` to \
             change this)"
        ),
    })
}

/// Skips the rows that grade books add below the header, with a label in place of a name.
fn skip_labelled_rows(grid: &mut Grid) {
    let header = &grid.header;
    let id_columns: Vec<usize> = (0..header.len()).filter(|&at| is_id(&header[at])).collect();
    let has_email = header.iter().any(|heading| kind(heading) == Some(Kind::Email));
    // Only where students have more than a name can a row with a label be told from them.
    if has_email || !id_columns.is_empty() || grid.name_columns.len() > 1 {
        grid.skip(ABOUT_ASSIGNMENTS, |grid, line| {
            let label = label(grid, line);
            LABELS.split(' ').any(|known| known == label)
                && !line.cells.iter().any(|cell| is_address(cell))
                && id_columns.iter().all(|&column| line.cell(column).is_empty())
        });
    }
}

/// Skips a repeated header, totals, and lines that only divide the table.
fn skip_decorations(grid: &mut Grid) {
    grid.skip("a repeated header", |grid, line| line.cells == grid.header);
    grid.skip("a total", |grid, line| {
        matches!(
            label(grid, line).trim_end_matches(|c: char| c.is_ascii_digit()),
            "total" | "totals"
        )
    });
    grid.skip("a dividing line", |_, line| {
        let text = line.cells.concat();
        text.len() >= 3 && text.chars().all(|c| "-=_*`~|: ".contains(c))
    });
}

/// A row's name, or else its first cell, which `name_column` need not be.
fn label(grid: &Grid, line: &Line) -> String {
    let name = plain(&grid.name(line));
    if name.is_empty() { plain(line.cell(0)) } else { name }
}

fn people(grid: &Grid, keys: Keys<'_>) -> Result<Vec<Person>, RosterError> {
    if grid.rows.is_empty() {
        return Err(RosterError::in_file("the file lists no students"));
    }
    if let Some(line) = grid.rows.get(MAX_ENTRANTS) {
        let why = format!(
            "a tournament can have at most {MAX_ENTRANTS} entrants, and this row is over that limit"
        );
        return Err(RosterError::at(line.number, why));
    }
    let columns = extra_columns(grid, keys);
    let mut people = Vec::new();
    for line in &grid.rows {
        let extra =
            columns.iter().map(|(at, heading)| (heading.clone(), line.cell(*at).to_owned()));
        people.push(Person { name: checked_name(grid, line)?, extra: extra.collect() });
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
            "this row has {counts}; give every column a heading, and put quotes around a name \
             that has a comma"
        ));
    }
    if name.is_empty() {
        return refuse("this row has no name; give it one, or remove it");
    }
    if name.contains('\u{fffd}') {
        return refuse(&format!(
            "{name:?} has a character that could not be read; type the name again and save the \
             file as CSV UTF-8, or set `encoding`"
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

/// Numbers the students who have the same name, and gives a note for each. What tells them apart is
/// for the admin alone, so it is not put in the name. `lines` has each person's row.
fn number_namesakes(
    people: &mut [Person],
    lines: &[Line],
    contact: &ContactColumns,
) -> Result<Vec<String>, RosterError> {
    let mut by_name: HashMap<String, Vec<usize>> = HashMap::new();
    for (row, person) in people.iter().enumerate() {
        by_name.entry(fold(&person.name)).or_default().push(row);
    }
    let mut groups: Vec<&Vec<usize>> = by_name.values().filter(|rows| rows.len() > 1).collect();
    groups.sort();
    let mut notes = Vec::new();
    for rows in groups {
        for (place, &row) in rows.iter().enumerate() {
            let line = lines[row].number;
            let is_same = |&&earlier: &&usize| !differ(&people[earlier], &people[row], contact);
            if let Some(&earlier) = rows[..place].iter().find(is_same) {
                let both = format!(
                    "{:?} is on lines {} and {line}",
                    people[row].name, lines[earlier].number
                );
                let fix = "remove one, add an ID or e-mail column that tells them apart, set \
                     `id_column` to such a column, or set `name_column` to the parts of a name";
                return Err(RosterError::at(line, format!("{both}; {fix}")));
            }
            let name = format!("{} ({})", people[row].name, place + 1);
            let refuse = |why| {
                RosterError::at(
                    line,
                    format!("students with the same name are numbered, and {why}"),
                )
            };
            names::check(&name).map_err(|why| refuse(why.to_string()))?;
            if by_name.contains_key(&fold(&name)) {
                return Err(refuse(format!("{name:?} is taken")));
            }
            notes.push(format!(
                "line {line}: another student has the same name, so this one plays as {name:?}"
            ));
            people[row].name = name;
        }
    }
    Ok(notes)
}

/// Whether an id or the e-mail address tells two people apart.
fn differ(one: &Person, other: &Person, contact: &ContactColumns) -> bool {
    contact.headings().any(|heading| {
        let ours = value_under(&one.extra, heading);
        let theirs = value_under(&other.extra, heading);
        !ours.is_empty() && !theirs.is_empty() && !ours.eq_ignore_ascii_case(theirs)
    })
}

/// The lines about the columns and the first entrants.
fn summary(grid: &Grid, people: &[Person], contact: &ContactColumns) -> Vec<String> {
    let names = match &grid.header[..] {
        [only] if only.is_empty() => "each line, as there is no header".to_owned(),
        header => quoted(grid.name_columns.iter().map(|&column| &header[column]), " + "),
    };
    let rows: Vec<&Extra> = people.iter().map(|person| &person.extra[..]).collect();
    let mut others = all_headings(rows.iter().copied());
    others.retain(|&heading| {
        contact.email.as_deref() != Some(heading) && Column::of(&rows, heading).holds_addresses()
    });
    let mut lines = vec![
        format!("names from {names} (set `name_column` to change this)"),
        describe_columns("e-mail", contact.email.as_slice(), "email_column", &others),
        describe_columns("ids", &contact.ids, "id_column", &[]),
    ];
    if people.iter().all(|person| is_address(&person.name)) {
        lines.push(
            "the names are e-mail addresses, which the public pages will show unless you set \
             `anonymous = true`"
                .into(),
        );
    }
    let first: Vec<String> =
        people.iter().take(SHOWN).map(|person| describe(person, contact)).collect();
    let more = if people.len() > SHOWN { ", ..." } else { "" };
    lines.push(format!("{}: {}{more}", counted(people.len(), "entrant"), first.join(", ")));
    lines
}

/// Says which columns give `what`, and which `key` chooses among the `others` that could.
fn describe_columns(what: &str, headings: &[String], key: &str, others: &[&str]) -> String {
    let example = match others {
        [] => String::new(),
        _ => format!(", for example to {}", quoted(others.to_vec(), " or ")),
    };
    let source = match headings {
        [] => format!("no column is used for {what}, which is fine"),
        _ => format!("{what} from {}", quoted(headings, ", ")),
    };
    format!("{source} (set `{key}` to change this{example})")
}

fn describe(person: &Person, contact: &ContactColumns) -> String {
    let values = contact.headings().map(|heading| value_under(&person.extra, heading));
    let values: Vec<&str> = values.filter(|value| !value.is_empty()).collect();
    if values.is_empty() {
        return format!("{:?}", person.name);
    }
    format!("{:?} ({})", person.name, values.join(", "))
}
