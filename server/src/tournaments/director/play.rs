//! How a director moves its tournament on: it starts matches, and schedules what comes next.

use std::fmt::Display;
use std::sync::Arc;

use rand::RngExt;
use turnstone_tournament::{EntrantId, Entry, Fixture, FixtureId, Presence, State, play};

use super::Director;
use crate::matches::SeatAssignment;
use crate::tournaments::fixture::{self, FixtureHandle};

impl Director {
    /// A finished tournament goes on too, with the matches that wait.
    pub(super) async fn advance_while_possible(&mut self) {
        while matches!(self.tournament.state, State::Running | State::Finished)
            && self.unplayable.is_none()
            && !self.context.shutdown.draining.is_cancelled()
            && self.advance().await
        {}
    }

    /// Whether a match is under way, or a waiting match has all its entrants and so soon will be.
    pub(super) fn has_play_left(&self) -> bool {
        if self.jobs_out() > 0 || self.tournament.config.is_hosted() {
            return self.jobs_out() + self.ladder.running() > 0;
        }
        let attendance = self.attendance();
        let is_here = |&entrant: &EntrantId| {
            let attendance = attendance[entrant];
            (attendance.answers() || self.tournament.entrants[entrant].bot().is_some())
                && !self.absences.is_absent(entrant, &self.tournament, attendance)
        };
        self.tournament.playable_waiting().any(|fixture| fixture.contestants().iter().all(is_here))
    }

    /// Starts the matches that can start. If the schedule must then change, changes it and returns true.
    async fn advance(&mut self) -> bool {
        if let Some(replays) = play::replays_after_upgrade(&self.tournament) {
            return self.take_step(replays).await;
        }
        if self.tournament.config.is_hosted() {
            match self.close_due_uploads().await {
                Ok(true) => return true,
                Ok(false) => {}
                Err(why) => self.pause_for_failed_step(why),
            }
            if self.tournament.open_deadline().is_some() {
                self.start_ladder_matches();
                return false;
            }
            self.start_hosted_matches();
            if self.remedy_host_faults().await {
                return true;
            }
        } else {
            self.start_matches();
        }
        // They are looked for only between matches, since that goes through every result.
        if self.jobs_out() == 0
            && let Some(more) = self.more_matches()
        {
            return self.take_step(more).await;
        }
        if self.tournament.state != State::Running
            || play::awaited_builds(&self.tournament).next().is_some()
        {
            return false;
        }
        if self.tournament.schedule.stages().is_empty()
            && let Err(why) = play::check_field(&self.tournament, &self.answering())
        {
            self.pause(why.to_string());
            return false;
        }
        let entry = match self.dispatcher.cut() {
            Some(cut) => Ok(cut),
            None if self.tournament.schedule.pending() > 0 || self.has_play_left() => return false,
            None => {
                let tournament = Arc::clone(&self.tournament);
                let connected = self.answering();
                let mut rng = self.context.rngs.next_rng();
                let schedule = move || play::next_entry(&tournament, &connected, &mut rng);
                self.context.schedule_pool.run(schedule).await
            }
        };
        match entry {
            Ok(entry) => return self.take_step(entry).await,
            Err(why) => self.pause_for_failed_step(why),
        }
        false
    }

    /// The matches that no phase schedules: a late version's, or the extra games of a gauntlet.
    fn more_matches(&self) -> Option<Entry> {
        let late = play::late_version_matches(&self.tournament, &mut rand::rng());
        late.or_else(|| play::extra_games(&self.tournament))
    }

    /// Stores an entry, or else pauses. Returns whether it was stored.
    async fn take_step(&mut self, entry: Entry) -> bool {
        self.commit(vec![entry]).await.map_err(|why| self.pause_for_failed_step(why)).is_ok()
    }

    fn pause_for_failed_step(&mut self, why: impl Display) {
        self.pause(format!("its next step cannot be stored: {why}; mend that, then `start` again"));
    }

    pub(super) fn fixture_handle(&self, fixture: FixtureId) -> FixtureHandle {
        FixtureHandle {
            fixture,
            director: self.sender.clone(),
            clock: self.clock,
            store: self.context.store.clone(),
            stopping: self.context.shutdown.stopping.clone(),
        }
    }

    fn start_matches(&mut self) {
        for (index, seats) in self.pick_fixtures() {
            for (&entrant, seat) in self.tournament.schedule[index].seats.iter().zip(&seats) {
                if !matches!(seat, SeatAssignment::Absent) {
                    self.absences.seated(entrant, index);
                }
            }
            let results = self.fixture_handle(index);
            let mut rng = self.context.rngs.next_rng();
            let Fixture { phase, size, .. } = self.tournament.schedule[index];
            let games = self.context.house.games();
            let terms = self.tournament.config.phases[phase]
                .terms(&games, size, seats.len())
                .expect("the phase is playable");
            let new_match =
                fixture::new_match(&self.tournament, index, terms, seats, rng.random(), &games);
            self.context.runner.start(new_match, &mut rng, results);
        }
    }

    /// Chooses the fixtures that can start now, and takes their entrants out of the lobby's queue.
    fn pick_fixtures(&mut self) -> Vec<(FixtureId, Vec<SeatAssignment>)> {
        let tournament = &self.tournament;
        self.context.lobbies.with_snapshot(tournament, |mut lobby| {
            let mut presence = self.absences.update(tournament, &self.dispatcher, &lobby);
            let picked = self.dispatcher.pick(tournament, &mut presence, self.clock.elapsed());
            let mut assign = |fixture: &Fixture, entrant: EntrantId| match (
                presence[entrant],
                tournament.entrants[entrant].bot(),
            ) {
                (Presence::Absent, _) if fixture.contestants().contains(&entrant) => {
                    SeatAssignment::Absent
                }
                (_, Some(bot)) => SeatAssignment::Bot(bot.to_owned()),
                _ => lobby.take_free(entrant).unwrap_or(SeatAssignment::Absent),
            };
            let with_seats = |index: FixtureId| {
                let fixture = &tournament.schedule[index];
                (index, fixture.seats.iter().map(|&entrant| assign(fixture, entrant)).collect())
            };
            picked.into_iter().map(with_seats).collect()
        })
    }
}
