//! Matches on demand, and a student's own results on the ladder: the API, and the card on the student's page.

use axum::extract::{DefaultBodyLimit, Path};
use axum::routing::{get, post};
use axum::{Json, Router};
use maud::{Markup, html};
use serde::Deserialize;
use turnstone_protocol::counted;
use turnstone_protocol::work::SeatLog;
use turnstone_tournament::ladder::on_demand::{Opponent, OpponentKind};
use turnstone_tournament::reports::{MatchRequest, OwnDemands, OwnLadder, OwnMatch};

use crate::tournaments::{ApiError, Student};
use crate::web::html::fault_badge;
use crate::web::{Answer, Routes, SiteState};

/// A request holds one name at most.
const BODY_BYTES: usize = 2048;

pub(super) fn routes() -> Routes {
    Router::new()
        .route("/api/tournaments/{name}/me/ladder", get(own_ladder))
        .route("/api/tournaments/{name}/me/classmates", post(allow_classmates))
        .route("/api/tournaments/{name}/matches", post(ask_for_match))
        .route("/api/tournaments/{name}/matches/{id}/log", get(own_log))
        .layer(DefaultBodyLimit::max(BODY_BYTES))
}

async fn own_ladder(student: Student) -> Answer<OwnLadder> {
    student.ladder().await.map(Json)
}

#[derive(Deserialize)]
struct Consent {
    allow: bool,
}

async fn allow_classmates(student: Student, Json(consent): Json<Consent>) -> Answer<OwnLadder> {
    student.allow_classmates(consent.allow).await?;
    own_ladder(student).await
}

#[derive(Deserialize)]
struct Challenge {
    opponent: String,
}

async fn ask_for_match(student: Student, Json(asked): Json<Challenge>) -> Answer<MatchRequest> {
    student.ask_for_match(asked.opponent).await.map(Json)
}

/// What the student's program wrote in a match. A record that is not public yet keeps its logs closed too.
async fn own_log(
    site: SiteState,
    Path((name, id)): Path<(String, String)>,
    student: Student,
) -> Answer<SeatLog> {
    let record = site.public_record(&id).await?.filter(|record| {
        record.lobby.as_ref() == Some(&name) && record.players.contains(&student.report.alias)
    });
    let why = "you have played no match with that id here, or it was old and has been removed to make room";
    let record = record.ok_or_else(|| ApiError::NotFound(why.to_owned()))?;
    Ok(Json(student.log_of(&record).await?.map(|(_, log)| log).unwrap_or_default()))
}

/// Links to these matches, each with its result.
pub(super) fn match_list(matches: &[OwnMatch]) -> Markup {
    html! {
        ul.losses {
            @for played in matches { li {
                a href={ "/matches/" (played.match_id) } { bdi { (played.summary) } }
                @match played.fault {
                    Some(fault) => (fault_badge(fault)),
                    None => span.badge { "rank " (played.rank) " of " (played.seats) },
                }
            } }
            @if matches.is_empty() { li.quiet { "There are none yet." } }
        }
    }
}

/// `alias` is the name by which classmates know the student.
pub(super) fn on_demand_card(own: &OwnDemands, alias: &str) -> Markup {
    let is_waiting = own.request.as_ref().is_some_and(|request| request.problem.is_none());
    html! {
        section #on-demand.card hidden[own.per_day == 0 && own.matches.is_empty()] {
            h2 { "Play a match now " small { "unrated and ungraded" } }
            // This part changes seldom, since a new one would lose the opponent that has been chosen.
            div #opponents data-refresh {
                @match &own.closed {
                    Some(why) => p.sentence { (why) "." },
                    None => form #challenge.actions {
                        select name="opponent" aria-label="Opponent" {
                            (opponent_group("Built-in agents", OpponentKind::BuiltIn, &own.opponents))
                            (opponent_group("Your other versions", OpponentKind::OwnVersion, &own.opponents))
                            (opponent_group("Classmates who accept matches", OpponentKind::Classmate, &own.opponents))
                        }
                        button.primary { "Play" }
                    },
                }
            }
            p #refusal.detail.sentence role="alert" {}
            div #demands data-refresh {
                @if own.closed.is_none() { p.quiet { "You have " (own.left) " of " (counted(own.per_day, "match")) " left in these 24 hours." } }
                @if let Some(request) = &own.request { p.notice role="status" {
                    "Your match against " bdi { (request.opponent) }
                    @if is_waiting { " will be played as soon as the server is free." }
                    @if let Some(why) = &request.problem { " was not played, and does not count toward your limit: " (why) "." }
                } }
                @if !own.matches.is_empty() { (match_list(&own.matches)) }
            }
            p #consent data-refresh {
                label {
                    input #allow-classmates type="checkbox" checked[own.allows_classmates];
                    " Let classmates play against me. They see me as " strong { bdi { (alias) } } ", and never see my code or my log."
                }
            }
        }
    }
}

/// The name that `turnstone ladder` takes for the opponent, with a version spelled out.
fn opponent_label(opponent: &Opponent) -> String {
    match opponent.kind {
        OpponentKind::OwnVersion => format!("my {}", opponent.name),
        OpponentKind::BuiltIn | OpponentKind::Classmate => opponent.short_name(),
    }
}

fn opponent_group(label: &str, kind: OpponentKind, all: &[Opponent]) -> Markup {
    let mut group = all.iter().filter(|opponent| opponent.kind == kind).peekable();
    html! {
        @if group.peek().is_some() {
            optgroup label=(label) { @for opponent in group { option value=(opponent.name) { (opponent_label(opponent)) } } }
        }
    }
}
