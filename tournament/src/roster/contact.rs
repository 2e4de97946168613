//! Chooses the columns that go beside a token, so that it reaches the right student.

use std::collections::HashSet;

use turnstone_games::ParamError;
use turnstone_protocol::no_such;

use super::Keys;
use super::columns::{Kind, is_about_another_person, is_id, kind, plain, position};
use crate::entrants::{ContactColumns, Extra, all_headings, value_under};

pub fn is_address(cell: &str) -> bool {
    cell.split_once('@').is_some_and(|(user, host)| !user.is_empty() && !host.is_empty())
}

/// The cells of one column that are not empty.
pub struct Column<'a> {
    heading: &'a str,
    values: Vec<&'a str>,
}

impl<'a> Column<'a> {
    pub fn of(rows: &[&'a Extra], heading: &'a str) -> Self {
        let values = rows.iter().map(|row| value_under(row, heading));
        Self { heading, values: values.filter(|value| !value.is_empty()).collect() }
    }

    /// Whether at least half of the values are addresses. The others may be "n/a" or "ask her".
    pub fn holds_addresses(&self) -> bool {
        let addresses = self.values.iter().filter(|value| is_address(value)).count();
        addresses > 0 && 2 * addresses >= self.values.len()
    }

    /// Whether most rows have a value of their own.
    fn is_personal(&self) -> bool {
        2 * self.values.iter().collect::<HashSet<_>>().len() > self.values.len()
    }

    fn may_be_students_email(&self) -> bool {
        let is_blank_email = self.values.is_empty()
            && ["mail", "email", "emailaddress"].contains(&plain(self.heading).as_str());
        kind(self.heading) == Some(Kind::Email)
            && !is_about_another_person(self.heading)
            && (self.holds_addresses() || is_blank_email)
    }
}

/// The columns that the headings and their values suggest.
pub(crate) fn usual_contact_columns(rows: &[&Extra]) -> ContactColumns {
    let headings = all_headings(rows.iter().copied());
    let email = headings
        .iter()
        .map(|heading| Column::of(rows, heading))
        .filter(Column::may_be_students_email)
        .min_by_key(|column| (!column.is_personal(), !plain(column.heading).contains("student")));
    ContactColumns {
        email: email.map(|column| column.heading.to_owned()),
        ids: headings.into_iter().filter(|heading| is_id(heading)).map(str::to_owned).collect(),
    }
}

/// The columns that `keys` ask for, and otherwise the usual ones. A plain list of names has none.
pub fn contact_columns(rows: &[&Extra], keys: Keys<'_>) -> Result<ContactColumns, ParamError> {
    let mut chosen = usual_contact_columns(rows);
    let headings = all_headings(rows.iter().copied());
    if headings.is_empty() {
        return Ok(chosen);
    }
    let find = |key: &'static str, asked: &str| match position(&headings, asked) {
        Some(place) => Ok(headings[place]),
        None => {
            let why = no_such("column", asked, headings.iter().copied());
            Err(ParamError::new(key, format!("`{key}`: {why}")))
        }
    };
    match keys.email_column {
        None => {}
        Some("") => chosen.email = None,
        Some(asked) => {
            let column = Column::of(rows, find("email_column", asked)?);
            let other = column.values.iter().find(|value| !is_address(value));
            if let Some(other) = other.filter(|_| !column.holds_addresses()) {
                let why = format!(
                    "`email_column`: {asked:?} contains no e-mail addresses, only values such as \
                     {other:?}"
                );
                return Err(ParamError::new("email_column", why));
            }
            chosen.email = Some(column.heading.to_owned());
        }
    }
    if let Some(asked) = keys.id_column {
        chosen.ids.clear();
        for heading in asked.iter().filter(|heading| !heading.is_empty()) {
            chosen.ids.push(find("id_column", heading)?.to_owned());
        }
    }
    Ok(chosen)
}
