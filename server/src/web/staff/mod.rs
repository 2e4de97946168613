//! The routes that need the token of the admin or of an assistant. This file has the API behind `turnstone tournament` and the console.

mod assistants;
mod console;
mod files;
mod manual_scores;
mod new_assignment;
mod on_demand;
mod settings;
mod show;
mod student;
mod tournament;

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, Query};
use axum::http::header::CONTENT_TYPE;
use axum::middleware::{from_fn, from_fn_with_state, map_response};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Json, Router};
use serde::{Deserialize, Serialize};
use turnstone_tournament::{
    ActionRequest, ActionResult, Export, Grades, LadderRow, Person, Progress, StaffMember,
    Submission, TournamentConfig, tokens_csv,
};

use super::auth::{Auth, PRIVATE, require_token};
use super::site::Site;
use super::{Answer, Name, Reply, Routes, SiteState};

/// The largest submission, with room for a zip's own lists.
const ZIP_BYTES: usize = turnstone_course::Limits::SUBMISSION.bytes as usize + (2 << 20);

/// The console and the show are empty pages, whose scripts fetch all else with the admin token.
pub(super) fn frames() -> Routes {
    Router::new().route("/console", get(console::frame)).route("/show", get(show::frame))
}

/// The argument by which a handler learns whose token came with the request.
type Member = Extension<StaffMember>;

/// The routes under `/admin`. An assistant reaches only those that `assistants.rs` lists.
pub(super) fn api(site: &Site) -> Routes {
    let auth = Auth::new("admin tokens", site.services.admin_token.as_deref());
    Router::new()
        .route("/admin/tournaments", get(list).post(create))
        .route("/admin/tournaments/{name}", get(status).post(act))
        .route("/admin/tournaments/{name}/export", get(export))
        .route("/admin/tournaments/{name}/records", get(records))
        .route("/admin/tournaments/{name}/grades", get(grades))
        .route("/admin/tournaments/{name}/submissions", get(submissions))
        .route("/admin/tournaments/{name}/logs", get(logs))
        .route("/admin/tournaments/{name}/ladder", get(ladder))
        .route("/admin/tournaments/{name}/on-demand", get(on_demand::usage))
        .route("/admin/tournaments/{name}/hand-in", get(version_zip))
        .layer(DefaultBodyLimit::max(site.config.caps.body_kb << 10))
        .route(
            "/admin/tournaments/{name}/files",
            get(stored_zip).post(store_files).layer(DefaultBodyLimit::max(ZIP_BYTES)),
        )
        .route("/admin/pages/console", get(console::screen))
        .route("/admin/pages/show/{name}", get(show::scene))
        .merge(files::routes())
        .merge(assistants::routes())
        .route_layer(from_fn(assistants::require_right))
        .route_layer(map_response(async |response: Response| (PRIVATE, response)))
        .route_layer(from_fn_with_state((auth, site.services.store.clone()), require_token))
}

/// What an action did, with any new tokens as the commands print them.
#[derive(Serialize)]
struct WithTokenSheet {
    #[serde(flatten)]
    result: ActionResult,
    #[serde(skip_serializing_if = "Option::is_none")]
    tokens_csv: Option<String>,
}

impl From<ActionResult> for WithTokenSheet {
    fn from(result: ActionResult) -> Self {
        Self { tokens_csv: (!result.tokens.is_empty()).then(|| tokens_csv(&result.tokens)), result }
    }
}

async fn list(site: SiteState) -> Json<Vec<String>> {
    Json(site.tournaments.names())
}

#[derive(Deserialize)]
struct NewTournament {
    rules: TournamentConfig,
    people: Vec<Person>,
    #[serde(default)]
    dry_run: bool,
}

async fn create(site: SiteState, Json(new): Json<NewTournament>) -> Answer<ActionResult> {
    if new.dry_run {
        return site.tournaments.preview_creation(&new.rules, new.people).await.map(Json);
    }
    site.tournaments.create(new.rules, new.people).await.map(Json)
}

async fn status(site: SiteState, name: Name) -> Answer<Progress> {
    Ok(Json(site.tournaments.snapshot(&name).await?.1))
}

async fn act(
    site: SiteState,
    name: Name,
    Extension(by): Member,
    Json(request): Json<ActionRequest>,
) -> Answer<WithTokenSheet> {
    Ok(Json(site.tournaments.request_by(by, &name, request).await?.into()))
}

async fn export(site: SiteState, name: Name) -> Answer<Export> {
    site.tournaments.export(&name).await.map(Json)
}

async fn grades(site: SiteState, name: Name) -> Answer<Grades> {
    site.tournaments.grades(&name).await.map(Json)
}

#[derive(Deserialize)]
struct RecordsQuery {
    #[serde(default)]
    skip: u32,
}

async fn records(site: SiteState, name: Name, page: Query<RecordsQuery>) -> Reply {
    let records = site.tournaments.records(&name, page.skip).await?.join(",");
    Ok(([(CONTENT_TYPE, "application/json")], format!("[{records}]")).into_response())
}

async fn store_files(site: SiteState, name: Name, zip: Bytes) -> Answer<String> {
    site.tournaments.store_files(&name, zip.into()).await.map(Json)
}

#[derive(Deserialize)]
struct HashQuery {
    hash: String,
}

async fn stored_zip(site: SiteState, name: Name, query: Query<HashQuery>) -> Reply {
    Ok(zip_reply(site.tournaments.zip_of(&name, &query.hash).await?))
}

fn zip_reply(zip: Vec<u8>) -> Response {
    ([(CONTENT_TYPE, "application/zip")], zip).into_response()
}

async fn submissions(site: SiteState, name: Name) -> Answer<Vec<Submission>> {
    site.tournaments.submissions(&name).await.map(Json)
}

#[derive(Deserialize)]
struct EntrantQuery {
    entrant: String,
    r#match: Option<String>,
    version: Option<usize>,
}

async fn logs(site: SiteState, name: Name, query: Query<EntrantQuery>) -> Reply {
    let (admin, entrant) = (&site.tournaments, &query.entrant);
    Ok(match &query.r#match {
        Some(id) => Json(admin.match_log(&name, entrant, id).await?).into_response(),
        None => Json(admin.logs(&name, entrant).await?).into_response(),
    })
}

async fn ladder(site: SiteState, name: Name) -> Answer<Vec<LadderRow>> {
    site.tournaments.ladder(&name).await.map(Json)
}

async fn version_zip(site: SiteState, name: Name, query: Query<EntrantQuery>) -> Reply {
    Ok(zip_reply(site.tournaments.submission_zip(&name, &query.entrant, query.version).await?))
}
