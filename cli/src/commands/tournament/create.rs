//! `turnstone tournament create`, and the rosters that it and `add` read.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;
use turnstone_arena::Catalog;
use turnstone_sdk::rand;
use turnstone_server::House;
use turnstone_tournament::text_file::decode;
use turnstone_tournament::toml_file::TomlFile;
use turnstone_tournament::{
    Export, Forecast, JournalEntry, Person, TournamentConfig, TournamentState, roster,
};

use super::{note, path, read, show};
use crate::house::CatalogHouse;
use crate::output::print;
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
    for text in &roster.notes {
        note(&format!("{name}, {text}"));
    }
    Ok(roster.people)
}

/// Reads a roster as the tournament's first was read.
pub(super) fn read_latecomers(file: &Path, name: &str, server: &ServerArgs) -> Result<Vec<Person>> {
    let export: Export = server.as_admin()?.get(&format!("{}/export", path(name)))?;
    let tournament = TournamentState::open(&export.journal)?;
    read_roster(file, tournament.rules.name_column.as_deref())
}

/// Reads a tournament's file and its roster, and says on standard error what was read.
pub(super) fn read_tournament(
    file: &Path,
    catalog: &Catalog,
) -> Result<(TournamentConfig, Vec<Person>)> {
    let house = CatalogHouse(catalog.clone());
    let source = TomlFile { name: &file.display().to_string(), text: &decode(&read(file)?) };
    let config = TournamentConfig::parse(source, catalog.games(), &|game| house.bots(game))?;
    let people = read_roster(&file.with_file_name(&config.roster), config.name_column.as_deref())?;
    Ok((config, people))
}

pub(super) fn run(args: &Args, server: &ServerArgs, catalog: &Catalog) -> Result<()> {
    let (config, people) = read_tournament(&args.file, catalog)?;
    if !args.dry_run {
        let creation = json!({"rules": config, "people": people});
        return show(&server.as_admin()?.post("/admin/tournaments", &creation)?);
    }
    let games = catalog.games();
    let bots = |game: &str| CatalogHouse(catalog.clone()).bots(game);
    let (entries, _) = TournamentState::create(&config, people, games, &bots)?;
    let journal: Vec<JournalEntry> =
        entries.into_iter().map(|entry| JournalEntry { at_ms: 0, entry }).collect();
    let tournament = TournamentState::open(&journal)?;
    for text in &tournament.roundings() {
        note(text);
    }
    let forecast = Forecast::of(tournament, games, &mut rand::rng())?;
    print(forecast.schedule_csv().trim_end())?;
    for text in &forecast.summary() {
        note(text);
    }
    Ok(())
}
