//! A ladder's play: it gives a worker a match whenever it could use one, and refits the ratings.

use std::sync::Arc;
use std::time::Duration;

use rand::RngExt;
use tokio::time::Instant;
use tracing::warn;
use turnstone_protocol::printable;
use turnstone_protocol::work::{HostFault, Job};
use turnstone_tournament::{
    EntrantId, Entry, LadderMatch, LadderRatings, Pairer, Pairing, TournamentState, ladder,
};

use super::command::{Command, FailedJob, timestamped};
use super::host_faults::{HostFaults, Work};
use super::jobs::{JobSender, checked_match};
use super::match_requests::MatchRequests;
use super::result_queue::{MatchResult, Source};
use crate::store::{HostedRow, Write};
use crate::workers::Priority;

/// After a fit, the next waits this many times as long as that took. So fits take a fifth of a core at most.
const FIT_REST: u32 = 4;

pub(super) struct LadderPlay {
    jobs: JobSender,
    pairer: Pairer,
    pub(super) requests: MatchRequests,
    pub(super) ratings: Arc<LadderRatings>,
    is_fitting: bool,
    next_fit: Option<Instant>,

    /// The tournament's version when there was last nothing to pair.
    idle_at: Option<usize>,
}

impl LadderPlay {
    pub(super) fn new(jobs: JobSender) -> Self {
        Self {
            jobs,
            pairer: Pairer::default(),
            requests: MatchRequests::default(),
            ratings: Arc::default(),
            is_fitting: false,
            next_fit: None,

            idle_at: None,
        }
    }

    pub(super) fn running(&self) -> usize {
        self.pairer.running() + self.requests.running()
    }

    pub(super) fn set_ratings(&mut self, ratings: Arc<LadderRatings>, took: Duration) {
        self.ratings = ratings;
        self.is_fitting = false;
        self.next_fit = Some(Instant::now() + FIT_REST * took);
    }

    pub(super) fn start_matches(&mut self, tournament: &TournamentState, faults: &HostFaults) {
        // One waits beside those that are played. Any more would go ahead of a new version's first.
        while self.running() <= self.jobs.context.workers.worker_count() {
            // A student is waiting for a match on demand, so it goes ahead of the ladder's own.
            if let Some((pairing, match_id)) =
                self.requests.take_next(tournament, &self.jobs.context.rngs)
            {
                self.start_match(
                    tournament,
                    pairing,
                    match_id,
                    self.jobs.context.rngs.next_rng().random(),
                );
                continue;
            }
            if self.idle_at == Some(tournament.version) {
                return;
            }
            let is_resting = |entrant| faults.is_set_aside(&Work::Ladder(entrant));
            let mut rng = self.jobs.context.rngs.next_rng();
            let Some(pairing) = self.pairer.pair(tournament, &self.ratings, is_resting, &mut rng)
            else {
                self.idle_at = (!faults.has_any_set_aside()).then_some(tournament.version);
                return;
            };
            self.start_match(tournament, pairing, uuid::Uuid::new_v4().to_string(), rng.random());
        }
    }

    fn start_match(
        &self,
        tournament: &TournamentState,
        pairing: Pairing,
        match_id: String,
        seed: [u8; 32],
    ) {
        let games = self.jobs.context.catalog.games().clone();
        let job = ladder::ladder_job(tournament, &pairing.seats, match_id, seed, &games)
            .expect("the phase is playable");
        let cap = tournament.config.upload_terms().map_or(0, |terms| terms.ladder_mb << 20);
        let entrants: Vec<EntrantId> = pairing.seats.iter().map(|seat| seat.entrant).collect();
        let in_play =
            |&id: &EntrantId| Some((id, tournament.programs.in_play(id)?.0.hash()?.to_owned()));
        let in_play: Vec<(EntrantId, String)> = entrants.iter().filter_map(in_play).collect();
        let failed = FailedJob::Ladder(pairing.clone());
        self.jobs.submit(
            &tournament.config.name,
            Job::Match(job.clone()),
            Priority::Low,
            async move |output| {
                // A ladder counts toward no grade, so its matches count on a busy machine too.
                let (record, mut logs) = checked_match(output, &job, &entrants, &games)?;
                // An entrant has one log for a match, so that of an earlier version at the table is dropped.
                logs.retain(|row| {
                    matches!(row, HostedRow::SeatLog { entrant, version, .. }
                    if in_play.contains(&(*entrant, version.clone())))
                });
                let entry = timestamped(Entry::LadderPlayed(LadderMatch::of(
                    &record,
                    &pairing.seats,
                    pairing.demand,
                )));
                let write = Write::ladder_match(&record, &entry, logs, cap);
                let result = MatchResult { source: Source::Ladder(pairing), entry, write };
                Ok(Command::Played(Box::new(result)))
            },
            failed,
        );
    }

    pub(super) fn match_ended(&mut self, pairing: &Pairing, faults: &mut HostFaults) {
        if let Some(asker) = pairing.asker() {
            return self.requests.played(asker);
        }
        self.pairer.finish(pairing);
        self.idle_at = None;
        for entrant in
            pairing.seats.iter().map(|seat| Some(seat.entrant)).chain([pairing.entrant()])
        {
            faults.succeeded(&Work::Ladder(entrant));
        }
    }

    /// The match counts for nobody. The fault is put down to the entrant that it most likely has
    /// to do with. With no `fault`, the match was only withdrawn.
    pub(super) fn match_failed(
        &mut self,
        tournament: &TournamentState,
        pairing: &Pairing,
        fault: Option<HostFault>,
        faults: &mut HostFaults,
    ) {
        if let Some(asker) = pairing.asker() {
            return self.requests.job_failed(asker, fault);
        }
        self.pairer.finish(pairing);
        self.idle_at = None;
        let Some(HostFault { why, seat, is_busy }) = fault else { return };
        if is_busy || !ladder::is_ladder_running(tournament) {
            return warn!("a ladder match is void: {}", printable(&why));
        }
        let blamed = seat.and_then(|seat| pairing.seats.get(seat));
        let entrant = blamed.map(|player| player.entrant).or(pairing.entrant());
        let name =
            entrant.map_or("the built-in agents", |entrant| &tournament.entrants[entrant].name);
        warn!("cannot play a ladder match: {}", printable(&why));
        let why = format!("cannot play a ladder match of {name}: {why}");
        faults.failed(Work::Ladder(entrant), &[], why);
    }

    /// The ratings afresh, and how long that took.
    fn fit_ratings(
        &self,
        tournament: &Arc<TournamentState>,
    ) -> impl Future<Output = (Arc<LadderRatings>, Duration)> + use<> {
        let tournament = Arc::clone(tournament);
        let earlier = Arc::clone(&self.ratings);
        let pool = self.jobs.context.rating_pool.clone();
        async move {
            let began = Instant::now();
            let start = Arc::clone(&earlier);
            match pool.run(move || LadderRatings::fit(&tournament, &start)).await {
                Ok(ratings) => (Arc::new(ratings), began.elapsed()),
                Err(why) => {
                    warn!(%why, "cannot fit the ladder's ratings");
                    (earlier, Duration::from_secs(75))
                }
            }
        }
    }

    /// Fits the ratings before the director answers anyone, so that no page is without them after a restart.
    pub(super) async fn fit_first_ratings(&mut self, tournament: &Arc<TournamentState>) {
        if self.ratings.is_stale(tournament) {
            let (ratings, took) = self.fit_ratings(tournament).await;
            self.set_ratings(ratings, took);
        }
    }

    pub(super) fn refit_ratings(&mut self, tournament: &Arc<TournamentState>) {
        let is_rested = self.next_fit.is_none_or(|time| time <= Instant::now());
        if !self.is_fitting && is_rested && self.ratings.is_stale(tournament) {
            self.is_fitting = true;
            let fit = self.fit_ratings(tournament);
            self.jobs.report(async move {
                let (ratings, took) = fit.await;
                Command::RatingsFitted(ratings, took)
            });
        }
    }
}
