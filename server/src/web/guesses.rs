//! Limits how many wrong guesses at a secret are looked at.
//!
//! Past the limit a guess is refused unseen, even if it is right: otherwise a guesser would still
//! learn which one is. So that a guesser cannot lock others out, each address has an allowance of its
//! own, and so has each client that has signed in. A right guess costs nothing.

use std::collections::HashMap;
use std::hash::Hash;
use std::net::IpAddr;
use std::num::NonZeroU32;
use std::time::Duration;

use governor::clock::Clock;
use governor::middleware::NoOpMiddleware;
use governor::state::{InMemoryState, NotKeyed};
use governor::{Quota, RateLimiter};
use tokio::time::Instant;

/// For the clients at one address that have not signed in. A class behind one router may all mistype.
const FOR_AN_ADDRESS: Quota = Quota::per_second(count(1)).allow_burst(count(50));
/// For all the clients that have not signed in, since a guesser may have many addresses.
const FOR_ALL_ADDRESSES: Quota = Quota::per_second(count(10)).allow_burst(count(500));
/// For a client that has signed in, and anyone who passes for it.
const FOR_A_KNOWN_CLIENT: Quota = Quota::per_minute(count(1)).allow_burst(count(5));
/// How many addresses, and how many known clients, are remembered.
const MOST_REMEMBERED: usize = 10_000;

const fn count(number: u32) -> NonZeroU32 {
    NonZeroU32::new(number).expect("no quota is zero")
}

/// Who is guessing, as far as the server can tell.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Client {
    pub(super) address: IpAddr,
    /// The hash of what tells this client from others at its address, such as its user name.
    pub(super) name_hash: String,
}

/// The guess was not looked at. Another will be after this long.
pub(super) struct TooManyGuesses(pub(super) Duration);

pub(super) struct GuessLimiter {
    known_clients: HashMap<Client, Allowance>,
    addresses: HashMap<IpAddr, Allowance>,
    all_addresses: Allowance,
}

impl GuessLimiter {
    pub(super) fn new() -> Self {
        Self {
            known_clients: HashMap::new(),
            addresses: HashMap::new(),
            all_addresses: Allowance::new(FOR_ALL_ADDRESSES),
        }
    }

    /// Gives the verdict of `is_right`, which is called only if the client may still guess.
    pub(super) fn judge(
        &mut self,
        client: Client,
        is_right: impl Fn() -> bool,
    ) -> Result<bool, TooManyGuesses> {
        // A whole class may give one user name, so a known client still has its address's allowance too.
        if let Some(own) = self.known_clients.get_mut(&client)
            && let Ok(verdict) = own.spend_if_wrong(|| Ok(is_right()))
        {
            return Ok(verdict);
        }
        let address = allowance_for(&mut self.addresses, client.address, FOR_AN_ADDRESS);
        let verdict =
            address.spend_if_wrong(|| self.all_addresses.spend_if_wrong(|| Ok(is_right())))?;
        if verdict {
            self.remember(client);
        }
        Ok(verdict)
    }

    /// Treats the client as one that has signed in.
    pub(super) fn remember(&mut self, client: Client) {
        allowance_for(&mut self.known_clients, client, FOR_A_KNOWN_CLIENT);
    }
}

/// The allowance of `key`, which is added if it is new. A table that is full starts again.
fn allowance_for<K: Eq + Hash>(
    table: &mut HashMap<K, Allowance>,
    key: K,
    quota: Quota,
) -> &mut Allowance {
    if table.len() >= MOST_REMEMBERED && !table.contains_key(&key) {
        table.clear();
    }
    table.entry(key).or_insert_with(|| Allowance::new(quota))
}

/// A number of wrong guesses, which grows back with time.
struct Allowance {
    limiter: RateLimiter<NotKeyed, InMemoryState, TokioClock, NoOpMiddleware<Duration>>,
    /// Whether the next guess is paid for. The limiter gives no refund, so a guess is paid for
    /// beforehand, and one that proves right leaves its payment to the next.
    is_paid: bool,
}

impl Allowance {
    fn new(quota: Quota) -> Self {
        let limiter = RateLimiter::direct_with_clock(quota, TokioClock(Instant::now()));
        Self { limiter, is_paid: false }
    }

    fn spend_if_wrong(
        &mut self,
        judge: impl FnOnce() -> Result<bool, TooManyGuesses>,
    ) -> Result<bool, TooManyGuesses> {
        if !self.is_paid {
            let now = self.limiter.clock().now();
            self.limiter.check().map_err(|refusal| TooManyGuesses(refusal.wait_time_from(now)))?;
            self.is_paid = true;
        }
        let is_right = judge()?;
        self.is_paid = is_right;
        Ok(is_right)
    }
}

/// The time since an instant, on the runtime's clock, which a test can move.
struct TokioClock(Instant);

impl Clock for TokioClock {
    type Instant = Duration;

    fn now(&self) -> Duration {
        self.0.elapsed()
    }
}
