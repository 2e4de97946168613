//! Matches: their pages, records and lists, each player's results, and reviews.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use axum::extract::{DefaultBodyLimit, Query};
use axum::http::StatusCode;
use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::{Extension, Json, Router};
use maud::{Markup, html};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use turnstone_agents::Catalog;
use turnstone_games::picture::Canvas;
use turnstone_games::program::picture_of;
use turnstone_protocol::work::cause_of;
use turnstone_protocol::{Record, RecordError, Seat};

use crate::runtime::LowPriorityPool;
use crate::store::{Filter, Listing, Only};
use crate::tournaments::ApiError;
use crate::web::auth::{PRIVATE, Visitor};
use crate::web::html::viewer::{
    Replay, ReplayKind, chances_json, final_position, live_viewer, remarks_html, replay_viewer,
};
use crate::web::html::{
    Page, asset_text, encoded, finished_list, ladder_versions, layout, own_path, tournament_path,
};
use crate::web::site::Site;
use crate::web::{Answer, IMAGE_POLICY, Name, Reply, Routes, SiteState};

const MOST_WAITING: usize = 16;
const MOST_KEPT: usize = 128;
const PICTURE_BYTES: usize = 512 << 10;
/// How long a review takes for each move, and at most in all.
const REVIEW_MOVE: Duration = Duration::from_millis(200);
const REVIEW_IN_ALL: Duration = Duration::from_secs(10);

pub(super) fn routes() -> Routes {
    // A review has a thread even in a simulation, since it is timed by the real clock.
    let reviews = Reviews { pool: LowPriorityPool::new("review", 1, false), asked: Arc::default() };
    Router::new()
        .route("/api/matches/{id}/chances", post(chances))
        .route("/api/matches/{id}/review", post(review))
        .route_layer(Extension(reviews))
        .route("/matches/{id}", get(match_page))
        .route("/matches/{id}/board.svg", get(thumbnail))
        .route("/api/picture", post(picture).layer(DefaultBodyLimit::max(PICTURE_BYTES)))
        .route("/player", get(player_page))
        .route("/api/matches", get(matches))
        .route("/api/matches/{id}", get(record))
        .route("/api/player", get(player))
}

/// A match's page: live while it runs, and then its replay.
async fn match_page(site: SiteState, id: Name, visitor: Visitor) -> Page {
    // A match is stored before it leaves the feeds, so asking in this order always finds it.
    let feed = site.public_feed(&id).await;
    if let Some((mut record, student)) = site.record_for(&id, &visitor).await? {
        let tournament = record.lobby.clone().filter(|_| record.tournament.is_some());
        let versions = match &tournament {
            Some(name) => ladder_versions(&site.tournaments.view(name).await?.tournament, &id),
            None => Vec::new(),
        };
        let is_void = match &tournament {
            Some(name) => site.tournaments.visibility(name).await.voided.contains(&*id),
            None => false,
        };
        let kind = if is_void { ReplayKind::Void } else { ReplayKind::Online };
        let games = site.games.clone();
        let own_log = match &student {
            Some(student) => student.log_of(&record).await?,
            None => None,
        };
        let draw = move || {
            let own_seat = own_log.map(|(seat, log)| {
                record.add_stderr(seat, log.parts);
                (seat, log.verdict.map(|verdict| cause_of(&verdict).to_owned()))
            });
            let replay = Replay { own_seat, versions, ..Replay::of(&games, &record)? };
            Ok::<_, RecordError>((replay_viewer(&record, &replay, kind), record))
        };
        let drawn = site.page_pool.run(draw).await?;
        let (viewer, record) = drawn.map_err(ApiError::unavailable)?;
        let body = html! {
            div.heading {
                (heading(&site, &record.game, record.lobby.as_deref().unwrap_or_default()))
                a.button href={ "/api/matches/" (*id) } download={ (*id) ".json" } { "Download the record" }
            }
            @if is_void { p.detail role="note" { "This match is void. It was removed from its tournament, and does not count for anyone." } }
            (viewer)
            @if let Some(tournament) = &tournament {
                p.quiet {
                    a href=(own_path(tournament)) { @if student.is_none() { "Sign in" } @else if record.hosted.is_some() { "Your submissions" } @else { "Your page" } }
                    @if record.hosted.is_some() { ". In your own matches, the move list also shows what your program wrote to standard error. Other students cannot see it." }
                    @else { ". In an anonymous tournament, other students cannot see the notes that your agent sent with its moves." }
                }
            }
        };
        let page = layout(&record.players.join(" – "), "match.js", &body);
        return Ok((student.map(|_| PRIVATE), page).into_response());
    }
    let why = "there is no such match, or its record was old and has been removed to make room";
    let unknown = || ApiError::NotFound(why.to_owned());
    let feed = feed?.ok_or_else(unknown)?;
    let board = site.spectators.empty_board(&site.games, &feed).await.ok_or_else(unknown)?;
    let info = &feed.info;
    let game = site.games.get(&info.game).map_err(ApiError::unavailable)?;
    let body = html! { div.heading { (heading(&site, &info.game, &info.lobby)) span.badge.live { "Live" } } (live_viewer(game, info, &board)) };
    Ok(layout(&info.players.join(" – "), "match.js", &body))
}

fn heading(site: &Site, game: &str, lobby: &str) -> Markup {
    html! {
        h1 {
            (site.game_title(game)) " "
            small {
                @if site.is_tournament(lobby) { a href=(tournament_path(lobby)) { bdi { (lobby) } } }
                @else { bdi { (site.public_name(lobby).as_deref().unwrap_or("practice")) } }
            }
        }
    }
}

/// The last position, for lists. A match that cannot be shown gets the site's icon, so that a list has no broken image.
async fn thumbnail(site: SiteState, id: Name) -> Reply {
    let record = site.public_record(&id).await.ok().flatten();
    let games = site.games.clone();
    let (svg, caching) = match site.page_pool.run(move || final_position(&games, &record?)).await? {
        Some(svg) => (svg, "private, max-age=86400"),
        None => (asset_text("icon.svg"), "private, max-age=30"),
    };
    let headers = [
        (CONTENT_TYPE, "image/svg+xml"),
        (CACHE_CONTROL, caching),
        (CONTENT_SECURITY_POLICY, IMAGE_POLICY),
    ];
    Ok((headers, svg).into_response())
}

/// Draws the picture that only a `turn` has, for the person whose turn it is.
async fn picture(site: SiteState, Json(data): Json<Value>) -> Reply {
    let draw = move || picture_of(&data).map(|picture| Canvas::new(&picture));
    Ok(
        match site
            .page_pool
            .run(move || draw().map(|canvas| (canvas.whole(), canvas.view_box())))
            .await?
        {
            Ok((svg, view_box)) => Json(json!({"svg": svg, "view_box": view_box})).into_response(),
            Err(why) => (StatusCode::BAD_REQUEST, why.to_string()).into_response(),
        },
    )
}

async fn matches(site: SiteState, Query(filter): Query<Filter>) -> Answer<Listing> {
    site.list(filter).await.map(Json)
}

async fn record(site: SiteState, id: Name, visitor: Visitor) -> Reply {
    let found = site.record_for(&id, &visitor).await?;
    let (record, student) =
        found.ok_or_else(|| ApiError::NotFound("no finished match has that id".to_owned()))?;
    Ok((student.map(|_| PRIVATE), Json(record)).into_response())
}

#[derive(Deserialize)]
struct PlayerQuery {
    name: String,
    before: Option<i64>,
}

async fn player(site: SiteState, query: Query<PlayerQuery>) -> Answer<Value> {
    Ok(Json(json!(site.player_stats(&query.name).await?)))
}

/// A player's page. It begins with what went wrong, since that is what a student comes for.
async fn player_page(
    site: SiteState,
    Query(PlayerQuery { name, before }): Query<PlayerQuery>,
) -> Page {
    let list = |only, limit, before| {
        site.list(Filter { player: Some(name.clone()), only, before, ..Filter::latest(limit) })
    };
    let stats = site.player_stats(&name).await?;
    let faults = list(Some(Only::Faults), 10, None).await?;
    let losses = list(Some(Only::Losses), 10, None).await?;
    let all = list(None, 30, before).await?;
    let body = html! {
        h1 { bdi { (name) } }
        dl #career.figures data-refresh {
            div { dt { "Matches" } dd { (stats.played) } }
            div { dt { "Mean score" } dd { (format!("{:.0}%", 100.0 * stats.score / f64::from(stats.played.max(1)))) } }
            div { dt { "Won" } dd { (stats.wins) } }
            div { dt { "Shared wins" } dd { (stats.played - stats.wins - stats.losses) } }
            div { dt { "Lost" } dd { (stats.losses) } }
            div { dt { "Lost by a fault" } dd { (stats.faults) } }
        }
        @if before.is_none() {
            section #faults.card data-refresh { h2 { "Latest faults" } (finished_list(&site, &faults.matches, Some(&name)).await) }
            section #losses.card data-refresh { h2 { "Latest losses" } (finished_list(&site, &losses.matches, Some(&name)).await) }
        }
        section #all.card data-refresh {
            h2 { "All matches" }
            (finished_list(&site, &all.matches, Some(&name)).await)
            @if let Some(next) = all.next { p { a rel="next" href={ "/player?name=" (encoded(&name)) "&before=" (next) } { "Older matches" } } }
        }
    };
    Ok(layout(&name, "page.js", &body))
}

#[derive(Deserialize)]
struct ReviewQuery {
    seat: Seat,
}

async fn review(
    site: SiteState,
    reviews: Extension<Reviews>,
    id: Name,
    query: Query<ReviewQuery>,
) -> Reply {
    reviews.answer(&site, &id, Some(query.seat)).await
}

async fn chances(site: SiteState, reviews: Extension<Reviews>, id: Name) -> Reply {
    reviews.answer(&site, &id, None).await
}

/// A short queue of reviews, which one thread works through, and the latest that it has made.
#[derive(Clone)]
struct Reviews {
    pool: LowPriorityPool,
    /// Newest first.
    asked: Arc<Mutex<VecDeque<Review>>>,
}

struct Review {
    match_id: String,
    /// With no seat, it is of every seat's chances.
    seat: Option<Seat>,
    /// A review names the players, so it is made again once their names have been hidden.
    players: Vec<String>,
    /// Set once the review has been made.
    json: Arc<OnceLock<Result<String, ApiError>>>,
}

impl Reviews {
    /// Answers 202 until the review is there, so a client just asks again.
    async fn answer(&self, site: &Site, id: &str, seat: Option<Seat>) -> Reply {
        let has_seat =
            |record: &Record| seat.is_none_or(|seat| seat.index() < record.players.len());
        let Some(record) = site.public_record(id).await?.filter(has_seat) else {
            return Err(ApiError::NotFound("no finished match has that id and seat".to_owned()));
        };
        let catalog = match record.lobby.as_ref().filter(|_| record.tournament.is_some()) {
            Some(name) => {
                site.catalog_for(&site.tournaments.view(name).await?.tournament.config)?
            }
            None => Arc::clone(&site.services.catalog),
        };
        let mut asked = self.asked.lock();
        let is_same =
            |old: &Review| old.match_id == id && old.seat == seat && old.players == record.players;
        let is_waiting = |review: &&Review| review.json.get().is_none();
        let place = asked.iter().position(is_same);
        if place.is_none() {
            if asked.iter().filter(is_waiting).count() >= MOST_WAITING {
                let why = "too many reviews are waiting; try again in a minute".to_owned();
                return Err(ApiError::TooMany(why, Duration::from_secs(60)));
            }
            asked.truncate(MOST_KEPT + MOST_WAITING - 1);
            asked.push_front(self.begin(catalog, record, seat));
        }
        let place = place.unwrap_or(0);
        let Some(json) = asked[place].json.get() else {
            let ahead = asked.range(place + 1..).filter(is_waiting).count();
            return Ok((StatusCode::ACCEPTED, Json(json!({"ahead": ahead}))).into_response());
        };
        Ok(([(CONTENT_TYPE, "application/json")], json.clone()?).into_response())
    }

    fn begin(&self, catalog: Arc<Catalog>, record: Record, seat: Option<Seat>) -> Review {
        let (match_id, players) = (record.match_id.clone(), record.players.clone());
        let review = Review { match_id, seat, players, json: Arc::default() };
        let (pool, json) = (self.pool.clone(), Arc::clone(&review.json));
        tokio::spawn(async move {
            let made = pool.run(move || review_json(&catalog, &record, seat)).await;
            json.get_or_init(|| made.unwrap_or_else(|why| Err(why.into())));
        });
        review
    }
}

/// In a seat's review, each move also has the `html` that a replay's page shows for it.
fn review_json(catalog: &Catalog, record: &Record, seat: Option<Seat>) -> Result<String, ApiError> {
    let Some(seat) = seat else { return Ok(chances_json(catalog, record).to_string()) };
    let review =
        catalog.review(record, seat, REVIEW_MOVE, REVIEW_IN_ALL).map_err(ApiError::unavailable)?;
    let mut json = json!(review);
    for (index, html) in (0..).zip(remarks_html(catalog.games(), record, &review.moves)) {
        json["moves"][index]["html"] = html.0.into();
    }
    Ok(json.to_string())
}
