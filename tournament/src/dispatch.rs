//! Which scheduled match starts next.

use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

use crate::{Entry, TournamentState};

/// Where an entrant is, at one moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    /// It can take this many more seats now. That is none if it is playing, or has only just gone.
    Expected(usize),
    /// It forfeits.
    Absent,
}

/// The matches that are yet to be played, by entrant. Build it anew whenever they change other than by play.
pub struct Dispatcher {
    waiting: Vec<BTreeSet<usize>>,
    running: HashSet<usize>,
    /// Entrants that were free, and found no match. Only another's becoming free can change that.
    idle: Vec<bool>,
    limit: Option<TimeLimit>,
}

/// A league with `minutes` opens one round after another, and finishes every round that it opens.
struct TimeLimit {
    phase: usize,
    time: Duration,
    round_games: usize,
    rounds: usize,
    open_rounds: usize,
    field: Vec<usize>,
    /// For each entrant, its unfinished matches in the open rounds.
    owed: Vec<usize>,
    /// How many seats of the phase have been played.
    seats_played: usize,
}

impl Dispatcher {
    /// `running` are the fixtures that are being played.
    pub fn new(ledger: &TournamentState, running: HashSet<usize>) -> Self {
        let mut waiting = vec![BTreeSet::new(); ledger.entrants.len()];
        for fixture in ledger.pending_fixtures().filter(|fixture| !running.contains(fixture)) {
            for &entrant in &ledger.fixtures[fixture].seats {
                waiting[entrant].insert(fixture);
            }
        }
        let limit = TimeLimit::of(ledger, &running);
        Self { idle: vec![false; waiting.len()], waiting, running, limit }
    }

    pub fn running(&self) -> &HashSet<usize> {
        &self.running
    }

    /// Whether the entrant has a match that is yet to start.
    pub fn awaits(&self, entrant: usize) -> bool {
        !self.waiting[entrant].is_empty()
    }

    /// Takes every fixture that can start, and the seats for it out of `presence`.
    /// `elapsed` is how long the newest phase has been running.
    pub fn pick(
        &mut self,
        ledger: &TournamentState,
        presence: &mut [Presence],
        elapsed: Duration,
    ) -> Vec<usize> {
        while self.limit.as_mut().is_some_and(|limit| limit.open_round(ledger, presence, elapsed)) {
            self.idle.fill(false);
        }
        let mut picked = Vec::new();
        // Whoever is furthest behind chooses first.
        let mut order: Vec<usize> = (0..presence.len()).collect();
        order.retain(|&entrant| match presence[entrant] {
            Presence::Expected(0) => {
                self.idle[entrant] = false;
                false
            }
            Presence::Expected(_) => !self.idle[entrant],
            Presence::Absent => true,
        });
        order.sort_by_key(|&entrant| std::cmp::Reverse(self.waiting[entrant].len()));
        loop {
            let before = picked.len();
            for &entrant in &order {
                while let Some(fixture) = self.next_for(entrant, ledger, presence) {
                    self.take(fixture, ledger, presence);
                    picked.push(fixture);
                }
                self.idle[entrant] = matches!(presence[entrant], Presence::Expected(1..));
            }
            // A forfeit may have come to the head of the queue.
            order.retain(|&entrant| presence[entrant] == Presence::Absent);
            if picked.len() == before {
                return picked;
            }
        }
    }

    fn next_for(
        &self,
        entrant: usize,
        ledger: &TournamentState,
        presence: &[Presence],
    ) -> Option<usize> {
        let look_ahead = match presence[entrant] {
            Presence::Expected(0) => 0,
            Presence::Expected(_) => usize::MAX,
            Presence::Absent => 1,
        };
        let can_start = |&number: &usize| {
            let fixture = &ledger.fixtures[number];
            let is = |state| fixture.seats.iter().any(|&one| presence[one] == state);
            // A forfeit never jumps the queue, so that one who comes back has lost as little as may be.
            let is_due =
                || fixture.seats.iter().all(|&one| self.queue(one, ledger).next() == Some(number));
            !is(Presence::Expected(0)) && (!is(Presence::Absent) || is_due())
        };
        self.queue(entrant, ledger).take(look_ahead).find(can_start)
    }

    /// The entrant's waiting matches in order, less those of rounds that are yet to open.
    fn queue(&self, entrant: usize, ledger: &TournamentState) -> impl Iterator<Item = usize> {
        self.waiting[entrant].iter().copied().filter(|&number| {
            self.limit.as_ref().is_none_or(|limit| {
                let fixture = &ledger.fixtures[number];
                fixture.phase != limit.phase || fixture.round < limit.open_rounds
            })
        })
    }

    fn take(&mut self, fixture: usize, ledger: &TournamentState, presence: &mut [Presence]) {
        self.running.insert(fixture);
        for &entrant in &ledger.fixtures[fixture].seats {
            self.waiting[entrant].remove(&fixture);
            self.idle[entrant] = false;
            if let Presence::Expected(free) = &mut presence[entrant] {
                *free -= 1;
            }
        }
    }

    /// A running match is over: `played` if it has a result, and else it waits again.
    pub fn finish(&mut self, number: usize, ledger: &TournamentState, played: bool) {
        self.running.remove(&number);
        let fixture = &ledger.fixtures[number];
        for &entrant in &fixture.seats {
            if !played {
                self.waiting[entrant].insert(number);
                self.idle[entrant] = false;
            } else if let Some(limit) =
                self.limit.as_mut().filter(|limit| limit.phase == fixture.phase)
            {
                limit.owed[entrant] = limit.owed[entrant].saturating_sub(1);
                limit.seats_played += 1;
            }
        }
    }

    /// The entry that ends a league whose time is up. Ask right after [`Dispatcher::pick`].
    pub fn cut(&self) -> Option<Entry> {
        let limit = self.limit.as_ref().filter(|limit| limit.open_rounds < limit.rounds)?;
        let entry = Entry::Cut { phase: limit.phase, rounds: limit.open_rounds };
        limit.owed.iter().all(|&owed| owed == 0).then_some(entry)
    }
}

impl TimeLimit {
    fn of(ledger: &TournamentState, running: &HashSet<usize>) -> Option<Self> {
        let phase = ledger.phase()?;
        let (time, stage) = (ledger.rules.phases[phase].time()?, ledger.stages_of(phase).next()?);
        let rounds = |numbers: &mut dyn Iterator<Item = usize>| {
            let fixtures = numbers.map(|number| &ledger.fixtures[number]);
            fixtures.filter(|fixture| fixture.phase == phase).map(|fixture| fixture.round + 1).max()
        };
        let mut limit = Self {
            phase,
            time,
            round_games: stage.round_games,
            rounds: rounds(&mut ledger.pending_fixtures())?,
            open_rounds: rounds(&mut running.iter().copied()).unwrap_or(1).max(ledger.reach.rounds),
            field: stage.field.clone(),
            owed: vec![0; ledger.entrants.len()],
            seats_played: ledger.reach.seats,
        };
        limit.owe(ledger, 0..limit.open_rounds);
        Some(limit)
    }

    fn owe(&mut self, ledger: &TournamentState, rounds: std::ops::Range<usize>) {
        let fixtures = ledger.pending_fixtures().map(|number| &ledger.fixtures[number]);
        for fixture in fixtures
            .filter(|fixture| fixture.phase == self.phase && rounds.contains(&fixture.round))
        {
            fixture.seats.iter().for_each(|&entrant| self.owed[entrant] += 1);
        }
    }

    /// Opens the next round if someone is running out of matches, and at the pace so far it will fit.
    fn open_round(
        &mut self,
        ledger: &TournamentState,
        presence: &[Presence],
        elapsed: Duration,
    ) -> bool {
        let expected = self.field.iter().filter(|&&entrant| presence[entrant] != Presence::Absent);
        let owed = || expected.clone().map(|&entrant| self.owed[entrant]);
        let least = owed().min().or(self.owed.iter().copied().max()).unwrap_or(0);
        if self.open_rounds >= self.rounds
            || least > ledger.rules.connections()
            || self.seats_played == 0
        {
            return false;
        }
        let pace = elapsed.as_secs_f64() * self.field.len() as f64 / self.seats_played as f64;
        let to_come = owed().max().unwrap_or(0) + self.round_games;
        if elapsed.as_secs_f64() + pace * to_come as f64 > self.time.as_secs_f64() {
            return false;
        }
        self.owe(ledger, self.open_rounds..self.open_rounds + 1);
        self.open_rounds += 1;
        true
    }
}
