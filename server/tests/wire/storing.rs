//! The store on a real disk.

use std::time::Duration;

use rusqlite::Connection;
use serde_json::json;
use tempfile::TempDir;
use turnstone_server::{Config, DataFolder, Store};
use turnstone_tournament::State;

use crate::class::Class;
use crate::rig::{Rig, catalog, faults, in_time, jump, services};

pub(crate) const DUELS: &str =
    "[[phase]]; game = 'ttt'; games = 4; turn_ms = 100000; init_ms = 100000";

pub(crate) fn open_store(
    folder: &TempDir,
    cap: u64,
) -> Result<Store, impl std::error::Error + use<>> {
    let mut config = Config::parse("", "", &catalog()).unwrap();
    config.practice_bytes = cap;
    Store::open(&DataFolder::new(folder.path()), &config)
}

pub(crate) fn open(folder: &TempDir, cap: u64) -> (Rig, Store) {
    let mut services = services();
    services.store = open_store(folder, cap).unwrap();
    services.simulation = None;
    let store = services.store.clone();
    (Rig::with(services, "turn_ms = 100000\ninit_ms = 100000"), store)
}

pub(crate) fn execute(folder: &TempDir, sql: &str) {
    Connection::open(folder.path().join("turnstone.db")).unwrap().execute_batch(sql).unwrap();
}

/// Stops a server that [`open`] made, and waits until it has let go of its folder.
pub(crate) async fn close(rig: Rig, folder: &TempDir) {
    rig.server.stop().await;
    drop(rig);
    in_time(async {
        while DataFolder::new(folder.path()).is_in_use() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    })
    .await;
}

/// Makes every write of a new record fail.
fn break_store(folder: &TempDir) {
    let trigger =
        "CREATE TRIGGER no_room BEFORE INSERT ON matches BEGIN SELECT raise(FAIL, 'no room'); END";
    execute(folder, trigger);
}

/// Undoes [`break_store`], and skips the second that the server waits before it tries again.
async fn mend_store(folder: &TempDir) {
    execute(folder, "DROP TRIGGER no_room");
    jump(1).await;
}

pub(crate) async fn practise(rig: &Rig) -> String {
    let mut agent = rig.guest("eve").await;
    agent
        .join(json!({"lobby": "p", "matches": 1, "table": {"game": "ttt", "bots": ["first"]}}))
        .await;
    agent.play_out().await.pop().unwrap()["match"].as_str().unwrap().to_owned()
}

#[tokio::test]
async fn a_result_that_cannot_be_stored_waits_and_pauses_the_tournament() {
    let folder = TempDir::new().unwrap();
    let (rig, store) = open(&folder, 1 << 20);
    let class = Class::new(rig, "a b", DUELS).await;
    break_store(&folder);
    class.spawn_agents("b", 0).await;
    let mut a = class.enter("a").await;
    class.start().await;
    let ended = tokio::spawn(async move { (a.play_out().await.pop().unwrap(), a) });
    let paused = class.until(|progress| progress.state == State::Paused).await;
    assert!(
        paused.played == 0 && paused.reason.unwrap().contains("no room") && !ended.is_finished()
    );
    // A practice match is not held up by it.
    let lost = practise(&class.rig).await;
    assert!(store.record(&lost).await.unwrap().is_none());

    mend_store(&folder).await;
    let (end, _a) = ended.await.unwrap();
    assert!(store.record(end["match"].as_str().unwrap()).await.unwrap().is_some());
    assert_eq!(class.until(|progress| progress.played == 1).await.state, State::Paused);
    class.spawn_agents("a", 0).await;
    class.start().await;
    assert!(class.finish().await.values().all(|row| row.played == 4 && row.faults.is_empty()));
}

#[tokio::test]
async fn while_a_result_waits_its_seats_are_answered_and_may_reconnect() {
    let folder = TempDir::new().unwrap();
    let class = Class::new(open(&folder, 1 << 20).0, "a b", DUELS).await;
    break_store(&folder);
    class.spawn_agents("b", 0).await;
    let mut a = class.enter("a").await;
    class.start().await;
    tokio::select! {
        _ = a.play_out() => panic!("`end` came before the result was stored"),
        _ = class.until(|progress| progress.state == State::Paused) => {}
    }
    let mut a = class.rig.resume(&a.hang_up()).await;
    a.hears_nothing().await;
    mend_store(&folder).await;
    assert_eq!(faults(&a.next("end").await), json!([null, null]));
}

#[tokio::test]
async fn a_backup_made_in_mid_match_goes_on_by_itself_with_a_fresh_deal() {
    let folder = TempDir::new().unwrap();
    let copy = TempDir::new().unwrap();
    let class = Class::new(open(&folder, 1 << 20).0, "a b", &DUELS.replace("ttt", "tsuro")).await;
    class.spawn_agents("b", 0).await;
    let mut a = class.enter("a").await;
    class.start().await;
    a.play_out().await;
    let cut_short = a.next("start").await;
    let backup = copy.path().join("turnstone.db");
    DataFolder::new(folder.path()).back_up(&backup).unwrap();
    assert!(
        DataFolder::new(folder.path())
            .back_up(&backup)
            .unwrap_err()
            .to_string()
            .contains("it exists")
    );
    let stored = String::from_utf8_lossy(&std::fs::read(&backup).unwrap()).into_owned();
    assert!(stored.contains("a@private") && !stored.contains(&class.tokens["a"]));

    let class = Class { rig: open(&copy, 1 << 20).0, tokens: class.tokens };
    assert_eq!(class.progress().await.played, 1);
    class.spawn_agents("a b", 0).await;
    assert!(class.finish().await.values().all(|row| row.played == 4 && row.faults.is_empty()));
    assert!(class.export().await.1.iter().all(|record| record.match_id != cut_short["match"]));
}

#[tokio::test]
async fn only_practice_records_are_pruned() {
    let folder = TempDir::new().unwrap();
    let (rig, store) = open(&folder, 3000);
    let class = Class::new(rig, "a b", DUELS).await;
    class.spawn_agents("a b", 0).await;
    class.start().await;
    class.finish().await;
    let mut ids = Vec::new();
    for _ in 0..10 {
        ids.push(practise(&class.rig).await);
    }
    assert!(
        store.record(&ids[0]).await.unwrap().is_none()
            && store.record(&ids[9]).await.unwrap().is_some()
    );
    class.finish().await;
    let database = Connection::open(folder.path().join("turnstone.db")).unwrap();
    let count = |table| {
        database
            .query_one(&format!("SELECT count(*) FROM {table}"), [], |row| row.get::<_, i64>(0))
            .unwrap()
    };
    assert!(count("matches") < 10 && count("seats") == 2 * count("matches"));
}

#[test]
fn a_store_that_is_in_use_too_new_or_no_store_is_refused() {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("turnstone.db");
    let refusal = || open_store(&folder, 1).err().unwrap().to_string();
    let first = open_store(&folder, 1).unwrap();
    assert!(refusal().contains("another server is using"));
    drop(first);
    Connection::open(&file).unwrap().pragma_update(None, "user_version", 99).unwrap();
    let before = std::fs::read(&file).unwrap();
    assert!(
        refusal().contains("a newer release wrote it") && std::fs::read(&file).unwrap() == before
    );
    std::fs::write(&file, "these are somebody's notes, and no database").unwrap();
    assert!(refusal().contains("not a database"));
}

#[test]
fn a_store_that_cannot_be_written_to_is_refused() {
    let folder = TempDir::new().unwrap();
    drop(open_store(&folder, 1).unwrap());
    // Permissions do not bind root. With this "write version" in its header, SQLite lets anyone only read it.
    let file = folder.path().join("turnstone.db");
    let mut bytes = std::fs::read(&file).unwrap();
    bytes[18] = 3;
    std::fs::write(&file, bytes).unwrap();
    let refusal = open_store(&folder, 1).err().unwrap().to_string();
    assert!(refusal.contains("turnstone.db: it cannot be written to"), "{refusal}");
}

#[tokio::test]
async fn guests_cannot_push_out_the_records_of_a_lobby_with_entrants() {
    let graded = "[[lobby]]\nname = 'marked'\ngame = 'ttt'\nbots = ['first']\nfill_ms = 0\n\
                  turn_ms = 100000\ninit_ms = 100000\n";
    let folder = TempDir::new().unwrap();
    let serve = |folder: &TempDir, settings: &str| {
        let mut config = Config::parse("", settings, &catalog()).unwrap();
        config.practice_bytes = 3000;
        let mut services = services();
        services.store = Store::open(&DataFolder::new(folder.path()), &config).unwrap();
        services.simulation = None;
        let store = services.store.clone();
        (Rig::with(services, &format!("turn_ms = 100000\ninit_ms = 100000\n{graded}")), store)
    };
    let play_graded = async |rig: &Rig| {
        let mut agent = rig.guest("ada").await;
        agent.join(json!({"lobby": "marked", "matches": 1})).await;
        agent.play_out().await.pop().unwrap()["match"].as_str().unwrap().to_owned()
    };
    // The first record is from before the store knew that the lobby has entrants, as after an upgrade.
    let (rig, _) = serve(&folder, graded);
    let earlier = play_graded(&rig).await;
    let copy = TempDir::new().unwrap();
    DataFolder::new(folder.path()).back_up(&copy.path().join("turnstone.db")).unwrap();

    let (rig, store) = serve(&copy, &format!("{graded}entrants = {{ ada = 'a-long-token' }}"));
    let later = play_graded(&rig).await;
    let first_guest = practise(&rig).await;
    for _ in 0..10 {
        practise(&rig).await;
    }
    let has = async |id: &str| store.record(id).await.unwrap().is_some();
    assert!(has(&earlier).await && has(&later).await && !has(&first_guest).await);

    // The lobby's own records are still under the cap.
    for _ in 0..10 {
        play_graded(&rig).await;
    }
    assert!(!has(&earlier).await);
}
