//! `/assets`: the pages' styles and scripts, which are built into the program.

use axum::extract::Path;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum_extra::TypedHeader;
use axum_extra::headers::{ETag, IfNoneMatch};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rust_embed::Embed;

use super::site::SiteState;

const JAVASCRIPT: &str = "text/javascript; charset=utf-8";

#[derive(Embed)]
#[folder = "src/web/assets"]
struct Assets;

/// The text of an asset that is known to exist.
pub(super) fn text(file: &str) -> String {
    let asset = Assets::get(file).expect("the asset is built in");
    String::from_utf8_lossy(&asset.data).into_owned()
}

/// Serves an asset, or answers 304 if the browser already has this version of it.
pub(super) async fn asset(
    Path(file): Path<String>,
    cached: Option<TypedHeader<IfNoneMatch>>,
) -> Response {
    let Some(asset) = Assets::get(&file) else { return StatusCode::NOT_FOUND.into_response() };
    let hash = BASE64_STANDARD.encode(asset.metadata.sha256_hash());
    let etag: ETag = format!("\"{hash}\"").parse().expect("base64 in quotes is an ETag");
    if cached.is_some_and(|cached| !cached.precondition_passes(&etag)) {
        return (StatusCode::NOT_MODIFIED, TypedHeader(etag)).into_response();
    }
    let content_type = match file.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("js") => JAVASCRIPT,
        Some("svg") => "image/svg+xml",
        _ => "application/octet-stream",
    };
    (TypedHeader(etag), [(CONTENT_TYPE, content_type)], asset.data).into_response()
}

/// Serves `GAME.js`, the script with which a person picks a move in that game.
pub(super) async fn move_picker(site: SiteState, Path(file): Path<String>) -> Response {
    let game = file.strip_suffix(".js").and_then(|name| site.games.get(name).ok());
    let Some(game) = game else { return StatusCode::NOT_FOUND.into_response() };
    let script = game.move_picker.map_or_else(|| text("default-picker.js"), str::to_owned);
    ([(CONTENT_TYPE, JAVASCRIPT)], script).into_response()
}
