//! Which entrants can play, which are only away, and which have been away so long that they forfeit.

use tokio::time::Instant;
use turnstone_tournament::{Dispatcher, Presence, Status, TournamentState};

use crate::lobby::LobbySnapshot;

#[derive(Default)]
pub(super) struct AbsenceTracker {
    /// For each entrant that is away, since when.
    away_since: Vec<Option<Instant>>,
    /// For each entrant, how many matches it is in.
    pub(super) playing: Vec<usize>,
    /// Set while nobody is connected and most of the field is awaited. Then nobody forfeits, as the
    /// server's network is more likely at fault than a whole class.
    pub(super) is_deserted: bool,
}

impl AbsenceTracker {
    /// Gives every entrant the whole of `absent_ms` again.
    pub(super) fn reset(&mut self) {
        self.away_since.clear();
    }

    pub(super) fn is_absent(&self, entrant: usize, tournament: &TournamentState) -> bool {
        let allowed = tournament.rules.patience(tournament.phase().unwrap_or(0));
        let since = self.away_since.get(entrant).copied().flatten();
        tournament.entrants[entrant].status != Status::Active
            || since.is_some_and(|since| since.elapsed() >= allowed)
    }

    /// Notes who is away now, and gives each entrant's presence.
    pub(super) fn update(
        &mut self,
        tournament: &TournamentState,
        dispatcher: &Dispatcher,
        lobby: &LobbySnapshot<'_>,
    ) -> Vec<Presence> {
        let count = tournament.entrants.len();
        let now = Instant::now();
        self.away_since.resize(count, None);
        self.playing.resize(count, 0);
        self.is_deserted =
            !lobby.connected.contains(&true) && awaits_most_people(tournament, dispatcher);
        let mut presence = Vec::with_capacity(count);
        for entrant in 0..count {
            if is_active_person(tournament, entrant)
                && !self.is_deserted
                && !lobby.connected[entrant]
            {
                self.away_since[entrant].get_or_insert(now);
            } else {
                self.away_since[entrant] = None;
            }
            presence.push(if self.is_absent(entrant, tournament) {
                Presence::Absent
            } else if tournament.entrants[entrant].bot().is_some() {
                Presence::Expected(
                    tournament.rules.connections().saturating_sub(self.playing[entrant]),
                )
            } else {
                Presence::Expected(lobby.free[entrant])
            });
        }
        presence
    }

    /// The first time after `after` at which an entrant that is away becomes absent.
    pub(super) fn next_absence(
        &self,
        tournament: &TournamentState,
        after: Instant,
    ) -> Option<Instant> {
        let allowed = tournament.rules.patience(tournament.phase().unwrap_or(0));
        let absent_at = self.away_since.iter().flatten().map(|&since| since + allowed);
        absent_at.filter(|&at| at > after).min()
    }
}

/// Whether an entrant is neither a house bot, nor withdrawn or disqualified.
fn is_active_person(tournament: &TournamentState, entrant: usize) -> bool {
    let entrant = &tournament.entrants[entrant];
    entrant.bot().is_none() && entrant.status == Status::Active
}

/// Whether over half of the people in the current phase have a match waiting for them.
fn awaits_most_people(tournament: &TournamentState, dispatcher: &Dispatcher) -> bool {
    let is_person = |&entrant: &usize| is_active_person(tournament, entrant);
    let field = tournament.stages.last().map_or(&[][..], |stage| &stage.field);
    let people = field.iter().copied().filter(is_person).count();
    let everyone = 0..tournament.entrants.len();
    let awaited = everyone.filter(is_person).filter(|&entrant| dispatcher.awaits(entrant)).count();
    2 * awaited > people
}
