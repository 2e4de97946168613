//! Hides a reconnect from the agent. The server then repeats the `start`, the events and the open
//! turn, and the agent has heard them all before.

use turnstone_protocol::{Reply, ServerMessage};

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
    pub(super) fn pass(&mut self, reply: Reply) -> Reply {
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
    pub(super) fn abandon(&mut self) -> Option<u64> {
        self.open.take().map(|(Open::Start { latest: id, .. } | Open::Turn(id))| id)
    }
}
