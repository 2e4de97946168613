//! CSV for spreadsheets.

mod lists;

use turnstone_protocol::printable;

pub use self::lists::{grades_csv, ladder_csv, standings_csv, submissions_csv, tokens_csv, total};
use crate::entrants::{all_headings, value_under};

/// A spreadsheet runs a cell that begins like a formula. An apostrophe in front keeps it text.
pub fn text(cell: &str) -> String {
    let is_formula = cell.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
        || cell.starts_with(['\t', '\r']);
    if is_formula { format!("'{cell}") } else { cell.to_owned() }
}

/// A sheet is often printed to a terminal, so a cell keeps no control character but its tabs and line ends.
fn escape_controls(cell: &str) -> String {
    let escape_line = |line: &str| line.split('\t').map(printable).collect::<Vec<_>>().join("\t");
    let escape_lines =
        |lines: &str| lines.split('\n').map(escape_line).collect::<Vec<_>>().join("\n");
    cell.split("\r\n").map(escape_lines).collect::<Vec<_>>().join("\r\n")
}

pub fn write(rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut writer = csv::WriterBuilder::new().flexible(true).from_writer(Vec::new());
    for row in rows {
        let cells = row.iter().map(|cell| escape_controls(cell));
        writer.write_record(cells).expect("it writes to memory");
    }
    String::from_utf8_lossy(&writer.into_inner().expect("it writes to memory")).into_owned()
}

/// Every heading that these rows have, in order.
pub fn headings<'a>(rows: impl Iterator<Item = &'a Vec<(String, String)>>) -> Vec<&'a str> {
    all_headings(rows.map(Vec::as_slice))
}

/// A roster's value as a cell. A number stays a number.
pub fn cell(extra: &[(String, String)], heading: &str) -> String {
    let value = value_under(extra, heading);
    if value.parse().is_ok_and(f64::is_finite) && !value.starts_with('+') {
        value.to_owned()
    } else {
        text(value)
    }
}
