//! A new connection, until its `hello` opens or resumes a session.

use std::future::poll_fn;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep, sleep_until};
use tracing::debug;
use turnstone_protocol::{AgentMessage, Bye, Code, Hello, Line, Mistake, ServerMessage};

use super::handle::SessionCommand;
use super::{Session, SessionContext};
use crate::net::{
    Connection, ConnectionPermit, DRAIN_READS, Incoming, Route, Transport, plain_text_refusal,
};

/// The time that an agent has to say `hello`, and to correct a `hello` or `join` that was refused.
pub(crate) const HELLO_TIMEOUT: Duration = Duration::from_secs(10);
/// How long an evicted connection gets to take its last line. Waiting any longer would let a flood
/// of connections hold on to its sockets.
const EVICTED_CLOSE_TIMEOUT: Duration = Duration::from_millis(10);

/// Serves a connection until it belongs to a session, or closes. `hello` is due by `deadline`.
pub(crate) async fn serve_agent(
    context: Arc<SessionContext>,
    stream: Box<dyn Transport>,
    route: Route,
    permit: ConnectionPermit,
    deadline: Instant,
) {
    let mut pending = PendingConnection {
        connection: Connection::new(stream, &context.config.caps),
        route,
        permit,
        deadline,
        refusal: None,
        mistake: None,
        drain_reads: 0,
    };
    let last_line = loop {
        let hello = match pending.next_hello(&context).await {
            Ok(hello) => hello,
            Err(last_line) => break last_line,
        };
        if hello.token.is_some() && !route.accepts_secrets(&context.config) {
            break Some(fatal(&needs_encryption(&context)));
        }
        if let Some(secret) = &hello.resume {
            if let Some(lines) = context.registry.find_finished(secret) {
                for line in lines {
                    pending.connection.send(&line);
                }
                break Some(ServerMessage::Bye { reason: Bye::Done }.line());
            }
            if let Some(session) = context.registry.find(secret)
                && let Ok(slot) = session.0.reserve().await
            {
                pending.connection.counted = Some(context.metrics.connections.add());
                return slot.send(SessionCommand::Resume(Box::new(pending.connection)));
            }
        }
        match context.registry.admit(&hello, context.lobbies.as_ref()) {
            Ok((identity, commands)) => {
                pending.connection.counted = Some(context.metrics.connections.add());
                return Session::open(context, identity, commands, pending.connection);
            }
            Err(mistake) if matches!(mistake.code, Code::BadToken | Code::ServerFull) => {
                break Some(fatal(&mistake));
            }
            Err(mistake) => pending.refuse(mistake),
        }
    };
    if let Some(line) = last_line {
        pending.connection.send(&line);
    }
    let evicted = async {
        pending.permit.revoked.cancelled().await;
        let is_stopping = context.shutdown.stopping.is_cancelled();
        sleep(if is_stopping { HELLO_TIMEOUT } else { EVICTED_CLOSE_TIMEOUT }).await;
    };
    tokio::select! {
        biased;
        _ = pending.connection.close() => {}
        () = evicted => {}
    }
}

/// A connection that has no session yet.
struct PendingConnection {
    connection: Connection,
    route: Route,
    permit: ConnectionPermit,
    deadline: Instant,
    /// Why the last `hello` was refused.
    refusal: Option<Mistake>,
    /// The last mistake in any other line, which may be why no `hello` was understood.
    mistake: Option<Mistake>,
    /// How many reads have been made since the deadline.
    drain_reads: usize,
}

impl PendingConnection {
    /// Waits for a `hello`. If there will be none, the error is the last line to send, if any.
    async fn next_hello(&mut self, context: &SessionContext) -> Result<Hello, Option<Line>> {
        loop {
            while let Some(incoming) = self.connection.next_line() {
                self.connection.charge(1.0).map_err(|flood| fatal(&flood))?;
                let mistake = match incoming {
                    Incoming::Message(AgentMessage::Hello(hello)) => return Ok(hello),
                    // This is how an agent asks whether it may send a token without TLS.
                    Incoming::Message(AgentMessage::Ping) => {
                        if self.route.invites_secrets(&context.config) {
                            self.connection.send(&ServerMessage::Pong.line());
                            continue;
                        }
                        needs_encryption(context)
                    }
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
                // A `hello` that arrived in time may be unread if the server itself has stalled.
                self.drain_reads += 1;
                if self.drain_reads > DRAIN_READS || !self.connection.read_waiting().await {
                    return Err(Some(fatal(&self.timeout_error())));
                }
                continue;
            }
            tokio::select! {
                biased;
                () = self.permit.revoked.cancelled() => return Err(Some(revoked_line(context))),
                _ = poll_fn(|cx| self.connection.poll_progress(cx)) => {}
                () = sleep_until(self.deadline) => {}
            }
        }
    }

    /// Refuses a `hello`. Only the first refusal extends the deadline.
    fn refuse(&mut self, mistake: Mistake) {
        self.connection.send(&mistake.line(false));
        if self.refusal.replace(mistake).is_none() {
            self.deadline = Instant::now() + HELLO_TIMEOUT;
        }
    }

    fn timeout_error(&mut self) -> Mistake {
        self.refusal.take().unwrap_or_else(|| {
            let cause = match &self.mistake {
                Some(mistake) => format!("the last error was {mistake}"),
                None => "end it with a newline, and flush".to_owned(),
            };
            Mistake::new(Code::HelloTimeout, format!("no `hello` came within 10 s; {cause}"))
        })
    }
}

/// The last line for a connection that has lost its permit.
fn revoked_line(context: &SessionContext) -> Line {
    if context.shutdown.stopping.is_cancelled() {
        return ServerMessage::Bye { reason: Bye::Shutdown }.line();
    }
    let why = "too many connections have not sent `hello` yet, and this is the oldest";
    fatal(&context.metrics.server_full(why))
}

fn needs_encryption(context: &SessionContext) -> Mistake {
    Mistake::new(Code::TlsRequired, plain_text_refusal(&context.config))
}

fn fatal(mistake: &Mistake) -> Line {
    debug!(code = %mistake.code, "closing");
    mistake.line(true)
}
