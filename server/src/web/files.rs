//! What is served as it is: the pages' style and scripts, and the starters.

use axum::extract::Path;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use turnstone_protocol::no_such;

use super::Shared;

pub(super) const PAGE_STYLE: &str = include_str!("assets/page.css");
pub(super) const BOARD_STYLE: &str = include_str!("assets/board.css");
pub(super) const VIEWER: &str = include_str!("assets/viewer.js");

pub(super) async fn asset(Path(file): Path<String>) -> Response {
    let text = match file.as_str() {
        "page.css" => PAGE_STYLE,
        "board.css" => BOARD_STYLE,
        "viewer.js" => VIEWER,
        "page.js" => include_str!("assets/page.js"),
        "match.js" => include_str!("assets/match.js"),
        "projector.js" => include_str!("assets/projector.js"),
        "play.js" => include_str!("assets/play.js"),
        "hands.js" => include_str!("assets/hands.js"),
        "icon.svg" => include_str!("assets/icon.svg"),
        _ => return StatusCode::NOT_FOUND.into_response(),
    };
    let kind = match file.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        _ => "image/svg+xml",
    };
    ([(CONTENT_TYPE, kind)], text).into_response()
}

pub(super) async fn starter(site: Shared, Path(file): Path<String>) -> Response {
    let starters = &site.hub.services.starters;
    match starters.iter().find(|(name, _)| *name == file) {
        Some((_, zip)) => ([(CONTENT_TYPE, "application/zip")], zip.clone()).into_response(),
        None => {
            let names = starters.iter().map(|(name, _)| name.as_str());
            (StatusCode::NOT_FOUND, no_such("starter", &file, names)).into_response()
        }
    }
}
