//! The processor time that a move costs, beside the floor.
//!
//! A machine's speed drifts by more than the differences of interest. So all four servers stay up,
//! and their crowds play in turn, a short spell each. If `BESIDE` names another build of
//! `turnstone`, that is a fifth.

use anyhow::Result;
use tokio::runtime::{Builder, Runtime};

use crate::crowd::Crowd;
use crate::host::Host;
use crate::load::{LOBBY, seat};

const SPELL_MOVES: u64 = 4000;
const SPELLS_IN_ROUND: usize = 10;
const ROUNDS: usize = 7;

/// A server and its crowd, which plays only while its runtime is run.
struct Contender {
    crowd: Crowd,
    runtime: Runtime,
    host: Host,
}

impl Contender {
    fn new(host: Host, tables: usize) -> Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let mut new = Self { crowd: runtime.block_on(seat(&host, tables, 0))?, runtime, host };
        // The last to connect have not sent `hello` yet.
        new.play_spell()?;
        Ok(new)
    }

    fn play_spell(&mut self) -> Result<()> {
        let goal = self.crowd.tally().moves + SPELL_MOVES;
        self.runtime.block_on(self.crowd.until(|tally| tally.moves >= goal))
    }

    /// The server's microseconds so far, and the moves.
    fn totals(&self) -> Result<(f64, f64)> {
        Ok((self.host.cpu()?.as_secs_f64() * 1e6, self.crowd.tally().moves as f64))
    }
}

/// Each contender's microseconds for a move.
fn round(all: &mut [Contender]) -> Result<Vec<f64>> {
    let before = all.iter().map(Contender::totals).collect::<Result<Vec<_>>>()?;
    for _ in 0..SPELLS_IN_ROUND {
        for contender in &mut *all {
            contender.play_spell()?;
        }
    }
    let cost = |(one, (time, moves)): (&Contender, (f64, f64))| {
        one.totals().map(|now| (now.0 - time) / (now.1 - moves))
    };
    all.iter().zip(before).map(cost).collect()
}

pub(crate) fn cpu() -> Result<()> {
    // A crowd that waits for its spell must not be timed out.
    let settings = format!("init_ms = 60000\nturn_ms = 60000\n{LOBBY}");
    let mut all = Vec::new();
    for tables in [50, 500] {
        all.push(Contender::new(Host::turnstone(&settings)?, tables)?);
        all.push(Contender::new(Host::floor()?, tables)?);
    }
    let other_build = std::env::var_os("BESIDE");
    if let Some(program) = &other_build {
        all.push(Contender::new(Host::program(program.as_ref(), &settings)?, 50)?);
    }
    // In the first matches a server is still taking memory from the system.
    round(&mut all)?;
    let rounds = (0..ROUNDS).map(|_| round(&mut all)).collect::<Result<Vec<_>>>()?;
    let spread = |figure: &dyn Fn(&[f64]) -> f64| {
        let mut all: Vec<f64> = rounds.iter().map(|round| figure(round)).collect();
        all.sort_by(f64::total_cmp);
        format!("{:.2} ({:.2} to {:.2})", all[ROUNDS / 2], all[0], all[ROUNDS - 1])
    };
    for (tables, at) in [(50, 0), (500, 2)] {
        let ours = spread(&|cost| cost[at]);
        let floor = spread(&|cost| cost[at + 1]);
        let ratio = spread(&|cost| cost[at] / cost[at + 1]);
        println!("{tables} tables: {ours} us a move; the floor {floor}; {ratio} times");
    }
    let ours = spread(&|cost| cost[2] / cost[0]);
    let floor = spread(&|cost| cost[3] / cost[1]);
    println!("500 tables over 50: {ours}; the floor {floor}");
    if other_build.is_some() {
        let theirs = spread(&|cost| cost[4]);
        let ratio = spread(&|cost| cost[0] / cost[4]);
        println!(
            "50 tables: the other build {theirs} us a move; this one takes {ratio} times that"
        );
    }
    Ok(())
}
