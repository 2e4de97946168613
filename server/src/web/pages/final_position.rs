//! A finished match's last position as an image, for lists.

use axum::extract::Path;
use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use turnstone_protocol::{Games, Record};

use crate::tournaments::ApiError;
use crate::web::assets;
use crate::web::render::MatchRenderer;
use crate::web::site::SiteState;

/// A match that cannot be shown gets the site's icon, so that a list has no broken image.
pub(in crate::web) async fn final_position(
    site: SiteState,
    Path(id): Path<String>,
) -> Result<Response, ApiError> {
    let record = site.public_record(&id).await.ok().flatten();
    let games = site.games.clone();
    let (svg, caching) = match site.page_pool.run(move || draw(&games, &record?)).await? {
        Some(svg) => (svg, "private, max-age=86400"),
        None => (assets::text("icon.svg"), "private, max-age=30"),
    };
    let headers = [
        (CONTENT_TYPE, "image/svg+xml"),
        (CACHE_CONTROL, caching),
        (CONTENT_SECURITY_POLICY, "default-src 'none'; style-src 'unsafe-inline'"),
    ];
    Ok((headers, svg).into_response())
}

fn draw(games: &Games, record: &Record) -> Option<String> {
    let mut renderer = MatchRenderer::new(record.game_type(games).ok()?, &record.setup).ok()?;
    let mut layers = String::new();
    let replayed = record.replay(games, |frame, _| {
        layers.extend(frame.events.iter().filter_map(|event| Some(renderer.draw(event, &[])?.svg)));
    });
    replayed.ok()?;
    Some(renderer.picture_file(&layers, &assets::text("board.css")))
}
