//! The files that the server offers: the pages' assets, the starters and the downloads.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use axum::Router;
use axum::body::Body;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_LENGTH, CONTENT_TYPE};
use axum::http::{HeaderMap, HeaderName, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum_extra::TypedHeader;
use axum_extra::headers::{ETag, IfNoneMatch};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use maud::{Markup, html};
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use tokio_util::io::ReaderStream;
use turnstone_protocol::no_such;

use crate::tournaments::ApiError;
use crate::web::html::{Assets, Page, asset_text, encoded, layout};
use crate::web::site::Site;
use crate::web::{Name, Reply, Routes, SiteState};

const CHECKSUMS: &str = "SHA256SUMS";
const RUN_INSTALLER: &str =
    "import sys,urllib.request as u;exec(u.urlopen(sys.argv[1]+'/install.py').read())";

pub(super) fn routes() -> Routes {
    Router::new()
        .route("/assets/{file}", get(asset))
        .route("/assets/games/{file}", get(move_picker))
        .route("/starters/{file}", get(starter))
        .route("/downloads", get(downloads))
        .route("/downloads/{file}", get(download))
}

pub(super) fn content_type(file: &str) -> [(HeaderName, &'static str); 1] {
    let kind = match file.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("svg") => "image/svg+xml",
        Some("png") => "image/png",
        Some("zip") => "application/zip",
        _ => "text/plain; charset=utf-8",
    };
    [(CONTENT_TYPE, kind)]
}

/// Serves an asset, or answers 304 if the browser already has this version of it.
async fn asset(file: Name, cached: Option<TypedHeader<IfNoneMatch>>) -> Response {
    let Some(asset) = Assets::get(&file) else { return StatusCode::NOT_FOUND.into_response() };
    let hash = BASE64_STANDARD.encode(asset.metadata.sha256_hash());
    let etag: ETag = format!("\"{hash}\"").parse().expect("base64 in quotes is an ETag");
    if cached.is_some_and(|cached| !cached.precondition_passes(&etag)) {
        return (StatusCode::NOT_MODIFIED, TypedHeader(etag)).into_response();
    }

    (TypedHeader(etag), content_type(&file), asset.data).into_response()
}

/// Serves `GAME.js`, the script with which a person picks a move in that game.
async fn move_picker(site: SiteState, file: Name) -> Response {
    let game = file.strip_suffix(".js").and_then(|name| site.games.get(name).ok());
    let Some(game) = game else { return StatusCode::NOT_FOUND.into_response() };
    let script = game.move_picker.map_or_else(|| asset_text("default-picker.js"), str::to_owned);
    (content_type(&file), script).into_response()
}

async fn starter(site: SiteState, file: Name) -> Response {
    match site.services.starters.iter().find(|(name, _)| *name == *file) {
        Some((_, zip)) => (content_type(&file), zip.clone()).into_response(),
        None => {
            let names = site.services.starters.iter().map(|(name, _)| name.as_str());
            (StatusCode::NOT_FOUND, no_such("starter", &file, names)).into_response()
        }
    }
}

/// The server's own program, and the files of the instructor's folder.
pub(crate) struct Downloads {
    program: Option<PathBuf>,
    folder: Option<PathBuf>,
    /// Each file's checksum, which holds while the file keeps its size and date.
    checksums: Mutex<HashMap<OfferedFile, String>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct OfferedFile {
    pub(crate) name: String,
    pub(crate) bytes: u64,
    path: PathBuf,
    modified: Option<SystemTime>,
}

impl Downloads {
    pub(crate) fn new(program: Option<PathBuf>, folder: Option<PathBuf>) -> Arc<Self> {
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
        let offered = named.into_iter().filter_map(|(name, path)| {
            let about = path.metadata().ok().filter(|about| about.is_file())?;
            Some(OfferedFile { name, bytes: about.len(), modified: about.modified().ok(), path })
        });
        offered.collect()
    }

    /// Each file that can be read, with its SHA-256.
    pub(crate) async fn list(self: &Arc<Self>) -> Vec<(OfferedFile, String)> {
        // A server on a simulated clock offers nothing, and must start no thread.
        if self.program.is_none() && self.folder.is_none() {
            return Vec::new();
        }
        let downloads = Arc::clone(self);
        tokio::task::spawn_blocking(move || downloads.with_checksums()).await.unwrap_or_default()
    }

    fn with_checksums(&self) -> Vec<(OfferedFile, String)> {
        let mut known = self.checksums.lock();
        let checked = self.files().into_iter().filter_map(|file| {
            let checksum = known.remove(&file).or_else(|| sha256(&file).ok())?;
            Some((file, checksum))
        });
        let list: Vec<_> = checked.collect();
        *known = list.iter().cloned().collect();
        list
    }
}

fn sha256(file: &OfferedFile) -> io::Result<String> {
    let mut file = File::open(&file.path)?;
    let mut hasher = Sha256::new();
    let mut chunk = vec![0; 1 << 16];
    while let count @ 1.. = file.read(&mut chunk)? {
        hasher.update(&chunk[..count]);
    }
    Ok(hex::encode(hasher.finalize()))
}

/// A name is only ever looked up in the list, so it can lead to no other file.
async fn download(site: SiteState, name: Name) -> Reply {
    let list = site.downloads.list().await;
    if *name == CHECKSUMS {
        let lines = list.iter().map(|(file, checksum)| format!("{checksum}  {}\n", file.name));
        return Ok((content_type(CHECKSUMS), lines.collect::<String>()).into_response());
    }
    let Some((file, _)) = list.iter().find(|(file, _)| file.name == *name) else {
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

/// The downloads have a page of their own, where `pip` can read them.
async fn downloads(site: SiteState, headers: HeaderMap) -> Page {
    let body = html! {
        h1 { "Downloads" }
        section.card { @if let Some(line) = install_line(&site, &headers) { (line) } (offer(&site, &headers).await) }
    };
    Ok(layout("Downloads", "page.js", &body))
}

/// The line that installs `turnstone`, with what it does, unless the server offers no file.
pub(super) fn install_line(site: &Site, headers: &HeaderMap) -> Option<Markup> {
    (!site.downloads.files().is_empty()).then(|| html! {
        "Paste this into a terminal. It installs " code { "turnstone" } " in your home folder, usually in "
        code { "~/.local/bin" } ". It then unpacks the Python starter, and tests the starter. "
        "On Windows, type " code { "py" } " instead of " code { "python3" } "."
        @if site.config.password.is_some() {
            " First put the class's password in the environment variable " code { "TURNSTONE_PASSWORD" } "."
        }
        pre #install tabindex="0" data-command { "python3 -c \"" (RUN_INSTALLER) "\" " (site.url(headers, "")) }
    })
}

/// The files, and the line that installs the Python library.
pub(super) async fn offer(site: &Site, headers: &HeaderMap) -> Markup {
    let list = site.downloads.list().await;
    let url = site.url(headers, "");
    // Unless it is told to, pip reads no page by plain http.
    let trust = if site.is_https() {
        String::new()
    } else {
        format!("--trusted-host {} ", site.authority(headers).host())
    };
    let size = |bytes: u64| match bytes {
        ..1_000_000 => format!("{} kB", bytes.div_ceil(1000)),
        _ => format!("{:.1} MB", bytes as f64 / 1e6),
    };
    html! {
        @if list.is_empty() { p.quiet { "This server offers no files." } } @else {
            @if list.iter().any(|(file, _)| file.name.starts_with("turnstone_games-")) {
                // Debian, Ubuntu and Homebrew let pip install only into a virtual environment (PEP 668).
                p { "This installs the Python library, in a virtual environment:" }
                pre #pip tabindex="0" data-command {
                    "python3 -m venv .venv && . .venv/bin/activate && "
                    "pip install --no-index --find-links " (url) "/downloads " (trust) "turnstone-games"
                }
                p.quiet {
                    "In each new terminal, run " code { ". .venv/bin/activate" } " again. Debian and Ubuntu need the package "
                    code { "python3-venv" } ". On Windows, skip the virtual environment, and replace everything before " code { "pip" } " with " code { "py -m" } "."
                }
            }
            ul.downloads {
                @for (file, checksum) in &list {
                    li {
                        a href={ "/downloads/" (encoded(&file.name)) "#sha256=" (checksum) } { bdi { (file.name) } }
                        " " small { (size(file.bytes)) }
                        code title="SHA-256" { (checksum) }
                    }
                }
            }
            p.quiet { a href={ "/downloads/" (CHECKSUMS) } { (CHECKSUMS) } " lists these checksums. You can check your download with " code { "sha256sum -c" } "." }
        }
    }
}
