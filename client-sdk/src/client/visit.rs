//! A session on a server, carried over one connection after another.

use std::collections::VecDeque;
use std::io::Write;
use std::net::{Shutdown, TcpStream};
use std::time::{Duration, Instant};

use turnstone_protocol::{AgentMessage, Bye, ErrorMessage, ServerMessage, printable};

use super::{Client, Notice};
use crate::link::{Inbox, News};
use crate::pilot::Pilot;
use crate::{Error, Player};

const PING_EVERY: Duration = Duration::from_secs(2);
/// A connection that brings nothing for this long, not even a `pong`, is dead.
const SILENCE: Duration = Duration::from_secs(10);
const DELAYS_KEPT: usize = 5;

/// How a connection ended.
pub(super) enum Parting {
    Done,
    Lost(String),
    /// It ended before `welcome`.
    Unanswered(String),
}

pub(super) struct Visit<'a> {
    client: &'a Client,
    player: &'a Player,
    inbox: Inbox,
    pilot: Pilot,
    session: Option<String>,
    joined: bool,
    played: u64,
    last_end: Option<String>,
    delays: VecDeque<Duration>,
    /// When the `hello` or `ping` that is yet to be answered was sent.
    asked: Option<Instant>,
    welcomed: bool,
    outbox: String,
}

impl<'a> Visit<'a> {
    pub(super) fn new(client: &'a Client, player: &'a Player) -> Self {
        let inbox = Inbox::new();
        Self {
            pilot: Pilot::new(player.clone(), inbox.waker()),
            client,
            player,
            inbox,
            session: None,
            joined: false,
            played: 0,
            last_end: None,
            delays: VecDeque::new(),
            asked: None,
            welcomed: false,
            outbox: String::new(),
        }
    }

    /// Plays over `socket` for as long as it lasts.
    pub(super) fn over(
        &mut self,
        socket: TcpStream,
        watch: &mut dyn FnMut(Notice<'_>),
    ) -> Result<Parting, Error> {
        self.welcomed = false;
        self.outbox.clear();
        match socket.try_clone() {
            Ok(reader) => self.inbox.listen(reader),
            Err(error) => return Ok(self.lost(error.to_string())),
        }
        let parting = self.converse(&socket, watch);
        if matches!(parting, Err(Error::Setup(_))) {
            // The table should not wait for an agent that cannot play there.
            let _ = writeln!(&socket, "{}", AgentMessage::Leave.line());
        }
        let _ = socket.shutdown(Shutdown::Both);
        parting
    }

    fn converse(
        &mut self,
        mut socket: &TcpStream,
        watch: &mut dyn FnMut(Notice<'_>),
    ) -> Result<Parting, Error> {
        let mut hello = self.client.hello.clone();
        hello.name.get_or_insert_with(|| self.player.name().to_owned());
        hello.resume.clone_from(&self.session);
        self.send(&AgentMessage::Hello(hello));
        self.asked = Some(Instant::now());
        let mut last_heard = Instant::now();
        let mut next_ping = last_heard + PING_EVERY;
        loop {
            if let Err(error) = socket.write_all(std::mem::take(&mut self.outbox).as_bytes()) {
                return Ok(self.lost(error.to_string()));
            }
            let deadline = self
                .pilot
                .deadline()
                .filter(|_| self.welcomed)
                .map_or(next_ping, |due| due.min(next_ping));
            match self.inbox.wait(Some(deadline)) {
                Some(News::Message(message, arrived)) => {
                    last_heard = arrived;
                    if let Some(parting) = self.hear(&message, arrived, watch)? {
                        return Ok(parting);
                    }
                }
                Some(News::Garbled(why)) => return Err(Error::Garbled(why)),
                Some(News::Closed(why)) => return Ok(self.lost(why)),
                None if last_heard.elapsed() > SILENCE => {
                    return Ok(self.lost("the server has gone silent".to_owned()));
                }
                None => {}
            }
            if self.welcomed
                && let Some(reply) = self.pilot.reply(watch)
            {
                self.send(&AgentMessage::Reply(reply));
            }
            if Instant::now() >= next_ping {
                next_ping = Instant::now() + PING_EVERY;
                if self.asked.is_none() {
                    self.asked = Some(Instant::now());
                    self.send(&AgentMessage::Ping);
                }
            }
        }
    }

    fn hear(
        &mut self,
        message: &ServerMessage,
        arrived: Instant,
        watch: &mut dyn FnMut(Notice<'_>),
    ) -> Result<Option<Parting>, Error> {
        match message {
            ServerMessage::Welcome(welcome) => {
                self.measure(arrived);
                self.welcomed = true;
                self.session = Some(welcome.session.clone());
                self.joined &= welcome.resumed;
                if !self.joined {
                    let mut join = self.client.join.clone();
                    join.matches = join.matches.map(|wanted| wanted.saturating_sub(self.played));
                    self.send(&AgentMessage::Join(Box::new(join)));
                }
            }
            ServerMessage::Joined { .. } => {
                self.joined = true;
                // The list tells the lobby's game, before a match has to be forfeited to find it out.
                self.send(&AgentMessage::Lobbies);
            }
            ServerMessage::Lobbies { lobbies } => {
                let ours = lobbies.iter().find(|lobby| lobby.name == self.client.join.lobby);
                ours.map_or(Ok(()), |lobby| self.player.check_plays(&lobby.terms.game))?;
            }
            ServerMessage::Pong => self.measure(arrived),
            ServerMessage::End(end) if self.last_end.as_ref() == Some(&end.match_id) => {
                return Ok(None);
            }
            ServerMessage::End(end) => {
                self.last_end = Some(end.match_id.clone());
                self.played += 1;
                watch(Notice::Ended(end));
            }
            ServerMessage::Error(ErrorMessage { code, message, fatal, .. }) => {
                let (code, message) = (printable(code), printable(message));
                if *fatal || !self.joined {
                    return Err(Error::Refused { code, message });
                }
                watch(Notice::Warning(&format!("the server says {code}: {message}")));
            }
            ServerMessage::Bye { reason: Bye::Shutdown } => {
                return Ok(Some(self.lost("the server is stopping".to_owned())));
            }
            ServerMessage::Bye { reason: Bye::Replaced } => return Err(Error::Replaced),
            ServerMessage::Bye { .. } => return Ok(Some(Parting::Done)),
            _ => {}
        }
        if self.pilot.hear(message, arrived)? {
            watch(Notice::Heard(message));
        }
        Ok(None)
    }

    fn measure(&mut self, arrived: Instant) {
        let Some(asked) = self.asked.take() else { return };
        self.delays.push_front(arrived.saturating_duration_since(asked));
        self.delays.truncate(DELAYS_KEPT);
        self.pilot.round_trip = self.delays.iter().copied().max().unwrap_or_default();
    }

    fn lost(&self, why: String) -> Parting {
        if self.client.join.matches.is_some_and(|wanted| wanted > 0 && self.played >= wanted) {
            Parting::Done
        } else if self.welcomed {
            Parting::Lost(why)
        } else {
            Parting::Unanswered(why)
        }
    }

    fn send(&mut self, message: &AgentMessage) {
        self.outbox.extend([&*message.line(), "\n"]);
    }
}
