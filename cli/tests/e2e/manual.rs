//! The examples in the docs work.

use std::process::Command;

use clap::Arg;
use turnstone_cli::Catalog;

use crate::links::text_files;
use crate::released::check_dialogue;
use crate::shell::{Host, QUICK, python, read, succeeds, turnstone};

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
    let docs = text_files("docs").into_iter().map(|(path, _)| path);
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

/// The words of each `turnstone` command in a line of shell. It may follow others, such as `docker compose run`.
fn turnstone_commands(line: &str) -> Vec<Vec<String>> {
    let words = shlex::split(line).unwrap_or_else(|| panic!("a quote is left open in: {line}"));
    let commands = words.split(|word| ["&&", "|", "<", ">", "&"].contains(&word.as_str()));
    let own = |words: &[String]| {
        Some(words[words.iter().position(|word| word == "turnstone")?..].to_vec())
    };
    commands.filter_map(own).filter(|words| words.len() > 1).collect()
}

/// `tests/hosted/test_guides.py` runs those of the guides. This also covers the ones that it cannot run.
#[test]
fn every_command_in_the_manual_parses() {
    // An earlier line may have set a flag's environment variable.
    let optional = |arg: Arg| if arg.get_env().is_some() { arg.required(false) } else { arg };
    let mut program = turnstone_cli::command_line(&Catalog::built_in())
        .mut_subcommands(|command| command.mut_args(optional));
    let (mut checked, mut wrong) = (0, Vec::new());
    for (page, _) in text_files("").iter().filter(|(page, _)| page.ends_with(".md")) {
        let [scripts, sessions] =
            ["sh", "console"].map(|kind| blocks(page, kind).concat().replace("\\\n", ""));
        let typed = sessions.lines().filter_map(|line| line.strip_prefix("$ "));
        for words in scripts.lines().chain(typed).flat_map(turnstone_commands) {
            checked += 1;
            let error = program.try_get_matches_from_mut(&words).err();
            // `--help` and `--version` also come back as errors, but for standard output.
            if let Some(error) = error.filter(clap::Error::use_stderr) {
                wrong.push(format!("{page}: {}\n{error}", words.join(" ")));
            }
        }
    }
    assert!(checked > 50, "only {checked} commands were found");
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn the_committed_schema_is_fresh() {
    let is_fresh = succeeds(&mut turnstone("schema")) == read("../protocol.schema.json");
    assert!(is_fresh, "run `cargo run -- schema --output protocol.schema.json`");
}
