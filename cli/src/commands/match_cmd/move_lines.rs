//! `match --record FILE.jsonl`: a line of JSON for each move, to learn from.

use std::collections::HashSet;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Value, json};
use turnstone_protocol::{Games, Record, Step};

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
