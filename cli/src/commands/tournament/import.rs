//! `turnstone tournament import`, and the hand-ins that it, `create` and `run` send to the server.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use turnstone_handins::{Packed, Student, read_hand_in};
use turnstone_protocol::names::BOT_PREFIX;
use turnstone_tournament::{
    Action, ActionRequest, ActionResult, Content, Entrant, Entry, HandIn, TournamentConfig,
    TournamentState, roster,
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
        let mut hand_ins = Self::default();
        for found in import.hand_ins {
            hand_ins.add(&import.students[found.student].name, found.content, found.is_late);
        }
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
            let (mut hand_ins, _, mut report) = Self::of_download(path, Some(tournament))?;
            hand_ins.drop_replaced(tournament, &mut report);
            return Ok((hand_ins, report));
        };
        let entrant = &tournament.entrants[tournament.find(&roster::typed(entrant))?];
        let mut hand_ins = Self::default();
        hand_ins.add(&entrant.name, Ok(pack(path)?), is_late);
        Ok((hand_ins, Vec::new()))
    }

    pub(crate) fn add(&mut self, name: &str, files: Result<Packed, String>, is_late: bool) {
        let content =
            files.map_or_else(Content::Unreadable, |files| Content::Files(self.keep(files)));
        self.named.push((name.to_owned(), HandIn { content, is_late }));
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

    /// A download that is imported again must not take back the newer hand-in of an appeal.
    fn drop_replaced(&mut self, tournament: &TournamentState, report: &mut Vec<String>) {
        self.named.retain(|(name, hand_in)| {
            let versions =
                tournament.find(name).map(|entrant| tournament.programs.versions(entrant));
            let mut newest_first = versions.unwrap_or_default().iter().rev();
            let is_replaced =
                newest_first.position(|one| one.hand_in == *hand_in).is_some_and(|age| age > 0);
            if is_replaced {
                report.push(format!(
                    "{name} keeps a later hand-in; to go back to this one, give it with --entrant"
                ));
            }
            !is_replaced
        });
    }

    pub(super) fn is_empty(&self) -> bool {
        self.named.is_empty() && self.library.is_none()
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
        let action = Action::Import { hand_ins: self.named.clone(), library: self.library.clone() };
        server.post(&path(tournament), &ActionRequest { action, dry_run })
    }

    /// The tournament as it would be with these hand-ins.
    pub(crate) fn added_to(&self, tournament: TournamentState) -> Result<TournamentState> {
        let mut hand_ins = Vec::new();
        for (name, hand_in) in &self.named {
            hand_ins.push((tournament.find(name)?, hand_in.clone()));
        }
        Ok(tournament.after(&[Entry::Imported { hand_ins, library: self.library.clone() }]))
    }
}

fn pack(hand_in: &Path) -> Result<Packed> {
    let files =
        read_hand_in(hand_in).with_context(|| format!("cannot take {}", hand_in.display()))?;
    Ok(Packed::new(&files))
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
