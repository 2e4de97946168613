//! Opens and settles rounds: the part of the referee that moves the game on.

use std::time::Duration;

use serde::Serialize;
use serde_json::value::RawValue;
use turnstone_games::{Actor, Seat};

use super::seat::{Answer, Presence, RequestKind};
use super::turn_line::turn_line;
use super::{Effect, Referee};
use crate::codec::encode;
use crate::record::FORMAT;
use crate::{Penalty, RELEASE, Record, ServerMessage, Start, Step};

impl Referee {
    pub(super) fn open_first_round(&mut self) {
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

    /// Applies the round's moves in seat order, then all its faults at once, and goes on.
    pub(super) fn settle_round(&mut self, now: Duration) {
        let mut faults = Vec::new();
        self.effects.reserve(4 * self.seats.len());
        for seat in Seat::all(self.seats.len()) {
            let seat_state = &mut self.seats[seat.index()];
            faults.extend(seat_state.pending.take().map(|(fault, detail)| Penalty {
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
        if !faults.is_empty() {
            self.take_step(Step::Faults { faults });
        }
        while let Some(step) = self.dealer.next_step(self.state.game()) {
            self.take_step(step);
        }
        match self.state.game().actor() {
            Actor::Over => self.finish(),
            actor => {
                for &seat in actor.seats() {
                    self.seats[seat.index()]
                        .open(RequestKind::Move, self.plan.terms.limits.turn_ms);
                    self.send_turn(now, seat);
                }
                self.announce(actor.seats());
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
        }
        let overtime_ms =
            seats.iter().map(|seat| millis(self.seats[seat.index()].bank.overtime)).collect();
        self.unpublished.push(encode(&Clocks {
            seats,
            time_ms: self.plan.terms.limits.turn_ms,
            overtime_ms,
        }));
    }

    fn take_step(&mut self, step: Step) {
        for event in
            self.state.apply(&step).expect("the referee checks each step before it takes it")
        {
            for (seat, seat_state) in Seat::all(self.seats.len()).zip(&self.seats) {
                if seat_state.presence == Presence::Here {
                    self.effects.push(Effect::Send(seat, event.seen_by(seat).clone()));
                }
            }
            self.unpublished.push(event.public.clone());
            self.events.push(event);
        }
        self.steps.push(step);
    }

    pub(super) fn send_start(&mut self, now: Duration, seat: Seat, resumed: bool) {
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
            turn_ms: limits.turn_ms,
            grace_ms: limits.grace_ms,
            setup: self.state.game().setup().to_owned(),
            resumed,
        };
        self.effects.push(Effect::Ask(seat, id, ServerMessage::Start(start).line()));
    }

    /// Sends the seat its open turn, if it has one, or holds the turn until the seat is back.
    pub(super) fn send_turn(&mut self, now: Duration, seat: Seat) {
        let seat_state = &mut self.seats[seat.index()];
        let Some(mut request) = seat_state.request.take() else { return };
        if seat_state.presence == Presence::Here {
            request.clock.release(now, &mut seat_state.bank);
            let id = *request.id.get_or_insert_with(|| seat_state.fresh_id());
            let (time, overtime) = request.clock.left(now, seat_state.bank);
            let turn = turn_line(self.state.game(), seat, id, millis(time), millis(overtime));
            self.effects.push(Effect::Ask(seat, id, turn));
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
            steps: std::mem::take(&mut self.steps),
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
