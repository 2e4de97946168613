//! The parts that several pages show: the layout, links, and lists of matches.
//!
//! `html!` escapes all that it is given. Only a board's SVG and the manual, which hold no user's text, go in as they are.

pub(super) mod bracket;
pub(super) mod phases;
pub(super) mod standings;
pub(super) mod viewer;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use rust_embed::Embed;
use sha2::{Digest, Sha256};
use turnstone_protocol::names::BOT_PREFIX;
use turnstone_protocol::{Fault, SeatResult};
use turnstone_tournament::{State, TournamentState};

use self::viewer::chip;
use super::site::Site;
use crate::matches::LiveMatchInfo;
use crate::runtime::now_ms;
use crate::store::Listed;
use crate::tournaments::{ApiError, Overview, View};

/// The style sheets that every page has.
const STYLES: [&str; 3] = ["page.css", "board.css", "viewer.css"];
/// The manual's table of contents.
pub(super) const MANUAL_INDEX: &str = "/manual/docs/README.md";
/// An address keeps a name's dots, hyphens and underscores, so that a person can read and type it.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');
const LIVE_SHOWN: usize = 12;

/// The pages' styles and scripts, which are built into the program.
#[derive(Embed)]
#[folder = "src/web/assets"]
pub(super) struct Assets;

/// The text of an asset that is known to exist.
pub(super) fn asset_text(file: &str) -> String {
    let asset = Assets::get(file).expect("the asset is built in");
    String::from_utf8_lossy(&asset.data).into_owned()
}

pub(super) type Page = Result<Response, ErrorPage>;

/// An error, as a page for a person to read.
pub(super) struct ErrorPage(ApiError);

impl<E: Into<ApiError>> From<E> for ErrorPage {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for ErrorPage {
    fn into_response(self) -> Response {
        let (status, title) = match self.0 {
            ApiError::NotFound(_) => (StatusCode::NOT_FOUND, "Not found"),
            ApiError::Forbidden(_) => (StatusCode::FORBIDDEN, "Not available yet"),
            ApiError::Unreadable(_) => {
                (StatusCode::UNPROCESSABLE_ENTITY, "The request cannot be read")
            }
            _ => (StatusCode::SERVICE_UNAVAILABLE, "Something went wrong"),
        };
        let body = html! { h1 { (title) } p.sentence { (self.0) "." } p { a href="/" { "Go to the home page" } } };
        (status, layout(title, "page.js", &body)).into_response()
    }
}

pub(super) async fn not_found() -> ErrorPage {
    ErrorPage(ApiError::NotFound("there is no such page".to_owned()))
}

fn head(title: &str) -> Markup {
    html! {
        meta charset="utf-8";
        meta name="viewport" content="width=device-width, initial-scale=1";
        title { (title) " · Turnstone" }
    }
}

/// `script` is the page's module. Its name without `.js` is the page's class, and that of any style sheet of its own.
pub(super) fn layout(title: &str, script: &str, body: &Markup) -> Response {
    let name = script.trim_end_matches(".js");
    let own_styles: &[&str] = match name {
        "home" => &["home.css"],
        "tournament" => &["tournament.css"],
        "console" => &["console.css"],
        "manual" => &["manual.css"],
        "projector" | "show" => &["tournament.css", "projector.css"],
        _ => &[],
    };
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                (head(title))
                link rel="icon" href="/assets/icon.svg";
                @for file in STYLES.iter().chain(own_styles) { link rel="stylesheet" href={ "/assets/" (file) }; }
                script type="module" src={ "/assets/" (script) } {}
            }
            body class={ "is-" (name) } {
                a.skip href="#main" { "Skip to the content" }
                header.top {
                    nav aria-label="Site" {
                        a.brand href="/" aria-label="Turnstone" { img src="/assets/icon.svg" alt="" width="26" height="26"; span { "Turnstone" } }
                        a href=(MANUAL_INDEX) { "Manual" }
                        a href="/play" { "Play" }
                        a href="/projector" { "Projector" }
                        a href="/console" { "Instructor" }
                        span #offline role="status" hidden { "Reconnecting…" }
                    }
                }
                main #main tabindex="-1" { (body) }
            }
        }
    };
    Html(page.into_string()).into_response()
}

pub(super) fn offline_style() -> String {
    STYLES.map(asset_text).concat()
}

const OFFLINE_POLICY: &str = "default-src 'none'; script-src 'sha256-";

/// Whether a file that begins like this is a replay or a page of feedback that Turnstone has written.
pub fn is_offline_page(start: &[u8]) -> bool {
    String::from_utf8_lossy(start).contains(OFFLINE_POLICY)
}

/// A page that is one file, and needs no server.
/// `script` may use the `Viewer`. The page's policy lets nothing else run, and nothing be fetched.
pub(super) fn offline_page(title: &str, body: &Markup, script: &str) -> String {
    let script = format!("{}\n{script}\n", asset_text("viewer.js"));
    let style = offline_style();
    let [script_hash, style_hash] =
        [&script, &style].map(|text| BASE64_STANDARD.encode(Sha256::digest(text)));
    let policy = format!("{OFFLINE_POLICY}{script_hash}'; style-src 'sha256-{style_hash}'");
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                (head(title))
                meta http-equiv="Content-Security-Policy" content=(policy);
                style { (PreEscaped(style)) }
            }
            body {
                main { (body) }
                script type="module" { (PreEscaped(script)) }
            }
        }
    };
    page.into_string()
}

pub(super) fn encoded(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}

pub(super) fn tournament_path(name: &str) -> String {
    format!("/tournaments/{}", encoded(name))
}

/// The path of a student's own page.
pub(super) fn own_path(tournament: &str) -> String {
    tournament_path(tournament) + "/me"
}

/// A moment, which `page.js` puts into the reader's own time zone.
pub(super) fn time(ms: u64) -> Markup {
    let moment = jiff::Timestamp::from_millisecond(ms as i64).unwrap_or_default();
    html! { time datetime=(moment) { (moment.strftime("%Y-%m-%d %H:%M UTC")) } }
}

/// A link to a player's page.
/// The name goes in the query, as `..` could not go in a path. `bdi` stops a right-to-left name from
/// reordering the text around it.
pub(super) fn player_link(name: &str) -> Markup {
    html! { a href={ "/player?name=" (encoded(name)) } { bdi { (name) } } }
}

/// A score with at most two decimals.
pub(super) fn format_score(score: f64) -> String {
    ((100.0 * score).round() / 100.0).to_string()
}

pub(super) fn fault_badge(fault: Fault) -> Markup {
    html! { span.badge.fault { (fault.to_string().replace('_', " ")) } }
}

/// A tournament's line, which links to `path`.
pub(super) fn tournament_line(progress: &Overview, path: &str) -> Markup {
    html! {
        li {
            span.what { a href=(path) { bdi { (progress.name) } } }
            progress value=(progress.played) max=(progress.scheduled.max(1)) aria-label="Matches played" {}
            @match progress.state {
                Some(state) => span.badge.live[state == State::Running] { (state) },
                None => span.badge.fault { "cannot be opened" },
            }
        }
    }
}

/// These running matches.
pub(super) fn live_list(site: &Site, live: &[Arc<LiveMatchInfo>]) -> Markup {
    html! {
        ul.matches {
            @for info in live.iter().take(LIVE_SHOWN) {
                li.running {
                    @let watch = html! { a.badge.live href={ "/matches/" (info.match_id) } { "Watch" } };
                    (title(&info.match_id, site.game_title(&info.game), site.public_name(&info.lobby).as_deref(), &watch))
                    ol.who { @for (seat, name) in info.players.iter().enumerate() { li { (seated(site, &info.game, seat, name)) } } }
                }
            }
            @if live.is_empty() { li.quiet { "No match is running." } }
            @if live.len() > LIVE_SHOWN { li.quiet { "And " (live.len() - LIVE_SHOWN) " more." } }
        }
    }
}

/// The version of a student's program. The staff's and the built-in agents have none to show.
pub(super) fn version_of(name: &str, version: usize) -> Option<usize> {
    (version > 0 && !name.starts_with(BOT_PREFIX)).then_some(version)
}

/// The version that played in each seat of a ladder's match. It is empty for any other match.
pub(super) fn ladder_versions(tournament: &TournamentState, match_id: &str) -> Vec<usize> {
    let seats = tournament.ladder.find(match_id).into_iter().flat_map(|played| &played.seats);
    seats.map(|seat| seat.player.version).collect()
}

/// Tells two versions of one student's program apart. `versions` is from [`ladder_versions`].
fn version_label(versions: &[usize], result: &SeatResult) -> Markup {
    let version =
        versions.get(result.seat.index()).and_then(|&version| version_of(&result.name, version));
    html! { @if let Some(version) = version { " " small.version title={ "Version " (version) } { "v" (version) } } }
}

/// The tournaments of these matches, by name. Those that have finished are left out, so that a list does not wake their directors.
async fn unfinished_tournaments<'a>(site: &Site, matches: &'a [Listed]) -> HashMap<&'a str, View> {
    let lobbies: HashSet<&str> =
        matches.iter().filter_map(|listed| listed.lobby.as_deref()).collect();
    let mut views = HashMap::new();
    for name in lobbies {
        if site.is_tournament(name)
            && site.tournaments.overview(name).await.state != Some(State::Finished)
            && let Ok(view) = site.tournaments.view(name).await
        {
            views.insert(name, view);
        }
    }
    views
}

/// A list of finished matches. With `player`, each of that player's faults is spelled out.
pub(super) async fn finished_list(site: &Site, matches: &[Listed], player: Option<&str>) -> Markup {
    let views = unfinished_tournaments(site, matches).await;
    html! {
        ul.matches {
            @for listed in matches {
                li {
                    a.thumbnail href={ "/matches/" (listed.match_id) } tabindex="-1" aria-hidden="true" {
                        img src={ "/matches/" (listed.match_id) "/board.svg" } alt="" width="72" height="72" loading="lazy";
                    }
                    @let when = html! { @if listed.void { span.badge { "void" } } small.when { (ago(listed.started_ms)) } };
                    (title(&listed.match_id, site.game_title(&listed.game), listed.lobby.as_deref(), &when))
                    @let view = listed.lobby.as_deref().and_then(|lobby| views.get(lobby));
                    @let versions = view.map(|view| ladder_versions(&view.tournament, &listed.match_id)).unwrap_or_default();
                    ol.who {
                        @for result in &listed.results {
                            @let has_won = result.score > 0.0 && !listed.void;
                            li.won[has_won] {
                                (seated(site, &listed.game, result.seat.index(), &result.name))
                                (version_label(&versions, result))
                                @if has_won { span.star role="img" aria-label="first" { "★" } }
                                @if result.fault.is_some() { span.badge.fault { "fault" } }
                            }
                        }
                    }
                    @for detail in listed.results.iter().filter(|result| Some(&*result.name) == player).filter_map(|result| result.detail.as_ref()) {
                        p.detail.sentence { (detail) }
                    }
                }
            }
            @if matches.is_empty() { li.quiet { "There are none yet." } }
        }
    }
}

fn title(id: &str, game: &str, lobby: Option<&str>, when: &Markup) -> Markup {
    html! {
        span.what {
            a href={ "/matches/" (id) } { (game) }
            small { bdi { (lobby.unwrap_or("practice")) } }
            (when)
        }
    }
}

/// A seat's chip and its player, so that one name cannot run into the next.
fn seated(site: &Site, game: &str, seat: usize, name: &str) -> Markup {
    html! { @if let Ok(game) = site.games.get(game) { (chip(game, seat)) } (player_link(name)) }
}

fn ago(then_ms: u64) -> String {
    match now_ms().saturating_sub(then_ms) / 60_000 {
        0 => "just now".to_owned(),
        minutes @ ..120 => format!("{minutes} min ago"),
        minutes @ ..2880 => format!("{} h ago", minutes / 60),
        minutes => format!("{} days ago", minutes / 1440),
    }
}
