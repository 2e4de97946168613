//! `turnstone tournament`.

mod actions;
mod assistants;
mod create;
mod download;
mod export;
mod grades;
mod import;
mod manual_scores;
mod next_step;
mod own_server;
mod results;
mod run;
mod status;
mod submissions;

use anyhow::{Context, Result, bail};

use turnstone_agents::Catalog;
use turnstone_sdk::host::now_ms;
use turnstone_tournament::actions::Task;
use turnstone_tournament::csv_export::usage_csv;
use turnstone_tournament::ladder::on_demand::Usage;
use turnstone_tournament::{
    ActionResult, LadderRow, Progress, State, TournamentState, ladder_csv, tokens_csv,
};

use self::own_server::OwnServer;
use self::results::ResultsFolder;
pub(crate) use self::results::result_names;
use crate::output::{note, note_all, print};
use crate::remote::{Remote, ServerArgs, encoded};
use crate::workers::WorkerArgs;
use status::{Until, follow};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    server: ServerArgs,
    #[command(flatten)]
    workers: WorkerArgs,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Grade a whole class in one command, with no server
    ///
    /// This imports the submissions that the tournament file names, builds them, plays the matches,
    /// and writes the grades and feedback. Run it again to continue after an interruption. If
    /// students upload or connect to a server, use `create` and `start`. To grade one program, use
    /// `turnstone grade`.
    #[command(display_order = Task::SetUp.order())]
    Run(run::Args),
    /// Create a tournament on a server, and print the students' tokens
    ///
    /// The tokens are shown only once. Nothing is played until you run `start`. To grade a course
    /// system's download with no server, use `run`.
    #[command(display_order = Task::SetUp.order())]
    Create(create::Args),
    /// List the server's tournaments
    #[command(display_order = Task::SetUp.order())]
    List,
    /// List, add or remove teaching assistants
    #[command(display_order = Task::SetUp.order())]
    Assistants(assistants::Args),
    /// Show a tournament's progress, and who is connected or ready
    ///
    /// For each submission's build result, use `submissions`. For the history of changes, use
    /// `log`.
    #[command(display_order = Task::Play.order())]
    Status(status::Args),
    /// Show the history of actions on a tournament
    ///
    /// For the build log and the output of one student's program, use `logs`.
    #[command(display_order = Task::Play.order())]
    Log {
        /// The tournament's name
        name: String,
    },
    /// Print the standings as CSV, or the whole tournament as JSON
    ///
    /// Standings are ranks and match scores. For the points that the rubric gives, and a sheet to
    /// import into a course system, use `grades`. For students' files, use `download`.
    #[command(display_order = Task::Grade.order())]
    Export(export::Args),
    /// Print the class's grades as CSV, or as a sheet for a course system
    ///
    /// To grade one program on this machine, use `turnstone grade`. To enter scores for a report,
    /// use `manual-scores`. For ranks and match scores, use `export`.
    #[command(display_order = Task::Grade.order())]
    Grades(grades::Args),
    /// Enter scores for the rubric's manual lines from a spreadsheet
    ///
    /// Without SHEET, this prints the sheet to fill in. With SHEET, it saves the scores in that
    /// sheet. To set one score, use `override --line`. To print the final grades, use `grades`.
    #[command(display_order = Task::Grade.order())]
    ManualScores(manual_scores::Args),
    /// Write an HTML page of feedback for each student
    #[command(display_order = Task::Grade.order())]
    Feedback(grades::FeedbackArgs),
    /// Replay every match record, and check the standings against them
    ///
    /// To check a single record, use `turnstone replay --verify`.
    #[command(display_order = Task::Grade.order())]
    Verify(export::Verify),
    /// Add a download of submissions, or one student's submission
    ///
    /// This is for the staff of a hosted tournament. Students use `turnstone submit`. To add a
    /// student to the roster, use `add`.
    #[command(display_order = Task::Submissions.order())]
    Import(import::Args),
    /// List each submission's state, and why any failed
    ///
    /// For one student's full build log, use `logs`. For the files, use `download`.
    #[command(display_order = Task::Submissions.order())]
    Submissions {
        /// The tournament's name
        name: String,
    },
    /// Show one student's build log, faults and program output
    ///
    /// For the history of actions on the tournament, use `log`.
    #[command(display_order = Task::Submissions.order())]
    Logs(submissions::Logs),
    /// Save one student's submission, or everyone's, in a folder
    ///
    /// For results, use `grades` or `export`.
    #[command(display_order = Task::Submissions.order())]
    Download(download::Args),
    /// Print the ladder as CSV, with students' real names
    ///
    /// This is for the staff. Students use `turnstone ladder`.
    #[command(display_order = Task::Play.order())]
    Ladder {
        /// The tournament's name
        name: String,
        /// Instead of the ladder, print which classmates each student has played in matches on
        /// demand
        #[arg(long)]
        on_demand: bool,
    },
    #[command(flatten)]
    Act(actions::Command),
}

fn path(name: &str) -> String {
    format!("/admin/tournaments/{}", encoded(name))
}

/// The tournament with its settings, entrants, submissions and schedule, but with no result.
fn fetch_state(name: &str, server: &Remote) -> Result<TournamentState> {
    Ok(TournamentState::open(&export::fetch(server, name)?.journal)?)
}

pub(crate) fn run(Args { command, server, workers }: Args, catalog: &Catalog) -> Result<()> {
    let mut needs_workers = match &command {
        Command::Run(args) => return run::run(args, &server, &workers, catalog),
        Command::Import(args) => !args.dry_run,
        Command::Act(command) => command.orders_play() || command.orders_builds(),
        _ => false,
    };
    // With no server to carry on afterwards, a command sees through the work that it makes.
    let mut own = None;
    if server.url.is_none() && OwnServer::is_needed_for(&server.data) {
        if needs_workers && !OwnServer::is_made_by_run(&server.data) {
            needs_workers = false;
            note(
                "no server is running, so nothing is built or played until `turnstone serve` starts",
            );
        }
        let workers = needs_workers.then(|| workers.local_workers()).transpose()?;
        own = Some(OwnServer::start(&server.data, workers, catalog)?);
    }
    let to_wait_on = own.as_ref().filter(|_| needs_workers).map(|own| &own.remote);
    match command {
        Command::Run(_) => unreachable!("it has been run above"),
        Command::Create(args) => create::run(&args, &server, workers.count(), catalog),
        Command::Status(args) => status::run(&args, &server, own.is_none()),
        Command::Log { name } => status::log(&name, &server),
        Command::Export(args) => export::run(&args, &server),
        Command::Grades(args) => grades::run(&args, &server.as_admin()?),
        Command::Feedback(args) => grades::feedback(&args, &server.as_admin()?, catalog),
        Command::Verify(args) => export::verify(&args, &server, catalog.games()),
        Command::Submissions { name } => submissions::list(&name, &server.as_admin()?),
        Command::Logs(args) => submissions::logs(&args, &server.as_admin()?),
        Command::Download(args) => download::run(&args, &server.as_admin()?),
        Command::Ladder { name, on_demand: true } => {
            let class: Vec<Usage> =
                server.as_admin()?.get(&format!("{}/on-demand", path(&name)))?;
            print(usage_csv(&class).trim_end())
        }
        Command::Ladder { name, on_demand: false } => {
            let rows: Vec<LadderRow> =
                server.as_admin()?.get(&format!("{}/ladder", path(&name)))?;
            print(ladder_csv(&rows).trim_end())
        }
        Command::ManualScores(args) => {
            let Some(result) = manual_scores::run(&args, &server.as_admin()?)? else {
                return Ok(());
            };
            with_fresh_results(&args.name, result.changes_final_grades, &server, catalog, || Ok(()))
        }
        Command::Import(args) => {
            let remote = server.as_admin()?;
            let (entrants, result) = import::run(&args, &remote)?;
            if args.dry_run {
                return Ok(());
            }
            with_fresh_results(&args.name, result.changes_final_grades, &server, catalog, || {
                to_wait_on.map_or(Ok(()), |own| wait_for_versions(&args.name, &entrants, own))
            })
        }
        Command::Act(command) => {
            let orders_builds = command.orders_builds();
            let failed = match to_wait_on {
                Some(own) if orders_builds => with_failed_builds(&command.name, own)?,
                _ => Vec::new(),
            };
            let Some(actions::Change { tournament: name, has_next_step, entrants }) =
                actions::run(command, &server, catalog)?
            else {
                return Ok(());
            };
            with_fresh_results(&name, has_next_step, &server, catalog, || match to_wait_on {
                Some(own) if orders_builds => wait_for_versions(&name, &failed, own),
                Some(own) => wait_for_matches(&name, &entrants, own),
                None => Ok(()),
            })
        }
        Command::Assistants(args) => assistants::run(&args, &server.as_admin()?),
        Command::List => {
            let names: Vec<String> = server.as_admin()?.get("/admin/tournaments")?;
            if names.is_empty() {
                note("there are no tournaments yet; `turnstone tournament create FILE` makes one");
            }
            names.into_iter().try_for_each(print)
        }
    }
}

/// The folder that `run` wrote around this store, if it did.
fn results_of(name: &str, server: &ServerArgs) -> Result<Option<ResultsFolder>> {
    if server.url.is_some() { Ok(None) } else { ResultsFolder::around(&server.data, name) }
}

/// After a change, lets `play` see its matches through, and then writes `run`'s results again.
/// Where there are no such results, it says what to do next, if the change `has_next_step`.
fn with_fresh_results(
    name: &str,
    has_next_step: bool,
    server: &ServerArgs,
    catalog: &Catalog,
    play: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let Some(mut results) = results_of(name, server)? else {
        play()?;
        return if has_next_step { next_step::suggest(name, &server.as_admin()?) } else { Ok(()) };
    };
    results.remove_sheets()?;
    let played = play();
    played.and(results.refresh(name, &server.as_admin()?, catalog))
}

/// The names of the entrants whose last submission has failed.
fn with_failed_builds(name: &str, server: &Remote) -> Result<Vec<String>> {
    let entrants = server.get::<Progress>(&path(name))?.entrants.into_iter();
    Ok(entrants
        .filter(|entrant| entrant.last_submission_failed)
        .map(|entrant| entrant.name)
        .collect())
}

/// Waits for the builds of these entrants. In a finished tournament, it waits for their matches too.
fn wait_for_versions(name: &str, entrants: &[String], server: &Remote) -> Result<()> {
    let progress = follow(name, server, Until::Built)?;
    for submission in
        submissions::fetch(name, server)?.iter().filter(|own| entrants.contains(&own.name))
    {
        submissions::note_verdict(submission);
    }
    match progress.hosted.and_then(|hosted| hosted.trouble) {
        Some(why) => bail!("{why}"),
        None if fetch_state(name, server)?.state == State::Finished => {
            wait_for_matches(name, entrants, server)
        }
        None => Ok(()),
    }
}

/// Waits for the matches, and then reports the new grades of these entrants.
fn wait_for_matches(name: &str, entrants: &[String], server: &Remote) -> Result<()> {
    let progress = follow(name, server, Until::Stopped)?;
    match progress.state {
        State::Finished => note("all the matches have been played"),
        state => {
            bail!(
                "the tournament is {state}: {}",
                progress.reason.unwrap_or_else(|| "run `start` to continue".to_owned())
            )
        }
    }
    let grades = grades::fetch_as_they_stand(name, server)?;
    for (_, student) in grades.students().filter(|(entrant, _)| entrants.contains(&entrant.name)) {
        if let Some(total) = student.total {
            note(&format!("{} now gets {total}", student.person.name));
        }
    }
    Ok(())
}

fn show(ActionResult { tokens, notes, .. }: &ActionResult) -> Result<()> {
    note_all(notes);
    if tokens.is_empty() {
        return Ok(());
    }
    note("keep these tokens: they are not shown again");
    print(tokens_csv(tokens).trim_end()).context("`turnstone tournament reissue` makes new tokens")
}
