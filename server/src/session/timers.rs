//! A session's deadlines. Before one of them costs the agent anything, its socket is drained.

use std::pin::pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::time::Instant;
use tracing::{debug, info};
use turnstone_protocol::{Input, ServerMessage};

use super::Session;
use crate::link::DRAIN_READS;

/// How long a session outlives its connection.
pub(crate) const AFTERLIFE: Duration = Duration::from_secs(60);

/// The reading of all that had arrived when it began.
pub(super) struct Drain {
    began: Instant,
    reads: usize,
}

impl Session {
    pub(crate) fn drain(&mut self) {
        self.drain = Some(Drain { began: Instant::now(), reads: 0 });
    }

    pub(super) fn poll_drain(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        if let (Some(drain), Some(link)) = (&mut self.drain, &mut self.link)
            && drain.reads < DRAIN_READS
            && ready!(pin!(link.read_waiting()).poll(cx))
        {
            drain.reads += 1;
        } else if let Some(Drain { began, .. }) = self.drain.take() {
            self.tell(Input::Drained);
            if let Some((refusal, _)) = self.refusal.take_if(|(_, at)| began >= *at) {
                self.expel(&refusal);
            }
        }
        Poll::Ready(())
    }

    pub(super) fn poll_timers(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let deadline = self.next_deadline();
        self.alarm.poll(cx, deadline).map(|()| self.check_timers())
    }

    fn next_deadline(&self) -> Instant {
        let Some(link) = &self.link else { return self.away_since + AFTERLIFE };
        let write = link.stalls_at().unwrap_or_else(|| link.last_sent + self.hub.config.heartbeat);
        let others =
            [self.overdue.map(|(_, until)| until), self.refusal.as_ref().map(|(_, at)| *at)];
        others.into_iter().flatten().fold(write, Instant::min)
    }

    fn check_timers(&mut self) {
        let now = Instant::now();
        if self.link.is_none() && now >= self.away_since + AFTERLIFE {
            debug!(name = self.ticket.name, "the session has expired");
            self.finished = true;
        }
        self.overdue.take_if(|(_, until)| now >= *until);
        if self.refusal.as_ref().is_some_and(|(_, at)| now >= *at) {
            self.drain();
        }
        let Some(link) = &mut self.link else { return };
        match link.stalls_at() {
            Some(stall) if now >= stall => {
                info!(name = self.ticket.name, "dropped, as it has stopped reading");
                self.link = None;
                self.went_away();
            }
            None if now >= link.last_sent + self.hub.config.heartbeat => {
                link.send(&ServerMessage::Heartbeat.line())
            }
            _ => {}
        }
    }
}
