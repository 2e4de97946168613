//! `turnstone tournament create`, and the rosters that it and `add` read.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::json;
use turnstone_arena::Catalog;
use turnstone_protocol::decode::decode;
use turnstone_sdk::rand;
use turnstone_server::House;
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

/// The people on a roster, and the lines that tell the instructor how they were read.
struct Reading {
    people: Vec<Person>,
    report: Vec<String>,
}

fn print_report(report: &[String]) {
    for line in report {
        note(line);
    }
}

fn read_roster(file: &Path, config: &TournamentConfig) -> Result<Reading> {
    let name = file.display().to_string();
    let mut bytes = Vec::new();
    // One byte past the limit is enough for the roster to be refused.
    File::open(file)
        .and_then(|opened| opened.take(roster::MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {name}"))?;
    let roster = roster::read(&name, &bytes, config.roster_keys())?;
    let summary = roster.summary.iter().map(|text| format!("{name}: {text}"));
    let notes = roster.notes.iter().map(|text| format!("{name}, {text}"));
    Ok(Reading { report: summary.chain(notes).collect(), people: roster.people })
}

/// Reads a roster as the tournament's first was read, and says on standard error what was read.
pub(super) fn read_latecomers(file: &Path, name: &str, server: &ServerArgs) -> Result<Vec<Person>> {
    let export: Export = server.as_admin()?.get(&format!("{}/export", path(name)))?;
    let tournament = TournamentState::open(&export.journal)?;
    let reading = read_roster(file, &tournament.rules)?;
    print_report(&reading.report);
    Ok(reading.people)
}

fn read_files(file: &Path, catalog: &Catalog) -> Result<(TournamentConfig, Reading)> {
    let house = CatalogHouse(catalog.clone());
    let name = file.display().to_string();
    let decoded = decode(&read(file)?, None);
    if !decoded.is_unicode() {
        let encoding = decoded.encoding.name();
        note(&format!(
            "{name}: not UTF-8, so read as {encoding}, which is a guess; save it as UTF-8 \
             (`encoding` is for the roster alone)"
        ));
    }
    let source = TomlFile { name: &name, text: &decoded.text };
    let config = TournamentConfig::parse(source, catalog.games(), &|game| house.bots(game))?;
    let reading = read_roster(&file.with_file_name(&config.roster), &config)?;
    Ok((config, reading))
}

/// Reads a tournament's file and its roster, and says on standard error what was read.
pub(super) fn read_tournament(
    file: &Path,
    catalog: &Catalog,
) -> Result<(TournamentConfig, Vec<Person>)> {
    let (config, reading) = read_files(file, catalog)?;
    print_report(&reading.report);
    Ok((config, reading.people))
}

pub(super) fn run(args: &Args, server: &ServerArgs, catalog: &Catalog) -> Result<()> {
    if args.dry_run {
        return dry_run(&args.file, catalog);
    }
    let (config, reading) = read_files(&args.file, catalog)?;
    let creation = json!({"rules": config, "people": reading.people});
    let created = server.as_admin()?.post("/admin/tournaments", &creation)?;
    // The report waits for the answer, so that a refusal is the only line.
    print_report(&reading.report);
    show(&created)
}

fn dry_run(file: &Path, catalog: &Catalog) -> Result<()> {
    let (config, people) = read_tournament(file, catalog)?;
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
