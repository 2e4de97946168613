//! The rows below the header that course systems and spreadsheets add, and that are no student.

use super::grid::{Grid, Line};
use turnstone_tournament::roster::columns::{Kind, is_id, kind, plain};
use turnstone_tournament::roster::contact::is_address;

/// What grade books write in place of a name, in a row about the assignments.
const LABELS: [&str; 9] = [
    "date",
    "duedate",
    "points",
    "maxpoints",
    "maximumpoints",
    "average",
    "classaverage",
    "overallaverage",
    "median",
];

pub(super) struct NonEntrants<'a> {
    grid: &'a Grid,
    /// In a Canvas grade book, the line of "Points Possible", after which the students begin.
    points_line: Option<usize>,
    is_canvas: bool,
    id_columns: Vec<usize>,
    /// Whether students have more than a name, by which a row with a label can be told from them.
    has_contacts: bool,
}

impl<'a> NonEntrants<'a> {
    pub(super) fn of(grid: &'a Grid) -> Self {
        let points_line = points_row(grid).map(|line| line.number);
        let header = &grid.header;
        let id_columns: Vec<usize> = (0..header.len()).filter(|&at| is_id(&header[at])).collect();
        let has_email = header.iter().any(|heading| kind(heading) == Some(Kind::Email));
        Self {
            grid,
            points_line,
            is_canvas: points_line.is_some() || header.iter().any(|one| plain(one) == "sisuserid"),
            has_contacts: has_email || !id_columns.is_empty() || grid.name_columns.len() > 1,
            id_columns,
        }
    }

    /// What `line` is taken for, if not for an entrant.
    pub(super) fn explain(&self, line: &Line) -> Option<&'static str> {
        let name = plain(&self.grid.name(line));
        // A label is in the first column, which `name_column` need not be.
        let first = plain(line.cell(0));
        let label = if name.is_empty() { &first } else { &name };
        let is_test = |word: &String| ["studenttest", "teststudent"].contains(&word.as_str());
        let has_contact = line.cells.iter().any(|cell| is_address(cell))
            || self.id_columns.iter().any(|&column| !line.cell(column).is_empty());
        if line.cells == self.grid.header {
            Some("the header again")
        } else if self.points_line.is_some_and(|points| line.number <= points)
            || (self.has_contacts && !has_contact && LABELS.contains(&label.as_str()))
        {
            Some("a row about the assignments")
        } else if self.is_canvas && (is_test(&name) || is_test(&first)) {
            Some("Canvas's test student")
        } else if line.cells.iter().any(|cell| cell.to_lowercase().ends_with("_previewuser")) {
            Some("Blackboard's preview user")
        } else if is_total(label) {
            Some("a total")
        } else {
            None
        }
    }
}

/// The row of a Canvas grade book that has each assignment's maximum.
pub(super) fn points_row(grid: &Grid) -> Option<&Line> {
    let mut first_rows = grid.rows.iter().take(3);
    first_rows.find(|line| line.cells.iter().any(|cell| plain(cell) == "pointspossible"))
}

fn is_total(word: &str) -> bool {
    ["total", "totals"].contains(&word.trim_end_matches(|c: char| c.is_ascii_digit()))
}
