//! `turnstone tournament`, from a class list to a grade sheet.

use std::process::{Command, Stdio};

use serde_json::Value;

use crate::shell::{
    Host, Process, admin, fails, files, json_of, run, save, succeeds, turnstone, wait_for,
    wait_until,
};

const RULES: &str = "name = 'hw 5/a'\nroster = 'class.csv'\nbaselines = ['random']\n[[phase]]\ngame = 'tsuro'\n\
    seats = 3\ngames = 58\ninit_ms = 60000\nturn_ms = 60000\n";
const ROSTER: &str =
    "AI class\n\nName;E-mail;Group\n李雷;l@x.edu;1\n=cmd;c@x.edu;2\nteam 3;t@x.edu;2\n";

/// [`admin`], for the tournament of [`RULES`].
fn on_it(host: &Host, args: &str) -> Command {
    let mut command = admin(host, args);
    command.arg("hw 5/a");
    command
}

fn create(host: &Host, rules: &str) -> Command {
    save(&host.folder, "hw.toml", rules);
    save(&host.folder, "class.csv", ROSTER);
    admin(host, "create hw.toml")
}

#[test]
fn killed_three_times_it_counts_every_match_once() {
    let mut host = Host::start("");
    let tokens = succeeds(&mut create(&host, RULES));
    let rows: Vec<Vec<&str>> = tokens.lines().map(|line| line.split(',').collect()).collect();
    assert_eq!(
        (&rows[0][..], rows[2][0], rows[2][2]),
        (&["name", "token", "email", "alias"][..], "'=cmd", "c@x.edu")
    );
    let connect = |row: &Vec<&str>| {
        let mut agent =
            turnstone(&format!("connect safe --server {} --token {}", host.address, row[1]));
        Process::spawn(
            agent.args(["--lobby", "hw 5/a"]).stdout(Stdio::null()).stderr(Stdio::null()),
        )
    };
    let agents: Vec<_> = rows[1..].iter().map(connect).collect();
    let status = |host: &Host| json_of(&mut on_it(host, "status --json"));
    wait_until("every entrant to connect", || {
        status(&host)["entrants"]
            .as_array()
            .unwrap()
            .iter()
            .all(|entrant| entrant["connected"] == true)
    });
    succeeds(&mut on_it(&host, "start"));
    let mut played = 0;
    for _ in 0..3 {
        played = wait_for("another match", || {
            status(&host)["played"].as_u64().filter(|&now| now > played.min(79))
        });
        host.kill_and_restart();
        assert!(status(&host)["played"].as_u64().unwrap() >= played);
    }
    assert!(
        succeeds(&mut on_it(&host, "status --watch"))
            .contains("finished, phase 1 of 1; 80 of 80 matches played")
    );
    for mut agent in agents {
        assert!(agent.wait().success());
    }

    let sheet = succeeds(&mut on_it(&host, "export --records games"));
    let lines: Vec<Vec<&str>> = sheet.lines().map(|line| line.split(',').collect()).collect();
    assert!(
        lines[1..].iter().all(|line| (line[2], line[11], line[12]) == ("60", "0", "0")),
        "{sheet}"
    );
    assert_eq!(
        lines[1..].iter().map(|line| line[3].parse::<f64>().unwrap()).sum::<f64>().round(),
        80.0
    );
    assert!(
        lines[0].ends_with(&["E-mail", "Group", "phase_1_mean", "owed_matches"])
            && lines[4][1] == "bot:random",
        "{sheet}"
    );
    assert_eq!(files(&host.folder.path().join("games")).len(), 80);
    assert!(succeeds(&mut on_it(&host, "verify")).starts_with("ok: 80 matches"));
    assert!(!host.log().contains(rows[1][1]));

    let mut whole: Value = json_of(&mut on_it(&host, "export --json"));
    // As PowerShell saves it, with the keys in another order.
    let utf16 =
        format!("\u{feff}{whole:#}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    save(&host.folder, "hw.json", utf16);
    assert!(succeeds(&mut admin(&host, "verify --file hw.json")).starts_with("ok: 80 matches"));
    whole["records"].as_array_mut().unwrap().pop();
    save(&host.folder, "hw.json", whole.to_string());
    fails(
        &mut admin(&host, "verify --file hw.json"),
        1,
        "80 matches are counted, and 79 have records",
    );
}

#[test]
fn an_assistants_token_is_stored_hashed_and_lasts_through_restarts_until_it_is_revoked() {
    let mut host = Host::start("");
    succeeds(&mut create(&host, RULES));
    let token = succeeds(&mut admin(&host, "assistants --add Tia"));
    let stored = std::fs::read_to_string(host.folder.path().join("data/assistants.json")).unwrap();
    assert!(stored.contains("Tia") && !stored.contains(token.trim()));
    host.kill_and_restart();
    assert_eq!(succeeds(&mut admin(&host, "assistants")), "Tia\n");
    succeeds(on_it(&host, "status").env("TURNSTONE_ADMIN_TOKEN", &token));
    fails(on_it(&host, "delete").env("TURNSTONE_ADMIN_TOKEN", &token), 1, "needs the admin token");
    succeeds(&mut admin(&host, "assistants --revoke tia"));
    host.kill_and_restart();
    fails(on_it(&host, "status").env("TURNSTONE_ADMIN_TOKEN", &token), 1, "not the admin token");
}

#[test]
fn each_action_is_logged() {
    let host = Host::start("");
    succeeds(&mut create(&host, RULES));
    succeeds(&mut on_it(&host, "start"));
    assert!(succeeds(on_it(&host, "add").arg("late")).starts_with("name,token,alias\nlate,t"));
    assert_eq!(succeeds(&mut on_it(&host, "reissue --all")).lines().count(), 5);
    succeeds(&mut on_it(&host, "make-up"));
    succeeds(&mut on_it(&host, "pause --reason lunch"));
    succeeds(on_it(&host, "disqualify --reason copied").arg("李雷"));
    succeeds(on_it(&host, "reinstate").arg("李雷"));
    succeeds(on_it(&host, "withdraw").arg("Team 3"));
    let log = succeeds(&mut on_it(&host, "log"));
    let said: Vec<&str> = log
        .lines()
        .map(|line| line.split_once("Z  ").unwrap().1)
        .map(|line| line.strip_prefix("[admin] ").unwrap_or(""))
        .collect();
    let last = [
        "scheduled 60 matches in phase 1 for late",
        "paused: lunch",
        "disqualified 李雷: copied",
        "reinstated 李雷",
        "withdrew team 3",
    ];
    assert!(said.ends_with(&last), "{log}");
    assert_eq!(succeeds(&mut admin(&host, "list")), "hw 5/a\n");
    succeeds(turnstone("backup copy.db --data data").current_dir(&host.folder));
}

#[test]
fn an_action_is_shown_first_and_can_be_taken_back() {
    let host = Host::start("");
    succeeds(&mut create(&host, RULES));
    succeeds(&mut on_it(&host, "start"));
    let preview = succeeds(on_it(&host, "add --dry-run").arg("late"));
    assert_eq!(
        preview,
        "entered late\nnew tokens go to late\nno score and no match would change\n"
    );
    succeeds(on_it(&host, "add").arg("late"));
    assert!(
        succeeds(&mut on_it(&host, "status"))
            .ends_with("until their `make-up` matches are played: late\n")
    );
    let warnings = String::from_utf8(run(&mut on_it(&host, "export")).stderr).unwrap();
    assert!(warnings.contains("ranked below the rest: late\n"), "{warnings}");
    let preview = succeeds(&mut on_it(&host, "make-up --dry-run"));
    assert!(preview.contains("late: 60 matches in its score, score 0 of 0"), "{preview}");
    assert!(preview.contains("team 3: 30 matches as an opponent only"), "{preview}");
    succeeds(&mut on_it(&host, "make-up"));
    let waiting = "60 matches to be made up or played again; waiting for 李雷; =cmd; team 3; late";
    assert!(succeeds(&mut on_it(&host, "status")).contains(waiting));
    succeeds(&mut on_it(&host, "undo"));
    assert_eq!(json_of(&mut on_it(&host, "status --json"))["waiting"], 0);
    let log = succeeds(&mut on_it(&host, "log"));
    assert!(log.ends_with("undid: scheduled 60 matches in phase 1 for late\n"), "{log}");
}

#[test]
fn a_command_says_what_changed_and_what_comes_next() {
    let host = Host::start("");
    let said = |command: &mut Command| String::from_utf8(run(command).stderr).unwrap();
    let created = said(&mut create(&host, RULES));
    assert!(created.contains("names from"), "{created}");
    assert!(
        created.ends_with("`turnstone tournament start 'hw 5/a'` starts the matches\n"),
        "{created}"
    );

    save(&host.folder, "new.csv", "Name;E-mail;Group\nnew;n@x.edu;3\n");
    let added = said(&mut on_it(&host, "add --roster new.csv"));
    assert!(added.starts_with("entered new\n"), "{added}");

    save(&host.folder, "hw.toml", RULES.replace("turn_ms = 60000", "turn_ms = 700"));
    let edited = said(&mut admin(&host, "edit hw.toml"));
    assert!(!edited.contains("names from"), "{edited}");
    assert!(edited.contains("\n`turn_ms` of phase 1 was 60000, and is now 700\n"), "{edited}");
}

#[test]
fn an_edit_and_a_deletion_outlive_the_server() {
    let mut host = Host::start("");
    succeeds(&mut create(&host, RULES));
    std::fs::write(host.folder.path().join("class.csv"), format!("{ROSTER}new;n@x.edu;3\n"))
        .unwrap();
    assert!(succeeds(&mut admin(&host, "edit hw.toml --dry-run")).contains("new tokens go to new"));
    let tokens = succeeds(&mut admin(&host, "edit hw.toml"));
    assert!(tokens.lines().count() == 2 && tokens.contains("\nnew,t"), "{tokens}");
    host.kill_and_restart();
    assert!(succeeds(&mut on_it(&host, "status")).contains("1 of 5 connected"));
    succeeds(&mut on_it(&host, "delete --dry-run"));
    succeeds(&mut on_it(&host, "delete"));
    host.kill_and_restart();
    assert_eq!(succeeds(&mut admin(&host, "list")), "");
    succeeds(&mut create(&host, RULES));
    host.kill_and_restart();
    assert!(succeeds(&mut on_it(&host, "status")).contains("1 of 4 connected"));
}

#[test]
fn latecomers_are_named_by_the_same_column() {
    let host = Host::start("");
    succeeds(&mut create(&host, &format!("name_column = 'e-mail'\n{RULES}")));
    std::fs::write(host.folder.path().join("late.csv"), "Name;E-mail\nAda;a@x.edu\n").unwrap();
    let tokens = succeeds(&mut on_it(&host, "add --roster late.csv"));
    assert!(tokens.starts_with("name,token,alias\na@x.edu,t"), "{tokens}");
}

#[test]
fn each_mistake_gets_one_clear_line() {
    let host = Host::start("");
    let first = run(&mut create(&host, RULES));
    assert!(first.status.success());
    assert!(
        String::from_utf8(first.stderr).unwrap().contains("\"AI class\" is treated as a title")
    );
    save(&host.folder, "plain.csv", "a\nb\nc\n");
    let plain = RULES.replace("class.csv", "plain.csv");
    fails(&mut create(&host, &plain), 1, "there is already a tournament");
    fails(
        &mut create(&host, &plain.replace("hw 5/a", "tsuro")),
        1,
        "there is already a tournament or lobby",
    );
    fails(&mut create(&host, &RULES.replace("class.csv", "gone.csv")), 1, "cannot read gone.csv");
    fails(&mut admin(&host, "start hw5/a"), 1, "did you mean \"hw 5/a\"?");
    fails(&mut on_it(&host, "start --present"), 1, "there are 1 connected");
    fails(on_it(&host, "withdraw").arg("team3"), 1, "did you mean \"team 3\"?");
    fails(on_it(&host, "add").arg("TEAM 3"), 1, "is already entered");
    fails(on_it(&host, "status").env("TURNSTONE_ADMIN_TOKEN", "guess"), 1, "not the admin token");
    fails(
        turnstone("tournament list").current_dir(&host.folder),
        1,
        "give the server's data folder with --data",
    );
    fails(
        turnstone("backup x.db").current_dir(&host.folder),
        1,
        "there is no database in turnstone-data",
    );
    let mut second = turnstone("serve --listen 127.0.0.1:0 --http 127.0.0.1:0 --data data");
    fails(second.current_dir(&host.folder), 1, "another server is using data");

    let token = host.folder.path().join("data/admin.token");
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&token.metadata().unwrap()) & 0o777, 0o600);
    let mut remote = turnstone(&format!("tournament list --http {}", host.url));
    assert_eq!(
        succeeds(remote.env("TURNSTONE_ADMIN_TOKEN", std::fs::read_to_string(token).unwrap())),
        "hw 5/a\n"
    );
}
