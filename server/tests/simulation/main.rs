//! The whole server on a simulated clock and network, among agents good and bad.
//!
//! `SEEDS=100..2000 cargo test -p turnstone-server --test simulation` tries other seeds.
#![cfg(test)]

mod agent;
mod checks;
mod network;
mod world;

use std::panic::catch_unwind;

use self::world::RunLog;

fn run(seed: u64) -> RunLog {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_time().start_paused(true).build().unwrap().block_on(world::run(seed))
}

#[test]
fn no_seed_breaks_a_promise() {
    let seeds = std::env::var("SEEDS").unwrap_or_else(|_| "0..16".to_owned());
    let (from, to) = seeds.split_once("..").expect("write SEEDS=FROM..TO");
    let mut coverage = checks::Coverage::default();
    for seed in from.parse().unwrap()..to.parse().unwrap() {
        let checked = catch_unwind(|| checks::check(&run(seed)));
        coverage += checked.unwrap_or_else(|_| {
            panic!("seed {seed} failed; run it again with SEEDS={seed}..{}", seed + 1)
        });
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
