//! `add`: new entrants, and new members for the teams that are there.

use std::collections::HashSet;

use turnstone_protocol::names::fold;

use super::{Changes, Situation};
use crate::errors::ActionError;
use crate::roster::into_teams;
use crate::{Entrant, Entry, Person, TournamentState};

impl TournamentState {
    pub(super) fn add(&self, mut people: Vec<Person>, now: &Situation<'_>) -> Changes {
        let teams = into_teams(people.clone(), self.rules.team_column.as_deref())
            .map_err(|error| ActionError::Config(error.into()))?;
        let everyone = self.entrants.iter().flat_map(Entrant::people);
        let mut taken: HashSet<String> = everyone.map(|person| fold(&person.name)).collect();
        let mut entries = Vec::new();
        for (team, members) in teams.into_iter().filter(|(_, members)| !members.is_empty()) {
            let is_it = |one: &Entrant| one.is_team() && fold(&one.name) == fold(&team.name);
            let Some(entrant) = self.entrants.iter().position(is_it) else { continue };
            if let Some(twice) = members.iter().find(|member| !taken.insert(fold(&member.name))) {
                return Err(ActionError::AlreadyEntered(twice.name.clone()));
            }
            people.retain(|person| !members.contains(person));
            entries.push(Entry::Joined { entrant, members });
        }
        if people.is_empty() && !entries.is_empty() {
            return Ok((entries, Vec::new()));
        }
        let (entrants, tokens) = self.after(&entries).enter(people, now.bots)?;
        entries.push(Entry::Entered { entrants });
        self.after(&entries).check_size()?;
        Ok((entries, tokens))
    }
}
