//! Says how a roster was read, and which key changes each choice. No list of headings is complete,
//! so the instructor has the last word.

use turnstone_protocol::counted;
use turnstone_protocol::decode::Decoded;

use super::grid::Grid;
use turnstone_tournament::roster::contact::{Column, is_address};
use turnstone_tournament::{ContactColumns, Extra, Person, all_headings, value_under};

/// How many entrants are shown.
const SHOWN: usize = 3;

/// The line about a file that is not UTF-8. `is_set` says whether the key `encoding` is.
pub(super) fn encoding(decoded: &Decoded, is_set: bool) -> Option<String> {
    let name = decoded.encoding.name();
    if name == "UTF-8" {
        return None;
    }
    if is_set || decoded.is_unicode() {
        return Some(format!(
            "read as {name} (`encoding` sets that, if the file has no byte-order mark)"
        ));
    }
    let words = decoded.text.split(|c: char| c.is_ascii() && !c.is_ascii_alphabetic());
    let mut doubtful: Vec<String> = Vec::new();
    for word in words.filter(|word| !word.is_ascii()) {
        let word = format!("{:?}", word.chars().take(30).collect::<String>());
        if !doubtful.contains(&word) {
            doubtful.push(word);
        }
        if doubtful.len() == 8 {
            break;
        }
    }
    let doubtful = doubtful.join(", ");
    Some(format!(
        "not UTF-8, so read as {name}, which is a guess; check {doubtful} (`encoding` sets it)"
    ))
}

/// The lines about the columns and the first entrants.
pub(super) fn columns_and_entrants(
    grid: &Grid,
    people: &[Person],
    contact: &ContactColumns,
) -> Vec<String> {
    let names = match &grid.header[..] {
        [only] if only.is_empty() => "each line, as there is no header".to_owned(),
        header => quoted(grid.name_columns.iter().map(|&column| &*header[column]), " + "),
    };
    let ids = match &contact.ids[..] {
        [] => "no column".to_owned(),
        ids => quoted(ids.iter().map(String::as_str), ", "),
    };
    let mut lines = vec![
        format!("names from {names} (`name_column` sets that)"),
        format!("e-mail from {} (`email_column` sets that)", email(people, contact)),
        format!("ids from {ids} (`id_column` sets that)"),
    ];
    if people.iter().all(|person| is_address(&person.name)) {
        lines
            .push("the names are addresses, which pages show unless `anonymous = true`".to_owned());
    }
    let first: Vec<String> = people.iter().take(SHOWN).map(|one| entrant(one, contact)).collect();
    let more = if people.len() > SHOWN { ", ..." } else { "" };
    lines.push(format!("{}: {}{more}", counted(people.len(), "entrant"), first.join(", ")));
    lines
}

/// The e-mail column, and any others that hold addresses.
fn email(people: &[Person], contact: &ContactColumns) -> String {
    let rows: Vec<&Extra> = people.iter().map(|person| &person.extra[..]).collect();
    let mut others = all_headings(rows.iter().copied());
    others.retain(|&heading| {
        contact.email.as_deref() != Some(heading) && Column::of(&rows, heading).holds_addresses()
    });
    let taken = contact.email.as_ref().map_or("no column".to_owned(), |one| format!("{one:?}"));
    if others.is_empty() {
        return taken;
    }
    format!("{taken}, though there are addresses in {}", quoted(others.into_iter(), ", "))
}

fn entrant(person: &Person, contact: &ContactColumns) -> String {
    let values = contact.headings().map(|heading| value_under(&person.extra, heading));
    let values: Vec<&str> = values.filter(|value| !value.is_empty()).collect();
    if values.is_empty() {
        return format!("{:?}", person.name);
    }
    format!("{:?} ({})", person.name, values.join(", "))
}

fn quoted<'a>(headings: impl Iterator<Item = &'a str>, separator: &str) -> String {
    headings.map(|heading| format!("{heading:?}")).collect::<Vec<_>>().join(separator)
}
