//! The examples in the docs work.

use std::process::Command;

use crate::released::check_dialogue;
use crate::shell::{Host, QUICK, in_crate, python, read, succeeds, turnstone};

/// The fenced blocks of one language in a page.
pub(crate) fn blocks(page: &str, language: &str) -> Vec<String> {
    let text = read(&format!("../{page}"));
    let fenced = text.split("```").skip(1).step_by(2);
    fenced
        .filter_map(|block| block.strip_prefix(&format!("{language}\n")))
        .map(Into::into)
        .collect()
}

#[test]
fn the_python_agent_plays_a_match() {
    let host = Host::start(QUICK);
    let (_, port) = host.address.rsplit_once(':').unwrap();
    let agent = blocks("protocol.md", "python")[0].replace("7878", port);
    let shown = succeeds(Command::new(python()).arg("-c").arg(agent));
    assert!(shown.starts_with("{'type': 'end'"), "{shown}");
    assert_eq!(shown.matches("'fault': None").count(), 4, "{shown}");
}

#[test]
fn every_example_of_a_message_parses() {
    let unwrapped = blocks("protocol.md", "json").concat().replace("\n ", " ");
    check_dialogue(unwrapped.lines());
    let kinds = "hello welcome lobbies join joined start ready turn move event end error leave ping pong heartbeat bye";
    for kind in kinds.split(' ') {
        assert!(unwrapped.contains(&format!(r#"{{"type":"{kind}""#)), "no example of {kind}");
    }
}

#[test]
fn the_example_of_settings_starts_a_server() {
    let host = Host::start(&blocks("docs/instructors/reference/server.md", "toml")[0]);
    assert!(host.log().contains("lobbies: open, graded"));
}

#[test]
fn no_served_page_doubles_a_scheme_or_a_port() {
    let host = Host::start(QUICK);
    let docs = std::fs::read_dir(in_crate("../docs")).unwrap();
    let docs = docs.map(|entry| format!("docs/{}", entry.unwrap().file_name().display()));
    let address = &host.url;
    let mut uses = 0;
    for path in docs.filter(|path| path.ends_with(".md")).chain(["protocol.md".to_owned()]) {
        let page = host.get(&format!("/manual/{path}"));
        uses += page.matches(address).count();
        for doubled in [format!("://{address}"), format!("{address}:")] {
            assert!(!page.contains(&doubled), "{path} has {doubled}");
        }
    }
    assert!(uses > 0, "no page has {address}");
}

#[test]
fn the_committed_schema_is_fresh() {
    let is_fresh = succeeds(&mut turnstone("schema")) == read("../protocol.schema.json");
    assert!(is_fresh, "run `cargo run -- schema --output protocol.schema.json`");
}
