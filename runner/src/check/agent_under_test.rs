//! Talks to the agent under test, on pipes or on a socket, and finds out why it does not answer.

use std::io;
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use turnstone_protocol::work::HostFault;
use turnstone_protocol::{AgentMessage, Bye, End, Limits, Reply, ServerMessage, Welcome};
use turnstone_sdk::host::Stopwatch;

use super::failure::Failure;
use crate::dialect::Request;
use crate::process::{self, Ending, Launch, Plain, Process, Running, is_shortage, quote};
use crate::seat::Runnable;

/// How long past its limit an answer is waited for, to tell a slow agent from a silent one.
const OVERDUE_WAIT: Duration = Duration::from_secs(3);
/// How long an agent gets to give up its buffered output, once its input has ended.
const FLUSH_WAIT: Duration = Duration::from_secs(2);
/// How long a socket agent gets to say `hello` and `join`, or to come back.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// How much of a program's standard error is shown below a failure.
const LINES_SHOWN: usize = 20;

/// Where the agent under test comes from.
pub(super) enum AgentSource {
    Program(Box<Runnable>),
    Listener(TcpListener),
}

impl AgentSource {
    /// The agent for the next case: a fresh run of a program, or the connection that there is.
    /// `current` holds the agent of the case before, if there was one.
    pub(super) fn next_agent<'a>(
        &self,
        current: &'a mut Option<AgentUnderTest>,
    ) -> Result<&'a mut AgentUnderTest, Failure> {
        let agent = match (self, current.take()) {
            (Self::Program(program), earlier) => {
                drop(earlier);
                start_program(program)?
            }
            (Self::Listener(_), Some(mut agent)) if !agent.is_closed => {
                agent.break_off();
                agent
            }
            (Self::Listener(listener), earlier) => {
                // The first connection is awaited for ever.
                let timeout = earlier.map(|_| HANDSHAKE_TIMEOUT);
                accept_agent(listener, timeout).map_err(|failure| failure.fatal(true))?
            }
        };
        Ok(current.insert(agent))
    }
}

fn start_program(program: &Runnable) -> Result<AgentUnderTest, Failure> {
    match program.starter.start(&Launch::default()) {
        Ok(process) => Ok(AgentUnderTest::new(process, false)),
        Err(process::Failure::Host(fault)) => Err(Failure::of_host(fault)),
        Err(process::Failure::Forfeit(why)) => {
            Err(Failure::new(format!("it {why}"), "run the command yourself to see the error")
                .fatal(true))
        }
    }
}

fn accept_agent(
    listener: &TcpListener,
    timeout: Option<Duration>,
) -> Result<AgentUnderTest, Failure> {
    let not_connected = |error: io::Error| {
        if is_shortage(&error) {
            return Failure::of_host(HostFault::new(format!(
                "cannot accept a connection: {error}"
            )));
        }
        Failure::new(format!("it did not connect again ({error})"), "stay connected until `bye`")
    };
    let socket = accept(listener, timeout).and_then(Plain::of_socket).map_err(not_connected)?;
    let mut agent = AgentUnderTest::new(Box::new(socket), true);
    agent.greet()?;
    Ok(agent)
}

fn accept(listener: &TcpListener, timeout: Option<Duration>) -> io::Result<TcpStream> {
    listener.set_nonblocking(timeout.is_some())?;
    let timeout = timeout.unwrap_or(Duration::MAX);
    let began = Stopwatch::without_stalls();
    loop {
        match listener.accept() {
            Ok((socket, _)) => {
                socket.set_nonblocking(false)?;
                return socket.set_nodelay(true).map(|()| socket);
            }
            Err(error) if error.kind() != io::ErrorKind::WouldBlock => return Err(error),
            Err(_) if began.elapsed() >= timeout => {
                return Err(io::ErrorKind::TimedOut.into());
            }
            Err(_) => std::thread::sleep(began.sleep_before(timeout)),
        }
    }
}

pub(super) struct AgentUnderTest {
    pub(super) running: Running,
    is_on_socket: bool,
    is_closed: bool,
    /// The `end` to send if a failure breaks off the present match.
    pub(super) unfinished: Option<End>,
}

/// What came of waiting for an agent's next line.
enum Heard {
    Line(Vec<u8>),
    TooLong,
    Ended(Ending),
    HostFault(HostFault),
    Nothing,
}

impl AgentUnderTest {
    fn new(process: Box<dyn Process>, is_on_socket: bool) -> Self {
        Self { running: Running::new(process), is_on_socket, is_closed: false, unfinished: None }
    }

    pub(super) fn send(&mut self, line: &str) {
        // An agent that does not read will be found silent.
        let _ = self.running.process.send(line);
    }

    /// Waits for the next line that is not blank, until `stopwatch` shows `limit`.
    fn listen(&mut self, stopwatch: &Stopwatch, limit: Duration) -> Heard {
        loop {
            let is_last_look = stopwatch.elapsed() >= limit;
            let is_blank = match self.running.next_line() {
                Ok(Some(line)) if !line.is_empty() => return Heard::Line(line),
                Ok(line) => line.is_some(),
                Err(_) => return Heard::TooLong,
            };
            // An agent that writes blank lines without end is silent too.
            if is_blank && !is_last_look {
                continue;
            }
            match self.running.process.ending() {
                Ok(Some(ending)) => return Heard::Ended(ending),
                Err(fault) => return Heard::HostFault(fault),
                Ok(None) if is_last_look => return Heard::Nothing,
                Ok(None) => self.running.process.wait(stopwatch.sleep_before(limit)),
            }
        }
    }

    /// Ends the agent's input, and waits for what comes of that.
    fn close_input(&mut self) -> Heard {
        self.running.process.close_input();
        self.listen(&Stopwatch::without_stalls(), FLUSH_WAIT)
    }

    /// Takes a socket agent through `hello` and `join`.
    fn greet(&mut self) -> Result<(), Failure> {
        let connected = Stopwatch::without_stalls();
        let out_of_order = |what| Failure::new(what, "send `hello`, then `join`");
        let AgentMessage::Hello(hello) = self.message("`hello`", &connected, HANDSHAKE_TIMEOUT)?
        else {
            return Err(out_of_order("its first message is not `hello`"));
        };
        if hello.name.is_none() && hello.token.is_none() {
            return Err(Failure::new("its `hello` has no name", "add a `name` or a `token`"));
        }
        self.send(&ServerMessage::Welcome(Welcome::new("you", "check", false)).line());
        let AgentMessage::Join(join) = self.message("`join`", &connected, HANDSHAKE_TIMEOUT)?
        else {
            return Err(out_of_order("its second message is not `join`"));
        };
        self.send(&ServerMessage::Joined { lobby: join.lobby }.line());
        Ok(())
    }

    /// Ends a failed match, and discards what the agent still sends for it.
    fn break_off(&mut self) {
        let Some(end) = self.unfinished.take() else { return };
        self.send(&ServerMessage::End(end).line());
        let ended = Stopwatch::without_stalls();
        let limit = Duration::from_millis(300);
        while ended.elapsed() < limit && matches!(self.listen(&ended, limit), Heard::Line(_)) {}
    }

    pub(super) fn say_bye(mut self) {
        if self.is_on_socket && !self.is_closed {
            self.send(&ServerMessage::Bye { reason: Bye::Done }.line());
            self.close_input();
        }
    }

    /// Waits for the answer to a request that has just been sent, and gives it with the time that
    /// it took. The agent is too slow after `allowed_ms` and the usual grace.
    pub(super) fn answer(
        &mut self,
        request: Request,
        allowed_ms: u64,
    ) -> Result<(Reply, Duration), Failure> {
        let asked = Stopwatch::without_stalls();
        let limit = Duration::from_millis(allowed_ms + Limits::default().grace_ms);
        self.running.next_id = request.id + 1;
        // A sandbox is never frozen here. This begins its count of what it prints in a turn.
        self.running.process.thaw();
        let owed = format!("answer to `{}`", request.kind);
        let message = self.message(&owed, &asked, limit + OVERDUE_WAIT);
        let took = asked.elapsed();
        let is_first = request.id == 1;
        let message = message.map_err(|failure| {
            let is_fatal = failure.is_fatal && (is_first || self.is_on_socket);
            failure.fatal(is_fatal)
        })?;
        match message {
            AgentMessage::Reply(reply) if reply.id() != request.id => {
                Err(Failure::wrong_id(request, reply.id()))
            }
            AgentMessage::Reply(_) if took > limit => Err(Failure::too_slow(request, took)),
            AgentMessage::Reply(reply) if request.is_answered_by(&reply) => Ok((reply, took)),
            AgentMessage::Hello(_) | AgentMessage::Join(_) if !self.is_on_socket => {
                Err(Failure::new(
                    "it sent `hello` or `join`",
                    "on standard output, send only `ready` and `move`",
                ))
            }
            other => Err(Failure::new(
                format!("its {owed} is {}", quote(other.line().as_bytes())),
                &format!("answer `{}` with `{}`", request.kind, request.kind.reply_type()),
            )),
        }
    }

    /// Waits for the next message, until `stopwatch` shows `limit`.
    fn message(
        &mut self,
        owed: &str,
        stopwatch: &Stopwatch,
        limit: Duration,
    ) -> Result<AgentMessage, Failure> {
        loop {
            let heard = match stopwatch.elapsed() < limit {
                true => self.listen(stopwatch, limit),
                false => Heard::Nothing,
            };
            let Heard::Line(line) = heard else {
                self.is_closed = true;
                return Err(self.diagnose(heard, owed));
            };
            let is_stdout = !self.is_on_socket;
            match AgentMessage::parse(&line) {
                Ok(AgentMessage::Ping) if !is_stdout => self.send(&ServerMessage::Pong.line()),
                Ok(AgentMessage::Lobbies) if !is_stdout => {
                    self.send(&ServerMessage::Lobbies { lobbies: Vec::new() }.line());
                }
                Ok(message) => return Ok(message),
                Err(mistake) => return Err(Failure::unreadable(&line, &mistake, is_stdout)),
            }
        }
    }

    /// Why no line came.
    fn diagnose(&mut self, heard: Heard, owed: &str) -> Failure {
        match heard {
            Heard::TooLong => Failure::no_newline(owed),
            Heard::Ended(ending) => Failure::crash(ending, owed).showing(self.last_lines()),
            Heard::HostFault(fault) => Failure::of_host(fault),
            Heard::Line(_) | Heard::Nothing => {
                let mut failure = self.diagnose_silence(owed).fatal(true);
                failure.is_silence = true;
                failure
            }
        }
    }

    /// Most programs exit when their input ends, and what they had buffered then comes out.
    fn diagnose_silence(&mut self, owed: &str) -> Failure {
        if self.running.is_mid_line {
            return Failure::no_newline(owed);
        }
        let heard = self.close_input();
        let printed_before = self.last_lines();
        self.running.process.terminate();
        let last_lines = self.last_lines();
        let fix = match heard {
            Heard::Line(_) => return Failure::not_flushed(owed),
            Heard::Ended(ending) if !ending.is_clean() => {
                "it failed when its input ended, so it may be waiting for keyboard input; \
                 standard input carries the match's messages"
            }
            Heard::Ended(_) => {
                "answer each `start` with `ready` and each `turn` with `move`, and flush"
            }
            _ if self.is_on_socket => {
                "it is stuck or far too slow; read `time_ms`, and flush after each line"
            }
            // A starter says where it was when it is stopped.
            _ if last_lines != printed_before => {
                "it is stuck or far too slow; stop searching before `time_ms` has passed"
            }
            _ => {
                "it is stuck, far too slow, or not reading its standard input; for an agent that opens a socket, use `check --listen`"
            }
        };
        Failure::new(format!("no {owed} came"), fix).showing(last_lines)
    }

    /// The end of the program's standard error.
    pub(super) fn last_lines(&mut self) -> Vec<String> {
        self.running.process.stderr().last_lines(LINES_SHOWN)
    }
}
