//! The journal: every kind of [`Entry`], and all that is known of each.
//!
//! To add a kind, add a variant to [`Entry`]. The compiler then asks for an arm in three matches, all in this file:
//!
//! 1. [`Entry::visit`] names the entrants and the personal text that it holds. `purge`, `export` and the
//!    check of a stored journal all go by that.
//! 2. [`describe`] gives its line in the log.
//! 3. `change` applies it, and returns how `undo` takes it back.
//!
//! Every release must read what an earlier one stored. So fields and kinds may be added, with
//! defaults, and none is renamed or removed.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use turnstone_protocol::work::Program;
use turnstone_protocol::{RELEASE, counted};

use super::undo::{PastAction, Undo};
use super::{
    HeldFor, Holder, Move, Reconfiguration, ScoreChange, SetTotal, State, TournamentState, show,
};
use crate::matches::PlayoffRound;
use crate::programs::Extension;
use crate::{
    Build, Content, Deadline, Download, Entrant, EntrantId, Fixture, FixtureId, LadderMatch,
    ManualScore, MatchSummary, Override, Person, PhaseId, Purpose, ReceivedSubmission, Rubric,
    StaffMember, Stage, Status, TournamentConfig, UploadTerms,
};

/// An entry, and when it was made, in milliseconds since 1970.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JournalEntry {
    pub at_ms: u64,
    pub entry: Entry,
}

/// Entrants, phases and fixtures are numbered from 0, in the order that they were added.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    Created {
        rules: TournamentConfig,
        /// The default `grace_ms` of its hosted matches. It is stored so that an upgrade cannot change
        /// the clock between two students. Without it, they have the same default as live ones.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        hosted_grace_ms: Option<u64>,
        /// Whether a graded phase with no `games` is adaptive. Before release 0.2.0 it had 10.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        adapts: bool,
    },
    /// Before the start, the settings and the whole list of entrants were replaced.
    Edited {
        rules: TournamentConfig,
        entrants: Vec<Entrant>,
    },
    /// The settings were replaced, and the students stayed as they were.
    Reconfigured(Box<Reconfiguration>),
    /// The tournament was deleted. Later entries under its name are another's.
    Deleted,
    Entered {
        entrants: Vec<Entrant>,
    },
    Reissued {
        token_hashes: Vec<(EntrantId, String)>,
    },
    #[serde(rename = "marked")]
    StatusSet {
        entrant: EntrantId,
        status: Status,
        reason: String,
    },
    /// With `present`, an entrant is first scheduled only while it is connected.
    Started {
        present: bool,
    },
    Paused {
        reason: String,
        /// Whether the server paused by itself, which `undo` does not take back.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        by_server: bool,
    },
    Scheduled {
        stage: Stage,
        fixtures: Vec<Fixture>,
    },
    /// Make-up matches were scheduled, some in place of the unplayed ones that are `replaced`.
    MadeUp {
        stages: Vec<(Stage, Vec<Fixture>)>,
        replaced: Vec<FixtureId>,
        #[serde(default, skip_serializing_if = "String::is_empty")]
        reason: String,
    },
    /// A league ran out of time, and ends after this many rounds.
    Cut {
        phase: PhaseId,
        rounds: usize,
    },
    /// `elapsed_ms` is how long the newest phase had been running.
    Played {
        fixture: FixtureId,
        outcome: MatchSummary,
        elapsed_ms: u64,
    },
    /// The results of these fixtures, given with their match ids, stop counting at once.
    /// Only journals of the first release have `again`, which also has them played again.
    Voided {
        matches: Vec<(FixtureId, String)>,
        again: bool,
        reason: String,
    },
    /// These fixtures are to be played again. Each result stands until the new one replaces it.
    ReplayOrdered {
        matches: Vec<(FixtureId, String)>,
        reason: String,
        /// Whether the server ordered it by itself, which `undo` does not take back.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        by_server: bool,
    },
    /// The last action was taken back. The forfeits that it caused are `replays`, as in `ReplayOrdered`.
    Undone {
        replays: Vec<(FixtureId, String)>,
    },
    Finished,
    /// These entrants have a new version. `library` is the hash of the files that the staff add to all.
    Imported {
        #[serde(rename = "hand_ins")]
        submissions: Vec<(EntrantId, ReceivedSubmission)>,
        library: Option<String>,
        /// The download that they came from, unless the staff gave them one by one.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        download: Option<Download>,
    },
    Built {
        version: String,
        build: Build,
    },
    /// These failed versions, by their hashes, are to be built again. With `new_versions`, the
    /// languages may be of other versions than before.
    RebuildOrdered {
        versions: Vec<String>,
        new_versions: bool,
    },
    /// A match was lost through the host's fault. It has no record, and is played again.
    HostFailed {
        fixture: FixtureId,
        why: String,
    },
    /// The host keeps failing in this entrant's matches. They become waiting ones, until the next start.
    Flagged {
        entrant: EntrantId,
        reason: String,
    },
    /// A gauntlet plays on for those whose side of a threshold is in doubt. These are waiting matches.
    ExtraGames {
        fixtures: Vec<Fixture>,
    },
    /// An adaptive phase plays on. Some of the matches may be the next `round` of its playoff.
    Continued {
        fixtures: Vec<Fixture>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        round: Option<PlayoffRound>,
        /// Whether they are waiting matches, because the tournament had left the phase.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        are_waiting: bool,
    },
    /// Only stores 1 to 4 have this, and `UploadTermsChanged`. Both are now a `Reconfigured`.
    RubricChanged {
        rubric: Rubric,
    },
    /// The staff have set the total of one `member` of a team, or else of the whole entrant.
    Overridden {
        entrant: EntrantId,
        member: Option<usize>,
        grade: Override,
    },
    /// The staff have set or removed manual scores on single lines of the rubric.
    ManualScoresSet {
        changes: Vec<(EntrantId, ScoreChange)>,
    },
    /// The staff have accepted the computed grades of these entrants, who were held for these causes.
    Confirmed {
        entrants: Vec<(EntrantId, Vec<HeldFor>)>,
    },
    /// The earlier entries have been rid of all that is personal.
    Purged,
    /// The earlier entries have been rid of all that is personal to one student or team, who had these entrants.
    StudentPurged {
        entrants: Vec<EntrantId>,
    },
    /// An entrant has submitted the files with this hash, or has gone back to them.
    Uploaded {
        entrant: EntrantId,
        hash: String,
        received_ms: u64,
        /// As in [`ReceivedSubmission::notes`].
        #[serde(default, skip_serializing_if = "String::is_empty")]
        notes: String,
    },
    UploadTermsChanged {
        terms: UploadTerms,
    },
    /// The deadline has passed, and every upload that was received in time is stored.
    UploadsClosed,
    Extended {
        entrant: EntrantId,
        until: Deadline,
    },
    /// [`Entry::UploadsClosed`], for one entrant's later deadline.
    ExtensionEnded {
        entrant: EntrantId,
    },
    /// New members for a team.
    Joined {
        entrant: EntrantId,
        members: Vec<Person>,
    },
    /// A student has joined a team, or left one.
    Moved(Move),
    /// The presenter has gone to this step of the show, or with `None` has made all its results public.
    Shown {
        step: Option<usize>,
    },
    /// From now on the public sees these aliases, or with `anonymous` off the entrants' names.
    AnonymityChanged {
        anonymous: bool,
        aliases: Vec<(EntrantId, String)>,
    },
    /// Follows the entries of an action, and says who did it. They have this many `lines` in the log.
    Signed {
        by: StaffMember,
        lines: usize,
    },
    LadderPlayed(LadderMatch),
    /// A student has said whether classmates may ask for matches against it.
    ClassmatesAllowed {
        entrant: EntrantId,
        is_allowed: bool,
    },
    LadderVoided {
        #[serde(rename = "match")]
        match_id: String,
        reason: String,
    },
}

/// Something in an entry that is personal or secret, or that refers to the rest of the tournament.
pub(crate) enum Part<'a> {
    Entrant(&'a mut EntrantId),
    Fixture(FixtureId),
    /// Free text, such as a reason, which may name someone.
    Text(&'a mut String),
    /// Text that may be empty: the notes on a submission, which name its files, or the staff's comment or name.
    Notes(&'a mut String),
    NewEntrants(&'a mut Vec<Entrant>),
    NewMembers(&'a mut [Person]),
    NewFixture(&'a Fixture),
    /// Its entrants have been visited just before.
    NewStage(&'a mut Stage),
    TokenHashes(&'a mut Vec<(EntrantId, String)>),
    Config(&'a mut TournamentConfig),
    Download(&'a mut Download),
    Program(&'a mut Program),
}

type Visit<'a> = &'a mut dyn FnMut(Part<'_>);

impl Entry {
    /// Gives `visit` each [`Part`] of the entry. What is left out here survives a purge.
    #[expect(clippy::too_many_lines, reason = "it has one arm for each kind of entry")]
    pub(crate) fn visit(&mut self, visit: Visit<'_>) {
        match self {
            Self::Created { rules, .. } => visit(Part::Config(rules)),
            Self::Edited { rules, entrants } => {
                visit(Part::Config(rules));
                visit(Part::NewEntrants(entrants));
            }
            Self::Reconfigured(edit) => {
                visit(Part::Config(&mut edit.rules));
                visit_list(&mut edit.sits_out, visit);
                visit(Part::NewEntrants(&mut edit.opponents));
            }
            Self::Moved(Move { from, to, new, token_hashes, reason, .. }) => {
                to.iter_mut().chain([from]).for_each(|entrant| visit(Part::Entrant(entrant)));
                visit(Part::NewEntrants(new));
                visit(Part::Notes(reason));
                visit_list(token_hashes, visit);
                visit(Part::TokenHashes(token_hashes));
            }
            Self::Entered { entrants } => visit(Part::NewEntrants(entrants)),
            Self::Joined { entrant, members } => {
                visit(Part::Entrant(entrant));
                visit(Part::NewMembers(members));
            }
            Self::Reissued { token_hashes } => {
                visit_list(token_hashes, visit);
                visit(Part::TokenHashes(token_hashes));
            }
            Self::StatusSet { entrant, reason, .. }
            | Self::Flagged { entrant, reason }
            | Self::Overridden { entrant, grade: Override { reason, .. }, .. } => {
                visit(Part::Entrant(entrant));
                visit(Part::Text(reason));
            }
            Self::Uploaded { entrant, notes, .. } => {
                visit(Part::Entrant(entrant));
                visit(Part::Notes(notes));
            }
            Self::Extended { entrant, .. }
            | Self::ClassmatesAllowed { entrant, .. }
            | Self::ExtensionEnded { entrant } => visit(Part::Entrant(entrant)),
            Self::AnonymityChanged { aliases, .. } => visit_list(aliases, visit),
            Self::Confirmed { entrants } => visit_list(entrants, visit),
            Self::StudentPurged { entrants } => {
                entrants.iter_mut().for_each(|entrant| visit(Part::Entrant(entrant)))
            }
            Self::ManualScoresSet { changes } => {
                visit_list(changes, visit);
                let scores =
                    changes.iter_mut().filter_map(|(_, change)| change.manual_score.as_mut());
                scores.for_each(|manual_score| visit(Part::Notes(&mut manual_score.comment)));
            }
            Self::Paused { reason, .. } | Self::LadderVoided { reason, .. } => {
                visit(Part::Text(reason))
            }
            Self::Scheduled { stage, fixtures } => visit_stage(stage, fixtures, visit),
            Self::MadeUp { stages, replaced, reason } => {
                stages.iter_mut().for_each(|(stage, added)| visit_stage(stage, added, visit));
                replaced.iter().for_each(|&fixture| visit(Part::Fixture(fixture)));
                visit(Part::Text(reason));
            }
            Self::ExtraGames { fixtures } => visit_fixtures(fixtures, visit),
            Self::Continued { fixtures, round, .. } => {
                visit_fixtures(fixtures, visit);
                for list in round.iter_mut().flat_map(|round| [&mut round.field, &mut round.above])
                {
                    list.iter_mut().for_each(|entrant| visit(Part::Entrant(entrant)));
                    list.sort_unstable();
                }
            }
            Self::Played { fixture, .. } => visit(Part::Fixture(*fixture)),
            Self::HostFailed { fixture, why } => {
                visit(Part::Fixture(*fixture));
                visit(Part::Text(why));
            }
            Self::Voided { matches, reason, .. } | Self::ReplayOrdered { matches, reason, .. } => {
                matches.iter().for_each(|&(fixture, _)| visit(Part::Fixture(fixture)));
                visit(Part::Text(reason));
            }
            Self::Undone { replays } => {
                replays.iter().for_each(|&(fixture, _)| visit(Part::Fixture(fixture)))
            }
            Self::Imported { submissions, download, .. } => {
                visit_list(submissions, visit);
                for (_, submission) in submissions {
                    visit(Part::Notes(&mut submission.notes));
                    if let Content::Unreadable(why) = &mut submission.content {
                        visit(Part::Text(why));
                    }
                }
                download.iter_mut().for_each(|download| visit(Part::Download(download)));
            }
            Self::Built { build, .. } => {
                visit(match &mut build.result {
                    Ok(program) => Part::Program(program),
                    Err(verdict) => Part::Text(verdict),
                });
                let folders = build.tools.iter_mut().flat_map(|tools| &mut tools.folders).flatten();
                folders.for_each(|path| visit(Part::Text(path)));
            }
            Self::LadderPlayed(LadderMatch { seats, .. }) => {
                seats.iter_mut().for_each(|seat| visit(Part::Entrant(&mut seat.player.entrant)))
            }
            Self::Signed { by: StaffMember::Assistant(name), .. } => visit(Part::Notes(name)),
            Self::Signed { by: StaffMember::Admin, .. }
            | Self::Deleted
            | Self::Started { .. }
            | Self::Cut { .. }
            | Self::Finished
            | Self::Shown { .. }
            | Self::RubricChanged { .. }
            | Self::UploadTermsChanged { .. }
            | Self::UploadsClosed
            | Self::RebuildOrdered { .. }
            | Self::Purged => {}
        }
    }
}

/// The list is sorted afterwards, so that once a purge has renumbered it, it is not in the roster's order.
fn visit_list<T>(list: &mut [(EntrantId, T)], visit: Visit<'_>) {
    list.iter_mut().for_each(|(entrant, _)| visit(Part::Entrant(entrant)));
    list.sort_by_key(|&(entrant, _)| entrant);
}

fn visit_stage(stage: &mut Stage, fixtures: &mut [Fixture], visit: Visit<'_>) {
    let entrants = stage.field.iter_mut().chain(stage.ties.iter_mut().flatten());
    entrants.for_each(|entrant| visit(Part::Entrant(entrant)));
    visit(Part::NewStage(stage));
    visit_fixtures(fixtures, visit);
}

fn visit_fixtures(fixtures: &mut [Fixture], visit: Visit<'_>) {
    for fixture in fixtures {
        fixture.entrants_mut().for_each(|entrant| visit(Part::Entrant(entrant)));
        visit(Part::NewFixture(fixture));
    }
}

/// An entry's line in the log. A result, a build, an adaptive phase's later games and an ordinary step of the show have none.
/// `undo` takes back only entries that have a line.
#[expect(clippy::too_many_lines, reason = "it has one arm for each kind of entry")]
pub fn describe(tournament: &TournamentState, entry: &Entry) -> Option<String> {
    let name = |entrant: &EntrantId| tournament.entrants[*entrant].name.as_str();
    Some(match entry {
        Entry::Played { .. } | Entry::Built { .. } | Entry::LadderPlayed(_) => return None,
        Entry::Continued { .. } | Entry::Signed { .. } => return None,
        Entry::Created { .. } => "created".to_owned(),
        Entry::Edited { entrants, .. } => {
            format!("edited, and now has {}", counted(entrants.len(), "entrant"))
        }
        Entry::Entered { entrants } => format!("entered {}", describe_new_entrants(entrants)),
        Entry::Joined { entrant, members } => {
            let members = few_names(members.iter().map(|member| &*member.name));
            format!("added {members} to the team {}, whose token stays as it is", name(entrant))
        }
        Entry::Reissued { token_hashes } => {
            let holders = token_hashes.iter().map(|(entrant, _)| name(entrant));
            format!("issued a new token to {}", few_names(holders))
        }
        Entry::StatusSet { entrant, status, reason } => {
            format!("{} {}{}", verb_of(*status), name(entrant), because(reason))
        }
        Entry::AnonymityChanged { anonymous: true, .. } => {
            "made anonymous, so public pages and records show aliases".to_owned()
        }
        Entry::AnonymityChanged { anonymous: false, .. } => {
            "set `anonymous = false`, so public pages and records show real names".to_owned()
        }
        Entry::RubricChanged { .. } => "changed the rubric".to_owned(),
        Entry::Reconfigured(edit) => edit.describe(tournament),
        Entry::Moved(moved) => moved.describe(tournament),
        Entry::UploadTermsChanged { terms } => format!(
            "changed the upload settings: until {}, {} a day, of at most {} MB",
            terms.until, terms.per_day, terms.upload_mb
        ),

        Entry::Started { present: true } => "started, with only the connected entrants".to_owned(),
        Entry::Started { present: false } => "started".to_owned(),
        Entry::Paused { reason, .. } => format!("paused{}", because(reason)),
        Entry::Finished => "finished".to_owned(),
        Entry::Deleted => "deleted".to_owned(),
        Entry::Purged => {
            "erased the students' names and details, their submissions and their logs".to_owned()
        }
        Entry::StudentPurged { entrants } => {
            format!("purged the personal data of {}", few_names(entrants.iter().map(name)))
        }
        Entry::Shown { step } => show::describe_show(tournament, *step)?.to_owned(),

        Entry::Scheduled { stage, fixtures } => describe_stage(tournament, stage, fixtures),
        Entry::MadeUp { stages, replaced, reason } => {
            let each = stages.iter().map(|(stage, added)| describe_stage(tournament, stage, added));
            let all = each.collect::<Vec<_>>().join(", and ");
            match replaced.len() {
                0 => all + &because(reason),
                count => format!("{all}; {count} of them in place of ones that waited"),
            }
        }
        Entry::ExtraGames { fixtures } => {
            let entrants: BTreeSet<_> = fixtures.iter().filter_map(Fixture::only_for).collect();
            let (matches, names) = (counted(fixtures.len(), "match"), entrants.iter().map(name));
            format!("scheduled {matches} more for {}, to decide a threshold", few_names(names))
        }
        Entry::Cut { phase, rounds } => {
            let rounds = counted(*rounds, "round");
            format!("ended phase {} after {rounds}, because its time ran out", phase.number())
        }
        Entry::Voided { matches, again, reason } => {
            let again = if *again { ", to be played again" } else { "" };
            format!("voided {}{again}{}", which_matches(matches), because(reason))
        }
        Entry::ReplayOrdered { matches, reason, .. } => {
            format!("ordered {} to be played again{}", which_matches(matches), because(reason))
        }
        Entry::Undone { replays } => {
            let undone = tournament.history.last().map_or("", |last| &last.words);
            let forfeits = which_matches(replays);
            match replays.len() {
                0 => format!("undid: {undone}"),
                _ => {
                    format!(
                        "undid: {undone}; {forfeits} that were forfeited since will be played again"
                    )
                }
            }
        }

        Entry::Imported { submissions, library, download } => match (&submissions[..], library) {
            ([], Some(_)) => "imported the library".to_owned(),
            ([], None) => "imported a download, with no new submission for anyone".to_owned(),
            ([(entrant, submission)], _)
                if download.is_none() && tournament.is_student(*entrant) =>
            {
                let lateness = super::late::describe(tournament, submission);
                format!("imported a submission for {}{lateness}", name(entrant))
            }
            _ => {
                let authors = submissions.iter().map(|(entrant, _)| name(entrant));
                format!("imported a submission for {}", few_names(authors))
            }
        },
        Entry::Uploaded { entrant, hash, .. } => format!("{} submitted {hash:.12}", name(entrant)),
        Entry::RebuildOrdered { versions, new_versions } => {
            let authors = tournament.programs.authors_of(versions);
            let names = few_names(authors.iter().map(name));
            let rebuilt = (!authors.is_empty()).then(|| format!("ordered a new build for {names}"));
            let accepted =
                new_versions.then(|| "accepted new versions of the languages".to_owned());
            rebuilt.into_iter().chain(accepted).collect::<Vec<_>>().join(", and ")
        }
        Entry::UploadsClosed => "closed uploads, because the deadline has passed".to_owned(),
        Entry::Extended { entrant, until } => {
            format!("extended the deadline of {} to {until}", name(entrant))
        }
        Entry::ExtensionEnded { entrant } => {
            format!("closed the uploads of {}, whose extension has ended", name(entrant))
        }
        Entry::HostFailed { fixture, why } => {
            let seated = tournament.entrants.names(tournament.schedule[*fixture].seats.clone());
            format!("a match is void, and is played again on the same deal: {why} ({seated})")
        }
        Entry::Flagged { entrant, reason } => {
            let name = name(entrant);
            format!("flagged {name}, whose matches wait until the next `start`: {reason}")
        }

        Entry::Overridden { entrant, member, grade } => {
            let who = tournament.entrants.name_of(Holder { entrant: *entrant, member: *member });
            format!("set the total of {who} to {}{}", grade.total, because(&grade.reason))
        }
        Entry::ManualScoresSet { changes } => describe_scores(tournament, changes),
        Entry::Confirmed { entrants } => {
            let names = tournament.entrants.names(entrants.iter().map(|&(entrant, _)| entrant));
            format!("confirmed the computed grade of {names}")
        }
        Entry::ClassmatesAllowed { entrant, is_allowed } => {
            let verb = if *is_allowed { "began" } else { "stopped" };
            format!("{} {verb} allowing classmates' matches on demand", name(entrant))
        }
        Entry::LadderVoided { match_id, reason } => {
            format!("voided match {match_id} of the ladder{}", because(reason))
        }
    })
}

fn describe_stage(tournament: &TournamentState, stage: &Stage, fixtures: &[Fixture]) -> String {
    let names = stage.field.iter().map(|&entrant| tournament.entrants[entrant].name.as_str());
    let matches = counted(fixtures.len(), "match");
    format!("scheduled {matches} in phase {} for {}", stage.phase.number(), few_names(names))
}

/// The most manual scores of one action whose values are in the log.
const MOST_SCORES_LOGGED: usize = 10;

fn describe_scores(tournament: &TournamentState, changes: &[(EntrantId, ScoreChange)]) -> String {
    if changes.len() > MOST_SCORES_LOGGED {
        let entrants: BTreeSet<EntrantId> = changes.iter().map(|&(entrant, _)| entrant).collect();
        let names = entrants.into_iter().map(|entrant| tournament.entrants[entrant].name.as_str());
        return format!("gave {} to {}", counted(changes.len(), "manual score"), few_names(names));
    }
    changes.iter().map(|change| describe_score(tournament, change)).collect::<Vec<_>>().join("; ")
}

fn describe_score(tournament: &TournamentState, change: &(EntrantId, ScoreChange)) -> String {
    let (entrant, ScoreChange { member, line, manual_score }) = change;
    let who = tournament.entrants.name_of(Holder { entrant: *entrant, member: *member });
    match manual_score {
        Some(ManualScore { points, out_of, comment }) => {
            format!("gave {who} {points} of {out_of} for {line}{}", because(comment))
        }
        None => format!("removed the manual score of {who} for {line}"),
    }
}

const MOST_NAMED: usize = 3;

/// The names, or only their number if they are many.
pub(crate) fn few_names<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let names: Vec<&str> = names.collect();
    match names.len() {
        1..=MOST_NAMED => names.join("; "),
        count => counted(count, "entrant"),
    }
}

/// A few entrants by name, or many by kind, as in "7 students and 1 bot".
fn describe_new_entrants(entrants: &[Entrant]) -> String {
    if entrants.len() <= MOST_NAMED {
        return few_names(entrants.iter().map(|new| &*new.name));
    }
    let teams = entrants.iter().filter(|new| new.is_team()).count();
    let bots = entrants.iter().filter(|new| new.bot().is_some()).count();
    let kinds = [(entrants.len() - teams - bots, "student"), (teams, "team"), (bots, "bot")];
    let present = kinds.into_iter().filter(|&(count, _)| count > 0);
    present.map(|(count, kind)| counted(count, kind)).collect::<Vec<_>>().join(" and ")
}

fn which_matches(matches: &[(FixtureId, String)]) -> String {
    match matches {
        [(_, id)] => format!("match {id}"),
        _ => counted(matches.len(), "match"),
    }
}

fn verb_of(status: Status) -> &'static str {
    match status {
        Status::Active => "reinstated",
        Status::Withdrawn => "withdrew",
        Status::Disqualified => "disqualified",
    }
}

pub(super) fn because(reason: &str) -> String {
    if reason.is_empty() { String::new() } else { format!(": {reason}") }
}

impl TournamentState {
    pub fn apply(&mut self, JournalEntry { at_ms, entry }: &JournalEntry) {
        let words = describe(self, entry);
        self.version += 1;
        let undo = self.change(entry, *at_ms);
        let Some(words) = words else { return };
        if let Some(undo) = undo {
            let upload_count = self.programs.upload_count();
            let action = PastAction { words: words.clone(), undo, upload_count };
            Arc::make_mut(&mut self.history).push(action);
        }
        Arc::make_mut(&mut self.log).push((*at_ms, words));
    }

    /// Makes the change. If the entry is an action of the staff's, returns how to take it back.
    #[expect(clippy::too_many_lines, reason = "it has one arm for each kind of entry")]
    fn change(&mut self, entry: &Entry, at_ms: u64) -> Option<Undo> {
        let version = self.version;
        match *entry {
            Entry::Created { hosted_grace_ms, adapts, .. } => {
                (self.hosted_grace_ms, self.adapts) = (hosted_grace_ms, adapts)
            }
            Entry::Edited { ref rules, ref entrants } => {
                return Some(self.apply_edit(rules, entrants));
            }
            // The entry right after the creation holds the roster, and is no action of its own.
            Entry::Entered { ref entrants } if version == 2 => self.entrants.replace(entrants),
            Entry::Entered { ref entrants } => {
                return Some(Undo::Entered(self.entrants.add(entrants)));
            }
            Entry::Joined { entrant, ref members } => {
                let count = members.len();
                self.entrants.add_members(entrant, members);
                return Undo::by(move |state| state.entrants.remove_members(entrant, count));
            }
            Entry::Reissued { ref token_hashes } => {
                let new = token_hashes.iter().map(|(entrant, hash)| (*entrant, Some(hash.clone())));
                let old = self.entrants.set_token_hashes(new);
                return Undo::by(move |state| drop(state.entrants.set_token_hashes(old.clone())));
            }
            Entry::StatusSet { entrant, status, .. } => {
                let absences = self.schedule.absences_of(entrant).map(|(id, _)| id).collect();
                let old = self.entrants.set_status(entrant, status);
                return Some(Undo::Status { entrant, old, absences });
            }
            Entry::AnonymityChanged { anonymous, ref aliases } => {
                self.config.set_anonymous(anonymous);
                self.entrants.set_aliases(aliases);
                self.forget_edits();
            }
            Entry::RubricChanged { ref rubric } => {
                return Some(self.change_config(|config| config.set_rubric(rubric.clone())));
            }
            Entry::Reconfigured(ref edit) => return Some(self.reconfigure(edit)),
            Entry::Moved(ref moved) => return Some(self.apply_move(moved)),
            Entry::UploadTermsChanged { terms } => {
                return Some(self.change_config(|config| config.set_upload_terms(terms)));
            }

            Entry::Started { present } => {
                self.present_only |= present;
                self.schedule.note_start();
                self.programs_mut().clear_flags();
                return Some(self.set_state(State::Running, None));
            }
            Entry::Paused { ref reason, by_server } => {
                let undo = self.set_state(State::Paused, Some(reason.clone()));
                return (!by_server).then_some(undo);
            }
            Entry::Finished => self.state = State::Finished,
            Entry::Deleted => self.is_deleted = true,
            Entry::Purged => {
                self.is_purged = true;
                self.entrants.keep_only_aliases();
            }
            Entry::StudentPurged { ref entrants } => {
                let earlier = self.entrants.clone();
                entrants.iter().for_each(|&entrant| self.entrants.set_purged(entrant));
                self.staff_grades.follow_holders(earlier.same_holder_in(&self.entrants));
                // An `undo` of an earlier action could bring the student back.
                self.history = Arc::default();
            }
            Entry::Signed { ref by, lines } => {
                let signed = (0..self.log.len()).rev().take(lines).map(|line| (line, by.clone()));
                Arc::make_mut(&mut self.signatures).extend(signed);
            }
            Entry::Shown { step } => self.show.go_to(step),

            Entry::Scheduled { ref stage, ref fixtures } => {
                let undo = self.schedule.add_stages([(stage, fixtures)], &[], version);
                // Store 1 has make-ups in entries of this kind.
                let is_make_up = fixtures.iter().any(|new| new.purpose != Purpose::Scheduled);
                return is_make_up.then_some(Undo::Schedule(undo));
            }
            Entry::MadeUp { ref stages, ref replaced, .. } => {
                let added = stages.iter().map(|(stage, fixtures)| (stage, fixtures));
                let undo = self.schedule.add_stages(added, replaced, version);
                // The matches of a late version are taken back with its import.
                let is_by_staff = stages.iter().all(|(stage, _)| stage.for_version.is_none());
                return is_by_staff.then_some(Undo::Schedule(undo));
            }
            Entry::ExtraGames { ref fixtures } => self.schedule.add_fixtures(fixtures),
            Entry::Continued { ref fixtures, ref round, are_waiting } => {
                self.schedule.add_later_games(fixtures, round.as_ref(), are_waiting)
            }
            Entry::Cut { phase, rounds } => self.schedule.cut(phase, rounds),
            Entry::Played { fixture, ref outcome, elapsed_ms } => {
                self.schedule.add_result(fixture, outcome, elapsed_ms);
                self.has_met_other_release |= self.may_be_of_other_release(fixture, outcome);
            }
            Entry::Voided { ref matches, again, .. } => {
                return Some(Undo::Schedule(self.schedule.void(matches, again)));
            }
            Entry::ReplayOrdered { ref matches, by_server, .. } => {
                let undo = self.schedule.order_replays(matches);
                return (!by_server).then_some(Undo::Schedule(undo));
            }
            Entry::Undone { ref replays } => {
                self.undo_last_action();
                self.schedule.order_replays(replays);
            }

            Entry::Imported { ref submissions, ref library, ref download } => {
                let (library, download) = (library.as_ref(), download.as_ref());
                let undo =
                    self.programs_mut().import(submissions, library, download, version, at_ms);
                return Some(Undo::Import(undo, self.schedule.end()));
            }
            Entry::Uploaded { entrant, ref hash, received_ms, ref notes } => {
                let terms = self.config.upload_terms();
                let is_extended = terms.is_some_and(|terms| terms.until.has_passed(received_ms));
                self.programs_mut().add_upload(
                    entrant,
                    hash,
                    notes,
                    version,
                    received_ms,
                    is_extended,
                )
            }
            Entry::Built { version: ref hash, ref build } => {
                self.programs_mut().add_build(hash, build.clone())
            }
            Entry::RebuildOrdered { ref versions, new_versions } => {
                return Some(self.apply_rebuild(versions, new_versions));
            }
            Entry::UploadsClosed => self.programs_mut().set_uploads_closed(true),
            Entry::Extended { entrant, until } => {
                let old = self.programs.extensions().get(&entrant).copied();
                let new = Extension { until, has_ended: false };
                self.programs_mut().set_extension(entrant, Some(new));
                return Undo::by(move |state| state.programs_mut().set_extension(entrant, old));
            }
            Entry::ExtensionEnded { entrant } => self.programs_mut().end_extension(entrant),
            Entry::HostFailed { .. } => self.host_faults += 1,
            Entry::Flagged { entrant, ref reason } => {
                self.programs_mut().flag(entrant, reason);
                self.schedule.postpone_matches_of(entrant);
            }

            Entry::Overridden { entrant, member, ref grade } => {
                let was_disqualified = self.entrants[entrant].status == Status::Disqualified;
                let holder = Holder { entrant, member };
                let total =
                    SetTotal { holder, grade: grade.clone(), was_disqualified, doubt: None };
                self.staff_grades.set_total(total);
                return Undo::by(|state| state.staff_grades.remove_last_total());
            }
            Entry::ManualScoresSet { ref changes } => {
                let undo = self.staff_grades.change_scores(changes);
                return Undo::by(move |state| drop(state.staff_grades.change_scores(&undo)));
            }
            Entry::Confirmed { ref entrants } => {
                self.staff_grades.confirm(entrants, |id| self.programs.versions(id).len());
                return Undo::by(|state| state.staff_grades.remove_last_confirmation());
            }
            Entry::LadderPlayed(ref played) => Arc::make_mut(&mut self.ladder).add(played.clone()),
            Entry::ClassmatesAllowed { entrant, is_allowed } => {
                Arc::make_mut(&mut self.ladder).on_demand.set_allowing(entrant, is_allowed, at_ms)
            }
            Entry::LadderVoided { ref match_id, .. } => {
                let match_id = match_id.clone();
                self.set_ladder_match_void(&match_id, true);
                return Undo::by(move |state| state.set_ladder_match_void(&match_id, false));
            }
        }
        None
    }

    /// Its undo also drops the matches that the new builds have been given since.
    fn apply_rebuild(&mut self, hashes: &[String], takes_new_versions: bool) -> Undo {
        let (authors, end) = (self.programs.authors_of(hashes), self.schedule.end());
        let entry_count = self.version;
        let old = self.programs_mut().rebuild(hashes, takes_new_versions, entry_count);
        let undo = Arc::new(move |state: &mut Self| {
            state.programs_mut().undo_rebuild(old.clone());
            authors.iter().for_each(|&author| state.schedule.drop_late_matches(author, end));
        });
        if self.schedule.stages().is_empty() {
            Undo::UntilScheduled(undo)
        } else {
            Undo::Call(undo)
        }
    }

    fn set_state(&mut self, state: State, reason: Option<String>) -> Undo {
        let old_reason = std::mem::replace(&mut self.reason, reason);
        Undo::State(std::mem::replace(&mut self.state, state), old_reason)
    }

    fn set_ladder_match_void(&mut self, match_id: &str, is_void: bool) {
        Arc::make_mut(&mut self.ladder).set_void(match_id, is_void);
        self.schedule.set_void(match_id, is_void);
    }

    fn may_be_of_other_release(&self, fixture: FixtureId, outcome: &MatchSummary) -> bool {
        outcome.built_in_release.as_deref() != Some(RELEASE)
            && self.schedule[fixture].seats.iter().any(|&entrant| self.is_built_in(entrant))
    }
}
