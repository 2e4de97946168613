//! `turnstone tournament create`, and the rosters that it and `add` read.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use serde_json::json;
use turnstone_sdk::rand;
use turnstone_server::House;
use turnstone_tournament::text_file::decode;
use turnstone_tournament::toml_file::TomlFile;
use turnstone_tournament::{
    Export, Forecast, JournalEntry, Person, TournamentConfig, TournamentState, roster,
};

use super::{note, path, read, show};
use crate::house::BuiltIns;
use crate::remote::ServerArgs;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The tournament's TOML file
    file: PathBuf,
    /// Create nothing; print the schedule, and about how long it will take. It needs no server
    #[arg(long)]
    dry_run: bool,
}

fn read_roster(file: &Path, name_column: Option<&str>) -> Result<Vec<Person>> {
    let name = file.display().to_string();
    let roster = roster::read(&name, &read(file)?, name_column)?;
    roster.notes.iter().for_each(|text| note(&format!("{name}, {text}")));
    Ok(roster.people)
}

/// Reads a roster as the tournament's first was read.
pub(super) fn read_latecomers(file: &Path, name: &str, server: &ServerArgs) -> Result<Vec<Person>> {
    let export: Export = server.as_admin()?.get(&format!("{}/export", path(name)))?;
    let ledger = TournamentState::open(&export.journal).map_err(|why| anyhow!(why))?;
    read_roster(file, ledger.rules.name_column.as_deref())
}

pub(super) fn run(args: &Args, server: &ServerArgs) -> Result<()> {
    let bots = |game: &str| BuiltIns.bots(game);
    let source =
        TomlFile { name: &args.file.display().to_string(), text: &decode(&read(&args.file)?) };
    let rules = TournamentConfig::parse(source, &bots)?;
    let people =
        read_roster(&args.file.with_file_name(&rules.roster), rules.name_column.as_deref())?;
    if !args.dry_run {
        let creation = json!({"rules": rules, "people": people});
        return show(&server.as_admin()?.post("/admin/tournaments", &creation)?);
    }
    let (entries, _) =
        TournamentState::create(&rules, people, &bots).map_err(|why| anyhow!(why))?;
    let journal: Vec<JournalEntry> =
        entries.into_iter().map(|entry| JournalEntry { at_ms: 0, entry }).collect();
    let ledger = TournamentState::open(&journal).map_err(|why| anyhow!(why))?;
    ledger.roundings().iter().for_each(|text| note(text));
    let forecast = Forecast::of(ledger, &mut rand::rng()).map_err(|why| anyhow!(why))?;
    crate::print(forecast.schedule_csv().trim_end())?;
    forecast.summary().iter().for_each(|text| note(text));
    Ok(())
}
