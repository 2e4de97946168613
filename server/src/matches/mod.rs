//! A match from its seating to its `end`.
//!
//! A match is one task. Its agents' sessions move into that task, so a move is read, judged and
//! written to every seat in one wake-up. `driver` drives the referee, `io` and `bot` are what
//! it sees of a seat, and `bells` tells it which seat has woken it.

mod bot;
mod driver;
mod seat;
mod wakers;

use std::future::pending;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use futures_util::FutureExt;
use futures_util::future::join_all;
use serde::Serialize;
use tracing::{Instrument, Span, error, info, info_span};
use turnstone_protocol::{Code, End, Line, Mistake, Plan, Record, Seat, SeatResult, ServerMessage};

pub(crate) use self::bot::{HouseBot, MatchKind};
use self::driver::MatchDriver;
pub(crate) use self::seat::PendingSeat;
use self::seat::SeatIo;
use crate::hub::Hub;
use crate::store::Write;
use crate::tournaments::FixtureHandle;

/// Plays a match to its end. If that panics or fails, only this match is lost, and by nobody's fault.
pub(crate) async fn run(
    hub: Arc<Hub>,
    plan: Plan,
    called: Vec<PendingSeat>,
    booking: Option<FixtureHandle>,
) {
    // It is entered only to log, as entering it at every wake-up costs as much as the rules do.
    let span = info_span!(parent: None, "match", id = plan.match_id, lobby = plan.lobby);
    info!(parent: &span, game = plan.terms.game, players = ?plan.names(), "match begins");
    let mut seats = join_all(called.into_iter().map(PendingSeat::arrive)).await;
    let play = play(&hub, plan.clone(), &mut seats, booking.as_ref(), &span);
    let played = AssertUnwindSafe(play).catch_unwind().await;
    let seated = Seat::all(seats.len()).zip(seats);
    match played.unwrap_or_else(|_| Err("it panicked".to_owned())) {
        Ok(Some(record)) => {
            seated.for_each(|(seat, io)| io.release(Some(end(&hub, &plan, seat, record.end(seat)))))
        }
        Ok(None) => {
            info!(parent: &span, "match is void, as the server is stopping");
            seated.for_each(|(_, io)| io.release(None));
        }
        Err(why) => {
            hub.metrics.void.fetch_add(1, Relaxed);
            error!(parent: &span, why, "match is void, as the server failed");
            if let Some(booking) = booking {
                booking.cancel().await;
            }
            let apology = "the server failed, so this match is void; it is not your fault";
            for (seat, mut io) in seated {
                io.send(Mistake::new(Code::Internal, apology).line(false));
                io.release(Some(end(&hub, &plan, seat, End::void(&plan.match_id, &plan.names()))));
            }
        }
    }
}

/// Gives the record once it is kept, or `None` if the server stops first.
async fn play(
    hub: &Hub,
    plan: Plan,
    seats: &mut [SeatIo],
    booking: Option<&FixtureHandle>,
    span: &Span,
) -> Result<Option<Record>, String> {
    let feed = hub.feeds.open(&plan);
    hub.services.feed_observer.iter().for_each(|feed_observer| feed_observer.opened(feed.reader()));
    let mut driver = MatchDriver::new(hub, plan, seats, &feed, span)?;
    let record = tokio::select! {
        biased;
        () = hub.stop.wait() => return Ok(None),
        record = driver.play() => record?,
    };
    // The store may take long, and the seats are served meanwhile. Nothing there can undo the result.
    let serve = AssertUnwindSafe(driver.play()).catch_unwind().then(|_| pending());
    let is_kept = tokio::select! {
        biased;
        never = serve => never,
        is_kept = keep(hub, &record, booking).instrument(span.clone()) => is_kept,
    };
    if is_kept {
        feed.publish([public_end(&record)]);
    }
    Ok(is_kept.then_some(record))
}

/// Says whether the result stands.
async fn keep(hub: &Hub, record: &Record, booking: Option<&FixtureHandle>) -> bool {
    hub.metrics.count(record);
    for result in record.results.iter().filter(|result| result.fault.is_some()) {
        info!(%result, "fault");
    }
    info!(winners = ?record.winners.iter().map(|seat| seat.index()).collect::<Vec<_>>(), "match ends");
    if let Some(booking) = booking {
        return booking.settle(hub, record).await;
    }
    if let Err(error) = hub.services.store.write(Write::record(record, &[])).await {
        error!(%error, record = %record.to_json(), "cannot keep the record, so here it is");
    }
    true
}

/// A seat's `end`, with the link to the replay, and with the names that this seat may know.
fn end(hub: &Hub, plan: &Plan, seat: Seat, mut end: End) -> Line {
    let url = hub.web_url.get().filter(|_| !end.void);
    end.replay = url.map(|url| format!("{url}/matches/{}", plan.match_id));
    if plan.own_names.is_some() {
        for (result, name) in end.results.iter_mut().zip(plan.names_for(seat)) {
            result.name = name;
        }
    }
    ServerMessage::End(end).line()
}

fn public_end(record: &Record) -> Line {
    #[derive(Serialize)]
    #[serde(tag = "type", rename = "end")]
    struct PublicEnd<'a> {
        r#match: &'a str,
        winners: &'a [Seat],
        results: &'a [SeatResult],
    }
    let Record { match_id, winners, results, .. } = record;
    let end = PublicEnd { r#match: match_id, winners, results };
    serde_json::to_string(&end).expect("results have only string keys").into()
}
