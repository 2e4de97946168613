//! The chances of the tiles that a seat cannot see, taking every arrangement of them as equally likely.

use super::{TileId, View};
use crate::Seat;

impl View {
    /// The chance that `opponent` holds `tile`; 0 if the tile is not among the unseen.
    pub fn hold_chance(&self, opponent: Seat, tile: TileId) -> f64 {
        self.hand_sizes[opponent.index()] as f64 * self.share(tile)
    }

    /// The chance that `tile` is the next to be drawn; 0 if it is not unseen or the pile is empty.
    pub fn draw_chance(&self, tile: TileId) -> f64 {
        if self.pile == 0 { 0.0 } else { self.share(tile) }
    }

    fn share(&self, tile: TileId) -> f64 {
        if self.unseen.contains(&tile) { 1.0 / self.unseen.len() as f64 } else { 0.0 }
    }
}

/// For `unseen` tiles sorted best first, the chance that each is the best in a random hand of `held`.
///
/// The i-th of N is the best of h when the hand holds it and h-1 of the N-i worse ones, which has
/// the chance C(N-i, h-1) / C(N, h). The chances sum to 1 if `held` is 1 to `unseen`.
///
/// ```
/// use turnstone_games::tsuro::best_of_hand;
///
/// // Of the four hands of three from four tiles, three hold the best tile.
/// let chances: Vec<f64> = best_of_hand(4, 3).collect();
/// assert_eq!(chances, [0.75, 0.25, 0.0, 0.0]);
/// ```
pub fn best_of_hand(unseen: usize, held: usize) -> impl Iterator<Item = f64> {
    let mut holds_none_better = 1.0;
    (1..=unseen).rev().map(move |left| {
        let chance = holds_none_better * (held as f64 / left as f64).min(1.0);
        holds_none_better -= chance;
        chance
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_formula_agrees_with_counting_hands() {
        for unseen in 1..=12 {
            for held in 1..=unseen.min(3) {
                let hands: Vec<u32> =
                    (0..1u32 << unseen).filter(|hand| hand.count_ones() == held).collect();
                for (rank, chance) in (0..).zip(best_of_hand(unseen as usize, held as usize)) {
                    let led = hands.iter().filter(|hand| hand.trailing_zeros() == rank).count();
                    assert!((chance - led as f64 / hands.len() as f64).abs() < 1e-12);
                }
            }
        }
    }
}
