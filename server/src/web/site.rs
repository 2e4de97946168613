//! What every page and API reads from, and the rules for what the public may see of it.

use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use axum::http::header::HOST;
use axum::http::uri::Authority;
use axum::http::{HeaderMap, Uri};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::sleep;
use turnstone_agents::Catalog;
use turnstone_games::Games;
use turnstone_protocol::names::BOT_PREFIX;
use turnstone_protocol::{Record, Step};
use turnstone_tournament::{TournamentConfig, hash_token};

use super::auth::{GuessLimiter, Visitor};
use super::html::standings::StandingsCache;
use super::public::files::Downloads;
use super::public::live::Spectators;
use crate::config::Config;
use crate::lobby::Lobbies;
use crate::matches::{Feed, Feeds, LiveMatchInfo};
use crate::net::ConnectionLimiter;
use crate::runtime::LowPriorityPool;
use crate::services::Services;
use crate::session::SessionContext;
use crate::store::{Filter, Listing, PlayerStats};
use crate::tournaments::{Admin, ApiError, Student};
use crate::workers::WorkerPool;

/// Once an address has used up its wrong guesses, each new token from it waits this long for its answer.
const PENALTY: Duration = Duration::from_secs(1);

pub(crate) struct Site {
    pub(super) config: Arc<Config>,
    pub(crate) services: Services,
    pub(super) games: Games,
    pub(crate) sessions: Arc<SessionContext>,
    pub(super) lobbies: Arc<Lobbies>,
    pub(super) feeds: Arc<Feeds>,
    pub(super) workers: Arc<WorkerPool>,
    pub(super) tournaments: Admin,
    /// Limits the connections to the web port.
    pub(crate) limiter: ConnectionLimiter,
    /// The number of the web port, for a client that has come to the agents' port by mistake.
    pub(crate) web_port: OnceLock<u16>,
    /// Draws replays, and fits ratings.
    pub(super) page_pool: LowPriorityPool,
    /// Reads and writes an instructor's files, which can take minutes.
    pub(super) file_pool: LowPriorityPool,
    token_guesses: Mutex<GuessLimiter>,
    /// A catalog for each list of `tools` that a tournament names.
    catalogs: Mutex<HashMap<Vec<String>, Arc<Catalog>>>,
    pub(super) standings: StandingsCache,
    pub(super) spectators: Spectators,
    pub(super) downloads: Arc<Downloads>,
}

impl Site {
    pub(crate) fn new(
        services: Services,
        sessions: &Arc<SessionContext>,
        lobbies: &Arc<Lobbies>,
        feeds: Arc<Feeds>,
        workers: &Arc<WorkerPool>,
        tournaments: &Admin,
    ) -> Self {
        let connections = sessions.config.caps.web_connections;
        Self {
            config: sessions.config.clone(),
            games: services.catalog.games().clone(),
            sessions: sessions.clone(),
            lobbies: lobbies.clone(),
            feeds,
            workers: workers.clone(),
            tournaments: tournaments.clone(),
            limiter: ConnectionLimiter::new(connections, &sessions.shutdown.stopping),
            web_port: OnceLock::new(),
            page_pool: LowPriorityPool::new("pages", 2, services.simulation.is_some()),
            file_pool: LowPriorityPool::new("files", 2, services.simulation.is_some()),
            token_guesses: GuessLimiter::new("tokens").into(),
            catalogs: Mutex::default(),
            standings: StandingsCache::default(),
            spectators: Spectators::new(connections),
            downloads: Downloads::new(services.program.clone(), services.downloads.clone()),
            services,
        }
    }

    /// The catalog with which to review a tournament's matches. Its Python games run with that
    /// tournament's `tools`, even if another tournament has the same rules file.
    pub(super) fn catalog_for(&self, config: &TournamentConfig) -> Result<Arc<Catalog>, ApiError> {
        let shared = &self.services.catalog;
        let Some(tools) = config.tools() else { return Ok(Arc::clone(shared)) };
        let mut catalogs = self.catalogs.lock();
        let own = catalogs.entry(tools.clone()).or_insert_with(|| Arc::new(shared.separate()));
        config.provide_games(own.games()).map_err(ApiError::unavailable)?;
        Ok(Arc::clone(own))
    }

    pub(super) fn manual_file(&self, path: &str) -> Option<&'static [u8]> {
        self.services.manual.iter().find(|(name, _)| *name == path).map(|(_, content)| *content)
    }

    /// A game's title. The store may also hold matches of a game that this program lacks, which go by its name.
    pub(super) fn game_title<'a>(&self, game: &'a str) -> &'a str {
        self.games.get(game).map_or(game, |game| game.title)
    }

    /// A lobby's name, unless it is a practice table, whose name is not made public.
    pub(super) fn public_name(&self, lobby: &str) -> Option<String> {
        let is_listed =
            self.config.lobby_names().any(|name| name == lobby) || self.is_tournament(lobby);
        is_listed.then(|| lobby.to_owned())
    }

    /// Whether browsers reach the server by https, its own or a proxy's.
    pub(super) fn is_https(&self) -> bool {
        let has_tls = self.services.tls.is_some();
        self.config.public_url.as_ref().map_or(has_tls, |url| url.starts_with("https://"))
    }

    /// Where the pages are, for a client that has not said by which name it knows this machine.
    pub(crate) fn directions(&self) -> String {
        let scheme = if self.is_https() { "https" } else { "http" };
        match (&self.config.public_url, self.web_port.get()) {
            (Some(url), _) => url.clone(),
            (None, Some(port)) => format!("{scheme}:// and the same host, with the port {port}"),
            (None, None) => "the address of the server's pages".to_owned(),
        }
    }

    /// The host and port by which the sender of these headers knows the web port.
    pub(super) fn authority(&self, headers: &HeaderMap) -> Authority {
        let public = || self.config.public_url.as_ref()?.parse::<Uri>().ok()?.authority().cloned();
        let visited = || headers.get(HOST)?.to_str().ok()?.parse().ok();
        public().or_else(visited).unwrap_or_else(|| Authority::from_static("localhost"))
    }

    pub(super) fn is_tournament(&self, lobby: &str) -> bool {
        self.tournaments.names().iter().any(|name| name == lobby)
    }

    /// A finished match's record, unless it is for the staff alone as yet.
    pub(super) async fn public_record(&self, match_id: &str) -> Result<Option<Record>, ApiError> {
        let Some(json) = self.services.store.record_json(match_id).await? else { return Ok(None) };
        let record = self.page_pool.run(move || Record::parse(&json)).await?.map_err(|_| {
            // The parser's own words may quote a record that is not public.
            ApiError::unavailable("this match's record is damaged, or is from a newer release")
        })?;
        self.tournaments.check_is_public(&record).await?;
        Ok(Some(record))
    }

    /// [`Site::public_record`] as this visitor may see it, and the student that the visitor is.
    /// In an anonymous tournament a move's `text` is for its author alone, as it may name the author.
    pub(super) async fn record_for(
        &self,
        match_id: &str,
        visitor: &Visitor,
    ) -> Result<Option<(Record, Option<Student>)>, ApiError> {
        let Some(mut record) = self.public_record(match_id).await? else { return Ok(None) };
        let (Some(_), Some(name)) = (&record.tournament, &record.lobby) else {
            return Ok(Some((record, None)));
        };
        let student = self.student(name, visitor).await.ok();
        if self.tournaments.view(name).await?.tournament.config.is_anonymous() {
            let own_alias = student.as_ref().map(|student| student.report.alias.as_str());
            remove_others_texts(&mut record, own_alias);
        }
        Ok(Some((record, student)))
    }

    /// The running matches, less those whose results are for a show.
    pub(super) async fn live(&self) -> Vec<Arc<LiveMatchInfo>> {
        let mut live = self.feeds.live();
        let held = self.tournaments.exclusions().await.held;
        live.retain(|info| !held.contains_key(&info.lobby));
        live
    }

    /// A running match's feed, unless its result is for a show.
    pub(super) async fn public_feed(&self, match_id: &str) -> Result<Option<Feed>, ApiError> {
        let Some(feed) = self.feeds.get(match_id) else { return Ok(None) };
        match self.tournaments.visibility(&feed.info.lobby).await.hold {
            Some(_) => Err(ApiError::held_for_show()),
            None => Ok(Some(feed)),
        }
    }

    /// The address of one of the site's paths, for the sender of these headers.
    pub(super) fn url(&self, headers: &HeaderMap, path: &str) -> String {
        let scheme = if self.is_https() { "https" } else { "http" };
        format!("{scheme}://{}{path}", self.authority(headers))
    }

    /// A name's results, in the matches that count.
    pub(super) async fn player_stats(&self, name: &str) -> Result<PlayerStats, ApiError> {
        Ok(self.services.store.player_stats(name, &self.tournaments.exclusions().await).await?)
    }

    /// A page of finished matches, without the names of practice tables.
    pub(super) async fn list(&self, filter: Filter) -> Result<Listing, ApiError> {
        let mut listing =
            self.services.store.list(filter, &self.tournaments.exclusions().await).await?;
        for listed in &mut listing.matches {
            listed.lobby = listed.lobby.take().and_then(|lobby| self.public_name(&lobby));
        }
        Ok(listing)
    }

    /// The student whose token came with the request.
    pub(super) async fn student(
        &self,
        tournament: &str,
        visitor: &Visitor,
    ) -> Result<Student, ApiError> {
        match visitor.token(tournament).filter(|_| visitor.route.accepts_secrets(&self.config)) {
            Some(token) => self.check_token(tournament, visitor, &token).await,
            None => Err(ApiError::NotSignedIn(
                "sign in, or give your token as `Authorization: Bearer TOKEN`".to_owned(),
            )),
        }
    }

    /// A right token is never refused, or a classmate at the same address could keep a student from submitting.
    /// Past the limit it waits as long as a wrong one, so a guesser gains nothing by hanging up.
    pub(super) async fn check_token(
        &self,
        tournament: &str,
        visitor: &Visitor,
        token: &str,
    ) -> Result<Student, ApiError> {
        let student = self.tournaments.student(tournament, &hash_token(token)).await?;
        let verdict = self.token_guesses.lock().judge(visitor.address, token, student.is_some());
        if let Err(refusal) = verdict {
            sleep(PENALTY).await;
            return student.ok_or(refusal);
        }
        let why = format!(
            "that is not a token for {tournament}; copy your token again, or ask your instructor for a new one"
        );
        student.ok_or(ApiError::NotSignedIn(why))
    }

    /// The figures of `/api/status`.
    pub(crate) fn metrics(&self) -> Value {
        let metrics = &self.sessions.metrics;
        json!({
            "connections": {
                "agents": metrics.connections.get(),
                "greeting": self.sessions.limiter.len(),
                "web": self.limiter.len(),
                "refused": metrics.refused.load(Relaxed),
            },
            "sessions": self.sessions.registry.len(),
            "members": self.lobbies.member_count(),
            "practice_tables": self.lobbies.practice_table_count(),
            "bots": metrics.bots.get(),
            "matches": {
                "running": self.feeds.len(),
                "finished": metrics.finished_matches.load(Relaxed),
                "void": metrics.void_matches.load(Relaxed),
                "abandoned": metrics.abandoned_matches.load(Relaxed),
            },
            "faults": metrics.faults(),
            "turn_latency_ms": metrics.latency.summary(),
        })
    }
}

fn remove_others_texts(record: &mut Record, own_alias: Option<&str>) {
    for step in &mut record.steps {
        let Step::Move { seat, info: Some(info), .. } = step else { continue };
        let author = record.players[seat.index()].as_str();
        if own_alias != Some(author) && !author.starts_with(BOT_PREFIX) {
            info.text = None;
        }
    }
}
