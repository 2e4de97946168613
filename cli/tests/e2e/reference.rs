//! Generates the pages of `docs/reference`, and checks that the committed ones are fresh.

use clap::{Arg, Command, CommandFactory};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::Value;
use turnstone_cli::Catalog;
use turnstone_server::Config;
use turnstone_tournament::TournamentConfig;

use crate::shell::in_crate;

#[path = "../../src/bin/ttt.rs"]
#[expect(dead_code, reason = "only its arguments are used")]
mod ttt;

const REFRESH: &str = "UPDATE_REFERENCE=1 cargo test -p turnstone-cli --test e2e reference::";

#[test]
fn the_page_of_commands_is_fresh() {
    let mut page =
        "# Commands\n\nThis page lists every command and flag of `turnstone` and `ttt`. \
        Add `--help` to a command to see the same text in a terminal.\n"
            .to_owned();
    for program in [turnstone_cli::command_line(&Catalog::built_in()), ttt::Args::command()] {
        let mut program = program.disable_help_subcommand(true);
        program.build();
        page += &command_section(&program, None);
    }
    check_fresh("commands.md", &page);
}

#[test]
fn the_page_of_keys_is_fresh() {
    let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
    let generator = &mut settings.into_generator();
    let mut page = "# Keys\n\nThis page lists every key of a [tournament file](#tournament-file) and of \
        the [server's settings](#server-settings). A key that ends in `_ms` is a time in milliseconds.\n"
        .to_owned();
    page += &key_section("## Tournament file", TournamentConfig::json_schema(generator).as_value());
    page += &key_section("## Server settings", Config::file_schema(generator).as_value());
    check_fresh("keys.md", &page);
}

fn check_fresh(name: &str, text: &str) {
    let path = in_crate("../docs/reference").join(name);
    let page = format!("{text}\n<!-- Generated from the code by: {REFRESH} -->\n");
    if std::env::var_os("UPDATE_REFERENCE").is_some() {
        std::fs::write(&path, &page).unwrap();
    }
    let is_fresh = std::fs::read_to_string(path).unwrap() == page;
    assert!(is_fresh, "docs/reference/{name} is stale; run `{REFRESH}`");
}

/// Describes a command, and then its subcommands. A flag that it inherits is listed only under `parent`.
fn command_section(command: &Command, parent: Option<&Command>) -> String {
    let name = full_name(command);
    let about = command.get_long_about().or(command.get_about()).unwrap().to_string();
    let about = about.split("\n\n").map(prose).collect::<Vec<_>>().join("\n\n");
    let usage = command.clone().render_usage().to_string();
    let usage: Vec<&str> = usage.trim_start_matches("Usage:").lines().map(str::trim).collect();
    let level = if name.split(' ').count() > 2 { "###" } else { "##" };
    let mut text = format!("\n{level} `{name}`\n\n{about}\n\n```text\n{}\n```\n", usage.join("\n"));

    let mut subcommands: Vec<_> =
        command.get_subcommands().filter(|sub| !sub.is_hide_set()).collect();
    subcommands.sort_by_key(|sub| sub.get_display_order());
    for task in
        subcommands.chunk_by(|one, next| one.get_display_order() == next.get_display_order())
    {
        text += &format!("\n**{}**\n", heading_in_help(command, task[0]));
        text += &table(["command", "what it does"], task.iter().map(|sub| command_row(sub)));
    }

    let mut shown: Vec<_> = command.get_arguments().filter(|arg| !arg.is_hide_set()).collect();
    shown.retain(|arg| arg.get_id() != "help");
    shown.sort_by_key(|arg| arg.get_index().unwrap_or(usize::MAX));
    let (inherited, own): (Vec<_>, Vec<_>) = shown.into_iter().partition(|arg| {
        arg.is_global_set() && parent.is_some_and(|up| up.get_arguments().any(|its| its == *arg))
    });
    text += &table(["argument", "meaning"], own.into_iter().map(argument_row));
    if let Some(parent) = parent.filter(|_| !inherited.is_empty()) {
        text += &format!("\nIt also takes the flags of {}.\n", link(full_name(parent), parent));
    }
    if let Some(after) = command.get_after_long_help().or(command.get_after_help()) {
        text += &format!("\n```text\n{}\n```\n", after.to_string().trim_end());
    }
    text.extend(subcommands.iter().map(|sub| command_section(sub, Some(command))));
    text
}

/// The heading under which the help of `command` lists `subcommand`.
fn heading_in_help(command: &Command, subcommand: &Command) -> String {
    let help = command.clone().render_help().to_string();
    let (above, _) = help.split_once(&format!("\n  {} ", subcommand.get_name())).unwrap();
    above.lines().rev().find_map(|line| line.strip_suffix(':')).unwrap().to_owned()
}

fn full_name(command: &Command) -> &str {
    command.get_bin_name().unwrap_or(command.get_name())
}

fn link(label: &str, command: &Command) -> String {
    format!("[`{label}`](#{})", full_name(command).replace(' ', "-"))
}

fn command_row(command: &Command) -> [String; 2] {
    [link(command.get_name(), command), prose(&command.get_about().unwrap().to_string())]
}

fn argument_row(arg: &Arg) -> [String; 2] {
    let help = arg.get_long_help().or(arg.get_help());
    let mut meaning = prose(&help.unwrap_or_else(|| panic!("{arg} has no help")).to_string());
    let defaults = arg.get_default_values().iter().map(|value| value.display().to_string());
    let choices = arg
        .get_possible_values()
        .into_iter()
        .filter(|value| !value.is_hide_set() && !arg.is_hide_possible_values_set());
    let has_default = arg.get_action().takes_values() && !arg.is_hide_default_value_set();
    for (label, values) in [
        ("Values", choices.map(|value| value.get_name().to_owned()).collect::<Vec<_>>()),
        ("Default", defaults.filter(|_| has_default).collect()),
        (
            "Environment variable",
            arg.get_env().iter().map(|name| name.display().to_string()).collect(),
        ),
    ] {
        if !values.is_empty() {
            meaning += &format!(" {label}: `{}`.", values.join("`, `"));
        }
    }
    let short = arg.get_short().map(|letter| format!("`-{letter}`, ")).unwrap_or_default();
    [format!("{short}`{arg}`"), meaning]
}

/// Turns help into Markdown sentences. Outside backticks, `<` and `*` stay plain characters.
fn prose(help: &str) -> String {
    let parts = help.trim_end().trim_end_matches('.').split('`').enumerate();
    let escaped = parts.map(|(index, part)| match index % 2 {
        0 => part.replace('<', "\\<").replace('*', "\\*"),
        _ => part.to_owned(),
    });
    let text = escaped.collect::<Vec<_>>().join("`");
    match text.strip_suffix(']').and_then(|text| text.split_once(" [default: ")) {
        Some((meaning, default)) => {
            format!("{}. Default: {default}.", meaning.trim_end_matches('.'))
        }
        None => text + ".",
    }
}

/// Describes one TOML table, and then the tables inside it.
fn key_section(heading: &str, schema: &Value) -> String {
    let (mut rows, mut inner) = (Vec::new(), String::new());
    for (key, value) in schema["properties"].as_object().unwrap() {
        if value["properties"].is_object() {
            inner += &key_section(&format!("### `[{key}]`"), value);
        } else if value["items"]["properties"].is_object() {
            let mut item = value["items"].clone();
            item["description"] = value["description"].clone();
            inner += &key_section(&format!("### `[[{key}]]`"), &item);
        } else {
            let comment = value["description"].as_str().unwrap_or_default();
            let Some((meaning, default)) = comment.split_once("Default: ") else {
                panic!("the doc comment of the key `{key}` must end with \"Default: ...\"");
            };
            rows.push([format!("`{key}`"), type_of(value), meaning.into(), default.into()]);
        }
    }
    let intro = one_line(schema["description"].as_str().unwrap());
    format!("\n{heading}\n\n{intro}\n{}{inner}", table(["key", "type", "meaning", "default"], rows))
}

/// A key whose Rust type has no schema says its type in a `title`.
fn type_of(key: &Value) -> String {
    let names = [&key["title"], &key["type"], &key["type"][0]];
    match names.into_iter().find_map(Value::as_str).unwrap() {
        "array" => "list".to_owned(),
        "object" => "table".to_owned(),
        name => name.to_owned(),
    }
}

/// A Markdown table, or nothing if there are no rows.
fn table<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let cells = rows.into_iter().map(|row| row.map(|cell| one_line(&cell).replace('|', "\\|")));
    let body: String = cells.map(|cells| format!("| {} |\n", cells.join(" | "))).collect();
    if body.is_empty() {
        return body;
    }
    format!("\n| {} |\n|{}\n{body}", headings.join(" | "), "---|".repeat(N))
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
