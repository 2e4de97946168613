//! The files that an instructor gives the console, and gets from it. The host reads and writes them with
//! the code of its own commands, so the console and the commands cannot differ.
#![allow(missing_docs, reason = "no item here is promised to others")]

use std::path::Path;

use turnstone_tournament::{
    Download, GradeSheet, Grades, HandIn, Person, TournamentConfig, TournamentState,
};

/// Why a file cannot be used, for the instructor to read.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct UnusableFile(pub String);

/// A tournament's file, with the roster and the hand-ins that it names.
pub struct ReadAssignment {
    pub rules: TournamentConfig,
    pub people: Vec<Person>,
    pub hand_ins: ReadHandIns,
    /// How many matches it has, and about how long they will take.
    pub forecast: Vec<String>,
}

pub struct ReadHandIns {
    /// Each with its entrant's name.
    pub named: Vec<(String, HandIn)>,
    pub library: Option<String>,
    pub download: Option<Download>,
    /// The files that their hashes stand for.
    pub zips: Vec<Vec<u8>>,
    /// How it all was read, in lines.
    pub report: Vec<String>,
}

/// Each method may block.
pub trait InstructorFiles: Send + Sync {
    /// As `tournament create` does.
    fn read_assignment(&self, file: &Path) -> Result<ReadAssignment, UnusableFile>;

    /// As `tournament import` does: a download, or with `entrant` one hand-in.
    fn read_hand_ins(
        &self,
        tournament: &TournamentState,
        file: &Path,
        entrant: Option<&str>,
        is_late: bool,
    ) -> Result<ReadHandIns, UnusableFile>;

    /// As `tournament grades` does, with its `--for` and `--into`.
    fn grade_sheet(
        &self,
        grades: &Grades,
        system: Option<&str>,
        into: Option<&Path>,
    ) -> Result<GradeSheet, UnusableFile>;

    /// The pages that `tournament feedback` writes, in a zip.
    fn feedback_zip(&self, grades: &Grades) -> Result<Vec<u8>, UnusableFile>;
}
