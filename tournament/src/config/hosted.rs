//! The `[hosted]` table of a tournament's file: where the submissions are, and what each may use.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use turnstone_games::ParamError;
use turnstone_protocol::names;
use turnstone_protocol::work::{AgentProtocol, AgentSettings, Arguments, SandboxLimits};

use crate::deadline::Deadline;
use crate::toml_file::{number, wrong_key};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HostedConfig {
    /// The path of [the course system's download](../instructors/guides/course-systems.md), or of a
    /// folder that has one folder for each student. `tournament run` needs it.
    ///
    /// Default: none
    pub submissions: Option<String>,
    /// A folder whose files are added to every submission. They replace any of the student's files
    /// that have the same path.
    ///
    /// Default: none
    pub library: Option<String>,
    /// The staff's own programs, each as a name and a path, such as `{ ta = "solution" }`. You can
    /// use these names in `baselines` and `opponents`.
    ///
    /// Default: none
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) references: BTreeMap<String, String>,
    /// [More folders that programs may read](../instructors/reference/hosted.md#tools) on a
    /// worker's machine, such as a Python virtual environment.
    ///
    /// Default: the folders in the variable `TURNSTONE_TOOLS` at the first build
    #[serde(default, deserialize_with = "one_or_several", skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Value", title = "string or list")]
    pub tools: Option<Vec<String>>,
    /// The memory that all of a program's processes may use together, from 32 to 262144 MB. A Java
    /// or Node heap gets about two thirds of it. A build gets at least 1024 MB.
    ///
    /// Default: 512
    memory_mb: Option<u64>,
    /// How many processes and threads a program may have together, from 4 to 1024. A build gets at
    /// least 256.
    ///
    /// Default: 64
    processes: Option<u64>,
    /// How much a program may write in `/agent` and `/tmp` together, from 1 to 16384 MB. A build
    /// gets at least 256 MB.
    ///
    /// Default: 32
    scratch_mb: Option<u64>,
    /// The size of each thread's stack, from 1 to 256 MB. The worker's `ulimit -Hs` must allow this
    /// much.
    ///
    /// Default: 8
    #[serde(skip_serializing_if = "Option::is_none")]
    stack_mb: Option<u64>,
    /// How much a program may print in one turn, from 64 to 65536 KB.
    ///
    /// Default: 1024
    output_kb: Option<u64>,
    /// How much of a program's standard error is kept from each match, from 0 to 1024 KB. The end
    /// of its last turn is kept too. A program that writes more does not forfeit.
    ///
    /// Default: 64
    log_kb: Option<u64>,
    /// The time limit for a submission's build, from 1 to 3600 seconds.
    ///
    /// Default: 120
    build_s: Option<u64>,
    /// Whether submissions may call
    /// [the built-in agents and the solver](../instructors/reference/sandbox.md#the-built-in-agents)
    /// of Turnstone's Python library.
    ///
    /// Default: `false`
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    allow_built_in: bool,
    /// Whether a match counts even if
    /// [other work on the machine](../instructors/reference/sandbox.md#the-clock) took much of a
    /// program's thinking time. If not, the match is played again. A match in which one turn was
    /// delayed by seconds is always played again.
    ///
    /// Default: `false`
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) allow_busy: bool,
    /// The shell command that builds a submission, unless its
    /// [`agent.toml`](../instructors/reference/submissions.md#agenttoml) gives one.
    ///
    /// Default: chosen from the submission's files
    build: Option<String>,
    /// The shell command that runs a submission, unless its `agent.toml` gives one.
    ///
    /// Default: chosen from the submission's files
    run: Option<String>,
    /// How a program is told the game and gives its moves, unless its `agent.toml` says: `stdio`
    /// for lines of JSON, `files` for [move files](../students/reference/ttt-files.md), or
    /// `gomocup` for a Gomocup engine.
    ///
    /// Default: `stdio`
    #[schemars(with = "Value", title = "string")]
    protocol: Option<AgentProtocol>,
    /// The arguments of a program that plays through move files, unless its `agent.toml` gives
    /// them. Turnstone fills in `{size}`, `{k}`, `{mark}` (such as `x`) and `{MARK}` (such as `X`).
    /// If you give a list, it tries each form in turn.
    ///
    /// Default: `"{size} {k} {mark}"`
    #[schemars(with = "Value", title = "string or list")]
    args: Option<Arguments>,
    /// Lets students [submit to the server](../instructors/guides/ladder.md) until this deadline,
    /// such as `2027-03-01T23:59:00-06:00`. Pages show it in the reader's own time zone.
    ///
    /// Default: students cannot submit to the server
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Value", title = "date and time")]
    pub(crate) uploads_until: Option<Deadline>,
    /// How many new versions a student or team may submit in any 24 hours, from 1 to 1000. Failed
    /// uploads and restores have a separate limit of 100 a day. This key needs `uploads_until`.
    ///
    /// Default: 20
    #[serde(skip_serializing_if = "Option::is_none")]
    uploads_per_day: Option<u64>,
    /// The size of the largest upload, from 1 to 32 MB. Once it is unpacked,
    /// [the limits of any submission](../instructors/reference/submissions.md#files-and-archives) apply.
    /// [A proxy](../instructors/reference/server.md#behind-a-proxy) must allow this size too. This
    /// key needs `uploads_until`.
    ///
    /// Default: 10
    #[serde(skip_serializing_if = "Option::is_none")]
    upload_mb: Option<u64>,
    /// How much space the ladder's records and logs may take, in MB. Beyond that, the oldest are
    /// removed, but the ratings and the submitted versions stay. This key needs `uploads_until`.
    ///
    /// Default: 1024
    #[serde(skip_serializing_if = "Option::is_none")]
    ladder_mb: Option<u64>,
    /// How many [matches on demand](../instructors/reference/ladder.md#matches-on-demand) a student
    /// or team may request in any 24 hours, up to 1000. With 0 there are none. This key needs
    /// `uploads_until`.
    ///
    /// Default: 20
    #[serde(skip_serializing_if = "Option::is_none")]
    matches_per_day: Option<u64>,
}

fn one_or_several<'de, D: Deserializer<'de>>(given: D) -> Result<Option<Vec<String>>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "give a folder in quotes, or a list of them")]
    enum Folders {
        One(String),
        Several(Vec<String>),
    }
    Ok(Option::deserialize(given)?.map(|folders| match folders {
        Folders::One(folder) => vec![folder],
        Folders::Several(folders) => folders,
    }))
}

/// The settings of a tournament whose students submit by themselves. They may change after its start.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct UploadTerms {
    pub until: Deadline,
    /// How many new versions an entrant may submit within any 24 hours.
    pub per_day: u64,
    /// The largest upload.
    pub upload_mb: u64,
    /// The most that a ladder's records and logs may take in the store.
    pub ladder_mb: u64,
    /// How many matches an entrant on the ladder may ask for within any 24 hours.
    #[serde(default = "usual_matches_per_day")]
    pub matches_per_day: u64,
}

fn usual_matches_per_day() -> u64 {
    20
}

impl HostedConfig {
    fn checked_limits(&self) -> Result<SandboxLimits, ParamError> {
        let usual = SandboxLimits::default();
        Ok(SandboxLimits {
            memory_mb: number("memory_mb", self.memory_mb, usual.memory_mb, 32..=262_144)?,
            processes: number("processes", self.processes, usual.processes, 4..=1024)?,
            scratch_mb: number("scratch_mb", self.scratch_mb, usual.scratch_mb, 1..=16_384)?,
            stack_mb: number("stack_mb", self.stack_mb, usual.stack_mb, 1..=256)?,
            output_kb: number("output_kb", self.output_kb, usual.output_kb, 64..=65_536)?,
            log_kb: number("log_kb", self.log_kb, usual.log_kb, 0..=1024)?,
            build_s: number("build_s", self.build_s, usual.build_s, 1..=3600)?,
            allow_built_in: self.allow_built_in,
        })
    }

    /// `None` if there is no `uploads_until`.
    pub(crate) fn checked_upload_terms(&self) -> Result<Option<UploadTerms>, ParamError> {
        let Some(until) = self.uploads_until else {
            let keys = [
                ("uploads_per_day", self.uploads_per_day),
                ("upload_mb", self.upload_mb),
                ("ladder_mb", self.ladder_mb),
                ("matches_per_day", self.matches_per_day),
            ];
            return match keys.into_iter().find(|(_, value)| value.is_some()) {
                Some((key, _)) => wrong_key(key, format!("`{key}` needs `uploads_until`")),
                None => Ok(None),
            };
        };
        Ok(Some(UploadTerms {
            until,
            per_day: number("uploads_per_day", self.uploads_per_day, 20, 1..=1000)?,
            upload_mb: number("upload_mb", self.upload_mb, 10, 1..=32)?,
            ladder_mb: number("ladder_mb", self.ladder_mb, 1024, 1..=1_000_000)?,
            matches_per_day: number(
                "matches_per_day",
                self.matches_per_day,
                usual_matches_per_day(),
                0..=1000,
            )?,
        }))
    }

    pub(crate) fn set_upload_terms(&mut self, terms: UploadTerms) {
        self.uploads_until = Some(terms.until);
        self.uploads_per_day = Some(terms.per_day);
        self.upload_mb = Some(terms.upload_mb);
        self.ladder_mb = Some(terms.ladder_mb);
        self.matches_per_day = Some(terms.matches_per_day);
    }

    pub(crate) fn without_uploads(self) -> Self {
        Self {
            uploads_until: None,
            uploads_per_day: None,
            upload_mb: None,
            ladder_mb: None,
            matches_per_day: None,
            ..self
        }
    }

    /// `built_in` has the names that a reference cannot take.
    pub(super) fn check(&self, built_in: &[String]) -> Result<(), ParamError> {
        self.checked_limits()?;
        self.checked_upload_terms()?;
        if let Some(folder) =
            self.tools.iter().flatten().find(|folder| folder.is_empty() || folder.starts_with('~'))
        {
            return wrong_key(
                "tools",
                format!("`tools` has {folder:?}; give a folder's path, with no `~`"),
            );
        }
        for name in self.references.keys() {
            names::check(name)
                .or_else(|why| wrong_key("references", format!("`references`: {why}")))?;
            if built_in.contains(name) {
                let why =
                    format!("`references`: {name:?} is a built-in agent; choose another name");
                return wrong_key("references", why);
            }
        }
        Ok(())
    }

    pub fn limits(&self) -> SandboxLimits {
        self.checked_limits().unwrap_or_default()
    }

    /// What holds for a submission whose `agent.toml` does not say.
    pub fn agent_defaults(&self) -> AgentSettings {
        let Self { build, run, protocol, args, .. } = self.clone();
        AgentSettings { build, run, protocol, args }
    }
}
