//! Lists of matches.

use std::sync::Arc;

use maud::{Markup, html};
use turnstone_tournament::State;

use super::player_link;
use super::viewer::chip;
use crate::matches::LiveMatchInfo;
use crate::runtime::now_ms;
use crate::store::Listed;
use crate::tournaments::Overview;
use crate::web::site::Site;

const LIVE_SHOWN: usize = 12;

fn ago(then_ms: u64) -> String {
    match now_ms().saturating_sub(then_ms) / 60_000 {
        0 => "just now".to_owned(),
        minutes @ ..120 => format!("{minutes} min ago"),
        minutes @ ..2880 => format!("{} h ago", minutes / 60),
        minutes => format!("{} days ago", minutes / 1440),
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

/// A tournament's line, which links to `path`.
pub(super) fn tournament(progress: &Overview, path: &str) -> Markup {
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
pub(super) fn live(site: &Site, live: &[Arc<LiveMatchInfo>]) -> Markup {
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

/// A list of finished matches. With `player`, each of that player's faults is spelled out.
pub(super) fn finished(site: &Site, matches: &[Listed], player: Option<&str>) -> Markup {
    html! {
        ul.matches {
            @for one in matches {
                li {
                    a.thumbnail href={ "/matches/" (one.match_id) } tabindex="-1" aria-hidden="true" {
                        img src={ "/matches/" (one.match_id) "/board.svg" } alt="" width="72" height="72" loading="lazy";
                    }
                    @let when = html! { @if one.void { span.badge { "void" } } small.when { (ago(one.started_ms)) } };
                    (title(&one.match_id, site.game_title(&one.game), one.lobby.as_deref(), &when))
                    ol.who {
                        @for result in &one.results {
                            @let has_won = result.score > 0.0 && !one.void;
                            li.won[has_won] {
                                (seated(site, &one.game, result.seat.index(), &result.name))
                                @if has_won { span.star role="img" aria-label="first" { "★" } }
                                @if result.fault.is_some() { span.badge.fault { "fault" } }
                            }
                        }
                    }
                    @for detail in one.results.iter().filter(|result| Some(&*result.name) == player).filter_map(|result| result.detail.as_ref()) {
                        p.detail.sentence { (detail) }
                    }
                }
            }
            @if matches.is_empty() { li.quiet { "None." } }
        }
    }
}
