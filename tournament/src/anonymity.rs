//! Turns a tournament's aliases on and off, and says what an anonymous one shows to the public and
//! in the server's log. Its stored records must always have the current aliases.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use turnstone_protocol::counted;
use turnstone_protocol::names::fold;

use crate::entrants::new_alias;
use crate::state::Before;
use crate::{Entry, Status, TournamentState};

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
        // To undo an earlier edit would bring back its `anonymous` and its aliases, unasked.
        let history = Arc::make_mut(&mut self.history);
        if let Some(edit) =
            history.iter().rposition(|one| matches!(one.before, Before::Settings(..)))
        {
            history.drain(..=edit);
        }
    }

    /// For each name in its records that is different in `later`, the name that takes its place.
    pub fn renames(&self, later: &Self) -> HashMap<String, String> {
        let pairs = self.entrants.iter().zip(later.entrants.iter());
        let changed = pairs.filter(|(old, new)| self.has_begun() && old.alias != new.alias);
        changed.map(|(old, new)| (old.alias.clone(), new.alias.clone())).collect()
    }

    /// The names of the students, and of their teams.
    pub fn real_names(&self) -> Vec<String> {
        let students = self.entrants.iter().filter(|entrant| entrant.bot().is_none());
        let members = students.clone().flat_map(|team| &team.members).map(|member| &member.name);
        students.map(|entrant| &entrant.name).chain(members).cloned().collect()
    }

    /// The tournament from which public standings are made. If it is anonymous, nobody in it is
    /// disqualified, so that no status, rank or missing row tells who is.
    pub fn for_the_public(&self) -> Cow<'_, Self> {
        let mut public = Cow::Borrowed(self);
        for (index, entrant) in self.entrants.iter().enumerate() {
            if entrant.status == Status::Disqualified && self.rules.is_anonymous() {
                Arc::make_mut(&mut public.to_mut().entrants)[index].status = Status::Active;
            }
        }
        public
    }

    /// [`Self::describe`], for the server's log. In an anonymous tournament it names nobody, and
    /// gives no reason, since a reason may have a name in it.
    pub fn describe_for_server_log(&self, entry: &Entry) -> Option<String> {
        let words = self.describe(entry)?;
        Some(match entry {
            _ if !self.rules.is_anonymous() => words,
            Entry::Edited { .. }
            | Entry::Deleted
            | Entry::Started { .. }
            | Entry::Cut { .. }
            | Entry::Finished
            | Entry::Shown { .. }
            | Entry::RubricChanged { .. }
            | Entry::UploadTermsChanged { .. }
            | Entry::UploadsClosed
            | Entry::AnonymityChanged { .. }
            | Entry::Purged => words,
            Entry::Scheduled { fixtures, .. } | Entry::ExtraGames { fixtures } => {
                format!("scheduled {}", counted(fixtures.len(), "match"))
            }
            Entry::Uploaded { .. } => "took an upload".to_owned(),
            // The cause is from a worker, which is told no real name.
            Entry::HostFailed { why, .. } => {
                format!("a match is void, and is played again on the same deal: {why}")
            }
            Entry::Paused { .. } => "paused; `tournament status` gives the reason".to_owned(),
            _ => "changed; `tournament log` gives the details".to_owned(),
        })
    }
}
