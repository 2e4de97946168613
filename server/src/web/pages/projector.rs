//! The view for a projector that nobody attends to.

use axum::extract::Query;
use axum::http::HeaderMap;
use maud::{Markup, html};
use serde::Deserialize;
use turnstone_tournament::State;

use super::standings::{progress, standings};
use super::welcome::{address, attendance};
use super::{Page, ladder, layout, lists, tournament_path};
use crate::store::Filter;
use crate::tournaments::ApiError;
use crate::web::site::{Site, SiteState};

#[derive(Deserialize)]
pub(in crate::web) struct ProjectorQuery {
    tournament: Option<String>,
}

/// The newest tournament that is running, or else the newest that is paused.
async fn under_way(site: &Site) -> Result<Option<String>, ApiError> {
    let mut paused = None;
    for name in site.tournaments.names().into_iter().rev() {
        match site.progress(&name).await?.state {
            Some(State::Running) => return Ok(Some(name)),
            Some(State::Paused) => paused = paused.or(Some(name)),
            Some(State::Waiting | State::Finished) | None => {}
        }
    }
    Ok(paused)
}

/// With no tournament named, the projector follows one that is under way, or else shows any match.
pub(in crate::web) async fn projector(
    site: SiteState,
    Query(chosen): Query<ProjectorQuery>,
    headers: HeaderMap,
) -> Page {
    let tournament = match chosen.tournament {
        None => under_way(&site).await?,
        named => named,
    };
    let aside = match &tournament {
        Some(name) => of_tournament(&site, name).await?,
        None => {
            let recent = site.list(Filter { limit: Some(6), ..Filter::default() }).await?;
            html! { h1 { "Recent matches" } (lists::finished(&site, &recent.matches, None)) }
        }
    };
    let path = tournament.as_deref().map_or("/".to_owned(), tournament_path);
    let body = html! {
        div #screen { (address(&site.url(&headers, &path))) }
        aside #aside data-refresh data-tournament=[&tournament] { (aside) }
    };
    Ok(layout(tournament.as_deref().unwrap_or("Projector"), "projector.js", &body))
}

async fn of_tournament(site: &Site, name: &str) -> Result<Markup, ApiError> {
    let summary = site.summary(name).await?;
    let view = site.tournaments.view(name).await?;
    Ok(html! {
        h1 { bdi { (name) } }
        @if summary.progress.state == State::Waiting {
            (attendance(&view.tournament, &summary.progress))
        } @else {
            (progress(&summary.progress))
            div.paged { @match ladder::while_running(&view) { Some(rows) => (ladder::table(&rows, None)), None => (standings(&summary, None)) } }
        }
    })
}
