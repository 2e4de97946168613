//! `turnstone tournament export` and `verify`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use turnstone_protocol::{Games, Record, counted};
use turnstone_sdk::Error;
use turnstone_tournament::{Export, Standings, State, Verifier, standings_csv};

use super::path;
use super::record_stream::{self, ExportFile};
use super::status::unlike_processors;
use crate::output::{note, print, to_json, write_with};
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

pub(super) fn run(args: &Args, server: &ServerArgs) -> Result<()> {
    let server = server.as_admin()?;
    let export = fetch(&server, &args.name)?;
    let Export { standings, phases, .. } = &export;
    let no_phase = || Error::Setup(format!("--phase must be 1 to {}", phases.len()));
    let rows = args
        .phase
        .map_or(Ok(standings), |phase| phases.get(phase.wrapping_sub(1)).ok_or_else(no_phase))?;
    warn_if_incomplete(&export);
    let folder = args.records.clone().map(Folder::open).transpose()?;
    if args.json {
        return write_with(|out| write_json(out, &server, &export, folder.as_ref()));
    }
    if let Some(folder) = &folder {
        record_stream::from_server(&server, &export, |record| save(folder, &record))?;
    }
    let mark = if args.excel { "\u{feff}" } else { "" };
    print(format_args!("{mark}{}", standings_csv(&Standings { rows: rows.clone() }).trim_end()))
}

/// Says why these may not be the final grades.
pub(super) fn warn_if_incomplete(export: &Export) {
    let Export { state, played, scheduled, waiting, .. } = export;
    if *state != State::Finished {
        note(&format!("warning: it is {state}, with {played} of {scheduled} matches played"));
    }
    if *waiting > 0 {
        let matches = counted(*waiting, "match");
        note(&format!("warning: {matches} yet to be made up or played again; see `status`"));
    }
    if let Some(warning) = unlike_processors(&export.processors) {
        note(&format!("warning: {warning}"));
    }
    let owed = export.owed();
    if !owed.is_empty() {
        note(&format!("warning: owed matches, and so ranked below the rest: {}", owed.join("; ")));
    }
}

pub(super) fn fetch(server: &Remote, name: &str) -> Result<Export> {
    server.get(&format!("{}/export", path(name)))
}

/// Writes `export` with one more key, `records`, as they come from the server. They go to `folder` too.
fn write_json(
    out: &mut dyn Write,
    server: &Remote,
    export: &Export,
    folder: Option<&Folder>,
) -> Result<()> {
    let head = to_json(export)?;
    write!(out, "{},\"records\":[", head.strip_suffix('}').context("an export is an object")?)?;
    let mut separator = "";
    record_stream::from_server(server, export, |record| {
        if let Some(folder) = folder {
            save(folder, &record)?;
        }
        write!(out, "{separator}{}", to_json(&record)?)?;
        separator = ",";
        Ok(())
    })?;
    Ok(writeln!(out, "]}}")?)
}

fn save(folder: &Folder, record: &Record) -> Result<()> {
    let name: String =
        record.match_id.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '-').collect();
    folder.save(&name, record).with_context(|| format!("cannot save match {name}"))
}

pub(super) fn verify(args: &Verify, server: &ServerArgs, games: &Games) -> Result<()> {
    let Some(file) = &args.file else {
        let server = server.as_admin()?;
        let export = fetch(&server, args.name.as_deref().unwrap_or_default())?;
        return print(verify_on(&server, &export, games)?);
    };
    let mut file = ExportFile::open(file)?;
    let export = file.export()?;
    let mut verifier = Verifier::new(&export, games)?;
    file.records(|record| Ok(verifier.add(&record)?))?;
    print(verdict(&export, &verifier.finish()?))
}

/// Checks an export against the server's records, and says so in a line.
pub(super) fn verify_on(server: &Remote, export: &Export, games: &Games) -> Result<String> {
    let mut verifier = Verifier::new(export, games)?;
    record_stream::from_server(server, export, |record| Ok(verifier.add(&record)?))?;
    Ok(verdict(export, &verifier.finish()?))
}

fn verdict(export: &Export, standings: &Standings) -> String {
    let matches = counted(export.played, "match");
    let entrants = counted(standings.rows.len(), "entrant");
    format!(
        "ok: {matches} replayed by the rules, each counted once, give the standings of {entrants}"
    )
}
