//! A game that is played one step at a time, with no referee, whether its rules are Rust or a program.

use rand::Rng;
use serde::Deserialize;
use serde_json::{Value, json};
use turnstone_games::program::{Purpose, Session, first_position};
use turnstone_games::{Actor, DynGame, EncodedEvent, GameType, ParamMap, RuleError, Seat};

/// A game in progress. If its rules are a program, each call may block.
pub struct Playthrough {
    game: Box<dyn DynGame>,
    rules: Option<Session>,
    /// For a program, each step's place among those that were possible.
    path: Vec<usize>,
}

impl Playthrough {
    /// The first position with these complete `params`. With no `setup`, one is drawn from `rng`.
    pub fn start(
        game: &GameType,
        params: &ParamMap,
        setup: Option<&Value>,
        rng: &mut dyn Rng,
    ) -> Result<Self, RuleError> {
        let (game, rules) = match (&game.program, setup) {
            (Some(program), _) => {
                let (session, first) = program.begin(params, Purpose::Referee)?;
                (first_position(&first.setup, &first.snapshot)?, Some(session))
            }
            (None, Some(setup)) => (game.start_from(setup)?, None),
            (None, None) => (game.start(params, rng)?, None),
        };
        Ok(Self { game, rules, path: Vec::new() })
    }

    /// The position that has been reached.
    pub fn game(&self) -> &dyn DynGame {
        self.game.as_ref()
    }

    /// The match's setup.
    pub fn setup(&self) -> Value {
        serde_json::from_str(self.game.setup().get()).expect("it is JSON")
    }

    /// Makes a move, or where chance is to act, lets this outcome happen. Says what happened.
    pub fn step(&mut self, step: &Value) -> Result<Vec<EncodedEvent>, RuleError> {
        let mut events = take_step(self.game.as_mut(), step)?;
        if let Some((rules, index)) = self.rules.as_mut().zip(self.game.awaited()) {
            events.extend(self.game.learn(&rules.apply(index)?)?);
            self.path.push(index);
        }
        Ok(events)
    }

    /// Sends the rules' program a request about the position after the first `steps`, which may
    /// search this many `nodes`. Gives `None` if the rules are no program.
    pub fn ask_program(
        &mut self,
        mut request: Value,
        steps: usize,
        nodes: u64,
    ) -> Result<Option<Value>, RuleError> {
        let Some(rules) = &mut self.rules else { return Ok(None) };
        request["path"] = json!(self.path[..steps]);
        rules.search(request, Some(nodes), None).map(Some)
    }

    /// The legal moves of `seat` that are among `moves`, or only repeat one of them.
    pub(super) fn with_equivalents(
        &mut self,
        seat: Seat,
        moves: &[Value],
    ) -> Result<Vec<Value>, RuleError> {
        let legal = self.game.legal(seat);
        let request = json!({"ask": "equivalents"});
        let all: Vec<Value> =
            match self.ask_program(request, self.path.len(), legal.len() as u64)? {
                None => {
                    moves.iter().flat_map(|choice| self.game.equivalents(seat, choice)).collect()
                }
                Some(answer) => {
                    let groups = Vec::<usize>::deserialize(&answer["groups"]).unwrap_or_default();
                    let grouped = || legal.iter().zip(&groups);
                    let wanted = grouped().filter(|(choice, _)| moves.contains(choice));
                    let wanted: Vec<&usize> = wanted.map(|(_, group)| group).collect();
                    let found = grouped().filter(|(_, group)| wanted.contains(group));
                    found.map(|(choice, _)| choice.clone()).collect()
                }
            };
        Ok(legal.into_iter().filter(|one| moves.contains(one) || all.contains(one)).collect())
    }
}

/// A move, or where chance is to act, its outcome.
pub(super) fn take_step(
    game: &mut dyn DynGame,
    step: &Value,
) -> Result<Vec<EncodedEvent>, RuleError> {
    match game.actor() {
        Actor::Seat(seat) => game.play(seat, step),
        Actor::Chance => game.resolve(step),
        Actor::Over => Err(RuleError::new("the game ends before this move")),
        Actor::Several(_) => Err(RuleError::new(super::file::AT_ONCE)),
    }
}
