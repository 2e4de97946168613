//! Plays one series after another, with a progress bar, and saves their games.

use std::collections::HashSet;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Deserialize;
use serde_json::{Value, json};
use turnstone_protocol::{Games, Record, Step, counted};
use turnstone_runner::{Played, Report, Series};

use crate::output::note;
use crate::records::Folder;

/// An agent that warns in one game tends to in all, so each warning is printed once, up to this many.
const WARNINGS_SHOWN: usize = 5;

/// Where `--record` puts the games.
pub(super) enum Recorder {
    /// A folder, and the first match that the first agent has lost: its file, and the agent's seat.
    Folder(Folder, Option<(PathBuf, usize)>),
    MoveLines(MoveLines),
}

impl Recorder {
    pub(super) fn open(path: &Path, games: &Games) -> Result<Self> {
        if path.is_dir() || path.extension().is_none_or(|extension| extension != "jsonl") {
            return Ok(Self::Folder(Folder::open(path.to_owned())?, None));
        }
        let lines = MoveLines::open(path, games);
        Ok(Self::MoveLines(lines.with_context(|| format!("cannot add to {}", path.display()))?))
    }

    fn save(&mut self, number: &str, played: &Played) -> Result<()> {
        match self {
            Self::Folder(folder, first_loss) => {
                let file =
                    folder.save(&format!("{number}-{}", played.record.match_id), &played.record)?;
                let seat = played.seating.iter().position(|&agent| agent == 0);
                if let Some(seat) = seat.filter(|&seat| played.record.results[seat].score == 0.0) {
                    // Matches end in any order, and a file's name begins with its match's number.
                    *first_loss = first_loss.take().into_iter().chain([(file, seat)]).min();
                }
                Ok(())
            }
            Self::MoveLines(lines) => lines.save(&played.record),
        }
    }
}

/// What came of the series that were begun.
pub(super) struct SeriesResults {
    /// One for each of them that has a finished game.
    pub(super) reports: Vec<Report>,
    /// Set if this machine could not continue.
    pub(super) failure: Option<turnstone_sdk::Error>,
    pub(super) saved: Result<()>,
}

pub(super) fn play(
    all: &[Series],
    mut recorder: Option<Recorder>,
    interrupted: &AtomicBool,
) -> Result<SeriesResults> {
    let games: usize = all.iter().map(Series::planned_games).sum();
    let style = ProgressStyle::with_template(match all[0].margin {
        Some(_) => "{spinner} {pos} matches in {elapsed}, undecided",
        None => "{wide_bar} {pos}/{len} matches, {eta} left",
    })?;
    let bar = ProgressBar::new(games as u64).with_style(style);
    bar.tick();
    let mut outcome = SeriesResults { reports: Vec::new(), failure: None, saved: Ok(()) };
    let mut warnings = HashSet::new();
    let mut games_before = 0;
    for series in all {
        let (report, failure) = series.play(|played| {
            bar.inc(1);
            let number =
                format!("{:01$}", games_before + played.index + 1, games.to_string().len());
            for warning in &played.warnings {
                if warnings.insert(warning.clone()) && warnings.len() <= WARNINGS_SHOWN {
                    bar.suspend(|| note(&format!("warning: match {number}: {warning}")));
                }
            }
            if let (Some(recorder), Ok(())) = (&mut recorder, &outcome.saved) {
                outcome.saved = recorder
                    .save(&number, played)
                    .with_context(|| format!("cannot save match {number}"));
            }
            let stop = outcome.saved.is_err() || interrupted.load(Relaxed);
            if stop { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        games_before += series.planned_games();
        outcome.reports.extend((report.games > 0).then_some(report));
        outcome.failure = failure;
        if outcome.failure.is_some() || outcome.saved.is_err() || interrupted.load(Relaxed) {
            break;
        }
    }
    bar.finish_and_clear();
    if warnings.len() > WARNINGS_SHOWN {
        note(&format!("{} not shown", counted(warnings.len() - WARNINGS_SHOWN, "more warning")));
    }
    match recorder {
        Some(Recorder::MoveLines(MoveLines { repeats: repeats @ 1.., .. })) => {
            note(&format!("skipped {} that the file already has", counted(repeats, "match")));
        }
        Some(Recorder::Folder(_, Some((loss, seat)))) if all.len() == 1 => {
            let name = all[0].agents[0].name();
            let path = loss.to_string_lossy();
            let file = shlex::try_quote(&path)?;
            note(&format!(
                "to review the first match that {name} lost, run `turnstone review --seat {seat} {file}`"
            ));
        }
        _ => {}
    }
    Ok(outcome)
}

/// `match --record FILE.jsonl`: a line of JSON for each move, to learn from.
pub(super) struct MoveLines {
    file: File,
    games: Games,
    /// The `id` of each game that the file has.
    written: HashSet<String>,
    /// How many games were left out, because the file had them.
    pub(super) repeats: usize,
}

impl MoveLines {
    /// Opens a file to add to, which is made if need be.
    pub(super) fn open(path: &Path, games: &Games) -> Result<Self> {
        #[derive(Deserialize)]
        struct Line {
            id: String,
        }
        std::fs::create_dir_all(path.parent().unwrap_or(path))?;
        let mut file = File::options().read(true).append(true).create(true).open(path)?;
        let mut written = HashSet::new();
        for (number, line) in (1..).zip(BufReader::new(&file).lines()) {
            let not_ours = || format!("line {number} is not one that `match --record` wrote");
            let line = line.with_context(not_ours)?;
            if !line.trim().is_empty() {
                written.insert(serde_json::from_str::<Line>(&line).with_context(not_ours)?.id);
            }
        }
        let mut last = [b'\n'];
        if file.seek(SeekFrom::End(-1)).is_ok() {
            file.read_exact(&mut last)?;
        }
        if last != *b"\n" {
            file.write_all(b"\n")?;
        }
        Ok(Self { file, games: games.clone(), written, repeats: 0 })
    }

    /// Adds a game whole or not at all, unless the file has one with the same deal and moves.
    pub(super) fn save(&mut self, record: &Record) -> Result<()> {
        let id = id_of(record);
        if !self.written.insert(id.clone()) {
            self.repeats += 1;
            return Ok(());
        }
        let mut lines = String::new();
        record.for_each_turn(&self.games, |turn| {
            // A move of a random opening has no `think_ms`, and was nobody's choice.
            let Step::Move { choice, think_ms: Some(_), info, .. } = turn.step else { return };
            let result = &record.results[turn.seat.index()];
            let line = json!({
                "id": id,
                "game": record.game,
                "setup": record.setup,
                "turn": turn.number,
                "seat": turn.seat,
                "agent": result.name,
                "view": turn.game.view(turn.seat),
                "move": choice,
                "info": info,
                "outcome": record.end(turn.seat).outcome,
                "score": result.score,
                "forfeit": record.results.iter().any(|result| result.fault.is_some()),
            });
            lines += &format!("{line}\n");
        })?;
        let length = self.file.metadata()?.len();
        Ok(self
            .file
            .write_all(lines.as_bytes())
            .inspect_err(|_| drop(self.file.set_len(length)))?)
    }
}

/// A hash of what was dealt and played, whoever played it and however long they took.
fn id_of(record: &Record) -> String {
    let what_happened = |step: &Step| match step {
        Step::Move { seat, choice, .. } => json!([seat, choice]),
        Step::Chance { outcome, .. } => outcome.clone(),
        _ => Value::Null,
    };
    let steps: Vec<Value> = record.steps.iter().map(what_happened).collect();
    let game = json!([record.game, record.setup, steps]);
    turnstone_tournament::hash_token(&game.to_string())[..16].to_owned()
}
