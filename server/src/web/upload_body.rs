//! Reads an upload off the wire, within limits of size, of time, and of how many a student sends at once.

use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use futures_util::StreamExt;
use parking_lot::Mutex;
use tempfile::SpooledTempFile;
use tokio::time::timeout;

use crate::tournaments::ApiError;

/// An upload that is larger waits on the disk, since a whole class may send one at once.
const IN_MEMORY_BYTES: usize = 128 << 10;
const LONGEST_SILENCE: Duration = Duration::from_secs(60);
const MOST_AT_ONCE: usize = 4;

/// The hash of the token of each upload that is being read or stored.
#[derive(Clone, Default)]
pub(super) struct OpenUploads(Arc<Mutex<Vec<String>>>);

/// Counts among its student's uploads until it is dropped.
pub(super) struct OpenUpload {
    token_hash: String,
    all: OpenUploads,
}

impl OpenUploads {
    pub(super) fn open(&self, token_hash: &str) -> Result<OpenUpload, ApiError> {
        let mut open = self.0.lock();
        if open.iter().filter(|&other| other == token_hash).count() >= MOST_AT_ONCE {
            let why = format!("you have {MOST_AT_ONCE} uploads under way; let one finish first");
            return Err(ApiError::TooMany(why, Duration::from_secs(1)));
        }
        open.push(token_hash.to_owned());
        Ok(OpenUpload { token_hash: token_hash.to_owned(), all: self.clone() })
    }
}

impl Drop for OpenUpload {
    fn drop(&mut self) {
        let mut open = self.all.0.lock();
        if let Some(place) = open.iter().position(|other| *other == self.token_hash) {
            open.swap_remove(place);
        }
    }
}

pub(super) async fn read(body: Body, most_mb: u64) -> Result<SpooledTempFile, ApiError> {
    let check_size = |bytes: u64| {
        let why = || {
            format!("the upload is over the limit of {most_mb} MB; leave out data and build output")
        };
        if bytes > most_mb << 20 { Err(ApiError::TooLarge(why())) } else { Ok(()) }
    };
    let broken =
        || ApiError::Unreadable("the upload broke off before its end; send it again".to_owned());
    check_size(body.size_hint().lower())?;
    let mut chunks = body.into_data_stream();
    let mut file = SpooledTempFile::new(IN_MEMORY_BYTES);
    let mut bytes = 0;
    while let Some(chunk) = timeout(LONGEST_SILENCE, chunks.next()).await.map_err(|_| broken())? {
        let chunk = chunk.map_err(|_| broken())?;
        bytes += chunk.len() as u64;
        check_size(bytes)?;
        let no_room =
            |why| ApiError::Unavailable(format!("the server has no room for the upload: {why}"));
        file.write_all(&chunk).map_err(no_room)?;
    }
    Ok(file)
}
