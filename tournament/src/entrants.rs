//! Who takes part, and the tokens that they are given.

use std::collections::HashSet;

use rand::RngExt;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use turnstone_protocol::names::{self, BOT_PREFIX};

use crate::PhaseId;

pub const MAX_ENTRANTS: usize = 5000;
/// The heading of the column that names a team's members.
pub(crate) const MEMBERS: &str = "members";

/// A row of a roster.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Person {
    pub name: String,
    /// The other columns, with their headings. They are for the admin alone.
    #[serde(default)]
    pub extra: Vec<(String, String)>,
}

impl Person {
    /// A person with no other columns.
    pub fn named(name: impl Into<String>) -> Self {
        Self { name: name.into(), extra: Vec::new() }
    }
}

/// One person's other columns, each as its heading and its value.
pub type Extra = [(String, String)];

/// The value under a heading, which is empty if the person has no such column.
pub fn value_under<'a>(extra: &'a Extra, heading: &str) -> &'a str {
    extra.iter().find(|(own, _)| own == heading).map_or("", |(_, value)| value)
}

/// Every heading that these rows have, in order.
pub fn all_headings<'a>(rows: impl Iterator<Item = &'a Extra>) -> Vec<&'a str> {
    let mut seen = HashSet::new();
    let headings = rows.flatten().map(|(heading, _)| heading.as_str());
    headings.filter(|heading| seen.insert(*heading)).collect()
}

/// The headings of the other columns that go beside a token.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ContactColumns {
    pub email: Option<String>,
    pub ids: Vec<String>,
}

impl ContactColumns {
    pub fn headings(&self) -> impl Iterator<Item = &String> {
        self.email.iter().chain(&self.ids)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    #[default]
    Active,
    Withdrawn,
    Disqualified,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Entrant {
    pub name: String,
    /// What pages and records call the entrant: its name, unless the tournament is anonymous.
    pub alias: String,
    pub extra: Vec<(String, String)>,
    /// The columns that were chosen when it was entered. Where none are stored, the usual ones apply.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) contact: Option<ContactColumns>,
    pub token_hash: Option<String>,
    /// The people of a team. Anyone else has none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub members: Vec<Person>,
    /// The phases that a baseline sits out, because it cannot play their game or is their opponent.
    pub(crate) sits_out: Vec<PhaseId>,
    pub status: Status,
    /// Whether all of its people have moved to other entrants. It is then withdrawn, and has no grade.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) has_nobody: bool,
    /// Whether one of its people came from an entrant that had a submission.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) has_moved_author: bool,
    /// The name of the team that this student was withdrawn from, if that had a submission. The journal's move sets it.
    #[serde(skip)]
    pub(crate) withdrawn_from: Option<String>,
    /// Whether this entrant alone has been purged. It then has nobody, and its program's files are gone.
    #[serde(skip)]
    pub(crate) is_purged: bool,
}

/// A token, the one time that it is shown.
#[derive(Clone, Serialize, Deserialize)]
pub struct IssuedToken {
    pub name: String,
    pub alias: String,
    /// In a team, the member whose columns these are.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub member: Option<String>,
    pub token: String,
    pub extra: Vec<(String, String)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) contact: Option<ContactColumns>,
}

impl Entrant {
    /// The built-in agent or the reference that plays for this entrant, if it is no student.
    pub fn bot(&self) -> Option<&str> {
        self.name.strip_prefix(BOT_PREFIX)
    }

    pub fn is_team(&self) -> bool {
        !self.members.is_empty()
    }

    /// A team's members, or else the entrant itself.
    pub fn people(&self) -> Vec<Person> {
        if self.is_team() || self.has_nobody {
            self.members.clone()
        } else {
            vec![Person { name: self.name.clone(), extra: self.extra.clone() }]
        }
    }

    /// One person with the entrant's own name is a lone student. Any others are a team.
    pub(crate) fn set_people(&mut self, people: Vec<Person>) {
        self.has_nobody = people.is_empty();
        (self.extra, self.members) = match &people[..] {
            [only] if names::fold(&only.name) == names::fold(&self.name) => {
                (only.extra.clone(), Vec::new())
            }
            _ => (columns_of_team(&people), people),
        };
    }

    /// The values of the id columns of one of its people, and then that person's e-mail addresses.
    pub fn ids_and_emails(&self, person: &Person) -> (Vec<String>, Vec<String>) {
        let Some(contact) = &self.contact else { return Default::default() };
        let values = |headings: &[String]| -> Vec<String> {
            let values = headings.iter().map(|heading| value_under(&person.extra, heading));
            values.filter(|value| !value.is_empty()).map(str::to_owned).collect()
        };
        let ids = values(&contact.ids);
        let mut emails = values(contact.email.as_slice());
        // A login is often an address.
        emails.extend(ids.iter().filter(|id| id.contains('@')).cloned());
        (ids, emails)
    }

    /// A new token's hash, and the token once for each person who must be sent it.
    pub(crate) fn issue_token(&self) -> (String, Vec<IssuedToken>) {
        let token = new_token();
        let issued = |person: Person| IssuedToken {
            name: self.name.clone(),
            alias: self.alias.clone(),
            member: self.is_team().then_some(person.name),
            token: token.clone(),
            extra: person.extra,
            contact: self.contact.clone(),
        };
        (hash_token(&token), self.people().into_iter().map(issued).collect())
    }
}

/// A team's own columns, which name its members.
pub(crate) fn columns_of_team(members: &[Person]) -> Vec<(String, String)> {
    let names: Vec<&str> = members.iter().map(|member| member.name.as_str()).collect();
    vec![(MEMBERS.to_owned(), names.join("; "))]
}

/// Makes a token of 125 random bits. It begins with a letter, so a spreadsheet leaves it alone, and has no l, 1, o or 0.
pub fn new_token() -> String {
    let letters = b"abcdefghijkmnpqrstuvwxyz23456789";
    let random = (0..25).map(|_| char::from(letters[rand::rng().random_range(0..letters.len())]));
    std::iter::once('t').chain(random).collect()
}

/// The hash under which a token is stored. A token is as random as a key, so it needs no salt and no slow hash.
pub fn hash_token(token: &str) -> String {
    hex::encode(Sha256::digest(token.trim()))
}

/// Whether two entrants with one name are one person. Namesakes are numbered by the roster's order,
/// which may have changed, so their other columns must agree too.
pub(crate) fn is_same_person(old: &Entrant, new: &Entrant) -> bool {
    let members = |team: &Entrant| {
        team.members.iter().map(|member| names::fold(&member.name)).collect::<HashSet<_>>()
    };
    // One who has left a team must not keep its token.
    members(old).is_subset(&members(new)) && (!is_namesake(&new.name) || old.extra == new.extra)
}

/// Whether a roster has numbered this name, since several students have it.
pub(crate) fn is_namesake(name: &str) -> bool {
    let number = name.strip_suffix(')').and_then(|rest| rest.rsplit_once(" ("));
    number.is_some_and(|(_, number)| number.parse::<usize>().is_ok())
}
