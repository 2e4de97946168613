//! A tournament's page, and the view for a projector.

use axum::extract::{Path, Query};
use maud::{Markup, html};
use serde::Deserialize;
use turnstone_tournament::{LadderRow, Progress, State};

use super::rating_graph::{IntervalScale, rating};
use super::{
    Page, encoded, format_score, ladder, layout, lists, player_link, time, tournament_path,
};
use crate::store::Filter;
use crate::tournaments::{ApiError, View};
use crate::web::site::{Site, SiteState};
use crate::web::standings::{Knockout, PublicStandings, Row, Summary};

/// As many rows of the standings as a lecture hall can read.
const PROJECTED_ROWS: usize = 14;

pub(in crate::web) async fn tournament(site: SiteState, Path(name): Path<String>) -> Page {
    let summary = site.summary(&name).await?;
    let recent = site
        .list(Filter { tournament: Some(name.clone()), limit: Some(8), ..Filter::default() })
        .await?;
    let view = site.tournaments.view(&name).await?;
    let has_ladder = view.tournament.rules.ladder().is_some();
    let ladder_rows = running_ladder(&view);
    let body = html! {
        div.heading {
            h1 { bdi { (name) } }
            span.actions {
                @if summary.progress.hosted.is_some() { a.button.primary href={ (tournament_path(&name)) "/me" } { "Your hand-ins" } }
                @if has_ladder { a.button href={ (tournament_path(&name)) "/ladder" } { "Ladder" } }
                a.button href={ "/projector?tournament=" (encoded(&name)) } { "Projector view" }
            }
        }
        section #progress data-refresh { (progress(&summary.progress)) }
        div #knockouts data-refresh { @for knockout in &summary.standings.knockouts { (bracket(knockout)) } }
        section.card {
            h2 #title data-refresh { @if ladder_rows.is_some() { "Top of the ladder" } @else { "Standings" } }
            div.scroll tabindex="0" { div #standings data-refresh {
                @match &ladder_rows { Some(rows) => (ladder::table(rows, None)), None => (standings(&summary, usize::MAX)) }
            } }
        }
        section.card hidden[ladder_rows.is_some()] {
            h2 { "Cross table" }
            p.quiet { "Each row's score in the matches that it played with each column's entrant." }
            div.scroll tabindex="0" { div #cross data-refresh { (cross_table(&summary.standings)) } }
        }
        div.columns.even {
            section #live.card data-refresh { h2 { "Live" } (lists::live(&site, Some(&name))) }
            section #recent.card data-refresh { h2 { "Recent" } (lists::finished(&site, &recent.matches, None)) }
        }
    };
    Ok(layout(&name, "page.js", &body))
}

/// The first rows of the ladder, if the tournament has one and has not gone past it.
fn running_ladder(view: &View) -> Option<Vec<LadderRow>> {
    if view.tournament.phase().is_some() {
        return None;
    }
    Some(view.ladder_rows().ok()?.into_iter().take(PROJECTED_ROWS).collect())
}

#[derive(Deserialize)]
pub(in crate::web) struct ProjectorQuery {
    tournament: Option<String>,
}

/// The newest tournament that is running, or else the newest that is paused.
async fn under_way(site: &Site) -> Result<Option<String>, ApiError> {
    let mut paused = None;
    for name in site.tournaments.names().into_iter().rev() {
        match site.progress(&name).await?.state {
            State::Running => return Ok(Some(name)),
            State::Paused => paused = paused.or(Some(name)),
            State::Waiting | State::Finished => {}
        }
    }
    Ok(paused)
}

/// With no tournament named, the projector follows one that is under way, or else shows any match.
pub(in crate::web) async fn projector(
    site: SiteState,
    Query(chosen): Query<ProjectorQuery>,
) -> Page {
    let tournament = match chosen.tournament {
        None => under_way(&site).await?,
        named => named,
    };
    let aside = match &tournament {
        Some(name) => {
            let summary = site.summary(name).await?;
            let table = match running_ladder(&site.tournaments.view(name).await?) {
                Some(rows) => ladder::table(&rows, None),
                None => standings(&summary, PROJECTED_ROWS),
            };
            html! { h1 { bdi { (name) } } (progress(&summary.progress)) (table) }
        }
        None => {
            let recent = site.list(Filter { limit: Some(8), ..Filter::default() }).await?;
            html! { h1 { "Recent matches" } (lists::finished(&site, &recent.matches, None)) }
        }
    };
    let body = html! {
        div #screen { p.quiet { "Waiting for the first match to end…" } }
        aside #aside data-refresh data-tournament=[&tournament] { (aside) }
    };
    Ok(layout(tournament.as_deref().unwrap_or("Projector"), "projector.js", &body))
}

fn progress(progress: &Progress) -> Markup {
    let Progress { state, played, scheduled, phase, phases, entrants, .. } = progress;
    html! {
        p.progress {
            span.badge.live[*state == State::Running] { (state) }
            @if let (Some(phase), 2..) = (phase, phases) { span { "Phase " (phase) " of " (phases) } }
            span { (played) " of " (scheduled) " matches" }
            @if let Some(until) = progress.hosted.as_ref().and_then(|hosted| hosted.uploads_until) { span { "Uploads close on " (time(until.in_ms())) } }
            @if progress.waiting > 0 { span { (progress.waiting) " to make up or play again" } }
            @let counted = entrants.iter().filter(|one| progress.hosted.is_none() || one.program.is_some());
            span { (counted.clone().filter(|one| one.connected).count()) " of " (counted.count()) @if progress.hosted.is_some() { " ready" } @else { " connected" } }
            progress value=(played) max=(scheduled.max(&1)) aria-label="Matches played" {}
        }
    }
}

fn standings(summary: &Summary, most: usize) -> Markup {
    let rows = &summary.standings.rows[..most.min(summary.standings.rows.len())];
    let scale = IntervalScale::of(rows.iter().filter_map(|row| row.rating));
    let presence = |row: &Row| {
        if summary.is_connected(row) { ("●", "connected") } else { ("○", "not connected") }
    };
    html! {
        table.standings {
            thead { tr {
                th.number { "#" } th { "Entrant" } th.number.extra { "Played" } th.number.extra { "Score" } th.number { "Mean" }
                th.number { "Rating" } th.wide { "95% interval" } th.number.extra { "Faults" } th.number.extra { "Absent" } th.number.extra { "Think" }
            } }
            tbody { @for row in rows { tr.retired[!row.active] {
                td.number { (row.rank) }
                th scope="row" { @let (sign, label) = presence(row); span.presence role="img" aria-label=(label) title=(label) { (sign) } (player_link(&row.name)) @if row.owed > 0 { " " small title="Ranked below the rest until these are played" { (row.owed) " to make up" } } }
                td.number.extra { (row.played) }
                td.number.extra { (format_score(row.score)) }
                td.number { strong { (format!("{:.1}%", 100.0 * row.mean)) } }
                td.number { (rating(row.rating)) }
                td.wide { @if let Some(one) = row.rating { (scale.interval(one)) } }
                td.number.extra { (row.faults.values().sum::<u32>()) }
                td.number.extra { (row.absent) }
                td.number.extra { (format!("{:.0} ms", row.think_ms)) }
            } } }
        }
    }
}

fn cross_table(PublicStandings { rows, cross, .. }: &PublicStandings) -> Markup {
    // A cell's shade goes from 0, where the other entrant took every win between them, to 4.
    let heat = |own: f64, other: f64| {
        if own + other > 0.0 { (4.0 * own / (own + other)).round() } else { 2.0 }
    };
    html! {
        table.cross {
            thead { tr { td {} @for (place, row) in (1..=cross.len()).zip(rows) { th scope="col" title=(row.name) { (place) } } } }
            tbody { @for (index, (row, scores)) in rows.iter().zip(cross).enumerate() { tr {
                th scope="row" { small { (index + 1) } " " (player_link(&row.name)) }
                @for (col, score) in scores.iter().enumerate() {
                    @match score.zip(cross[col][index]) {
                        Some((own, other)) => td class={ "heat" (heat(own, other)) } title={ (format_score(own)) " to " (format_score(other)) } { (format_score((10.0 * own).round() / 10.0)) },
                        None => td {},
                    }
                }
            } } }
        }
    }
}

fn bracket(Knockout { phase, rounds }: &Knockout) -> Markup {
    html! {
        section.card {
            h2 { "Knockout " small { "phase " (phase) } }
            div.bracket {
                @for (number, round) in (1..).zip(rounds) {
                    div.round {
                        h3 { @if round.byes.is_empty() && round.ties.len() == 1 { "Final" } @else { "Round " (number) } }
                        div.ties {
                            @for name in &round.byes { ol.tie { li.ahead { (player_link(name)) small { "bye" } } } }
                            @for tie in &round.ties {
                                ol.tie { @for side in tie { li.ahead[side.ahead && side.score > 0.0] { (player_link(&side.name)) span { (format_score(side.score)) } } } }
                            }
                        }
                    }
                }
            }
        }
    }
}
