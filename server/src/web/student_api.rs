//! The API that a student's token opens: its own hand-ins, and nobody else's. No route names an entrant.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Path, Query};
use axum::http::HeaderMap;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::middleware::{from_fn_with_state, map_response};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use turnstone_tournament::{OwnReport, UploadError, VersionDetails, VersionReport};

use super::cross_site::refuse_cross_site;
use super::sign_in::{PRIVATE, Visitor};
use super::site::{Site, SiteState};
use super::upload_body;
use crate::tournaments::ApiError;

/// They need no class password, since a request has room for only one `Authorization`.
pub(super) fn routes(site: &Arc<Site>) -> Router {
    Router::new()
        .route("/api/tournaments/{name}/me", get(own_report))
        .route("/api/tournaments/{name}/uploads", post(upload))
        .route("/api/tournaments/{name}/versions/{number}", get(version))
        .route("/api/tournaments/{name}/versions/{number}/zip", get(zip))
        .route("/api/tournaments/{name}/versions/{number}/restore", post(restore))
        .route_layer(from_fn_with_state(site.clone(), refuse_cross_site))
        .route_layer(map_response(async |response: Response| (PRIVATE, response)))
        .with_state(site.clone())
}

async fn own_report(
    site: SiteState,
    Path(name): Path<String>,
    visitor: Visitor,
) -> Result<Json<OwnReport>, ApiError> {
    Ok(Json(site.student(&name, &visitor).await?.report))
}

#[derive(Deserialize)]
struct UploadQuery {
    /// The name of a lone source file. An archive needs none.
    #[serde(default)]
    file: String,
}

async fn upload(
    site: SiteState,
    Path(name): Path<String>,
    Query(query): Query<UploadQuery>,
    visitor: Visitor,
    headers: HeaderMap,
    body: Body,
) -> Result<Json<VersionReport>, ApiError> {
    let student = site.student(&name, &visitor).await?;
    let terms = student.report.uploads.as_ref().ok_or(UploadError::NotTaken)?;
    if let Some(why) = &terms.closed {
        return Err(ApiError::Forbidden(why.clone()));
    }
    if headers.get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"multipart/")) {
        let why =
            "send the file itself as the body, and not a form: with curl, --data-binary and not -F";
        return Err(ApiError::Unreadable(why.to_owned()));
    }
    let open = site.open_uploads.open(&student.token_hash)?;
    let file = upload_body::read(body, terms.upload_mb).await?;
    student.upload(query.file, file, open).await.map(Json)
}

async fn version(
    site: SiteState,
    Path((name, number)): Path<(String, usize)>,
    visitor: Visitor,
) -> Result<Json<VersionDetails>, ApiError> {
    site.student(&name, &visitor).await?.details(number).await.map(Json)
}

async fn zip(
    site: SiteState,
    Path((name, number)): Path<(String, usize)>,
    visitor: Visitor,
) -> Result<Response, ApiError> {
    let zip = site.student(&name, &visitor).await?.zip(number).await?;
    let save_as = format!("attachment; filename=\"version-{number}.zip\"");
    Ok(([(CONTENT_TYPE, "application/zip"), (CONTENT_DISPOSITION, &save_as)], zip).into_response())
}

async fn restore(
    site: SiteState,
    Path((name, number)): Path<(String, usize)>,
    visitor: Visitor,
) -> Result<Json<VersionReport>, ApiError> {
    site.student(&name, &visitor).await?.go_back_to(number).await.map(Json)
}
