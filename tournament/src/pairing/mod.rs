//! Who plays whom, and in which seat.

mod gauntlet;
pub(crate) mod knockout;
pub(crate) mod league;
mod seats;
mod tables;

pub(crate) use self::gauntlet::{gauntlet_fixtures, missed_gauntlet};
use crate::Fixture;

/// Each of these fixtures once from every seat, with the same neighbours.
fn with_rotations(fixtures: Vec<Fixture>) -> Vec<Fixture> {
    let mut all = Vec::new();
    for mut fixture in fixtures {
        for _ in 0..fixture.seats.len() {
            all.push(fixture.clone());
            fixture.seats.rotate_left(1);
        }
    }
    all
}

/// Gives each run of rotations one deal. `first` is the number that the first fixture will have,
/// and a deal has the number of its own first fixture, so that no two are the same.
pub(crate) fn number_deals(fixtures: &mut [Fixture], first: usize) {
    let mut start = 0;
    while let Some(seats) = fixtures.get(start).map(|fixture| fixture.seats.len()) {
        for fixture in fixtures[start..].iter_mut().take(seats) {
            fixture.deal = Some(first + start);
        }
        start += seats;
    }
}
