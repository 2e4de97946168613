//! How a hosted program is built and run.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

/// The keys of a submission's `agent.toml`. A tournament's `[hosted]` table may give them as defaults.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AgentSettings {
    /// A shell command that builds the program.
    pub build: Option<String>,
    /// A shell command that runs it.
    pub run: Option<String>,
    pub protocol: Option<AgentProtocol>,
    pub args: Option<Arguments>,
}

/// A move-file program's arguments, in which `{size}`, `{k}`, `{mark}` and `{MARK}` are filled in.
/// Of several forms, the trial finds the one that the program wants.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged, expecting = "`args` must be a string, or a list of strings")]
pub enum Arguments {
    One(String),
    Several(Vec<String>),
}

impl From<&str> for Arguments {
    fn from(form: &str) -> Self {
        Self::One(form.to_owned())
    }
}

/// The ways in which students read an assignment's usage, `ttt N K [x|o]`. The first is the default.
const USUAL_ARGUMENTS: [&str; 7] = [
    "{size} {k} {mark}",
    "{size} {k} [{mark}]",
    "{size} {k} {MARK}",
    "[{size}] [{k}] [{mark}]",
    "{size} {mark}",
    "{size} [{mark}]",
    "{mark} {size} {k}",
];

impl AgentSettings {
    /// The forms of a move-file program's arguments, in the order in which they are tried: those of
    /// `args`, and then the usual ones.
    pub fn argument_forms(&self) -> Vec<&str> {
        let given = match &self.args {
            Some(Arguments::One(form)) => std::slice::from_ref(form),
            Some(Arguments::Several(forms)) => forms,
            None => &[],
        };
        let usual = USUAL_ARGUMENTS.into_iter().filter(|form| !given.iter().any(|own| own == form));
        given.iter().map(String::as_str).chain(usual).collect()
    }
}

/// How a program is told the game, and gives its moves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AgentProtocol {
    /// Lines of JSON, on standard input and output.
    #[default]
    Stdio,
    /// Tic-tac-toe's `xmoves.txt` and `omoves.txt`.
    Files,
    /// The protocol of the Gomocup's engines.
    Gomocup,
}

impl AgentProtocol {
    pub const ALL: [Self; 3] = [Self::Stdio, Self::Files, Self::Gomocup];

    /// What a program does that has this protocol, worded to follow "it".
    pub fn described(self) -> &'static str {
        match self {
            Self::Stdio => "speaks lines of JSON",
            Self::Files => "plays through move files",
            Self::Gomocup => "speaks the Gomocup's protocol",
        }
    }
}

/// The environment variables that a phase gives its programs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Variables(pub BTreeMap<String, String>);

impl Variables {
    /// Those that a sandbox or its shell sets, as it does all that begin with `TURNSTONE_`.
    pub const RESERVED: [&str; 14] = [
        "AGENT",
        "GSON_JAR",
        "HOME",
        "IFS",
        "LANG",
        "LD_LIBRARY_PATH",
        "LOGNAME",
        "MEMORY_MB",
        "PATH",
        "PWD",
        "PYTHONHASHSEED",
        "PYTHONPATH",
        "TMPDIR",
        "USER",
    ];
    const LONGEST: usize = 1000;

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Says what is wrong with the first variable that a program cannot be given.
    pub fn check(&self) -> Result<(), String> {
        for (name, value) in &self.0 {
            let is_a_name = name.starts_with(|first: char| !first.is_ascii_digit())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            if !is_a_name {
                return Err(format!(
                    "{name:?} is not a valid variable name; use letters, digits and `_`, and do \
                     not begin with a digit"
                ));
            }
            if Self::RESERVED.contains(&name.as_str()) || name.starts_with("TURNSTONE_") {
                return Err(format!("the sandbox sets {name} itself; use another name"));
            }
            if name.len() + value.len() > Self::LONGEST || value.contains(char::is_control) {
                return Err(format!(
                    "the value of {name} must be one line, of at most {} bytes with its name",
                    Self::LONGEST
                ));
            }
        }
        Ok(())
    }
}

/// As a shell would set them: `DEPTH=3 STRATEGY=fast`.
impl fmt::Display for Variables {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let each: Vec<String> =
            self.0.iter().map(|(name, value)| format!("{name}={value}")).collect();
        f.write_str(&each.join(" "))
    }
}

/// What a tournament's programs get from a worker's machine. It is stored, so that no later shell or
/// other machine changes a grade.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct HostTools {
    /// The folders that programs may read besides the system's. Until they are known, a worker uses
    /// those of its own `TURNSTONE_TOOLS`.
    pub folders: Option<Vec<String>>,
    /// The version of each compiler and runtime that has been used, by its command.
    pub versions: BTreeMap<String, String>,
}

impl HostTools {
    /// Whether the two are the same in all that both of them know.
    pub fn agrees_with(&self, other: &Self) -> bool {
        let is_same = |(command, own)| other.versions.get(command).is_none_or(|its| its == own);
        self.versions.iter().all(is_same)
            && self.folders.as_ref().zip(other.folders.as_ref()).is_none_or(|(own, its)| own == its)
    }
}

/// A language that a worker can build and run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InstalledLanguage {
    pub name: String,
    /// The compiler or runtime that has the `version`, as in [`HostTools::versions`].
    pub command: String,
    pub version: String,
    /// The libraries that a submission can use, besides the standard one.
    pub libraries: Vec<String>,
}

/// What one program may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SandboxLimits {
    /// For all its processes together.
    pub memory_mb: u64,
    /// Processes and threads together.
    pub processes: u64,
    /// What it may write, in its own folder and in `/tmp` together.
    pub scratch_mb: u64,
    /// The stack of each of its threads.
    pub stack_mb: u64,
    /// What it may print in one turn.
    pub output_kb: u64,
    /// How much of its standard error is kept from a match.
    pub log_kb: u64,
    /// The time for its build.
    pub build_s: u64,
    /// Whether it may call the built-in agents and the solver of Turnstone's Python library.
    pub allow_built_in: bool,
}

impl Default for SandboxLimits {
    fn default() -> Self {
        Self {
            memory_mb: 512,
            processes: 64,
            scratch_mb: 32,
            stack_mb: 8,
            output_kb: 1024,
            log_kb: 64,
            build_s: 120,
            allow_built_in: false,
        }
    }
}

impl SandboxLimits {
    /// The megabytes that a worker needs for this many sandboxes. Some are for itself, and for a
    /// program that has passed its limit and is yet to be seen.
    pub fn memory_for(self, sandboxes: u64) -> u64 {
        sandboxes * (self.memory_mb + self.scratch_mb) + 128
    }

    /// The looser limits of a build.
    pub fn for_build(self) -> Self {
        Self {
            memory_mb: self.memory_mb.max(1024),
            processes: self.processes.max(256),
            scratch_mb: self.scratch_mb.max(256),
            output_kb: self.output_kb.max(16 << 10),
            ..self
        }
    }
}
