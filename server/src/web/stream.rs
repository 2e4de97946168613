//! A live match as server-sent events.

use std::convert::Infallible;
use std::sync::{Arc, PoisonError};
use std::time::Duration;

use axum::extract::Path;
use axum::response::sse::{Event, KeepAlive, Sse};
use futures_util::{Stream, stream};
use serde_json::{Value, json};
use tokio::time::sleep;
use turnstone_games::svg::SvgBoard;

use super::Shared;
use super::render::DynRenderer;
use crate::{ApiError, Feed};

/// A spectator is sent news at most this often, so a fast match costs no more than a slow one.
const PACE: Duration = Duration::from_millis(100);
/// A spectator that has a long match to catch up on gets it in parts.
const MOST_LAYERS: usize = 200;

/// A feed's lines, drawn.
#[derive(Default)]
pub(crate) struct RenderedFeed {
    renderer: Option<DynRenderer>,
    drawn: usize,
    /// Each is JSON, with `svg` and `caption`.
    layers: Vec<Arc<str>>,
    turn: Value,
    has_ended: bool,
}

impl Feed {
    /// Draws what is new, and looks at the result.
    fn with_show<T>(&self, look: impl FnOnce(&RenderedFeed) -> T) -> T {
        let mut show = self.info.show.lock().unwrap_or_else(PoisonError::into_inner);
        // Copied out, since the match cannot add a line while they are borrowed.
        let fresh = self.lines.borrow().all[show.drawn..].to_vec();
        show.drawn += fresh.len();
        for line in fresh {
            let message: Value = serde_json::from_str(&line).unwrap_or_default();
            match message["type"].as_str() {
                Some("start") => {
                    show.renderer = DynRenderer::new(&self.info.game, &message["setup"])
                }
                Some("turn") => show.turn = message,
                Some("end") => show.has_ended = true,
                _ => {
                    let drawn = show
                        .renderer
                        .as_mut()
                        .and_then(|renderer| renderer.draw(&line, &self.info.players));
                    show.layers.extend(drawn.map(|(svg, caption)| {
                        json!({"ink": svg, "words": caption}).to_string().into()
                    }));
                    show.turn = Value::Null;
                }
            }
        }
        look(&show)
    }

    /// The empty board, once the match has begun.
    pub(super) async fn board(&self) -> Option<SvgBoard> {
        self.lines.clone().wait_for(|lines| !lines.all.is_empty()).await.ok()?;
        self.with_show(|show| Some(show.renderer.as_ref()?.board.clone()))
    }
}

struct Spectator {
    feed: Feed,
    /// How many strokes it has been sent.
    sent: usize,
    is_behind: bool,
    is_done: bool,
}

impl Spectator {
    async fn next(mut self) -> Option<(Result<Event, Infallible>, Self)> {
        if self.is_done {
            return None;
        }
        let mut is_closed = false;
        if self.is_behind {
            tokio::task::yield_now().await;
        } else {
            sleep(PACE).await;
            is_closed = self.feed.lines.changed().await.is_err();
        }
        let age_ms = self.feed.lines.borrow_and_update().latest.elapsed().as_millis();
        let data = self.feed.with_show(|show| {
            let (from, to) = (self.sent, show.layers.len().min(self.sent + MOST_LAYERS));
            (self.sent, self.is_behind) = (to, to < show.layers.len());
            self.is_done = !self.is_behind && (show.has_ended || is_closed);
            let (layers, turn, over) = (show.layers[from..to].join(","), &show.turn, self.is_done);
            format!(r#"{{"from":{from},"strokes":[{layers}],"turn":{turn},"age_ms":{age_ms},"over":{over}}}"#)
        });
        Some((Ok(Event::default().retry(Duration::from_secs(1)).data(data)), self))
    }
}

pub(super) async fn watch(
    site: Shared,
    Path(id): Path<String>,
) -> Result<Sse<impl Stream<Item = Result<Event, Infallible>>>, ApiError> {
    let feed = site.hub.feeds.get(&id).ok_or_else(super::api::not_live)?;
    let spectator = Spectator { feed, sent: 0, is_behind: true, is_done: false };
    Ok(Sse::new(stream::unfold(spectator, Spectator::next)).keep_alive(KeepAlive::default()))
}
