//! `--output FILE`, for each command that prints a file, and the check that no command writes over
//! what it reads. The flag exists because PowerShell's `>` would re-encode the text.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use clap::{Arg, ArgMatches, Command, value_parser};
use turnstone_protocol::decode::decode;
use turnstone_sdk::Error;
use turnstone_tournament::TournamentConfig;
use turnstone_tournament::toml_file::TomlFile;

use crate::data_folder::{SERVER_FILES, STORE_FILE};

const OUTPUT: &str = "output";
const COMMANDS: [&str; 10] = [
    "ask",
    "check",
    "grade",
    "match",
    "positions",
    "replay",
    "review",
    "schema",
    "solve",
    "tournament",
];
/// The arguments that name a file to write, each with its flag.
const WRITTEN: [(&str, &str); 3] =
    [(OUTPUT, "--output"), ("html", "--html"), ("worker_token_file", "--worker-token-file")];
/// The arguments that name a folder to write in, whose files are no inputs.
const WRITTEN_FOLDERS: [&str; 4] = ["data", "out", "record", "records"];

/// Gives the flag to each command that takes it, and to their subcommands.
pub(super) fn add_to(mut program: Command) -> Command {
    let flag = Arg::new(OUTPUT)
        .long(OUTPUT)
        .value_name("FILE")
        .value_parser(value_parser!(PathBuf))
        .global(true)
        .help_heading(None)
        .help(
            "Write the result to this file, in UTF-8, instead of standard output. The file is \
             replaced only if the command succeeds",
        );
    for name in COMMANDS {
        program = program.mut_subcommand(name, |command| command.arg(flag.clone()));
    }
    program.mut_subcommand("replay", |replay| {
        replay.mut_arg("html", |html| html.conflicts_with(OUTPUT))
    })
}

/// The file that the flag names, if it was given.
pub(super) fn path(command: &ArgMatches) -> Option<&Path> {
    paths(command, OUTPUT).next().map(PathBuf::as_path)
}

/// Refuses a command that would write over one of its own inputs, or over a store.
pub(super) fn check_written_files(name: &str, command: &ArgMatches) -> Result<(), Error> {
    let backup = (name == "backup").then_some(("file", "`backup`"));
    for (id, flag) in WRITTEN.into_iter().chain(backup) {
        for file in paths(command, id) {
            if let Some(what) = what_would_be_lost(file, name, command, id) {
                let file = file.display();
                return Err(Error::Setup(format!("{file} is {what}; give {flag} another file")));
            }
        }
    }
    Ok(())
}

/// `file` is what the argument `id` of the command `name` would write.
fn what_would_be_lost(
    file: &Path,
    name: &str,
    command: &ArgMatches,
    id: &str,
) -> Option<&'static str> {
    if is_server_file(file) {
        return Some("one of a server's own files");
    }
    if other_outputs(command, id).iter().any(|other| lies_in(file, other)) {
        return Some("also written by this command");
    }
    // Only plain files are opened, since a named pipe would block. `backup` replaces no file.
    if !file.is_file() || name == "backup" {
        return None;
    }
    // A page from an earlier run may lie in the submission's folder, and is no part of its program.
    let is_own_page = id == "html" && turnstone_server::is_offline_page(&start_of(file));
    if !is_own_page
        && inputs(command).iter().any(|input| is_same_file(file, input) || lies_in(file, input))
    {
        return Some("an input of this command");
    }
    if start_of(file).starts_with(b"SQLite format 3\0") {
        return Some("a server's database, or a backup of one");
    }
    // A shell makes `replay --output *.json` name the first record as the output.
    let reads_records = ["ask", "replay", "review"].contains(&name);
    (reads_records && crate::records::read(file).is_ok()).then_some("a record")
}

fn paths<'a>(command: &'a ArgMatches, id: &str) -> impl Iterator<Item = &'a PathBuf> {
    command.try_get_many(id).ok().flatten().into_iter().flatten()
}

fn texts<'a>(command: &'a ArgMatches, id: &str) -> impl Iterator<Item = &'a String> {
    command.try_get_many(id).ok().flatten().into_iter().flatten()
}

/// What the command writes, apart from the file of the argument `id`.
fn other_outputs(command: &ArgMatches, id: &str) -> Vec<PathBuf> {
    let others = WRITTEN.iter().filter(|(other, _)| *other != id);
    let mut files: Vec<PathBuf> =
        others.flat_map(|(other, _)| paths(command, other)).cloned().collect();
    let mut data_folders: Vec<PathBuf> = paths(command, "data").cloned().collect();
    if let Some(("run", run)) = command.subcommand() {
        for out in paths(run, "out") {
            files.extend(super::tournament::result_names().map(|name| out.join(name)));
            data_folders.push(out.join("data"));
        }
    }
    files.extend(data_folders.iter().flat_map(|data| SERVER_FILES.map(|name| data.join(name))));
    // `match` adds to a file of moves.
    files.extend(
        paths(command, "record").filter(|path| path.extension() == Some("jsonl".as_ref())).cloned(),
    );
    files
}

/// The files and folders that a command's arguments lead to.
fn inputs(command: &ArgMatches) -> Vec<PathBuf> {
    let mut files = command.subcommand().map(|(_, inner)| inputs(inner)).unwrap_or_default();
    let ids = command.ids().map(|id| id.as_str());
    for id in ids.filter(|&id| WRITTEN.iter().all(|(written, _)| *written != id)) {
        for path in paths(command, id) {
            if !(WRITTEN_FOLDERS.contains(&id) && path.is_dir()) {
                files.push(path.clone());
            }
            if ["file", "rubric"].contains(&id) {
                files.extend(files_named_in(path).into_iter().flatten());
            }
        }
    }
    files.extend(texts(command, "game").map(PathBuf::from));
    // `match --dir [N:]DIR` gives a program another working folder.
    let folders = texts(command, "dir")
        .flat_map(|text| [text.as_str(), text.split_once(':').unwrap_or_default().1]);
    let folders: Vec<&Path> = folders.chain([""]).map(Path::new).collect();
    for agent in ["agent", "agents", "command"].into_iter().flat_map(|id| texts(command, id)) {
        // An agent may also be a submission's folder or archive.
        files.push(agent.into());
        for word in turnstone_runner::files_named_by(agent) {
            files.extend(folders.iter().map(|folder| folder.join(&word)));
        }
    }
    files
}

/// The files and folders that a tournament's file names. If it cannot be read, then the command fails
/// too, and a command that fails replaces no file.
fn files_named_in(file: &Path) -> Option<Vec<PathBuf>> {
    // An export can be gigabytes, and a pipe can be read only once.
    file.metadata().ok().filter(|about| about.is_file() && about.len() < 1 << 24)?;
    let text = decode(&std::fs::read(file).ok()?, None).text;
    let config: TournamentConfig = TomlFile { name: "", text: &text }.read().ok()?;
    Some(config.named_files().into_iter().map(|name| file.with_file_name(name)).collect())
}

/// This also sees through hard links.
fn is_same_file(file: &Path, other: &Path) -> bool {
    other.is_file() && same_file::is_same_file(file, other).unwrap_or(false)
}

/// Whether `file` is `place`, or is inside it. Neither need exist.
fn lies_in(file: &Path, place: &Path) -> bool {
    resolved(file).starts_with(resolved(place))
}

/// The absolute path, with links followed as far as it exists.
fn resolved(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    for ancestor in path.ancestors() {
        if let (Ok(real), Ok(rest)) = (ancestor.canonicalize(), path.strip_prefix(ancestor)) {
            return real.components().chain(rest.components()).collect();
        }
    }
    path
}

/// Whether `file` is beside a store, and has a name that a server uses there.
fn is_server_file(file: &Path) -> bool {
    let file = resolved(file);
    SERVER_FILES.iter().any(|name| file.ends_with(name)) && file.with_file_name(STORE_FILE).exists()
}

/// Enough of a file to tell its kind; nothing if it cannot be read.
fn start_of(file: &Path) -> Vec<u8> {
    let mut start = Vec::new();
    let _ = File::open(file).and_then(|file| file.take(4096).read_to_end(&mut start));
    start
}
