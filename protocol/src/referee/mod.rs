//! The referee: inputs and the time go in, effects and the next deadline come out.
//!
//! A match is a run of rounds. A round asks some seats for a reply, and is settled when each has
//! answered or faulted. This file hears the seats; `round` moves the game on.

mod chair;
mod clock;
mod io;
mod round;

use std::time::Duration;

use rand::SeedableRng;
use rand_chacha::ChaCha20Rng;
use serde_json::Value;
use turnstone_games::{ParamError, Seat};

use self::chair::{Asked, Chair, Presence};
pub use self::io::{Effect, Input, Plan, Player};
use crate::course::Course;
use crate::erased::{self, Source, Telling};
use crate::{Code, Fault, Line, Mistake, Reply, Step};

/// Runs one match. It has no socket and no clock: `now` is the time since any fixed moment.
pub struct Referee {
    plan: Plan,
    course: Course,
    dealer: ChaCha20Rng,
    chairs: Vec<Chair>,
    steps: Vec<Step>,
    /// Every event so far, for a seat that reconnects.
    told: Vec<Telling>,
    /// Random opening moves still to be made.
    opening: usize,
    /// Public lines kept from spectators while a seat is away.
    unpublished: Vec<Line>,
    over: bool,
    effects: Vec<Effect>,
}

impl Referee {
    /// Sets up the match, and asks every seat to get ready.
    pub fn begin(plan: Plan) -> Result<(Self, Vec<Effect>), ParamError> {
        let (seats, players) = (plan.terms.seats(), plan.players.len());
        if seats != players {
            return Err(ParamError::new(
                "seats",
                format!("the table has {seats} seats, but {players} play"),
            ));
        }
        let mut dealer = ChaCha20Rng::from_seed(plan.seed);
        let game = erased::open(&plan.terms.game, Source::Random(plan.terms.params, &mut dealer))
            .map_err(|why| ParamError::new("game", why))?;
        let mut referee = Self {
            course: Course::new(game),
            dealer,
            chairs: plan
                .players
                .iter()
                .map(|player| Chair::new(player, plan.terms.limits))
                .collect(),
            steps: Vec::new(),
            told: Vec::new(),
            opening: plan.terms.opening,
            unpublished: Vec::new(),
            over: false,
            effects: Vec::new(),
            plan,
        };
        referee.open_first_round();
        let effects = std::mem::take(&mut referee.effects);
        Ok((referee, effects))
    }

    /// When [`Referee::tick`] is next due.
    pub fn deadline(&self) -> Option<Duration> {
        self.chairs
            .iter()
            .filter_map(|chair| chair.request.as_ref()?.clock.next_check(chair.purse))
            .min()
    }

    /// Tells the referee the time.
    pub fn tick(&mut self, now: Duration) -> Vec<Effect> {
        let due = |chair: &mut Chair| {
            let (purse, present) = (chair.purse, chair.presence == Presence::Here);
            chair.request.as_mut().is_some_and(|request| request.clock.tick(now, purse, present))
        };
        let chairs = Seat::all(self.chairs.len()).zip(&mut self.chairs);
        chairs.filter_map(|(seat, chair)| due(chair).then_some(Effect::Drain(seat))).collect()
    }

    /// Tells the referee what happened at `seat`.
    pub fn hear(&mut self, now: Duration, seat: Seat, input: Input) -> Vec<Effect> {
        let chair = &mut self.chairs[seat.index()];
        match input {
            Input::Written(id) => {
                if let Some(request) =
                    chair.request.as_mut().filter(|request| request.id == Some(id))
                {
                    request.clock.written(now);
                }
            }
            Input::Drained => self.drained(seat),
            Input::Reply(reply) => self.reply(now, seat, reply),
            Input::Mistake(mistake) => self.object(seat, mistake),
            Input::Away => self.away(now, seat),
            Input::Back(next_id) => self.back(now, seat, next_id),
            Input::Gone(why) => self.give_up(seat, Fault::Disconnected, why),
            Input::Left => {
                self.give_up(seat, Fault::Left, "sent `leave` during the match".to_owned())
            }
        }
        if !self.over && self.chairs.iter().all(|chair| chair.request.is_none()) {
            self.settle_round(now);
        }
        self.publish();
        std::mem::take(&mut self.effects)
    }

    fn reply(&mut self, now: Duration, seat: Seat, reply: Reply) {
        let (chair, id) = (&self.chairs[seat.index()], reply.id());
        let wrong_kind = |advice| Mistake::new(Code::BadMessage, format!("request {id} {advice}"));
        match (chair.awaits(id), reply) {
            (Some(Asked::Ready), Reply::Ready { .. }) => self.ready(now, seat),
            (Some(Asked::Move), Reply::Move { choice, .. }) => self.answer(now, seat, choice),
            (Some(Asked::Ready), _) => {
                self.object(seat, wrong_kind("is a `start`; answer it with `ready`"))
            }
            (Some(Asked::Move), _) => {
                self.object(seat, wrong_kind("is a `turn`; answer it with `move`"))
            }
            (None, _) => self.object(seat, Mistake::closed_request(id, chair.next_id)),
        }
    }

    fn ready(&mut self, now: Duration, seat: Seat) {
        let chair = &mut self.chairs[seat.index()];
        chair.request.take_if(|request| request.asked == Asked::Ready);
        if matches!(chair.presence, Presence::Returning(_)) {
            chair.presence = Presence::Here;
            let missed = self.told.iter().map(|telling| telling.seen_by(seat).clone());
            self.effects.extend(missed.map(|line| Effect::Send(seat, line)));
            self.send_turn(now, seat);
        }
    }

    fn answer(&mut self, now: Duration, seat: Seat, choice: Value) {
        let chair = &mut self.chairs[seat.index()];
        match self.course.game().check(seat, choice) {
            Ok(choice) => {
                let Some(mut request) = chair.request.take() else { return };
                request.clock.release(now, &mut chair.purse);
                request.clock.stop(now, &mut chair.purse);
                chair.answer = Some((choice, request.clock.elapsed(now)));
            }
            Err(mistake) => {
                if mistake.code == Code::IllegalMove {
                    chair.fault(Fault::IllegalMove, mistake.message.clone());
                }
                self.object(seat, mistake);
            }
        }
    }

    fn object(&mut self, seat: Seat, mistake: Mistake) {
        self.effects.push(Effect::Send(seat, mistake.line(false)));
        if let Some(request) = &mut self.chairs[seat.index()].request {
            request.mistake = Some(mistake);
        }
    }

    fn drained(&mut self, seat: Seat) {
        let chair = &mut self.chairs[seat.index()];
        let purse = chair.purse;
        if let Some(request) = chair.request.take_if(|request| request.clock.drained(purse)) {
            let (fault, detail) = chair.lateness(&request, self.plan.terms.limits);
            chair.fault(fault, detail);
            self.effects.extend(request.id.map(|id| Effect::Expired(seat, id)));
        }
    }

    fn away(&mut self, now: Duration, seat: Seat) {
        let chair = &mut self.chairs[seat.index()];
        chair.presence = Presence::Away;
        if let Some(request) = &mut chair.request {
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
        let chair = &mut self.chairs[seat.index()];
        chair.next_id = chair.next_id.max(next_id);
        self.send_start(now, seat, true);
    }

    fn give_up(&mut self, seat: Seat, fault: Fault, detail: String) {
        if !self.over && self.course.game().is_in(seat) {
            self.chairs[seat.index()].fault(fault, detail);
        }
    }

    /// Spectators wait while a seat that is in is away, or it could hang up and think on their feed.
    fn publish(&mut self) {
        let missed = |(seat, chair): (Seat, &Chair)| {
            chair.presence != Presence::Here && self.course.game().is_in(seat)
        };
        if self.over || !Seat::all(self.chairs.len()).zip(&self.chairs).any(missed) {
            self.effects.extend(self.unpublished.drain(..).map(Effect::Publish));
        }
    }
}
