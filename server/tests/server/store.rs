//! The store on a real disk: writes that fail, backups, pruning and upgrades. A `delete` or a `purge`
//! leaves no personal byte in the store's files, or else it fails and can be repeated.

use std::path::PathBuf;
use std::sync::Arc;

use rusqlite::Connection;
use serde_json::json;
use tempfile::TempDir;
use turnstone_course::Files;
use turnstone_server::{Config, DataFolder, Services, Store, StoreError};
use turnstone_tournament::State;

use crate::agent::{faults, plain_reply};
use crate::class::{Class, DUELS, parse_rules, people};
use crate::rig::{LONG_CLOCKS, Rig, catalog, in_time, jump, ms};

const LONG_DUELS: &str = "[[phase]]; game = 'ttt'; games = 4; turn_ms = 100000; init_ms = 100000";
const RUBRIC: &str = "[[grade]]; name = 'Wins'; points = 10; mean = 0.5";
/// Undoes every migration after the fourth.
const UNDO_RECENT_MIGRATIONS: &str =
    "DROP INDEX listed_matches; DROP INDEX listed_matches_by_tournament;
    ALTER TABLE matches DROP COLUMN is_listed;
    DROP TABLE wipe_due; DROP TABLE upgrade_due; PRAGMA user_version = 4";

/// A data folder.
struct Disk(TempDir);

impl Disk {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn data(&self) -> DataFolder {
        DataFolder::new(self.0.path())
    }

    fn file(&self) -> PathBuf {
        self.0.path().join("turnstone.db")
    }

    fn open_store(&self, cap: u64, lobbies: &str) -> Result<Store, StoreError> {
        let mut config = Config::parse("", lobbies, &catalog()).unwrap();
        config.practice_bytes = cap;
        Store::open(&self.data(), &config)
    }

    fn serve(&self) -> Rig {
        self.serve_with(1 << 20, "", "")
    }

    /// A server on the real clock. Its store may be told of other lobbies than it has.
    fn serve_with(&self, cap: u64, store_lobbies: &str, lobbies: &str) -> Rig {
        let store = self.open_store(cap, store_lobbies).unwrap();
        Rig::with(Services::new(catalog(), store), &format!("{LONG_CLOCKS}{lobbies}"))
    }

    /// Stops a server, and waits until it has let go of the folder.
    async fn close(&self, rig: Rig) {
        rig.server.stop().await;
        drop(rig);
        in_time(async {
            while self.data().is_in_use() {
                tokio::time::sleep(ms(5)).await;
            }
        })
        .await;
    }

    fn connect(&self) -> Connection {
        Connection::open(self.file()).unwrap()
    }

    fn execute(&self, sql: &str) {
        self.connect().execute_batch(sql).unwrap();
    }

    fn count(&self, table: &str) -> i64 {
        self.connect()
            .query_one(&format!("SELECT count(*) FROM {table}"), [], |row| row.get(0))
            .unwrap()
    }

    /// Makes a kind of write fail, such as "INSERT ON matches", until [`Disk::accept`].
    fn refuse(&self, write: &str) {
        self.execute(&format!(
            "CREATE TRIGGER no_room BEFORE {write} BEGIN SELECT raise(FAIL, 'no room'); END"
        ));
    }

    fn accept(&self) {
        self.execute("DROP TRIGGER no_room");
    }

    /// Whether any of the store's files has the name "Zork", or an address from the roster.
    fn has_personal_bytes(&self) -> bool {
        self.0.path().read_dir().unwrap().any(|file| {
            let bytes = std::fs::read(file.unwrap().path()).unwrap();
            let text = String::from_utf8_lossy(&bytes);
            text.contains("Zork") || text.contains("@private")
        })
    }
}

/// Lets writes succeed again, and skips the second that the server waits before it tries again.
async fn fix_store(disk: &Disk) {
    disk.accept();
    jump(1).await;
}

#[tokio::test]
async fn a_result_that_cannot_be_stored_waits_and_pauses_the_tournament() {
    let disk = Disk::new();
    let class = Class::new(disk.serve(), "a b", LONG_DUELS).await;
    disk.refuse("INSERT ON matches");
    class.spawn_agents("b", 0).await;
    let mut a = class.enter("a").await;
    class.start().await;
    let ended = tokio::spawn(async move { (a.play_to_end().await, a) });
    let paused = class.until(|progress| progress.state == State::Paused).await;
    assert!(
        paused.played == 0 && paused.reason.unwrap().contains("no room") && !ended.is_finished()
    );
    // A practice match is not held up by it.
    let lost = class.rig.practise("eve").await;
    assert!(!class.rig.has_record(&lost).await);

    fix_store(&disk).await;
    let (end, _a) = ended.await.unwrap();
    assert!(class.rig.has_record(end["match"].as_str().unwrap()).await);
    assert_eq!(class.until(|progress| progress.played == 1).await.state, State::Paused);
    class.start_with("a", 0).await;
    assert!(class.finish().await.values().all(|row| row.played == 4 && row.faults.is_empty()));
}

#[tokio::test]
async fn while_a_result_waits_its_seats_are_answered_and_may_reconnect() {
    let disk = Disk::new();
    let class = Class::new(disk.serve(), "a b", LONG_DUELS).await;
    disk.refuse("INSERT ON matches");
    class.spawn_agents("b", 0).await;
    let mut a = class.enter("a").await;
    class.start().await;
    tokio::select! {
        _ = a.play_out() => panic!("`end` came before the result was stored"),
        _ = class.until(|progress| progress.state == State::Paused) => {}
    }
    let mut a = class.rig.resume(&a.hang_up()).await;
    a.hears_nothing().await;
    fix_store(&disk).await;
    assert_eq!(faults(&a.next("end").await), json!([null, null]));
}

#[tokio::test]
async fn a_backup_made_in_mid_match_goes_on_by_itself_with_a_fresh_deal() {
    let disk = Disk::new();
    let copy = Disk::new();
    let class = Class::new(disk.serve(), "a b", &LONG_DUELS.replace("ttt", "tsuro")).await;
    class.spawn_agents("b", 0).await;
    let mut a = class.enter("a").await;
    class.start().await;
    a.play_out().await;
    let cut_short = a.next("start").await;
    let backup = copy.file();
    disk.data().back_up(&backup).unwrap();
    assert!(disk.data().back_up(&backup).unwrap_err().to_string().contains("it exists"));
    let stored = String::from_utf8_lossy(&std::fs::read(&backup).unwrap()).into_owned();
    assert!(stored.contains("a@private") && !stored.contains(&class.tokens["a"]));

    let class = Class { rig: copy.serve(), tokens: class.tokens };
    assert_eq!(class.progress().await.played, 1);
    class.spawn_agents("a b", 0).await;
    assert!(class.finish().await.values().all(|row| row.played == 4 && row.faults.is_empty()));
    assert!(class.export().await.1.iter().all(|record| record.match_id != cut_short["match"]));
}

#[tokio::test]
async fn only_practice_records_are_pruned() {
    let disk = Disk::new();
    let class = Class::new(disk.serve_with(3000, "", ""), "a b", LONG_DUELS).await;
    class.start_with("a b", 0).await;
    class.finish().await;
    let mut ids = Vec::new();
    for _ in 0..10 {
        ids.push(class.rig.practise("eve").await);
    }
    assert!(!class.rig.has_record(&ids[0]).await && class.rig.has_record(&ids[9]).await);
    class.finish().await;

    assert!(disk.count("matches") < 10 && disk.count("seats") == 2 * disk.count("matches"));
}

#[test]
fn a_store_that_is_in_use_too_new_or_no_store_is_refused() {
    let disk = Disk::new();
    let file = disk.file();
    let refusal = || disk.open_store(1, "").err().unwrap().to_string();
    let first = disk.open_store(1, "").unwrap();
    assert!(refusal().contains("another server is using"));
    drop(first);
    disk.execute("PRAGMA user_version = 99");
    let before = std::fs::read(&file).unwrap();
    assert!(
        refusal().contains("a newer release wrote it") && std::fs::read(&file).unwrap() == before
    );
    std::fs::write(&file, "these are somebody's notes, and no database").unwrap();
    assert!(refusal().contains("not a database"));
}

#[test]
fn a_store_that_cannot_be_written_to_is_refused() {
    let disk = Disk::new();
    drop(disk.open_store(1, "").unwrap());
    // Permissions do not bind root. With this "write version" in its header, SQLite lets anyone only read it.
    let file = disk.file();
    let mut bytes = std::fs::read(&file).unwrap();
    bytes[18] = 3;
    std::fs::write(&file, bytes).unwrap();
    let refusal = disk.open_store(1, "").err().unwrap().to_string();
    assert!(refusal.contains("turnstone.db: it cannot be written to"), "{refusal}");
}

#[tokio::test]
async fn guests_cannot_push_out_the_records_of_a_lobby_with_entrants() {
    let graded = "[[lobby]]\nname = 'marked'\ngame = 'ttt'\nbots = ['first']\nfill_ms = 0\n";
    let play_graded = async |rig: &Rig| rig.play("ada", json!({"lobby": "marked"})).await;
    // The first record is from before the store knew that the lobby has entrants, as after an upgrade.
    let disk = Disk::new();
    let rig = disk.serve_with(3000, graded, graded);
    let earlier = play_graded(&rig).await;
    let copy = Disk::new();
    disk.data().back_up(&copy.file()).unwrap();

    let with_entrants = format!("{graded}entrants = {{ ada = 'a-long-token' }}");
    let rig = copy.serve_with(3000, &with_entrants, graded);
    let later = play_graded(&rig).await;
    let first_guest = rig.practise("eve").await;
    for _ in 0..10 {
        rig.practise("eve").await;
    }
    let has = async |id: &str| rig.has_record(id).await;
    assert!(has(&earlier).await && has(&later).await && !has(&first_guest).await);

    // The lobby's own records are still under the cap.
    for _ in 0..10 {
        play_graded(&rig).await;
    }
    assert!(!has(&earlier).await);
}

#[tokio::test]
async fn a_start_is_refused_while_a_result_still_cannot_be_stored() {
    let disk = Disk::new();
    let class = Class::new(disk.serve(), "a b", &format!("{DUELS}; {LONG_CLOCKS}")).await;
    disk.refuse("INSERT ON matches");
    class.start_with("a b", 0).await;
    class.until(|progress| progress.state == State::Paused).await;

    let refusal = class.refusal(json!({"action": "start"})).await;
    assert!(refusal.contains("still cannot be stored: no room"), "{refusal}");
    let paused = class.progress().await;
    assert!(paused.state == State::Paused && paused.reason.unwrap().contains("no room"));
    disk.accept();
    class.start().await;
    assert_eq!(class.finish().await["a"].played, 6);
}

async fn finished(disk: &Disk, rules: &str) -> Class {
    let class = Class::new(disk.serve(), "Quill Zork", rules).await;
    class.start_with("Quill Zork", 0).await;
    class.finish().await;
    class
}

/// Stops the server, changes its store by `sql`, and starts another.
async fn restart(Class { rig, tokens }: Class, disk: &Disk, sql: &str) -> Class {
    disk.close(rig).await;
    disk.execute(sql);
    Class { rig: disk.serve(), tokens }
}

async fn shows_names(class: &Class) -> bool {
    (class.rig.get("/api/tournaments/hw").await + &class.rig.get("/api/matches").await)
        .contains("Zork")
}

#[tokio::test]
async fn an_old_tournament_with_a_rubric_becomes_anonymous_once() {
    let disk = Disk::new();
    let rules = format!("anonymous = false; {LONG_DUELS}; {RUBRIC}");
    let class = finished(&disk, &rules).await;
    let class = restart(class, &disk, "").await;
    assert!(shows_names(&class).await);

    let class = restart(class, &disk, UNDO_RECENT_MIGRATIONS).await;
    assert!(!shows_names(&class).await);
    assert_eq!(class.finish().await["Zork"].played, 4);

    class.edit(&rules).await;
    let class = restart(class, &disk, "").await;
    assert!(shows_names(&class).await);
    class.finish().await;
}

#[tokio::test]
async fn an_upgrade_that_stops_at_any_step_shows_no_name_and_is_finished_at_the_next_start() {
    for step in ["UPDATE ON matches", "INSERT ON journal", "DELETE ON upgrade_due"] {
        let disk = Disk::new();
        let class = finished(&disk, &format!("anonymous = false; {LONG_DUELS}; {RUBRIC}")).await;
        let sql = format!(
            "INSERT INTO upgrade_due VALUES ('hw');
             CREATE TRIGGER stop BEFORE {step} BEGIN SELECT raise(FAIL, 'stopped'); END"
        );
        let class = restart(class, &disk, &sql).await;
        assert!(class.rig.get("/api/tournaments/hw").await.contains("stopped"));
        assert!(!shows_names(&class).await);
        let class = restart(class, &disk, "DROP TRIGGER stop").await;
        assert!(class.finish().await["Zork"].played == 4 && !shows_names(&class).await);
    }
}

#[tokio::test]
async fn undoing_an_edit_from_before_the_upgrade_cannot_bring_the_names_back() {
    let disk = Disk::new();
    let rules = format!("anonymous = false; {LONG_DUELS}; {RUBRIC}");
    let class = Class::new(disk.serve(), "Zork", &rules).await;
    let edit = json!({"action": "edit", "rules": parse_rules("hw", &rules), "people": people("Quill Zork")});
    class.act(edit).await;
    let class = restart(class, &disk, UNDO_RECENT_MIGRATIONS).await;
    assert!(class.try_act(json!({"action": "undo"})).await.is_err() && !shows_names(&class).await);
}

#[tokio::test]
async fn an_upgrade_wipes_the_roster_that_an_old_delete_left() {
    let disk = Disk::new();
    let class = Class::new(disk.serve(), "Quill Zork", LONG_DUELS).await;
    let delete = r#"INSERT INTO journal (tournament, at_ms, entry) VALUES ('hw', 0, '"deleted"')"#;
    let class = restart(class, &disk, &format!("{delete}; {UNDO_RECENT_MIGRATIONS}")).await;
    assert!(!disk.has_personal_bytes());
    assert_eq!(class.rig.api("/api/status").await["tournaments"], json!([]));
}

#[tokio::test]
async fn a_journal_that_cannot_be_read_stops_only_its_own_tournament() {
    let disk = Disk::new();
    let mut class = finished(&disk, &format!("anonymous = false; {LONG_DUELS}")).await;
    let id = class.export().await.1.remove(0).match_id;
    class.rig.admin().create(parse_rules("other", LONG_DUELS), people("a b")).await.unwrap();
    disk.execute("CREATE TABLE kept AS SELECT entry FROM journal WHERE seq = 2");
    let set_entry = |value| format!("UPDATE journal SET entry = {value} WHERE seq = 2");
    for (damage, cause) in [
        ("substr(entry, 1, 20)", "row 2 of the table `journal` is not JSON"),
        ("CAST(x'ff' AS TEXT)", "row 2 of the table `journal` is not JSON"),
        (r#"'{"entered":"Zork"}'"#, "is not an entry that this release knows"),
        (r#"'"finished"'"#, "entry 5"),
    ] {
        class = restart(class, &disk, &set_entry(damage)).await;
        let admin = class.rig.admin();
        let refusal = class.refusal(json!({"action": "delete"})).await;
        assert!(
            refusal.contains("\"hw\" cannot be opened") && refusal.contains(cause),
            "{refusal}"
        );
        assert!(admin.create(parse_rules("HW", LONG_DUELS), people("a b")).await.is_err());
        assert!(admin.snapshot("other").await.is_ok());
        class.rig.practise("eve").await;
        for (path, status) in [
            ("/", 200),
            ("/projector", 200),
            ("/api/matches?tournament=hw", 200),
            ("/tournaments/hw", 503),
            (&format!("/matches/{id}"), 503),
            (&format!("/api/matches/{id}"), 503),
        ] {
            let (got, page) = class.rig.page(path).await;
            assert!(got == status && !page.contains("Zork"), "{path}: {page}");
        }
        assert_eq!(class.rig.api("/api/player?name=Zork").await["played"], 0);
    }
    let class = restart(class, &disk, &set_entry("(SELECT entry FROM kept)")).await;
    assert_eq!(class.finish().await["Zork"].played, 4);
}

/// A server whose tournament "hw" is hosted and has finished.
async fn with_finished_hosted(disk: &Disk) -> Class {
    let class = Class::new(disk.serve(), "Quill Zork", &format!("[hosted]; {LONG_DUELS}")).await;
    let finish = r#"INSERT INTO journal (tournament, at_ms, entry) VALUES ('hw', 0, '"finished"')"#;
    restart(class, disk, finish).await
}

#[tokio::test]
async fn questions_make_no_work_for_the_director_of_a_finished_tournament() {
    let disk = Disk::new();
    let rig = with_finished_hosted(&disk).await.rig;
    let admin = rig.admin();
    admin.snapshot("hw").await.unwrap();
    let published = admin.published("hw").unwrap();
    for path in ["/", "/api/matches", "/tournaments/hw", "/api/tournaments/hw"] {
        assert_eq!(rig.page(path).await.0, 200);
    }
    admin.logs("hw", "Zork").await.unwrap();
    admin.snapshot("hw").await.unwrap();
    assert!(Arc::ptr_eq(&admin.published("hw").unwrap(), &published));
}

#[tokio::test]
async fn a_purged_tournament_takes_no_more_files() {
    let disk = Disk::new();
    let class = with_finished_hosted(&disk).await;
    class.act(json!({"action": "purge"})).await;
    let files = Files::from_iter([("Zork.py".to_owned(), Vec::new())]);
    let refusal =
        class.rig.admin().store_files("hw", files.to_zip()).await.unwrap_err().to_string();
    assert!(refusal.contains("has been purged") && !disk.has_personal_bytes(), "{refusal}");
}

/// A finished tournament, in which Zork signs each move and once runs out of time after an error that quotes its name.
async fn with_signed_moves(disk: &Disk, top: &str) -> Class {
    let rules = format!("{top}; {LONG_DUELS}").replace("turn_ms = 100000", "turn_ms = 60000");
    let class = Class::new(disk.serve(), "Quill Zork", &rules).await;
    class.spawn_agents("Quill", 0).await;
    let mut zork = class.enter("Zork").await;
    class.start().await;
    let mut has_forfeited = false;
    while let Some(message) = zork.line().await {
        match message["type"].as_str() {
            Some("error") => jump(61).await,
            // The server would wait ten seconds for the move that never comes.
            Some("end") => jump(10).await,
            _ => {}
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
    let withdraw =
        json!({"action": "mark", "name": "Zork", "status": "withdrawn", "reason": "Zork left"});
    class.act(withdraw).await;
    assert!(disk.has_personal_bytes());
    class
}

/// A connection in the middle of reading, as a backup is.
fn start_reading(disk: &Disk) -> Connection {
    let reader = disk.connect();
    reader.execute_batch("BEGIN; UPDATE journal SET at_ms = at_ms + 1; COMMIT; BEGIN").unwrap();
    reader.query_one("SELECT count(*) FROM journal", [], |row| row.get::<_, i64>(0)).unwrap();
    reader
}

#[tokio::test]
async fn a_purge_leaves_nothing_personal_and_can_be_repeated() {
    for top in ["anonymous = true", "anonymous = false"] {
        let disk = Disk::new();
        let class = with_signed_moves(&disk, top).await;
        for _ in 0..2 {
            class.act(json!({"action": "purge"})).await;
            assert!(!disk.has_personal_bytes(), "{top}");
            assert!(class.finish().await.values().all(|row| row.played == 4));
        }
    }
}

#[tokio::test]
async fn a_purge_of_one_student_keeps_the_classmates_and_the_results() {
    for top in ["anonymous = true", "anonymous = false"] {
        let disk = Disk::new();
        let class = with_signed_moves(&disk, top).await;
        class.act(json!({"action": "purge", "name": "Zork"})).await;
        for file in disk.0.path().read_dir().unwrap() {
            let bytes = std::fs::read(file.unwrap().path()).unwrap();
            assert!(!String::from_utf8_lossy(&bytes).contains("Zork"), "{top}");
        }
        let rows = restart(class, &disk, "").await.finish().await;
        assert!(rows.contains_key("Quill") && rows.values().all(|row| row.played == 4));
    }
}

#[tokio::test]
async fn a_delete_after_the_finish_or_after_a_purge_removes_every_match() {
    for is_purged in [false, true] {
        let disk = Disk::new();
        let class = with_signed_moves(&disk, "anonymous = false").await;
        if is_purged {
            class.act(json!({"action": "purge"})).await;
        }
        class.act(json!({"action": "delete", "yes": true})).await;
        assert!(!disk.has_personal_bytes());
        assert_eq!(["matches", "seats", "journal"].map(|table| disk.count(table)), [0, 0, 1]);
    }
}

#[tokio::test]
async fn a_reader_makes_a_purge_or_a_delete_fail_until_it_has_gone() {
    // Each waits five seconds for the reader, so they run side by side.
    let check = async |action| {
        let disk = Disk::new();
        let class = match action {
            "purge" => with_signed_moves(&disk, "").await,
            _ => Class::new(disk.serve(), "Quill Zork", LONG_DUELS).await,
        };
        let reader = start_reading(&disk);
        let refusal = class.refusal(json!({"action": action})).await;
        assert!(
            refusal.contains("is reading the database") && disk.has_personal_bytes(),
            "{refusal}"
        );
        reader.execute_batch("COMMIT").unwrap();
        class.act(json!({"action": action})).await;
        assert!(!disk.has_personal_bytes(), "{action}");
    };
    tokio::join!(check("purge"), check("delete"));
}

#[tokio::test]
async fn a_wipe_that_was_cut_short_is_finished_when_the_store_is_next_opened() {
    let disk = Disk::new();
    let class = with_signed_moves(&disk, "").await;
    let _reader = start_reading(&disk);
    class.refusal(json!({"action": "purge"})).await;
    // This is what a kill at this moment would leave.
    let crashed = Disk::new();
    for file in ["turnstone.db", "turnstone.db-wal"] {
        std::fs::copy(disk.0.path().join(file), crashed.0.path().join(file)).unwrap();
    }
    assert!(crashed.has_personal_bytes());
    let class = Class { rig: crashed.serve(), tokens: class.tokens };
    assert!(!crashed.has_personal_bytes());
    class.finish().await;
}

#[tokio::test]
async fn a_purge_whose_rewrite_fails_changes_nothing() {
    let disk = Disk::new();
    let class = with_signed_moves(&disk, "anonymous = false").await;
    disk.refuse("UPDATE ON matches");
    let refusal = class.refusal(json!({"action": "purge"})).await;
    assert!(refusal.contains("nothing has changed: no room"), "{refusal}");
    assert_eq!(class.finish().await["Zork"].played, 4);
    disk.accept();
    class.act(json!({"action": "purge"})).await;
    assert!(!disk.has_personal_bytes());
}

#[tokio::test]
async fn a_deleted_tournament_leaves_no_roster_and_no_file_and_its_name_is_free() {
    let disk = Disk::new();
    let class = Class::new(disk.serve(), "Quill Zork", &format!("[hosted]; {LONG_DUELS}")).await;
    let admin = class.rig.admin();
    let files = Files::from_iter([("Zork.py".to_owned(), Vec::new())]);
    admin.store_files("hw", files.to_zip()).await.unwrap();
    class.act(json!({"action": "delete"})).await;
    assert!(!disk.has_personal_bytes());

    admin.create(parse_rules("hw", LONG_DUELS), people("a b c")).await.unwrap();
    drop(admin);
    disk.close(class.rig).await;
    let rig = disk.serve();
    assert_eq!(rig.admin().snapshot("hw").await.unwrap().1.entrants.len(), 3);
}

#[tokio::test(start_paused = true)]
async fn after_a_purge_the_entrants_are_in_another_order_with_the_same_results() {
    let names = "a b c d e f g h i j k l m n o p";
    let rules = "baselines = ['first']; [[phase]]; game = 'ttt'; games = 1; \
        [[phase]]; game = 'ttt'; format = 'knockout'; top = 4; \
        [[grade]]; name = 'Mean'; phase = 1; points = 10; mean = [0, 1]";
    let class = Class::in_memory(names, rules).await;
    class.act(json!({"action": "add", "people": people("y z")})).await;
    class.act(json!({"action": "undo"})).await;
    class.start_with(names, 0).await;
    class.finish().await;
    class.act(json!({"action": "mark", "name": "b", "status": "disqualified"})).await;
    class.act(json!({"action": "override", "name": "c", "total": 7.25, "reason": "ill"})).await;

    let before = results_in_order(&class).await;
    class.act(json!({"action": "purge"})).await;
    let after = results_in_order(&class).await;
    assert!(after != before && before.iter().all(|line| after.contains(line)), "{after:?}");
}

/// Each student's alias, rank, score and grade, in the order of the entrants.
async fn results_in_order(class: &Class) -> Vec<String> {
    let rows = class.finish().await;
    let grades = class.rig.admin().grades("hw").await.unwrap();
    let lines = grades.entrants.iter().map(|grade| {
        let row = &rows[&grade.name];
        format!("{} {} {} {:?}", row.alias, row.rank, row.score, grade.students[0].total)
    });
    lines.collect()
}
