//! A graded phase with no `games` plays until the grades are settled. This schedules its games after the first.
//!
//! A student whose `mean` is in doubt plays steps of its own. Those who are near a last place that counts play the
//! rounds of a playoff. What comes next depends only on whole steps and rounds, and never on the order in which
//! results arrive.

use std::cmp::Reverse;
use std::ops::Range;

use rand::Rng;

use super::may_meet_class;
use crate::config::steps::{Quota, Steps};
use crate::matches::{AdaptiveStep, PlayoffRound};
use crate::pairing::{self, league, number_deals};
use crate::results::{self, Playoff, Results};
use crate::{
    EntrantId, Entry, Fixture, FixtureId, Format, PhaseId, Purpose, Stage, State, TournamentState,
};

/// A league's playoff has at least this many players, so that no place hangs on a single pairing.
const FEWEST_PLAYERS: usize = 4;

/// Games that one student must play, and that count for nobody else.
#[derive(Clone)]
struct OwnGames {
    entrant: EntrantId,
    /// The newest fixture of the score that they add to.
    extends: FixtureId,
    step: AdaptiveStep,
    /// Which of the student's games these are, counted from 0.
    games: Range<usize>,
}

/// What one adaptive phase must play next.
pub(super) struct NextGames<'a> {
    tournament: &'a TournamentState,
    phase: PhaseId,
    steps: Steps,
    own: Vec<OwnGames>,
    /// The next round of the class's playoff, and how many games its field has had before it.
    round: Option<(PlayoffRound, usize)>,
    /// In a league, those who can be opponents, best first.
    opponents: Vec<EntrantId>,
}

impl<'a> NextGames<'a> {
    /// `None` unless the phase has begun, is adaptive, and has something to schedule now.
    pub(super) fn of(tournament: &'a TournamentState, phase: PhaseId) -> Option<Self> {
        tournament.schedule.first_stage(phase).filter(|_| tournament.is_adaptive(phase))?;
        let config = &tournament.config.phases[phase];
        let results = results::results_by_entrant(tournament, phase);
        let playoff = Playoff::of(tournament, phase, &results);
        let is_in = tournament.in_phase(phase);
        let is_able =
            |&entrant: &EntrantId| is_in[entrant] && may_meet_class(tournament, entrant, phase);
        let mut opponents: Vec<EntrantId> = tournament.entrants.ids().filter(is_able).collect();
        opponents.sort_by_cached_key(|&entrant| Reverse(playoff.class_standing(entrant)));
        if config.format == Format::League && opponents.len() < config.seats() {
            return None;
        }
        let steps = Steps::of(config);
        let mut next = Self { tournament, phase, steps, own: Vec::new(), round: None, opponents };

        let is_class_busy = is_class_busy(tournament, phase);
        let round = playoff.next_round().filter(|_| !is_class_busy);
        let is_playoff_over = !is_class_busy && round.is_none();
        // A flagged entrant's matches cannot start, and would hold up the tournament.
        let is_flagged = |entrant: &EntrantId| tournament.programs.flagged().contains_key(entrant);
        if let Some(round) = round.filter(|round| !round.field.iter().any(is_flagged)) {
            next.round = Some((round, playoff.games_before(usize::MAX)));
        }
        for (entrant, _) in tournament.entrants.students() {
            let own = &results[entrant];
            if !own.is_busy && tournament.may_play(entrant, phase) {
                next.own.extend(next.next_step(entrant, own));
                if is_playoff_over {
                    next.own.extend(next.missed_round(entrant, own, &playoff));
                }
            }
        }
        (!next.own.is_empty() || next.round.is_some()).then_some(next)
    }

    fn next_step(&self, entrant: EntrantId, results: &Results) -> Option<OwnGames> {
        let evidence = results::evidence_for_means(self.tournament, self.phase, results);
        let step = evidence.batches.len();
        let is_scheduled =
            results.scored.unplayed > 0 || results.later.contains_key(&AdaptiveStep::Own(step));
        if evidence.stop.is_some() || is_scheduled {
            return None;
        }
        let first = self.tournament.first_games(self.phase);
        let played = (1..step).fold(first, |games, _| self.steps.after_step(games));
        let games = played..self.steps.after_step(played);
        Some(OwnGames { entrant, extends: results.newest?, step: AdaptiveStep::Own(step), games })
    }

    fn missed_round(
        &self,
        entrant: EntrantId,
        results: &Results,
        playoff: &Playoff<'_>,
    ) -> Option<OwnGames> {
        let index = playoff.run_of(entrant).missed_round?;
        let played = playoff.games_before(index);
        let games = played..played + self.tournament.schedule.playoff_rounds()[index].games;
        Some(OwnGames {
            entrant,
            extends: results.newest?,
            step: AdaptiveStep::Playoff(index),
            games,
        })
    }

    /// Adds the steps that may come next, until there are `wanted` matches. A step that turns out
    /// not to be needed counts for nothing, so this changes no grade.
    fn look_ahead(&mut self, wanted: usize) {
        let mut matches: usize = self.own.iter().map(|own| own.games.len()).sum();
        let mut done = 0;
        while matches < wanted
            && let Some(last) = self.own.get(done).cloned()
        {
            done += 1;
            let games = last.games.end..self.steps.after_step(last.games.end);
            if let (AdaptiveStep::Own(step), false) = (last.step, games.is_empty()) {
                matches += games.len();
                self.own.push(OwnGames { step: AdaptiveStep::Own(step + 1), games, ..last });
            }
        }
    }

    /// The entry that schedules them, with enough for `idle_workers` if it can.
    pub(super) fn into_entry(mut self, idle_workers: usize, rng: &mut dyn Rng) -> Entry {
        let TournamentState { config, entrants, schedule, state, .. } = self.tournament;
        let mut fixtures = Vec::new();
        let round = self.round.take().map(|(mut round, played)| {
            fixtures = self.round_fixtures(&mut round, played, rng);
            round
        });
        self.look_ahead(idle_workers.saturating_sub(fixtures.len()));
        // In the roster's order, the matches would show whose each alias is.
        self.own.sort_by_key(|own| (own.step, &entrants[own.entrant].alias));
        for own in &self.own {
            let purpose = Purpose::Extra { entrant: own.entrant, extends: own.extends };
            let added = self.own_fixtures(own, rng).into_iter();
            fixtures.extend(added.map(|new| Fixture { purpose, step: Some(own.step), ..new }));
        }
        // Only the first games are a phase's rounds.
        fixtures.iter_mut().for_each(|fixture| fixture.round = 0);
        if config.is_hosted() && !self.is_gauntlet() {
            number_deals(&mut fixtures, schedule.fixtures().len());
        }
        let is_over = *state == State::Finished || schedule.phase() != Some(self.phase);
        Entry::Continued { fixtures, round, are_waiting: is_over }
    }

    fn is_gauntlet(&self) -> bool {
        self.tournament.config.phases[self.phase].format == Format::Gauntlet
    }

    /// The matches of the class's next `round`. Its `games` become those that each really has.
    fn round_fixtures(
        &self,
        round: &mut PlayoffRound,
        played: usize,
        rng: &mut dyn Rng,
    ) -> Vec<Fixture> {
        let config = &self.tournament.config;
        let step = Some(AdaptiveStep::Playoff(self.tournament.schedule.playoff_rounds().len()));
        let fixtures = if self.is_gauntlet() {
            self.gauntlet_fixtures(&round.field, played..played + round.games, self.steps.most)
        } else {
            let field = self.players_with(&round.field);
            let mut stage = Stage { phase: self.phase, field, ..Stage::default() };
            let quota = Quota { games: round.games, is_adaptive: true };
            let fixtures = league::schedule(
                &config.phases[self.phase],
                quota,
                &mut stage,
                config.is_hosted(),
                rng,
            );
            round.games = stage.games.unwrap_or(round.games);
            fixtures
        };
        fixtures.into_iter().map(|fixture| Fixture { step, ..fixture }).collect()
    }

    fn own_fixtures(&self, own: &OwnGames, rng: &mut dyn Rng) -> Vec<Fixture> {
        if let AdaptiveStep::Playoff(index) = own.step {
            return self.round_alone(own.entrant, index);
        }
        if self.is_gauntlet() {
            return self.gauntlet_fixtures(&[own.entrant], own.games.clone(), 0);
        }
        let (config, games) = (&self.tournament.config, own.games.len());
        let stage = Stage {
            phase: self.phase,
            field: vec![own.entrant],
            round_games: 1,
            ..Stage::default()
        };
        league::make_up(
            &config.phases[self.phase],
            &stage,
            &self.opponents,
            games,
            config.is_hosted(),
            rng,
        )
    }

    /// The matches in which `entrant` plays an earlier round of the playoff. To meet what the others met, it takes its
    /// own seats if it was in that round, and else those of someone from the middle of the last round.
    fn round_alone(&self, entrant: EntrantId, index: usize) -> Vec<Fixture> {
        let schedule = &self.tournament.schedule;
        let (rounds, round) = (schedule.playoff_rounds(), &schedule.playoff_rounds()[index]);
        let last =
            rounds.iter().rfind(|last| (last.phase, &last.places) == (round.phase, &round.places));
        let mut finalists = self.opponents.clone();
        finalists.retain(|id| last.is_some_and(|last| last.field.contains(id)));
        let model = match round.field.contains(&entrant) {
            true => entrant,
            false => finalists.get(finalists.len() / 2).copied().unwrap_or(round.field[0]),
        };
        // If it helped to fill a table, someone of about the same strength does that now.
        let own_place = self.opponents.iter().position(|&id| id == entrant).unwrap_or(0);
        let mut fillers: Vec<(usize, EntrantId)> =
            self.opponents.iter().copied().enumerate().collect();
        fillers.sort_by_key(|&(place, _)| place.abs_diff(own_place));

        let mut fixtures = Vec::new();
        for fixture in schedule.ids().map(|id| &schedule[id]) {
            let is_in_round =
                fixture.step == Some(AdaptiveStep::Playoff(index)) && fixture.only_for().is_none();
            if is_in_round && fixture.contestants().contains(&model) {
                let filler =
                    fillers.iter().map(|&(_, id)| id).find(|id| !fixture.seats.contains(id));
                let replaced = |&id: &EntrantId| match id {
                    _ if id == model => entrant,
                    _ if id == entrant => filler.unwrap_or(model),
                    _ => id,
                };
                fixtures.push(Fixture {
                    seats: fixture.seats.iter().map(replaced).collect(),
                    ..fixture.clone()
                });
            }
        }
        fixtures
    }

    /// A playoff gives an `offset`, so that its deals are not those of anyone's own steps.
    fn gauntlet_fixtures(
        &self,
        field: &[EntrantId],
        games: Range<usize>,
        offset: usize,
    ) -> Vec<Fixture> {
        let seats = self.tournament.config.phases[self.phase].seats();
        let deals = (offset + games.start) / seats..(offset + games.end) / seats;
        pairing::gauntlet_fixtures(self.tournament, self.phase, field, deals)
    }

    /// Those of a playoff's `field` who can play, with the best of the rest if they are too few.
    fn players_with(&self, field: &[EntrantId]) -> Vec<EntrantId> {
        let (mut players, rest): (Vec<_>, Vec<_>) =
            self.opponents.iter().partition(|entrant| field.binary_search(entrant).is_ok());
        let fewest = FEWEST_PLAYERS.max(self.tournament.config.phases[self.phase].seats());
        players.extend(rest.into_iter().take(fewest.saturating_sub(players.len())));
        players
    }
}

/// Whether the first games or a playoff's round are still to be played.
fn is_class_busy(tournament: &TournamentState, phase: PhaseId) -> bool {
    let schedule = &tournament.schedule;
    let is_class_match =
        |&id: &FixtureId| schedule[id].phase == phase && schedule[id].only_for().is_none();
    schedule.ids().rev().filter(is_class_match).any(|id| tournament.is_awaited(id))
}
