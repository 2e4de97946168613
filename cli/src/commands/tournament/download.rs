//! `turnstone tournament download`: one student's files, or the whole class's for a tool that finds similar code.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use turnstone_course::copied_code::{BaseCode, identical_groups};
use turnstone_course::{Files, Limits, UniqueNames, game_starter, roster};
use turnstone_protocol::counted;
use turnstone_protocol::names::BOT_PREFIX;
use turnstone_starters::Starter;
use turnstone_tournament::{Submission, TournamentState};

use super::{encoded, fetch_state, note, path, submissions};
use crate::output::print;
use crate::remote::Remote;

#[derive(clap::Args)]
// `run` and `feedback` name their folder with `--out`.
#[command(arg = clap::Arg::new("out")
    .long("out")
    .hide(true)
    .value_parser(clap::builder::UnknownArgumentValueParser::suggest(
        "give the folder with no flag, as in `download NAME STUDENT DIR` or `download NAME --all DIR`",
    )))]
pub(super) struct Args {
    /// The tournament's name
    name: String,
    /// The student or team, given by name (as `status` lists it), id or e-mail address
    #[arg(required_unless_present = "all", requires = "folder")]
    entrant: Option<String>,
    /// The folder for the files. It must be new or empty
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
    /// The version's number, counting from 1 [default: the version in play, or else the latest]
    #[arg(long, value_name = "N")]
    version: Option<usize>,
    /// Write every student's own files, and the base code that they were given, into this folder,
    /// for a plagiarism checker such as JPlag, Dolos or MOSS
    #[arg(long, value_name = "DIR", conflicts_with_all = ["entrant", "version"])]
    all: Option<PathBuf>,
}

pub(super) fn run(args: &Args, server: &Remote) -> Result<()> {
    let folder = args.all.as_ref().or(args.folder.as_ref()).expect("clap requires one of them");
    if folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        bail!("{} is not empty; give a new folder", folder.display());
    }
    let Some(entrant) = &args.entrant else { return write_class(&args.name, folder, server) };
    let files = fetch_version(&args.name, entrant, args.version, server)?;
    write(&files, folder)?;
    print(format_args!("{} written to {}", counted(files.iter().count(), "file"), folder.display()))
}

fn write_class(name: &str, folder: &Path, server: &Remote) -> Result<()> {
    let (students, without_files) = students_with_and_without_files(name, server)?;
    if students.is_empty() {
        bail!("no student has submitted any files yet");
    }
    let (base_folder, class_folder) = (folder.join("base"), folder.join("submissions"));
    let base = base_code(&fetch_state(name, server)?, server)?;
    write(base.files(), &base_folder)?;
    let mut folder_names = UniqueNames::default();
    let mut fingerprints = Vec::new();
    for student in &students {
        let files = fetch_by_hash(name, &student.hash, server)?;
        let own_folder = class_folder.join(folder_names.next(&student.name, "", ""));
        write(&base.own_files(&files), &own_folder)?;
        fingerprints.extend(base.fingerprint(&files).zip(Some(student.name.as_str())));
    }
    for student in without_files {
        note(&format!("no files: {}", student.name));
    }
    note_identical(fingerprints);
    let (base_folder, class_folder) = (base_folder.display(), class_folder.display());
    print(format_args!(
        "wrote {} in {class_folder}, without the unchanged files of the base code, which is in {base_folder}\n\
         give both folders to a tool that finds similar code, such as JPlag",
        counted(students.len(), "submission"),
    ))
}

/// Names the students who uploaded the same program. An import does that for a download.
/// A failure is only a warning, so that it keeps no grades back.
pub(super) fn note_identical_uploads(name: &str, server: &Remote) {
    if let Err(why) = compare_uploads(name, server) {
        note(&format!("warning: cannot check for identical uploads: {why:#}"));
    }
}

fn compare_uploads(name: &str, server: &Remote) -> Result<()> {
    let tournament = fetch_state(name, server)?;
    if tournament.config.upload_terms().is_none() || tournament.is_purged {
        return Ok(());
    }
    let base = base_code(&tournament, server)?;
    let (students, _) = students_with_and_without_files(name, server)?;
    let mut fingerprints = Vec::new();
    for student in &students {
        let files = fetch_by_hash(name, &student.hash, server)?;
        fingerprints.extend(base.fingerprint(&files).zip(Some(student.name.as_str())));
    }
    note_identical(fingerprints);
    Ok(())
}

fn note_identical(fingerprints: Vec<(String, &str)>) {
    for group in identical_groups(fingerprints) {
        note(&format!("identical to each other: {}", group.join("; ")));
    }
}

fn students_with_and_without_files(
    name: &str,
    server: &Remote,
) -> Result<(Vec<Submission>, Vec<Submission>)> {
    let all = submissions::fetch(name, server)?.into_iter();
    let students = all.filter(|entrant| !entrant.name.starts_with(BOT_PREFIX));
    Ok(students.partition(|student| !student.hash.is_empty()))
}

/// The starters, with those for the tournament's own games, and the staff's library.
fn base_code(tournament: &TournamentState, server: &Remote) -> Result<BaseCode> {
    let mut base = BaseCode::of_starters();
    let mut folder_names = UniqueNames::default();
    for rules in tournament.config.stored_rules() {
        let folder = folder_names.next(&format!("game {}", rules.path), "", "");
        for (path, text) in game_starter(rules).iter().flat_map(Starter::files) {
            base.add(&folder, path, text.as_bytes());
        }
    }
    if let Some(hash) = tournament.programs.library() {
        for (path, bytes) in fetch_by_hash(&tournament.config.name, hash, server)?.iter() {
            base.add("library", path, bytes);
        }
    }
    Ok(base)
}

fn write(files: &Files, folder: &Path) -> Result<()> {
    files.write_to(folder).with_context(|| format!("cannot write to {}", folder.display()))
}

pub(super) fn fetch_version(
    name: &str,
    entrant: &str,
    version: Option<usize>,
    server: &Remote,
) -> Result<Files> {
    let version = version.map(|number| format!("&version={number}")).unwrap_or_default();
    let entrant = encoded(&roster::typed(entrant));
    fetch_zip(&format!("{}/hand-in?entrant={entrant}{version}", path(name)), server)
}

fn fetch_by_hash(name: &str, hash: &str, server: &Remote) -> Result<Files> {
    fetch_zip(&format!("{}/files?hash={}", path(name), encoded(hash)), server)
}

fn fetch_zip(url: &str, server: &Remote) -> Result<Files> {
    Ok(Files::from_zip(&server.bytes(url)?, Limits::SUBMISSION)?)
}
