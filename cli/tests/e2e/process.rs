//! Child processes and waits that all have a time limit, so that a test fails instead of hanging.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, ExitStatus, Output, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

/// Only a failing test waits this long.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(120);
const POLL: Duration = Duration::from_millis(10);

/// Tries `attempt` until it gives a value. `what` names the wait if it never does.
#[track_caller]
pub(crate) fn wait_for<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + TIMEOUT;
    loop {
        if let Some(value) = attempt() {
            return value;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(POLL);
    }
}

#[track_caller]
pub(crate) fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    wait_for(what, || condition().then_some(()));
}

/// Runs a command to its end, as [`Command::output`] does.
#[track_caller]
pub(crate) fn run(command: &mut Command) -> Output {
    Process::piped(command).finish()
}

/// A child process, which is killed if it is dropped while it runs.
pub(crate) struct Process {
    child: Child,
    command: String,
}

impl Process {
    pub(crate) fn spawn(command: &mut Command) -> Self {
        let child = command.stdin(Stdio::null()).spawn().unwrap();
        Self { child, command: format!("{command:?}") }
    }

    /// Spawns a command with both of its outputs piped to the test.
    pub(crate) fn piped(command: &mut Command) -> Self {
        Self::spawn(command.stdout(Stdio::piped()).stderr(Stdio::piped()))
    }

    #[cfg(target_os = "linux")]
    pub(crate) fn id(&self) -> u32 {
        self.child.id()
    }

    pub(crate) fn stdout_lines(&mut self) -> impl Iterator<Item = String> + use<> {
        read_lines(self.child.stdout.take().unwrap())
    }

    pub(crate) fn stderr_lines(&mut self) -> impl Iterator<Item = String> + use<> {
        read_lines(self.child.stderr.take().unwrap())
    }

    #[cfg(unix)]
    pub(crate) fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.child.id());
        assert!(run(Command::new("sh").args(["-c", &kill])).status.success());
    }

    pub(crate) fn kill(&mut self) {
        // These fail only if the process has gone already.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }

    #[track_caller]
    pub(crate) fn wait(&mut self) -> ExitStatus {
        wait_for(&format!("the end of {}", self.command), || self.child.try_wait().unwrap())
    }

    /// Waits for the process to end, and gives the outputs that are piped and not yet taken.
    #[track_caller]
    pub(crate) fn finish(mut self) -> Output {
        let outputs = [read_all(self.child.stdout.take()), read_all(self.child.stderr.take())];
        let status = self.wait();
        let [stdout, stderr] =
            outputs.map(|bytes| bytes.recv_timeout(TIMEOUT).expect("an output was left open"));
        Output { status, stdout, stderr }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

fn read_all(pipe: Option<impl Read + Send + 'static>) -> Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        if let Some(mut pipe) = pipe {
            pipe.read_to_end(&mut bytes).unwrap();
        }
        sender.send(bytes)
    });
    receiver
}

fn read_lines(pipe: impl Read + Send + 'static) -> impl Iterator<Item = String> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        for line in BufReader::new(pipe).lines() {
            // The pipe is drained even when the test has read enough, so that the process never blocks.
            let _ = sender.send(line.unwrap());
        }
    });
    std::iter::from_fn(move || match receiver.recv_timeout(TIMEOUT) {
        Ok(line) => Some(line),
        Err(RecvTimeoutError::Disconnected) => None,
        Err(RecvTimeoutError::Timeout) => panic!("gave up waiting for a line of output"),
    })
}
