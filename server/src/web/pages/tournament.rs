//! A tournament's page.

use axum::extract::Path;
use axum::response::{IntoResponse, Response};
use maud::html;

use super::bracket::bracket;
use super::cross_table::cross_table;
use super::standings::{progress, standings};
use super::{ErrorPage, encoded, ladder, layout, lists, tournament_path};
use crate::store::Filter;
use crate::web::sign_in::{PRIVATE, Visitor};
use crate::web::site::SiteState;

pub(in crate::web) async fn tournament(
    site: SiteState,
    Path(name): Path<String>,
    visitor: Visitor,
) -> Result<Response, ErrorPage> {
    let summary = site.summary(&name).await?;
    let recent = site
        .list(Filter { tournament: Some(name.clone()), limit: Some(5), ..Filter::default() })
        .await?;
    let mut live = site.live().await;
    live.retain(|info| info.lobby == name);
    let student = site.any_student(&name, &visitor).await;
    let (reader, own_alias) = student.map(|one| (one.entrant, one.report.alias)).unzip();
    let is_held = site.tournaments.visibility(&name).await.hold.is_some();
    let view = site.tournaments.view(&name).await?;
    let ladder_rows = ladder::while_running(&view);
    let body = html! {
        div.heading {
            h1 { bdi { (name) } }
            span.actions {
                @if summary.progress.hosted.is_some() { a.button.primary href={ (tournament_path(&name)) "/me" } { "Your hand-ins" } }
                @else { a.button.primary href={ (tournament_path(&name)) "/me" } { @if reader.is_some() { "Your page" } @else { "Sign in" } } }
                @if view.tournament.config.ladder().is_some() { a.button href={ (tournament_path(&name)) "/ladder" } { "Ladder" } }
                a.button href={ "/projector?tournament=" (encoded(&name)) } { "Projector view" }
            }
        }
        section #progress data-refresh {
            (progress(&summary.progress))
            @if is_held { p.notice { "The knockout's results appear here as they are shown at the finals." } }
        }
        div #knockouts data-refresh {
            @for knockout in &summary.standings.knockouts {
                section.card {
                    h2 { "Knockout " small { "phase " (knockout.phase) } }
                    div.scroll.short tabindex="0" role="group" aria-label="The bracket" { (bracket(&knockout.rounds, None)) }
                }
            }
        }
        div.columns.wide-first {
            section.card {
                div.heading {
                    h2 #title data-refresh { @if ladder_rows.is_some() { "Ladder" } @else { "Standings" } }
                    input #find type="search" placeholder="Find yourself" aria-label="Find yourself" value=[&own_alias];
                }
                p #found role="status" {}
                div.scroll.tall tabindex="0" role="group" aria-label="The standings" { div #standings data-refresh {
                    @match &ladder_rows { Some(rows) => (ladder::table(rows, reader)), None => (standings(&summary, reader)) }
                } }
            }
            div {
                section #live.card data-refresh hidden[live.is_empty()] { h2 { "Live" } (lists::live(&site, &live[..live.len().min(2)])) }
                section #recent.card data-refresh { h2 { "Recent" } (lists::finished(&site, &recent.matches, None)) }
            }
        }
        section.card hidden[ladder_rows.is_some()] {
            h2 { "Cross table" }
            div.scroll tabindex="0" role="group" aria-label="The cross table" { table #cross.cross data-refresh { (cross_table(&summary.standings)) } }
        }
    };
    Ok((own_alias.map(|_| PRIVATE), layout(&name, "tournament.js", &body)).into_response())
}
