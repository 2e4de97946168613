//! A student's own page: where it submits, sees its versions and their ratings, and finds its losses.

use axum::extract::{Path, Query};
use axum::response::IntoResponse;
use maud::{Markup, html};
use serde::Deserialize;
use turnstone_protocol::counted;
use turnstone_protocol::work::verdict_in_one_line;
use turnstone_tournament::reports::{LateTerms, latest_losses};
use turnstone_tournament::{
    EntrantId, HeadToHead, LadderPlayer, LadderRow, LatePenalty, OwnReport, OwnUploads, Rating,
    TournamentState, VersionDetails, VersionReport, VersionState,
};

use super::on_demand::{match_list, on_demand_card};
use crate::runtime::now_ms;
use crate::tournaments::ApiError;
use crate::web::auth::{PRIVATE, Visitor};
use crate::web::html::standings::{IntervalScale, rating};
use crate::web::html::{Page, encoded, layout, time, tournament_path};
use crate::web::{Name, SiteState};

const WIDTH: f64 = 640.0;
const HEIGHT: f64 = 260.0;
/// The room around the plot, for its labels.
const LEFT: f64 = 60.0;
const RIGHT: f64 = 124.0;
const TOP: f64 = 12.0;
const BOTTOM: f64 = 28.0;
const MOST_VERSION_LABELS: usize = 12;

#[derive(Deserialize)]
pub(super) struct VersionQuery {
    version: Option<usize>,
}

pub(super) async fn own_page(
    site: SiteState,
    Path(name): Name,
    Query(query): Query<VersionQuery>,
    visitor: Visitor,
) -> Page {
    let student = match site.student(&name, &visitor).await {
        Err(ApiError::NotSignedIn(_) | ApiError::TooMany(..)) => {
            return Ok(super::sign_in_page(&site, &name, None));
        }
        other => other?,
    };
    let report = &student.report;
    let shown = match query.version.or(report.latest) {
        Some(number) => Some(student.details(number).await?),
        None => None,
    };
    let view = student.view().await?;
    let is_hosted = view.tournament.config.is_hosted();
    let rows = view.public_ladder().ok();
    let shown_if_ready = shown.as_ref().filter(|shown| shown.report.state == VersionState::Ready);
    let playing = shown_if_ready.map(|shown| shown.report.number).or(report.in_play);
    let player = playing
        .map(|version| LadderPlayer { entrant: student.entrant, version })
        .filter(|&player| view.tournament.ladder.matches_of(player).len() > 0);
    let path = tournament_path(&name);
    let server = site.url(&visitor.headers, "");
    let body = html! {
        div.heading {
            h1 { bdi { (report.name) } " " small { a href=(path) { bdi { (name) } } } }
            form.actions method="post" action={ (path) "/sign-out" } {
                a.button href={ (path) "#terms" } { "Terms" }
                @if rows.is_some() { a.button href={ (path) "/ladder" } { "Ladder" } }
                a.button href={ "/player?name=" (encoded(&report.alias)) } { "All your matches" }
                button { "Sign out" }
            }
        }
        @match &rows {
            Some(rows) => (figures(report, rows, student.entrant)),
            None => p {
                "Others see you as " strong { bdi { (report.alias) } } ". "
                a href={ (path) "#you" } { "Your row in the standings" } " is highlighted while you are signed in."
            },
        }
        @if is_hosted { div.columns.even #submissions data-api={ "/api" (path) } {
            div {
                @if let Some(uploads) = &report.uploads { (upload_card(uploads, &report.versions, &server, &name)) }
                section #version.card data-refresh hidden[shown.is_none()] { @if let Some(shown) = &shown { (version_card(shown, report)) } }
            }
            div {
                @if let Some(rows) = &rows { (graph_card(report, rows)) }
                section #losses.card data-refresh hidden[player.is_none()] { @if let Some(player) = player { (losses(&view.tournament, player)) } }
                @if let Some(rows) = &rows { (on_demand_card(&view.own_ladder(student.entrant, rows).on_demand, &report.alias)) }
            }
        }
        section.card { h2 { "Versions" } div.scroll tabindex="0" { div #versions data-refresh { (versions(report, &path, rows.is_some())) } } } }
    };
    let (title, script) =
        if is_hosted { ("Your submissions", "submissions.js") } else { ("Your page", "page.js") };
    Ok((PRIVATE, layout(title, script, &body)).into_response())
}

fn figures(report: &OwnReport, rows: &[LadderRow], entrant: EntrantId) -> Markup {
    let own = rows.iter().find(|row| row.entrant == entrant);
    let ranked = rows.iter().filter(|row| row.rank.is_some()).count();
    html! {
        dl #figures.figures data-refresh {
            div { dt { "Rating" @if let Some(row) = own.filter(|row| Some(row.version) != report.in_play) { " of version " (row.version) } } dd { @match own.and_then(|row| row.rating) { None => "–", some => (rating(some)) } } }
            div { dt { "Rank" } dd { @match own.and_then(|row| row.rank) { Some(rank) => { (rank) small { " of " (ranked) } }, None => "–" } } }
            div { dt { "Version in play" } dd { @match report.in_play { Some(number) => (number), None => "–" } } }
            div { dt { "Ladder matches" } dd { (own.map_or(0, |row| row.played)) @if own.is_some_and(|row| row.is_provisional) { small { " so far" } } } }
            div { dt { "Others see you as" } dd.alias { bdi { (report.alias) } } }
        }
    }
}

fn upload_card(
    uploads: &OwnUploads,
    versions: &[VersionReport],
    server: &str,
    name: &str,
) -> Markup {
    let late = uploads.late.as_ref().filter(|_| uploads.closed.is_none());
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "-_./".contains(c));
    html! {
        section.card {
            h2 { "Submit" }
            div #terms data-refresh data-is-open=(uploads.closed.is_none()) data-most-mb=(uploads.upload_mb) data-late-percent=(LatePenalty::percent_of(late.and_then(|late| late.penalty))) {
                @if let Some(late) = late { (late_terms(late, versions)) }
                @match &uploads.closed {
                    None => p { "You can upload until " strong { (time(uploads.until.in_ms())) } ". You have " (uploads.left) " of " (counted(uploads.per_day as usize, "upload")) " left in these 24 hours. A failed upload does not count." },
                    Some(_) if uploads.until.has_passed(now_ms()) => p { "Uploads closed on " strong { (time(uploads.until.in_ms())) } "." },
                    Some(why) => p.sentence { (why) "." },
                }
            }
            div.while-open {
                label #drop { span { "Drop a zip or a source file here, of up to " (uploads.upload_mb) " MB" } input type="file"; }
                p.quiet { "Or submit from a terminal, with your token in the environment variable " code { "TURNSTONE_TOKEN" } ":" }
                pre tabindex="0" data-command { "turnstone submit . --server " (server) " --tournament " (if is_plain { name } else { "NAME" }) }
            }
            p #outcome.sentence role="status" {}
        }
    }
}

fn late_terms(LateTerms { due, rule, penalty }: &LateTerms, versions: &[VersionReport]) -> Markup {
    let can_go_back =
        versions.iter().any(|version| version.late_penalty.is_none() && version.verdict.is_none());
    html! {
        @match penalty {
            None => p { "The assignment is due on " strong { (time(due.in_ms())) } ". " (rule) },
            Some(penalty) => p.notice {
                "The assignment was due on " (time(due.in_ms())) ". A new version is now " strong { (penalty) " your total" } ". "
                "Only the version that is graded counts"
                @if can_go_back { ", and you can restore a version that was on time" }
                ". A version that fails does not replace one that is ready."
            },
        }
    }
}

fn state(version: &VersionReport, report: &OwnReport) -> Markup {
    html! {
        @match (version.state, version.place_in_queue) {
            _ if report.in_play == Some(version.number) => span.badge.won { "in play" },
            (VersionState::Queued, Some(place)) => span.badge.live { "number " (place) " in the queue" },
            (VersionState::Building, _) => span.badge.live { "building" },
            (VersionState::Failed, _) => span.badge.fault { "failed" },
            (other, _) => span.badge { (other) },
        }
        @if let Some(late) = version.late_penalty.filter(|_| version.verdict.is_none() || report.last_resort == Some(version.number)) { " " span.badge.fault { "late: " (late.percent) "% off" } }
    }
}

fn version_card(
    VersionDetails { report: version, build_log }: &VersionDetails,
    report: &OwnReport,
) -> Markup {
    html! {
        h2 { "Version " (version.number) " " (state(version, report)) }
        @match version.state {
            VersionState::Queued | VersionState::Building => p { "This version is stored, and counts as submitted. The server will build it and play a few trial matches." },
            VersionState::Delayed => p { "This version is stored, and counts as submitted. The server cannot build it yet, and will try again. You do not need to do anything." },
            VersionState::Skipped => p { "You submitted a newer version before this one was built. This one will be built only if the newer one fails." },
            VersionState::Ready => p { "This version was built, and passed its trial matches." },
            VersionState::Failed => {
                @let verdict = version.verdict.as_deref().unwrap_or_default();
                // After its first line, a verdict quotes the log.
                pre.sentence { @if build_log.trim().is_empty() { (verdict) } @else { (verdict_in_one_line(verdict)) } }
                p.sentence { @if report.in_play.is_some() { (report.what_plays()) "." } @else { strong { (report.what_plays()) "." } } }
            }
        }
        @if !build_log.trim().is_empty() { h3 { "Build log" } pre.long tabindex="0" { (build_log) } }
    }
}

fn graph_card(report: &OwnReport, rows: &[LadderRow]) -> Markup {
    let rated: Vec<_> = report
        .versions
        .iter()
        .rev()
        .filter_map(|version| Some((version.number, version.rating?)))
        .collect();
    let anchors: Vec<_> = rows
        .iter()
        .filter(|row| row.is_anchor)
        .filter_map(|row| Some((row.name.as_str(), row.rating?)))
        .collect();
    html! {
        section #graph.card data-refresh hidden[rated.is_empty()] {
            h2 { "Rating by version " small { "with its 95% interval" } }
            @if !rated.is_empty() { (graph(&rated, &anchors)) }
        }
    }
}

fn losses(tournament: &TournamentState, player: LadderPlayer) -> Markup {
    html! {
        h2 { "Latest losses " small { "of version " (player.version) ", with your log" } }
        (match_list(&latest_losses(tournament, player)))
    }
}

fn against_last((last, tally): (usize, HeadToHead)) -> Markup {
    let HeadToHead { ahead, level, behind } = tally;
    html! {
        @if tally.played() > 0 {
            @let share = (ahead as f64 + level as f64 / 2.0) / tally.played() as f64;
            (format!("{:.0}%", 100.0 * share)) " "
            small { "against version " (last) ": " (ahead) " ahead, " (level) " equal, " (behind) " behind" }
        }
    }
}

/// Why a version has failed, or if it has not, its language.
fn remark(version: &VersionReport) -> String {
    version.verdict.as_deref().map_or_else(|| version.language.clone(), verdict_in_one_line)
}

fn versions(report: &OwnReport, path: &str, has_ladder: bool) -> Markup {
    let is_open = report.uploads.as_ref().is_some_and(|uploads| uploads.closed.is_none());
    html! {
        @if report.versions.is_empty() { p.quiet { "You have submitted nothing yet." } } @else { table.versions {
            thead { tr {
                th { "Version" } th { "Submitted" } th { "Status" }
                @if has_ladder {
                    th.number { "Rating" } th.number { "Played" } th.number { "Faults" } th { "Against the previous version" }
                }
                td {}
            } }
            tbody { @for version in &report.versions { tr {
                @let number = version.number;
                th scope="row" { a href={ (path) "/me?version=" (number) } { "Version " (number) } }
                td { (time(version.received_ms)) }
                td { (state(version, report)) " " small { (remark(version)) } }
                @if has_ladder {
                    td.number { (rating(version.rating)) }
                    td.number { (version.played) }
                    td.number { (version.faults) }
                    td { @if let Some(score) = version.against_last { (against_last(score)) } }
                }
                td.number {
                    @if is_open && version.verdict.is_none() && report.latest != Some(number) && report.in_play != Some(number) {
                        button data-restore=(number) data-late-percent=(LatePenalty::percent_of(version.late_penalty)) aria-label={ "Restore version " (number) } { "Restore" } " "
                    }
                    @if !version.hash.is_empty() {
                        a.button href={ "/api" (path) "/versions/" (number) "/zip" } aria-label={ "Download version " (number) } { "Download" }
                    }
                }
            } } }
        } }
    }
}

/// `versions` has each version's number and rating, oldest first. `anchors` are drawn across them.
fn graph(versions: &[(usize, Rating)], anchors: &[(&str, Rating)]) -> Markup {
    let ratings =
        versions.iter().map(|&(_, rating)| rating).chain(anchors.iter().map(|&(_, rating)| rating));
    let scale = IntervalScale::of(ratings);
    let x = |place: usize| {
        (LEFT + (WIDTH - LEFT - RIGHT) * (place as f64 + 0.5) / versions.len() as f64).round()
    };
    let y = |points: f64| (HEIGHT - BOTTOM - (HEIGHT - TOP - BOTTOM) * scale.part(points)).round();
    let step = 100 * (1 + (scale.most - scale.least) as usize / 600);
    let ticks = (scale.least as i64..=scale.most as i64).filter(|points| points % step as i64 == 0);
    let corners = versions
        .iter()
        .enumerate()
        .map(|(place, (_, rated))| format!("{},{}", x(place), y(rated.rating)));
    let label_every = versions.len().div_ceil(MOST_VERSION_LABELS);
    html! {
        svg.graph viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } role="img" aria-label="Your rating by version. The table of versions has the same figures." {
            @for points in ticks {
                path.grid d={ "M" (LEFT) " " (y(points as f64)) "H" (WIDTH - RIGHT) } {}
                text x=(LEFT - 6.0) y=(y(points as f64) + 4.0) text-anchor="end" { (points) }
            }
            @for (name, rated) in anchors {
                path.anchor d={ "M" (LEFT) " " (y(rated.rating)) "H" (WIDTH - RIGHT) } {}
                text x=(WIDTH - RIGHT + 6.0) y=(y(rated.rating) + 4.0) { (name) }
            }
            polyline points=(corners.collect::<Vec<_>>().join(" ")) {}
            @for (place, (number, rated)) in versions.iter().enumerate() {
                g {
                    title { "Version " (number) ": " (rated.rating) ", from " (rated.low) " to " (rated.high) }
                    path.range d={ "M" (x(place)) " " (y(rated.low)) "V" (y(rated.high)) } {}
                    circle cx=(x(place)) cy=(y(rated.rating)) r="4.5" {}
                }
                @if (versions.len() - 1 - place).is_multiple_of(label_every) {
                    text x=(x(place)) y=(HEIGHT - 8.0) text-anchor="middle" { "v" (number) }
                }
            }
        }
    }
}
