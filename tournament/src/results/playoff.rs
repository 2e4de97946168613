//! Places in an adaptive phase: a playoff among those who are near the last place that counts.
//!
//! Everyone plays the first games. Then, before each round, whoever is clearly above that place or clearly below it
//! stops. So two means are compared only if they are from the same rounds, and never one that stopped early with
//! one that did not. Each round's field is stored, so an appeal takes nobody's place. The appellant goes through
//! the same rounds alone.
//!
//! Any other phase is a playoff with no rounds, in which the mean decides.

use super::estimate::{Batch, Evidence, Results};
use super::stopping::{Stop, Tally};
use crate::config::steps::Steps;
use crate::matches::{AdaptiveStep, PlayoffRound};
use crate::{EntrantId, PhaseId, TournamentState};

/// What an entrant is ranked by. More is better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Standing {
    /// How many rounds it did not need. It is negative for one who stopped as clearly below.
    pub(crate) tier: isize,
    /// The bits of its mean. Those of floats that are not negative sort as the floats do.
    pub(crate) mean_bits: u64,
}

/// One entrant's way through a playoff.
pub(crate) struct Run<'a> {
    /// `None` if none of its games counts.
    pub(crate) standing: Option<Standing>,
    pub(crate) evidence: Evidence<'a>,
    /// The index in the schedule of a round that the class has played, and that it must now play alone.
    pub(crate) missed_round: Option<usize>,
}

/// The means between which a place is still open: those at the first and the last of the places that count.
#[derive(Clone, Copy)]
struct Cutoffs {
    upper: f64,
    lower: f64,
}

impl Cutoffs {
    /// 1 for one who is clearly above, -1 for one who is clearly below, and else `None`.
    fn side_of(self, tally: Tally) -> Option<isize> {
        if tally.is_above(self.upper) {
            Some(1)
        } else {
            (tally.is_below(self.lower) || tally.mean().is_none()).then_some(-1)
        }
    }
}

/// The class after the first games, or after a round.
struct Level {
    /// Those who played that far, by their ids, each with all its games so far.
    field: Vec<(EntrantId, Tally)>,
    /// How many students have stopped above the field.
    places_taken: usize,
    /// `None` if no place that counts is within the field.
    cutoffs: Option<Cutoffs>,
}

impl Level {
    fn tally_of(&self, entrant: EntrantId) -> Option<Tally> {
        let place = self.field.binary_search_by_key(&entrant, |&(id, _)| id).ok()?;
        Some(self.field[place].1)
    }
}

pub(crate) struct Playoff<'a> {
    tournament: &'a TournamentState,
    phase: PhaseId,
    results: &'a [Results],
    /// The last places that count, in order.
    places: Vec<usize>,
    /// Each round, with its index in the schedule.
    rounds: Vec<(usize, &'a PlayoffRound)>,
    /// One for the first games, and one for each round.
    levels: Vec<Level>,
}

impl<'a> Playoff<'a> {
    /// `results` are every entrant's in `phase`.
    pub(crate) fn of(
        tournament: &'a TournamentState,
        phase: PhaseId,
        results: &'a [Results],
    ) -> Self {
        let places = tournament.playoff_places(phase);
        let stored = tournament.schedule.playoff_rounds().iter().enumerate();
        let rounds: Vec<_> =
            stored.filter(|(_, round)| round.phase == phase && round.places == places).collect();
        let mut playoff = Self { tournament, phase, results, places, rounds, levels: Vec::new() };
        let everyone = tournament.entrants.ids().map(|id| (id, results[id].with_class.tally()));
        playoff.add_level(everyone.filter(|(_, tally)| tally.mean().is_some()).collect(), 0);
        for (index, round) in playoff.rounds.clone() {
            let before = playoff.last_level();
            let with_round = |&id: &EntrantId| {
                let added = results[id].playoff.get(&index).map(Batch::tally).unwrap_or_default();
                Some((id, before.tally_of(id)? + added))
            };
            let field = round.field.iter().filter_map(with_round).collect();
            playoff.add_level(field, before.places_taken + playoff.count_students(&round.above));
        }
        playoff
    }

    fn last_level(&self) -> &Level {
        &self.levels[self.levels.len() - 1]
    }

    fn count_students(&self, entrants: &[EntrantId]) -> usize {
        entrants.iter().filter(|&&id| self.tournament.is_gradable(id)).count()
    }

    /// The places that count, as places among this many `students` who are below `places_taken` others.
    fn places_among(&self, students: usize, places_taken: usize) -> Vec<usize> {
        let left = self.places.iter().map(|place| place.saturating_sub(places_taken));
        left.filter(|left| (1..students).contains(left)).collect()
    }

    fn add_level(&mut self, field: Vec<(EntrantId, Tally)>, places_taken: usize) {
        let students = field.iter().filter(|&&(id, _)| self.tournament.is_gradable(id));
        let mut best_first: Vec<f64> = students.filter_map(|(_, tally)| tally.mean()).collect();
        best_first.sort_by(|one, other| other.total_cmp(one));
        let places = self.places_among(best_first.len(), places_taken);
        let cutoff = |&place: &usize| best_first[place - 1].midpoint(best_first[place]);
        let ends = places.first().map(cutoff).zip(places.last().map(cutoff));
        let cutoffs = ends.map(|(upper, lower)| Cutoffs { upper, lower });
        self.levels.push(Level { field, places_taken, cutoffs });
    }

    /// The games of each who is still in, before the round with this index in the schedule.
    pub(crate) fn games_before(&self, index: usize) -> usize {
        let earlier = self.rounds.iter().take_while(|&&(own, _)| own < index);
        self.tournament.first_games(self.phase)
            + earlier.map(|(_, round)| round.games).sum::<usize>()
    }

    /// The round that the class must play next, once all before it has been played. It is `None` if the places are
    /// settled. Its `games` have yet to be rounded up.
    pub(crate) fn next_round(&self) -> Option<PlayoffRound> {
        let (steps, played) = (self.steps(), self.games_before(usize::MAX));
        let last = self.last_level();
        let cutoffs = last.cutoffs.filter(|_| played < steps.most)?;
        let games = steps.after_round(played) - played;
        let places = self.places.clone();
        let (mut field, mut above) = (Vec::new(), Vec::new());
        for &(entrant, tally) in &last.field {
            match cutoffs.side_of(tally).filter(|_| played >= steps.first) {
                Some(1) => above.push(entrant),
                None if self.tournament.is_active(entrant) => field.push(entrant),
                _ => {}
            }
        }
        let places_taken = last.places_taken + self.count_students(&above);
        let is_open = !self.places_among(self.count_students(&field), places_taken).is_empty();
        is_open.then_some(PlayoffRound { phase: self.phase, places, field, above, games })
    }

    fn steps(&self) -> Steps {
        Steps::of(&self.tournament.config.phases[self.phase])
    }

    /// Where an entrant stands by the matches that the class played together. Its classmates are ranked against this.
    pub(crate) fn class_standing(&self, entrant: EntrantId) -> Option<Standing> {
        let tallies: Vec<Tally> =
            self.levels.iter().map_while(|level| level.tally_of(entrant)).collect();
        let played = tallies.len().checked_sub(1)?;
        let is_above =
            self.rounds.get(played).is_some_and(|(_, next)| next.above.contains(&entrant));
        self.standing(tallies[played], played, if is_above { 1 } else { -1 })
    }

    /// The standing of one who stopped on this `side`, after `played` rounds.
    fn standing(&self, tally: Tally, played: usize, side: isize) -> Option<Standing> {
        let tier = side * (self.rounds.len() - played) as isize;
        Some(Standing { tier, mean_bits: tally.mean()?.to_bits() })
    }

    /// An entrant's own way, which after an appeal or a rematch may not be the one that the class saw.
    pub(crate) fn run_of(&self, entrant: EntrantId) -> Run<'a> {
        let own = &self.results[entrant];
        let mut evidence = Evidence::of_score(own, self.tournament.is_adaptive(self.phase));
        let (mut side, mut missed_round) = (-1, None);
        for (level, &(index, round)) in self.levels.iter().zip(&self.rounds) {
            let is_with_class = !own.has_own_score && round.field.binary_search(&entrant).is_ok();
            let batch = if is_with_class {
                own.playoff.get(&index)
            } else if !own.has_second_chance {
                side = if round.above.contains(&entrant) { 1 } else { -1 };
                break;
            } else if let Some(clear) =
                level.cutoffs.and_then(|cutoffs| cutoffs.side_of(evidence.tally()))
            {
                side = clear;
                break;
            } else {
                own.later.get(&AdaptiveStep::Playoff(index))
            };
            let Some(batch) = batch else {
                missed_round = Some(index);
                break;
            };
            evidence.batches.push(batch);
        }
        let played = evidence.batches.len() - 1;
        if self.tournament.is_adaptive(self.phase) && missed_round.is_none() {
            let is_at_limit =
                played == self.rounds.len() && self.games_before(usize::MAX) >= self.steps().most;
            evidence.stop = Some(if is_at_limit { Stop::AtLimit } else { Stop::Settled });
        }
        Run { standing: self.standing(evidence.tally(), played, side), evidence, missed_round }
    }
}
