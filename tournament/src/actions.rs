//! What an admin can do to a tournament. Each action is checked, and becomes entries for the journal.

use rand::Rng;
use serde::{Deserialize, Serialize};
use turnstone_games::Games;
use turnstone_protocol::Fault;
use turnstone_protocol::names::BOT_PREFIX;

use crate::errors::{ActionError, describe_fault};
use crate::schedule::league;
use crate::state::Slot;
use crate::{
    Entry, IssuedToken, Person, Stage, State, Status, TournamentConfig, TournamentState, hash_token,
};

const MAX_MATCHES: usize = 1_000_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "snake_case", deny_unknown_fields)]
pub enum Action {
    Start {
        #[serde(default)]
        present: bool,
    },
    Pause {
        #[serde(default)]
        reason: String,
    },
    Add {
        people: Vec<Person>,
    },
    /// Issues new tokens to the named entrants, or to everyone if `names` is empty.
    Reissue {
        names: Vec<String>,
    },
    Mark {
        name: String,
        status: Status,
        #[serde(default)]
        reason: String,
    },
    MakeUp {
        #[serde(default)]
        present: bool,
    },
    Void {
        #[serde(rename = "match")]
        match_id: String,
        #[serde(default)]
        drop: bool,
        #[serde(default)]
        reason: String,
    },
    Rematch {
        name: String,
        fault: Option<Fault>,
        #[serde(default)]
        reason: String,
    },
}

/// The entries to store, and the tokens to show the admin.
type Changes = Result<(Vec<Entry>, Vec<IssuedToken>), ActionError>;

impl TournamentState {
    /// The first entries of a tournament.
    pub fn create(
        config: &TournamentConfig,
        mut people: Vec<Person>,
        games: &Games,
        bots: &dyn Fn(&str) -> Vec<String>,
    ) -> Changes {
        config.check(games, bots).map_err(|(_, error)| ActionError::Config(error))?;
        let baseline = |bot| Person { name: format!("{BOT_PREFIX}{bot}"), extra: Vec::new() };
        people.extend(config.baselines.iter().map(baseline));
        let (entered, tokens) = Self::new(config.clone()).enter(people, bots)?;
        Ok((vec![Entry::Created { rules: config.clone() }, entered], tokens))
    }

    /// Checks an action and returns its entries. `connected` says, for each entrant, whether it is connected.
    pub fn act(
        &self,
        action: Action,
        connected: &[bool],
        bots: &dyn Fn(&str) -> Vec<String>,
        rng: &mut dyn Rng,
    ) -> Changes {
        let entries = match action {
            Action::Start { present } => self.start(present, connected, rng)?,
            Action::Pause { .. } if self.state == State::Waiting => {
                return Err(ActionError::NotStarted);
            }
            Action::Pause { reason } => vec![Entry::Paused { reason }],
            Action::Add { people } => {
                return self.enter(people, bots).map(|(entry, tokens)| (vec![entry], tokens));
            }
            Action::Reissue { names } => return self.reissue(&names),
            Action::Mark { name, status, reason } => {
                vec![Entry::Marked { entrant: self.find(&name)?, status, reason }]
            }
            Action::MakeUp { present } => self.make_up(present, connected, rng)?,
            Action::Void { match_id, drop, reason } => {
                let found =
                    self.results().find(|(.., outcome)| outcome.match_id == match_id.trim());
                let (fixture, _, outcome) =
                    found.ok_or_else(|| ActionError::NoSuchMatch(match_id.clone()))?;
                vec![Entry::Voided {
                    matches: vec![(fixture, outcome.match_id.clone())],
                    again: !drop,
                    reason,
                }]
            }
            Action::Rematch { name, fault, reason } => vec![self.rematch(&name, fault, &reason)?],
        };
        Ok((entries, Vec::new()))
    }

    fn start(
        &self,
        present: bool,
        connected: &[bool],
        rng: &mut dyn Rng,
    ) -> Result<Vec<Entry>, ActionError> {
        match self.state {
            State::Finished => Err(ActionError::Finished),
            State::Running | State::Paused if present => Err(ActionError::AlreadyScheduled),
            State::Running => Ok(Vec::new()),
            State::Paused => Ok(vec![Entry::Started { present }]),
            State::Waiting => {
                let tournament = Self { present_only: present, ..self.clone() };
                tournament.check_field(connected)?;
                Ok(vec![Entry::Started { present }, tournament.next_entry(connected, rng)])
            }
        }
    }

    /// Checks that the first phase has enough entrants, and the schedule not too many matches.
    pub(crate) fn check_field(&self, connected: &[bool]) -> Result<(), ActionError> {
        let needed = self.rules.phases[0].min_entrants();
        let count = self.field(0, connected).len();
        if count < needed {
            return Err(ActionError::TooFewToStart {
                needed,
                count,
                present_only: self.present_only,
            });
        }
        let matches = self.scheduled();
        if matches > MAX_MATCHES {
            return Err(ActionError::TooManyMatches { matches, max: MAX_MATCHES });
        }
        Ok(())
    }

    fn reissue(&self, names: &[String]) -> Changes {
        let mut who = names.iter().map(|name| self.find(name)).collect::<Result<Vec<_>, _>>()?;
        if names.is_empty() {
            who.extend(0..self.entrants.len());
        }
        who.sort_unstable();
        who.dedup();
        who.retain(|&entrant| self.entrants[entrant].bot().is_none());
        if who.is_empty() {
            return Err(ActionError::BaselineHasNoToken);
        }
        let tokens: Vec<IssuedToken> =
            who.iter().map(|&entrant| self.entrants[entrant].issue_token()).collect();
        let token_hashes =
            who.into_iter().zip(tokens.iter().map(|issued| hash_token(&issued.token))).collect();
        Ok((vec![Entry::Reissued { token_hashes }], tokens))
    }

    fn rematch(&self, name: &str, kind: Option<Fault>, reason: &str) -> Result<Entry, ActionError> {
        let entrant = self.find(name)?;
        let mut matches = Vec::new();
        for (number, fixture, outcome) in self.results() {
            let seat = fixture.seats.iter().position(|&seated| seated == entrant);
            let fault = seat
                .filter(|_| fixture.only_for.is_none_or(|one| one == entrant))
                .and_then(|seat| outcome.seats[seat].fault);
            if fault.is_some() && (kind.is_none() || fault == kind) {
                matches.push((number, outcome.match_id.clone()));
            }
        }
        let name = &self.entrants[entrant].name;
        if matches.is_empty() {
            return Err(ActionError::NothingToRematch { name: name.clone(), fault: kind });
        }
        let kind = describe_fault(kind);
        let reason = format!("lost by {name} through {kind}. {reason}")
            .trim_end_matches([' ', '.'])
            .to_owned();
        Ok(Entry::Voided { matches, again: true, reason })
    }

    /// Schedules whoever has missed a league that was open to all.
    fn make_up(
        &self,
        present: bool,
        connected: &[bool],
        rng: &mut dyn Rng,
    ) -> Result<Vec<Entry>, ActionError> {
        let mut entries = Vec::new();
        for (phase, config) in self.rules.phases.iter().enumerate() {
            let Some(first) = self
                .stages_of(phase)
                .next()
                .filter(|stage| stage.round_games > 0 && config.top.is_none())
            else {
                continue;
            };
            let is_here = |entrant: usize| {
                !present || connected[entrant] || self.entrants[entrant].bot().is_some()
            };
            let able: Vec<usize> = (0..self.entrants.len())
                .filter(|&entrant| self.may_play(entrant, phase) && is_here(entrant))
                .collect();
            let is_in = self.in_phase(phase);
            let field: Vec<usize> =
                able.iter().copied().filter(|&entrant| !is_in[entrant]).collect();
            if field.is_empty() {
                continue;
            }
            if able.len() < config.seats() {
                return Err(ActionError::TooFewToMakeUp {
                    needed: config.seats(),
                    count: able.len(),
                });
            }
            let kept =
                self.fixtures.iter().zip(&self.slots).filter(|(fixture, slot)| {
                    fixture.phase == phase && !matches!(slot, Slot::Dropped)
                });
            let rounds = kept.map(|(fixture, _)| fixture.round + 1).max().unwrap_or(0);
            let stage = Stage { phase, field, round_games: first.round_games, ties: Vec::new() };
            let fixtures = league::make_up(config, &stage, &able, rounds * stage.round_games, rng);
            entries.push(Entry::Scheduled { stage, fixtures });
        }
        if entries.is_empty() {
            return Err(ActionError::NothingToMakeUp { present_only: present });
        }
        Ok(entries)
    }
}
