//! What the referee knows of one seat's agent: its connection, its open request and its time.

use std::time::Duration;

use serde_json::Value;

use super::Player;
use super::clock::{Clock, Purse};
use crate::{Fault, Limits, Mistake};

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
pub(super) enum Asked {
    Ready,
    Move,
}

#[derive(Debug)]
pub(super) struct Request {
    pub(super) asked: Asked,
    /// `None` until it is first sent.
    pub(super) id: Option<u64>,
    pub(super) clock: Clock,
    /// The agent's last mistake while this was open: the likely cause of a timeout.
    pub(super) mistake: Option<Mistake>,
}

#[derive(Debug)]
pub(super) struct Chair {
    pub(super) presence: Presence,
    pub(super) next_id: u64,
    pub(super) purse: Purse,
    pub(super) request: Option<Request>,
    /// The move it has made this round, and how long it took.
    pub(super) answer: Option<(Value, Duration)>,
    /// A fault that will take effect when the round is settled.
    pub(super) pending: Option<(Fault, String)>,
}

impl Chair {
    pub(super) fn new(player: &Player, limits: Limits) -> Self {
        let purse = Purse {
            grace: if player.house { HOUSE_GRACE } else { Duration::from_millis(limits.grace_ms) },
            overtime: Duration::from_millis(limits.overtime_ms),
            absence: Duration::from_millis(limits.reconnect_ms),
        };
        Self {
            presence: Presence::Here,
            next_id: player.next_id,
            purse,
            request: None,
            answer: None,
            pending: None,
        }
    }

    pub(super) fn fresh_id(&mut self) -> u64 {
        self.next_id += 1;
        self.next_id - 1
    }

    pub(super) fn open(&mut self, asked: Asked, limit_ms: u64) {
        let clock = Clock::queued(Duration::from_millis(limit_ms), asked == Asked::Move);
        self.request = Some(Request { asked, id: None, clock, mistake: None });
    }

    /// What the request with this id asks for, if it is open.
    pub(super) fn awaits(&self, id: u64) -> Option<Asked> {
        let request = self.request.as_ref().filter(|request| request.id == Some(id));
        let returning = (self.presence == Presence::Returning(id)).then_some(Asked::Ready);
        request.map(|request| request.asked).or(returning)
    }

    pub(super) fn fault(&mut self, fault: Fault, detail: String) {
        self.request = None;
        self.pending.get_or_insert((fault, detail));
    }

    /// The fault for letting `request` expire.
    pub(super) fn lateness(&self, request: &Request, limits: Limits) -> (Fault, String) {
        let Limits { init_ms, turn_ms, overtime_ms, grace_ms, reconnect_ms } = limits;
        let (fault, mut detail) = if request.clock.is_held() {
            (
                Fault::Disconnected,
                format!("lost its connection, and was away past its {reconnect_ms} ms"),
            )
        } else if self.presence == Presence::Away {
            (
                Fault::Disconnected,
                "lost its connection, and was not back before its time ran out".to_owned(),
            )
        } else if request.asked == Asked::Ready {
            (
                Fault::InitTimeout,
                format!("sent no `ready` within {init_ms} ms and {grace_ms} ms of grace"),
            )
        } else {
            let bank = if overtime_ms > 0 { ", with its overtime spent" } else { "" };
            (
                Fault::TurnTimeout,
                format!("sent no `move` within {turn_ms} ms and {grace_ms} ms of grace{bank}"),
            )
        };
        if let Some(mistake) = &request.mistake {
            detail += &format!("; its last error was {mistake}");
        }
        (fault, detail)
    }
}
