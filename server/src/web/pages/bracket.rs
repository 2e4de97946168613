//! The rounds of a knockout, side by side.

use maud::{Markup, html};

use super::{format_score, player_link};
use crate::web::standings::{Round, Side};

/// The name of the round with this number, from 1.
pub(super) fn round_name(number: usize, rounds_after: usize) -> String {
    match rounds_after {
        0 => "Final".to_owned(),
        1 => "Semi-finals".to_owned(),
        2 => "Quarter-finals".to_owned(),
        _ => format!("Round {number}"),
    }
}

/// Those who are sure to go on from a tie.
pub(super) fn winners(tie: &[Side]) -> impl Iterator<Item = &Side> {
    tie.iter().filter(|side| side.decided && side.ahead)
}

/// After the last round comes a column of those who are through it so far. `fresh` is a tie of that round that has just been decided.
pub(super) fn bracket(rounds: &[Round], fresh: Option<usize>) -> Markup {
    html! {
        div.bracket {
            @for (number, round) in (1..).zip(rounds) {
                div.round {
                    h3 { (round_name(number, round.rounds_after)) }
                    div.ties {
                        @for (index, sides) in round.ties.iter().enumerate() { (tie(sides, number == rounds.len() && fresh == Some(index))) }
                    }
                    @if !round.byes.is_empty() && number < rounds.len() { small { (round.byes.len()) " more had a bye." } }
                }
            }
            @if let Some(last) = rounds.last() { (through(last, rounds.len(), fresh)) }
        }
    }
}

fn tie(sides: &[Side], is_fresh: bool) -> Markup {
    html! {
        ol.tie.current[is_fresh] {
            @for side in sides {
                li.ahead[side.decided && side.ahead].beaten[side.decided && !side.ahead] data-name=(side.name) {
                    (player_link(&side.name))
                    span { (format_score(side.score)) }
                }
            }
        }
    }
}

fn through(round: &Round, number: usize, fresh: Option<usize>) -> Markup {
    html! {
        div.round.through {
            h3 { @if round.rounds_after == 0 { "Champion" } @else { (round_name(number + 1, round.rounds_after - 1)) } }
            div.ties {
                @for (index, sides) in round.ties.iter().enumerate() {
                    @for side in winners(sides) {
                        ol.tie.arriving[fresh == Some(index)] { li.ahead data-name=(side.name) { (player_link(&side.name)) } }
                    }
                    @if winners(sides).next().is_none() { ol.tie.open { li { "?" } } }
                }
                @for name in &round.byes { ol.tie { li data-name=(name) { (player_link(name)) small { "bye" } } } }
            }
        }
    }
}
