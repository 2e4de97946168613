//! The one loop that plays a match in this process: a referee, and a driver for each seat.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::time::{Duration, Instant};

use turnstone_protocol::{Effect, Games, Input, Plan, Record, Referee, Seat, ServerMessage};

use super::{DriverOutput, SeatDriver, WakeFn};
use crate::clock::HostClock;
use crate::error::Error;
use crate::notice::Notice;

/// Whether the referee holds the seats to the match's time limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RefereeClock {
    /// A seat that is late forfeits, as on a server. Time in which this process stalls is not counted.
    Running,
    /// No seat is ever late. A driver that wants a limit keeps its own.
    Stopped,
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
        plan: Plan,
        drivers: &mut [Box<dyn SeatDriver<E> + '_>],
        watch: &mut dyn FnMut(Seat, Notice<'_>),
    ) -> Result<Record, E> {
        let clock = HostClock::without_stalls();
        for driver in &mut *drivers {
            driver.use_clock(&clock);
        }
        let stopwatch = clock.start();
        let is_timed = self.clock == RefereeClock::Running;
        let now = || if is_timed { stopwatch.elapsed() } else { Duration::ZERO };
        let (mut referee, effects) =
            Referee::begin_with(games, plan).map_err(|error| Error::Setup(error.message))?;
        let mut effects = VecDeque::from(effects);
        loop {
            // Carry out all that the referee has asked for.
            let mut to_drain = Vec::new();
            while let Some(effect) = effects.pop_front() {
                match effect {
                    Effect::Send(seat, line) => deliver(drivers, seat, &line, watch)?,
                    Effect::Ask(seat, id, line) => {
                        effects.extend(referee.hear(now(), seat, Input::Written(id)));
                        deliver(drivers, seat, &line, watch)?;
                    }
                    Effect::Drain(seat) => to_drain.push(seat),
                    Effect::Finished(record) => {
                        for (seat, driver) in Seat::all(drivers.len()).zip(drivers) {
                            driver.hear(&ServerMessage::End(record.end(seat)), Instant::now())?;
                        }
                        return Ok(*record);
                    }
                    _ => {}
                }
            }

            if to_drain.is_empty() {
                let referee_due = referee.deadline().filter(|_| is_timed);
                let longest = stopwatch.sleep_before(referee_due.unwrap_or(Duration::MAX));
                let drivers_due = drivers.iter().filter_map(|driver| driver.deadline());
                self.sleep_until(drivers_due.min(), longest);
            }

            // Give the referee all that the drivers have.
            for (seat, driver) in Seat::all(drivers.len()).zip(&mut *drivers) {
                while let Some(output) = driver.poll(&mut |notice| watch(seat, notice))? {
                    effects.extend(referee.hear(now(), seat, output.into()));
                }
                if to_drain.contains(&seat) {
                    effects.extend(referee.hear(now(), seat, Input::Drained));
                }
            }
            if is_timed {
                effects.extend(referee.tick(now()));
            }
        }
    }

    /// Returns at `deadline`, after `longest`, or at a wake-up, whichever comes first.
    fn sleep_until(&self, deadline: Option<Instant>, longest: Duration) {
        let timeout = match deadline {
            Some(deadline) => deadline.saturating_duration_since(Instant::now()).min(longest),
            None => longest,
        };
        let _ = self.woken.recv_timeout(timeout);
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
