//! The last words to sessions that have finished.
//!
//! An agent that closed after `bye` has most likely read it. But it may have closed just before, and
//! then it comes back for the `end` that it missed. This is all that is kept for that.

use std::collections::VecDeque;

use tokio::time::Instant;
use turnstone_protocol::{Bye, Line, ServerMessage, Welcome};

use super::{Hub, Identity};
use crate::session::SESSION_TTL;

const MOST_KEPT: usize = 1024;

/// Newest first.
pub(super) type Farewells = VecDeque<FinishedSession>;

pub(super) struct FinishedSession {
    secret: String,
    name: String,
    end: Line,
    at: Instant,
}

impl Hub {
    pub(crate) fn keep_farewell(&self, identity: &Identity, end: Line) {
        let farewell = FinishedSession {
            secret: identity.secret.clone(),
            name: identity.name.clone(),
            end,
            at: Instant::now(),
        };
        let farewells = &mut self.state().farewells;
        farewells.truncate(MOST_KEPT - 1);
        farewells.push_front(farewell);
    }

    /// What to say to one who resumes a finished session.
    pub(crate) fn farewell(&self, secret: &str) -> Option<[Line; 3]> {
        let state = self.state();
        let mut recent = state.farewells.iter().take_while(|one| one.at.elapsed() < SESSION_TTL);
        let FinishedSession { name, end, .. } = recent.find(|one| one.secret == secret)?;
        let welcome = ServerMessage::Welcome(Welcome::new(name, secret, true));
        Some([welcome.line(), end.clone(), ServerMessage::Bye { reason: Bye::Done }.line()])
    }
}
