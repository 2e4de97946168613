//! CSV for spreadsheets.

mod standings;
mod tokens;

pub use self::standings::standings_csv;
pub use self::tokens::tokens_csv;

/// A spreadsheet runs a cell that begins like a formula. An apostrophe in front keeps it text.
pub(crate) fn text(cell: &str) -> String {
    let is_formula = cell.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
        || cell.starts_with(['\t', '\r']);
    if is_formula { format!("'{cell}") } else { cell.to_owned() }
}

pub(crate) fn write(rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut writer = csv::WriterBuilder::new().flexible(true).from_writer(Vec::new());
    for row in rows {
        writer.write_record(row).expect("it writes to memory");
    }
    String::from_utf8_lossy(&writer.into_inner().expect("it writes to memory")).into_owned()
}

/// Every heading that these rows have, in order.
fn headings<'a>(rows: impl Iterator<Item = &'a Vec<(String, String)>>) -> Vec<&'a str> {
    let mut all: Vec<&str> = Vec::new();
    for (heading, _) in rows.flatten() {
        if !all.contains(&heading.as_str()) {
            all.push(heading);
        }
    }
    all
}

fn cell(extra: &[(String, String)], heading: &str) -> String {
    let value = extra.iter().find(|(own, _)| own == heading).map_or("", |(_, value)| value);
    if value.parse().is_ok_and(f64::is_finite) && !value.starts_with('+') {
        value.to_owned()
    } else {
        text(value)
    }
}
