//! The kernel's limits on a program. Each is set, so that none is inherited from the host.
//!
//! The worker enforces a tournament's limits by looking often. These bound what a program can do
//! between two looks.

use std::io;

use procfs::KernelVersion;
use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit, setrlimit};
use turnstone_protocol::work::{HostFault, SandboxLimits};

const UNLIMITED: u64 = u64::MAX;

struct KernelLimit {
    resource: Resource,
    /// Its flag of `ulimit`.
    flag: char,
    value: u64,
    /// A host may allow less than `value`, down to this, without any effect on a program.
    least: u64,
}

fn kernel_limits(limits: SandboxLimits, has_own_users: bool) -> [KernelLimit; 13] {
    let limit = |resource, flag, value, least| KernelLimit { resource, flag, value, least };
    let exactly = |resource, flag, value| limit(resource, flag, value, value);
    // Before Linux 5.14, the limit counts all of the user's processes, in any sandbox or none.
    let is_counted_alone =
        has_own_users && KernelVersion::current().is_ok_and(|v| v >= KernelVersion::new(5, 14, 0));
    let processes = limits.processes + if is_counted_alone { 16 } else { 4096 };
    // This counts what is reserved and not yet used, such as each thread's stack.
    let data = (2 * limits.memory_mb + (limits.stack_mb + 8) * limits.processes) << 20;
    // Turnstone's own programs and library refuse to play with no locks. See the agents' `availability`.
    let locks = u64::from(limits.allow_built_in);
    [
        exactly(Resource::Stack, 's', limits.stack_mb << 20),
        exactly(Resource::Data, 'd', data),
        exactly(Resource::Nofile, 'n', 512),
        exactly(Resource::Locks, 'x', locks),
        exactly(Resource::Core, 'c', 0),
        exactly(Resource::Msgqueue, 'q', 0),
        exactly(Resource::Nice, 'e', 0),
        limit(Resource::Nproc, 'u', processes, limits.processes + 16),
        limit(Resource::Sigpending, 'i', 1024, limits.processes),
        limit(Resource::Memlock, 'l', 64 << 10, 0),
        // Java and Node reserve gigabytes of addresses that they never use.
        limit(Resource::As, 'v', UNLIMITED, data + (16 << 30)),
        limit(Resource::Fsize, 'f', UNLIMITED, (limits.scratch_mb + 128) << 20),
        limit(Resource::Cpu, 't', UNLIMITED, limits.build_s.max(600)),
    ]
}

fn most_allowed(resource: Resource) -> u64 {
    getrlimit(resource).maximum.unwrap_or(UNLIMITED)
}

/// Fails if this process was started under a limit that is too low for a program, and cannot raise it.
pub(super) fn check(limits: SandboxLimits) -> Result<(), HostFault> {
    for KernelLimit { resource, flag, value, least } in kernel_limits(limits, true) {
        if most_allowed(resource) < value {
            // Only a privileged process can.
            let _ = setrlimit(resource, Rlimit { maximum: Some(value), ..getrlimit(resource) });
        }
        if most_allowed(resource) < least {
            return Err(HostFault::new(format!(
                "the hard limit of `ulimit -{flag}` is lower here than the limit that every \
                 program must get; start from a shell or a job that has not lowered it"
            )));
        }
    }
    Ok(())
}

/// Sets the limits of `process`, or else of this one.
pub(super) fn set(
    process: Option<Pid>,
    limits: SandboxLimits,
    has_own_users: bool,
) -> io::Result<()> {
    for KernelLimit { resource, value, .. } in kernel_limits(limits, has_own_users) {
        let most = Some(value.min(most_allowed(resource)));
        prlimit(process, resource, Rlimit { current: most, maximum: most })?;
    }
    Ok(())
}
