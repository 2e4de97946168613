//! One tournament, whose admin acts at random, among entrants that hang, flap and come late.

mod admin;
mod entrant;

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::json;
use tokio::time::{Instant, sleep};
use turnstone_protocol::{Games, Record};
use turnstone_server::{Admin, Config, Server, Services, Store};
use turnstone_tournament::toml_file::TomlFile;
use turnstone_tournament::{FixtureId, Person, State, TournamentConfig, verify};

use self::admin::RandomAdmin;
use self::entrant::{Entrant, Habit, Tokens};
use crate::check_replay;
use crate::network::Network;
use crate::world::catalog;

const NAME: &str = "cup";
/// The first is always there and is never taken out, so that the tournament is never deserted.
const PEOPLE: [&str; 8] = ["a", "b", "c", "d", "e", "f", "g", "h"];
/// How many of the people are on the roster. The admin may add the rest.
const ON_ROSTER: usize = 6;
const ACTIONS: usize = 40;

const FORMATS: [&str; 4] = [
    "game = 'ttt'; games = 6; [[phase]]; game = 'ttt'; games = 6",
    "game = 'ttt'; games = 6; [[phase]]; format = 'knockout'; game = 'ttt'; top = 4; games = 2",
    "game = 'ttt'; games = 30; minutes = 1",
    "game = 'tsuro'; size = 4; seats = 3; games = 3",
];

/// How often each action was carried out, and each kind of trouble was reached.
pub(crate) type Coverage = BTreeMap<String, usize>;

fn rules(rng: &mut StdRng) -> TournamentConfig {
    let format = FORMATS.choose(rng).unwrap();
    let connections = rng.random_range(1..=2);
    let text = format!(
        "name = '{NAME}'; roster = ''; anonymous = false; baselines = ['last']; absent_ms = 20000; \
         connections = {connections}; [[phase]]; {format}"
    );
    let file = TomlFile { name: "", text: &text.replace("; ", "\n") };
    TournamentConfig::parse(file, &Games::built_in(), &turnstone_course::bot_names(&catalog()))
        .unwrap()
}

fn roster() -> Vec<Person> {
    let person = |name: &&str| Person { name: (*name).to_owned(), extra: Vec::new() };
    PEOPLE[..ON_ROSTER].iter().map(person).collect()
}

pub(crate) async fn run(seed: u64) -> Coverage {
    let mut rng = StdRng::seed_from_u64(seed);
    let store = Store::in_memory();
    let mut services = Services::new(catalog(), store.clone());
    services.simulation = Some(seed);
    let server = Server::new(Config::parse("", "", &catalog()).unwrap(), services);
    let api = server.admin();
    let tokens = Tokens::default();
    tokens.hand_out(api.create(rules(&mut rng), roster()).await.unwrap().tokens);

    let network = Network::new(server);
    for name in PEOPLE {
        let habit =
            if name == PEOPLE[0] { Habit::Steady } else { *Habit::ALL.choose(&mut rng).unwrap() };
        let rng = StdRng::seed_from_u64(rng.random());
        tokio::spawn(Entrant { name, habit, tokens: tokens.clone(), rng }.run(network.clone()));
    }
    let mut admin = RandomAdmin::new(api.clone(), tokens, rng);
    for _ in 0..ACTIONS {
        admin.act_at_random().await;
        check_replay(&api, &store, NAME).await;
    }
    check_records(&api).await;

    admin.act(json!({"action": "start"})).await;
    let deadline = Instant::now() + Duration::from_secs(3600);
    while api.snapshot(NAME).await.unwrap().1.state != State::Finished {
        assert!(
            Instant::now() < deadline,
            "it never ends: {:?}",
            api.snapshot(NAME).await.unwrap().1
        );
        sleep(Duration::from_secs(2)).await;
        admin.watch().await;
    }
    admin.act(json!({"action": "pause"})).await;
    sleep(Duration::from_secs(120)).await;
    admin.watch().await;
    let played_later = check_records(&api).await;
    *admin.coverage.entry("played later".to_owned()).or_default() += played_later;

    check_replay(&api, &store, NAME).await;
    let export = api.export(NAME).await.unwrap();
    assert_eq!(api.voided_matches().await.len(), export.stored - export.played);
    admin.coverage
}

/// Verifies the tournament, and that no match played again or made up was a walkover. Gives how many those were.
async fn check_records(api: &Admin) -> usize {
    let export = api.export(NAME).await.unwrap();
    let mut records: Vec<Record> = Vec::new();
    while records.len() < export.stored {
        let page = api.records(NAME, records.len() as u32).await.unwrap();
        assert!(!page.is_empty(), "a record is missing");
        records.extend(page.iter().map(|text| Record::parse(text).unwrap()));
    }
    records.truncate(export.stored);
    verify(&export, &records, &Games::built_in()).expect("the tournament does not verify");

    let tournament = api.snapshot(NAME).await.unwrap().0;
    let mut seen = HashSet::new();
    let mut played_later = 0;
    for tag in records.iter().filter_map(|record| record.tournament.as_ref()) {
        if !seen.insert(tag.fixture)
            || tournament.schedule[FixtureId(tag.fixture)].only_for().is_some()
        {
            assert!(tag.absent.is_empty(), "a match played again or made up is a walkover");
            played_later += 1;
        }
    }
    played_later
}
