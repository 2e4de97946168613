//! Adds up the matches of a series.

use std::collections::{BTreeMap, BTreeSet};

use turnstone_protocol::interval::interval;
use turnstone_protocol::{Fallback, Fault, Record, Step};

use super::report::{Report, Standing};
use super::sequential::{Decision, SequentialTest};

/// A command such as `sh run.sh` compiles its program while the clock runs.
const BUILD_HINT: &str =
    "; if its command compiles it, build it first, or give its folder in place of the command";

#[derive(Clone, Copy, Default)]
struct Mean {
    sum: f64,
    count: usize,
}

impl Mean {
    fn add(&mut self, value: f64) {
        self.sum += value;
        self.count += 1;
    }

    fn get(&self) -> Option<f64> {
        (self.count > 0).then(|| self.sum / self.count as f64)
    }
}

/// One agent's matches, by their place in the series, so that the order they end in cannot matter.
#[derive(Default)]
struct AgentStats {
    games: BTreeMap<usize, GameStats>,
}

/// How one agent did in one match.
struct GameStats {
    seat: usize,
    score: f64,
    fault: Option<String>,
    think: Mean,
    slowest: f64,
    late: usize,
    /// The message of each panic that the SDK moved for.
    panics: Vec<String>,
}

/// Adds up the matches of a series as they end.
pub(super) struct Tally {
    names: Vec<String>,
    seed: u64,
    margin: Option<f64>,
    agents: Vec<AgentStats>,
    test: Option<SequentialTest>,
    /// How many deals the test has been given.
    tested: usize,
    decision: Decision,
}

impl Tally {
    pub(super) fn new(names: Vec<String>, seed: u64, margin: Option<f64>) -> Self {
        let agents = names.iter().map(|_| AgentStats::default()).collect();
        let test = margin.map(SequentialTest::new);
        Self { names, seed, margin, agents, test, tested: 0, decision: Decision::Undecided }
    }

    pub(super) fn is_decided(&self) -> bool {
        self.decision != Decision::Undecided
    }

    /// The first of two agents' mean score on a deal, once both of its games are in. A game that
    /// both forfeit says nothing of who is stronger, so it counts as a half.
    fn first_on(&self, deal: usize) -> Option<f64> {
        let score =
            |agent: usize, game| Some(self.agents[agent].games.get(&(2 * deal + game))?.score);
        let lead = score(0, 0)? + score(0, 1)? - score(1, 0)? - score(1, 1)?;
        Some(0.5 + lead / 4.0)
    }

    /// Deals are tested in their order, not as they end: the short games are no fair sample.
    fn test(&mut self) {
        while !self.is_decided() {
            let (Some(score), Some(test)) = (self.first_on(self.tested), &mut self.test) else {
                return;
            };
            self.decision = test.add(score);
            self.tested += 1;
        }
    }

    /// Adds the match at this place in the series. `seating` has the agent in each seat.
    pub(super) fn add(&mut self, index: usize, seating: &[usize], record: &Record) {
        for (result, &agent) in record.results.iter().zip(seating) {
            let detail = result.detail.as_deref().unwrap_or_default();
            let hint = if result.fault == Some(Fault::InitTimeout) { BUILD_HINT } else { "" };
            let mut game = GameStats {
                seat: result.seat.index(),
                score: result.score,
                fault: result
                    .fault
                    .map(|fault| format!("match {}: {fault}: {detail}{hint}", index + 1)),
                think: Mean::default(),
                slowest: 0.0,
                late: 0,
                panics: Vec::new(),
            };
            for step in &record.steps {
                if let Step::Move { seat, think_ms: Some(ms), info, .. } = step
                    && *seat == result.seat
                {
                    game.think.add(*ms);
                    game.slowest = game.slowest.max(*ms);
                    let Some(info) = info else { continue };
                    game.late += usize::from(info.fallback == Some(Fallback::Late));
                    if info.fallback == Some(Fallback::Panic) {
                        game.panics.push(info.text.clone().unwrap_or("no message".to_owned()));
                    }
                }
            }
            self.agents[agent].games.insert(index, game);
        }
        self.test();
    }

    pub(super) fn games(&self) -> usize {
        self.agents[0].games.len()
    }

    /// For a series that has stopped early: leaves out each deal on which some agent missed a seat,
    /// which would favour whoever had the better one, and each deal that came after the decision.
    /// With no whole deal, what there is stays.
    pub(super) fn keep_whole_deals(&mut self) {
        let seats = self.agents.len();
        let played = &self.agents[0].games;
        let is_whole =
            |deal: usize| played.range(deal * seats..(deal + 1) * seats).count() == seats;
        let is_kept = |deal| is_whole(deal) && (!self.is_decided() || deal < self.tested);
        let kept: BTreeSet<usize> =
            played.keys().copied().filter(|index| is_kept(index / seats)).collect();
        if kept.is_empty() {
            return;
        }
        for stats in &mut self.agents {
            stats.games.retain(|index, _| kept.contains(index));
        }
    }

    pub(super) fn report(&self) -> Report {
        let seats = self.agents.len();
        let standing = |(stats, name): (&AgentStats, &String)| stats.standing(name, seats);
        Report {
            games: self.games(),
            deals: self.agents[0].by_deal(seats).len(),
            seed: self.seed,
            agents: self.agents.iter().zip(&self.names).map(standing).collect(),
            decision: self.test.as_ref().map(|_| self.decision),
            margin: self.margin,
        }
    }
}

impl AgentStats {
    /// Matches on one deal share its luck, so together they are one sample.
    fn by_deal(&self, seats: usize) -> Vec<f64> {
        let mut deals: BTreeMap<usize, Mean> = BTreeMap::new();
        for (index, game) in &self.games {
            deals.entry(index / seats).or_default().add(game.score);
        }
        deals.values().filter_map(Mean::get).collect()
    }

    fn standing(&self, name: &str, seats: usize) -> Standing {
        let mut all = Mean::default();
        let mut by_seat = vec![Mean::default(); seats];
        let mut think = Mean::default();
        for game in self.games.values() {
            all.add(game.score);
            by_seat[game.seat].add(game.score);
            think.sum += game.think.sum;
            think.count += game.think.count;
        }
        let faults = || self.games.values().filter_map(|game| game.fault.as_ref());
        let panics = || self.games.values().flat_map(|game| &game.panics);
        let score = all.get().unwrap_or_default();
        let by_deal = self.by_deal(seats);
        let (low, high) = interval(&by_deal, seats);
        Standing {
            name: name.to_owned(),
            score,
            low: low.min(score),
            high: high.max(score),
            by_seat: by_seat.iter().map(Mean::get).collect(),
            faults: faults().count(),
            first_fault: faults().next().cloned(),
            moves: think.count,
            late: self.games.values().map(|game| game.late).sum(),
            panics: panics().count(),
            first_panic: panics().next().cloned(),
            think_ms: think.get().unwrap_or_default(),
            max_think_ms: self.games.values().map(|game| game.slowest).fold(0.0, f64::max),
            by_deal,
        }
    }
}
