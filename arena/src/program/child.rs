//! A running program, which is ended together with all that it started.

use std::io::ErrorKind;
use std::path::Path;
use std::process::{ChildStdin, ChildStdout, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, Weak};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use process_wrap::std::{ChildWrapper, CommandWrap};

use super::stderr::StderrTail;
use super::{CommandLine, StderrForwarder, lock};

/// How long a program gets between SIGTERM and SIGKILL. `docker run` needs it to stop its container.
const KILL_GRACE: Duration = Duration::from_millis(500);
/// How long a program that has closed its output gets to exit, before its end is described.
const EXIT_WAIT: Duration = Duration::from_millis(500);

/// A process group, or on Windows a job. `None` once it has been ended.
type ProcessGroup = Mutex<Option<Box<dyn ChildWrapper>>>;

/// Every running program; `None` after [`end_programs`]. Each is in a group of its own, which a
/// terminal's Ctrl-C does not reach.
static RUNNING: Mutex<Option<Vec<Weak<ProcessGroup>>>> = Mutex::new(Some(Vec::new()));

/// Ends every program that is playing, with its children, and lets no more start. Call it before
/// the process exits on a signal. A [`Series`](crate::Series) then stops, and leaves out its unfinished games.
pub fn end_programs() {
    static ENDING: Mutex<()> = Mutex::new(());
    let _only_caller = lock(&ENDING);
    let running = lock(&RUNNING).take().unwrap_or_default();
    std::thread::scope(|scope| {
        for group in running.iter().filter_map(Weak::upgrade) {
            scope.spawn(move || end(&group));
        }
    });
}

pub(crate) fn programs_ended() -> bool {
    lock(&RUNNING).is_none()
}

/// Waits up to `timeout` for the program itself to exit.
fn status(group: &ProcessGroup, timeout: Duration) -> Option<ExitStatus> {
    wait(timeout, || lock(group).as_mut().map_or(Ok(None), |child| child.try_wait()))
}

fn wait(
    timeout: Duration,
    mut look: impl FnMut() -> std::io::Result<Option<ExitStatus>>,
) -> Option<ExitStatus> {
    let began = Instant::now();
    loop {
        match look() {
            Ok(None) if began.elapsed() < timeout => std::thread::sleep(Duration::from_millis(2)),
            found => return found.ok().flatten(),
        }
    }
}

fn end(group: &ProcessGroup) {
    let mut group = lock(group);
    let Some(mut child) = group.take() else { return };
    #[cfg(unix)]
    if child.signal(15).is_ok() {
        wait(KILL_GRACE, || child.try_wait());
    }
    // This fails if they have all gone already.
    let _ = child.start_kill();
    wait(KILL_GRACE, || child.try_wait());
}

/// Dropping it ends the program at once.
pub(crate) struct Child {
    group: Arc<ProcessGroup>,
    tail: StderrTail,
}

impl Child {
    /// The error is worded to follow "the program".
    pub(crate) fn spawn(
        line: &CommandLine,
        args: &[String],
        folder: &Path,
        forwarder: &StderrForwarder,
    ) -> Result<(Self, ChildStdin, ChildStdout), String> {
        let mut command = line.command();
        command.args(args).current_dir(folder);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut command = CommandWrap::from(command);
        #[cfg(unix)]
        command.wrap(process_wrap::std::ProcessGroup::leader());
        #[cfg(windows)]
        command.wrap(process_wrap::std::JobObject);

        let mut running = lock(&RUNNING);
        let running = running.as_mut().ok_or("was not started, as turnstone is stopping")?;
        let mut child = command.spawn().map_err(|error| match error.kind() {
            // The file itself was found, so what is missing is its interpreter.
            ErrorKind::NotFound => {
                "cannot be started; check its #! line, and that its lines do not end in CRLF"
                    .to_owned()
            }
            _ => format!("cannot be started: {error}; a script needs a #! line"),
        })?;
        let pipes = (child.stdin().take(), child.stdout().take(), child.stderr().take());
        let (Some(input), Some(output), Some(errors)) = pipes else {
            unreachable!("all three were piped")
        };
        let group = Arc::new(Mutex::new(Some(child)));
        running.retain(|other| other.strong_count() > 0);
        running.push(Arc::downgrade(&group));
        Ok((Self { group, tail: forwarder.forward(errors) }, input, output))
    }

    pub(crate) fn has_exited(&self) -> bool {
        status(&self.group, Duration::ZERO).is_some()
    }

    /// Gives it `timeout` to exit by itself.
    pub(crate) fn await_exit(&self, timeout: Duration) {
        wait(timeout, || match lock(&self.group).as_mut() {
            Some(child) => child.try_wait(),
            None => Err(ErrorKind::Interrupted.into()),
        });
    }

    /// How it ended, once its output has, worded to follow "the program".
    pub(crate) fn exit_reason(&self) -> String {
        match status(&self.group, EXIT_WAIT) {
            None => "closed its standard output".to_owned(),
            Some(status) => match status.code() {
                Some(code) => format!("exited with status {code}"),
                None => format!("was killed ({status})"),
            },
        }
    }

    /// The end of its standard error.
    pub(crate) fn last_lines(&self) -> Vec<String> {
        self.tail.lines(if self.has_exited() { EXIT_WAIT } else { Duration::ZERO })
    }

    /// [`Child::exit_reason`] before it did what was `owed`, with its last words.
    pub(crate) fn exit_report(&self, owed: &str) -> String {
        let exit_reason = self.exit_reason();
        let words = self.last_lines().pop().map(|line| super::quote(line.as_bytes()));
        let words = words.map(|words| format!("; its standard error ended {words}"));
        format!("{exit_reason} before {owed}{}", words.unwrap_or_default())
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        end(&self.group);
        // What it wrote last is shown before turnstone's own last words.
        self.tail.lines(Duration::from_millis(100));
    }
}

/// Programs that are being ended, each on a thread, so that no match waits for one.
/// Dropping this waits for them all.
#[derive(Default)]
pub(crate) struct Reaper(Mutex<Vec<JoinHandle<()>>>);

impl Reaper {
    pub(crate) fn spawn(&self, kill: impl FnOnce() + Send + 'static) {
        let mut threads = lock(&self.0);
        threads.retain(|thread| !thread.is_finished());
        threads.push(std::thread::spawn(kill));
    }
}

impl Drop for Reaper {
    fn drop(&mut self) {
        lock(&self.0).drain(..).for_each(|thread| drop(thread.join()));
    }
}
