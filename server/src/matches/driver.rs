//! Drives one referee: carries the seats' reports to it, and its effects to the seats and the feed.

use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::task::{Context, Poll, Wake, Waker};

use futures_util::FutureExt;
use futures_util::task::AtomicWaker;
use serde_json::Value;
use tokio::task::{JoinHandle, spawn_blocking};
use tokio::time::Instant;
use tracing::{Span, debug};
use turnstone_games::program::Session;
use turnstone_games::{ParamError, RuleError};
use turnstone_protocol::{Effect, Games, Input, Line, Plan, Record, Referee, Seat};

use super::MatchKind;
use super::feed::Publisher;
use super::seat::{AgentLink, BotError, SeatIo};
use crate::runtime::{LatencyRecorder, LazyTimer};

/// Why a match is void.
#[derive(Debug, thiserror::Error)]
pub(super) enum MatchError {
    #[error("{}", .0.message)]
    BadPlan(ParamError),
    #[error("the house bot in seat {0} failed: {1}")]
    Bot(Seat, BotError),
    #[error("the game's rules failed: {0}")]
    Rules(#[from] RuleError),
    #[error("it panicked")]
    Panicked,
}

/// How play has stopped.
pub(super) enum Ending {
    Finished(Box<Record>),
    /// Only house bots are left, and the game is not over.
    Abandoned,
}

/// What a seat may have to do before the task sleeps.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Due {
    Idle,
    /// The seat has only been sent lines. Whatever else it waits for will still wake it.
    Write,
    Anything,
}

/// A request that an agent's reply has led to, and that has yet to be written.
struct Relay {
    reply_read_at: Instant,
    seat: Seat,
    id: u64,
}

pub(super) struct MatchDriver<'a> {
    seats: &'a mut [SeatIo],
    feed: &'a Publisher<'a>,
    latency: LatencyRecorder<'a>,
    span: &'a Span,
    referee: Referee,
    /// If the rules are a program, its process. That goes to a thread for each step, so that the
    /// seats are served meanwhile, and no other match waits.
    rules: Option<Session>,
    applying: Option<JoinHandle<(Session, Result<Value, RuleError>)>>,
    began: Instant,
    timer: LazyTimer,
    wakers: SeatWakers,
    due: Vec<Due>,
    /// The latency that is being measured.
    relay: Option<Relay>,
    /// Lines on their way to the feed.
    public: Vec<Line>,
    kind: MatchKind,
    links: Vec<AgentLink>,
    ending: Option<Ending>,
}

impl<'a> MatchDriver<'a> {
    pub(super) fn new(
        games: &Games,
        (plan, rules): (Plan, Option<Session>),
        kind: MatchKind,
        seats: &'a mut [SeatIo],
        feed: &'a Publisher<'a>,
        latency: LatencyRecorder<'a>,
        span: &'a Span,
    ) -> Result<Self, MatchError> {
        let (referee, effects) = Referee::begin(games, plan).map_err(MatchError::BadPlan)?;
        let mut driver = Self {
            wakers: SeatWakers::new(seats.len()),
            due: vec![Due::Anything; seats.len()],
            kind,
            links: seats.iter().map(AgentLink::of).collect(),
            seats,
            feed,
            latency,
            span,
            referee,
            rules,
            applying: None,
            began: Instant::now(),
            timer: LazyTimer::new(),
            relay: None,
            public: Vec::new(),
            ending: None,
        };
        driver.apply_effects(effects);
        for seat in Seat::all(driver.seats.len()) {
            driver.take_reports(seat);
        }
        Ok(driver)
    }

    /// Serves the seats until play stops, or a house bot or the rules break. Cancel safe.
    pub(super) async fn play(&mut self) -> Result<Ending, MatchError> {
        poll_fn(|cx| {
            for seat in self.wakers.take_woken(cx) {
                self.due[seat.index()] = Due::Anything;
            }
            // The timer is polled first too, or a seat that never stops sending could use up the
            // task's share of the runtime each time, and so hold off its own timeout.
            self.poll_timer(cx);
            while self.poll_rules(cx)? || self.is_any_due() {
                self.serve_seats()?;
                self.poll_timer(cx);
            }
            self.ending.take().map_or(Poll::Pending, |ending| Poll::Ready(Ok(ending)))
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

    /// Gives the referee the rules' answer, and says whether one had come.
    fn poll_rules(&mut self, cx: &mut Context<'_>) -> Result<bool, MatchError> {
        let Some(Poll::Ready(done)) = self.applying.as_mut().map(|step| step.poll_unpin(cx)) else {
            return Ok(false);
        };
        self.applying = None;
        let (rules, snapshot) = done.map_err(|_| MatchError::Panicked)?;
        self.rules = Some(rules);
        let effects = self.referee.learn(self.began.elapsed(), snapshot?)?;
        self.apply_effects(effects);
        Ok(true)
    }

    fn is_any_due(&self) -> bool {
        self.due.iter().any(|&due| due != Due::Idle)
    }

    /// Gives the seats a step each in turn, so that a busy one keeps no other waiting.
    fn serve_seats(&mut self) -> Result<(), MatchError> {
        while self.is_any_due() {
            for seat in Seat::all(self.seats.len()) {
                let io = &mut self.seats[seat.index()];
                let cx = &mut self.wakers.context(seat);
                let step = match std::mem::replace(&mut self.due[seat.index()], Due::Idle) {
                    Due::Idle => continue,
                    Due::Write if io.flush(cx) => continue,
                    _ => io.poll_step(cx),
                };
                if step.map_err(|error| MatchError::Bot(seat, error))?.is_ready() {
                    self.due[seat.index()] = Due::Anything;
                    self.take_reports(seat);
                }
            }
        }
        Ok(())
    }

    /// Gives a seat's reports to the referee.
    /// Each report has its effects before the next is taken, so answers come in the order of the lines.
    fn take_reports(&mut self, seat: Seat) {
        while let Some(input) = self.seats[seat.index()].next_report() {
            let now = Instant::now();
            if let Input::Written(id) = input
                && let Some(relay) =
                    self.relay.take_if(|relay| relay.seat == seat && relay.id == id)
            {
                self.latency.record(now - relay.reply_read_at);
            }
            self.links[seat.index()].note(&input);
            let is_reply = matches!(input, Input::Reply(_));
            let effects = self.referee.hear(now - self.began, seat, input);
            // Latency is measured only between agents: a house bot's wait for a thread costs nobody time.
            let is_agent = |seat: Seat| self.seats[seat.index()].is_agent();
            if is_reply && is_agent(seat) {
                self.relay = effects.iter().find_map(|effect| match *effect {
                    Effect::Ask(next, id, _) if is_agent(next) => {
                        Some(Relay { reply_read_at: now, seat: next, id })
                    }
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
                Effect::Ask(seat, id, line) => self.ask(seat, id, line),
                Effect::Drain(seat) => self.mark_due(seat, Due::Anything).drain(),
                Effect::Expired(seat, id) => self.mark_due(seat, Due::Anything).expire(id),
                Effect::Apply(index) => {
                    let mut rules = self.rules.take().expect("only a program is asked");
                    self.applying = Some(spawn_blocking(move || {
                        let snapshot = rules.apply(index);
                        (rules, snapshot)
                    }));
                }
                Effect::Publish(line) => {
                    debug!(parent: self.span, line = %line);
                    self.public.push(line);
                }
                Effect::Finished(record) => self.ending = Some(Ending::Finished(record)),
            }
        }
        if !self.public.is_empty() {
            self.feed.publish(self.public.drain(..));
        }
    }

    /// A match is abandoned only when a bot would have to move for nobody. By then the last agent's
    /// forfeit has taken effect, so a game that it decides has had its true result.
    fn ask(&mut self, seat: Seat, id: u64, line: Line) {
        // A tournament's match and the demo's are wanted whoever is there.
        let attendance = match self.kind {
            MatchKind::Practice => self.links.iter().copied().max().unwrap_or(AgentLink::Gone),
            MatchKind::Tournament | MatchKind::Demo => AgentLink::Connected,
        };
        if attendance == AgentLink::Gone && matches!(self.seats[seat.index()], SeatIo::Bot(_)) {
            self.ending = Some(Ending::Abandoned);
        } else {
            self.mark_due(seat, Due::Anything).ask(id, line, attendance);
        }
    }

    fn mark_due(&mut self, seat: Seat, due: Due) -> &mut SeatIo {
        self.due[seat.index()] = self.due[seat.index()].max(due);
        &mut self.seats[seat.index()]
    }
}

/// A waker for each seat, so that a match's task polls only the seat that woke it.
struct SeatWakers {
    shared: Arc<WokenSeats>,
    wakers: Vec<Waker>,
}

struct WokenSeats {
    task: AtomicWaker,
    is_woken: Vec<AtomicBool>,
}

struct SeatWaker {
    shared: Arc<WokenSeats>,
    seat: Seat,
}

impl Wake for SeatWaker {
    fn wake(self: Arc<Self>) {
        let Self { shared, seat } = &*self;
        shared.is_woken[seat.index()].store(true, SeqCst);
        shared.task.wake();
    }
}

impl SeatWakers {
    pub(super) fn new(seats: usize) -> Self {
        let is_woken = (0..seats).map(|_| AtomicBool::new(false)).collect();
        let shared = Arc::new(WokenSeats { task: AtomicWaker::new(), is_woken });
        let wakers = Seat::all(seats)
            .map(|seat| Arc::new(SeatWaker { shared: Arc::clone(&shared), seat }).into());
        Self { wakers: wakers.collect(), shared }
    }

    /// The context to poll this seat with.
    fn context(&self, seat: Seat) -> Context<'_> {
        Context::from_waker(&self.wakers[seat.index()])
    }

    /// The seats that have been woken since the last call. The next wake-up wakes the task of `cx`.
    fn take_woken(&self, cx: &Context<'_>) -> impl Iterator<Item = Seat> {
        self.shared.task.register(cx.waker());
        Seat::all(self.wakers.len())
            .filter(|seat| self.shared.is_woken[seat.index()].swap(false, SeqCst))
    }
}
