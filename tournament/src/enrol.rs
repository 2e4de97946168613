//! Enters people in a tournament: checks their names, and gives them aliases and tokens.

use std::collections::HashSet;

use turnstone_protocol::names::{self, BOT_PREFIX};

use crate::entrants::{Extra, MAX_ENTRANTS, new_alias};
use crate::ladder::USUAL_MARK;
use crate::roster::{contact_columns, into_teams};
use crate::{ActionError, Entrant, Format, IssuedToken, Person, Phase, Status, TournamentState};

impl TournamentState {
    /// The entrants that these people make, and their tokens. A name such as `bot:safe` is a baseline.
    pub(crate) fn enter(
        &self,
        people: Vec<Person>,
        bots: &dyn Fn(&str) -> Vec<String>,
    ) -> Result<(Vec<Entrant>, Vec<IssuedToken>), ActionError> {
        if self.entrants.len() + people.len() > MAX_ENTRANTS {
            return Err(ActionError::TooManyEntrants { max: MAX_ENTRANTS });
        }
        let bad_key = |error: turnstone_games::ParamError| ActionError::Config(error.into());
        let extras: Vec<&Extra> = people.iter().map(|person| &person.extra[..]).collect();
        let contact = contact_columns(&extras, self.rules.roster_keys()).map_err(bad_key)?;
        let teams = into_teams(people, self.rules.team_column.as_deref()).map_err(bad_key)?;

        let mut taken = HashSet::new();
        for entrant in self.entrants.iter() {
            let members = entrant.members.iter().map(|member| &member.name);
            taken.extend(
                members.chain([&entrant.name, &entrant.alias]).map(|name| names::fold(name)),
            );
        }
        for (entrant, members) in &teams {
            // A team may be named after one of its members.
            let others =
                members.iter().filter(|one| names::fold(&one.name) != names::fold(&entrant.name));
            if let Some(twice) =
                others.chain([entrant]).find(|one| !taken.insert(names::fold(&one.name)))
            {
                return Err(ActionError::AlreadyEntered(twice.name.clone()));
            }
        }

        let mut entrants = Vec::new();
        let mut tokens = Vec::new();
        for (Person { name, extra }, members) in teams {
            let contact = (!extra.is_empty()).then(|| contact.clone());
            let mut entrant = Entrant { contact, extra, members, ..named(name) };
            if let Some(bot) = entrant.bot().map(str::to_owned) {
                self.rules.check_baseline(&bot, bots)?;
                let plays = |phase: &Phase| {
                    (self.rules.is_reference(&bot) || bots(&phase.game).contains(&bot))
                        && (phase.format == Format::Ladder || !phase.opponents.contains(&bot))
                };
                let phases = &self.rules.phases;
                entrant.sits_out = (0..phases.len()).filter(|&at| !plays(&phases[at])).collect();
            } else {
                names::check_agent(&entrant.name)?;
                if self.rules.is_anonymous() {
                    entrant.alias = new_alias(&mut taken);
                }
                let (hash, issued) = entrant.issue_token();
                entrant.token_hash = Some(hash);
                tokens.extend(issued);
            }
            entrants.push(entrant);
        }
        Ok((entrants, tokens))
    }

    /// Adds the phases' opponents and the references that are no baseline, and a mark for
    /// a ladder that has none. They sit out every phase that has a schedule.
    pub(crate) fn enter_opponents(&self, entrants: &mut Vec<Entrant>) {
        let opponents = self.rules.phases.iter().flat_map(|phase| &phase.opponents);
        let references = self.rules.references().map(|(name, _)| name);
        let lacks_mark = self.rules.ladder().is_some()
            && !entrants.iter().any(|one| self.rules.names_as_mark(one));
        let has_built_in_opponent = self.rules.ladder().is_some_and(|ladder| {
            ladder.opponents.iter().any(|name| !self.rules.is_reference(name))
        });
        let mark = (lacks_mark && !has_built_in_opponent).then_some(USUAL_MARK);
        for bot in opponents.map(String::as_str).chain(references).chain(mark) {
            if entrants.iter().all(|entrant| entrant.bot() != Some(bot)) {
                let sits_out = (0..self.rules.phases.len()).collect();
                entrants.push(Entrant { sits_out, ..named(format!("{BOT_PREFIX}{bot}")) });
            }
        }
    }
}

fn named(name: String) -> Entrant {
    Entrant {
        alias: name.clone(),
        name,
        extra: Vec::new(),
        contact: None,
        token_hash: None,
        members: Vec::new(),
        sits_out: Vec::new(),
        status: Status::Active,
    }
}
