//! What earlier releases wrote and said must still hold. Add fixtures, and never edit one.

use std::collections::HashMap;

use serde_json::{Value, from_str, from_value, json};
use turnstone_protocol::{AgentMessage, Games, Record, ServerMessage};
use turnstone_sdk::Game;
use turnstone_sdk::tsuro::Tsuro;
use turnstone_sdk::ttt::Ttt;

use crate::shell::{Host, admin, files, in_crate, json_of, read, save, succeeds, turnstone};

/// Whether `now` has all that `then` had. It may have more fields.
fn keeps(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            then.iter().all(|(key, then)| now.get(key).is_some_and(|now| keeps(now, then)))
        }
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(now, then)| keeps(now, then))
        }
        _ => now == then,
    }
}

/// Reads each line of a dialogue into its types, and checks that writing it again loses nothing.
/// A line is `> ` and the agent's JSON, or `< ` and the server's.
pub(crate) fn check_dialogue<'a>(lines: impl IntoIterator<Item = &'a str>) {
    let mut lines = lines.into_iter().peekable();
    assert!(lines.peek().is_some(), "the dialogue is empty");
    let mut game = Value::Null;
    for line in lines {
        let (side, text) = line.split_at(2);
        let then: Value = from_str(text).unwrap_or_else(|error| panic!("{error}: {line}"));
        let written = match side {
            "> " => AgentMessage::parse(text.as_bytes()).unwrap().line(),
            _ => ServerMessage::parse(text.as_bytes()).unwrap().unwrap().line(),
        };
        let mut now: Value = from_str(&written).unwrap();
        if then["type"] == "start" {
            game = then["game"].clone();
        }
        if game == "tsuro" {
            retype::<Tsuro>(&mut now)
        } else {
            retype::<Ttt>(&mut now)
        }
        assert!(keeps(&now, &then), "{now} has lost part of {then}");
    }
}

/// Passes the parts of a message that depend on the game through the game's own types.
fn retype<G: Game>(message: &mut Value) {
    match message["type"].as_str().unwrap() {
        "start" => {
            message["setup"] = json!(from_value::<G::Setup>(message["setup"].take()).unwrap())
        }
        "move" => message["move"] = json!(from_value::<G::Move>(message["move"].take()).unwrap()),
        "turn" => {
            message["view"] = json!(from_value::<G::View>(message["view"].take()).unwrap());
            message["legal"] = json!(from_value::<Vec<G::Move>>(message["legal"].take()).unwrap());
        }
        "event" => {
            *message = json!(from_value::<G::Event>(message.take()).unwrap());
            message["type"] = json!("event");
        }
        _ => {}
    }
}

#[test]
fn every_record_opens_whole_and_replays() {
    let mut records = files(&in_crate("tests/fixtures"));
    records.retain(|path| path.extension().is_some_and(|kind| kind == "json"));
    assert!(records.len() >= 2);
    for path in records {
        let text = std::fs::read_to_string(&path).unwrap();
        let record = Record::parse(&text).unwrap();
        record.verify(&Games::built_in()).unwrap();
        assert!(keeps(&json!(record), &from_str(&text).unwrap()), "{path:?}");
    }
}

#[test]
fn the_transcripts_still_read() {
    for game in ["tsuro", "ttt"] {
        let text = read(&format!("tests/fixtures/transcript-{game}.txt"));
        check_dialogue(text.lines().map(|line| line.split_once(' ').unwrap().1));
    }
}

#[test]
fn a_server_still_answers_as_in_the_transcript() {
    let host = Host::start("");
    let mut wires = HashMap::new();
    for line in read("tests/fixtures/transcript-ttt.txt").lines() {
        let [who, side, text] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let wire = wires.entry(who.to_owned()).or_insert_with(|| host.dial());
        let mut then: Value = from_str(text).unwrap();
        if side == ">" {
            wire.send(&then);
            continue;
        }
        let now = wire.next();
        for varies in ["session", "match", "message"] {
            if let Some(value) = then.get_mut(varies) {
                assert!(now[varies].is_string(), "{now}");
                *value = now[varies].clone();
            }
        }
        assert!(keeps(&now, &then), "{now} is not {then}");
    }
}

/// A server on a copy of the store in the folder `fixture`.
fn host_on(fixture: &str) -> Host {
    let folder = tempfile::TempDir::new().unwrap();
    std::fs::create_dir(folder.path().join("data")).unwrap();
    save(&folder, "settings.toml", "");
    let store = in_crate(&format!("tests/fixtures/{fixture}/turnstone.db"));
    std::fs::copy(store, folder.path().join("data/turnstone.db")).unwrap();
    Host::in_folder(folder, "", "")
}

/// Checks that `host` has all of the fixture's tournament, which is in this `state`.
fn check_is_whole(host: &Host, fixture: &str, state: &str) {
    let export = format!("tests/fixtures/{fixture}/export.json");
    let then: Value = from_str(&read(&export)).unwrap();
    assert!(keeps(&json_of(&mut admin(host, "export hw --json")), &then) && then["state"] == state);
    succeeds(admin(host, "verify").arg("--file").arg(in_crate(&export)));
}

/// Checks the fixture's half-played tournament, and plays it to its end. Gives what `status` then says.
fn finish(host: &Host, fixture: &str) -> String {
    check_is_whole(host, fixture, "running");

    std::thread::scope(|scope| {
        for row in read(&format!("tests/fixtures/{fixture}/tokens.csv")).lines().skip(1) {
            let token = row.split(',').nth(1).unwrap();
            let mut agent = turnstone(&format!(
                "connect random --server {} --lobby hw --token {token}",
                host.address
            ));
            scope.spawn(move || succeeds(&mut agent));
        }
    });
    succeeds(&mut admin(host, "status hw"))
}

#[test]
fn a_store_with_a_half_played_tournament_opens_whole_and_finishes() {
    let host = host_on("store-1");
    let listed: Value = from_str(&host.get("/api/matches?player=random")).unwrap();
    assert!(
        host.get(&format!("/matches/{}", listed["matches"][0]["match"].as_str().unwrap()))
            .contains("marks row")
    );
    assert!(finish(&host, "store-1").contains("finished, phase 2 of 2; 14 of 14 matches"));
    assert!(succeeds(&mut admin(&host, "verify hw")).starts_with("ok: 14 matches"));
}

#[test]
fn a_store_with_an_edit_an_undo_and_waiting_matches_opens_whole_and_finishes() {
    let host = host_on("store-2");
    assert_eq!(succeeds(&mut admin(&host, "list")), "hw\n");
    let status = finish(&host, "store-2");
    assert!(status.contains("finished, phase 1 of 1; 18 of 18 matches"), "{status}");
    assert!(!status.contains("waiting"), "{status}");
    assert!(succeeds(&mut admin(&host, "verify hw")).starts_with("ok: 18 matches"));
}

/// `tests/hosted` plays this one to its end, as that takes a sandbox.
#[test]
fn a_store_with_submissions_and_a_rubric_opens_whole_and_becomes_anonymous() {
    let host = host_on("store-3");
    let export = "tests/fixtures/store-3/export.json";
    succeeds(admin(&host, "verify").arg("--file").arg(in_crate(export)));
    succeeds(&mut admin(&host, "verify hw"));

    // It has one more entry, and aliases where the public would see names. The rest is as it was.
    let mut now = json_of(&mut admin(&host, "export hw --json"));
    let upgrade = now["journal"].as_array_mut().unwrap().pop().unwrap();
    assert_eq!(upgrade["entry"]["anonymity_changed"]["anonymous"], true);
    let public = host.get("/api/tournaments/hw") + &host.get("/api/matches");
    let mut text = now.to_string();
    for row in now["standings"].as_array().unwrap() {
        let (name, alias) = (row["name"].to_string(), row["alias"].to_string());
        assert!(public.contains(&alias) && (name.contains("bot:") || !public.contains(&name)));
        text = text.replace(&alias, &name);
    }
    // This reason is a message for people, which is written anew at each export.
    let old = read(export).replace("nothing was handed in", "nothing was submitted");
    let [mut now, mut then]: [Value; 2] = [text, old].map(|text| from_str(&text).unwrap());
    for export in [&mut now, &mut then] {
        // Those who are level are listed by alias.
        for table in export["phases"].as_array_mut().unwrap() {
            sort_by_name(table);
        }
        sort_by_name(&mut export["standings"]);
    }
    assert!(keeps(&now, &then) && then["state"] == "paused");
}

fn sort_by_name(rows: &mut Value) {
    rows.as_array_mut().unwrap().sort_by_key(|row| row["name"].to_string());
}

/// `tests/hosted` plays this one to its end too.
#[test]
fn a_store_with_uploads_and_a_ladder_opens_whole() {
    let host = host_on("store-4");
    check_is_whole(&host, "store-4", "paused");
    assert_eq!(succeeds(&mut admin(&host, "ladder hw")), read("tests/fixtures/store-4/ladder.csv"));
}

#[test]
fn a_store_whose_anonymity_has_changed_opens_whole_and_finishes() {
    let host = host_on("store-5");
    assert_eq!(succeeds(&mut admin(&host, "list")), "hw\nnamed\npurged\n");
    assert!(!host.get("/api/matches").contains("Abara"));
    // This one has a rubric, and `anonymous = false` from a release in which that is a choice.
    assert!(host.get("/api/tournaments/named").contains("Dee Dunn"));
    assert!(finish(&host, "store-5").contains("finished, phase 1 of 1; 12 of 12 matches"));
    assert!(succeeds(&mut admin(&host, "verify hw")).starts_with("ok: 12 matches"));
    assert!(succeeds(&mut admin(&host, "verify purged")).starts_with("ok: 2 matches"));
}
