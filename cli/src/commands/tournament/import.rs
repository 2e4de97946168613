//! `turnstone tournament import`, and the hand-ins that it, `create` and `run` send to the server.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use turnstone_handins::{
    Files, Packed, Student, SubmissionTime, content_fingerprint, read_hand_in,
};
use turnstone_protocol::names::BOT_PREFIX;
use turnstone_tournament::{
    Action, ActionRequest, ActionResult, Content, Download, Entrant, Entry, HandIn, Lateness,
    SubmitTime, TournamentConfig, TournamentState, Unassigned, roster,
};

use super::effect::show_effect;
use super::{fetch_state, note, path};
use crate::remote::Remote;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The tournament's name
    pub(super) name: String,
    /// A course system's download or a folder of folders; with --entrant, one hand-in
    path: PathBuf,
    /// Whose hand-in it is: a name, an id or an e-mail address
    #[arg(long, value_name = "NAME")]
    entrant: Option<String>,
    /// Mark that hand-in as late
    #[arg(long, requires = "entrant")]
    late: bool,
    /// Change nothing; print what was read
    #[arg(long)]
    pub(super) dry_run: bool,
}

/// Hand-ins that have been read, and are yet to be sent.
#[derive(Default)]
pub(crate) struct HandIns {
    /// Each with its entrant's name.
    pub(crate) named: Vec<(String, HandIn)>,
    pub(crate) library: Option<String>,
    /// The download that they are from, if they are.
    pub(crate) download: Option<Download>,
    /// The files that their hashes stand for.
    pub(crate) files: Vec<Packed>,
}

impl HandIns {
    /// Reads a download, and matches it to a tournament's entrants, if there is one. Also gives
    /// the students, and a report.
    pub(super) fn of_download(
        download: &Path,
        tournament: Option<&TournamentState>,
    ) -> Result<(Self, Vec<Student>, Vec<String>)> {
        let roster = tournament.map(|tournament| {
            let people = tournament.entrants.iter().filter(|entrant| entrant.bot().is_none());
            let student = |entrant: &Entrant| {
                let mut student = Student { name: entrant.name.clone(), ..Student::default() };
                for person in entrant.people() {
                    let (ids, emails) = entrant.ids_and_emails(&person);
                    student.ids.extend(ids);
                    student.emails.extend(emails);
                    student.members.extend(entrant.is_team().then_some(person.name));
                }
                student
            };
            people.map(student).collect::<Vec<_>>()
        });
        let import = turnstone_handins::import(download, roster.as_deref())?;
        let has_times = import.hand_ins.iter().any(|found| found.time.is_some());
        let lateness = match (import.has_late_marks, has_times) {
            (true, _) => Lateness::Marks,
            (false, true) => Lateness::Times,
            (false, false) => Lateness::Unknown,
        };
        let mut hand_ins = Self::default();
        for found in import.hand_ins {
            let hand_in = hand_ins.hand_in(found.content, found.is_late, found.time);
            hand_ins.named.push((import.students[found.student].name.clone(), hand_in));
        }
        let mut unassigned = Vec::new();
        for found in import.unassigned {
            let hand_in = hand_ins.hand_in(found.content, found.is_late, found.time);
            unassigned.push(Unassigned {
                source: found.source,
                hand_in,
                fingerprint: found.fingerprint,
            });
        }
        let name = download.file_name().unwrap_or_default().to_string_lossy().into_owned();
        hand_ins.download =
            Some(Download { name, lateness, is_by_group: import.is_by_group, unassigned });
        let report = import.report.iter().map(|line| format!("{}: {line}", download.display()));
        Ok((hand_ins, import.students, report.collect()))
    }

    /// Reads a download, or with `entrant` one hand-in, for a tournament that exists. Also gives a report.
    pub(super) fn to_import(
        tournament: &TournamentState,
        path: &Path,
        entrant: Option<&str>,
        is_late: bool,
    ) -> Result<(Self, Vec<String>)> {
        let Some(entrant) = entrant else {
            let (hand_ins, _, mut report) = Self::of_download(path, Some(tournament))?;
            report.extend(hand_ins.notes_on_replaced(tournament));
            return Ok((hand_ins, report));
        };
        let entrant = &tournament.entrants[tournament.entrants.find(&roster::typed(entrant))?];
        let mut hand_ins = Self::default();
        let files = read(path)?;
        let fingerprint = content_fingerprint(&files);
        let unassigned = tournament.programs.unassigned();
        let Some(found) = unassigned.into_iter().find(|one| one.fingerprint == fingerprint) else {
            hand_ins.add(&entrant.name, Ok(Packed::new(&files)), is_late);
            return Ok((hand_ins, Vec::new()));
        };
        // The download's copy has the files' own names, and says whether they were late.
        let hand_in = HandIn { is_late: is_late || found.hand_in.is_late, ..found.hand_in.clone() };
        hand_ins.named.push((entrant.name.clone(), hand_in));
        Ok((hand_ins, vec![format!("this is {}, which had no student", found.source)]))
    }

    pub(crate) fn add(&mut self, name: &str, files: Result<Packed, String>, is_late: bool) {
        let hand_in = self.hand_in(files, is_late, None);
        self.named.push((name.to_owned(), hand_in));
    }

    fn hand_in(
        &mut self,
        files: Result<Packed, String>,
        is_late: bool,
        time: Option<SubmissionTime>,
    ) -> HandIn {
        let content =
            files.map_or_else(Content::Unreadable, |files| Content::Files(self.keep(files)));
        let submitted =
            time.map(
                |SubmissionTime { ms, is_local }| {
                    if is_local { SubmitTime::Local(ms) } else { SubmitTime::Utc(ms) }
                },
            );
        HandIn { content, is_late, submitted }
    }

    fn keep(&mut self, files: Packed) -> String {
        let hash = files.hash.clone();
        self.files.push(files);
        hash
    }

    /// Adds the library and the references that `config`, which was read from `file`, names.
    pub(crate) fn add_staff_files(&mut self, file: &Path, config: &TournamentConfig) -> Result<()> {
        if let Some(folder) = config.hosted.as_ref().and_then(|hosted| hosted.library.as_ref()) {
            self.library = Some(self.keep(pack(&file.with_file_name(folder))?));
        }
        for (name, path) in config.references() {
            self.add(&format!("{BOT_PREFIX}{name}"), Ok(pack(&file.with_file_name(path))?), false);
        }
        Ok(())
    }

    /// A download that is imported again does not take back the newer hand-in of an appeal.
    fn notes_on_replaced(&self, tournament: &TournamentState) -> Vec<String> {
        let mut notes = Vec::new();
        for (name, hand_in) in &self.named {
            let versions =
                tournament.entrants.find(name).map(|entrant| tournament.programs.versions(entrant));
            let mut newest_first = versions.unwrap_or_default().iter().rev();
            if newest_first.position(|one| one.hand_in.content == hand_in.content) > Some(0) {
                notes.push(format!(
                    "{name} keeps a later hand-in; to go back to this one, give it with --entrant"
                ));
            }
        }
        notes
    }

    pub(super) fn is_empty(&self) -> bool {
        self.named.is_empty() && self.library.is_none() && self.download.is_none()
    }

    /// Stores the files, and then imports the hand-ins in one action.
    pub(super) fn send(
        &self,
        tournament: &str,
        server: &Remote,
        dry_run: bool,
    ) -> Result<ActionResult> {
        for files in self.files.iter().filter(|_| !dry_run) {
            server.post_bytes::<String>(
                &format!("{}/files", path(tournament)),
                "application/zip",
                &files.zip,
            )?;
        }
        let action = Action::Import {
            hand_ins: self.named.clone(),
            library: self.library.clone(),
            download: self.download.clone(),
        };
        server.post(&path(tournament), &ActionRequest { action, dry_run })
    }

    /// The tournament as it would be with these hand-ins.
    pub(crate) fn added_to(&self, tournament: TournamentState) -> Result<TournamentState> {
        let mut hand_ins = Vec::new();
        for (name, hand_in) in &self.named {
            hand_ins.push((tournament.entrants.find(name)?, hand_in.clone()));
        }
        let (library, download) = (self.library.clone(), self.download.clone());
        Ok(tournament.after(&[Entry::Imported { hand_ins, library, download }]))
    }
}

fn read(hand_in: &Path) -> Result<Files> {
    read_hand_in(hand_in).with_context(|| format!("cannot take {}", hand_in.display()))
}

fn pack(hand_in: &Path) -> Result<Packed> {
    Ok(Packed::new(&read(hand_in)?))
}

/// Returns the names of the entrants that have a hand-in in it.
pub(super) fn run(args: &Args, server: &Remote) -> Result<Vec<String>> {
    let tournament = fetch_state(&args.name, server)?;
    let (hand_ins, report) =
        HandIns::to_import(&tournament, &args.path, args.entrant.as_deref(), args.late)?;
    for line in &report {
        note(line);
    }
    let result = hand_ins.send(&args.name, server, args.dry_run)?;
    if result.notes.is_empty() {
        note("nothing in it is new");
    }
    show_effect(&result, args.dry_run, true)?;
    Ok(hand_ins.named.into_iter().map(|(name, _)| name).collect())
}
