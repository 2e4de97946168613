//! The page on which a person takes a seat. `play.js` is then an agent like any other.

use std::collections::BTreeMap;

use maud::{Markup, html};
use serde_json::json;
use turnstone_games::{GameType, Games, Param};

use super::{Page, layout};
use crate::web::site::SiteState;

pub(in crate::web) async fn play(site: SiteState) -> Page {
    let body = html! {
        form #setup.card {
            h1 { "Take a seat" }
            label { "Your name" input name="player" value="human" maxlength="80" required; }
            @if !site.config.guests { label { "Your token" input name="token" type="password" required; } }
            label {
                "Game"
                select name="game" { @for game in site.games.iter() { option value=(game.name) data-seats=(game.seats.start()) { (game.title) } } }
            }
            @for field in param_fields(&site.games) { (field) }
            label {
                "Against"
                select name="opponent" {
                    @for game in site.games.names() {
                        @for bot in site.catalog.agents_for(game) { option value=(bot) data-for=(game) { "the house bot " (bot) } }
                    }
                    option value="" { "a classmate's agent" }
                }
            }
            label data-for="classmate" { "Table name, to share" input name="lobby" maxlength="80" required; }
            label data-for="classmate" { "Seconds for a move, theirs too" input name="seconds" type="number" min="1" max="3600" value="20" required; }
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

/// One field for each key. `play.js` shows it for the games that have it, with that game's range and default.
fn param_fields(games: &Games) -> Vec<Markup> {
    let field = |key: &str| {
        let own = |game: &GameType| {
            Some((game.name, choices(game).into_iter().find(|param| param.key == key)?))
        };
        let params: BTreeMap<&str, Param> = games.iter().filter_map(own).collect();
        let settings = |param: &Param| json!({"min": param.range.start(), "max": param.range.end(), "value": param.default});
        let by_game: BTreeMap<_, _> =
            params.iter().map(|(game, param)| (*game, settings(param))).collect();
        Some(html! {
            label data-for=(Vec::from_iter(by_game.keys().copied()).join(" ")) {
                (params.values().next()?.label)
                input type="number" data-param=(key) data-by-game=(json!(by_game)) required;
            }
        })
    };
    games.param_keys().into_iter().filter_map(field).collect()
}
