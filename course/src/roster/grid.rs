//! A roster as rows of cells under a header. A text file is CSV with any usual delimiter, or a plain list.

use std::cmp::Reverse;
use std::io::{Cursor, SeekFrom};

use turnstone_tournament::roster::columns::{Kind, kind, name_columns};
use turnstone_tournament::roster::contact::is_address;
use unicode_normalization::UnicodeNormalization;

use super::RosterError;

/// The header must be among this many rows.
const TITLE_ROWS: usize = 20;

/// A row that is not empty.
pub(crate) struct Line {
    pub(crate) number: usize,
    /// The row's cells, without any empty ones at its end.
    pub(crate) cells: Vec<String>,
}

impl Line {
    pub(crate) fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }
}

#[derive(Default)]
pub(crate) struct Grid {
    /// The headings. A plain list of names has one, which is empty.
    pub(crate) header: Vec<String>,
    header_line: usize,
    /// Empty if no heading is known to be that of names.
    pub(crate) name_columns: Vec<usize>,
    pub(crate) rows: Vec<Line>,
    /// The rows that are not students, each with what it is taken for.
    pub(crate) skipped: Vec<(Line, String)>,
    pub(crate) maxima: Vec<Maximum>,
    /// Whether `name_column` chose the names, which no course system then changes.
    is_named_by_key: bool,
    /// Why a table that has no known heading for names is refused, unless a course system names its rows.
    pub(super) refusal: Option<RosterError>,
}

/// The most points that a column of a grade book takes.
#[derive(Debug)]
pub(crate) struct Maximum {
    /// What `grade_column` may call the column. A sheet that is for one assignment alone gives no names.
    pub(crate) names: Vec<String>,
    pub(crate) points: f64,
}

impl Grid {
    /// Tries each delimiter, and takes the one that gives the row that is most like a header.
    pub(super) fn of_text(text: &str, name_column: Option<&[String]>) -> Result<Self, RosterError> {
        // Of two that are as good, the later is taken.
        let tables = b"|\t;,".iter().map(|&delimiter| rows_of(&mut reader_for(delimiter), text));
        let rows = tables.max_by_key(|rows| {
            let mut widths = rows.iter().take(TITLE_ROWS).map(|line| line.cells.len());
            (find_header(rows, name_column), widths.next(), widths.max())
        });
        let rows = rows.unwrap_or_default();
        let mut grid = Self::new(rows, name_column, |_| list(text, 0))?;
        if let ([_], Some(first), None) = (&grid.header[..], grid.rows.first(), &grid.refusal) {
            grid.rows = list(text, first.number)?;
        }
        // A quote that is never closed swallows the rest of the file into the last cell.
        let has_odd_quote = text.matches('"').count() % 2 == 1;
        let is_open =
            |line: &&Line| has_odd_quote && line.cells.iter().any(|cell| cell.contains('\n'));
        match grid.rows.iter().find(is_open) {
            Some(line) => {
                Err(RosterError::at(line.number, "a quote opens here, and is not closed"))
            }
            None => Ok(grid),
        }
    }

    /// Divides `rows` at their header. If they have none, `as_list` gives them with one cell each.
    pub(super) fn new(
        rows: Vec<Line>,
        name_column: Option<&[String]>,
        as_list: impl FnOnce(&[Line]) -> Result<Vec<Line>, RosterError>,
    ) -> Result<Self, RosterError> {
        if let Some(header) = find_header(&rows, name_column) {
            let grid = Self::divided_at(rows, header.row.0);
            let name_columns = name_columns(&grid.header, name_column).unwrap_or_default();
            return Ok(Self { name_columns, is_named_by_key: name_column.is_some(), ..grid });
        }
        if let Some(asked) = name_column {
            let asked = quoted(asked, " and ");
            let why = format!("no row has the heading {asked}, which is set in `name_column`");
            return Err(RosterError::in_file(why));
        }
        let rows = match as_list(&rows) {
            Ok(names) => names,
            Err(refusal) => {
                let header_row = rows.iter().position(|line| line.cells.len() > 1).unwrap_or(0);
                let grid = Self::divided_at(rows, header_row);
                return Ok(Self { name_columns: Vec::new(), refusal: Some(refusal), ..grid });
            }
        };
        if let Some(row) = heading_of_list(&rows) {
            return Ok(Self::divided_at(rows, row));
        }
        refuse_titles(&rows)?;
        Ok(Self { header: vec![String::new()], name_columns: vec![0], rows, ..Self::default() })
    }

    fn divided_at(mut rows: Vec<Line>, header_row: usize) -> Self {
        let mut title: Vec<Line> = rows.drain(..rows.len().min(header_row + 1)).collect();
        let (header_line, header) =
            title.pop().map(|line| (line.number, line.cells)).unwrap_or_default();
        // In a plain list, a team called "First" reads as a header, and those above it as a title.
        let meaning = format!("a title, above the header {:?}", excerpt(&header));
        let skipped = title.into_iter().map(|line| (line, meaning.clone())).collect();
        Self { header, name_columns: vec![0], header_line, rows, skipped, ..Self::default() }
    }

    /// The name in one of the rows.
    pub(crate) fn name(&self, line: &Line) -> String {
        let parts = self.name_columns.iter().map(|&column| line.cell(column));
        parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
    }

    /// Takes the names from these columns, unless `name_column` has chosen others.
    pub(crate) fn name_by(&mut self, columns: &[usize]) {
        if !self.is_named_by_key {
            self.name_columns = columns.to_vec();
            self.refusal = None;
        }
    }

    /// Adds a column at the right, whose cells follow from the others.
    pub(crate) fn add_column(&mut self, heading: &str, cell: impl Fn(&Line) -> String) {
        let column = self.header.len();
        self.header.push(heading.to_owned());
        for line in &mut self.rows {
            let cell = cell(line);
            line.cells.resize(line.cells.len().max(column), String::new());
            line.cells.insert(column, cell);
        }
    }

    /// Gives a header to a table that has none, so that what was taken for one is its first row.
    pub(crate) fn supply_header(&mut self, headings: &[&str]) {
        let header = headings.iter().map(|&heading| heading.to_owned()).collect();
        let cells = std::mem::replace(&mut self.header, header);
        self.rows.insert(0, Line { number: self.header_line, cells });
    }

    /// Takes out the rows that are not students. `meaning` is what they are instead.
    pub(crate) fn skip(&mut self, meaning: &str, is_skipped: impl Fn(&Self, &Line) -> bool) {
        for line in std::mem::take(&mut self.rows) {
            if is_skipped(self, &line) {
                self.skipped.push((line, format!("{meaning}, not a student")));
            } else {
                self.rows.push(line);
            }
        }
    }
}

/// The start of a row, short enough for a note.
pub(super) fn excerpt(cells: &[String]) -> String {
    let row = tidy(&cells.join(" "));
    match row.char_indices().nth(60) {
        Some((end, _)) => format!("{}...", &row[..end]),
        None => row,
    }
}

pub(super) fn quoted(texts: impl IntoIterator<Item: AsRef<str>>, separator: &str) -> String {
    let quoted: Vec<String> =
        texts.into_iter().map(|text| format!("{:?}", text.as_ref())).collect();
    quoted.join(separator)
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

/// A row that could be the header. Of two, the greater is the likelier.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Header {
    known_headings: usize,
    filled_cells: usize,
    row: Reverse<usize>,
}

/// The row that is most like a header, among those that have a column of names.
fn find_header(rows: &[Line], name_column: Option<&[String]>) -> Option<Header> {
    let top = rows.iter().take(TITLE_ROWS).enumerate();
    top.filter(|(_, line)| name_columns(&line.cells, name_column).is_some())
        .map(|(row, Line { cells, .. })| Header {
            known_headings: cells.iter().filter(|cell| kind(cell).is_some()).count(),
            filled_cells: cells.iter().filter(|cell| !cell.is_empty()).count(),
            row: Reverse(row),
        })
        .max()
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
        line.cell(0).starts_with(['#', '`'])
            || words.any(|word| {
                ["roster", "class", "list", "report", "export", "exported"].contains(&word.as_str())
            })
    };
    let Some(line) = names.iter().take(3).find(is_title) else { return Ok(()) };
    let fix = "remove it, or put a row with `name` above the names";
    Err(RosterError::at(line.number, format!("{:?} may be a title; {fix}", line.cell(0))))
}

/// The refusal of a table in which no header was found.
pub(super) fn no_header(line: usize) -> RosterError {
    let why = "this row has several columns, but the file has no header row; put `name` above the \
         names, or set `name_column` to their heading or to a list of headings";
    RosterError::at(line, why)
}

/// Building a reader takes far longer than reading a line with it, so one serves for many texts.
type Reader<'a> = csv::Reader<Cursor<&'a str>>;

fn reader_for<'a>(delimiter: u8) -> Reader<'a> {
    csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(Cursor::new(""))
}

/// The rows that are not empty.
fn rows_of<'a>(reader: &mut Reader<'a>, text: &'a str) -> Vec<Line> {
    *reader.get_mut() = Cursor::new(text);
    reader.seek_raw(SeekFrom::Start(0), csv::Position::new()).expect("it reads from memory");
    let mut lines = Vec::new();
    let mut seen = 0;
    let mut number = 1;
    for record in reader.records().flatten() {
        // A record's position is before any blank lines that lead up to it.
        let before = record.position().map_or(0, |position| position.byte() as usize);
        let start =
            before + text.as_bytes()[before..].iter().take_while(|&&byte| byte == b'\n').count();
        number += text.as_bytes()[seen..start].iter().filter(|&&byte| byte == b'\n').count();
        seen = start;
        let mut cells: Vec<String> = record.iter().map(tidy).collect();
        cells.truncate(cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1));
        if !cells.is_empty() {
            lines.push(Line { number, cells });
        }
    }
    lines
}

/// One name on each line, from line `from`. "Last, First" is a name, with or without quotes.
fn list(text: &str, from: usize) -> Result<Vec<Line>, RosterError> {
    let mut names = Vec::new();
    let mut reader = reader_for(b',');
    for (number, line) in (1..).zip(text.lines()).filter(|(number, _)| *number >= from) {
        let line = line.trim_matches(|c: char| ",;".contains(c) || c.is_whitespace());
        let Some(Line { cells, .. }) = rows_of(&mut reader, line).pop() else { continue };
        let is_one_name = line.contains(", ")
            && !line.contains(|c: char| "@\"".contains(c) || c.is_ascii_digit());
        let has_columns = !line.starts_with('"') && line.contains([';', '\t']);
        names.push(match cells.len() {
            1 if !has_columns => Line { number, cells },
            2 if !has_columns && is_one_name => Line { number, cells: vec![tidy(line)] },
            _ => return Err(no_header(number)),
        });
    }
    Ok(names)
}
