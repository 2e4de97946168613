//! Starts bubblewrap, and finds out at a worker's start whether it works on this machine.

use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{PermissionsExt, fchown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::sync::OnceLock;
use std::time::Duration;

use command_fds::{CommandFdExt, FdMapping};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, geteuid, getpgid};
use turnstone_protocol::child_command;
use turnstone_protocol::work::{HostFault, SandboxLimits};

use super::layout::{FIRST_FILE_FD, Layout, PROGRAM_FOLDER, SCRATCH_FOLDER, USER_ID};
use super::streams::Streams;
use super::{Core, Inside, Sandbox, host, limits, supervisor};
use crate::permissions::{copy_folder, give_to, private_folder};
use crate::process::usage::children_of;
use crate::process::{Output, Process, Spec};
use crate::toolchain::Toolchain;

/// The oldest bubblewrap that is known to work.
const OLDEST_BWRAP: [u32; 2] = [0, 4];
/// A program that is within both of these is copied into its sandbox in about a millisecond.
const SMALL_ENTRIES: usize = 16;
const SMALL_BYTES: u64 = 256 << 10;
const START_TIMEOUT: Duration = Duration::from_secs(20);

const ISOLATION: &str = "--unshare-user --unshare-pid --unshare-net --unshare-ipc --unshare-uts \
    --unshare-cgroup-try --hostname sandbox --new-session --die-with-parent --cap-drop ALL --info-fd 3 \
    --seccomp 4";
const AS_USER: &str = "--uid 65534 --gid 65534 --";
const AS_ROOT: &str = "--userns-block-fd 7 --cap-add CAP_SETUID --cap-add CAP_SETGID -- \
    /usr/bin/setpriv --reuid=65534 --regid=65534 --clear-groups --inh-caps=-all";
/// Says that the sandbox is up, and waits for permission to continue. What fails before that is the
/// host's fault, and what fails afterwards is the program's.
pub(super) const HANDSHAKE: &str =
    r#"exec 7<&-; umask 022; echo; read -r _ || exit; script=$1; shift; eval "$script""#;

/// Makes sandboxes.
pub(crate) struct Launcher {
    pub(crate) tools: Toolchain,
    /// `None` if programs run with no sandbox.
    bwrap: Option<PathBuf>,
    layout: Layout,
    filter: Vec<u8>,
    /// Whether overlays work here, which is tried when a large program first needs one.
    has_overlays: OnceLock<bool>,
}

impl Launcher {
    /// Tries a sandbox. The error says how to fix what is wrong.
    pub(crate) fn tested() -> Result<Self, HostFault> {
        let bwrap = which::which("bwrap").map_err(|_| {
            HostFault::new("sandboxes need `bwrap`; install the package bubblewrap")
        })?;
        let tools = Toolchain::for_sandboxes()?;
        let filter = super::seccomp::filter_bytes().map_err(HostFault::new)?;
        limits::check(SandboxLimits::default())?;
        let layout = Layout::new(&tools, true, true);
        let mut launcher = Self {
            layout,
            tools,
            bwrap: Some(bwrap.clone()),
            filter,
            has_overlays: OnceLock::new(),
        };
        let script =
            r#"(: >"$TMPDIR/file") && (: >file) && ! (: >/file) 2>&- && ! kill -CONT $$ 2>&-"#;
        let mut tested = launcher.self_test(script, false);
        for (has_proc, has_sizes) in [(false, true), (true, false), (false, false)] {
            if tested.is_err() {
                launcher.layout = Layout::new(&launcher.tools, has_proc, has_sizes);
                tested = launcher.self_test(script, false);
            }
        }
        tested.map(|()| launcher).map_err(|fault| HostFault::new(with_advice(&fault.why, &bwrap)))
    }

    pub(crate) fn without_sandbox() -> Result<Self, HostFault> {
        let tools = Toolchain::for_sandboxes()?;
        let layout = Layout::new(&tools, true, true);
        Ok(Self { layout, tools, bwrap: None, filter: Vec::new(), has_overlays: false.into() })
    }

    /// The same sandboxes, with other tools in them.
    pub(crate) fn with_tools(&self, tools: Toolchain) -> Self {
        let layout = Layout::new(&tools, self.layout.has_proc, self.layout.has_sizes);
        let (bwrap, filter) = (self.bwrap.clone(), self.filter.clone());
        Self { layout, tools, bwrap, filter, has_overlays: self.has_overlays.clone() }
    }

    /// Fails unless this many programs can use all their memory at once. With no sandbox there is
    /// one student's program, which can only cost itself.
    pub(crate) fn check_room(
        &self,
        programs: usize,
        limits: SandboxLimits,
    ) -> Result<(), HostFault> {
        self.bwrap.as_ref().map_or(Ok(()), |_| host::check_memory(programs, limits))
    }

    pub(crate) fn has_proc(&self) -> bool {
        self.layout.has_proc
    }

    /// Runs `script` on a program that has an empty `folder` and a `file`.
    fn self_test(&self, script: &str, is_overlay: bool) -> Result<(), HostFault> {
        let home = private_folder().map_err(HostFault::new)?;
        let program = home.path().join("agent");
        fs::create_dir_all(program.join("folder"))
            .and_then(|()| fs::write(program.join("file"), ""))
            .map_err(HostFault::new)?;
        let spec = Spec::new(&program, script, SandboxLimits::default());
        match self.start_as(&spec, is_overlay)?.run_to_end(START_TIMEOUT, usize::MAX)? {
            Ok(_) => Ok(()),
            Err(why) => {
                Err(HostFault::new(format!("the sandbox failed its self-test: the test {why}")))
            }
        }
    }

    /// A sandbox whose script has yet to begin. It dies with the calling thread.
    ///
    /// Its folder is a private copy of the program's. A large program would take too long to copy for
    /// each match, so it gets an overlay where that works: with bubblewrap 0.11 and Linux 6.6.
    pub(crate) fn start(&self, spec: &Spec) -> Result<Box<dyn Process>, HostFault> {
        limits::check(spec.limits)?;
        self.check_tools_are_readable()?;
        let overlays_work =
            || self.self_test("echo >>file && rmdir folder && mkdir folder", true).is_ok();
        let is_overlay = spec.output != Output::Archive
            && !is_small(&spec.program)
            && *self.has_overlays.get_or_init(overlays_work);
        let _ = spec.core.as_deref().map(Core::pin);
        let sandbox = self.start_as(spec, is_overlay);
        let _ = spec.core.as_deref().map(Core::unpin);
        sandbox
    }

    /// Under root, a program runs as another user. If that user could not read the tools, the
    /// system's would run in their place, and the student would be blamed for what those lack.
    fn check_tools_are_readable(&self) -> Result<(), HostFault> {
        const OTHERS_MAY_ENTER: u32 = 0o001;
        let is_closed = |folder: &&Path| {
            folder.metadata().is_ok_and(|about| about.permissions().mode() & OTHERS_MAY_ENTER == 0)
        };
        // A sandbox has folders of its own on the way to each tool.
        let levels = if self.bwrap.is_some() { 1 } else { usize::MAX };
        let mut folders = self.tools.folders.iter().flat_map(|tool| tool.ancestors().take(levels));
        match folders.find(is_closed).filter(|_| geteuid().is_root()) {
            Some(closed) => Err(HostFault::new(format!(
                "programs run as another user, who cannot reach the tools because {} is private; \
                 let every user read the tools, as `chmod -R a+rX` does, or move them",
                closed.display()
            ))),
            None => Ok(()),
        }
    }

    fn start_as(&self, spec: &Spec, is_overlay: bool) -> Result<Box<dyn Process>, HostFault> {
        let failed = |why: &dyn std::fmt::Display| {
            HostFault::new(format!("a sandbox would not start: {why}"))
        };
        let Some(bwrap) = &self.bwrap else {
            let sandbox = supervisor::start(spec, self.layout.environment(spec));
            let failed = |error| HostFault::new(format!("a program would not start: {error}"));
            return Ok(Box::new(sandbox.map_err(failed)?));
        };
        if is_overlay && geteuid().is_root() {
            give_to(&spec.program, USER_ID).map_err(|error| failed(&error))?;
        }
        let guard = StartGuard::new().map_err(|error| failed(&error))?;
        let (mut bwrap, mut streams, pipes) =
            self.spawn(bwrap, spec, is_overlay, &guard).map_err(|error| failed(&error))?;
        match self.set_up(pipes, &mut streams, spec, is_overlay) {
            Ok(inside) => {
                guard.dismiss();
                Ok(Box::new(Sandbox::new(bwrap, inside, streams, spec, None)))
            }
            Err(error) => {
                drop(guard);
                let _ = bwrap.kill();
                let _ = bwrap.wait();
                let said = String::from_utf8_lossy(&streams.read_errors()).trim().to_owned();
                Err(if said.is_empty() { failed(&error) } else { failed(&said) })
            }
        }
    }

    fn spawn(
        &self,
        bwrap: &Path,
        spec: &Spec,
        is_overlay: bool,
        guard: &StartGuard,
    ) -> io::Result<(Child, Streams, SetUpPipes)> {
        let (info, info_theirs) = io::pipe()?;
        let (go_on_theirs, go_on) = io::pipe()?;
        let mut mappings = vec![
            FdMapping { parent_fd: info_theirs.into(), child_fd: 3 },
            FdMapping { parent_fd: go_on_theirs.into(), child_fd: 7 },
        ];
        let files = self.layout.files.iter().map(|(_, text)| text.as_bytes()).zip(FIRST_FILE_FD..);
        for (bytes, child_fd) in files.chain([(&self.filter[..], 4)]) {
            let (theirs, mut ours) = io::pipe()?;
            ours.write_all(bytes)?;
            mappings.push(FdMapping { parent_fd: theirs.into(), child_fd });
        }

        let mut command = child_command(bwrap);
        // Outside the worker's group, it does not get the Ctrl-C that is meant for the worker.
        command.env_clear().process_group(guard.process_group()).args(ISOLATION.split_whitespace());
        command.args(self.layout.arguments(spec, is_overlay));
        command.args(if geteuid().is_root() { AS_ROOT } else { AS_USER }.split_whitespace());
        command.args(["/bin/sh", "-c", HANDSHAKE, "sh", &spec.script]);
        command.fd_mappings(mappings).map_err(io::Error::other)?;
        let streams = Streams::attach(&mut command)?;
        Ok((command.spawn()?, streams, SetUpPipes { info, go_on }))
    }

    /// Sees bubblewrap through its set-up, and gives the program its limits and its files. No code of
    /// the program's has run yet, so its folders can be trusted.
    fn set_up(
        &self,
        mut pipes: SetUpPipes,
        streams: &mut Streams,
        spec: &Spec,
        is_overlay: bool,
    ) -> io::Result<Inside> {
        wait_for_input(&pipes.info)?;
        let info = serde_json::Deserializer::from_reader(io::BufReader::new(&pipes.info));
        let info: serde_json::Value =
            info.into_iter().next().ok_or(io::ErrorKind::UnexpectedEof)??;
        let init = info["child-pid"].as_i64().and_then(|pid| Pid::from_raw(pid as i32));
        let init = init.ok_or_else(|| io::Error::other("bubblewrap did not name its process"))?;
        if geteuid().is_root() {
            for map in ["uid_map", "gid_map"] {
                fs::write(
                    format!("/proc/{init}/{map}"),
                    format!("0 0 1\n{USER_ID} {USER_ID} 1\n"),
                )?;
            }
            pipes.go_on.write_all(b"\n")?;
        }
        wait_for_input(&streams.output)?;
        streams.output.read_exact(&mut [0])?;

        let shell = children_of(init).pop();
        let shell =
            shell.ok_or_else(|| io::Error::other("/proc does not list a process's children"))?;
        let group = getpgid(Some(shell))?;
        if ![init, shell].contains(&group) {
            return Err(io::Error::other("its processes are not in a group of their own"));
        }
        limits::set(Some(shell), spec.limits, true)?;

        let inside = |path: &str| PathBuf::from(format!("/proc/{shell}/root{path}"));
        let (program, scratch) = (inside(PROGRAM_FOLDER), File::open(inside(SCRATCH_FOLDER))?);
        if !is_overlay {
            copy_folder(&spec.program, &program)?;
        }
        let folder = File::open(&program)?;
        scratch.set_permissions(Permissions::from_mode(0o777))?;
        if geteuid().is_root() {
            if !is_overlay {
                give_to(&program, USER_ID)?;
            }
            fchown(&folder, Some(USER_ID), Some(USER_ID))?;
            for (path, _) in self.layout.files.iter().filter(|(path, _)| path.starts_with("/proc"))
            {
                fs::set_permissions(inside(path), Permissions::from_mode(0o444))?;
            }
        }
        Ok(Inside { init, group, folder, scratch: Some(scratch) })
    }
}

struct SetUpPipes {
    /// Carries the id of the sandbox's first process.
    info: io::PipeReader,
    /// Under root, bubblewrap waits on this until the sandbox's users are set.
    go_on: io::PipeWriter,
}

fn is_small(program: &Path) -> bool {
    let entries = walkdir::WalkDir::new(program).into_iter().flatten().take(SMALL_ENTRIES + 1);
    let sizes: Vec<u64> =
        entries.map(|entry| entry.metadata().map_or(0, |data| data.len())).collect();
    sizes.len() <= SMALL_ENTRIES && sizes.iter().sum::<u64>() <= SMALL_BYTES
}

pub(super) fn wait_for_input(pipe: &impl AsFd) -> io::Result<()> {
    let timeout = Timespec::try_from(START_TIMEOUT).ok();
    let wait = || poll(&mut [PollFd::new(pipe, PollFlags::IN)], timeout.as_ref());
    match rustix::io::retry_on_intr(wait)? {
        0 => Err(io::ErrorKind::TimedOut.into()),
        _ => Ok(()),
    }
}

fn with_advice(why: &str, bwrap: &Path) -> String {
    let said =
        child_command(bwrap).arg("--version").output().map(|done| done.stdout).unwrap_or_default();
    let said = String::from_utf8_lossy(&said);
    let version: Vec<u32> = said.split([' ', '.']).filter_map(|part| part.parse().ok()).collect();
    if !version.is_empty() && version[..] < OLDEST_BWRAP[..] || why.contains("Unknown option") {
        let [major, minor] = OLDEST_BWRAP;
        return format!(
            "{why}; {} is too old ({}): install bubblewrap {major}.{minor} or later, such as \
             conda-forge's, which needs no root",
            bwrap.display(),
            said.trim()
        );
    }
    let restriction = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";
    let advice = if fs::read_to_string(restriction).is_ok_and(|setting| setting.trim() == "1") {
        "on Ubuntu, install the AppArmor profile in docker/apparmor-bwrap, as docs/instructors/reference/sandbox.md says"
    } else {
        "sandboxes need user namespaces: in a container, give it `seccomp=unconfined` and \
         `apparmor=unconfined`; elsewhere, see that the sysctl user.max_user_namespaces is over 0"
    };
    format!("{why}; {advice}")
}

/// Ends a half-started sandbox whose worker has died.
///
/// Bubblewrap forks, and the child waits for a word from its parent before it asks to die with that
/// parent. If the parent dies first, as it does with the worker, the child waits for ever. Until
/// then both are in one process group. The guard is a shell that leads that group, and kills it when
/// the worker's end of a pipe closes.
struct StartGuard {
    shell: Child,
}

impl StartGuard {
    fn new() -> io::Result<Self> {
        let mut command = child_command("/bin/sh");
        command.args(["-c", "read -r _; kill -KILL 0"]).env_clear().process_group(0);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        Ok(Self { shell: command.spawn()? })
    }

    fn process_group(&self) -> i32 {
        self.shell.id().cast_signed()
    }

    /// Ends the guard alone, once the sandbox is sure to die with the worker.
    fn dismiss(mut self) {
        let _ = self.shell.kill();
    }
}

impl Drop for StartGuard {
    fn drop(&mut self) {
        // Waiting closes the pipe first.
        let _ = self.shell.wait();
    }
}
