//! One lobby: its members, and who sits down with whom.

use std::collections::{BTreeMap, VecDeque};

use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha20Rng;
use tokio::time::Instant;

use super::SessionId;
use super::halls::TournamentLobby;
use crate::config::LobbyConfig;
use crate::mail::SessionHandle;

pub(super) struct Lobby {
    pub(super) config: LobbyConfig,
    pub(super) members: BTreeMap<SessionId, Member>,
    /// The members that are free to play, longest waiting first.
    pub(super) queue: VecDeque<Waiting>,
    /// For a tournament.
    pub(super) hall: Option<TournamentLobby>,
    matches: u64,
}

pub(super) struct Member {
    pub(super) name: String,
    pub(super) mailbox: SessionHandle,
    pub(super) seat: Option<usize>,
    pub(super) token_hash: Option<String>,
    /// In a tournament, its entrant's number.
    pub(super) entrant: Option<usize>,
    pub(super) away: bool,
    /// The session that it last joined on. Higher is newer.
    pub(super) arrival: SessionId,
}

pub(super) struct Waiting {
    pub(super) session: SessionId,
    pub(super) entrant: Option<usize>,
    pub(super) next_id: u64,
    pub(super) since: Instant,
}

pub(crate) enum SeatAssignment {
    Agent {
        name: String,
        next_id: u64,
        mailbox: SessionHandle,
    },
    Bot(String),
    /// An entrant that has not come.
    Absent,
}

impl Lobby {
    pub(super) fn new(config: LobbyConfig) -> Self {
        Self { config, members: BTreeMap::new(), queue: VecDeque::new(), hall: None, matches: 0 }
    }

    pub(super) fn is_over(&self) -> bool {
        self.hall.as_ref().is_some_and(|hall| hall.is_over)
    }

    /// Tells a tournament's director that something has changed here.
    pub(super) fn ring(&self) {
        self.hall.iter().for_each(|hall| hall.bell.notify_one());
    }

    pub(super) fn occupant(&self, waiting: &Waiting) -> SeatAssignment {
        let Member { name, mailbox, .. } = &self.members[&waiting.session];
        SeatAssignment::Agent {
            name: name.clone(),
            next_id: waiting.next_id,
            mailbox: mailbox.clone(),
        }
    }

    /// The member that a new connection of this entrant replaces: one that is away, whose seat the
    /// entrant has come back for, or else the oldest if it has all that it may.
    pub(super) fn displaced(&mut self, entrant: &str) -> Option<&mut Member> {
        let held = self.members.values().filter(|member| member.name == entrant).count();
        let full = held >= self.config.connections;
        let candidates = self
            .members
            .values_mut()
            .filter(|member| member.name == entrant && (full || member.away));
        candidates.min_by_key(|member| (!member.away, member.arrival))
    }

    /// The generator for the next match, if the table has a seed.
    pub(super) fn next_rng(&mut self) -> Option<ChaCha20Rng> {
        self.matches += 1;
        let mut rng = ChaCha20Rng::seed_from_u64(self.config.seed?);
        rng.set_stream(self.matches);
        Some(rng)
    }

    /// Takes a table's worth from the queue, if there is one or bots may make it up.
    pub(super) fn take_party(&mut self) -> Option<Vec<Waiting>> {
        let wanted = self.config.agent_seats();
        let mut chosen: Vec<usize> = Vec::new();
        let name = |place: usize| &self.members[&self.queue[place].session].name;
        for place in 0..self.queue.len() {
            if chosen.len() < wanted && chosen.iter().all(|&other| name(other) != name(place)) {
                chosen.push(place);
            }
        }
        let waited = self.queue.front()?.since.elapsed();
        if chosen.len() < wanted && self.config.fill_after.is_none_or(|wait| waited < wait) {
            return None;
        }
        Some(chosen.into_iter().rev().filter_map(|place| self.queue.remove(place)).collect())
    }

    /// Seats `party` and the bots at random, but for those who asked for a seat that is free.
    pub(super) fn arrange(
        &self,
        mut party: Vec<Waiting>,
        rng: &mut dyn Rng,
    ) -> Vec<SeatAssignment> {
        // Who became free first is an accident of timing, which must not change a seeded table.
        party.sort_by_key(|waiting| &self.members[&waiting.session].name);
        let count = self.config.terms.seats();
        let bots = self.config.bots.iter().cycle().take(count - party.len());
        let mut unseated: Vec<SeatAssignment> = bots.cloned().map(SeatAssignment::Bot).collect();
        let mut seats: Vec<Option<SeatAssignment>> = (0..count).map(|_| None).collect();
        for waiting in party {
            let (member, agent) = (&self.members[&waiting.session], self.occupant(&waiting));
            match member.seat.filter(|&seat| seats[seat].is_none()) {
                Some(seat) => seats[seat] = Some(agent),
                None => unseated.push(agent),
            }
        }
        unseated.shuffle(rng);
        seats.into_iter().filter_map(|seat| seat.or_else(|| unseated.pop())).collect()
    }
}
