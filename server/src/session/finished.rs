//! The little that is kept of a session after it has played all its matches.
//!
//! An agent that closed after `bye` has most likely read its last `end`. But it may have closed just
//! before, and then it comes back for the `end` that it missed.

use std::collections::VecDeque;

use tokio::time::Instant;
use turnstone_protocol::{Line, ServerMessage, Welcome};

use super::SESSION_TTL;

const MOST_KEPT: usize = 1024;

/// The sessions that finished most recently, newest first.
#[derive(Default)]
pub(super) struct FinishedSessions(VecDeque<FinishedSession>);

struct FinishedSession {
    secret: String,
    name: String,
    end: Line,
    finished_at: Instant,
}

impl FinishedSessions {
    pub(super) fn add(&mut self, secret: &str, name: &str, end: Line) {
        self.0.truncate(MOST_KEPT - 1);
        self.0.push_front(FinishedSession {
            secret: secret.to_owned(),
            name: name.to_owned(),
            end,
            finished_at: Instant::now(),
        });
    }

    /// The `welcome` and the last `end` of the session with this secret, unless it has expired.
    pub(super) fn lines_for(&self, secret: &str) -> Option<[Line; 2]> {
        let mut recent = self.0.iter().take_while(|one| one.finished_at.elapsed() < SESSION_TTL);
        let FinishedSession { name, end, .. } = recent.find(|one| one.secret == secret)?;
        Some([ServerMessage::Welcome(Welcome::new(name, secret, true)).line(), end.clone()])
    }
}
