//! Many agents, each as cheap as one that plays a real game can be.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tokio::time::sleep;
use turnstone_sdk::tsuro::{Move, Stone, View};

use crate::stamped::Stamped;

/// From the writing of a move to its table's next `turn`.
pub(crate) struct Delay {
    /// Until the `turn` was in the agent's socket.
    pub(crate) delivered: Duration,
    /// Until the agents' one thread had got to it.
    pub(crate) read: Duration,
}

#[derive(Default)]
pub(crate) struct Tally {
    pub(crate) moves: u64,
    /// Each match is counted by each of its agents.
    pub(crate) ends: u64,
    pub(crate) delays: Vec<Delay>,
    /// How much longer than it meant to an agent has taken, at worst.
    pub(crate) overslept: Duration,
    last_moves: HashMap<String, SystemTime>,
}

#[derive(Clone, Copy)]
pub(crate) struct Style {
    pub(crate) think: Duration,
    /// Whether it avoids fatal Tsuro moves. If not, it plays the first legal move of any game.
    pub(crate) is_careful: bool,
}

/// Dropping it closes all its connections.
pub(crate) struct Crowd {
    style: Style,
    tally: Arc<Mutex<Tally>>,
    agents: JoinSet<Result<()>>,
}

#[derive(Deserialize)]
struct Request<'a> {
    id: u64,
    #[serde(default, rename = "match")]
    match_id: String,
    #[serde(default)]
    seat: usize,
    #[serde(borrow)]
    view: Option<&'a RawValue>,
    #[serde(borrow)]
    legal: Option<&'a RawValue>,
}

fn lock(tally: &Mutex<Tally>) -> MutexGuard<'_, Tally> {
    tally.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Crowd {
    pub(crate) fn new(think_ms: u64, is_careful: bool) -> Self {
        let style = Style { think: Duration::from_millis(think_ms), is_careful };
        Self { style, tally: Arc::default(), agents: JoinSet::new() }
    }

    pub(crate) fn tally(&self) -> MutexGuard<'_, Tally> {
        lock(&self.tally)
    }

    /// Adds an agent. One that is told `bye` after its `matches` comes again as a new guest.
    pub(crate) async fn add(
        &mut self,
        address: &str,
        mut hello: Value,
        mut join: Value,
    ) -> Result<()> {
        (hello["type"], hello["protocol"], join["type"]) =
            (json!("hello"), json!(1), json!("join"));
        let address = address.to_owned();
        let opening = format!("{hello}\n{join}\n");
        let (style, tally, mut socket) =
            (self.style, Arc::clone(&self.tally), TcpStream::connect(&address).await?);
        self.agents.spawn(async move {
            loop {
                socket.set_nodelay(true)?;
                socket.write_all(opening.as_bytes()).await?;
                play(socket, style, &tally).await?;
                if join["matches"].is_null() {
                    return Ok(());
                }
                socket = TcpStream::connect(&address).await?;
            }
        });
        Ok(())
    }

    /// Adds guests, a table at a time, so that the tables are not all in step.
    pub(crate) async fn add_guests(
        &mut self,
        address: &str,
        count: usize,
        join: &Value,
    ) -> Result<()> {
        for index in 0..count {
            self.add(address, json!({"name": format!("guest {index}")}), join.clone()).await?;
            if index % 4 == 3 {
                sleep(Duration::from_millis(1)).await;
            }
        }
        Ok(())
    }

    /// Waits until the tally is as wanted, for at most ten minutes.
    pub(crate) async fn until(&mut self, wanted: impl Fn(&Tally) -> bool) -> Result<()> {
        let began = Instant::now();
        while !wanted(&self.tally()) {
            ensure!(began.elapsed().as_secs() < 600, "it has taken too long");
            self.agents.try_join_next().transpose()?.transpose()?;
            sleep(Duration::from_millis(10)).await;
        }
        Ok(())
    }
}

async fn play(socket: TcpStream, style: Style, tally: &Mutex<Tally>) -> Result<()> {
    let socket = Stamped::new(socket, !style.think.is_zero())?;
    let mut socket = BufReader::new(socket);
    let mut line = String::new();
    let mut table = String::new();
    let mut seat = 0;
    loop {
        line.clear();
        ensure!(socket.read_line(&mut line).await? > 0, "the server closed the connection");
        let reply = match line.split('"').nth(3).unwrap_or_default() {
            "start" => {
                let start: Request = serde_json::from_str(&line)?;
                table = start.match_id;
                seat = start.seat;
                format!("{{\"type\":\"ready\",\"id\":{}}}\n", start.id)
            }
            "turn" => {
                answer((&line, socket.get_ref().arrival), (&table, seat), style, tally).await?
            }
            "end" => {
                let mut tally = lock(tally);
                tally.ends += 1;
                tally.last_moves.remove(&table);
                continue;
            }
            "bye" => return Ok(()),
            kind => {
                ensure!(kind != "error" || line.contains("stale"), "{line}");
                continue;
            }
        };
        socket.get_mut().socket.write_all(reply.as_bytes()).await?;
    }
}

async fn answer(
    (line, delivered): (&str, Option<SystemTime>),
    (table, seat): (&str, usize),
    style: Style,
    tally: &Mutex<Tally>,
) -> Result<String> {
    let arrived = Instant::now();
    let read = SystemTime::now();
    let turn: Request = serde_json::from_str(line)?;
    let careful = match turn.view.filter(|_| style.is_careful) {
        Some(view) => safe_move(&serde_json::from_str(view.get())?, seat)
            .map(|choice| json!(choice).to_string()),
        None => None,
    };
    let first = turn.legal.and_then(first_entry);
    let reply = format!(
        "{{\"type\":\"move\",\"id\":{},\"move\":{}}}\n",
        turn.id,
        careful.as_deref().or(first).unwrap_or("0")
    );
    if style.think.is_zero() {
        lock(tally).moves += 1;
        return Ok(reply);
    }
    sleep(style.think.saturating_sub(arrived.elapsed())).await;
    let mut tally = lock(tally);
    if let Some(before) = tally.last_moves.insert(table.to_owned(), SystemTime::now()) {
        let delivered = delivered.unwrap_or(read).duration_since(before)?;
        tally.delays.push(Delay { delivered, read: read.duration_since(before)? });
    }
    tally.overslept = tally.overslept.max(arrived.elapsed().saturating_sub(style.think));
    tally.moves += 1;
    Ok(reply)
}

/// The first entry of a list, with none of the rest read.
fn first_entry(list: &RawValue) -> Option<&str> {
    let mut entries = serde_json::Deserializer::from_str(&list.get()[1..]);
    <&RawValue>::deserialize(&mut entries).ok().map(RawValue::get)
}

fn safe_move(view: &View, seat: usize) -> Option<Move> {
    let start = view.stones[seat]?;
    let survives = |paths: turnstone_sdk::tsuro::Paths| {
        let mut at = start;
        loop {
            let laid = view.board[at.row][at.col].map(|placed| placed.paths);
            let Some(paths) =
                laid.or(((at.row, at.col) == (start.row, start.col)).then_some(paths))
            else {
                return true;
            };
            let exit = paths.exit(at.port);
            let Some((row, col)) = exit.beyond(at.row, at.col, view.board.len()) else {
                return false;
            };
            at = Stone { row, col, port: exit.across() };
        }
    };
    let mut moves = view.hand.iter().flat_map(|tile| (0..4).map(move |rotation| (tile, rotation)));
    moves
        .find(|(tile, rotation)| survives(tile.paths.rotated(*rotation)))
        .map(|(tile, rotation)| Move { tile: tile.id, rotation })
}
