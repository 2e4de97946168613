//! Notices an agent that is connected but hung, by its missing `ready` match after match.

/// An agent is unresponsive once it has missed `ready` this many times running.
const MOST_MISSES: u32 = 2;

#[derive(Default)]
pub(super) struct MissedReady {
    /// Whether the current match's first request, which asks for `ready`, is still open.
    is_due: bool,
    in_a_row: u32,
    is_unresponsive: bool,
}

impl MissedReady {
    pub(super) fn is_unresponsive(&self) -> bool {
        self.is_unresponsive
    }

    pub(super) fn match_began(&mut self) {
        self.is_due = true;
    }

    pub(super) fn request_expired(&mut self) {
        if std::mem::take(&mut self.is_due) {
            self.in_a_row = self.in_a_row.saturating_add(1);
            self.is_unresponsive = self.in_a_row >= MOST_MISSES;
        }
    }

    /// Any reply shows that the agent is alive, but only a `ready` in time ends its run of misses.
    pub(super) fn replied(&mut self) {
        if std::mem::take(&mut self.is_due) {
            self.in_a_row = 0;
        }
        self.is_unresponsive = false;
    }

    /// A new connection may be from a program that has been mended, so it gets another try.
    pub(super) fn reconnected(&mut self) {
        self.is_unresponsive = false;
    }
}
