//! Which program a recipe finds in a submission. Nothing here needs a compiler.

mod java;
mod layouts;
mod settings;

use turnstone_course::{Files, Recipe, RecipeError};
use turnstone_protocol::work::AgentSettings;
use turnstone_starters::Starter;

/// Paths and texts.
type Listing<'a> = &'a [(&'a str, &'a str)];

fn files(listing: Listing) -> Files {
    listing.iter().map(|(path, text)| ((*path).to_owned(), text.as_bytes().to_vec())).collect()
}

/// A whole starter with `prefix` before each path, and then `others`, which may replace its files.
fn starter_with(language: &str, prefix: &str, others: Listing) -> Files {
    let starter = Starter::new(language, None).expect("a starter's language");
    let own = starter.files().map(|(path, text)| (format!("{prefix}{path}"), text));
    let others = others.iter().map(|&(path, text)| (path.to_owned(), text));
    own.chain(others).map(|(path, text)| (path, text.as_bytes().to_vec())).collect()
}

fn starter_text(language: &str, path: &str) -> String {
    text(&starter_with(language, "", &[]), path)
}

fn text(files: &Files, path: &str) -> String {
    let bytes = files.get(path).unwrap_or_else(|| panic!("there is no {path}"));
    String::from_utf8(bytes.to_vec()).expect("UTF-8")
}

fn recipe(submission: &Files) -> Result<Recipe, RecipeError> {
    Recipe::of(submission, None, &AgentSettings::default(), None)
}

/// Checks that `text` has each of `parts`, and none of those that start with `!`.
#[track_caller]
fn check(text: &str, parts: &[&str]) {
    for part in parts {
        match part.strip_prefix('!') {
            Some(absent) => assert!(!text.contains(absent), "{absent:?} is in:\n{text}"),
            None => assert!(text.contains(part), "{part:?} is not in:\n{text}"),
        }
    }
}

/// A recipe or its error as text, for [`check`].
fn summary(result: Result<Recipe, RecipeError>) -> String {
    match result {
        Ok(recipe) => {
            let account = recipe.account(|_| None);
            let Recipe { language, files, build, run, protocol, needs, .. } = recipe;
            let paths: String = files.iter().map(|(path, _)| format!("<{path}>")).collect();
            format!(
                "{account}language {language}\n{protocol:?}\n{needs:?}\n{paths}\n{build}\n{run}\n"
            )
        }
        Err(error) => format!("error: {error}"),
    }
}

#[track_caller]
fn check_each(cases: &[(Listing, &[&str])]) {
    for (listing, parts) in cases {
        check(&summary(recipe(&files(listing))), parts);
    }
}
