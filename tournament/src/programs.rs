//! The entrants' programs in a hosted tournament: each one's versions, and how their builds went.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use turnstone_protocol::work::{HostTools, Program};

use crate::{Deadline, EntrantId, Lateness, SubmitTime};

/// One submission, as it was received.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReceivedSubmission {
    pub content: Content,
    #[serde(default)]
    pub is_late: bool,
    /// When it was made, if its download says.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub submitted: Option<SubmitTime>,
    /// Lines that say which files were renamed, dropped or chosen as it was read.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub notes: String,
}

/// The notes do not count, so that a download is not new for being described in other words.
impl PartialEq for ReceivedSubmission {
    fn eq(&self, other: &Self) -> bool {
        (&self.content, self.is_late, self.submitted)
            == (&other.content, other.is_late, other.submitted)
    }
}

impl ReceivedSubmission {
    /// One that is not marked late, and has no time.
    pub fn new(content: Content) -> Self {
        Self { content, is_late: false, submitted: None, notes: String::new() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    /// The hash of its files, which are in the store.
    Files(String),
    /// Why its files cannot be read.
    Unreadable(String),
}

/// What a course system's download says, apart from the submissions that were matched to students.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Download {
    /// The name of its file or folder. A later download with the same name replaces it.
    pub name: String,
    pub lateness: Lateness,
    /// Whether it has one submission for each group, so that a student with none may be a partner.
    #[serde(default)]
    pub is_by_group: bool,
    #[serde(default)]
    pub unassigned: Vec<Unassigned>,
}

/// A submission that was matched to no student.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unassigned {
    /// Its name in the download.
    pub source: String,
    pub submission: ReceivedSubmission,
    /// The same for any copy of its files, whatever they are called. Empty if they cannot be read.
    pub fingerprint: String,
}

#[derive(Clone, Debug)]
pub struct Version {
    pub submission: ReceivedSubmission,
    /// How many entries the journal had when it came.
    pub(crate) added: usize,
    /// From 1. Files that the entrant has submitted before have the number that they had then.
    pub number: usize,
    /// When it was uploaded or imported, in milliseconds since 1970.
    pub received_ms: u64,
    pub(crate) origin: Origin,
}

/// How a version came.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Origin {
    /// `is_extended` says that the class's deadline had passed by then.
    Upload { is_extended: bool },
    /// In the download with this name.
    Download(String),
    /// The staff gave it for this one entrant. Stores 3 and 4 do not tell these from a download's.
    Staff,
}

/// One entrant's later deadline.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Extension {
    pub(crate) until: Deadline,
    pub(crate) has_ended: bool,
}

impl Version {
    pub(crate) fn is_upload(&self) -> bool {
        matches!(self.origin, Origin::Upload { .. })
    }

    /// When its author submitted it, if that is known.
    pub fn submitted(&self) -> Option<SubmitTime> {
        if self.is_upload() {
            Some(SubmitTime::Utc(self.received_ms))
        } else {
            self.submission.submitted
        }
    }

    pub fn hash(&self) -> Option<&str> {
        match &self.submission.content {
            Content::Files(hash) => Some(hash),
            Content::Unreadable(_) => None,
        }
    }
}

/// What came of building a version, and of its trial.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Build {
    pub language: String,
    pub result: Result<Program, String>,
    /// What the worker built it with. Stores 3 and 4 do not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tools: Option<HostTools>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProgramState {
    Missing,
    Building,
    Failed,
    Ready,
}

display_as_in_json!(ProgramState);

/// Where one entrant's submissions stand.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Submission {
    pub name: String,
    /// That of the version in play, or if there is none of the newest.
    pub state: ProgramState,
    pub language: String,
    pub hash: String,
    /// Why it cannot play, and what has become of any later version.
    pub detail: String,
    pub is_late: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Programs {
    /// Each entrant's versions, oldest first.
    versions: BTreeMap<EntrantId, Vec<Version>>,
    /// By the version's hash, so that submissions which are the same are built once.
    builds: BTreeMap<String, Build>,
    /// For each hash that `rebuild` has had built again, how many entries the journal had then.
    rebuilt: BTreeMap<String, usize>,
    /// What the builds so far have used.
    tools: HostTools,
    library: Option<String>,
    flagged: BTreeMap<EntrantId, String>,
    extensions: BTreeMap<EntrantId, Extension>,
    /// By their names.
    downloads: BTreeMap<String, Download>,
    are_uploads_closed: bool,
    upload_count: usize,
}

/// What an import changed, as it was before.
#[derive(Clone, Debug)]
pub(crate) struct ImportUndo {
    /// Each entrant that the import names, with the versions that it had.
    versions: Vec<(EntrantId, Vec<Version>)>,
    library: Option<String>,
    downloads: BTreeMap<String, Download>,
}

/// What a `rebuild` changed, as it was before.
#[derive(Clone, Debug)]
pub(crate) struct RebuildUndo {
    builds: Vec<(String, Build)>,
    rebuilt: BTreeMap<String, usize>,
    tools: HostTools,
}

impl ImportUndo {
    /// The entrants that had no version before the import.
    pub(crate) fn newcomers(&self) -> impl Iterator<Item = EntrantId> {
        self.versions.iter().filter(|(_, old)| old.is_empty()).map(|&(entrant, _)| entrant)
    }

    pub(crate) fn has_other_library_than(&self, programs: &Programs) -> bool {
        self.library != programs.library
    }
}

/// What can be read.
impl Programs {
    /// The entrants that have any version.
    pub(crate) fn authors(&self) -> impl Iterator<Item = EntrantId> {
        self.versions.keys().copied()
    }

    /// The hash of the files that are added to every submission.
    pub fn library(&self) -> Option<&String> {
        self.library.as_ref()
    }

    pub(crate) fn tools(&self) -> &HostTools {
        &self.tools
    }

    /// How many entries the journal had when a version came, or was last built again.
    pub(crate) fn ready_since(&self, version: &Version) -> usize {
        let rebuilt = version.hash().and_then(|hash| self.rebuilt.get(hash));
        rebuilt.map_or(version.added, |&rebuilt| rebuilt.max(version.added))
    }

    /// The hashes of the entrant's versions whose builds have failed, back to the newest that has not.
    pub(crate) fn failed_builds(&self, entrant: EntrantId) -> impl Iterator<Item = &str> {
        let newest_first = self.versions(entrant).iter().rev();
        let failed =
            newest_first.take_while(|version| self.state_of(version) == ProgramState::Failed);
        failed.filter_map(Version::hash)
    }

    /// The entrants that have submitted the files with any of these hashes.
    pub(crate) fn authors_of(&self, hashes: &[String]) -> Vec<EntrantId> {
        let has_one =
            |&id: &EntrantId| hashes.iter().any(|hash| self.version_with(id, hash).is_some());
        self.authors().filter(has_one).collect()
    }

    pub fn is_built(&self, hash: &str) -> bool {
        self.builds.contains_key(hash)
    }

    /// The entrants whose matches the host keeps failing to play, each with the reason.
    pub fn flagged(&self) -> &BTreeMap<EntrantId, String> {
        &self.flagged
    }

    pub(crate) fn extensions(&self) -> &BTreeMap<EntrantId, Extension> {
        &self.extensions
    }

    pub(crate) fn downloads(&self) -> &BTreeMap<String, Download> {
        &self.downloads
    }

    /// Whether the class's deadline for uploads has taken effect.
    pub(crate) fn are_uploads_closed(&self) -> bool {
        self.are_uploads_closed
    }

    pub fn upload_count(&self) -> usize {
        self.upload_count
    }

    pub fn versions(&self, entrant: EntrantId) -> &[Version] {
        self.versions.get(&entrant).map_or(&[], Vec::as_slice)
    }

    /// The entrant's versions by their numbers, each as it first came.
    pub fn distinct_versions(&self, entrant: EntrantId) -> impl Iterator<Item = &Version> {
        let mut highest = 0;
        self.versions(entrant).iter().filter(move |version| {
            let is_new = version.number > highest;
            highest = highest.max(version.number);
            is_new
        })
    }

    pub fn version(&self, entrant: EntrantId, number: usize) -> Option<&Version> {
        self.versions(entrant).iter().find(|version| version.number == number)
    }

    /// The version that stands for the files with this hash: the last that was imported, whose late flags
    /// are the newest, or else the first that was uploaded, whose time is the earliest.
    pub fn version_with(&self, entrant: EntrantId, hash: &str) -> Option<&Version> {
        let mut same = self.versions(entrant).iter().filter(|own| own.hash() == Some(hash));
        same.clone().rfind(|own| !own.is_upload()).or_else(|| same.next())
    }

    /// A version's program, if it has been built and can make a move.
    pub(crate) fn program_of(&self, version: &Version) -> Option<&Program> {
        self.build_of(version)?.result.as_ref().ok()
    }

    /// The place of the first version that the entrant was given with these files. When a download has
    /// them again, that version takes the download's late flags, and no later version is displaced.
    pub(crate) fn first_import_of(&self, entrant: EntrantId, content: &Content) -> Option<usize> {
        let mut versions = self.versions(entrant).iter();
        versions.position(|own| !own.is_upload() && own.submission.content == *content)
    }

    /// The submissions that were matched to no student, and have not been given to one since.
    pub fn unassigned(&self) -> Vec<&Unassigned> {
        let mut unassigned = Vec::new();
        for (name, download) in &self.downloads {
            // A classmate's identical submission in the same download does not account for one.
            let own = Origin::Download(name.clone());
            let given = self.versions.values().flatten().filter(|version| version.origin != own);
            for stray in &download.unassigned {
                if given
                    .clone()
                    .all(|version| version.submission.content != stray.submission.content)
                {
                    unassigned.push(stray);
                }
            }
        }
        unassigned
    }

    pub(crate) fn is_by_group(&self) -> bool {
        self.downloads.values().any(|download| download.is_by_group)
    }

    pub fn build_of(&self, version: &Version) -> Option<&Build> {
        self.builds.get(version.hash()?)
    }

    pub(crate) fn language_of(&self, version: &Version) -> &str {
        self.build_of(version).map_or("", |build| &build.language)
    }

    pub fn state_of(&self, version: &Version) -> ProgramState {
        match (version.hash(), self.build_of(version)) {
            (Some(_), None) => ProgramState::Building,
            _ if self.failure(version).is_some() => ProgramState::Failed,
            _ => ProgramState::Ready,
        }
    }

    /// Why a version has failed, if it has. A forfeit in the trial fails only an upload, whose author
    /// is told at once. Any other version is the one that is to be graded, on its play.
    pub(crate) fn failure<'a>(&'a self, version: &'a Version) -> Option<&'a str> {
        match &version.submission.content {
            Content::Unreadable(why) => Some(why),
            Content::Files(hash) => match &self.builds.get(hash)?.result {
                Ok(program) => program.trial_fault.as_deref().filter(|_| version.is_upload()),
                Err(why) => Some(why),
            },
        }
    }

    /// The version with which the entrant plays its scheduled matches, and its program.
    pub fn in_play(&self, entrant: EntrantId) -> Option<(&Version, &Program)> {
        let version = self.best_of(self.versions(entrant).iter())?;
        Some((version, self.program_of(version)?))
    }

    /// The entrant's newest version that is ready. No other plays on a ladder.
    pub(crate) fn newest_ready(&self, entrant: EntrantId) -> Option<&Version> {
        self.versions(entrant).iter().rfind(|version| self.state_of(version) == ProgramState::Ready)
    }

    /// The newest of `versions` that is ready. With none, it is the newest that forfeited in its
    /// trial, since that may still earn more than nothing.
    pub(crate) fn best_of<'a>(
        &self,
        mut versions: impl DoubleEndedIterator<Item = &'a Version> + Clone,
    ) -> Option<&'a Version> {
        let ready = versions.clone().rfind(|version| self.state_of(version) == ProgramState::Ready);
        ready.or_else(|| versions.rfind(|version| self.program_of(version).is_some()))
    }

    /// Whether the entrant's version in play, or else its newest, is marked late and has no time.
    pub(crate) fn is_late_by_flag_alone(&self, entrant: EntrantId) -> bool {
        let in_play = self.in_play(entrant).map(|(version, _)| version);
        let version = in_play.or(self.versions(entrant).last());
        version.is_some_and(|version| version.submission.is_late && version.submitted().is_none())
    }

    /// The version that must be built before it is known which one the entrant plays.
    pub fn awaited_build(&self, entrant: EntrantId) -> Option<&Version> {
        let mut newest_first = self.versions(entrant).iter().rev();
        let newest = newest_first.find(|version| self.state_of(version) != ProgramState::Failed)?;
        (self.state_of(newest) == ProgramState::Building).then_some(newest)
    }

    /// Whether the entrant has a version that can play, or may yet.
    pub(crate) fn has_program(&self, entrant: EntrantId) -> bool {
        self.versions(entrant).iter().any(|version| {
            self.program_of(version).is_some() || self.state_of(version) == ProgramState::Building
        })
    }

    pub fn submission(&self, entrant: EntrantId, name: &str) -> Submission {
        let newest = self.versions(entrant).last();
        let in_play = self.in_play(entrant).map(|(version, _)| version);
        let shown = in_play.or(newest);
        let mut details = Vec::new();
        match (newest, newest.and_then(|version| self.failure(version))) {
            (None, _) if self.is_by_group() || !self.unassigned().is_empty() => {
                details.push("no submission has been matched to this student".to_owned())
            }
            (None, _) => details.push("nothing was submitted".to_owned()),
            (Some(newest), Some(why)) if in_play.is_some_and(|own| own.number == newest.number) => {
                details.push(format!(
                    "this version plays because no version passed its trial, but {why}"
                ))
            }
            (_, Some(why)) if in_play.is_some() => {
                details.push(format!("a later submission failed: {why}"))
            }
            (_, Some(why)) => details.push(why.to_owned()),
            _ if in_play.is_some() && self.awaited_build(entrant).is_some() => {
                details.push("a later submission is being built".to_owned())
            }
            _ => {}
        }
        details.extend(self.flagged.get(&entrant).map(|why| format!("flagged: {why}")));

        Submission {
            name: name.to_owned(),
            state: match in_play {
                Some(_) => ProgramState::Ready,
                None => newest.map_or(ProgramState::Missing, |version| self.state_of(version)),
            },
            language: shown.map_or("", |version| self.language_of(version)).to_owned(),
            hash: shown.and_then(Version::hash).unwrap_or_default().to_owned(),
            detail: details.join("; "),
            is_late: shown.is_some_and(|version| version.submission.is_late),
        }
    }
}

/// What changes them. `entry_count` is always the journal's length.
impl Programs {
    pub(crate) fn import(
        &mut self,
        submissions: &[(EntrantId, ReceivedSubmission)],
        library: Option<&String>,
        download: Option<&Download>,
        entry_count: usize,
        at_ms: u64,
    ) -> ImportUndo {
        let old =
            submissions.iter().map(|&(entrant, _)| (entrant, self.versions(entrant).to_vec()));
        let undo = ImportUndo {
            versions: old.collect(),
            library: self.library.clone(),
            downloads: self.downloads.clone(),
        };
        if library.is_some() {
            self.set_library(library.cloned());
        }
        self.downloads.extend(download.map(|new| (new.name.clone(), new.clone())));
        for (entrant, submission) in submissions.iter().cloned() {
            let origin = download.map_or(Origin::Staff, |new| Origin::Download(new.name.clone()));
            match download.and_then(|_| self.first_import_of(entrant, &submission.content)) {
                Some(place) => {
                    self.versions.entry(entrant).or_default()[place].submission = submission
                }
                None => self.add(entrant, submission, entry_count, at_ms, origin),
            }
        }
        undo
    }

    /// Returns the entrants that have lost a version by it.
    pub(crate) fn undo_import(&mut self, undo: ImportUndo) -> Vec<EntrantId> {
        let mut losers = Vec::new();
        for (entrant, old) in undo.versions {
            let new = self.versions.remove(&entrant).unwrap_or_default();
            losers.extend((old.len() < new.len()).then_some(entrant));
            self.versions.extend((!old.is_empty()).then_some((entrant, old)));
        }
        self.downloads = undo.downloads;
        self.set_library(undo.library);
        losers
    }

    pub(crate) fn add_upload(
        &mut self,
        entrant: EntrantId,
        hash: &str,
        notes: &str,
        entry_count: usize,
        received_ms: u64,
        is_extended: bool,
    ) {
        let submission = ReceivedSubmission {
            notes: notes.to_owned(),
            ..ReceivedSubmission::new(Content::Files(hash.to_owned()))
        };
        self.add(entrant, submission, entry_count, received_ms, Origin::Upload { is_extended });
        self.upload_count += 1;
    }

    fn add(
        &mut self,
        entrant: EntrantId,
        submission: ReceivedSubmission,
        added: usize,
        received_ms: u64,
        origin: Origin,
    ) {
        let versions = self.versions.entry(entrant).or_default();
        let same = versions.iter().find(|earlier| earlier.submission.content == submission.content);
        let highest = versions.iter().map(|version| version.number).max().unwrap_or(0);
        let number = same.map_or(highest + 1, |same| same.number);
        versions.push(Version { submission, added, number, received_ms, origin });
    }

    pub(crate) fn add_build(&mut self, hash: &str, build: Build) {
        if let Some(used) = &build.tools {
            self.tools.folders.clone_from(&used.folders);
            self.tools.versions.extend(used.versions.clone());
        }
        self.builds.insert(hash.to_owned(), build);
    }

    pub(crate) fn rebuild(
        &mut self,
        hashes: &[String],
        takes_new_versions: bool,
        entry_count: usize,
    ) -> RebuildUndo {
        let builds = hashes.iter().filter_map(|hash| self.builds.remove_entry(hash)).collect();
        let undo = RebuildUndo { builds, rebuilt: self.rebuilt.clone(), tools: self.tools.clone() };
        self.rebuilt.extend(hashes.iter().map(|hash| (hash.clone(), entry_count)));
        self.ask_for_missing_tools();
        if takes_new_versions {
            self.tools.versions.clear();
        }
        undo
    }

    pub(crate) fn undo_rebuild(&mut self, undo: RebuildUndo) {
        self.builds.extend(undo.builds);
        (self.rebuilt, self.tools) = (undo.rebuilt, undo.tools);
    }

    /// If the builds so far had no folder of tools, the next may take those of its worker's variable.
    pub(crate) fn ask_for_missing_tools(&mut self) {
        self.tools.folders.take_if(|folders| folders.is_empty());
    }

    pub(crate) fn forget_builds(&mut self) {
        self.builds.clear();
        self.tools.versions.clear();
    }

    /// Takes back the builds, and the library, of an `earlier` time. Any version that has come since is built again.
    pub(crate) fn restore_builds(&mut self, earlier: &Self) {
        self.builds.clone_from(&earlier.builds);
        self.tools.clone_from(&earlier.tools);
        self.library.clone_from(&earlier.library);
    }

    /// Every deadline is open again, until it is found to have passed.
    pub(crate) fn reopen_uploads(&mut self) {
        self.are_uploads_closed = false;
        self.extensions.values_mut().for_each(|extension| extension.has_ended = false);
    }

    pub(crate) fn restore_deadlines(&mut self, earlier: &Self) {
        self.are_uploads_closed = earlier.are_uploads_closed;
        self.extensions.clone_from(&earlier.extensions);
    }

    /// Another library has every version built again.
    pub(crate) fn set_library(&mut self, library: Option<String>) {
        if std::mem::replace(&mut self.library, library) != self.library {
            self.forget_builds();
        }
    }

    /// With `None`, the entrant has the class's deadline.
    pub(crate) fn set_extension(&mut self, entrant: EntrantId, new: Option<Extension>) {
        self.extensions.remove(&entrant);
        self.extensions.extend(new.map(|new| (entrant, new)));
    }

    pub(crate) fn end_extension(&mut self, entrant: EntrantId) {
        self.extensions.entry(entrant).and_modify(|extension| extension.has_ended = true);
    }

    pub(crate) fn set_uploads_closed(&mut self, are_closed: bool) {
        self.are_uploads_closed = are_closed;
    }

    pub(crate) fn flag(&mut self, entrant: EntrantId, reason: &str) {
        self.flagged.insert(entrant, reason.to_owned());
    }

    pub(crate) fn clear_flags(&mut self) {
        self.flagged.clear();
    }

    /// Moves each entrant's versions and extension to its new id, and drops those that have none.
    pub(crate) fn renumber(&mut self, new_id: impl Fn(EntrantId) -> Option<EntrantId>) {
        for (old, versions) in std::mem::take(&mut self.versions) {
            self.versions.extend(new_id(old).map(|new| (new, versions)));
        }
        for (old, extension) in std::mem::take(&mut self.extensions) {
            self.extensions.extend(new_id(old).map(|new| (new, extension)));
        }
    }
}
