//! `tokens_from`: those who were in an earlier tournament keep their tokens.

use std::collections::HashSet;

use turnstone_protocol::counted;

use crate::entrants::is_same_person;
use crate::identity::{Identity, match_up};
use crate::{Entrant, Entry, IssuedToken, TournamentState};

impl TournamentState {
    /// Wherever `entries` give a new token to someone who has one here, gives this one in its
    /// place, and takes the new one out of `tokens`. Returns a note for the admin.
    pub fn lend_tokens(&self, entries: &mut [Entry], tokens: &mut Vec<IssuedToken>) -> String {
        let identity = |one: &Entrant| match one.is_team() {
            true => Identity::named(&one.name),
            false => Identity::of(&one.people()[0], one.contact.as_ref()),
        };
        let known: Vec<Identity> = self.entrants.iter().map(identity).collect();
        let is_new: HashSet<&String> = tokens.iter().map(|issued| &issued.name).collect();
        let mut kept = HashSet::new();
        for entry in entries {
            let (Entry::Entered { entrants } | Entry::Edited { entrants, .. }) = entry else {
                continue;
            };
            let places = match_up(&entrants.iter().map(identity).collect::<Vec<_>>(), &known);
            for (entrant, place) in entrants.iter_mut().zip(places) {
                let Some(old) = place.map(|place| &self.entrants[place]) else { continue };
                let is_same_team =
                    || old.members.len() == entrant.members.len() && is_same_person(old, entrant);
                let is_same = if old.is_team() { is_same_team() } else { !entrant.is_team() };
                if is_same && old.token_hash.is_some() && is_new.contains(&entrant.name) {
                    entrant.token_hash.clone_from(&old.token_hash);
                    kept.insert(entrant.name.clone());
                }
            }
        }
        tokens.retain(|issued| !kept.contains(&issued.name));
        format!(
            "the tokens of {} hold here for {}",
            self.rules.name,
            counted(kept.len(), "entrant")
        )
    }
}
