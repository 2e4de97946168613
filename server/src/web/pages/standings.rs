//! A tournament's progress and its standings.

use maud::{Markup, html};
use turnstone_tournament::{EntrantId, Progress, State};

use super::rating_graph::{IntervalScale, rating};
use super::{format_score, player_link, time};
use crate::web::standings::{Row, Summary};

pub(super) fn progress(progress: &Progress) -> Markup {
    let Progress { state, played, scheduled, phase, phases, entrants, .. } = progress;
    html! {
        p.progress {
            span.badge.live[*state == State::Running] { (state) }
            @if let (Some(phase), 2..) = (phase, phases) { span { "Phase " (phase) " of " (phases) } }
            span { (played) " of " (scheduled) " matches" }
            @if let Some(until) = progress.hosted.as_ref().and_then(|hosted| hosted.uploads_until) { span { "Uploads close on " (time(until.in_ms())) } }
            @if progress.waiting > 0 { span { (progress.waiting) " to make up or play again" } }
            @let counted = entrants.iter().filter(|one| progress.hosted.is_none() || one.program.is_some());
            span { (counted.clone().filter(|one| one.connected).count()) " of " (counted.count()) @if progress.hosted.is_some() { " ready" } @else { " connected" } }
            progress value=(played) max=(scheduled.max(&1)) aria-label="Matches played" {}
        }
    }
}

/// `reader` is the entrant whose row stands out.
pub(super) fn standings(summary: &Summary, reader: Option<EntrantId>) -> Markup {
    let rows = &summary.standings.rows;
    let scale = IntervalScale::of(rows.iter().filter_map(|row| row.rating));
    let presence = |row: &Row| {
        if summary.is_connected(row) { ("●", "connected") } else { ("○", "not connected") }
    };
    html! {
        table.standings {
            thead { tr {
                th.number { "#" } th { "Entrant" } th.number.extra { "Played" } th.number.extra { "Score" } th.number { "Mean" }
                th.number { "Rating" } th.wide { "95% interval" } th.number.extra { "Faults" } th.number.extra { "Absent" } th.number.extra { "Think" }
            } }
            tbody { @for row in rows { @let is_own = Some(row.entrant) == reader; tr.retired[!row.active].own[is_own] id=[is_own.then_some("you")] data-name=(row.name) {
                td.number { (row.rank) }
                th scope="row" { @let (sign, label) = presence(row); span.presence role="img" aria-label=(label) title=(label) { (sign) } (player_link(&row.name)) @if is_own { " " span.badge.live { "you" } } @if row.owed > 0 { " " small title="Ranked below the rest until these are played" { (row.owed) " to make up" } } }
                td.number.extra { (row.played) }
                td.number.extra { (format_score(row.score)) }
                td.number { strong { (format!("{:.1}%", 100.0 * row.mean)) } }
                td.number { (rating(row.rating)) }
                td.wide { @if let Some(one) = row.rating { (scale.interval(one)) } }
                td.number.extra { (row.faults.values().sum::<u32>()) }
                td.number.extra { (row.absent) }
                td.number.extra { (format!("{:.0} ms", row.think_ms)) }
            } } }
        }
    }
}
