//! What a session does with each message from its agent.

use tokio::time::Instant;
use tracing::debug;
use turnstone_protocol::{AgentMessage, Code, Input, Join, Mistake, Reply, ServerMessage};

use super::hello::HELLO_TIMEOUT;
use super::lobby_api::JoinOutcome;
use super::{Readiness, Session, SessionState};
use crate::net::{Connection, Incoming};

impl Session {
    /// Handles one of the lines that have been read, and returns whether there was one.
    pub(super) fn take_line(&mut self) -> bool {
        match self.connection.as_mut().and_then(Connection::next_line) {
            None => return false,
            Some(Incoming::Closed { clean }) => self.handle_closed(clean),
            Some(Incoming::Fatal(mistake)) => self.close_with_error(&mistake),
            Some(Incoming::Message(AgentMessage::Reply(reply)))
                if self.unanswered.contains(&reply.id()) =>
            {
                self.handle_first_reply(reply);
            }
            Some(_) if self.exceeds_rate_limit() => {}
            Some(Incoming::Message(message)) => self.handle_message(message),
            Some(Incoming::Mistake(mistake)) => self.reject(mistake),
        }
        true
    }

    /// Charges a line to the rate limit. If it is one too many, closes the connection and returns true.
    fn exceeds_rate_limit(&mut self) -> bool {
        let Some(connection) = &mut self.connection else { return false };
        let Err(flood) = connection.rate_limit.charge_line() else { return false };
        self.close_with_error(&flood);
        true
    }

    /// Handles the first reply to a request, which the rate limit does not charge for.
    fn handle_first_reply(&mut self, reply: Reply) {
        self.unanswered.retain(|&id| id != reply.id());
        self.overdue.take_if(|(id, _)| *id == reply.id());
        self.missed_ready.replied();
        if let Some(connection) = &mut self.connection {
            connection.rate_limit.reward_reply();
        }
        if matches!(self.state, SessionState::Seated(_)) {
            // The agent has read this match's lines, and so the last match's `end` before them.
            self.unconfirmed_end = None;
        }
        self.report(Input::Reply(reply));
    }

    fn handle_message(&mut self, message: AgentMessage) {
        match message {
            AgentMessage::Reply(reply) => self.report(Input::Reply(reply)),
            AgentMessage::Ping => self.send(&ServerMessage::Pong.line()),
            AgentMessage::Lobbies => {
                self.send(&ServerMessage::Lobbies { lobbies: self.context.lobbies.list() }.line())
            }
            AgentMessage::Join(join) => self.join(*join),
            AgentMessage::Leave => self.leave(),
            _ => self
                .reject(Mistake::new(Code::BadMessage, "this connection has already said `hello`")),
        }
    }

    fn reject(&mut self, mistake: Mistake) {
        debug!(name = self.identity.log_name(), code = %mistake.code, "mistake");
        if mistake.code == Code::BadTable {
            self.refuse(mistake)
        } else {
            self.report(Input::Mistake(mistake))
        }
    }

    /// Refuses a `join`. An agent with no lobby would wait for ever, so it gets a deadline to find one.
    fn refuse(&mut self, mistake: Mistake) {
        self.send(&mistake.line(false));
        if self.lobby.is_none() {
            let deadline =
                self.refusal.take().map_or_else(|| Instant::now() + HELLO_TIMEOUT, |(_, at)| at);
            self.refusal = Some((mistake, deadline));
        }
    }

    pub(super) fn join(&mut self, join: Join) {
        let joined = ServerMessage::Joined { lobby: join.lobby.clone() }.line();
        if self.lobby.as_ref() == Some(&join.lobby) {
            return match self.context.lobbies.join(&self.identity, &join) {
                Ok(_) => self.send(&joined),
                Err(mistake) => self.refuse(mistake),
            };
        }
        self.dequeue();
        let is_playing = !matches!(self.state, SessionState::Idle);
        // An entrant's join may move its connection to another session, which a match could not follow.
        if is_playing && (self.lobby.is_some() || self.identity.is_entrant()) {
            let advice = "a match is under way; wait for its `end` before you join another lobby";
            return self.reject(Mistake::new(Code::BadMessage, advice));
        }
        match self.context.lobbies.join(&self.identity, &join) {
            Err(mistake) => self.refuse(mistake),
            Ok(JoinOutcome::TakeOver(older)) => self.hand_over(&older, join),
            Ok(JoinOutcome::Joined) => {
                debug!(name = self.identity.log_name(), lobby = join.lobby, "joined");
                self.leave_lobby();
                // A match that the agent has left, but that has yet to end, is not one of those it asks for.
                self.matches_left =
                    join.matches.map(|count| count.saturating_add(is_playing.into()));
                self.lobby = Some(join.lobby);
                self.refusal = None;
                self.send(&joined);
            }
        }
    }

    fn leave(&mut self) {
        self.leave_lobby();
        self.matches_left = None;
        if let SessionState::Promised { left } = &mut self.state {
            *left = true;
        }
        self.report(Input::Left);
    }

    pub(super) fn leave_lobby(&mut self) {
        self.dequeue();
        if let Some(lobby) = self.lobby.take() {
            self.context.lobbies.leave(&lobby, self.identity.id);
            self.reported_readiness = Readiness::Ready;
        }
    }
}
