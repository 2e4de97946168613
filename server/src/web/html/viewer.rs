//! Draws a match: a board, its seats and its moves, and what a review says of them. The game's own
//! renderer gives the SVG, and `viewer.js` makes it interactive.

use maud::{Markup, PreEscaped, html};
use serde_json::{Value, json};
use turnstone_agents::{Catalog, Remark};
use turnstone_games::svg::{SvgBoard, SvgLayer, SvgRenderer};
use turnstone_games::{GameType, Games, RuleError, Seat};
use turnstone_protocol::{Record, RecordError, SeatResult, Step};

use super::{asset_text, fault_badge, offline_page, player_link, version_label};
use crate::matches::LiveMatchInfo;

/// Each drawing plays the match again, so in a very long one the later mistakes get only words.
const MOST_DRAWN: usize = 50;

/// A game's renderer, with captions that name the players.
pub(crate) struct MatchRenderer {
    /// The board before any event.
    pub(crate) board: SvgBoard,
    renderer: Box<dyn SvgRenderer<str>>,
}

impl MatchRenderer {
    pub(crate) fn new(game: &GameType, setup: &Value) -> Result<Self, RuleError> {
        let renderer = game.renderer(setup)?;
        Ok(Self { board: renderer.empty_board(), renderer })
    }

    pub(crate) fn draw(&mut self, event: &str, players: &[String]) -> Option<DrawnEvent> {
        let SvgLayer { seat, caption, svg, picture, .. } = self.renderer.draw(event)?;
        let who = match seat.and_then(|seat| Some((seat, players.get(seat.index())?))) {
            // One house bot may fill several seats.
            Some((seat, name)) if players.iter().filter(|other| *other == name).count() > 1 => {
                format!("{name} (seat {seat}) ")
            }
            Some((_, name)) => format!("{name} "),
            None => String::new(),
        };
        let what = html! {
            @match &picture {
                Some(picture) => {
                    (picture.caption) " "
                    svg.move viewBox=(picture.view_box) role="img" aria-label=(caption) aria-hidden=(picture.caption == caption) {
                        (PreEscaped(&picture.svg))
                    }
                }
                None => (caption),
            }
        };
        Some(DrawnEvent {
            seat,
            svg,
            words: format!("{who}{caption}"),
            label: html! { bdi { (who) } (what) },
            what,
        })
    }

    fn draw_all(&mut self, events: &[impl AsRef<str>], players: &[String]) -> Vec<DrawnEvent> {
        events.iter().filter_map(|event| self.draw(event.as_ref(), players)).collect()
    }
}

/// What one event adds to a match's page.
pub(crate) struct DrawnEvent {
    pub(crate) seat: Option<Seat>,
    /// What it adds to the board.
    pub(crate) svg: String,
    /// The event in a sentence.
    pub(crate) words: String,
    /// The same, with any picture of the move.
    pub(crate) label: Markup,
    /// `label`, without the name.
    pub(crate) what: Markup,
}

/// A finished match's last position, as an image file.
pub(crate) fn final_position(games: &Games, record: &Record) -> Option<String> {
    let mut drawing = MatchRenderer::new(&*record.game_type(games).ok()?, &record.setup).ok()?;
    let mut layers = String::new();
    let replayed = record.replay(games, |frame, _| {
        layers.extend(drawing.draw_all(&frame.events, &[]).into_iter().map(|drawn| drawn.svg));
    });
    replayed.ok()?;
    let SvgBoard { view_box, under, .. } = &drawing.board;
    let (style, over) = (asset_text("board.css"), drawing.renderer.over_now());
    Some(format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" class="still" viewBox="{view_box}"><style>{style}</style>{under}{layers}{over}</svg>"#
    ))
}

/// A record, cut into the frames of a replay.
pub(crate) struct Replay {
    pub(crate) game: GameType,
    pub(crate) board: SvgBoard,
    /// The first frame is the start, after any deal.
    pub(crate) frames: Vec<ReplayFrame>,
    /// The reader's own seat, and why its program forfeited if it did.
    pub(crate) own_seat: Option<(Seat, Option<String>)>,
    /// In a ladder's match, the version of each seat's program.
    pub(crate) versions: Vec<usize>,
}

#[derive(Default)]
pub(crate) struct ReplayFrame {
    svg: String,
    labels: Vec<Markup>,
    /// The frame's moves, by their index in the record. Only moves that are made at once share a frame.
    pub(crate) steps: Vec<usize>,
    pub(super) think_ms: Vec<f64>,
    /// Whether the referee played the move, as part of an opening.
    is_opening: bool,
    /// Each seat's tiles at the end of the frame, in a game that deals any.
    hands: Vec<Vec<usize>>,
    /// Each seat's clock for the whole game at the end of the frame, if there are any.
    clocks_ms: Vec<u64>,
    /// A review of the move, in a page that has no server to ask for one.
    pub(crate) remark: Option<Markup>,
    /// What the movers said of their moves.
    infos: Vec<String>,
    /// What programs wrote on standard error meanwhile, if the record has that.
    stderr: String,
}

impl Replay {
    pub(crate) fn of(games: &Games, record: &Record) -> Result<Self, RecordError> {
        record.check(games)?;
        let game = record.game_type(games)?;
        let mut renderer = MatchRenderer::new(&game, &record.setup)
            .map_err(|why| RecordError::Untrue(why.to_string()))?;
        let full_clocks = vec![record.limits.clock_ms; record.players.len()];
        let mut frames = vec![ReplayFrame {
            labels: vec![html! { "The start" }],
            clocks_ms: if record.limits.clock_ms > 0 { full_clocks } else { Vec::new() },
            ..ReplayFrame::default()
        }];
        let mut next = ReplayFrame::default();
        let mut has_hands = false;
        let mut frame_of_step = Vec::new();
        record.replay(games, |frame, _| {
            has_hands |= frame.held.iter().any(|hand| !hand.is_empty());
            for drawn in renderer.draw_all(&frame.events, &record.players) {
                next.svg += &drawn.svg;
                next.labels.push(drawn.label);
            }
            if let Step::Move { think_ms, info, .. } = frame.step {
                next.steps.push(frame_of_step.len());
                next.infos.extend(info.as_ref().map(ToString::to_string));
                next.think_ms.extend(think_ms);
                next.is_opening |= think_ms.is_none();
            }
            frame_of_step.push(frames.len());
            next.clocks_ms = frame.clocks_ms;
            if !next.labels.is_empty() {
                frames.push(std::mem::take(&mut next));
            }
            if let Some(last) = frames.last_mut().filter(|_| has_hands) {
                last.hands = frame.held;
            }
        })?;
        let last = frames.len() - 1;
        for part in &record.stderr {
            let frame = part.step.and_then(|step| frame_of_step.get(step));
            frames[frame.map_or(0, |&frame| frame.min(last))].stderr += &part.text;
        }
        Ok(Self {
            game: game.into_owned(),
            board: renderer.board,
            frames,
            own_seat: None,
            versions: Vec::new(),
        })
    }
}

/// A match's replay as one page that needs no server.
pub fn replay_html(games: &Games, record: &Record) -> Result<String, RecordError> {
    let replay = Replay::of(games, record)?;
    let viewer = replay_viewer(record, &replay, ReplayKind::File);
    let title = record.rules_hash().map_or(replay.game.title, |_| &record.game);
    let body = html! {
        div.heading { h1 { (title) " " small { (record.match_id) } } }
        (viewer)
    };
    let script = "new Viewer(document.querySelector(\".viewer\")).takeOverPage();";
    Ok(offline_page(&record.players.join(" – "), &body, script))
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ReplayKind {
    Online,
    /// Online, of a match that no longer counts.
    Void,
    /// On the projector, where a name leads nowhere.
    Show,
    /// In a file, where there is no server to link to.
    File,
}

pub(crate) fn replay_viewer(record: &Record, replay: &Replay, kind: ReplayKind) -> Markup {
    let is_online = matches!(kind, ReplayKind::Online | ReplayKind::Void);
    let place = |result: &SeatResult| match (result.score, result.fault) {
        _ if kind == ReplayKind::Void => html! { span.badge { "void" } },
        (1.0, _) => html! { span.badge.won { "★ won" } },
        (0.0, Some(fault)) => html! { (fault_badge(fault)) },
        (0.0, None) => html! { span.badge { "rank " (result.rank) } },
        _ => html! { span.badge.won { "★ shared win" } },
    };
    html! {
        section.viewer data-match=(record.match_id) data-game=(record.game) {
            (picture(&replay.game, &replay.board, &replay.frames))
            div.side {
                ol.seats {
                    @for result in &record.results {
                        @let own = replay.own_seat.as_ref().filter(|(seat, _)| *seat == result.seat);
                        li {
                            (chip(&replay.game, result.seat.index()))
                            span.name {
                                @if is_online { (player_link(&result.name)) } @else { bdi { (result.name) } }
                                (version_label(&replay.versions, result))
                                @if own.is_some() { " " span.badge.live { "you" } }
                                span.result { (place(result)) }
                            }
                            @if record.limits.clock_ms > 0 { span.clock title=(record.limits.in_words()) {} }
                            span.hand {}
                            @if is_online { button.review data-seat=(result.seat) aria-label={ "Review the moves of " (result.name) } { "Review" } }
                            @if let Some((_, Some(verdict))) = own { p.detail { "Your program " (verdict) } }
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

pub(crate) fn live_viewer(game: &GameType, info: &LiveMatchInfo, board: &SvgBoard) -> Markup {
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

fn picture(game: &GameType, board: &SvgBoard, frames: &[ReplayFrame]) -> Markup {
    html! {
        div.stage {
            svg.board viewBox=(board.view_box) role="img" aria-label={ "The " (game.title) " board. The list of moves describes it in words." } {
                (PreEscaped(&board.under))
                g.layers { @for frame in frames { g { (PreEscaped(&frame.svg)) } } }
                g.overlay {}
                (PreEscaped(&board.over))
            }
        }
    }
}

/// A seat's colour, with its number or its symbol.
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
            button data-go="on" aria-label="One move forward" { "›" }
            button data-go="last" aria-label="To the end" { "»" }
            input type="range" min="0" max="0" aria-label="Move";
        }
    }
}

fn entry(number: usize, frame: &ReplayFrame) -> Markup {
    let time = |ms: &f64| if *ms < 10.0 { format!("{ms:.1} ms") } else { format!("{ms:.0} ms") };
    let hands = (!frame.hands.is_empty()).then(|| format!("{:?}", frame.hands));
    let clocks = (!frame.clocks_ms.is_empty()).then(|| format!("{:?}", frame.clocks_ms));
    html! {
        li data-steps=(format!("{:?}", frame.steps)) data-hands=[hands] data-clocks=[clocks] {
            a href={ "#" (number) } {
                @for (index, label) in frame.labels.iter().enumerate() { @if index > 0 { "; " } (label) }
                @if frame.is_opening { " " span.badge.opening { "opening, played by the referee" } }
            }
            small { (frame.think_ms.iter().map(time).collect::<Vec<_>>().join(", ")) }
            @if let Some(remark) = &frame.remark { (remark) }
            @for info in &frame.infos { span.info { bdi { (info) } } }
            @if !frame.stderr.is_empty() { pre.own-log { (frame.stderr) } }
        }
    }
}

/// Each remark as it stands in the list of moves. A mistake has a button that puts the better move on the board.
pub(crate) fn remarks_html(games: &Games, record: &Record, remarks: &[Remark]) -> Vec<Markup> {
    let mut mistakes = 0;
    let drawn = remarks.iter().map(|remark| {
        mistakes += usize::from(remark.is_mistake);
        let is_drawn = remark.is_mistake && mistakes <= MOST_DRAWN;
        remark_html(remark, is_drawn.then(|| draw_better_move(games, record, remark)).flatten())
    });
    drawn.collect()
}

fn remark_html(remark: &Remark, better_move: Option<(String, Markup)>) -> Markup {
    let estimate = |chance: f64| {
        let about = if remark.proven { "" } else { "about " };
        format!("{about}{}% to win", (100.0 * chance).round())
    };
    html! {
        span.remark.mistake[remark.is_mistake] {
            @if remark.is_mistake { "Mistake. " }
            @match remark.chance {
                Some(chance) => { "Played: " (estimate(chance)) ". " }
                None => "The best mixed strategy never plays this move. ",
            }
            @if let Some((svg, what)) = better_move {
                button.better data-ink=(svg) aria-pressed="false" { "Best move: " (what) ", " (estimate(remark.best_chance)) }
            } @else if remark.is_mistake {
                "Best move: " (remark.best) ", " (estimate(remark.best_chance)) "."
            }
        }
    }
}

/// The layer of the board that the best move would have made, and that move's caption.
fn draw_better_move(games: &Games, record: &Record, remark: &Remark) -> Option<(String, Markup)> {
    let mut other = record.clone();
    if record.rules_hash().is_some() {
        let (place, snapshot) = remark.best_snapshot.as_ref()?;
        other.snapshots.get_mut(*place)?.clone_from(snapshot);
    }
    // Where seats move at once, nothing is drawn until they all have.
    other.steps.truncate(remark.step + record.players.len());
    let Step::Move { seat, choice, .. } = other.steps.get_mut(remark.step)? else { return None };
    let mover: Seat = *seat;
    choice.clone_from(&remark.best_move);
    let mut renderer = MatchRenderer::new(&*record.game_type(games).ok()?, &record.setup).ok()?;
    let mut drawn: Vec<DrawnEvent> = Vec::new();
    let mut step = 0;
    // The steps no longer lead to the record's result, so this ends in an error.
    let _ = other.replay(games, |frame, _| {
        if step <= remark.step || drawn.is_empty() {
            drawn = renderer.draw_all(&frame.events, &record.players);
        }
        step += 1;
    });
    let svg = drawn.iter().map(|event| event.svg.as_str()).collect();
    let own = drawn.into_iter().find(|event| event.seat == Some(mover))?;
    (step > remark.step).then_some((svg, own.what))
}

/// Every seat's chance after each move, and its score at the end.
pub(crate) fn chances_json(catalog: &Catalog, record: &Record) -> Value {
    let chances = catalog.chances(record).unwrap_or_default().into_iter();
    let moves: Vec<Value> =
        chances.map(|(step, chances)| json!({"step": step, "chances": chances})).collect();
    let scores: Vec<f64> = record.results.iter().map(|result| result.score).collect();
    json!({"moves": moves, "scores": scores})
}
