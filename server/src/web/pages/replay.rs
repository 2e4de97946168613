//! A record, cut into the frames of a replay.

use turnstone_games::GameType;
use turnstone_games::svg::SvgBoard;
use turnstone_protocol::work::SeatLog;
use turnstone_protocol::{Games, Record, RecordError, Seat, Step};
use turnstone_tournament::cause_of;

use crate::web::render::MatchRenderer;

pub(super) struct Replay {
    pub(super) game: GameType,
    pub(super) board: SvgBoard,
    /// The first frame is the start, after any deal.
    pub(super) frames: Vec<ReplayFrame>,
    /// The reader's own seat, and why its program forfeited if it did.
    pub(super) own_seat: Option<(Seat, Option<String>)>,
    /// Each seat that forfeited, and the frame in which it did.
    fault_frames: Vec<(Seat, usize)>,
}

/// What a review says of one move.
#[allow(missing_docs, reason = "it is not promised to others")]
#[derive(Clone)]
pub struct MoveRemark {
    /// The move's place among the record's steps.
    pub step: usize,
    pub text: String,
    pub is_slip: bool,
}

#[derive(Default)]
pub(super) struct ReplayFrame {
    pub(super) svg: String,
    pub(super) sentences: Vec<String>,
    /// The frame's moves, by their index in the record. Only moves that are made at once share a frame.
    pub(super) steps: Vec<usize>,
    pub(super) think_ms: Vec<f64>,
    /// Each seat's tiles at the end of the frame, in a game that deals any.
    pub(super) hands: Vec<Vec<usize>>,
    /// A review of the move, in a page that has no server to ask for one.
    pub(super) remark: Option<MoveRemark>,
    /// What the reader's own program wrote on standard error meanwhile.
    pub(super) own_log: String,
}

impl Replay {
    pub(super) fn of(games: &Games, record: &Record) -> Result<Self, RecordError> {
        record.verify_with(games)?;
        let game = record.game_type(games)?;
        let mut renderer = MatchRenderer::new(game, &record.setup)
            .map_err(|why| RecordError::Untrue(why.to_string()))?;
        let mut frames =
            vec![ReplayFrame { sentences: vec!["The start".to_owned()], ..ReplayFrame::default() }];
        let mut next = ReplayFrame::default();
        let mut has_hands = false;
        let mut fault_frames = Vec::new();
        let mut index = 0;
        record.replay_with(games, |frame, _| {
            has_hands |= frame.held.iter().any(|hand| !hand.is_empty());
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
            if let Step::Faults { faults, .. } = frame.step {
                fault_frames.extend(faults.iter().map(|fault| (fault.seat, frames.len())));
            }
            if !next.sentences.is_empty() {
                frames.push(std::mem::take(&mut next));
            }
            if let Some(last) = frames.last_mut().filter(|_| has_hands) {
                last.hands = frame.held;
            }
            index += 1;
        })?;
        Ok(Self { game: game.clone(), board: renderer.board, frames, own_seat: None, fault_frames })
    }

    /// Puts each part of a seat's log beside the move of its turn. A last turn may have ended in a fault instead.
    pub(super) fn add_own_log(&mut self, record: &Record, seat: Seat, log: SeatLog) {
        let is_own_move = |&step: &usize| matches!(record.steps[step], Step::Move { seat: mover, think_ms: Some(_), .. } if mover == seat);
        let with_own_move = (0..self.frames.len())
            .filter(|&frame| self.frames[frame].steps.iter().any(is_own_move));
        let by_turn: Vec<usize> = std::iter::once(0).chain(with_own_move).collect();
        let fault = self.fault_frames.iter().find(|(faulted, _)| *faulted == seat);
        let last = fault.map_or(usize::MAX, |&(_, frame)| frame).min(self.frames.len() - 1);
        for part in log.parts {
            self.frames[by_turn.get(part.turn).copied().unwrap_or(last)].own_log += &part.text;
        }
        self.own_seat = Some((seat, log.verdict.map(|verdict| cause_of(&verdict).to_owned())));
    }
}
