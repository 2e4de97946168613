//! What an admin can do to a tournament. Each action is checked, and becomes entries for the journal.

mod edit;
mod effect;
mod enrol;
mod grading;
mod hosted;
mod replay;

use std::collections::HashSet;

use rand::Rng;
use serde::{Deserialize, Serialize};
use turnstone_games::Games;
use turnstone_protocol::Fault;
use turnstone_protocol::names::BOT_PREFIX;
use turnstone_protocol::work::HOSTED_GRACE_MS;

use self::edit::{edit, edit_once_begun};
pub use self::effect::effect_of;
use self::enrol::add;
pub use self::enrol::lend_tokens;
pub(crate) use self::enrol::{enter, enter_opponents};
use self::grading::{confirm, override_grade};
use self::hosted::{appeal, extend, import};
use self::replay::{make_up, rematch, undo, void};
use crate::errors::ActionError;
use crate::{
    Deadline, Download, Entry, FixtureId, HandIn, IssuedToken, Override, Person, State, Status,
    TournamentConfig, TournamentState, play, show,
};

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
    #[serde(rename = "mark")]
    SetStatus {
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
    Delete {
        /// Goes ahead even if students have uploaded.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        yes: bool,
    },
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
    pub running: &'a HashSet<FixtureId>,
    pub games: &'a Games,
    /// Gives the built-in agents that play a game.
    pub bots: &'a dyn Fn(&str) -> Vec<String>,
    /// Milliseconds since 1970.
    pub time_ms: u64,
}

/// The entries to store, and the tokens to show the admin.
type Changes = Result<(Vec<Entry>, Vec<IssuedToken>), ActionError>;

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
    let empty = TournamentState::new(config.clone());
    let (mut entrants, tokens) = enter(&empty, people, bots)?;
    enter_opponents(&empty, &mut entrants);
    let created = Entry::Created { rules: config.clone(), hosted_grace_ms: Some(HOSTED_GRACE_MS) };
    let entries = vec![created, Entry::Entered { entrants }];
    play::check_size(&empty.after(&entries))?;
    Ok((entries, tokens))
}

/// Checks an action, and returns its entries. Nothing changes until they are applied.
pub fn act(
    tournament: &TournamentState,
    action: Action,
    now: &Situation<'_>,
    rng: &mut dyn Rng,
) -> Changes {
    let entry = match action {
        _ if tournament.is_purged => return Err(ActionError::Purged),
        Action::Start { present } => {
            return Ok((start(tournament, present, now, rng)?, Vec::new()));
        }
        Action::Pause { .. } if tournament.state == State::Waiting => {
            return Err(ActionError::NotStarted);
        }
        Action::Pause { reason } => Entry::Paused { reason, by_server: false },
        Action::Add { people } => return add(tournament, people, now),
        Action::Reissue { names } => return reissue(tournament, &names),
        Action::SetStatus { name, status, reason } => {
            Entry::Marked { entrant: tournament.entrants.find(&name)?, status, reason }
        }
        Action::MakeUp { present, force } => make_up(tournament, present, force, now, rng)?,
        Action::Void { match_id, drop, reason } => void(tournament, &match_id, drop, reason, now)?,
        Action::Rematch { all: true, fault: Some(_), .. } => {
            return Err(ActionError::AllWithFault);
        }
        Action::Rematch { name, all: true, reason, .. } => {
            match appeal(tournament, &name, &reason, rng)? {
                Some(entry) => entry,
                None => return Ok(Default::default()),
            }
        }
        Action::Regrade {} => return Ok((vec![play::regrade(tournament)?], Vec::new())),
        Action::Confirm { names, all } => {
            return Ok((Vec::from_iter(confirm(tournament, &names, all)?), Vec::new()));
        }
        Action::Rematch { name, fault, reason, .. } => {
            rematch(tournament, &name, fault, &reason, now)?
        }
        Action::Import { hand_ins, library, download } => {
            let entries = import(tournament, hand_ins, library, download)?;
            play::check_size(&tournament.after(&entries))?;
            return Ok((entries, Vec::new()));
        }
        Action::Extend { name, until } => extend(tournament, &name, until)?,
        Action::Undo {} => undo(tournament, now)?,
        Action::Show { step } => show::show_entry(tournament, step)?,
        Action::Override { name, total, reason } => {
            override_grade(tournament, &name, Override { total, reason })?
        }
        Action::Purge {}
            if tournament.state != State::Finished
                || tournament.playable_waiting().next().is_some()
                || !now.running.is_empty() =>
        {
            return Err(ActionError::NotFinished);
        }
        Action::Purge {} => Entry::Purged,
        // A hosted tournament is scheduled only once its builds are done.
        Action::Edit { rules, .. } if tournament.has_begun() => {
            return edit_once_begun(tournament, &rules, now);
        }
        Action::Delete { .. } if tournament.has_begun() => {
            return Err(ActionError::AlreadyStarted);
        }
        Action::Edit { rules, people } => return edit(tournament, *rules, people, now),
        Action::Delete { yes: false } if tournament.programs.upload_count() > 0 => {
            return Err(ActionError::WouldDeleteUploads(tournament.programs.upload_count()));
        }
        Action::Delete { .. } => Entry::Deleted,
    };
    play::check_same_release(tournament, &entry)?;
    Ok((vec![entry], Vec::new()))
}

fn start(
    tournament: &TournamentState,
    present: bool,
    now: &Situation<'_>,
    rng: &mut dyn Rng,
) -> Result<Vec<Entry>, ActionError> {
    let connected = now.connected;
    // In a hosted tournament, whoever has a program is there.
    let present = present && !tournament.config.is_hosted();
    match tournament.state {
        _ if !tournament.programs.flagged().is_empty() => Ok(vec![Entry::Started { present }]),
        // The hand-ins are yet to come.
        State::Waiting if tournament.config.upload_terms().is_some() => {
            play::check_references(tournament)?;
            tournament
                .open_deadline()
                .map_or(Ok(()), |until| tournament.check_anyone_can_play(until, now.time_ms))?;
            Ok(vec![Entry::Started { present }])
        }
        // The first phase is scheduled once the builds are done.
        State::Waiting if tournament.config.is_hosted() => {
            play::check_field(tournament, connected)?;
            Ok(vec![Entry::Started { present }])
        }
        State::Finished
            if !tournament.schedule.has_added_matches()
                && tournament.schedule.waiting().is_empty() =>
        {
            Err(ActionError::Finished)
        }
        State::Running | State::Paused | State::Finished if present => {
            Err(ActionError::AlreadyScheduled)
        }
        State::Running => Ok(Vec::new()),
        State::Paused | State::Finished => Ok(vec![Entry::Started { present }]),
        State::Waiting => {
            let tournament = tournament.after(&[Entry::Started { present }]);
            play::check_field(&tournament, connected)?;
            Ok(vec![Entry::Started { present }, play::next_entry(&tournament, connected, rng)])
        }
    }
}

fn reissue(tournament: &TournamentState, names: &[String]) -> Changes {
    let mut who =
        names.iter().map(|name| tournament.entrants.find(name)).collect::<Result<Vec<_>, _>>()?;
    if names.is_empty() {
        who.extend(tournament.entrants.ids());
    }
    who.sort_unstable();
    who.dedup();
    who.retain(|&entrant| tournament.entrants[entrant].bot().is_none());
    if who.is_empty() {
        return Err(ActionError::BaselineHasNoToken);
    }
    let mut token_hashes = Vec::new();
    let mut tokens = Vec::new();
    for entrant in who {
        let (hash, issued) = tournament.entrants[entrant].issue_token();
        token_hashes.push((entrant, hash));
        tokens.extend(issued);
    }
    Ok((vec![Entry::Reissued { token_hashes }], tokens))
}
