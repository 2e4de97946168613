//! `/api`: what the pages show, as JSON.

use axum::Json;
use axum::extract::{Path, Query};
use axum::response::IntoResponse;
use serde::Deserialize;
use serde_json::{Value, json};

use super::sign_in::{PRIVATE, Visitor};
use super::site::SiteState;
use super::standings::Summary;
use crate::store::{Filter, Listing};
use crate::tournaments::ApiError;

/// The cross table has this many of the best entrants.
const CROSS_TABLE_SIZE: usize = 40;

type Answer = Result<Json<Value>, ApiError>;

/// The query that picks one page of a list that is in memory.
#[derive(Clone, Copy, Deserialize)]
pub(super) struct Window {
    #[serde(default)]
    offset: usize,
    limit: Option<usize>,
}

impl Window {
    /// The items on the page, and the `offset` of the next page if there is one.
    fn of<T>(self, all: &[T]) -> (&[T], Option<usize>) {
        let from = self.offset.min(all.len());
        let to = all.len().min(from + self.limit.unwrap_or(50).clamp(1, 200));
        (&all[from..to], (to < all.len()).then_some(to))
    }
}

#[derive(Deserialize)]
pub(super) struct PlayerQuery {
    pub(super) name: String,
    pub(super) before: Option<i64>,
}

pub(super) fn not_live() -> ApiError {
    ApiError::NotFound("no running match has that id".to_owned())
}

pub(super) async fn live(site: SiteState, Query(window): Query<Window>) -> Json<Value> {
    let live = site.live().await;
    let (page, next) = window.of(&live);
    let matches = page.iter().map(|info| {
        json!({
            "match": info.match_id,
            "lobby": site.public_name(&info.lobby),
            "game": info.game,
            "players": info.players,
            "started_ms": info.started_ms,
        })
    });
    Json(json!({"matches": matches.collect::<Vec<_>>(), "next": next}))
}

pub(super) async fn lines(
    site: SiteState,
    Path(id): Path<String>,
    Query(window): Query<Window>,
) -> Answer {
    let feed = site.public_feed(&id).await?.ok_or_else(not_live)?;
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
    site: SiteState,
    Query(filter): Query<Filter>,
) -> Result<Json<Listing>, ApiError> {
    site.list(filter).await.map(Json)
}

pub(super) async fn record(
    site: SiteState,
    Path(id): Path<String>,
    visitor: Visitor,
) -> Result<impl IntoResponse, ApiError> {
    let found = site.record_for(&id, &visitor).await?;
    let (record, student) =
        found.ok_or_else(|| ApiError::NotFound("no finished match has that id".to_owned()))?;
    Ok((student.map(|_| PRIVATE), Json(record)))
}

pub(super) async fn player(
    site: SiteState,
    Query(PlayerQuery { name, .. }): Query<PlayerQuery>,
) -> Answer {
    Ok(Json(json!(site.player_stats(&name).await?)))
}

pub(super) async fn ladder(
    site: SiteState,
    Path(name): Path<String>,
    Query(window): Query<Window>,
) -> Answer {
    let rows = site.tournaments.view(&name).await?.public_ladder()?;
    let (page, next) = window.of(&rows);
    Ok(Json(json!({"ladder": page, "next": next})))
}

pub(super) async fn tournament(
    site: SiteState,
    Path(name): Path<String>,
    Query(window): Query<Window>,
) -> Answer {
    let summary = site.summary(&name).await?;
    let Summary { progress, standings } = &summary;
    let (page, next) = window.of(&standings.rows);
    let cross = standings
        .cross
        .iter()
        .take(CROSS_TABLE_SIZE)
        .map(|row| &row[..row.len().min(CROSS_TABLE_SIZE)]);
    let rows = page.iter().map(|row| {
        let mut json = json!(row);
        json["connected"] = summary.is_connected(row).into();
        json
    });
    Ok(Json(json!({
        "name": name,
        "state": progress.state,
        "phase": progress.phase,
        "phases": progress.phases,
        "played": progress.played,
        "scheduled": progress.scheduled,
        "standings": rows.collect::<Vec<_>>(),
        "next": next,
        "cross": cross.collect::<Vec<_>>(),
        "knockouts": standings.knockouts,
    })))
}
