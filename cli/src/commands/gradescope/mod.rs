//! `turnstone new gradescope`: writes a Gradescope autograder that runs `turnstone grade`.

use std::fs;
use std::path::{Component, Path};

use anyhow::{Context, Result, bail};
use turnstone_agents::Catalog;
use turnstone_course::read_submission;
use turnstone_course::tournament_file::{Gauntlets, data_files_of_gauntlets, read_gauntlets};
use turnstone_tournament::text_file;

use crate::output::{note_all, print};

const FILES: [(&str, &str); 3] = [
    ("setup.sh", include_str!("setup.sh")),
    ("run_autograder", include_str!("run_autograder")),
    ("README.md", include_str!("README.md")),
];
const SAMPLE_RUBRIC: &str = include_str!("rubric.toml");

pub(super) fn write_autograder(
    folder: &Path,
    rubric: Option<&Path>,
    catalog: &Catalog,
) -> Result<()> {
    if !cfg!(all(target_os = "linux", target_arch = "x86_64")) {
        bail!(
            "an autograder includes a copy of this program, so it must be made on Linux for \
             x86-64; docs/instructors/guides/docker.md says how to do that with Docker"
        );
    }
    if fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
        bail!("{} is not empty; name a new folder", folder.display());
    }
    // All is read before anything is written.
    let mut text = SAMPLE_RUBRIC.as_bytes().to_vec();
    let mut staff_files = Vec::new();
    let mut text_files = Vec::new();
    if let Some(rubric) = rubric {
        let Gauntlets { config, lines_left_out, warnings } =
            read_gauntlets(&rubric.into(), catalog)?;
        note_all(&warnings);
        let data_files = data_files_of_gauntlets(&rubric.into())?;
        note_all(&super::grade::notes_on_left_out(&lines_left_out));
        text = fs::read(rubric)?;
        let library = config.hosted.as_ref().and_then(|hosted| hosted.library.as_deref());
        let rules = config.stored_rules().filter(|rules| rules.path.ends_with(".py"));
        let paths = config
            .references()
            .map(|(_, path)| path)
            .chain(library)
            .chain(data_files.iter().map(String::as_str));
        for path in paths.chain(rules.clone().map(|rules| rules.path.as_str())) {
            if !Path::new(path)
                .components()
                .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
            {
                bail!(
                    "{path} must be in the same folder as {}, so that the autograder can include it",
                    rubric.display()
                );
            }
            if data_files.iter().any(|file| file == path) {
                let text = text_file::decode(&fs::read(rubric.with_file_name(path))?);
                text_files.push((path.into(), text));
                continue;
            }
            if let Some(rules) = rules.clone().find(|rules| rules.path == path) {
                let beside = |(name, text): (_, &String)| {
                    (Path::new(path).with_file_name(name), text.clone())
                };
                text_files.extend(
                    rules.modules.iter().map(beside).chain([(path.into(), rules.text.clone())]),
                );
                continue;
            }
            let files = read_submission(&rubric.with_file_name(path))
                .with_context(|| format!("cannot read {path}"))?;
            staff_files.push((path.to_owned(), files));
        }
    }
    let write = || {
        fs::create_dir_all(folder.join("assignment"))?;
        fs::write(folder.join("assignment/rubric.toml"), &text)?;
        for (path, files) in &staff_files {
            files.write_to(&folder.join("assignment").join(path))?;
        }
        for (path, text) in &text_files {
            let path = folder.join("assignment").join(path);
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            fs::write(path, text)?;
        }
        let program = std::env::current_exe()?;
        fs::copy(&program, folder.join("turnstone"))?;
        for (name, text) in FILES {
            fs::write(folder.join(name), text)?;
            if text.starts_with("#!") {
                fs::set_permissions(folder.join(name), fs::metadata(&program)?.permissions())?;
            }
        }
        std::io::Result::Ok(())
    };
    write().with_context(|| format!("cannot write to {}", folder.display()))?;
    print(format_args!(
        "the autograder is in {}; its README.md says how to upload it",
        folder.display()
    ))
}
