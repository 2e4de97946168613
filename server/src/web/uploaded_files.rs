//! A form that an instructor has sent, with its files in a folder that lasts as long as the request.

use std::collections::HashMap;
use std::path::Path;

use axum::extract::multipart::{Field, MultipartError};
use axum::extract::{FromRequest, Multipart, Request};
use axum::http::StatusCode;
use tokio::io::AsyncWriteExt;
use turnstone_course::{InputFile, ScratchFolder};

use crate::tournaments::ApiError;

/// The most that one form can hold.
pub(super) const MOST_MB: usize = 1024;
const MOST_FIELDS: usize = 64;

pub(super) struct UploadedFiles {
    folder: ScratchFolder,
    /// Each file's field, and its name.
    files: Vec<(String, String)>,
    texts: HashMap<String, String>,
}

impl<S: Send + Sync> FromRequest<S> for UploadedFiles {
    type Rejection = ApiError;

    async fn from_request(request: Request, state: &S) -> Result<Self, ApiError> {
        let form = Multipart::from_request(request, state).await;
        let mut form = form.map_err(|why| ApiError::Unreadable(why.body_text()))?;
        let folder = ScratchFolder::new(&std::env::temp_dir(), "turnstone-console-")
            .map_err(ApiError::unavailable)?;
        let mut uploaded = Self { folder, files: Vec::new(), texts: HashMap::new() };
        for _ in 0..=MOST_FIELDS {
            let Some(field) = form.next_field().await.map_err(unreadable)? else {
                return Ok(uploaded);
            };
            let key = field.name().unwrap_or_default().to_owned();
            match field.file_name().map(str::to_owned) {
                // A browser sends this for a file that has not been chosen.
                Some(name) if name.is_empty() => {}
                Some(name) => uploaded.save(key, name, field).await?,
                None => drop(uploaded.texts.insert(key, field.text().await.map_err(unreadable)?)),
            }
        }
        Err(ApiError::TooLarge(format!("a form can have at most {MOST_FIELDS} fields")))
    }
}

impl UploadedFiles {
    async fn save(
        &mut self,
        key: String,
        name: String,
        mut field: Field<'_>,
    ) -> Result<(), ApiError> {
        if Path::new(&name).file_name().is_none_or(|last| *last != *name) {
            return Err(ApiError::Unreadable(format!("{name:?} is not the name of a file")));
        }
        if self.has(&name) {
            return Err(ApiError::Unreadable(format!(
                "two of the files are called {name:?}; rename one"
            )));
        }
        let cannot_keep =
            |why| ApiError::unavailable(format!("the server cannot keep {name:?}: {why}"));
        let mut file = tokio::fs::File::create_new(self.folder.path().join(&name))
            .await
            .map_err(cannot_keep)?;
        while let Some(chunk) = field.chunk().await.map_err(unreadable)? {
            file.write_all(&chunk).await.map_err(cannot_keep)?;
        }
        file.flush().await.map_err(cannot_keep)?;
        self.files.push((key, name));
        Ok(())
    }

    pub(super) fn has(&self, file_name: &str) -> bool {
        self.files.iter().any(|(_, name)| name == file_name)
    }

    /// The file of the field `key`.
    pub(super) fn file(&self, key: &str) -> Option<InputFile> {
        self.files
            .iter()
            .find(|(own, _)| own == key)
            .map(|(_, name)| InputFile::uploaded(self.folder.path(), name))
    }

    pub(super) fn required_file(&self, key: &str) -> Result<InputFile, ApiError> {
        self.file(key)
            .ok_or_else(|| ApiError::Unreadable(format!("the form has no file as its `{key}`")))
    }

    pub(super) fn text(&self, key: &str) -> Option<&str> {
        self.texts.get(key).map(String::as_str).filter(|text| !text.is_empty())
    }
}

fn unreadable(error: MultipartError) -> ApiError {
    match error.status() {
        StatusCode::PAYLOAD_TOO_LARGE => {
            ApiError::TooLarge(format!("the files are over the limit of {MOST_MB} MB"))
        }
        _ => ApiError::Unreadable(error.body_text()),
    }
}
