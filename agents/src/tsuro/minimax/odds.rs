//! Which tile will be played, from a hand that cannot be seen.

/// How a tile might be in a hand.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Holding {
    /// The tile is known to be in the hand.
    Known,
    /// There are `copies` of the tile among the unseen tiles.
    Unseen { copies: usize },
}

impl Holding {
    pub(super) fn weight(self) -> f32 {
        match self {
            Self::Known => 0.0,
            Self::Unseen { copies } => copies as f32,
        }
    }
}

/// For `tiles` sorted best first, the chance that each is the best in a hand that has the known
/// ones, and `hidden` of the unseen.
///
/// Go down the list. Given that the hand has nothing better, its h hidden tiles are among the n that
/// remain, so it has this one with chance h/n. Multiplied out, the i-th of N is the best with chance
/// C(N-i, h-1) / C(N, h).
pub(super) fn best_held(
    tiles: impl Iterator<Item = Holding> + Clone,
    hidden: usize,
) -> impl Iterator<Item = f32> {
    let mut remaining: f32 = tiles.clone().map(Holding::weight).sum();
    let mut nothing_better = 1.0;
    tiles.map(move |tile| {
        let before = nothing_better;
        match tile {
            Holding::Known => nothing_better = 0.0,
            Holding::Unseen { copies } => {
                for _ in 0..copies {
                    nothing_better *= (1.0 - hidden as f32 / remaining.max(1.0)).max(0.0);
                    remaining -= 1.0;
                }
            }
        }
        before - nothing_better
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use turnstone_sdk::tsuro::best_of_hand;

    use super::*;

    fn even(copies: usize) -> Holding {
        if copies == 0 { Holding::Known } else { Holding::Unseen { copies } }
    }

    proptest! {
        #[test]
        fn it_agrees_with_counting_every_hand(copies in prop::collection::vec(0..4_usize, 1..6), hidden in 0..=3_u32) {
            let ranks: Vec<usize> = (0..copies.len()).flat_map(|rank| vec![rank; copies[rank]]).collect();
            let known = copies.iter().position(|&count| count == 0);
            let hands = (0..1_u32 << ranks.len()).filter(|hand| hand.count_ones() == hidden);
            let best = |hand: u32| ranks.get(hand.trailing_zeros() as usize).copied().into_iter().chain(known).min();
            let bests: Vec<usize> = hands.filter_map(best).collect();
            prop_assume!(!bests.is_empty());
            for (rank, chance) in best_held(copies.iter().copied().map(even), hidden as usize).enumerate() {
                let counted = bests.iter().filter(|&&best| best == rank).count() as f32 / bests.len() as f32;
                assert!((chance - counted).abs() < 1e-5, "{rank}: {chance} and {counted}");
            }
        }
    }

    #[test]
    fn a_whole_deck_agrees_with_the_formula() {
        for (ours, formula) in best_held([even(1); 32].into_iter(), 3).zip(best_of_hand(32, 3)) {
            assert!((f64::from(ours) - formula).abs() < 1e-6);
        }
    }
}
