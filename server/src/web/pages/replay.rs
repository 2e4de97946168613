//! A record, cut into the frames of a replay.

use maud::{Markup, html};
use turnstone_games::GameType;
use turnstone_games::svg::SvgBoard;
use turnstone_protocol::{Games, Record, RecordError, Seat, Step};

use crate::web::render::MatchRenderer;

pub(super) struct Replay {
    pub(super) game: GameType,
    pub(super) board: SvgBoard,
    /// The first frame is the start, after any deal.
    pub(super) frames: Vec<ReplayFrame>,
    /// The reader's own seat, and why its program forfeited if it did.
    pub(super) own_seat: Option<(Seat, Option<String>)>,
}

#[derive(Default)]
pub(super) struct ReplayFrame {
    pub(super) svg: String,
    pub(super) labels: Vec<Markup>,
    /// The frame's moves, by their index in the record. Only moves that are made at once share a frame.
    pub(super) steps: Vec<usize>,
    pub(super) think_ms: Vec<f64>,
    /// Each seat's tiles at the end of the frame, in a game that deals any.
    pub(super) hands: Vec<Vec<usize>>,
    /// A review of the move, in a page that has no server to ask for one.
    pub(super) remark: Option<Markup>,
    /// What the movers said of their moves.
    pub(super) infos: Vec<String>,
    /// What programs wrote on standard error meanwhile, if the record has that.
    pub(super) stderr: String,
}

impl Replay {
    pub(super) fn of(games: &Games, record: &Record) -> Result<Self, RecordError> {
        record.verify(games)?;
        let game = record.game_type(games)?;
        let mut renderer = MatchRenderer::new(game, &record.setup)
            .map_err(|why| RecordError::Untrue(why.to_string()))?;
        let mut frames =
            vec![ReplayFrame { labels: vec![html! { "The start" }], ..ReplayFrame::default() }];
        let mut next = ReplayFrame::default();
        let mut has_hands = false;
        let mut frame_of_step = Vec::new();
        record.replay(games, |frame, _| {
            has_hands |= frame.held.iter().any(|hand| !hand.is_empty());
            for drawn in
                frame.events.iter().filter_map(|event| renderer.draw(event, &record.players))
            {
                next.svg += &drawn.svg;
                next.labels.push(drawn.label);
            }
            if let Step::Move { think_ms, info, .. } = frame.step {
                next.steps.push(frame_of_step.len());
                next.infos.extend(info.as_ref().map(ToString::to_string));
                next.think_ms.extend(think_ms);
            }
            frame_of_step.push(frames.len());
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
        Ok(Self { game: game.clone(), board: renderer.board, frames, own_seat: None })
    }
}
