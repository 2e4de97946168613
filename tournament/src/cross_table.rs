//! The cross table: each entrant's score against each other entrant.

use crate::TournamentState;
use crate::journal::WIN;

impl TournamentState {
    /// For each of `entrants` against each, its score in the matches that both came to; `None` if there are none.
    /// A gauntlet is left out.
    pub fn cross_table(&self, entrants: &[usize]) -> Vec<Vec<Option<f64>>> {
        let mut place = vec![None; self.entrants.len()];
        for (index, &entrant) in entrants.iter().enumerate() {
            place[entrant] = Some(index);
        }
        let mut shares = vec![vec![None; entrants.len()]; entrants.len()];
        for (_, fixture, outcome) in self.results().filter(|one| one.1.tested_seat.is_none()) {
            let seats = fixture.seats.iter().zip(&outcome.seats).filter(|(_, seat)| !seat.absent);
            let listed = seats.filter_map(|(&entrant, seat)| Some((place[entrant]?, seat.shares)));
            for (one, own) in listed.clone() {
                for (other, _) in listed.clone().filter(|&(other, _)| other != one) {
                    *shares[one][other].get_or_insert(0) += own;
                }
            }
        }
        let score = |shares: Option<u32>| shares.map(|shares| f64::from(shares) / f64::from(WIN));
        shares.into_iter().map(|row| row.into_iter().map(score).collect()).collect()
    }
}
