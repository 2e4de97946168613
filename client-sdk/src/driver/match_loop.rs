//! The one loop that plays a match in this process: a referee, and a driver for each seat.
//!
//! Where seats share one core, one is asked at a time, and the others are frozen meanwhile.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::{Duration, Instant};

use turnstone_games::RuleError;
use turnstone_games::program::Session;
use turnstone_protocol::{
    Effect, Games, Input, Line, Plan, Record, Referee, Reply, Seat, ServerMessage,
};

use super::{DriverOutput, SeatDriver, WakeFn};
use crate::clock::{HostClock, LONGEST_SLEEP, Stopwatch};
use crate::error::Error;
use crate::notice::Notice;

/// Whether the referee holds the seats to the match's time limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RefereeClock {
    /// A seat that is late forfeits, as on a server. Time in which this process stalls is not counted.
    Running,
    /// No seat is ever late. A driver that wants a limit keeps its own.
    Stopped,
    /// As with `Stopped`, but the record says how long each move took. A move that comes after a
    /// clock for the whole game has run out is late.
    Measuring,
}

/// Carries messages between a referee and its seats' drivers, and sleeps while none has work.
pub struct MatchLoop {
    clock: RefereeClock,
    wake: SyncSender<()>,
    woken: Receiver<()>,
}

impl MatchLoop {
    /// A loop for one match.
    pub fn new(clock: RefereeClock) -> Self {
        let (wake, woken) = sync_channel(1);
        Self { clock, wake, woken }
    }

    /// What this match's drivers must call when they have output.
    pub fn waker(&self) -> WakeFn {
        let wake = self.wake.clone();
        Arc::new(move || {
            // If the channel is full, a wake-up is already on its way.
            let _ = wake.try_send(());
        })
    }

    /// Plays `plan` to its end, with `drivers` in seat order. `watch` is given each driver's
    /// notices, and each message that a driver has taken in.
    pub fn run<E: From<Error>>(
        self,
        games: &Games,
        mut plan: Plan,
        drivers: &mut [Box<dyn SeatDriver<E> + '_>],
        watch: &mut dyn FnMut(Seat, Notice<'_>),
    ) -> Result<Record, E> {
        let rules = plan.start_rules(games).map_err(Error::Rules)?;
        let shares_core = drivers.iter_mut().any(|driver| driver.freezable().is_some());
        // On a shared core a program could stall this thread, so there a stall alone excuses nothing.
        let clock = if shares_core { HostClock::default() } else { HostClock::without_stalls() };
        for driver in &mut *drivers {
            driver.use_clock(&clock);
        }
        // A driver that blocks looks like a stall, so what is only measured is wall time.
        let is_measuring = self.clock == RefereeClock::Measuring;
        let stopwatch = if is_measuring { HostClock::default().start() } else { clock.start() };
        let has_game_clock = plan.terms.limits.clock_ms > 0;
        plan.has_exact_time = true;
        let (referee, effects) =
            Referee::begin(games, plan).map_err(|error| Error::Setup(error.message))?;
        let mut running = RunningMatch {
            referee,
            rules,
            effects: effects.into(),
            to_drain: Vec::new(),
            drivers,
            watch,
            stopwatch: (self.clock != RefereeClock::Stopped).then_some(stopwatch),
            has_limits: self.clock == RefereeClock::Running,
            has_game_clock,
            shared_core: shares_core.then(SharedCore::new),
        };
        loop {
            if let Some(record) = running.carry_out_effects()? {
                return Ok(record);
            }
            running.hand_over_next_request()?;
            if running.to_drain.is_empty() {
                running.sleep(&self.woken);
            }
            running.poll_drivers()?;
            running.tick()?;
        }
    }
}

struct RunningMatch<'a, 'driver, E> {
    referee: Referee,
    /// The process of the rules, if they are a program.
    rules: Option<Session>,
    effects: VecDeque<Effect>,
    /// The seats for which the referee has asked whether a reply has come.
    to_drain: Vec<Seat>,
    drivers: &'a mut [Box<dyn SeatDriver<E> + 'driver>],
    watch: &'a mut dyn FnMut(Seat, Notice<'_>),
    /// `None` if the clock is stopped.
    stopwatch: Option<Stopwatch>,
    has_limits: bool,
    /// Whether each seat has a clock for the whole game, on which every moment of a turn counts.
    has_game_clock: bool,
    shared_core: Option<SharedCore>,
}

impl<E: From<Error>> RunningMatch<'_, '_, E> {
    fn now(&self) -> Duration {
        match (&self.stopwatch, &self.shared_core) {
            (None, _) => Duration::ZERO,
            (_, Some(core)) => core.now(),
            (Some(stopwatch), None) => stopwatch.elapsed(),
        }
    }

    fn tell_referee(&mut self, seat: Seat, input: Input) {
        self.effects.extend(self.referee.hear(self.now(), seat, input));
    }

    /// The seat that has the shared core, if it is one that can be frozen.
    fn asked_seat(&mut self) -> Option<&mut dyn Freezable> {
        let seat = self.shared_core.as_ref()?.asked_seat()?;
        self.drivers[seat.index()].freezable()
    }

    /// Does all that the referee has asked for. Gives the record if the match is over.
    fn carry_out_effects(&mut self) -> Result<Option<Record>, E> {
        while let Some(effect) = self.effects.pop_front() {
            match (effect, &mut self.shared_core) {
                (Effect::Send(seat, line), _) => deliver(self.drivers, seat, &line, self.watch)?,
                (Effect::Ask(seat, id, line), Some(core)) => core.enqueue(seat, id, line),
                (Effect::Ask(seat, id, line), None) => {
                    self.tell_referee(seat, Input::Written(id));
                    deliver(self.drivers, seat, &line, self.watch)?;
                    // A driver that blocks has its reply now, and must not pay for the next one's.
                    if self.has_game_clock {
                        self.poll_driver(seat)?;
                    }
                }
                (Effect::Drain(seat), _) => self.to_drain.push(seat),
                (Effect::Apply(index), _) => self.apply(index).map_err(Error::Rules)?,
                (Effect::Finished(record), _) => {
                    for (seat, driver) in Seat::all(self.drivers.len()).zip(&mut *self.drivers) {
                        driver.hear(&ServerMessage::End(record.end(seat)), Instant::now())?;
                    }
                    return Ok(Some(*record));
                }
                _ => {}
            }
        }
        Ok(None)
    }

    fn apply(&mut self, index: usize) -> Result<(), RuleError> {
        let snapshot = self.rules.as_mut().expect("only a program is asked").apply(index)?;
        self.effects.extend(self.referee.learn(self.now(), snapshot)?);
        Ok(())
    }

    /// On a shared core, asks the next seat if none is being asked.
    fn hand_over_next_request(&mut self) -> Result<(), E> {
        let next = self.shared_core.as_mut().and_then(|core| core.next_request(&self.referee));
        let Some((seat, id, line)) = next else { return Ok(()) };
        // The clock starts after the delivery, which may have to set up a sandbox.
        deliver(self.drivers, seat, &line, self.watch)?;
        self.tell_referee(seat, Input::Written(id));
        if let Some(seat) = self.asked_seat() {
            seat.thaw();
        }
        Ok(())
    }

    /// Returns at the next deadline or at a wake-up, whichever comes first.
    fn sleep(&mut self, woken: &Receiver<()>) {
        let due = self.referee.deadline().filter(|_| self.has_limits).unwrap_or(Duration::MAX);
        let left = due.saturating_sub(self.now());
        if let Some(seat) = self.asked_seat() {
            return seat.wait(left);
        }
        let drivers_due = self.drivers.iter().filter_map(|driver| driver.deadline()).min();
        let longest = left.min(LONGEST_SLEEP);
        let timeout = drivers_due
            .map_or(longest, |due| due.saturating_duration_since(Instant::now()).min(longest));
        let _ = woken.recv_timeout(timeout);
    }

    /// Gives the referee all that the drivers have.
    fn poll_drivers(&mut self) -> Result<(), E> {
        let to_drain = std::mem::take(&mut self.to_drain);
        for seat in Seat::all(self.drivers.len()) {
            self.poll_driver(seat)?;
            if to_drain.contains(&seat) {
                self.tell_referee(seat, Input::Drained);
            }
        }
        let finished = self.shared_core.as_mut().and_then(|core| core.take_finished(&self.referee));
        if let Some(seat) = finished.and_then(|seat| self.drivers[seat.index()].freezable()) {
            seat.freeze();
        }
        Ok(())
    }

    fn poll_driver(&mut self, seat: Seat) -> Result<(), E> {
        while let Some(output) =
            self.drivers[seat.index()].poll(&mut |notice| (self.watch)(seat, notice))?
        {
            if let (DriverOutput::Reply(Reply::Move { .. }), true, Some(core)) =
                (&output, self.has_game_clock, &mut self.shared_core)
                && let Some(seat) = self.drivers[seat.index()].freezable()
            {
                core.give_back(seat.time_lost_in_move());
            }
            self.tell_referee(seat, output.into());
        }
        Ok(())
    }

    fn tick(&mut self) -> Result<(), E> {
        if !self.has_limits {
            return Ok(());
        }
        let mut now = self.now();
        if self.referee.deadline().is_some_and(|due| due <= now)
            && let Some(seat) = self.asked_seat()
        {
            let taken = seat.time_taken_away()?;
            if let Some(core) = &mut self.shared_core {
                core.give_back(taken);
                now = core.now();
            }
        }
        self.effects.extend(self.referee.tick(now));
        Ok(())
    }
}

fn deliver<E: From<Error>>(
    drivers: &mut [Box<dyn SeatDriver<E> + '_>],
    seat: Seat,
    line: &str,
    watch: &mut dyn FnMut(Seat, Notice<'_>),
) -> Result<(), E> {
    let arrived = Instant::now();
    let message =
        ServerMessage::parse(line.as_bytes()).map_err(|error| Error::Garbled(error.to_string()))?;
    if let Some(message) = message {
        drivers[seat.index()].hear(&message, arrived)?;
        watch(seat, Notice::Heard(&message));
    }
    Ok(())
}

impl From<DriverOutput> for Input {
    fn from(output: DriverOutput) -> Self {
        match output {
            DriverOutput::Reply(reply) => Self::Reply(reply),
            DriverOutput::Mistake(mistake) => Self::Mistake(mistake),
            DriverOutput::Gone(why) => Self::Gone(why),
            DriverOutput::Left => Self::Left,
        }
    }
}

/// A seat whose program runs only while the seat is being asked.
pub trait Freezable {
    /// Lets the program run. Its clock has just started.
    fn thaw(&mut self);

    /// Stops the program. Its request has been answered, or has expired.
    fn freeze(&mut self);

    /// Sleeps until the seat may have output, or for `longest`.
    fn wait(&mut self, longest: Duration);

    /// Called when the seat's time is up: how much of it the host has taken away since the last
    /// call. The seat gets that back. An error says that the match is spoiled.
    fn time_taken_away(&mut self) -> Result<Duration, Error>;

    /// Called when the seat has moved, if it has a clock for the whole game: how much of the turn
    /// was the host's, and has yet to be given back.
    fn time_lost_in_move(&mut self) -> Duration;
}

/// The requests of a match whose seats share a core, and the clock that they are held to.
struct SharedCore {
    /// The requests that are yet to be handed over.
    queue: VecDeque<(Seat, u64, Line)>,
    /// The request whose clock is running.
    asked: Option<(Seat, u64)>,
    began: Instant,
    given_back: Duration,
}

impl SharedCore {
    fn new() -> Self {
        let began = Instant::now();
        Self { queue: VecDeque::new(), asked: None, began, given_back: Duration::ZERO }
    }

    /// The referee's time: the wall's, less what seats have been given back.
    fn now(&self) -> Duration {
        self.began.elapsed().saturating_sub(self.given_back)
    }

    fn give_back(&mut self, time: Duration) {
        self.given_back += time;
    }

    fn enqueue(&mut self, seat: Seat, id: u64, line: Line) {
        self.queue.push_back((seat, id, line));
    }

    fn asked_seat(&self) -> Option<Seat> {
        self.asked.map(|(seat, _)| seat)
    }

    /// The next request to hand over, if no seat is being asked.
    fn next_request(&mut self, referee: &Referee) -> Option<(Seat, u64, Line)> {
        if self.asked.is_some() {
            return None;
        }
        self.queue.retain(|&(seat, id, _)| referee.awaits(seat, id));
        let (seat, id, line) = self.queue.pop_front()?;
        self.asked = Some((seat, id));
        Some((seat, id, line))
    }

    /// The seat that was being asked, if its request has just closed.
    fn take_finished(&mut self, referee: &Referee) -> Option<Seat> {
        self.asked.take_if(|&mut (seat, id)| !referee.awaits(seat, id)).map(|(seat, _)| seat)
    }
}
