//! Seats a program: starts it, carries its lines, and decides when it must be started again.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde::Deserialize;
use turnstone_protocol::{AgentMessage, Code, Line, Mistake, Reply, ServerMessage};
use turnstone_sdk::host::{DriverOutput, SeatDriver, WakeFn};
use turnstone_sdk::{Error, Fault, Notice, Seat};

use super::{Child, CommandLine, Pipe, PipeEvent, Reaper, StderrForwarder, lock, quote};

/// How long a program gets to exit by itself once its input has ended.
const EXIT_TIMEOUT: Duration = Duration::from_secs(2);
/// A program's children can hold its output open after it has died, so it is also looked at.
const LIVENESS_POLL: Duration = Duration::from_millis(100);
/// This many lines in a row that answer nothing are a flood.
const MOST_STRAY_LINES: usize = 500;

struct Process {
    pipe: Pipe,
    child: Child,
    next_id: u64,
}

/// The runs of one command that are between matches.
pub(crate) struct ProcessPool {
    command: CommandLine,
    forwarder: StderrForwarder,
    idle: Mutex<Vec<Process>>,
    reaper: Reaper,
}

impl ProcessPool {
    pub(crate) fn new(command: CommandLine, forwarder: StderrForwarder) -> Self {
        Self { command, forwarder, idle: Mutex::default(), reaper: Reaper::default() }
    }

    fn spawn(&self) -> Result<Process, String> {
        let (child, input, output) =
            Child::spawn(&self.command, &[], Path::new("."), &self.forwarder)?;
        Ok(Process { pipe: Pipe::new(input, output), child, next_id: 1 })
    }
}

impl Drop for ProcessPool {
    fn drop(&mut self) {
        for mut process in lock(&self.idle).drain(..) {
            process.pipe.close_input();
            self.reaper.spawn(move || process.child.await_exit(EXIT_TIMEOUT));
        }
    }
}

pub(crate) struct ProcessDriver {
    pool: Arc<ProcessPool>,
    wake: WakeFn,
    process: Option<Process>,
    seat: Seat,
    /// The request that it owes a reply: its id and its type.
    open: Option<(u64, &'static str)>,
    /// The `start` given to a run from an earlier match, which may just be exiting.
    start_to_retry: Option<Line>,
    /// Why the program can play no more in this match.
    failure: Option<String>,
    stray_lines: usize,
    has_warned: bool,
}

impl ProcessDriver {
    pub(crate) fn new(pool: Arc<ProcessPool>, wake: WakeFn) -> Self {
        let process = lock(&pool.idle).pop();
        process.iter().for_each(|process| process.pipe.wake_with(Arc::clone(&wake)));
        Self {
            pool,
            wake,
            process,
            seat: Seat::new(0),
            open: None,
            start_to_retry: None,
            failure: None,
            stray_lines: 0,
            has_warned: false,
        }
    }

    fn launch(&mut self) {
        match self.pool.spawn() {
            Ok(process) => self.process.insert(process).pipe.wake_with(Arc::clone(&self.wake)),
            Err(why) => self.failure = Some(why),
        }
    }

    fn kill(&mut self) {
        self.open = None;
        if let Some(process) = self.process.take() {
            self.pool.reaper.spawn(move || drop(process));
        }
    }

    fn send(&mut self, line: &str) {
        let Some(process) = &mut self.process else { return };
        process.next_id = process.next_id.max(self.open.map_or(0, |(id, _)| id + 1));
        if !process.pipe.send(line) {
            self.failure = Some("has stopped reading its standard input".to_owned());
        }
    }

    fn read(&mut self, line: &[u8], watch: &mut dyn FnMut(Notice<'_>)) -> Option<DriverOutput> {
        self.stray_lines += 1;
        if self.stray_lines > MOST_STRAY_LINES {
            self.failure = Some(format!(
                "wrote over {MOST_STRAY_LINES} lines that answer nothing, such as {}; \
                 print anything else on standard error",
                quote(line)
            ));
        }
        let open = self.open.filter(|_| !line.is_empty() && self.failure.is_none())?;
        let mistake = match AgentMessage::parse(line) {
            Ok(AgentMessage::Reply(reply)) => {
                let kind = if matches!(reply, Reply::Ready { .. }) { "start" } else { "turn" };
                if open == (reply.id(), kind) {
                    (self.open, self.start_to_retry, self.stray_lines) = (None, None, 0);
                }
                return Some(DriverOutput::Reply(reply));
            }
            Ok(_) => Mistake::new(Code::BadMessage, "here an agent sends only `ready` and `move`"),
            Err(mistake) => mistake,
        };
        if !std::mem::replace(&mut self.has_warned, true) {
            let (line, why) = (quote(line), &mistake.message);
            watch(Notice::Warning(&format!(
                "the program wrote {line} on standard output, which is for replies alone: {why}"
            )));
        }
        Some(DriverOutput::Mistake(mistake))
    }

    fn died(&mut self, request: (u64, &'static str)) {
        let Some(start) = self.start_to_retry.take() else {
            let owed = format!("it answered `{}`", request.1);
            self.failure = self.process.as_ref().map(|process| process.child.exit_report(&owed));
            return;
        };
        self.kill();
        self.open = Some(request);
        self.launch();
        self.send(&start);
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

impl SeatDriver for ProcessDriver {
    fn hear(&mut self, message: &ServerMessage, _: Instant) -> Result<(), Error> {
        use ServerMessage::{End, Error, Event, Start, Turn};
        match message {
            Start(_) | End(_) if self.open.is_some() || self.failure.take().is_some() => {
                self.kill()
            }
            Event(event) if times_out(event.get(), self.seat) => self.kill(),
            Turn(turn) => self.open = Some((turn.id, "turn")),
            Start(_) | End(_) | Event(_) | Error(_) => {}
            _ => return Ok(()),
        }
        let line = message.line();
        if let Start(start) = message {
            self.pool.forwarder.begin_match();
            (self.seat, self.open, self.failure) = (start.seat, Some((start.id, "start")), None);
            (self.stray_lines, self.has_warned) = (0, false);
            self.start_to_retry = self.process.as_ref().map(|_| line.clone());
            if self.process.is_none() {
                self.launch();
            }
        }
        self.send(&line);
        Ok(())
    }

    fn deadline(&self) -> Option<Instant> {
        let wait = if self.failure.is_some() { Duration::ZERO } else { LIVENESS_POLL };
        self.open.map(|_| Instant::now() + wait)
    }

    /// It reads only while a reply is owed, so a program that goes after its last move is no loser.
    fn poll(&mut self, watch: &mut dyn FnMut(Notice<'_>)) -> Option<DriverOutput> {
        loop {
            let request = self.open?;
            if let Some(why) = self.failure.take() {
                self.kill();
                return Some(DriverOutput::Gone(why));
            }
            let Process { pipe, child, .. } = self.process.as_ref()?;
            let event = match pipe.next(Instant::now()) {
                // Its last line may still be on its way.
                None if child.has_exited() => pipe.next(Instant::now() + LIVENESS_POLL),
                event => Some(event?),
            };
            match event.unwrap_or(PipeEvent::Closed) {
                PipeEvent::Line(line) => match self.read(&line, watch) {
                    None => {}
                    output => return output,
                },
                PipeEvent::TooLong => {
                    self.failure = Some("wrote over 64 KiB with no newline".into())
                }
                PipeEvent::Closed => self.died(request),
            }
        }
    }

    fn next_id(&self) -> u64 {
        self.process.as_ref().map_or(1, |process| process.next_id)
    }
}

impl Drop for ProcessDriver {
    fn drop(&mut self) {
        if self.open.is_some() {
            self.kill();
        }
        lock(&self.pool.idle).extend(self.process.take());
    }
}
