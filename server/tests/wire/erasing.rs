//! `delete` and `purge` leave no personal byte in the store's files, or else fail and can be repeated.

use rusqlite::Connection;
use serde_json::json;
use tempfile::TempDir;
use turnstone_course::Files;

use crate::class::{Class, parse_rules, people};
use crate::rig::{Rig, jump, plain_reply};
use crate::storing::{DUELS, close, execute, open};

/// Whether any of the store's files has the name "Zork", or an address from the roster.
pub(crate) fn has_personal_bytes(folder: &TempDir) -> bool {
    folder.path().read_dir().unwrap().any(|file| {
        let bytes = std::fs::read(file.unwrap().path()).unwrap();
        let text = String::from_utf8_lossy(&bytes);
        text.contains("Zork") || text.contains("@private")
    })
}

/// A finished tournament, in which Zork signs each move and once runs out of time after an error that quotes its name.
async fn finished(folder: &TempDir, top: &str) -> Class {
    let class = Class::new(
        open(folder, 1 << 20).0,
        "Quill Zork",
        &format!("{top}; {DUELS}").replace("turn_ms = 100000", "turn_ms = 60000"),
    )
    .await;
    class.spawn_agents("Quill", 0).await;
    let mut zork = class.enter("Zork").await;
    class.start().await;
    let mut has_forfeited = false;
    while let Some(message) = zork.line().await {
        if message["type"] == "error" {
            jump(61).await;
        }
        let Some(mut reply) = plain_reply(&message) else { continue };
        if message["type"] == "turn" {
            reply["info"] = json!({"text": "by Zork"});
            if !std::mem::replace(&mut has_forfeited, true) {
                reply["type"] = json!("Zork");
            }
        }
        zork.send(reply).await;
    }
    class.finish().await;
    class
        .act(
            json!({"action": "mark", "name": "Zork", "status": "withdrawn", "reason": "Zork left"}),
        )
        .await
        .unwrap();
    assert!(has_personal_bytes(folder));
    class
}

/// A connection in the middle of reading, as a backup is.
fn start_reading(folder: &TempDir) -> Connection {
    let reader = Connection::open(folder.path().join("turnstone.db")).unwrap();
    reader.execute_batch("BEGIN; UPDATE journal SET at_ms = at_ms + 1; COMMIT; BEGIN").unwrap();
    reader.query_one("SELECT count(*) FROM journal", [], |row| row.get::<_, i64>(0)).unwrap();
    reader
}

#[tokio::test]
async fn a_purge_leaves_nothing_personal_and_can_be_repeated() {
    for top in ["anonymous = true", "anonymous = false"] {
        let folder = TempDir::new().unwrap();
        let class = finished(&folder, top).await;
        for _ in 0..2 {
            class.act(json!({"action": "purge"})).await.unwrap();
            assert!(!has_personal_bytes(&folder), "{top}");
            assert!(class.finish().await.values().all(|row| row.played == 4));
        }
    }
}

#[tokio::test]
async fn a_reader_makes_a_purge_or_a_delete_fail_until_it_has_gone() {
    for action in ["purge", "delete"] {
        let folder = TempDir::new().unwrap();
        let class = match action {
            "purge" => finished(&folder, "").await,
            _ => Class::new(open(&folder, 1 << 20).0, "Quill Zork", DUELS).await,
        };
        let reader = start_reading(&folder);
        let refusal = class.act(json!({"action": action})).await.err().unwrap().to_string();
        assert!(
            refusal.contains("is reading the store") && has_personal_bytes(&folder),
            "{refusal}"
        );
        reader.execute_batch("COMMIT").unwrap();
        class.act(json!({"action": action})).await.unwrap();
        assert!(!has_personal_bytes(&folder), "{action}");
    }
}

#[tokio::test]
async fn a_wipe_that_was_cut_short_is_finished_when_the_store_is_next_opened() {
    let folder = TempDir::new().unwrap();
    let class = finished(&folder, "").await;
    let _reader = start_reading(&folder);
    assert!(class.act(json!({"action": "purge"})).await.is_err());
    // This is what a kill at this moment would leave.
    let crashed = TempDir::new().unwrap();
    for file in ["turnstone.db", "turnstone.db-wal"] {
        std::fs::copy(folder.path().join(file), crashed.path().join(file)).unwrap();
    }
    assert!(has_personal_bytes(&crashed));
    let class = Class { rig: open(&crashed, 1 << 20).0, tokens: class.tokens };
    assert!(!has_personal_bytes(&crashed));
    class.finish().await;
}

#[tokio::test]
async fn a_purge_whose_rewrite_fails_changes_nothing() {
    let folder = TempDir::new().unwrap();
    let class = finished(&folder, "anonymous = false").await;
    execute(
        &folder,
        "CREATE TRIGGER no_room BEFORE UPDATE ON matches BEGIN SELECT raise(FAIL, 'no room'); END",
    );
    let refusal = class.act(json!({"action": "purge"})).await.err().unwrap().to_string();
    assert!(refusal.contains("nothing has changed: no room"), "{refusal}");
    assert_eq!(class.finish().await["Zork"].played, 4);
    execute(&folder, "DROP TRIGGER no_room");
    class.act(json!({"action": "purge"})).await.unwrap();
    assert!(!has_personal_bytes(&folder));
}

#[tokio::test]
async fn a_deleted_tournament_leaves_no_roster_and_no_file_and_its_name_is_free() {
    let folder = TempDir::new().unwrap();
    let class =
        Class::new(open(&folder, 1 << 20).0, "Quill Zork", &format!("[hosted]; {DUELS}")).await;
    let admin = class.rig.server.admin();
    let files = Files::from_iter([("Zork.py".to_owned(), Vec::new())]);
    admin.store_files("hw", files.to_zip()).await.unwrap();
    class.act(json!({"action": "delete"})).await.unwrap();
    assert!(!has_personal_bytes(&folder));

    admin.create(parse_rules("hw", DUELS), people("a b c")).await.unwrap();
    drop(admin);
    close(class.rig, &folder).await;
    let rig = open(&folder, 1 << 20).0;
    assert_eq!(rig.server.admin().snapshot("hw").await.unwrap().1.entrants.len(), 3);
}

#[tokio::test(start_paused = true)]
async fn after_a_purge_the_entrants_are_in_another_order_with_the_same_results() {
    let names = "a b c d e f g h i j k l m n o p";
    let rules = "baselines = ['first']; [[phase]]; game = 'ttt'; games = 1; \
        [[phase]]; game = 'ttt'; format = 'knockout'; top = 4; \
        [[grade]]; name = 'Mean'; phase = 1; points = 10; mean = [0, 1]";
    let class = Class::new(Rig::in_memory(), names, rules).await;
    class.act(json!({"action": "add", "people": people("y z")})).await.unwrap();
    class.act(json!({"action": "undo"})).await.unwrap();
    class.spawn_agents(names, 0).await;
    class.start().await;
    class.finish().await;
    class.act(json!({"action": "mark", "name": "b", "status": "disqualified"})).await.unwrap();
    class
        .act(json!({"action": "override", "name": "c", "total": 7.25, "reason": "ill"}))
        .await
        .unwrap();

    let before = results_in_order(&class).await;
    class.act(json!({"action": "purge"})).await.unwrap();
    let after = results_in_order(&class).await;
    assert!(after != before && before.iter().all(|line| after.contains(line)), "{after:?}");
}

/// Each student's alias, rank, score and grade, in the order of the entrants.
async fn results_in_order(class: &Class) -> Vec<String> {
    let rows = class.finish().await;
    let grades = class.rig.server.admin().grades("hw").await.unwrap();
    let lines = grades.entrants.iter().map(|grade| {
        let row = &rows[&grade.name];
        format!("{} {} {} {:?}", row.alias, row.rank, row.score, grade.students[0].total)
    });
    lines.collect()
}
