//! How much of a turn the host took from a program.
//!
//! Time is taken only if the program was waiting for its core while the core was doing work from
//! outside the sandbox. So a program's own threads excuse nothing, and nor does its sleep.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use procfs::process::Process;
use procfs::{CurrentSI, KernelStats};
use rustix::thread::{gettid, sched_getcpu};

use super::usage::{Usage, ticks};

/// The kernel counts a core's idle time in steps of this size, so less than this proves nothing.
const RESOLUTION: Duration = Duration::from_millis(10);
/// A sleep that runs over by more than this shows that the worker was stopped.
pub(super) const STALL: Duration = Duration::from_millis(50);
/// How long the worker spins, to see how much of its core it can get.
const PROBE: Duration = Duration::from_millis(50);

/// The clocks of a core and a sandbox, at one moment.
pub(super) struct Reading {
    at: Instant,
    cpu: Duration,
    core_idle: Duration,
    /// What a virtual machine's own host has kept from the core.
    core_stolen: Duration,
    waits_for_core: HashMap<i32, Duration>,
}

/// What happened between two readings.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Interval {
    wall: Duration,
    /// The CPU time of the sandbox's processes.
    own: Duration,
    idle: Duration,
    /// How long its threads waited for the core, added up.
    waited: Duration,
    /// How long the worker itself was stopped.
    stalled: Duration,
}

impl Reading {
    /// Call it on the thread that is pinned to the sandbox's core.
    pub(super) fn now(usage: &Usage) -> Self {
        let (core_idle, core_stolen) = core_times().unwrap_or_default();
        let waits_for_core = usage.waits_for_core();
        Self { at: Instant::now(), cpu: usage.cpu, core_idle, core_stolen, waits_for_core }
    }

    /// Takes out of later intervals a time in which the worker itself kept the program frozen.
    pub(super) fn leave_out(&mut self, time: Duration) {
        self.at += time;
    }

    pub(super) fn since(&self, earlier: &Self, stalled: Duration) -> Interval {
        let new_wait = |(thread, wait): (&i32, &Duration)| {
            wait.saturating_sub(earlier.waits_for_core.get(thread).copied().unwrap_or_default())
        };
        let waited: Duration = self.waits_for_core.iter().map(new_wait).sum();
        Interval {
            wall: self.at - earlier.at,
            own: self.cpu.saturating_sub(earlier.cpu),
            idle: self.core_idle.saturating_sub(earlier.core_idle),
            waited: waited + self.core_stolen.saturating_sub(earlier.core_stolen),
            stalled,
        }
    }
}

impl Interval {
    /// How long the core did work that is not known to be the sandbox's.
    fn outside(self) -> Duration {
        self.wall.saturating_sub(self.own + self.idle)
    }

    pub(super) fn may_have_lost_time(self) -> bool {
        self.outside() > RESOLUTION || !self.stalled.is_zero()
    }

    pub(super) fn taken(self) -> Duration {
        (self.outside().min(self.waited) + self.stalled).min(self.wall.saturating_sub(self.own))
    }

    /// [`Interval::taken`], for a program whose processes came and went. Their CPU time may be
    /// uncounted, and would look like another's, so the worker tries the core itself. The program
    /// must be frozen meanwhile.
    pub(super) fn taken_by_probe(self) -> Duration {
        let waited_before = own_wait_for_core();
        let began = Instant::now();
        while began.elapsed() < PROBE {
            std::hint::spin_loop();
        }
        let lost =
            own_wait_for_core().saturating_sub(waited_before).div_duration_f64(began.elapsed());
        self.taken().min(self.wall.mul_f64(lost) + self.stalled)
    }
}

/// The idle and stolen time of the calling thread's core.
fn core_times() -> Option<(Duration, Duration)> {
    // The list leaves out cores that are offline, and does not number the rest.
    let is_offline = |core: &usize| {
        let online = std::fs::read(format!("/sys/devices/system/cpu/cpu{core}/online"));
        online.is_ok_and(|online| online.starts_with(b"0"))
    };
    thread_local!(static PLACE: std::cell::OnceCell<usize> = const { std::cell::OnceCell::new() });
    let find_place = || (0..sched_getcpu()).filter(|core| !is_offline(core)).count();
    let place = PLACE.with(|place| *place.get_or_init(find_place));
    let stats = KernelStats::current().ok()?;
    let core = stats.cpu_time.get(place)?;
    Some((ticks(core.idle + core.iowait.unwrap_or(0)), ticks(core.steal.unwrap_or(0))))
}

/// How long the calling thread has been able to run and yet had no core.
pub(super) fn own_wait_for_core() -> Duration {
    let stat = Process::new(gettid().as_raw_pid()).and_then(|thread| thread.schedstat());
    Duration::from_nanos(stat.map_or(0, |stat| stat.run_delay))
}

#[test]
fn only_time_that_went_outside_while_the_program_wanted_it_is_taken() {
    for (case, [own, idle, waited, stalled], taken) in [
        ("it loops alone", [100, 0, 0, 0], 0),
        ("its own four threads loop", [100, 0, 300, 0], 0),
        ("its own threads loop, and then it sleeps", [30, 70, 90, 0], 0),
        ("it sleeps while another works", [0, 0, 0, 0], 0),
        ("it shares the core with another", [50, 0, 50, 0], 50),
        ("its four threads share the core with another", [80, 0, 320, 0], 20),
        ("it was stopped with the worker", [10, 90, 0, 90], 90),
        ("it ran on while the worker was stopped", [100, 0, 0, 90], 0),
    ] {
        let [wall, own, idle, waited, stalled] =
            [100, own, idle, waited, stalled].map(Duration::from_millis);
        assert_eq!(
            Interval { wall, own, idle, waited, stalled }.taken().as_millis(),
            taken,
            "{case}"
        );
    }
}
