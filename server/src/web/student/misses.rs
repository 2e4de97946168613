//! The part of a student's feedback that draws each test position which the program got wrong.

use maud::{Markup, PreEscaped, html};
use serde_json::Value;
use turnstone_course::misses::Miss;
use turnstone_protocol::{Games, counted};

/// At most this many of a position's right moves are drawn. The words above them list all.
const MOST_DRAWN: usize = 2;

pub(super) fn misses_card(misses: &[Miss], games: &Games) -> Markup {
    html! {
        section.card {
            h2 { "Your program missed " (counted(misses.len(), "test position")) }
            @for (number, miss) in (1..).zip(misses) { (miss_html(number, miss, games)) }
        }
    }
}

fn miss_html(number: usize, miss: &Miss, games: &Games) -> Markup {
    let best = &miss.position().best;
    let held = miss.board(None, games).map(|board| board.held.clone()).unwrap_or_default();
    let prefix = format!("miss{number}-");
    html! {
        div.miss {
            h3 { "Miss " (number) ", with " (miss.mover(games)) " to move" }
            p {
                @match &miss.answer {
                    Ok(choice) => { "Your program played " bdi { (miss.in_words(choice, games)) } ". " }
                    Err(why) => { "Your program made no legal move (" bdi { (why) } "). " }
                }
                @if best.len() == 1 { "The right move is " } @else { "The right moves are " }
                bdi { (miss.right_moves(games)) } "."
            }
            div.boards {
                figure {
                    (board_svg(miss, None, &prefix, games).unwrap_or_default())
                    figcaption {
                        "The position"
                        @for tile in held {
                            " " span.held { svg viewBox="0 0 60 60" role="img" aria-label="tile" { use href={ "#" (prefix) "tile-" (tile) } {} } (tile) }
                        }
                    }
                }
                @if let Ok(choice) = &miss.answer {
                    figure.wrong { (board_svg(miss, Some(choice), &prefix, games).unwrap_or_default()) figcaption { "✗ Your move" } }
                }
                @for choice in best.iter().take(MOST_DRAWN) {
                    figure.right { (board_svg(miss, Some(choice), &prefix, games).unwrap_or_default()) figcaption { "✓ A right move" } }
                }
            }
        }
    }
}

/// The board after `choice`, or else the position, whose empty board the others then refer to.
/// Each position has its own tiles under the same ids, so those get its `prefix`.
fn board_svg(miss: &Miss, choice: Option<&Value>, prefix: &str, games: &Games) -> Option<Markup> {
    let (record, board) = (miss.any_record(), miss.board(choice, games)?);
    let mut renderer = record.game_type(games).ok()?.renderer(&record.setup).ok()?;
    let empty = renderer.empty_board();
    let [before, after] = board.events.each_ref().map(|events| {
        let layers = events.iter().filter_map(|event| renderer.draw(event));
        layers.map(|layer| layer.svg).collect::<String>()
    });
    let label = if choice.is_some() {
        format!("The board after {}", board.choice)
    } else {
        "The position".to_owned()
    };
    Some(html! {
        svg.board viewBox=(empty.view_box) role="img" aria-label=(label) {
            @if choice.is_none() { g id={ (prefix) "empty" } { (with_own_ids(&empty.under, prefix)) } }
            @else { use href={ "#" (prefix) "empty" } {} }
            g.layers { g { (with_own_ids(&before, prefix)) } g.now { (with_own_ids(&after, prefix)) } }
            (with_own_ids(&renderer.over_now(), prefix))
        }
    })
}

fn with_own_ids(svg: &str, prefix: &str) -> Markup {
    let attributes = [" id=\"", " href=\"#", "=\"url(#"].into_iter();
    PreEscaped(
        attributes
            .fold(svg.to_owned(), |svg, start| svg.replace(start, &format!("{start}{prefix}"))),
    )
}
