//! The viewer: a board, its seats and its moves. `viewer.js` brings it to life.

use maud::{Markup, PreEscaped, html};
use turnstone_games::svg::SvgBoard;
use turnstone_protocol::{Record, SeatResult};

use super::reel::{Reel, Scene};
use super::{game_name, player_link};
use crate::feed::Bill;

fn board(game: &str, canvas: &SvgBoard, scenes: &[Scene]) -> Markup {
    html! {
        div.stage {
            svg.board viewBox=(canvas.view_box) role="img" aria-label={ "The " (game_name(game)) " board. The list of moves tells the same." } {
                (PreEscaped(&canvas.under))
                g.layers { @for scene in scenes { g { (PreEscaped(&scene.ink)) } } }
                g.overlay {}
                (PreEscaped(&canvas.over))
            }
        }
    }
}

/// A seat's colour, with its number or its mark.
fn chip(game: &str, seat: usize) -> Markup {
    let sign = if game == "tsuro" { seat.to_string() } else { ["x", "o"][seat % 2].to_owned() };
    html! { span class={ "chip s" (seat) } role="img" aria-label={ "Seat " (seat) } { (sign) } }
}

fn controls() -> Markup {
    html! {
        div.controls role="group" aria-label="Moves" {
            button data-go="first" aria-label="To the start" { "«" }
            button data-go="back" aria-label="One move back" { "‹" }
            button.primary data-go="play" { "Play" }
            button data-go="on" aria-label="One move on" { "›" }
            button data-go="last" aria-label="To the end" { "»" }
            input type="range" min="0" max="0" aria-label="Move";
        }
    }
}

pub(super) fn live(bill: &Bill, canvas: &SvgBoard) -> Markup {
    html! {
        section.viewer data-live data-match=(bill.match_id) data-game=(bill.game) {
            (board(&bill.game, canvas, &[Scene::default()]))
            div.side {
                ol.seats {
                    @for (seat, name) in bill.players.iter().enumerate() {
                        li { (chip(&bill.game, seat)) span.name { (player_link(name)) } span.clock role="timer" {} }
                    }
                }
                p.caption aria-live="polite" {}
                ol.moves aria-label="Moves" { li { a href="#0" { "The start" } } }
            }
        }
    }
}

/// `is_online` is false in a file, where there is no server to link to.
pub(super) fn replay(record: &Record, reel: &Reel, is_online: bool) -> Markup {
    let place = |result: &SeatResult| match (result.score, result.fault) {
        (1.0, _) => html! { span.badge.won { "★ won" } },
        (0.0, Some(fault)) => html! { span.badge.fault { (fault.to_string().replace('_', " ")) } },
        (0.0, None) => html! { span.badge { "rank " (result.rank) } },
        _ => html! { span.badge.won { "★ shared" } },
    };
    html! {
        section.viewer data-match=(record.match_id) data-game=(record.game) {
            (board(&record.game, &reel.canvas, &reel.scenes))
            div.side {
                ol.seats {
                    @for result in &record.results {
                        li {
                            (chip(&record.game, result.seat.index()))
                            span.name {
                                @if is_online { (player_link(&result.name)) } @else { bdi { (result.name) } }
                                span.result { (place(result)) }
                            }
                            span.hand {}
                            @if is_online { button.review data-seat=(result.seat) aria-label={ "Review the moves of " (result.name) } { "Review" } }
                            @if let Some(detail) = &result.detail { p.detail.sentence { (detail) } }
                        }
                    }
                }
                (controls())
                p.caption aria-live="polite" {}
                ol.moves aria-label="Moves" { @for (number, scene) in reel.scenes.iter().enumerate() { (entry(number, scene)) } }
            }
        }
    }
}

fn entry(number: usize, scene: &Scene) -> Markup {
    let time = |ms: &f64| if *ms < 10.0 { format!("{ms:.1} ms") } else { format!("{ms:.0} ms") };
    let hands = (!scene.hands.is_empty()).then(|| format!("{:?}", scene.hands));
    html! {
        li data-steps=(format!("{:?}", scene.steps)) data-hands=[hands] {
            a href={ "#" (number) } { (scene.sentences.join("; ")) }
            small { (scene.think_ms.iter().map(time).collect::<Vec<_>>().join(", ")) }
        }
    }
}
