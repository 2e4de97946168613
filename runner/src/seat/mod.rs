//! The seat driver for a program. It works with any process and any dialect.
//!
//! The driver starts the program, tracks the open request, and reports why a program cannot continue.
//! A sandboxed program is frozen whenever its seat has no request. A plain process runs all the
//! time, and is reused for the next match if its dialect allows that.

mod remarks;

use std::sync::Arc;
use std::thread::{Builder, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::Deserialize;
use turnstone_games::Games;
use turnstone_protocol::positions::TestPosition;
use turnstone_protocol::work::{AgentProtocol, HostFault, Program, error_line};
use turnstone_protocol::{End, Fallback, LogPart, SeatUsage, ServerMessage, Start};
use turnstone_sdk::host::{DriverOutput, Freezable, HostClock, SeatDriver, Stopwatch, WakeFn};
use turnstone_sdk::{Error, Fault, Notice, Player, Seat};

use self::remarks::Remarks;
use crate::dialect::{self, Dialect, Request, RequestKind};
use crate::process::{
    Ending, Failure, Process, Running, Starter, StderrLog, StderrShare, end_of_trace, quote,
};

/// How often to check that a program still runs: its children can hold its output open after it dies.
const LIVENESS_POLL: Duration = Duration::from_millis(100);
/// How long a program gets to exit by itself after its last match.
const EXIT_TIMEOUT: Duration = Duration::from_secs(2);
/// How long one that is checked gets to see that its game is over. It may look only now and then.
const CHECKED_EXIT_TIMEOUT: Duration = Duration::from_secs(3);

/// A program that can be seated, and its runs that are between matches.
pub struct Runnable {
    pub(crate) name: String,
    /// Its protocol, and what a trial has found that it needs.
    pub(crate) settings: Program,
    pub(crate) starter: Arc<dyn Starter>,
    /// Whether it sees each match to its end, and its account of that is checked.
    pub(crate) is_checked: bool,
    /// The same program, run as if it had each of the other protocols.
    pub(crate) in_other_protocols: Vec<Runnable>,
    idle: Mutex<Vec<Running>>,
    /// The threads that end plain processes, so that no match waits for one.
    reapers: Mutex<Vec<JoinHandle<()>>>,
}

impl Runnable {
    pub(crate) fn new(name: &str, settings: &Program, starter: Arc<dyn Starter>) -> Self {
        Self {
            name: name.to_owned(),
            settings: settings.clone(),
            starter,
            is_checked: false,
            in_other_protocols: Vec::new(),
            idle: Mutex::default(),
            reapers: Mutex::default(),
        }
    }

    /// The same program, with no run that is left from an earlier match.
    pub(crate) fn another(&self) -> Self {
        Self::new(&self.name, &self.settings, Arc::clone(&self.starter))
    }

    /// The same program, which sees each match to its end, and whose account of that is checked.
    pub(crate) fn checked(&self) -> Self {
        let mut checked = self.another();
        checked.is_checked = true;
        checked
    }

    /// A player of those of `games` that the program's dialect can tell of.
    /// `share` is how much of its standard error it was made to show.
    pub fn into_player(self, games: &Games, share: StderrShare) -> Player {
        let games = dialect::games_of(self.settings.protocol, games);
        let speaks_json = self.settings.protocol == AgentProtocol::Stdio;
        let name = self.name.clone();
        let program = Arc::new(self);
        let remarks = Arc::new(Remarks::new(&name, share));
        Player::external(&name, games, move |wake| {
            let remarks = Arc::clone(&remarks);
            Box::new(ProgramDriver::new(Arc::clone(&program), wake, move |report| {
                remarks.make(&report)
            }))
        })
        .trying_any_game(speaks_json)
    }

    /// Ends a run, once it has had `patience` to exit by itself.
    fn end(&self, mut running: Running, patience: Duration) {
        // A sandbox is gone at once, and must be before its memory is promised to another.
        if self.starter.is_sandboxed() {
            return;
        }
        let mut reapers = self.reapers.lock();
        reapers.retain(|thread| !thread.is_finished());
        // If no thread can be had, the process is dropped here, and that ends it too.
        reapers.extend(Builder::new().spawn(move || let_exit(&mut running, patience, None)));
    }
}

impl Drop for Runnable {
    fn drop(&mut self) {
        for running in std::mem::take(self.idle.get_mut()) {
            self.end(running, EXIT_TIMEOUT);
        }
        for thread in self.reapers.get_mut().drain(..) {
            let _ = thread.join();
        }
    }
}

/// Ends the program's input, and waits up to `patience` for it to exit.
fn let_exit(running: &mut Running, patience: Duration, mut dialect: Option<&mut dyn Dialect>) {
    running.process.close_input();
    let began = Instant::now();
    while let Some(mut left) = patience.checked_sub(began.elapsed()) {
        match &mut dialect {
            Some(dialect) => {
                dialect.drain(running);
                left = left.min(dialect.longest_sleep());
            }
            None => drop(running.process.read_output()),
        }
        if !matches!(running.process.ending(), Ok(None | Some(Ending::ClosedOutput))) {
            return;
        }
        running.process.wait(left);
    }
}

/// What a seat has to tell once its match is over.
#[derive(Default)]
pub(crate) struct SeatReport {
    pub(crate) usage: SeatUsage,
    pub(crate) log: Vec<LogPart>,
    /// The end of what the program wrote on standard error when it last ran.
    pub(crate) trace: String,
    /// For a program that is checked, what is wrong with its account of the match's end.
    pub(crate) wrong_ending: Option<String>,
    /// Whether the program forfeited.
    pub(crate) has_forfeited: bool,
    /// The message of its first panic, if its library moved for it after one.
    pub(crate) panic: Option<String>,
    /// How the host failed while it served this seat, if it did.
    pub(crate) host_fault: Option<HostFault>,
}

pub(crate) struct ProgramDriver<'a> {
    program: Arc<Runnable>,
    wake: WakeFn,
    running: Option<Running>,
    /// The dialect of the match in hand.
    dialect: Option<Box<dyn Dialect>>,
    /// The test position that the match leads to, if any.
    position: Option<TestPosition>,
    seat: Seat,
    /// The newest request, and whether the program has yet to answer it.
    request: Option<Request>,
    is_open: bool,
    clock: HostClock,
    /// Times the newest request.
    asked: Stopwatch,
    /// A process from an earlier match may just be exiting. If so, a new one is given this `start`.
    start_to_retry: Option<Start>,
    /// Why the program can play no more in this match. The referee is told at the next request.
    failure: Option<Failure>,
    /// The log of the newest run.
    log: StderrLog,
    /// Whether the program has just replied, so that its standard error so far belongs to that reply.
    has_replied: bool,
    report: SeatReport,
    /// Is given the report when the driver is dropped.
    on_end: Box<dyn FnMut(SeatReport) + 'a>,
}

impl<'a> ProgramDriver<'a> {
    pub(crate) fn new(
        program: Arc<Runnable>,
        wake: WakeFn,
        on_end: impl FnMut(SeatReport) + 'a,
    ) -> Self {
        let running = program.idle.lock().pop();
        Self {
            program,
            wake,
            running,
            dialect: None,
            position: None,
            seat: Seat::new(0),
            request: None,
            is_open: false,
            clock: HostClock::default(),
            asked: HostClock::default().start(),
            start_to_retry: None,
            failure: None,
            log: StderrLog::new(0, None),
            has_replied: false,
            report: SeatReport::default(),
            on_end: Box::new(on_end),
        }
    }

    pub(crate) fn in_position(mut self, position: Option<&TestPosition>) -> Self {
        self.position = position.cloned();
        self
    }

    fn is_sandboxed(&self) -> bool {
        self.program.starter.is_sandboxed()
    }

    fn process(&mut self) -> Option<&mut Box<dyn Process>> {
        self.running.as_mut().map(|running| &mut running.process)
    }

    fn suggested_time(&self) -> Duration {
        Duration::from_millis(self.request.map_or(0, |request| request.time_ms))
    }

    fn host_error(&mut self, fault: HostFault) -> Error {
        Error::Host(self.report.host_fault.insert(fault).why.clone())
    }

    /// Starts the program, unless it still runs from an earlier match.
    fn begin_match(&mut self, start: &Start) -> Result<(), Error> {
        self.seat = start.seat;
        self.failure = None;
        let dialect = match dialect::begin(&self.program.settings, start, self.position.as_ref()) {
            Ok(dialect) => dialect,
            // In a tournament the protocol can be a student's choice, which must stop nobody else.
            Err(why) if self.is_sandboxed() => {
                self.failure = Some(Failure::Forfeit(why));
                return Ok(());
            }
            Err(why) => return Err(Error::Setup(format!("the program {why}"))),
        };
        self.start_to_retry = self.running.is_some().then(|| start.clone());
        if self.running.is_none() {
            match self.program.starter.start(&dialect.launch()) {
                Ok(process) => self.running = Some(Running::new(process)),
                Err(Failure::Host(fault)) => return Err(self.host_error(fault)),
                Err(failure) => self.failure = Some(failure),
            }
        }
        self.dialect = Some(dialect);
        if let Some(Running { process, .. }) = &mut self.running {
            process.wake_with(Arc::clone(&self.wake));
            self.log = process.stderr().clone();
            self.log.begin_match();
        }
        Ok(())
    }

    /// Lets a program that plays only one match see the end for itself. A hosted match does not wait for that.
    fn end_match(&mut self, end: &End) {
        let own = end.results.get(self.seat.index());
        self.report.has_forfeited = own.is_some_and(|result| result.fault.is_some());
        let is_checked = self.program.is_checked;
        let is_awaited = is_checked || !self.is_sandboxed();
        if let (Some(mut dialect), Some(running)) = (self.dialect.take(), &mut self.running)
            && let Some(exit_time) = dialect.exit_time().filter(|_| is_awaited)
        {
            running.process.thaw();
            let_exit(
                running,
                if is_checked { CHECKED_EXIT_TIMEOUT } else { exit_time },
                Some(dialect.as_mut()),
            );
            if is_checked && end.results.iter().all(|result| result.fault.is_none()) {
                self.report.wrong_ending = dialect.check_ending(end);
            }
            self.kill();
        }
    }

    fn kill(&mut self) {
        self.is_open = false;
        if let Some(mut running) = self.running.take() {
            running.process.stderr();
            self.program.end(running, Duration::ZERO);
        }
    }

    /// Kills a program that has failed, unless this machine may be the cause.
    fn give_up(&mut self) -> Result<(), Error> {
        let checked = self.process().map_or(Ok(()), |process| process.check_host());
        self.kill();
        checked.map_err(|fault| self.host_error(fault))
    }

    /// What the program has for the referee, or else how it has ended.
    fn next_output(
        &mut self,
        request: Request,
        watch: &mut dyn FnMut(Notice<'_>),
    ) -> Result<Option<DriverOutput>, Failure> {
        if let Some(failure) = self.failure.take() {
            return Err(failure);
        }
        let (Some(running), Some(dialect)) = (&mut self.running, &mut self.dialect) else {
            return Ok(None);
        };
        let ending = match dialect.answer(request, self.asked.elapsed(), running, watch)? {
            Some(DriverOutput::Reply(reply)) if request.is_answered_by(&reply) => {
                if let Some(info) =
                    reply.info().filter(|info| info.fallback == Some(Fallback::Panic))
                {
                    self.report.panic.get_or_insert_with(|| info.text.clone().unwrap_or_default());
                }
                let Some(over_a_limit) = running.process.freeze() else {
                    (self.is_open, self.has_replied, self.start_to_retry) = (false, true, None);
                    return Ok(Some(DriverOutput::Reply(reply)));
                };
                Some(over_a_limit)
            }
            Some(output) => return Ok(Some(output)),
            None => running.process.ending()?,
        };
        ending.map_or(Ok(None), |ending| Err(Failure::Forfeit(self.verdict(ending, request.kind))))
    }

    /// Worded to follow "the program".
    fn verdict(&self, ending: Ending, owed: RequestKind) -> String {
        let is_plain_json =
            !self.is_sandboxed() && self.program.settings.protocol == AgentProtocol::Stdio;
        let mut verdict = match (ending, owed) {
            (Ending::ShellExited(126 | 127) | Ending::WentOver(..), _) => ending.to_string(),
            _ if is_plain_json => format!("{ending} before it answered `{owed}`"),
            (_, RequestKind::Start) => format!("{ending} before it was ready"),
            (_, RequestKind::Turn) => format!("{ending} while it was choosing a move"),
        };
        let commands = self.dialect.as_ref().map_or(&[][..], |dialect| dialect.last_commands());
        if !commands.is_empty() {
            verdict += &format!("; it had just been sent `{}`", commands.join("`, `"));
        }
        // A hosted match's record is public, and its standard error is not.
        let trace = end_of_trace(&self.log.last_lines(usize::MAX).join("\n"));
        match error_line(&trace).or(trace.lines().next_back()).filter(|_| !self.is_sandboxed()) {
            Some(line) => format!("{verdict}; its last output included {}", quote(line.as_bytes())),
            None => verdict,
        }
    }
}

/// Whether this event says that `seat` ran out of time.
fn times_out(event: &str, seat: Seat) -> bool {
    #[derive(Deserialize)]
    struct Out {
        seat: Seat,
        reason: Fault,
    }
    serde_json::from_str(event).is_ok_and(|out: Out| {
        out.seat == seat && matches!(out.reason, Fault::InitTimeout | Fault::TurnTimeout)
    })
}

impl SeatDriver for ProgramDriver<'_> {
    fn hear(&mut self, message: &ServerMessage, _: Instant) -> Result<(), Error> {
        use ServerMessage::{End, Error, Event, Start, Turn};
        let is_late = matches!(message, Event(event) if times_out(event.get(), self.seat));
        // A process that may still be busy, or has failed, is not kept for another match.
        let must_kill = match message {
            Start(_) | End(_) => self.is_open || self.failure.is_some(),
            Event(_) => is_late,
            Turn(_) | Error(_) => false,
            _ => return Ok(()),
        };
        // A turn's log is closed only now, when no clock is running. A frozen program's last turn stays open.
        if self.has_replied && (!self.is_sandboxed() || matches!(message, Turn(_))) {
            self.has_replied = false;
            if let Some(process) = self.process() {
                process.stderr().begin_turn();
            }
        }
        if is_late && let Some(process) = self.process() {
            process.terminate();
        }
        if must_kill {
            self.give_up()?;
        }
        if let Start(start) = message {
            self.begin_match(start)?;
        }
        if let Some(request) = Request::of(message) {
            (self.request, self.is_open, self.asked) = (Some(request), true, self.clock.start());
        }
        if let (Some(running), Some(dialect), None) =
            (&mut self.running, &mut self.dialect, &self.failure)
        {
            running.next_id = running.next_id.max(self.request.map_or(0, |request| request.id + 1));
            self.failure = dialect.tell(message, running).err();
        }
        if let End(end) = message {
            self.end_match(end);
        }
        Ok(())
    }

    fn deadline(&self) -> Option<Instant> {
        let wait = match (&self.failure, &self.dialect) {
            (None, Some(dialect)) => dialect.longest_sleep().min(LIVENESS_POLL),
            _ => Duration::ZERO,
        };
        self.is_open.then(|| Instant::now() + wait)
    }

    /// Reads only while a reply is owed, so a program that exits after its last move forfeits nothing.
    fn poll(&mut self, watch: &mut dyn FnMut(Notice<'_>)) -> Result<Option<DriverOutput>, Error> {
        let Some(request) = self.request.filter(|_| self.is_open) else { return Ok(None) };
        let why = match self.next_output(request, watch) {
            Ok(output) => return Ok(output),
            Err(Failure::Host(fault)) => return Err(self.host_error(fault)),
            Err(Failure::Forfeit(why)) => why,
        };
        let has_ended = self.process().is_some_and(|process| process.has_ended());
        self.freeze();
        self.give_up()?;
        match self.start_to_retry.take().filter(|_| has_ended) {
            Some(start) => self.hear(&ServerMessage::Start(start), Instant::now()).map(|()| None),
            None => Ok(Some(DriverOutput::Gone(why))),
        }
    }

    fn use_clock(&mut self, clock: &HostClock) {
        self.clock = clock.clone();
    }

    fn next_id(&self) -> u64 {
        self.running.as_ref().map_or(1, |running| running.next_id)
    }

    fn stderr_log(&mut self) -> Vec<LogPart> {
        // What a plain process writes after its last reply belongs to no turn, unless it failed then.
        self.log.parts(self.is_sandboxed() || self.running.is_none())
    }

    fn freezable(&mut self) -> Option<&mut dyn Freezable> {
        if self.is_sandboxed() { Some(self) } else { None }
    }
}

impl Freezable for ProgramDriver<'_> {
    fn thaw(&mut self) {
        if let Some(process) = self.process() {
            process.thaw();
        }
    }

    fn freeze(&mut self) {
        let was_running = std::mem::take(&mut self.is_open);
        if let (Some(Running { process, .. }), Some(request)) = (&mut self.running, self.request) {
            if was_running {
                process.freeze();
            }
            process.end_turn(request.kind == RequestKind::Turn, &mut self.report.usage);
        }
    }

    fn wait(&mut self, longest: Duration) {
        let (Some(running), Some(dialect), None) =
            (&mut self.running, &self.dialect, &self.failure)
        else {
            return;
        };
        // The referee could not read the program's answer, and still waits for one.
        if !std::mem::replace(&mut self.is_open, true) {
            running.process.run_on();
        }
        running.process.wait(longest.min(dialect.longest_sleep()));
    }

    fn time_taken_away(&mut self) -> Result<Duration, Error> {
        let time = self.suggested_time();
        let taken =
            self.process().map_or(Ok(Duration::ZERO), |process| process.time_taken_away(time));
        taken.map_err(|fault| self.host_error(fault))
    }

    fn time_lost_in_move(&mut self) -> Duration {
        let time = self.suggested_time();
        self.process().map_or(Duration::ZERO, |process| process.time_lost_in_move(time))
    }
}

impl Drop for ProgramDriver<'_> {
    fn drop(&mut self) {
        let plays_one_match =
            self.dialect.as_ref().is_some_and(|dialect| dialect.exit_time().is_some());
        if self.is_open || self.is_sandboxed() || plays_one_match {
            self.kill();
        }
        self.report.trace = self.log.trace();
        self.report.log = self.stderr_log();
        self.program.idle.lock().extend(self.running.take());
        (self.on_end)(std::mem::take(&mut self.report));
    }
}
