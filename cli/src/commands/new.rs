//! `turnstone new`, and the same starters as zips.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf, absolute};

use anyhow::{Context, Result};
use turnstone_agents::Catalog;
use turnstone_games::program::HOST;
use turnstone_protocol::{Games, no_such};
use turnstone_runner::RulesFile;
use turnstone_sdk::Error;
use turnstone_starters::{LANGUAGES, Starter, is_folder};

use super::check_game::rules_file;
use crate::output::print;

const EXAMPLE_GAME: &str = include_str!("../../../games/python/example.py");

#[derive(clap::Args)]
pub(crate) struct Args {
    #[arg(help = format!("What to create: a starter agent in one of {}; `game` for a rules file; or `gradescope` \
         for an autograder", LANGUAGES.join(", ")))]
    language: String,
    /// The folder to create. For `new game`, the name of the game
    dir: PathBuf,
    /// With `new python`, the rules file or stock game that the agent will play. With `new game`,
    /// the rules file or stock game to copy
    #[arg(long, value_name = "FILE")]
    game: Option<String>,
    /// With `new rust`, where the SDK comes from: a git URL, a version, or the folder of
    /// Turnstone's source [default: the source that this program was built from]
    #[arg(long, value_name = "SOURCE")]
    sdk: Option<String>,
    /// With `new gradescope`, the tournament file that has the rubric [default: a sample rubric]
    #[arg(long, value_name = "FILE")]
    rubric: Option<PathBuf>,
}

pub(crate) fn run(args: &Args, catalog: &Catalog) -> Result<()> {
    let asked = args.language.to_lowercase();
    let language = match asked.as_str() {
        "c++" => "cpp",
        "js" | "node" => "javascript",
        "py" | "python3" => "python",
        other => other,
    };
    if args.game.is_some() && !["python", "game"].contains(&language) {
        return Err(Error::Setup("--game is for `new python` and `new game`".to_owned()).into());
    }
    if language == "gradescope" {
        return super::gradescope::write_autograder(&args.dir, args.rubric.as_deref(), catalog);
    }
    if args.rubric.is_some() {
        return Err(Error::Setup("--rubric is for `new gradescope`".to_owned()).into());
    }
    // The usual starter plays the built-in games.
    let game = args
        .game
        .as_deref()
        .filter(|game| language == "game" || Games::built_in().get(game).is_err());
    let rules = game.map(rules_file).transpose()?;
    if language == "game" {
        return write_game(&args.dir, rules.as_ref().map_or(EXAMPLE_GAME, RulesFile::text));
    }
    let sdk = (language == "rust").then(|| sdk(args.sdk.as_deref())).transpose()?;
    let starter = match &rules {
        Some(rules) => Starter::for_game(rules.name(), rules.text(), rules.modules(), HOST)
            .map_err(|file| {
                format!("the game imports {file}, a name that the starter needs; rename it")
            }),
        None => Starter::new(language, sdk.as_deref())
            .ok_or_else(|| no_such("starter", language, LANGUAGES.iter().copied())),
    };
    let starter = starter.map_err(Error::Setup)?;
    let dir = args.dir.display();
    starter.write(&args.dir).with_context(|| format!("cannot write to {dir}"))?;
    print(format_args!("the {language} starter is in {dir}; its README.md says how to run it"))
}

fn write_game(name: &Path, text: &str) -> Result<()> {
    let is_whole = name.extension().is_some_and(|extension| extension == "py");
    let path = if is_whole { name.to_owned() } else { name.with_added_extension("py") };
    let shown = path.display();
    let written = File::create_new(&path).and_then(|mut file| file.write_all(text.as_bytes()));
    written.with_context(|| format!("cannot write {shown}"))?;
    print(format_args!(
        "the game is in {shown}; edit it, and then run `turnstone check-game {shown}`"
    ))
}

/// A URL or a version as it is, and a folder as the full path of the SDK in it.
fn sdk(given: Option<&str>) -> Result<String, Error> {
    let built_from = Path::new(env!("CARGO_MANIFEST_DIR")).parent();
    let folder = given.map(Path::new).or(built_from).unwrap_or(Path::new("."));
    let holds_sdk = |path: &PathBuf| path.join("src/agent.rs").exists();
    let found = [folder.join("client-sdk"), folder.to_owned()].into_iter().find(holds_sdk);
    match (found.and_then(|path| absolute(path).ok()), given.filter(|text| !is_folder(text))) {
        (Some(path), _) => Ok(path.to_string_lossy().into_owned()),
        (None, Some(remote)) => Ok(remote.to_owned()),
        (None, None) => Err(Error::Setup(format!(
            "the SDK is not in {}; give --sdk the git URL or the folder of Turnstone's source",
            folder.display()
        ))),
    }
}

/// Each starter's file name and zip.
pub(crate) fn zips(sdk: Option<&str>) -> Result<Vec<(String, Vec<u8>)>> {
    let zip = |language: &&str| {
        let starter = Starter::new(language, sdk).context("a listed language has a starter")?;
        Ok((format!("{language}.zip"), starter.zip()?))
    };
    LANGUAGES.iter().map(zip).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_missing_folder_is_not_taken_for_a_version() {
        assert_eq!(super::sdk(Some("0.1")).unwrap(), "0.1");
        let error = super::sdk(Some("2026/turnstone")).unwrap_err().to_string();
        assert!(error.starts_with("the SDK is not in 2026/turnstone"), "{error}");
    }
}
