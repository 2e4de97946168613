//! `turnstone replay`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use turnstone_protocol::{Frame, Games, Record, Step, printable};
use turnstone_sdk::{Error, Seat};

use crate::output::print;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A file from `match --record`, `tournament export --records` or a replay's page
    #[arg(value_name = "RECORD", required = true)]
    records: Vec<PathBuf>,
    /// Show nothing; only check that the steps are legal and give the recorded result
    #[arg(long)]
    verify: bool,
    /// Write the viewer of the web pages to this file, which opens with no server
    #[arg(long, value_name = "FILE", conflicts_with = "verify")]
    html: Option<PathBuf>,
}

pub(crate) fn run(args: &Args, games: &Games) -> Result<()> {
    if let Some(page) = &args.html {
        if args.records.len() > 1 {
            return Err(Error::Setup("--html takes one record".to_owned()).into());
        }
        if page.is_file() && crate::records::read(page).is_ok() {
            let why = format!("{} is a record; give --html another file to write", page.display());
            return Err(Error::Setup(why).into());
        }
    }
    for path in &args.records {
        show(path, args, games)?;
    }
    Ok(())
}

fn show(path: &Path, args: &Args, games: &Games) -> Result<()> {
    let file = || path.display().to_string();
    let record = crate::records::read(path)?;
    if let Some(page) = &args.html {
        let html = turnstone_server::replay_html_with(games, &record).with_context(file)?;
        return std::fs::write(page, html)
            .with_context(|| format!("cannot write {}", page.display()));
    }
    let title = printable(&format!("{} match {}", record.game, record.match_id));
    if args.verify {
        record.verify_with(games).with_context(file)?;
        return print(format_args!("ok: {title} follows the rules"));
    }
    let mut shown = print(&title);
    let replayed = record.replay_with(games, |frame, board| {
        for text in describe_step(&record, &frame).into_iter().chain(frame.choice.map(|_| board()))
        {
            if shown.is_ok() {
                shown = print(text);
            }
        }
    });
    replayed.with_context(file)?;
    shown?;
    for result in &record.results {
        print(result)?;
    }
    Ok(())
}

/// One step in words.
fn describe_step(record: &Record, frame: &Frame) -> Vec<String> {
    let who = |seat: &Seat| format!("seat {seat} ({})", record.players[seat.index()]);
    let lines = match frame.step {
        Step::Move { seat, think_ms, .. } => {
            let choice = frame.choice.as_deref().unwrap_or_default();
            let time = think_ms.map_or("the random opening".to_owned(), |ms| format!("{ms:.1} ms"));
            let outs = frame.out.iter().map(|seat| format!("{} is out", who(seat)));
            [format!("{} plays {choice}, in {time}", who(seat))].into_iter().chain(outs).collect()
        }
        Step::Faults { faults, .. } => faults
            .iter()
            .map(|penalty| {
                format!("{} forfeits: {}: {}", who(&penalty.seat), penalty.fault, penalty.detail)
            })
            .collect(),
        Step::Reconnect { seat, .. } => vec![format!("{} reconnects", who(seat))],
        Step::Chance { .. } => match frame.drawer.zip(frame.drawn.as_ref()) {
            Some((seat, drawn)) => vec![format!("{} {drawn}", who(&seat))],
            None => Vec::new(),
        },
        _ => Vec::new(),
    };
    lines.iter().map(|line| printable(line)).collect()
}

#[test]
fn the_viewer_is_never_written_over_a_record() {
    let folder = tempfile::TempDir::new().unwrap();
    let record = include_str!("../../tests/fixtures/record-1-ttt.json");
    let [first, second, page] = ["1.json", "2.json", "1.html"].map(|name| folder.path().join(name));
    for path in [&first, &second] {
        std::fs::write(path, record).unwrap();
    }
    let html = |page: &Path| {
        run(
            &Args { records: vec![second.clone()], verify: false, html: Some(page.into()) },
            &Games::built_in(),
        )
    };
    // This is what a shell makes of `replay --html *.json`.
    assert!(html(&first).is_err());
    assert_eq!(std::fs::read_to_string(&first).unwrap(), record);
    assert!(html(&page).and_then(|()| html(&page)).is_ok());
}
