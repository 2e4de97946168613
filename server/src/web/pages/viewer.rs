//! The viewer: a board, its seats and its moves. `viewer.js` makes it interactive.

use maud::{Markup, PreEscaped, html};
use turnstone_games::GameType;
use turnstone_games::svg::SvgBoard;
use turnstone_protocol::{Record, Seat, SeatResult};

use super::player_link;
use super::replay::{Replay, ReplayFrame};
use crate::matches::LiveMatchInfo;

fn picture(game: &GameType, board: &SvgBoard, frames: &[ReplayFrame]) -> Markup {
    html! {
        div.stage {
            svg.board viewBox=(board.view_box) role="img" aria-label={ "The " (game.title) " board. The list of moves tells the same." } {
                (PreEscaped(&board.under))
                g.layers { @for frame in frames { g { (PreEscaped(&frame.svg)) } } }
                g.overlay {}
                (PreEscaped(&board.over))
            }
        }
    }
}

/// A seat's colour, with its number or its mark.
pub(super) fn chip(game: &GameType, seat: usize) -> Markup {
    let sign = game.seat_label(Seat::new(seat));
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

pub(super) fn live(game: &GameType, info: &LiveMatchInfo, board: &SvgBoard) -> Markup {
    html! {
        section.viewer data-live data-match=(info.match_id) data-game=(info.game) {
            (picture(game, board, &[ReplayFrame::default()]))
            div.side {
                ol.seats {
                    @for (seat, name) in info.players.iter().enumerate() {
                        li { (chip(game, seat)) span.name { (player_link(name)) } span.clock role="timer" {} }
                    }
                }
                p.caption aria-live="polite" {}
                ol.moves aria-label="Moves" { li { a href="#0" { "The start" } } }
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum ReplayKind {
    Online,
    /// Online, of a match that no longer counts.
    Void,
    /// On the projector, where a name leads nowhere.
    Show,
    /// In a file, where there is no server to link to.
    File,
}

pub(super) fn replay(record: &Record, replay: &Replay, kind: ReplayKind) -> Markup {
    let is_online = matches!(kind, ReplayKind::Online | ReplayKind::Void);
    let own = |result: &SeatResult| {
        replay
            .own_seat
            .as_ref()
            .filter(|(seat, _)| *seat == result.seat)
            .map(|(_, verdict)| verdict)
    };
    let place = |result: &SeatResult| match (result.score, result.fault) {
        _ if kind == ReplayKind::Void => html! { span.badge { "void" } },
        (1.0, _) => html! { span.badge.won { "★ won" } },
        (0.0, Some(fault)) => html! { span.badge.fault { (fault.to_string().replace('_', " ")) } },
        (0.0, None) => html! { span.badge { "rank " (result.rank) } },
        _ => html! { span.badge.won { "★ shared" } },
    };
    html! {
        section.viewer data-match=(record.match_id) data-game=(record.game) {
            (picture(&replay.game, &replay.board, &replay.frames))
            div.side {
                ol.seats {
                    @for result in &record.results {
                        li {
                            (chip(&replay.game, result.seat.index()))
                            span.name {
                                @if is_online { (player_link(&result.name)) } @else { bdi { (result.name) } }
                                @if own(result).is_some() { " " span.badge.live { "you" } }
                                span.result { (place(result)) }
                            }
                            span.hand {}
                            @if is_online { button.review data-seat=(result.seat) aria-label={ "Review the moves of " (result.name) } { "Review" } }
                            @if let Some(Some(verdict)) = own(result) { p.detail { "Your program " (verdict) } }
                            @else if let Some(detail) = &result.detail { p.detail.sentence { (detail) } }
                        }
                    }
                }
                (controls())
                p.verdict role="status" {}
                p.caption aria-live="polite" {}
                ol.moves aria-label="Moves" { @for (number, frame) in replay.frames.iter().enumerate() { (entry(number, frame)) } }
            }
        }
    }
}

fn entry(number: usize, frame: &ReplayFrame) -> Markup {
    let time = |ms: &f64| if *ms < 10.0 { format!("{ms:.1} ms") } else { format!("{ms:.0} ms") };
    let hands = (!frame.hands.is_empty()).then(|| format!("{:?}", frame.hands));
    html! {
        li data-steps=(format!("{:?}", frame.steps)) data-hands=[hands] {
            a href={ "#" (number) } { @for (index, label) in frame.labels.iter().enumerate() { @if index > 0 { "; " } (label) } }
            small { (frame.think_ms.iter().map(time).collect::<Vec<_>>().join(", ")) }
            @if let Some(remark) = &frame.remark { (remark) }
            @for info in &frame.infos { span.info { bdi { (info) } } }
            @if !frame.stderr.is_empty() { pre.own-log { (frame.stderr) } }
        }
    }
}
