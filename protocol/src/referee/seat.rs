//! What the referee knows of one seat's agent: its connection, its open request and its time.
//!
//! A clock never declares a timeout by itself. When time is up it asks for the seat's socket to be
//! drained, and only a drain that finds no reply proves the seat late. So a server that stalls
//! charges nobody for its own delay.

use std::time::Duration;

use serde_json::Value;

use super::{Occupant, millis};
use crate::game_clock::{GameClock, TurnTime};
use crate::{Fault, Limits, Mistake, MoveInfo};

/// A house bot may queue for a processor, which is the server's delay. Only a hung one is this late.
const HOUSE_GRACE: Duration = Duration::from_secs(600);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Presence {
    Here,
    Away,
    /// Reconnected, and yet to answer the `start` with this id.
    Returning(u64),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum RequestKind {
    Ready,
    Move,
}

#[derive(Debug)]
pub(super) struct Request {
    pub(super) kind: RequestKind,
    /// `None` until it is first sent.
    pub(super) id: Option<u64>,
    pub(super) clock: Clock,
    /// The agent's last mistake while this was open: the likely cause of a timeout.
    pub(super) mistake: Option<Mistake>,
}

#[derive(Debug)]
pub(super) struct Answer {
    pub(super) choice: Value,
    pub(super) info: Option<Box<MoveInfo>>,
    pub(super) took: Duration,
}

#[derive(Debug)]
pub(super) struct SeatState {
    pub(super) presence: Presence,
    is_house: bool,
    pub(super) next_id: u64,
    pub(super) bank: TimeBank,
    pub(super) request: Option<Request>,
    /// The move it has made this round.
    pub(super) answer: Option<Answer>,
    /// A fault that will take effect when the round is settled.
    pub(super) pending: Option<(Fault, String)>,
}

impl SeatState {
    pub(super) fn new(player: &Occupant, limits: Limits) -> Self {
        let bank = TimeBank {
            grace: if player.house { HOUSE_GRACE } else { Duration::from_millis(limits.grace_ms) },
            overtime: Duration::from_millis(limits.overtime_ms),
            absence: Duration::from_millis(limits.reconnect_ms),
        };
        Self {
            presence: Presence::Here,
            is_house: player.house,
            next_id: player.next_id,
            bank,
            request: None,
            answer: None,
            pending: None,
        }
    }

    pub(super) fn fresh_id(&mut self) -> u64 {
        self.next_id += 1;
        self.next_id - 1
    }

    pub(super) fn open(&mut self, kind: RequestKind, limit_ms: u64) {
        let clock = Clock::queued(Duration::from_millis(limit_ms), kind == RequestKind::Move);
        self.request = Some(Request { kind, id: None, clock, mistake: None });
    }

    /// Opens a turn that is timed by a clock for the whole game.
    pub(super) fn open_on(&mut self, game_clock: GameClock, has_exact_time: bool) {
        self.open(RequestKind::Move, game_clock.limit_ms());
        if let (Some(Request { clock, .. }), false) = (&mut self.request, self.is_house) {
            self.bank.grace = game_clock.longest() - clock.limit;
            clock.is_watched = !has_exact_time;
        }
    }

    /// What a move that took `took` costs on a clock for the whole game. A house bot pays no more than
    /// its share, since any more is the server's delay.
    pub(super) fn cost(
        &self,
        took: Duration,
        clock: GameClock,
        moves_left: Option<usize>,
    ) -> Duration {
        let share = Duration::from_millis(clock.turn_time(Duration::ZERO, moves_left).time_ms);
        took.min(if self.is_house { share } else { clock.longest() })
    }

    /// What the request with this id asks for, if it is open.
    pub(super) fn awaits(&self, id: u64) -> Option<RequestKind> {
        let request = self.request.as_ref().filter(|request| request.id == Some(id));
        let returning = (self.presence == Presence::Returning(id)).then_some(RequestKind::Ready);
        request.map(|request| request.kind).or(returning)
    }

    pub(super) fn fault(&mut self, fault: Fault, detail: String) {
        self.request = None;
        self.pending.get_or_insert((fault, detail));
    }
}

/// While time is charged, in overtime or to a clock for the whole game, the socket is drained this
/// often. That bounds what a stall can cost.
const DRAIN_STEP: Duration = Duration::from_millis(50);
/// A check this long overdue means that the server itself was not running.
const STALL: Duration = Duration::from_millis(250);
/// After a stall, a seat that is away gets this long: its new connection may be waiting to be accepted.
const AFTER_STALL: Duration = Duration::from_secs(1);

/// The time that a seat has beyond each request's limit: its grace, and what is left of its overtime
/// and of the time for which the match waits while it is away.
#[derive(Clone, Copy, Debug)]
pub(super) struct TimeBank {
    pub(super) grace: Duration,
    pub(super) overtime: Duration,
    absence: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Phase {
    /// Handed to the connection, which will report it written or itself lost.
    Queued,
    /// Not sent, as the seat is away.
    Held {
        since: Duration,
    },
    Running {
        written: Duration,
    },
}

#[derive(Debug)]
pub(super) struct Clock {
    phase: Phase,
    limit: Duration,
    has_overtime: bool,
    /// Whether all its time is charged, so that drains must show how long the reply took.
    is_watched: bool,
    /// When the drain now under way was asked for.
    draining: Option<Duration>,
    /// The last time at which no reply had come, by a drain.
    silent: Option<Duration>,
    excused_until: Option<Duration>,
}

impl Clock {
    fn queued(limit: Duration, has_overtime: bool) -> Self {
        Self {
            phase: Phase::Queued,
            limit,
            has_overtime,
            is_watched: false,
            draining: None,
            silent: None,
            excused_until: None,
        }
    }

    pub(super) fn is_held(&self) -> bool {
        matches!(self.phase, Phase::Held { .. })
    }

    /// The seat is away. A request already written keeps its deadline.
    pub(super) fn hold(&mut self, now: Duration) {
        if self.phase == Phase::Queued {
            self.phase = Phase::Held { since: now };
        }
    }

    /// The seat is back, and pays for the wait.
    pub(super) fn release(&mut self, now: Duration, bank: &mut TimeBank) {
        if let Phase::Held { since } = self.phase {
            bank.absence = bank.absence.saturating_sub(now.saturating_sub(since));
            *self =
                Self { is_watched: self.is_watched, ..Self::queued(self.limit, self.has_overtime) };
        }
    }

    pub(super) fn written(&mut self, now: Duration) {
        if self.phase == Phase::Queued {
            self.phase = Phase::Running { written: now };
            self.silent = self.is_watched.then_some(now);
        }
    }

    pub(super) fn elapsed(&self, now: Duration) -> Duration {
        match self.phase {
            Phase::Running { written } => now.saturating_sub(written),
            Phase::Queued | Phase::Held { .. } => Duration::ZERO,
        }
    }

    /// How long a reply that has just been read took, as far as that can be known.
    pub(super) fn took(&self, now: Duration) -> Duration {
        let silent = self.silent.filter(|_| self.is_watched);
        self.elapsed(silent.map_or(now, |silent| now.min(silent + DRAIN_STEP)))
    }

    /// Whether the limit and the grace have both passed.
    pub(super) fn is_past_due(&self, now: Duration, bank: TimeBank) -> bool {
        self.elapsed(now) > self.limit + bank.grace
    }

    /// What the turn says of the time, in a game with no clock for the whole of it.
    pub(super) fn turn_time(&self, now: Duration, bank: TimeBank) -> TurnTime {
        let (time, overtime) = self.left(now, bank);
        TurnTime { time_ms: millis(time), overtime_ms: millis(overtime), limit_and_clock_ms: None }
    }

    /// What is left for the reply, and in the bank.
    pub(super) fn left(&self, now: Duration, bank: TimeBank) -> (Duration, Duration) {
        let elapsed = self.elapsed(now);
        let over = elapsed.saturating_sub(self.limit + bank.grace);
        (self.limit.saturating_sub(elapsed), bank.overtime.saturating_sub(over))
    }

    /// The reply has come. Overtime is charged only as far as drains have shown it to be late.
    pub(super) fn stop(&self, now: Duration, bank: &mut TimeBank) {
        if let (Phase::Running { .. }, Some(silent), true) =
            (self.phase, self.silent, self.has_overtime)
        {
            bank.overtime = self.left(now.min(silent + DRAIN_STEP), *bank).1;
        }
    }

    /// When overtime begins, and when the seat is late.
    fn deadlines(&self, bank: TimeBank) -> Option<(Duration, Duration)> {
        match self.phase {
            Phase::Queued => None,
            Phase::Held { since } => Some((since + bank.absence, since + bank.absence)),
            Phase::Running { written } => {
                let due = written + self.limit + bank.grace;
                Some((due, if self.has_overtime { due + bank.overtime } else { due }))
            }
        }
    }

    pub(super) fn next_check(&self, bank: TimeBank) -> Option<Duration> {
        let (due, last) = self.deadlines(bank).filter(|_| self.draining.is_none())?;
        let check = self.silent.map_or(due, |silent| last.min(silent + DRAIN_STEP));
        Some(check.max(self.excused_until.unwrap_or_default()))
    }

    /// Says whether the socket should be drained now.
    pub(super) fn tick(&mut self, now: Duration, bank: TimeBank, present: bool) -> bool {
        let Some(overdue) = self.next_check(bank).and_then(|check| now.checked_sub(check)) else {
            return false;
        };
        if !present && overdue > STALL && self.excused_until.is_none() {
            self.excused_until = Some(now + AFTER_STALL);
            return false;
        }
        self.draining = Some(now);
        true
    }

    /// A drain found no reply. Says whether the seat is late.
    pub(super) fn drained(&mut self, bank: TimeBank) -> bool {
        let Some(asked) = self.draining.take() else { return false };
        self.silent = Some(asked);
        self.deadlines(bank).is_some_and(|(_, last)| asked >= last)
    }
}
