//! The roll call: who is here, who is only away, and who is absent and so forfeits.

use tokio::time::Instant;
use turnstone_tournament::{Dispatcher, Presence, Status, TournamentState};

use crate::hub::LobbySnapshot;

#[derive(Default)]
pub(super) struct AbsenceTracker {
    /// By entrant: since when it has been away.
    away: Vec<Option<Instant>>,
    /// By entrant: how many matches it is in.
    pub(super) playing: Vec<usize>,
    /// Set while nobody is connected. That is more likely the server's network than a whole class at fault.
    pub(super) is_deserted: bool,
}

impl AbsenceTracker {
    /// Everyone gets the whole of `absent_ms` again.
    pub(super) fn reset(&mut self) {
        self.away.clear();
    }

    pub(super) fn is_absent(&self, entrant: usize, ledger: &TournamentState) -> bool {
        let patience = ledger.rules.patience(ledger.phase().unwrap_or(0));
        let since = self.away.get(entrant).copied().flatten();
        ledger.entrants[entrant].status != Status::Active
            || since.is_some_and(|since| since.elapsed() >= patience)
    }

    pub(super) fn call(
        &mut self,
        ledger: &TournamentState,
        dispatcher: &Dispatcher,
        attendance: &LobbySnapshot<'_>,
    ) -> Vec<Presence> {
        let (count, now) = (ledger.entrants.len(), Instant::now());
        self.away.resize(count, None);
        self.playing.resize(count, 0);
        let is_person = |&entrant: &usize| {
            ledger.entrants[entrant].bot().is_none()
                && ledger.entrants[entrant].status == Status::Active
        };
        self.is_deserted = !attendance.connected.contains(&true) && {
            let field = ledger
                .stages
                .last()
                .map_or(&[][..], |stage| &stage.field)
                .iter()
                .copied()
                .filter(is_person);
            2 * (0..count).filter(is_person).filter(|&entrant| dispatcher.awaits(entrant)).count()
                > field.count()
        };
        let presence = |entrant: usize| {
            let is_baseline = ledger.entrants[entrant].bot().is_some();
            let is_away =
                is_person(&entrant) && !self.is_deserted && !attendance.connected[entrant];
            self.away[entrant] = self.away[entrant].or(Some(now)).filter(|_| is_away);
            if self.is_absent(entrant, ledger) {
                Presence::Absent
            } else if is_baseline {
                Presence::Expected(ledger.rules.connections().saturating_sub(self.playing[entrant]))
            } else {
                Presence::Expected(attendance.free[entrant])
            }
        };
        (0..count).map(presence).collect()
    }

    /// When the next entrant becomes absent, of those that were not at `called`.
    pub(super) fn next_absence(
        &self,
        ledger: &TournamentState,
        called: Instant,
    ) -> Option<Instant> {
        let patience = ledger.rules.patience(ledger.phase().unwrap_or(0));
        self.away.iter().flatten().map(|&since| since + patience).filter(|&at| at > called).min()
    }
}
