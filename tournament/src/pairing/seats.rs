//! Orders each table so that, in every `seats` passes, each entrant has each seat once.
//!
//! Entrants and tables form a bipartite graph, and the seats colour its edges. Kőnig's theorem says
//! that this can always be done, and its proof is the method: if an entrant's free seat is taken at
//! the table, swap two seats along a path until it is not.

use turnstone_games::tsuro::MAX_SEATS;

/// No node has this number, as a tournament has far fewer entrants.
const NO_NODE: u16 = u16::MAX;

pub(super) fn assign(order: &[usize], entrants: usize, seats: usize) -> Vec<usize> {
    order.chunks(entrants * seats).flat_map(|block| colour(block, entrants, seats)).collect()
}

fn colour(block: &[usize], entrants: usize, seats: usize) -> Vec<usize> {
    // For each entrant and then each table, what it is joined to by each seat.
    let mut joined = vec![[NO_NODE; MAX_SEATS]; entrants + block.len() / seats];
    for (place, &entrant) in block.iter().enumerate() {
        let table = entrants + place / seats;
        let is_free = |node: usize, seat: usize| joined[node][seat] == NO_NODE;
        let first_free = |node| (0..seats).find(|&seat| is_free(node, seat)).unwrap_or(0);
        let shared = (0..seats).find(|&seat| is_free(entrant, seat) && is_free(table, seat));
        let seat = shared.unwrap_or_else(|| first_free(entrant));
        let mut node = table;
        let mut along = [seat, first_free(table)];
        while shared.is_none() && node != usize::from(NO_NODE) {
            joined[node].swap(along[0], along[1]);
            node = joined[node][along[1]].into();
            along.reverse();
        }
        joined[entrant][seat] = table as u16;
        joined[table][seat] = entrant as u16;
    }
    joined[entrants..]
        .iter()
        .flat_map(|table| &table[..seats])
        .map(|&entrant| entrant.into())
        .collect()
}
