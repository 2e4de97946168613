//! Seats that share one core. One seat is asked at a time, and the others are frozen meanwhile.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use turnstone_protocol::{Line, Referee, Seat};

use crate::error::Error;

/// A seat whose program runs only while the seat is being asked.
pub trait Freezable {
    /// Lets the program run. Its clock has just started.
    fn thaw(&mut self);

    /// Stops the program. Its request has been answered, or has expired.
    fn freeze(&mut self);

    /// Sleeps until the seat may have output, or for `longest`.
    fn wait(&mut self, longest: Duration);

    /// Called when the seat's time is up: how much of it the host has taken away since the last
    /// call. The seat gets that back. An error says that the match is spoiled.
    fn time_taken_away(&mut self) -> Result<Duration, Error>;
}

/// The requests of a match whose seats share a core, and the clock that they are held to.
pub(super) struct SharedCore {
    /// The requests that are yet to be handed over.
    queue: VecDeque<(Seat, u64, Line)>,
    /// The request whose clock is running.
    asked: Option<(Seat, u64)>,
    began: Instant,
    given_back: Duration,
}

impl SharedCore {
    pub(super) fn new() -> Self {
        let began = Instant::now();
        Self { queue: VecDeque::new(), asked: None, began, given_back: Duration::ZERO }
    }

    /// The referee's time: the wall's, less what seats have been given back.
    pub(super) fn now(&self) -> Duration {
        self.began.elapsed().saturating_sub(self.given_back)
    }

    pub(super) fn give_back(&mut self, time: Duration) {
        self.given_back += time;
    }

    pub(super) fn enqueue(&mut self, seat: Seat, id: u64, line: Line) {
        self.queue.push_back((seat, id, line));
    }

    pub(super) fn asked_seat(&self) -> Option<Seat> {
        self.asked.map(|(seat, _)| seat)
    }

    /// The next request to hand over, if no seat is being asked.
    pub(super) fn next_request(&mut self, referee: &Referee) -> Option<(Seat, u64, Line)> {
        if self.asked.is_some() {
            return None;
        }
        self.queue.retain(|&(seat, id, _)| referee.awaits(seat, id));
        let (seat, id, line) = self.queue.pop_front()?;
        self.asked = Some((seat, id));
        Some((seat, id, line))
    }

    /// The seat that was being asked, if its request has just closed.
    pub(super) fn take_finished(&mut self, referee: &Referee) -> Option<Seat> {
        self.asked.take_if(|&mut (seat, id)| !referee.awaits(seat, id)).map(|(seat, _)| seat)
    }
}
