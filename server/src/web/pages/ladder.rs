//! A ladder's page.

use axum::extract::Path;
use axum::response::{IntoResponse, Response};
use maud::{Markup, html};
use turnstone_protocol::counted;
use turnstone_tournament::{EntrantId, LadderRow, State, TournamentState};

use super::rating_graph::{IntervalScale, rating};
use super::{ErrorPage, layout, player_link, time, tournament_path};
use crate::tournaments::View;
use crate::web::sign_in::{PRIVATE, Visitor};
use crate::web::site::SiteState;

pub(in crate::web) async fn ladder(
    site: SiteState,
    Path(name): Path<String>,
    visitor: Visitor,
) -> Result<Response, ErrorPage> {
    let reader = site.any_student(&name, &visitor).await.map(|student| student.entrant);
    let view = site.tournaments.view(&name).await?;
    let rows = view.public_ladder()?;
    let own = rows.iter().find(|row| Some(row.entrant) == reader);
    let body = html! {
        div.heading {
            h1 { "Ladder " small { a href=(tournament_path(&name)) { bdi { (name) } } } }
            a.button.primary href={ (tournament_path(&name)) "/me" } { @if reader.is_some() { "Your hand-ins" } @else { "Sign in" } }
        }
        div #terms data-refresh {
            (terms(&view.tournament))
            @if let Some(own) = own {
                p { "You are " a href="#you" { strong { bdi { (own.name) } } } @if let Some(rank) = own.rank { ", in place " (rank) } "." }
            } @else if reader.is_some() {
                p { "You will be on it once a version of yours is ready." }
            }
        }
        section.card {
            div.scroll tabindex="0" { div #ladder data-refresh { (table(&rows, reader)) } }
            p.quiet { "An anchor is a built-in agent whose rating stays fixed. A rating with a ? has games still to play." }
        }
    };
    Ok((PRIVATE, layout(&format!("Ladder of {name}"), "page.js", &body)).into_response())
}

fn terms(tournament: &TournamentState) -> Markup {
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
            span { "It counts toward no grade" }
        }
    }
}

/// The ladder, if the tournament has one and has not gone past it.
pub(super) fn while_running(view: &View) -> Option<Vec<LadderRow>> {
    view.tournament.schedule.phase().is_none().then(|| view.public_ladder().ok())?
}

/// `reader` is the entrant whose row stands out.
pub(super) fn table(rows: &[LadderRow], reader: Option<EntrantId>) -> Markup {
    let scale = IntervalScale::of(rows.iter().filter_map(|row| row.rating));
    html! {
        table.standings.ladder {
            thead { tr {
                th.number { "#" } th { "Entrant" } th.number.extra { "Version" } th.number.extra { "Played" }
                th.number { "Rating" } th.wide { "95% interval" }
            } }
            tbody { @for row in rows {
                @let is_own = Some(row.entrant) == reader;
                tr.own[is_own] id=[is_own.then_some("you")] data-name=(row.name) {
                    td.number { @if let Some(rank) = row.rank { (rank) } }
                    th scope="row" {
                        (player_link(&row.name))
                        @if is_own { " " span.badge.live { "you" } }
                        @if row.is_anchor { " " span.badge { "anchor" } }
                    }
                    td.number.extra { @if row.version > 0 { (row.version) } }
                    td.number.extra { (row.played) }
                    td.number { (rating(row.rating)) @if row.is_provisional { " ?" } }
                    td.wide { @if let Some(one) = row.rating { (scale.interval(one)) } }
                }
            } }
        }
    }
}
