//! Tells apart the students who have the same name.

use std::collections::HashMap;

use turnstone_protocol::names;

use super::RosterError;
use turnstone_tournament::{ContactColumns, Person, value_under};

/// Numbers namesakes, and gives a note for each. What tells them apart is the admin's alone, so it
/// is not put in the name. `lines` has each person's line.
pub(super) fn number(
    people: &mut [Person],
    lines: &[usize],
    contact: &ContactColumns,
) -> Result<Vec<String>, RosterError> {
    let mut by_name: HashMap<String, Vec<usize>> = HashMap::new();
    for (row, person) in people.iter().enumerate() {
        by_name.entry(names::fold(&person.name)).or_default().push(row);
    }
    let mut groups: Vec<&Vec<usize>> = by_name.values().filter(|rows| rows.len() > 1).collect();
    groups.sort();
    let mut notes = Vec::new();
    for rows in groups {
        for (place, &row) in rows.iter().enumerate() {
            let is_same = |&&earlier: &&usize| !differ(&people[earlier], &people[row], contact);
            if let Some(&earlier) = rows[..place].iter().find(is_same) {
                let name = &people[row].name;
                let both = format!("{name:?} is on lines {} and {}", lines[earlier], lines[row]);
                let mend = "remove one, or add an ID or e-mail column that tells them apart, or \
                            set `id_column` to one, or `name_column` to the parts of a name";
                return Err(RosterError::at(lines[row], format!("{both}; {mend}")));
            }
        }
        for (number, &row) in (1..).zip(rows) {
            let name = format!("{} ({number})", people[row].name);
            let refuse = |why: String| {
                RosterError::at(lines[row], format!("namesakes are numbered, and {why}"))
            };
            names::check(&name).map_err(|why| refuse(why.to_string()))?;
            if by_name.contains_key(&names::fold(&name)) {
                return Err(refuse(format!("{name:?} is taken")));
            }
            notes.push(format!("line {}: has a namesake, so it plays as {name:?}", lines[row]));
            people[row].name = name;
        }
    }
    Ok(notes)
}

/// Whether an id or the e-mail address tells two people apart.
fn differ(one: &Person, other: &Person, contact: &ContactColumns) -> bool {
    contact.headings().any(|heading| {
        let ours = value_under(&one.extra, heading);
        let theirs = value_under(&other.extra, heading);
        !ours.is_empty() && !theirs.is_empty() && !ours.eq_ignore_ascii_case(theirs)
    })
}
