//! Gathers the rows of a roster that have one team.

use std::collections::HashMap;

use turnstone_games::ParamError;
use turnstone_protocol::names::fold;
use turnstone_protocol::no_such;

use super::columns::position;
use crate::entrants::{Person, all_headings, value_under};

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
        let names: Vec<&str> = members.iter().map(|member| member.name.as_str()).collect();
        team.extra.push(("members".to_owned(), names.join("; ")));
    }
    Ok(entrants)
}
