//! Live play: entrants connect to the tournament's lobby, and their matches run in this server.

use std::sync::Arc;

use rand::RngExt;
use tokio::sync::{Notify, mpsc, oneshot};
use turnstone_protocol::{Record, Seat, Tag};
use turnstone_tournament::{
    Availability, Dispatcher, EntrantId, Fixture, FixtureId, MatchSummary, State, TournamentState,
    play,
};

use super::absence::AbsenceTracker;
use super::command::Command;
use super::result_queue::MatchResult;
use super::{DirectorContext, Stopwatch};
use crate::lobby::Attendance;
use crate::matches::{MatchKind, NewMatch, ResultSink, SeatAssignment};

/// The tournament pauses after this many matches in a row in which the server failed.
const MOST_FAILURES: usize = 3;

pub(super) struct LivePlay {
    context: Arc<DirectorContext>,
    director: mpsc::Sender<Command>,
    pub(super) absences: AbsenceTracker,
    pub(super) lobby_changed: Arc<Notify>,
    failures_in_a_row: usize,
}

impl LivePlay {
    pub(super) fn new(context: Arc<DirectorContext>, director: mpsc::Sender<Command>) -> Self {
        Self {
            context,
            director,
            absences: AbsenceTracker::default(),
            lobby_changed: Arc::default(),
            failures_in_a_row: 0,
        }
    }

    /// Brings the lobby and the absence clocks into line with the tournament's state.
    pub(super) fn sync(&mut self, tournament: &TournamentState) {
        let phase = &tournament.config.phases[tournament.schedule.phase().unwrap_or_default()];
        let terms = phase.usual_terms(self.context.catalog.games()).expect("the phase is playable");
        self.context.lobbies.sync_tournament(tournament, terms, &self.lobby_changed);
        if matches!(tournament.state, State::Waiting | State::Paused) {
            self.absences.reset();
            self.failures_in_a_row = 0;
        }
    }

    pub(super) fn attendance(&self, tournament: &TournamentState) -> Vec<Attendance> {
        self.context.lobbies.with_snapshot(tournament, |lobby| lobby.attendance)
    }

    /// Whether a waiting match has all its entrants, and so will soon be played.
    pub(super) fn can_play_waiting_match(&self, tournament: &TournamentState) -> bool {
        let attendance = self.attendance(tournament);
        let is_here = |&entrant: &EntrantId| {
            let attendance = attendance[entrant];
            (attendance.answers() || tournament.entrants[entrant].bot().is_some())
                && !self.absences.is_absent(entrant, tournament, attendance)
        };
        tournament.playable_waiting().any(|fixture| fixture.contestants().iter().all(is_here))
    }

    pub(super) fn start_matches(
        &mut self,
        tournament: &TournamentState,
        dispatcher: &mut Dispatcher,
        clock: Stopwatch,
    ) {
        for (id, seats) in self.pick_fixtures(tournament, dispatcher, clock) {
            let fixture = &tournament.schedule[id];
            for (&entrant, seat) in fixture.seats.iter().zip(&seats) {
                if !matches!(seat, SeatAssignment::Absent) {
                    self.absences.seated(entrant, id);
                }
            }
            let results = FixtureHandle { fixture: id, director: self.director.clone(), clock };
            let mut rng = self.context.rngs.next_rng();
            let new_match = self.new_match(tournament, id, seats, rng.random());
            self.context.runner.start(new_match, &mut rng, results);
        }
    }

    fn new_match(
        &self,
        tournament: &TournamentState,
        id: FixtureId,
        seats: Vec<SeatAssignment>,
        deal: [u8; 32],
    ) -> NewMatch {
        let (config, fixture) = (&tournament.config, &tournament.schedule[id]);
        let (phase, games) = (&config.phases[fixture.phase], self.context.catalog.games());
        let terms = phase.terms(games, fixture.size, seats.len()).expect("the phase is playable");
        let is_absent = |seat: &Seat| matches!(seats[seat.index()], SeatAssignment::Absent);
        let absent = Seat::all(seats.len()).filter(is_absent).collect();
        let entrants = fixture.seats.iter().map(|&entrant| &tournament.entrants[entrant]);
        let own_names = entrants.clone().map(|entrant| entrant.name.clone());
        NewMatch {
            kind: MatchKind::Tournament,
            lobby: config.name.clone(),
            first_moves: play::first_moves(tournament, id, &terms, games),
            terms,
            deal,
            seats: entrants.map(|entrant| entrant.alias.clone()).zip(seats).collect(),
            tournament: Some(Tag { fixture: id.0, phase: fixture.phase.0, absent }),
            bot_nodes: phase.nodes(),
            own_names: config.is_anonymous().then(|| own_names.collect()),
        }
    }

    /// Chooses the fixtures that can start now, and takes their entrants out of the lobby's queue.
    fn pick_fixtures(
        &mut self,
        tournament: &TournamentState,
        dispatcher: &mut Dispatcher,
        clock: Stopwatch,
    ) -> Vec<(FixtureId, Vec<SeatAssignment>)> {
        self.context.lobbies.with_snapshot(tournament, |mut lobby| {
            let mut availability = self.absences.update(tournament, dispatcher, &lobby);
            let picked = dispatcher.pick(tournament, &mut availability, clock.elapsed());
            let mut assign = |fixture: &Fixture, entrant: EntrantId| match (
                availability[entrant],
                tournament.entrants[entrant].bot(),
            ) {
                (Availability::Absent, _) if fixture.contestants().contains(&entrant) => {
                    SeatAssignment::Absent
                }
                (_, Some(bot)) => SeatAssignment::Bot(bot.to_owned()),
                _ => lobby.take_free(entrant).unwrap_or(SeatAssignment::Absent),
            };
            let with_seats = |id: FixtureId| {
                let fixture = &tournament.schedule[id];
                (id, fixture.seats.iter().map(|&entrant| assign(fixture, entrant)).collect())
            };
            picked.into_iter().map(with_seats).collect()
        })
    }

    /// There is no `outcome` if the server failed in the match.
    pub(super) fn match_ended(
        &mut self,
        tournament: &TournamentState,
        fixture: FixtureId,
        outcome: Option<&MatchSummary>,
    ) {
        self.absences.match_ended(fixture, &tournament.schedule[fixture].seats, outcome);
        self.failures_in_a_row = if outcome.is_some() { 0 } else { self.failures_in_a_row + 1 };
    }

    pub(super) fn reason_to_pause(&self) -> Option<String> {
        (self.failures_in_a_row >= MOST_FAILURES)
            .then(|| format!("the server failed in {MOST_FAILURES} matches in a row; see its log"))
    }
}

/// Takes the result of one fixture's live match.
struct FixtureHandle {
    fixture: FixtureId,
    director: mpsc::Sender<Command>,
    clock: Stopwatch,
}

impl ResultSink for FixtureHandle {
    /// Waits for as long as the store takes. If the server stops first, the match will be played again.
    async fn finished(&self, record: &Record) -> bool {
        let (on_stored, stored) = oneshot::channel();
        let result =
            MatchResult::of_fixture(self.fixture, record, Vec::new(), self.clock, Some(on_stored));
        let _ = self.director.send(Command::Played(Box::new(result))).await;
        stored.await.is_ok()
    }

    async fn failed(&self) {
        let _ = self.director.send(Command::MatchBroke(self.fixture)).await;
    }
}
