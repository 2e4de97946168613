//! Turns a tournament's aliases on and off. Its stored records must always have the current ones.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use turnstone_protocol::names::fold;

use crate::entrants::new_alias;
use crate::{Entry, TournamentState};

impl TournamentState {
    /// The entry that sets `anonymous`, or `None` if it has that value already.
    pub fn change_anonymity(&self, anonymous: bool) -> Option<Entry> {
        if anonymous == self.rules.is_anonymous() {
            return None;
        }
        let mut taken: HashSet<String> = self.entrants.iter().map(|one| fold(&one.name)).collect();
        let mut aliases = Vec::new();
        for (index, entrant) in self.entrants.iter().enumerate() {
            if anonymous && entrant.bot().is_none() {
                aliases.push((index, new_alias(&mut taken)));
            }
        }
        Some(Entry::AnonymityChanged { anonymous, aliases })
    }

    pub(crate) fn set_aliases(&mut self, anonymous: bool, aliases: &[(usize, String)]) {
        self.rules.set_anonymous(anonymous);
        let entrants = Arc::make_mut(&mut self.entrants);
        for entrant in entrants.iter_mut() {
            entrant.alias.clone_from(&entrant.name);
        }
        for (entrant, alias) in aliases {
            entrants[*entrant].alias.clone_from(alias);
        }
    }

    /// For each name in its records that is different in `later`, the name that takes its place.
    pub fn renames(&self, later: &Self) -> HashMap<String, String> {
        let pairs = self.entrants.iter().zip(later.entrants.iter());
        let changed = pairs.filter(|(old, new)| self.has_begun() && old.alias != new.alias);
        changed.map(|(old, new)| (old.alias.clone(), new.alias.clone())).collect()
    }
}
