//! `turnstone tournament status` and `log`.

use std::time::{Duration, Instant};

use anyhow::Result;
use turnstone_protocol::{counted, printable};
use turnstone_tournament::{EntrantStatus, Progress, State, Status};

use super::{note, path};
use crate::output::{print, to_json};
use crate::remote::{ServerArgs, Unreachable};

/// How long `--watch` waits for a server that has gone.
const RECONNECT_TIMEOUT: Duration = Duration::from_secs(120);

#[derive(clap::Args)]
pub(super) struct Args {
    /// The tournament's name
    name: String,
    /// Print it as JSON
    #[arg(long)]
    json: bool,
    /// Print a line whenever it changes, until it has finished
    #[arg(long)]
    watch: bool,
}

pub(super) fn run(args: &Args, server: &ServerArgs) -> Result<()> {
    let look = || server.as_admin()?.get::<Progress>(&path(&args.name));
    let mut progress = look()?;
    if !args.watch {
        let rows = progress.entrants.iter().map(line);
        let lines = std::iter::once(headline(&progress)).chain(rows).chain(remarks(&progress));
        let text = lines.collect::<Vec<_>>().join("\n");
        return print(if args.json { to_json(&progress)? } else { text });
    }
    let mut shown = String::new();
    let mut lost = None;
    let mut pace = (Instant::now(), progress.played);
    loop {
        if progress.state != State::Running || progress.played < pace.1 {
            pace = (Instant::now(), progress.played);
        }
        if std::mem::replace(&mut shown, headline(&progress)) != shown {
            print(if args.json {
                to_json(&progress)?
            } else {
                shown.clone() + &time_left(&progress, pace)
            })?;
        }
        if progress.state == State::Finished {
            for remark in remarks(&progress) {
                note(&remark);
            }
            return Ok(());
        }
        std::thread::sleep(Duration::from_secs(1));
        match look() {
            Ok(now) => {
                progress = now;
                lost = None;
            }
            Err(error) if error.is::<Unreachable>() && lost.is_none() => {
                note("the server has gone; waiting for it");
                lost = Some(Instant::now());
            }
            Err(error) if lost.is_none_or(|since| since.elapsed() > RECONNECT_TIMEOUT) => {
                return Err(error);
            }
            Err(_) => {}
        }
    }
}

fn headline(progress: &Progress) -> String {
    let Progress { name, state, played, scheduled, phases, entrants, .. } = progress;
    let phase =
        progress.phase.map(|phase| format!(", phase {phase} of {phases}")).unwrap_or_default();
    let reason = progress.reason.as_ref().map(|reason| format!(" ({reason})")).unwrap_or_default();
    let connected = entrants.iter().filter(|one| one.connected).count();
    let all = entrants.len();
    printable(&format!(
        "{name}: {state}{reason}{phase}; {played} of {scheduled} matches played; {connected} of {all} connected"
    ))
}

/// Names those who hold something up, or are owed something.
fn remarks(progress: &Progress) -> Vec<String> {
    let remark = |what: &str, applies: fn(&EntrantStatus) -> bool| {
        let named = progress.entrants.iter().filter(|one| applies(one));
        let names: Vec<&str> = named.map(|one| one.name.as_str()).collect();
        (!names.is_empty()).then(|| printable(&format!("{what} {}", names.join("; "))))
    };
    let waiting = counted(progress.waiting, "match");
    let remarks = [
        remark("missed `ready` twice running, and absent until they answer:", |one| {
            one.unresponsive
        }),
        remark(&format!("{waiting} to be made up or played again; waiting for"), |one| {
            one.awaited > 0
        }),
        remark("owed matches, and ranked below the rest until `make-up` is played:", |one| {
            one.owed > 0
        }),
    ];
    remarks.into_iter().flatten().collect()
}

/// At the pace since `since`, when `before` had been played.
fn time_left(progress: &Progress, (since, before): (Instant, usize)) -> String {
    let done = progress.played - before;
    let left = progress.scheduled - progress.played;
    if done < 10 || left == 0 {
        return String::new();
    }
    format!(
        "; about {:.0} min left",
        (since.elapsed().as_secs_f64() * left as f64 / done as f64 / 60.0).ceil()
    )
}

fn line(one: &EntrantStatus) -> String {
    let presence = match one.status {
        Status::Withdrawn => "withdrawn",
        Status::Disqualified => "disqualified",
        Status::Active if one.unresponsive => "unresponsive",
        Status::Active if one.connected => "connected",
        Status::Active if one.absent => "absent",
        Status::Active => "away",
    };
    format!(
        "{presence:12} {:5} played {:5} to play  {}",
        one.played,
        one.to_play,
        printable(&one.name)
    )
}

pub(super) fn log(name: &str, server: &ServerArgs) -> Result<()> {
    let progress: Progress = server.as_admin()?.get(&path(name))?;
    for entry in &progress.log {
        let at = jiff::Timestamp::from_millisecond(entry.at_ms as i64)?;
        print(format_args!("{at:.0}  {}", printable(&entry.what)))?;
    }
    Ok(())
}
