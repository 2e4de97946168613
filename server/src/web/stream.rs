//! `/api/live/ID/stream`: a live match as server-sent events.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Path, State};
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use futures_util::stream;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::sleep;

use super::api::not_live;
use super::render::RenderedFeed;
use super::site::Site;
use crate::matches::{Feed, Feeds};
use crate::tournaments::ApiError;

/// A spectator is sent an update at most this often, so a fast match costs no more than a slow one.
const UPDATE_INTERVAL: Duration = Duration::from_millis(100);
/// A spectator that has a long match to catch up on gets it in parts of this many layers.
const MOST_LAYERS: usize = 200;

/// The room for streams.
#[derive(Clone)]
pub(super) struct Streams {
    site: Arc<Site>,
    places: Arc<Semaphore>,
}

impl Streams {
    /// A stream is never evicted, so a quarter of the port is kept for pages, agents and the admin.
    pub(super) fn new(site: Arc<Site>) -> Self {
        let connections = site.config.caps.web_connections;
        Self { site, places: Arc::new(Semaphore::new(connections - connections / 4)) }
    }
}

pub(super) async fn watch(
    State(Streams { site, places }): State<Streams>,
    Path(id): Path<String>,
) -> Result<impl IntoResponse, ApiError> {
    let feed = site.public_feed(&id).await?.ok_or_else(not_live)?;
    let full = |_| ApiError::unavailable("too many are watching live; try again");
    let _place = places.try_acquire_owned().map_err(full)?;
    let rendered = site.rendered_feeds.get(&feed);
    let spectator = Spectator {
        feeds: Arc::clone(&site.feeds),
        feed,
        rendered,
        layers_sent: 0,
        is_behind: true,
        is_done: false,
        _place,
    };
    let events = Sse::new(stream::unfold(spectator, Spectator::next));
    // Without this header, nginx holds the events back until the match ends.
    Ok(([("x-accel-buffering", "no")], events.keep_alive(KeepAlive::default())))
}

struct Spectator {
    feeds: Arc<Feeds>,
    feed: Feed,
    rendered: Arc<Mutex<RenderedFeed>>,
    layers_sent: usize,
    /// Whether the next update is due at once.
    is_behind: bool,
    is_done: bool,
    _place: OwnedSemaphorePermit,
}

impl Spectator {
    async fn next(mut self) -> Option<(Result<Event, Infallible>, Self)> {
        if self.is_done {
            return None;
        }
        let mut is_feed_closed = false;
        if self.is_behind {
            tokio::task::yield_now().await;
        } else {
            sleep(UPDATE_INTERVAL).await;
            is_feed_closed = self.feed.lines.changed().await.is_err();
        }
        if self.feeds.is_withheld(&self.feed.info) {
            return None;
        }
        let update = self.update(is_feed_closed);
        Some((Ok(Event::default().retry(Duration::from_secs(1)).data(update)), self))
    }

    /// The next layers that this spectator has not seen, as JSON.
    fn update(&mut self, is_feed_closed: bool) -> String {
        let age_ms = self.feed.lines.borrow_and_update().last_added.elapsed().as_millis();
        let mut rendered = self.rendered.lock();
        rendered.catch_up(&self.feed);
        let from = self.layers_sent;
        self.layers_sent = rendered.layers.len().min(from + MOST_LAYERS);
        self.is_behind = self.layers_sent < rendered.layers.len();
        self.is_done = !self.is_behind && (rendered.has_ended || is_feed_closed);
        format!(
            r#"{{"from":{from},"strokes":[{layers}],"turn":{turn},"age_ms":{age_ms},"over":{over}}}"#,
            layers = rendered.layers[from..self.layers_sent].join(","),
            turn = rendered.turn,
            over = self.is_done,
        )
    }
}
