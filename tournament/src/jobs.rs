//! The jobs that a hosted tournament has for its workers, and the secret deals of its matches.

use std::collections::BTreeSet;

use sha2::{Digest, Sha256};
use turnstone_games::{Games, ParamError, Seat};
use turnstone_protocol::work::{BuildJob, MatchJob, SeatJob, SeatPlayer};
use turnstone_protocol::{Tag, Terms};

use crate::{Phase, Status, TournamentState, Version};

impl TournamentState {
    /// The versions that are yet to be built, each with an entrant that handed it in, in the
    /// order in which they came.
    pub fn awaited_builds(&self) -> impl Iterator<Item = (usize, &str)> {
        let entrants = self.programs.versions.keys().copied();
        let active = entrants.filter(|&entrant| self.entrants[entrant].status == Status::Active);
        let mut awaited: Vec<(usize, &Version)> = active
            .filter_map(|entrant| Some((entrant, self.programs.awaited_build(entrant)?)))
            .collect();
        awaited.sort_by_key(|(_, version)| version.added);
        awaited.into_iter().filter_map(|(entrant, version)| Some((entrant, version.hash()?)))
    }

    pub fn build_job(&self, version: &str, games: &Games) -> Result<BuildJob, ParamError> {
        let hosted = self.rules.hosted.clone().unwrap_or_default();
        let mut trials: Vec<Terms> = Vec::new();
        for phase in &self.rules.phases {
            let mut terms = self.hosted_terms(phase, phase.usual_terms(games)?);
            // A trial needs to know only that the program will meet an opening.
            terms.opening += usize::from(phase.openings.is_some());
            if !trials.contains(&terms) {
                trials.push(terms);
            }
        }
        let mut limits = hosted.limits();
        // The staff's references may call the built-in agents.
        limits.allow_built_in |= self.entrants.iter().enumerate().any(|(index, entrant)| {
            entrant.bot().is_some()
                && self.programs.versions(index).iter().any(|one| one.hash() == Some(version))
        });
        Ok(BuildJob {
            version: version.to_owned(),
            library: self.programs.library.clone(),
            defaults: hosted.agent_defaults(),
            limits,
            trials,
        })
    }

    /// A phase's terms as a worker plays them, with no grace for a network unless the phase gives it.
    pub(crate) fn hosted_terms(&self, phase: &Phase, mut terms: Terms) -> Terms {
        let grace_ms = phase.grace_ms.or(self.hosted_grace_ms);
        terms.limits.grace_ms = grace_ms.unwrap_or(terms.limits.grace_ms);
        terms
    }

    /// Whether a fixture must not start yet, since one of its programs is being built or is flagged.
    pub fn is_held(&self, fixture: usize) -> bool {
        self.fixtures[fixture].seats.iter().any(|&entrant| {
            self.entrants[entrant].status == Status::Active
                && (self.programs.awaited_build(entrant).is_some()
                    || self.programs.flagged.contains_key(&entrant))
        })
    }

    pub fn match_job(
        &self,
        number: usize,
        match_id: String,
        games: &Games,
    ) -> Result<MatchJob, ParamError> {
        let fixture = &self.fixtures[number];
        let config = &self.rules.phases[fixture.phase];
        let mut tag = Tag::default();
        tag.fixture = number;
        tag.phase = fixture.phase;
        let mut seats = Vec::new();
        for (seat, &index) in Seat::all(fixture.seats.len()).zip(&fixture.seats) {
            let entrant = &self.entrants[index];
            // One that has been taken out still plays as the opponent in another's appeal.
            let is_out = entrant.status != Status::Active && fixture.counts_for(index);
            let version = self.version_for(fixture, index);
            let built = version.and_then(|one| Some((one, self.programs.program_of(one)?)));
            let player = match (entrant.bot(), built) {
                _ if is_out => SeatPlayer::Absent,
                (_, Some((version, program))) => SeatPlayer::Program {
                    version: version.hash().unwrap_or_default().to_owned(),
                    program: program.clone(),
                },
                (Some(name), None) => {
                    SeatPlayer::BuiltIn { name: name.to_owned(), nodes: config.nodes() }
                }
                (None, None) => SeatPlayer::Absent,
            };
            tag.absent.extend(matches!(player, SeatPlayer::Absent).then_some(seat));
            seats.push(SeatJob { name: entrant.alias.clone(), player });
        }
        let terms = self.hosted_terms(config, config.terms(games, fixture.size, seats.len())?);
        Ok(MatchJob {
            match_id,
            tournament: self.rules.name.clone(),
            tag,
            first_moves: self.first_moves(number, &terms, games),
            terms,
            seed: self.seed_of(number),
            seats,
            limits: self.rules.hosted.as_ref().map(|hosted| hosted.limits()).unwrap_or_default(),
        })
    }

    /// Fixtures with one `deal` have one seed, which comes from the phase's secret. A version that
    /// came after the phase began changes it, since its author may have seen the deal.
    fn seed_of(&self, number: usize) -> [u8; 32] {
        let fixture = &self.fixtures[number];
        let secret = self.stages_of(fixture.phase).find_map(|stage| stage.secret.as_deref());
        let began = self.phase_starts.get(&fixture.phase).copied().unwrap_or(0);
        let newer_version = |&entrant: &usize| {
            let hash = self.version_for(fixture, entrant)?.hash()?;
            let first =
                self.programs.versions(entrant).iter().find(|one| one.hash() == Some(hash))?;
            (first.added > began).then_some(hash)
        };
        let mut seed = Sha256::new();
        seed.update(secret.unwrap_or_default());
        seed.update(format!(" {} {} ", fixture.phase, fixture.deal.unwrap_or(number)));
        for hash in fixture.seats.iter().filter_map(newer_version).collect::<BTreeSet<_>>() {
            seed.update(hash);
        }
        seed.finalize().into()
    }

    /// Whether a phase's records are for the staff alone, because its deals are still in use.
    pub fn is_sealed(&self, phase: usize) -> bool {
        let is_extra = |&number: &usize| self.fixtures[number].extends.is_some();
        self.rules.is_hosted()
            && self.phase() == Some(phase)
            && (self.pending > 0 || self.has_rounds_to_come() || self.waiting.iter().any(is_extra))
    }
}
