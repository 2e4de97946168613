//! The compilers, runtimes and libraries that submissions get from the machine.

mod rust_sdk;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use turnstone_agents::internals::UNAVAILABLE;
use turnstone_course::Need;
use turnstone_protocol::work::HostFault;

pub(crate) use self::rust_sdk::RustTools;
pub use self::rust_sdk::prepare_rust_sdk;

/// Names more folders that programs may read, such as a virtual environment, parted as `PATH` is.
const TOOLS_VARIABLE: &str = "TURNSTONE_TOOLS";
const SYSTEM_PATH: [&str; 3] = ["/usr/local/bin", "/usr/bin", "/bin"];
/// The programs that a built submission may still need.
pub(crate) const RUNTIMES: [&str; 3] = ["python3", "node", "java"];
const GSON_JAR: &str = "share/java/gson.jar";
const JSON_HEADER: &str = "include/nlohmann/json.hpp";
/// Turnstone's own programs and library, which would lend their built-in agents to a submission.
const PROGRAMS: [&str; 2] = ["turnstone", "ttt"];
const LIBRARY: &str = "turnstone_games/_native.abi3.so";

#[derive(Clone, Debug)]
pub(crate) struct Toolchain {
    /// The real paths of the tools' folders, and of the installations that their runtimes link to.
    pub(crate) folders: Vec<PathBuf>,
    /// Each symbolic link on the way to those, and its target.
    pub(crate) links: BTreeMap<PathBuf, PathBuf>,
    pub(crate) path: OsString,
}

impl Toolchain {
    /// The tools that a sandbox sees when no tournament says: the system's, and those of `TURNSTONE_TOOLS`.
    pub(crate) fn for_sandboxes() -> Result<Self, HostFault> {
        Self::with(&Self::in_variable())
            .map_err(|why| HostFault::new(format!("{TOOLS_VARIABLE}: {why}")))
    }

    pub(crate) fn in_variable() -> Vec<String> {
        let named = std::env::var_os(TOOLS_VARIABLE).unwrap_or_default();
        let folders = std::env::split_paths(&named).map(|folder| folder.display().to_string());
        folders.filter(|folder| !folder.is_empty()).collect()
    }

    /// The system's tools, with those in the `named` folders before them.
    pub(crate) fn with(named: &[String]) -> Result<Self, HostFault> {
        let bins = named.iter().map(|folder| Path::new(folder).join("bin"));
        let path = std::env::join_paths(bins.chain(SYSTEM_PATH.map(PathBuf::from)));
        let mut tools = Self { path: path.map_err(HostFault::new)?, ..Self::of_user() };
        for folder in named.iter().map(Path::new) {
            if !folder.is_absolute() || !folder.is_dir() {
                let folder = folder.display();
                return Err(HostFault::new(format!("{folder} is not the full path of a folder")));
            }
            let real = tools.follow(folder)?;
            tools.add_folder(&real)?;
            for runtime in runtimes_of(folder).filter(|runtime| runtime.symlink_metadata().is_ok())
            {
                let real = tools.follow(&runtime)?;
                let installation = real.ancestors().nth(2).filter(|_| !real.starts_with("/usr"));
                installation.map_or(Ok(()), |folder| tools.add_folder(folder))?;
            }
        }
        Ok(tools)
    }

    fn add_folder(&mut self, real: &Path) -> Result<(), HostFault> {
        // The temporary folder has the other students' programs.
        let mut private = std::env::home_dir().into_iter().chain([std::env::temp_dir()]);
        if let Some(path) =
            private.find(|path| path.canonicalize().is_ok_and(|path| path.starts_with(real)))
        {
            let (real, path) = (real.display(), path.display());
            return Err(HostFault::new(format!(
                "the tools need {real}, so every program could read {path}; install them in a folder of their own"
            )));
        }
        if !self.folders.iter().any(|folder| real.starts_with(folder)) {
            self.folders.push(real.to_owned());
        }
        Ok(())
    }

    /// The real path of `path`. Each link on the way is noted, so that a sandbox can be given it too.
    fn follow(&mut self, path: &Path) -> Result<PathBuf, HostFault> {
        let real = path.canonicalize().map_err(|error| {
            HostFault::new(format!("{} is a broken link: {error}", path.display()))
        })?;
        for part in path.ancestors() {
            if let (Ok(target), Some(parent), Some(name)) =
                (part.read_link(), part.parent(), part.file_name())
            {
                let parent = parent.canonicalize().map_err(HostFault::new)?;
                if self.links.insert(parent.join(name), target.clone()).is_none() {
                    self.follow(&parent.join(target))?;
                }
            }
        }
        Ok(real)
    }

    /// The tools that the user would get by typing their names.
    pub(crate) fn of_user() -> Self {
        Self {
            folders: Vec::new(),
            links: BTreeMap::new(),
            path: std::env::var_os("PATH").unwrap_or_default(),
        }
    }

    pub(crate) fn program(&self, name: &str) -> Result<PathBuf, HostFault> {
        which::which_in(name, Some(&self.path), "/").map_err(|_| {
            let advice = match which::which(name) {
                Ok(found) => format!(
                    "the sandbox cannot see {}; add the folder that contains its bin folder to \
                     `[hosted] tools`",
                    found.display()
                ),
                Err(_) => "install it".to_owned(),
            };
            HostFault::new(format!("this machine lacks `{name}`; {advice}"))
        })
    }

    /// A library's file, in one of the tools' folders or the system's.
    fn library(&self, file: &str) -> Option<PathBuf> {
        let system = ["/usr/local", "/usr", "/opt/homebrew"].map(PathBuf::from);
        self.folders.iter().chain(&system).map(|top| top.join(file)).find(|path| path.exists())
    }

    pub(crate) fn gson_jar(&self) -> Option<PathBuf> {
        std::env::var_os("GSON_JAR").map(PathBuf::from).or_else(|| self.library(GSON_JAR))
    }

    /// Fails, and names what to install, unless the machine has all of `needs`. Gives Rust's tools
    /// if they are among those.
    pub(crate) fn provide(&self, needs: &[Need]) -> Result<Option<RustTools>, HostFault> {
        let lacks = |what: &str| Err(HostFault::new(format!("this machine lacks {what}")));
        for need in needs {
            match need {
                Need::Program("rustc") | Need::RustSdk => {}
                Need::Program(name) => drop(self.program(name)?),
                Need::Gson if !self.gson_jar().is_some_and(|jar| jar.exists()) => {
                    return lacks("Gson; install libgoogle-gson-java, or set GSON_JAR");
                }
                Need::NlohmannJson if self.library(JSON_HEADER).is_none() => {
                    return lacks("nlohmann/json.hpp; install nlohmann-json3-dev");
                }
                Need::Gson | Need::NlohmannJson => {}
            }
        }
        let needs_sdk = needs.iter().any(|need| matches!(need, Need::RustSdk));
        let needs_rustc = needs.iter().any(|need| matches!(need, Need::Program("rustc")));
        if !needs_sdk && !needs_rustc {
            return Ok(None);
        }
        self.program("cc")?;
        RustTools::find(needs_sdk).map(Some)
    }

    /// Fails if programs could use an installed release from before 0.2.0, which does not refuse them.
    pub(crate) fn check_no_old_release(&self) -> Result<(), HostFault> {
        let this_program = std::env::current_exe().ok();
        for path in self.places_of_turnstone() {
            if path.canonicalize().ok() == this_program {
                continue;
            }
            let Ok(bytes) = std::fs::read(&path) else { continue };
            let refuses =
                bytes.windows(UNAVAILABLE.len()).any(|words| words == UNAVAILABLE.as_bytes());
            if !refuses && turnstone_course::is_turnstone_file(&bytes) {
                return Err(HostFault::new(format!(
                    "{} is from an older release of Turnstone, and would let a submission use the built-in \
                     agents; upgrade or remove it, or set `[hosted] allow_built_in = true`",
                    path.display()
                )));
            }
        }
        Ok(())
    }

    /// Where an installer may have put the programs, and pip the library.
    fn places_of_turnstone(&self) -> Vec<PathBuf> {
        let mut places = Vec::new();
        for bin in std::env::split_paths(&self.path) {
            places.extend(PROGRAMS.map(|name| bin.join(name)));
            let libraries = ["lib", "lib64"].map(|name| bin.with_file_name(name).read_dir());
            for python in libraries.into_iter().flatten().flatten().flatten() {
                if python.file_name().to_string_lossy().starts_with("python") {
                    let folders = ["site-packages", "dist-packages"];
                    places.extend(folders.map(|folder| python.path().join(folder).join(LIBRARY)));
                }
            }
        }
        places
    }
}

/// Where a folder of tools may have a runtime. A virtual environment has only a link to the Python
/// that made it, or a copy that needs that Python's library, whose place is in `pyvenv.cfg`.
fn runtimes_of(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let settings = std::fs::read_to_string(folder.join("pyvenv.cfg")).unwrap_or_default();
    let mut keys = settings.lines().filter_map(|line| line.split_once('='));
    let home = keys.find(|(key, _)| key.trim() == "home").map(|(_, home)| Path::new(home.trim()));
    let base = home.filter(|home| home.is_absolute()).map(|home| home.join("python3"));
    RUNTIMES.map(|name| folder.join("bin").join(name)).into_iter().chain(base)
}
