//! `turnstone replay`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use turnstone_agents::Catalog;
use turnstone_protocol::{Frame, Games, Record, RecordedTurn, Step, printable, printable_json};
use turnstone_sdk::{Error, Seat};

use crate::agents::add_rules;
use crate::output::{note, print};
use crate::records::Source;

#[derive(Default, clap::Args)]
pub(crate) struct Args {
    /// The match record: the URL of a replay, or a file from `match --record`, `tournament export
    /// --records` or a replay's page. For a folder, its newest record is used, or all its records
    /// with --verify. If the server has a class password, set TURNSTONE_PASSWORD
    #[arg(value_name = "RECORD", required = true)]
    records: Vec<PathBuf>,
    /// Instead of showing the match, check that its moves are legal and give the recorded result
    #[arg(long)]
    verify: bool,
    /// The rules file for --verify, if the game has one. A record contains only the file's hash
    #[arg(long, value_name = "FILE", requires = "verify")]
    game: Option<String>,
    /// Run the game's rules file without a sandbox. It then runs as you, and can read and change
    /// all your files
    #[arg(long, requires = "game")]
    no_sandbox: bool,
    /// Write the replay as a web page to this file, which opens without a server
    #[arg(long, value_name = "FILE", conflicts_with = "verify")]
    html: Option<PathBuf>,
    /// Show only the position at turn N, as the moving player saw it. The turns of all the players
    /// are numbered together, from 1
    #[arg(long, value_name = "N", conflicts_with_all = ["verify", "html"])]
    turn: Option<usize>,
    /// Accept --turn only if it is this seat's turn. Seats count from 0. A turn that ends in a
    /// forfeit has the same number as the next turn, so use this flag to say which one you mean
    #[arg(long, value_name = "N", requires = "turn")]
    seat: Option<u8>,
    /// Print the record as JSON. With --turn, print the `start` and `turn` messages that the player
    /// was sent, one on each line
    #[arg(long, conflicts_with_all = ["verify", "html"])]
    json: bool,
    #[command(flatten)]
    source: Source,
}

pub(crate) fn run(args: &Args, mut catalog: Catalog) -> Result<()> {
    add_rules(&mut catalog, args.game.as_slice(), Path::new(""), !args.no_sandbox)?;
    let games = catalog.games();
    if let Some(page) = &args.html {
        if args.records.len() > 1 {
            return Err(Error::Setup(
                "--html takes one record; give one file, or a folder to use its newest record"
                    .to_owned(),
            )
            .into());
        }
        if page.is_file() && crate::records::read(page).is_ok() {
            let why = format!("{} is a record; give --html another file to write", page.display());
            return Err(Error::Setup(why).into());
        }
    }
    for path in &args.records {
        let wants_all = args.verify && path.is_dir();
        for path in if wants_all { crate::records::in_folder(path)? } else { vec![path.clone()] } {
            show(&path, args, games)?;
        }
    }
    Ok(())
}

fn show(path: &Path, args: &Args, games: &Games) -> Result<()> {
    let file = || path.display().to_string();
    let record = args.source.read(path)?;
    if let Some(page) = &args.html {
        let html = turnstone_server::replay_html(games, &record).with_context(file)?;
        std::fs::write(page, html).with_context(|| format!("cannot write {}", page.display()))?;
        note(&format!("wrote {}; open it in a browser", page.display()));
        return Ok(());
    }
    if let Some(number) = args.turn {
        let seat = args.seat.map(|seat| Seat::new(seat.into()));
        let describe = |turn: &RecordedTurn| match args.json {
            true => requests(&record, turn),
            false => describe_turn(&record, turn),
        };
        return print(record.read_turn(games, number, seat, describe).with_context(file)?);
    }
    if args.json {
        return print(printable_json(&record.to_json()));
    }
    let title = printable(&format!("{} match {}", record.game, record.match_id));
    if args.verify {
        record.verify(games).with_context(file)?;
        return print(format_args!("ok: {title} follows the rules"));
    }
    let mut shown = print(&title).and_then(|()| stderr_of(&record, None).try_for_each(print));
    let mut step = 0;
    let mut number = 0;
    let replayed = record.replay(games, |frame, board| {
        number += usize::from(frame.choice.is_some());
        let told = describe_step(&record, &frame, number)
            .into_iter()
            .chain(stderr_of(&record, Some(step)));
        step += 1;
        for text in told.chain(frame.choice.map(|_| board())) {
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

fn requests(record: &Record, turn: &RecordedTurn) -> String {
    let sent = turn.sent_lines();
    // An agent gets the state of a game in a rules file by following the events.
    let events = sent.events.iter().filter(|_| record.rules_hash().is_some());
    let lines = [&sent.start].into_iter().chain(events).chain([&sent.turn]);
    lines.map(|line| printable_json(line)).collect::<Vec<_>>().join("\n")
}

fn describe_turn(record: &Record, turn: &RecordedTurn) -> String {
    let &RecordedTurn { number, seat, game, .. } = turn;
    let name = printable(&record.players[seat.index()]);
    let held = game.held(seat);
    let hand =
        if held.is_empty() { String::new() } else { format!(", and holds the tiles {held:?}") };
    format!(
        "{}turn {number}: seat {seat} ({name}) is to move{hand}\n{}",
        game.picture(),
        what_was_played(record, turn)
    )
}

/// How a turn ended in the match, in words.
pub(super) fn what_was_played(record: &Record, turn: &RecordedTurn) -> String {
    let who = format!("seat {} ({})", turn.seat, record.players[turn.seat.index()]);
    match turn.step {
        Step::Move { choice, info, .. } => {
            let info = info.as_ref().map(|info| format!(" ({info})")).unwrap_or_default();
            let played = turn.game.describe_move(choice);
            let line = printable(&format!("in the recorded match, {who} played {played}{info}"));
            let equivalents = turn.game.equivalents(turn.seat, choice);
            let others: Vec<String> = turn
                .game
                .legal(turn.seat)
                .into_iter()
                .filter(|other| other != choice && equivalents.contains(other))
                .map(|other| turn.game.describe_move(&other))
                .collect();
            if others.is_empty() {
                line
            } else {
                format!("{line}\nby symmetry, that move is the same as {}", others.join(", "))
            }
        }
        _ => printable(&format!("in the recorded match, {who} forfeited here")),
    }
}

/// The lines that programs wrote on standard error before a step, or while they got ready.
fn stderr_of(record: &Record, step: Option<usize>) -> impl Iterator<Item = String> {
    record.stderr.iter().filter(move |part| part.step == step).flat_map(|part| {
        part.text
            .lines()
            .map(|line| format!("  {}| {}", part.seat, printable(&line.replace('\t', "    "))))
    })
}

/// One step in words. `number` counts the moves so far.
fn describe_step(record: &Record, frame: &Frame, number: usize) -> Vec<String> {
    let who = |seat: &Seat| format!("seat {seat} ({})", record.players[seat.index()]);
    let lines = match frame.step {
        Step::Move { seat, think_ms, info, .. } => {
            let choice = frame.choice.as_deref().unwrap_or_default();
            let time = think_ms.map_or("the random opening".to_owned(), |ms| format!("{ms:.1} ms"));
            let left = frame.clocks_ms.get(seat.index());
            let left = left
                .map_or_else(String::new, |&ms| format!(", with {:.1} s left", ms as f64 / 1000.0));
            let outs = frame.out.iter().map(|seat| format!("{} is out", who(seat)));
            let info = info.iter().map(|info| format!("  {info}"));
            [format!("{} plays {choice}, in {time}{left} (turn {number})", who(seat))]
                .into_iter()
                .chain(info)
                .chain(outs)
                .collect()
        }
        Step::Faults { faults, .. } => faults
            .iter()
            .map(|penalty| {
                format!("{} forfeits: {}: {}", who(&penalty.seat), penalty.fault, penalty.detail)
            })
            .collect(),
        Step::Reconnect { seat, .. } => vec![format!("{} reconnects", who(seat))],
        Step::Chance { .. } => match (frame.drawer, &frame.drawn) {
            (Some(seat), Some(drawn)) => vec![format!("{} {drawn}", who(&seat))],
            (None, Some(drawn)) if record.rules_hash().is_some() => vec![drawn.clone()],
            _ => Vec::new(),
        },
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
            &Args { records: vec![second.clone()], html: Some(page.into()), ..Args::default() },
            Catalog::built_in(),
        )
    };
    // This is what a shell makes of `replay --html *.json`.
    assert!(html(&first).is_err());
    assert_eq!(std::fs::read_to_string(&first).unwrap(), record);
    assert!(html(&page).and_then(|()| html(&page)).is_ok());
}
