//! `turnstone tournament export` and `verify`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use turnstone_protocol::{Games, Record, counted};
use turnstone_sdk::Error;
use turnstone_tournament::text_file::decode;
use turnstone_tournament::{Export, Standings, State, standings_csv};

use super::{note, path, read};
use crate::output::print;
use crate::records::Folder;
use crate::remote::{Remote, ServerArgs};

#[derive(clap::Args)]
pub(super) struct Args {
    /// The tournament's name
    name: String,
    /// Print JSON that has every phase, the journal and all the records
    #[arg(long)]
    json: bool,
    /// The standings of this phase alone, from 1
    #[arg(long, value_name = "N", conflicts_with = "json")]
    phase: Option<usize>,
    /// Begin with a byte-order mark, without which Excel misreads accents
    #[arg(long, conflicts_with = "json")]
    excel: bool,
    /// Also save each record in this folder, for `turnstone replay`
    #[arg(long, value_name = "DIR")]
    records: Option<PathBuf>,
}

#[derive(clap::Args)]
pub(super) struct Verify {
    /// The tournament's name
    #[arg(required_unless_present = "file", conflicts_with = "file")]
    name: Option<String>,
    /// Check what `export --json` printed, with no server
    #[arg(long)]
    file: Option<PathBuf>,
}

#[derive(Serialize, Deserialize)]
struct FullExport {
    #[serde(flatten)]
    export: Export,
    records: Vec<Record>,
}

/// Matches that end meanwhile are left out, so the records are those of the standings.
fn fetch(server: &Remote, name: &str, with_records: bool) -> Result<FullExport> {
    let export: Export = server.get(&format!("{}/export", path(name)))?;
    let mut records: Vec<Record> = Vec::new();
    while with_records && records.len() < export.stored {
        let page: Vec<Record> =
            server.get(&format!("{}/records?skip={}", path(name), records.len()))?;
        ensure!(!page.is_empty(), "the store has {} records of {}", records.len(), export.stored);
        records.extend(page);
    }
    records.truncate(export.stored);
    Ok(FullExport { export, records })
}

pub(super) fn run(args: &Args, server: &ServerArgs) -> Result<()> {
    let full = fetch(&server.as_admin()?, &args.name, args.json || args.records.is_some())?;
    let Export { state, played, scheduled, standings, phases, .. } = &full.export;
    let no_phase = || Error::Setup(format!("--phase must be 1 to {}", phases.len()));
    let rows = args
        .phase
        .map_or(Ok(standings), |phase| phases.get(phase.wrapping_sub(1)).ok_or_else(no_phase))?;
    if *state != State::Finished {
        note(&format!("warning: it is {state}, with {played} of {scheduled} matches played"));
    }
    if let Some(folder) = args.records.clone().map(Folder::open).transpose()? {
        for record in &full.records {
            let name: String = record
                .match_id
                .chars()
                .filter(|c| c.is_ascii_alphanumeric() || *c == '-')
                .collect();
            folder.save(&name, record).with_context(|| format!("cannot save match {name}"))?;
        }
    }
    if args.json {
        return print(serde_json::to_string(&full)?);
    }
    let mark = if args.excel { "\u{feff}" } else { "" };
    print(format_args!("{mark}{}", standings_csv(&Standings { rows: rows.clone() }).trim_end()))
}

pub(super) fn verify(args: &Verify, server: &ServerArgs, games: &Games) -> Result<()> {
    let FullExport { export, records } = match &args.file {
        None => fetch(&server.as_admin()?, args.name.as_deref().unwrap_or_default(), true)?,
        Some(file) => serde_json::from_str(&decode(&read(file)?))
            .with_context(|| format!("{} is not from `export --json`", file.display()))?,
    };
    let standings = turnstone_tournament::verify(&export, &records, games)?;
    let matches = counted(export.played, "match");
    let entrants = counted(standings.rows.len(), "entrant");
    print(format_args!(
        "ok: {matches} replayed by the rules, each counted once, give the standings of {entrants}"
    ))
}
