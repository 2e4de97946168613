//! The floor: a bare tokio server that plays back the lines of real matches. For each move it
//! writes once to each of four seats, and reads one line. It sends no `start` or `end` for a match.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use turnstone_protocol::{Effect, Games, Input, Limits, Occupant, Plan, Referee, Table};

#[derive(Default)]
struct Step {
    writes: [String; 4],
    mover: usize,
}

/// What each seat is sent for each move, in matches between `safe` agents.
fn script() -> Result<Vec<Step>> {
    let (mut table, mut steps, safe) =
        (Table::new("tsuro"), Vec::new(), turnstone_agents::player("safe")?);
    table.seats = Some(4);
    for seed in 0..40 {
        let players = vec![Occupant::new("agent", 1); 4];
        let (mut referee, effects) = Referee::begin(
            &Games::built_in(),
            Plan::new(
                String::new(),
                table.terms(&Games::built_in(), Limits::default())?,
                players,
                [seed; 32],
            ),
        )?;
        let mut agents = [0, 1, 2, 3].map(|seed| safe.blocking_driver(Duration::ZERO, seed));
        let mut effects = VecDeque::from(effects);
        let mut step = Step::default();
        while let Some(effect) = effects.pop_front() {
            let (Effect::Send(seat, line) | Effect::Ask(seat, _, line)) = effect else { continue };
            if !line.starts_with(r#"{"type":"start""#) {
                step.writes[seat.index()].extend([&line, "\n"]);
            }
            if line.starts_with(r#"{"type":"turn""#) {
                steps.push(Step { mover: seat.index(), ..std::mem::take(&mut step) });
            }
            if let Some(reply) = agents[seat.index()].answer(&line)? {
                effects.extend(referee.hear(Duration::ZERO, seat, Input::Reply(reply)));
            }
        }
    }
    Ok(steps)
}

#[tokio::main]
pub(crate) async fn serve() -> Result<()> {
    let script = Arc::new(script()?);
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    println!("{0}\n{0}", listener.local_addr()?);
    for table in 0.. {
        let mut seats = Vec::new();
        while seats.len() < 4 {
            let (socket, _) = listener.accept().await?;
            socket.set_nodelay(true)?;
            seats.push(BufReader::new(socket));
        }
        tokio::spawn(play(table, seats, Arc::clone(&script)));
    }
    Ok(())
}

async fn play(
    table: usize,
    mut seats: Vec<BufReader<TcpStream>>,
    script: Arc<Vec<Step>>,
) -> Result<()> {
    let mut line = Vec::new();
    for seat in &mut seats {
        seat.write_all(
            format!("{{\"type\":\"start\",\"id\":1,\"match\":\"{table}\",\"seat\":0}}\n")
                .as_bytes(),
        )
        .await?;
        // `hello`, `join` and `ready`.
        for _ in 0..3 {
            seat.read_until(b'\n', &mut line).await?;
        }
    }
    for step in script.iter().cycle().skip(table * 7 % script.len()) {
        for (seat, lines) in seats.iter_mut().zip(&step.writes) {
            seat.write_all(lines.as_bytes()).await?;
        }
        line.clear();
        let count = seats[step.mover].read_until(b'\n', &mut line).await?;
        (count > 0).then_some(()).context("the agent has gone")?;
    }
    Ok(())
}
