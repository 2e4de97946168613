//! A session's connections: how they come, go, and replace each other.

use tokio::time::Instant;
use tracing::info;
use turnstone_protocol::{Bye, Input, Join, Line, Mistake, ServerMessage, Welcome};

use super::Session;
use crate::connection::Connection;
use crate::mail::{SessionCommand, SessionHandle, Takeover};

impl Session {
    pub(super) fn welcome(&mut self, resumed: bool) {
        self.send(
            &ServerMessage::Welcome(Welcome::new(
                &self.identity.name,
                &self.identity.secret,
                resumed,
            ))
            .line(),
        );
    }

    pub(super) fn resume(&mut self, connection: Connection) {
        info!(name = self.identity.name, "resumed");
        self.replace_connection(connection);
        self.welcome(true);
        self.repeat_end();
        self.report(Input::Back(self.next_id));
    }

    /// Moves this connection into an older session of the same entrant, and ends this session.
    pub(super) fn hand_over(&mut self, older: SessionHandle, join: Join) {
        let Some(connection) = self.connection.take() else { return };
        let takeover = Takeover {
            connection,
            secret: std::mem::take(&mut self.identity.secret),
            next_id: self.next_id,
            join,
        };
        self.hub.tasks.spawn(async move {
            older.send(SessionCommand::TakeOver(Box::new(takeover))).await.is_ok()
        });
        self.finished = true;
    }

    pub(super) fn take_over(&mut self, Takeover { connection, secret, next_id, join }: Takeover) {
        info!(name = self.identity.name, "taken over by a new connection");
        self.hub.rekey(&mut self.identity, secret);
        self.replace_connection(connection);
        self.next_id = self.next_id.max(next_id);
        self.unconfirmed_end = None;
        if self.lobby.as_ref() == Some(&join.lobby) {
            self.matches_left = join.matches;
            self.send(&ServerMessage::Joined { lobby: join.lobby }.line());
        } else {
            self.matches_left = None;
            self.join(join);
        }
        self.report(Input::Back(self.next_id));
    }

    fn replace_connection(&mut self, connection: Connection) {
        self.close_with(ServerMessage::Bye { reason: Bye::Replaced }.line());
        self.withdraw();
        self.connection = Some(connection);
        (self.overdue, self.refusal) = (None, None);
        self.mark_away(false);
    }

    fn repeat_end(&mut self) {
        if let Some(end) = self.unconfirmed_end.clone() {
            self.send(&end);
        }
    }

    /// The agent has closed its side, or the connection was cut.
    pub(super) fn closed(&mut self, clean: bool) {
        info!(name = self.identity.name, clean, "disconnected");
        self.close_connection();
        self.went_away();
    }

    /// Closes the connection for a mistake. The session can still be resumed.
    pub(super) fn close_with_error(&mut self, mistake: &Mistake) {
        info!(name = self.identity.name, code = %mistake.code, "closing");
        self.close_with(mistake.line(true));
        self.went_away();
    }

    /// Says `bye`. Unless the agent is seen to close in turn, the session stays for it to resume.
    pub(super) async fn say_bye(&mut self) {
        let Some(mut connection) = self.connection.take() else { return };
        connection.send(&ServerMessage::Bye { reason: Bye::Done }.line());
        // Kept first, as the agent may be on its way back before this link has closed.
        self.unconfirmed_end
            .iter()
            .for_each(|end| self.hub.keep_farewell(&self.identity, end.clone()));
        self.finished = connection.close().await;
        self.away_since = Instant::now();
    }

    pub(super) fn close_with(&mut self, last_line: Line) {
        self.send(&last_line);
        self.close_connection();
    }

    fn close_connection(&mut self) {
        if let Some(connection) = self.connection.take() {
            self.hub.tasks.spawn(connection.close());
        }
    }

    pub(super) fn went_away(&mut self) {
        self.away_since = Instant::now();
        self.refusal = None;
        self.withdraw();
        self.mark_away(true);
        self.report(Input::Away);
    }

    fn mark_away(&self, away: bool) {
        if let Some(lobby) = &self.lobby {
            self.hub.mark_away(lobby, self.identity.id, away);
        }
    }
}
