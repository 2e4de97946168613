//! The `[hosted]` table of a tournament's file: where the submissions are, and what each may use.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize};
use turnstone_games::ParamError;
use turnstone_protocol::names;
use turnstone_protocol::work::{AgentProtocol, AgentSettings, Arguments, SandboxLimits};

use crate::deadline::Deadline;
use crate::toml_file::{number, wrong_key};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HostedConfig {
    /// A course system's download, or a folder of folders.
    pub submissions: Option<String>,
    /// A folder whose files are added to every submission.
    pub library: Option<String>,
    /// The staff's own programs by their names, which are used as a built-in agent's is.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) references: BTreeMap<String, String>,
    /// More folders that programs may read on a worker's machine, such as a virtual environment.
    #[serde(default, deserialize_with = "one_or_several", skip_serializing_if = "Option::is_none")]
    pub tools: Option<Vec<String>>,
    memory_mb: Option<u64>,
    processes: Option<u64>,
    scratch_mb: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    stack_mb: Option<u64>,
    output_kb: Option<u64>,
    log_kb: Option<u64>,
    build_s: Option<u64>,
    /// Whether programs may call the built-in agents and the solver of Turnstone's Python library.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    allow_built_in: bool,
    /// Whether a match counts even if the host took much of a program's thinking time.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) allow_busy: bool,
    build: Option<String>,
    run: Option<String>,
    protocol: Option<AgentProtocol>,
    args: Option<Arguments>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) uploads_until: Option<Deadline>,
    #[serde(skip_serializing_if = "Option::is_none")]
    uploads_per_day: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    upload_mb: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ladder_mb: Option<u64>,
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
