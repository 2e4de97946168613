//! Matchmaking: groups the members that wait in a lobby, gives them seats, and starts their match.
//!
//! A tournament's lobby is left alone, as its director decides who plays whom.

use std::sync::Arc;
use std::time::Duration;

use rand::seq::SliceRandom;
use rand::{Rng, RngExt, SeedableRng};
use rand_chacha::ChaCha20Rng;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep};
use tracing::error;
use turnstone_protocol::names::BOT_PREFIX;
use turnstone_protocol::{Record, printable_json};

use super::tournament_lobby::practice_name;
use super::{Lobbies, Lobby, Waiting};
use crate::matches::{MatchKind, MatchRunner, NewMatch, ResultSink, SeatAssignment};
use crate::runtime::RngSource;
use crate::session::SessionId;
use crate::store::{Store, Write};

/// The wait between two of the demo's matches in one lobby.
const DEMO_PAUSE: Duration = Duration::from_secs(2);

impl Lobbies {
    /// Queues a member, and starts any match that is now possible. Returns false if the lobby will
    /// never seat it again.
    pub(super) fn queue_for_match(
        self: &Arc<Self>,
        name: &str,
        session: SessionId,
        next_id: u64,
    ) -> bool {
        let state = &mut *self.state.lock();
        let Some(lobby) = state.lobbies.get_mut(name) else { return true };
        // A session that is no longer a member has been kicked, and is about to be told why.
        let Some(member) = lobby.members.get(&session) else { return true };
        if lobby.is_over() || lobby.is_over_for(member) {
            return false;
        }
        // A lobby with `entrants` plays under the names that the settings give them.
        let has_entrants = lobby.config.entrants.is_some();
        let shown = if has_entrants { &member.name } else { practice_name(&state.tokens, member) };
        let waiting = Waiting {
            session,
            name: shown.to_owned(),
            entrant: member.entrant,
            next_id,
            since: Instant::now(),
        };
        lobby.queue.push_back(waiting);
        lobby.notify_director();
        self.start_matches(lobby);
        if let Some(wait) = lobby.config.fill_after
            && !lobby.queue.is_empty()
        {
            tokio::spawn(Arc::clone(self).fill_with_bots(name.to_owned(), wait));
        }
        true
    }

    /// Looks at the queue again after `wait`, when bots may take the seats that are still empty.
    async fn fill_with_bots(self: Arc<Self>, name: String, wait: Duration) {
        sleep(wait).await;
        if let Some(lobby) = self.state.lock().lobbies.get_mut(&name) {
            self.start_matches(lobby);
        }
    }

    fn start_matches(&self, lobby: &mut Lobby) {
        while lobby.tournament.is_none()
            && !self.shutdown.draining.is_cancelled()
            && let Some(group) = take_group(lobby)
        {
            self.matchmaker.start_match(lobby, group);
        }
    }

    /// Keeps house bots playing each other in every open lobby that has any.
    pub(crate) fn start_demo(&self) {
        for config in &self.config.lobbies {
            if config.bots.is_empty() || config.entrants.is_some() {
                continue;
            }
            let matchmaker = Arc::clone(&self.matchmaker);
            let mut lobby = Lobby::new(config.clone());
            let demo = async move {
                while matchmaker.start_match(&mut lobby, Vec::new()).await.is_ok() {
                    sleep(DEMO_PAUSE).await;
                }
            };
            tokio::spawn(self.shutdown.draining.clone().run_until_cancelled_owned(demo));
        }
    }
}

/// Starts the matches that are outside any tournament.
pub(crate) struct Matchmaker {
    pub(crate) runner: Arc<MatchRunner>,
    pub(crate) store: Store,
    pub(crate) rngs: RngSource,
}

impl Matchmaker {
    /// Starts a match of `group`, with bots in the other seats.
    fn start_match(&self, lobby: &mut Lobby, group: Vec<Waiting>) -> JoinHandle<()> {
        lobby.matches_started += 1;
        let mut rng = seeded_rng(lobby).unwrap_or_else(|| self.rngs.next_rng());
        let deal = rng.random();
        let kind = if group.is_empty() { MatchKind::Demo } else { MatchKind::Practice };
        let seats = assign_seats(lobby, group, &mut rng);
        let new_match = NewMatch {
            bot_nodes: None,
            first_moves: Vec::new(),
            kind,
            lobby: lobby.config.name.clone(),
            terms: lobby.config.terms.clone(),
            deal,
            seats: seats.into_iter().map(|seat| (player_name(&seat), seat)).collect(),
            tournament: None,
            own_names: None,
        };
        self.runner.start(new_match, &mut rng, PracticeResults(self.store.clone()))
    }
}

/// Takes the agents for one match out of the queue, no two with the same name. It takes too few
/// only when the first has waited long enough for bots to fill the other seats.
fn take_group(lobby: &mut Lobby) -> Option<Vec<Waiting>> {
    let wanted = lobby.config.agent_seats();
    let name = |index: usize| &lobby.queue[index].name;
    let mut chosen: Vec<usize> = Vec::new();
    for index in 0..lobby.queue.len() {
        if chosen.len() < wanted && chosen.iter().all(|&other| name(other) != name(index)) {
            chosen.push(index);
        }
    }
    let waited = lobby.queue.front()?.since.elapsed();
    if chosen.len() < wanted && lobby.config.fill_after.is_none_or(|wait| waited < wait) {
        return None;
    }
    Some(chosen.into_iter().rev().filter_map(|index| lobby.queue.remove(index)).collect())
}

/// Seats `group` and the bots at random, except that an agent gets the seat that it asked for if
/// that is free.
fn assign_seats(lobby: &Lobby, mut group: Vec<Waiting>, rng: &mut dyn Rng) -> Vec<SeatAssignment> {
    // Who became free first is an accident of timing, which must not change a seeded table.
    group.sort_by_key(|waiting| &lobby.members[&waiting.session].name);
    let count = lobby.config.terms.seats();
    let bots = lobby.config.bots.iter().cycle().take(count - group.len());
    let mut unseated: Vec<SeatAssignment> = bots.cloned().map(SeatAssignment::Bot).collect();
    let mut seats: Vec<Option<SeatAssignment>> = (0..count).map(|_| None).collect();
    for waiting in group {
        let agent = lobby.assignment_for(&waiting);
        match lobby.members[&waiting.session].seat {
            Some(seat) if seats[seat].is_none() => seats[seat] = Some(agent),
            _ => unseated.push(agent),
        }
    }
    unseated.shuffle(rng);
    seats.into_iter().filter_map(|seat| seat.or_else(|| unseated.pop())).collect()
}

/// The generator for the lobby's newest match, if its table has a seed.
fn seeded_rng(lobby: &Lobby) -> Option<ChaCha20Rng> {
    let mut rng = ChaCha20Rng::seed_from_u64(lobby.config.seed?);
    rng.set_stream(lobby.matches_started);
    Some(rng)
}

fn player_name(seat: &SeatAssignment) -> String {
    match seat {
        SeatAssignment::Agent { name, .. } => name.clone(),
        SeatAssignment::Bot(name) => format!("{BOT_PREFIX}{name}"),
        SeatAssignment::Absent => String::new(),
    }
}

/// Stores the record of a match outside any tournament. The result stands even if that fails.
struct PracticeResults(Store);

impl ResultSink for PracticeResults {
    async fn finished(&self, record: &Record) -> bool {
        if let Err(error) = self.0.write(Write::record(record, &[], Vec::new())).await {
            let record = printable_json(&record.to_json());
            error!(%error, %record, "cannot store the record, so it is logged here");
        }
        true
    }

    /// Nothing is stored of a void match.
    async fn failed(&self) {}
}
