//! Orders each table so that, in every `seats` passes, each entrant has each seat once.
//!
//! Entrants and tables form a bipartite graph, and the seats colour its edges. Kőnig's theorem says
//! that this can always be done, and its proof is the method: if an entrant's free seat is taken at
//! the table, swap two seats along a path until it is not.

pub(super) fn assign(order: &[usize], entrants: usize, seats: usize) -> Vec<usize> {
    order.chunks(entrants * seats).flat_map(|block| colour(block, entrants, seats)).collect()
}

fn colour(block: &[usize], entrants: usize, seats: usize) -> Vec<usize> {
    // For each entrant and then each table, what it is joined to by each seat.
    let mut joined: Vec<Vec<Option<usize>>> =
        vec![vec![None; seats]; entrants + block.len() / seats];
    for (place, &entrant) in block.iter().enumerate() {
        let table = entrants + place / seats;
        let free = |node: usize| {
            (0..seats).filter(|&seat| joined[node][seat].is_none()).collect::<Vec<_>>()
        };
        let (its, ours) = (free(entrant), free(table));
        let seat = *its.iter().find(|seat| ours.contains(seat)).unwrap_or(&its[0]);
        let (mut node, mut along) =
            (Some(table).filter(|_| !ours.contains(&seat)), [seat, ours[0]]);
        while let Some(here) = node {
            node = joined[here][along[0]];
            joined[here].swap(along[0], along[1]);
            along.reverse();
        }
        (joined[entrant][seat], joined[table][seat]) = (Some(table), Some(entrant));
    }
    joined.drain(entrants..).flatten().flatten().collect()
}
