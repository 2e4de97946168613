//! How several threads share one exact search. Each runs the whole of it, and they keep their results
//! in the same tables. Where every move must be tried, a thread puts off those that another has
//! claimed, and mostly finds them in a table when it comes back.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;

use super::transposition::{TranspositionTable, scramble};

const SHARDS: usize = 64;
const CLAIMS: usize = 512;

/// A [`TranspositionTable`] in parts, each with its own lock.
pub(super) struct SharedTable<T>([Mutex<TranspositionTable<T>>; SHARDS]);

impl<T: Copy + Default> SharedTable<T> {
    /// `most_entries` is a power of two.
    pub(super) fn new(most_entries: usize) -> Self {
        Self(std::array::from_fn(|_| Mutex::new(TranspositionTable::up_to(most_entries / SHARDS))))
    }

    fn shard(&self, key: u64) -> &Mutex<TranspositionTable<T>> {
        &self.0[(key >> 32) as usize % SHARDS]
    }

    pub(super) fn get(&self, key: u64) -> Option<T> {
        self.shard(key).lock().get(key)
    }

    pub(super) fn put(&self, key: u64, value: T) {
        self.shard(key).lock().put(key, value);
    }
}

/// The moves that threads are busy with. A claim that is lost costs only time.
pub(super) struct Claims(Box<[AtomicU64]>);

/// It lasts until it is dropped.
pub(super) struct Claim<'a>(&'a AtomicU64);

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        self.0.store(0, Relaxed);
    }
}

impl Claims {
    pub(super) fn new() -> Self {
        Self((0..CLAIMS).map(|_| AtomicU64::new(0)).collect())
    }

    fn place(&self, position: u64, choice: usize) -> (&AtomicU64, u64) {
        let key = position ^ scramble(choice as u64);
        (&self.0[key as usize % CLAIMS], key)
    }

    pub(super) fn is_claimed(&self, position: u64, choice: usize) -> bool {
        let (place, key) = self.place(position, choice);
        place.load(Relaxed) == key
    }

    pub(super) fn claim(&self, position: u64, choice: usize) -> Claim<'_> {
        let (place, key) = self.place(position, choice);
        place.store(key, Relaxed);
        Claim(place)
    }

    /// Every one of a position's `choices`, each with a claim on it: in order, but with those last that were claimed.
    pub(super) fn share(
        &self,
        position: u64,
        choices: impl IntoIterator<Item = usize>,
    ) -> impl Iterator<Item = (usize, Claim<'_>)> {
        let (mut choices, mut put_off) = (choices.into_iter().fuse(), VecDeque::new());
        std::iter::from_fn(move || {
            for choice in choices.by_ref() {
                if !self.is_claimed(position, choice) {
                    return Some((choice, self.claim(position, choice)));
                }
                put_off.push_back(choice);
            }
            put_off.pop_front().map(|choice| (choice, self.claim(position, choice)))
        })
    }
}

#[test]
fn claimed_moves_come_last_and_none_is_left_out() {
    let claims = Claims::new();
    let order =
        |position| claims.share(position, 0..4).map(|(choice, _)| choice).collect::<Vec<_>>();
    let claim = claims.claim(7, 1);
    assert_eq!(order(100), [0, 1, 2, 3]);
    assert_eq!(order(7), [0, 2, 3, 1]);
    drop(claim);
    assert_eq!(order(7), [0, 1, 2, 3]);
}
