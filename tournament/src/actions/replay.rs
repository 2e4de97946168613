//! `void`, `rematch` and `undo`: the actions that take a result back, or have a match played again.

use std::collections::BTreeMap;

use turnstone_protocol::Fault;

use super::Situation;
use crate::errors::ActionError;
use crate::state::Before;
use crate::{Entry, Status, TournamentState};

impl TournamentState {
    pub(super) fn void(
        &self,
        match_id: &str,
        drop: bool,
        reason: String,
        now: &Situation<'_>,
    ) -> Result<Entry, ActionError> {
        if self.ladder.counts(match_id.trim()) {
            return Ok(Entry::LadderVoided { match_id: match_id.trim().to_owned(), reason });
        }
        let found = self.results().find(|(.., outcome)| outcome.match_id == match_id.trim());
        let (fixture, _, outcome) =
            found.ok_or_else(|| ActionError::NoSuchMatch(match_id.to_owned()))?;
        if now.running.contains(&fixture) {
            return Err(ActionError::BeingReplayed(outcome.match_id.clone()));
        }
        let matches = vec![(fixture, outcome.match_id.clone())];
        if drop {
            Ok(Entry::Voided { matches, again: false, reason })
        } else if self.waits(fixture) {
            Err(ActionError::AlreadyWaiting(1))
        } else {
            Ok(Entry::ReplayOrdered { matches, reason, by_server: false })
        }
    }

    pub(super) fn rematch(
        &self,
        name: &str,
        kind: Option<Fault>,
        reason: &str,
        now: &Situation<'_>,
    ) -> Result<Entry, ActionError> {
        let entrant = self.find(name)?;
        let mut matches = Vec::new();
        let mut causes: BTreeMap<String, usize> = BTreeMap::new();
        let mut already_waiting = 0;
        for (number, fixture, outcome) in self.results() {
            let Some(seat) = fixture.seat_of(entrant).filter(|_| self.counts(number, entrant))
            else {
                continue;
            };
            let seat = &outcome.seats[seat];
            let Some(fault) = seat.fault.filter(|&fault| kind.is_none_or(|kind| kind == fault))
            else {
                continue;
            };
            if self.waits(number) {
                already_waiting += 1;
                continue;
            }
            if now.running.contains(&number) {
                return Err(ActionError::BeingReplayed(outcome.match_id.clone()));
            }
            matches.push((number, outcome.match_id.clone()));
            let cause = if seat.absent { "absence".to_owned() } else { fault.to_string() };
            *causes.entry(cause).or_default() += 1;
        }
        let name = &self.entrants[entrant].name;
        if matches.is_empty() && already_waiting > 0 {
            return Err(ActionError::AlreadyWaiting(already_waiting));
        }
        if matches.is_empty() {
            return Err(ActionError::NothingToRematch { name: name.clone(), fault: kind });
        }
        let causes: Vec<String> =
            causes.iter().map(|(cause, count)| format!("{count} by {cause}")).collect();
        let reason = format!("{name} lost {}. {reason}", causes.join(", "));
        let reason = reason.trim_end_matches([' ', '.']).to_owned();
        Ok(Entry::ReplayOrdered { matches, reason, by_server: false })
    }

    /// Takes back the last action. If that took an entrant out, what it has forfeited since is played again.
    pub(super) fn undo(&self, now: &Situation<'_>) -> Result<Entry, ActionError> {
        let replays = match &self.check_undo()?.before {
            Before::FirstStart if !now.running.is_empty() => {
                return Err(ActionError::CannotUndoStart);
            }
            Before::Settings(rules, ..) if self.rules.is_anonymous() && !rules.is_anonymous() => {
                return Err(ActionError::UndoWouldShowNames);
            }
            Before::Status { entrant, status: Status::Active, absences }
                if self.entrants[*entrant].status != Status::Active =>
            {
                let is_new = |fixture: &usize| absences.binary_search(fixture).is_err();
                self.absences_of(*entrant)
                    .filter(|(fixture, _)| is_new(fixture) && !now.running.contains(fixture))
                    .map(|(fixture, outcome)| (fixture, outcome.match_id.clone()))
                    .collect()
            }
            _ => Vec::new(),
        };
        Ok(Entry::Undone { replays })
    }
}
