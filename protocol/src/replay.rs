//! Plays a record's steps again, by the rules, to check it or to show it.

use serde_json::Value;
use turnstone_games::{Actor, DynGame, EncodedEvent, Games, Seat};

use crate::dealer::Dealer;
use crate::match_state::MatchState;
use crate::{Line, Record, RecordError, Step, Terms};

/// A moment of a replay.
#[derive(Clone, Debug)]
pub struct Frame<'a> {
    /// What has just happened.
    pub step: &'a Step,
    /// For a move, the move in words.
    pub choice: Option<String>,
    /// For a draw, the seat that drew.
    pub drawer: Option<Seat>,
    /// For a draw, what was drawn, worded to follow the name of that seat.
    pub drawn: Option<String>,
    /// The seats that it put out.
    pub out: Vec<Seat>,
    /// What spectators were told of it.
    pub events: Vec<Line>,
    /// The tiles or cards that each seat now holds.
    pub held: Vec<Vec<usize>>,
}

impl Record {
    /// Plays the steps by the rules of its game, and checks that they give the recorded result.
    pub fn verify(&self, games: &Games) -> Result<(), RecordError> {
        let mut state = self.first_state(games)?;
        for (number, step) in (1..).zip(&self.steps) {
            apply(&mut state, number, step)?;
        }
        self.check_result(&state)
    }

    /// [`Record::verify`], which also checks that the setup, every draw and the opening are
    /// those that a referee deals on these terms from `seed`, with these `first_moves`.
    pub fn verify_deal(
        &self,
        games: &Games,
        terms: &Terms,
        seed: [u8; 32],
        first_moves: &[Value],
    ) -> Result<(), RecordError> {
        let (mut dealer, game) =
            Dealer::set_up(self.game_type(games)?, terms, seed, first_moves)
                .map_err(|why| RecordError::Untrue(format!("the terms are wrong: {why}")))?;
        if !serde_json::from_str(game.setup().get()).is_ok_and(|setup: Value| setup == self.setup) {
            return Err(RecordError::Untrue("the setup is not that of the deal".to_owned()));
        }
        let mut state = self.first_state(games)?;
        for (number, step) in (1..).zip(&self.steps) {
            let is_as_dealt = match step {
                Step::Faults { .. } | Step::Reconnect { .. } => true,
                Step::Move { think_ms: Some(_), .. } => dealer.next_step(state.game()).is_none(),
                _ => dealer.next_step(state.game()).as_ref() == Some(step),
            };
            if !is_as_dealt {
                return Err(RecordError::Untrue(format!("step {number} is not that of the deal")));
            }
            apply(&mut state, number, step)?;
        }
        self.check_result(&state)
    }

    /// [`Record::verify`], showing `watch` each step and a way to draw the board after it.
    /// Returns the last board.
    pub fn replay(
        &self,
        games: &Games,
        mut watch: impl FnMut(Frame<'_>, &dyn Fn() -> String),
    ) -> Result<String, RecordError> {
        let mut state = self.first_state(games)?;
        for (number, step) in (1..).zip(&self.steps) {
            let seats = Seat::all(self.players.len());
            let were_in: Vec<Seat> = seats.filter(|&seat| state.game().is_in(seat)).collect();
            let events = apply(&mut state, number, step)?;
            watch(Frame::new(step, state.game(), were_in, events), &|| state.game().picture());
        }
        self.check_result(&state)?;
        Ok(state.game().picture())
    }

    pub(crate) fn first_state(&self, games: &Games) -> Result<MatchState, RecordError> {
        let game = self.game_type(games)?.start_from(&self.setup);
        let game = game.map_err(|why| RecordError::Untrue(format!("the setup is wrong: {why}")))?;
        let seats = game.seats();
        let named = self.players.len();
        if seats != named {
            let why = format!("the setup has {seats} seats, but there are {named} players");
            return Err(RecordError::Untrue(why));
        }
        Ok(MatchState::new(game))
    }

    fn check_result(&self, state: &MatchState) -> Result<(), RecordError> {
        let untrue = |why: &str| Err(RecordError::Untrue(why.to_owned()));
        if state.game().actor() != Actor::Over {
            return untrue("the steps stop before the game is over");
        }
        let (winners, results) = state.results(&self.players);
        let differing =
            results.iter().find(|&result| self.results.get(result.seat.index()) != Some(result));
        if let Some(result) = differing {
            return untrue(&format!(
                "the recorded result differs from what the steps give: {result}"
            ));
        }
        if winners != self.winners || results.len() != self.results.len() {
            return untrue("the recorded winners or results are not those that the steps give");
        }
        Ok(())
    }
}

/// `number` is the step's place in the record, from 1.
pub(crate) fn apply(
    state: &mut MatchState,
    number: usize,
    step: &Step,
) -> Result<Vec<EncodedEvent>, RecordError> {
    let untrue = |why| RecordError::Untrue(format!("step {number} breaks the rules: {why}"));
    state.apply(step).map_err(untrue)
}

impl<'a> Frame<'a> {
    /// `game` is the position after `step`, and `were_in` the seats that were in before it.
    fn new(
        step: &'a Step,
        game: &dyn DynGame,
        were_in: Vec<Seat>,
        events: Vec<EncodedEvent>,
    ) -> Self {
        let drawer = events.iter().find_map(|event| Some(event.private.as_ref()?.0));
        Self {
            step,
            choice: match step {
                Step::Move { choice, .. } => Some(game.describe_move(choice)),
                _ => None,
            },
            drawer,
            drawn: match step {
                Step::Chance { outcome } if drawer.is_some() => Some(game.describe_chance(outcome)),
                _ => None,
            },
            out: were_in.into_iter().filter(|&seat| !game.is_in(seat)).collect(),
            events: events.into_iter().map(|event| event.public).collect(),
            held: Seat::all(game.seats()).map(|seat| game.held(seat)).collect(),
        }
    }
}
