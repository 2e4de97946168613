//! A session's deadlines. Before one of them costs the agent anything, its socket is drained.

use std::pin::pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::time::Instant;
use tracing::{debug, info};
use turnstone_protocol::{Input, ServerMessage};

use super::Session;
use crate::net::DRAIN_READS;

/// How long a session outlives its connection.
pub(super) const SESSION_TTL: Duration = Duration::from_secs(60);

/// A drain in progress: the reading of all the input that had arrived when it began.
pub(super) struct Drain {
    began: Instant,
    reads: usize,
}

impl Session {
    /// Begins a drain. The referee is sent [`Input::Drained`] when it is done.
    pub(crate) fn drain(&mut self) {
        self.drain = Some(Drain { began: Instant::now(), reads: 0 });
    }

    pub(super) fn poll_drain(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        if let (Some(drain), Some(connection)) = (&mut self.drain, &mut self.connection)
            && drain.reads < DRAIN_READS
            && ready!(pin!(connection.read_waiting()).poll(cx))
        {
            drain.reads += 1;
        } else if let Some(Drain { began, .. }) = self.drain.take() {
            self.report(Input::Drained);
            if let Some((refusal, _)) = self.refusal.take_if(|(_, at)| began >= *at) {
                self.close_with_error(&refusal);
            }
        }
        Poll::Ready(())
    }

    pub(super) fn poll_timers(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let deadline = self.next_deadline();
        self.timer.poll(cx, deadline).map(|()| self.check_timers())
    }

    fn next_deadline(&self) -> Instant {
        let Some(connection) = &self.connection else { return self.away_since + SESSION_TTL };
        let write = connection
            .stalls_at()
            .unwrap_or_else(|| connection.last_sent + self.context.config.heartbeat);
        let others =
            [self.overdue.map(|(_, until)| until), self.refusal.as_ref().map(|(_, at)| *at)];
        others.into_iter().flatten().min().map_or(write, |other| other.min(write))
    }

    fn check_timers(&mut self) {
        let now = Instant::now();
        if self.connection.is_none() && now >= self.away_since + SESSION_TTL {
            debug!(name = self.identity.log_name(), "the session has expired");
            self.is_finished = true;
        }
        self.overdue.take_if(|(_, until)| now >= *until);
        if self.refusal.as_ref().is_some_and(|(_, at)| now >= *at) {
            self.drain();
        }
        let Some(connection) = &mut self.connection else { return };
        match connection.stalls_at() {
            Some(stall) if now >= stall => {
                info!(name = self.identity.log_name(), "dropped, as it has stopped reading");
                self.connection = None;
                self.went_away();
            }
            None if now >= connection.last_sent + self.context.config.heartbeat => {
                connection.send(&ServerMessage::Heartbeat.line())
            }
            _ => {}
        }
    }
}
