//! `turnstone tournament status` and `log`, and the progress bar of a command that waits for a hosted tournament's work.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use turnstone_protocol::{counted, printable};
use turnstone_tournament::{
    Deadline, EntrantStatus, HostedProgress, ProgramState, Progress, State, Status, WorkerStatus,
};

use super::{note, now_ms, path};
use crate::output::{print, to_json};
use crate::remote::{Remote, ServerArgs, Unreachable};

/// How long `--watch` waits for a server that has gone.
const RECONNECT_TIMEOUT: Duration = Duration::from_secs(120);
const BAR_WIDTH: usize = 20;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The tournament's name
    name: String,
    /// Print the status as JSON
    #[arg(long)]
    json: bool,
    /// Print a line whenever the status changes, until the tournament has finished
    #[arg(long)]
    watch: bool,
}

/// Asks for a tournament's progress again and again, and waits for a server that has gone.
pub(super) struct Watcher<'a> {
    ask: Box<dyn Fn() -> Result<Progress> + 'a>,
    pub(super) progress: Progress,
    lost_since: Option<Instant>,
}

impl<'a> Watcher<'a> {
    pub(super) fn new(name: &'a str, server: &'a Remote) -> Result<Self> {
        Self::with(|| server.get(&path(name)))
    }

    fn with(ask: impl Fn() -> Result<Progress> + 'a) -> Result<Self> {
        Ok(Self { progress: ask()?, ask: Box::new(ask), lost_since: None })
    }

    pub(super) fn ask_again(&mut self, after: Duration) -> Result<()> {
        std::thread::sleep(after);
        match (self.ask)() {
            Ok(now) => {
                self.progress = now;
                self.lost_since = None;
            }
            Err(error) if error.is::<Unreachable>() && self.lost_since.is_none() => {
                note("lost the connection to the server; trying again");
                self.lost_since = Some(Instant::now());
            }
            Err(error)
                if self.lost_since.is_none_or(|since| since.elapsed() > RECONNECT_TIMEOUT) =>
            {
                return Err(error);
            }
            Err(_) => {}
        }
        Ok(())
    }
}

/// Unless the tournament `can_move`, there is nothing to watch.
pub(super) fn run(args: &Args, server: &ServerArgs, can_move: bool) -> Result<()> {
    // A server that starts again may have another address.
    let mut watcher = Watcher::with(|| server.as_admin()?.get(&path(&args.name)))?;
    if !args.watch || !can_move {
        let progress = &watcher.progress;
        let mut lines = vec![headline(progress)];
        lines.extend(hosted_lines(progress));
        lines.extend(progress.entrants.iter().map(line));
        lines.extend(remarks(progress));
        return print(if args.json { to_json(progress)? } else { lines.join("\n") });
    }
    let mut shown = String::new();
    let mut pace = (Instant::now(), watcher.progress.played);
    loop {
        let progress = &watcher.progress;
        if progress.state != State::Running || progress.played < pace.1 {
            pace = (Instant::now(), progress.played);
        }
        let is_new = std::mem::replace(&mut shown, headline(progress)) != shown;
        match &progress.hosted {
            _ if !is_new => {}
            _ if args.json => print(to_json(progress)?)?,
            Some(hosted) => print(format_args!(
                "{} {shown}; {}",
                bar(progress),
                workers_and_queue(progress, hosted)
            ))?,
            None => print(shown.clone() + &time_left(progress, pace))?,
        }
        if progress.state == State::Finished {
            for remark in remarks(progress) {
                note(&remark);
            }
            return Ok(());
        }
        watcher.ask_again(Duration::from_secs(1))?;
    }
}

fn headline(progress: &Progress) -> String {
    let Progress { name, state, played, phases, entrants, .. } = progress;
    let scheduled = progress.total_in_words();
    let phase =
        progress.phase.map(|phase| format!(", phase {phase} of {phases}")).unwrap_or_default();
    let reason = progress.reason.as_ref().map(|reason| format!(" ({reason})")).unwrap_or_default();
    let counted_ones =
        entrants.iter().filter(|entrant| progress.hosted.is_none() || entrant.program.is_some());
    let connected = counted_ones.clone().filter(|entrant| entrant.connected).count();
    let all = counted_ones.count();
    let are = if progress.hosted.is_some() { "ready" } else { "connected" };
    printable(&format!(
        "{name}: {state}{reason}{phase}; {played} of {scheduled} matches played; {connected} of {all} {are}"
    ))
}

fn bar(progress: &Progress) -> String {
    let full = BAR_WIDTH * progress.played / progress.scheduled.max(1);
    format!("[{:-<BAR_WIDTH$}]", "#".repeat(full))
}

pub(super) fn workers_and_queue(progress: &Progress, hosted: &HostedProgress) -> String {
    let busy = hosted.workers.iter().filter(|worker| worker.is_busy).count();
    let mut parts = vec![match hosted.workers.len() {
        0 if hosted.is_busy => "waiting for a worker".to_owned(),
        all => format!("{busy} of {} busy", counted(all, "worker")),
    }];
    parts.push(format!(
        "{} and {} waiting to start",
        counted(hosted.builds, "build"),
        counted(hosted.queued, "match")
    ));
    let about = progress.about_or_at_least();
    parts.extend(hosted.seconds_left.map(|seconds| match seconds {
        ..90 => format!("{about} {seconds} s left"),
        _ => format!("{about} {} min left", seconds.div_ceil(60)),
    }));
    parts.join("; ")
}

fn hosted_lines(progress: &Progress) -> Vec<String> {
    let Some(hosted) = &progress.hosted else { return Vec::new() };
    let mut lines = vec![format!("{} {}", bar(progress), workers_and_queue(progress, hosted))];
    let versions =
        hosted.tools.versions.iter().map(|(command, version)| format!("{command} {version}"));
    let tools: Vec<String> =
        hosted.tools.folders.iter().flatten().cloned().chain(versions).collect();
    lines.extend((!tools.is_empty()).then(|| printable(&format!("tools: {}", tools.join("; ")))));
    for WorkerStatus { host, core, processor, is_busy } in &hosted.workers {
        let state = if *is_busy { "busy" } else { "idle" };
        lines.push(printable(&format!("worker on {host}, core {core} ({processor}): {state}")));
    }
    lines
}

/// Says so if results came from more than one model of processor.
pub(super) fn unlike_processors(processors: &BTreeMap<String, usize>) -> Option<String> {
    let each =
        processors.iter().map(|(model, &count)| format!("{} on {model}", counted(count, "match")));
    let each = each.collect::<Vec<_>>().join("; ");
    (processors.len() > 1).then(|| {
        format!(
            "the workers have different processors, so programs ran at different speeds: {each}"
        )
    })
}

fn hosted_remarks(progress: &Progress) -> Vec<String> {
    let Some(hosted) = &progress.hosted else { return Vec::new() };
    let mut remarks: Vec<String> =
        hosted.trouble.iter().map(|why| format!("blocked: {why}")).collect();
    if hosted.voids > 0 {
        remarks.push(format!(
            "matches played again because of a problem on the host machine: {}; `log` says why",
            hosted.voids
        ));
    }
    for EntrantStatus { name, flagged, .. } in &progress.entrants {
        remarks.extend(
            flagged.iter().map(|why| format!("{name} is flagged until the next `start`: {why}")),
        );
    }
    remarks.extend(unlike_processors(&hosted.processors));
    remarks.extend(submission_remarks(progress, hosted));
    remarks.iter().map(|remark| printable(remark)).collect()
}

/// The deadlines, and who has yet to submit something that can play.
fn submission_remarks(progress: &Progress, hosted: &HostedProgress) -> Vec<String> {
    let deadline = |until: Deadline| match until.has_passed(now_ms())
        && progress.state != State::Running
    {
        true => format!("uploads closed at {until}; the graded phases wait until you run `start`"),
        false => format!("uploads close at {until}"),
    };
    let mut remarks = Vec::from_iter(hosted.uploads_until.map(deadline));
    remarks.extend(
        hosted.extensions.iter().map(|(name, until)| format!("{name} may submit until {until}")),
    );
    let those = |applies: fn(&EntrantStatus) -> bool| {
        names_of(progress, |entrant| entrant.status == Status::Active && applies(entrant))
    };
    let lists = [
        ("nothing submitted", those(|entrant| entrant.program == Some(ProgramState::Missing))),
        ("last submission failed", those(|entrant| entrant.last_submission_failed)),
        ("to be built, in order", hosted.build_queue.clone()),
    ];
    for (what, names) in lists.into_iter().filter(|(_, names)| !names.is_empty()) {
        remarks.push(format!("{what} ({}): {}", names.len(), names.join("; ")));
    }
    remarks
}

fn names_of(progress: &Progress, applies: impl Fn(&EntrantStatus) -> bool) -> Vec<String> {
    let named = progress.entrants.iter().filter(|entrant| applies(entrant));
    named.map(|entrant| entrant.name.clone()).collect()
}

/// Names those who hold something up, or are owed something.
fn remarks(progress: &Progress) -> Vec<String> {
    let remark = |what: &str, applies: fn(&EntrantStatus) -> bool| {
        let names = names_of(progress, applies);
        (!names.is_empty()).then(|| printable(&format!("{what} {}", names.join("; "))))
    };
    let waiting = counted(progress.waiting, "match");
    let remarks = [
        remark(
            "missed `ready` twice in a row, and counted as absent until they answer:",
            |entrant| entrant.unresponsive,
        ),
        remark(&format!("{waiting} to be made up or played again; waiting for"), |entrant| {
            entrant.awaited > 0
        }),
        remark("ranked below the rest until their `make-up` matches are played:", |entrant| {
            entrant.owed > 0
        }),
    ];
    remarks.into_iter().flatten().chain(hosted_remarks(progress)).collect()
}

/// At the pace since `since`, when `before` had been played.
fn time_left(progress: &Progress, (since, before): (Instant, usize)) -> String {
    let done = progress.played - before;
    let left = progress.scheduled - progress.played;
    if done < 10 || left == 0 {
        return String::new();
    }
    format!(
        "; {} {:.0} min left",
        progress.about_or_at_least(),
        (since.elapsed().as_secs_f64() * left as f64 / done as f64 / 60.0).ceil()
    )
}

fn line(entrant: &EntrantStatus) -> String {
    let program = entrant.program.map(|state| state.to_string());
    let presence = match entrant.status {
        Status::Withdrawn => "withdrawn",
        Status::Disqualified => "disqualified",
        Status::Active if entrant.flagged.is_some() => "flagged",
        Status::Active if let Some(state) = &program => state,
        Status::Active if entrant.unresponsive => "unresponsive",
        Status::Active if entrant.connected => "connected",
        Status::Active if entrant.absent => "absent",
        Status::Active => "away",
    };
    format!(
        "{presence:12} {:5} played {:5} to play  {}",
        entrant.played,
        entrant.to_play,
        printable(&entrant.name)
    )
}

pub(super) fn log(name: &str, server: &ServerArgs) -> Result<()> {
    let progress: Progress = server.as_admin()?.get(&path(name))?;
    for entry in &progress.log {
        let at = jiff::Timestamp::from_millisecond(entry.at_ms as i64)?;
        print(format_args!("{at:.0}  {}", printable(&entry.to_string())))?;
    }
    Ok(())
}

const POLL: Duration = Duration::from_millis(200);
/// With no terminal for a bar, a line is printed this often.
const LINE_EVERY: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Until {
    /// Every version has been built, or cannot be.
    Built,
    /// The tournament has finished or paused.
    Stopped,
}

/// Gives the progress at that point. Meanwhile it prints what is added to the tournament's log.
pub(super) fn follow(name: &str, server: &Remote, until: Until) -> Result<Progress> {
    let mut watcher = Watcher::new(name, server)?;
    let style = ProgressStyle::with_template("{bar:20} {pos}/{len} {wide_msg}")?;
    let bar = ProgressBar::new(0).with_style(style);
    let mut logged = watcher.progress.log.len();
    let mut most_builds = 0;
    let mut last_line = Instant::now();
    loop {
        let progress = &watcher.progress;
        for entry in progress.log.iter().skip(logged) {
            bar.suspend(|| note(&entry.what));
        }
        logged = progress.log.len();
        let hosted = progress.hosted.clone().unwrap_or_default();
        let is_done = match until {
            Until::Built => hosted.builds == 0 || !hosted.is_busy,
            Until::Stopped => progress.state != State::Running,
        };
        if is_done {
            bar.finish_and_clear();
            return Ok(watcher.progress);
        }
        most_builds = most_builds.max(hosted.builds);
        let (done, all, what) = match hosted.builds {
            0 => (progress.played, progress.scheduled, "match"),
            left => (most_builds - left, most_builds, "build"),
        };
        bar.set_length(all as u64);
        bar.set_position(done as u64);
        bar.set_message(workers_and_queue(progress, &hosted));
        if bar.is_hidden() && last_line.elapsed() >= LINE_EVERY {
            let at_least =
                if progress.is_open_ended && hosted.builds == 0 { "at least " } else { "" };
            note(&format!(
                "{done} of {at_least}{}; {}",
                counted(all, what),
                workers_and_queue(progress, &hosted)
            ));
            last_line = Instant::now();
        }
        watcher.ask_again(POLL)?;
    }
}
