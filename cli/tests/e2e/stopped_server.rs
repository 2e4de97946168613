//! The `tournament` commands on a data folder that no server is using.

use std::fs;
use std::io::ErrorKind;
use std::net::TcpListener;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::shell::{
    Host, Process, QUICK, admin, fails, in_crate, in_folder, json_of, python, save, succeeds,
    turnstone, wait_until,
};

/// Its built-in agents need nobody else, so any server would play their matches at once.
const BOTS_ALONE: &str = "name = 'hw'\nroster = 'class.csv'\nbaselines = ['random', 'safe']\nabsent_ms = 1\n\
    [[phase]]\ngame = 'tsuro'\ngames = 4\n";

fn host_with_tournament(settings: &str) -> Host {
    let host = Host::start(settings);
    save(&host.folder, "hw.toml", BOTS_ALONE);
    save(&host.folder, "class.csv", "name\nAda\nBo\n");
    succeeds(&mut admin(&host, "create hw.toml"));
    host
}

fn journal(folder: &TempDir) -> Vec<Value> {
    let export = json_of(&mut in_folder(folder, "tournament export hw --json"));
    export["journal"].as_array().unwrap().clone()
}

/// Changes the store of a server that has stopped, and gives the number of rows that matched.
fn update(host: &Host, sql: &str) -> String {
    let script = "import sqlite3, sys; store = sqlite3.connect('data/turnstone.db'); \
        print(store.execute(sys.argv[1]).rowcount, end=''); store.commit()";
    succeeds(Command::new(python()).args(["-c", script, sql]).current_dir(&host.folder))
}

#[test]
fn a_restored_backup_of_any_release_is_read_as_it_is() {
    for fixture in ["store-1", "store-2", "store-3", "store-4"] {
        let folder = TempDir::new().unwrap();
        let fixture = in_crate("tests/fixtures").join(fixture);
        fs::create_dir(folder.path().join("data")).unwrap();
        fs::copy(fixture.join("turnstone.db"), folder.path().join("data/turnstone.db")).unwrap();
        let then: Value =
            serde_json::from_slice(&fs::read(fixture.join("export.json")).unwrap()).unwrap();

        let before = journal(&folder);
        for command in ["list", "status hw --watch", "log hw", "verify hw", "export hw"] {
            let mut command = in_folder(&folder, &format!("tournament {command}"));
            succeeds(command.env("TURNSTONE_ADMIN_TOKEN", "that-of-the-lost-folder"));
        }
        let now = json_of(&mut in_folder(&folder, "tournament export hw --json"));
        assert_eq!((&now["played"], journal(&folder)), (&then["played"], before));
        assert!(!folder.path().join("data/made-by-run").exists());
    }
}

#[test]
fn an_action_is_stored_and_play_waits_for_the_real_server() {
    let mut host = host_with_tournament("");
    host.kill();
    fs::remove_file(host.folder.path().join("data/admin.token")).unwrap();
    let before = journal(&host.folder).len();
    succeeds(&mut admin(&host, "start hw"));
    let status = json_of(&mut admin(&host, "status hw --json"));
    assert_eq!((&status["state"], &status["played"]), (&json!("running"), &json!(0)));
    // The action is the start, with its schedule and who did it.
    assert_eq!(journal(&host.folder).len(), before + 3);

    host.kill_and_restart();
    wait_until("a result", || json_of(&mut admin(&host, "status hw --json"))["played"] != 0);
}

#[test]
fn a_deadline_that_has_passed_is_left_for_the_real_server() {
    let mut host = Host::with("", "", "--workers 0");
    let rules =
        BOTS_ALONE.replace("absent_ms = 1", "[hosted]\nuploads_until = 2099-01-01T00:00:00Z");
    save(&host.folder, "hw.toml", &rules);
    save(&host.folder, "class.csv", "name\nAda\nBo\n");
    succeeds(&mut admin(&host, "create hw.toml"));
    succeeds(&mut admin(&host, "start hw"));
    let before = journal(&host.folder).len();
    host.kill();
    update(&host, "UPDATE journal SET entry = replace(entry, '2099-01-01', '2020-01-01')");
    succeeds(&mut admin(&host, "status hw"));
    assert_eq!(journal(&host.folder).len(), before);

    host.kill_and_restart();
    wait_until("the deadline to take effect", || journal(&host.folder).len() > before);
}

#[test]
fn records_past_the_default_limit_are_kept() {
    let mut host = host_with_tournament(&format!("practice_mb = 1000\n{QUICK}"));
    succeeds(&mut turnstone(&format!("connect safe --matches 1 --server {}", host.address)));
    host.kill();
    // The store goes by this column, so the record need not really be so large.
    let enlarge = "UPDATE matches SET bytes = 500000000";
    assert_eq!(update(&host, enlarge), "1");
    succeeds(&mut admin(&host, "add hw Cy"));
    assert_eq!(update(&host, enlarge), "1");
}

#[test]
fn the_admin_token_is_never_sent_to_a_stale_address() {
    let mut host = host_with_tournament("");
    let mut watch = admin(&host, "status hw --watch");
    let notes = host.folder.path().join("notes");
    let mut watch =
        Process::spawn(watch.stdout(Stdio::piped()).stderr(fs::File::create(&notes).unwrap()));
    let mut lines = watch.stdout_lines();
    lines.next().unwrap();
    host.kill();
    let stranger = TcpListener::bind("127.0.0.1:0").unwrap();
    stranger.set_nonblocking(true).unwrap();
    let address = format!("http://{}", stranger.local_addr().unwrap());
    save(&host.folder, "data/address", address);
    wait_until("`--watch` to look again", || {
        fs::read_to_string(&notes).unwrap().contains("lost the connection")
    });

    fails(&mut in_folder(&host.folder, "health"), 1, "no running server");
    assert_eq!(succeeds(&mut admin(&host, "list")), "hw\n");
    assert_eq!(stranger.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}
