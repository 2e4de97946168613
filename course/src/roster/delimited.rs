//! Splits a roster's text into cells: CSV with any usual delimiter, or a plain list.

use std::io::{Cursor, SeekFrom};

use super::RosterError;
use super::grid::{Grid, Header, Line, find_header, no_header, no_such_header, tidy};

/// Tries each delimiter, and takes the one that gives the row that is most like a header.
pub(super) fn read(text: &str, name_column: Option<&[String]>) -> Result<Grid, RosterError> {
    let mut best: Option<(Header, Vec<Line>)> = None;
    for delimiter in *b",;\t|" {
        let rows = split(text, delimiter);
        let Some(header) = find_header(&rows, name_column) else { continue };
        if best.as_ref().is_none_or(|(other, _)| header > *other) {
            best = Some((header, rows));
        }
    }
    let headed = best.map(|(header, rows)| Grid::with_header(rows, &header, name_column));
    let grid = match (headed, name_column) {
        (Some(grid), _) if grid.header.len() > 1 => grid,
        (Some(grid), _) => Grid {
            rows: list(text, grid.rows.first().map_or(usize::MAX, |line| line.number))?,
            ..grid
        },
        (None, Some(asked)) => return Err(no_such_header(asked)),
        (None, None) => Grid::of_list(list(text, 0)?)?,
    };
    // A quote that is never closed swallows the rest of the file into the last cell.
    let has_odd_quote = text.matches('"').count() % 2 == 1;
    let is_open = |line: &&Line| has_odd_quote && line.cells.iter().any(|cell| cell.contains('\n'));
    match grid.rows.iter().find(is_open) {
        Some(line) => Err(RosterError::at(line.number, "a quote opens here, and is not closed")),
        None => Ok(grid),
    }
}

/// The rows that are not empty.
fn split(text: &str, delimiter: u8) -> Vec<Line> {
    rows_of(&mut reader_for(delimiter), text)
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
        // A table that is copied from a chat comes between two Markdown code fences.
        cells.pop_if(|last| last.starts_with("```"));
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
