//! The sheet of standings, for the grade book.

use turnstone_protocol::Fault;

use super::{cell, headings, text, write};
use crate::{Row, Standings};

const FAULTS: [Fault; 5] =
    [Fault::InitTimeout, Fault::TurnTimeout, Fault::IllegalMove, Fault::Disconnected, Fault::Left];

/// The standings as a CSV for the grade book.
pub fn standings_csv(Standings { rows }: &Standings) -> String {
    let own = "rank name played score mean wins draws rating rating_low rating_high walkovers absent faults";
    let mut header: Vec<String> = own.split(' ').map(str::to_owned).collect();
    header.extend(FAULTS.iter().map(Fault::to_string));
    header.extend(["reconnects", "think_ms", "max_think_ms", "status", "alias"].map(str::to_owned));
    let extra = headings(rows.iter().map(|row| &row.extra));
    // These come after the roster's columns, which formulas in a grade book may count on finding in place.
    let phases = rows.iter().map(|row| row.phase_means.len()).max().unwrap_or(0);
    let mut last: Vec<String> = (1..=phases).map(|phase| format!("phase_{phase}_mean")).collect();
    last.push("owed_matches".to_owned());
    let has_reasons = rows.iter().any(|row| row.not_playing.is_some());
    last.extend(has_reasons.then(|| "not_playing".to_owned()));
    for heading in &extra {
        let is_taken = header.iter().chain(&last).any(|own| own.eq_ignore_ascii_case(heading));
        header.push(if is_taken { format!("roster {heading}") } else { text(heading) });
    }
    header.extend(last);
    let short = |number: f64| ((number * 1e6).round() / 1e6).to_string();
    let line = |row: &Row| {
        let mut cells = vec![row.rank.to_string(), text(&row.name), row.played.to_string()];
        cells.extend([row.score, row.mean, row.wins.into(), row.draws.into()].map(short));
        cells.extend(
            row.rating
                .map_or_else(Default::default, |own| [own.rating, own.low, own.high].map(short)),
        );
        let faults = FAULTS.iter().map(|fault| row.faults.get(fault).copied().unwrap_or(0));
        let counts =
            [row.walkovers, row.absent, row.faults.values().sum()].into_iter().chain(faults);
        cells.extend(counts.chain([row.reconnects]).map(|count| count.to_string()));
        cells.extend([short(row.think_ms), short(row.max_think_ms)]);
        cells.extend([format!("{:?}", row.status).to_lowercase(), text(&row.alias)]);
        cells.extend(extra.iter().map(|heading| cell(&row.extra, heading)));
        let means = (0..phases).map(|phase| row.phase_means.get(phase).copied().flatten());
        cells.extend(means.map(|mean| mean.map(short).unwrap_or_default()));
        cells.push(row.owed.to_string());
        cells.extend(has_reasons.then(|| text(row.not_playing.as_deref().unwrap_or_default())));
        cells
    };
    write(std::iter::once(header).chain(rows.iter().map(line)))
}
