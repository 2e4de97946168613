//! `--output`, and a standard error that nobody reads.

use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::shell::{
    Host, Process, admin, fails, files, in_crate, in_folder, run, save, succeeds, text, turnstone,
};

const RULES: &str = "name = 'hw'\nroster = 'class.csv'\n[[phase]]\ngame = 'ttt'\ngames = 2\n";
const ROSTER: &str = "name\nZoë\n李雷\n";

fn folder_with_records() -> TempDir {
    let folder = TempDir::new().unwrap();
    for name in ["1.json", "2.json"] {
        std::fs::copy(in_crate("tests/fixtures/record-1-ttt.json"), folder.path().join(name))
            .unwrap();
    }
    folder
}

fn host_with_class() -> Host {
    let host = Host::start("");
    save(&host.folder, "hw.toml", RULES);
    save(&host.folder, "class.csv", ROSTER);
    host
}

#[test]
fn the_file_gets_just_what_would_be_printed() {
    let folder = folder_with_records();
    for args in ["schema", "solve --json", "replay 1.json 2.json", "review 1.json --time-ms 60000"]
    {
        let printed = succeeds(&mut in_folder(&folder, args));
        assert_eq!(succeeds(in_folder(&folder, args).args(["--output", "out"])), "");
        assert_eq!(text(&folder, "out"), printed);
    }
    succeeds(&mut in_folder(&folder, "match safe safe --games 2 --nodes 9 --output out"));
    assert!(text(&folder, "out").starts_with("2 matches on 1 deal"));
    assert_eq!(files(folder.path()).len(), 3);
}

#[test]
fn a_failed_command_leaves_the_file_and_keeps_its_output_beside_it() {
    let folder = folder_with_records();
    save(&folder, "out", "old");
    fails(&mut in_folder(&folder, "replay gone.json --output out"), 1, "cannot read gone.json");
    assert_eq!(files(folder.path()).len(), 3);
    let output = run(&mut in_folder(&folder, "replay --verify 1.json gone.json --output out"));
    let partial = files(folder.path()).pop().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(said.contains(partial.file_name().unwrap().to_str().unwrap()), "{said}");
    assert!(text(&folder, partial).starts_with("ok: ttt match"));
    assert_eq!((output.status.code(), &*text(&folder, "out")), (Some(1), "old"));
}

#[test]
fn an_input_is_never_written_over() {
    let folder = folder_with_records();
    std::fs::hard_link(folder.path().join("1.json"), folder.path().join("link")).unwrap();
    for (args, words) in [
        ("review 1.json --output ./1.json", "is an input"),
        ("replay 2.json 1.json --output link", "is an input"),
        ("replay --output 1.json 2.json", "1.json is a record"),
    ] {
        fails(&mut in_folder(&folder, args), 2, words);
    }
    let agent = format!("\"{}\" 1.json", crate::shell::python());
    fails(in_folder(&folder, "match safe --output 1.json").arg(agent), 2, "is an input");
    assert_eq!(text(&folder, "1.json"), text(&folder, "2.json"));
}

const HOSTED: &str = "name = 'hw'\nroster = 'class.csv'\n[hosted]\nsubmissions = 'all'\nlibrary = 'lib'\n\
    references = { staff = 'ref.py', ta = 'solution' }\n[[phase]]\ngame = 'tsuro'\ngames = 2\n";
const HOSTED_INPUTS: [&str; 4] =
    ["ref.py", "solution/agent.py", "lib/deep/util.py", "all/Zoë/agent.py"];

fn host_with_hosted_class() -> Host {
    let host = host_with_class();
    save(&host.folder, "hw.toml", HOSTED);
    for input in HOSTED_INPUTS {
        save(&host.folder, input, "# mine");
    }
    host
}

#[test]
fn nothing_that_a_tournaments_file_names_is_written_over() {
    let host = host_with_hosted_class();
    for input in HOSTED_INPUTS {
        for command in [
            "tournament create hw.toml --data data --output",
            "tournament edit hw.toml --data data --output",
            "tournament run hw.toml --dry-run --output",
            "grade class.csv --rubric hw.toml --output",
            "grade class.csv --rubric hw.toml --html",
        ] {
            fails(
                &mut in_folder(&host.folder, &format!("{command} lib/../{input}")),
                2,
                "an input",
            );
        }
    }
    for command in [
        "match solution safe --output solution/agent.py",
        "check solution --output solution/agent.py",
        "tournament import hw all --data data --output all/Zoë/agent.py",
    ] {
        fails(&mut in_folder(&host.folder, command), 2, "is an input");
    }
    let mut elsewhere =
        in_folder(&host.folder, "match safe --dir 2:solution --output solution/agent.py");
    fails(elsewhere.arg(format!("\"{}\" agent.py", crate::shell::python())), 2, "is an input");
    assert_eq!(HOSTED_INPUTS.map(|input| text(&host.folder, input)), ["# mine"; 4]);
}

#[test]
fn a_tournaments_file_with_an_error_costs_none_of_its_inputs() {
    let host = host_with_hosted_class();
    for error in ["colour = 1", "games = ", "seats = 99"] {
        save(&host.folder, "hw.toml", format!("{HOSTED}{error}\n"));
        for input in ["ref.py", "class.csv"] {
            let before = text(&host.folder, input);
            let output = run(&mut admin(&host, &format!("create hw.toml --output {input}")));
            assert_eq!((output.status.success(), text(&host.folder, input)), (false, before));
        }
    }
}

#[test]
fn no_command_writes_over_a_store_or_its_own_results() {
    let host = host_with_hosted_class();
    succeeds(&mut in_folder(&host.folder, "backup copy.db --data data"));
    for (command, words) in [
        ("tournament list --data data --output data/turnstone.db", "a server's own files"),
        ("schema --output data/admin.token", "a server's own files"),
        ("replay 1.json --html data/turnstone.db-wal", "a server's own files"),
        ("backup data/turnstone.db-journal --data data", "a server's own files"),
        ("serve --data other --worker-token-file data/admin.token", "a server's own files"),
        ("serve --data other --worker-token-file other/turnstone.db", "also written"),
        ("serve --config settings.toml --worker-token-file settings.toml", "is an input"),
        ("serve --config settings.toml --downloads .", "also holds settings.toml"),
        ("tournament list --data data --output copy.db", "a backup of one"),
        ("tournament run hw.toml --out . --output grades.csv", "also written"),
        ("tournament run hw.toml --out new --output new/data/turnstone.db", "also written"),
        ("match safe safe --record moves.jsonl --output moves.jsonl", "also written"),
        ("grade ref.py --rubric hw.toml --html page --output page", "also written"),
    ] {
        fails(&mut in_folder(&host.folder, command), 2, words);
    }
}

#[test]
fn tokens_are_made_only_once_their_file_can_be_written() {
    let host = host_with_class();
    for input in ["hw.toml", "class.csv"] {
        fails(&mut admin(&host, &format!("create hw.toml --output {input}")), 2, "is an input");
    }
    for file in ["gone/tokens.csv", "data", "gone/"] {
        fails(&mut admin(&host, &format!("create hw.toml --output {file}")), 1, "cannot write");
    }
    assert_eq!(succeeds(&mut admin(&host, "list")), "");
    assert_eq!(succeeds(&mut admin(&host, "create hw.toml --output tokens.csv")), "");
    let tokens = text(&host.folder, "tokens.csv");
    assert!(tokens.starts_with("name,token") && tokens.contains("\n李雷,"), "{tokens}");
    succeeds(&mut admin(&host, "start hw --output tokens.csv"));
    assert_eq!(text(&host.folder, "tokens.csv"), tokens);
    succeeds(&mut admin(&host, "--output grades.csv export hw --excel"));
    assert!(text(&host.folder, "grades.csv").starts_with('\u{feff}'));
}

#[cfg(unix)]
#[test]
fn a_link_stays_a_link_a_private_file_private_and_a_device_a_device() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = TempDir::new().unwrap();
    let [real, link] = ["real", "link"].map(|name| folder.path().join(name));
    std::fs::write(&real, "old").unwrap();
    std::fs::set_permissions(&real, PermissionsExt::from_mode(0o600)).unwrap();
    symlink(&real, &link).unwrap();
    succeeds(turnstone("solve --output").arg(&link));
    assert!(link.is_symlink() && text(&folder, "real").starts_with("draw"));
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(succeeds(&mut turnstone("solve --output /dev/stdout")).starts_with("draw"));
}

/// The status and the standard output of a command whose standard error is a pipe with no reader.
fn with_stderr_closed(command: &mut Command) -> (Option<i32>, String) {
    let (_, closed) = std::io::pipe().unwrap();
    let output = Process::spawn(command.stdout(Stdio::piped()).stderr(closed)).finish();
    (output.status.code(), String::from_utf8(output.stdout).unwrap())
}

#[test]
fn a_closed_standard_error_loses_no_result_and_changes_no_status() {
    let host = host_with_class();
    for args in ["create hw.toml", "reissue hw 李雷", "export hw"] {
        let (status, shown) = with_stderr_closed(&mut admin(&host, args));
        assert!(status == Some(0) && shown.contains("李雷,"), "{args}: {status:?} {shown}");
    }
    let mut ttt = Command::new(env!("CARGO_BIN_EXE_ttt"));
    ttt.args(["3", "3", "x", "--agent", "nobody"]);
    for (mut command, status) in [
        (turnstone("match safe safe --games 1 --nodes 9"), 0),
        (turnstone("match safe"), 2),
        (ttt, 2),
    ] {
        assert_eq!(with_stderr_closed(&mut command).0, Some(status), "{command:?}");
    }
}
