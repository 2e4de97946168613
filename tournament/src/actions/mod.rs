//! What the staff can do to a tournament. Each action is checked, and becomes entries for the journal.
//!
//! Most actions take these steps, which `docs/architecture.md` describes in full:
//!
//! 1. Here, a variant of [`Action`] and its arms in [`act`] and `consequence`. The variant is both the command and the admin API's request.
//! 2. In `state/journal.rs`, the entry that it stores, with its line in the log and its undo.
//! 3. In `state/mod.rs` or one of the state's parts, any new field that the entry changes.

mod changes;
mod edit;
mod effect;
mod erase;
mod grades;
mod replay;
mod rights;
mod roster;
mod task;
mod teams;

use std::collections::{BTreeSet, HashSet};
use std::ops::Not;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use rand::Rng;
use serde::{Deserialize, Serialize};
use turnstone_games::Games;
use turnstone_protocol::Fault;

pub use self::effect::effect_of;
pub use self::erase::preview_early_purge;
pub use self::grades::GivenScore;
pub use self::rights::{ASSISTANTS_ACTIONS, check_assistant_may};
pub use self::roster::{create, lend_tokens};
pub use self::task::Task;
use self::teams::Destination;
use crate::errors::{ActionError, refuse, require};
use crate::state::late;
use crate::{
    Deadline, Download, Due, Entrant, Entry, FixtureId, IssuedToken, Lateness, Override, Person,
    ReceivedSubmission, State, Status, SubmitTime, TournamentConfig, TournamentState, play, show,
};

/// An action of the staff's. Each variant is a subcommand of `turnstone tournament`, and its comments are
/// the help. The command line adds the tournament's `NAME` and `--dry-run`, and spells an `ENTRANT` or a
/// `STUDENT` as a roster would. A variant with `skip` has its command in the `cli` crate, which reads its files.
#[derive(Clone, Debug, Serialize, Deserialize, clap::Subcommand)]
#[serde(tag = "action", rename_all = "snake_case", deny_unknown_fields)]
pub enum Action {
    /// Start a tournament, or resume it after a pause
    #[command(display_order = Task::Play.order())]
    Start {
        /// Schedule only the entrants that are connected now. `make-up` adds the others later
        #[arg(long)]
        #[serde(default)]
        present: bool,
    },
    /// Stop starting new matches
    ///
    /// Matches that are being played finish first. `start` resumes the tournament. Pausing a
    /// finished tournament lets all its agents connect again.
    #[command(display_order = Task::Play.order())]
    Pause {
        /// The reason, which is recorded in the tournament's log
        #[arg(long, default_value = "", hide_default_value = true)]
        #[serde(default)]
        reason: String,
    },
    /// Replace students' tokens, and print the new ones
    ///
    /// The old tokens stop working at once.
    #[command(display_order = Task::Students.order())]
    Reissue {
        /// The students or teams, each given by name, id or e-mail address
        #[arg(value_name = "ENTRANT", required_unless_present = "all", conflicts_with = "all")]
        names: Vec<String>,
        /// Replace the token of every student and team
        #[arg(long)]
        #[serde(skip)] // The API gives an empty list of names instead.
        all: bool,
    },
    /// Schedule matches for entrants who missed the start of a league
    ///
    /// Each match waits until its opponents are connected. For matches that an entrant lost by a
    /// fault or by absence, use `rematch`.
    #[command(display_order = Task::Play.order())]
    MakeUp {
        /// Schedule only the entrants that are connected, and only against connected opponents
        #[arg(long)]
        #[serde(default)]
        present: bool,
        /// With --present, continue even if most of the entrants who played the league are not
        /// connected
        #[arg(long)]
        #[serde(default, skip_serializing_if = "Not::not")]
        force: bool,
    },
    /// Play one match again, or drop it from the standings
    ///
    /// The old result counts until the new match has been played. For several matches of one
    /// student, use `rematch`.
    #[command(display_order = Task::Appeals.order())]
    Void {
        /// The match's id, which is at the end of its replay's URL
        #[arg(value_name = "MATCH")]
        #[serde(rename = "match")]
        match_id: String,
        /// Remove the match from the standings now, and do not play it again
        #[arg(long)]
        #[serde(default)]
        drop: bool,
        /// The reason, which is recorded in the tournament's log
        #[arg(long, default_value = "", hide_default_value = true)]
        #[serde(default)]
        reason: String,
    },
    /// Play one student's or team's matches again
    ///
    /// By default, this applies to the matches that the entrant lost by a fault or by absence. The
    /// old results count until the new matches have been played. For a single match, use `void`.
    /// For the whole class after an upgrade, use `regrade`.
    #[command(display_order = Task::Appeals.order())]
    Rematch {
        /// The student or team, given by name (as `status` lists it), id or e-mail address
        #[arg(value_name = "ENTRANT")]
        name: String,
        /// Only the matches with this fault are played again. Absence counts as `disconnected`
        /// [default: any fault]
        #[arg(long, value_parser = fault_parser())]
        fault: Option<Fault>,
        /// For an appeal in a hosted tournament, play all the entrant's matches again. No other
        /// entrant's score changes
        #[arg(long, conflicts_with = "fault")]
        #[serde(default, skip_serializing_if = "Not::not")]
        all: bool,
        /// The reason, which is recorded in the tournament's log
        #[arg(long, default_value = "", hide_default_value = true)]
        #[serde(default)]
        reason: String,
    },
    /// Build failed submissions again
    ///
    /// Use this after you install a library that the submissions need. To play matches again, use
    /// `rematch`.
    #[command(display_order = Task::Submissions.order())]
    Rebuild {
        /// The students, each given by name, id or e-mail address [default: everyone whose build
        /// failed]
        #[arg(value_name = "STUDENT")]
        #[serde(default)]
        names: Vec<String>,
        /// Accept the versions of the compilers and interpreters that the workers have now, and use
        /// them from now on
        #[arg(long)]
        #[serde(default)]
        new_versions: bool,
    },
    /// Give one student or team an extension
    ///
    /// This moves the entrant's `due` time, and also the entrant's deadline for uploads if that is
    /// earlier. To reopen uploads for the whole class, use `edit --reopen`.
    #[command(display_order = Task::Students.order())]
    Extend {
        /// A name, an id or an e-mail address
        #[arg(value_name = "ENTRANT")]
        name: String,
        /// The new deadline, with its offset from UTC, such as 2027-03-03T23:59:00-06:00
        #[arg(long, value_name = "TIME")]
        until: Deadline,
    },
    /// Move a student into a team, or out of one
    ///
    /// The members who stay in the old team get a new token.
    #[command(group = clap::ArgGroup::new("where").required(true).args(["join", "new", "leave"]))]
    #[command(display_order = Task::Students.order())]
    Team {
        /// A name, an id or an e-mail address
        #[arg(value_name = "STUDENT")]
        name: String,
        /// Move the student to this team, or team up with this other student. The student then
        /// shares that entrant's submissions and results
        #[arg(long, value_name = "ENTRANT")]
        join: Option<String>,
        /// Move the student to a new team with this name
        #[arg(long, value_name = "TEAM")]
        new: Option<String>,
        /// Take the student out of the team, to play alone
        #[arg(long)]
        #[serde(default, skip_serializing_if = "Not::not")]
        leave: bool,
    },
    /// Set one student's total, or the points for one rubric line
    ///
    /// A team's name sets the points for every member. To enter scores for the whole class from a
    /// spreadsheet, use `manual-scores`. To accept a held grade as it was computed, use `confirm`.
    #[command(group = clap::ArgGroup::new("value").required(true).args(["total", "points", "clear"]))]
    #[command(display_order = Task::Grade.order())]
    Override {
        /// A name, an id or an e-mail address
        #[arg(value_name = "ENTRANT")]
        name: String,
        /// The new total. No late penalty is deducted from it
        #[arg(long, value_name = "N", requires = "reason", conflicts_with = "line")]
        total: Option<f64>,
        /// The name of the rubric line to change
        #[arg(long, value_name = "LINE")]
        line: Option<String>,
        /// The new points for --line
        #[arg(long, value_name = "N", requires = "line")]
        points: Option<f64>,
        /// Remove the points that the staff entered for --line
        #[arg(long, requires = "line")]
        #[serde(default, skip_serializing_if = "Not::not")]
        clear: bool,
        /// The reason, which appears in the log and in the student's feedback. It is required,
        /// except for a manual line
        #[arg(long, visible_alias = "comment", value_name = "TEXT")]
        #[serde(alias = "comment")]
        reason: Option<String>,
    },
    /// Accept the computed grades of students who are held for review
    ///
    /// To give a different grade, use `override`.
    #[command(display_order = Task::Grade.order())]
    Confirm {
        /// The students, each given by name, id or e-mail address
        #[arg(value_name = "STUDENT", required_unless_present = "all", conflicts_with = "all")]
        #[serde(default)]
        names: Vec<String>,
        /// Confirm the grade of every student who is held
        #[arg(long)]
        #[serde(default, skip_serializing_if = "Not::not")]
        all: bool,
    },
    /// Reveal a knockout's results step by step, for the finals
    ///
    /// Results after the given step stay hidden from the public pages. To see a tournament's
    /// progress, use `status`.
    #[command(display_order = Task::Play.order())]
    Show {
        /// Make the results public up to this step of the show. Step 0 hides every result
        #[arg(long, value_name = "N", required_unless_present = "all", conflicts_with = "all")]
        #[serde(deserialize_with = "Option::deserialize")]
        step: Option<usize>,
        /// Make every result public
        #[arg(long)]
        #[serde(skip)] // The API gives a `step` of `null` instead.
        all: bool,
    },
    // Those with no fields have braces so that serde refuses an unknown key, such as a misspelt `dry_run`.
    /// After an upgrade, play the matches against built-in agents again
    ///
    /// This applies to every match against the built-in agents of an earlier release. You do not
    /// need it after changing the rubric: run `edit`, and then `grades`. For one student's matches,
    /// use `rematch`.
    #[command(display_order = Task::Appeals.order())]
    Regrade {},
    /// Undo the last action
    ///
    /// Run it again to undo the action before that one. `log` lists the actions.
    #[command(display_order = Task::Appeals.order())]
    Undo {},
    /// Delete a tournament, with its roster, submissions, matches and grades
    ///
    /// Its tokens stop working, and its name can be used again. Pause a running tournament first.
    /// To erase only the personal data and keep the results, use `purge`.
    #[command(display_order = Task::Erase.order())]
    Delete {
        /// Delete it even if it has started, or students have uploaded
        #[arg(long)]
        #[serde(default, skip_serializing_if = "Not::not")]
        yes: bool,
    },
    /// Erase the names, submissions and logs of a finished class, or of one student
    ///
    /// The results stay, under aliases. To erase the results too, use `delete`.
    #[command(display_order = Task::Erase.order())]
    Purge {
        /// Erase only this student or team, whom you have withdrawn or disqualified
        #[arg(value_name = "STUDENT")]
        #[serde(default, skip_serializing_if = "Option::is_none")]
        name: Option<String>,
        /// Confirm the purge, which `undo` cannot take back
        #[arg(long)]
        #[serde(skip)] // Only the command line asks for this.
        yes: bool,
    },
    #[command(skip)]
    Add { people: Vec<Person> },
    #[command(skip)]
    ManualScores {
        scores: Vec<GivenScore>,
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
        #[serde(rename = "hand_ins")]
        submissions: Vec<(String, ReceivedSubmission)>,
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

/// The work that follows an action, once its entries are stored.
#[derive(PartialEq)]
enum Consequence {
    Nothing,
    Matches,
    Builds,
    ErasingOneStudent,
    ErasingTheClass,
}

impl Action {
    /// Every variant is listed, so that a new action does not compile until it has been classified.
    fn consequence(&self) -> Consequence {
        match self {
            Self::Start { .. }
            | Self::MakeUp { .. }
            | Self::Void { drop: false, .. }
            | Self::Rematch { .. }
            | Self::Regrade {} => Consequence::Matches,
            Self::Rebuild { .. } => Consequence::Builds,
            Self::Purge { name: Some(_), .. } => Consequence::ErasingOneStudent,
            Self::Purge { name: None, .. } | Self::Delete { .. } => Consequence::ErasingTheClass,
            Self::Pause { .. }
            | Self::Reissue { .. }
            | Self::Void { drop: true, .. }
            | Self::Extend { .. }
            | Self::Team { .. }
            | Self::Override { .. }
            | Self::Confirm { .. }
            | Self::Show { .. }
            | Self::Undo {}
            | Self::Add { .. }
            | Self::ManualScores { .. }
            | Self::Edit { .. }
            | Self::SetStatus { .. } => Consequence::Nothing,
            // Its own command waits for the builds and matches of the imported versions.
            Self::Import { .. } => Consequence::Nothing,
        }
    }

    /// Whether the action orders matches. With no server, its command then plays them.
    pub fn orders_play(&self) -> bool {
        self.consequence() == Consequence::Matches
    }

    /// Whether the action orders builds. With no server, its command then runs them.
    pub fn orders_builds(&self) -> bool {
        self.consequence() == Consequence::Builds
    }

    /// Whether the action erases one student, and leaves the rest of the class.
    pub fn erases_one_student(&self) -> bool {
        self.consequence() == Consequence::ErasingOneStudent
    }

    /// Whether the action removes the tournament, or personal data from it.
    pub fn erases(&self) -> bool {
        self.erases_one_student() || self.consequence() == Consequence::ErasingTheClass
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

const NOT_STARTED: &str = "the tournament has not started";
const NO_TOKEN: &str = "a baseline has no token";

/// Checks an action, and returns its entries. Nothing changes until they are applied.
pub fn act(
    tournament: &TournamentState,
    action: Action,
    now: &Situation<'_>,
    rng: &mut dyn Rng,
) -> Changes {
    require!(
        !tournament.is_purged || matches!(action, Action::Delete { .. }),
        "the tournament has been purged, so it is read-only"
    );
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
            require!(
                fault.is_none(),
                "--all plays every match again, so it cannot be used with --fault"
            );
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
            let score = GivenScore { name, is_member: false, line, points, comment: reason };
            grades::set_scores(tournament, &[score], true)?
        }
        Action::Override { .. } => {
            refuse!("give a `total`, or else a `line` with its `points` or with `clear`")
        }
        Action::ManualScores { scores, replace } => {
            grades::set_scores(tournament, &scores, replace)?
        }
        Action::Confirm { names, all } => grades::confirm(tournament, &names, all)?,
        Action::Show { step, .. } => vec![show::show_entry(tournament, step)?],
        // This is the one way to get past the check of releases below.
        Action::Regrade {} => return Ok((vec![play::regrade(tournament)?], Vec::new())),
        Action::Undo {} => replay::undo(tournament, now)?,
        Action::Delete { yes } => erase::delete(tournament, yes, now)?,
        Action::Purge { name: None, .. } => erase::purge_class(tournament, now)?,
        Action::Purge { name: Some(name), .. } => erase::purge_student(tournament, &name, now)?,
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
            vec![Entry::StatusSet { entrant, status, reason }]
        }
        Action::Import { submissions, library, download, on_time } => {
            import(tournament, submissions, library, download, on_time, now)?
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
            refuse!("the tournament has finished; `make-up`, `rematch` and `void` can add matches")
        }
        _ if present => {
            refuse!("the matches are already scheduled, so it is too late for --present")
        }
        State::Running => entries.clear(),
        State::Paused | State::Finished => {}
    }
    Ok(entries)
}

/// A submission that the entrant has already changes nothing, unless a download has new late flags for it.
fn import(
    tournament: &TournamentState,
    named: Vec<(String, ReceivedSubmission)>,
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
        "the graded phases have started, so the `library` can no longer change"
    );
    if let Some(download) = &download {
        require!(
            !on_time,
            "a download already says who was late; use --on-time only with --entrant"
        );
        config.rubric().check_late_penalty(download.lateness)?;
    }
    let mut seen = HashSet::new();
    let mut submissions = Vec::new();
    for (name, mut submission) in named {
        // A download that is imported again may have a submission of a team that has broken up since.
        let exact = tournament.entrants.named(&name).filter(|_| download.is_some());
        let entrant = exact.map_or_else(|| tournament.entrants.find(&name), Ok)?;
        require!(
            !tournament.is_built_in(entrant),
            "{name} is a built-in agent, so it cannot have a submission"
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
            "`late_percent_per_day` needs to know how late {name} is; give the time with \
             --submitted instead of --late"
        );
        let versions = programs.versions(entrant);
        let known = match &download {
            Some(_) => programs.first_import_of(entrant, &submission.content),
            None => versions.len().checked_sub(1),
        };
        let known = known.map(|place| &versions[place].submission);
        let late_version =
            late::penalised_version(tournament, entrant).filter(|_| download.is_none());
        let says_nothing = !on_time && !submission.is_late && submission.submitted.is_none();
        if let Some(late) = late_version.filter(|_| says_nothing && known != Some(&submission)) {
            (submission.is_late, submission.submitted) =
                (late.submission.is_late, late.submitted());
        }
        // An upload's time is not in its `ReceivedSubmission`, so the same files may still lift a penalty.
        if known != Some(&submission) || (on_time && late_version.is_some()) {
            submissions.push((entrant, submission));
        }
    }
    let is_new = !submissions.is_empty()
        || library.is_some()
        || download.as_ref().is_some_and(|new| programs.downloads().get(&new.name) != Some(new));
    let entries =
        Vec::from_iter(is_new.then_some(Entry::Imported { submissions, library, download }));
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
            "{name} has no failed build; `submissions` shows the state of each submission"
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
        refuse!(
            "there is no deadline to extend, because the tournament file has no `due` and no \
             `uploads_until`"
        )
    };
    let entrant = tournament.entrants.find(name)?;
    require!(tournament.is_student(entrant), "{NO_TOKEN}");
    require!(until > usual, "an extension must end after the class's deadline, which is {usual}");
    require!(
        config.upload_terms().is_some() || !tournament.programs.is_late_by_flag_alone(entrant),
        "the submission of {name} is marked late, and has no time to compare with a deadline; to \
         remove the penalty, import it again with `import --entrant` and --on-time"
    );
    Ok(vec![Entry::Extended { entrant, until }])
}
