//! Reviews: a short queue, and one thread that gives way to everything else.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::Json;
use axum::extract::{Path, Query};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use serde_json::json;
use turnstone_protocol::{Record, Seat};

use super::{Shared, Site};
use crate::{ApiError, Reviewer, polite};

const MOST_WAITING: usize = 16;
const MOST_KEPT: usize = 128;

type Key = (String, Seat);

#[derive(Default)]
pub(super) struct ReviewQueue(Mutex<QueueState>);

#[derive(Default)]
struct QueueState {
    /// The first is being worked on.
    waiting: VecDeque<(Key, Arc<Record>)>,
    done: VecDeque<(Key, Result<String, String>)>,
}

impl ReviewQueue {
    fn state(&self) -> MutexGuard<'_, QueueState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn work(&self, reviewer: &dyn Reviewer) {
        let mut next = self.state().waiting.front().cloned();
        while let Some((key, record)) = next {
            let review = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
                reviewer.review(&record, key.1)
            }));
            let mut state = self.state();
            state.done.truncate(MOST_KEPT - 1);
            state
                .done
                .push_front((key, review.unwrap_or_else(|_| Err("the reviewer broke".to_owned()))));
            state.waiting.pop_front();
            next = state.waiting.front().cloned();
        }
    }
}

impl QueueState {
    fn answer(&self, key: &Key) -> Option<Response> {
        if let Some(ahead) = self.waiting.iter().position(|(other, _)| other == key) {
            return Some((StatusCode::ACCEPTED, Json(json!({"ahead": ahead}))).into_response());
        }
        let (_, review) = self.done.iter().find(|(other, _)| other == key)?;
        Some(
            review
                .clone()
                .map(|json| ([(CONTENT_TYPE, "application/json")], json))
                .map_err(ApiError::Unavailable)
                .into_response(),
        )
    }
}

#[derive(Deserialize)]
pub(super) struct ReviewQuery {
    seat: Seat,
}

/// Answers 202 until the review is there, so a client just asks again.
pub(super) async fn ask(
    site: Shared,
    Path(id): Path<String>,
    Query(ReviewQuery { seat }): Query<ReviewQuery>,
) -> Result<Response, ApiError> {
    let key = (id, seat);
    if let Some(answer) = site.reviews.state().answer(&key) {
        return Ok(answer);
    }
    let reviewer = site
        .hub
        .services
        .reviewer
        .clone()
        .ok_or_else(|| ApiError::NotFound("this server has no reviewer".to_owned()))?;
    let record = site
        .hub
        .services
        .store
        .record(&key.0)
        .await?
        .filter(|record| seat.index() < record.players.len());
    let record = record
        .ok_or_else(|| ApiError::NotFound("no finished match has that id and seat".to_owned()))?;
    let mut state = site.reviews.state();
    if state.answer(&key).is_none() && state.waiting.len() < MOST_WAITING {
        if state.waiting.is_empty() {
            let site: Arc<Site> = Arc::clone(&site);
            let started = polite::spawn("review", move || site.reviews.work(reviewer.as_ref()));
            started.map_err(|error| ApiError::Unavailable(error.to_string()))?;
        }
        state.waiting.push_back((key.clone(), Arc::new(record)));
    }
    let full = json!({"error": "too many reviews are waiting; try again in a minute"});
    Ok(state
        .answer(&key)
        .unwrap_or_else(|| (StatusCode::TOO_MANY_REQUESTS, Json(full)).into_response()))
}
