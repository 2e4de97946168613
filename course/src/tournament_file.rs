//! Reads a tournament's file, with the checks that need the built-in agents themselves.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use turnstone_agents::Catalog;
use turnstone_protocol::decode::decode;
use turnstone_protocol::{Record, Step, openings};
use turnstone_tournament::toml_file::TomlFile;
use turnstone_tournament::{
    Format, GradeLine, Openings, Phase, PhaseId, Positions, TournamentConfig,
};

use crate::InputFile;
use crate::positions::PositionsFile;
use crate::sample_game::self_play;

/// How many seeds a phase is tried on, to see whether its games vary.
const SEEDS: u64 = 12;

/// Names the catalog's agents for a game, in the form that the tournament crate asks for them.
pub fn bot_names(catalog: &Catalog) -> impl Fn(&str) -> Vec<String> {
    |game| catalog.agents_for(game).into_iter().map(str::to_owned).collect()
}

/// Each file and folder that a tournament's file names. None of them is opened.
pub fn named_files(file: &InputFile) -> Result<Vec<String>> {
    Ok(unchecked(file)?.named_files().into_iter().map(str::to_owned).collect())
}

/// The files of openings and of test positions that [`read_gauntlets`] has read.
pub fn data_files_of_gauntlets(file: &InputFile) -> Result<Vec<String>> {
    let phases = unchecked(file)?.gauntlets_alone().phases;
    Ok(phases.iter().filter_map(Phase::data_file).map(str::to_owned).collect())
}

fn unchecked(file: &InputFile) -> Result<TournamentConfig> {
    Ok(TomlFile { name: &file.to_string(), text: &text_of(file)?.0 }.read()?)
}

/// The checked settings, in which each phase has the rules file that it names.
fn parse(source: TomlFile<'_>, file: &InputFile, catalog: &Catalog) -> Result<TournamentConfig> {
    let mut config: TournamentConfig = source.read()?;
    let (games, folder) = (catalog.games(), file.path().parent().unwrap_or(Path::new("")));
    let full_path = |tools: &String| std::fs::canonicalize(file.sibling(tools).path());
    let tools = config.tools().into_iter().flatten().flat_map(full_path);
    let tools: Vec<String> = tools.map(|path| path.to_string_lossy().into_owned()).collect();
    for phase in &mut config.phases {
        let is_rust_game = games.get(&phase.game).is_ok_and(|game| game.program.is_none());
        let Some(loader) = games.loader().filter(|_| !is_rust_game) else { continue };
        if let Some(rules) = loader.read(&phase.game, folder, &tools).context(file.to_string())? {
            phase.game.clone_from(&rules.name);
            phase.rules_file = Some(rules.into());
        }
    }
    Ok(config.checked(source, games, &bot_names(catalog))?)
}

/// The settings, with the rules and the openings read and the games checked for variety, and any warnings.
pub(crate) fn read(file: &InputFile, catalog: &Catalog) -> Result<(TournamentConfig, Vec<String>)> {
    let (text, mut warnings) = text_of(file)?;
    let source = TomlFile { name: &file.to_string(), text: &text };
    let mut config = parse(source, file, catalog)?.with_entrants(source)?;
    resolve_tools(&mut config, file)?;
    config.provide_games(catalog.games())?;
    read_data_files(&mut config, file, catalog)?;
    check_variety(&config, catalog, &mut warnings).context(file.to_string())?;
    Ok((config, warnings))
}

/// The part of a tournament's file that grades one program.
pub struct Gauntlets {
    pub config: TournamentConfig,
    /// How many lines of the rubric only a whole class can settle.
    pub lines_left_out: Vec<GradeLine>,
    pub warnings: Vec<String>,
}

pub fn read_gauntlets(file: &InputFile, catalog: &Catalog) -> Result<Gauntlets> {
    let (text, mut warnings) = text_of(file)?;
    let source = TomlFile { name: &file.to_string(), text: &text };
    let whole = parse(source, file, catalog)?;
    let mut config = whole.gauntlets_alone();
    resolve_tools(&mut config, file)?;
    // A student, or an autograder, has the instructor's file and not the instructor's machine.
    let lacks_one =
        |tools: &mut Vec<String>| tools.iter().any(|folder| !Path::new(folder).is_dir());
    if let Some(tools) = config.hosted.as_mut().and_then(|hosted| hosted.tools.take_if(lacks_one)) {
        let tools = tools.join(", ");
        warnings
            .push(format!("{file}: this machine lacks the `tools` ({tools}), so the system's tools are used instead"));
    }
    config.provide_games(catalog.games())?;
    read_data_files(&mut config, file, catalog)?;
    let kept = config.rubric().lines;
    ensure!(
        !kept.is_empty(),
        "{file} has no [[grade]] that is based on the `mean` in a gauntlet or in test positions"
    );
    check_variety(&config, catalog, &mut warnings).context(file.to_string())?;
    let mut lines_left_out = whole.rubric().lines;
    lines_left_out.retain(|line| kept.iter().all(|own| own.name != line.name));
    Ok(Gauntlets { config, lines_left_out, warnings })
}

/// Puts what each file of openings or of positions holds in the place of its name, which is from the tournament's `file`.
fn read_data_files(
    config: &mut TournamentConfig,
    file: &InputFile,
    catalog: &Catalog,
) -> Result<()> {
    let library = config.hosted.as_ref().and_then(|hosted| hosted.library.as_deref());
    let library = library.and_then(|name| file.sibling(name).path().canonicalize().ok());
    for phase in &mut config.phases {
        if let Some(Positions::File(name)) = &phase.positions {
            let source = file.sibling(name);
            let is_in = |folder: &PathBuf| {
                source.path().canonicalize().is_ok_and(|path| path.starts_with(folder))
            };
            ensure!(
                !library.as_ref().is_some_and(is_in),
                "{source} is in the `library`, so every program could read the answers; keep it elsewhere"
            );
            let terms = phase.usual_terms(catalog.games())?;
            let numbered = PositionsFile::read(&source)?.positions(&terms, catalog.games())?;
            let list: Vec<_> = numbered.into_iter().map(|(_, position)| position).collect();
            phase.positions = Some(Positions::List(list.into()));
        }
        let Some(Openings::File(name)) = &phase.openings else { continue };
        let terms = phase.terms_by_size(catalog.games())?;
        ensure!(terms[0].opening == 0, "{file}: give `opening` or `openings`, not both");
        let openings = crate::openings::read(&file.sibling(name), &terms, catalog.games())?;
        phase.openings =
            Some(Openings::Lines(openings.into_iter().map(|opening| opening.line).collect()));
    }
    Ok(())
}

/// Gives each of the `tools` its full path, and refuses one through which programs could read the class's files.
fn resolve_tools(config: &mut TournamentConfig, file: &InputFile) -> Result<()> {
    let named = config.named_files().into_iter().map(|name| file.sibling(name));
    let private = named.chain([file.clone()]).filter_map(|input| input.path().canonicalize().ok());
    let private: Vec<PathBuf> = private.collect();
    for folder in config.hosted.iter_mut().flat_map(|hosted| &mut hosted.tools).flatten() {
        // A full path need only exist on the workers' machines.
        let is_full = folder.starts_with('/');
        let real = match file.sibling(folder).path().canonicalize() {
            Err(_) if is_full => continue,
            found => found.with_context(|| format!("{file}: `tools` has {folder:?}"))?,
        };
        if let Some(path) = private.iter().find(|path| path.starts_with(&real)) {
            bail!(
                "{file}: `tools` has {folder:?}, so every program could read {}; keep the tools in a folder of their own",
                path.display()
            );
        }
        if !is_full {
            *folder = real.to_string_lossy().into_owned();
        }
    }
    Ok(())
}

/// The file's text, and a warning if its encoding was guessed.
fn text_of(file: &InputFile) -> Result<(String, Vec<String>)> {
    let decoded = decode(&file.read()?, None);
    let warning = format!(
        "{file}: not UTF-8, so read as {}, which is a guess; save it as UTF-8 (`encoding` is for the roster alone)",
        decoded.encoding.name()
    );
    let warnings = if decoded.is_unicode() { Vec::new() } else { vec![warning] };
    Ok((decoded.text, warnings))
}

/// In a game with no chance, a deterministic program may play the same games over and over. That
/// would look like many games, and tell as much as one.
fn check_variety(
    config: &TournamentConfig,
    catalog: &Catalog,
    warnings: &mut Vec<String>,
) -> Result<()> {
    for (id, phase) in config.phase_ids().zip(&config.phases) {
        let number = id.number();
        let is_graded = config.is_graded(id);
        let is_gauntlet = phase.format == Format::Gauntlet;
        if phase.format == Format::Positions {
            continue;
        }
        if !(is_graded || is_gauntlet || config.is_hosted()) || deals_vary(phase, catalog)? {
            continue;
        }
        if is_gauntlet {
            ensure!(
                opponents_vary(phase, config, catalog)?,
                "the games in the gauntlet of phase {number} cannot vary: every game starts from \
                 the same position, and its opponents always play the same way; give the phase \
                 an `opening`, or add a built-in opponent such as \"random\""
            );
        } else if is_graded {
            bail!(
                "phase {number} is graded, but its games cannot vary: every game starts from the \
                 same position, so two deterministic programs would repeat the same games; give \
                 the phase an `opening` or several `openings`, or grade a gauntlet against \
                 built-in opponents, which move-file programs can play too"
            );
        } else {
            warnings.push(no_chance_warning(id));
        }
    }
    Ok(())
}

pub(crate) fn no_chance_warning(phase: PhaseId) -> String {
    format!(
        "warning: phase {} has no randomness, so two deterministic programs repeat the same \
         games; give the phase an `opening`, unless the programs play through move files",
        phase.number()
    )
}

/// Whether the deal makes any difference before the players do.
fn deals_vary(phase: &Phase, catalog: &Catalog) -> Result<bool> {
    if let Some(Openings::Lines(lines)) = &phase.openings {
        let terms = phase.usual_terms(catalog.games())?;
        let read = lines.iter().map(|line| openings::read(line, &terms, catalog.games()));
        let all = read.collect::<Result<Vec<_>, _>>()?;
        return Ok(all.iter().any(|moves| *moves != all[0]));
    }
    varies_by_seed(catalog, phase, "random", deal_of)
}

/// A match's setup, and the steps that no player chose. A move of a random opening has no time.
fn deal_of(mut record: Record) -> (Value, Vec<Step>) {
    record
        .steps
        .retain(|step| matches!(step, Step::Chance { .. } | Step::Move { think_ms: None, .. }));
    (record.setup, record.steps)
}

/// Whether any built-in opponent's play against itself depends on the seed. A reference is given no seed.
fn opponents_vary(phase: &Phase, config: &TournamentConfig, catalog: &Catalog) -> Result<bool> {
    for name in phase.opponents.iter().filter(|name| !config.is_reference(name)) {
        if varies_by_seed(catalog, phase, name, moves_of)? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn moves_of(record: Record) -> Vec<Value> {
    let choice = |step| if let Step::Move { choice, .. } = step { Some(choice) } else { None };
    record.steps.into_iter().filter_map(choice).collect()
}

/// Whether some `part` of the record differs between seeds, when the built-in `agent` has every seat.
fn varies_by_seed<T: PartialEq>(
    catalog: &Catalog,
    phase: &Phase,
    agent: &str,
    part: fn(Record) -> T,
) -> Result<bool> {
    let player = catalog.player(agent)?;
    let first = part(self_play(catalog, phase, &player, 0)?);
    for seed in 1..SEEDS {
        if part(self_play(catalog, phase, &player, seed)?) != first {
            return Ok(true);
        }
    }
    Ok(false)
}
