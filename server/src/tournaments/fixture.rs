//! A fixture's live match: how it is asked for, and how its result reaches the director.

use tokio::sync::{mpsc, oneshot};
use turnstone_protocol::{Games, Record, Seat, Tag, Terms};
use turnstone_tournament::{FixtureId, TournamentState, play};

use super::command::Command;
use super::result_queue::MatchResult;
use super::stopwatch::Stopwatch;
use crate::matches::{MatchKind, NewMatch, ResultSink, SeatAssignment};

/// The match for the fixture with this index.
pub(super) fn new_match(
    tournament: &TournamentState,
    index: FixtureId,
    terms: Terms,
    seats: Vec<SeatAssignment>,
    deal: [u8; 32],
    games: &Games,
) -> NewMatch {
    let rules = &tournament.config;
    let fixture = &tournament.schedule[index];
    let absent = Seat::all(seats.len())
        .filter(|seat| matches!(seats[seat.index()], SeatAssignment::Absent))
        .collect();
    let tag = Tag { fixture: index.0, phase: fixture.phase, absent };
    let entrants = fixture.seats.iter().map(|&entrant| &tournament.entrants[entrant]);
    NewMatch {
        kind: MatchKind::Tournament,
        lobby: rules.name.clone(),
        first_moves: play::first_moves(tournament, index, &terms, games),
        terms,
        deal,
        seats: entrants.clone().map(|entrant| entrant.alias.clone()).zip(seats).collect(),
        tournament: Some(tag),
        bot_nodes: rules.phases[fixture.phase].nodes(),
        own_names: rules
            .is_anonymous()
            .then(|| entrants.map(|entrant| entrant.name.clone()).collect()),
    }
}

/// Takes the result of one fixture's live match.
pub(super) struct FixtureHandle {
    pub(super) fixture: FixtureId,
    pub(super) director: mpsc::Sender<Command>,
    pub(super) clock: Stopwatch,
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
