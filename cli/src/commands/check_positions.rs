//! `turnstone check --positions`: a student's practice on a file of test positions.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use turnstone_agents::Catalog;
use turnstone_course::misses::Misses;
use turnstone_course::positions::PositionsFile;
use turnstone_games::program::name_of_file;
use turnstone_protocol::work::SeatLog;
use turnstone_protocol::{Limits, Terms, counted, printable};
use turnstone_runner::{IGNORES_POSITIONS, ask_position, ignores_positions};
use turnstone_sdk::{Error, Table};

use super::check::Args;
use crate::agents::AgentBuilder;
use crate::output::{note, print, to_json};

/// How many of the last lines of a program's standard error are shown with a forfeit.
const TRACE_LINES: usize = 8;

pub(super) fn run(args: &Args, path: &Path, mut catalog: Catalog) -> Result<()> {
    let file = PositionsFile::read(&path.into())?;
    let terms = terms(args, &file, path, &mut catalog)?;
    let games = catalog.games();
    let positions = file.positions(&terms, games)?;
    let mut builder = AgentBuilder::new(args.sandbox);
    let program = builder.quiet_program(args.command_line()?, &catalog)?;
    crate::signals::exit_on_first().context("cannot watch for Ctrl-C")?;
    if ignores_positions(&program, terms.limits)? {
        note(&format!("warning: the program {IGNORES_POSITIONS}"));
    }
    let (mut misses, mut missed) = (Misses::default(), Vec::new());
    for (line, position) in &positions {
        let played = ask_position(&catalog, &program, &terms, position)?;
        let Some(miss) = misses.of(&played.record) else { continue };
        let trace = trace(&played.logs[position.seat.index()]);
        if !args.json {
            let trace: String =
                trace.iter().map(|line| format!("      | {}\n", printable(line))).collect();
            print(format_args!("MISS  the position on line {line}\n{}{trace}", miss.text(games)))?;
        }
        let (choice, fault) = (miss.answer.as_ref().ok(), miss.answer.as_ref().err());
        missed.push(json!({"line": line, "move": choice, "fault": fault, "best": position.best, "stderr": trace}));
    }
    let (count, right) = (positions.len(), positions.len() - missed.len());
    if args.json {
        print(to_json(
            &json!({"passed": right == count, "positions": count, "right": right, "misses": missed}),
        )?)?;
    }
    let result = format!(
        "{right} of {} right, with {} ms for each",
        counted(count, "position"),
        terms.limits.turn_ms
    );
    ensure!(right == count, "{result}");
    if args.json { Ok(()) } else { print(result) }
}

/// The game and its parameters are those of the flags, or else those of the file.
fn terms(
    args: &Args,
    file: &PositionsFile,
    path: &Path,
    catalog: &mut Catalog,
) -> Result<Terms, Error> {
    let line = file.line_with_game().cloned().unwrap_or_default();
    let game = match (&args.game[..], line.game) {
        ([game], _) => game.clone(),
        (_, Some(game)) => match name_of_file(&game) {
            Some(name) if path.with_file_name(&name).exists() => {
                path.with_file_name(name).display().to_string()
            }
            name => name.unwrap_or(game),
        },
        (_, None) => {
            let why =
                format!("{} does not name its game; give --game, and any --param", path.display());
            return Err(Error::Setup(why));
        }
    };
    let mut table = Table::new(args.sandbox.add_rules(catalog, &[game])?.remove(0));
    for key in line.params.keys() {
        // Reading the file names any key that the game lacks, and its line.
        let is_known = key == "seats"
            || catalog
                .games()
                .get(&table.game)
                .is_ok_and(|game| game.params.iter().any(|param| param.key == key));
        if let Some(value) = line.params.get(key).filter(|_| is_known) {
            table.set_param(key, value);
        }
    }
    args.params.apply(&mut table, catalog.games())?;
    (table.init_ms, table.turn_ms) = (Some(args.init_ms), args.turn_ms);
    table.terms(catalog.games(), Limits::default()).map_err(|error| Error::Setup(error.message))
}

fn trace(log: &SeatLog) -> Vec<&str> {
    let parts = log.parts.iter().filter(|_| log.verdict.is_some());
    let mut lines: Vec<&str> = parts.flat_map(|part| part.text.lines()).collect();
    lines.split_off(lines.len().saturating_sub(TRACE_LINES))
}
