//! `/api`: what the pages show, as JSON.

use axum::Json;
use axum::extract::{Path, Query};
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Shared, Site};
use crate::ApiError;
use crate::store::{Filter, Listing};

type Answer = Result<Json<Value>, ApiError>;

/// A page of a list that is in memory.
#[derive(Clone, Copy, Deserialize)]
pub(super) struct Window {
    #[serde(default)]
    offset: usize,
    limit: Option<usize>,
}

impl Window {
    /// The page, and the `offset` of the next.
    fn of<T>(self, all: &[T]) -> (&[T], Option<usize>) {
        let from = self.offset.min(all.len());
        let to = all.len().min(from + self.limit.unwrap_or(50).clamp(1, 200));
        (&all[from..to], (to < all.len()).then_some(to))
    }
}

#[derive(Deserialize)]
pub(super) struct Named {
    pub(super) name: String,
    pub(super) before: Option<i64>,
}

pub(super) fn not_live() -> ApiError {
    ApiError::NotFound("no running match has that id".to_owned())
}

impl Site {
    pub(super) async fn list(&self, filter: Filter) -> Result<Listing, ApiError> {
        let mut listing = self.hub.services.store.list(filter).await?;
        listing
            .matches
            .iter_mut()
            .for_each(|one| one.lobby = one.lobby.take().and_then(|lobby| self.listed(&lobby)));
        Ok(listing)
    }
}

pub(super) async fn status(site: Shared) -> Json<Value> {
    let mut status = site.hub.metrics();
    status["version"] = env!("CARGO_PKG_VERSION").into();
    status["lobbies"] = json!(site.hub.lobbies());
    status["tournaments"] = json!(site.hub.tournaments.names());
    Json(status)
}

pub(super) async fn live(site: Shared, Query(window): Query<Window>) -> Json<Value> {
    let live = site.hub.feeds.live();
    let (page, next) = window.of(&live);
    let matches = page.iter().map(|info| {
        json!({"match": info.match_id, "lobby": site.listed(&info.lobby), "game": info.game, "players": info.players, "started_ms": info.started_ms})
    });
    Json(json!({"matches": matches.collect::<Vec<_>>(), "next": next}))
}

pub(super) async fn lines(
    site: Shared,
    Path(id): Path<String>,
    Query(window): Query<Window>,
) -> Answer {
    let feed = site.hub.feeds.get(&id).ok_or_else(not_live)?;
    let (page, next) = {
        let lines = feed.lines.borrow();
        let (page, next) = window.of(&lines.all);
        (page.to_vec(), next)
    };
    let lines: Vec<Value> =
        page.iter().filter_map(|line| serde_json::from_str(line).ok()).collect();
    Ok(Json(json!({"lines": lines, "next": next})))
}

pub(super) async fn matches(
    site: Shared,
    Query(filter): Query<Filter>,
) -> Result<Json<Listing>, ApiError> {
    site.list(filter).await.map(Json)
}

pub(super) async fn record(
    site: Shared,
    Path(id): Path<String>,
) -> Result<impl IntoResponse, ApiError> {
    let record = site.hub.services.store.record_json(&id).await?;
    let record =
        record.ok_or_else(|| ApiError::NotFound("no finished match has that id".to_owned()))?;
    Ok(([(CONTENT_TYPE, "application/json")], record))
}

pub(super) async fn player(site: Shared, Query(Named { name, .. }): Query<Named>) -> Answer {
    Ok(Json(json!(site.hub.services.store.player_stats(&name).await?)))
}

pub(super) async fn tournament(
    site: Shared,
    Path(name): Path<String>,
    Query(window): Query<Window>,
) -> Answer {
    let summary = site.summary(&name).await?;
    let (page, next) = window.of(&summary.table.lines);
    let standings = page.iter().map(|line| {
        let mut row = json!(line);
        row["connected"] = summary.is_connected(line).into();
        row
    });
    let (progress, table) = (&summary.progress, &summary.table);
    Ok(Json(json!({
        "name": name, "state": progress.state, "phase": progress.phase, "phases": progress.phases,
        "played": progress.played, "scheduled": progress.scheduled,
        "standings": standings.collect::<Vec<_>>(), "next": next, "cross": table.cross, "knockouts": table.knockouts,
    })))
}
