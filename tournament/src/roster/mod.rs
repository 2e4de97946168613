//! Reads a class list, as spreadsheets and course systems save it.

pub(crate) mod columns;
mod grid;

use std::collections::HashMap;

use turnstone_protocol::names::{self, BOT_PREFIX};

use self::columns::{Kind, kind, plain};
use self::grid::{Grid, Line};
use crate::Person;
use crate::text_file::{FileError, decode};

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

#[derive(Debug, Default)]
pub struct Roster {
    pub people: Vec<Person>,
    /// What was passed over or changed, for the instructor to check.
    pub notes: Vec<String>,
}

/// Reads a roster from the bytes of a file, which errors call `file`.
/// `name_column` is the heading of the names, if it is not a usual one.
pub fn read(file: &str, bytes: &[u8], name_column: Option<&str>) -> Result<Roster, FileError> {
    let roster = if bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"\xd0\xcf\x11\xe0") {
        Err(RosterError::in_file("this is a workbook; save it as CSV"))
    } else {
        grid::read(&decode(bytes), name_column).and_then(|grid| people(&grid))
    };
    roster.map_err(|error| FileError::new(file, error.line, &error.message))
}

/// A name that was typed on a command line, spelled as a roster's would be.
pub fn typed(name: &str) -> String {
    grid::tidy(name)
}

fn people(grid: &Grid) -> Result<Roster, RosterError> {
    let name = |line: &Line| {
        let parts = grid.name_columns.iter().filter_map(|&column| line.cells.get(column));
        parts.map(String::as_str).collect::<Vec<_>>().join(" ").trim().to_owned()
    };
    // In a Canvas grade book, the students begin after this row.
    let points = grid.rows.iter().take(3).position(|line| plain(&name(line)) == "pointspossible");
    let is_canvas =
        points.is_some() || grid.header.iter().any(|heading| plain(heading) == "sisuserid");
    let headings = headings(grid);
    let mut roster = Roster::default();
    let mut numbers = Vec::new();
    // In a plain list, a team called "First" reads as a header, and those above it as a title.
    for Line { number, cells } in &grid.title {
        let row = cells.join(" ");
        let header = grid.header.join(" ");
        roster.notes.push(format!(
            "line {number}: {row:?} is taken for a title, above the header {header:?}"
        ));
    }
    for line in &grid.rows[points.map_or(0, |row| row + 1)..] {
        let name = name(line);
        let blame = |why: String| RosterError::at(line.number, why);
        let word = plain(&name);
        let is_test = is_canvas && ["studenttest", "teststudent"].contains(&word.as_str());
        let is_total =
            ["total", "totals"].contains(&word.trim_end_matches(|c: char| c.is_ascii_digit()));
        if is_test || is_total || line.cells == grid.header {
            roster.notes.push(format!("line {}: {name:?} is taken for no entrant", line.number));
            continue;
        }
        if line.cells.len() > grid.header.len() {
            let counts =
                format!("{} cells, and the header has {}", line.cells.len(), grid.header.len());
            return Err(blame(format!(
                "this row has {counts}; head every column, and quote a name that has a comma"
            )));
        }
        if name.is_empty() {
            return Err(blame("this row has no name; give it one, or remove it".to_owned()));
        }
        if name.contains('\u{fffd}') {
            return Err(blame(format!("{name:?} has lost a letter; save the file as CSV UTF-8")));
        }
        if name.starts_with(BOT_PREFIX) { names::check(&name) } else { names::check_agent(&name) }
            .map_err(|why| RosterError::at(line.number, why))?;
        let cell = |(column, heading): &(usize, String)| {
            (heading.clone(), line.cells.get(*column).cloned().unwrap_or_default())
        };
        roster.people.push(Person { name, extra: headings.iter().map(cell).collect() });
        numbers.push(line.number);
    }
    if roster.people.is_empty() {
        return Err(RosterError::in_file("it names nobody"));
    }
    number_namesakes(&mut roster, &numbers)?;
    Ok(roster)
}

/// The columns that come back in the export, each under a heading of its own.
fn headings(grid: &Grid) -> Vec<(usize, String)> {
    let mut headings: Vec<(usize, String)> = Vec::new();
    for (column, heading) in
        grid.header.iter().enumerate().filter(|(column, _)| grid.name_columns != [*column])
    {
        let is_used = grid
            .rows
            .iter()
            .any(|line| line.cells.get(column).is_some_and(|cell| !cell.is_empty()));
        if !heading.is_empty() && headings.iter().all(|(_, other)| other != heading) {
            headings.push((column, heading.clone()));
        } else if is_used {
            headings.push((column, format!("{heading} column {}", column + 1).trim().to_owned()));
        }
    }
    headings
}

/// Numbers namesakes. What tells them apart is the admin's alone, so it is not put in the name.
fn number_namesakes(roster: &mut Roster, lines: &[usize]) -> Result<(), RosterError> {
    let mut by_name: HashMap<String, Vec<usize>> = HashMap::new();
    for (row, person) in roster.people.iter().enumerate() {
        by_name.entry(names::fold(&person.name)).or_default().push(row);
    }
    let mut groups: Vec<&Vec<usize>> = by_name.values().filter(|rows| rows.len() > 1).collect();
    groups.sort();
    for rows in groups {
        for (place, &row) in rows.iter().enumerate() {
            let is_same =
                |&&earlier: &&usize| !differ(&roster.people[earlier], &roster.people[row]);
            if let Some(&earlier) = rows[..place].iter().find(is_same) {
                let name = &roster.people[row].name;
                let (first, second) = (lines[earlier], lines[row]);
                let mend = "remove one, or add an ID or e-mail column that tells them apart";
                return Err(RosterError::at(
                    second,
                    format!("{name:?} is on lines {first} and {second}; {mend}"),
                ));
            }
        }
        for (number, &row) in (1..).zip(rows) {
            let name = format!("{} ({number})", roster.people[row].name);
            let refuse = |why: String| {
                RosterError::at(lines[row], format!("namesakes are numbered, and {why}"))
            };
            names::check(&name).map_err(|why| refuse(why.to_string()))?;
            if by_name.contains_key(&names::fold(&name)) {
                return Err(refuse(format!("{name:?} is taken")));
            }
            roster
                .notes
                .push(format!("line {}: has a namesake, so it plays as {name:?}", lines[row]));
            roster.people[row].name = name;
        }
    }
    Ok(())
}

/// Whether an ID or e-mail column tells two people apart.
fn differ(one: &Person, other: &Person) -> bool {
    one.extra.iter().zip(&other.extra).any(|((heading, ours), (_, theirs))| {
        let identifies = matches!(kind(heading), Some(Kind::Id | Kind::Email));
        identifies && !ours.is_empty() && !theirs.is_empty() && !ours.eq_ignore_ascii_case(theirs)
    })
}
