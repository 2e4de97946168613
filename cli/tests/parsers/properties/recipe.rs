//! A hand-in's layout, and its `agent.toml`.

use std::path::{Component, Path};

use turnstone_course::{Files, Recipe};
use turnstone_protocol::work::AgentSettings;

use super::Parser;

pub(crate) const PARSER: Parser = Parser { check, samples };

fn samples() -> Vec<(Vec<u8>, usize)> {
    vec![
        ("agent.py=import turnstone\nturnstone.run('a', A)".into(), 1),
        ("agent.toml=build = 'make'\nrun = './a {size} {k}'|a.c=int main() {}".into(), 1),
        ("src/p/A.java=package p; /* c */ class A { public static void main(String[] a) { f(\"}\"); } }".into(), 1),
        ("a.cpp=#include \"b.h\"\nint main() { return 0; }|b.h=// main(".into(), 1),
    ]
}

/// Files that are written as `PATH=CONTENT`, with `|` between; `None` if an archive could not have given these paths.
pub(super) fn files_in(bytes: &[u8]) -> Option<Files> {
    let file = |text: &[u8]| {
        let (path, content) = text.split_at(text.iter().position(|&byte| byte == b'=')?);
        let path = str::from_utf8(path).ok().filter(|path| path.len() < 1000)?;
        let is_plain =
            |part: &str| matches!(Path::new(part).components().next(), Some(Component::Normal(_)));
        path.split('/').all(is_plain).then(|| (path.to_owned(), content[1..].to_vec()))
    };
    bytes.split(|&byte| byte == b'|').map(file).collect()
}

/// Any files give a recipe, or a reason why not.
fn check(bytes: &[u8]) -> usize {
    let Some(files) = files_in(bytes) else { return 0 };
    let recipe = Recipe::of(&files, None, &AgentSettings::default());
    assert!(recipe.as_ref().err().is_none_or(|why| !why.to_string().is_empty()));
    usize::from(recipe.is_ok())
}
