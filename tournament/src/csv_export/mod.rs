//! CSV for spreadsheets.

use turnstone_protocol::Fault;

use crate::roster::columns::{Kind, kind};
use crate::{IssuedToken, Row, Standings};

const FAULTS: [Fault; 5] =
    [Fault::InitTimeout, Fault::TurnTimeout, Fault::IllegalMove, Fault::Disconnected, Fault::Left];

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

/// A CSV of `name,token`, with the columns that a mail merge needs to send each token to the right person.
pub fn tokens_csv(tokens: &[IssuedToken]) -> String {
    let all = headings(tokens.iter().map(|issued| &issued.extra));
    let of_kind = |wanted| all.iter().copied().filter(move |heading| kind(heading) == Some(wanted));
    let has_namesakes = tokens.iter().any(|issued| issued.name.ends_with(" (2)"));
    let email = of_kind(Kind::Email).next();
    let ids: Vec<&str> = of_kind(Kind::Id).filter(|_| has_namesakes).collect();
    let has_aliases = tokens.iter().any(|issued| issued.alias != issued.name);
    let header =
        ["name", "token"].into_iter().chain(email.map(|_| "email")).chain(ids.iter().copied());
    let header = header.chain(has_aliases.then_some("alias")).map(text).collect();
    let row = |issued: &IssuedToken| {
        let others = email.iter().chain(&ids).map(|heading| cell(&issued.extra, heading));
        let alias = has_aliases.then(|| text(&issued.alias));
        [text(&issued.name), issued.token.clone()].into_iter().chain(others).chain(alias).collect()
    };
    write(std::iter::once(header).chain(tokens.iter().map(row)))
}

/// The standings as a CSV for the grade book.
pub fn standings_csv(Standings { rows }: &Standings) -> String {
    let own = "rank name played score mean wins draws rating rating_low rating_high walkovers absent faults";
    let mut header: Vec<String> = own.split(' ').map(str::to_owned).collect();
    header.extend(FAULTS.iter().map(Fault::to_string));
    header.extend(["reconnects", "think_ms", "max_think_ms", "status", "alias"].map(str::to_owned));
    let extra = headings(rows.iter().map(|row| &row.extra));
    for heading in &extra {
        let is_taken = header.iter().any(|own| own.eq_ignore_ascii_case(heading));
        header.push(if is_taken { format!("roster {heading}") } else { text(heading) });
    }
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
        cells
    };
    write(std::iter::once(header).chain(rows.iter().map(line)))
}
