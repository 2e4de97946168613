//! The matches that students have asked for, and who lets classmates ask. No rating or grade reads this.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::EntrantId;
use crate::matches::LadderMatch;

#[derive(Clone, Debug, Default)]
pub struct OnDemand {
    /// For each entrant, the matches that it asked for or was the opponent in, oldest first.
    matches: BTreeMap<EntrantId, Vec<Arc<LadderMatch>>>,
    /// The entrants that classmates may play.
    allowing: BTreeSet<EntrantId>,
    /// Each time at which an entrant has begun to allow that.
    allowed_at: BTreeMap<EntrantId, Vec<u64>>,
}

impl OnDemand {
    pub(super) fn add(&mut self, played: LadderMatch) {
        let Some((asker, opponent)) = played.asker_and_opponent() else { return };
        let played = Arc::new(played);
        for entrant in BTreeSet::from([asker.entrant, opponent.entrant]) {
            self.matches.entry(entrant).or_default().push(Arc::clone(&played));
        }
    }

    pub(super) fn find(&self, match_id: &str) -> Option<&LadderMatch> {
        self.matches
            .values()
            .flatten()
            .map(|played| &**played)
            .find(|played| played.match_id == match_id)
    }

    pub(crate) fn set_allowing(&mut self, entrant: EntrantId, is_allowed: bool, at_ms: u64) {
        if is_allowed {
            self.allowing.insert(entrant);
            self.allowed_at.entry(entrant).or_default().push(at_ms);
        } else {
            self.allowing.remove(&entrant);
        }
    }

    pub fn allows_classmates(&self, entrant: EntrantId) -> bool {
        self.allowing.contains(&entrant)
    }

    pub(crate) fn times_allowed(&self, entrant: EntrantId) -> &[u64] {
        self.allowed_at.get(&entrant).map_or(&[], Vec::as_slice)
    }

    pub fn matches_of(&self, entrant: EntrantId) -> impl DoubleEndedIterator<Item = &LadderMatch> {
        self.matches.get(&entrant).into_iter().flatten().map(|played| &**played)
    }
}
