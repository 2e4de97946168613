//! A player's page. It begins with what went wrong, since that is what a student comes for.

use axum::extract::Query;
use maud::html;

use super::{Page, encoded, layout, lists};
use crate::store::{Filter, Only};
use crate::web::api::PlayerQuery;
use crate::web::site::SiteState;

pub(in crate::web) async fn player(
    site: SiteState,
    Query(PlayerQuery { name, before }): Query<PlayerQuery>,
) -> Page {
    let list = |only, limit, before| {
        site.list(Filter {
            player: Some(name.clone()),
            only,
            before,
            limit: Some(limit),
            tournament: None,
        })
    };
    let stats = site.player_stats(&name).await?;
    let faults = list(Some(Only::Faults), 10, None).await?;
    let losses = list(Some(Only::Losses), 10, None).await?;
    let all = list(None, 30, before).await?;
    let body = html! {
        h1 { bdi { (name) } }
        dl #career.figures data-refresh {
            div { dt { "Matches" } dd { (stats.played) } }
            div { dt { "Mean score" } dd { (format!("{:.0}%", 100.0 * stats.score / f64::from(stats.played.max(1)))) } }
            div { dt { "Won" } dd { (stats.wins) } }
            div { dt { "Shared" } dd { (stats.played - stats.wins - stats.losses) } }
            div { dt { "Lost" } dd { (stats.losses) } }
            div { dt { "By a fault" } dd { (stats.faults) } }
        }
        @if before.is_none() {
            section #faults.card data-refresh { h2 { "Latest faults" } (lists::finished(&site, &faults.matches, Some(&name))) }
            section #losses.card data-refresh { h2 { "Latest losses" } (lists::finished(&site, &losses.matches, Some(&name))) }
        }
        section #all.card data-refresh {
            h2 { "All matches" }
            (lists::finished(&site, &all.matches, Some(&name)))
            @if let Some(next) = all.next { p { a rel="next" href={ "/player?name=" (encoded(&name)) "&before=" (next) } { "Older" } } }
        }
    };
    Ok(layout(&name, "page.js", &body))
}
