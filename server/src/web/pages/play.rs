//! The page on which a person takes a seat. `play.js` is then an agent like any other.

use maud::html;
use turnstone_games::GAMES;

use super::{Page, game_name, layout};
use crate::web::site::SiteState;

pub(in crate::web) async fn play(site: SiteState) -> Page {
    let body = html! {
        form #setup.card {
            h1 { "Take a seat" }
            label { "Your name" input name="player" value="human" maxlength="80" required; }
            @if !site.config.guests { label { "Your token" input name="token" type="password" required; } }
            label { "Game" select name="game" { @for game in GAMES { option value=(game) { (game_name(game)) } } } }
            label { "Board size" input name="size" type="number" min="1" max="100" value="6" required; }
            label data-for="ttt ttt-simultaneous" { "In a row" input name="k" type="number" min="1" max="100" value="3" required; }
            label data-for="tsuro" { "Seats" input name="seats" type="number" min="2" max="8" value="2" required; }
            label {
                "Against"
                select name="opponent" {
                    @for game in GAMES {
                        @for bot in site.house.bots(game) { option value=(bot) data-for=(game) { "the house bot " (bot) } }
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
