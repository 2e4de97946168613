//! Reads submissions from a download or a file, ready for a tournament to import.
//!
//! A download's names are sorted into attempts, each with its authors. The authors are matched to
//! students. Then each student's latest attempt is read and packed, one at a time.

mod report;

use anyhow::{Context, Result, ensure};
use turnstone_protocol::names::BOT_PREFIX;
use turnstone_tournament::{
    Action, Content, Deadline, Download, Entrant, Entry, Lateness, ReceivedSubmission, SubmitTime,
    TournamentConfig, TournamentState, Unassigned,
};

use self::report::Report;
use crate::archive::Container;
use crate::download::{self, Attempt, Claim, Matches, RosterIndex, Student};
use crate::{Files, InputFile, SubmissionError, read_submission, recipe, roster, systems};

/// A version of a program, as it is stored.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Packed {
    /// From [`Files::hash`].
    pub hash: String,
    /// From [`Files::to_zip`].
    pub zip: Vec<u8>,
    /// The lines of [`Files::notes`].
    pub notes: String,
}

impl Packed {
    pub fn new(files: &Files) -> Self {
        let notes = files.notes.iter().map(|note| format!("{note}\n")).collect();
        Self { hash: files.hash(), zip: files.to_zip(), notes }
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Submissions {
    /// Each with its entrant's name.
    pub named: Vec<(String, ReceivedSubmission)>,
    pub library: Option<String>,
    /// The download that they are from, if they are.
    pub download: Option<Download>,
    /// Whether the staff say that they count as on time, however late they or the ones before them were.
    pub is_on_time: bool,
    /// The files that their hashes stand for.
    pub files: Vec<Packed>,
}

/// What was found in a download.
#[derive(Debug, PartialEq)]
pub struct Import {
    /// The roster in its own order or, with none, those whom the download names.
    pub students: Vec<Student>,
    /// At most one for each student, in the order of the students.
    pub submissions: Submissions,
    /// Lines for the instructor, safe for a terminal.
    pub report: Vec<String>,
}

impl Import {
    /// Reads a download, zipped or not. A submission that cannot be read fails for its own student only.
    pub fn read(file: &InputFile, roster: Option<&[Student]>) -> Result<Self> {
        let (mut container, items) = download::open(file)?;
        let container = container.as_mut();
        let name = file.path().file_name().unwrap_or_default().to_string_lossy().into_owned();
        let index = roster.map(RosterIndex::new);
        let layout = systems::read_download(container, &name, items, index.as_ref())
            .context(file.to_string())?;
        ensure!(
            !layout.attempts.is_empty(),
            "{file} contains no submissions; give a course system's download, or a folder with \
             one subfolder for each student"
        );
        let (students, matches) = match &index {
            Some(index) => (index.students.to_vec(), Matches::find(index, &layout.attempts)),
            None => Matches::of_authors(&layout.attempts),
        };
        let mut submissions = Submissions::default();
        let mut report = Report::new(&layout, &students, &matches);
        for (student, claims) in matches.claims.iter().enumerate() {
            let Some((claim, files)) = read_latest(container, claims) else { continue };
            report.note_submission(student, claim, claims.len(), &files);
            let submission = submissions.keep_attempt(claim.attempt, &files);
            submissions.named.push((students[student].name.clone(), submission));
        }
        let mut left_over: Vec<&Attempt> =
            matches.unmatched.iter().map(|unmatched| unmatched.attempt).collect();
        left_over.dedup_by_key(|attempt| &attempt.source);
        let mut unassigned = Vec::new();
        for attempt in left_over.into_iter().chain(&layout.nameless) {
            let files = attempt.read(container);
            unassigned.push(Unassigned {
                source: attempt.source.clone(),
                submission: submissions.keep_attempt(attempt, &files),
                fingerprint: files.as_ref().map(content_fingerprint).unwrap_or_default(),
            });
        }
        // A submission whose time is unknown would otherwise count as on time.
        let has_times = layout.attempts.iter().any(|attempt| attempt.time.is_some())
            && submissions.named.iter().all(|(_, found)| found.submitted.is_some());
        let lateness = match (layout.has_late_flags, has_times) {
            (true, _) => Lateness::Flags,
            (false, true) => Lateness::Times,
            (false, false) => Lateness::Unknown,
        };
        let is_by_group = matches.is_by_group(&students);
        submissions.download = Some(Download { name, lateness, is_by_group, unassigned });
        Ok(Self { report: report.lines(), students, submissions })
    }

    /// Reads a download for a tournament's entrants, if it has any yet. Each line of the report names the file.
    pub(crate) fn for_entrants(
        file: &InputFile,
        tournament: Option<&TournamentState>,
    ) -> Result<Self> {
        let roster: Option<Vec<Student>> = tournament.map(|tournament| {
            tournament.entrants.students().map(|(_, entrant)| student_of(entrant)).collect()
        });
        let import = Self::read(file, roster.as_deref())?;
        let report = import.report.iter().map(|line| format!("{file}: {line}")).collect();
        Ok(Self { report, ..import })
    }
}

fn student_of(entrant: &Entrant) -> Student {
    let mut student = Student { name: entrant.name.clone(), ..Student::default() };
    for person in entrant.people() {
        let (ids, emails) = entrant.ids_and_emails(&person);
        // Brightspace's grade book puts a `#` before each id.
        student.ids.extend(ids.iter().map(|id| id.trim_start_matches('#').to_owned()));
        student.emails.extend(emails);
        student.columns.extend(person.extra);
        student.members.extend(entrant.is_team().then_some(person.name));
    }
    student
}

/// Reads the latest of one student's attempts. Where none is known to be the latest, they must be the same.
fn read_latest<'a>(
    container: &mut dyn Container,
    claims: &'a [Claim<'a>],
) -> Option<(&'a Claim<'a>, Result<Files, SubmissionError>)> {
    // Dates say nothing between authors who share only a name.
    let is_one_person =
        claims.iter().all(|claim| claim.basis.is_sure() || claim.author == claims[0].author);
    let mut latest: Vec<&Claim<'_>> = claims.iter().collect();
    if is_one_person {
        // A report that was submitted by itself does not take the place of the program.
        if claims.iter().any(|claim| !claim.attempt.is_report()) {
            latest.retain(|claim| !claim.attempt.is_report());
        }
        let last = latest.iter().filter_map(|claim| claim.attempt.order()).max();
        latest.retain(|claim| claim.attempt.order().is_none() || claim.attempt.order() == last);
    }
    // Of two copies, the one that came in time counts.
    latest.sort_by_key(|claim| claim.attempt.is_late);
    let (&first, others) = latest.split_first()?;
    let files = first.attempt.read(container);
    if let Some(other) = others.iter().find(|other| other.attempt.read(container) != files) {
        let sources = (first.attempt.source.clone(), other.attempt.source.clone());
        return Some((first, Err(SubmissionError::TwoSubmissions(sources.0, sources.1))));
    }
    Some((first, files))
}

/// Equal for submissions whose files have the same contents, whatever they are called.
fn content_fingerprint(files: &Files) -> String {
    let mut contents: Vec<&[u8]> = files.iter().map(|(_, bytes)| bytes).collect();
    contents.sort_unstable();
    Files::hash_of_contents(contents.into_iter())
}

impl Submissions {
    /// Reads a download, or with `entrant` one submission, for a tournament that exists. Also gives a report.
    pub fn to_import(
        tournament: &TournamentState,
        file: &InputFile,
        entrant: Option<&str>,
        is_late: bool,
    ) -> Result<(Self, Vec<String>)> {
        let Some(entrant) = entrant else {
            let Import { submissions, mut report, .. } =
                Import::for_entrants(file, Some(tournament))?;
            report.extend(submissions.notes_on_replaced(tournament));
            return Ok((submissions, report));
        };
        let entrant = &tournament.entrants[tournament.entrants.find(&roster::typed(entrant))?];
        let mut submissions = Self::default();
        let files = read(file)?;
        let fingerprint = content_fingerprint(&files);
        let mut unassigned = tournament.programs.unassigned().into_iter();
        let Some(found) = unassigned.find(|found| found.fingerprint == fingerprint) else {
            submissions.add(&entrant.name, Ok(Packed::new(&files)), is_late);
            return Ok((submissions, Vec::new()));
        };
        // The download's copy has the files' own names, and says whether they were late.
        let submission = ReceivedSubmission {
            is_late: is_late || found.submission.is_late,
            ..found.submission.clone()
        };
        submissions.named.push((entrant.name.clone(), submission));
        Ok((
            submissions,
            vec![format!("this is {}, which was not matched to a student", found.source)],
        ))
    }

    /// One entrant's submission with `run` written into its `agent.toml`. The files are those in
    /// `file`, or else those of the entrant's newest version, which `fetch` gives by its number.
    /// The same program stays as late as it was.
    pub fn with_run(
        tournament: &TournamentState,
        file: Option<&InputFile>,
        entrant: &str,
        is_late: bool,
        run: &str,
        fetch: impl FnOnce(usize) -> Result<Files>,
    ) -> Result<Self> {
        let id = tournament.entrants.find(&roster::typed(entrant))?;
        let name = &tournament.entrants[id].name;
        let newest =
            tournament.programs.versions(id).last().filter(|version| version.hash().is_some());
        let stored = newest.map(|version| fetch(version.number)).transpose()?;
        let files = file.map(read).transpose()?.or_else(|| stored.clone());
        let files = files.with_context(|| {
            format!(
                "{name} has no submission that can be read; give the path of the submission too"
            )
        })?;
        let fingerprint = content_fingerprint(&files);
        let mut unassigned = tournament.programs.unassigned().into_iter();
        ensure!(
            file.is_none() || unassigned.all(|found| found.fingerprint != fingerprint),
            "that submission has no student yet; first import it without --run, and then import \
             again with --run and no path"
        );
        let files = recipe::with_run(files, run)?;
        let stored = stored.and_then(|stored| recipe::with_run(stored, run).ok());
        let mut submissions = Self::default();
        let mut submission =
            ReceivedSubmission { is_late, ..submissions.keep(Ok(Packed::new(&files))) };
        if let Some((newest, stored)) = newest.zip(stored)
            && content_fingerprint(&stored) == content_fingerprint(&files)
        {
            submission.submitted = newest.submitted();
            submission.is_late |= newest.submission.is_late;
        }
        submissions.named.push((name.clone(), submission));
        Ok(submissions)
    }

    pub fn add(&mut self, name: &str, files: Result<Packed, String>, is_late: bool) {
        let submission = ReceivedSubmission { is_late, ..self.keep(files) };
        self.named.push((name.to_owned(), submission));
    }

    /// Says when the submissions so far were made, if that is known. Their lateness then goes by `due`.
    pub fn set_time(&mut self, time: Option<Deadline>) {
        for (_, submission) in &mut self.named {
            let given = time.map(|time| SubmitTime::Utc(time.in_ms()));
            submission.submitted = given.or(submission.submitted);
        }
    }

    fn keep_attempt(
        &mut self,
        attempt: &Attempt,
        files: &Result<Files, SubmissionError>,
    ) -> ReceivedSubmission {
        let files = files.as_ref().map(Packed::new).map_err(SubmissionError::to_string);
        ReceivedSubmission { is_late: attempt.is_late, submitted: attempt.time, ..self.keep(files) }
    }

    /// Keeps the files, and gives the submission that stands for them.
    fn keep(&mut self, files: Result<Packed, String>) -> ReceivedSubmission {
        let files = match files {
            Ok(files) => files,
            Err(why) => return ReceivedSubmission::new(Content::Unreadable(why)),
        };
        let submission = ReceivedSubmission {
            notes: files.notes.clone(),
            ..ReceivedSubmission::new(Content::Files(files.hash.clone()))
        };
        self.files.push(files);
        submission
    }

    /// Adds the library and the references that `config`, which was read from `file`, names.
    pub fn add_staff_files(&mut self, file: &InputFile, config: &TournamentConfig) -> Result<()> {
        if let Some(folder) = config.hosted.as_ref().and_then(|hosted| hosted.library.as_ref()) {
            let library = Packed::new(&read(&file.sibling(folder))?);
            self.library = Some(library.hash.clone());
            self.files.push(library);
        }
        for (name, path) in config.references() {
            let files = Packed::new(&read(&file.sibling(path))?);
            self.add(&format!("{BOT_PREFIX}{name}"), Ok(files), false);
        }
        Ok(())
    }

    /// A download that is imported again does not take back the newer submission of an appeal.
    fn notes_on_replaced(&self, tournament: &TournamentState) -> Vec<String> {
        let mut notes = Vec::new();
        for (name, submission) in &self.named {
            let versions =
                tournament.entrants.find(name).map(|entrant| tournament.programs.versions(entrant));
            let mut newest_first = versions.unwrap_or_default().iter().rev();
            if newest_first.position(|version| version.submission.content == submission.content)
                > Some(0)
            {
                notes.push(format!(
                    "{name} has a newer submission, which stays in use; to use this one instead, \
                     import it with --entrant"
                ));
            }
        }
        notes
    }

    pub fn is_empty(&self) -> bool {
        self.named.is_empty() && self.library.is_none() && self.download.is_none()
    }

    /// The action that imports them. The server must have stored their `files` first.
    pub fn action(&self) -> Action {
        Action::Import {
            submissions: self.named.clone(),
            library: self.library.clone(),
            download: self.download.clone(),
            on_time: self.is_on_time,
        }
    }

    /// The tournament as it would be with these submissions.
    pub fn added_to(&self, tournament: TournamentState) -> Result<TournamentState> {
        let mut submissions = Vec::new();
        for (name, submission) in &self.named {
            submissions.push((tournament.entrants.find(name)?, submission.clone()));
        }
        let (library, download) = (self.library.clone(), self.download.clone());
        Ok(tournament.after(&[Entry::Imported { submissions, library, download }]))
    }
}

fn read(submission: &InputFile) -> Result<Files> {
    read_submission(submission.path()).with_context(|| format!("cannot import {submission}"))
}
