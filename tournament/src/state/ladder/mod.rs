//! A ladder's results, indexed by player.

mod on_demand;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use self::on_demand::OnDemand;
use crate::EntrantId;
use crate::matches::{LadderMatch, LadderPlayer};

#[derive(Clone, Debug, Default)]
pub struct Ladder {
    /// Oldest first, with the void ones.
    matches: Vec<Arc<LadderMatch>>,
    /// The places in `matches` of those that are void.
    void: BTreeSet<usize>,
    /// For each player, the places of its matches that count, in order.
    by_player: BTreeMap<LadderPlayer, Vec<usize>>,
    /// For two versions of one entrant, the later and then the earlier, how the later has fared.
    head_to_head: BTreeMap<(LadderPlayer, LadderPlayer), HeadToHead>,
    /// The places of the matches that count in which only built-in agents played.
    among_built_in: BTreeSet<usize>,
    /// How many times the results have changed.
    pub(crate) revision: usize,
    /// These matches are in none of the fields above.
    pub on_demand: OnDemand,
}

/// How often a version finished ahead of an earlier one, level with it, and behind it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct HeadToHead {
    pub ahead: usize,
    pub level: usize,
    pub behind: usize,
}

impl HeadToHead {
    pub fn played(self) -> usize {
        self.ahead + self.level + self.behind
    }
}

impl Ladder {
    pub(crate) fn add(&mut self, played: LadderMatch) {
        if played.demand.is_some() {
            return self.on_demand.add(played);
        }
        self.matches.push(Arc::new(played));
        self.index(self.matches.len() - 1, true);
    }

    pub(crate) fn set_void(&mut self, match_id: &str, is_void: bool) {
        let Some(place) = self.place_of(match_id) else { return };
        let has_changed = if is_void { self.void.insert(place) } else { self.void.remove(&place) };
        if has_changed {
            self.index(place, !is_void);
        }
    }

    /// Puts a match into the indexes if it `counts`, and otherwise takes it out of them.
    fn index(&mut self, place: usize, counts: bool) {
        self.revision += 1;
        let seats = &self.matches[place].seats;
        for seat in seats {
            let own = self.by_player.entry(seat.player).or_default();
            match (own.binary_search(&place), counts) {
                (Err(at), true) => own.insert(at, place),
                (Ok(at), false) => drop(own.remove(at)),
                // One player may fill several seats.
                _ => continue,
            }
            let LadderPlayer { entrant, version } = seat.player;
            let earlier = seats
                .iter()
                .find(|other| other.player.entrant == entrant && other.player.version < version);
            let Some(earlier) = earlier else { continue };
            let tally = self.head_to_head.entry((seat.player, earlier.player)).or_default();
            let count = match seat.rank.cmp(&earlier.rank) {
                std::cmp::Ordering::Less => &mut tally.ahead,
                std::cmp::Ordering::Equal => &mut tally.level,
                std::cmp::Ordering::Greater => &mut tally.behind,
            };
            *count = if counts { *count + 1 } else { *count - 1 };
        }
        if counts && seats.iter().all(|seat| seat.player.version == 0) {
            self.among_built_in.insert(place);
        } else {
            self.among_built_in.remove(&place);
        }
    }

    fn place_of(&self, match_id: &str) -> Option<usize> {
        self.matches.iter().rposition(|played| played.match_id == match_id)
    }

    /// The ladder's match, or the match on demand, that has this id.
    pub fn find(&self, match_id: &str) -> Option<&LadderMatch> {
        let rated = self.place_of(match_id).map(|place| &*self.matches[place]);
        rated.or_else(|| self.on_demand.find(match_id))
    }

    /// Whether it has a match with this id that is not void.
    pub fn counts(&self, match_id: &str) -> bool {
        self.place_of(match_id).is_some_and(|place| !self.void.contains(&place))
    }

    /// How many matches count.
    pub fn played(&self) -> usize {
        self.matches.len() - self.void.len()
    }

    pub(crate) fn counted_matches(&self) -> impl Iterator<Item = &LadderMatch> {
        let places = (0..self.matches.len()).filter(|place| !self.void.contains(place));
        places.map(|place| &*self.matches[place])
    }

    pub(crate) fn matches_among_built_in(&self) -> impl Iterator<Item = &LadderMatch> {
        self.among_built_in.iter().map(|&place| &*self.matches[place])
    }

    /// Every player that has had a match, in order.
    pub(crate) fn players(&self) -> impl Iterator<Item = LadderPlayer> {
        self.by_player.iter().filter(|(_, own)| !own.is_empty()).map(|(&player, _)| player)
    }

    /// The player's matches that count, oldest first.
    pub fn matches_of(
        &self,
        player: LadderPlayer,
    ) -> impl DoubleEndedIterator<Item = &LadderMatch> + ExactSizeIterator {
        let own = self.by_player.get(&player).map_or(&[][..], Vec::as_slice);
        own.iter().map(|&place| &*self.matches[place])
    }

    /// How many matches all of an entrant's versions have played.
    pub(crate) fn matches_of_entrant(&self, entrant: EntrantId) -> usize {
        let versions =
            LadderPlayer { entrant, version: 0 }..=LadderPlayer { entrant, version: usize::MAX };
        let all: usize = self.by_player.range(versions.clone()).map(|(_, own)| own.len()).sum();
        let pairs = (*versions.start(), *versions.start())..=(*versions.end(), *versions.end());
        all - self.head_to_head.range(pairs).map(|(_, tally)| tally.played()).sum::<usize>()
    }

    pub(crate) fn head_to_head(&self, later: LadderPlayer, earlier: LadderPlayer) -> HeadToHead {
        self.head_to_head.get(&(later, earlier)).copied().unwrap_or_default()
    }
}
