//! What an admin can do to a tournament. Each action is checked, and becomes entries for the journal.

mod add;
mod edit;
mod effect;
mod grading;
mod hosted;
mod make_up;
mod replay;

use std::collections::HashSet;

use rand::Rng;
use serde::{Deserialize, Serialize};
use turnstone_games::Games;
use turnstone_protocol::Fault;
use turnstone_protocol::names::BOT_PREFIX;
use turnstone_protocol::work::HOSTED_GRACE_MS;

use crate::errors::ActionError;
use crate::{
    Deadline, Download, Entry, Format, HandIn, IssuedToken, Override, Person, Phase, State, Status,
    TournamentConfig, TournamentState,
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
        /// Goes ahead even if most of the league's field is missing.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        force: bool,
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
        /// Plays all of the entrant's matches again, for its own score alone.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        all: bool,
        #[serde(default)]
        reason: String,
    },
    /// Each hand-in goes with its entrant's name. Their files, and the library's, must be in the store.
    Import {
        hand_ins: Vec<(String, HandIn)>,
        #[serde(default)]
        library: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        download: Option<Download>,
    },
    /// Accepts the computed grades of the named students who are held, or with `all` of everyone who is.
    Confirm {
        #[serde(default)]
        names: Vec<String>,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        all: bool,
    },
    /// Sets the total grade of a student, or of all of a team.
    Override {
        name: String,
        total: f64,
        reason: String,
    },
    /// Gives one entrant a later deadline for uploads.
    Extend {
        name: String,
        until: Deadline,
    },
    /// Takes the show of the knockout to a step, or with `None` makes all its results public.
    Show {
        #[serde(deserialize_with = "Option::deserialize")]
        step: Option<usize>,
    },
    // These have braces so that serde refuses an unknown key, such as a misspelt `dry_run`.
    Undo {},
    /// Has every match played again that met the built-in agents of another release.
    Regrade {},
    Delete {},
    /// Removes all that is personal, for good.
    Purge {},
    Edit {
        rules: Box<TournamentConfig>,
        people: Vec<Person>,
    },
}

/// An action as the admin API takes it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ActionRequest {
    #[serde(flatten)]
    pub action: Action,
    /// Only says what the action would do.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub dry_run: bool,
}

/// What an action depends on that is not in the journal.
pub struct Situation<'a> {
    /// For each entrant, whether it is connected and answers.
    pub connected: &'a [bool],
    /// The fixtures that are being played.
    pub running: &'a HashSet<usize>,
    pub games: &'a Games,
    /// Gives the built-in agents that play a game.
    pub bots: &'a dyn Fn(&str) -> Vec<String>,
    /// Milliseconds since 1970.
    pub time_ms: u64,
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
        config.check_late_penalty()?;
        let config = &config.to_stored();
        let baseline = |bot| Person { name: format!("{BOT_PREFIX}{bot}"), extra: Vec::new() };
        people.extend(config.baselines.iter().map(baseline));
        let empty = Self::new(config.clone());
        let (mut entrants, tokens) = empty.enter(people, bots)?;
        empty.enter_opponents(&mut entrants);
        let created =
            Entry::Created { rules: config.clone(), hosted_grace_ms: Some(HOSTED_GRACE_MS) };
        let entries = vec![created, Entry::Entered { entrants }];
        empty.after(&entries).check_size()?;
        Ok((entries, tokens))
    }

    /// Checks an action, and returns its entries. Nothing changes until they are applied.
    pub fn act(&self, action: Action, now: &Situation<'_>, rng: &mut dyn Rng) -> Changes {
        let entry = match action {
            _ if self.is_purged => return Err(ActionError::Purged),
            Action::Start { present } => {
                return Ok((self.start(present, now, rng)?, Vec::new()));
            }
            Action::Pause { .. } if self.state == State::Waiting => {
                return Err(ActionError::NotStarted);
            }
            Action::Pause { reason } => Entry::Paused { reason, by_server: false },
            Action::Add { people } => return self.add(people, now),
            Action::Reissue { names } => return self.reissue(&names),
            Action::Mark { name, status, reason } => {
                Entry::Marked { entrant: self.find(&name)?, status, reason }
            }
            Action::MakeUp { present, force } => self.make_up(present, force, now, rng)?,
            Action::Void { match_id, drop, reason } => self.void(&match_id, drop, reason, now)?,
            Action::Rematch { all: true, fault: Some(_), .. } => {
                return Err(ActionError::AllWithFault);
            }
            Action::Rematch { name, all: true, reason, .. } => {
                match self.appeal(&name, &reason, rng)? {
                    Some(entry) => entry,
                    None => return Ok(Default::default()),
                }
            }
            Action::Regrade {} => return Ok((vec![self.regrade()?], Vec::new())),
            Action::Confirm { names, all } => {
                return Ok((Vec::from_iter(self.confirm(&names, all)?), Vec::new()));
            }
            Action::Rematch { name, fault, reason, .. } => {
                self.rematch(&name, fault, &reason, now)?
            }
            Action::Import { hand_ins, library, download } => {
                let entries = self.import(hand_ins, library, download)?;
                self.after(&entries).check_size()?;
                return Ok((entries, Vec::new()));
            }
            Action::Extend { name, until } => self.extend(&name, until)?,
            Action::Undo {} => self.undo(now)?,
            Action::Show { step } => self.show(step)?,
            Action::Override { name, total, reason } => {
                self.override_grade(&name, Override { total, reason })?
            }
            Action::Purge {}
                if self.state != State::Finished
                    || self.playable_waiting().next().is_some()
                    || !now.running.is_empty() =>
            {
                return Err(ActionError::NotFinished);
            }
            Action::Purge {} => Entry::Purged,
            // A hosted tournament is scheduled only once its builds are done.
            Action::Edit { rules, .. } if self.has_begun() => {
                return self.edit_once_begun(&rules, now);
            }
            Action::Delete {} if self.has_begun() => {
                return Err(ActionError::AlreadyStarted);
            }
            Action::Edit { rules, people } => return self.edit(*rules, people, now),
            Action::Delete {} => Entry::Deleted,
        };
        self.check_same_release(&entry)?;
        Ok((vec![entry], Vec::new()))
    }

    fn start(
        &self,
        present: bool,
        now: &Situation<'_>,
        rng: &mut dyn Rng,
    ) -> Result<Vec<Entry>, ActionError> {
        let connected = now.connected;
        // In a hosted tournament, whoever has a program is there.
        let present = present && !self.rules.is_hosted();
        match self.state {
            _ if !self.programs.flagged.is_empty() => Ok(vec![Entry::Started { present }]),
            // The hand-ins are yet to come.
            State::Waiting if self.rules.upload_terms().is_some() => {
                self.check_references()?;
                self.open_deadline()
                    .map_or(Ok(()), |until| self.check_anyone_can_play(until, now.time_ms))?;
                Ok(vec![Entry::Started { present }])
            }
            // The first phase is scheduled once the builds are done.
            State::Waiting if self.rules.is_hosted() => {
                self.check_field(connected)?;
                Ok(vec![Entry::Started { present }])
            }
            State::Finished if !self.has_added_matches && self.waiting.is_empty() => {
                Err(ActionError::Finished)
            }
            State::Running | State::Paused | State::Finished if present => {
                Err(ActionError::AlreadyScheduled)
            }
            State::Running => Ok(Vec::new()),
            State::Paused | State::Finished => Ok(vec![Entry::Started { present }]),
            State::Waiting => {
                let tournament = Self { present_only: present, ..self.clone() };
                tournament.check_field(connected)?;
                Ok(vec![Entry::Started { present }, tournament.next_entry(connected, rng)])
            }
        }
    }

    /// Checks that the first graded phase has enough entrants, and the schedule not too many matches.
    pub fn check_field(&self, connected: &[bool]) -> Result<(), ActionError> {
        self.check_references()?;
        let first = self.rules.first_graded_phase();
        let Some(phase) = self.rules.phases.get(first) else { return Ok(()) };
        let needed = phase.min_entrants();
        let count = self.field(first, connected).len();
        if count < needed && self.rules.is_hosted() {
            return Err(ActionError::TooFewPrograms { needed, count });
        }
        if count < needed {
            return Err(ActionError::TooFewToStart {
                needed,
                count,
                present_only: self.present_only,
            });
        }
        self.check_size()
    }

    /// Refuses a tournament of too many matches, with advice that would bring it under the limit.
    fn check_size(&self) -> Result<(), ActionError> {
        let matches = self.scheduled();
        if matches <= MAX_MATCHES {
            return Ok(());
        }
        // At two seats every pair meets at least once, however low `games` is.
        let pairs = |phase: &Phase| {
            let entrants = self.entrants.len().min(phase.top.unwrap_or(usize::MAX));
            let is_round_robin = phase.format == Format::League && phase.seats() == 2;
            if is_round_robin { entrants * entrants.saturating_sub(1) / 2 } else { 0 }
        };
        let has_too_many_pairs = self.rules.phases.iter().map(pairs).sum::<usize>() > MAX_MATCHES;
        Err(ActionError::TooManyMatches { matches, max: MAX_MATCHES, has_too_many_pairs })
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
        let mut token_hashes = Vec::new();
        let mut tokens = Vec::new();
        for entrant in who {
            let (hash, issued) = self.entrants[entrant].issue_token();
            token_hashes.push((entrant, hash));
            tokens.extend(issued);
        }
        Ok((vec![Entry::Reissued { token_hashes }], tokens))
    }
}
