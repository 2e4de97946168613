//! A fixture's match: how it is asked for, and how its result reaches the store and the director.

use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use tracing::error;
use turnstone_protocol::{Games, Record, Seat, Tag, Terms};
use turnstone_tournament::{Entry, FixtureId, Outcome, TournamentState, play};

use super::command::{Command, timestamped};
use super::stopwatch::Stopwatch;
use crate::matches::{MatchKind, NewMatch, ResultSink, SeatAssignment};
use crate::store::{HostedRow, Store, Write};

const STORE_RETRY: Duration = Duration::from_secs(1);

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

/// Takes the result of one fixture's match.
pub(super) struct FixtureHandle {
    pub(super) fixture: FixtureId,
    pub(super) director: mpsc::Sender<Command>,
    /// A copy of the phase's clock from when the match began. It runs on through any pause.
    pub(super) clock: Stopwatch,
    pub(super) store: Store,
    pub(super) stopping: CancellationToken,
}

impl FixtureHandle {
    /// Stores the record, its logs and its journal entry together, trying for as long as it takes.
    /// Returns false if the server stops first, so that the match will be played again.
    pub(super) async fn store_result(&self, record: &Record, logs: Vec<HostedRow>) -> bool {
        let entry = timestamped(Entry::Played {
            fixture: self.fixture,
            outcome: Outcome::of(record),
            elapsed_ms: self.clock.elapsed().as_millis() as u64,
        });
        let write = Write::record(record, std::slice::from_ref(&entry), logs);
        let mut has_reported = false;
        while let Err(why) = self.store.write(write.clone()).await {
            if !has_reported {
                has_reported = true;
                error!(%why, "cannot store the result, which waits until it can be");
                let failed =
                    Command::StoreFailed { fixture: self.fixture, write: write.clone(), why };
                let _ = self.director.send(failed).await;
            }
            if self.stopping.run_until_cancelled(sleep(STORE_RETRY)).await.is_none() {
                return false;
            }
        }
        let over = Command::MatchOver { fixture: self.fixture, result: Some(entry) };
        let _ = self.director.send(over).await;
        true
    }
}

impl ResultSink for FixtureHandle {
    async fn finished(&self, record: &Record) -> bool {
        self.store_result(record, Vec::new()).await
    }

    /// Tells the director that the fixture must be played again.
    async fn failed(&self) {
        let _ =
            self.director.send(Command::MatchOver { fixture: self.fixture, result: None }).await;
    }
}
