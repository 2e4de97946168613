//! The server under load.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::sleep;

use crate::crowd::Crowd;
use crate::host::Host;

pub(crate) const LOBBY: &str = "[[lobby]]\nname = 'open'\ngame = 'tsuro'\nseats = 4\n";

pub(crate) async fn seat(host: &Host, tables: usize, think_ms: u64) -> Result<Crowd> {
    let mut crowd = Crowd::new(think_ms, true);
    crowd.add_guests(&host.address, 4 * tables, &json!({"lobby": "open"})).await?;
    Ok(crowd)
}

fn percentiles(mut delays: Vec<Duration>) -> String {
    delays.sort();
    let at = |share: f64| {
        delays
            .get((share * delays.len() as f64) as usize)
            .map_or(f64::NAN, |delay| delay.as_secs_f64() * 1e3)
    };
    format!("p50 {:.2} ms, p99 {:.2} ms, of {}", at(0.5), at(0.99), delays.len())
}

pub(crate) async fn latency() -> Result<()> {
    for is_floor in [true, false] {
        let host = if is_floor { Host::floor()? } else { Host::turnstone(LOBBY)? };
        let mut crowd = seat(&host, 500, 100).await?;
        crowd.tally().delays.clear();
        crowd.until(|tally| tally.delays.len() >= 60_000).await?;
        let delays = std::mem::take(&mut crowd.tally().delays);
        let name = if is_floor { "the floor" } else { "turnstone" };
        let delivered = percentiles(delays.iter().map(|delay| delay.delivered).collect());
        println!("{name}, until the turn is in the agent's socket: {delivered}");
        let read = percentiles(delays.iter().map(|delay| delay.read).collect());
        println!("{name}, until the agent has read it: {read}");
        if !is_floor {
            println!(
                "turnstone, by its own clock: {}",
                host.get("/api/status")?["turn_latency_ms"]
            );
        }
    }
    Ok(())
}

/// Makes the stock Connect Four keep a core busy for a second on each move.
const SLOW_RULES: &str = "
import time
quick = Game.result
def slow(game, state, col):
    until = time.monotonic() + 1
    while time.monotonic() < until:
        pass
    return quick(game, state, col)
Game.result = slow
";

/// Fifty tables of a game in Python, first alone and then beside one whose rules are slow.
pub(crate) async fn python_game() -> Result<()> {
    const TABLES: usize = 50;
    let folder = tempfile::tempdir()?;
    let slow_file = folder.path().join("slow.py");
    std::fs::write(
        &slow_file,
        [include_str!("../../../games/python/stock/connect.py"), SLOW_RULES].concat(),
    )?;
    let host = Host::turnstone(&format!(
        "[[lobby]]\nname = 'quick'\ngame = 'connect'\n[[lobby]]\nname = 'slow'\ngame = {}\n",
        json!(slow_file)
    ))?;
    let (mut quick, mut slow) = (Crowd::new(100, false), Crowd::new(100, false));
    quick.add_guests(&host.address, 2 * TABLES, &json!({"lobby": "quick"})).await?;
    // By then each table's process has started.
    quick.until(|tally| tally.ends >= 4 * TABLES as u64).await?;
    for (name, slow_seats) in [("alone", 0), ("beside the slow table", 2)] {
        slow.add_guests(&host.address, slow_seats, &json!({"lobby": "slow"})).await?;
        quick.tally().delays.clear();
        quick.until(|tally| tally.delays.len() >= 10_000).await?;
        println!("{TABLES} tables, {name}: {}", delivery_times(&quick));
    }
    println!("the slow table: {}", delivery_times(&slow));
    Ok(())
}

fn delivery_times(crowd: &Crowd) -> String {
    percentiles(crowd.tally().delays.iter().map(|delay| delay.delivered).collect())
}

pub(crate) async fn spectators() -> Result<()> {
    for count in [0, 500] {
        let (host, mut crowd, mut stalled) =
            (Host::turnstone("")?, Crowd::new(10, false), Vec::new());
        let join = json!({"lobby": "watched", "table": {"game": "ttt", "size": 28, "k": 29}});
        crowd.add_guests(&host.address, 2, &join).await?;
        crowd.until(|tally| tally.moves > 0).await?;
        let id =
            host.get("/api/live")?["matches"][0]["match"].as_str().context("no match")?.to_owned();
        for index in 0..count {
            let mut socket = TcpStream::connect(host.url.trim_start_matches("http://")).await?;
            socket
                .write_all(format!("GET /api/live/{id}/stream HTTP/1.0\r\n\r\n").as_bytes())
                .await?;
            match index % 5 {
                0 => stalled.push(socket),
                _ => drop(tokio::spawn(async move {
                    tokio::io::copy(&mut socket, &mut tokio::io::sink()).await
                })),
            }
        }
        crowd.until(|tally| tally.ends > 0).await?;
        println!("{count} spectators: {}", host.get("/api/status")?["turn_latency_ms"]);
    }
    Ok(())
}

pub(crate) async fn quiet() -> Result<()> {
    const COUNT: usize = 10_000;
    let host = Host::turnstone("")?;
    let mut sockets = Vec::new();
    let before = host.resident_kb()?;
    for _ in 0..COUNT {
        let mut socket = TcpStream::connect(&host.address).await?;
        socket.write_all(b"{\"type\":\"hello\",\"protocol\":1,\"name\":\"quiet\"}\n").await?;
        ensure!(socket.read(&mut [0; 256]).await? > 0);
        sockets.push(socket);
    }
    // Past the time for `hello`, and two heartbeats.
    sleep(Duration::from_secs(12)).await;
    let (held, after) =
        (host.get("/api/status")?["connections"]["agents"].take(), host.resident_kb()?);
    println!(
        "{held} held: {:.1} KB each, from {:.1} MB with none to {:.1} MB",
        (after - before) / COUNT as f64,
        before / 1024.0,
        after / 1024.0
    );
    Ok(())
}

pub(crate) async fn timeouts() -> Result<()> {
    let (host, is_busy) =
        (Host::turnstone(&format!("turn_ms = 500\n{LOBBY}"))?, Arc::new(AtomicBool::new(true)));
    for _ in 0..std::thread::available_parallelism()?.get() {
        let is_busy = Arc::clone(&is_busy);
        std::thread::spawn(move || while is_busy.load(Relaxed) {});
    }
    let mut crowd = seat(&host, 500, 400).await?;
    for index in 0..20 {
        let join = json!({"lobby": format!("bots {index}"), "table": {"game": "tsuro", "bots": ["minimax", "mcts", "minimax"]}});
        crowd.add_guests(&host.address, 1, &join).await?;
    }
    crowd.until(|tally| tally.moves >= 100_000).await?;
    is_busy.store(false, Relaxed);
    let status = host.get("/api/status")?;
    let tally = crowd.tally();
    println!(
        "{} turns, with {} house bots seated: faults {}",
        tally.moves, status["bots"], status["faults"]
    );
    println!(
        "the slowest answer took {:?} over its 400 ms; the server's own delay: {}",
        tally.overslept, status["turn_latency_ms"]
    );
    Ok(())
}

pub(crate) async fn memory() -> Result<()> {
    let host = Host::turnstone(LOBBY)?;
    let mut crowd = Crowd::new(0, false);
    crowd.add_guests(&host.address, 200, &json!({"lobby": "open", "matches": 100})).await?;
    let mut warm = None;
    for matches in [20_000, 70_000, 120_000, 170_000, 220_000] {
        crowd.until(|tally| tally.ends >= 4 * matches).await?;
        let now = host.resident_kb()?;
        println!(
            "after {matches} matches: {:.1} MB, {:+.1}%",
            now / 1024.0,
            100.0 * (now / *warm.get_or_insert(now) - 1.0)
        );
    }
    let store = host.folder.path().join("turnstone-data/turnstone.db").metadata()?.len();
    println!(
        "{:.1} moves a match; the store has {} MB",
        4.0 * crowd.tally().moves as f64 / 880_000.0,
        store >> 20
    );
    Ok(())
}
