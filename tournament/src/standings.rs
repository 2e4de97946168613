//! The standings: each entrant's totals and rank, and the brackets of a knockout.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use turnstone_protocol::Fault;

use crate::journal::{SeatOutcome, WIN};
use crate::rating::{self, MatchShares};
use crate::schedule::knockout;
use crate::{Entrant, Fixture, Format, Rating, Status, TournamentState};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Standings {
    /// One row for each entrant, best first.
    pub rows: Vec<Row>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Row {
    #[serde(skip)]
    pub entrant: usize,
    /// Entrants who are level share a rank: 1, 1, 3.
    pub rank: usize,
    pub name: String,
    pub alias: String,
    pub status: Status,
    pub played: u32,
    /// The sum of the entrant's shares of the win.
    pub score: f64,
    pub mean: f64,
    /// Matches that the entrant won alone.
    pub wins: u32,
    /// Matches in which the entrant shared first place.
    pub draws: u32,
    pub rating: Option<Rating>,
    /// Matches from which an opponent was absent.
    pub walkovers: u32,
    /// Matches from which the entrant was absent. They are not among its faults.
    pub absent: u32,
    pub faults: BTreeMap<Fault, u32>,
    pub reconnects: u32,
    pub think_ms: f64,
    pub max_think_ms: f64,
    pub extra: Vec<(String, String)>,
}

/// A round of a knockout.
#[derive(Clone, Debug)]
pub struct Bracket {
    pub byes: Vec<usize>,
    pub ties: Vec<Tie>,
}

#[derive(Clone, Debug)]
pub struct Tie {
    /// Each entrant and its score, best first.
    pub entrants: Vec<(usize, f64)>,
    /// How many of the tie's entrants go on to the next round.
    pub advancing: usize,
}

/// One entrant's matches, added up.
#[derive(Clone, Default)]
struct Totals {
    row: Row,
    shares: u64,
    moves: u64,
    think_us: u64,
}

impl Totals {
    fn add(&mut self, seat: &SeatOutcome, has_absentee: bool) {
        let row = &mut self.row;
        row.played += 1;
        row.wins += u32::from(seat.shares == WIN);
        row.draws += u32::from((1..WIN).contains(&seat.shares));
        row.walkovers += u32::from(has_absentee && !seat.absent);
        row.absent += u32::from(seat.absent);
        if let Some(fault) = seat.fault.filter(|_| !seat.absent) {
            *row.faults.entry(fault).or_default() += 1;
        }
        row.reconnects += seat.reconnects;
        row.max_think_ms = row.max_think_ms.max(seat.slowest_us as f64 / 1000.0);
        self.shares += u64::from(seat.shares);
        self.moves += u64::from(seat.moves);
        self.think_us = self.think_us.saturating_add(seat.think_us);
    }

    fn score(&self) -> f64 {
        self.shares as f64 / f64::from(WIN)
    }

    /// The mean score. It is one division of whole numbers, so that equal means are equal to the last bit.
    fn mean(&self) -> f64 {
        self.shares as f64 / (f64::from(WIN) * f64::from(self.row.played.max(1)))
    }

    fn faults_and_absences(&self) -> u32 {
        self.row.faults.values().sum::<u32>() + self.row.absent
    }
}

/// What entrants are ranked by, field by field; more is better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct RankKey {
    is_eligible: bool,
    /// How far the entrant got, counted in phases and knockout rounds.
    level: usize,
    /// How well the entrant did at that level.
    result: u64,
}

impl TournamentState {
    fn totals(&self, counts: impl Fn(&Fixture) -> bool) -> Vec<Totals> {
        let mut totals = vec![Totals::default(); self.entrants.len()];
        for (_, fixture, outcome) in self.results().filter(|(_, fixture, _)| counts(fixture)) {
            let has_absentee = outcome.seats.iter().any(|seat| seat.absent);
            for (&entrant, seat) in fixture.seats.iter().zip(&outcome.seats) {
                if fixture.only_for.is_none_or(|one| one == entrant) {
                    totals[entrant].add(seat, has_absentee);
                }
            }
        }
        totals
    }

    /// The rounds of a knockout so far. A tie goes by score, then fewer faults, then the better seed.
    pub fn brackets(&self, phase: usize) -> Vec<Bracket> {
        let bracket = |(round, stage): (usize, &crate::Stage)| {
            let totals = self.totals(|fixture| fixture.phase == phase && fixture.round == round);
            let next = self.stages_of(phase).nth(round + 1);
            let tie = |seeded: &Vec<usize>| {
                let mut order = seeded.clone();
                let is_out = |one: &usize| match next {
                    // Once the next round is drawn, nothing changes who is in it.
                    Some(next) => !next.field.contains(one),
                    // There is nothing to go on to, so one that has withdrawn keeps what it won.
                    None if self.is_final(stage) => {
                        self.entrants[*one].status == Status::Disqualified
                    }
                    None => !self.may_play(*one, phase),
                };
                order.sort_by_key(|&one| {
                    (is_out(&one), Reverse(totals[one].shares), totals[one].faults_and_absences())
                });
                let advancing =
                    knockout::advancing(self.rules.phases[phase].seats(), stage.field.len());
                Tie {
                    entrants: order.into_iter().map(|one| (one, totals[one].score())).collect(),
                    advancing,
                }
            };
            let byes =
                stage.field.iter().filter(|one| !stage.ties.iter().any(|tie| tie.contains(one)));
            Bracket { byes: byes.copied().collect(), ties: stage.ties.iter().map(tie).collect() }
        };
        self.stages_of(phase).enumerate().map(bracket).collect()
    }

    /// Each entrant's rank key. Leagues that are open to all add up. Any other phase ranks its own field above the rest.
    fn rank_keys(&self, phases: std::ops::Range<usize>) -> Vec<RankKey> {
        let unplayed = |one: &Entrant| RankKey {
            is_eligible: one.status != Status::Disqualified,
            level: 0,
            result: 0,
        };
        let mut rank_keys: Vec<RankKey> = self.entrants.iter().map(unplayed).collect();
        let mut level = 0;
        let mut first = phases.start;
        let is_open = |phase: usize| {
            self.rules.phases[phase].format == Format::League
                && self.rules.phases[phase].top.is_none()
        };
        for phase in phases.clone().filter(|&phase| self.stages_of(phase).next().is_some()) {
            if phase == phases.start || !is_open(phase) || !is_open(phase - 1) {
                level += 1;
                first = phase;
            }
            if self.rules.phases[phase].format == Format::League {
                let totals = self.totals(|fixture| (first..=phase).contains(&fixture.phase));
                let is_in = self.in_phase(phase);
                for entrant in (0..rank_keys.len()).filter(|&entrant| is_in[entrant]) {
                    rank_keys[entrant].level = level;
                    // The bits of floats that are not negative sort as the floats do.
                    rank_keys[entrant].result = totals[entrant].mean().to_bits();
                }
                continue;
            }
            for Bracket { byes, ties } in self.brackets(phase) {
                level += 1;
                let is_final = byes.is_empty() && ties.len() == 1;
                let placed = ties.iter().flat_map(|tie| {
                    tie.entrants.iter().rev().zip(0..).map(|(&(one, _), place)| (one, place))
                });
                for (entrant, place) in placed.chain(byes.iter().map(|&one| (one, 0))) {
                    rank_keys[entrant].level = level;
                    rank_keys[entrant].result = if is_final { place } else { 0 };
                }
            }
        }
        rank_keys
    }

    /// Every entrant, best first. Those who are level go by fewer faults, then by the roster's order.
    pub(crate) fn seeding(&self) -> Vec<usize> {
        let rank_keys = self.rank_keys(0..self.rules.phases.len());
        let totals = self.totals(|_| true);
        let mut order: Vec<usize> = (0..rank_keys.len()).collect();
        order.sort_by_key(|&entrant| {
            (Reverse(rank_keys[entrant]), totals[entrant].faults_and_absences())
        });
        order
    }

    /// The standings of one phase, or of the whole.
    pub fn standings(&self, phase: Option<usize>) -> Standings {
        let phases = phase.map_or(0..self.rules.phases.len(), |phase| phase..phase + 1);
        let counts = |fixture: &Fixture| phases.contains(&fixture.phase);
        let matches = self.results().filter(|(_, fixture, _)| counts(fixture)).map(
            |(_, fixture, outcome)| {
                let present =
                    fixture.seats.iter().zip(&outcome.seats).filter(|(_, seat)| !seat.absent);
                present.map(|(&entrant, seat)| (entrant, seat.shares)).collect::<MatchShares>()
            },
        );
        let ratings = rating::fit(self.entrants.len(), matches.collect());
        let rank_keys = self.rank_keys(phases.clone());
        let is_in = phase.map(|phase| self.in_phase(phase));
        let row = |(entrant, sum): (usize, Totals)| {
            let Entrant { name, alias, extra, status, .. } = self.entrants[entrant].clone();
            let score = sum.score();
            let mean = sum.mean();
            let rating = ratings[entrant];
            let think_ms = (sum.think_us / sum.moves.max(1)) as f64 / 1000.0;
            Row { entrant, name, alias, status, score, mean, rating, think_ms, extra, ..sum.row }
        };
        let mut rows: Vec<Row> = self.totals(counts).into_iter().enumerate().map(row).collect();
        rows.retain(|row| is_in.as_ref().is_none_or(|is_in| is_in[row.entrant]));
        // By alias, or the order would give away the names behind them.
        rows.sort_by_cached_key(|row| (Reverse(rank_keys[row.entrant]), row.alias.clone()));
        for place in 0..rows.len() {
            let level_with = place
                .checked_sub(1)
                .filter(|&above| rank_keys[rows[above].entrant] == rank_keys[rows[place].entrant]);
            rows[place].rank = level_with.map_or(place + 1, |above| rows[above].rank);
        }
        Standings { rows }
    }
}
