//! The starters, as zips.

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use turnstone_protocol::no_such;

use crate::hub::Hub;

pub(super) async fn list(State(hub): State<Arc<Hub>>) -> String {
    hub.services.starters.iter().map(|(name, _)| format!("/starters/{name}\n")).collect()
}

pub(super) async fn download(State(hub): State<Arc<Hub>>, Path(file): Path<String>) -> Response {
    let starters = &hub.services.starters;
    match starters.iter().find(|(name, _)| *name == file) {
        Some((_, zip)) => ([(CONTENT_TYPE, "application/zip")], zip.clone()).into_response(),
        None => {
            let names = starters.iter().map(|(name, _)| name.as_str());
            (StatusCode::NOT_FOUND, no_such("starter", &file, names)).into_response()
        }
    }
}
