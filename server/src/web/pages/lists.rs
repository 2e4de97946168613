//! Lists of matches.

use maud::{Markup, html};

use super::player_link;
use crate::runtime::now_ms;
use crate::store::Listed;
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

fn title(id: &str, game: &str, lobby: Option<&str>) -> Markup {
    html! {
        span.what {
            a href={ "/matches/" (id) } { (game) }
            small { bdi { (lobby.unwrap_or("practice")) } }
        }
    }
}

/// The running matches, of all lobbies or of one.
pub(super) fn live(site: &Site, lobby: Option<&str>) -> Markup {
    let mut live = site.feeds.live();
    live.retain(|info| lobby.is_none_or(|lobby| lobby == info.lobby));
    html! {
        ul.matches {
            @for info in live.iter().take(LIVE_SHOWN) {
                li {
                    (title(&info.match_id, site.game_title(&info.game), site.public_name(&info.lobby).as_deref()))
                    span.who { @for name in &info.players { span { (player_link(name)) } } }
                    a.badge.live href={ "/matches/" (info.match_id) } { "Watch" }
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
                    (title(&one.match_id, site.game_title(&one.game), one.lobby.as_deref()))
                    span.who {
                        @for result in &one.results {
                            @let has_won = result.score > 0.0 && !one.void;
                            span.won[has_won] {
                                @if has_won { span role="img" aria-label="first:" { "★ " } }
                                (player_link(&result.name))
                                @if result.fault.is_some() { " " span.badge.fault { "fault" } }
                            }
                        }
                        @if one.void { span.badge { "void" } }
                        @for detail in one.results.iter().filter(|result| Some(&*result.name) == player).filter_map(|result| result.detail.as_ref()) {
                            span.detail.sentence { (detail) }
                        }
                    }
                    small { (ago(one.started_ms)) }
                }
            }
            @if matches.is_empty() { li.quiet { "None." } }
        }
    }
}
