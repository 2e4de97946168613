//! Turns waiting members into matches.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use rand::{Rng, RngExt};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep};
use turnstone_protocol::names::BOT_PREFIX;
use turnstone_protocol::{Plan, Player, Terms};

use super::lobby::{Lobby, SeatAssignment, Waiting};
use super::{Hub, SessionId};
use crate::matches::{self, HouseBot, MatchKind, PendingSeat};
use crate::tournaments::{FixtureHandle, now_ms};

const DEMO_PAUSE: Duration = Duration::from_secs(2);

impl Hub {
    /// Puts a member in the queue for a seat. Its next request will have `next_id`.
    /// Returns false if the lobby will seat nobody again.
    pub(crate) fn enqueue(self: &Arc<Self>, lobby: &str, session: SessionId, next_id: u64) -> bool {
        let mut state = self.state();
        let Some(open) = state.lobbies.get_mut(lobby) else { return true };
        // One that is no longer a member is about to be told why.
        let Some(member) = open.members.get(&session) else { return true };
        if open.is_over() {
            return false;
        }
        open.queue.push_back(Waiting {
            session,
            entrant: member.entrant,
            next_id,
            since: Instant::now(),
        });
        open.ring();
        self.seat(open);
        if let Some(wait) = open.config.fill_after.filter(|_| !open.queue.is_empty()) {
            let (hub, lobby) = (Arc::clone(self), lobby.to_owned());
            tokio::spawn(async move {
                sleep(wait).await;
                hub.state().lobbies.get_mut(&lobby).map(|open| hub.seat(open))
            });
        }
        true
    }

    /// Takes a member out of the queue. Returns false if it is too late, as it has been given a seat.
    pub(crate) fn withdraw(&self, lobby: &str, session: SessionId) -> bool {
        let mut state = self.state();
        let Some(Lobby { queue, .. }) = state.lobbies.get_mut(lobby) else { return true };
        queue
            .iter()
            .position(|waiting| waiting.session == session)
            .and_then(|place| queue.remove(place))
            .is_some()
    }

    pub(crate) fn start_demo(self: &Arc<Self>) {
        for config in self
            .config
            .lobbies
            .iter()
            .filter(|lobby| !lobby.bots.is_empty() && lobby.entrants.is_none())
        {
            let (hub, mut lobby) = (Arc::clone(self), Lobby::new(config.clone()));
            let play_on = async move {
                while hub.begin(&mut lobby, Vec::new()).await.is_ok() {
                    sleep(DEMO_PAUSE).await;
                }
            };
            tokio::spawn(self.draining.clone().run_until_cancelled_owned(play_on));
        }
    }

    fn seat(self: &Arc<Self>, lobby: &mut Lobby) {
        while lobby.hall.is_none()
            && !self.draining.is_cancelled()
            && let Some(party) = lobby.take_party()
        {
            self.begin(lobby, party);
        }
    }

    fn begin(self: &Arc<Self>, lobby: &mut Lobby, party: Vec<Waiting>) -> JoinHandle<()> {
        let mut rng = lobby.next_rng().unwrap_or_else(|| self.rng());
        let deal = rng.random();
        let kind = if party.is_empty() { MatchKind::Demo } else { MatchKind::Practice };
        let named = lobby.arrange(party, &mut rng).into_iter().map(|occupant| match &occupant {
            SeatAssignment::Agent { name, .. } => (name.clone(), occupant),
            SeatAssignment::Bot(name) => (format!("{BOT_PREFIX}{name}"), occupant),
            SeatAssignment::Absent => (String::new(), occupant),
        });
        let (plan, seats) = self.plan_match(
            (&lobby.config.name, lobby.config.terms.clone()),
            named,
            kind,
            (deal, &mut rng),
        );
        self.start_match(plan, seats, kind, None)
    }

    /// Plans a match for these occupants, each with the name to play under. `rng` seeds the bots.
    pub(crate) fn plan_match(
        &self,
        (lobby, terms): (&str, Terms),
        occupants: impl Iterator<Item = (String, SeatAssignment)>,
        kind: MatchKind,
        (deal, rng): ([u8; 32], &mut dyn Rng),
    ) -> (Plan, Vec<PendingSeat>) {
        let sit = |(name, occupant)| match occupant {
            SeatAssignment::Agent { next_id, mailbox, .. } => {
                (Player::new(name, next_id), PendingSeat::Agent(mailbox))
            }
            SeatAssignment::Bot(bot) => {
                let bot = HouseBot::new(self, bot, rng.random(), kind);
                (Player::house(name), PendingSeat::Bot(Box::new(bot)))
            }
            SeatAssignment::Absent => (Player::new(name, 1), PendingSeat::Absent),
        };
        let (players, seats) = occupants.map(sit).unzip();
        let mut plan = Plan::new(uuid::Uuid::new_v4().to_string(), terms, players, deal);
        (plan.lobby, plan.started_ms) = (Some(lobby.to_owned()), now_ms());
        (plan, seats)
    }

    pub(crate) fn start_match(
        self: &Arc<Self>,
        plan: Plan,
        seats: Vec<PendingSeat>,
        kind: MatchKind,
        booking: Option<FixtureHandle>,
    ) -> JoinHandle<()> {
        let counted = (kind != MatchKind::Demo).then(|| self.metrics.active_matches.add());
        let play = matches::run(Arc::clone(self), plan, seats, booking);
        self.tasks.spawn(play.map(|()| drop(counted)))
    }
}
