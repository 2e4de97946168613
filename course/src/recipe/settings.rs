//! Reads a submission's `agent.toml`.

use turnstone_protocol::work::AgentSettings;
use unicode_normalization::UnicodeNormalization;

use super::notebook::Notebook;
use super::project::is_makefile;
use super::shell::Command;
use super::source::text_of;
use super::{RecipeError, starter};
use crate::{Files, language, paths};

/// The settings in force, and the files of the folder in which their commands are meant to run.
pub(super) fn read(
    submission: &Files,
    defaults: &AgentSettings,
) -> Result<(AgentSettings, Files), RecipeError> {
    if submission.paths().next().is_none() {
        return Err(RecipeError::Empty);
    }
    let mut own = AgentSettings::default();
    let mut files = submission.clone();
    restore_names(&mut files);
    if let Some(path) = find(&files)?.map(String::from) {
        let text = text_of(files.get(&path).unwrap_or_default());
        own = toml::from_str(&text).map_err(|error| RecipeError::bad_toml(&path, &text, &error))?;
        files = narrowed(files, paths::folder(&path), "agent.toml");
    }
    let mut settings = AgentSettings {
        build: own.build.or_else(|| defaults.build.clone()),
        run: own.run.or_else(|| defaults.run.clone()),
        protocol: own.protocol.or(defaults.protocol),
        args: own.args.or_else(|| defaults.args.clone()),
    };
    if let Some(run) = &settings.run {
        if run.trim().is_empty() {
            return Err(RecipeError::EmptyRun);
        }
        let command = Command::new(run);
        restore_script_name(&command, &mut files);
        if let Some(folder) = folder_meant_by(&command, settings.build.as_deref(), &files) {
            files = narrowed(files, &folder, "`run`");
        }
        if builds_as_it_starts(&command, &files) {
            settings.run = None;
        }
    }
    // There is no Cargo where submissions are built, and the layout's own build does the same work.
    let is_cargo =
        |build: &mut String| matches!(build.trim(), "cargo build" | "cargo build --release");
    settings.build.take_if(is_cargo);
    Ok((settings, files))
}

/// The submission with `run` in its `agent.toml`, which keeps its other keys.
pub(crate) fn with_run(mut files: Files, run: &str) -> Result<Files, RecipeError> {
    if run.trim().is_empty() {
        return Err(RecipeError::EmptyRun);
    }
    restore_names(&mut files);
    let path = find(&files)?.unwrap_or("agent.toml").to_owned();
    let text = text_of(files.get(&path).unwrap_or_default());
    let own = toml::from_str(&text).map_err(|error| RecipeError::bad_toml(&path, &text, &error))?;
    let settings = serde_json::json!(AgentSettings { run: Some(run.to_owned()), ..own });
    // A string in JSON is one in TOML too.
    let keys = settings.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    files.insert(&path, keys.map(|(key, value)| format!("{key} = {value}\n")).collect::<String>());
    files.note("wrote", [path], "the staff gave the command that runs the program");
    Ok(files)
}

/// Gives files the names that they were meant to have, and writes those that a notebook would write.
/// Neither takes the place of a file that the student has edited.
fn restore_names(files: &mut Files) {
    let is_free = |files: &Files, path: &str| match files.get(path) {
        Some(bytes) => starter::is_unedited(&text_of(bytes)),
        None => !files.paths().any(|own| paths::overlap(own, path)),
    };
    for path in files.paths().map(String::from).collect::<Vec<_>>() {
        // Sources lose their numbers later, once it is known which of them is the program.
        let unnumbered = paths::earlier_names(&path)
            .last()
            .map(|(first, _)| first)
            .filter(|first| paths::extension(first) == "toml" || is_makefile(first));
        // macOS stores an accent apart from its letter, and a program's text has them as one character.
        let composed = Some(path.nfc().collect()).filter(|composed| *composed != path);
        if let Some(intended) = language::intended_name(&path).or(unnumbered).or(composed) {
            if is_free(files, &intended) {
                let bytes = files.remove(&path).unwrap_or_default();
                files.insert(&intended, bytes);
                files.note(
                    "renamed",
                    [format!("{path} to {intended}")],
                    "the build tools expect that name",
                );
            } else {
                files.note(
                    "ignored",
                    [&path],
                    &format!("there is also {}", paths::list([intended])),
                );
            }
        } else if paths::extension(&path) == "ipynb" {
            for (name, text) in Notebook::of(&text_of(files.get(&path).unwrap_or_default())).written
            {
                let written = paths::join(paths::folder(&path), &name);
                if language::is_code(&written) && is_free(files, &written) {
                    files.insert(&written, text);
                    files.note(
                        "added",
                        [format!("{written} from {path}")],
                        "a notebook cell writes it",
                    );
                }
            }
        }
    }
}

/// Renames `ttt-1.py` to the `ttt.py` that `command` starts, if nothing else could be meant.
fn restore_script_name(command: &Command, files: &mut Files) {
    let Some(script) = command.script().or_else(|| command.local_program()) else { return };
    let meant = |path: &str| {
        let mut names =
            [path.to_owned()].into_iter().chain(paths::earlier_names(path).map(|(name, _)| name));
        Some((path.to_owned(), names.find(|name| paths::base(name, &script).is_some())?))
    };
    if let [(path, first)] = &files.paths().filter_map(meant).collect::<Vec<_>>()[..]
        && path != first
        && !files.paths().any(|own| paths::overlap(own, first))
        && let Some(bytes) = files.remove(path)
    {
        files.insert(first, bytes);
        files.note("renamed", [format!("{path} to {first}")], "`run` has that name");
    }
}

/// The path of the `agent.toml` that is nearest to the top.
fn find(files: &Files) -> Result<Option<&str>, RecipeError> {
    match paths::shallowest(files.paths().filter(|path| paths::name(path) == "agent.toml"))[..] {
        [] => Ok(None),
        [path] => Ok(Some(path)),
        ref several => Err(RecipeError::SeveralSettings { paths: paths::list(several) }),
    }
}

/// The files in `folder`, which is the folder of `what`.
fn narrowed(mut files: Files, folder: &str, what: &str) -> Files {
    let outside = files.paths().filter(|path| paths::within(folder, path).is_none());
    let outside: Vec<_> = outside.map(String::from).collect();
    let why = format!("they are outside {}, the folder of {what}", paths::list([folder]));
    files.note("dropped", outside, &why);
    files.inside(folder)
}

/// The one folder that has the Makefile for `build`, or else the script that `run` starts. A
/// tournament's commands cannot know how deep each student has put them.
fn folder_meant_by(run: &Command, build: Option<&str>, files: &Files) -> Option<String> {
    let is_plain_make = |build: &str| {
        build.split(' ').next() == Some("make") && !build.contains(" -C") && !build.contains(" -f")
    };
    // With a build or a Makefile, a script of the program's name may be only its source.
    let is_sole_script = |name: &String| {
        build.is_none()
            && !files.paths().any(is_makefile)
            && files
                .iter()
                .any(|(path, bytes)| paths::base(path, name).is_some() && bytes.starts_with(b"#!"))
    };
    let folders: Vec<_> = if build.is_some_and(is_plain_make) {
        let makefiles = files.paths().filter(|path| is_makefile(path));
        paths::shallowest(makefiles).into_iter().map(paths::folder).collect()
    } else {
        let script = run.script().or_else(|| run.local_program().filter(is_sole_script))?;
        files.paths().filter_map(|path| paths::base(path, &script)).collect()
    };
    (folders.len() == 1).then(|| folders[0].to_owned())
}

/// Whether `command` is one that the starters' READMEs give, which compiles the program before it
/// runs it. That would take a compiler's time and memory from every match, so the layout's commands take its place.
fn builds_as_it_starts(command: &Command, files: &Files) -> bool {
    let words: Vec<_> = command.words.iter().map(String::as_str).collect();
    match words[..] {
        ["cargo", "run", ref flags @ ..] => {
            flags.iter().all(|flag| ["--release", "-r", "--quiet", "-q", "--"].contains(flag))
        }
        ["sh" | "bash", script] | [script] => files
            .get(&paths::join("", script))
            .is_some_and(|bytes| starter::is_unedited(&text_of(bytes))),
        _ => false,
    }
}
