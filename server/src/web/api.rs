//! `/api`: what anyone may read.

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;

use crate::Refusal;
use crate::hub::Hub;

pub(super) async fn record(
    State(hub): State<Arc<Hub>>,
    Path(id): Path<String>,
) -> Result<impl IntoResponse, Refusal> {
    let record = hub.services.store.record_json(&id).await?;
    let record = record.ok_or_else(|| Refusal::Unknown("no such match".to_owned()))?;
    Ok(([(CONTENT_TYPE, "application/json")], record))
}
