//! Turns a roster's text into rows of cells, and finds its header.

use unicode_normalization::UnicodeNormalization;

use super::RosterError;
use super::columns::{kind, name_columns};

/// The header must be among this many rows.
const TITLE_ROWS: usize = 20;

pub(super) struct Line {
    pub(super) number: usize,
    /// The row's cells, without any empty ones at its end.
    pub(super) cells: Vec<String>,
}

pub(super) struct Grid {
    pub(super) header: Vec<String>,
    pub(super) name_columns: Vec<usize>,
    pub(super) rows: Vec<Line>,
    /// The rows above the header.
    pub(super) title: Vec<Line>,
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

/// The rows that are not empty.
fn split(text: &str, delimiter: u8) -> Vec<Line> {
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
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
        // A table that is copied from a chat comes between two Markdown code fences.
        cells.pop_if(|last| last.starts_with("```"));
        if !cells.is_empty() {
            lines.push(Line { number, cells });
        }
    }
    lines
}

/// Tries each delimiter, and takes the one that gives the row that is most like a header.
pub(super) fn read(text: &str, name_column: Option<&str>) -> Result<Grid, RosterError> {
    let mut best: Option<(_, Grid)> = None;
    for delimiter in *b",;\t|" {
        let mut rows = split(text, delimiter);
        let candidates =
            rows.iter().take(TITLE_ROWS).enumerate().filter_map(|(index, Line { cells, .. })| {
                let known = cells.iter().filter(|cell| kind(cell).is_some()).count();
                let filled = cells.iter().filter(|cell| !cell.is_empty()).count();
                Some(((known, filled, std::cmp::Reverse(index)), name_columns(cells, name_column)?))
            });
        let Some((likeness, name_columns)) = candidates.max() else { continue };
        if best.as_ref().is_none_or(|(other, _)| likeness > *other) {
            let mut title: Vec<Line> = rows.drain(..=likeness.2.0).collect();
            let header = title.pop().map(|line| line.cells).unwrap_or_default();
            best = Some((likeness, Grid { header, name_columns, rows, title }));
        }
    }
    let grid = match (best, name_column) {
        (Some((_, grid)), _) if grid.header.len() > 1 => grid,
        (Some((_, grid)), _) => Grid {
            rows: list(text, grid.rows.first().map_or(usize::MAX, |line| line.number))?,
            ..grid
        },
        (None, Some(asked)) => {
            return Err(RosterError::in_file(format!("no row has the heading {asked:?}")));
        }
        (None, None) => Grid {
            header: vec![String::new()],
            name_columns: vec![0],
            rows: refuse_titles(list(text, 0)?)?,
            title: Vec::new(),
        },
    };
    // A quote that is never closed swallows the rest of the file into the last cell.
    let is_open = |line: &&Line| {
        line.cells.iter().any(|cell| cell.contains('\n')) && text.matches('"').count() % 2 == 1
    };
    match grid.rows.iter().find(is_open) {
        Some(line) => Err(RosterError::at(line.number, "a quote opens here, and is not closed")),
        None => Ok(grid),
    }
}

/// One name on each line, from line `from`. "Last, First" is a name, with or without quotes.
fn list(text: &str, from: usize) -> Result<Vec<Line>, RosterError> {
    let mut names = Vec::new();
    for (number, line) in (1..).zip(text.lines()).filter(|(number, _)| *number >= from) {
        let line = line.trim_matches(|c: char| ",;".contains(c) || c.is_whitespace());
        let Some(Line { cells, .. }) = split(line, b',').pop() else { continue };
        let is_one_name = line.contains(", ")
            && !line.contains(|c: char| "@\"".contains(c) || c.is_ascii_digit());
        let has_columns = !line.starts_with('"') && line.contains([';', '\t']);
        names.push(match cells.len() {
            1 if !has_columns => Line { number, cells },
            2 if !has_columns && is_one_name => Line { number, cells: vec![tidy(line)] },
            _ => {
                let why = "this row has several columns, and no header row names them; put `name` \
                           above the names, or set `name_column`";
                return Err(RosterError::at(number, why));
            }
        });
    }
    Ok(names)
}

/// With no header, nothing tells a title from a name, so what looks like one is refused.
fn refuse_titles(names: Vec<Line>) -> Result<Vec<Line>, RosterError> {
    let is_title = |line: &&Line| {
        let mut words = line.cells[0].split(|c: char| !c.is_alphabetic()).map(str::to_lowercase);
        line.cells[0].starts_with('#')
            || words.any(|word| {
                ["roster", "class", "list", "report", "export", "exported"].contains(&word.as_str())
            })
    };
    match names.iter().take(3).find(is_title) {
        Some(line) => Err(RosterError::at(
            line.number,
            format!(
                "{:?} may be a title; remove it, or put a row with `name` above the names",
                line.cells[0]
            ),
        )),
        None => Ok(names),
    }
}
