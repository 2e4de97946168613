//! One hosted tournament, on workers that fail in every way that a worker can.

mod worker;

use std::collections::{BTreeSet, HashSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::{from_value, json};
use tokio::time::{Instant, sleep};
use turnstone_course::Files;
use turnstone_protocol::{Games, Record};
use turnstone_server::{Admin, Config, Server, Services, Store};
use turnstone_tournament::toml_file::TomlFile;
use turnstone_tournament::{Action, Entry, Person, ProgramState, State, TournamentConfig, verify};

pub(crate) use self::worker::MISHAPS;
use self::worker::{BROKEN, Ledger, Mishap, TOKEN, Worker};
use crate::check_replay;
use crate::world::catalog;

const NAME: &str = "hw";
const STUDENTS: [&str; 5] = ["a", "b", "c", "d", BROKEN];
const RULES: &str = "name = 'hw'; roster = ''; [hosted]; uploads_until = 2030-01-01T00:05:00Z; \
    [[phase]]; format = 'gauntlet'; game = 'tsuro'; size = 3; opponents = ['last']; games = 2; \
    [[phase]]; game = 'tsuro'; size = 3; games = 3; \
    [[phase]]; format = 'knockout'; game = 'tsuro'; size = 3; top = 3; games = 2";
/// `uploads_until`. The simulated clock starts five minutes earlier.
const DEADLINE_MS: u64 = 1_893_456_300_000;

/// Gives the mishaps that came about.
pub(crate) async fn run(seed: u64) -> BTreeSet<Mishap> {
    let mut rng = StdRng::seed_from_u64(seed);
    let store = Store::in_memory();
    let mut services = Services::new(catalog(), store.clone());
    services.simulation = Some(seed);
    services.worker_token = Some(TOKEN.to_owned());
    let server = Server::new(Config::parse("", "", &catalog()).unwrap(), services);
    let api = server.admin();
    create(&api).await;

    let ledger = Arc::new(Mutex::new(Ledger::default()));
    for _ in 0..rng.random_range(1..=4) {
        let (mishap_rate, rng) = (rng.random_range(0.05..0.6), StdRng::seed_from_u64(rng.random()));
        tokio::spawn(Worker { mishap_rate, rng, ledger: Arc::clone(&ledger) }.run(server.clone()));
    }
    let deadline = Instant::now() + Duration::from_secs(6 * 3600);
    loop {
        let progress = api.snapshot(NAME).await.unwrap().1;
        assert!(Instant::now() < deadline, "it never ends: {progress:?}");
        match progress.state {
            State::Finished if progress.waiting == 0 => break,
            State::Running => {}
            // As an instructor does, once told that the host has failed.
            _ => drop(api.act(NAME, Action::Start { present: false }).await),
        }
        check_replay(&api, &store, NAME).await;
        sleep(Duration::from_secs(10)).await;
    }
    check_replay(&api, &store, NAME).await;
    check_deadline(&store).await;
    let ledger = std::mem::take(&mut *ledger.lock().unwrap());
    check(&api, &ledger).await;
    ledger.mishaps
}

async fn create(api: &Admin) {
    let file = TomlFile { name: "", text: &RULES.replace("; ", "\n") };
    let rules =
        TournamentConfig::parse(file, &Games::built_in(), &turnstone_course::bot_names(&catalog()))
            .unwrap();
    let people = STUDENTS.map(|name| Person { name: name.to_owned(), extra: Vec::new() });
    api.create(rules, people.into()).await.unwrap();
    let mut hand_ins = Vec::new();
    for name in STUDENTS {
        let files = Files::from_iter([("agent".to_owned(), name.into())]);
        let hash = api.store_files(NAME, files.to_zip()).await.unwrap();
        hand_ins.push(json!([name, {"content": {"files": hash}}]));
    }
    api.act(NAME, from_value(json!({"action": "import", "hand_ins": hand_ins})).unwrap())
        .await
        .unwrap();
}

/// Uploads close within a second of the deadline, and nothing is scheduled before then.
async fn check_deadline(store: &Store) {
    let journal = store.journal(NAME).await.unwrap();
    let ends_uploads =
        |entry: &Entry| matches!(entry, Entry::UploadsClosed | Entry::Scheduled { .. });
    let first = journal.iter().find(|logged| ends_uploads(&logged.entry)).unwrap();
    assert!(matches!(first.entry, Entry::UploadsClosed), "{first:?}");
    assert!((DEADLINE_MS..=DEADLINE_MS + 1000).contains(&first.at_ms), "{first:?}");
}

async fn check(api: &Admin, ledger: &Ledger) {
    assert!(
        ledger.redealt.is_empty(),
        "a lost match was played again on another deal: {:?}",
        ledger.redealt
    );
    for one in api.submissions(NAME).await.unwrap() {
        let expected = if one.name == BROKEN { ProgramState::Failed } else { ProgramState::Ready };
        assert_eq!(one.state, expected, "{one:?}");
    }
    let export = api.export(NAME).await.unwrap();
    let records: Vec<Record> = api
        .records(NAME, 0)
        .await
        .unwrap()
        .iter()
        .map(|text| Record::parse(text).unwrap())
        .collect();
    verify(&export, &records, &Games::built_in()).expect("the tournament does not verify");
    let fixtures: HashSet<usize> =
        records.iter().map(|record| record.tournament.as_ref().unwrap().fixture).collect();
    assert_eq!(
        (records.len(), fixtures.len()),
        (export.scheduled, export.scheduled),
        "each fixture counts once"
    );
    for record in &records {
        assert_eq!(
            Some(record),
            ledger.honest_records.get(&record.match_id),
            "a false record was stored"
        );
    }
    let gauntlet = &export.phases[0];
    assert!(gauntlet.len() == 4 && gauntlet.iter().all(|row| row.played == 2), "{gauntlet:?}");
}
