//! Games whose rules are a Python file.

use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::shell::{
    Host, SLACK, Wire, admin, fails, flawed, in_folder, json_of, python, read, records, run, save,
    succeeds, text, wait_until,
};

const SCRIPT: &str = "<script>alert";

/// A folder with the games of `tests/e2e/games`.
fn folder() -> TempDir {
    let folder = TempDir::new().unwrap();
    for name in ["nim.py", "race.py", "guess.py"] {
        save(&folder, name, read(&format!("tests/e2e/games/{name}")));
    }
    folder
}

/// The status and the standard error of a command.
fn ending(command: &mut Command) -> (Option<i32>, String) {
    let output = run(command);
    (output.status.code(), String::from_utf8(output.stderr).unwrap())
}

fn steps<'a>(record: &'a Value, kind: &'a str) -> impl Iterator<Item = &'a Value> {
    record["steps"].as_array().unwrap().iter().filter(move |step| step["kind"] == kind)
}

#[test]
fn a_record_replays_with_no_python_and_is_verified_only_by_its_own_file() {
    let folder = folder();
    let play = "match alphabeta alphabeta --game nim.py --param stones=9 --nodes 5000 --games 1";
    succeeds(&mut in_folder(&folder, &format!("{play} --record games")));
    let (path, mut record) = records(&folder).remove(0);
    assert_eq!(record["winners"], json!([0]));
    assert_eq!(record["setup"]["params"], json!({"seats": 2, "stones": 9, "flaw": 0}));
    let digest =
        "import hashlib; print(hashlib.sha256(open('nim.py').read().encode()).hexdigest())";
    let hash = succeeds(Command::new(python()).args(["-c", digest]).current_dir(&folder));
    let hash = hash.trim();
    assert_eq!(record["setup"]["rules"], hash);

    let replay = |flags: &str| in_folder(&folder, &format!("replay {} {flags}", path.display()));
    assert!(succeeds(replay("").env("PATH", "")).contains("plays 1, in"));
    succeeds(replay("--html page.html").env("PATH", ""));
    let page = text(&folder, "page.html");
    assert!(page.contains("&lt;script&gt;alert") && !page.contains(SCRIPT));
    assert!(succeeds(replay("--turn 2 --json").env("PATH", "")).contains(r#""view":[8,1]"#));

    fails(&mut replay("--verify"), 1, hash);
    fails(&mut replay("--verify --game race.py"), 1, "has a different hash");
    let as_on_windows = format!("\u{feff}{}", text(&folder, "nim.py").replace('\n', "\r\n"));
    save(&folder, "my copy.py", as_on_windows);
    assert!(succeeds(replay("--verify --game").arg("my copy.py")).starts_with("ok: nim.py"));
    let review = format!("review {}", path.display());
    fails(&mut in_folder(&folder, &review), 1, "name that file with --game");
    let review = format!("{review} --game nim.py --seat 0 --time-ms 60000 --json");
    let first = &json_of(&mut in_folder(&folder, &review))["seats"][0]["moves"][0];
    let worths =
        json!([{"move": 1, "chance": 1.0}, {"move": 2, "chance": 0.0}, {"move": 3, "chance": 0.0}]);
    assert_eq!((&first["values"], &first["proven"]), (&worths, &json!(true)));

    record["snapshots"][1]["view"] = json!([7, 1]);
    std::fs::write(&path, record.to_string()).unwrap();
    fails(&mut replay("--verify --game nim.py"), 1, "snapshot 1 is not what the rules give");
    record["game"] = json!("ttt");
    std::fs::write(&path, record.to_string()).unwrap();
    fails(&mut replay("--verify"), 1, "a record of ttt has no snapshots");
}

#[test]
fn chance_is_weighted_and_seeded_and_a_seat_may_move_again() {
    let play = || {
        let folder = folder();
        let args = "match random random greedy --game race.py --nodes 50 --games 30 --seed 1";
        succeeds(&mut in_folder(&folder, &format!("{args} --record games")));
        records(&folder).into_iter().map(|(_, record)| record).collect::<Vec<_>>()
    };
    let rolls = |records: &[Value]| -> Vec<u64> {
        let draws = records.iter().flat_map(|record| steps(record, "chance"));
        draws.map(|step| step["outcome"].as_u64().unwrap()).collect()
    };
    let records = play();
    let count = |face| rolls(&records).into_iter().filter(|&roll| roll == face).count();
    assert!(count(2) == 0 && count(1) > 0 && count(3) > 4 * count(1));
    assert_eq!(rolls(&records), rolls(&play()));
    let movers: Vec<&Value> = steps(&records[0], "move").map(|step| &step["seat"]).collect();
    assert!(movers.windows(2).any(|pair| pair[0] == pair[1]));
}

#[test]
fn a_game_that_fails_voids_its_match_and_says_why() {
    let cases = [
        (1, "line 29, in result\n    raise KeyError(\"a secret\")\nKeyError: 'a secret'"),
        (2, "time.sleep(0.1)\nOutOfTime: the game was running this code"),
        (
            3,
            "printed '{\"ranks\": [1, 1]}'\nTraceback (most recent call last):\n  File \"game/nim.py\", line 33",
        ),
        #[cfg(unix)]
        (15, "printed 'straight to the pipe'"),
        (5, "status 3"),
        (6, "cannot be sent"),
        (7, "`actions` gave no action"),
        (8, "`to_move` gave 'nobody'"),
        (9, "`utility` gave 'won'"),
        (10, "the picture is wrong"),
        (11, "has not ended after 10000 steps"),
        (12, "a position of over 512 KB"),
        #[cfg(target_os = "linux")]
        (4, "MemoryError\nA game may use 512 MB"),
    ];
    let folder = folder();
    let nim = text(&folder, "nim.py");
    save(&folder, "brief.py", format!("{nim}\nGame.time_limit = 2\n"));
    for (flaw, words) in cases {
        let game = if flaw == 2 { "brief.py" } else { "nim.py" };
        let args = format!("match random random --games 1 --game {game} --param flaw={flaw}");
        let (status, said) =
            ending(&mut in_folder(&folder, &format!("{args} {SLACK} --record games")));
        assert!(said.contains("the match is void") && said.contains(words), "{flaw}: {said}");
        assert_eq!((status, records(&folder).len()), (Some(1), 0));
    }
    // What fails in an opponent's search is the game too.
    save(&folder, "search.py", format!("{nim}\nGame.evaluate = lambda *_: 1 / 0\n"));
    let (status, said) = ending(&mut in_folder(&folder, "match greedy greedy --game search.py"));
    assert!(status == Some(1) && said.contains("ZeroDivisionError"), "{said}");
}

#[test]
fn a_warning_of_pythons_is_shown_and_changes_nothing() {
    let folder = folder();
    for flag in ["", "--no-sandbox"] {
        let args = format!("match random random --game nim.py --param flaw=16 --games 2 {flag}");
        let (status, said) = ending(&mut in_folder(&folder, &format!("{args} {SLACK}")));
        assert!(status == Some(0) && said.contains("UserWarning: this is old"), "{said}");
    }
}

#[test]
fn a_file_that_is_no_game_is_refused_with_the_cause() {
    let folder = folder();
    let nim = text(&folder, "nim.py");
    for (rules, words) in [
        ("def f(:".to_owned(), "SyntaxError"),
        (String::new(), "call its class `Game`"),
        (nim.replace("def utility", "def worth"), "lacks `utility`"),
        (format!("{nim}\nGame.players = [0]"), "`players` must be 2 to 8"),
        (format!("{nim}\nprint('loaded')"), "printed 'loaded'"),
        ("import nowhere".to_owned(), "No module named 'nowhere'"),
    ] {
        save(&folder, "bad.py", rules);
        let (status, said) = ending(&mut in_folder(&folder, "match random random --game bad.py"));
        assert!(status == Some(1) && said.contains(words), "{said}");
    }
    let refused = |args: &str, words| fails(&mut in_folder(&folder, args), 2, words);
    refused("match random random --game gone.py", "cannot read gone.py");
    refused("match random random --game nim.py --param stone=3", r#"did you mean "stones"?"#);
    save(&folder, "graph.py", nim.replace("flaw=0", "flaw=0, nodes=5"));
    save(&folder, "hw.toml", format!("name = 'hw'\n{}", GAUNTLET.replace("nim", "graph")));
    fails(&mut in_folder(&folder, "tournament run hw.toml --dry-run"), 1, "a parameter `nodes`");
    refused("match random random random --game nim.py", "`seats` must be 2 in nim.py");
}

#[test]
fn a_game_may_extend_a_class_from_a_file_beside_it() {
    let folder = folder();
    save(&folder, "course/book/games.py", "from .utils import *\nfrom nim import Game as Nim\n");
    save(&folder, "course/book/utils.py", "from book import more\n");
    save(&folder, "course/book/more.py", "");
    save(&folder, "course/nim.py", text(&folder, "nim.py"));
    save(
        &folder,
        "course/ttt.py",
        "from book.games import Nim\nclass Mine(Nim): players = [0, 1]\n",
    );
    let args = "match random mcts --game course/ttt.py --games 2 --nodes 99 --json";
    assert_eq!(json_of(&mut in_folder(&folder, args))["games"], 2);
}

#[cfg(target_os = "linux")]
#[test]
fn where_there_is_a_sandbox_the_game_runs_in_it() {
    let folder = folder();
    let mark = folder.path().join("mark");
    let nim = text(&folder, "nim.py");
    save(&folder, "nosy.py", format!("{nim}\nopen({mark:?}, 'w')\n"));
    let play = |flag| {
        let args = format!("match random random --game nosy.py --games 2 --nodes 1 {flag}");
        ending(&mut in_folder(&folder, &args)).0
    };
    if turnstone_runner::why_no_sandbox().is_none() {
        assert_eq!((play(""), mark.exists()), (Some(1), false));
    }
    assert_eq!((play("--no-sandbox"), mark.exists()), (Some(0), true));
}

#[test]
fn check_plays_an_agent_in_the_game() {
    let folder = folder();
    for flags in ["--game race.py --param seats=2", "--game guess.py"] {
        let mut check = in_folder(&folder, &format!("check {flags} --init-ms 60000"));
        let said = String::from_utf8(run(check.arg(flawed("none"))).stdout).unwrap();
        // The case of the time limits is left out, since a busy machine can fail it.
        let passed = said.lines().filter(|line| line.starts_with("ok") && !line.contains("time"));
        assert_eq!(passed.count(), 4, "{said}");
    }
}

fn serve(lobbies: &[(&str, &str)]) -> Host {
    let folder = folder();
    let patient = format!("{}\nGame.time_limit = 600\n", text(&folder, "nim.py"));
    save(&folder, "rules/nim.py", patient);
    let mut settings = "init_ms = 60000\nturn_ms = 60000\nbot_ms = 2\n".to_owned();
    for (name, keys) in lobbies {
        settings += &format!("[[lobby]]\nname = '{name}'\nfill_ms = 1\n{keys}\n");
    }
    save(&folder, "settings.toml", settings);
    Host::in_folder(folder, "", "")
}

/// Agents that have joined `lobby` and are ready, in the order of their seats, and the match's id.
fn seat<const N: usize>(host: &Host, lobby: &str) -> ([Wire; N], String) {
    let agents: [Wire; N] = std::array::from_fn(|index| {
        let mut agent = host.dial();
        agent.send(&json!({"type": "hello", "protocol": 1, "name": format!("{lobby}{index}")}));
        agent.send(&json!({"type": "join", "lobby": lobby, "matches": 1}));
        agent
    });
    let mut started = agents.map(|mut agent| (agent.until(&["start"]), agent));
    started.sort_by_key(|(start, _)| start["seat"].as_u64());
    let id = started[0].0["match"].as_str().unwrap().to_owned();
    let ready = |(start, mut agent): (Value, Wire)| {
        agent.answer(&start);
        agent
    };
    (started.map(ready), id)
}

fn take_turn(agent: &mut Wire) -> Value {
    let turn = agent.until(&["turn"]);
    agent.answer(&turn);
    turn
}

#[test]
fn a_game_that_stalls_or_raises_costs_no_other_match_and_no_agent() {
    let host = serve(&[
        ("stalls", "game = 'rules/nim.py'\nflaw = 13"),
        ("raises", "game = 'rules/nim.py'\nflaw = 1\nbots = ['random']"),
        ("sound", "game = 'rules/nim.py'\nstones = 9\nbots = ['alphabeta']"),
    ]);
    let ([mut stalled, _waiting], live) = seat(&host, "stalls");
    take_turn(&mut stalled);
    stalled.send(&json!({"type": "ping"}));
    assert_eq!(stalled.next()["type"], "pong");

    let ([mut agent], id) = seat(&host, "sound");
    assert!(agent.play_out()["void"].is_null());
    for page in
        [format!("/matches/{id}"), format!("/matches/{id}/board.svg"), format!("/matches/{live}")]
    {
        let page = host.get(&page);
        assert!(page.contains("&lt;script&gt;alert") && !page.contains(SCRIPT));
    }
    assert!(host.get("/play").contains("the house bot greedy"));
    assert!(host.get("/assets/games/nim.py.js").contains("data-click"));

    let ([mut agent], _) = seat(&host, "raises");
    let end = agent.play_out();
    assert!(end["void"] == true && !end.to_string().contains("secret"));
    assert!(end["results"].as_array().unwrap().iter().all(|result| result["fault"].is_null()));
    wait_until("the traceback", || host.log().contains("KeyError: 'a secret'"));

    let mut guest = host.dial();
    guest.send(&json!({"type": "hello", "protocol": 1, "name": "guest"}));
    guest.send(
        &json!({"type": "join", "lobby": "mine", "table": {"game": "nim.py", "stones": 999}}),
    );
    assert!(guest.until(&["error"]).to_string().contains("`stones` must be 7 to 9"));
}

#[test]
fn the_games_time_is_on_no_clock_and_a_winner_may_leave_meanwhile() {
    let host = serve(&[("slow", "game = 'rules/nim.py'\nflaw = 14\nstones = 2")]);
    let ([mut loser, mut winner], _) = seat(&host, "slow");
    take_turn(&mut loser);
    assert_eq!(take_turn(&mut winner)["time_ms"], 60000);
    winner.send(&json!({"type": "leave"}));
    let end = loser.until(&["end"]);
    assert_eq!((&end["winners"], &end["results"][1]["fault"]), (&json!([1]), &Value::Null));
}

#[test]
fn a_seat_that_forfeits_is_last_and_the_host_moves_for_it() {
    let host = serve(&[("race", "game = 'race.py'")]);
    let ([mut first, mut second, mut third], id) = seat(&host, "race");
    let turn = first.until(&["turn"]);
    first.send(&json!({"type": "move", "id": turn["id"], "move": "fly"}));
    let other = std::thread::spawn(move || third.play_out());
    let end = second.play_out();
    assert_eq!(other.join().unwrap()["results"], end["results"]);
    assert_eq!(
        (&end["results"][0]["rank"], &end["results"][0]["fault"]),
        (&json!(3), &json!("illegal_move"))
    );
    assert!(host.get(&format!("/matches/{id}")).contains("is out, so the host plays"));
    save(&host.folder, "record.json", host.get(&format!("/api/matches/{id}")));
    succeeds(&mut in_folder(&host.folder, "replay record.json --verify --game race.py"));
}

#[test]
fn nothing_of_a_hidden_game_leaves_the_referee_but_views() {
    let host =
        serve(&[("guess", "game = 'guess.py'"), ("bot", "game = 'guess.py'\nbots = ['mcts']")]);
    let ([mut first, mut second], id) = seat(&host, "guess");
    take_turn(&mut first);
    let turn = second.next();
    assert_eq!((&turn["type"], &turn["view"]), (&json!("turn"), &json!([null])));
    assert!(!host.get(&format!("/matches/{id}")).contains("secret"));
    let drawn = host.request("POST", "/api/picture", "", &turn["forms"]["picture"].to_string());
    assert!(drawn.0 == 200 && drawn.1.contains("[null]"), "{drawn:?}");
    // A number may come back in another form.
    second.send(&json!({"type": "move", "id": turn["id"], "move": ["secret", 1.0, 1]}));
    assert_eq!((&first.next()["winners"], &second.next()["winners"]), (&json!([1]), &json!([1])));
    assert!(host.get(&format!("/matches/{id}")).contains("secret&quot;,0,1]"));
    let ([mut agent], _) = seat(&host, "bot");
    assert!(agent.play_out()["void"].is_null());

    let mut connect = in_folder(&host.folder, "connect --game guess.py --bots random --matches 1");
    succeeds(connect.arg(flawed("none")).args(["--server", &host.address]));
}

/// It leaves a multiple of four stones if it can, and so wins from nine if it begins.
pub(crate) const NIM_AGENT: &str = r#"
import json, sys
for line in sys.stdin:
    message = json.loads(line)
    if message["type"] == "start":
        print(json.dumps({"type": "ready", "id": message["id"]}), flush=True)
    if message["type"] == "turn":
        print(json.dumps({"type": "move", "id": message["id"], "move": TAKE}), flush=True)
"#;
const GAUNTLET: &str = "[[phase]]\nformat = 'gauntlet'\ngame = 'nim.py'\nstones = 9\n\
    opponents = ['alphabeta']\ngames = 4\ninit_ms = 60000\nturn_ms = 60000\n";

#[cfg(target_os = "linux")]
#[test]
fn a_class_is_graded_in_the_game_by_workers_that_have_never_seen_it() {
    let folder = folder();
    for (name, take) in [("ada", "message['view'][0] % 4 or 1"), ("bob", "1")] {
        save(&folder, &format!("class/{name}/agent.py"), NIM_AGENT.replace("TAKE", take));
    }
    let hosted = "name = 'hw'\n[hosted]\nsubmissions = 'class'\nallow_busy = true\n";
    let rubric = "[[grade]]\nname = 'wins'\npoints = 10\nmean = 0.5\n";
    save(&folder, "hw.toml", format!("{hosted}{GAUNTLET}{rubric}"));
    let graded = succeeds(&mut in_folder(&folder, "grade class/ada --rubric hw.toml"));
    assert!(graded.contains("10"), "{graded}");
    if turnstone_runner::why_no_sandbox().is_some() {
        return;
    }
    succeeds(&mut in_folder(&folder, "tournament run hw.toml --out out --workers 1"));
    let grades = text(&folder, "out/grades.csv");
    assert!(grades.contains("ada,10") && grades.contains("bob,0"), "{grades}");
    assert!(text(&folder, "out/feedback/bob_feedback.html").contains("Best move: plays"));
}

#[test]
fn live_tournaments_keep_their_own_files_of_one_name() {
    let mut host = Host::start("");
    let nim = read("tests/e2e/games/nim.py");
    save(&host.folder, "class.csv", "name\nada\n");
    let mut tokens = Vec::new();
    for (name, rules) in
        [("usual", nim.clone()), ("misere", nim.replace("== state[1]", "!= state[1]"))]
    {
        save(&host.folder, "nim.py", rules);
        save(&host.folder, "hw.toml", format!("name = '{name}'\nroster = 'class.csv'\n{GAUNTLET}"));
        let sheet = succeeds(&mut admin(&host, "create hw.toml"));
        tokens.push((name, sheet.lines().nth(1).unwrap().split(',').nth(1).unwrap().to_owned()));
    }
    std::fs::remove_file(host.folder.path().join("nim.py")).unwrap();
    host.kill_and_restart();
    for (name, token) in tokens {
        let mut agent = host.dial();
        agent.send(&json!({"type": "hello", "protocol": 1, "token": token}));
        agent.send(&json!({"type": "join", "lobby": name}));
        agent.until(&["joined"]);
        succeeds(&mut admin(&host, &format!("start {name}")));
        for _ in 0..4 {
            let id = agent.play_out()["match"].as_str().unwrap().to_owned();
            let record: Value =
                serde_json::from_str(&host.get(&format!("/api/matches/{id}"))).unwrap();
            let took_the_last =
                steps(&record, "move").last().unwrap()["seat"] == record["winners"][0];
            assert_eq!(took_the_last, name == "usual");
        }
        assert!(succeeds(&mut admin(&host, &format!("verify {name}"))).contains("4 "));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_game_that_fails_on_a_worker_stops_the_tournament_and_blames_no_student() {
    if turnstone_runner::why_no_sandbox().is_some() {
        return;
    }
    let folder = folder();
    // Only the student's move is one of these, so nothing fails before a worker plays it.
    let rare = "\nusual = Game.result\nGame.actions = lambda *_: range(1, 2001)\n\
        Game.result = lambda game, state, take: usual(game, state, 1 + 0 // (take - 2000))\n";
    save(&folder, "nim.py", text(&folder, "nim.py") + rare);
    save(&folder, "class/ada/agent.py", NIM_AGENT.replace("TAKE", "2000"));
    let phase = GAUNTLET.replace("alphabeta", "random");
    save(&folder, "hw.toml", format!("name = 'hw'\n[hosted]\nsubmissions = 'class'\n{phase}"));
    let (status, said) = ending(&mut in_folder(&folder, "tournament run hw.toml --out out"));
    assert!(status == Some(1) && said.contains("ZeroDivisionError"), "{said}");
    assert!(!folder.path().join("out/grades.csv").exists());
}
