//! A record, cut into the frames of a replay.

use turnstone_games::svg::SvgBoard;
use turnstone_protocol::{Frame, Record, RecordError, Step};

use crate::web::render::DynRenderer;

pub(super) struct Replay {
    pub(super) board: SvgBoard,
    /// The first frame is the start, after any deal.
    pub(super) frames: Vec<ReplayFrame>,
}

#[derive(Default)]
pub(super) struct ReplayFrame {
    pub(super) svg: String,
    pub(super) sentences: Vec<String>,
    /// The frame's moves, by their index in the record. Only moves that are made at once share a frame.
    pub(super) steps: Vec<usize>,
    pub(super) think_ms: Vec<f64>,
    /// Each seat's tiles at the end of the frame, in a game that deals any.
    pub(super) hands: Vec<Vec<u64>>,
}

impl Replay {
    pub(super) fn of(record: &Record) -> Result<Self, RecordError> {
        record.verify()?;
        let renderer = DynRenderer::new(&record.game, &record.setup);
        let mut renderer =
            renderer.ok_or_else(|| RecordError::Untrue("its game has no picture".to_owned()))?;
        let mut frames =
            vec![ReplayFrame { sentences: vec!["The start".to_owned()], ..ReplayFrame::default() }];
        let mut next = ReplayFrame::default();
        let mut hands = Vec::new();
        let mut index = 0;
        record.replay(|frame, _| {
            follow_hands(&mut hands, &frame, record.players.len());
            for (svg, caption) in
                frame.events.iter().filter_map(|event| renderer.draw(event, &record.players))
            {
                next.svg += &svg;
                next.sentences.push(caption);
            }
            if let Step::Move { think_ms, .. } = frame.step {
                next.steps.push(index);
                next.think_ms.extend(think_ms);
            }
            if !next.sentences.is_empty() {
                frames.push(std::mem::take(&mut next));
            }
            if let Some(last) = frames.last_mut() {
                last.hands.clone_from(&hands);
            }
            index += 1;
        })?;
        Ok(Self { board: renderer.board, frames })
    }
}

/// Updates each seat's tiles for one step of the record.
fn follow_hands(hands: &mut Vec<Vec<u64>>, frame: &Frame<'_>, seats: usize) {
    match (frame.step, frame.drawer) {
        (Step::Chance { outcome, .. }, Some(seat)) => {
            hands.resize(seats, Vec::new());
            hands[seat.index()].extend(outcome.as_u64());
        }
        _ if hands.is_empty() => return,
        (Step::Move { seat, choice, .. }, _) => {
            hands[seat.index()].retain(|&tile| choice["tile"] != tile)
        }
        _ => {}
    }
    for seat in frame.out.iter() {
        hands[seat.index()].clear();
    }
}
