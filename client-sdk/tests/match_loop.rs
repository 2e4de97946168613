//! The loop that plays a match among drivers.
#![cfg(test)]

use std::time::{Duration, Instant};

use serde_json::{Value, from_str};
use turnstone_protocol::{Fallback, Games, Limits, Occupant, Plan, Reply, ServerMessage, Step};
use turnstone_sdk::host::{DriverOutput, MatchLoop, RefereeClock, SeatDriver};
use turnstone_sdk::ttt::{Move, Ttt};
use turnstone_sdk::{Agent, LocalMatch, Player, Start, Turn};
use turnstone_sdk::{Error, Fault, Notice, Record, Seat, Table};

/// Plays the first legal move, and holds each reply back for `delay`.
struct Delayed {
    delay: Duration,
    reply: Option<(Instant, Reply)>,
}

impl SeatDriver for Delayed {
    fn hear(&mut self, message: &ServerMessage, arrived: Instant) -> Result<(), Error> {
        let reply = match message {
            ServerMessage::Start(start) => Reply::Ready { id: start.id },
            ServerMessage::Turn(turn) => {
                let mut legal: Value = from_str(turn.legal.get()).unwrap();
                Reply::Move { id: turn.id, choice: legal[0].take(), info: None }
            }
            _ => return Ok(()),
        };
        self.reply = Some((arrived + self.delay, reply));
        Ok(())
    }

    fn deadline(&self) -> Option<Instant> {
        self.reply.as_ref().map(|(due, _)| *due)
    }

    fn poll(&mut self, _: &mut dyn FnMut(Notice<'_>)) -> Result<Option<DriverOutput>, Error> {
        let due = self.reply.take_if(|(due, _)| Instant::now() >= *due);
        Ok(due.map(|(_, reply)| DriverOutput::Reply(reply)))
    }
}

/// Plays tic-tac-toe with limits of a millisecond, between drivers that each take `delay`.
fn play(clock: RefereeClock, delay: Duration) -> Record {
    let mut table = Table::new("ttt");
    table.size = Some(2);
    table.init_ms = Some(1);
    table.turn_ms = Some(1);
    table.grace_ms = Some(0);
    let terms = table.terms(&Games::built_in(), Limits::default()).unwrap();
    let plan = Plan::new("m".to_owned(), terms, vec![Occupant::new("slow", 1); 2], [0; 32]);
    let driver = || Box::new(Delayed { delay, reply: None }) as Box<dyn SeatDriver>;
    MatchLoop::new(clock)
        .run(
            &turnstone_protocol::Games::built_in(),
            plan,
            &mut [driver(), driver()],
            &mut |_, _| {},
        )
        .unwrap()
}

#[test]
fn a_running_clock_forfeits_a_late_seat() {
    let record = play(RefereeClock::Running, Duration::from_secs(60));
    assert_eq!(record.results[0].fault, Some(Fault::InitTimeout));
}

#[test]
fn a_stopped_clock_waits_for_a_late_seat() {
    let record = play(RefereeClock::Stopped, Duration::from_millis(10));
    assert_eq!(record.winners, [Seat::new(0)]);
    assert!(record.results.iter().all(|result| result.fault.is_none()), "{:?}", record.results);
}

#[test]
fn a_panic_in_new_is_told_in_the_info_of_every_move() {
    struct Unbuilt;

    impl Agent for Unbuilt {
        type Game = Ttt;
        fn new(_: &Start<Ttt>) -> Self {
            panic!("this panic is part of the test")
        }
        fn choose(&mut self, turn: &Turn<Ttt>) -> Move {
            turn.legal[0]
        }
    }

    let players = ["x", "o"].map(Player::of::<Unbuilt>);
    let record = LocalMatch::new(Table::new("ttt")).nodes(1).play(&players).unwrap();
    assert_eq!(record.steps.len(), 7);
    for step in record.steps {
        let Step::Move { info: Some(info), .. } = step else { panic!("{step:?} has no info") };
        assert_eq!(info.fallback, Some(Fallback::Panic));
        assert_eq!(info.text.as_deref(), Some("this panic is part of the test"));
    }
}
