//! The figures of `docs/contributors/reference/performance.md`. It needs Linux, and stays on loopback.
//!
//! `cargo bench -p turnstone-cli --bench performance` runs them all. Names after `--` choose some.

mod baseline;
mod cpu;
mod crowd;
mod export;
mod host;
mod league;
mod load;
mod stamped;

use anyhow::{Result, ensure};

const NAMES: [&str; 11] = [
    "cpu",
    "latency",
    "python",
    "spectators",
    "quiet",
    "timeouts",
    "memory",
    "league",
    "export",
    "schedule",
    "forecast",
];

fn main() -> Result<()> {
    let asked: Vec<String> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    rlimit::increase_nofile_limit(1 << 20)?;
    if asked == ["floor"] {
        return baseline::serve();
    }
    ensure!(asked.iter().all(|name| NAMES.contains(&&**name)), "choose from {}", NAMES.join(", "));
    for name in
        NAMES.into_iter().filter(|name| asked.is_empty() || asked.contains(&name.to_string()))
    {
        println!("\n{name}");
        if name == "cpu" {
            cpu::cpu()?;
            continue;
        }
        // All the agents share one thread, and go when it does.
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        runtime.enable_all().start_paused(name == "forecast").build()?.block_on(async {
            match name {
                "latency" => load::latency().await,
                "python" => load::python_game().await,
                "spectators" => load::spectators().await,
                "quiet" => load::quiet().await,
                "timeouts" => load::timeouts().await,
                "memory" => load::memory().await,
                "league" => league::league().await,
                "export" => export::export().await,
                "schedule" => league::schedule(),
                _ => league::forecast().await,
            }
        })?;
    }
    Ok(())
}
