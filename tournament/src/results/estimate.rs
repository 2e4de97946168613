//! An entrant's mean in one phase, and how much of it may be luck.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};
use turnstone_protocol::counted;
use turnstone_protocol::interval::interval_with_repeats;

use super::stopping::{Stop, Tally, mean};
use crate::config::rubric::{Kind, percent};
use crate::config::steps::Steps;
use crate::matches::{AdaptiveStep, SeatOutcome};
use crate::{Fixture, FixtureId, MatchSummary, Phase, PhaseId, Status, TournamentState};

/// A mean score, with its 95% interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    pub mean: f64,
    pub low: f64,
    pub high: f64,
    pub games: usize,
    /// Whether the `games` are test positions. Those have no luck in them, so the interval is the mean alone.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub of_positions: bool,
}

impl Estimate {
    /// `None` if there are no deals.
    fn of<'a>(deals: impl Iterator<Item = &'a Deal> + Clone) -> Option<Self> {
        let most_games = deals.clone().map(|deal| deal.games).max()?;
        let games = deals.clone().map(|deal| deal.games).sum();
        let shares = deals.clone().map(|deal| deal.shares).sum();
        let samples: Vec<f64> = deals.clone().map(|deal| mean(deal.shares, deal.games)).collect();
        let (low, high) = interval_with_repeats(&samples, most_games, count_distinct(deals));
        Some(Self { mean: mean(shares, games), low, high, games, of_positions: false })
    }

    /// The same result, as one in test positions.
    pub(crate) fn in_positions(self) -> Self {
        Self { low: self.mean, high: self.mean, of_positions: true, ..self }
    }

    /// Whether the true mean could be on either side of `threshold`.
    pub(crate) fn spans(&self, threshold: f64) -> bool {
        self.low < threshold && threshold <= self.high
    }
}

impl std::fmt::Display for Estimate {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.of_positions {
            let right = (self.mean * self.games as f64).round();
            return write!(
                f,
                "{right} of {} right ({})",
                counted(self.games, "position"),
                percent(self.mean)
            );
        }
        let [low, high] = [self.low, self.high].map(|end| percent((100.0 * end).round() / 100.0));
        write!(f, "{} ({low} to {high}) in {}", percent(self.mean), counted(self.games, "match"))
    }
}

/// An entrant's matches on one deal. They share its luck, and so are one sample.
#[derive(Clone, Default)]
pub(super) struct Deal {
    shares: u64,
    games: usize,
    /// Tells a deal that only repeats another's games.
    hashes: Vec<u32>,
}

/// How many of the deals do not just repeat an earlier one.
fn count_distinct<'a>(deals: impl Iterator<Item = &'a Deal>) -> usize {
    let mut seen = HashSet::new();
    deals.filter(|deal| deal.hashes.is_empty() || seen.insert(&deal.hashes)).count()
}

/// Some matches of one entrant's that were scheduled together.
#[derive(Clone, Default)]
pub(crate) struct Batch {
    /// The deals that count, by their numbers.
    pub(super) deals: BTreeMap<usize, Deal>,
    /// Each fixture that has a result, with the entrant's seat.
    pub(crate) played: Vec<(FixtureId, usize)>,
    pub(crate) unplayed: usize,
    /// How many it really played: with nobody absent, and no opponent disqualified.
    pub(crate) really_played: usize,
    /// How many of the really played ones it forfeited. The standings' `faults` also count those
    /// against an opponent who was absent or has been disqualified.
    pub(crate) forfeited: usize,
    /// How many it was absent from.
    pub(crate) absent: usize,
}

impl Batch {
    pub(crate) fn scheduled(&self) -> usize {
        self.played.len() + self.unplayed
    }

    pub(super) fn tally(&self) -> Tally {
        let each = self.deals.values().map(|deal| Tally::of_deal(deal.shares, deal.games));
        each.fold(Tally::default(), std::ops::Add::add)
    }

    /// Adds the fixture with this `number`, in which the entrant has the seat `place`.
    fn add(&mut self, tournament: &TournamentState, number: FixtureId, place: usize) {
        let fixture = &tournament.schedule[number];
        let Some(outcome) = tournament.schedule.result(number) else {
            self.unplayed += usize::from(tournament.schedule.is_open(number));
            return;
        };
        self.played.push((number, place));
        let SeatOutcome { shares, fault, absent, .. } = outcome.seats[place];
        // A student's own absence is a loss, whoever else was there.
        if !absent && has_false_opponent(tournament, fixture, outcome, place) {
            return;
        }
        self.absent += usize::from(absent);
        self.really_played += usize::from(!absent);
        self.forfeited += usize::from(!absent && fault.is_some());
        let deal = self.deals.entry(fixture.deal.unwrap_or(number.0)).or_default();
        deal.shares += u64::from(shares);
        deal.games += 1;
        deal.hashes.extend(outcome.game_hash);
    }
}

/// The games of one entrant that a line of the rubric goes by.
#[derive(Clone)]
pub(crate) struct Evidence<'a> {
    /// The games of its score, and then any that an adaptive phase added.
    pub(crate) batches: Vec<&'a Batch>,
    /// `None` if the phase is not adaptive, or if the entrant has more to play.
    pub(crate) stop: Option<Stop>,
    is_adaptive: bool,
}

impl<'a> Evidence<'a> {
    /// Just the games of a score.
    pub(super) fn of_score(results: &'a Results, is_adaptive: bool) -> Self {
        Self { batches: vec![&results.scored], stop: None, is_adaptive }
    }

    fn deals(&self) -> impl Iterator<Item = &Deal> + Clone {
        self.batches.iter().flat_map(|batch| batch.deals.values())
    }

    pub(super) fn tally(&self) -> Tally {
        self.batches.iter().map(|batch| batch.tally()).fold(Tally::default(), std::ops::Add::add)
    }

    pub(crate) fn estimate(&self) -> Option<Estimate> {
        let estimate = Estimate::of(self.deals())?;
        if !self.is_adaptive {
            return Some(estimate);
        }
        let [low, high] = self.tally().interval(self.distinct_share());
        Some(Estimate { low, high, ..estimate })
    }

    fn distinct_share(&self) -> f64 {
        count_distinct(self.deals()) as f64 / self.deals().count() as f64
    }

    /// Why the games ended, as far as a line of this kind goes. Another line may have needed more of them.
    pub(crate) fn stop_for(&self, kind: Kind) -> Option<Stop> {
        self.stop.map(|_| match self.tally().settles(kind) {
            false => Stop::AtLimit,
            true if self.distinct_share() <= 0.5 => Stop::Repeats,
            true => Stop::Settled,
        })
    }
}

/// One entrant's results in one phase.
#[derive(Clone, Default)]
pub(crate) struct Results {
    /// The matches of its score. In an adaptive phase, these are the first games, which everyone plays.
    pub(crate) scored: Batch,
    /// The newest fixture of its score.
    pub(crate) newest: Option<FixtureId>,
    /// The games that `max_games` has added to a gauntlet that gives `games`.
    pub(super) extra: Batch,
    /// The games that an adaptive phase has added to its score, for it alone.
    pub(crate) later: BTreeMap<AdaptiveStep, Batch>,
    /// The matches that the class played together, which no appeal changes.
    pub(super) with_class: Batch,
    /// The same for the rounds of playoffs, by their indexes in the schedule.
    pub(super) playoff: BTreeMap<usize, Batch>,
    /// Whether its score is from an appeal, or from a version that came late.
    pub(super) has_own_score: bool,
    /// Whether any of its matches was played later than the class's, or played again.
    pub(super) has_second_chance: bool,
    /// Whether it has a match to play, other than in the class's playoff, before anything more is decided.
    pub(crate) is_busy: bool,
}

impl Results {
    /// The mean of its score.
    pub(crate) fn estimate(&self) -> Option<Estimate> {
        Estimate::of(self.scored.deals.values())
    }

    /// The games that its lines of these `kinds` go by, in an adaptive phase whose first games are `first`. They end
    /// with the first step that settles all the lines, so it makes no difference whether more were played.
    pub(crate) fn settle(&self, kinds: &[Kind], first: usize, steps: Steps) -> Evidence<'_> {
        let mut evidence = Evidence::of_score(self, true);
        let (mut tally, mut games) = (self.scored.tally(), first);
        while self.scored.unplayed == 0 && self.newest.is_some() {
            if games >= steps.first && kinds.iter().all(|&kind| tally.settles(kind)) {
                return Evidence { stop: Some(Stop::Settled), ..evidence };
            } else if games >= steps.most {
                return Evidence { stop: Some(Stop::AtLimit), ..evidence };
            }
            let next = self.later.get(&AdaptiveStep::Own(evidence.batches.len()));
            let Some(next) = next.filter(|next| next.unplayed == 0) else { break };
            evidence.batches.push(next);
            (tally, games) = (tally + next.tally(), steps.after_step(games));
        }
        evidence
    }

    /// In a gauntlet that gives `games`, the estimate that decides a threshold. It is taken on the deals that everyone plays, and then
    /// on twice as many each time, until its interval is clear of the threshold or the deals run out.
    /// To decide only at these few points keeps luck from deciding often.
    ///
    /// If it is still in doubt, this also gives how many deals the next decision needs.
    pub(crate) fn decide(
        &self,
        threshold: f64,
        phase: &Phase,
    ) -> Option<(Estimate, Option<usize>)> {
        let mut deals = phase.deals();
        let mut estimate = self.estimate()?;
        while estimate.spans(threshold) && deals < phase.most_deals() {
            let next = (2 * deals).min(phase.most_deals());
            if self.extra.deals.range(deals..next).next().is_none() {
                return Some((estimate, Some(next)));
            }
            deals = next;
            estimate = Estimate::of(
                self.scored
                    .deals
                    .values()
                    .chain(self.extra.deals.range(..deals).map(|(_, deal)| deal)),
            )?;
        }
        Some((estimate, None))
    }

    /// The number of the first deal that it has not played.
    pub(crate) fn next_deal(&self, phase: &Phase) -> usize {
        self.extra.deals.keys().next_back().map_or(phase.deals(), |last| last + 1)
    }
}

/// Each entrant's results in `phase`, without the matches that others' absence or cheating decided.
pub(crate) fn results_by_entrant(tournament: &TournamentState, phase: PhaseId) -> Vec<Results> {
    let mut all = vec![Results::default(); tournament.entrants.len()];
    let schedule = &tournament.schedule;
    // An extra game comes after the matches that it adds to, so they are known by then.
    for number in schedule.ids().filter(|&number| schedule[number].phase == phase) {
        let fixture = &schedule[number];
        for (place, &entrant) in fixture.seats.iter().enumerate() {
            if fixture.counts_for(entrant) {
                add_to(tournament, &mut all[entrant], number, place);
            }
        }
    }
    all
}

/// Adds the fixture with this `number` to the results of the entrant in seat `place`.
fn add_to(tournament: &TournamentState, results: &mut Results, number: FixtureId, place: usize) {
    let (schedule, fixture) = (&tournament.schedule, &tournament.schedule[number]);
    let is_with_class = fixture.only_for().is_none() || !tournament.config.is_hosted();
    results.has_second_chance |= schedule.was_ordered_again(number);
    if let (None, Some(AdaptiveStep::Playoff(round))) = (fixture.extends(), fixture.step) {
        return results.playoff.entry(round).or_default().add(tournament, number, place);
    }
    results.is_busy |= tournament.is_awaited(number);
    if fixture.is_extra() {
        if fixture.extends() == results.newest {
            let batch = match fixture.step {
                Some(step) => results.later.entry(step).or_default(),
                None => &mut results.extra,
            };
            batch.add(tournament, number, place);
        }
        return;
    }
    if is_with_class {
        results.with_class.add(tournament, number, place);
    }
    if schedule.result(number).is_none() {
        results.scored.unplayed +=
            usize::from(fixture.adds_to_a_score() && schedule.is_open(number));
    } else if schedule.counts(number, fixture.seats[place]) {
        results.scored.add(tournament, number, place);
        results.newest = Some(number);
        results.has_own_score = !is_with_class;
        results.has_second_chance |= fixture.only_for().is_some();
        results.extra = Batch::default();
        results.later.clear();
    }
}

/// Whether an opponent of the seat `place` was absent, or has been disqualified.
fn has_false_opponent(
    tournament: &TournamentState,
    fixture: &Fixture,
    outcome: &MatchSummary,
    place: usize,
) -> bool {
    let mut seats = fixture.seats.iter().zip(&outcome.seats).enumerate();
    seats.any(|(other, (&entrant, seat))| {
        other != place
            && (seat.absent || tournament.entrants[entrant].status == Status::Disqualified)
    })
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng};
    use serde_json::json;

    use super::*;
    use crate::matches::WIN;

    /// Whether a student who wins `truth` of all games is given the threshold, and after how many games.
    fn verdict(truth: f64, threshold: f64, phase: &Phase, rng: &mut StdRng) -> (bool, usize) {
        let mut play = |number| {
            let wins = (0..phase.seats()).filter(|_| rng.random_bool(truth)).count() as u64;
            (
                number,
                Deal { shares: wins * u64::from(WIN), games: phase.seats(), hashes: Vec::new() },
            )
        };
        let mut results = Results::default();
        results.scored.deals.extend((0..phase.deals()).map(&mut play));
        loop {
            match results.decide(threshold, phase).unwrap() {
                (estimate, None) => return (estimate.mean >= threshold, estimate.games),
                (_, Some(deals)) => {
                    results.extra.deals.extend((results.next_deal(phase)..deals).map(&mut play))
                }
            }
        }
    }

    /// With `--nocapture` this prints the table in `docs/instructors/reference/grading.md`.
    #[test]
    fn a_student_five_points_clear_is_seldom_misjudged() {
        const STUDENTS: usize = 2000;
        let rng = &mut StdRng::seed_from_u64(1);
        for (games, seats) in [(20, 2), (100, 2), (200, 2), (100, 4)] {
            let [alone, played_on] = [games, 1000].map(|most| {
                let keys = json!({"format": "gauntlet", "seats": seats, "games": games, "max_games": most});
                let phase: Phase = serde_json::from_value(keys).unwrap();
                let cases = [(0.45, 0.5), (0.55, 0.5), (0.65, 0.7), (0.75, 0.7)].map(|(truth, threshold)| {
                    let verdicts: Vec<_> = (0..STUDENTS).map(|_| verdict(truth, threshold, &phase, rng)).collect();
                    let wrong = verdicts.iter().filter(|verdict| verdict.0 != (truth > threshold)).count();
                    (100.0 * wrong as f64 / STUDENTS as f64, verdicts.iter().map(|verdict| verdict.1).sum::<usize>() / STUDENTS)
                });
                cases.into_iter().max_by(|one, other| one.0.total_cmp(&other.0)).unwrap()
            });
            println!(
                "{games} games, {seats} seats: {}% wrong; with max_games {}%, in {} games",
                alone.0, played_on.0, played_on.1
            );
            assert!(played_on.0 < 2.0 && alone.0 > 4.0);
        }
    }

    #[test]
    fn deals_that_repeat_do_not_narrow_the_interval() {
        let width = |distinct: u32| {
            let deal = |number: u32| Deal {
                shares: u64::from(number % 2 * 2 * WIN),
                games: 2,
                hashes: vec![number % distinct],
            };
            let estimate = Estimate::of((0..100).map(deal).collect::<Vec<_>>().iter()).unwrap();
            (estimate.mean, (100.0 * (estimate.high - estimate.low)).round())
        };
        assert_eq!([width(100), width(4)], [(0.5, 19.0), (0.5, 70.0)]);
    }
}
