//! The routes that need a student's token: signing in, and the API for the student's own submissions.
//! The token alone selects the entrant, so no route can reach another student's data.

pub(super) mod feedback;
mod misses;
mod on_demand;
mod page;

use std::collections::HashMap;
use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::{FromRequest, FromRequestParts, Path, Query, Request};
use axum::http::StatusCode;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::http::request::Parts;
use axum::middleware::{from_fn_with_state, map_response};
use axum::response::{IntoResponse, IntoResponseParts, Redirect, Response};
use axum::routing::{get, post};
use axum::{Extension, Form, Json, RequestPartsExt, Router};
use futures_util::StreamExt;
use maud::html;
use parking_lot::Mutex;
use serde::Deserialize;
use tempfile::SpooledTempFile;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;
use turnstone_tournament::{OwnReport, UploadError, VersionDetails, VersionReport};

use super::auth::{PRIVATE, Visitor, cookie_name, set_cookie};
use super::guards::{encrypted_only, refuse_cross_site};
use super::html::{Page, layout, own_path, tournament_path};
use super::site::Site;
use super::{Answer, Name, Reply, Routes, SiteState};
use crate::tournaments::{ApiError, Student};

/// A form that comes more slowly would hold a connection that others need.
const FORM_TIMEOUT: Duration = Duration::from_secs(10);
/// An upload that is larger waits on the disk, since a whole class may send one at once.
const IN_MEMORY_BYTES: usize = 128 << 10;
const LONGEST_SILENCE: Duration = Duration::from_secs(60);
const MOST_AT_ONCE: usize = 4;

pub(super) fn pages(site: &Arc<Site>) -> Routes {
    let asking_for_tokens = Router::new()
        .route("/tournaments/{name}/me", get(page::own_page))
        .route("/tournaments/{name}/sign-in", post(sign_in));
    Router::new()
        .route("/tournaments/{name}/sign-out", post(sign_out))
        .merge(encrypted_only(site, asking_for_tokens))
        .route_layer(from_fn_with_state(site.clone(), refuse_cross_site))
}

pub(super) fn api(site: &Arc<Site>) -> Routes {
    Router::new()
        .route("/api/tournaments/{name}/me", get(own_report))
        .route(
            "/api/tournaments/{name}/uploads",
            post(upload).layer(Extension(OpenUploads::default())),
        )
        .route("/api/tournaments/{name}/versions/{number}", get(version))
        .route("/api/tournaments/{name}/versions/{number}/zip", get(zip))
        .route("/api/tournaments/{name}/versions/{number}/restore", post(restore))
        .merge(on_demand::routes())
        .route_layer(from_fn_with_state(site.clone(), refuse_cross_site))
        .route_layer(map_response(async |response: Response| (PRIVATE, response)))
}

#[derive(Deserialize)]
struct SignIn {
    token: String,
}

async fn sign_in(site: SiteState, name: Name, visitor: Visitor, request: Request) -> Page {
    let Ok(Ok(Form(SignIn { token }))) =
        timeout(FORM_TIMEOUT, Form::from_request(request, &())).await
    else {
        return Err(ApiError::Unreadable("the form came with no token".to_owned()).into());
    };
    match site.check_token(&name, &visitor, &token).await {
        Ok(_) => Ok(to_own_page(&site, &name, Some(&token))),
        Err(why @ (ApiError::NotSignedIn(_) | ApiError::TooMany(..))) => {
            Ok(sign_in_page(&site, &name, Some(why)))
        }
        Err(why) => Err(why.into()),
    }
}

async fn sign_out(site: SiteState, name: Name) -> Response {
    to_own_page(&site, &name, None)
}

fn to_own_page(site: &Site, name: &str, token: Option<&str>) -> Response {
    (token_cookie(site, name, token), Redirect::to(&own_path(name))).into_response()
}

/// The form, with the status and the reason of any refusal. It drops a cookie that no longer works.
fn sign_in_page(site: &Site, name: &str, refusal: Option<ApiError>) -> Response {
    let body = html! {
        form #setup.card method="post" action={ (tournament_path(name)) "/sign-in" } {
            h1 { "Sign in to " bdi { (name) } }
            label { "Your token" input name="token" type="password" autocomplete="current-password" required autofocus; }
            @if let Some(why) = &refusal { p.detail.sentence role="alert" { (why) "." } }
            button.primary { "Sign in" }
            p.quiet { "Your instructor gave you the token. Anyone who has it can sign in as you, so keep it secret." }
        }
    };
    let status = refusal.map_or(StatusCode::OK, |why| why.into_response().status());
    (status, PRIVATE, token_cookie(site, name, None), layout("Sign in", "page.js", &body))
        .into_response()
}

/// The header that signs a browser in with a token that has been checked, or with `None` signs it out.
fn token_cookie(site: &Site, tournament: &str, token: Option<&str>) -> impl IntoResponseParts {
    set_cookie(&cookie_name(tournament), token.map_or("; Max-Age=0", str::trim), site.is_https())
}

/// A handler that takes a [`Student`] runs only for a request with a token of the tournament in its path.
impl FromRequestParts<Arc<Site>> for Student {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, site: &Arc<Site>) -> Result<Self, Response> {
        let (path, visitor): (Path<HashMap<String, String>>, Visitor) = parts.extract().await?;
        site.student(&path["name"], &visitor).await.map_err(IntoResponse::into_response)
    }
}

async fn own_report(student: Student) -> Json<OwnReport> {
    Json(student.report)
}

/// A tournament's name, and the number of a version.
type VersionPath = Path<(String, usize)>;

async fn version(Path((_, number)): VersionPath, student: Student) -> Answer<VersionDetails> {
    student.details(number).await.map(Json)
}

async fn zip(Path((_, number)): VersionPath, student: Student) -> Reply {
    let zip = student.zip(number).await?;
    let save_as = format!("attachment; filename=\"version-{number}.zip\"");
    Ok(([(CONTENT_TYPE, "application/zip"), (CONTENT_DISPOSITION, &save_as)], zip).into_response())
}

async fn restore(
    Path((_, number)): VersionPath,
    query: Query<UploadQuery>,
    student: Student,
) -> Answer<VersionReport> {
    student.go_back_to(number, query.accept_late).await.map(Json)
}

#[derive(Deserialize)]
struct UploadQuery {
    /// The name of a lone source file. An archive needs none.
    #[serde(default)]
    file: String,
    /// The late penalty that the student agrees to, as a percentage.
    #[serde(default)]
    accept_late: f64,
}

async fn upload(
    Query(query): Query<UploadQuery>,
    student: Student,
    open: Extension<OpenUploads>,
    request: Request,
) -> Answer<VersionReport> {
    let terms = student.report.uploads.as_ref().ok_or(UploadError::NotTaken)?;
    if let Some(why) = &terms.closed {
        return Err(ApiError::Forbidden(why.clone()));
    }
    let kind = request.headers().get(CONTENT_TYPE);
    if kind.is_some_and(|kind| kind.as_bytes().starts_with(b"multipart/")) {
        let why =
            "send the file itself as the body, and not a form: with curl, --data-binary and not -F";
        return Err(ApiError::Unreadable(why.to_owned()));
    }
    let open = open.add(&student.token_hash)?;
    let file = read_upload(request.into_body(), terms.upload_mb).await?;
    student.upload(query.file, file, query.accept_late, open).await.map(Json)
}

/// The room that each student has for uploads that are being read or stored, by its token's hash.
#[derive(Clone, Default)]
struct OpenUploads(Arc<Mutex<HashMap<String, Arc<Semaphore>>>>);

impl OpenUploads {
    /// The upload counts until the permit is dropped.
    fn add(&self, token_hash: &str) -> Result<OwnedSemaphorePermit, ApiError> {
        let mut all = self.0.lock();
        let room =
            all.entry(token_hash.to_owned()).or_insert_with(|| Semaphore::new(MOST_AT_ONCE).into());
        Arc::clone(room).try_acquire_owned().map_err(|_| {
            let why =
                format!("you have {MOST_AT_ONCE} uploads in progress; wait for one to finish");
            ApiError::TooMany(why, Duration::from_secs(1))
        })
    }
}

/// Reads an upload off the wire, within limits of size and of time.
async fn read_upload(body: Body, most_mb: u64) -> Result<SpooledTempFile, ApiError> {
    let too_large = || {
        ApiError::TooLarge(format!(
            "the upload is over the limit of {most_mb} MB; leave out data and build output"
        ))
    };
    let check_size = |bytes: u64| if bytes > most_mb << 20 { Err(too_large()) } else { Ok(()) };
    let broken = || ApiError::Unreadable("the upload was interrupted; send it again".to_owned());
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
