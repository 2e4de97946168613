//! Makes a match's tiles and starts.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use rand::Rng;
use rand::seq::{IndexedRandom, SliceRandom};

use super::{Paths, Port, Stone, Tile, TileId};

/// The 35 ways to pair eight ports that differ under rotation.
static SET: LazyLock<Vec<Paths>> = LazyLock::new(|| {
    let mut found = BTreeSet::new();
    pair_off(&mut [0; 8], &[0, 1, 2, 3, 4, 5, 6, 7], &mut found);
    found.into_iter().collect()
});

fn pair_off(joins: &mut [u8; 8], free: &[u8], found: &mut BTreeSet<Paths>) {
    let Some((&port, rest)) = free.split_first() else {
        found.extend(Paths::try_from(*joins).map(Paths::canonical));
        return;
    };
    for &other in rest {
        joins[usize::from(port)] = other;
        joins[usize::from(other)] = port;
        let left: Vec<u8> = rest.iter().copied().filter(|&free| free != other).collect();
        pair_off(joins, &left, found);
    }
}

/// One tile fewer than there are cells: whole sets, and a random part of one more.
pub(super) fn deck(size: usize, rng: &mut dyn Rng) -> Vec<Tile> {
    let count = size * size - 1;
    let mut part: Vec<Paths> = SET.sample(rng, count % SET.len()).copied().collect();
    part.sort();
    let all = SET.repeat(count / SET.len()).into_iter().chain(part);
    all.zip(0..=u8::MAX).map(|(paths, id)| Tile { id: TileId(id), paths }).collect()
}

/// Every place where a stone may start: the border ports of cells that are not corners.
pub(super) fn border(size: usize) -> Vec<Stone> {
    let at_edge = |line: usize| line == 0 || line == size - 1;
    (0..size * size)
        .map(|cell| (cell / size, cell % size))
        .filter(|&(row, col)| at_edge(row) != at_edge(col))
        .flat_map(|(row, col)| Port::all().map(move |port| Stone { row, col, port }))
        .filter(|stone| stone.port.beyond(stone.row, stone.col, size).is_none())
        .collect()
}

pub(super) fn starts(size: usize, seats: usize, rng: &mut dyn Rng) -> Vec<Stone> {
    let mut places = border(size);
    places.shuffle(rng);
    places.truncate(seats);
    places
}

#[cfg(test)]
mod tests {
    use rand::{SeedableRng, rngs::StdRng};

    use super::*;

    #[test]
    fn a_deck_is_whole_sets_and_part_of_one() {
        assert_eq!(SET.len(), 35);
        for size in 3..=16 {
            let deck = deck(size, &mut StdRng::seed_from_u64(1));
            assert_eq!(deck.len(), size * size - 1);
            let sets = deck.len() / 35;
            for kind in SET.iter() {
                let copies = deck.iter().filter(|tile| tile.paths == *kind).count();
                assert!(copies == sets || copies == sets + 1, "size {size}: {copies} copies");
            }
        }
    }

    #[test]
    fn corners_have_no_starts() {
        assert_eq!(border(3).len(), 8);
        assert_eq!(border(6).len(), 32);
    }
}
