//! Reads a roster from an Excel workbook (`.xlsx`).

use std::fmt::Display;
use std::io::{self, Cursor, Read};

use calamine::{Data, Reader, SheetType, SheetVisible, Xlsx};

use super::grid::{Grid, Line, no_header, tidy};
use super::{MAX_BYTES, RosterError, too_large};

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

/// The first visible sheet that is not empty, and a note that says which it is.
pub(super) fn read(
    bytes: &[u8],
    name_column: Option<&[String]>,
) -> Result<(Grid, String), RosterError> {
    check_unpacked_size(bytes)?;
    let mut workbook = Xlsx::new(Cursor::new(bytes)).map_err(unreadable)?;
    let sheets = workbook.sheets_metadata().to_vec();
    for sheet in &sheets {
        if sheet.typ != SheetType::WorkSheet || sheet.visible != SheetVisible::Visible {
            continue;
        }
        let rows = read_rows(&mut workbook, &sheet.name)?;
        if rows.is_empty() {
            continue;
        }
        let mut note = format!("read the sheet {:?}", sheet.name);
        if sheets.len() > 1 {
            note += &format!(" alone, of {}; to read another, move it to the front", sheets.len());
        }
        let in_sheet = |error: RosterError| RosterError {
            message: format!("{} ({note})", error.message),
            ..error
        };
        let mut grid = Grid::new(rows, name_column, as_list).map_err(in_sheet)?;
        grid.refusal = grid.refusal.map(in_sheet);
        return Ok((grid, note));
    }
    Err(RosterError::in_file("the workbook lists no students: every visible sheet is empty"))
}

fn unreadable(error: impl Display) -> RosterError {
    RosterError::in_file(format!(
        "this is a zip file, but not a readable .xlsx workbook ({error}); save it as .xlsx or CSV"
    ))
}

/// Unpacks the zip up to the limit, keeping nothing. The sizes that a zip states may be false.
fn check_unpacked_size(bytes: &[u8]) -> Result<(), RosterError> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(unreadable)?;
    let mut room = MAX_BYTES as u64;
    for index in 0..archive.len() {
        let part = archive.by_index(index).map_err(unreadable)?;
        if part.size() > room {
            return Err(too_large("unpacked, it"));
        }
        let size = io::copy(&mut part.take(room + 1), &mut io::sink()).map_err(unreadable)?;
        room = room.checked_sub(size).ok_or_else(|| too_large("unpacked, it"))?;
    }
    Ok(())
}

/// Reads cell by cell, since a whole range would fill the memory if one cell lay in the far corner.
fn read_rows(workbook: &mut Workbook<'_>, sheet: &str) -> Result<Vec<Line>, RosterError> {
    let mut reader = workbook.worksheet_cells_reader(sheet).map_err(unreadable)?;
    let mut rows: Vec<Line> = Vec::new();
    let mut room = MAX_BYTES;
    while let Some((cell, style)) = reader.next_cell_with_style_id().map_err(unreadable)? {
        let format = reader.styles().get(style).and_then(|style| style.number_format.as_ref());
        let format = format.map_or("", |format| &format.format_code);
        let text = cell_text(cell.get_value().clone().into(), format);
        let mut spend = |size: usize| {
            room = room.checked_sub(size).ok_or_else(|| too_large("its sheet"))?;
            Ok::<(), RosterError>(())
        };
        spend(text.len())?;
        let text = tidy(&text);
        if text.is_empty() {
            continue;
        }
        let (row, column) = cell.get_position();
        let number = row as usize + 1;
        let column = column as usize;
        let mut line =
            rows.pop_if(|line| line.number == number).unwrap_or(Line { number, cells: Vec::new() });
        let width = line.cells.len().max(column + 1);
        spend((width - line.cells.len()).saturating_mul(size_of::<String>()))?;
        line.cells.resize(width, String::new());
        line.cells[column] = text;
        rows.push(line);
    }
    Ok(rows)
}

/// A cell's value as text. `format` is its number format, such as `00000000` for an id of eight digits.
fn cell_text(value: Data, format: &str) -> String {
    match value {
        Data::Float(number) => {
            // A spreadsheet shows 15 digits, which hides the error in a sum such as 0.1 + 0.2.
            let rounded: f64 = format!("{number:.14e}").parse().unwrap_or(number);
            let is_padded = number.fract() == 0.0 && format.bytes().all(|byte| byte == b'0');
            let width = if is_padded { format.len().min(255) } else { 0 };
            let shown = if number.fract() == 0.0 { number } else { rounded };
            format!("{shown:0width$}")
        }
        Data::DateTime(date) if date.is_datetime() => match date.to_ymd_hms_milli() {
            (year, month, day, 0, 0, 0, _) => format!("{year}-{month:02}-{day:02}"),
            (year, month, day, hour, minute, second, _) => {
                format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
            }
        },
        other => other.to_string().replace("\r\n", "\n"),
    }
}

/// The rows of a sheet that has no header, each of which must have one cell.
fn as_list(rows: &[Line]) -> Result<Vec<Line>, RosterError> {
    let mut names = Vec::new();
    for &Line { number, ref cells } in rows {
        let cells: Vec<String> = cells.iter().filter(|cell| !cell.is_empty()).cloned().collect();
        if cells.len() > 1 {
            return Err(no_header(number));
        }
        names.push(Line { number, cells });
    }
    Ok(names)
}
