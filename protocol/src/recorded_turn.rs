//! The turns of a record, each as its seat was sent it.

use turnstone_games::{DynGame, EncodedEvent, Games, Seat};

use crate::referee::turn_line;
use crate::replay::apply;
use crate::{Fault, Line, Record, RecordError, ServerMessage, Start, Step, counted};

/// A moment at which a seat was to move.
pub struct RecordedTurn<'a> {
    /// One more than the count of the moves that the match had seen.
    pub number: usize,
    /// The seat that was to move.
    pub seat: Seat,
    /// Its move, or the step in which it forfeited instead.
    pub step: &'a Step,
    /// The position, with every hand.
    pub game: &'a dyn DynGame,
    record: &'a Record,
    earlier_steps: &'a [Step],
    events: &'a [EncodedEvent],
}

/// All that a seat was sent, up to one turn. A record keeps no request's id, so they count from 1.
pub struct SentLines {
    /// The `start`.
    pub start: Line,
    /// Each `event`.
    pub events: Vec<Line>,
    /// The `turn`.
    pub turn: Line,
}

impl RecordedTurn<'_> {
    /// What the seat had been sent.
    pub fn sent_lines(&self) -> SentLines {
        let Record { limits, match_id, game, players, .. } = self.record;
        let start = Start {
            id: 1,
            match_id: match_id.clone(),
            game: game.clone(),
            seat: self.seat,
            players: players.clone(),
            init_ms: limits.init_ms,
            turn_ms: limits.turn_ms,
            grace_ms: limits.grace_ms,
            setup: self.game.setup().to_owned(),
            resumed: false,
        };
        let think_times = self.earlier_steps.iter().filter_map(|step| step.think_ms_of(self.seat));
        let free_ms = limits.turn_ms.saturating_add(limits.grace_ms) as f64;
        let borrowed_ms: f64 = think_times.clone().map(|ms| (ms - free_ms).max(0.0)).sum();
        let overtime_ms = (limits.overtime_ms as f64 - borrowed_ms) as u64;
        let id = 2 + think_times.count() as u64;
        SentLines {
            start: ServerMessage::Start(start).line(),
            events: self.events.iter().map(|event| event.seen_by(self.seat).clone()).collect(),
            turn: turn_line(self.game, self.seat, id, limits.turn_ms, overtime_ms),
        }
    }
}

impl Record {
    /// Checks the record, and shows `watch` each turn. A move of a random opening is one too.
    pub fn for_each_turn(
        &self,
        games: &Games,
        mut watch: impl FnMut(&RecordedTurn<'_>),
    ) -> Result<(), RecordError> {
        self.verify(games)?;
        let mut state = self.first_state(games)?;
        let mut events = Vec::new();
        let mut number = 1;
        for (index, step) in self.steps.iter().enumerate() {
            let game = state.game();
            for &seat in game.actor().seats().iter().filter(|&&seat| step.ends_turn_of(seat)) {
                let earlier_steps = &self.steps[..index];
                let events = &events;
                watch(&RecordedTurn {
                    number,
                    seat,
                    step,
                    game,
                    record: self,
                    earlier_steps,
                    events,
                });
            }
            number += usize::from(matches!(step, Step::Move { .. }));
            events.extend(apply(&mut state, index + 1, step)?);
        }
        Ok(())
    }

    /// What `read` makes of the turn with this number. A turn that ended in a forfeit shares its
    /// number with the next, which is the one meant unless `seat` says otherwise.
    pub fn read_turn<T>(
        &self,
        games: &Games,
        number: usize,
        seat: Option<Seat>,
        read: impl Fn(&RecordedTurn<'_>) -> T,
    ) -> Result<T, RecordError> {
        let mut found = None;
        let mut movers = Vec::new();
        let mut last = 0;
        self.for_each_turn(games, |turn| {
            last = turn.number;
            if turn.number == number {
                movers.push(format!("seat {}'s", turn.seat));
                if seat.is_none_or(|seat| seat == turn.seat) {
                    found = Some(read(turn));
                }
            }
        })?;
        found.ok_or_else(|| {
            RecordError::NoSuchTurn(if movers.is_empty() {
                format!(
                    "there is no turn {number}; the match has {}, from 1",
                    counted(last, "turn")
                )
            } else {
                format!("turn {number} was {}", movers.join(" and "))
            })
        })
    }
}

impl Step {
    /// If this is a move that `seat` chose, how long that took.
    pub(crate) fn think_ms_of(&self, seat: Seat) -> Option<f64> {
        match self {
            Self::Move { seat: mover, think_ms, .. } if *mover == seat => *think_ms,
            _ => None,
        }
    }

    /// For a seat that is to move: whether this step is its move, or its failure to make one.
    fn ends_turn_of(&self, seat: Seat) -> bool {
        match self {
            Self::Move { seat: mover, .. } => *mover == seat,
            Self::Faults { faults } => {
                faults.iter().any(|one| one.seat == seat && one.fault != Fault::InitTimeout)
            }
            _ => false,
        }
    }
}
