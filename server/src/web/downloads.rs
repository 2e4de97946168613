//! `/downloads`: the server's own program, and the files of the instructor's folder.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use axum::body::Body;
use axum::extract::Path;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use tokio_util::io::ReaderStream;
use turnstone_protocol::no_such;

use super::site::SiteState;
use crate::tournaments::ApiError;

pub(super) const CHECKSUMS: &str = "SHA256SUMS";
const TEXT: &str = "text/plain; charset=utf-8";

pub(super) struct Downloads {
    program: Option<PathBuf>,
    folder: Option<PathBuf>,
    /// Each file's checksum, which holds while the file keeps its size and date.
    checksums: Mutex<HashMap<OfferedFile, String>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct OfferedFile {
    pub(super) name: String,
    pub(super) bytes: u64,
    path: PathBuf,
    modified: Option<SystemTime>,
}

impl Downloads {
    pub(super) fn new(program: Option<PathBuf>, folder: Option<PathBuf>) -> Arc<Self> {
        Arc::new(Self { program, folder, checksums: Mutex::default() })
    }

    /// What is on offer now. Hidden files and inner folders are not.
    fn files(&self) -> Vec<OfferedFile> {
        use std::env::consts::{ARCH, EXE_SUFFIX, OS};
        let entries = self.folder.iter().flat_map(std::fs::read_dir).flatten().flatten();
        let mut named: Vec<(String, PathBuf)> = entries
            .filter_map(|entry| Some((entry.file_name().into_string().ok()?, entry.path())))
            .filter(|(name, _)| {
                !name.starts_with('.') && !name.contains(char::is_control) && name != CHECKSUMS
            })
            .collect();
        named.sort();
        let own_name = format!("turnstone-{OS}-{ARCH}{EXE_SUFFIX}");
        if let Some(program) =
            self.program.clone().filter(|_| named.iter().all(|(name, _)| *name != own_name))
        {
            named.insert(0, (own_name, program));
        }
        let offered = |(name, path): (String, PathBuf)| {
            let about = path.metadata().ok().filter(|about| about.is_file())?;
            Some(OfferedFile { name, bytes: about.len(), modified: about.modified().ok(), path })
        };
        named.into_iter().filter_map(offered).collect()
    }

    /// Each file that can be read, with its SHA-256.
    pub(super) async fn list(self: &Arc<Self>) -> Vec<(OfferedFile, String)> {
        // A server on a simulated clock offers nothing, and must start no thread.
        if self.program.is_none() && self.folder.is_none() {
            return Vec::new();
        }
        let downloads = Arc::clone(self);
        let list = move || {
            let mut known = downloads.checksums.lock();
            let with_checksum = |file: OfferedFile| {
                let checksum = known.remove(&file).or_else(|| sha256(&file).ok())?;
                Some((file, checksum))
            };
            let list: Vec<_> = downloads.files().into_iter().filter_map(with_checksum).collect();
            *known = list.iter().cloned().collect();
            list
        };
        tokio::task::spawn_blocking(list).await.unwrap_or_default()
    }
}

fn sha256(file: &OfferedFile) -> io::Result<String> {
    let mut file = File::open(&file.path)?;
    let mut hasher = Sha256::new();
    let mut chunk = vec![0; 1 << 16];
    while let count @ 1.. = file.read(&mut chunk)? {
        hasher.update(&chunk[..count]);
    }
    Ok(hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
}

/// A name is only ever looked up in the list, so it can lead to no other file.
pub(super) async fn download(
    site: SiteState,
    Path(name): Path<String>,
) -> Result<Response, ApiError> {
    let list = site.downloads.list().await;
    if name == CHECKSUMS {
        let lines = list.iter().map(|(file, checksum)| format!("{checksum}  {}\n", file.name));
        return Ok(([(CONTENT_TYPE, TEXT)], lines.collect::<String>()).into_response());
    }
    let Some((file, _)) = list.iter().find(|(file, _)| file.name == name) else {
        let names = list.iter().map(|(file, _)| file.name.as_str());
        return Err(ApiError::NotFound(no_such("download", &name, names)));
    };
    let opened = tokio::fs::File::open(&file.path).await.map_err(ApiError::unavailable)?;
    let headers = [
        (CONTENT_TYPE, "application/octet-stream".to_owned()),
        (CONTENT_DISPOSITION, "attachment".to_owned()),
        (CONTENT_LENGTH, file.bytes.to_string()),
    ];
    Ok((headers, Body::from_stream(ReaderStream::with_capacity(opened, 1 << 16))).into_response())
}

/// The script that the home page's one line runs. It holds nothing of the class's, so it needs no password.
pub(super) async fn installer() -> impl IntoResponse {
    ([(CONTENT_TYPE, TEXT)], include_str!("install.py"))
}
