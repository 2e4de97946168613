//! A ladder's play: it pairs a match whenever a worker could use one, and refits the ratings.

use std::collections::HashMap;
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

use super::command::{Command, timestamped};
use super::job_results::checked_match;
use super::jobs::JobSender;
use super::result_queue::{MatchResult, Source};
use crate::store::{HostedRow, Write};
use crate::workers::Priority;

/// After a fit, the next waits this many times as long as that took. So fits take a fifth of a core at most.
const FIT_REST: u32 = 4;
/// An entrant whose matches the host fails rests for a second, and twice as long each time, up to this.
const LONGEST_REST: Duration = Duration::from_secs(300);
/// After this many failures running, the staff are told.
const FAILURES_TO_REPORT: u32 = 3;

pub(super) struct LadderPlay {
    jobs: JobSender,
    pairer: Pairer,
    pub(super) ratings: Arc<LadderRatings>,
    is_fitting: bool,
    next_fit: Option<Instant>,
    /// By entrant. Trouble in a match between built-in agents alone is under `None`.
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
    pub(super) fn new(jobs: JobSender) -> Self {
        Self {
            jobs,
            pairer: Pairer::default(),
            ratings: Arc::default(),
            is_fitting: false,
            next_fit: None,
            troubles: HashMap::new(),
            idle_at: None,
        }
    }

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

    pub(super) fn start_matches(&mut self, tournament: &TournamentState) {
        // One waits beside those that are played. Any more would go ahead of a new version's first.
        while self.running() <= self.jobs.context.workers.worker_count()
            && self.idle_at != Some(tournament.version)
        {
            let now = Instant::now();
            let rests = |trouble: &Trouble| trouble.rests_until > now;
            let is_resting = |entrant| self.troubles.get(&entrant).is_some_and(rests);
            let mut rng = self.jobs.context.rngs.next_rng();
            let Some(pairing) = self.pairer.pair(tournament, &self.ratings, is_resting, &mut rng)
            else {
                self.idle_at = (!self.troubles.values().any(rests)).then_some(tournament.version);
                return;
            };
            self.start_match(tournament, pairing, rng.random());
        }
    }

    fn start_match(&self, tournament: &TournamentState, pairing: Pairing, seed: [u8; 32]) {
        let games = self.jobs.context.catalog.games().clone();
        let match_id = uuid::Uuid::new_v4().to_string();
        let job = ladder::ladder_job(tournament, &pairing.seats, match_id, seed, &games)
            .expect("the phase is playable");
        let cap = tournament.config.upload_terms().map_or(0, |terms| terms.ladder_mb << 20);
        let entrants: Vec<EntrantId> = pairing.seats.iter().map(|seat| seat.entrant).collect();
        let in_play: Vec<(EntrantId, String)> =
            entrants.iter().filter_map(|&entrant| version_in_play(tournament, entrant)).collect();
        let failed_pairing = pairing.clone();
        self.jobs.submit(
            &tournament.config.name,
            Job::Match(job.clone()),
            Priority::Low,
            async move |output| {
                // A ladder counts toward no grade, so its matches count on a busy machine too.
                let (record, mut logs) = checked_match(output, &job, &entrants, &games)?;
                // An entrant has one log for a match, so that of an earlier version at the table is dropped.
                logs.retain(|row| is_log_of_any(row, &in_play));
                let entry =
                    timestamped(Entry::LadderPlayed(LadderMatch::of(&record, &pairing.seats)));
                let write = Write::ladder_match(&record, &entry, logs, cap);
                let result = MatchResult { source: Source::Ladder(pairing), entry, write };
                Ok(Command::Played(Box::new(result)))
            },
            |fault| Command::LadderMatchFailed { pairing: failed_pairing, fault },
        );
    }

    pub(super) fn match_ended(&mut self, pairing: &Pairing) {
        self.pairer.finish(pairing);
        self.idle_at = None;
        self.troubles.remove(&pairing.entrant());
        for seat in &pairing.seats {
            self.troubles.remove(&Some(seat.entrant));
        }
    }

    /// The match counts for nobody. The entrant that the fault most likely has to do with sits out
    /// for a while. With no `fault`, the match was only withdrawn.
    pub(super) fn match_failed(
        &mut self,
        tournament: &TournamentState,
        pairing: &Pairing,
        fault: Option<HostFault>,
    ) {
        self.pairer.finish(pairing);
        self.idle_at = None;
        let Some(HostFault { why, seat, is_busy }) = fault else { return };
        if is_busy {
            return warn!("a ladder match is void: {}", printable(&why));
        }
        let blamed = seat.and_then(|seat| pairing.seats.get(seat));
        let entrant = blamed.map(|player| player.entrant).or(pairing.entrant());
        let name =
            entrant.map_or("the built-in agents", |entrant| &tournament.entrants[entrant].name);
        warn!("cannot play a ladder match: {}", printable(&why));
        let why = format!("cannot play a ladder match of {name}: {why}");
        let earlier = self.troubles.get(&entrant).map_or(0, |trouble| trouble.failures);
        let rest = Duration::from_secs(2_u64.saturating_pow(earlier)).min(LONGEST_REST);
        let trouble = Trouble { failures: earlier + 1, rests_until: Instant::now() + rest, why };
        self.troubles.insert(entrant, trouble);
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
                    (earlier, LONGEST_REST / FIT_REST)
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

/// The entrant, with the hash of its version in play.
fn version_in_play(
    tournament: &TournamentState,
    entrant: EntrantId,
) -> Option<(EntrantId, String)> {
    let (version, _) = tournament.programs.in_play(entrant)?;
    Some((entrant, version.hash()?.to_owned()))
}

fn is_log_of_any(row: &HostedRow, versions: &[(EntrantId, String)]) -> bool {
    let HostedRow::SeatLog { entrant, version, .. } = row else { return false };
    versions.contains(&(*entrant, version.clone()))
}
