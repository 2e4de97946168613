//! Drives one referee: carries reports to it, and its effects to the seats, the feed and the store.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use serde_json::json;
use smallvec::{SmallVec, smallvec};
use tokio::sync::mpsc::{self, error::TrySendError};
use tokio::time::{Instant, sleep_until};
use tracing::{Instrument, Span, debug, error, info};
use turnstone_games::Seat;
use turnstone_protocol::names::BOT_PREFIX;
use turnstone_protocol::{Code, Effect, End, Input, Mistake, Plan, Record, Referee, ServerMessage};

use crate::feed::Publisher;
use crate::hub::Hub;
use crate::mail::{Lease, Mail, Mailbox, Order, Orders, Report};
use crate::store::Write;
use crate::tournaments::Booking;

/// Plays a match to its end. If that panics or fails, only this match is lost, and by nobody's fault.
pub(crate) async fn supervise(
    hub: Arc<Hub>,
    plan: Plan,
    seats: Vec<Mailbox>,
    booking: Option<Booking>,
) {
    info!(game = plan.terms.game, players = ?plan.names(), "match begins");
    let (reports, inbox) = mpsc::channel(64);
    for (seat, mailbox) in Seat::all(seats.len()).zip(&seats) {
        // If the session has gone, the lease is dropped, and that tells the referee.
        let _ = mailbox.send(Mail::Seated(Lease::new(seat, reports.clone()))).await;
    }
    let booking = booking.map(Arc::new);
    let play = play(
        Arc::clone(&hub),
        plan.clone(),
        seats.clone(),
        inbox,
        booking.clone(),
        Span::current(),
    );
    let played = hub.tasks.spawn(play).await;
    let ended = |mut end: End, seat| {
        end.replay = hub
            .web_url
            .get()
            .filter(|_| !end.void)
            .map(|url| format!("{url}/matches/{}", plan.match_id));
        if plan.own_names.is_some() {
            end.results
                .iter_mut()
                .zip(plan.names_for(seat))
                .for_each(|(result, name)| result.name = name);
        }
        Mail::Ended(ServerMessage::End(end).line())
    };
    match played.unwrap_or_else(|panic| Err(panic.to_string())) {
        Ok(Some(record)) => {
            for (seat, mailbox) in Seat::all(seats.len()).zip(&seats) {
                let _ = mailbox.send(ended(record.end(seat), seat)).await;
            }
        }
        Ok(None) => info!("match is void, as the server is stopping"),
        Err(why) => {
            hub.census.void.fetch_add(1, Relaxed);
            error!(why, "match is void, as the server failed");
            let apology = Mistake::new(
                Code::Internal,
                "the server failed, so this match is void; it is not your fault",
            );
            if let Some(booking) = booking {
                booking.cancel().await;
            }
            for (seat, mailbox) in Seat::all(seats.len()).zip(&seats) {
                let _ =
                    mailbox.send(Mail::Orders(smallvec![Order::Send(apology.line(false))])).await;
                let _ = mailbox.send(ended(End::void(&plan.match_id, &plan.names()), seat)).await;
            }
        }
    }
}

struct Table<'a> {
    hub: &'a Hub,
    /// It is entered only to log, as entering it at every wake-up costs as much as the rules do.
    span: Span,
    referee: Referee,
    /// When the latest answer was read, and the request that it led to, until that is written.
    relay: Option<(Instant, Seat, u64)>,
    began: Instant,
    seats: Vec<Mailbox>,
    feed: Publisher<'a>,
    record: Option<Record>,
}

/// Gives the record once it is kept, or `None` if the server stops first.
async fn play(
    hub: Arc<Hub>,
    plan: Plan,
    seats: Vec<Mailbox>,
    mut inbox: mpsc::Receiver<(Seat, Report)>,
    booking: Option<Arc<Booking>>,
    span: Span,
) -> Result<Option<Record>, String> {
    let feed = hub.feeds.open(&plan);
    hub.services.audience.iter().for_each(|audience| audience.opened(feed.feed.clone()));
    let (referee, effects) = Referee::begin(plan).map_err(|error| error.message)?;
    let mut table = Table {
        hub: &hub,
        span: span.clone(),
        referee,
        relay: None,
        began: Instant::now(),
        seats,
        feed,
        record: None,
    };
    table.carry_out(effects).await;
    let (mut stop, mut timer) = (pin!(hub.stop.wait()), pin!(sleep_until(table.began)));
    let record = loop {
        if let Some(record) = table.record.take() {
            break record;
        }
        // Each turn's deadline is later than the last, and it is cheaper to let the timer fire early than to move it.
        let deadline = table.referee.deadline().map(|after| table.began + after);
        if let Some(deadline) = deadline.filter(|&at| timer.is_elapsed() || at < timer.deadline()) {
            timer.as_mut().reset(deadline);
        }
        tokio::select! {
            biased;
            () = &mut stop => return Ok(None),
            () = &mut timer, if deadline.is_some() => {
                let effects = table.referee.tick(table.began.elapsed());
                table.carry_out(effects).await;
            }
            Some((seat, report)) = inbox.recv() => table.hear(seat, report).await?,
        }
    };
    // What was already on its way still gets its answer.
    inbox.close();
    while let Some((seat, report)) = inbox.recv().await {
        table.hear(seat, report).await?;
    }
    if !keep(&hub, &record, booking.as_deref()).instrument(span).await {
        return Ok(None);
    }
    let end = json!({"type": "end", "match": record.match_id, "winners": record.winners, "results": record.results});
    table.feed.publish(vec![end.to_string().into()]);
    Ok(Some(record))
}

/// Says whether the result stands.
async fn keep(hub: &Hub, record: &Record, booking: Option<&Booking>) -> bool {
    hub.census.count(record);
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

impl Table<'_> {
    async fn hear(&mut self, seat: Seat, report: Report) -> Result<(), String> {
        let effects = match report {
            Report::Input(input) => {
                if let Input::Written(id) = input
                    && let Some((since, ..)) =
                        self.relay.take_if(|relay| (relay.1, relay.2) == (seat, id))
                {
                    self.hub.census.latency.add(since.elapsed());
                }
                self.referee.hear(self.began.elapsed(), seat, input)
            }
            Report::Answer(reply, at) => {
                let effects = self.referee.hear(self.began.elapsed(), seat, Input::Reply(reply));
                // A house bot's wait for a thread is no delay to anyone's clock.
                let is_agent =
                    |seat: Seat| !self.feed.feed.bill.players[seat.index()].starts_with(BOT_PREFIX);
                self.relay = effects.iter().find_map(|effect| match *effect {
                    Effect::Ask(next, id, _) if is_agent(next) => Some((at, next, id)),
                    _ => None,
                });
                effects
            }
            Report::Echo(line) => vec![Effect::Send(seat, line)],
            Report::Broke(why) => return Err(format!("the house bot in seat {seat} broke: {why}")),
        };
        self.carry_out(effects).await;
        Ok(())
    }

    async fn carry_out(&mut self, effects: Vec<Effect>) {
        if effects.is_empty() {
            return;
        }
        let mut orders: SmallVec<[Orders; 8]> = self.seats.iter().map(|_| Orders::new()).collect();
        let mut public = Vec::new();
        for effect in effects {
            match effect {
                Effect::Send(seat, line) => orders[seat.index()].push(Order::Send(line)),
                Effect::Ask(seat, id, line) => orders[seat.index()].push(Order::Ask(id, line)),
                Effect::Drain(seat) => orders[seat.index()].push(Order::Drain),
                Effect::Expired(seat, id) => orders[seat.index()].push(Order::Expired(id)),
                Effect::Publish(line) => {
                    debug!(parent: &self.span, line = %line);
                    public.push(line);
                }
                Effect::Finished(record) => self.record = Some(*record),
                _ => {}
            }
        }
        if !public.is_empty() {
            self.feed.publish(public);
        }
        for (mailbox, orders) in
            self.seats.iter().zip(orders).filter(|(_, orders)| !orders.is_empty())
        {
            // There is nearly always room, and asking first is much the cheaper.
            if let Err(TrySendError::Full(mail)) = mailbox.try_send(Mail::Orders(orders)) {
                let _ = mailbox.send(mail).await;
            }
        }
    }
}
