//! The home page.

use axum::http::HeaderMap;
use maud::{Markup, html};
use turnstone_protocol::{DEFAULT_PORT, LobbyInfo};

use super::manual::{GUIDE, PROTOCOL};
use super::{Page, downloads, layout, lists, tournament_path};
use crate::store::Filter;
use crate::web::site::{Site, SiteState};

pub(in crate::web) async fn home(site: SiteState, headers: HeaderMap) -> Page {
    let recent = site.list(Filter { limit: Some(8), ..Filter::default() }).await?;
    let mut tournaments = Vec::new();
    for name in site.tournaments.names().iter().rev().take(10) {
        tournaments.push(site.progress(name).await?);
    }
    let live = site.live().await;
    let body = html! {
        div.hero {
            section #featured aria-label="A match on this server" {
                div.empty {
                    img src="/assets/icon.svg" alt="" width="96" height="96";
                    p { "The first match will play here." }
                    a.button.primary href="/play" { "Play it yourself" }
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
                    ul.tournaments { @for one in &tournaments { (lists::tournament(one, &tournament_path(&one.name))) } }
                }
                section #recent.card data-refresh { h2 { "Recent" } (lists::finished(&site, &recent.matches, None)) }
            }
            div {
                section #live.card data-refresh { h2 { "Live" } (lists::live(&site, &live)) }
                section.card { h2 { "Get the tools" } (downloads::offer(&site, &headers).await) }
                section #lobbies.card data-refresh { h2 { "Lobbies" } (lobbies(&site)) }
            }
        }
    };
    Ok(layout("Home", "home.js", &body))
}

/// How to connect an agent: commands to paste, with the host name by which this visitor knows the server.
fn connecting(site: &Site, headers: &HeaderMap) -> Markup {
    let web = site.authority(headers);
    let port = site.agent_port.get().copied().unwrap_or(DEFAULT_PORT);
    let server = format!("{}{}:{port}", if site.has_tls { "tls://" } else { "" }, web.host());
    let lobby = site.config.lobby_names().next().unwrap_or("LOBBY");
    let lobby =
        if lobby.chars().all(|c| c.is_alphanumeric() || c == '-') { lobby } else { "LOBBY" };
    html! {
        ol.steps {
            li {
                "Unpack a starter:"
                span.starters {
                    @for (file, _) in &site.starters { a.button href={ "/starters/" (file) } { (file) } }
                }
            }
            li { "In its folder, play a match:" pre tabindex="0" { "python3 agent.py --server " (server) " --lobby " (lobby) " --matches 1" } }
            li { "Open the replay link that it prints, to see why it won or lost." }
        }
        p { "If your network lets only the web through:" }
        pre tabindex="0" { "turnstone connect \"python3 agent.py\" --server " (if site.is_https() { "wss" } else { "ws" }) "://" (web) " --lobby " (lobby) }
        p { "Or " a href="/play" { "take a seat yourself" } "." }
        @if site.manual_file(GUIDE).is_some() {
            p {
                "Read " a href={ "/manual/" (GUIDE) } { "the guide" } ", from nothing to a first win, and "
                a href={ "/manual/" (PROTOCOL) } { "the protocol" } ", which has the rules."
            }
        }
    }
}

fn lobbies(site: &Site) -> Markup {
    html! {
        div.scroll tabindex="0" { table {
            thead { tr { th { "Name" } th { "Game" } th.number { "Move" } th.number { "Here" } } }
            tbody {
                @for LobbyInfo { name, terms, needs_token, members, .. } in &site.lobbies.list() {
                    tr {
                        td { code { (name) } @if *needs_token { " " span.badge { "token" } } }
                        td {
                            (site.game_title(&terms.game)) " "
                            @if let Ok(game) = site.games.get(&terms.game) { small { (game.describe_params(&terms.params)) } }
                        }
                        td.number { (terms.limits.turn_ms as f64 / 1000.0) " s" }
                        td.number { (members) }
                    }
                }
            }
        } }
    }
}
