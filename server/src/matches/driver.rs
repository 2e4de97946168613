//! Drives one referee: carries the seats' reports to it, and its effects to the seats and the feed.

use std::future::poll_fn;
use std::task::{Context, Poll};

use tokio::time::Instant;
use tracing::{Span, debug};
use turnstone_protocol::{Effect, Input, Line, Plan, Record, Referee, Seat};

use super::seat::SeatIo;
use super::wakers::SeatWakers;
use crate::feed::Publisher;
use crate::hub::Hub;
use crate::timer::LazyTimer;

/// What a seat may have to do before the task sleeps.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Due {
    Idle,
    /// It has only been sent lines. Whatever else it waits for will still ring its bell.
    Write,
    Anything,
}

pub(super) struct MatchDriver<'a> {
    hub: &'a Hub,
    seats: &'a mut [SeatIo],
    feed: &'a Publisher<'a>,
    span: &'a Span,
    referee: Referee,
    began: Instant,
    timer: LazyTimer,
    wakers: SeatWakers,
    due: Vec<Due>,
    /// When the latest answer was read, and the request that it led to, until that is written.
    relay: Option<(Instant, Seat, u64)>,
    /// Lines on their way to the feed.
    public: Vec<Line>,
    record: Option<Record>,
}

impl<'a> MatchDriver<'a> {
    pub(super) fn new(
        hub: &'a Hub,
        plan: Plan,
        seats: &'a mut [SeatIo],
        feed: &'a Publisher<'a>,
        span: &'a Span,
    ) -> Result<Self, String> {
        let (referee, effects) = Referee::begin(plan).map_err(|error| error.message)?;
        let mut driver = Self {
            wakers: SeatWakers::new(seats.len()),
            due: vec![Due::Anything; seats.len()],
            hub,
            seats,
            feed,
            span,
            referee,
            began: Instant::now(),
            timer: LazyTimer::new(),
            relay: None,
            public: Vec::new(),
            record: None,
        };
        driver.apply_effects(effects);
        Seat::all(driver.seats.len()).for_each(|seat| driver.take_reports(seat));
        Ok(driver)
    }

    /// Serves the seats until the match has a record, or a house bot breaks. Cancel safe.
    pub(super) async fn play(&mut self) -> Result<Record, String> {
        poll_fn(|cx| {
            self.wakers.take_woken(cx).for_each(|seat| self.due[seat.index()] = Due::Anything);
            // The clock is minded first too, or a seat that never stops sending could use up the
            // task's share of the runtime each time, and so hold off its own timeout.
            self.poll_timer(cx);
            while self.is_any_due() {
                self.serve_seats()?;
                self.poll_timer(cx);
            }
            self.record.take().map_or(Poll::Pending, |record| Poll::Ready(Ok(record)))
        })
        .await
    }

    fn poll_timer(&mut self, cx: &mut Context<'_>) {
        while let Some(after) = self.referee.deadline()
            && self.timer.poll(cx, self.began + after).is_ready()
        {
            let effects = self.referee.tick(self.began.elapsed());
            self.apply_effects(effects);
        }
    }

    fn is_any_due(&self) -> bool {
        self.due.iter().any(|&due| due != Due::Idle)
    }

    /// Gives the seats a step each in turn, so that a busy one keeps no other waiting.
    fn serve_seats(&mut self) -> Result<(), String> {
        while self.is_any_due() {
            for seat in Seat::all(self.seats.len()) {
                let (io, cx) = (&mut self.seats[seat.index()], &mut self.wakers.context(seat));
                let step = match std::mem::replace(&mut self.due[seat.index()], Due::Idle) {
                    Due::Idle => continue,
                    Due::Write if io.flush(cx) => continue,
                    _ => io.poll_step(cx),
                };
                if step
                    .map_err(|why| format!("the house bot in seat {seat} broke: {why}"))?
                    .is_ready()
                {
                    self.due[seat.index()] = Due::Anything;
                    self.take_reports(seat);
                }
            }
        }
        Ok(())
    }

    /// Each report has its effects before the next is taken, so answers come in the order of the lines.
    fn take_reports(&mut self, seat: Seat) {
        while let Some(input) = self.seats[seat.index()].next_report() {
            let now = Instant::now();
            if let Input::Written(id) = input
                && let Some((since, ..)) = self.relay.take_if(|to| (to.1, to.2) == (seat, id))
            {
                self.hub.metrics.latency.add(now - since);
            }
            let is_reply = matches!(input, Input::Reply(_));
            let effects = self.referee.hear(now - self.began, seat, input);
            // A house bot's wait for a thread is no delay to anyone's clock.
            let is_agent = |seat: Seat| self.seats[seat.index()].is_agent();
            if is_reply && is_agent(seat) {
                self.relay = effects.iter().find_map(|effect| match *effect {
                    Effect::Ask(next, id, _) if is_agent(next) => Some((now, next, id)),
                    _ => None,
                });
            }
            self.apply_effects(effects);
        }
    }

    fn apply_effects(&mut self, effects: Vec<Effect>) {
        for effect in effects {
            match effect {
                Effect::Send(seat, line) => self.mark_due(seat, Due::Write).send(line),
                Effect::Ask(seat, id, line) => self.mark_due(seat, Due::Anything).ask(id, line),
                Effect::Drain(seat) => self.mark_due(seat, Due::Anything).drain(),
                Effect::Expired(seat, id) => self.mark_due(seat, Due::Anything).expire(id),
                Effect::Publish(line) => {
                    debug!(parent: self.span, line = %line);
                    self.public.push(line);
                }
                Effect::Finished(record) => self.record = Some(*record),
                _ => {}
            }
        }
        if !self.public.is_empty() {
            self.feed.publish(self.public.drain(..));
        }
    }

    fn mark_due(&mut self, seat: Seat, due: Due) -> &mut SeatIo {
        self.due[seat.index()] = self.due[seat.index()].max(due);
        &mut self.seats[seat.index()]
    }
}
