//! Who beat whom, as a table of every entrant against every other.

use maud::{Markup, html};

use super::{format_score, player_link};
use crate::web::standings::PublicStandings;

/// A table of more entrants has signs in place of scores, so that it fits the page.
const MOST_WITH_SCORES: usize = 20;

pub(super) fn cross_table(PublicStandings { rows, cross, .. }: &PublicStandings) -> Markup {
    let is_dense = cross.len() > MOST_WITH_SCORES;
    // A cell's shade goes from 0, where the other entrant took every win between them, to 4.
    let heat = |own: f64, other: f64| {
        if own + other > 0.0 { (4.0 * own / (own + other)).round() } else { 2.0 }
    };
    let text = |own: f64, other: f64| match own - other {
        _ if !is_dense => format_score((10.0 * own).round() / 10.0),
        lead if lead > 0.0 => "+".to_owned(),
        lead if lead < 0.0 => "−".to_owned(),
        _ => "=".to_owned(),
    };
    html! {
        caption.quiet {
            @if is_dense { "Whether each row is ahead (+) or behind (−) in its matches with each column." }
            @else { "Each row's score in its matches with each column." }
            @if rows.len() > cross.len() { " It has the best " (cross.len()) "." }
        }
        thead.dense[is_dense] { tr { td {} @for (place, row) in (1..=cross.len()).zip(rows) { th scope="col" title=(row.name) { (place) } } } }
        tbody.dense[is_dense] { @for (index, (row, scores)) in rows.iter().zip(cross).enumerate() { tr data-name=(row.name) {
            th scope="row" { small { (index + 1) } " " (player_link(&row.name)) }
            @for (col, score) in scores.iter().enumerate() {
                @match score.zip(cross[col][index]) {
                    Some((own, other)) => td class={ "heat" (heat(own, other)) } title={ (format_score(own)) " to " (format_score(other)) " against " (rows[col].name) } { (text(own, other)) },
                    None => td {},
                }
            }
        } } }
    }
}
