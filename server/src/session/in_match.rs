//! A session's way into a match, through it, and out.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;
use turnstone_protocol::{Input, Line};

use super::command::SessionHandoff;
use super::{Readiness, Session, SessionState};

/// How long an agent that timed out is left to finish thinking, before it is seated regardless.
const LATE_REPLY_WAIT: Duration = Duration::from_secs(10);
/// How many requests with no reply are remembered. Only reconnects leave more than one.
const UNANSWERED_KEPT: usize = 4;

impl Session {
    /// Tells the lobby how well the agent is answering, if that has changed.
    pub(super) fn report_readiness(&mut self) {
        let readiness = if self.missed_ready.is_unresponsive() {
            Readiness::Unresponsive
        } else if self.overdue.is_some() {
            Readiness::Recovering
        } else {
            Readiness::Ready
        };
        if let Some(lobby) = self.lobby.as_ref().filter(|_| readiness != self.reported_readiness) {
            self.context.lobbies.mark_readiness(lobby, self.identity.id, readiness);
            self.reported_readiness = readiness;
        }
    }

    /// Asks for a seat, if the agent is free to play.
    pub(super) fn enqueue(&mut self) {
        let is_free = matches!(self.state, SessionState::Idle)
            && self.connection.is_some()
            && self.overdue.is_none();
        let Some(lobby) = self.lobby.as_ref().filter(|_| is_free) else { return };
        if Arc::clone(&self.context.lobbies).enqueue(lobby, self.identity.id, self.next_id) {
            self.state = SessionState::Queued;
        } else {
            self.leave_lobby();
            self.matches_left = Some(0);
        }
    }

    /// Stops asking for a seat. If one has been given already, the session will still take it.
    pub(super) fn dequeue(&mut self) {
        if let (SessionState::Queued, Some(lobby)) = (&self.state, &self.lobby) {
            let in_time = self.context.lobbies.dequeue(lobby, self.identity.id);
            self.state =
                if in_time { SessionState::Idle } else { SessionState::Promised { left: false } };
        }
    }

    /// Moves the session into its match's task.
    pub(super) fn enter_match(mut self: Box<Self>, handoff: SessionHandoff) {
        let before = std::mem::replace(&mut self.state, SessionState::Seated(VecDeque::new()));
        self.unanswered.clear();
        self.missed_ready.match_began();
        if matches!(before, SessionState::Promised { left: true }) {
            self.report(Input::Left);
        }
        if self.connection.is_none() {
            self.report(Input::Away);
        }
        // A match waits for its seats, so this fails only as the runtime goes down.
        drop(handoff.send(self));
    }

    /// The next report for the referee. The agent's lines are handled only until there is one.
    pub(crate) fn next_report(&mut self) -> Option<Input> {
        loop {
            let SessionState::Seated(reports) = &mut self.state else { return None };
            let report = reports.pop_front();
            if report.is_some() || !self.take_line() {
                return report;
            }
        }
    }

    /// Sends one of the referee's requests.
    pub(crate) fn ask(&mut self, id: u64, line: &str) {
        self.next_id = self.next_id.max(id + 1);
        self.unanswered.retain(|&other| other != id);
        self.unanswered.insert(0, id);
        self.unanswered.truncate(UNANSWERED_KEPT);
        if let Some(connection) = &mut self.connection {
            connection.ask(id, line);
        }
    }

    /// Notes that a request has expired. The agent may still be busy with it.
    pub(crate) fn expire(&mut self, id: u64) {
        if self.unanswered.contains(&id) {
            self.overdue = Some((id, Instant::now() + LATE_REPLY_WAIT));
            self.missed_ready.request_expired();
        }
    }

    /// Leaves the match's task for one of its own. There is no `end` if the server is stopping.
    pub(crate) fn leave_match(mut self: Box<Self>, end: Option<Line>) {
        self.state = SessionState::Idle;
        if let Some(end) = end {
            self.send(&end);
            self.unconfirmed_end = Some(end);
            self.matches_left = self.matches_left.map(|left| left.saturating_sub(1));
        }
        if self.matches_left == Some(0) {
            self.leave_lobby();
            self.context.registry.release_name(&mut self.identity);
        }
        self.spawn();
    }
}
