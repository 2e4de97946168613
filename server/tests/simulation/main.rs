//! The whole server on a simulated clock and network, among agents good and bad.
//!
//! `SEEDS=100..2000 cargo test -p turnstone-server --test simulation` tries other seeds.
#![cfg(test)]

mod agent;
mod appeals;
mod checks;
mod network;
mod workers;
mod world;

use std::panic::catch_unwind;

use turnstone_server::{Admin, Store};
use turnstone_tournament::TournamentState;

use self::world::RunLog;

fn simulate<T>(world: impl Future<Output = T>) -> T {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_time().start_paused(true).build().unwrap().block_on(world)
}

/// Checks that the director's state is what a restart would build from the stored journal.
async fn check_replay(api: &Admin, store: &Store, name: &str) {
    let (live, _) = api.snapshot(name).await.unwrap();
    let journal = store.journal(name).await.unwrap();
    // More may have been stored since the snapshot.
    let replayed = TournamentState::open(&journal[..live.version]).unwrap();
    assert_eq!(format!("{replayed:?}"), format!("{live:?}"), "a restart would change the state");
}

fn run(seed: u64) -> RunLog {
    simulate(world::run(seed))
}

/// What `check` gives for each seed. A failure names its seed.
fn for_each_seed<T>(check: fn(u64) -> T) -> Vec<T> {
    let seeds = std::env::var("SEEDS").unwrap_or_else(|_| "0..16".to_owned());
    let (from, to) = seeds.split_once("..").expect("write SEEDS=FROM..TO");
    let checked = |seed: u64| {
        catch_unwind(|| check(seed)).unwrap_or_else(|_| {
            panic!("seed {seed} failed; run it again with SEEDS={seed}..{}", seed + 1)
        })
    };
    (from.parse().unwrap()..to.parse().unwrap()).map(checked).collect()
}

#[test]
fn no_seed_breaks_a_promise() {
    let mut coverage = checks::Coverage::default();
    for one in for_each_seed(|seed| checks::check(&run(seed))) {
        coverage += one;
    }
    println!("{coverage:?}");
    // Ten seeds or more must reach every kind of trouble, or the checks have shown little.
    assert!(
        coverage.seeds < 10
            || (coverage.reconnects > 0
                && coverage.stalled_turns > 0
                && coverage.faults.len() == 5),
        "{coverage:?}"
    );
}

#[test]
fn no_seed_of_admin_actions_stalls_a_tournament_or_changes_a_score_unsaid() {
    let runs = for_each_seed(|seed| simulate(appeals::run(seed)));
    let mut coverage = appeals::Coverage::new();
    for (what, count) in runs.iter().flatten().filter(|(_, count)| **count > 0) {
        *coverage.entry(what.clone()).or_default() += count;
    }
    println!("{coverage:?}");
    // Ten seeds or more must reach all ten actions that the admin tries, and all three kinds of trouble.
    assert!(runs.len() < 10 || coverage.len() == 13, "{coverage:?}");
}

#[test]
fn no_seed_of_failing_workers_costs_a_student_anything() {
    let runs = for_each_seed(|seed| simulate(workers::run(seed)));
    let reached: std::collections::BTreeSet<_> = runs.iter().flatten().collect();
    // Ten seeds or more must reach every mishap.
    assert!(runs.len() < 10 || reached.len() == workers::MISHAPS.len(), "{reached:?}");
}

#[test]
fn a_seed_always_gives_the_same_run() {
    let [first, second, other] = [1, 1, 2].map(|seed| {
        let mut records: Vec<_> = run(seed)
            .records
            .into_values()
            .map(|record| format!("{:?}", (record.steps, record.results)))
            .collect();
        records.sort();
        records
    });
    assert!(first == second && first != other);
}
