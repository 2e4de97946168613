//! The lists in `--help`, and the flags that are easy to confuse.

use clap::Command;
use tempfile::TempDir;
use turnstone_cli::Catalog;

use crate::shell::{Host, in_folder, run, succeeds, turnstone};

fn assert_lists_each_once(command: &Command, args: &str) {
    let help = succeeds(&mut turnstone(args));
    for name in command.get_subcommands().map(Command::get_name) {
        let rows = help.lines().filter(|line| line.starts_with(&format!("  {name} ")));
        assert_eq!(rows.count(), 1, "`{name}` needs a task as its `display_order`:\n{help}");
    }
}

fn assert_wrong_usage(command: &mut std::process::Command, words: &str) {
    let output = run(command);
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.code() == Some(2) && said.contains(words), "{command:?}: {said}");
}

#[test]
fn every_command_is_listed_under_one_task() {
    let program = turnstone_cli::command_line(&Catalog::built_in());
    assert_lists_each_once(&program, "--help");
    assert_lists_each_once(program.find_subcommand("tournament").unwrap(), "tournament --help");
    let help = succeeds(&mut turnstone("tournament --help"));
    assert!(help.contains("\nErase data:\n  delete "), "{help}");
}

#[test]
fn commands_with_similar_names_point_to_each_other() {
    for (one, other) in [
        ("tournament log", "`logs`"),
        ("tournament logs", "`log`"),
        ("grade", "`tournament grades`"),
        ("tournament grades", "`turnstone grade`"),
        ("ladder", "`tournament ladder`"),
        ("tournament ladder", "`turnstone ladder`"),
        ("check", "`check-game`"),
        ("check-game", "`check`"),
    ] {
        let help = succeeds(&mut turnstone(&format!("{one} --help")));
        let help = help.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(help.contains(other), "{help}");
    }
}

#[test]
fn the_other_name_of_a_flag_works_or_points_to_the_right_one() {
    let host = Host::start("");
    for flag in ["--server", "--http"] {
        succeeds(&mut turnstone(&format!("health {flag} {}", host.url)));
    }
    let folder = TempDir::new().unwrap();
    for (args, right) in [
        ("serve --server 127.0.0.1:0", "'--http'"),
        ("tournament grades hw --out grades.csv", "'--output'"),
        ("match random random --out result.txt", "'--output'"),
        ("tournament run hw.toml --output results", "--out <DIR>"),
        ("tournament feedback hw --output pages", "--out <DIR>"),
    ] {
        assert_wrong_usage(&mut in_folder(&folder, args), right);
    }
}

#[test]
fn zero_workers_never_means_automatic() {
    for args in ["worker --server 127.0.0.1:0", "grade agent --rubric hw.toml"] {
        assert_wrong_usage(&mut turnstone(&format!("{args} --workers 0")), "0 means no workers");
    }
    assert_wrong_usage(&mut turnstone("tournament list --workers many"), "or `auto`");
}
