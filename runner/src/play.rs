//! Plays one match: the referee, and beside it each seat's sandbox or built-in agent.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha20Rng;
use turnstone_agents::Catalog;
use turnstone_protocol::work::{HostFault, Played, SeatLog};
use turnstone_protocol::{self as wire, Hosting, Plan, Seat, SeatResult, ServerMessage, Terms};
use turnstone_sdk::host::{DriverOutput, HostClock, MatchLoop, RefereeClock, SeatDriver};
use turnstone_sdk::{Error, Notice};

use crate::ask::blocking_seat;
use crate::seat::{ProgramDriver, Runnable, SeatReport};

pub(crate) enum Occupant {
    Program {
        version: String,
        program: Arc<Runnable>,
    },
    /// With `patience`, it leaves a match that lasts longer than that.
    BuiltIn {
        name: String,
        nodes: Option<u64>,
        patience: Option<Patience>,
    },
    Absent,
    /// It only fills a seat in a test position, where it is never asked to move.
    Bystander,
}

/// How long a built-in agent stays in a match: for this many of its moves, or this time.
#[derive(Clone, Copy)]
pub(crate) struct Patience {
    pub(crate) moves: usize,
    pub(crate) time: Duration,
}

impl Patience {
    pub(crate) fn of_moves(moves: usize) -> Self {
        Self { moves, time: Duration::MAX }
    }

    /// However slow a program is, it gets a second move.
    fn is_spent(self, moves_made: usize, elapsed: Duration) -> bool {
        moves_made >= self.moves || (moves_made >= 2 && elapsed > self.time)
    }
}

/// Plays a match, with each seat's name and what sits there. `describe` adds to the referee's plan.
pub(crate) fn play(
    catalog: &Catalog,
    terms: &Terms,
    seed: [u8; 32],
    seats: &[(String, Occupant)],
    describe: impl FnOnce(&mut Plan),
) -> Result<Played, HostFault> {
    let player = |(name, occupant): &(String, Occupant)| match occupant {
        Occupant::BuiltIn { .. } => wire::Occupant::house(name),
        _ => wire::Occupant::new(name, 1),
    };
    let players = seats.iter().map(player).collect();
    let mut plan = Plan::new(String::new(), terms.clone(), players, seed);
    plan.started_ms = turnstone_sdk::host::now_ms();
    // A program is told no name, not even its own, so that copies of it play alike.
    plan.own_names = Some(Seat::all(seats.len()).map(|seat| format!("seat {seat}")).collect());
    describe(&mut plan);

    let match_loop = MatchLoop::new(RefereeClock::Running);
    let reports: Vec<RefCell<SeatReport>> = seats.iter().map(|_| RefCell::default()).collect();
    // The dealer has stream 0 of this key.
    let mut agent_seeds = ChaCha20Rng::from_seed(seed);
    agent_seeds.set_stream(1);
    let mut drivers: Vec<Box<dyn SeatDriver>> = Vec::new();
    for ((_, occupant), report) in seats.iter().zip(&reports) {
        let agent_seed = agent_seeds.random();
        drivers.push(match occupant {
            Occupant::Program { program, .. } => {
                let keep = |done| *report.borrow_mut() = done;
                let driver = ProgramDriver::new(Arc::clone(program), match_loop.waker(), keep);
                Box::new(driver.in_position(plan.position.as_deref()))
            }
            Occupant::BuiltIn { name, nodes, patience } => {
                let agent = catalog.player(name).map_err(HostFault::new)?;
                let driver = agent.driver(match_loop.waker(), *nodes, Some(agent_seed));
                Box::new(BuiltIn {
                    driver,
                    patience: *patience,
                    began: Instant::now(),
                    moves_made: 0,
                    is_leaving: false,
                })
            }
            Occupant::Absent => blocking_seat(absent),
            Occupant::Bystander => blocking_seat(bystander),
        });
    }
    let record = match_loop.run(catalog.games(), plan, &mut drivers, &mut |_, _| {});
    drop(drivers);
    let reports: Vec<SeatReport> = reports.into_iter().map(RefCell::into_inner).collect();
    let mut record = record.map_err(|error: Error| {
        let seat = reports.iter().position(|report| report.host_fault.is_some());
        let fault = seat.and_then(|seat| reports[seat].host_fault.clone());
        HostFault { seat, ..fault.unwrap_or_else(|| HostFault::new(error)) }
    })?;
    let mut hosting = Hosting::default();
    let mut logs = Vec::new();
    for ((mut report, (_, occupant)), result) in reports.into_iter().zip(seats).zip(&record.results)
    {
        report.usage.version = match occupant {
            Occupant::Program { version, .. } => version.clone(),
            Occupant::BuiltIn { .. } => wire::RELEASE.to_owned(),
            Occupant::Absent | Occupant::Bystander => String::new(),
        };
        let verdict = verdict(result, &report.trace).or(report.wrong_ending);
        logs.push(SeatLog { verdict, parts: report.log });
        hosting.seats.push(report.usage);
    }
    record.hosted = Some(hosting);
    Ok(Played { record, logs })
}

/// Worded to follow "it".
pub(crate) fn fault_in_words(result: &SeatResult) -> Option<String> {
    Some(match (result.fault?, result.detail.as_deref().unwrap_or_default()) {
        (wire::Fault::IllegalMove, why) => format!("made an illegal move: {why}"),
        (wire::Fault::InitTimeout | wire::Fault::TurnTimeout, why) => {
            format!("ran out of time: it {why}")
        }
        (_, why) => why.to_owned(),
    })
}

/// A seat's fault in words, with the end of its trace, which the public record does not have.
fn verdict(result: &SeatResult, trace: &str) -> Option<String> {
    let detail = fault_in_words(result)?;
    let hint = if trace.contains("Read-only file system") {
        "; it may write only in its own folder and in /tmp"
    } else {
        ""
    };
    let trace =
        if trace.is_empty() { String::new() } else { format!("; its last output was:\n{trace}") };
    Some(format!("{detail}{hint}{trace}"))
}

struct BuiltIn {
    driver: Box<dyn SeatDriver>,
    patience: Option<Patience>,
    began: Instant,
    moves_made: usize,
    is_leaving: bool,
}

impl SeatDriver for BuiltIn {
    fn hear(&mut self, message: &ServerMessage, arrived: Instant) -> Result<(), Error> {
        if let (ServerMessage::Turn(_), Some(patience)) = (message, self.patience) {
            self.is_leaving = patience.is_spent(self.moves_made, self.began.elapsed());
            self.moves_made += 1;
        }
        if self.is_leaving && matches!(message, ServerMessage::Turn(_)) {
            return Ok(());
        }
        self.driver.hear(message, arrived)
    }

    fn deadline(&self) -> Option<Instant> {
        self.is_leaving.then(Instant::now).or_else(|| self.driver.deadline())
    }

    fn poll(&mut self, watch: &mut dyn FnMut(Notice<'_>)) -> Result<Option<DriverOutput>, Error> {
        if std::mem::take(&mut self.is_leaving) {
            return Ok(Some(DriverOutput::Left));
        }
        self.driver.poll(watch)
    }

    fn use_clock(&mut self, clock: &HostClock) {
        self.driver.use_clock(clock);
    }
}

fn bystander(message: &ServerMessage) -> Result<Option<DriverOutput>, Error> {
    let ServerMessage::Start(start) = message else { return Ok(None) };
    Ok(Some(DriverOutput::Reply(wire::Reply::Ready { id: start.id })))
}

/// The seat of an entrant that has been taken out.
fn absent(message: &ServerMessage) -> Result<Option<DriverOutput>, Error> {
    let gone = || DriverOutput::Gone("has been removed from the tournament".to_owned());
    Ok(matches!(message, ServerMessage::Start(_)).then(gone))
}
