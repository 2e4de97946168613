//! One match of a case, and the drivers of its seats. The referee's clock is stopped, because the
//! agent's driver keeps the time itself: it can then tell a slow agent from a silent one.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use turnstone_protocol::{End, Limits, Plan, Player, Reply, ServerMessage, Start, Turn};
use turnstone_sdk::host::{BlockingDriver, DriverOutput, MatchLoop, RefereeClock, SeatDriver};
use turnstone_sdk::{Error, Notice, Seat, Table};

use super::agent_under_test::AgentUnderTest;
use super::failure::Failure;
use super::scenario::Scenario;
use crate::program::{Request, RequestKind};

/// How many turns the agent gets, where the match is not played whole.
const TURNS: usize = 3;
/// These names show up an agent that does not read UTF-8.
const OPPONENTS: [&str; 2] = ["\u{674e}\u{96f7}", "Zo\u{eb} \"2\""];

pub(super) struct TestMatch<'a> {
    table: &'a Table,
    seat: Seat,
    seed: u8,
    scenario: Scenario,
    /// Set when the test has seen enough, so that the opponents end the match.
    opponents_leave: Cell<bool>,
    /// The agent's first move, which an opponent that moves at the same time copies, to collide.
    move_to_copy: RefCell<Option<Value>>,
}

impl<'a> TestMatch<'a> {
    pub(super) fn new(table: &'a Table, seat: usize, seed: u8, scenario: Scenario) -> Self {
        Self {
            table,
            seat: Seat::new(seat),
            seed,
            scenario,
            opponents_leave: Cell::new(false),
            move_to_copy: RefCell::new(None),
        }
    }

    /// What the agent would be sent up to its first turn, if it gets one on this deal.
    pub(super) fn first_turn(self) -> Option<(Start, Turn)> {
        let mut start = None;
        let mut turn = None;
        let probe = Probe { test: &self, output: None };
        let played = self.run(probe, |message| match message {
            ServerMessage::Start(heard) => start = Some(heard.clone()),
            ServerMessage::Turn(heard) => turn = Some(heard.clone()),
            _ => {}
        });
        played.ok()?;
        start.zip(turn)
    }

    /// Plays the match with `agent`, and gives the time of its slowest move.
    pub(super) fn play(self, agent: &mut AgentUnderTest) -> Result<Duration, Failure> {
        let mut slowest = Duration::ZERO;
        let driver = CheckedDriver {
            test: &self,
            agent,
            open: None,
            turns: 0,
            last_move: Value::Null,
            slowest: &mut slowest,
        };
        self.run(driver, |_| {})?;
        agent.unfinished = None;
        match agent.hidden_panic() {
            Some(failure) => Err(failure),
            None => Ok(slowest),
        }
    }

    /// Plays `driver` in the agent's seat, and shows `watch` what that seat is sent.
    fn run(
        &self,
        driver: impl SeatDriver<Failure>,
        mut watch: impl FnMut(&ServerMessage),
    ) -> Result<(), Failure> {
        let terms = self.table.terms(Limits::default()).expect("the cases' tables are right");
        let bot = turnstone_agents::player(if terms.game == "tsuro" { "safe" } else { "random" })?;
        let mut players = Vec::new();
        let mut drivers: Vec<Box<dyn SeatDriver<Failure> + '_>> = Vec::new();
        for seat in Seat::all(terms.seats()).filter(|&seat| seat != self.seat) {
            players.push(Player::new(OPPONENTS[seat.index() % 2], 1));
            let bot = bot.blocking_driver(Duration::ZERO, 1);
            drivers.push(Box::new(Opponent { test: self, bot, has_left: false }));
        }
        players.insert(self.seat.index(), Player::new("you", driver.next_id()));
        drivers.insert(self.seat.index(), Box::new(driver));

        let match_id = format!("check-{:08x}", rand::random::<u32>());
        let plan = Plan::new(match_id, terms, players, [self.seed; 32]);
        MatchLoop::new(RefereeClock::Stopped).run(plan, &mut drivers, &mut |seat, notice| {
            if let Notice::Heard(message) = notice
                && seat == self.seat
            {
                watch(message);
            }
        })?;
        Ok(())
    }
}

/// Drives the seat of the agent under test. `poll` waits for the agent's answer, and the agent's
/// first mistake ends the match.
struct CheckedDriver<'a> {
    test: &'a TestMatch<'a>,
    agent: &'a mut AgentUnderTest,
    open: Option<Request>,
    turns: usize,
    last_move: Value,
    slowest: &'a mut Duration,
}

impl CheckedDriver<'_> {
    fn note_move(&mut self, choice: &Value, took: Duration) {
        *self.slowest = took.max(*self.slowest);
        self.turns += 1;
        self.last_move = choice.clone();
        let collides = self.turns == 1 && self.test.table.game == "ttt-simultaneous";
        self.test.move_to_copy.replace(collides.then(|| choice.clone()));
        if self.turns == TURNS && self.test.scenario != Scenario::Whole {
            self.test.opponents_leave.set(true);
        }
    }

    /// Sends `message` as a later release might: with more fields, and after messages of new types.
    fn send_with_unknown_fields(&self, message: &ServerMessage) {
        self.agent.send(r#"{"type":"from_a_later_release","id":"none","seat":[]}"#);
        if matches!(message, ServerMessage::Turn(_)) {
            self.agent.send(r#"{"type":"event","kind":"from_a_later_release","seat":null}"#);
        }
        let mut line: Value = serde_json::from_str(&message.line()).unwrap_or_default();
        let unknown = json!({"type": "turn", "id": -1.5, "list": [null]});
        for key in ["view", "setup"] {
            if let Some(inner) = line.get_mut(key) {
                inner["from_a_later_release"] = unknown.clone();
            }
        }
        line["from_a_later_release"] = unknown;
        self.agent.send(&line.to_string());
    }
}

impl SeatDriver<Failure> for CheckedDriver<'_> {
    fn hear(&mut self, message: &ServerMessage, _: Instant) -> Result<(), Failure> {
        match message {
            ServerMessage::Start(start) => {
                self.agent.unfinished = Some(End::void(&start.match_id, &start.players));
            }
            ServerMessage::Error(error) => return Err(Failure::bad_move(&self.last_move, error)),
            _ => {}
        }
        if let Some(request) = Request::of(message) {
            self.open = Some(request);
        }
        if self.test.scenario == Scenario::UnknownFields {
            self.send_with_unknown_fields(message);
        } else {
            self.agent.send(&message.line());
        }
        Ok(())
    }

    fn deadline(&self) -> Option<Instant> {
        self.open.map(|_| Instant::now())
    }

    fn poll(&mut self, _: &mut dyn FnMut(Notice<'_>)) -> Result<Option<DriverOutput>, Failure> {
        let Some(request) = self.open.take() else { return Ok(None) };
        let scenario = self.test.scenario;
        // Elsewhere a move may take the default limit, so that slowness fails only its own case.
        let is_strict = request.kind == RequestKind::Start || scenario == Scenario::ShortTurns;
        let allowed_ms = if is_strict { request.limit_ms } else { Limits::default().turn_ms };
        let answer = self.agent.answer(request, allowed_ms);
        let (reply, took) = answer.map_err(|failure| match scenario.fix_for_crash() {
            Some(fix) => failure.if_crash(fix),
            None => failure,
        })?;
        if let Reply::Move { choice, .. } = &reply {
            self.note_move(choice, took);
        }
        Ok(Some(DriverOutput::Reply(reply)))
    }

    fn next_id(&self) -> u64 {
        self.agent.next_id
    }
}

/// Stands in for the agent while a deal is tried out: it gets ready, and leaves at its first turn.
struct Probe<'a> {
    test: &'a TestMatch<'a>,
    output: Option<DriverOutput>,
}

impl SeatDriver<Failure> for Probe<'_> {
    fn hear(&mut self, message: &ServerMessage, _: Instant) -> Result<(), Failure> {
        match message {
            ServerMessage::Start(start) => {
                self.output = Some(DriverOutput::Reply(Reply::Ready { id: start.id }));
            }
            ServerMessage::Turn(_) => {
                self.output = Some(DriverOutput::Left);
                self.test.opponents_leave.set(true);
            }
            _ => {}
        }
        Ok(())
    }

    fn deadline(&self) -> Option<Instant> {
        self.output.is_some().then(Instant::now)
    }

    fn poll(&mut self, _: &mut dyn FnMut(Notice<'_>)) -> Result<Option<DriverOutput>, Failure> {
        Ok(self.output.take())
    }
}

/// A built-in agent that copies a move, or leaves, when the test says so.
struct Opponent<'a> {
    test: &'a TestMatch<'a>,
    bot: BlockingDriver,
    has_left: bool,
}

impl SeatDriver<Failure> for Opponent<'_> {
    fn hear(&mut self, message: &ServerMessage, arrived: Instant) -> Result<(), Failure> {
        Ok(self.bot.hear(message, arrived)?)
    }

    fn deadline(&self) -> Option<Instant> {
        if self.test.opponents_leave.get() {
            (!self.has_left).then(Instant::now)
        } else {
            self.bot.deadline()
        }
    }

    fn poll(&mut self, watch: &mut dyn FnMut(Notice<'_>)) -> Result<Option<DriverOutput>, Failure> {
        if self.has_left {
            return Ok(None);
        }
        if self.test.opponents_leave.get() {
            self.has_left = true;
            return Ok(Some(DriverOutput::Left));
        }
        let mut output = self.bot.poll(watch)?;
        if let Some(DriverOutput::Reply(Reply::Move { choice, .. })) = &mut output
            && let Some(copied) = self.test.move_to_copy.take()
        {
            *choice = copied;
        }
        Ok(output)
    }
}

impl From<Error> for Failure {
    /// The referee or a built-in opponent has failed, and not the agent.
    fn from(error: Error) -> Self {
        Self::new(format!("the case could not be played: {error}"), "report this bug in turnstone")
    }
}
