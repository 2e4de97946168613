//! Builds a submission in a sandbox, which has looser limits than a match's and no network either.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use turnstone_course::{Files, Limits, Need, Recipe};
use turnstone_protocol::work::{HostFault, Program, SandboxLimits, Variables};

use crate::cache::{ProgramCache, files_of_build};
use crate::permissions::open_to_all;
use crate::process::sandbox::{Core, Launcher};
use crate::process::{
    Echo, Ending, Failure, Launch, Output, Process, STDIO_VARIABLE, Spec, Starter, StderrLog,
};
use crate::seat::Runnable;
use crate::toolchain::RUNTIMES;

/// A machine's sandboxes, and the programs that are ready to run in them.
pub(crate) struct Builder {
    pub(crate) launcher: Arc<Launcher>,
    pub(crate) cache: ProgramCache,
    /// Whether it is used by threads that are no workers, and so have no core of their own yet.
    pub(crate) needs_a_core: bool,
}

impl Builder {
    pub(crate) fn new(launcher: Launcher) -> Result<Self, HostFault> {
        Ok(Self { launcher: Arc::new(launcher), cache: ProgramCache::new()?, needs_a_core: false })
    }

    /// Builds by `recipe`, and adds what the build prints to `log`. `Err` within says why the
    /// submission does not build.
    pub(crate) fn build(
        &self,
        recipe: &Recipe,
        limits: SandboxLimits,
        log: &mut String,
    ) -> Result<Result<(Program, Files), String>, HostFault> {
        let launcher = &self.launcher;
        let rust = launcher.tools.provide(&recipe.needs)?;
        launcher.check_room(1, limits.for_build())?;
        let sources = self.cache.spare_folder()?;
        recipe
            .files
            .write_to(sources.path())
            .map_err(|error| HostFault::new(format!("cannot unpack a submission: {error}")))?;
        open_to_all(sources.path()).map_err(HostFault::new)?;
        // The build works on the sandbox's copy of the files, which comes back as an archive.
        let script = r#"pwd >&2 && sh -ec "$BUILD" </dev/null >&2 && tar -c --hard-dereference ."#;
        let mut spec = Spec::new(sources.path(), script, limits.for_build());
        spec.output = Output::Archive;
        spec.core = self.needs_a_core.then(|| CORE.with(Option::clone)).flatten();
        spec.variables.push(("BUILD", recipe.build.clone().into()));
        if let Some(rust) = &rust {
            spec.tools.extend([rust.sysroot.clone(), rust.arguments.path().to_owned()]);
            spec.tools.extend(rust.libraries.clone());
            spec.variables.extend(rust.environment(&launcher.tools.path));
            if !launcher.has_proc() {
                spec.variables.push(("LD_LIBRARY_PATH", rust.sysroot.join("lib").into()));
            }
        }

        // An archive is somewhat larger than its files.
        let most_bytes = 2 * Limits::PROGRAM.bytes as usize;
        let ending =
            launcher.start(&spec)?.run_to_end(Duration::from_secs(limits.build_s), most_bytes)?;
        // The first line is the build's folder, which means nothing to a student.
        let printed = spec.stderr.head();
        let (folder, printed) = printed.split_once('\n').unwrap_or_default();
        let printed = printed.replace(&format!("{folder}/"), "");
        *log += &printed;
        Ok(match ending {
            Ok(archive) if archive.len() > most_bytes => Err(format!(
                "its build output is larger than the limit of {} MB",
                Limits::PROGRAM.bytes >> 20
            )),
            Ok(archive) => files_of_build(&archive, folder)
                .map(|files| (program_of(recipe, &files, limits), files))
                .map_err(|why| format!("its build output cannot be kept: {why}")),
            Err(Ending::ShellExited(_) | Ending::Segfaulted(_)) => {
                Err(format!("it does not compile or build:\n{}", first_error(&printed)))
            }
            Err(ending) => Err(format!("its build {ending}")),
        })
    }

    /// Puts a built program on this machine. `fetch` gives its files if they are not here yet.
    pub(crate) fn install(
        &mut self,
        program: Program,
        mut limits: SandboxLimits,
        fetch: impl FnOnce() -> Result<Files, HostFault>,
    ) -> Result<InstalledProgram, HostFault> {
        limits.allow_built_in |= program.allow_built_in;
        Ok(InstalledProgram {
            launcher: Arc::clone(&self.launcher),
            folder: self.cache.folder_of(&program.hash, fetch)?,
            program,
            limits,
            variables: Vec::new(),
            echo: None,
            needs_a_core: self.needs_a_core,
        })
    }
}

/// A built program whose files are on this machine. Each run of it gets a fresh sandbox.
#[derive(Clone)]
pub(crate) struct InstalledProgram {
    launcher: Arc<Launcher>,
    pub(crate) program: Program,
    folder: PathBuf,
    limits: SandboxLimits,
    /// Variables besides those that every sandbox has.
    pub(crate) variables: Vec<(String, String)>,
    pub(crate) echo: Option<Echo>,
    needs_a_core: bool,
}

thread_local! {
    /// The core of a thread that plays matches and is no worker.
    static CORE: Option<Arc<Core>> = Core::claim().ok().filter(|core| core.unpin().is_ok()).map(Arc::new);
}

impl InstalledProgram {
    /// The program, run with these settings in place of its own.
    pub(crate) fn runnable(&self, name: &str, settings: &Program) -> Runnable {
        Runnable::new(name, settings, Arc::new(Self { program: settings.clone(), ..self.clone() }))
    }
}

impl Starter for InstalledProgram {
    fn start(&self, launch: &Launch<'_>) -> Result<Box<dyn Process>, Failure> {
        if let Some(runtime) = &self.program.runtime {
            self.launcher.tools.program(runtime)?;
        }
        let mut spec = Spec::new(&self.folder, &launch.fill_in(&self.program.run), self.limits);
        spec.variables
            .extend(self.variables.iter().map(|(name, value)| (name.as_str(), value.into())));
        spec.variables
            .extend(self.program.env.0.iter().map(|(name, value)| (name.as_str(), value.into())));
        spec.stderr = StderrLog::new((self.limits.log_kb << 10) as usize, self.echo.clone());
        spec.core = self.needs_a_core.then(|| CORE.with(Option::clone)).flatten();
        let Some(make_files) = &launch.make_files else {
            spec.variables.push((STDIO_VARIABLE, "1".into()));
            return Ok(self.launcher.start(&spec)?);
        };
        spec.script = format!("exec </dev/null\n{}", spec.script);
        spec.output = Output::Log;
        let sandbox = self.launcher.start(&spec)?;
        make_files(sandbox.folder()).map_err(HostFault::new)?;
        Ok(sandbox)
    }

    fn is_sandboxed(&self) -> bool {
        true
    }
}

fn program_of(recipe: &Recipe, built: &Files, limits: SandboxLimits) -> Program {
    let is_needed = |name: &&str| {
        recipe.needs.iter().any(|need| matches!(need, Need::Program(needed) if needed == name))
    };
    Program {
        hash: built.hash(),
        run: recipe.run.clone(),
        env: Variables::default(),
        runtime: RUNTIMES.into_iter().find(is_needed).map(str::to_owned),
        protocol: recipe.protocol,
        reads_a_pipe: false,
        needs_plain_commands: false,
        ignores_positions: false,
        turnstone_file: None,
        trial_fault: None,
        allow_built_in: limits.allow_built_in,
    }
}

/// A few lines of a build's output, around the first that speaks of an error.
fn first_error(printed: &str) -> String {
    let lines: Vec<&str> = printed.lines().filter(|line| !line.trim().is_empty()).collect();
    // `make` prints each command, which may have `-Werror` or `error.c` in it.
    let signs = ["error:", "error[", "error ", "undefined reference", "***"];
    let at =
        lines.iter().position(|line| signs.iter().any(|sign| line.to_lowercase().contains(sign)));
    // A compiler shows the place after its message, and Python and Node before.
    let from = match at {
        Some(at) if lines[at].contains("Error") => at.saturating_sub(3),
        Some(at) => at,
        None => lines.len().saturating_sub(5),
    };
    let shortened = |line: &&str| line.chars().take(200).collect::<String>();
    lines[from..].iter().take(5).map(shortened).collect::<Vec<_>>().join("\n")
}
