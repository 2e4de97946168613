//! A connection until its `hello` has been accepted.

use std::future::poll_fn;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep_until};
use tracing::debug;
use turnstone_protocol::{AgentMessage, Bye, Code, Hello, Line, Mistake, ServerMessage};

use crate::Transport;
use crate::connection::{Connection, DRAIN_READS, Incoming};
use crate::hub::Hub;
use crate::limiter::ConnectionPermit;
use crate::mail::SessionCommand;
use crate::session::Session;

/// The time for `hello`, and for mending a `hello` or `join` that was refused.
pub(crate) const HELLO_TIMEOUT: Duration = Duration::from_secs(10);

struct Greeting {
    connection: Connection,
    permit: ConnectionPermit,
    deadline: Instant,
    /// The last refusal of a `hello`.
    refusal: Option<Mistake>,
    /// The last other mistake, which may be why no `hello` was understood.
    mistake: Option<Mistake>,
    drain_reads: usize,
}

/// `hello` is due by `deadline`. Until then the connection has this place in the foyer.
pub(crate) async fn greet(
    hub: Arc<Hub>,
    stream: Box<dyn Transport>,
    permit: ConnectionPermit,
    deadline: Instant,
) {
    let connection = Connection::new(stream, &hub.config.caps);
    let mut greeting =
        Greeting { connection, permit, deadline, refusal: None, mistake: None, drain_reads: 0 };
    let last_line = loop {
        let hello = match greeting.next_hello(&hub).await {
            Ok(hello) => hello,
            Err(last_line) => break last_line,
        };
        if let Some([welcome, end, bye]) =
            hello.resume.as_deref().and_then(|secret| hub.farewell(secret))
        {
            [welcome, end].iter().for_each(|line| greeting.connection.send(line));
            break Some(bye);
        }
        if let Some(mailbox) = hello.resume.as_deref().and_then(|secret| hub.find_session(secret))
            && let Ok(permit) = mailbox.reserve().await
        {
            greeting.connection.counted = Some(hub.metrics.connections.add());
            return permit.send(SessionCommand::Resume(Box::new(greeting.connection)));
        }
        match hub.admit(&hello) {
            Ok((identity, mailbox)) => {
                greeting.connection.counted = Some(hub.metrics.connections.add());
                return Session::open(hub, identity, mailbox, greeting.connection);
            }
            Err(mistake) if matches!(mistake.code, Code::BadToken | Code::ServerFull) => {
                break Some(fatal(&mistake));
            }
            Err(mistake) => greeting.refuse(mistake),
        }
    };
    last_line.iter().for_each(|line| greeting.connection.send(line));
    // One that has lost its place is not waited for, or a flood would hold its sockets after all.
    let (lost, close) = (greeting.permit.lost.clone(), greeting.connection.close());
    let is_turned_out = async {
        lost.cancelled().await;
        tokio::time::sleep(if hub.stop.is_set() {
            HELLO_TIMEOUT
        } else {
            Duration::from_millis(10)
        })
        .await;
    };
    tokio::select! {
        biased;
        _ = close => {}
        () = is_turned_out => {}
    }
}

fn fatal(mistake: &Mistake) -> Line {
    debug!(code = %mistake.code, "closing");
    mistake.line(true)
}

impl Greeting {
    /// Waits for a `hello`. If there will be none, gives the last line to send.
    async fn next_hello(&mut self, hub: &Hub) -> Result<Hello, Option<Line>> {
        loop {
            while let Some(incoming) = self.connection.next_line() {
                self.connection.rate_limit.charge_line().map_err(|flood| fatal(&flood))?;
                let mistake = match incoming {
                    Incoming::Message(AgentMessage::Hello(hello)) => return Ok(hello),
                    Incoming::Message(_) => Mistake::new(
                        Code::BadMessage,
                        r#"send {"type":"hello","protocol":1,"name":"..."} first"#,
                    ),
                    Incoming::Mistake(mistake) => mistake,
                    Incoming::Fatal(mistake) => return Err(Some(fatal(&mistake))),
                    Incoming::Closed { .. } => return Err(None),
                };
                self.connection.send(&mistake.line(false));
                self.mistake = Some(mistake);
            }
            if Instant::now() >= self.deadline {
                self.drain_reads += 1;
                if self.drain_reads > DRAIN_READS || !self.connection.read_waiting().await {
                    return Err(Some(fatal(&self.too_late())));
                }
                continue;
            }
            tokio::select! {
                biased;
                () = self.permit.lost.cancelled() => return Err(Some(match hub.stop.is_set() {
                    true => ServerMessage::Bye { reason: Bye::Shutdown }.line(),
                    false => fatal(&hub.full("too many connections have yet to say `hello`, and this is the oldest")),
                })),
                _ = poll_fn(|cx| self.connection.poll_progress(cx)) => {}
                () = sleep_until(self.deadline) => {}
            }
        }
    }

    fn refuse(&mut self, mistake: Mistake) {
        self.connection.send(&mistake.line(false));
        if self.refusal.replace(mistake).is_none() {
            self.deadline = Instant::now() + HELLO_TIMEOUT;
        }
    }

    fn too_late(&mut self) -> Mistake {
        self.refusal.take().unwrap_or_else(|| {
            let cause = match &self.mistake {
                Some(mistake) => format!("the last error was {mistake}"),
                None => "end it with a newline, and flush".to_owned(),
            };
            Mistake::new(Code::HelloTimeout, format!("no `hello` came within 10 s; {cause}"))
        })
    }
}
