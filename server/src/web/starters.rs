//! `/starters`: the starter agents, as zips.

use axum::extract::Path;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use turnstone_protocol::no_such;

use super::site::SiteState;

pub(super) async fn starter(site: SiteState, Path(file): Path<String>) -> Response {
    match site.starters.iter().find(|(name, _)| *name == file) {
        Some((_, zip)) => ([(CONTENT_TYPE, "application/zip")], zip.clone()).into_response(),
        None => {
            let names = site.starters.iter().map(|(name, _)| name.as_str());
            (StatusCode::NOT_FOUND, no_such("starter", &file, names)).into_response()
        }
    }
}
