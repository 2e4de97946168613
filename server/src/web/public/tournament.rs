//! A tournament's page, its ladder's, both as JSON, and the projector's view.

use axum::extract::{Path, Query};
use axum::http::HeaderMap;
use axum::response::IntoResponse;
use axum::routing::get;
use axum::{Json, Router};
use maud::{Markup, html};
use qrcodegen::{QrCode, QrCodeEcc};
use serde::Deserialize;
use serde_json::{Value, json};
use turnstone_protocol::counted;
use turnstone_tournament::{Progress, State, Status, TournamentState, privacy};

use super::Window;
use super::terms::terms_card;
use crate::store::Filter;
use crate::tournaments::ApiError;
use crate::web::auth::{PRIVATE, Visitor};
use crate::web::html::phases::{knockout_cards, overall_rule, phase_cards};
use crate::web::html::standings::{
    PublicStandings, Summary, ladder_table, progress, running_ladder, standings,
};
use crate::web::html::{
    Page, encoded, finished_list, format_score, layout, live_list, own_path, player_link, time,
    tournament_path,
};
use crate::web::site::Site;
use crate::web::{Answer, Name, Routes, SiteState};

/// A table of more entrants has signs in place of scores, so that it fits the page.
const MOST_WITH_SCORES: usize = 20;
/// In JSON, the cross table has this many of the best entrants.
const CROSS_TABLE_SIZE: usize = 40;
/// The white border that a scanner needs, in modules.
const QUIET_ZONE: i32 = 4;
const LADDER_RULE: &str = "The ladder is ranked by rating. An anchor is a built-in agent whose rating is fixed. \
    A question mark means that the version still has matches to play, so its rating may change a lot.";

pub(super) fn routes() -> Routes {
    Router::new()
        .route("/tournaments/{name}", get(tournament_page))
        .route("/tournaments/{name}/ladder", get(ladder_page))
        .route("/api/tournaments/{name}", get(tournament))
        .route("/api/tournaments/{name}/ladder", get(ladder))
        .route("/projector", get(projector))
}

async fn tournament_page(site: SiteState, Path(name): Name, visitor: Visitor) -> Page {
    let summary = Summary::of(&site, &name).await?;
    let recent = site.list(Filter { tournament: Some(name.clone()), ..Filter::latest(5) }).await?;
    let mut live = site.live().await;
    live.retain(|info| info.lobby == name);
    let student = site.student(&name, &visitor).await.ok();
    let (reader, own_alias) =
        student.map(|student| (student.entrant, student.report.alias)).unzip();
    let is_held = site.tournaments.visibility(&name).await.hold.is_some();
    let view = site.tournaments.view(&name).await?;
    let ladder_rows = running_ladder(&view);
    let terms = terms_card(&site, &view.tournament, &visitor.headers);
    // While students still work on their programs, the terms matter more than any result.
    let leads_with_terms =
        view.tournament.state == State::Waiting || view.tournament.open_deadline().is_some();
    let body = html! {
        div.heading {
            h1 { bdi { (name) } }
            span.actions {
                @if summary.progress.hosted.is_some() { a.button.primary href=(own_path(&name)) { "Your submissions" } }
                @else { a.button.primary href=(own_path(&name)) { @if reader.is_some() { "Your page" } @else { "Sign in" } } }
                @if view.tournament.config.ladder().is_some() { a.button href={ (tournament_path(&name)) "/ladder" } { "Ladder" } }
                @if !leads_with_terms { a.button href="#terms" { "Terms" } }
                a.button href={ "/projector?tournament=" (encoded(&name)) } { "Projector view" }
            }
        }
        section #progress data-refresh {
            (progress(&summary.progress))
            @if is_held { p.notice { "The knockout's results appear here as they are shown at the finals." } }
        }
        @if leads_with_terms { (terms) }
        div #knockouts data-refresh { (knockout_cards(&summary.standings)) }
        div.columns.wide-first {
            section.card {
                div.heading {
                    h2 #title data-refresh { @if ladder_rows.is_some() { "Ladder" } @else if summary.standings.is_one_table() { "Standings" } @else { "Overall standings" } }
                    input #find type="search" placeholder="Find yourself" aria-label="Find yourself" value=[&own_alias];
                }
                p #ranking.quiet data-refresh { @if ladder_rows.is_some() { (LADDER_RULE) } @else { (overall_rule(&summary.standings)) } }
                p #found role="status" {}
                div.scroll.tall tabindex="0" role="group" aria-label="The standings" { div #standings data-refresh {
                    @match &ladder_rows { Some(rows) => (ladder_table(rows, reader)), None => (standings(&summary, reader)) }
                } }
            }
            div {
                section #live.card data-refresh hidden[live.is_empty()] { h2 { "Live" } (live_list(&site, &live[..live.len().min(2)])) }
                section #recent.card data-refresh { h2 { "Recent matches" } (finished_list(&site, &recent.matches, None).await) }
            }
        }
        div #phases data-refresh { (phase_cards(&summary.standings, reader)) }
        section #cross.card data-refresh hidden[summary.standings.cross.iter().flatten().all(Option::is_none)] {
            h2 { "Cross table" }
            div.scroll tabindex="0" role="group" aria-label="The cross table" { table.cross { (cross_table(&summary.standings)) } }
        }
        @if !leads_with_terms { (terms) }
    };
    Ok((own_alias.map(|_| PRIVATE), layout(&name, "tournament.js", &body)).into_response())
}

fn cross_table(PublicStandings { rows, cross, .. }: &PublicStandings) -> Markup {
    let is_dense = cross.len() > MOST_WITH_SCORES;
    // A cell's shade goes from 0, where the other entrant took every win between them, to 4.
    let heat = |own: f64, other: f64| {
        if own + other > 0.0 { (4.0 * own / (own + other)).round() } else { 2.0 }
    };
    let text = |own: f64, other: f64| match own - other {
        _ if !is_dense => format_score((10.0 * own).round() / 10.0),
        lead if lead > 0.0 => "+".to_owned(),
        lead if lead < 0.0 => "−".to_owned(),
        _ => "=".to_owned(),
    };
    html! {
        caption.quiet {
            @if is_dense { "Each cell shows whether the row's player is ahead of (+) or behind (−) the column's player in their matches together." }
            @else { "Each cell is the score of the row's player in matches with the column's player. The columns are in the same order as the rows." }
            @if rows.len() > cross.len() { " The table shows the top " (cross.len()) "." }
        }
        thead.dense[is_dense] { tr { td {} @for (place, row) in (1..=cross.len()).zip(rows) { th scope="col" title=(row.name) { (place) } } } }
        tbody.dense[is_dense] { @for (index, (row, scores)) in rows.iter().zip(cross).enumerate() { tr data-name=(row.name) {
            th scope="row" { small { (index + 1) } " " (player_link(&row.name)) }
            @for (col, score) in scores.iter().enumerate() {
                @match score.zip(cross[col][index]) {
                    Some((own, other)) => td class={ "heat" (heat(own, other)) } title={ (format_score(own)) " to " (format_score(other)) " against " (rows[col].name) } { (text(own, other)) },
                    None => td {},
                }
            }
        } } }
    }
}

async fn ladder_page(site: SiteState, Path(name): Name, visitor: Visitor) -> Page {
    let reader = site.student(&name, &visitor).await.ok().map(|student| student.entrant);
    let view = site.tournaments.view(&name).await?;
    let rows = view.public_ladder()?;
    let own = rows.iter().find(|row| Some(row.entrant) == reader);
    let body = html! {
        div.heading {
            h1 { "Ladder " small { a href=(tournament_path(&name)) { bdi { (name) } } } }
            a.button.primary href=(own_path(&name)) { @if reader.is_some() { "Your submissions" } @else { "Sign in" } }
        }
        div #terms data-refresh {
            (ladder_state(&view.tournament))
            @if let Some(own) = own {
                p { "You are " a href="#you" { strong { bdi { (own.name) } } } @if let Some(rank) = own.rank { ", at rank " (rank) } "." }
            } @else if reader.is_some() {
                p { "You will appear on the ladder when one of your versions is ready." }
            }
        }
        section.card {
            div.scroll tabindex="0" { div #ladder data-refresh { (ladder_table(&rows, reader)) } }
            p.quiet { (LADDER_RULE) }
        }
    };
    Ok((PRIVATE, layout(&format!("Ladder of {name}"), "page.js", &body)).into_response())
}

fn ladder_state(tournament: &TournamentState) -> Markup {
    html! {
        p.progress {
            @match (tournament.open_deadline(), tournament.state) {
                (None, _) => span.badge { "closed" },
                (Some(until), state) => {
                    span.badge.live[state == State::Running] { (state) }
                    span { "Uploads close on " (time(until.in_ms())) }
                }
            }
            span { (counted(tournament.ladder.played(), "match")) " played" }
            span { "The ladder does not affect grades" }
        }
    }
}

async fn tournament(site: SiteState, name: Name, window: Query<Window>) -> Answer<Value> {
    let summary = Summary::of(&site, &name).await?;
    let Summary { progress, standings } = &summary;
    let (page, next) = window.of(&standings.rows);
    let cross = standings
        .cross
        .iter()
        .take(CROSS_TABLE_SIZE)
        .map(|row| &row[..row.len().min(CROSS_TABLE_SIZE)]);
    let rows = page.iter().map(|row| {
        let mut json = json!(row);
        json["connected"] = summary.is_connected(row).into();
        json
    });
    Ok(Json(json!({
        "name": *name,
        "state": progress.state,
        "phase": progress.phase,
        "phases": progress.phases,
        "played": progress.played,
        "scheduled": progress.scheduled,
        "standings": rows.collect::<Vec<_>>(),
        "next": next,
        "cross": cross.collect::<Vec<_>>(),
        "knockouts": standings.knockouts,
    })))
}

async fn ladder(site: SiteState, name: Name, window: Query<Window>) -> Answer<Value> {
    let rows = site.tournaments.view(&name).await?.public_ladder()?;
    let (page, next) = window.of(&rows);
    Ok(Json(json!({"ladder": page, "next": next})))
}

#[derive(Deserialize)]
struct ProjectorQuery {
    tournament: Option<String>,
}

/// The view for a projector that nobody attends to. With no tournament named, it follows one that is under way, or else shows any match.
async fn projector(
    site: SiteState,
    Query(chosen): Query<ProjectorQuery>,
    headers: HeaderMap,
) -> Page {
    let tournament = match chosen.tournament {
        None => under_way(&site).await,
        named => named,
    };
    let aside = match &tournament {
        Some(name) => of_tournament(&site, name).await?,
        None => {
            let recent = site.list(Filter::latest(6)).await?;
            html! { h1 { "Recent matches" } (finished_list(&site, &recent.matches, None).await) }
        }
    };
    let path = tournament.as_deref().map_or("/".to_owned(), tournament_path);
    let body = html! {
        div #screen { (address(&site.url(&headers, &path))) }
        aside #aside data-refresh data-tournament=[&tournament] { (aside) }
    };
    Ok(layout(tournament.as_deref().unwrap_or("Projector"), "projector.js", &body))
}

/// The newest tournament that is running, or else the newest that is paused.
async fn under_way(site: &Site) -> Option<String> {
    let mut paused = None;
    for name in site.tournaments.names().into_iter().rev() {
        match site.tournaments.overview(&name).await.state {
            Some(State::Running) => return Some(name),
            Some(State::Paused) => paused = paused.or(Some(name)),
            Some(State::Waiting | State::Finished) | None => {}
        }
    }
    paused
}

async fn of_tournament(site: &Site, name: &str) -> Result<Markup, ApiError> {
    let summary = Summary::of(site, name).await?;
    let view = site.tournaments.view(name).await?;
    Ok(html! {
        h1 { bdi { (name) } }
        @if summary.progress.state == State::Waiting {
            (attendance(&view.tournament, &summary.progress))
        } @else {
            (progress(&summary.progress))
            div.paged { @match running_ladder(&view) { Some(rows) => (ladder_table(&rows, None)), None => (standings(&summary, None)) } }
        }
    })
}

pub(crate) fn address(url: &str) -> Markup {
    html! {
        div.address {
            @if let Ok(code) = QrCode::encode_text(url, QrCodeEcc::Medium) { (qr_picture(&code, url)) }
            p { "Follow along at" }
            p.url { (url.trim_start_matches("http://").trim_end_matches('/')) }
        }
    }
}

fn qr_picture(code: &QrCode, url: &str) -> Markup {
    let side = code.size() + 2 * QUIET_ZONE;
    let modules = (0..side).flat_map(|y| (0..side).map(move |x| (x, y)));
    let dark = modules.filter(|&(x, y)| code.get_module(x - QUIET_ZONE, y - QUIET_ZONE));
    let path: String = dark.map(|(x, y)| format!("M{x} {y}h1v1h-1z")).collect();
    html! {
        svg.qr viewBox={ "0 0 " (side) " " (side) } shape-rendering="crispEdges" role="img" aria-label={ "A QR code for " (url) } {
            rect width=(side) height=(side) fill="#fff" {}
            path d=(path) fill="#000" {}
        }
    }
}

/// How many students are ready to play, and the public names of those who are not.
pub(crate) fn attendance(tournament: &TournamentState, progress: &Progress) -> Markup {
    let tournament = privacy::for_the_public(tournament);
    let entrants = tournament.entrants.iter().zip(&progress.entrants);
    let students: Vec<_> = entrants
        .filter(|(entrant, _)| entrant.bot().is_none() && entrant.status == Status::Active)
        .collect();
    let mut missing: Vec<&str> = students
        .iter()
        .filter(|(_, now)| !now.connected)
        .map(|(entrant, _)| entrant.alias.as_str())
        .collect();
    // The roster's order would give away the names behind the aliases.
    missing.sort_unstable();
    html! {
        div.attendance {
            p.count {
                strong { (students.len() - missing.len()) " of " (students.len()) }
                @if progress.hosted.is_some() { " have a program ready" } @else { " are connected" }
            }
            @if !missing.is_empty() {
                h2 { "Still missing" }
                ul.missing.many[missing.len() > 20] { @for name in missing { li { bdi { (name) } } } }
            }
        }
    }
}
