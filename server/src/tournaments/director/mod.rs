//! The director, which is the task that runs one tournament. Only the director writes the journal, and it applies
//! an entry only after the entry is stored. The one exception is that it pauses the tournament at once when the store fails.

mod advance;
mod journal;
mod requests;

use std::collections::{BTreeMap, HashSet};
use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep_until};
use tracing::{Instrument, info_span};
use turnstone_tournament::{
    Dispatcher, JournalEntry, State, TournamentState, UnplayableError, WorkerStatus,
};

use super::command::{Command, DirectorHandle, Published, Settled};
use super::hosted::HostedPlay;
use super::jobs::JobSender;
use super::live::LivePlay;
use super::result_queue::ResultQueue;
use super::{DirectorContext, Stopwatch};
use crate::lobby::Attendance;
use crate::runtime::now_ms;
use crate::store::Visibility;

const COMMAND_QUEUE: usize = 256;
/// The director wakes this often while a deadline is to come, the ratings are behind, or results wait for the store.
const TICK: Duration = Duration::from_millis(500);

/// How a tournament's matches are played.
enum Play {
    Live(LivePlay),
    Hosted(Box<HostedPlay>),
}

impl Play {
    fn of(
        tournament: &TournamentState,
        context: &Arc<DirectorContext>,
        director: &mpsc::Sender<Command>,
    ) -> Self {
        let (context, director) = (Arc::clone(context), director.clone());
        if tournament.config.is_hosted() {
            Self::Hosted(Box::new(HostedPlay::new(JobSender { context, director })))
        } else {
            Self::Live(LivePlay::new(context, director))
        }
    }

    fn hosted(&self) -> Option<&HostedPlay> {
        match self {
            Self::Live(_) => None,
            Self::Hosted(hosted) => Some(hosted),
        }
    }

    /// Waits until who can play may have changed: an entrant's connection, or the workers.
    async fn changed(&self, workers: &mut watch::Receiver<BTreeMap<u64, WorkerStatus>>) {
        match self {
            Self::Live(live) => live.lobby_changed.notified().await,
            Self::Hosted(_) if workers.changed().await.is_ok() => {}
            Self::Hosted(_) => pending().await,
        }
    }
}

pub(super) struct Director {
    context: Arc<DirectorContext>,
    tournament: Arc<TournamentState>,
    dispatcher: Dispatcher,
    play: Play,
    results: ResultQueue,
    /// Reaches this director.
    sender: mpsc::Sender<Command>,
    published: watch::Sender<Published>,
    /// Whether anything has happened since the director last moved the tournament on.
    has_news: bool,
    /// How long the current phase has run, not counting its pauses.
    clock: Stopwatch,
    /// The entry of a pause that has taken effect, but has yet to be stored.
    unstored_pause: Option<JournalEntry>,
    /// Why this program cannot run the tournament, which another program created. The tournament
    /// can then be read, and stays as it is until that program comes back.
    unplayable: Option<UnplayableError>,
}

impl Director {
    /// Starts a director's task. By the time this returns, the tournament's tokens work.
    pub(super) fn spawn(
        context: &Arc<DirectorContext>,
        tournament: TournamentState,
    ) -> DirectorHandle {
        let span = info_span!(parent: None, "tournament", name = tournament.config.name);
        let (sender, inbox) = mpsc::channel(COMMAND_QUEUE);
        let mut director = Self {
            context: Arc::clone(context),
            dispatcher: Dispatcher::new(&tournament, HashSet::new()),
            play: Play::of(&tournament, context, &sender),
            results: ResultQueue::default(),
            sender: sender.clone(),
            published: watch::Sender::new(Published::Active),
            has_news: true,
            clock: Stopwatch::stopped_at(Duration::from_millis(
                tournament.schedule.phase_progress().elapsed_ms,
            )),
            unplayable: tournament.config.check_games(context.catalog.games()).err(),
            tournament: Arc::new(tournament),
            unstored_pause: None,
        };
        director.sync();
        let handle = DirectorHandle { sender, published: director.published.subscribe() };
        let run = director.run(inbox).instrument(span);
        context.shutdown.spawn(context.shutdown.stopping.clone().run_until_cancelled_owned(run));
        handle
    }

    /// Moving on may go through every result, so it is done only after news, and never for a mere question.
    async fn run(mut self, mut inbox: mpsc::Receiver<Command>) {
        let mut commands = Vec::new();
        let mut workers = self.context.workers.watch();
        self.fit_first_ratings().await;
        let mut next_tick = Instant::now();
        let mut absence = None;
        loop {
            if self.has_news {
                let woke_at = Instant::now();
                self.move_on().await;
                absence = match &self.play {
                    Play::Live(live) => live.absences.next_absence(&self.tournament, woke_at),
                    Play::Hosted(_) => None,
                };
            }
            let needs_tick = self.takes_uploads()
                || self.has_stale_ratings()
                || self.results.refusal().is_some();
            let needs_players = self.play.hosted().is_none() || !self.is_settled();
            // The inbox comes last, so that a stream of questions cannot hold back any news.
            tokio::select! {
                biased;
                Some(attempt) = self.results.next_attempt() => self.count_result(attempt),
                () = self.play.changed(&mut workers), if needs_players => self.note_news(),
                () = sleep_until(absence.unwrap_or(next_tick)), if absence.is_some() => self.note_news(),
                () = sleep_until(next_tick), if needs_tick => {
                    next_tick = Instant::now() + TICK;
                    self.tick().await;
                }
                _ = inbox.recv_many(&mut commands, COMMAND_QUEUE) => {}
            }
            commands.extend(std::iter::from_fn(|| inbox.try_recv().ok()).take(COMMAND_QUEUE));
            for command in commands.drain(..) {
                self.handle_command(command).await;
                if self.tournament.is_deleted {
                    return;
                }
            }
            while let Some(Some(attempt)) = self.results.next_attempt().now_or_never() {
                self.count_result(attempt);
            }
        }
    }

    async fn handle_command(&mut self, command: Command) {
        // A result is news only once it is stored.
        if !matches!(command, Command::Snapshot(_) | Command::View(_) | Command::Played(_)) {
            self.note_news();
        }
        match command {
            Command::Act { request, by, token_source, reply } => {
                let result = self.act(request, by, token_source).await;
                if self.tournament.is_deleted {
                    // This frees the name, before the admin hears that it is free.
                    self.published.send_replace(Published::Deleted);
                }
                let _ = reply.send(result);
            }
            Command::Snapshot(reply) => {
                // The commands just before may have ended jobs, and their successors count as under way.
                if self.has_news && self.play.hosted().is_some() {
                    self.start_builds();
                    self.advance_while_possible().await;
                }
                let _ = reply.send((Arc::clone(&self.tournament), self.current_progress()));
            }
            Command::View(reply) => drop(reply.send(self.view())),
            Command::Upload(upload, reply) => drop(reply.send(self.take_upload(upload).await)),
            Command::AskForMatch { token_hash, opponent, reply } => {
                drop(reply.send(self.take_match_request(&token_hash, opponent)))
            }
            Command::AllowClassmates { token_hash, is_allowed, reply } => {
                drop(reply.send(self.allow_classmates(&token_hash, is_allowed).await))
            }
            Command::Played(result) => self.store_result(*result).await,
            Command::MatchBroke(fixture) => self.match_broke(fixture).await,
            Command::BuildOver(done) => self.finish_build(done.0, done.1).await,
            Command::JobFailed { job, fault } => self.job_failed(job, fault).await,

            Command::RatingsFitted(ratings, took) => {
                if let Play::Hosted(hosted) = &mut self.play {
                    hosted.ladder.set_ratings(ratings, took);
                }
            }
        }
    }

    fn note_news(&mut self) {
        self.has_news = true;
        self.published.send_replace(Published::Active);
    }

    async fn move_on(&mut self) {
        self.pause_if_results_are_refused().await;
        if self.takes_uploads()
            && let Play::Hosted(hosted) = &mut self.play
        {
            hosted.faults.end_rests();
        }
        self.start_builds();
        self.advance_while_possible().await;
        if let Play::Hosted(hosted) = &mut self.play {
            hosted.ladder.requests.fail_unless_ladder_runs(&self.tournament);
            hosted.ladder.refit_ratings(&self.tournament);
        }
        self.has_news = false;
        if self.is_settled() {
            let visibility = Visibility::of(&self.tournament);
            let settled = Settled { progress: self.progress(), visibility };
            self.published.send_replace(Published::Settled(Arc::new(settled)));
        }
    }

    async fn tick(&mut self) {
        self.retry_refused_results().await;
        // A settled tournament may wait for weeks for an extension to end, with nothing to do meanwhile.
        if !self.is_settled()
            || self.has_stale_ratings()
            || self.play.hosted().is_some_and(|hosted| hosted.faults.has_any_set_aside())
            || self.tournament.open_extensions().any(|(_, until)| until.has_passed(now_ms()))
        {
            self.note_news();
        }
    }

    async fn fit_first_ratings(&mut self) {
        if let Play::Hosted(hosted) = &mut self.play {
            hosted.ladder.fit_first_ratings(&self.tournament).await;
        }
    }

    fn has_stale_ratings(&self) -> bool {
        self.play.hosted().is_some_and(|hosted| hosted.ladder.ratings.is_stale(&self.tournament))
    }

    /// Whether the class's deadline, or anyone's extension, has yet to take effect.
    fn takes_uploads(&self) -> bool {
        self.tournament.open_deadline().is_some()
            || self.tournament.open_extensions().next().is_some()
    }

    /// The builds and scheduled matches that have begun, and have yet to take effect.
    fn jobs_under_way(&self) -> usize {
        self.dispatcher.running().len() + self.play.hosted().map_or(0, HostedPlay::builds_under_way)
    }

    fn ladder_matches_under_way(&self) -> usize {
        self.play.hosted().map_or(0, |hosted| hosted.ladder.running())
    }

    fn is_idle(&self) -> bool {
        self.jobs_under_way() + self.ladder_matches_under_way() == 0
    }

    fn is_settled(&self) -> bool {
        self.tournament.state == State::Finished && self.is_idle()
    }

    fn attendance(&self) -> Vec<Attendance> {
        match &self.play {
            _ if self.unplayable.is_some() => {
                vec![Attendance::Away; self.tournament.entrants.len()]
            }
            Play::Live(live) => live.attendance(&self.tournament),
            Play::Hosted(_) => HostedPlay::attendance(&self.tournament),
        }
    }

    /// For each entrant, whether it is connected and has not stopped answering.
    fn answering(&self) -> Vec<bool> {
        self.attendance().into_iter().map(Attendance::answers).collect()
    }
}
