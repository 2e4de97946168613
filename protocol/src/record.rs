//! A finished match, in a form that replays without the random generator. A replay plays its steps
//! again by the rules, to check it, to show it, or to give a turn as its seat was sent it.

use std::borrow::Cow;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use turnstone_games::program::{Beginning, Program, Purpose, first_position};
use turnstone_games::{Actor, DynGame, EncodedEvent, GameType, Games, ParamMap, RuleError, Seat};

use crate::from_server::turn_line;
use crate::game_clock::{GameClock, TurnTime, even_share_ms};
use crate::limits::is_zero;
use crate::match_state::{Dealer, MatchState};
use crate::positions::TestPosition;
use crate::step::Step;
use crate::{End, Fault, Limits, Line, Outcome, SeatResult, ServerMessage, Start, Terms, counted};

/// The format that this release writes. It reads this one and every earlier one.
pub(crate) const FORMAT: u64 = 1;

/// Everything that happened in a match. It holds every hand, so it is for after the end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// The version of this format.
    pub format: u64,
    /// The match's id.
    #[serde(rename = "match")]
    pub match_id: String,
    /// Where it was played, if on a server.
    pub lobby: Option<String>,
    /// Its place in a tournament, whose name is that of the lobby.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tournament: Option<Tag>,
    /// When it began, in milliseconds since 1970.
    pub started_ms: u64,
    /// The game's name.
    pub game: String,
    /// The version of that game's rules. The JSON leaves it out if it is 1.
    #[serde(default = "first_version", skip_serializing_if = "is_first_version")]
    pub game_version: u32,
    /// Each seat's name.
    pub players: Vec<String>,
    /// Its clocks.
    pub limits: Limits,
    /// The game's setup.
    pub setup: Value,
    /// If the match only asked for one move in a test position, that position.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub position: Option<Box<TestPosition>>,
    /// What happened, in order.
    pub steps: Vec<Step>,
    /// If the game's rules are a program, what that gave for the first position, and after each
    /// move and each draw.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub snapshots: Vec<Value>,
    /// The seats that share first place without a fault.
    pub winners: Vec<Seat>,
    /// A line for each seat, in seat order.
    pub results: Vec<SeatResult>,
    /// Which programs played, and where, if the server ran them itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hosted: Option<Hosting>,
    /// If any of the host's built-in agents played, the release that they were from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub built_in_release: Option<String>,
    /// What the programs wrote on standard error. Only `turnstone match --record` keeps that here.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stderr: Vec<Stderr>,
}

/// What one program wrote on standard error, on its way to one reply.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stderr {
    /// The program's seat.
    pub seat: Seat,
    /// The place among the record's steps of its move, or of its forfeit; `None` while it got ready.
    pub step: Option<usize>,
    /// What it wrote.
    pub text: String,
}

/// [`Stderr`] as it is gathered, before there is a record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LogPart {
    /// Which of the seat's turns it was written in, from 1. The start is 0.
    pub turn: usize,
    /// What was written.
    pub text: String,
}

/// How a worker ran a match.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Hosting {
    /// The model of the worker's processor.
    pub processor: String,
    /// One for each seat.
    pub seats: Vec<SeatUsage>,
}

/// What played in one seat of a hosted match, and what it used.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SeatUsage {
    /// The hash of the submission, or for a built-in agent the release of Turnstone.
    pub version: String,
    /// A program's CPU time for its start, and then for each of its turns.
    pub cpu_ms: Vec<f64>,
    /// The most memory that it was seen to hold.
    pub memory_mb: u64,
    /// The time that it was given back, because the host had taken its core.
    pub excused_ms: u64,
    /// How long its turns lasted in all, by the wall clock.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub thinking_ms: u64,
    /// How much of that time it waited for its core while the host did other work there.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub taken_ms: u64,
}

impl SeatUsage {
    /// Says how much the host took, if that is over a quarter of the thinking time and over 50 ms.
    pub fn shortfall(&self) -> Option<String> {
        let Self { taken_ms, thinking_ms, .. } = *self;
        (taken_ms > 50 && taken_ms > thinking_ms / 4).then(|| {
            format!(
                "other processes took {taken_ms} ms of a program's {thinking_ms} ms of thinking time"
            )
        })
    }
}

/// A match's place in a tournament.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tag {
    /// Its number in the schedule, from 0.
    pub fixture: usize,
    /// Its phase, from 0.
    pub phase: usize,
    /// The seats whose entrants did not come.
    pub absent: Vec<Seat>,
}

/// A record that cannot be read, or is not true to the rules.
#[derive(Debug, thiserror::Error)]
pub enum RecordError {
    /// It is not a record.
    #[error("this is not a match record: {0}")]
    Unreadable(String),
    /// A later release wrote it.
    #[error("this record has format {0}, and this release reads up to {FORMAT}; upgrade Turnstone")]
    TooNew(u64),
    /// It breaks the rules.
    #[error("{0}")]
    Untrue(String),
    /// It does not have the turn that was asked for.
    #[error("{0}")]
    NoSuchTurn(String),
    /// This program lacks its game.
    #[error("this record is of the game {game:?}, which this program lacks (it has {}); use the program that recorded it", known.join(", "))]
    UnknownGame {
        /// The record's game.
        game: String,
        /// The games that this program has.
        known: Vec<&'static str>,
    },
    /// Its game's rules are a file, which this program has not been given.
    #[error("this record is of the rules file {game:?} with the SHA-256 {hash:?}; {advice}")]
    NeedsRules {
        /// The record's game.
        game: String,
        /// The hash that the record names.
        hash: String,
        /// What is wrong, or what to do.
        advice: &'static str,
    },
    /// Its game's rules are a program, which failed.
    #[error("the game's rules failed: {0}")]
    Rules(RuleError),
    /// Its game's hidden positions cannot be searched.
    #[error("a game that has a `view` method can be reviewed only if it also has `sample`")]
    NoReview,
    /// This program has another version of its game's rules.
    #[error(
        "this record is of version {recorded} of {game}, and this program has version {known}; use the program that recorded it"
    )]
    OtherVersion {
        /// The record's game.
        game: &'static str,
        /// The record's version.
        recorded: u32,
        /// This program's version.
        known: u32,
    },
}

impl From<RuleError> for RecordError {
    fn from(error: RuleError) -> Self {
        Self::Rules(error)
    }
}

impl Record {
    /// Puts each part of a seat's log with the move of its turn. A last turn may have ended in a fault instead.
    pub fn add_stderr(&mut self, seat: Seat, log: Vec<LogPart>) {
        let is_own_move = |&index: &usize| self.steps[index].think_ms_of(seat).is_some();
        let own_moves: Vec<usize> = (0..self.steps.len()).filter(is_own_move).collect();
        let fault = self.steps.iter().position(|step| {
            matches!(step, Step::Faults { faults } if faults.iter().any(|penalty| penalty.seat == seat))
        });
        let last = fault.or(self.steps.len().checked_sub(1));
        for LogPart { turn, text } in log {
            let step = turn.checked_sub(1).and_then(|index| own_moves.get(index).copied().or(last));
            self.stderr.push(Stderr { seat, step, text });
        }
    }

    /// Gives a seat another name, and removes all the words that may have come from its program.
    pub fn disguise(&mut self, seat: Seat, name: &str) {
        const LEFT_OUT: &str = "the details are left out";
        name.clone_into(&mut self.players[seat.index()]);
        let result = &mut self.results[seat.index()];
        name.clone_into(&mut result.name);
        result.detail = result.fault.map(|_| LEFT_OUT.to_owned());
        self.stderr.retain(|part| part.seat != seat);
        for step in &mut self.steps {
            if let Step::Move { seat: mover, info, .. } = step
                && *mover == seat
            {
                *info = None;
            }
            let Step::Faults { faults, .. } = step else { continue };
            for penalty in faults.iter_mut().filter(|penalty| penalty.seat == seat) {
                LEFT_OUT.clone_into(&mut penalty.detail);
            }
        }
    }

    /// Reads a record of any format up to this release's.
    pub fn parse(text: &str) -> Result<Self, RecordError> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u64,
        }
        let text = text.trim_start_matches('\u{feff}');
        let unreadable = |error: serde_json::Error| RecordError::Unreadable(error.to_string());
        let Versioned { format } = serde_json::from_str(text).map_err(unreadable)?;
        if format > FORMAT {
            return Err(RecordError::TooNew(format));
        }
        serde_json::from_str(text).map_err(unreadable)
    }

    /// The record as one line of JSON.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a record has only string keys")
    }

    /// The `end` for `seat`.
    pub fn end(&self, seat: Seat) -> End {
        let outcome = match self.winners.as_slice() {
            winners if !winners.contains(&seat) => Outcome::Lose,
            [_] => Outcome::Win,
            _ => Outcome::Draw,
        };
        End {
            match_id: self.match_id.clone(),
            outcome,
            winners: self.winners.clone(),
            results: self.results.clone(),
            replay: None,
            void: false,
        }
    }

    /// The least that a seat's clock for the whole game showed, if there was one. That is at the end
    /// of a move, before the increment.
    pub fn least_clock_ms(&self, seat: Seat) -> Option<u64> {
        let mut clock = GameClock::new(self.limits)?;
        let mut least = clock.left_ms();
        for think_ms in self.steps.iter().filter_map(|step| step.think_ms_of(seat)) {
            least = least.min(clock.left_ms().saturating_sub(think_ms.ceil() as u64));
            clock.charge(think_ms).ok()?;
        }
        if self.results.get(seat.index())?.fault == Some(Fault::TurnTimeout) {
            clock.run_out();
        }
        Some(least.min(clock.left_ms()))
    }

    /// The hash of the file that has its game's rules, if they are a program.
    pub fn rules_hash(&self) -> Option<&str> {
        (!self.snapshots.is_empty()).then(|| self.setup["rules"].as_str().unwrap_or_default())
    }

    /// The game that it was played by. It fails if `games` lacks that game, or has another version of it.
    /// A record that has snapshots needs no game to be shown.
    pub fn game_type<'a>(&self, games: &'a Games) -> Result<Cow<'a, GameType>, RecordError> {
        let is_rust_game = games.get(&self.game).is_ok_and(|game| game.program.is_none());
        if self.rules_hash().is_some() && !is_rust_game {
            return Ok(Cow::Owned(GameType::of_snapshots()));
        }
        let game = games.get(&self.game).map_err(|_| RecordError::UnknownGame {
            game: self.game.clone(),
            known: games.names(),
        })?;
        if game.version != self.game_version {
            return Err(RecordError::OtherVersion {
                game: game.name,
                recorded: self.game_version,
                known: game.version,
            });
        }
        if self.rules_hash().is_some() {
            return Err(RecordError::Untrue(format!("a record of {} has no snapshots", game.name)));
        }
        Ok(Cow::Borrowed(game))
    }

    /// Plays the steps by the rules of its game, and checks that they give the recorded result.
    /// If the rules are a program, `games` must have it, and it is run.
    pub fn verify(&self, games: &Games) -> Result<(), RecordError> {
        let applied = self.play_through(games)?.applied;
        self.rules_hash().map_or(Ok(()), |_| self.verify_snapshots(games, &applied))
    }

    /// Checks that the record can be shown. Unlike [`Record::verify`], it takes snapshots on trust.
    pub fn check(&self, games: &Games) -> Result<(), RecordError> {
        self.play_through(games).map(drop)
    }

    fn play_through(&self, games: &Games) -> Result<Playback<'_>, RecordError> {
        let mut playback = self.playback(games)?;
        for (number, step) in (1..).zip(&self.steps) {
            playback.apply(number, step)?;
        }
        self.check_result(&playback).map(|()| playback)
    }

    /// The game of `games` whose rules file has the hash that this record names.
    pub fn program<'a>(
        &self,
        games: &'a Games,
    ) -> Result<(&'a GameType, &'a Program), RecordError> {
        let hash = self.rules_hash().unwrap_or_default();
        let candidates = games.get(&self.game).into_iter().chain(games.programs());
        let mut programs = candidates.filter_map(|game| Some((game, game.program.as_deref()?)));
        programs.find(|(_, program)| program.hash == hash).ok_or_else(|| RecordError::NeedsRules {
            game: self.game.clone(),
            hash: hash.to_owned(),
            advice: match games.programs().next() {
                Some(_) => "the file that you gave has a different hash",
                None => "name that file with --game",
            },
        })
    }

    /// Has the record's program take the steps that were `applied`, and compares its snapshots.
    fn verify_snapshots(&self, games: &Games, applied: &[usize]) -> Result<(), RecordError> {
        let (game, program) = self.program(games)?;
        let differs =
            |what: String| RecordError::Untrue(format!("{what} is not what the rules give"));
        let params = ParamMap::deserialize(&self.setup["params"]).unwrap_or_default();
        let params = game.complete_params(&params).map_err(RuleError::from)?;
        let (mut session, beginning) = program.begin(&params, Purpose::Referee)?;
        if beginning.setup != self.setup || beginning.snapshot != self.snapshots[0] {
            return Err(differs("the first position".to_owned()));
        }
        for (number, &index) in (1..).zip(applied) {
            if session.apply(index)? != self.snapshots[number] {
                return Err(differs(format!("snapshot {number}")));
            }
        }
        Ok(())
    }

    /// [`Record::verify`], which also checks that the setup, every draw and the opening are
    /// those that a referee deals on these terms from `seed`, with these `first_moves`.
    /// It runs no program, and takes snapshots on trust.
    pub fn verify_deal(
        &self,
        games: &Games,
        terms: &Terms,
        seed: [u8; 32],
        first_moves: &[Value],
    ) -> Result<(), RecordError> {
        let beginning = match self.snapshots.first() {
            Some(first)
                if self.program(games)?.0.name == terms.game
                    && self.setup["params"] == json!(terms.params) =>
            {
                Some(Beginning { setup: self.setup.clone(), snapshot: first.clone() })
            }
            _ => None,
        };
        let (mut dealer, game) = Dealer::set_up(
            &*self.game_type(games)?,
            terms,
            seed,
            first_moves,
            self.position.as_deref(),
            beginning.as_ref(),
        )
        .map_err(|why| RecordError::Untrue(format!("the match's settings are invalid: {why}")))?;
        if !serde_json::from_str(game.setup().get()).is_ok_and(|setup: Value| setup == self.setup) {
            return Err(RecordError::Untrue("the setup does not match the deal".to_owned()));
        }
        let mut playback = self.playback(games)?;
        for (number, step) in (1..).zip(&self.steps) {
            let is_as_dealt = match step {
                Step::Faults { .. } | Step::Reconnect { .. } => true,
                Step::Move { think_ms: Some(_), .. } => dealer.next_step(&playback.state).is_none(),
                _ => dealer.next_step(&playback.state).as_ref() == Some(step),
            };
            if !is_as_dealt {
                return Err(RecordError::Untrue(format!("step {number} does not match the deal")));
            }
            playback.apply(number, step)?;
        }
        self.check_result(&playback)
    }

    /// [`Record::check`], showing `watch` each step and a way to draw the board after it.
    /// Returns the last board.
    pub fn replay(
        &self,
        games: &Games,
        mut watch: impl FnMut(Frame<'_>, &dyn Fn() -> String),
    ) -> Result<String, RecordError> {
        let mut playback = self.playback(games)?;
        playback.state.game_mut().reveal();
        for (number, step) in (1..).zip(&self.steps) {
            let seats = Seat::all(self.players.len());
            let were_in: Vec<Seat> = seats.filter(|&seat| playback.game().is_in(seat)).collect();
            let drawn = match step {
                Step::Chance { outcome } => Some(playback.game().describe_chance(outcome)),
                _ => None,
            };
            let events = playback.apply(number, step)?;
            let game = playback.game();
            watch(Frame::new(step, &playback.state, were_in, drawn, events), &|| game.picture());
        }
        self.check_result(&playback)?;
        Ok(playback.game().picture())
    }

    fn playback(&self, games: &Games) -> Result<Playback<'_>, RecordError> {
        let game_type = self.game_type(games)?;
        let mut snapshots = self.snapshots.iter();
        let game = match snapshots.next() {
            Some(first) => first_position(&self.setup, first),
            None => game_type.start_from(&self.setup),
        };
        let game = game.map_err(|why| RecordError::Untrue(format!("the setup is wrong: {why}")))?;
        let given_setup = self.position.as_ref().and_then(|position| position.setup.as_ref());
        if given_setup.is_some_and(|setup| *setup != self.setup) {
            return Err(RecordError::Untrue(
                "the setup does not match the test position".to_owned(),
            ));
        }
        let seats = game.seats();
        let named = self.players.len();
        if seats != named {
            let why = format!("the setup has {seats} seats, but there are {named} players");
            return Err(RecordError::Untrue(why));
        }
        Ok(Playback {
            state: MatchState::new(game, self.limits, self.position.as_deref()),
            snapshots,
            applied: Vec::new(),
        })
    }

    fn check_result(&self, playback: &Playback<'_>) -> Result<(), RecordError> {
        let untrue = |why: &str| Err(RecordError::Untrue(why.to_owned()));
        if playback.state.actor() != Actor::Over {
            return untrue("the steps stop before the game is over");
        }
        if playback.snapshots.len() > 0 {
            return untrue("there are more snapshots than steps");
        }
        let (winners, results) = playback.state.results(&self.players);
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

    /// Checks the record, and shows `watch` each turn. A move of a random opening is one too.
    pub fn for_each_turn(
        &self,
        games: &Games,
        mut watch: impl FnMut(&RecordedTurn<'_>),
    ) -> Result<(), RecordError> {
        self.check(games)?;
        let mut playback = self.playback(games)?;
        let mut events = Vec::new();
        let mut number = 1;
        let turn_ms = even_share_ms(self.limits, playback.game().most_moves_left());
        for (index, step) in self.steps.iter().enumerate() {
            let game = playback.game();
            for &seat in game.actor().seats().iter().filter(|&&seat| step.ends_turn_of(seat)) {
                let earlier_steps = &self.steps[..index];
                let events = &events;
                watch(&RecordedTurn {
                    number,
                    seat,
                    step,
                    game,
                    record: self,
                    turn_ms,
                    clock: playback.state.clock(seat),
                    earlier_steps,
                    events,
                });
            }
            number += usize::from(matches!(step, Step::Move { .. }));
            events.extend(playback.apply(index + 1, step)?);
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
                    "there is no turn {number}; the match has {}, numbered from 1",
                    counted(last, "turn")
                )
            } else {
                format!("turn {number} was {}", movers.join(" and "))
            })
        })
    }
}

fn first_version() -> u32 {
    1
}

fn is_first_version(version: &u32) -> bool {
    *version == first_version()
}

/// A moment of a replay.
#[derive(Clone, Debug)]
pub struct Frame<'a> {
    /// What has just happened.
    pub step: &'a Step,
    /// For a move, the move in words.
    pub choice: Option<String>,
    /// For a draw, the seat that drew.
    pub drawer: Option<Seat>,
    /// For a draw, what was drawn, worded to follow the name of that seat if there is one.
    pub drawn: Option<String>,
    /// The seats that it put out.
    pub out: Vec<Seat>,
    /// What spectators were told of it.
    pub events: Vec<Line>,
    /// The tiles or cards that each seat now holds.
    pub held: Vec<Vec<usize>>,
    /// What each seat's clock for the whole game now shows. It is empty if there are none.
    pub clocks_ms: Vec<u64>,
}

/// A record's match, part of the way through. The record's snapshots stand in for a program of rules.
struct Playback<'a> {
    state: MatchState,
    snapshots: std::slice::Iter<'a, Value>,
    /// Each step so far that the program was asked to apply.
    applied: Vec<usize>,
}

impl Playback<'_> {
    fn game(&self) -> &dyn DynGame {
        self.state.game()
    }

    /// `number` is the step's place in the record, from 1.
    fn apply(&mut self, number: usize, step: &Step) -> Result<Vec<EncodedEvent>, RecordError> {
        let untrue = |why| RecordError::Untrue(format!("step {number} breaks the rules: {why}"));
        let mut events = self.state.apply(step).map_err(untrue)?;
        if let Some(index) = self.game().awaited() {
            let missing = || RecordError::Untrue(format!("step {number} has no snapshot"));
            let snapshot = self.snapshots.next().ok_or_else(missing)?;
            events.extend(self.state.game_mut().learn(snapshot).map_err(untrue)?);
            self.applied.push(index);
        }
        Ok(events)
    }
}

impl<'a> Frame<'a> {
    /// `state` is the match after `step`, and `were_in` the seats that were in before it.
    fn new(
        step: &'a Step,
        state: &MatchState,
        were_in: Vec<Seat>,
        drawn: Option<String>,
        events: Vec<EncodedEvent>,
    ) -> Self {
        let game = state.game();
        let drawer = events.iter().find_map(|event| Some(event.private.as_ref()?.0));
        Self {
            step,
            choice: match step {
                Step::Move { choice, .. } => Some(game.describe_move(choice)),
                _ => None,
            },
            drawer,
            drawn,
            out: were_in.into_iter().filter(|&seat| !game.is_in(seat)).collect(),
            events: events.into_iter().map(|event| event.public).collect(),
            held: Seat::all(game.seats()).map(|seat| game.held(seat)).collect(),
            clocks_ms: state.clocks_ms(),
        }
    }
}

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
    /// The `turn_ms` of the match's `start`.
    turn_ms: u64,
    clock: Option<GameClock>,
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
    /// The place of its step among the record's, from 0.
    pub fn index(&self) -> usize {
        self.earlier_steps.len()
    }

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
            turn_ms: self.turn_ms,
            clock_ms: limits.clock_ms,
            increment_ms: limits.increment_ms,
            grace_ms: limits.grace_ms,
            setup: self.game.setup().to_owned(),
            resumed: false,
        };
        let think_times = self.earlier_steps.iter().filter_map(|step| step.think_ms_of(self.seat));
        let free_ms = limits.turn_ms.saturating_add(limits.grace_ms) as f64;
        let borrowed_ms: f64 = think_times.clone().map(|ms| (ms - free_ms).max(0.0)).sum();
        let overtime_ms = (limits.overtime_ms as f64 - borrowed_ms) as u64;
        let id = 2 + think_times.count() as u64;
        let time = match self.clock {
            Some(clock) => clock.turn_time(Duration::ZERO, self.game.most_moves_left()),
            None => TurnTime { time_ms: limits.turn_ms, overtime_ms, limit_and_clock_ms: None },
        };
        SentLines {
            start: ServerMessage::Start(start).line(),
            events: self.events.iter().map(|event| event.seen_by(self.seat).clone()).collect(),
            turn: turn_line(self.game, self.seat, id, time),
        }
    }
}

#[test]
fn a_shortfall_is_over_a_quarter_and_over_50_ms() {
    for (taken_ms, thinking_ms, is_short) in
        [(50, 60, false), (51, 60, true), (250, 1000, false), (251, 1000, true), (0, 0, false)]
    {
        let usage = SeatUsage { taken_ms, thinking_ms, ..SeatUsage::default() };
        assert_eq!(usage.shortfall().is_some(), is_short, "{taken_ms} of {thinking_ms}");
    }
}
