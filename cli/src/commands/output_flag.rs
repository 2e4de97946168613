//! `--output FILE`, for each command that prints a file. PowerShell's `>` would re-encode the text.

use std::path::{Path, PathBuf};

use clap::{Arg, ArgMatches, Command, value_parser};
use serde::Deserialize;
use turnstone_sdk::Error;
use turnstone_tournament::Openings;
use turnstone_tournament::text_file::decode;

const OUTPUT: &str = "output";
const COMMANDS: [&str; 9] =
    ["ask", "check", "grade", "match", "replay", "review", "schema", "solve", "tournament"];
/// The files that a server keeps in its data folder.
const SERVER_FILES: [&str; 7] = [
    "turnstone.db",
    "turnstone.db-wal",
    "turnstone.db-shm",
    "admin.token",
    "worker.token",
    "address",
    "lock",
];

/// Gives the flag to each command that takes it, and to their subcommands.
pub(super) fn add_to(mut program: Command) -> Command {
    let flag = Arg::new(OUTPUT)
        .long(OUTPUT)
        .value_name("FILE")
        .value_parser(value_parser!(PathBuf))
        .global(true)
        .help_heading(None)
        .help("Write the result to this file, as UTF-8, and not to standard output");
    for name in COMMANDS {
        program = program.mut_subcommand(name, |command| command.arg(flag.clone()));
    }
    program.mut_subcommand("replay", |replay| {
        replay.mut_arg("html", |html| html.conflicts_with(OUTPUT))
    })
}

/// The file that the flag names, if it was given. It may not be one that the command reads.
pub(super) fn path(program: &ArgMatches) -> Result<Option<&Path>, Error> {
    let Some((name, command)) = program.subcommand() else { return Ok(None) };
    let Ok(Some(output)) = command.try_get_one::<PathBuf>(OUTPUT) else { return Ok(None) };
    if !output.is_file() {
        return Ok(Some(output));
    }
    let refuse = |what| {
        Err(Error::Setup(format!("{} is {what}; give --output another file", output.display())))
    };
    // Only plain files are compared, since to open a named pipe would block.
    let is_output = |input: &PathBuf| {
        input.is_file() && same_file::is_same_file(input, output).unwrap_or(false)
    };
    if inputs(command).iter().any(is_output) {
        return refuse("an input of this command");
    }
    // A shell makes `replay --output *.json` name the first record as the output.
    if ["ask", "replay", "review"].contains(&name) && crate::records::read(output).is_ok() {
        return refuse("a record");
    }
    Ok(Some(output))
}

/// The files that a command's arguments lead to.
fn inputs(command: &ArgMatches) -> Vec<PathBuf> {
    let mut files = command.subcommand().map(|(_, inner)| inputs(inner)).unwrap_or_default();
    for id in command.ids().map(|id| id.as_str()).filter(|&id| id != OUTPUT) {
        let paths = command.try_get_many::<PathBuf>(id).ok().flatten().into_iter().flatten();
        for path in paths {
            files.push(path.clone());
            match id {
                "data" => files.extend(SERVER_FILES.map(|file| path.join(file))),
                "file" | "rubric" => files.extend(inputs_named_in(path).into_iter().flatten()),
                _ => {}
            }
        }
        if ["agent", "agents", "command"].contains(&id) {
            for agent in command.try_get_many::<String>(id).ok().flatten().into_iter().flatten() {
                files.extend(turnstone_arena::files_named_by(agent));
            }
        }
    }
    files
}

/// The roster, the download and the openings of the tournament that `file` describes, if it describes one.
fn inputs_named_in(file: &Path) -> Option<Vec<PathBuf>> {
    #[derive(Deserialize)]
    struct Tournament {
        roster: Option<String>,
        hosted: Option<Hosted>,
        #[serde(default)]
        phase: Vec<Phase>,
    }
    #[derive(Deserialize)]
    struct Phase {
        openings: Option<Openings>,
    }
    #[derive(Deserialize)]
    struct Hosted {
        submissions: Option<String>,
    }
    // An export can be gigabytes, and a pipe can be read only once.
    file.metadata().ok().filter(|about| about.is_file() && about.len() < 1 << 20)?;
    let tournament: Tournament = toml::from_str(&decode(&std::fs::read(file).ok()?)).ok()?;
    let named = tournament
        .roster
        .into_iter()
        .chain(tournament.hosted.and_then(|hosted| hosted.submissions));
    let openings = tournament.phase.into_iter().filter_map(|phase| match phase.openings? {
        Openings::File(name) => Some(name),
        Openings::Lines(_) => None,
    });
    Some(named.chain(openings).map(|name| file.with_file_name(name)).collect())
}
