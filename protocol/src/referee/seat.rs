//! What the referee knows of one seat's agent: its connection, its open request and its time.

use std::time::Duration;

use serde_json::Value;

use super::Occupant;
use super::clock::{Clock, TimeBank};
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
