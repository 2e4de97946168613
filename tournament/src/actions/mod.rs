//! What the staff can do to a tournament. Each action is checked, and becomes entries for the journal.
//!
//! An action takes three files at most:
//!
//! 1. Here, a variant of [`Action`] and its arm in [`act`]. The variant is both the command and the admin API's request.
//! 2. In `state/journal.rs`, the entry that it stores, with its line in the log and its undo.
//! 3. In `state/mod.rs` or one of the state's parts, any new field that the entry changes.

mod changes;
mod edit;
mod effect;
mod grades;
mod replay;
mod rights;
mod roster;
mod teams;

use std::collections::{BTreeSet, HashSet};
use std::ops::Not;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use rand::Rng;
use serde::{Deserialize, Serialize};
use turnstone_games::Games;
use turnstone_protocol::{Fault, counted};

pub use self::effect::effect_of;
pub use self::grades::GivenMark;
pub use self::rights::{ASSISTANTS_ACTIONS, check_assistant_may};
pub use self::roster::{create, lend_tokens};
use self::teams::Destination;
use crate::errors::{ActionError, refuse, require};
use crate::state::late;
use crate::{
    Deadline, Download, Due, Entrant, Entry, FixtureId, HandIn, IssuedToken, Lateness, Override,
    Person, State, Status, SubmitTime, TournamentConfig, TournamentState, play, show,
};

/// An action of the staff's. Each variant is a subcommand of `turnstone tournament`, and its comments are
/// the help. The command line adds the tournament's `NAME` and `--dry-run`, and spells an `ENTRANT` or a
/// `STUDENT` as a roster would. A variant with `skip` has its command in the `cli` crate, which reads its files.
#[derive(Clone, Debug, Serialize, Deserialize, clap::Subcommand)]
#[serde(tag = "action", rename_all = "snake_case", deny_unknown_fields)]
pub enum Action {
    /// Start it, or continue after a pause
    Start {
        /// Schedule only the entrants that are connected; `make-up` adds the rest
        #[arg(long)]
        #[serde(default)]
        present: bool,
    },
    /// Start no more matches. A finished tournament then lets all its agents in again
    Pause {
        /// For the log
        #[arg(long, default_value = "", hide_default_value = true)]
        #[serde(default)]
        reason: String,
    },
    /// Print new tokens. The old ones stop working at once
    Reissue {
        /// Their names
        #[arg(value_name = "ENTRANT", required_unless_present = "all", conflicts_with = "all")]
        names: Vec<String>,
        /// For every entrant
        #[arg(long)]
        #[serde(skip)] // The API gives an empty list of names instead.
        all: bool,
    },
    /// Schedule the entrants that a league began without. Each match waits for its opponents
    MakeUp {
        /// Only those that are connected, against those that are
        #[arg(long)]
        #[serde(default)]
        present: bool,
        /// Even if most of those who played the league are not connected
        #[arg(long)]
        #[serde(default, skip_serializing_if = "Not::not")]
        force: bool,
    },
    /// Play a match again. Its result stands until then
    Void {
        /// The match's id
        #[arg(value_name = "MATCH")]
        #[serde(rename = "match")]
        match_id: String,
        /// Take it out of the standings now, and do not play it again
        #[arg(long)]
        #[serde(default)]
        drop: bool,
        /// For the log
        #[arg(long, default_value = "", hide_default_value = true)]
        #[serde(default)]
        reason: String,
    },
    /// Play again the matches that an entrant lost by a fault or by absence. They stand until then
    Rematch {
        /// A name as `status` lists it, an id or an e-mail address
        #[arg(value_name = "ENTRANT")]
        name: String,
        /// Only those with this fault; absence is `disconnected`
        #[arg(long, value_parser = fault_parser())]
        fault: Option<Fault>,
        /// In a hosted tournament, an appeal: play all its matches again, for its own score alone
        #[arg(long, conflicts_with = "fault")]
        #[serde(default, skip_serializing_if = "Not::not")]
        all: bool,
        /// For the log
        #[arg(long, default_value = "", hide_default_value = true)]
        #[serde(default)]
        reason: String,
    },
    /// Build failed submissions again, as after a library has been installed
    Rebuild {
        /// Names, ids or e-mail addresses [default: everyone]
        #[arg(value_name = "STUDENT")]
        #[serde(default)]
        names: Vec<String>,
        /// From now on, use the versions of the languages that the workers have now
        #[arg(long)]
        #[serde(default)]
        new_versions: bool,
    },
    /// Give one entrant a later `due`, and if need be a later deadline for uploads
    Extend {
        /// A name, an id or an e-mail address
        #[arg(value_name = "ENTRANT")]
        name: String,
        /// With its offset from UTC, as in 2027-03-03T23:59:00-06:00
        #[arg(long, value_name = "TIME")]
        until: Deadline,
    },
    /// Move a student into a team, or out of one. Those who stay behind get a new token
    #[command(group = clap::ArgGroup::new("where").required(true).args(["join", "new", "leave"]))]
    Team {
        /// A name, an id or an e-mail address
        #[arg(value_name = "STUDENT")]
        name: String,
        /// Join this team, or this student, and share its submissions and results
        #[arg(long, value_name = "ENTRANT")]
        join: Option<String>,
        /// Start a team with this name
        #[arg(long, value_name = "TEAM")]
        new: Option<String>,
        /// Play alone
        #[arg(long)]
        #[serde(default, skip_serializing_if = "Not::not")]
        leave: bool,
    },
    /// Set a student's total grade, or the points of one line of the rubric. A team's name sets them for all of it
    #[command(group = clap::ArgGroup::new("value").required(true).args(["total", "points", "clear"]))]
    Override {
        /// A name, an id or an e-mail address
        #[arg(value_name = "ENTRANT")]
        name: String,
        /// The total, from which no late penalty is taken
        #[arg(long, value_name = "N", requires = "reason", conflicts_with = "line")]
        total: Option<f64>,
        /// The name of a line of the rubric
        #[arg(long, value_name = "LINE")]
        line: Option<String>,
        /// The points for that line
        #[arg(long, value_name = "N", requires = "line")]
        points: Option<f64>,
        /// Remove the points that the staff gave on that line
        #[arg(long, requires = "line")]
        #[serde(default, skip_serializing_if = "Not::not")]
        clear: bool,
        /// For the log, and for the student's feedback. Only a manual line can do without
        #[arg(long, visible_alias = "comment", value_name = "TEXT")]
        #[serde(alias = "comment")]
        reason: Option<String>,
    },
    /// Accept the computed grades of students who are held
    Confirm {
        /// Names, ids or e-mail addresses
        #[arg(value_name = "STUDENT", required_unless_present = "all", conflicts_with = "all")]
        #[serde(default)]
        names: Vec<String>,
        /// Of everyone who is held
        #[arg(long)]
        #[serde(default, skip_serializing_if = "Not::not")]
        all: bool,
    },
    /// Hold back the knockout's results as far as a step of its show, or make them all public
    Show {
        /// At 0 every result is held back
        #[arg(long, value_name = "N", required_unless_present = "all", conflicts_with = "all")]
        #[serde(deserialize_with = "Option::deserialize")]
        step: Option<usize>,
        /// Make every result public
        #[arg(long)]
        #[serde(skip)] // The API gives a `step` of `null` instead.
        all: bool,
    },
    // Those with no fields have braces so that serde refuses an unknown key, such as a misspelt `dry_run`.
    /// After an upgrade, play every match again that met the built-in agents of an earlier release
    Regrade {},
    /// Take back the last action that has not been taken back
    Undo {},
    /// Before the start, delete it. Its tokens stop working, and its name is free again
    Delete {
        /// Even if students have uploaded
        #[arg(long)]
        #[serde(default, skip_serializing_if = "Not::not")]
        yes: bool,
    },
    /// Remove its submissions, logs, names and personal columns for good. Its records stay, under aliases
    Purge {
        /// Go ahead, though `undo` cannot take it back
        #[arg(long)]
        #[serde(skip)] // Only the command line asks for this.
        yes: bool,
    },
    #[command(skip)]
    Add { people: Vec<Person> },
    #[command(skip)]
    Marks {
        marks: Vec<GivenMark>,
        /// Whether they may change manual scores that have been given, and are still valid.
        #[serde(default, skip_serializing_if = "Not::not")]
        replace: bool,
    },
    #[command(skip)]
    Edit {
        rules: Box<TournamentConfig>,
        /// With nobody, the students stay as they are.
        #[serde(default)]
        people: Vec<Person>,
        /// Opens uploads again, and voids the graded matches that were played after they closed.
        #[serde(default, skip_serializing_if = "Not::not")]
        reopen: bool,
    },
    #[command(skip)]
    #[serde(rename = "mark")]
    SetStatus {
        name: String,
        status: Status,
        #[serde(default)]
        reason: String,
    },
    /// Each submission goes with its entrant's name. Their files, and the library's, must be in the store.
    #[command(skip)]
    Import {
        hand_ins: Vec<(String, HandIn)>,
        #[serde(default)]
        library: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        download: Option<Download>,
        /// Lifts any lateness. Otherwise a submission with no late flag and no time is as late as the one that it replaces.
        #[serde(default, skip_serializing_if = "Not::not")]
        on_time: bool,
    },
}

fn fault_parser() -> impl TypedValueParser<Value = Fault> {
    let names = ["init_timeout", "turn_timeout", "illegal_move", "disconnected", "left"];
    PossibleValuesParser::new(names).try_map(|name| serde_json::from_value::<Fault>(name.into()))
}

impl Action {
    /// Whether it is meant to have matches played. With no server, its command then plays them.
    pub fn orders_play(&self) -> bool {
        use Action::{MakeUp, Regrade, Rematch, Start, Void};
        matches!(
            self,
            Start { .. } | MakeUp { .. } | Void { drop: false, .. } | Rematch { .. } | Regrade {}
        )
    }

    /// The same for builds.
    pub fn orders_builds(&self) -> bool {
        matches!(self, Self::Rebuild { .. })
    }

    /// Whether it removes the tournament, or all that is personal in it.
    pub fn erases(&self) -> bool {
        matches!(self, Self::Delete { .. } | Self::Purge { .. })
    }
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
/// The entries to store. There are none if the action would change nothing.
type Entries = Result<Vec<Entry>, ActionError>;

const NOT_STARTED: &str = "it has not started";
const NO_TOKEN: &str = "a baseline has no token";

/// Checks an action, and returns its entries. Nothing changes until they are applied.
pub fn act(
    tournament: &TournamentState,
    action: Action,
    now: &Situation<'_>,
    rng: &mut dyn Rng,
) -> Changes {
    require!(!tournament.is_purged, "it has been purged, so it can only be read");
    let entries = match action {
        Action::Start { present } => start(tournament, present, now, rng)?,
        Action::Pause { reason } => {
            require!(tournament.state != State::Waiting, "{NOT_STARTED}");
            vec![Entry::Paused { reason, by_server: false }]
        }
        Action::Reissue { names, .. } => return roster::reissue(tournament, &names),
        Action::MakeUp { present, force } => replay::make_up(tournament, present, force, now, rng)?,
        Action::Void { match_id, drop, reason } => {
            replay::void(tournament, &match_id, drop, reason, now)?
        }
        Action::Rematch { name, fault, all: false, reason } => {
            replay::rematch(tournament, &name, fault, &reason, now)?
        }
        Action::Rematch { name, fault, all: true, reason } => {
            require!(fault.is_none(), "--all plays every match again, so it takes no --fault");
            replay::appeal(tournament, &name, &reason, rng)?
        }
        Action::Rebuild { names, new_versions } => rebuild(tournament, &names, new_versions)?,
        Action::Extend { name, until } => extend(tournament, &name, until)?,
        Action::Override {
            name,
            total: Some(total),
            line: None,
            points: None,
            clear: false,
            reason,
        } => {
            let grade = Override { total, reason: reason.unwrap_or_default() };
            grades::override_total(tournament, &name, grade)?
        }
        Action::Override { name, total: None, line: Some(line), points, clear, reason }
            if points.is_some() != clear =>
        {
            let mark = GivenMark { name, is_member: false, line, points, comment: reason };
            grades::set_marks(tournament, &[mark], true)?
        }
        Action::Override { .. } => {
            refuse!("give a `total`, or else a `line` with its `points` or with `clear`")
        }
        Action::Marks { marks, replace } => grades::set_marks(tournament, &marks, replace)?,
        Action::Confirm { names, all } => grades::confirm(tournament, &names, all)?,
        Action::Show { step, .. } => vec![show::show_entry(tournament, step)?],
        // This is the one way to get past the check of releases below.
        Action::Regrade {} => return Ok((vec![play::regrade(tournament)?], Vec::new())),
        Action::Undo {} => replay::undo(tournament, now)?,
        Action::Delete { yes } => {
            let uploads = tournament.programs.upload_count();
            require!(
                !tournament.has_begun(),
                "it has started, so it can no longer be deleted; `purge` is for one that has finished"
            );
            require!(
                yes || uploads == 0,
                "{} by students would be deleted with it, and they may have no other copy; to go ahead, give --yes",
                counted(uploads, "upload")
            );
            vec![Entry::Deleted]
        }
        Action::Purge { .. } => {
            let is_idle = tournament.playable_waiting().next().is_none() && now.running.is_empty();
            require!(
                tournament.state == State::Finished && is_idle,
                "only a tournament that has finished, and has no match waiting, can be purged"
            );
            vec![Entry::Purged]
        }
        Action::Add { people } => return roster::add(tournament, people, now),
        Action::Edit { rules, people, reopen } if tournament.has_begun() || people.is_empty() => {
            edit::edit_settings(tournament, &rules, reopen, now)?
        }
        Action::Edit { rules, people, .. } => {
            return edit::edit_with_roster(tournament, *rules, people, now);
        }
        Action::Team { name, join, new, leave } => {
            let destination = match (join, new, leave) {
                (Some(team), None, false) => Destination::Join(team),
                (None, Some(team), false) => Destination::NewTeam(team.trim().to_owned()),
                (None, None, true) => Destination::Alone,
                _ => refuse!("give just one of `join`, `new` and `leave`"),
            };
            return teams::change_team(tournament, &name, destination);
        }
        Action::SetStatus { name, status, reason } => {
            let (entrant, member) = tournament.entrants.find_student(&name)?;
            let student = tournament.entrants.holder(entrant, member);
            if status == Status::Withdrawn && student.member.is_some() {
                return teams::withdraw_member(tournament, student, reason);
            }
            vec![Entry::Marked { entrant, status, reason }]
        }
        Action::Import { hand_ins, library, download, on_time } => {
            import(tournament, hand_ins, library, download, on_time, now)?
        }
    };
    entries.iter().try_for_each(|entry| play::check_same_release(tournament, entry))?;
    Ok((entries, Vec::new()))
}

fn start(
    tournament: &TournamentState,
    present: bool,
    now: &Situation<'_>,
    rng: &mut dyn Rng,
) -> Entries {
    let TournamentState { config, schedule, .. } = tournament;
    // In a hosted tournament, whoever has a program is there.
    let present = present && !config.is_hosted();
    let mut entries = vec![Entry::Started { present }];
    match tournament.state {
        _ if !tournament.programs.flagged().is_empty() => {}
        // The submissions are yet to come.
        State::Waiting if config.upload_terms().is_some() => {
            play::check_references(tournament)?;
            if let Some(until) = tournament.open_deadline() {
                tournament.check_anyone_can_play(until, now.time_ms)?;
            }
        }
        // The first phase is scheduled once the builds are done.
        State::Waiting if config.is_hosted() => play::check_field(tournament, now.connected)?,
        State::Waiting => {
            let started = tournament.after(&entries);
            play::check_field(&started, now.connected)?;
            entries.push(play::next_entry(&started, now.connected, rng));
        }
        State::Finished if !schedule.has_added_matches() && schedule.waiting().is_empty() => {
            refuse!("it has finished; `make-up`, `rematch` and `void` can add matches")
        }
        _ if present => refuse!("it is already scheduled, so --present comes too late"),
        State::Running => entries.clear(),
        State::Paused | State::Finished => {}
    }
    Ok(entries)
}

/// A submission that the entrant has already changes nothing, unless a download has new late flags for it.
fn import(
    tournament: &TournamentState,
    named: Vec<(String, HandIn)>,
    library: Option<String>,
    download: Option<Download>,
    on_time: bool,
    now: &Situation<'_>,
) -> Entries {
    let TournamentState { config, programs, .. } = tournament;
    config.check_is_hosted("`import`")?;
    let library = library.filter(|new| programs.library() != Some(new));
    require!(
        library.is_none() || !tournament.has_grading_begun(),
        "it has started its graded phases, so its `library` can no longer change"
    );
    if let Some(download) = &download {
        require!(!on_time, "a download says itself who was late; --on-time is for one --entrant");
        config.rubric().check_late_penalty(download.lateness)?;
    }
    let mut seen = HashSet::new();
    let mut hand_ins = Vec::new();
    for (name, mut submission) in named {
        // A download that is imported again may have a submission of a team that has broken up since.
        let exact = tournament.entrants.named(&name).filter(|_| download.is_some());
        let entrant = exact.map_or_else(|| tournament.entrants.find(&name), Ok)?;
        require!(
            !tournament.is_built_in(entrant),
            "{name} is a built-in agent, so it takes no submission"
        );
        require!(seen.insert(entrant), "there are two submissions for {name}");
        if on_time {
            (submission.is_late, submission.submitted) = (false, None);
        }
        if let (None, Some(time @ SubmitTime::Utc(ms))) = (&download, submission.submitted) {
            require!(
                ms <= now.time_ms,
                "the submission of {name} cannot have been made at {time}, which is in the future"
            );
        }
        if download.is_none() && submission.submitted.is_some() && !submission.is_late {
            config.rubric().check_late_penalty(Lateness::Times)?;
        }
        require!(
            !submission.is_late
                || submission.submitted.is_some()
                || !config.rubric().counts_late_days(),
            "`late_percent_per_day` needs to know how late {name} is; give the time with --submitted, in place of --late"
        );
        let versions = programs.versions(entrant);
        let known = match &download {
            Some(_) => programs.first_import_of(entrant, &submission.content),
            None => versions.len().checked_sub(1),
        };
        let known = known.map(|place| &versions[place].hand_in);
        let late_version =
            late::penalised_version(tournament, entrant).filter(|_| download.is_none());
        let says_nothing = !on_time && !submission.is_late && submission.submitted.is_none();
        if let Some(late) = late_version.filter(|_| says_nothing && known != Some(&submission)) {
            (submission.is_late, submission.submitted) = (late.hand_in.is_late, late.submitted());
        }
        // An upload's time is not in its `HandIn`, so the same files may still lift a penalty.
        if known != Some(&submission) || (on_time && late_version.is_some()) {
            hand_ins.push((entrant, submission));
        }
    }
    let is_new = !hand_ins.is_empty()
        || library.is_some()
        || download.as_ref().is_some_and(|new| programs.downloads().get(&new.name) != Some(new));
    let entries = Vec::from_iter(is_new.then_some(Entry::Imported { hand_ins, library, download }));
    play::check_size(&tournament.after(&entries))?;
    Ok(entries)
}

fn rebuild(tournament: &TournamentState, names: &[String], new_versions: bool) -> Entries {
    tournament.config.check_is_hosted("`rebuild`")?;
    let named = tournament.entrants.find_all(names)?;
    let mut hashes = BTreeSet::new();
    for (id, Entrant { name, .. }) in tournament.entrants.with_ids() {
        let failed: Vec<&str> = tournament.programs.failed_builds(id).collect();
        require!(
            !failed.is_empty() || !named.contains(&id),
            "{name} has no build that failed; `submissions` gives each one's state"
        );
        if named.contains(&id) || (named.is_empty() && tournament.is_active(id)) {
            hashes.extend(failed);
        }
    }
    require!(
        !hashes.is_empty() || new_versions,
        "no build has failed, so there is nothing to rebuild"
    );
    let versions = hashes.into_iter().map(str::to_owned).collect();
    Ok(vec![Entry::RebuildOrdered { versions, new_versions }])
}

fn extend(tournament: &TournamentState, name: &str, until: Deadline) -> Entries {
    let config = &tournament.config;
    let deadlines = [config.due.map(Due::deadline), config.upload_terms().map(|terms| terms.until)];
    let Some(usual) = deadlines.into_iter().flatten().min() else {
        refuse!("there is no deadline to extend, as its file has no `due` and no `uploads_until`")
    };
    let entrant = tournament.entrants.find(name)?;
    require!(tournament.is_student(entrant), "{NO_TOKEN}");
    require!(until > usual, "an extension must end after the class's deadline, which is {usual}");
    require!(
        config.upload_terms().is_some() || !tournament.programs.is_late_by_mark_alone(entrant),
        "the submission of {name} is marked late, and has no time to compare; to lift the penalty, `import --entrant` it again with --on-time"
    );
    Ok(vec![Entry::Extended { entrant, until }])
}
