//! What a roster's columns mean to a tournament: names, ids, addresses and teams.
//!
//! The `turnstone-course` crate reads the roster's file.

pub mod columns;
pub mod contact;

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use turnstone_games::ParamError;
use turnstone_protocol::decode::Encoding;
use turnstone_protocol::names::fold;
use turnstone_protocol::no_such;

use crate::entrants::{Person, all_headings, columns_of_team, value_under};
use columns::position;
pub(crate) use contact::{contact_columns, usual_contact_columns};

/// The value of a key that takes one heading or several.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "give a heading in quotes, or a list of them")]
pub(crate) enum Headings {
    One(String),
    Several(Box<[String]>),
}

impl Headings {
    pub(crate) fn as_slice(&self) -> &[String] {
        match self {
            Self::One(heading) => std::slice::from_ref(heading),
            Self::Several(headings) => headings,
        }
    }
}

/// How to read a roster. What is `None` is worked out from the roster itself.
#[derive(Clone, Copy, Debug, Default)]
pub struct Keys<'a> {
    /// The headings of the columns that make up a name, in order.
    pub name_column: Option<&'a [String]>,
    /// The heading of the addresses. An empty one means that there are none.
    pub email_column: Option<&'a str>,
    pub id_column: Option<&'a [String]>,
    /// A label such as `windows-1250`.
    pub encoding: Option<&'a str>,
}

impl Keys<'_> {
    pub(crate) fn check(&self) -> Result<(), ParamError> {
        if self.name_column.is_some_and(<[String]>::is_empty) {
            return Err(ParamError::new("name_column", "`name_column` needs at least one heading"));
        }
        self.find_encoding().map(drop)
    }

    pub fn find_encoding(&self) -> Result<Option<&'static Encoding>, ParamError> {
        let Some(label) = self.encoding else { return Ok(None) };
        let unknown = || {
            let examples = r#""utf-8", "utf-16le", "windows-1252", "macintosh" or "gbk""#;
            ParamError::new(
                "encoding",
                format!("there is no `encoding` {label:?}; give one such as {examples}"),
            )
        };
        Encoding::for_label_no_replacement(label.as_bytes()).map(Some).ok_or_else(unknown)
    }
}

/// Each entrant, with its members if it is a team. One whose cell under `column` is blank plays alone.
pub(crate) fn into_teams(
    people: Vec<Person>,
    column: Option<&str>,
) -> Result<Vec<(Person, Vec<Person>)>, ParamError> {
    let headings = all_headings(people.iter().map(|person| &person.extra[..]));
    // A latecomer who is added by name has no columns at all.
    let Some(asked) = column.filter(|_| !headings.is_empty()) else {
        return Ok(people.into_iter().map(|person| (person, Vec::new())).collect());
    };
    let Some(place) = position(&headings, asked) else {
        let why = no_such("column", asked, headings.iter().copied());
        return Err(ParamError::new("team_column", format!("`team_column`: {why}")));
    };
    let heading = headings[place].to_owned();
    let mut entrants: Vec<(Person, Vec<Person>)> = Vec::new();
    let mut places = HashMap::new();
    for person in people {
        let team = value_under(&person.extra, &heading).to_owned();
        if team.is_empty() {
            entrants.push((person, Vec::new()));
            continue;
        }
        let place = *places.entry(fold(&team)).or_insert(entrants.len());
        if place == entrants.len() {
            entrants.push((Person { name: team, extra: Vec::new() }, Vec::new()));
        }
        entrants[place].1.push(person);
    }
    for (team, members) in entrants.iter_mut().filter(|(_, members)| !members.is_empty()) {
        team.extra = columns_of_team(members);
    }
    Ok(entrants)
}

/// The heading that `team_column` stands for among these people, spelled as they have it.
pub(crate) fn team_heading(people: &[Person], column: &str) -> String {
    let headings = all_headings(people.iter().map(|person| &person.extra[..]));
    position(&headings, column).map_or(column, |place| headings[place]).to_owned()
}

/// Sets one of a person's other columns, and returns what it held.
pub(crate) fn set_cell(person: &mut Person, heading: &str, value: &str) -> String {
    let Some((_, cell)) = person.extra.iter_mut().find(|(own, _)| own == heading) else {
        person.extra.push((heading.to_owned(), value.to_owned()));
        return String::new();
    };
    std::mem::replace(cell, value.to_owned())
}
