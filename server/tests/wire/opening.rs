//! What becomes of the tournaments in a store when a server starts on it.

use std::sync::Arc;

use serde_json::json;
use tempfile::TempDir;
use turnstone_course::Files;

use crate::class::{Class, parse_rules, people};
use crate::erasing::has_personal_bytes;
use crate::rig::{Rig, services};
use crate::storing::{DUELS, close, execute, open, practise};

const RUBRIC: &str = "[[grade]]; name = 'Wins'; points = 10; mean = 0.5";
const BACK_TO_VERSION_4: &str =
    "DROP TABLE wipe_due; DROP TABLE upgrade_due; PRAGMA user_version = 4";

async fn finished(folder: &TempDir, rules: &str) -> Class {
    let class = Class::new(open(folder, 1 << 20).0, "Quill Zork", rules).await;
    class.spawn_agents("Quill Zork", 0).await;
    class.start().await;
    class.finish().await;
    class
}

/// Stops the server, changes its store by `sql`, and starts another.
async fn restart(Class { rig, tokens }: Class, folder: &TempDir, sql: &str) -> Class {
    close(rig, folder).await;
    execute(folder, sql);
    Class { rig: open(folder, 1 << 20).0, tokens }
}

async fn shows_names(class: &Class) -> bool {
    (class.rig.get("/api/tournaments/hw").await + &class.rig.get("/api/matches").await)
        .contains("Zork")
}

#[tokio::test]
async fn an_old_tournament_with_a_rubric_becomes_anonymous_once() {
    let folder = TempDir::new().unwrap();
    let rules = format!("anonymous = false; {DUELS}; {RUBRIC}");
    let class = finished(&folder, &rules).await;
    let class = restart(class, &folder, "").await;
    assert!(shows_names(&class).await);

    let class = restart(class, &folder, BACK_TO_VERSION_4).await;
    assert!(!shows_names(&class).await);
    assert_eq!(class.finish().await["Zork"].played, 4);

    class.edit(&rules).await.unwrap();
    let class = restart(class, &folder, "").await;
    assert!(shows_names(&class).await);
    class.finish().await;
}

#[tokio::test]
async fn an_upgrade_that_stops_at_any_step_shows_no_name_and_is_finished_at_the_next_start() {
    for step in ["UPDATE ON matches", "INSERT ON journal", "DELETE ON upgrade_due"] {
        let folder = TempDir::new().unwrap();
        let class = finished(&folder, &format!("anonymous = false; {DUELS}; {RUBRIC}")).await;
        let sql = format!(
            "INSERT INTO upgrade_due VALUES ('hw');
             CREATE TRIGGER stop BEFORE {step} BEGIN SELECT raise(FAIL, 'stopped'); END"
        );
        let class = restart(class, &folder, &sql).await;
        assert!(class.rig.get("/api/tournaments/hw").await.contains("stopped"));
        assert!(!shows_names(&class).await);
        let class = restart(class, &folder, "DROP TRIGGER stop").await;
        assert!(class.finish().await["Zork"].played == 4 && !shows_names(&class).await);
    }
}

#[tokio::test]
async fn undoing_an_edit_from_before_the_upgrade_cannot_bring_the_names_back() {
    let folder = TempDir::new().unwrap();
    let rules = format!("anonymous = false; {DUELS}; {RUBRIC}");
    let class = Class::new(open(&folder, 1 << 20).0, "Zork", &rules).await;
    let edit = json!({"action": "edit", "rules": parse_rules("hw", &rules), "people": people("Quill Zork")});
    class.act(edit).await.unwrap();
    let class = restart(class, &folder, BACK_TO_VERSION_4).await;
    assert!(class.act(json!({"action": "undo"})).await.is_err() && !shows_names(&class).await);
}

#[tokio::test]
async fn an_upgrade_wipes_the_roster_that_an_old_delete_left() {
    let folder = TempDir::new().unwrap();
    let class = Class::new(open(&folder, 1 << 20).0, "Quill Zork", DUELS).await;
    let delete = r#"INSERT INTO journal (tournament, at_ms, entry) VALUES ('hw', 0, '"deleted"')"#;
    let class = restart(class, &folder, &format!("{delete}; {BACK_TO_VERSION_4}")).await;
    assert!(!has_personal_bytes(&folder));
    assert_eq!(class.rig.api("/api/status").await["tournaments"], json!([]));
}

#[tokio::test]
async fn a_journal_that_cannot_be_read_stops_only_its_own_tournament() {
    let folder = TempDir::new().unwrap();
    let mut class = finished(&folder, &format!("anonymous = false; {DUELS}")).await;
    let id = class.export().await.1.remove(0).match_id;
    class.rig.server.admin().create(parse_rules("other", DUELS), people("a b")).await.unwrap();
    execute(&folder, "CREATE TABLE kept AS SELECT entry FROM journal WHERE seq = 2");
    for (damage, cause) in [
        ("substr(entry, 1, 20)", "row 2 of the table `journal` is not JSON"),
        ("CAST(x'ff' AS TEXT)", "row 2 of the table `journal` is not JSON"),
        (r#"'{"entered":"Zork"}'"#, "is not an entry that this release knows"),
        (r#"'"finished"'"#, "entry 4"),
    ] {
        class =
            restart(class, &folder, &format!("UPDATE journal SET entry = {damage} WHERE seq = 2"))
                .await;
        let admin = class.rig.server.admin();
        let refusal = class.act(json!({"action": "delete"})).await.err().unwrap().to_string();
        assert!(
            refusal.contains("\"hw\" cannot be opened") && refusal.contains(cause),
            "{refusal}"
        );
        assert!(admin.create(parse_rules("HW", DUELS), people("a b")).await.is_err());
        assert!(admin.snapshot("other").await.is_ok());
        practise(&class.rig).await;
        for (path, status) in [
            ("/", 200),
            ("/projector", 200),
            ("/api/matches?tournament=hw", 200),
            ("/tournaments/hw", 503),
            (&format!("/matches/{id}"), 503),
            (&format!("/api/matches/{id}"), 503),
        ] {
            let (got, page) = class.rig.fetch(&format!("GET {path}"), "").await;
            assert!(got == status && !page.contains("Zork"), "{path}: {page}");
        }
        assert_eq!(class.rig.api("/api/player?name=Zork").await["played"], 0);
    }
    let class = restart(
        class,
        &folder,
        "UPDATE journal SET entry = (SELECT entry FROM kept) WHERE seq = 2",
    )
    .await;
    assert_eq!(class.finish().await["Zork"].played, 4);
}

/// A server whose tournament "hw" is hosted and has finished.
async fn with_finished_hosted(folder: &TempDir) -> Rig {
    let class =
        Class::new(open(folder, 1 << 20).0, "Quill Zork", &format!("[hosted]; {DUELS}")).await;
    close(class.rig, folder).await;
    execute(
        folder,
        r#"INSERT INTO journal (tournament, at_ms, entry) VALUES ('hw', 0, '"finished"')"#,
    );
    let mut services = services();
    services.store = crate::storing::open_store(folder, 1 << 20).unwrap();
    Rig::with(services, "")
}

#[tokio::test]
async fn questions_make_no_work_for_the_director_of_a_finished_tournament() {
    let folder = TempDir::new().unwrap();
    let rig = with_finished_hosted(&folder).await;
    let admin = rig.server.admin();
    admin.snapshot("hw").await.unwrap();
    let published = admin.published("hw").unwrap();
    for path in ["/", "/api/matches", "/tournaments/hw", "/api/tournaments/hw"] {
        assert_eq!(rig.fetch(&format!("GET {path}"), "").await.0, 200);
    }
    admin.logs("hw", "Zork").await.unwrap();
    admin.snapshot("hw").await.unwrap();
    assert!(Arc::ptr_eq(&admin.published("hw").unwrap(), &published));
}

#[tokio::test]
async fn a_purged_tournament_takes_no_more_files() {
    let folder = TempDir::new().unwrap();
    let admin = with_finished_hosted(&folder).await.server.admin();
    admin.request("hw", serde_json::from_value(json!({"action": "purge"})).unwrap()).await.unwrap();
    let files = Files::from_iter([("Zork.py".to_owned(), Vec::new())]);
    let refusal = admin.store_files("hw", files.to_zip()).await.unwrap_err().to_string();
    assert!(refusal.contains("has been purged") && !has_personal_bytes(&folder), "{refusal}");
}
