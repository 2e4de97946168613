//! The routes that anyone may read, or anyone with the class's password if the server has one. This file has
//! the home page, the page on which a person plays, and the server's status.

pub(super) mod files;
pub(super) mod live;
mod manual;
mod matches;
mod terms;
pub(super) mod tournament;

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::http::HeaderMap;
use axum::routing::get;
use axum::{Json, Router};
use maud::{Markup, html};
use serde::Deserialize;
use serde_json::{Value, json};
use turnstone_games::{GameType, Games, Param};
use turnstone_protocol::LobbyInfo;

use self::files::{install_line, offer};
use self::manual::{GUIDE, PROTOCOL};
use super::guards::encrypted_only;
use super::html::{
    Page, finished_list, layout, live_list, not_found, tournament_line, tournament_path,
};
use super::site::Site;
use super::{Routes, SiteState};
use crate::session::LobbyApi;
use crate::store::Filter;

pub(super) fn routes(site: &Arc<Site>) -> Routes {
    let play_page = Router::new().route("/play", get(play));
    Router::new()
        .route("/", get(home))
        .route("/api/status", get(status))
        // On a server that takes no guests, this page asks for a token.
        .merge(if site.config.guests { play_page } else { encrypted_only(site, play_page) })
        .merge(files::routes())
        .merge(live::routes())
        .merge(manual::routes())
        .merge(matches::routes())
        .merge(terms::routes())
        .merge(tournament::routes())
        .fallback(not_found)
}

/// The query that picks one page of a list that is in memory.
#[derive(Clone, Copy, Deserialize)]
struct Window {
    #[serde(default)]
    offset: usize,
    limit: Option<usize>,
}

impl Window {
    /// The items on the page, and the `offset` of the next page if there is one.
    fn of<T>(self, all: &[T]) -> (&[T], Option<usize>) {
        let from = self.offset.min(all.len());
        let to = all.len().min(from + self.limit.unwrap_or(50).clamp(1, 200));
        (&all[from..to], (to < all.len()).then_some(to))
    }
}

async fn status(site: SiteState) -> Json<Value> {
    let mut answer = site.metrics();
    answer["version"] = env!("CARGO_PKG_VERSION").into();
    answer["lobbies"] = json!(site.lobbies.list());
    answer["tournaments"] = json!(site.tournaments.names());
    Json(answer)
}

async fn home(site: SiteState, headers: HeaderMap) -> Page {
    let recent = site.list(Filter::latest(8)).await?;
    let mut tournaments = Vec::new();
    for name in site.tournaments.names().iter().rev().take(10) {
        tournaments.push(site.tournaments.overview(name).await);
    }
    let live = site.live().await;
    let body = html! {
        div.hero {
            section #featured aria-label="A match on this server" {
                div.empty {
                    img src="/assets/icon.svg" alt="" width="96" height="96";
                    p { "No match has been played yet." }
                    a.button.primary href="/play" { "Play a match yourself" }
                }
            }
            section {
                h1 { "Write an agent. Watch it play." }
                (connecting(&site, &headers))
            }
        }
        div.columns {
            div {
                section #tournaments.card data-refresh hidden[tournaments.is_empty()] {
                    h2 { "Tournaments" }
                    ul.tournaments { @for overview in &tournaments { (tournament_line(overview, &tournament_path(&overview.name))) } }
                }
                section #recent.card data-refresh { h2 { "Recent matches" } (finished_list(&site, &recent.matches, None).await) }
            }
            div {
                section #live.card data-refresh { h2 { "Live" } (live_list(&site, &live)) }
                section.card { h2 { "Downloads" } (offer(&site, &headers).await) }
                section #lobbies.card data-refresh { h2 { "Lobbies" } (lobbies(&site)) }
            }
        }
    };
    Ok(layout("Home", "home.js", &body))
}

/// From nothing to a first match: commands to paste, with the address by which this visitor knows the server.
fn connecting(site: &Site, headers: &HeaderMap) -> Markup {
    let lobby = site.config.lobby_names().next().unwrap_or("LOBBY");
    let lobby =
        if lobby.chars().all(|c| c.is_alphanumeric() || c == '-') { lobby } else { "LOBBY" };
    html! {
        ol.steps {
            li { (install_line(site, headers).unwrap_or(html! { "Download the Python starter below, and unpack it." })) }
            li {
                "Play a match:"
                pre #first-match tabindex="0" data-command {
                    "cd python-agent\npython3 agent.py --server " (site.url(headers, "")) " --lobby " (lobby) " --matches 1"
                }
            }
            li { "Open the replay link that your agent prints, to see why it won or lost." }
        }
        p {
            "Each language has a starter:"
            span.starters {
                @for (file, _) in &site.services.starters { a.button href={ "/starters/" (file) } { (file) } }
            }
        }
        p { "You can also " a href="/play" { "play a match yourself" } "." }
        @if site.manual_file(GUIDE).is_some() {
            p {
                a href={ "/manual/" (GUIDE) } { "The guide" } " takes you step by step to your first win. "
                a href={ "/manual/" (PROTOCOL) } { "The protocol" } " describes the messages that an agent sends and receives."
            }
        }
    }
}

fn lobbies(site: &Site) -> Markup {
    html! {
        div.scroll tabindex="0" { table {
            thead { tr { th { "Name" } th { "Game" } th { "Time" } th.number { "Agents" } } }
            tbody {
                @for LobbyInfo { name, terms, needs_token, members, .. } in &site.lobbies.list() {
                    tr {
                        td { code { (name) } @if *needs_token { " " span.badge { "needs a token" } } }
                        td {
                            (site.game_title(&terms.game)) " "
                            @if let Ok(game) = site.games.get(&terms.game) { small { (game.describe_params(&terms.params)) } }
                        }
                        td { small { (terms.limits.in_words()) } }
                        td.number { (members) }
                    }
                }
            }
        } }
    }
}

/// The page on which a person takes a seat. `play.js` is then an agent like any other.
async fn play(site: SiteState) -> Page {
    let body = html! {
        form #setup.card {
            h1 { "Play a match" }
            label { "Your name" input name="player" value="human" maxlength="80" required; }
            @if !site.config.guests { label { "Your token" input name="token" type="password" required; } }
            label {
                "Game"
                select name="game" { @for game in site.games.iter() { option value=(game.name) data-seats=(game.seats.start()) { (game.title) } } }
            }
            @for key in site.games.param_keys() { (param_field(&site.games, key)) }
            label {
                "Against"
                select name="opponent" {
                    @for game in site.games.names() {
                        @for bot in site.services.catalog.agents_for(game) { option value=(bot) data-for=(game) { "the house bot " (bot) } }
                    }
                    option value="" { "a classmate's agent" }
                }
            }
            label data-for="classmate" { "Table name, to tell your classmate" input name="lobby" maxlength="80" required; }
            label {
                "Time"
                select name="timing" {
                    option value="moves" { "a limit for each move" }
                    option value="clock" { "one clock for all moves" }
                }
            }
            label data-for="move-limit" { "Seconds for a move, for every player" input name="seconds" type="number" min="1" max="3600" value="20" required; }
            label data-for="clock" { "Seconds on each seat's clock" input name="clock" type="number" min="1" max="3600" value="180" required; }
            label data-for="clock" { "Seconds added after each move" input name="increment" type="number" min="0" max="3600" value="2" required; }
            button.primary { "Play" }
        }
        p #status role="status" {}
        div #table {}
    };
    Ok(layout("Play", "play.js", &body))
}

/// What a person can choose in `game`: its parameters, and its seats if there is a choice.
fn choices(game: &GameType) -> Vec<Param> {
    let (fewest, most) = game.seats.clone().into_inner();
    let seats = (fewest < most).then(|| Param::new("seats", "Seats", fewest..=most, fewest));
    game.params.iter().cloned().chain(seats).collect()
}

/// The field for one key. `play.js` shows it for the games that have it, with that game's range and default.
fn param_field(games: &Games, key: &str) -> Markup {
    let own = |game: &GameType| {
        Some((game.name, choices(game).into_iter().find(|param| param.key == key)?))
    };
    let params: BTreeMap<&str, Param> = games.iter().filter_map(own).collect();
    let settings = |param: &Param| json!({"min": param.range.start(), "max": param.range.end(), "value": param.default});
    let by_game: BTreeMap<_, _> =
        params.iter().map(|(game, param)| (*game, settings(param))).collect();
    html! {
        @if let Some(first) = params.values().next() { label data-for=(Vec::from_iter(by_game.keys().copied()).join(" ")) {
            (first.label)
            input type="number" data-param=(key) data-by-game=(json!(by_game)) required;
        } }
    }
}
