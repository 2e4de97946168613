//! Reads a class list, as spreadsheets and course systems save it.

pub(crate) mod columns;
mod grid;

use std::collections::HashMap;

use turnstone_protocol::names::{self, BOT_PREFIX};

use self::columns::{Kind, kind, plain};
use self::grid::{Grid, Line};
use crate::Person;
use crate::text_file::{FileError, decode};

/// A line, if there is one to blame, and what is wrong.
type RosterError = (Option<usize>, String);

#[derive(Debug, Default)]
pub struct Roster {
    pub people: Vec<Person>,
    /// What was passed over or changed, for the instructor to check.
    pub notes: Vec<String>,
}

/// `file` names the file in errors. `name_column` is the heading of the names, if it is not a usual one.
pub fn read(file: &str, bytes: &[u8], name_column: Option<&str>) -> Result<Roster, FileError> {
    let roster = if bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"\xd0\xcf\x11\xe0") {
        Err((None, "this is a workbook; save it as CSV".to_owned()))
    } else {
        grid::read(&decode(bytes), name_column).and_then(|grid| people(&grid))
    };
    roster.map_err(|(line, why)| FileError::new(file, line, &why))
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
    let (mut roster, mut numbers) = (Roster::default(), Vec::new());
    // In a plain list, a team called "First" reads as a header, and those above it as a title.
    for Line { number, cells } in &grid.title {
        let (row, header) = (cells.join(" "), grid.header.join(" "));
        roster.notes.push(format!(
            "line {number}: {row:?} is taken for a title, above the header {header:?}"
        ));
    }
    for line in &grid.rows[points.map_or(0, |row| row + 1)..] {
        let (name, blame) = (name(line), |why: String| (Some(line.number), why));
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
            .map_err(blame)?;
        let cell = |(column, heading): &(usize, String)| {
            (heading.clone(), line.cells.get(*column).cloned().unwrap_or_default())
        };
        roster.people.push(Person { name, extra: headings.iter().map(cell).collect() });
        numbers.push(line.number);
    }
    if roster.people.is_empty() {
        return Err((None, "it names nobody".to_owned()));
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
                let (name, first, second) = (&roster.people[row].name, lines[earlier], lines[row]);
                let mend = "remove one, or add an ID or e-mail column that tells them apart";
                return Err((
                    Some(second),
                    format!("{name:?} is on lines {first} and {second}; {mend}"),
                ));
            }
        }
        for (number, &row) in (1..).zip(rows) {
            let name = format!("{} ({number})", roster.people[row].name);
            let is_taken = by_name.contains_key(&names::fold(&name));
            let usable = names::check(&name).and(if is_taken {
                Err(format!("{name:?} is taken"))
            } else {
                Ok(())
            });
            usable
                .map_err(|why| (Some(lines[row]), format!("namesakes are numbered, and {why}")))?;
            roster
                .notes
                .push(format!("line {}: has a namesake, so it plays as {name:?}", lines[row]));
            roster.people[row].name = name;
        }
    }
    Ok(())
}

fn differ(one: &Person, other: &Person) -> bool {
    one.extra.iter().zip(&other.extra).any(|((heading, ours), (_, theirs))| {
        let identifies = matches!(kind(heading), Some(Kind::Id | Kind::Email));
        identifies && !ours.is_empty() && !theirs.is_empty() && !ours.eq_ignore_ascii_case(theirs)
    })
}
