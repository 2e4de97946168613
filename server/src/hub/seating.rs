//! Turns waiting members into matches.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use rand::RngExt;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep};
use tracing::{Instrument, info_span};
use turnstone_protocol::{Plan, Player};

use super::lobby::{Lobby, Occupant, Waiting};
use super::names::BOT_PREFIX;
use super::{Hub, SessionId};
use crate::{bots, mail, match_task};

const DEMO_PAUSE: Duration = Duration::from_secs(2);

impl Hub {
    /// Puts a member in the queue for a seat. Its next request will have `next_id`.
    pub(crate) fn offer(self: &Arc<Self>, lobby: &str, session: SessionId, next_id: u64) {
        let mut state = self.state();
        let Some(open) = state.lobbies.get_mut(lobby) else { return };
        open.queue.push_back(Waiting { session, next_id, since: Instant::now() });
        self.seat(open);
        if let Some(wait) = open.config.fill_after.filter(|_| !open.queue.is_empty()) {
            let (hub, lobby) = (Arc::clone(self), lobby.to_owned());
            tokio::spawn(async move {
                sleep(wait).await;
                hub.state().lobbies.get_mut(&lobby).map(|open| hub.seat(open))
            });
        }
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
            tokio::spawn(self.stop.clone().run_until_cancelled_owned(play_on));
        }
    }

    fn seat(self: &Arc<Self>, lobby: &mut Lobby) {
        while !self.stop.is_cancelled()
            && let Some(party) = lobby.take_party()
        {
            self.begin(lobby, party);
        }
    }

    fn begin(self: &Arc<Self>, lobby: &mut Lobby, party: Vec<Waiting>) -> JoinHandle<()> {
        let mut rng = lobby.next_rng();
        let deal = rng.random();
        let occupants = lobby.arrange(party, &mut rng);
        let sit = |occupant| match occupant {
            Occupant::Agent { name, next_id, mailbox } => (Player::new(name, next_id), mailbox),
            Occupant::Bot(name) => {
                (Player::house(format!("{BOT_PREFIX}{name}")), self.hire(name, rng.random()))
            }
        };
        let (players, seats) = occupants.into_iter().map(sit).unzip();
        let mut plan =
            Plan::new(uuid::Uuid::new_v4().to_string(), lobby.config.terms.clone(), players, deal);
        plan.lobby = Some(lobby.config.name.clone());
        plan.started_ms =
            SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as u64);
        let span = info_span!(parent: None, "match", id = plan.match_id, lobby = lobby.config.name);
        self.tasks.spawn(match_task::supervise(Arc::clone(self), plan, seats).instrument(span))
    }

    fn hire(self: &Arc<Self>, name: String, seed: u64) -> mail::Mailbox {
        let (mailbox, mail) = mail::mailbox();
        let hub = Arc::clone(self);
        self.tasks.spawn(async move {
            let bot = hub.services.house.hire(&name, hub.config.bot_time, seed);
            bots::play(bot, mail, Arc::clone(&hub.bot_processors)).await;
        });
        mailbox
    }
}
