//! Adds up a series.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;
use turnstone_protocol::{Step, counted, printable};

use crate::interval::interval;
use crate::sequential::Test;
use crate::{Decision, Played, Series};

/// How a series came out. As JSON, this is what `turnstone match --json` prints.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// How many matches were played.
    pub games: usize,
    /// How many deals they were played on. Each is one sample of the intervals.
    pub deals: usize,
    /// The seed that gives these deals again.
    pub seed: u64,
    /// In the order given.
    pub agents: Vec<Standing>,
    /// What the sequential test found, if the series had a margin.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decision: Option<Decision>,
    /// That margin.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub margin: Option<f64>,
}

/// How one agent did.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Standing {
    /// Its name.
    pub name: String,
    /// Its mean share of the win.
    pub score: f64,
    /// The foot of the score's 95% interval.
    pub low: f64,
    /// The top of that interval.
    pub high: f64,
    /// Its score in each seat; `None` where it never sat.
    pub by_seat: Vec<Option<f64>>,
    /// How many matches it forfeited.
    pub faults: usize,
    /// Its earliest fault, in words.
    pub first_fault: Option<String>,
    /// The mean time of a move.
    pub think_ms: f64,
    /// The time of its slowest move.
    pub max_think_ms: f64,
}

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
    /// The seat and the score.
    games: BTreeMap<usize, (usize, f64)>,
    faults: BTreeMap<usize, String>,
    think: Mean,
    slowest: f64,
}

pub(crate) struct Tally<'a> {
    series: &'a Series,
    agents: Vec<AgentStats>,
    test: Option<Test>,
    /// How many deals the test has been given.
    tested: usize,
    decision: Decision,
}

impl<'a> Tally<'a> {
    pub(crate) fn new(series: &'a Series) -> Self {
        let agents = series.agents.iter().map(|_| AgentStats::default()).collect();
        let test = series.margin.map(Test::new);
        Self { series, agents, test, tested: 0, decision: Decision::Undecided }
    }

    pub(crate) fn is_decided(&self) -> bool {
        self.decision != Decision::Undecided
    }

    /// The first of two agents' mean score on a deal, once both of its games are in. A game that
    /// both forfeit says nothing of who is stronger, so it counts as a half.
    fn first_on(&self, deal: usize) -> Option<f64> {
        let score = |agent: usize, game| Some(self.agents[agent].games.get(&(2 * deal + game))?.1);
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

    pub(crate) fn add(&mut self, Played { index, seating, record, .. }: &Played) {
        for (result, &agent) in record.results.iter().zip(seating) {
            let stats = &mut self.agents[agent];
            stats.games.insert(*index, (result.seat.index(), result.score));
            if let Some(fault) = result.fault {
                let detail = result.detail.as_deref().unwrap_or_default();
                stats.faults.insert(*index, format!("game {}: {fault}: {detail}", index + 1));
            }
        }
        for step in &record.steps {
            if let Step::Move { seat, think_ms: Some(ms), .. } = step {
                let stats = &mut self.agents[seating[seat.index()]];
                stats.think.add(*ms);
                stats.slowest = stats.slowest.max(*ms);
            }
        }
        self.test();
    }

    pub(crate) fn report(&self) -> Report {
        let seats = self.agents.len();
        let standing = |(stats, agent): (&AgentStats, &turnstone_sdk::Player)| {
            stats.standing(agent.name(), seats)
        };
        Report {
            games: self.agents[0].games.len(),
            deals: self.agents[0].by_deal(seats).len(),
            seed: self.series.seed,
            agents: self.agents.iter().zip(&self.series.agents).map(standing).collect(),
            decision: self.test.as_ref().map(|_| self.decision),
            margin: self.series.margin,
        }
    }
}

impl AgentStats {
    /// Matches on one deal share its luck, so together they are one sample.
    fn by_deal(&self, seats: usize) -> Vec<f64> {
        let mut deals: BTreeMap<usize, Mean> = BTreeMap::new();
        for (index, &(_, score)) in &self.games {
            deals.entry(index / seats).or_default().add(score);
        }
        deals.values().filter_map(Mean::get).collect()
    }

    fn standing(&self, name: &str, seats: usize) -> Standing {
        let (mut all, mut by_seat) = (Mean::default(), vec![Mean::default(); seats]);
        for &(seat, score) in self.games.values() {
            all.add(score);
            by_seat[seat].add(score);
        }
        let score = all.get().unwrap_or_default();
        let (low, high) = interval(&self.by_deal(seats), seats);
        Standing {
            name: name.to_owned(),
            score,
            low: low.min(score),
            high: high.max(score),
            by_seat: by_seat.iter().map(Mean::get).collect(),
            faults: self.faults.len(),
            first_fault: self.faults.values().next().cloned(),
            think_ms: self.think.get().unwrap_or_default(),
            max_think_ms: self.slowest,
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<String> = self.agents.iter().map(|agent| printable(&agent.name)).collect();
        let width = names.iter().map(|name| name.chars().count()).fold("agent".len(), usize::max);
        let [games, deals] =
            [(self.games, "game"), (self.deals, "deal")].map(|(count, noun)| counted(count, noun));
        writeln!(f, "{games} on {deals}, --seed {}\n", self.seed)?;
        write!(f, "{:width$}   score    95% interval  faults  mean ms   max ms", "agent")?;
        (0..names.len()).try_for_each(|seat| write!(f, "  seat {seat}"))?;
        for (agent, name) in self.agents.iter().zip(&names) {
            let Standing { faults, think_ms, max_think_ms, .. } = agent;
            let [score, low, high] = [agent.score, agent.low, agent.high].map(|part| 100.0 * part);
            write!(f, "\n{name:width$}  {score:5.1}%  {low:5.1} to {high:5.1}")?;
            write!(f, "  {faults:6}  {think_ms:7.1}  {max_think_ms:7.1}")?;
            for score in &agent.by_seat {
                let text = score.map_or("-".to_owned(), |score| format!("{:.1}%", 100.0 * score));
                write!(f, "  {text:>6}")?;
            }
        }
        for (agent, name) in self.agents.iter().zip(&names) {
            if let Some(fault) = &agent.first_fault {
                write!(f, "\nfirst fault of {name}: {}", printable(fault))?;
            }
        }
        let points = 100.0 * self.margin.unwrap_or_default();
        if let Some(faults @ 1..) =
            self.decision.map(|_| self.agents.iter().map(|agent| agent.faults).sum())
        {
            write!(f, "\n\nwarning: {} went into the verdict as losses", counted(faults, "fault"))?;
        }
        match self.decision {
            None => Ok(()),
            Some(Decision::First) => write!(f, "\n\ndecided: the first, {}, is stronger", names[0]),
            Some(Decision::Second) => {
                write!(f, "\n\ndecided: the second, {}, is stronger", names[1])
            }
            Some(Decision::Even) => {
                write!(f, "\n\ndecided: each scores within {points:.1} points of 50%")
            }
            Some(Decision::Undecided) => write!(f, "\n\nundecided: it takes more games"),
        }
    }
}
