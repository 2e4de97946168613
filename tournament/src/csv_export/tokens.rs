//! The sheet of tokens, for a mail merge.

use super::{cell, text, write};
use crate::entrants::{ContactColumns, Extra, IssuedToken};
use crate::roster::usual_contact_columns;

/// A CSV of `name,token`, with the columns that a mail merge needs to send each token to the right person.
pub fn tokens_csv(tokens: &[IssuedToken]) -> String {
    let unchosen = tokens.iter().filter(|issued| issued.contact.is_none());
    let usual =
        usual_contact_columns(&unchosen.map(|issued| &issued.extra[..]).collect::<Vec<&Extra>>());
    let contacts: Vec<&ContactColumns> =
        tokens.iter().map(|issued| issued.contact.as_ref().unwrap_or(&usual)).collect();
    let has_email = contacts.iter().any(|contact| contact.email.is_some());
    let has_aliases = tokens.iter().any(|issued| issued.alias != issued.name);
    let has_teams = tokens.iter().any(|issued| issued.member.is_some());
    let mut ids: Vec<&str> = Vec::new();
    for heading in contacts.iter().flat_map(|contact| &contact.ids) {
        if !ids.contains(&heading.as_str()) {
            ids.push(heading);
        }
    }

    let mut header = vec!["name".to_owned(), "token".to_owned()];
    header.extend(has_email.then(|| "email".to_owned()));
    header.extend(has_aliases.then(|| "alias".to_owned()));
    header.extend(ids.iter().map(|heading| id_heading(heading)));
    header.extend(has_teams.then(|| "member".to_owned()));
    let mut rows = vec![header];
    for (issued, contact) in tokens.iter().zip(contacts) {
        let email = contact.email.as_ref().map(|heading| cell(&issued.extra, heading));
        let mut row = vec![text(&issued.name), issued.token.clone()];
        row.extend(has_email.then(|| email.unwrap_or_default()));
        row.extend(has_aliases.then(|| text(&issued.alias)));
        row.extend(ids.iter().map(|heading| cell(&issued.extra, heading)));
        row.extend(has_teams.then(|| text(issued.member.as_deref().unwrap_or_default())));
        rows.push(row);
    }
    write(rows)
}

/// An id column's heading, kept apart from the sheet's own.
fn id_heading(heading: &str) -> String {
    let is_taken = ["name", "token", "email", "alias"].contains(&heading.to_lowercase().as_str());
    if is_taken { format!("roster {heading}") } else { text(heading) }
}
