//! SIGHUP, SIGINT, SIGQUIT and SIGTERM.

use std::io;
use std::process::Stdio;
use std::task::{Context, Poll};

use tokio::signal::unix::{Signal, SignalKind, signal};

/// Sends itself each signal by number, and prints those that arrive.
const PROBE: &str = r#"for n in 1 2 3 15; do trap "echo $n" $n; kill -$n $$; done"#;

pub(super) struct Listeners(Vec<(SignalKind, Signal)>);

impl Listeners {
    pub(super) fn new() -> io::Result<Self> {
        let mut listeners = Vec::new();
        for kind in not_ignored() {
            listeners.push((kind, signal(kind)?));
        }
        Ok(Self(listeners))
    }

    pub(super) fn poll(&mut self, context: &mut Context<'_>) -> Poll<()> {
        if !self.0.iter_mut().any(|(_, signal)| signal.poll_recv(context).is_ready()) {
            return Poll::Pending;
        }
        // A terminal that closes can send SIGHUP twice, so that never counts as a second signal.
        // Its handler stays, and does nothing.
        self.0.retain(|(kind, _)| *kind != SignalKind::hangup());
        Poll::Ready(())
    }
}

/// The stop signals that this process was not started with orders to ignore, as by `nohup`.
///
/// To ask the system takes `unsafe` code, so a shell is asked: it inherits the ignored signals, and
/// POSIX does not let it trap them. If no shell can be run, every signal counts.
fn not_ignored() -> Vec<SignalKind> {
    let mut shell = turnstone_protocol::child_command("/bin/sh");
    shell.args(["-c", PROBE]).env_clear().stdin(Stdio::null());
    let arrived = shell.output().ok().filter(|probe| probe.status.success());
    let arrived = arrived.and_then(|probe| String::from_utf8(probe.stdout).ok());
    let mut kinds = vec![
        SignalKind::hangup(),
        SignalKind::interrupt(),
        SignalKind::quit(),
        SignalKind::terminate(),
    ];
    if let Some(arrived) = arrived {
        kinds.retain(|kind| arrived.lines().any(|line| line.parse() == Ok(kind.as_raw_value())));
    }
    kinds
}
