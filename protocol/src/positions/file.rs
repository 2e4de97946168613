//! A file of test positions, which has one JSON object on each line.

use rand::SeedableRng;
use rand_chacha::ChaCha20Rng;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use turnstone_games::{Actor, GameType, Games, ParamMap, RuleError, Seat};

use super::{Playthrough, TestPosition};
use crate::{Terms, no_such};

/// The most that a file of positions may hold.
pub const MOST_BYTES: usize = 4 << 20;
/// The most positions in one file.
pub const MOST_POSITIONS: usize = 1000;

pub(super) const AT_ONCE: &str = "several seats move at once here, so the best play is a random \
    mix of moves, and no single move can be marked right or wrong";
const KEYS: [&str; 6] = ["game", "rules", "moves", "best", "note", "setup"];

/// The lines of a file that hold a position, each with its number. A line that begins with `#` is a comment.
pub fn lines_in(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = (1..).zip(text.lines().map(str::trim));
    lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
}

/// One line of the file, before it has been checked against its game.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct PositionLine {
    /// The game that the line is for. Like each of `params`, it is only checked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub game: Option<String>,
    /// That game's parameters, and any key that is unknown.
    #[serde(flatten)]
    pub params: ParamMap,
    /// The start of the SHA-256 of the rules file by which `best` was proved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rules: Option<String>,
    /// What leads to the position.
    pub moves: Option<Moves>,
    /// The right answers.
    pub best: Option<Moves>,
    /// A remark for whoever reads the file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// As in [`TestPosition`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub setup: Option<Value>,
}

/// Some moves, as a file has them.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(
    untagged,
    expecting = "`moves` and `best` must each be a list, or text such as \"x1a o2b\""
)]
pub enum Moves {
    /// In the game's own notation.
    Text(String),
    /// As the protocol has them.
    List(Vec<Value>),
}

fn refuse<T>(why: impl Into<String>) -> Result<T, RuleError> {
    Err(RuleError::new(why))
}

impl PositionLine {
    /// Reads a line's JSON.
    pub fn parse(line: &str) -> Result<Self, RuleError> {
        if !line.starts_with('{') {
            let example = r#"{"moves": "x1a o2b x1b", "best": "o1c"}"#;
            return refuse(format!("write each position on one line, as in {example}"));
        }
        serde_json::from_str(line).or_else(|error| {
            let words = error.to_string();
            let place = format!(" at line {} column {}", error.line(), error.column());
            match words.strip_suffix(&place).unwrap_or(&words) {
                why if error.is_data() => refuse(why),
                why => refuse(format!("this is not JSON: {why} at column {}", error.column())),
            }
        })
    }

    /// The position, if it can be put to a program on these terms. It blocks if the rules are a program.
    pub fn position(&self, terms: &Terms, games: &Games) -> Result<TestPosition, RuleError> {
        let game = games.get(&terms.game)?;
        self.check_is_for(game, &terms.params)?;
        let (Some(moves), Some(best)) = (&self.moves, &self.best) else {
            return refuse(
                "a position needs `moves` (the moves that lead to it) and `best` (its correct moves)",
            );
        };
        let mut playthrough = self.start(game, &terms.params)?;
        let mut steps = match moves {
            Moves::Text(text) => game.read_opening(text)?,
            Moves::List(steps) => steps.clone(),
        };
        for (number, step) in (1..).zip(&mut steps) {
            let in_place = |why| RuleError::new(format!("move {number} of `moves`: {why}"));
            if let Actor::Seat(seat) = playthrough.game().actor() {
                *step = legal_move(&playthrough, seat, step).map_err(in_place)?;
            }
            playthrough.step(step).map_err(in_place)?;
        }
        let seat = match playthrough.game().actor() {
            Actor::Seat(seat) => seat,
            Actor::Over => return refuse("the game is over after these `moves`"),
            Actor::Chance => {
                return refuse("a chance event comes after these `moves`; add its outcome");
            }
            Actor::Several(_) => return refuse(AT_ONCE),
        };
        let in_best = |why| RuleError::new(format!("in `best`: {why}"));
        let best = read_best(best, moves, game).map_err(in_best)?;
        let best = best.iter().map(|choice| legal_move(&playthrough, seat, choice));
        let best: Vec<Value> = best.collect::<Result<_, _>>().map_err(in_best)?;
        if best.is_empty() {
            return refuse("`best` has no move");
        }
        let best = playthrough.with_equivalents(seat, &best)?;
        let setup = self.setup.as_ref().map(|_| playthrough.setup());
        Ok(TestPosition { setup, moves: steps, seat, best })
    }

    /// Answers that are right in one game are wrong in another, although they may be legal there.
    fn check_is_for(&self, game: &GameType, params: &ParamMap) -> Result<(), RuleError> {
        let name = game.name.split('@').next().unwrap_or_default();
        if let Some(own) = self.game.as_ref().filter(|own| *own != name) {
            return refuse(format!("this position is for the game {own:?}, and not {name:?}"));
        }
        for key in self.params.keys() {
            let Some(wanted) = params.get(key) else {
                return refuse(no_such("key", key, KEYS.into_iter().chain(params.keys())));
            };
            match self.params.get(key) {
                Some(own) if own == wanted => {}
                Some(own) => {
                    return refuse(format!("this position is for {key} = {own}, and not {wanted}"));
                }
                None => return refuse(format!("`{key}` must be a whole number")),
            }
        }
        let hash = game.program.as_ref().map_or("", |program| &program.hash);
        if self.rules.as_ref().is_some_and(|own| !hash.starts_with(own)) {
            return refuse(format!(
                "this position was proved with another version of {name}; make the file again, \
                 or remove the key `rules` from each line if the same moves are still best"
            ));
        }
        Ok(())
    }

    fn start(&self, game: &GameType, params: &ParamMap) -> Result<Playthrough, RuleError> {
        let start = |setup, seed| {
            Playthrough::start(game, params, setup, &mut ChaCha20Rng::seed_from_u64(seed))
        };
        let usual = start(None, 0)?;
        let is_drawn = game.program.is_none() && start(None, 1)?.setup() != usual.setup();
        let Some(setup) = &self.setup else {
            return if is_drawn {
                refuse("a position of this game needs its `setup`")
            } else {
                Ok(usual)
            };
        };
        if !is_drawn {
            return refuse("a position of this game has no `setup`");
        }
        let given = start(Some(setup), 0).or_else(|why| refuse(format!("in `setup`: {why}")))?;
        let own_value = |key| match key {
            "seats" => Some(given.game().seats()),
            _ => setup[key].as_u64().map(|value| value as usize),
        };
        match params
            .keys()
            .find(|key| own_value(key).is_some_and(|own| Some(own) != params.get(key)))
        {
            Some(key) => refuse(format!("this `setup` is for another value of `{key}`")),
            None => Ok(given),
        }
    }
}

fn legal_move(playthrough: &Playthrough, seat: Seat, choice: &Value) -> Result<Value, RuleError> {
    playthrough.game().check(seat, choice.clone()).or_else(|why| refuse(why.to_string()))
}

/// A move in the game's notation is read as the next one after `moves`.
fn read_best(best: &Moves, moves: &Moves, game: &GameType) -> Result<Vec<Value>, RuleError> {
    match (best, moves) {
        (Moves::List(best), _) => Ok(best.clone()),
        (Moves::Text(_), Moves::List(_)) => refuse("it must be a list, as `moves` is"),
        (Moves::Text(best), Moves::Text(moves)) => {
            let words = best.split([' ', ',']).filter(|word| !word.is_empty());
            let last = |word| Ok(game.read_opening(&format!("{moves} {word}"))?.pop());
            words.filter_map(|word| last(word).transpose()).collect()
        }
    }
}
