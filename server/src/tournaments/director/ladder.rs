//! How a director runs a ladder: it pairs a match whenever a worker could use one, and refits the ratings.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use rand::RngExt;
use tokio::time::Instant;
use tracing::warn;
use turnstone_protocol::printable;
use turnstone_protocol::work::{HostFault, Job};
use turnstone_tournament::{
    EntrantId, Entry, JournalEntry, LadderMatch, LadderRatings, Pairer, Pairing, Player, ladder,
};

use super::Director;
use crate::store::{HostedRow, Write};
use crate::tournaments::command::{Command, timestamped};
use crate::tournaments::job_results::checked_match;
use crate::workers::Priority;

/// After a fit, the next waits this many times as long as that took. So fits take a fifth of a core at most.
const FIT_REST: u32 = 4;
/// An entrant whose matches the host fails rests for a second, and twice as long each time, up to this.
const LONGEST_REST: Duration = Duration::from_secs(300);
/// After this many failures running, the staff are told.
const FAILURES_TO_REPORT: u32 = 3;

#[derive(Default)]
pub(super) struct LadderPlay {
    pairer: Pairer,
    pub(super) ratings: Arc<LadderRatings>,
    is_fitting: bool,
    next_fit: Option<Instant>,
    /// By entrant, where `None` stands for the marks.
    troubles: HashMap<Option<EntrantId>, Trouble>,
    /// The tournament's version when there was last nothing to pair.
    idle_at: Option<usize>,
}

/// The host's failures in one entrant's matches, since the last that went well.
struct Trouble {
    failures: u32,
    rests_until: Instant,
    why: String,
}

impl LadderPlay {
    pub(super) fn running(&self) -> usize {
        self.pairer.running()
    }

    pub(super) fn set_ratings(&mut self, ratings: Arc<LadderRatings>, took: Duration) {
        self.ratings = ratings;
        self.is_fitting = false;
        self.next_fit = Some(Instant::now() + FIT_REST * took);
    }

    pub(super) fn forget_faults(&mut self) {
        self.troubles.clear();
    }

    pub(super) fn trouble(&self) -> Option<String> {
        let worst = self.troubles.values().max_by_key(|trouble| trouble.failures)?;
        (worst.failures >= FAILURES_TO_REPORT).then(|| worst.why.clone())
    }
}

impl Director {
    pub(super) fn start_ladder_matches(&mut self) {
        // One waits beside those that are played. Any more would go ahead of a new version's first.
        while self.ladder.running() <= self.context.workers.worker_count() {
            let LadderPlay { pairer, ratings, troubles, idle_at, .. } = &mut self.ladder;
            if *idle_at == Some(self.tournament.version) {
                return;
            }
            let now = Instant::now();
            let is_resting =
                |entrant| troubles.get(&entrant).is_some_and(|one| one.rests_until > now);
            let mut rng = self.context.rngs.next_rng();
            let Some(pairing) = pairer.pair(&self.tournament, ratings, is_resting, &mut rng) else {
                *idle_at = troubles
                    .values()
                    .all(|one| one.rests_until <= now)
                    .then_some(self.tournament.version);
                return;
            };
            self.start_ladder_match(pairing, rng.random());
        }
    }

    fn start_ladder_match(&self, pairing: Pairing, seed: [u8; 32]) {
        let games = self.context.house.games();
        let match_id = uuid::Uuid::new_v4().to_string();
        let job = ladder::ladder_job(&self.tournament, &pairing.seats, match_id, seed, &games)
            .expect("the phase is playable");
        let result =
            self.context.workers.submit(&job.tournament, Job::Match(job.clone()), Priority::Low);
        let cap = self.tournament.config.upload_terms().map_or(0, |terms| terms.ladder_mb << 20);
        let director = self.sender.clone();
        let store = self.context.store.clone();
        let failed = {
            let pairing = pairing.clone();
            |fault| Command::LadderMatchOver { pairing, result: Err(fault) }
        };
        let in_play: Vec<(EntrantId, String)> =
            pairing.seats.iter().filter_map(|seat| self.version_in_play(seat)).collect();
        self.follow(result, failed, move |output| async move {
            let entrants: Vec<EntrantId> = pairing.seats.iter().map(|seat| seat.entrant).collect();
            // A ladder counts toward no grade, so its matches count on a busy machine too.
            let (record, mut logs) = checked_match(output, &job, &entrants, &games)?;
            // An entrant has one log for a match, so that of an earlier version at the table is dropped.
            logs.retain(|row| matches!(row, HostedRow::SeatLog { entrant, version, .. } if in_play.contains(&(*entrant, version.clone()))));
            let entry = timestamped(Entry::LadderPlayed(LadderMatch::of(&record, &pairing.seats)));
            let stored = store.write(Write::ladder_match(&record, &entry, logs, cap)).await;
            stored.map_err(|why| HostFault::new(format!("it cannot be stored: {why}")))?;
            let _ = director.send(Command::LadderMatchOver { pairing, result: Ok(entry) }).await;
            Ok(())
        });
    }

    /// A player's entrant, and the hash of that entrant's version in play.
    fn version_in_play(&self, player: &Player) -> Option<(EntrantId, String)> {
        let (version, _) = self.tournament.programs.in_play(player.entrant)?;
        Some((player.entrant, version.hash()?.to_owned()))
    }

    pub(super) fn finish_ladder_match(
        &mut self,
        pairing: &Pairing,
        result: Result<JournalEntry, Option<HostFault>>,
    ) {
        self.ladder.pairer.finish(pairing);
        self.ladder.idle_at = None;
        match result {
            Ok(entry) => {
                let has_played = |one: Option<EntrantId>| {
                    one == pairing.entrant()
                        || pairing.seats.iter().any(|seat| one == Some(seat.entrant))
                };
                self.ladder.troubles.retain(|&entrant, _| !has_played(entrant));
                Arc::make_mut(&mut self.tournament).apply(&entry);
            }
            Err(Some(fault)) if fault.is_busy => {
                warn!("a ladder match is void: {}", printable(&fault.why))
            }
            Err(Some(fault)) => self.rest_after(pairing, fault),
            Err(None) => {}
        }
    }

    /// The match counts for nobody. The entrant that it most likely has to do with sits out for a while.
    fn rest_after(&mut self, pairing: &Pairing, HostFault { why, seat, .. }: HostFault) {
        let served = seat.and_then(|seat| pairing.seats.get(seat));
        let entrant = served.map(|player| player.entrant).or(pairing.entrant());
        let name = entrant.map_or("the marks", |one| &self.tournament.entrants[one].name);
        warn!("cannot play a ladder match: {}", printable(&why));
        let why = format!("cannot play a ladder match of {name}: {why}");
        let earlier = self.ladder.troubles.get(&entrant).map_or(0, |trouble| trouble.failures);
        let rest = Duration::from_secs(2_u64.saturating_pow(earlier)).min(LONGEST_REST);
        self.ladder.troubles.insert(
            entrant,
            Trouble { failures: earlier + 1, rests_until: Instant::now() + rest, why },
        );
    }

    /// The ratings afresh, and how long that took.
    fn fit_ratings(&self) -> impl Future<Output = (Arc<LadderRatings>, Duration)> + use<> {
        let tournament = Arc::clone(&self.tournament);
        let earlier = Arc::clone(&self.ladder.ratings);
        let pool = self.context.rating_pool.clone();
        async move {
            let began = Instant::now();
            let start = Arc::clone(&earlier);
            match pool.run(move || LadderRatings::fit(&tournament, &start)).await {
                Ok(ratings) => (Arc::new(ratings), began.elapsed()),
                Err(why) => {
                    warn!(%why, "cannot fit the ladder's ratings");
                    (earlier, LONGEST_REST / FIT_REST)
                }
            }
        }
    }

    /// Before it answers anyone, so that no page is without ratings after a restart.
    pub(super) async fn fit_first_ratings(&mut self) {
        if self.ladder.ratings.is_stale(&self.tournament) {
            let (ratings, took) = self.fit_ratings().await;
            self.ladder.set_ratings(ratings, took);
        }
    }

    pub(super) fn refit_ratings(&mut self) {
        let is_rested = self.ladder.next_fit.is_none_or(|time| time <= Instant::now());
        if self.ladder.is_fitting || !is_rested || !self.ladder.ratings.is_stale(&self.tournament) {
            return;
        }
        self.ladder.is_fitting = true;
        let fit = self.fit_ratings();
        let director = self.sender.clone();
        let shutdown = &self.context.shutdown;
        shutdown.spawn(shutdown.stopping.clone().run_until_cancelled_owned(async move {
            let (ratings, took) = fit.await;
            let _ = director.send(Command::RatingsFitted(ratings, took)).await;
        }));
    }
}
