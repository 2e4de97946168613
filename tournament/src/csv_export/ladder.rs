//! The sheet of a ladder, for the staff.

use super::{text, write};
use crate::LadderRow;

pub fn ladder_csv(rows: &[LadderRow]) -> String {
    let header = ["rank", "name", "version", "played", "rating", "rating_low", "rating_high"];
    let row = |row: &LadderRow| {
        let rank = row.rank.map(|rank| rank.to_string()).unwrap_or_default();
        let mut cells =
            vec![rank, text(&row.name), row.version.to_string(), row.played.to_string()];
        cells.extend(
            row.rating
                .iter()
                .flat_map(|one| [one.rating, one.low, one.high])
                .map(|points| points.to_string()),
        );
        cells.resize(header.len(), String::new());
        cells
    };
    write(std::iter::once(header.map(str::to_owned).into()).chain(rows.iter().map(row)))
}
