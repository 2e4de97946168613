//! The part of the admin API that takes and gives an instructor's own files.

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, Path, Query};
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};
use turnstone_protocol::decode::decode;
use turnstone_tournament::toml_file::TomlFile;
use turnstone_tournament::{
    Action, ActionRequest, ActionResult, Content, HandIn, Person, TournamentConfig, results,
    standings_csv,
};

use super::admin::WithTokenSheet;
use super::site::{Site, SiteState};
use super::uploaded_files::{MOST_MB, UploadedFiles};
use crate::instructor_files::{InstructorFiles, ReadAssignment, ReadHandIns, UnusableFile};
use crate::tournaments::ApiError;

pub(super) fn routes() -> Router<Arc<Site>> {
    Router::new()
        .route("/admin/files/read", post(read))
        .route("/admin/files/create", post(create))
        .route("/admin/files/import/{name}", post(import))
        .route("/admin/files/grades/{name}", post(grades))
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

impl Site {
    async fn with_files<T: Send + 'static>(
        &self,
        work: impl FnOnce(&dyn InstructorFiles) -> Result<T, UnusableFile> + Send + 'static,
    ) -> Result<Result<T, UnusableFile>, ApiError> {
        let lacks =
            || ApiError::NotFound("this server takes no files; use the commands".to_owned());
        let files = self.instructor_files.clone().ok_or_else(lacks)?;
        Ok(self.file_pool.run(move || work(&*files)).await?)
    }

    async fn read_assignment(&self, form: &UploadedFiles) -> Result<ReadAssignment, ApiError> {
        let file = form.required_file("assignment")?;
        let text = decode(&tokio::fs::read(&file).await.map_err(ApiError::unavailable)?, None).text;
        let source = TomlFile { name: &form.without_folder(&file.to_string_lossy()), text: &text };
        let rules = TournamentConfig::parse(source, &self.games, &|game| self.house.bots(game));
        let rules = rules.map_err(|why| ApiError::Unreadable(why.to_string()))?;
        // Or the settings could name any file on the server's machine.
        if let Some(name) = rules.named_files().into_iter().find(|name| !form.has(name)) {
            return Err(ApiError::Unreadable(format!(
                "{} names {name:?}, which is not among the files that were sent; send a folder as a zip, and name that",
                source.name
            )));
        }
        self.with_files(move |files| files.read_assignment(&file))
            .await?
            .map_err(|why| form.refusal(&why))
    }

    async fn import(
        &self,
        name: &str,
        hand_ins: ReadHandIns,
        dry_run: bool,
    ) -> Result<ActionResult, ApiError> {
        for zip in hand_ins.zips.into_iter().filter(|_| !dry_run) {
            self.tournaments.store_files(name, zip).await?;
        }
        let action = Action::Import {
            hand_ins: hand_ins.named,
            library: hand_ins.library,
            download: hand_ins.download,
        };
        self.tournaments.request(name, ActionRequest { action, dry_run }).await
    }
}

fn report(form: &UploadedFiles, hand_ins: &ReadHandIns) -> Vec<String> {
    hand_ins.report.iter().map(|line| form.without_folder(line)).collect()
}

/// Says who is on the roster and who has handed in, and changes nothing.
async fn read(site: SiteState, form: UploadedFiles) -> Result<Json<Value>, ApiError> {
    let ReadAssignment { people, hand_ins, .. } = site.read_assignment(&form).await?;
    let by_name: HashMap<&str, &HandIn> =
        hand_ins.named.iter().map(|(name, one)| (name.as_str(), one)).collect();
    let student = |person: &Person| {
        let hand_in = by_name.get(person.name.as_str());
        let unreadable = hand_in.and_then(|one| match &one.content {
            Content::Files(_) => None,
            Content::Unreadable(why) => Some(why),
        });
        let is_late = hand_in.is_some_and(|one| one.is_late);
        json!({"name": person.name, "handed_in": hand_in.is_some(), "late": is_late, "unreadable": unreadable})
    };
    let students: Vec<Value> = people.iter().map(student).collect();
    Ok(Json(json!({"report": report(&form, &hand_ins), "students": students})))
}

async fn create(
    site: SiteState,
    Query(DryRun { dry_run }): Query<DryRun>,
    form: UploadedFiles,
) -> Result<Json<Value>, ApiError> {
    let ReadAssignment { rules, people, hand_ins, forecast } = site.read_assignment(&form).await?;
    let name = rules.name.clone();
    let result = if dry_run {
        let mut result = site.tournaments.preview_creation(&rules, people).await?;
        result.notes.extend(forecast.into_iter().chain(report(&form, &hand_ins)));
        result
    } else {
        let mut result = site.tournaments.create(rules, people).await?;
        if !hand_ins.named.is_empty() || hand_ins.library.is_some() || hand_ins.download.is_some() {
            // The tokens must reach the instructor even if this fails.
            match site.import(&name, hand_ins, false).await {
                Ok(imported) => result.notes.extend(imported.notes),
                Err(why) => result
                    .notes
                    .push(format!("the hand-ins were not taken, so import them again: {why}")),
            }
        }
        result
    };
    let mut answer = json!(WithTokenSheet::from(result));
    answer["name"] = name.into();
    Ok(Json(answer))
}

async fn import(
    site: SiteState,
    Path(name): Path<String>,
    Query(DryRun { dry_run }): Query<DryRun>,
    form: UploadedFiles,
) -> Result<Json<ActionResult>, ApiError> {
    let tournament = site.tournaments.view(&name).await?.tournament;
    let file = form.required_file("file")?;
    let (entrant, is_late) = (form.text("entrant").map(str::to_owned), form.text("late").is_some());
    let read = site.with_files(move |files| {
        files.read_hand_ins(&tournament, &file, entrant.as_deref(), is_late)
    });
    let hand_ins = read.await?.map_err(|why| form.refusal(&why))?;
    let report = report(&form, &hand_ins);
    let mut result = site.import(&name, hand_ins, dry_run).await?;
    if result.notes.is_empty() {
        result.notes.push("nothing in it is new".to_owned());
    }
    result.notes.splice(..0, report);
    Ok(Json(result))
}

async fn grades(
    site: SiteState,
    Path(name): Path<String>,
    form: UploadedFiles,
) -> Result<Json<Value>, ApiError> {
    let grades = site.tournaments.grades(&name).await?;
    let unfinished = grades.unfinished.clone();
    if let Some(why) = unfinished.as_ref().filter(|_| form.text("force").is_none()) {
        return Err(ApiError::Conflict(format!(
            "these would not be the final grades, as {why}; to get them as they stand, tick that box"
        )));
    }
    let (system, into) = (form.text("for").map(str::to_owned), form.file("into"));
    let sheet = site
        .with_files(move |files| files.grade_sheet(&grades, system.as_deref(), into.as_deref()));
    let sheet = sheet.await?.map_err(|why| form.refusal(&why))?;
    Ok(Json(json!({"csv": sheet.csv, "notes": sheet.notes, "unfinished": unfinished})))
}

async fn standings(
    site: SiteState,
    Path(name): Path<String>,
) -> Result<impl IntoResponse, ApiError> {
    let tournament = site.tournaments.view(&name).await?.tournament;
    let csv =
        site.page_pool.run(move || standings_csv(&results::standings(&tournament, None))).await?;
    Ok(([(CONTENT_TYPE, "text/csv; charset=utf-8")], csv))
}

async fn feedback(
    site: SiteState,
    Path(name): Path<String>,
) -> Result<impl IntoResponse, ApiError> {
    let grades = site.tournaments.grades(&name).await?;
    if let Some(why) = &grades.unfinished {
        return Err(ApiError::Conflict(format!("the grades are not final, as {why}")));
    }
    let zip = site
        .with_files(move |files| files.feedback_zip(&grades))
        .await?
        .map_err(ApiError::unavailable)?;
    Ok(([(CONTENT_TYPE, "application/zip")], zip))
}
