//! Sees to it that a job runs with its tournament's tools, and that no student is blamed for the machine.
//!
//! A job names the folders of its tools, and the version of each language that the tournament has used.
//! Another version is the host's fault. So is a failed build or a forfeit, if the untouched starter of that
//! language cannot play here either.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use turnstone_course::{Files, Limits, Recipe};
use turnstone_protocol::work::{
    AgentSettings, BuildJob, HostFault, HostTools, MatchJob, Program, SandboxLimits, SeatJob,
    SeatPlayer, TrialGame, Variables,
};
use turnstone_protocol::{Table, Tag, Terms};
use turnstone_starters::Starter;

use super::JobRunner;
use crate::process::sandbox::Launcher;
use crate::process::{Output, Spec};
use crate::toolchain::{RustTools, Toolchain};

/// What has been found out about some tools is found out again after this long, since a machine may be upgraded.
const KEPT_FOR: Duration = Duration::from_secs(600);
/// The starter and a runtime's `--version` get this long, so that only a broken machine fails them.
const AMPLE_TIME: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Use {
    Build,
    Match,
}

/// What a worker knows of each list of folders that its jobs have named.
#[derive(Default)]
pub(super) struct Environments {
    known: HashMap<Vec<String>, Environment>,
    /// The folders of the present job.
    current: Vec<String>,
}

struct Environment {
    launcher: Arc<Launcher>,
    since: Instant,
    has_no_old_release: bool,
    /// By the command. It is `None` for one that does not run.
    versions: HashMap<&'static str, Option<String>>,
    /// Each language's starter, once it is built. It is `None` if the machine lacks what only the starter needs.
    starters: HashMap<String, Option<(Program, Files)>>,
}

impl Environments {
    fn current(&mut self) -> &mut Environment {
        self.known.get_mut(&self.current).expect("each job begins with `use_tools`")
    }
}

impl JobRunner<'_> {
    /// Gives the coming sandboxes these tools, and returns their folders.
    pub(super) fn use_tools(
        &mut self,
        tools: &HostTools,
        limits: SandboxLimits,
    ) -> Result<Vec<String>, HostFault> {
        let folders = tools.folders.clone().unwrap_or_else(Toolchain::in_variable);
        let known = &mut self.environments.known;
        known.retain(|_, environment| environment.since.elapsed() < KEPT_FOR);
        if !known.contains_key(&folders) {
            let toolchain = Toolchain::with(&folders).map_err(|why| {
                on_this_host(format!("the tournament's tools cannot be used: {why}"))
            })?;
            let environment = Environment {
                launcher: Arc::new(self.builder.launcher.with_tools(toolchain)),
                since: Instant::now(),
                has_no_old_release: false,
                versions: HashMap::new(),
                starters: HashMap::new(),
            };
            known.insert(folders.clone(), environment);
        }
        self.environments.current.clone_from(&folders);
        let environment = self.environments.current();
        self.builder.launcher = Arc::clone(&environment.launcher);
        if !limits.allow_built_in && !environment.has_no_old_release {
            environment.launcher.tools.check_no_old_release()?;
            environment.has_no_old_release = true;
        }
        Ok(folders)
    }

    /// This machine's versions of a language's commands. Fails if the tournament has used others.
    pub(super) fn check_versions(
        &mut self,
        language: &str,
        wanted: &HostTools,
        purpose: Use,
    ) -> Result<BTreeMap<String, String>, HostFault> {
        // A compiled program needs the libraries that come with `gcc`, even where it only runs.
        let commands: &[&str] = match language {
            "python" => &["python3"],
            "javascript" => &["node"],
            "java" => &["java"],
            "rust" if purpose == Use::Build => &["gcc", "rustc"],
            "cpp" | "rust" => &["gcc"],
            _ => &[],
        };
        let mut versions = BTreeMap::new();
        for &command in commands {
            let found = self.version_of(command)?;
            if let Some(used) =
                wanted.versions.get(command).filter(|&used| found.as_ref() != Some(used))
            {
                // The next try must notice if the staff have fixed this.
                self.environments.known.remove(&self.environments.current);
                return Err(on_this_host(format!(
                    "`{command}` {}, but the tournament has used {used}; install that version, \
                     or accept the new one with `tournament rebuild NAME --new-versions`",
                    found.map_or("does not run".to_owned(), |found| format!("is {found}"))
                )));
            }
            versions.extend(found.map(|found| (command.to_owned(), found)));
        }
        Ok(versions)
    }

    pub(super) fn version_of(
        &mut self,
        command: &'static str,
    ) -> Result<Option<String>, HostFault> {
        if let Some(known) = self.environments.current().versions.get(command) {
            return Ok(known.clone());
        }
        let text = match command {
            "rustc" => RustTools::version_text().ok(),
            // By default, Java reserves a part of all the machine's memory.
            "java" => self.output_of("java -Xmx32m -XX:+UseSerialGC -version 2>&1")?,
            _ => self.output_of(&format!("{command} --version"))?,
        };
        let version = text.as_deref().and_then(version_in).map(str::to_owned);
        self.environments.current().versions.insert(command, version.clone());
        Ok(version)
    }

    /// What a script prints in a sandbox, unless it fails.
    pub(super) fn output_of(&self, script: &str) -> Result<Option<String>, HostFault> {
        let empty = self.builder.cache.spare_folder()?;
        let mut spec = Spec::new(empty.path(), script, SandboxLimits::default().for_build());
        spec.output = Output::Archive;
        let printed = self.builder.launcher.start(&spec)?.run_to_end(AMPLE_TIME, 1 << 16)?;
        Ok(printed.ok().map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }

    /// Call this before a program is blamed. The starter has the default limits, so that it tests the machine alone.
    pub(super) fn check_starter_plays(&mut self, language: &str) -> Result<(), HostFault> {
        if !self.environments.current().starters.contains_key(language) {
            let starter = self.build_starter(language)?;
            self.environments.current().starters.insert(language.to_owned(), starter);
        }
        let Some((program, files)) = self.environments.current().starters[language].clone() else {
            return Ok(());
        };
        let starter =
            SeatPlayer::Program { version: String::new(), language: language.to_owned(), program };
        let opponent = SeatPlayer::BuiltIn { name: "random".to_owned(), nodes: None };
        let job = MatchJob {
            match_id: "starter".to_owned(),
            tournament: String::new(),
            tag: Tag::default(),
            terms: self.starters_terms()?,
            rules: None,
            seed: [0; 32],
            first_moves: Vec::new(),
            position: None,
            seats: [starter, opponent].map(|player| SeatJob { name: String::new(), player }).into(),
            limits: SandboxLimits::default(),
            tools: HostTools::default(),
        };
        let verdict = self.play_match(job, &|_| Ok(files.clone()))?.logs.swap_remove(0).verdict;
        verdict.map_or(Ok(()), |why| Err(starter_fault(language, &format!("it {why}"))))
    }

    fn build_starter(&mut self, language: &str) -> Result<Option<(Program, Files)>, HostFault> {
        let Some(starter) = Starter::new(language, None) else { return Ok(None) };
        let files: Files =
            starter.files().map(|(path, text)| (path.to_owned(), text.into())).collect();
        let defaults = AgentSettings::default();
        let recipe = Recipe::of(&files, None, &defaults, None).map_err(HostFault::new)?;
        // A class that writes C needs no JSON library, for example, so to lack one is no fault.
        if self.builder.launcher.tools.provide(&recipe.needs).is_err() {
            return Ok(None);
        }
        let job = BuildJob {
            position_trial: None,
            version: String::new(),
            library: None,
            defaults,
            limits: SandboxLimits {
                build_s: 10 * AMPLE_TIME.as_secs(),
                ..SandboxLimits::default()
            },
            tools: HostTools::default(),
            trials: vec![TrialGame { terms: self.starters_terms()?, env: Variables::default() }],
            rules: Vec::new(),
        };
        let built = self.build_and_try(&job, &|_| Ok(files.clone()))?.result;
        let (program, zip) = built.map_err(|why| starter_fault(language, &why))?;
        Ok(Some((program, Files::from_zip(&zip.0, Limits::PROGRAM).map_err(HostFault::new)?)))
    }

    fn starters_terms(&self) -> Result<Terms, HostFault> {
        let ample_ms = Some(AMPLE_TIME.as_millis() as u64);
        let table = Table { init_ms: ample_ms, turn_ms: ample_ms, ..Table::new("ttt") };
        table.terms(self.catalog.games(), Default::default()).map_err(HostFault::new)
    }
}

/// The first word that looks like a version, such as `17.0.9` in `openjdk version "17.0.9" 2023-10-17`.
fn version_in(text: &str) -> Option<&str> {
    // A distribution puts the name of its own package in brackets, before the version.
    let words = text.split([' ', '"', '\n']).filter(|word| !word.contains(['(', ')']));
    let mut words = words.map(|word| word.strip_prefix('v').unwrap_or(word));
    words.find(|word| word.starts_with(|first: char| first.is_ascii_digit()))
}

fn starter_fault(language: &str, why: &str) -> HostFault {
    on_this_host(format!(
        "the unchanged {language} starter cannot play, so the problem is this machine's setup \
         and not a student's code: {why}"
    ))
}

fn on_this_host(why: String) -> HostFault {
    HostFault::new(format!("on {}, {why}", host_name()))
}

pub(crate) fn host_name() -> String {
    let name = std::env::var("SLURMD_NODENAME")
        .or_else(|_| std::fs::read_to_string("/proc/sys/kernel/hostname"));
    name.unwrap_or_default().trim().to_owned()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_version_is_found_in_what_each_language_prints() {
        for (text, version) in [
            ("Python 3.11.2\n", Some("3.11.2")),
            ("v18.19.0\n", Some("18.19.0")),
            ("openjdk version \"21\" 2023-09-19\n", Some("21")),
            ("gcc (Ubuntu 11.4.0-1ubuntu1~22.04) 11.4.0\n", Some("11.4.0")),
            ("rustc 1.95.0 (59807616e 2026-04-14)\n", Some("1.95.0")),
            ("not found\n", None),
        ] {
            assert_eq!(super::version_in(text), version);
        }
    }
}
