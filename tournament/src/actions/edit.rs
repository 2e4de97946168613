//! `edit`: new settings and a new roster for a tournament that has not begun, and the few
//! settings that can change once it has.

use std::collections::{HashMap, HashSet};

use turnstone_protocol::names::fold;

use super::{Changes, Situation};
use crate::entrants::{is_same_person, new_alias};
use crate::errors::ActionError;
use crate::{Entrant, Entry, Person, Status, TournamentConfig, TournamentState};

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
        let until = |rules: &TournamentConfig| rules.upload_terms().map(|terms| terms.until);
        if let Some(new) = until(&rules).filter(|&new| Some(new) != until(&self.rules)) {
            self.check_new_deadline(new, now.time_ms)?;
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
            if rules.is_anonymous() && entrant.bot().is_none() {
                entrant.alias = match same.filter(|_| self.rules.is_anonymous()) {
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
        self.check_no_upload_is_dropped(&entrants)?;
        tokens.retain(|issued| newcomers.contains_key(&issued.name));
        for issued in &mut tokens {
            issued.alias.clone_from(&newcomers[&issued.name]);
        }
        Ok((vec![Entry::Edited { rules: rules.to_stored(), entrants }], tokens))
    }

    fn check_no_upload_is_dropped(&self, entrants: &[Entrant]) -> Result<(), ActionError> {
        let kept: HashSet<_> = entrants.iter().map(|one| &one.token_hash).collect();
        let is_dropped = |&(index, one): &(usize, &Entrant)| {
            one.status == Status::Active
                && !kept.contains(&one.token_hash)
                && self.programs.versions(index).iter().any(|version| version.is_upload)
        };
        match self.entrants.iter().enumerate().find(is_dropped) {
            Some((_, one)) => Err(ActionError::WouldDropUploads(one.name.clone())),
            None => Ok(()),
        }
    }

    /// Takes the rubric, the terms of uploads, `allow_busy` and `anonymous` from `rules`, if nothing that bears on play has changed.
    pub(super) fn edit_once_begun(&self, rules: &TournamentConfig, now: &Situation<'_>) -> Changes {
        let mut entries = Vec::new();
        if rules.rubric() != self.rules.rubric() {
            entries.push(Entry::RubricChanged { rubric: rules.rubric() });
        }
        if let Some((old, terms)) = self.rules.upload_terms().zip(rules.upload_terms()) {
            if terms.until != old.until {
                self.check_new_deadline(terms.until, now.time_ms)?;
            }
            entries.extend((terms != old).then_some(Entry::UploadTermsChanged { terms }));
        }
        if rules.allows_busy() != self.rules.allows_busy() {
            entries.push(Entry::AllowBusyChanged { allow_busy: rules.allows_busy() });
        }
        entries.extend(self.change_anonymity(rules.is_anonymous()));
        if entries.is_empty() || !self.rules.changes_to_play(rules).is_empty() {
            return Err(ActionError::AlreadyStarted);
        }
        rules.check(now.games, now.bots).map_err(|(_, error)| ActionError::Config(error))?;
        Ok((entries, Vec::new()))
    }
}
