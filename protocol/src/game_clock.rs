//! One seat's clock for a whole game, and the share of it that a turn suggests.
//!
//! A record has no clocks. A replay works them out from each move's `think_ms`, with this same code.

use std::time::Duration;

use turnstone_games::RuleError;

use crate::Limits;

/// A first move is given this fraction of the clock, unless the game must be shorter than that.
const FIRST_HORIZON: u64 = 20;
/// How many moves an even share allows for, in a game that cannot tell how long it may be.
const ASSUMED_MOVES: usize = 100;

#[derive(Clone, Copy, Debug)]
pub(crate) struct GameClock {
    limits: Limits,
    /// What is left, with the grace. The grace is counted here once, so no move can gain by it.
    balance: Duration,
    moves_made: u64,
}

/// What a `turn` says of the time, in milliseconds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TurnTime {
    pub(crate) time_ms: u64,
    pub(crate) overtime_ms: u64,
    /// With a game clock: the limit on this reply, and what is left of the clock.
    pub(crate) limit_and_clock_ms: Option<(u64, u64)>,
}

impl GameClock {
    /// A full clock, if the game has one.
    pub(crate) fn new(limits: Limits) -> Option<Self> {
        let balance = Duration::from_millis(limits.clock_ms.saturating_add(limits.grace_ms));
        (limits.clock_ms > 0).then_some(Self { limits, balance, moves_made: 0 })
    }

    /// What the clock shows.
    pub(crate) fn left_ms(self) -> u64 {
        (self.balance.as_millis() as u64).saturating_sub(self.limits.grace_ms)
    }

    /// The limit on the next move, as the seat is told it.
    pub(crate) fn limit_ms(self) -> u64 {
        self.left_ms().min(self.limits.turn_ms)
    }

    /// The longest that the next move may really take, which is its limit and the grace that is left.
    pub(crate) fn longest(self) -> Duration {
        let Limits { turn_ms, grace_ms, .. } = self.limits;
        self.balance.min(Duration::from_millis(turn_ms.saturating_add(grace_ms)))
    }

    /// The time of a turn that has been open for `elapsed`. The seat has at most `moves_left` to make.
    ///
    /// The share is a fraction of what is left, so a seat that spends it on every move never runs out.
    /// Most games are far shorter than they could be, so the early moves get more than the late ones.
    pub(crate) fn turn_time(self, elapsed: Duration, moves_left: Option<usize>) -> TurnTime {
        let elapsed_ms = elapsed.as_micros().div_ceil(1000) as u64;
        let clock_ms = self.left_ms().saturating_sub(elapsed_ms);
        let limit_ms = self.limit_ms().saturating_sub(elapsed_ms);
        let horizon = FIRST_HORIZON + 2 * self.moves_made;
        let horizon = moves_left.map_or(horizon, |moves| horizon.min(moves as u64 + 1));
        let time_ms = share_ms(clock_ms, horizon, self.limits.increment_ms).min(limit_ms);
        TurnTime { time_ms, overtime_ms: 0, limit_and_clock_ms: Some((limit_ms, clock_ms)) }
    }

    /// Takes a move's time from the clock, and adds the increment.
    pub(crate) fn charge(&mut self, think_ms: f64) -> Result<(), RuleError> {
        let took = Duration::from_micros((think_ms * 1000.0).round() as u64);
        if took > self.longest() {
            return Err(RuleError::new(format!(
                "the move took {think_ms} ms, but its seat had only {} ms, including the grace period",
                self.longest().as_millis()
            )));
        }
        let increment = Duration::from_millis(self.limits.increment_ms);
        self.balance = (self.balance - took).saturating_add(increment);
        self.moves_made += 1;
        Ok(())
    }

    /// Takes from the clock all that a move which never came was allowed.
    pub(crate) fn run_out(&mut self) {
        self.balance -= self.longest();
    }
}

/// The `turn_ms` of a `start`: a time that a seat can spend on every one of `most_moves`.
pub(crate) fn even_share_ms(limits: Limits, most_moves: Option<usize>) -> u64 {
    if limits.clock_ms == 0 {
        return limits.turn_ms;
    }
    let horizon = most_moves.unwrap_or(ASSUMED_MOVES) as u64 + 1;
    share_ms(limits.clock_ms, horizon, limits.increment_ms).min(limits.turn_ms)
}

/// How long a seat thinks over this many `moves` of `most_moves`, if it spends the share `used` of what each turn suggests.
pub(crate) fn thinking_time(
    limits: Limits,
    most_moves: Option<usize>,
    moves: usize,
    used: f64,
) -> Duration {
    let Some(mut clock) = GameClock::new(limits) else {
        return Duration::from_millis(limits.turn_ms).mul_f64(used * moves as f64);
    };
    let mut total_ms = 0.0;
    for made in 0..moves {
        let moves_left = most_moves.map(|most| most.saturating_sub(made));
        let think_ms = used * clock.turn_time(Duration::ZERO, moves_left).time_ms as f64;
        total_ms += clock.charge(think_ms).map_or(0.0, |()| think_ms);
    }
    Duration::from_secs_f64(total_ms / 1000.0)
}

/// The increment comes only after the move, so a share is never over half of what is there now.
fn share_ms(clock_ms: u64, horizon: u64, increment_ms: u64) -> u64 {
    (clock_ms / horizon).saturating_add(increment_ms).min(clock_ms / 2)
}
