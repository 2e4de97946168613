//! `edit`: new settings and a new roster for a tournament that has not started.

use std::collections::{HashMap, HashSet};

use turnstone_protocol::names::fold;

use super::{Changes, Situation};
use crate::entrants::{is_same_person, new_alias};
use crate::errors::ActionError;
use crate::{Entrant, Entry, Person, TournamentConfig, TournamentState};

impl TournamentState {
    /// Enters everyone as `create` would, but those who stay keep their token, alias and status.
    pub(super) fn edit(
        &self,
        rules: TournamentConfig,
        people: Vec<Person>,
        now: &Situation<'_>,
    ) -> Changes {
        if rules.name != self.rules.name {
            return Err(ActionError::Renamed { old: self.rules.name.clone(), new: rules.name });
        }
        let (created, mut tokens) = Self::create(&rules, people, now.games, now.bots)?;
        let mut entrants = Self::new(rules.clone()).after(&created).entrants.to_vec();

        let old: HashMap<String, &Entrant> =
            self.entrants.iter().map(|one| (fold(&one.name), one)).collect();
        let names = entrants.iter().chain(self.entrants.iter());
        let mut taken: HashSet<String> =
            names.flat_map(|one| [fold(&one.name), fold(&one.alias)]).collect();
        let mut newcomers = HashMap::new();
        for entrant in &mut entrants {
            let same = old.get(&fold(&entrant.name)).filter(|old| is_same_person(old, entrant));
            if rules.anonymous && entrant.bot().is_none() {
                entrant.alias = match same.filter(|_| self.rules.anonymous) {
                    Some(old) => old.alias.clone(),
                    None => new_alias(&mut taken),
                };
            }
            if let Some(old) = same {
                entrant.token_hash.clone_from(&old.token_hash);
                entrant.status = old.status;
            } else {
                newcomers.insert(entrant.name.clone(), entrant.alias.clone());
            }
        }
        tokens.retain(|issued| newcomers.contains_key(&issued.name));
        for issued in &mut tokens {
            issued.alias.clone_from(&newcomers[&issued.name]);
        }
        Ok((vec![Entry::Edited { rules, entrants }], tokens))
    }
}
