//! The commands that change a tournament. Each says whom it touches, and takes `--dry-run`.
//!
//! Most are derived from [`Action`], so a new action needs nothing here.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Arg, ArgAction, ArgMatches, FromArgMatches, Subcommand};
use turnstone_agents::Catalog;
use turnstone_course::{Assignment, read_roster_file, roster};
use turnstone_protocol::{counted, printable};
use turnstone_sdk::Error;
use turnstone_tournament::actions::Task;
use turnstone_tournament::{Action, ActionRequest, ActionResult, Person, Placing, Status, Touched};

use super::{fetch_state, import, path, results_of, show};
use crate::output::{note, note_all, print};
use crate::remote::{Remote, ServerArgs};

/// A subcommand that changes a tournament, with the arguments that all of those have.
pub(super) struct Command {
    /// It is empty for `edit`, whose file names the tournament.
    pub(super) name: String,
    dry_run: bool,
    kind: Kind,
}

#[derive(Subcommand)]
enum Kind {
    /// Apply changes that you made to the tournament file
    ///
    /// You can change the rubric at any time, and a phase until that phase begins. Before the
    /// tournament starts, the roster is read again too.
    #[command(display_order = Task::SetUp.order())]
    Edit {
        /// The tournament file, in TOML
        file: PathBuf,
        /// Open uploads again for the whole class. The graded matches that were already played
        /// become void, and are played again after `uploads_until`
        #[arg(long)]
        reopen: bool,
    },
    /// Add students who joined late, and print their tokens
    ///
    /// To add a student's files, use `import`.
    #[command(display_order = Task::Students.order())]
    Add {
        /// The names of the new students. bot:NAME adds a built-in agent as a baseline
        #[arg(value_name = "ENTRANT", required_unless_present = "roster")]
        entrants: Vec<String>,
        /// A roster that lists only the new students. It is read with the same settings as the
        /// first roster
        #[arg(long, value_name = "FILE")]
        roster: Option<PathBuf>,
    },
    /// Remove a student or team that has left the course
    ///
    /// The entrant's results so far still count, and it forfeits its remaining matches. You can
    /// also withdraw one member of a team. To rank the entrant last, use `disqualify`. `reinstate`
    /// reverses both.
    #[command(display_order = Task::Students.order())]
    Withdraw(Target),
    /// Remove a student or a whole team, and rank it last
    ///
    /// For a student who has left the course, use `withdraw`. `reinstate` reverses both.
    #[command(display_order = Task::Students.order())]
    Disqualify(Target),
    /// Let a withdrawn or disqualified student or team play again
    #[command(display_order = Task::Students.order())]
    Reinstate(Target),
    #[command(flatten)]
    Derived(Action),
}

#[derive(clap::Args)]
struct Target {
    /// The student or team, given by name (as `status` lists it), id or e-mail address
    #[arg(value_name = "ENTRANT")]
    name: String,
    /// The reason, which is recorded in the tournament's log
    #[arg(long, default_value = "", hide_default_value = true)]
    reason: String,
}

impl Subcommand for Command {
    fn augment_subcommands(parent: clap::Command) -> clap::Command {
        let kinds = Kind::augment_subcommands(clap::Command::default());
        parent.subcommands(kinds.get_subcommands().map(with_shared_args))
    }

    fn augment_subcommands_for_update(parent: clap::Command) -> clap::Command {
        Self::augment_subcommands(parent)
    }

    fn has_subcommand(name: &str) -> bool {
        Kind::has_subcommand(name)
    }
}

/// Adds the tournament's name, which comes before the subcommand's own arguments, and `--dry-run`.
fn with_shared_args(subcommand: &clap::Command) -> clap::Command {
    let name = Arg::new("tournament").value_name("NAME").help("The tournament's name");
    let name = (subcommand.get_name() != "edit").then(|| name.required(true).index(1));
    let dry_run = Arg::new("dry_run").long("dry-run").action(ArgAction::SetTrue);
    let dry_run = dry_run.help("Print what the command would do, without changing anything");
    let mut position = usize::from(name.is_some());
    let own = subcommand.clone().mut_args(|mut arg| {
        if arg.get_value_names().is_some_and(|names| names == ["ENTRANT"] || names == ["STUDENT"]) {
            arg = arg.value_parser(|name: &str| anyhow::Ok(roster::typed(name)));
        }
        position += usize::from(arg.is_positional());
        if arg.is_positional() { arg.index(position) } else { arg }
    });
    own.args(name).arg(dry_run)
}

impl FromArgMatches for Command {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let kind = Kind::from_arg_matches(matches)?;
        let (_, args) = matches.subcommand().expect("the kind has been read from it");
        let name = args.try_get_one("tournament").ok().flatten().cloned().unwrap_or_default();
        Ok(Self { name, dry_run: args.get_flag("dry_run"), kind })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|new| *self = new)
    }
}

impl Command {
    pub(super) fn orders_play(&self) -> bool {
        !self.dry_run && matches!(&self.kind, Kind::Derived(action) if action.orders_play())
    }

    pub(super) fn orders_builds(&self) -> bool {
        !self.dry_run && matches!(&self.kind, Kind::Derived(action) if action.orders_builds())
    }
}

/// A change that has been made to a tournament.
pub(super) struct Change {
    pub(super) tournament: String,
    /// Whether the staff should be told the next command.
    pub(super) has_next_step: bool,
    /// The entrants whose scores the change may affect.
    pub(super) entrants: Vec<String>,
}

/// Returns `None` after a dry run, or if the class has been erased.
pub(super) fn run(
    command: Command,
    args: &ServerArgs,
    catalog: &Catalog,
) -> Result<Option<Change>> {
    let Command { mut name, dry_run, kind } = command;
    let set_status = |Target { name, reason }, status| Action::SetStatus { name, status, reason };
    let mut edited = None;
    let action = match kind {
        Kind::Edit { file, reopen } => {
            let assignment = edited.insert(Assignment::read(&file.as_path().into(), catalog)?);
            name.clone_from(&assignment.config.name);
            if !assignment.short_report.is_empty() {
                note_all(&assignment.report_for_edit(&fetch_state(&name, &args.as_admin()?)?));
            }
            Action::Edit {
                rules: Box::new(assignment.config.clone()),
                people: assignment.people.clone(),
                reopen,
            }
        }
        Kind::Add { entrants, roster } => {
            let listed = roster.map(|file| read_latecomers(&file, &name, args)).transpose()?;
            let named = entrants.into_iter().map(Person::named);
            Action::Add { people: listed.into_iter().flatten().chain(named).collect() }
        }
        Kind::Withdraw(target) => set_status(target, Status::Withdrawn),
        Kind::Disqualify(target) => set_status(target, Status::Disqualified),
        Kind::Reinstate(target) => set_status(target, Status::Active),
        Kind::Derived(Action::Purge { yes: false, .. }) if !dry_run => {
            let why = "a purge permanently removes the submissions, logs and names, and cannot be \
                 undone; to continue, give --yes";
            return Err(Error::Setup(why.to_owned()).into());
        }
        Kind::Derived(action) => action,
    };
    // A start, a reopening or a deletion touches everyone, which needs no list.
    let lists_entrants = !matches!(
        action,
        Action::Start { .. } | Action::Edit { reopen: true, .. } | Action::Delete { .. }
    );
    // After a purge of one student, the files of results are written again, as after any other action.
    let erases = action.erases() && !action.erases_one_student();
    let steers_play = action.orders_play() || matches!(action, Action::Pause { .. });
    let server = args.as_admin()?;
    if let Some(assignment) = &edited
        && changes_only_files(assignment, &action, &server)?
    {
        let result = import::send(&assignment.submissions, &name, &server, dry_run)?;
        if result.notes.is_empty() {
            note(
                "nothing has changed, because the tournament already has these settings and files",
            );
        }
        show_effect(&result, dry_run, true)?;
        let change = Change { tournament: name, has_next_step: false, entrants: Vec::new() };
        return Ok((!dry_run).then_some(change));
    }
    let result: ActionResult = server.post(&path(&name), &ActionRequest { action, dry_run })?;
    show_effect(&result, dry_run, lists_entrants)?;
    if let Some(mut assignment) = edited.filter(|new| !dry_run && !new.submissions.is_empty()) {
        let stored = fetch_state(&name, &server)?;
        // Once the graded phases have begun, an edit takes no submissions.
        if !stored.has_grading_begun() {
            assignment.match_to_latecomers(&stored)?;
            show(&import::send(&assignment.submissions, &name, &server, false)?)?;
        }
    }
    if erases
        && !dry_run
        && let Some(results) = results_of(&name, args)?
    {
        results.erase()?;
    }
    let scored =
        result.touched.iter().filter(|entrant| lists_entrants && entrant.scored_matches > 0);
    Ok((!erases && !dry_run).then(|| Change {
        tournament: name,
        has_next_step: steers_play || result.changes_final_grades,
        entrants: scored.map(|entrant| entrant.name.clone()).collect(),
    }))
}

/// Whether an edit during a ladder has the same settings, so that only the library or a reference can be new.
fn changes_only_files(assignment: &Assignment, edit: &Action, server: &Remote) -> Result<bool> {
    if assignment.submissions.is_empty() || matches!(edit, Action::Edit { reopen: true, .. }) {
        return Ok(false);
    }
    let stored = fetch_state(&assignment.config.name, server)?;
    Ok(stored.has_begun()
        && !stored.has_grading_begun()
        && !stored.differs_from(&assignment.config))
}

/// Reads a roster as the tournament's first was read, and warns of any row that it skips or changes.
fn read_latecomers(file: &Path, name: &str, server: &ServerArgs) -> Result<Vec<Person>> {
    let (roster, _) =
        read_roster_file(&file.into(), &fetch_state(name, &server.as_admin()?)?.config)?;
    for warning in &roster.warnings {
        note(&format!("{}: {warning}", file.display()));
    }
    Ok(roster.people)
}

pub(super) fn show_effect(
    result: &ActionResult,
    dry_run: bool,
    lists_entrants: bool,
) -> Result<()> {
    let entrants = result.touched.iter().map(describe);
    if !dry_run {
        show(result)?;
        for line in entrants.filter(|_| lists_entrants) {
            note(&line);
        }
        return Ok(());
    }
    note("this is a dry run, and nothing has changed; a real run would report the following");
    let nobody = (lists_entrants && result.touched.is_empty())
        .then(|| "no score and no match would change".to_owned());
    let matches = result.matches.iter().map(|id| format!("match {id}"));
    for line in result.notes.iter().cloned().chain(nobody).chain(entrants).chain(matches) {
        print(printable(&line))?;
    }
    Ok(())
}

/// What an action does to one entrant, in a line.
fn describe(Touched { name, matches, scored_matches, before, after }: &Touched) -> String {
    let score = |placing: &Placing| {
        format!("{} of {}", (placing.score * 1000.0).round() / 1000.0, placing.played)
    };
    let mut parts = Vec::new();
    if *scored_matches > 0 {
        parts.push(format!("{} in its score", counted(*scored_matches, "match")));
    }
    if matches > scored_matches {
        parts.push(format!("{} as an opponent only", counted(matches - scored_matches, "match")));
    }
    parts.push(if score(before) == score(after) {
        format!("score {}", score(before))
    } else {
        format!("score from {} to {}", score(before), score(after))
    });
    if before.rank != after.rank {
        parts.push(format!("rank from {} to {}", before.rank, after.rank));
    }
    format!("{name}: {}", parts.join(", "))
}
