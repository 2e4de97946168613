//! What to do when jobs fail through the host's fault: try again, flag one entrant, or pause.

use std::collections::BTreeMap;

use turnstone_tournament::{EntrantId, FixtureId};

/// A job is set aside after this many failures, until another has gone well.
const TRIES_AT_ONCE: usize = 3;
/// After this many it is not tried again.
const MOST_TRIES: usize = 6;
/// This many failures in a row, with no one entrant in all of them, show that the host is broken.
const MOST_IN_A_ROW: usize = 12;
/// A busy machine may spoil one job this many times before the tournament pauses.
const MOST_BUSY_TRIES: usize = 5;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Work {
    /// The version with this hash.
    Build(String),
    /// The fixture with this number.
    Match(FixtureId),
}

#[derive(Debug, PartialEq)]
pub(super) enum Remedy {
    Flag(EntrantId),
    Pause,
}

struct Trouble {
    tries: usize,
    /// The entrants that all of its failures may have to do with.
    suspects: Vec<EntrantId>,
    has_success_followed: bool,
}

#[derive(Default)]
pub(super) struct HostFaults {
    troubles: BTreeMap<Work, Trouble>,
    /// How often a busy machine has spoiled each job. No entrant is ever suspected of that.
    busy_tries: BTreeMap<Work, usize>,
    in_a_row: usize,
    /// Whether another job has gone well since the first of the troubles.
    has_host_worked: bool,
    pub(super) last_reason: String,
}

impl HostFaults {
    pub(super) fn failed(&mut self, work: Work, suspects: &[EntrantId], why: String) {
        self.has_host_worked &= !self.troubles.is_empty();
        let new = || Trouble { tries: 0, suspects: suspects.to_vec(), has_success_followed: false };
        let trouble = self.troubles.entry(work).or_insert_with(new);
        trouble.tries += 1;
        trouble.suspects.retain(|one| suspects.contains(one));
        trouble.has_success_followed = false;
        self.in_a_row += 1;
        self.last_reason = why;
    }

    pub(super) fn found_busy(&mut self, work: Work, why: String) {
        *self.busy_tries.entry(work).or_default() += 1;
        self.last_reason = why;
    }

    pub(super) fn succeeded(&mut self, work: &Work) {
        self.busy_tries.remove(work);
        self.troubles.remove(work);
        self.in_a_row = 0;
        self.has_host_worked = true;
        for trouble in self.troubles.values_mut() {
            trouble.has_success_followed = true;
        }
    }

    pub(super) fn is_set_aside(&self, work: &Work) -> bool {
        self.troubles.get(work).is_some_and(|trouble| {
            trouble.tries >= MOST_TRIES
                || (trouble.tries >= TRIES_AT_ONCE && !trouble.has_success_followed)
        })
    }

    /// The hashes of the versions whose builds are set aside.
    pub(super) fn delayed_builds(&self) -> impl Iterator<Item = &String> {
        self.troubles.keys().filter(|work| self.is_set_aside(work)).filter_map(|work| match work {
            Work::Build(version) => Some(version),
            Work::Match(_) => None,
        })
    }

    pub(super) fn has_any_set_aside(&self) -> bool {
        self.troubles.keys().any(|work| self.is_set_aside(work))
    }

    /// `is_idle` says that the tournament has no job left but those that are set aside.
    pub(super) fn remedy(&self, is_idle: bool) -> Option<Remedy> {
        if self.busy_tries.values().any(|&tries| tries >= MOST_BUSY_TRIES) {
            return Some(Remedy::Pause);
        }
        let mut common = self.troubles.values().next()?.suspects.clone();
        common.retain(|one| self.troubles.values().all(|trouble| trouble.suspects.contains(one)));
        let is_hopeless = |trouble: &&Trouble| trouble.tries >= MOST_TRIES;
        for trouble in self.troubles.values().filter(is_hopeless) {
            if let ([entrant], _) | (_, [entrant]) = (&trouble.suspects[..], &common[..]) {
                return Some(Remedy::Flag(*entrant));
            }
        }
        match common[..] {
            [entrant] if is_idle && self.has_host_worked => Some(Remedy::Flag(entrant)),
            _ if is_idle && self.has_any_set_aside() => Some(Remedy::Pause),
            [] if self.in_a_row >= MOST_IN_A_ROW => Some(Remedy::Pause),
            _ => None,
        }
    }

    pub(super) fn forget_entrant(&mut self, entrant: EntrantId) {
        self.troubles.retain(|_, trouble| !trouble.suspects.contains(&entrant));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Plays a round robin of six in order, in which `fails` says which tries fail. Gives the
    /// first remedy, and how many matches were played before it.
    fn first_remedy(mut fails: impl FnMut([EntrantId; 2]) -> bool) -> (Option<Remedy>, usize) {
        let pairs =
            (0..6).flat_map(|one| (one + 1..6).map(move |other| [one, other].map(EntrantId)));
        let mut open: BTreeMap<FixtureId, [EntrantId; 2]> =
            (0..).map(FixtureId).zip(pairs).collect();
        let mut faults = HostFaults::default();
        loop {
            let next =
                open.keys().copied().find(|&number| !faults.is_set_aside(&Work::Match(number)));
            let remedy = faults.remedy(next.is_none());
            let (None, Some(number)) = (&remedy, next) else { return (remedy, 15 - open.len()) };
            if fails(open[&number]) {
                faults.failed(Work::Match(number), &open[&number], String::new());
            } else {
                faults.succeeded(&Work::Match(number));
                open.remove(&number);
            }
        }
    }

    #[test]
    fn a_broken_host_pauses_and_blames_nobody() {
        assert_eq!(first_remedy(|_| true), (Some(Remedy::Pause), 0));
    }

    #[test]
    fn trouble_that_follows_one_entrant_flags_it() {
        for unlucky in EntrantId::all(6) {
            assert_eq!(
                first_remedy(|seats| seats.contains(&unlucky)).0,
                Some(Remedy::Flag(unlucky))
            );
        }
    }

    #[test]
    fn a_busy_machine_pauses_only_if_it_keeps_spoiling_one_match() {
        let mut faults = HostFaults::default();
        for number in (0..20).map(FixtureId) {
            for _ in 1..MOST_BUSY_TRIES {
                faults.found_busy(Work::Match(number), String::new());
                assert!(!faults.is_set_aside(&Work::Match(number)));
                assert_eq!(faults.remedy(true), None);
            }
            faults.succeeded(&Work::Match(number));
        }
        for _ in 0..MOST_BUSY_TRIES {
            faults.found_busy(Work::Match(FixtureId(20)), String::new());
        }
        assert_eq!(faults.remedy(false), Some(Remedy::Pause));
    }

    #[test]
    fn a_short_outage_costs_nothing() {
        let mut tries = 0;
        let outage = |_| {
            tries += 1;
            (3..12).contains(&tries)
        };
        assert_eq!(first_remedy(outage), (None, 15));
    }
}
