//! Enters people in a tournament: checks their names, and gives them aliases and tokens.

use std::collections::HashSet;

use turnstone_protocol::names;

use crate::entrants::{Extra, MAX_ENTRANTS, new_alias};
use crate::roster::contact_columns;
use crate::{
    ActionError, Entrant, Entry, IssuedToken, Person, Status, TournamentState, hash_token,
};

impl TournamentState {
    /// The entry that enters these people, and their tokens. A name such as `bot:safe` is a baseline.
    pub(crate) fn enter(
        &self,
        people: Vec<Person>,
        bots: &dyn Fn(&str) -> Vec<String>,
    ) -> Result<(Entry, Vec<IssuedToken>), ActionError> {
        if self.entrants.len() + people.len() > MAX_ENTRANTS {
            return Err(ActionError::TooManyEntrants { max: MAX_ENTRANTS });
        }
        let known = self.entrants.iter().flat_map(|entrant| [&entrant.name, &entrant.alias]);
        let mut taken: HashSet<String> = known.map(|name| names::fold(name)).collect();
        if let Some(twice) = people.iter().find(|person| !taken.insert(names::fold(&person.name))) {
            return Err(ActionError::AlreadyEntered(twice.name.clone()));
        }
        let extras: Vec<&Extra> = people.iter().map(|person| &person.extra[..]).collect();
        let contact = contact_columns(&extras, self.rules.roster_keys())
            .map_err(|error| ActionError::Config(error.into()))?;
        let mut entrants = Vec::new();
        let mut tokens = Vec::new();
        for Person { name, extra } in people {
            let mut entrant = Entrant {
                alias: name.clone(),
                name,
                contact: (!extra.is_empty()).then(|| contact.clone()),
                extra,
                token_hash: None,
                sits_out: Vec::new(),
                status: Status::Active,
            };
            if let Some(bot) = entrant.bot().map(str::to_owned) {
                self.rules.check_baseline(&bot, bots)?;
                let phases = self.rules.phases.iter().enumerate();
                let unplayable = phases.filter(|(_, phase)| !bots(&phase.game).contains(&bot));
                entrant.sits_out = unplayable.map(|(index, _)| index).collect();
            } else {
                names::check_agent(&entrant.name)?;
                if self.rules.anonymous {
                    entrant.alias = new_alias(&mut taken);
                }
                let issued = entrant.issue_token();
                entrant.token_hash = Some(hash_token(&issued.token));
                tokens.push(issued);
            }
            entrants.push(entrant);
        }
        Ok((Entry::Entered { entrants }, tokens))
    }
}
