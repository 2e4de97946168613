//! The part of the admin API that takes and gives an instructor's own files.

use std::collections::HashMap;
use std::io::{Cursor, Write};
use std::path::Path;

use anyhow::Context;
use axum::extract::multipart::{Field, MultipartError};
use axum::extract::{DefaultBodyLimit, FromRequest, Multipart, Query, Request};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::{Extension, Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use turnstone_agents::Catalog;
use turnstone_course::feedback::{self, Collector};
use turnstone_course::manual_scores::{read_scores_file, write_scores};
use turnstone_course::{
    Assignment, InputFile, ScratchFolder, Submissions, grade_sheet, tournament_file,
};
use turnstone_games::program::name_of_file;
use turnstone_protocol::Record;
use turnstone_tournament::{
    Action, ActionRequest, ActionResult, Content, EntrantLogs, Grades, Person, ReceivedSubmission,
    StaffMember, results, standings_csv,
};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::new_assignment::game_facts;
use super::{Member, WithTokenSheet};
use crate::tournaments::ApiError;
use crate::web::site::Site;
use crate::web::student::feedback::feedback_html;
use crate::web::{Answer, Name, Routes, SiteState};

/// The most that one form can hold.
const MOST_MB: usize = 1024;
const MOST_FIELDS: usize = 64;

pub(super) fn routes() -> Routes {
    Router::new()
        .route("/admin/files/read", post(read))
        .route("/admin/files/game", post(game))
        .route("/admin/files/create", post(create))
        .route("/admin/files/import/{name}", post(import))
        .route("/admin/files/grades/{name}", post(grades))
        .route(
            "/admin/files/manual-scores/{name}",
            get(manual_scores_sheet).post(upload_manual_scores),
        )
        .route("/admin/files/standings/{name}", get(standings))
        .route("/admin/files/feedback/{name}", get(feedback))
        .layer(DefaultBodyLimit::max(MOST_MB << 20))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DryRun {
    #[serde(default)]
    dry_run: bool,
}

/// Does `work` on files that were sent, on a thread where it may block. An error is taken for a fault in them.
async fn with_files<T: Send + 'static>(
    site: &Site,
    work: impl FnOnce(&Catalog) -> anyhow::Result<T> + Send + 'static,
) -> Result<T, ApiError> {
    // Reading a tournament's file gives its games that tournament's `tools`.
    let catalog = site.services.catalog.separate();
    let done = site.file_pool.run(move || work(&catalog)).await?;
    done.map_err(|why| ApiError::Unreadable(format!("{why:#}")))
}

async fn read_assignment(site: &Site, form: &UploadedFiles) -> Result<Assignment, ApiError> {
    let file = form.required_file("assignment")?;
    let parsed = file.clone();
    let named = with_files(site, move |_| tournament_file::named_files(&parsed)).await?;
    // Or the settings could name any file on the server's machine.
    if let Some(name) = named.iter().find(|name| !form.has(name)) {
        return Err(ApiError::Unreadable(format!(
            "{file} names {name:?}, which is not among the files that were sent; send a folder as a zip, and name that"
        )));
    }
    with_files(site, move |catalog| Assignment::read(&file, catalog)).await
}

/// Says who is on the roster and who has submitted, and changes nothing.
async fn read(site: SiteState, form: UploadedFiles) -> Answer<Value> {
    let Assignment { people, submissions, report, .. } = read_assignment(&site, &form).await?;
    let by_name: HashMap<_, _> = submissions.named.into_iter().collect();
    let students: Vec<Value> =
        people.iter().map(|person| student_json(person, by_name.get(&person.name))).collect();
    Ok(Json(json!({"report": report, "students": students})))
}

/// Loads the stock game or the rules file that the field `game` names, and says what it offers.
async fn game(site: SiteState, form: UploadedFiles) -> Answer<Value> {
    let facts = with_files(&site, move |catalog| {
        let (name, games) = (form.text("game").unwrap_or_default(), catalog.games());
        // Or it could name any file on the server's machine.
        let was_sent = name_of_file(name).is_none() || form.has(name);
        anyhow::ensure!(was_sent, "{name:?} is not among the files that were sent");
        let loader = games.loader().context("this server runs no rules files")?;
        let rules = loader.read(name, form.folder.path(), &[])?.with_context(|| {
            format!("{name:?} is neither a file that ends in .py nor a stock game")
        })?;
        games.provide(&rules, &[])?;
        Ok(game_facts(games.get(&rules.name)?, catalog))
    });
    facts.await.map(Json)
}

fn student_json(person: &Person, submission: Option<&ReceivedSubmission>) -> Value {
    let unreadable = submission.and_then(|submission| match &submission.content {
        Content::Files(_) => None,
        Content::Unreadable(why) => Some(why),
    });
    let is_late = submission.is_some_and(|submission| submission.is_late);
    json!({"name": person.name, "handed_in": submission.is_some(), "late": is_late, "unreadable": unreadable})
}

async fn create(site: SiteState, query: Query<DryRun>, form: UploadedFiles) -> Answer<Value> {
    let assignment = read_assignment(&site, &form).await?;
    let name = assignment.config.name.clone();
    let result = if query.dry_run {
        preview(&site, assignment).await?
    } else {
        create_assignment(&site, assignment).await?
    };
    let mut answer = json!(WithTokenSheet::from(result));
    answer["name"] = name.into();
    Ok(Json(answer))
}

/// Says what creating the assignment would do, about how long its matches would take, and what known agents would earn.
async fn preview(site: &Site, assignment: Assignment) -> Result<ActionResult, ApiError> {
    let people = assignment.people.clone();
    let mut result = site.tournaments.preview_creation(&assignment.config, people).await?;
    let workers = site.services.workers.as_ref().map_or(0, |workers| workers.count);
    let calibrate = site.services.calibrate;
    let notes = with_files(site, move |catalog| {
        assignment.config.provide_games(catalog.games())?;
        let forecast = match assignment.forecast(workers, catalog) {
            Ok(forecast) => forecast.summary(),
            // A class that is still too small to start can be created all the same.
            Err(why) => vec![format!("{why:#}")],
        };
        Ok([forecast, calibrate(&assignment), assignment.report].concat())
    });
    result.notes.extend(notes.await?);
    Ok(result)
}

async fn create_assignment(site: &Site, assignment: Assignment) -> Result<ActionResult, ApiError> {
    let Assignment { config, people, submissions, .. } = assignment;
    let name = config.name.clone();
    let mut result = site.tournaments.create(config, people).await?;
    if !submissions.is_empty() {
        // The tokens must reach the instructor even if this fails.
        match import_submissions(site, StaffMember::Admin, &name, submissions, false).await {
            Ok(imported) => result.notes.extend(imported.notes),
            Err(why) => result
                .notes
                .push(format!("the submissions were not imported, so import them again: {why}")),
        }
    }
    Ok(result)
}

async fn import(
    site: SiteState,
    Extension(by): Member,
    name: Name,
    query: Query<DryRun>,
    form: UploadedFiles,
) -> Answer<ActionResult> {
    let tournament = site.tournaments.view(&name).await?.tournament;
    let file = form.required_file("file")?;
    let (entrant, is_late) = (form.text("entrant").map(str::to_owned), form.text("late").is_some());
    let is_on_time = form.text("on_time").is_some();
    if is_on_time && (is_late || form.text("submitted").is_some()) {
        return Err(ApiError::conflict(
            "a submission that counts as on time cannot also be late, or have a time of submission",
        ));
    }
    let read = with_files(&site, move |_| {
        Submissions::to_import(&tournament, &file, entrant.as_deref(), is_late)
    });
    let (mut submissions, report) = read.await?;
    submissions.is_on_time = is_on_time;
    submissions
        .set_time(form.text("submitted").map(str::parse).transpose().map_err(ApiError::conflict)?);
    let result = import_submissions(&site, by, &name, submissions, query.dry_run).await?;
    Ok(with_report(result, report))
}

/// What was done with a file, after the lines that say how it was read.
fn with_report(mut result: ActionResult, report: Vec<String>) -> Json<ActionResult> {
    if result.notes.is_empty() {
        result.notes.push("the file has nothing new".to_owned());
    }
    result.notes.splice(..0, report);
    Json(result)
}

async fn manual_scores_sheet(site: SiteState, name: Name) -> Result<impl IntoResponse, ApiError> {
    let csv = write_scores(&site.tournaments.grades(&name).await?).map_err(ApiError::conflict)?;
    // Excel reads a file as UTF-8 only if it begins with a byte-order mark.
    Ok(([(CONTENT_TYPE, "text/csv; charset=utf-8")], format!("\u{feff}{csv}")))
}

async fn upload_manual_scores(
    site: SiteState,
    Extension(by): Member,
    name: Name,
    query: Query<DryRun>,
    form: UploadedFiles,
) -> Answer<ActionResult> {
    let grades = site.tournaments.grades(&name).await?;
    let file = form.required_file("file")?;
    let (scores, report) = with_files(&site, move |_| read_scores_file(&file, &grades)).await?;
    let action = Action::ManualScores { scores, replace: form.text("replace").is_some() };
    let request = ActionRequest { action, dry_run: query.dry_run };
    Ok(with_report(site.tournaments.request_by(by, &name, request).await?, report))
}

async fn import_submissions(
    site: &Site,
    by: StaffMember,
    name: &str,
    submissions: Submissions,
    dry_run: bool,
) -> Result<ActionResult, ApiError> {
    let action = submissions.action();
    for files in submissions.files.into_iter().filter(|_| !dry_run) {
        site.tournaments.store_files(name, files.zip).await?;
    }
    site.tournaments.request_by(by, name, ActionRequest { action, dry_run }).await
}

async fn grades(site: SiteState, name: Name, form: UploadedFiles) -> Answer<Value> {
    let grades = site.tournaments.grades(&name).await?;
    let unfinished = grades.unfinished.clone();
    if let Some(why) = unfinished.as_ref().filter(|_| form.text("force").is_none()) {
        return Err(ApiError::Conflict(format!(
            "the grades are not final, because {why}; to download them anyway, tick the box under the form's fields"
        )));
    }
    let system = form.text("for").map(str::parse).transpose().map_err(ApiError::Unreadable)?;
    let into = form.file("into");
    let sheet = with_files(&site, move |_| grade_sheet(&grades, system, into.as_ref())).await?;
    Ok(Json(json!({"csv": sheet.csv, "notes": sheet.notes, "unfinished": unfinished})))
}

async fn standings(site: SiteState, name: Name) -> Result<impl IntoResponse, ApiError> {
    let tournament = site.tournaments.view(&name).await?.tournament;
    let csv =
        site.page_pool.run(move || standings_csv(&results::standings(&tournament, None))).await?;
    Ok(([(CONTENT_TYPE, "text/csv; charset=utf-8")], csv))
}

async fn feedback(site: SiteState, name: Name) -> Result<impl IntoResponse, ApiError> {
    let grades = site.tournaments.grades(&name).await?;
    if let Some(why) = &grades.unfinished {
        return Err(ApiError::Conflict(format!("the grades are not final, because {why}")));
    }
    let collector = collect_feedback(&site, &grades).await?;
    let mut logs = Vec::new();
    for entrant in grades.entrants.iter().filter(|_| grades.is_hosted) {
        logs.push(site.tournaments.logs(&name, &entrant.name).await?);
    }
    let catalog = site.catalog_for(&site.tournaments.view(&name).await?.tournament.config)?;
    let zip = site.file_pool.run(move || zip_feedback(collector, &grades, logs, &catalog)).await?;
    Ok(([(CONTENT_TYPE, "application/zip")], zip.map_err(ApiError::unavailable)?))
}

/// Goes through the tournament's records a page at a time, since all of them may not fit in memory.
async fn collect_feedback(site: &Site, grades: &Grades) -> Result<Collector, ApiError> {
    let mut collector = Collector::new(grades);
    let mut taken = 0;
    loop {
        let page = site.tournaments.records(&grades.tournament, taken).await?;
        if page.is_empty() {
            return Ok(collector);
        }
        taken += page.len() as u32;
        let added = site.file_pool.run(move || {
            for json in page {
                collector.add(&Record::parse(&json)?);
            }
            anyhow::Ok(collector)
        });
        collector = added.await?.map_err(ApiError::unavailable)?;
    }
}

/// The pages that `tournament feedback` writes, in a zip.
fn zip_feedback(
    collector: Collector,
    grades: &Grades,
    logs: Vec<EntrantLogs>,
    catalog: &Catalog,
) -> anyhow::Result<Vec<u8>> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let mut file_names = feedback::file_names(grades).into_iter();
    for feedback in collector.finish(grades, logs, catalog)? {
        for (student, file_name) in feedback.grade.students.iter().zip(&mut file_names) {
            zip.start_file(file_name, SimpleFileOptions::default())?;
            zip.write_all(feedback_html(&feedback, student, catalog.games())?.as_bytes())?;
        }
    }
    Ok(zip.finish()?.into_inner())
}

/// A form that an instructor has sent, with its files in a folder that lasts as long as the request.
struct UploadedFiles {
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

    fn has(&self, file_name: &str) -> bool {
        self.files.iter().any(|(_, name)| name == file_name)
    }

    /// The file of the field `key`.
    fn file(&self, key: &str) -> Option<InputFile> {
        self.files
            .iter()
            .find(|(own, _)| own == key)
            .map(|(_, name)| InputFile::uploaded(self.folder.path(), name))
    }

    fn required_file(&self, key: &str) -> Result<InputFile, ApiError> {
        self.file(key)
            .ok_or_else(|| ApiError::Unreadable(format!("the form has no file as its `{key}`")))
    }

    fn text(&self, key: &str) -> Option<&str> {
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
