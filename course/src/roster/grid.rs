//! A roster as rows of cells, and the search for its header.

use std::cmp::Reverse;

use unicode_normalization::UnicodeNormalization;

use super::RosterError;
use turnstone_tournament::roster::columns::{Kind, kind, name_columns};
use turnstone_tournament::roster::contact::is_address;

/// The header must be among this many rows.
const TITLE_ROWS: usize = 20;

/// A row that is not empty.
pub(super) struct Line {
    pub(super) number: usize,
    /// The row's cells, without any empty ones at its end.
    pub(super) cells: Vec<String>,
}

impl Line {
    pub(super) fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }
}

pub(super) struct Grid {
    /// The headings. A plain list of names has one, which is empty.
    pub(super) header: Vec<String>,
    pub(super) name_columns: Vec<usize>,
    pub(super) rows: Vec<Line>,
    /// The rows above the header.
    pub(super) title: Vec<Line>,
}

/// A row that could be the header. Of two, the greater is the likelier.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Header {
    known_headings: usize,
    filled_cells: usize,
    row: Reverse<usize>,
}

/// One spelling of a cell: composed accents, plain single spaces, and nothing invisible.
pub(super) fn tidy(cell: &str) -> String {
    let visible: String =
        cell.nfc().filter(|c| !"\u{feff}\u{200b}\u{200e}\u{200f}\u{1a}".contains(*c)).collect();
    let words: Vec<&str> = visible
        .split(|c: char| c.is_whitespace() && c != '\n')
        .filter(|word| !word.is_empty())
        .collect();
    let text = words.join(" ");
    let text = text.trim();
    // After a space, the quotes were not taken for quotes.
    let unquoted = text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    unquoted
        .filter(|inner| cell.starts_with(' ') && !inner.contains('"'))
        .unwrap_or(text)
        .to_owned()
}

/// The row that is most like a header, among those that have a column of names.
pub(super) fn find_header(rows: &[Line], name_column: Option<&[String]>) -> Option<Header> {
    let top = rows.iter().take(TITLE_ROWS).enumerate();
    top.filter(|(_, line)| name_columns(&line.cells, name_column).is_some())
        .map(|(row, Line { cells, .. })| Header {
            known_headings: cells.iter().filter(|cell| kind(cell).is_some()).count(),
            filled_cells: cells.iter().filter(|cell| !cell.is_empty()).count(),
            row: Reverse(row),
        })
        .max()
}

impl Grid {
    /// `rows`, divided at the header that [`find_header`] found in them.
    pub(super) fn with_header(
        rows: Vec<Line>,
        header: &Header,
        name_column: Option<&[String]>,
    ) -> Self {
        let grid = Self::divided_at(rows, header.row.0);
        Self { name_columns: name_columns(&grid.header, name_column).unwrap_or_default(), ..grid }
    }

    /// Rows of one cell each, none of which is a heading for names.
    pub(super) fn of_list(rows: Vec<Line>) -> Result<Self, RosterError> {
        if let Some(row) = heading_of_list(&rows) {
            return Ok(Self::divided_at(rows, row));
        }
        refuse_titles(&rows)?;
        Ok(Self { header: vec![String::new()], name_columns: vec![0], rows, title: Vec::new() })
    }

    fn divided_at(mut rows: Vec<Line>, header_row: usize) -> Self {
        let mut title: Vec<Line> = rows.drain(..=header_row).collect();
        let header = title.pop().map(|line| line.cells).unwrap_or_default();
        Self { header, name_columns: vec![0], rows, title }
    }

    /// The name in one of the rows.
    pub(super) fn name(&self, line: &Line) -> String {
        let parts = self.name_columns.iter().map(|&column| line.cell(column));
        parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
    }
}

/// The row that heads a list of addresses or of ids.
fn heading_of_list(rows: &[Line]) -> Option<usize> {
    if kind(rows.first()?.cell(0)) == Some(Kind::Id) {
        return Some(0);
    }
    let first_address = rows.iter().take(TITLE_ROWS).position(|line| is_address(line.cell(0)))?;
    let above = first_address.checked_sub(1)?;
    let rest = &rows[first_address..];
    // A heading in another language is the one row that is not an address.
    let is_odd_one_out =
        above == 0 && rest.len() > 1 && rest.iter().all(|line| is_address(line.cell(0)));
    (is_odd_one_out || kind(rows[above].cell(0)) == Some(Kind::Email)).then_some(above)
}

/// With no header, nothing tells a title from a name, so what looks like one is refused.
fn refuse_titles(names: &[Line]) -> Result<(), RosterError> {
    let is_title = |line: &&Line| {
        let mut words = line.cell(0).split(|c: char| !c.is_alphabetic()).map(str::to_lowercase);
        line.cell(0).starts_with('#')
            || words.any(|word| {
                ["roster", "class", "list", "report", "export", "exported"].contains(&word.as_str())
            })
    };
    let Some(line) = names.iter().take(3).find(is_title) else { return Ok(()) };
    let mend = "remove it, or put a row with `name` above the names";
    Err(RosterError::at(line.number, format!("{:?} may be a title; {mend}", line.cell(0))))
}

/// The refusal of a table in which no header was found.
pub(super) fn no_header(line: usize) -> RosterError {
    let why = "this row has several columns, and no header row names them; put `name` above the \
               names, or set `name_column` to their heading, or to a list of headings";
    RosterError::at(line, why)
}

/// The refusal of a roster that lacks the headings of `name_column`.
pub(super) fn no_such_header(asked: &[String]) -> RosterError {
    let asked: Vec<String> = asked.iter().map(|heading| format!("{heading:?}")).collect();
    let asked = asked.join(" and ");
    RosterError::in_file(format!("no row has the heading {asked}, which `name_column` asks for"))
}
