//! A session's connections: how they come, go, and replace each other.

use tokio::time::Instant;
use tracing::info;
use turnstone_protocol::{Bye, Input, Join, Line, Mistake, ServerMessage, Welcome};

use super::Session;
use crate::link::Link;
use crate::mail::{Mail, Mailbox, Successor};

impl Session {
    pub(super) fn welcome(&mut self, resumed: bool) {
        self.send(
            &ServerMessage::Welcome(Welcome::new(&self.ticket.name, &self.ticket.secret, resumed))
                .line(),
        );
    }

    pub(super) fn resume(&mut self, link: Link) {
        info!(name = self.ticket.name, "resumed");
        self.adopt(link);
        self.welcome(true);
        self.repeat_end();
        self.tell(Input::Back(self.next_id));
    }

    /// Moves this connection into an older session of the same entrant, and ends this session.
    pub(super) fn hand_over(&mut self, older: Mailbox, join: Join) {
        let Some(link) = self.link.take() else { return };
        let successor = Successor {
            link,
            secret: std::mem::take(&mut self.ticket.secret),
            next_id: self.next_id,
            join,
        };
        self.hub
            .tasks
            .spawn(async move { older.send(Mail::TakeOver(Box::new(successor))).await.is_ok() });
        self.finished = true;
    }

    pub(super) fn take_over(&mut self, Successor { link, secret, next_id, join }: Successor) {
        info!(name = self.ticket.name, "taken over by a new connection");
        self.hub.rekey(&mut self.ticket, secret);
        self.adopt(link);
        self.next_id = self.next_id.max(next_id);
        self.doubtful_end = None;
        if self.lobby.as_ref() == Some(&join.lobby) {
            self.matches_left = join.matches;
            self.send(&ServerMessage::Joined { lobby: join.lobby }.line());
        } else {
            self.matches_left = None;
            self.join(join);
        }
        self.tell(Input::Back(self.next_id));
    }

    fn adopt(&mut self, link: Link) {
        self.hang_up(ServerMessage::Bye { reason: Bye::Replaced }.line());
        self.withdraw();
        self.link = Some(link);
        (self.overdue, self.refusal) = (None, None);
        self.mark_away(false);
    }

    fn repeat_end(&mut self) {
        if let Some(end) = self.doubtful_end.clone() {
            self.send(&end);
        }
    }

    /// The agent has closed its side, or the connection was cut.
    pub(super) fn closed(&mut self, clean: bool) {
        info!(name = self.ticket.name, clean, "disconnected");
        self.linger();
        self.went_away();
    }

    /// Closes the connection for a mistake. The session can still be resumed.
    pub(super) fn expel(&mut self, mistake: &Mistake) {
        info!(name = self.ticket.name, code = %mistake.code, "closing");
        self.hang_up(mistake.line(true));
        self.went_away();
    }

    /// Says `bye`. Unless the agent is seen to close in turn, the session stays for it to resume.
    pub(super) async fn say_done(&mut self) {
        let Some(mut link) = self.link.take() else { return };
        link.send(&ServerMessage::Bye { reason: Bye::Done }.line());
        // Kept first, as the agent may be on its way back before this link has closed.
        self.doubtful_end.iter().for_each(|end| self.hub.keep_farewell(&self.ticket, end.clone()));
        self.finished = link.close().await;
        self.away_since = Instant::now();
    }

    pub(super) fn hang_up(&mut self, last_line: Line) {
        self.send(&last_line);
        self.linger();
    }

    fn linger(&mut self) {
        if let Some(link) = self.link.take() {
            self.hub.tasks.spawn(link.close());
        }
    }

    pub(super) fn went_away(&mut self) {
        self.away_since = Instant::now();
        self.refusal = None;
        self.withdraw();
        self.mark_away(true);
        self.tell(Input::Away);
    }

    fn mark_away(&self, away: bool) {
        if let Some(lobby) = &self.lobby {
            self.hub.mark_away(lobby, self.ticket.id, away);
        }
    }
}
