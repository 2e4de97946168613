//! The cases. Each is a real match under the referee, on a fixed deal. A game brings its own, and
//! three more test what is the same in every game.
//!
//! The referee makes no seat late while it thinks, because the agent's seat keeps the time itself:
//! it can then tell a slow agent from a silent one.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use rand::seq::IndexedRandom;
use rand::{SeedableRng, rngs::StdRng};
use serde_json::{Value, json};
use turnstone_games::{CheckCase, CheckKind, DynGame, Games, ParamMap};
use turnstone_protocol::{
    End, Fallback, Fault, Limits, Occupant, Plan, Reply, ServerMessage, Start, Terms, Turn,
};
use turnstone_sdk::host::{DriverOutput, MatchLoop, RefereeClock};
use turnstone_sdk::{Error, Seat, Table};

use super::agent_under_test::AgentUnderTest;
use super::failure::Failure;
use crate::ask::blocking_seat;
use crate::dialect::{Request, RequestKind};

/// How many turns the agent gets, where the match is not played whole.
const TURNS: usize = 3;
/// These names show up an agent that does not read UTF-8.
const OPPONENTS: [&str; 2] = ["\u{674e}\u{96f7}", "Zo\u{eb} \"2\""];
/// These are played in the first game that is checked.
const IN_ANY_GAME: [(&str, Scenario); 3] = [
    ("unknown types and fields", Scenario::UnknownFields),
    ("a second match", Scenario::SecondMatch),
    ("the time limits", Scenario::ShortTurns),
];

/// What is special about a case's match. In every scenario but `Whole` and `GameClock`, the opponents leave after a few turns.
#[derive(Clone, Copy, PartialEq)]
enum Scenario {
    /// Nothing is special.
    Plain,
    /// The match is played to its end.
    Whole,
    /// On the agent's first turn, every move puts it out.
    EveryMoveFatal,
    /// The match begins with random moves.
    Opening,
    /// Each message has a field too many, and messages of no known type come between.
    UnknownFields,
    /// Another match follows, with the agent in another seat.
    SecondMatch,
    /// Turns are short, and the agent is held to their limit.
    ShortTurns,
    /// The match is played to its end, on a clock for the whole game.
    GameClock,
}

impl Scenario {
    /// The likely fix for an agent that crashes in this scenario.
    fn fix_for_crash(self) -> Option<&'static str> {
        match self {
            Self::EveryMoveFatal => Some("send a move even when every move loses"),
            Self::UnknownFields => Some("ignore the types, kinds and fields that you do not know"),
            _ => None,
        }
    }
}

pub(super) struct Case {
    pub(super) name: String,
    table: Table,
    /// The agent's seat.
    seat: usize,
    scenario: Scenario,
}

/// The cases of the games that are named in `checked`, each with any of `params` in place of its own.
pub(super) fn cases(
    games: &Games,
    checked: &[String],
    params: &ParamMap,
    limits: Limits,
) -> Vec<Case> {
    let mut cases = Vec::new();
    for game in games.iter().filter(|game| checked.iter().any(|name| name == game.name)) {
        cases.extend(game.check_cases().into_iter().map(|case| Case::of_game(game.name, case)));
    }
    if let Some(first) = checked.first() {
        let game_clock =
            (limits.clock_ms > 0).then_some(("the clock for the whole game", Scenario::GameClock));
        for (name, scenario) in IN_ANY_GAME.into_iter().chain(game_clock) {
            cases.push(Case { name: name.to_owned(), table: Table::new(first), seat: 0, scenario });
        }
    }
    for case in &mut cases {
        case.table.params.extend(params.keys().map(|key| (key, params.get(key))));
    }
    cases.retain(|case| params.get("seats").is_none_or(|seats| case.seat < seats));
    cases
}

impl Case {
    fn of_game(game: &str, case: CheckCase) -> Self {
        let mut table = Table::new(game);
        table.params = case.params;
        let scenario = match case.kind {
            CheckKind::WholeMatch => Scenario::Whole,
            CheckKind::AfterOpening => Scenario::Opening,
            CheckKind::EveryMoveFatal => Scenario::EveryMoveFatal,
            _ => Scenario::Plain,
        };
        Self { name: case.name, table, seat: case.seat.index(), scenario }
    }

    /// Plays the case.
    pub(super) fn play(
        &self,
        games: &Games,
        limits: Limits,
        least_turn_ms: u64,
        agent: &mut AgentUnderTest,
    ) -> Result<Timing, Failure> {
        let mut table = self.table.clone();
        table.init_ms = Some(limits.init_ms);
        table.opening = (self.scenario == Scenario::Opening).then_some(3);
        match self.scenario {
            Scenario::GameClock => {
                table.clock_ms = Some(limits.clock_ms);
                table.increment_ms = Some(limits.increment_ms);
            }
            Scenario::ShortTurns => table.turn_ms = Some(least_turn_ms.max(100)),
            _ => table.turn_ms = Some(least_turn_ms.max(500)),
        }
        let test_match = |seat, seed| TestMatch::new(games, &table, seat, seed, self.scenario);
        let wants_fatal = self.scenario == Scenario::EveryMoveFatal;
        for seed in 0..u8::MAX {
            if test_match(self.seat, seed)?.is_first_turn_fatal()? != Some(wants_fatal) {
                continue;
            }
            let mut timing = Timing::default();
            test_match(self.seat, seed)?.play(agent, &mut timing)?;
            if self.scenario == Scenario::SecondMatch {
                test_match(1, seed + 1)?
                    .play(agent, &mut timing)
                    .map_err(Failure::in_second_match)?;
            }
            // A busy machine can make a sound agent late now and then.
            if timing.late == timing.moves && timing.moves > 2 {
                return Err(Failure::always_late());
            }
            return Ok(timing);
        }
        Err(Error::Setup("none of the deals that were tried produces this case".to_owned()).into())
    }
}

/// How the agent's moves were timed.
#[derive(Clone, Copy, Default)]
pub(super) struct Timing {
    pub(super) moves: usize,
    /// How many of the moves the agent's library sent for it, at the deadline.
    pub(super) late: usize,
    pub(super) slowest: Duration,
}

/// One match of a case.
struct TestMatch<'a> {
    games: &'a Games,
    terms: Terms,
    seat: Seat,
    seed: u8,
    scenario: Scenario,
    /// Set when the test has seen enough, so that the opponents end the match.
    opponents_leave: Cell<bool>,
    /// The agent's first move, which an opponent that moves at the same time copies, to collide.
    move_to_copy: RefCell<Option<Value>>,
}

impl<'a> TestMatch<'a> {
    fn new(
        games: &'a Games,
        table: &Table,
        seat: usize,
        seed: u8,
        scenario: Scenario,
    ) -> Result<Self, Error> {
        let terms =
            table.terms(games, Limits::default()).map_err(|error| Error::Setup(error.message))?;
        if seat >= terms.seats() {
            return Err(Error::Setup(format!("its table has no seat {seat}")));
        }
        Ok(Self {
            games,
            terms,
            seat: Seat::new(seat),
            seed,
            scenario,
            opponents_leave: Cell::new(false),
            move_to_copy: RefCell::new(None),
        })
    }

    /// Whether on this deal every move of the agent's first turn puts it out; `None` if it gets no turn.
    fn is_first_turn_fatal(&self) -> Result<Option<bool>, Failure> {
        let mut start = None;
        let mut turn = None;
        // This stands in for the agent: it gets ready, and leaves at its first turn.
        self.run(1, |message| match message {
            ServerMessage::Start(heard) => {
                Ok(Some(DriverOutput::Reply(Reply::Ready { id: start.insert(heard.clone()).id })))
            }
            ServerMessage::Turn(heard) => {
                turn = Some(heard.clone());
                self.opponents_leave.set(true);
                Ok(Some(DriverOutput::Left))
            }
            _ => Ok(None),
        })?;
        let Some((start, turn)) = start.zip(turn) else { return Ok(None) };
        if self.has_program() {
            return Ok(Some(false));
        }
        let rng = &mut StdRng::seed_from_u64(0);
        Ok(Some(self.position(&start, &turn, rng)?.random_safe_move(self.seat, rng).is_none()))
    }

    /// Whether the game's rules are a program. Its views are its own, and no move puts a seat out.
    fn has_program(&self) -> bool {
        self.games.get(&self.terms.game).is_ok_and(|game| game.program.is_some())
    }

    /// A position that fits what a seat has been sent.
    fn position(
        &self,
        start: &Start,
        turn: &Turn,
        rng: &mut StdRng,
    ) -> Result<Box<dyn DynGame>, Error> {
        let game = self.games.get(&start.game).map_err(|error| Error::Setup(error.message))?;
        let position = game.sample(&json!(start.setup), &json!(turn.view), start.seat, rng);
        position.map_err(|error| Error::Garbled(error.to_string()))
    }

    /// Plays the match with `agent`, and adds its moves to `timing`.
    fn play(self, agent: &mut AgentUnderTest, timing: &mut Timing) -> Result<(), Failure> {
        let next_id = agent.running.next_id;
        let mut seat = CheckedSeat { test: &self, agent, turns: 0, last_move: Value::Null, timing };
        self.run(next_id, |message| seat.respond(message))?;
        agent.unfinished = None;
        Ok(())
    }

    /// Plays the match, with `respond` in the agent's seat.
    fn run(
        &self,
        next_id: u64,
        respond: impl FnMut(&ServerMessage) -> Result<Option<DriverOutput>, Failure>,
    ) -> Result<(), Failure> {
        let (mut players, mut drivers) = (Vec::new(), Vec::new());
        for seat in Seat::all(self.terms.seats()).filter(|&seat| seat != self.seat) {
            players.push(Occupant::new(OPPONENTS[seat.index() % 2], 1));
            let mut opponent = Opponent { test: self, rng: StdRng::seed_from_u64(1), start: None };
            drivers.push(blocking_seat(move |message| Ok(opponent.respond(message)?)));
        }
        players.insert(self.seat.index(), Occupant::new("you", next_id));
        drivers.insert(self.seat.index(), blocking_seat(respond));
        let match_id = format!("check-{:08x}", rand::random::<u32>());
        let plan = Plan::new(match_id, self.terms.clone(), players, [self.seed; 32]);
        let has_game_clock = self.scenario == Scenario::GameClock;
        let clock = if has_game_clock { RefereeClock::Measuring } else { RefereeClock::Stopped };
        MatchLoop::new(clock).run(self.games, plan, &mut drivers, &mut |_, _| {})?;
        Ok(())
    }
}

/// The seat of the agent under test. The agent's first mistake ends the match.
struct CheckedSeat<'a> {
    test: &'a TestMatch<'a>,
    agent: &'a mut AgentUnderTest,
    turns: usize,
    last_move: Value,
    timing: &'a mut Timing,
}

impl CheckedSeat<'_> {
    fn note_move(&mut self, choice: &Value, took: Duration) {
        self.timing.slowest = took.max(self.timing.slowest);
        self.timing.moves += 1;
        self.turns += 1;
        self.last_move = choice.clone();
        self.test.move_to_copy.replace((self.turns == 1).then(|| choice.clone()));
        let is_whole = matches!(self.test.scenario, Scenario::Whole | Scenario::GameClock);
        if self.turns == TURNS && !is_whole {
            self.test.opponents_leave.set(true);
        }
    }

    /// Sends `message` as a later release might: with more fields, and after messages of new types.
    fn send_with_unknown_fields(&mut self, message: &ServerMessage) {
        self.agent.send(r#"{"type":"from_a_later_release","id":"none","seat":[]}"#);
        if matches!(message, ServerMessage::Turn(_)) {
            self.agent.send(r#"{"type":"event","kind":"from_a_later_release","seat":null}"#);
        }
        let mut line: Value = serde_json::from_str(&message.line()).unwrap_or_default();
        let unknown = json!({"type": "turn", "id": -1.5, "list": [null]});
        for key in ["view", "setup"] {
            if let Some(inner) =
                line.get_mut(key).filter(|_| key == "setup" || !self.test.has_program())
            {
                inner["from_a_later_release"] = unknown.clone();
            }
        }
        line["from_a_later_release"] = unknown;
        self.agent.send(&line.to_string());
    }

    fn respond(&mut self, message: &ServerMessage) -> Result<Option<DriverOutput>, Failure> {
        match message {
            ServerMessage::Start(start) => {
                self.agent.unfinished = Some(End::void(&start.match_id, &start.players));
            }
            ServerMessage::Error(error) => {
                let failure = Failure::bad_move(&self.last_move, error);
                return Err(failure.showing(self.agent.last_lines()));
            }
            ServerMessage::End(end) => {
                let result = &end.results[self.test.seat.index()];
                if let (Some(Fault::TurnTimeout), Some(detail)) = (result.fault, &result.detail) {
                    return Err(Failure::out_of_time(detail));
                }
            }
            _ => {}
        }
        if self.test.scenario == Scenario::UnknownFields {
            self.send_with_unknown_fields(message);
        } else {
            self.agent.send(&message.line());
        }
        let Some(request) = Request::of(message) else { return Ok(None) };
        let scenario = self.test.scenario;
        // Elsewhere a move may take the default limit, so that slowness fails only its own case.
        let is_strict = request.kind == RequestKind::Start
            || matches!(scenario, Scenario::ShortTurns | Scenario::GameClock);
        let allowed_ms = if is_strict { request.limit_ms } else { Limits::default().turn_ms };
        let answer = self.agent.answer(request, allowed_ms);
        let (reply, took) = answer.map_err(|failure| match scenario.fix_for_crash() {
            Some(fix) => failure.if_crash(fix),
            None => failure,
        })?;
        if let Some(choice) = reply.choice() {
            self.note_move(choice, took);
        }
        match reply.info().map(|info| (info.fallback, info.text.as_deref())) {
            Some((Some(Fallback::Panic), text)) => {
                return Err(Failure::panic(text.unwrap_or("no message")));
            }
            Some((Some(Fallback::Late), _)) => self.timing.late += 1,
            _ => {}
        }
        Ok(Some(DriverOutput::Reply(reply)))
    }
}

/// Moves at random, but never puts itself out if it need not. It copies a move, or leaves, when
/// the test says so.
struct Opponent<'a> {
    test: &'a TestMatch<'a>,
    rng: StdRng,
    start: Option<Start>,
}

impl Opponent<'_> {
    fn choose(&mut self, turn: &Turn) -> Result<Value, Error> {
        if self.test.has_program() {
            let legal: Vec<Value> = serde_json::from_str(turn.legal.get()).unwrap_or_default();
            return Ok(legal.choose(&mut self.rng).cloned().unwrap_or_default());
        }
        let start = self.start.as_ref().expect("the referee sends `start` before any `turn`");
        let position = self.test.position(start, turn, &mut self.rng)?;
        let legal = position.legal(start.seat);
        let is_simultaneous = position.actor().seats().len() > 1;
        let copied = self
            .test
            .move_to_copy
            .take()
            .filter(|copied| is_simultaneous && legal.contains(copied));
        let choice = copied.or_else(|| position.random_safe_move(start.seat, &mut self.rng));
        Ok(choice.or(legal.into_iter().next()).unwrap_or_default())
    }

    fn respond(&mut self, message: &ServerMessage) -> Result<Option<DriverOutput>, Error> {
        let reply = match message {
            _ if self.test.opponents_leave.get() => return Ok(Some(DriverOutput::Left)),
            ServerMessage::Start(start) => Reply::Ready { id: self.start.insert(start.clone()).id },
            ServerMessage::Turn(turn) => {
                Reply::Move { id: turn.id, choice: self.choose(turn)?, info: None }
            }
            _ => return Ok(None),
        };
        Ok(Some(DriverOutput::Reply(reply)))
    }
}
