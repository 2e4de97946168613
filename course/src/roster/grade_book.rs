//! Finds an assignment's column, and its maximum, in a grade book that serves as a roster.

use turnstone_protocol::names::fold;

use crate::roster::Roster;
use turnstone_tournament::value_under;

/// The number in a cell, with a decimal point or a decimal comma.
pub(crate) fn number(cell: &str) -> Option<f64> {
    cell.trim().replace(',', ".").parse().ok().filter(|number: &f64| number.is_finite())
}

/// Whether `heading` is that of the assignment called `wanted`. Canvas adds a number: `Homework 5 (7310)`.
pub(crate) fn is_column_of(heading: &str, wanted: &str) -> bool {
    let parts = heading.strip_suffix(')').and_then(|rest| rest.rsplit_once(" ("));
    let title = parts.filter(|(_, number)| number.parse::<u64>().is_ok()).map(|(title, _)| title);
    title.into_iter().chain([heading]).any(|one| fold(one) == fold(wanted))
}

/// The maximum of the column called `wanted`, from Canvas's "Points Possible" or Moodle's "Maximum grade".
pub(crate) fn maximum_in(roster: &Roster, wanted: &str) -> Option<f64> {
    let columns: Vec<_> = roster
        .points_possible
        .iter()
        .filter(|(heading, _)| is_column_of(heading, wanted))
        .collect();
    if let [(_, points)] = columns[..] {
        // Canvas writes a separator for thousands too, and always two decimals.
        let (whole, decimals) = points.rsplit_once(['.', ',']).unwrap_or((points, ""));
        return number(&format!("{}.{decimals}", whole.replace(['.', ',', ' '], "")));
    }
    let first = &roster.people.first()?.extra;
    let (heading, _) = first.iter().find(|(heading, _)| fold(heading) == "maximum grade")?;
    number(value_under(first, heading))
}
