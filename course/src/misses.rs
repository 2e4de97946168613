//! The test positions that a program got wrong, and what it takes to draw them.

use std::collections::HashMap;
use std::fmt::Write;
use std::sync::{Arc, Mutex, PoisonError};

use serde::Deserialize;
use serde_json::{Value, json};
use turnstone_games::ParamMap;
use turnstone_protocol::positions::{Playthrough, TestPosition};
use turnstone_protocol::{Games, Line, Record, Step, printable};
use turnstone_sdk::rand;

/// Makes the misses of many records. Those in one position share its boards, which are drawn once.
#[derive(Default)]
pub struct Misses(HashMap<String, Arc<MissedPosition>>);

impl Misses {
    /// `None` unless the record is of a test position that was answered wrongly.
    pub fn of(&mut self, record: &Record) -> Option<Miss> {
        let position = record.position.as_deref()?;
        let result =
            record.results.get(position.seat.index()).filter(|result| result.score == 0.0)?;
        let key = json!([record.game, record.setup, position.moves, position.best]).to_string();
        let shared = self.0.entry(key).or_insert_with(|| {
            Arc::new(MissedPosition {
                record: record.clone(),
                position: position.clone(),
                boards: Mutex::default(),
            })
        });
        let answer = match record.steps.last() {
            Some(Step::Move { choice, .. }) if result.fault.is_none() => Ok(choice.clone()),
            _ => Err(result.detail.clone().unwrap_or_default()),
        };
        let order = record.tournament.as_ref().map_or(0, |tag| tag.fixture);
        Some(Miss { position: Arc::clone(shared), answer, order })
    }
}

pub struct Miss {
    position: Arc<MissedPosition>,
    /// The program's move, or why it made none.
    pub answer: Result<Value, String>,
    /// Sorts one program's misses as its file has them.
    pub(crate) order: usize,
}

struct MissedPosition {
    /// Any program's match in this position.
    record: Record,
    position: TestPosition,
    /// The board after each move, by that move's JSON, and under "" the position itself.
    boards: Mutex<HashMap<String, Option<Arc<Board>>>>,
}

/// A test position, or the board just after a move there.
pub struct Board {
    /// The public events that lead to the position, and those of the move.
    pub events: [Vec<Line>; 2],
    /// The move in words.
    pub choice: String,
    /// The tiles that the mover holds in the position.
    pub held: Vec<usize>,
    text: String,
}

impl Miss {
    pub fn position(&self) -> &TestPosition {
        &self.position.position
    }

    /// A record that has the position's game and its setup. It may be a classmate's.
    pub fn any_record(&self) -> &Record {
        &self.position.record
    }

    /// The board after `choice`, or else the position. `None` if the game's rules cannot be run.
    pub fn board(&self, choice: Option<&Value>, games: &Games) -> Option<Arc<Board>> {
        let mut boards = self.position.boards.lock().unwrap_or_else(PoisonError::into_inner);
        let key = choice.map(Value::to_string).unwrap_or_default();
        boards.entry(key).or_insert_with(|| self.position.play(choice, games).map(Arc::new)).clone()
    }

    pub fn in_words(&self, choice: &Value, games: &Games) -> String {
        self.board(Some(choice), games).map_or(choice.to_string(), |board| board.choice.clone())
    }

    /// Every right move in words.
    pub fn right_moves(&self, games: &Games) -> String {
        let each = self.position().best.iter().map(|choice| self.in_words(choice, games));
        each.collect::<Vec<_>>().join("; ")
    }

    /// The mover, as its game calls it.
    pub fn mover(&self, games: &Games) -> String {
        let seat = self.position().seat;
        match self.any_record().game_type(games).map(|game| game.seat_label(seat)) {
            Ok(label) if label != seat.to_string() => label,
            _ => format!("seat {seat}"),
        }
    }

    /// The board, the program's move and the right ones, in indented lines for a terminal.
    pub fn text(&self, games: &Games) -> String {
        let mut text = self
            .board(None, games)
            .map_or(String::new(), |board| board.text.trim_end().to_owned() + "\n");
        let mover = self.mover(games);
        let _ = match &self.answer {
            Ok(choice) => {
                writeln!(text, "As {mover}, your program played: {}", self.in_words(choice, games))
            }
            Err(why) => writeln!(text, "As {mover}, your program made no legal move: {why}"),
        };
        text += &format!("Right: {}", self.right_moves(games));
        text.lines().map(|line| format!("      {}\n", printable(line))).collect()
    }
}

impl MissedPosition {
    fn play(&self, choice: Option<&Value>, games: &Games) -> Option<Board> {
        let Self { record, position, .. } = self;
        let game = match record.rules_hash() {
            Some(_) => record.program(games).ok()?.0,
            None => games.get(&record.game).ok()?,
        };
        let params = ParamMap::deserialize(&record.setup["params"]).unwrap_or_default();
        let mut playthrough =
            Playthrough::start(game, &params, Some(&record.setup), &mut rand::rng()).ok()?;
        let before = public_events(&mut playthrough, &position.moves)?;
        let game = playthrough.game();
        let (text, held) = (game.picture(), game.held(position.seat));
        let words = choice.map(|choice| game.describe_move(choice)).unwrap_or_default();
        let after = public_events(&mut playthrough, choice)?;
        Some(Board { events: [before, after], choice: words, held, text })
    }
}

fn public_events<'a>(
    playthrough: &mut Playthrough,
    steps: impl IntoIterator<Item = &'a Value>,
) -> Option<Vec<Line>> {
    let mut events = Vec::new();
    for step in steps {
        events.extend(playthrough.step(step).ok()?.into_iter().map(|event| event.public));
    }
    Some(events)
}
