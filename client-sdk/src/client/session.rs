//! A session on a server, carried over one connection after another.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use turnstone_protocol::{AgentMessage, Bye, Code, ErrorMessage, Reply, ServerMessage, printable};

use super::Client;
use super::dial::Socket;
use super::inbox::{Inbox, ReaderEvent};
use crate::driver::{DriverOutput, SeatDriver};
use crate::error::Error;
use crate::notice::Notice;
use crate::player::Player;

const PING_EVERY: Duration = Duration::from_secs(2);
/// A connection that brings nothing for this long, not even a `pong`, is dead.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(10);
const DELAYS_KEPT: usize = 5;

/// How a connection ended.
pub(super) enum DisconnectReason {
    Done,
    Lost(String),
    /// The connection ended before `welcome`.
    Unanswered(String),
}

pub(super) struct Session<'a> {
    client: &'a Client,
    player: &'a Player,
    inbox: Inbox,
    driver: Box<dyn SeatDriver>,
    resumer: Resumer,
    /// Whether the agent has ever answered a request.
    has_answered: bool,
    /// Whether the next `stale` is for a reply that only said that the agent is free.
    expects_stale: bool,
    /// Whether the agent has left the lobby to forfeit a match, and must join again at the end.
    forfeited: bool,
    /// The secret from `welcome`, which resumes the session.
    session: Option<String>,
    /// Whether the last `join` has been answered.
    joined: bool,
    played: u64,
    last_end: Option<String>,
    /// The latest round trips, newest first.
    delays: VecDeque<Duration>,
    /// When the `hello` or `ping` that is yet to be answered was sent.
    asked: Option<Instant>,
    /// Whether `hello` is held back until the server has said that it accepts a token without TLS.
    awaits_consent: bool,
    welcomed: bool,
    outbox: String,
}

impl<'a> Session<'a> {
    pub(super) fn new(client: &'a Client, player: &'a Player) -> Self {
        let inbox = Inbox::new();
        Self {
            driver: player.driver(inbox.waker(), None, None),
            resumer: Resumer::default(),
            has_answered: false,
            expects_stale: false,
            forfeited: false,
            client,
            player,
            inbox,
            session: None,
            joined: false,
            played: 0,
            last_end: None,
            delays: VecDeque::new(),
            asked: None,
            awaits_consent: false,
            welcomed: false,
            outbox: String::new(),
        }
    }

    /// Plays over `socket` for as long as it lasts. It `is_exposed` if it crosses a network unencrypted.
    pub(super) fn play_over(
        &mut self,
        socket: &Socket,
        is_exposed: bool,
        watch: &mut dyn FnMut(Notice<'_>),
    ) -> Result<DisconnectReason, Error> {
        self.welcomed = false;
        self.outbox.clear();
        self.awaits_consent = is_exposed && self.client.hello.token.is_some();
        if self.awaits_consent {
            self.send(&AgentMessage::Ping);
            self.asked = Some(Instant::now());
        } else {
            self.say_hello();
        }
        self.inbox.listen(socket.clone())?;
        let reason = self.exchange(socket, watch);
        if matches!(reason, Err(Error::Setup(_) | Error::Program(_) | Error::Host(_))) {
            // The table should not wait for an agent that cannot play there.
            let _ = socket.send(&format!("{}\n", AgentMessage::Leave.line()));
        }
        socket.close();
        reason
    }

    fn exchange(
        &mut self,
        socket: &Socket,
        watch: &mut dyn FnMut(Notice<'_>),
    ) -> Result<DisconnectReason, Error> {
        let mut last_heard = Instant::now();
        let mut next_ping = last_heard + PING_EVERY;
        loop {
            if let Err(error) = socket.send(&std::mem::take(&mut self.outbox)) {
                return Ok(self.lost(error.to_string()));
            }
            let deadline = self
                .driver
                .deadline()
                .filter(|_| self.welcomed)
                .map_or(next_ping, |due| due.min(next_ping));
            match self.inbox.wait(Some(deadline)) {
                Some(ReaderEvent::Message(message, arrived)) => {
                    last_heard = arrived;
                    if let Some(reason) = self.hear(&message, arrived, watch)? {
                        return Ok(reason);
                    }
                }
                Some(ReaderEvent::Garbled(why)) => return Err(Error::Garbled(why)),
                Some(ReaderEvent::Closed(why)) => return Ok(self.lost(why)),
                None if last_heard.elapsed() > SILENCE_TIMEOUT => {
                    return Ok(self.lost("the server has stopped responding".to_owned()));
                }
                None => {}
            }
            while self.welcomed
                && let Some(output) = self.driver.poll(watch)?
            {
                self.relay(output, watch)?;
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

    fn say_hello(&mut self) {
        let mut hello = self.client.hello.clone();
        hello.name.get_or_insert_with(|| self.player.name().to_owned());
        hello.resume.clone_from(&self.session);
        self.send(&AgentMessage::Hello(hello));
        self.asked = Some(Instant::now());
    }

    fn relay(
        &mut self,
        output: DriverOutput,
        watch: &mut dyn FnMut(Notice<'_>),
    ) -> Result<(), Error> {
        match output {
            DriverOutput::Reply(reply) => {
                self.has_answered = true;
                let reply = self.resumer.pass(reply);
                self.send(&AgentMessage::Reply(reply));
            }
            // The driver has warned of the mistake, and the server could only count it toward a flood.
            DriverOutput::Mistake(_) => {}
            DriverOutput::Gone(why) if !self.has_answered => {
                return Err(Error::Program(format!("the program {why}")));
            }
            DriverOutput::Gone(why) => {
                watch(Notice::Warning(&format!("the program {why}; it forfeits this match")));
                self.forfeit();
            }
            DriverOutput::Left => self.forfeit(),
        }
        Ok(())
    }

    fn forfeit(&mut self) {
        self.forfeited = true;
        self.send(&AgentMessage::Leave);
    }

    fn join(&mut self) {
        let mut join = self.client.join.clone();
        join.matches = join.matches.map(|wanted| wanted.saturating_sub(self.played));
        self.joined = false;
        self.forfeited = false;
        self.send(&AgentMessage::Join(Box::new(join)));
    }

    fn is_done(&self) -> bool {
        self.client.join.matches.is_some_and(|wanted| wanted > 0 && self.played >= wanted)
    }

    fn hear(
        &mut self,
        message: &ServerMessage,
        arrived: Instant,
        watch: &mut dyn FnMut(Notice<'_>),
    ) -> Result<Option<DisconnectReason>, Error> {
        match message {
            ServerMessage::Welcome(welcome) => {
                self.measure_delay(arrived);
                self.welcomed = true;
                self.session = Some(welcome.session.clone());
                self.joined &= welcome.resumed;
                if !self.joined {
                    self.join();
                }
            }
            ServerMessage::Joined { .. } => {
                self.joined = true;
                // The list tells the lobby's game, before a match has to be forfeited to find it out.
                self.send(&AgentMessage::Lobbies);
            }
            ServerMessage::Lobbies { lobbies } => {
                let ours = lobbies.iter().find(|lobby| lobby.name == self.client.join.lobby);
                if let Some(lobby) = ours {
                    self.player.check_plays(&lobby.terms.game)?;
                }
            }
            ServerMessage::Pong if self.awaits_consent => {
                self.awaits_consent = false;
                self.say_hello();
            }
            ServerMessage::Pong => self.measure_delay(arrived),
            ServerMessage::End(end) if self.last_end.as_ref() == Some(&end.match_id) => {
                return Ok(None);
            }
            ServerMessage::End(end) => {
                self.last_end = Some(end.match_id.clone());
                self.played += 1;
                watch(Notice::Ended(end));
                // After a timeout the server waits for the late reply, which will never come.
                if let Some(id) = self.resumer.abandon() {
                    self.expects_stale = true;
                    self.send(&AgentMessage::Reply(Reply::Ready { id }));
                }
                match (self.forfeited, self.is_done()) {
                    (true, true) => return Ok(Some(DisconnectReason::Done)),
                    (true, false) => self.join(),
                    _ => {}
                }
            }
            ServerMessage::Error(error)
                if self.expects_stale && error.code == Code::Stale.to_string() =>
            {
                self.expects_stale = false;
                return Ok(None);
            }
            ServerMessage::Error(ErrorMessage { code, message, fatal, .. }) => {
                let code = printable(code);
                let message = printable(message);
                if *fatal || !self.joined || self.awaits_consent {
                    return Err(Error::Refused { code, message });
                }
                watch(Notice::Warning(&format!("the server says {code}: {message}")));
            }
            ServerMessage::Bye { reason: Bye::Shutdown } => {
                return Ok(Some(self.lost("the server is stopping".to_owned())));
            }
            ServerMessage::Bye { reason: Bye::Replaced } => return Err(Error::Replaced),
            ServerMessage::Bye { .. } => return Ok(Some(DisconnectReason::Done)),
            _ => {}
        }
        match self.resumer.hear(message) {
            Dedup::New => {
                self.driver.hear(message, arrived)?;
                watch(Notice::Heard(message));
            }
            Dedup::Answered(reply) => self.send(&AgentMessage::Reply(reply)),
            Dedup::Old => {}
        }
        Ok(None)
    }

    fn measure_delay(&mut self, arrived: Instant) {
        let Some(asked) = self.asked.take() else { return };
        self.delays.push_front(arrived.saturating_duration_since(asked));
        self.delays.truncate(DELAYS_KEPT);
        self.driver.allow_for(self.delays.iter().copied().max().unwrap_or_default());
    }

    fn lost(&self, why: String) -> DisconnectReason {
        if self.is_done() {
            DisconnectReason::Done
        } else if self.welcomed {
            DisconnectReason::Lost(why)
        } else {
            DisconnectReason::Unanswered(why)
        }
    }

    fn send(&mut self, message: &AgentMessage) {
        self.outbox.extend([&*message.line(), "\n"]);
    }
}

/// Hides a reconnect from the agent. The server then repeats the `start`, the events and the open
/// turn, and the agent has heard them all before.
#[derive(Default)]
pub(super) struct Resumer {
    match_id: String,
    /// How many events the agent has heard in this match.
    events: usize,
    /// How many of the coming events are old.
    repeats: usize,
    open: Option<Open>,
    /// The last move sent, in case it was lost and the turn comes again.
    last_move: Option<Reply>,
}

/// The request that the agent is working on.
#[derive(Clone, Copy)]
enum Open {
    /// A repeated `start` has a new id, under which the answer must go.
    Start {
        heard: u64,
        latest: u64,
    },
    Turn(u64),
}

/// Whether the agent has heard a message before.
pub(super) enum Dedup {
    New,
    Old,
    /// The message is an old request, and this reply answers it.
    Answered(Reply),
}

impl Resumer {
    pub(super) fn hear(&mut self, message: &ServerMessage) -> Dedup {
        match message {
            ServerMessage::Start(start) if start.resumed && start.match_id == self.match_id => {
                self.repeats = self.events;
                let Some(Open::Start { latest, .. }) = &mut self.open else {
                    return Dedup::Answered(Reply::Ready { id: start.id });
                };
                *latest = start.id;
                return Dedup::Old;
            }
            ServerMessage::Start(start) => {
                let open = Some(Open::Start { heard: start.id, latest: start.id });
                *self = Self { match_id: start.match_id.clone(), open, ..Self::default() };
            }
            ServerMessage::Event(_) if self.repeats > 0 => {
                self.repeats -= 1;
                return Dedup::Old;
            }
            ServerMessage::Event(_) => self.events += 1,
            ServerMessage::Turn(turn) => match (&self.last_move, self.open) {
                (Some(sent), _) if sent.id() == turn.id => return Dedup::Answered(sent.clone()),
                (_, Some(Open::Turn(id))) if id == turn.id => return Dedup::Old,
                _ => self.open = Some(Open::Turn(turn.id)),
            },
            _ => {}
        }
        Dedup::New
    }

    /// Notes the agent's reply, and gives it as it must be sent.
    fn pass(&mut self, reply: Reply) -> Reply {
        match (self.open, &reply) {
            (Some(Open::Start { heard, latest }), Reply::Ready { id }) if *id == heard => {
                self.open = None;
                return Reply::Ready { id: latest };
            }
            (Some(Open::Turn(asked)), reply) if reply.choice().is_some() && reply.id() == asked => {
                self.open = None;
                self.last_move = Some(reply.clone());
            }
            _ => {}
        }
        reply
    }

    /// The id of the request that the agent never answered, once its match is over.
    fn abandon(&mut self) -> Option<u64> {
        self.open.take().map(|(Open::Start { latest: id, .. } | Open::Turn(id))| id)
    }
}
