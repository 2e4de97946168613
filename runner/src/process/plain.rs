//! A program as a child of this process, with no limits. It runs all the time.

use std::io::{self, ErrorKind, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{ChildStderr, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::sync::{Arc, Weak};
use std::thread::Builder;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use process_wrap::std::{ChildWrapper, CommandWrap};
use tempfile::TempDir;
use turnstone_protocol::work::HostFault;
use turnstone_sdk::host::WakeFn;

use super::pipe::{Inflow, Pipe, Stream};
use super::{CommandLine, Echo, Ending, Failure, KILL_GRACE, Launch, Process, Starter, StderrLog};
use crate::permissions::{copy_folder, private_folder};

/// How much standard error is kept from a match.
const LOG_BYTES: usize = 1 << 20;
/// How long a program that has closed its output gets to exit, before its end is described.
const EXIT_WAIT: Duration = Duration::from_millis(500);
/// How long the last output of a program that has gone is waited for. Its children can hold the pipe open.
const LAST_OUTPUT_WAIT: Duration = Duration::from_millis(100);
const EXIT_POLL: Duration = Duration::from_millis(2);
#[cfg(unix)]
const SIGTERM: i32 = 15;
const DRAIN_POLL: Duration = Duration::from_micros(200);
/// More than a pipe holds.
const PIPE_BYTES: usize = 128 << 10;

/// A command line that is run as it is.
#[derive(Clone)]
pub(crate) struct PlainProgram {
    pub(crate) command: CommandLine,
    pub(crate) echo: Option<Echo>,
    /// For a submission, the folder whose `agent` it was built in. That goes with the last clone.
    pub(crate) built: Option<Arc<TempDir>>,
}

impl Starter for PlainProgram {
    fn start(&self, launch: &Launch<'_>) -> Result<Box<dyn Process>, Failure> {
        let mut folder = None;
        if let Some(make_files) = &launch.make_files {
            let made = private_folder().and_then(|made| {
                if let Some(built) = &self.built {
                    copy_folder(&built.path().join("agent"), made.path())?;
                }
                make_files(made.path()).map(|()| made)
            });
            folder = Some(made.map_err(|error| {
                HostFault::new(format!(
                    "the program could not be given a temporary folder: {error}"
                ))
            })?);
        }
        let mut command = self.command.command(launch, folder.as_ref().map(TempDir::path));
        if let (Some(copy), Some(_)) = (&folder, &self.built) {
            command.env("AGENT", copy.path());
        }
        let log = StderrLog::new(LOG_BYTES, self.echo.clone());
        let (child, stdin, stdout) = Child::spawn(command, log.clone())?;
        let mut pipe = Pipe::new(Stream::pipe(stdin), Inflow::pipe(stdout)).map_err(shortage)?;
        if folder.is_some() {
            pipe.close_input();
        }
        Ok(Box::new(Plain { pipe, child: Some(child), folder, log, has_ended: false }))
    }

    fn is_sandboxed(&self) -> bool {
        false
    }
}

/// One run of a [`PlainProgram`], or an agent that someone else runs at the other end of a socket.
pub(crate) struct Plain {
    pipe: Pipe,
    /// `None` for an agent on a socket.
    child: Option<Child>,
    /// The folder of its move files. It comes after `child`, so that the program is killed before it is removed.
    folder: Option<TempDir>,
    log: StderrLog,
    has_ended: bool,
}

impl Plain {
    pub(crate) fn of_socket(socket: TcpStream) -> io::Result<Self> {
        let pipe = Pipe::new(Stream::Socket(socket.try_clone()?), Inflow::socket(socket))?;
        Ok(Self { pipe, child: None, folder: None, log: StderrLog::new(0, None), has_ended: false })
    }
}

impl Process for Plain {
    fn send(&mut self, line: &str) -> Result<(), Failure> {
        if self.pipe.send(line) {
            return Ok(());
        }
        Err(Failure::Forfeit("has stopped reading its standard input".to_owned()))
    }

    fn close_input(&mut self) {
        self.pipe.close_input();
    }

    fn read_output(&mut self) -> Vec<u8> {
        let mut bytes = self.pipe.read();
        let has_exited = bytes.is_empty()
            && self.child.as_ref().is_some_and(|child| child.group.wait(Duration::ZERO).is_some());
        if has_exited {
            self.pipe.wait(LAST_OUTPUT_WAIT);
            bytes = self.pipe.read();
        }
        // A program that plays through files may close its output and play on.
        let is_mute = self.pipe.is_closed && self.folder.is_none();
        self.has_ended = bytes.is_empty() && (has_exited || is_mute);
        bytes
    }

    fn has_ended(&self) -> bool {
        self.has_ended
    }

    fn ending(&mut self) -> Result<Option<Ending>, HostFault> {
        if !self.has_ended {
            return Ok(None);
        }
        let Some(child) = &self.child else { return Ok(Some(Ending::ClosedConnection)) };
        let Some(status) = child.group.wait(EXIT_WAIT) else {
            return Ok(Some(Ending::ClosedOutput));
        };
        let _ = child.stderr_is_open.recv_timeout(EXIT_WAIT);
        Ok(Some(Ending::Exited(status)))
    }

    fn wait(&mut self, longest: Duration) {
        if self.pipe.is_closed {
            std::thread::sleep(longest.min(EXIT_POLL));
        }
        self.pipe.wait(longest.min(LAST_OUTPUT_WAIT));
    }

    fn terminate(&mut self) {
        if let Some(child) = &self.child {
            child.kill();
        }
    }

    fn stderr(&mut self) -> &StderrLog {
        // A program that writes without pause is never drained.
        let enough = self.log.bytes_written() + PIPE_BYTES;
        while let Some(child) = &self.child
            && !child.stderr.is_drained()
            && self.log.bytes_written() < enough
            && child.stderr_is_open.recv_timeout(DRAIN_POLL) == Err(RecvTimeoutError::Timeout)
        {
        }
        &self.log
    }

    fn folder(&self) -> &Path {
        self.folder.as_ref().map_or(Path::new("."), TempDir::path)
    }

    #[cfg(target_os = "linux")]
    fn is_asleep(&self) -> Option<bool> {
        let id = self.child.as_ref()?.group.leader.lock().as_ref()?.id();
        let leader = rustix::process::Pid::from_raw(id.cast_signed())?;
        Some(!super::usage::Usage::of(leader).has_runnable_thread())
    }

    #[cfg(not(target_os = "linux"))]
    fn is_asleep(&self) -> Option<bool> {
        None
    }

    fn wake_with(&self, wake: WakeFn) {
        self.pipe.wake_with(wake);
    }

    fn check_host(&self) -> Result<(), HostFault> {
        if self.child.is_some() && programs_ended() {
            return Err(HostFault::new(STOPPED));
        }
        // On a full disk, a program cannot write its move.
        let write_in = |folder| tempfile::tempfile_in(folder)?.write_all(b"\n");
        match self.folder.as_ref().map(write_in) {
            Some(Err(error)) if is_shortage(&error) => Err(HostFault::new(format!(
                "the program has no room in its temporary folder: {error}"
            ))),
            _ => Ok(()),
        }
    }
}

/// A child process whose standard error is read by a thread. Dropping it kills all that it started.
struct Child {
    group: Arc<ProcessGroup>,
    stderr: Arc<Inflow>,
    /// Nothing is sent on this channel. It disconnects at the end of standard error.
    stderr_is_open: Receiver<()>,
}

impl Child {
    fn spawn(command: Command, log: StderrLog) -> Result<(Self, ChildStdin, ChildStdout), Failure> {
        let (group, stdin, stdout, stderr) = ProcessGroup::spawn(command)?;
        let (held_open, stderr_is_open) = channel();
        let child = Self { group, stderr: Arc::new(Inflow::pipe(stderr)), stderr_is_open };
        let stderr = Arc::clone(&child.stderr);
        let reader = Builder::new().spawn(move || {
            let mut chunk = [0; 8192];
            while let count @ 1.. = stderr.read(&mut chunk) {
                log.push(&chunk[..count]);
            }
            log.close();
            drop(held_open);
        });
        reader.map_err(shortage)?;
        Ok((child, stdin, stdout))
    }

    fn kill(&self) {
        self.group.kill();
        // The program's last lines should be shown before whatever turnstone prints next.
        let _ = self.stderr_is_open.recv_timeout(LAST_OUTPUT_WAIT);
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Why there is no more play after [`end_programs`].
const STOPPED: &str = "stopped by a signal";

/// Every running program; `None` after [`end_programs`]. Each is in a group of its own, which a
/// terminal's Ctrl-C does not reach.
static RUNNING: Mutex<Option<Vec<Weak<ProcessGroup>>>> = Mutex::new(Some(Vec::new()));

/// Ends every program that is playing, with its children, and lets no more start. Call it before
/// the process exits on a signal. A [`Series`](crate::Series) then stops, and leaves out its unfinished games.
pub fn end_programs() {
    // A second caller must not return, and exit the process, while the first is still killing.
    static KILLING: Mutex<()> = Mutex::new(());
    let _only_caller = KILLING.lock();
    let running = RUNNING.lock().take().unwrap_or_default();
    std::thread::scope(|scope| {
        for group in running.iter().filter_map(Weak::upgrade) {
            let in_thread = Arc::clone(&group);
            if Builder::new().spawn_scoped(scope, move || in_thread.kill()).is_err() {
                group.kill();
            }
        }
    });
}

/// Whether [`end_programs`] has been called.
pub(crate) fn programs_ended() -> bool {
    RUNNING.lock().is_none()
}

/// A program and its descendants: a process group, or on Windows a job.
struct ProcessGroup {
    /// `None` once the group has been killed.
    leader: Mutex<Option<Box<dyn ChildWrapper>>>,
}

impl ProcessGroup {
    /// Starts `command` in a new group that [`end_programs`] knows of, and gives its three pipes.
    fn spawn(
        mut command: Command,
    ) -> Result<(Arc<Self>, ChildStdin, ChildStdout, ChildStderr), Failure> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut command = CommandWrap::from(command);
        #[cfg(unix)]
        command.wrap(process_wrap::std::ProcessGroup::leader());
        #[cfg(windows)]
        command.wrap(process_wrap::std::JobObject);

        let mut running = RUNNING.lock();
        let running = running.as_mut().ok_or_else(|| HostFault::new(STOPPED))?;
        let mut leader = command.spawn().map_err(|error| match error.kind() {
            // The file itself was found, so what is missing is its interpreter.
            ErrorKind::NotFound => Failure::Forfeit(
                "cannot be started; check its #! line, and that its lines do not end in CRLF"
                    .to_owned(),
            ),
            _ if is_shortage(&error) => shortage(error),
            _ => Failure::Forfeit(format!("cannot be started: {error}; a script needs a #! line")),
        })?;
        let stdin = leader.stdin().take().expect("standard input is piped");
        let stdout = leader.stdout().take().expect("standard output is piped");
        let stderr = leader.stderr().take().expect("standard error is piped");
        let group = Arc::new(Self { leader: Mutex::new(Some(leader)) });
        running.retain(|other| other.strong_count() > 0);
        running.push(Arc::downgrade(&group));
        Ok((group, stdin, stdout, stderr))
    }

    /// Waits up to `timeout` for the program itself to exit. A killed group gives `None` at once.
    fn wait(&self, timeout: Duration) -> Option<ExitStatus> {
        poll_exit(timeout, || match self.leader.lock().as_mut() {
            Some(leader) => leader.try_wait(),
            None => Err(ErrorKind::Interrupted.into()),
        })
    }

    /// Sends the group SIGTERM, and SIGKILL once the program has exited or [`KILL_GRACE`] has passed.
    fn kill(&self) {
        // The lock is held throughout, so that a second caller waits until the group is dead.
        let mut guard = self.leader.lock();
        let Some(mut leader) = guard.take() else { return };
        #[cfg(unix)]
        if leader.signal(SIGTERM).is_ok() {
            poll_exit(KILL_GRACE, || leader.try_wait());
        }
        // This fails if every process has gone already.
        let _ = leader.start_kill();
        poll_exit(KILL_GRACE, || leader.try_wait());
    }
}

fn poll_exit(
    timeout: Duration,
    mut try_wait: impl FnMut() -> io::Result<Option<ExitStatus>>,
) -> Option<ExitStatus> {
    let began = Instant::now();
    loop {
        match try_wait() {
            Ok(None) if began.elapsed() < timeout => std::thread::sleep(EXIT_POLL),
            found => return found.ok().flatten(),
        }
    }
}

fn shortage(error: io::Error) -> Failure {
    Failure::Host(HostFault::new(format!(
        "the program could not be started, because this machine has run out of open files, \
         processes or memory: {error}"
    )))
}

/// The system's error codes for a shortage that have no [`ErrorKind`].
#[cfg(unix)]
const SHORTAGE_CODES: [i32; 2] = [nix::libc::EMFILE, nix::libc::ENFILE];
/// Too many open files, no system resources, a full paging file, and not enough quota.
#[cfg(windows)]
const SHORTAGE_CODES: [i32; 4] = [4, 1450, 1455, 1816];

/// Whether `error` says that this machine is out of open files, processes, memory or disk space.
pub(crate) fn is_shortage(error: &io::Error) -> bool {
    // `WouldBlock` is what `fork` says at the limit on processes.
    use ErrorKind::{OutOfMemory, QuotaExceeded, StorageFull, WouldBlock};
    matches!(error.kind(), OutOfMemory | QuotaExceeded | StorageFull | WouldBlock)
        || error.raw_os_error().is_some_and(|code| SHORTAGE_CODES.contains(&code))
}

#[cfg(unix)]
#[test]
fn only_a_shortage_is_the_machines_trouble() {
    use nix::errno::Errno::*;
    for errno in [EMFILE, ENFILE, EAGAIN, ENOMEM, ENOSPC, EDQUOT] {
        assert!(is_shortage(&errno.into()), "{errno}");
    }
    for errno in [ENOENT, ENOEXEC, EACCES, EISDIR] {
        assert!(!is_shortage(&errno.into()), "{errno}");
    }
}
