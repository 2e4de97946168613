//! The matches that students have asked for and that are yet to be played, one for each student at most.
//!
//! They are kept only in memory. A request that a restart loses has cost its student nothing.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tracing::warn;
use turnstone_protocol::printable;
use turnstone_protocol::work::HostFault;
use turnstone_tournament::ladder::on_demand::{self, DemandError};
use turnstone_tournament::reports::MatchRequest;
use turnstone_tournament::{EntrantId, Pairing, TournamentState, ladder};

use crate::runtime::RngSource;

#[derive(Default)]
pub(super) struct MatchRequests {
    /// Each student's latest. One that has failed stays, so that its student can see why.
    pub(super) latest: Arc<BTreeMap<EntrantId, MatchRequest>>,
    /// The students whose matches have been given to the workers.
    running: BTreeSet<EntrantId>,
}

impl MatchRequests {
    pub(super) fn running(&self) -> usize {
        self.running.len()
    }

    pub(super) fn add(
        &mut self,
        tournament: &TournamentState,
        entrant: EntrantId,
        opponent: String,
        asked_ms: u64,
        rngs: &RngSource,
    ) -> Result<MatchRequest, DemandError> {
        if self.latest.get(&entrant).is_some_and(|request| request.problem.is_none()) {
            return Err(DemandError::StillWaiting);
        }
        on_demand::pairing(tournament, entrant, &opponent, asked_ms, &mut rngs.next_rng())?;
        let match_id = uuid::Uuid::new_v4().to_string();
        let request = MatchRequest { match_id, opponent, asked_ms, problem: None };
        Arc::make_mut(&mut self.latest).insert(entrant, request.clone());
        Ok(request)
    }

    fn oldest_waiting(&self) -> Option<(EntrantId, MatchRequest)> {
        let waiting = self.latest.iter().filter(|(entrant, request)| {
            request.problem.is_none() && !self.running.contains(entrant)
        });
        let (&entrant, request) = waiting.min_by_key(|(_, request)| request.asked_ms)?;
        Some((entrant, request.clone()))
    }

    /// The next match to play, and its id. Each request is checked again now, since its opponent may
    /// have stopped allowing it.
    pub(super) fn take_next(
        &mut self,
        tournament: &TournamentState,
        rngs: &RngSource,
    ) -> Option<(Pairing, String)> {
        loop {
            let (entrant, request) = self.oldest_waiting()?;
            match on_demand::pairing(
                tournament,
                entrant,
                &request.opponent,
                request.asked_ms,
                &mut rngs.next_rng(),
            ) {
                Ok(pairing) => {
                    self.running.insert(entrant);
                    return Some((pairing, request.match_id));
                }
                Err(why) => self.fail(entrant, why.to_string()),
            }
        }
    }

    /// Nobody is kept waiting through a pause, or past the deadline.
    pub(super) fn fail_unless_ladder_runs(&mut self, tournament: &TournamentState) {
        while !ladder::is_ladder_running(tournament)
            && let Some((entrant, _)) = self.oldest_waiting()
        {
            self.fail(entrant, DemandError::NotRunning.to_string());
        }
    }

    pub(super) fn played(&mut self, entrant: EntrantId) {
        self.running.remove(&entrant);
        Arc::make_mut(&mut self.latest).remove(&entrant);
    }

    /// With no `fault`, the job was only taken back from the workers, and the request waits again.
    pub(super) fn job_failed(&mut self, entrant: EntrantId, fault: Option<HostFault>) {
        self.running.remove(&entrant);
        if let Some(fault) = fault {
            // The cause may tell of the host or of the opponent's program, so only the log has it.
            warn!("cannot play a match on demand: {}", printable(&fault.why));
            self.fail(entrant, "the server failed to play it; try again".to_owned());
        }
    }

    fn fail(&mut self, entrant: EntrantId, why: String) {
        if let Some(request) = Arc::make_mut(&mut self.latest).get_mut(&entrant) {
            request.problem = Some(why);
        }
    }
}
