//! `turnstone review`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::value_parser;
use serde_json::json;
use turnstone_agents::{Catalog, Review};
use turnstone_protocol::{Games, Step, printable};
use turnstone_sdk::{Record, Seat};

use crate::output::{print, to_json};
use crate::records::Source;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The match record: a file, the URL of a replay, or a folder (its newest record is used)
    record: PathBuf,
    /// Review only this seat, counting from 0 [default: every seat]
    #[arg(long, value_name = "N")]
    seat: Option<u8>,
    /// How long to analyze each move, in milliseconds
    #[arg(long, value_name = "MS", default_value_t = 200, value_parser = value_parser!(u64).range(1..=3_600_000))]
    time_ms: u64,
    /// The rules file, if the game has one. A record contains only the file's hash
    #[arg(long, value_name = "FILE")]
    game: Option<String>,
    /// Run the game's rules file without a sandbox. It then runs as you, and can read and change
    /// all your files
    #[arg(long, requires = "game")]
    no_sandbox: bool,
    #[command(flatten)]
    source: Source,
    /// Print the review as JSON, with the value of every legal move
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: &Args, catalog: &Catalog) -> Result<()> {
    let catalog = &mut catalog.clone();
    crate::agents::add_rules(catalog, args.game.as_slice(), "".as_ref(), !args.no_sandbox)?;
    let record = args.source.read(&args.record)?;
    let file = || args.record.display().to_string();
    // Until this has passed, `players` says nothing of the seats.
    record.check(catalog.games()).with_context(file)?;
    let seats =
        args.seat.map_or(0..record.players.len(), |seat| seat.into()..usize::from(seat) + 1);
    let mut reviews = Vec::new();
    for seat in seats.map(Seat::new) {
        let think = Duration::from_millis(args.time_ms);
        let review = match args.json {
            true => catalog.review_every_move(&record, seat, think),
            false => catalog.review(&record, seat, think, Duration::MAX),
        };
        let review = review.with_context(file)?;
        if args.json {
            reviews.push(review);
            continue;
        }
        print(&review)?;
        if let Some(cause) = other_cause_of_loss(&record, &review, catalog.games())? {
            print(cause)?;
        }
    }
    if args.json { print(to_json(&json!({"seats": reviews}))?) } else { Ok(()) }
}

/// Explains a loss that no marked mistake explains.
fn other_cause_of_loss(record: &Record, review: &Review, games: &Games) -> Result<Option<String>> {
    let result = &record.results[review.seat.index()];
    if let Some(fault) = result.fault {
        let mut when = String::new();
        record.for_each_turn(games, |turn| {
            if turn.seat == review.seat && !matches!(turn.step, Step::Move { .. }) {
                when = format!(" on turn {}", turn.number);
            }
        })?;
        let detail = printable(result.detail.as_deref().unwrap_or("no detail"));
        return Ok(Some(format!("  This seat lost by a forfeit{when}. {fault}: {detail}")));
    }
    let has_no_mistake =
        !review.moves.is_empty() && review.moves.iter().all(|remark| !remark.is_mistake);
    Ok((result.score == 0.0 && has_no_mistake).then(|| {
        "  This seat lost, but it made no mistake: on each turn, its move was within 10 percentage\n  \
         points of the best move. The cause may be several small errors, bad luck or an opponent's\n  \
         good move. To look harder for a mistake, give `review` a larger --time-ms, such as 2000."
            .to_owned()
    }))
}

#[test]
fn a_record_that_names_nobody_is_refused() {
    let mut record = Record::parse(include_str!("../../tests/fixtures/record-1-ttt.json")).unwrap();
    record.players.clear();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, record.to_json()).unwrap();
    let error = run(
        &Args {
            record: file.path().into(),
            seat: None,
            time_ms: 1,
            source: Source::default(),
            json: false,
            game: None,
            no_sandbox: false,
        },
        &Catalog::built_in(),
    );
    assert!(format!("{:#}", error.unwrap_err()).contains("there are 0 players"));
}
