//! The list of tournaments, and what an admin may ask of them.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::oneshot;
use tracing::{error, warn};
use turnstone_course::{Files, Limits};
use turnstone_protocol::work::SeatLog;
use turnstone_protocol::{Record, counted, names, no_such};
use turnstone_tournament::{
    Action, ActionRequest, ActionResult, Content, EntrantLogs, Entry, Export, Grades, Hold,
    JournalEntry, LadderRow, Person, PhaseId, Progress, StaffMember, Submission, TournamentConfig,
    TournamentState, Version, actions, grading, late, play, reports, results,
};

use super::DirectorContext;
use super::command::{
    ApiError, Command, DirectorHandle, Overview, Published, Settled, View, timestamped,
};
use super::director::Director;
use crate::config::Config;
use crate::store::{Exclusions, HostedRow, StoredTournament, Visibility, Write};

/// A server's tournaments, for this workspace's tests and benchmarks. Others use the HTTP API.
#[doc(hidden)]
#[derive(Clone)]
pub struct Admin(Arc<Inner>);

struct Inner {
    config: Arc<Config>,
    context: Arc<DirectorContext>,
    /// Oldest first.
    directors: Mutex<Vec<Listed>>,
    /// Held while a tournament is created, so that two cannot take the same name.
    creating: tokio::sync::Mutex<()>,
}

struct Listed {
    name: String,
    /// A tournament that cannot be opened has no director. It keeps its name, and answers with the cause.
    director: Result<DirectorHandle, ApiError>,
}

impl Listed {
    fn published(&self) -> Published {
        self.director.as_ref().map_or(Published::Active, |handle| handle.published.borrow().clone())
    }
}

impl Admin {
    /// Starts a director for each tournament that is in the store.
    pub(crate) fn new(config: Arc<Config>, context: DirectorContext) -> Self {
        let inner = Inner {
            config,
            context: Arc::new(context),
            directors: Mutex::default(),
            creating: tokio::sync::Mutex::default(),
        };
        for StoredTournament { name, state } in inner.context.store.take_tournaments() {
            if inner.config.lobby_names().any(|lobby| lobby == name) {
                warn!(lobby = name, "a tournament takes the place of this lobby");
            }
            let director = state.map(|state| Director::spawn(&inner.context, state)).map_err(|why| {
                let why = format!(
                    "the tournament {name:?} cannot be opened: {why}; all of it is still stored, so fix that or restore a backup, and restart"
                );
                error!("{why}");
                ApiError::Unavailable(why)
            });
            inner.directors.lock().push(Listed { name, director });
        }
        Self(Arc::new(inner))
    }

    pub(super) fn context(&self) -> &DirectorContext {
        &self.0.context
    }

    /// The tournaments' names, oldest first.
    pub(crate) fn names(&self) -> Vec<String> {
        self.0.names()
    }

    pub async fn create(
        &self,
        rules: TournamentConfig,
        people: Vec<Person>,
    ) -> Result<ActionResult, ApiError> {
        // This runs on a task of its own, so that a client that hangs up cannot leave it half done.
        let source = self.token_source(&rules).await?;
        let create = Arc::clone(&self.0).create(rules, people, source);
        self.0.context.shutdown.spawn(create).await.map_err(stopping)?
    }

    /// Says what [`Admin::create`] would do.
    pub(crate) async fn preview_creation(
        &self,
        rules: &TournamentConfig,
        people: Vec<Person>,
    ) -> Result<ActionResult, ApiError> {
        let (_, _, result) = self.0.plan(rules, people, self.token_source(rules).await?)?;
        Ok(ActionResult { tokens: Vec::new(), ..result })
    }

    /// The tournament that `tokens_from` names.
    async fn token_source(
        &self,
        rules: &TournamentConfig,
    ) -> Result<Option<Arc<TournamentState>>, ApiError> {
        let Some(name) = &rules.tokens_from else { return Ok(None) };
        let found = self
            .snapshot(name)
            .await
            .map_err(|why| ApiError::Conflict(format!("`tokens_from`: {why}")));
        Ok(Some(found?.0))
    }

    pub async fn act(&self, name: &str, action: Action) -> Result<ActionResult, ApiError> {
        self.request(name, ActionRequest { action, dry_run: false }).await
    }

    /// Carries out an action of the admin's, or in a dry run only says what it would do.
    pub async fn request(
        &self,
        name: &str,
        request: ActionRequest,
    ) -> Result<ActionResult, ApiError> {
        self.request_by(StaffMember::Admin, name, request).await
    }

    /// [`Admin::request`], from any member of the staff who has the right to it.
    pub(crate) async fn request_by(
        &self,
        by: StaffMember,
        name: &str,
        request: ActionRequest,
    ) -> Result<ActionResult, ApiError> {
        if let StaffMember::Assistant(assistant) = &by {
            // A request with a large file may have begun before the token was revoked.
            if !self.context().store.assistants().names().contains(assistant) {
                return Err(ApiError::NotSignedIn("your token has just been revoked".to_owned()));
            }
            let allowed =
                actions::check_assistant_may(&self.view(name).await?.tournament, &request.action);
            allowed.map_err(|why| ApiError::Forbidden(why.to_string()))?;
        }
        if request.action.erases() && !request.dry_run {
            // This runs on a task of its own, so that a client that hangs up cannot leave it half done.
            let erase = self.clone().erase(name.to_owned(), request);
            return self.0.context.shutdown.spawn(erase).await.map_err(stopping)?;
        }
        if !request.dry_run {
            self.check_files_are_stored(name, &request.action).await?;
        }
        let token_source = match &request.action {
            Action::Edit { rules, .. } => {
                self.0.check_tools(rules)?;
                self.token_source(rules).await?
            }
            // A latecomer is let in even if that tournament has gone.
            Action::Add { .. } => {
                self.token_source(&self.snapshot(name).await?.0.config).await.unwrap_or(None)
            }
            _ => None,
        };
        self.ask(name, |reply| Command::Act { request, by, token_source, reply }).await?
    }

    /// Deletes or purges a tournament, and succeeds only once nothing personal is left of it.
    async fn erase(self, name: String, request: ActionRequest) -> Result<ActionResult, ApiError> {
        let DirectorContext { store, workers, .. } = self.context();
        let is_delete = matches!(request.action, Action::Delete { .. });
        let command = if is_delete { "delete" } else { "purge" };
        // The student's name is gone after the first try, and `purge` with no name would erase the class.
        let remedy = if request.action.erases_one_student() {
            "restart the server".to_owned()
        } else {
            format!("run `{command}` again")
        };
        let acted = self.ask(&name, |reply| Command::Act {
            request,
            by: StaffMember::Admin,
            token_source: None,
            reply,
        });
        let result = match acted.await {
            Err(ApiError::NotFound(_)) if is_delete && store.was_deleted(&name).await? => {
                ActionResult::of_note("deleted already")
            }
            answer => answer??,
        };
        let wiped = store
            .wipe()
            .await
            .map_err(|why| format!("removed data cannot be wiped from the database: {why}"));
        wiped.and(workers.clear_caches().await).map_err(|why| {
            ApiError::Unavailable(format!(
                "the {command} is not complete, and personal data may be left, because {why}; \
                 fix that, then {remedy}"
            ))
        })?;
        Ok(result)
    }

    /// What a finished tournament's director has published. It publishes a new one each time that it looks for work.
    pub fn published(&self, name: &str) -> Option<Arc<impl Sized + use<>>> {
        self.0.settled(name)
    }

    /// The ids of the stored matches, of all tournaments, that no longer count.
    pub async fn voided_matches(&self) -> HashSet<String> {
        self.exclusions().await.voided.0.iter().flat_map(|ids| ids.iter().cloned()).collect()
    }

    /// The matches, of all tournaments, that public lists must mark or leave out.
    pub(crate) async fn exclusions(&self) -> Exclusions {
        let mut exclusions = Exclusions::default();
        for name in self.names() {
            let visibility = self.visibility(&name).await;
            exclusions.add(name, visibility);
        }
        exclusions
    }

    /// Nothing is public of a tournament that cannot say what is.
    pub(crate) async fn visibility(&self, name: &str) -> Visibility {
        if let Some(settled) = self.0.settled(name) {
            return settled.visibility.clone();
        }
        match self.view(name).await {
            Ok(view) => Visibility::of(&view.tournament),
            Err(ApiError::NotFound(_)) => Visibility::default(),
            Err(_) => Visibility { hold: Some(Hold::ALL), ..Visibility::default() },
        }
    }

    pub(crate) async fn overview(&self, name: &str) -> Overview {
        if let Some(settled) = self.0.settled(name) {
            return Overview::from(&settled.progress);
        }
        match self.snapshot(name).await {
            Ok((_, progress)) => Overview::from(&progress),
            Err(_) => Overview { name: name.to_owned(), state: None, played: 0, scheduled: 0 },
        }
    }

    /// Refuses a record that is for the staff alone as yet.
    pub(crate) async fn check_is_public(&self, record: &Record) -> Result<(), ApiError> {
        let (Some(tag), Some(name)) = (&record.tournament, &record.lobby) else { return Ok(()) };
        let tournament = self.view(name).await?.tournament;
        if self.visibility(name).await.hold.is_some_and(|hold| hold.covers(tag)) {
            return Err(ApiError::held_for_show());
        }
        if record.position.is_some() {
            let why = "test positions are never public; each student's feedback shows the positions \
                 that the student's program missed";
            return Err(ApiError::Forbidden(why.to_owned()));
        }
        if record.hosted.is_some() && play::is_sealed(&tournament, PhaseId(tag.phase)) {
            let why = "this match is hidden until its phase ends, because other matches still use its deal";
            return Err(ApiError::Forbidden(why.to_owned()));
        }
        Ok(())
    }

    pub async fn snapshot(&self, name: &str) -> Result<(Arc<TournamentState>, Progress), ApiError> {
        self.ask(name, Command::Snapshot).await
    }

    pub(crate) async fn view(&self, name: &str) -> Result<View, ApiError> {
        self.ask(name, Command::View).await
    }

    /// The export is made from the store's journal, so it shows what would outlive a crash.
    pub async fn export(&self, name: &str) -> Result<Export, ApiError> {
        self.view(name).await?;
        let journal = self.0.context.store.journal(name).await?;
        let export = self.0.context.schedule_pool.run(|| Export::of(journal)).await?;
        export.map_err(ApiError::unavailable)
    }

    pub async fn grades(&self, name: &str) -> Result<Grades, ApiError> {
        let (tournament, _) = self.snapshot(name).await?;
        Ok(self.0.context.schedule_pool.run(move || grading::grades(&tournament)).await?)
    }

    /// A page of records as JSON, after the first `skip`.
    pub async fn records(&self, name: &str, skip: u32) -> Result<Vec<String>, ApiError> {
        self.view(name).await?;
        Ok(self.0.context.store.records(name, skip).await?)
    }

    /// Sends a command to a tournament's director, and waits for its answer.
    pub(super) async fn ask<T>(
        &self,
        name: &str,
        command: impl FnOnce(oneshot::Sender<T>) -> Command,
    ) -> Result<T, ApiError> {
        let (reply, answer) = oneshot::channel();
        let _ = self.0.director(name)?.sender.send(command(reply)).await;
        // A director that gives no answer has been deleted meanwhile, or else the server is stopping.
        answer.await.map_err(|gone| self.0.director(name).err().unwrap_or_else(|| stopping(gone)))
    }
}

impl Inner {
    /// The list of directors, less those that have been deleted.
    fn directors(&self) -> MutexGuard<'_, Vec<Listed>> {
        let mut directors = self.directors.lock();
        directors.retain(|listed| !matches!(listed.published(), Published::Deleted));
        directors
    }

    fn names(&self) -> Vec<String> {
        self.directors().iter().map(|listed| listed.name.clone()).collect()
    }

    fn director(&self, name: &str) -> Result<DirectorHandle, ApiError> {
        let directors = self.directors();
        if let Some(listed) = directors.iter().find(|listed| listed.name == name) {
            return listed.director.clone();
        }
        let known = directors.iter().map(|listed| listed.name.as_str());
        Err(ApiError::NotFound(no_such("tournament", name, known)))
    }

    fn settled(&self, name: &str) -> Option<Arc<Settled>> {
        match self.directors.lock().iter().rfind(|listed| listed.name == name)?.published() {
            Published::Settled(settled) => Some(settled),
            Published::Active | Published::Deleted => None,
        }
    }

    async fn create(
        self: Arc<Self>,
        rules: TournamentConfig,
        people: Vec<Person>,
        token_source: Option<Arc<TournamentState>>,
    ) -> Result<ActionResult, ApiError> {
        let _creating = self.creating.lock().await;
        let (journal, tournament, result) = self.plan(&rules, people, token_source)?;
        self.context.store.write(Write::journal(&rules.name, &journal, Vec::new())).await?;

        let director = Ok(Director::spawn(&self.context, tournament));
        self.directors.lock().push(Listed { name: rules.name, director });
        Ok(result)
    }

    fn check_tools(&self, rules: &TournamentConfig) -> Result<(), ApiError> {
        let mut folders = rules.tools().into_iter().flatten();
        let Some(folder) = folders.find(|folder| self.context.store.lies_in(folder)) else {
            return Ok(());
        };
        Err(ApiError::Conflict(format!(
            "`tools` has {folder}, so every program could read the database in it; keep the \
             tools in a folder of their own"
        )))
    }

    /// Checks a new tournament, and gives its journal, its state and what its admin is told.
    fn plan(
        &self,
        rules: &TournamentConfig,
        people: Vec<Person>,
        token_source: Option<Arc<TournamentState>>,
    ) -> Result<(Vec<JournalEntry>, TournamentState, ActionResult), ApiError> {
        self.check_tools(rules)?;
        let mut taken = self.config.lobby_names().map(str::to_owned).chain(self.names());
        if taken.any(|name| names::fold(&name) == names::fold(&rules.name)) {
            return Err(ApiError::Conflict(format!(
                "there is already a tournament or lobby {:?}; choose another name",
                rules.name
            )));
        }
        let bots = turnstone_course::bot_names(&self.context.catalog);
        let (mut entries, mut tokens) =
            actions::create(rules, people, self.context.catalog.games(), &bots)
                .map_err(ApiError::conflict)?;
        let kept =
            token_source.map(|source| actions::lend_tokens(&source, &mut entries, &mut tokens));
        entries.push(Entry::Signed { by: StaffMember::Admin, lines: entries.len() });
        let journal: Vec<JournalEntry> = entries.into_iter().map(timestamped).collect();
        let tournament = TournamentState::open(&journal).map_err(ApiError::conflict)?;
        let log = tournament.log.iter().map(|(_, text)| text.clone());
        let notes = log.chain(kept).chain(reports::notes_on_games(&tournament)).collect();
        Ok((journal, tournament, ActionResult { tokens, notes, ..ActionResult::default() }))
    }
}

/// The error for a director or a task that has gone, which happens only as the server stops.
pub(super) fn stopping<E>(_: E) -> ApiError {
    ApiError::unavailable("the server is stopping")
}

/// What an admin may ask about a hosted tournament's submissions.
impl Admin {
    pub(super) async fn hosted(&self, name: &str) -> Result<Arc<TournamentState>, ApiError> {
        let tournament = self.view(name).await?.tournament;
        tournament.config.check_is_hosted("that")?;
        Ok(tournament)
    }

    /// Stores a zip of a submission's files, and gives their hash, by which an import can name them.
    pub async fn store_files(&self, name: &str, zip: Vec<u8>) -> Result<String, ApiError> {
        self.hosted(name).await?;
        let hash =
            move || Files::from_zip(&zip, Limits::SUBMISSION).map(|files| (files.hash(), zip));
        let (hash, zip) =
            self.context().schedule_pool.run(hash).await?.map_err(ApiError::conflict)?;
        let row = HostedRow::Files { hash: hash.clone(), zip };
        self.context().store.write(Write::journal(name, &[], vec![row])).await?;
        Ok(hash)
    }

    pub(super) async fn check_files_are_stored(
        &self,
        name: &str,
        action: &Action,
    ) -> Result<(), ApiError> {
        let Action::Import { submissions, library, download, .. } = action else { return Ok(()) };
        self.hosted(name).await?;
        let unassigned =
            download.iter().flat_map(|new| &new.unassigned).map(|stray| &stray.submission);
        let all = submissions.iter().map(|(_, submission)| submission).chain(unassigned);
        let hashes = all.filter_map(|submission| match &submission.content {
            Content::Files(hash) => Some(hash),
            Content::Unreadable(_) => None,
        });
        let hashes = hashes.chain(library).cloned().collect();
        let Some(hash) = self.context().store.missing_files(name, hashes).await? else {
            return Ok(());
        };
        Err(ApiError::Conflict(format!("no files with the hash {hash:?} have been stored")))
    }

    /// Each student's submission. `detail` also tells of the faults of the version in play.
    pub async fn submissions(&self, name: &str) -> Result<Vec<Submission>, ApiError> {
        let tournament = self.hosted(name).await?;
        let scored = results::graded_matches(&tournament);
        let mut submissions = Vec::new();
        for (index, entrant) in tournament.entrants.students() {
            let mut submission = tournament.programs.submission(index, &entrant.name);
            let shown = tournament.programs.version_with(index, &submission.hash);
            submission.is_late |=
                shown.is_some_and(|version| late::is_late(&tournament, index, version));
            let mut faults = self.context().store.faults(name, index).await?;
            let in_score: HashSet<&String> =
                scored[index].iter().map(|(played, _)| &played.match_id).collect();
            faults.retain(|fault| {
                fault.version == submission.hash && in_score.contains(&fault.match_id)
            });
            if let Some(first) = faults.first() {
                let start = if submission.detail.is_empty() { "" } else { "; " };
                let matches = counted(faults.len(), "match");
                submission.detail +=
                    &format!("{start}it forfeited {matches}; in the first, it {}", first.verdict);
            }
            submissions.push(submission);
        }
        Ok(submissions)
    }

    pub async fn logs(&self, name: &str, entrant: &str) -> Result<EntrantLogs, ApiError> {
        let tournament = self.hosted(name).await?;
        let index = tournament.entrants.find(entrant)?;
        let store = &self.context().store;
        let newest = tournament.programs.versions(index).last();
        let notes = newest.map(|version| version.submission.notes.clone()).unwrap_or_default();
        let hash = newest.and_then(|version| version.hash()).unwrap_or_default();
        Ok(EntrantLogs {
            submission: tournament.programs.submission(index, &tournament.entrants[index].name),
            build_log: notes + &store.build_log(name, hash).await?,
            faults: store.faults(name, index).await?,
        })
    }

    pub async fn match_log(
        &self,
        name: &str,
        entrant: &str,
        match_id: &str,
    ) -> Result<SeatLog, ApiError> {
        let tournament = self.hosted(name).await?;
        let index = tournament.entrants.find(entrant)?;
        let store = &self.context().store;
        let alias = &tournament.entrants[index].alias;
        let is_its = |record: Record| {
            record.lobby.as_deref() == Some(name) && record.players.contains(alias)
        };
        if !store.record(match_id).await?.is_some_and(is_its) {
            return Err(ApiError::NotFound(format!(
                "{entrant} has played no match with the id {match_id:?} here"
            )));
        }
        Ok(store.seat_log(name, index, match_id).await?.map(|(_, log)| log).unwrap_or_default())
    }

    /// The zip of an entrant's version; by default the one in play, or if there is none the latest.
    pub(crate) async fn submission_zip(
        &self,
        name: &str,
        entrant: &str,
        number: Option<usize>,
    ) -> Result<Vec<u8>, ApiError> {
        let tournament = self.hosted(name).await?;
        let index = tournament.entrants.find(entrant)?;
        let programs = &tournament.programs;
        let in_play = programs.in_play(index).map(|(version, _)| version);
        let usual = in_play.or(programs.versions(index).last());
        let version = number.map_or(usual, |number| programs.version(index, number));
        let what = number.map_or("no files".to_owned(), |number| format!("no version {number}"));
        let lacks = || ApiError::NotFound(format!("{entrant} has submitted {what}"));
        self.zip_of(name, version.and_then(Version::hash).ok_or_else(lacks)?).await
    }

    pub(crate) async fn zip_of(&self, name: &str, hash: &str) -> Result<Vec<u8>, ApiError> {
        let zip = self.context().store.files(name, hash).await?;
        zip.ok_or_else(|| {
            ApiError::NotFound("that version's files are not in the database".to_owned())
        })
    }

    /// The ladder, with the entrants' own names.
    pub(crate) async fn ladder(&self, name: &str) -> Result<Vec<LadderRow>, ApiError> {
        let view = self.view(name).await?;
        let mut rows = view.ladder_rows()?;
        for row in &mut rows {
            row.name.clone_from(&view.tournament.entrants[row.entrant].name);
        }
        Ok(rows)
    }
}
