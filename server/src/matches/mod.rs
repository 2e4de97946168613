//! Runs a match, from seating its agents to sending each of them `end`.
//!
//! A match is one task. Its agents' sessions move into that task, so a move is read, judged and
//! written to every seat in one wake-up. The result goes to the [`ResultSink`] that was given with the match.

mod driver;
mod feed;
mod seat;

use std::future::{pending, ready};
use std::panic::AssertUnwindSafe;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, join_all};
use rand::{Rng, RngExt};
use serde::{Deserialize, Serialize};
use tokio::task::{JoinHandle, spawn_blocking};
use tracing::{Instrument, Span, error, info, info_span};
use turnstone_games::program::Session;
use turnstone_protocol::{
    Code, End, Fault, Games, Line, Mistake, Occupant, Outcome, Plan, Record, Seat, SeatResult,
    ServerMessage, Tag, Terms,
};

use self::driver::{Ending, MatchDriver, MatchError};
pub use self::feed::Feed;
pub(crate) use self::feed::{FeedObserver, Feeds, LiveMatchInfo};
use self::seat::SeatIo;
pub(crate) use self::seat::{HouseBots, SeatAssignment};
use crate::runtime::{Metrics, Shutdown, now_ms};

/// What a match is for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum MatchKind {
    /// A match that agents asked for, outside any tournament.
    Practice,
    /// A tournament's match. Its bots have threads of their own and always their whole time.
    Tournament,
    /// A match of house bots, played slowly for spectators. A shutdown does not wait for it.
    Demo,
}

/// A request for a match.
pub(crate) struct NewMatch {
    /// If set, house bots search this many positions for a move, and not for a time.
    pub(crate) bot_nodes: Option<u64>,
    pub(crate) kind: MatchKind,
    pub(crate) lobby: String,
    pub(crate) terms: Terms,
    /// The seed of the game's chance events.
    pub(crate) deal: [u8; 32],
    /// The moves of its opening, if that is given.
    pub(crate) first_moves: Vec<serde_json::Value>,
    /// For each seat, the name that it plays under and who takes it.
    pub(crate) seats: Vec<(String, SeatAssignment)>,
    pub(crate) tournament: Option<Tag>,
    /// In an anonymous tournament, each seat's real name.
    pub(crate) own_names: Option<Vec<String>>,
}

/// Takes a match's result, for whoever asked for the match. Neither method is called if the server
/// stops before the match has a result, or if a practice match is abandoned.
pub(crate) trait ResultSink: Send + Sync + 'static {
    /// Keeps the record, and returns whether the result stands. No seat is sent `end` before this returns.
    fn finished(&self, record: &Record) -> impl Future<Output = bool> + Send;

    /// Is called if the match is void because the server failed.
    fn failed(&self) -> impl Future<Output = ()> + Send;
}

/// What the seats are told when a match is over.
enum Conclusion {
    /// The match has this record, which is kept.
    Kept(Box<Record>),
    /// No agent was left. There is no record, and every seat gets this `end`.
    Abandoned(End),
    ServerStopping,
}

pub(crate) struct MatchRunner {
    games: Games,
    bots: HouseBots,
    feeds: Arc<Feeds>,
    metrics: Arc<Metrics>,
    shutdown: Shutdown,
    /// The address of the web pages, once they are being served.
    web_url: OnceLock<String>,
}

impl MatchRunner {
    pub(crate) fn new(
        games: Games,
        bots: HouseBots,
        feeds: Arc<Feeds>,
        metrics: Arc<Metrics>,
        shutdown: Shutdown,
    ) -> Self {
        Self { games, bots, feeds, metrics, shutdown, web_url: OnceLock::new() }
    }

    /// From now on, each `end` links to its replay under `url`. Only the first call counts.
    pub(crate) fn link_replays_to(&self, url: &str) {
        self.web_url.get_or_init(|| url.to_owned());
    }

    /// Tells the feeds whether a tournament is anonymous now.
    pub(crate) fn set_anonymous(&self, tournament: &str, is_anonymous: bool) {
        self.feeds.set_anonymous(tournament, is_anonymous);
    }

    /// Starts a match on a task of its own. `rng` seeds the bots.
    pub(crate) fn start(
        self: &Arc<Self>,
        new: NewMatch,
        rng: &mut dyn Rng,
        results: impl ResultSink,
    ) -> JoinHandle<()> {
        let prepared = new.seats.into_iter().map(|(name, assignment)| match assignment {
            SeatAssignment::Agent { next_id, handle, .. } => {
                (Occupant::new(name, next_id), SeatIo::of_agent(handle).boxed())
            }
            SeatAssignment::Bot(bot) => {
                let bot =
                    self.bots.new_bot(&bot, &new.terms.game, rng.random(), new.kind, new.bot_nodes);
                (Occupant::house(name), ready(SeatIo::Bot(Box::new(bot))).boxed())
            }
            SeatAssignment::Absent => {
                (Occupant::new(name, 1), ready(SeatIo::Gone(Some("was absent"))).boxed())
            }
        });
        let (players, seats) = prepared.unzip();
        let mut plan = Plan::new(uuid::Uuid::new_v4().to_string(), new.terms, players, new.deal);
        plan.lobby = Some(new.lobby);
        plan.started_ms = now_ms();
        plan.tournament = new.tournament;
        plan.first_moves = new.first_moves;
        plan.own_names = new.own_names;
        let counted = (new.kind != MatchKind::Demo).then(|| self.metrics.active_matches.add());
        let run = Arc::clone(self).run(plan, new.kind, seats, results);
        self.shutdown.spawn(run.map(|()| drop(counted)))
    }

    /// Plays a match to its end. If that panics or fails, only this match is lost, and by nobody's fault.
    async fn run(
        self: Arc<Self>,
        plan: Plan,
        kind: MatchKind,
        seats: Vec<BoxFuture<'static, SeatIo>>,
        results: impl ResultSink,
    ) {
        // The span is entered only to log, as entering it at every wake-up costs as much as the rules do.
        let span = info_span!(parent: None, "match", id = plan.match_id, lobby = plan.lobby);
        info!(parent: &span, game = plan.terms.game, players = ?plan.names(), "match begins");
        let started = self.start_rules(plan.clone()).await;
        let mut seats = join_all(seats).await;
        let play = async { self.play(started?, kind, &mut seats, &results, &span).await };
        let played = AssertUnwindSafe(play).catch_unwind().await;
        let seats = Seat::all(seats.len()).zip(seats);
        match played.unwrap_or(Err(MatchError::Panicked)) {
            Ok(Conclusion::Kept(record)) => {
                for (seat, io) in seats {
                    io.release(Some(self.end_line(&plan, seat, record.end(seat))));
                }
            }
            Ok(Conclusion::Abandoned(end)) => {
                self.metrics.abandoned_matches.fetch_add(1, Relaxed);
                info!(parent: &span, "the match is void, because no agent is left");
                for (seat, io) in seats {
                    io.release(Some(self.end_line(&plan, seat, end.clone())));
                }
            }
            Ok(Conclusion::ServerStopping) => {
                info!(parent: &span, "the match is void, because the server is stopping");
                for (_, io) in seats {
                    io.release(None);
                }
            }
            Err(why) => {
                self.metrics.void_matches.fetch_add(1, Relaxed);
                error!(parent: &span, why = why.to_string(), "the match is void, because the server failed");
                results.failed().await;
                let apology = "the server failed, so this match is void; it is not your fault";
                for (seat, mut io) in seats {
                    io.send(Mistake::new(Code::Internal, apology).line(false));
                    let end = End::void(&plan.match_id, &plan.names());
                    io.release(Some(self.end_line(&plan, seat, end)));
                }
            }
        }
    }

    /// [`Plan::start_rules`], on a thread if it would block.
    async fn start_rules(&self, mut plan: Plan) -> Result<(Plan, Option<Session>), MatchError> {
        if self.games.get(&plan.terms.game).is_ok_and(|game| game.program.is_some()) {
            let games = self.games.clone();
            let start = move || plan.start_rules(&games).map(|rules| (plan, rules));
            return Ok(spawn_blocking(start).await.map_err(|_| MatchError::Panicked)??);
        }
        Ok((plan, None))
    }

    /// Plays the match, and has its record kept.
    async fn play(
        &self,
        (plan, rules): (Plan, Option<Session>),
        kind: MatchKind,
        seats: &mut [SeatIo],
        results: &impl ResultSink,
        span: &Span,
    ) -> Result<Conclusion, MatchError> {
        let feed = self.feeds.open(&plan);
        let mut driver = MatchDriver::new(
            &self.games,
            (plan.clone(), rules),
            kind,
            seats,
            &feed,
            self.metrics.latency.recorder(),
            span,
        )?;
        let ending = tokio::select! {
            biased;
            () = self.shutdown.stopping.cancelled() => return Ok(Conclusion::ServerStopping),
            ending = driver.play() => ending?,
        };
        let Ending::Finished(record) = ending else {
            return Ok(Conclusion::Abandoned(abandoned_end(&plan, &feed.published())));
        };
        // The store may take long, so the seats are served meanwhile. Nothing there can undo the result.
        let serve_seats = AssertUnwindSafe(driver.play()).catch_unwind().then(|_| pending());
        let is_kept = tokio::select! {
            biased;
            never = serve_seats => never,
            is_kept = self.report(&record, results).instrument(span.clone()) => is_kept,
        };
        if is_kept {
            feed.publish([public_end(&record)]);
        }
        Ok(if is_kept { Conclusion::Kept(record) } else { Conclusion::ServerStopping })
    }

    /// Counts, logs and hands over a match's result. Returns whether it stands.
    async fn report(&self, record: &Record, results: &impl ResultSink) -> bool {
        self.metrics.count_finished(record);
        for result in &record.results {
            match result.fault {
                // The tournament may have become anonymous, and the details may quote the agent.
                Some(fault) if record.tournament.is_some() => {
                    info!(seat = %result.seat, %fault, "fault")
                }
                Some(_) => info!(%result, "fault"),
                None => {}
            }
        }
        let winners: Vec<usize> = record.winners.iter().map(|seat| seat.index()).collect();
        info!(?winners, "match ends");
        results.finished(record).await
    }

    /// A seat's `end`, with the link to the replay, and with the names that this seat may know.
    fn end_line(&self, plan: &Plan, seat: Seat, mut end: End) -> Line {
        let url = self.web_url.get().filter(|_| !end.void);
        end.replay = url.map(|url| format!("{url}/matches/{}", plan.match_id));
        if plan.own_names.is_some() {
            for (result, name) in end.results.iter_mut().zip(plan.names_for(seat)) {
                result.name = name;
            }
        }
        ServerMessage::End(end).line()
    }
}

/// The `end` that spectators see.
fn public_end(record: &Record) -> Line {
    #[derive(Serialize)]
    #[serde(tag = "type", rename = "end")]
    struct PublicEnd<'a> {
        r#match: &'a str,
        winners: &'a [Seat],
        results: &'a [SeatResult],
    }
    let Record { match_id, winners, results, .. } = record;
    let end = PublicEnd { r#match: match_id, winners, results };
    serde_json::to_string(&end).expect("results have only string keys").into()
}

/// The `end` of an abandoned match with these public lines. It is void, as nobody has won. But it
/// still tells the agents, which are all out, that they lost, and by which fault.
fn abandoned_end(plan: &Plan, public_lines: &[Line]) -> End {
    #[derive(Deserialize)]
    #[serde(tag = "kind", rename_all = "snake_case")]
    enum Event {
        Out { seat: Seat, reason: Fault },
    }
    let outs: Vec<Event> =
        public_lines.iter().filter_map(|line| serde_json::from_str(line).ok()).collect();
    let mut end = End::void(&plan.match_id, &plan.names());
    end.outcome = Outcome::Lose;
    let still_in = end.results.len().saturating_sub(outs.len());
    for Event::Out { seat, reason } in outs {
        let result = &mut end.results[seat.index()];
        result.rank = still_in + 1;
        // A reason that is the game's own is read as `Other`.
        result.fault = Some(reason).filter(|&reason| reason != Fault::Other);
        result.detail = result.fault.map(|_| "the match ended with no agent left".to_owned());
    }
    end
}
