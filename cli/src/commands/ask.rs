//! `turnstone ask`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::value_parser;
use serde_json::json;
use turnstone_agents::Catalog;
use turnstone_protocol::{RecordedTurn, Step, printable};
use turnstone_runner::{Answer, Environment, ask};
use turnstone_sdk::{Error, Notice, Seat, Table};

use super::replay::what_was_played;
use crate::agents::{AgentBuilder, SandboxFlags};
use crate::output::{note, print, to_json};
use crate::records::Source;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[arg(index = 1)]
    agent: String,
    /// The match record: a file, the URL of a replay, or a folder (its newest record is used)
    #[arg(index = 2)]
    record: PathBuf,
    /// Use the position at turn N. The turns of all the players are numbered together, from 1, as
    /// in `replay` and `review`
    #[arg(long, value_name = "N")]
    turn: usize,
    /// Accept --turn only if it is this seat's turn. Seats count from 0. A turn that ends in a
    /// forfeit has the same number as the next turn, so use this flag to say which one you mean
    #[arg(long, value_name = "N")]
    seat: Option<u8>,
    /// The time for the move, in milliseconds [default: the same as in the match]
    #[arg(long, value_name = "MS", value_parser = value_parser!(u64).range(1..=3_600_000))]
    turn_ms: Option<u64>,
    /// Let a built-in agent search this many positions, with no time limit
    #[arg(long, value_name = "N", conflicts_with = "turn_ms")]
    nodes: Option<u64>,
    #[command(flatten)]
    sandbox: SandboxFlags,
    /// Print the answer as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    source: Source,
}

pub(crate) fn run(args: &Args, catalog: &Catalog) -> Result<()> {
    let record = args.source.read(&args.record)?;
    let read = |turn: &RecordedTurn| {
        let played =
            if let Step::Move { choice, .. } = turn.step { Some(choice.clone()) } else { None };
        (
            turn.sent_lines(),
            turn.seat,
            turn.game.boxed_clone(),
            played,
            what_was_played(&record, turn),
        )
    };
    let seat = args.seat.map(|seat| Seat::new(seat.into()));
    let turn = record.read_turn(catalog.games(), args.turn, seat, read);
    let (sent, seat, game, played, in_the_match) =
        turn.with_context(|| args.record.display().to_string())?;

    let refuse = |why: &str| Err(Error::Setup(why.to_owned()).into());
    if args.agent.starts_with("files:") {
        return refuse("a files: program can only play a game from its start");
    }
    args.sandbox.check_are_used([&args.agent].into_iter())?;
    let mut builder = AgentBuilder::new(args.sandbox);
    let mut table = Table::new(&record.game);
    table.turn_ms = args.turn_ms.or(record.limits.turn_cap());
    let player = builder.player(&args.agent, catalog, &table, Environment::default())?;
    if args.nodes.is_some() && player.is_external() {
        return refuse(
            "only built-in agents count positions; give a program --turn-ms, not --nodes",
        );
    }
    crate::signals::exit_on_first().context("cannot watch for Ctrl-C")?;
    let mut analysis = None;
    let Answer { reply, took, allowed } =
        ask(&player, &sent, args.turn_ms, args.nodes, &mut |notice| match notice {
            Notice::Analysis(text) => analysis = Some(text.to_owned()),
            Notice::Warning(text) => note(&format!("warning: {text}")),
            _ => {}
        })?;
    let choice = reply.choice().cloned().unwrap_or_default();
    let choice = game
        .check(seat, choice.clone())
        .with_context(|| format!("the agent's move {choice} would forfeit"))?;
    let think_ms = took.as_micros() as f64 / 1000.0;
    if took > allowed {
        note(&format!(
            "warning: this answer would be too late; the turn allows {} ms, including the grace period",
            allowed.as_millis()
        ));
    }
    if args.json {
        let answer = json!({"seat": seat, "move": choice, "info": reply.info(), "think_ms": think_ms, "played": played});
        return print(to_json(&answer)?);
    }
    let name = printable(player.name());
    print(format_args!("{name} plays {}, in {think_ms:.1} ms", game.describe_move(&choice)))?;
    if let Some(reasons) = analysis.or(reply.info().map(ToString::to_string)) {
        print(reasons)?;
    }
    print(in_the_match)
}
