//! A session's connections: how they come, go, and replace each other.

use tokio::time::Instant;
use tracing::info;
use turnstone_protocol::{Bye, Input, Join, Line, Mistake, ServerMessage, Welcome};

use super::Session;
use super::command::{SessionCommand, SessionHandle, Takeover};
use crate::net::Connection;

impl Session {
    pub(super) fn welcome(&mut self, resumed: bool) {
        let welcome = Welcome::new(&self.identity.name, &self.identity.secret, resumed);
        self.send(&ServerMessage::Welcome(welcome).line());
    }

    pub(super) fn resume(&mut self, connection: Connection) {
        info!(name = self.identity.log_name(), "resumed");
        self.replace_connection(connection);
        self.welcome(true);
        self.repeat_end();
        self.report(Input::Back(self.next_id));
    }

    /// Moves this connection into an older session of the same entrant, and ends this session.
    pub(super) fn hand_over(&mut self, older: &SessionHandle, join: Join) {
        let Some(connection) = self.connection.take() else { return };
        let secret = std::mem::take(&mut self.identity.secret);
        let takeover = Takeover { connection, secret, next_id: self.next_id, join };
        older.post(SessionCommand::TakeOver(Box::new(takeover)), &self.context.shutdown);
        self.is_finished = true;
    }

    /// Receives what a newer session has sent with [`Session::hand_over`].
    pub(super) fn take_over(&mut self, Takeover { connection, secret, next_id, join }: Takeover) {
        info!(name = self.identity.log_name(), "taken over by a new connection");
        self.context.registry.replace_secret(&mut self.identity, secret);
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
        self.dequeue();
        self.connection = Some(connection);
        self.overdue = None;
        self.missed_ready.reconnected();
        self.refusal = None;
        self.mark_away(false);
    }

    fn repeat_end(&mut self) {
        if let Some(end) = self.unconfirmed_end.clone() {
            self.send(&end);
        }
    }

    /// Handles the end of the input. `clean` is false if the connection was cut.
    pub(super) fn handle_closed(&mut self, clean: bool) {
        info!(name = self.identity.log_name(), clean, "disconnected");
        self.close_connection();
        self.went_away();
    }

    /// Closes the connection for a mistake. The session can still be resumed.
    pub(super) fn close_with_error(&mut self, mistake: &Mistake) {
        info!(name = self.identity.log_name(), code = %mistake.code, "closing");
        self.close_with(mistake.line(true));
        self.went_away();
    }

    /// Says `bye` after the last match. Unless the agent is seen to close in turn, the session stays
    /// for it to resume.
    pub(super) async fn say_bye(&mut self) {
        let Some(mut connection) = self.connection.take() else { return };
        connection.send(&ServerMessage::Bye { reason: Bye::Done }.line());
        // The `end` is kept first, as the agent may be on its way back before this connection has closed.
        if let Some(end) = &self.unconfirmed_end {
            self.context.registry.keep_last_end(&self.identity, end.clone());
        }
        self.is_finished = connection.close().await;
        self.away_since = Instant::now();
    }

    pub(super) fn close_with(&mut self, last_line: Line) {
        self.send(&last_line);
        self.close_connection();
    }

    /// Closes the connection on a task of its own, since that may take seconds.
    fn close_connection(&mut self) {
        if let Some(connection) = self.connection.take() {
            self.context.shutdown.spawn(connection.close());
        }
    }

    /// Tells the lobby and the referee that the session has lost its connection.
    pub(super) fn went_away(&mut self) {
        self.away_since = Instant::now();
        self.refusal = None;
        self.dequeue();
        self.mark_away(true);
        self.report(Input::Away);
    }

    fn mark_away(&self, is_away: bool) {
        if let Some(lobby) = &self.lobby {
            self.context.lobbies.mark_away(lobby, self.identity.id, is_away);
        }
    }
}
