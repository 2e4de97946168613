//! The referee, which applies the rules and the clocks to one match. Its caller passes in each input and the
//! current time, and gets back the effects to carry out and the next deadline.
//!
//! A match is a sequence of rounds. A round asks some seats for a reply, and ends when each of them has
//! answered or made a fault. The clock in `seat` decides when a seat is late.

mod io;
mod seat;

use std::time::Duration;

use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;
use turnstone_games::{Actor, EncodedEvent, Games, ParamError, RuleError, Seat};

use crate::codec::encode;
use crate::from_server::turn_line;
use crate::game_clock::{GameClock, even_share_ms};
use crate::match_state::{Dealer, MatchState};
use crate::openings::check_opening;
use crate::record::FORMAT;
use crate::{
    Code, Fault, Limits, Line, Mistake, MoveInfo, Penalty, RELEASE, Record, Reply, ServerMessage,
    Start, Step,
};
pub use io::{Effect, Input, Occupant, Plan};
use seat::{Answer, Presence, Request, RequestKind, SeatState};

/// Runs one match. It has no socket and no clock: `now` is the time since any fixed moment.
pub struct Referee {
    plan: Plan,
    game_version: u32,
    /// The `turn_ms` of each `start`.
    turn_ms: u64,
    state: MatchState,
    dealer: Dealer,
    seats: Vec<SeatState>,
    steps: Vec<Step>,
    /// If the rules are a program, its snapshots so far.
    snapshots: Vec<Value>,
    /// The faults of the round that is being settled, which take effect after its moves.
    faults: Vec<Penalty>,
    /// Every event so far, for a seat that reconnects.
    events: Vec<EncodedEvent>,
    /// Public lines kept from spectators while a seat is away.
    unpublished: Vec<Line>,
    over: bool,
    effects: Vec<Effect>,
}

impl Referee {
    /// Sets up the match, and asks every seat to get ready.
    pub fn begin(games: &Games, mut plan: Plan) -> Result<(Self, Vec<Effect>), ParamError> {
        let seats = plan.terms.seats();
        let players = plan.players.len();
        if seats != players {
            let why = format!("the table has {seats} seats, but {players} play");
            return Err(ParamError::new("seats", why));
        }
        let game_type = games.get(&plan.terms.game)?;
        let beginning = plan.beginning.take();
        let (dealer, game) = Dealer::set_up(
            game_type,
            &plan.terms,
            plan.seed,
            &plan.first_moves,
            plan.position.as_deref(),
            beginning.as_ref(),
        )
        .map_err(|why| ParamError::new("game", why.to_string()))?;
        check_opening(game.clone(), &plan.first_moves)
            .map_err(|why| ParamError::new("openings", why.to_string()))?;
        let mut referee = Self {
            game_version: game_type.version,
            turn_ms: even_share_ms(plan.terms.limits, game.most_moves_left()),
            state: MatchState::new(game, plan.terms.limits, plan.position.as_deref()),
            dealer,
            seats: plan
                .players
                .iter()
                .map(|player| SeatState::new(player, plan.terms.limits))
                .collect(),
            steps: Vec::new(),
            snapshots: Vec::from_iter(beginning.map(|beginning| beginning.snapshot)),
            faults: Vec::new(),
            events: Vec::new(),
            unpublished: Vec::new(),
            over: false,
            effects: Vec::new(),
            plan,
        };
        referee
            .state
            .check_position()
            .map_err(|why| ParamError::new("positions", why.to_string()))?;
        referee.open_first_round();
        let effects = std::mem::take(&mut referee.effects);
        Ok((referee, effects))
    }

    /// When [`Referee::tick`] is next due.
    pub fn deadline(&self) -> Option<Duration> {
        self.seats
            .iter()
            .filter_map(|seat_state| seat_state.request.as_ref()?.clock.next_check(seat_state.bank))
            .min()
    }

    /// Whether the request with this id still waits for `seat` to answer it.
    pub fn awaits(&self, seat: Seat, id: u64) -> bool {
        self.seats[seat.index()].awaits(id).is_some()
    }

    /// Tells the referee the time.
    pub fn tick(&mut self, now: Duration) -> Vec<Effect> {
        let mut drains = Vec::new();
        for (seat, seat_state) in Seat::all(self.seats.len()).zip(&mut self.seats) {
            let is_present = seat_state.presence == Presence::Here;
            if let Some(request) = &mut seat_state.request
                && request.clock.tick(now, seat_state.bank, is_present)
            {
                drains.push(Effect::Drain(seat));
            }
        }
        drains
    }

    /// Tells the referee what happened at `seat`.
    pub fn hear(&mut self, now: Duration, seat: Seat, input: Input) -> Vec<Effect> {
        let seat_state = &mut self.seats[seat.index()];
        match input {
            Input::Written(id) => {
                if let Some(request) =
                    seat_state.request.as_mut().filter(|request| request.id == Some(id))
                {
                    request.clock.written(now);
                }
            }
            Input::Drained => self.drained(seat),
            Input::Reply(reply) => self.reply(now, seat, reply),
            Input::Mistake(mistake) => self.reject(seat, mistake),
            Input::Away => self.away(now, seat),
            Input::Back(next_id) => self.back(now, seat, next_id),
            Input::Gone(why) => self.give_up(seat, Fault::Disconnected, why),
            Input::Left => {
                self.give_up(seat, Fault::Left, "sent `leave` during the match".to_owned())
            }
        }
        let is_answered = self.seats.iter().all(|seat_state| seat_state.request.is_none());
        if !self.over && is_answered && self.state.game().awaited().is_none() {
            self.settle_round(now);
        }
        self.publish();
        std::mem::take(&mut self.effects)
    }

    /// Gives the referee the answer to [`Effect::Apply`]. If that is no position, the match is void.
    pub fn learn(&mut self, now: Duration, snapshot: Value) -> Result<Vec<Effect>, RuleError> {
        if let Some(event) = self.state.game_mut().learn(&snapshot)? {
            self.tell(event);
        }
        self.snapshots.push(snapshot);
        self.state.check_position()?;
        self.advance(now);
        self.publish();
        Ok(std::mem::take(&mut self.effects))
    }

    fn reply(&mut self, now: Duration, seat: Seat, reply: Reply) {
        let seat_state = &self.seats[seat.index()];
        let id = reply.id();
        let wrong_kind = |advice| Mistake::new(Code::BadMessage, format!("request {id} {advice}"));
        match (seat_state.awaits(id), reply) {
            (Some(RequestKind::Ready), Reply::Ready { .. }) => self.ready(now, seat),
            (Some(RequestKind::Move), Reply::Move { choice, info, .. }) => {
                self.answer(now, seat, choice, info.and_then(|info| info.tidied()))
            }
            (Some(RequestKind::Ready), _) => {
                self.reject(seat, wrong_kind("is a `start`; answer it with `ready`"))
            }
            (Some(RequestKind::Move), _) => {
                self.reject(seat, wrong_kind("is a `turn`; answer it with `move`"))
            }
            (None, _) => self.reject(seat, Mistake::closed_request(id, seat_state.next_id)),
        }
    }

    fn ready(&mut self, now: Duration, seat: Seat) {
        let seat_state = &mut self.seats[seat.index()];
        seat_state.request.take_if(|request| request.kind == RequestKind::Ready);
        if matches!(seat_state.presence, Presence::Returning(_)) {
            seat_state.presence = Presence::Here;
            let missed = self.events.iter().map(|event| event.seen_by(seat).clone());
            self.effects.extend(missed.map(|line| Effect::Send(seat, line)));
            self.send_turn(now, seat);
        }
    }

    fn answer(&mut self, now: Duration, seat: Seat, choice: Value, info: Option<Box<MoveInfo>>) {
        let seat_state = &mut self.seats[seat.index()];
        let (game_clock, bank) = (self.state.clock(seat), seat_state.bank);
        // With the exact time, no drain is needed to prove that a clock has run out.
        if game_clock.is_some()
            && self.plan.has_exact_time
            && let Some(request) =
                seat_state.request.take_if(|request| request.clock.is_past_due(now, bank))
        {
            return self.expire(seat, &request);
        }
        match self.state.game().check(seat, choice) {
            Ok(choice) => {
                let Some(mut request) = seat_state.request.take() else { return };
                request.clock.release(now, &mut seat_state.bank);
                request.clock.stop(now, &mut seat_state.bank);
                let mut took = request.clock.took(now);
                if let Some(clock) = game_clock {
                    took = seat_state.cost(took, clock, self.state.game().most_moves_left());
                }
                seat_state.answer = Some(Answer { choice, info, took });
            }
            Err(error) => {
                let advice = format!("{error}; send one of `legal`");
                let mistake = Mistake::new(Code::IllegalMove, advice);
                seat_state.fault(Fault::IllegalMove, mistake.message.clone());
                self.reject(seat, mistake);
            }
        }
    }

    fn reject(&mut self, seat: Seat, mistake: Mistake) {
        self.effects.push(Effect::Send(seat, mistake.line(false)));
        if let Some(request) = &mut self.seats[seat.index()].request {
            request.mistake = Some(mistake);
        }
    }

    fn drained(&mut self, seat: Seat) {
        let seat_state = &mut self.seats[seat.index()];
        let bank = seat_state.bank;
        if let Some(request) = seat_state.request.take_if(|request| request.clock.drained(bank)) {
            self.expire(seat, &request);
        }
    }

    fn expire(&mut self, seat: Seat, request: &Request) {
        let seat_state = &mut self.seats[seat.index()];
        let (fault, detail) =
            verdict(request, seat_state.presence, self.plan.terms.limits, self.state.clock(seat));
        seat_state.fault(fault, detail);
        self.effects.extend(request.id.map(|id| Effect::Expired(seat, id)));
    }

    fn away(&mut self, now: Duration, seat: Seat) {
        let seat_state = &mut self.seats[seat.index()];
        seat_state.presence = Presence::Away;
        if let Some(request) = &mut seat_state.request {
            request.clock.hold(now);
        }
    }

    fn back(&mut self, now: Duration, seat: Seat, next_id: u64) {
        if self.over {
            return;
        }
        // The old connection may have looked alive to the last.
        self.away(now, seat);
        self.steps.push(Step::Reconnect { seat });
        let seat_state = &mut self.seats[seat.index()];
        seat_state.next_id = seat_state.next_id.max(next_id);
        self.send_start(now, seat, true);
    }

    fn give_up(&mut self, seat: Seat, fault: Fault, detail: String) {
        if !self.over && self.state.game().is_in(seat) {
            self.seats[seat.index()].fault(fault, detail);
        }
    }

    /// Spectators wait while a seat that is in is away, or it could hang up and think on their feed.
    fn publish(&mut self) {
        let missed = |(seat, seat_state): (Seat, &SeatState)| {
            seat_state.presence != Presence::Here && self.state.game().is_in(seat)
        };
        if self.over || !Seat::all(self.seats.len()).zip(&self.seats).any(missed) {
            self.effects.extend(self.unpublished.drain(..).map(Effect::Publish));
        }
    }

    fn open_first_round(&mut self) {
        #[derive(Serialize)]
        #[serde(tag = "type", rename = "start")]
        struct Opening<'a> {
            r#match: &'a str,
            game: &'a str,
            players: Vec<String>,
            setup: &'a RawValue,
        }
        let plan = &self.plan;
        let opening = Opening {
            r#match: &plan.match_id,
            game: &plan.terms.game,
            players: plan.names(),
            setup: self.state.game().setup(),
        };
        self.effects.push(Effect::Publish(encode(&opening)));
        for seat in Seat::all(self.seats.len()) {
            self.seats[seat.index()].open(RequestKind::Ready, self.plan.terms.limits.init_ms);
            self.send_start(Duration::ZERO, seat, false);
        }
    }

    /// Applies the round's moves in seat order, and advances.
    fn settle_round(&mut self, now: Duration) {
        self.effects.reserve(4 * self.seats.len());
        for seat in Seat::all(self.seats.len()) {
            let seat_state = &mut self.seats[seat.index()];
            self.faults.extend(seat_state.pending.take().map(|(fault, detail)| Penalty {
                seat,
                fault,
                detail,
            }));
            if let Some(Answer { choice, info, took }) = seat_state.answer.take() {
                self.take_step(Step::Move {
                    seat,
                    choice,
                    think_ms: Some(took.as_micros() as f64 / 1000.0),
                    info,
                });
            }
        }
        self.advance(now);
    }

    /// Applies all the round's faults at once, then the dealer's steps, and opens the next round.
    /// It stops early wherever the rules' program must be asked.
    fn advance(&mut self, now: Duration) {
        loop {
            if let Some(index) = self.state.game().awaited() {
                return self.effects.push(Effect::Apply(index));
            }
            let faults = std::mem::take(&mut self.faults);
            let faults = (!faults.is_empty()).then_some(Step::Faults { faults });
            match faults.or_else(|| self.dealer.next_step(&self.state)) {
                Some(step) => self.take_step(step),
                None => break,
            }
        }
        match self.state.actor() {
            Actor::Over => self.finish(),
            // A seat has gone while the program worked. That costs it nothing if the game is over.
            _ if self.seats.iter().any(|seat_state| seat_state.pending.is_some()) => {
                self.settle_round(now)
            }
            actor => {
                for &seat in actor.seats() {
                    let seat_state = &mut self.seats[seat.index()];
                    match self.state.clock(seat) {
                        Some(clock) => seat_state.open_on(clock, self.plan.has_exact_time),
                        None => seat_state.open(RequestKind::Move, self.plan.terms.limits.turn_ms),
                    }
                    self.send_turn(now, seat);
                }
                if !self.state.game().hides_turns() {
                    self.announce(actor.seats());
                }
            }
        }
    }

    /// Tells spectators whose clocks are running.
    fn announce(&mut self, seats: &[Seat]) {
        #[derive(Serialize)]
        #[serde(tag = "type", rename = "turn")]
        struct Clocks<'a> {
            seats: &'a [Seat],
            time_ms: u64,
            overtime_ms: Vec<u64>,
            #[serde(skip_serializing_if = "Vec::is_empty")]
            clocks_ms: Vec<u64>,
        }
        let limits = seats.iter().filter_map(|&seat| Some(self.state.clock(seat)?.limit_ms()));
        let overtime_ms =
            seats.iter().map(|seat| millis(self.seats[seat.index()].bank.overtime)).collect();
        self.unpublished.push(encode(&Clocks {
            seats,
            time_ms: limits.max().unwrap_or(self.plan.terms.limits.turn_ms),
            overtime_ms,
            clocks_ms: self.state.clocks_ms(),
        }));
    }

    fn take_step(&mut self, step: Step) {
        for event in
            self.state.apply(&step).expect("the referee checks each step before it takes it")
        {
            self.tell(event);
        }
        self.steps.push(step);
    }

    fn tell(&mut self, event: EncodedEvent) {
        for (seat, seat_state) in Seat::all(self.seats.len()).zip(&self.seats) {
            if seat_state.presence == Presence::Here {
                self.effects.push(Effect::Send(seat, event.seen_by(seat).clone()));
            }
        }
        self.unpublished.push(event.public.clone());
        self.events.push(event);
    }

    fn send_start(&mut self, now: Duration, seat: Seat, resumed: bool) {
        let limits = self.plan.terms.limits;
        let seat_state = &mut self.seats[seat.index()];
        let id = seat_state.fresh_id();
        let mut init_ms = limits.init_ms;
        if let Some(request) =
            seat_state.request.as_mut().filter(|request| request.kind == RequestKind::Ready)
        {
            request.id = Some(id);
            request.clock.release(now, &mut seat_state.bank);
            init_ms = millis(request.clock.left(now, seat_state.bank).0);
        }
        if resumed {
            seat_state.presence = Presence::Returning(id);
        }
        let start = Start {
            id,
            match_id: self.plan.match_id.clone(),
            game: self.plan.terms.game.clone(),
            seat,
            players: self.plan.names_for(seat),
            init_ms,
            turn_ms: self.turn_ms,
            clock_ms: limits.clock_ms,
            increment_ms: limits.increment_ms,
            grace_ms: limits.grace_ms,
            setup: self.state.game().setup().to_owned(),
            resumed,
        };
        self.effects.push(Effect::Ask(seat, id, ServerMessage::Start(start).line()));
    }

    /// Sends the seat its open turn, if it has one, or holds the turn until the seat is back.
    fn send_turn(&mut self, now: Duration, seat: Seat) {
        let seat_state = &mut self.seats[seat.index()];
        let Some(mut request) = seat_state.request.take() else { return };
        if seat_state.presence == Presence::Here {
            request.clock.release(now, &mut seat_state.bank);
            let id = *request.id.get_or_insert_with(|| seat_state.fresh_id());
            let game = self.state.game();
            let time = match self.state.clock(seat) {
                Some(clock) => clock.turn_time(request.clock.elapsed(now), game.most_moves_left()),
                None => request.clock.turn_time(now, seat_state.bank),
            };
            self.effects.push(Effect::Ask(seat, id, turn_line(game, seat, id, time)));
        } else {
            request.clock.hold(now);
        }
        seat_state.request = Some(request);
    }

    fn finish(&mut self) {
        self.over = true;
        self.publish();
        let players = self.plan.names();
        let (winners, results) = self.state.results(&players);
        self.effects.push(Effect::Finished(Box::new(Record {
            format: FORMAT,
            match_id: self.plan.match_id.clone(),
            lobby: self.plan.lobby.clone(),
            tournament: self.plan.tournament.clone(),
            started_ms: self.plan.started_ms,
            game: self.plan.terms.game.clone(),
            game_version: self.game_version,
            players,
            limits: self.plan.terms.limits,
            setup: serde_json::from_str(self.state.game().setup().get()).expect("it is JSON"),
            position: self.plan.position.take(),
            steps: std::mem::take(&mut self.steps),
            snapshots: std::mem::take(&mut self.snapshots),
            winners,
            results,
            hosted: None,
            built_in_release: self
                .plan
                .players
                .iter()
                .any(|player| player.house)
                .then(|| RELEASE.to_owned()),
            stderr: Vec::new(),
        })));
    }
}

fn millis(time: Duration) -> u64 {
    time.as_millis() as u64
}

/// The fault for letting `request` expire, and that fault in words.
fn verdict(
    request: &Request,
    presence: Presence,
    limits: Limits,
    game_clock: Option<GameClock>,
) -> (Fault, String) {
    let Limits { init_ms, turn_ms, overtime_ms, grace_ms, reconnect_ms, .. } = limits;
    let (fault, mut detail) = if request.clock.is_held() {
        let detail = format!("lost its connection, and did not reconnect within {reconnect_ms} ms");
        (Fault::Disconnected, detail)
    } else if presence == Presence::Away {
        let detail =
            "lost its connection, and did not reconnect before its time ran out".to_owned();
        (Fault::Disconnected, detail)
    } else if request.kind == RequestKind::Ready {
        let detail =
            format!("sent no `ready` within {init_ms} ms, plus a grace period of {grace_ms} ms");
        (Fault::InitTimeout, detail)
    } else if let Some(left_ms) = game_clock.map(GameClock::left_ms).filter(|&ms| ms <= turn_ms) {
        let detail = format!(
            "sent no `move` within the {left_ms} ms that were left on its clock for the whole game"
        );
        (Fault::TurnTimeout, detail)
    } else {
        let bank = if overtime_ms > 0 { ", and had used all its overtime" } else { "" };
        let detail = format!(
            "sent no `move` within {turn_ms} ms, plus a grace period of {grace_ms} ms{bank}"
        );
        (Fault::TurnTimeout, detail)
    };
    if let Some(mistake) = &request.mistake {
        detail += &format!("; its last error was {mistake}");
    }
    (fault, detail)
}
