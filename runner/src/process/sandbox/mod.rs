//! A program in a bubblewrap sandbox. The program is frozen between its turns, and its limits are enforced while it runs.

mod host;
mod launch;
mod layout;
mod limits;
mod seccomp;
mod streams;
mod supervisor;
mod taken_time;

use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::process::Child;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tempfile::TempDir;
use turnstone_protocol::SeatUsage;
use turnstone_protocol::work::{HostFault, SandboxLimits};

pub(crate) use self::host::Core;
pub(crate) use self::launch::Launcher;
pub use self::layout::is_visible_to_programs;
use self::streams::Streams;
pub use self::supervisor::{has_other_users, supervise};
use self::taken_time::{Reading, STALL, ThinkingTime, own_cpu_time, own_wait_for_core};
use super::ending::Limit;
use super::usage::Usage;
use super::{Ending, Failure, KILL_GRACE, Output, Process, Spec, StderrLog};

/// The milliseconds between two looks at a running program. It cannot tell when the next will come.
const LOOK_EVERY_MS: std::ops::Range<u64> = 15..35;
/// Empty files take memory too, so each counts for this much of what a program may write.
const BYTES_PER_FILE: u64 = 4096;
/// A match is void if a turn has lost both this much and twice its limit to the host.
const MOST_TAKEN: Duration = Duration::from_secs(1);
/// When a whole job is ended from outside, the program may get its signal before the worker does.
/// The worker waits this long for its own, and so never reports that as the program's crash.
const SIGNAL_WAIT: Duration = Duration::from_millis(500);
const LEAST_GIVEN_BACK: Duration = Duration::from_millis(2);
const FREEZE_POLL: Duration = Duration::from_micros(200);
const FREEZE_TIMEOUT: Duration = Duration::from_secs(2);

struct Sandbox {
    /// Bubblewrap, or with no sandbox the supervisor in its place.
    bwrap: Child,
    /// The first process inside, which adopts any orphan.
    init: Pid,
    /// The process group that the program starts in. It may make others.
    group: Pid,
    streams: Streams,
    disks: Vec<Disk>,
    /// A path by which the worker reaches the program's own folder.
    folder: PathBuf,
    limits: SandboxLimits,
    usage: Usage,
    next_look: Instant,
    turn: Turn,
    thinking_time: ThinkingTime,
    /// What it has been given back for its moves before this one.
    given_back_before: Duration,
    /// Its CPU time up to the end of its last turn.
    cpu_counted: Duration,
    stderr: StderrLog,
    output: Output,
    core: Option<Arc<Core>>,
    /// The most memory that the program has been seen to hold.
    peak_memory: u64,
    /// With no sandbox: the folder that has the program and its scratch folder.
    bare_home: Option<TempDir>,
}

/// What the worker knows of a sandbox that has just been set up.
struct Inside {
    init: Pid,
    group: Pid,
    /// The program's own folder, and its `/tmp` if what it writes there is bounded.
    folder: File,
    scratch: Option<File>,
}

/// A folder that a program may write in, which this keeps in being after the program has gone.
struct Disk {
    folder: File,
    used_at_start: [u64; 2],
}

impl Disk {
    fn new(folder: File) -> Self {
        Self { used_at_start: Self::used(&folder), folder }
    }

    /// The bytes in its files, and what their number counts for.
    fn used(folder: &File) -> [u64; 2] {
        rustix::fs::fstatvfs(folder).map_or([0, 0], |disk| {
            [
                (disk.f_blocks - disk.f_bfree) * disk.f_frsize,
                (disk.f_files - disk.f_ffree) * BYTES_PER_FILE,
            ]
        })
    }

    fn written(&self) -> u64 {
        let ([bytes, files], [first_bytes, first_files]) =
            (Self::used(&self.folder), self.used_at_start);
        bytes.saturating_sub(first_bytes).max(files.saturating_sub(first_files))
    }
}

/// The time since the last thaw.
struct Turn {
    began: Reading,
    began_at: Instant,
    cpu_before: Duration,
    printed: u64,
    has_new_processes: bool,
    /// How long the worker has been stopped, and how long it had waited for its core at the last stop.
    stalled: Duration,
    own_wait: Duration,
    /// What has been given back to the program.
    given_back: Duration,
    /// How long the worker took to get the turn ready.
    set_up: Duration,
    /// When the program was frozen after a reply.
    frozen_at: Option<Instant>,
    /// Whether it has been added to the thinking time.
    is_counted: bool,
}

impl Turn {
    fn begin(usage: &Usage) -> Self {
        Self {
            began: Reading::now(usage),
            began_at: Instant::now(),
            cpu_before: usage.cpu,
            printed: 0,
            has_new_processes: false,
            stalled: Duration::ZERO,
            own_wait: own_wait_for_core(),
            given_back: Duration::ZERO,
            set_up: Duration::ZERO,
            frozen_at: None,
            is_counted: false,
        }
    }
}

impl Sandbox {
    fn new(
        bwrap: Child,
        Inside { init, group, folder, scratch }: Inside,
        mut streams: Streams,
        spec: &Spec,
        bare_home: Option<TempDir>,
    ) -> Self {
        // The shell that starts the program waits for this line.
        streams.queue(b"\n");
        let usage = Usage::of(init);
        Self {
            bwrap,
            init,
            group,
            streams,
            folder: format!("/proc/self/fd/{}", folder.as_raw_fd()).into(),
            disks: [folder].into_iter().chain(scratch).map(Disk::new).collect(),
            limits: spec.limits,
            next_look: Instant::now(),
            turn: Turn::begin(&usage),
            usage,
            thinking_time: ThinkingTime::default(),
            given_back_before: Duration::ZERO,
            cpu_counted: Duration::ZERO,
            stderr: spec.stderr.clone(),
            output: spec.output,
            core: spec.core.clone(),
            peak_memory: 0,
            bare_home,
        }
    }

    /// Signals the program's first group. False if the sandbox has gone, when its ids may be another's.
    fn signal_group(&mut self, signal: Signal) -> bool {
        let is_there = matches!(self.bwrap.try_wait(), Ok(None));
        if is_there {
            let _ = kill_process_group(self.group, signal);
        }
        is_there
    }

    /// Signals each of the program's processes, as of the last look, whatever their groups.
    fn signal_each(&self, signal: Signal) {
        let processes = self.usage.processes.iter().filter_map(|&pid| Pid::from_raw(pid));
        for process in processes.filter(|&process| process != self.init) {
            let _ = kill_process(process, signal);
        }
    }

    /// Stops the program, and looks at it.
    fn stop(&mut self) {
        if self.signal_group(Signal::STOP) {
            self.measure();
            self.signal_each(Signal::STOP);
        }
    }

    fn resume(&mut self) {
        if self.signal_group(Signal::CONT) {
            self.signal_each(Signal::CONT);
        }
    }

    /// One signal stops a whole group at once. Processes in other groups are stopped one by one, and
    /// could start more meanwhile, so this repeats until a scan finds none that is new or running.
    fn stop_other_groups(&mut self) {
        let began = Instant::now();
        let first = Some(self.group.as_raw_pid());
        while self.usage.groups.iter().any(|&group| group != first)
            && began.elapsed() < FREEZE_TIMEOUT
        {
            let (known, was_running) =
                (self.usage.processes.clone(), self.usage.has_thread_in(&['R']));
            self.stop();
            if !was_running && self.usage.processes == known && !self.usage.groups.contains(&None) {
                return;
            }
            std::thread::sleep(FREEZE_POLL);
        }
    }

    fn read_errors(&mut self) {
        let bytes = self.streams.read_errors();
        self.turn.printed += bytes.len() as u64;
        self.stderr.push(&bytes);
    }

    fn plan_next_look(&mut self) {
        self.next_look = Instant::now() + Duration::from_millis(rand::random_range(LOOK_EVERY_MS));
    }

    fn measure(&mut self) {
        let mut usage = Usage::of(self.init);
        usage.cpu = usage.cpu.max(self.usage.cpu);
        self.turn.has_new_processes |= !usage.processes.is_subset(&self.usage.processes);
        self.usage = usage;
    }

    /// Any limit that the program was over at the look that has just been taken.
    fn check_limits(&mut self) -> Option<Ending> {
        self.plan_next_look();
        let limits = self.limits;
        let memory = self.usage.memory_bytes(limits.memory_mb << 20);
        self.peak_memory = self.peak_memory.max(memory);
        let is_scratch_full = self.bare_home.is_none()
            && self.disks.iter().map(Disk::written).sum::<u64>() >= limits.scratch_mb << 20;
        let checks = [
            (self.usage.threads > limits.processes, Limit::Processes),
            (memory > limits.memory_mb << 20, Limit::Memory),
            (is_scratch_full, Limit::Scratch),
            (self.turn.printed > limits.output_kb << 10, Limit::Output),
        ];
        let (_, limit) = checks.into_iter().find(|&(is_over, _)| is_over)?;
        Some(Ending::WentOver(limit, limits))
    }

    /// Adds this turn to the thinking time, once. The program must be frozen.
    fn count_move(&mut self) {
        if !std::mem::replace(&mut self.turn.is_counted, true) {
            let Turn { began, stalled, .. } = &self.turn;
            self.thinking_time.add_turn(began, &self.usage, *stalled, self.bare_home.is_none());
        }
    }

    /// The most that this turn can be given back. With a clock for the whole game, a program may
    /// choose to work for longer than the `limit` that is suggested.
    fn most_given_back(&self, limit: Duration) -> Duration {
        MOST_TAKEN.max(2 * limit.max(self.usage.cpu - self.turn.cpu_before))
    }

    /// How much of this turn the host has taken from the program, that has yet to be given back.
    ///
    /// With no sandbox only CPU time is judged, so that is all the time in which the program did not
    /// run, up to `most`.
    fn give_back(&mut self, most: Duration) -> Duration {
        self.measure();
        if self.bare_home.is_some() {
            let not_running =
                self.turn.began_at.elapsed().saturating_sub(self.usage.cpu - self.turn.cpu_before);
            let more = not_running.min(most).saturating_sub(self.turn.given_back);
            let more = if more < LEAST_GIVEN_BACK { Duration::ZERO } else { more };
            self.turn.given_back += more;
            return more;
        }
        let interval =
            |this: &Self| Reading::now(&this.usage).since(&this.turn.began, this.turn.stalled);
        if !interval(self).may_have_lost_time() {
            return Duration::ZERO;
        }
        // The kernel adds a wait to a thread's count only when the thread next runs, as it must to stop.
        self.stop();
        let began = Instant::now();
        while self.usage.has_runnable_thread() && began.elapsed() < FREEZE_TIMEOUT {
            std::thread::sleep(Duration::from_millis(1));
        }
        self.measure();
        let interval = interval(self);
        let (stopped_at, worker_cpu) = (Instant::now(), own_cpu_time());
        let taken =
            if self.turn.has_new_processes { interval.taken_by_probe() } else { interval.taken() };
        // A program that hides its work gains only so much. A busy host is found out before that.
        let mut more = taken.min(2 * most).saturating_sub(self.turn.given_back);
        if more < LEAST_GIVEN_BACK {
            more = Duration::ZERO;
        }
        self.turn.given_back += more;
        let frozen = stopped_at.elapsed();
        self.turn.began.leave_out(frozen, own_cpu_time() - worker_cpu);
        self.resume();
        more + frozen
    }

    /// Whether this turn has been given back all of `most`, and the host did take a good part of it.
    /// A program may only have slept, or have hidden its children's work.
    fn is_kept_from_core(&mut self, most: Duration) -> bool {
        if self.turn.given_back + LEAST_GIVEN_BACK < most {
            return false;
        }
        self.stop();
        let mut time = ThinkingTime::default();
        time.add_turn(&self.turn.began, &self.usage, self.turn.stalled, self.bare_home.is_none());
        self.resume();
        time.taken() > time.in_all() / 4
    }
}

impl Process for Sandbox {
    fn send(&mut self, line: &str) -> Result<(), Failure> {
        self.streams.queue(line.as_bytes());
        self.streams.queue(b"\n");
        Ok(())
    }

    fn close_input(&mut self) {
        self.streams.close_input();
    }

    fn read_output(&mut self) -> Vec<u8> {
        let bytes = self.streams.read_output();
        if self.output != Output::Archive {
            self.turn.printed += bytes.len() as u64;
        }
        if self.output == Output::Log {
            self.stderr.push(&bytes);
        }
        bytes
    }

    fn has_ended(&self) -> bool {
        self.streams.is_closed
    }

    fn ending(&mut self) -> Result<Option<Ending>, HostFault> {
        self.read_errors();
        let is_due =
            Instant::now() >= self.next_look || self.turn.printed > self.limits.output_kb << 10;
        if is_due || self.streams.is_closed {
            self.measure();
            if let Some(ending) = self.check_limits() {
                return Ok(Some(ending));
            }
        }
        if !self.streams.is_closed {
            return Ok(None);
        }
        let status = self.bwrap.wait().map_err(HostFault::new)?;
        let code = status.code().ok_or_else(|| {
            HostFault::new(format!("a sandbox was killed from outside ({status})"))
        })?;
        if [Signal::HUP, Signal::INT, Signal::KILL, Signal::TERM]
            .iter()
            .any(|signal| code == 128 + signal.as_raw())
        {
            std::thread::sleep(SIGNAL_WAIT);
        }
        Ok(Some(Ending::of_exit(code, &self.stderr.last_lines(usize::MAX).join("\n"), self.limits)))
    }

    fn wait(&mut self, longest: Duration) {
        self.streams.flush();
        let began = Instant::now();
        let timeout = longest.min(self.next_look.saturating_duration_since(began));
        self.streams.wait(timeout);
        let overslept = began.elapsed().saturating_sub(timeout);
        if overslept > STALL {
            // A program with many threads can keep the worker waiting, which is no stall.
            let before = std::mem::replace(&mut self.turn.own_wait, own_wait_for_core());
            let stalled = overslept.saturating_sub(self.turn.own_wait.saturating_sub(before));
            self.turn.stalled += if stalled > STALL { stalled } else { Duration::ZERO };
        }
        self.streams.flush();
    }

    fn terminate(&mut self) {
        self.signal_group(Signal::TERM);
        self.resume();
        let began = Instant::now();
        while let Some(left) = KILL_GRACE.checked_sub(began.elapsed()) {
            self.wait(left);
            self.read_output();
            // The limits still hold.
            if self.has_ended() || !matches!(self.ending(), Ok(None)) {
                return;
            }
        }
    }

    fn stderr(&mut self) -> &StderrLog {
        self.read_errors();
        &self.stderr
    }

    fn folder(&self) -> &Path {
        &self.folder
    }

    fn is_asleep(&self) -> Option<bool> {
        Some(!Usage::of(self.init).has_runnable_thread())
    }

    fn thaw(&mut self) {
        let began = Instant::now();
        let _ = self.core.as_deref().map(Core::pin);
        self.turn = Turn::begin(&self.usage);
        self.plan_next_look();
        self.turn.set_up = began.elapsed();
        self.run_on();
    }

    fn run_on(&mut self) {
        self.turn.frozen_at = None;
        self.streams.flush();
        self.resume();
    }

    fn freeze(&mut self) -> Option<Ending> {
        // The look takes time, in which the program must not think on.
        self.turn.frozen_at = Some(Instant::now());
        self.stop();
        self.read_errors();
        self.check_limits()
    }

    fn end_turn(&mut self, is_move: bool, usage: &mut SeatUsage) {
        if is_move {
            self.count_move();
            self.given_back_before += self.turn.given_back;
        }
        self.stop_other_groups();
        let before = std::mem::replace(&mut self.cpu_counted, self.usage.cpu);
        usage.cpu_ms.push((self.usage.cpu - before).as_micros() as f64 / 1000.0);
        usage.memory_mb = self.peak_memory.div_ceil(1 << 20);
        usage.excused_ms += self.turn.given_back.as_millis() as u64;
        usage.thinking_ms = self.thinking_time.in_all().as_millis() as u64;
        usage.taken_ms = self.thinking_time.taken().as_millis() as u64;
        let _ = self.core.as_deref().map(Core::unpin);
    }

    fn time_taken_away(&mut self, limit: Duration) -> Result<Duration, HostFault> {
        let most = self.most_given_back(limit);
        let taken = self.give_back(most);
        if !self.is_kept_from_core(most) {
            return Ok(taken);
        }
        Err(HostFault::busy(format!(
            "other processes delayed one turn by {} ms, and the turn's limit is only {} ms",
            self.turn.given_back.as_millis(),
            limit.as_millis()
        )))
    }

    fn time_lost_in_move(&mut self, limit: Duration) -> Duration {
        let Some(frozen_at) = self.turn.frozen_at.take() else { return Duration::ZERO };
        self.count_move();
        let not_running =
            (frozen_at - self.turn.began_at).saturating_sub(self.usage.cpu - self.turn.cpu_before);
        // With no sandbox only CPU time is judged. In one, the match's turns are judged together,
        // since one short turn proves nothing.
        let taken = match self.bare_home {
            Some(_) => self.most_given_back(limit),
            None => self.thinking_time.taken().saturating_sub(self.given_back_before),
        };
        let more = taken.min(not_running).saturating_sub(self.turn.given_back);
        self.turn.given_back += more;
        more + std::mem::take(&mut self.turn.set_up) + frozen_at.elapsed()
    }
}

impl Drop for Sandbox {
    /// When the first process dies, the kernel kills the rest, and only then does bubblewrap exit.
    fn drop(&mut self) {
        if self.bare_home.is_some() {
            // The supervisor ends the rest once the program's shell has died.
            self.stop();
            if self.signal_group(Signal::KILL) {
                self.signal_each(Signal::KILL);
            }
        } else if self.signal_group(Signal::KILL) {
            let _ = kill_process(self.init, Signal::KILL);
        }
        let _ = self.bwrap.wait();
        self.stderr.close();
        let _ = self.core.as_deref().map(Core::unpin);
    }
}
