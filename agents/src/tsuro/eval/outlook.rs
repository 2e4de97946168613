//! The numbered facts about one move that the policy weighs.
//!
//! Most are about the exit that the mover's stone takes, and are shared by all the moves that take it. The others say
//! what each path is joined to. None needs the tile to be laid. A change to the groups needs new weights.

use super::facts::{Group, group};
use super::odds::{CHANCES, HandOdds};
use crate::bits::bits;
use crate::tsuro::choices::{Choice, Holding};
use crate::tsuro::fast::{End, KINDS, Kinds};
use crate::tsuro::position::Position;
use crate::tsuro::window::FAR;

/// The seats that are in, the tiles left, and whether another stone faces the mover's cell.
const TABLE: Group<3> = group(0, [4, 12, 2]);
/// The cell beyond the exit: the moves that another stone needs to get there, its ways on, and whether this is a duel.
const DANGER: Group<3> = group(TABLE.end(), [HORIZON + 1, 8, 2]);
/// That cell's neighbours, its fatal ports, and its paths back to the mover's cell.
const SHAPE: Group<3> = group(DANGER.end(), [5, 5, 3]);
/// The cells that the stone would get to first, and whether it would be cut off from everyone.
const ROOM: Group<2> = group(SHAPE.end(), [20, 2]);
/// That room against the cells that are left to the others, and whether this is a duel.
const LEAD: Group<2> = group(ROOM.end(), [17, 2]);
/// That room against the room of the mover's best exit, and whether this is a duel.
const SHORTFALL: Group<2> = group(LEAD.end(), [10, 2]);
/// The neighbours in that room of the cell beyond, and their live ports in steps of three.
const ONWARD: Group<2> = group(SHORTFALL.end(), [4, 8]);
/// The chance that a hidden tile is safe on the cell beyond, and how skilled the mover is.
const ODDS: Group<2> = group(ONWARD.end(), [CHANCES, 2]);
/// The known tiles that the move leaves in the hand, and how many of those are safe on the cell beyond.
const KEPT: Group<2> = group(ODDS.end(), [4, 4]);
/// The known tile that the move uses up, if it is one.
const USED: Group<1> = group(KEPT.end(), [KINDS + 1]);
/// For each path that ends at the cell: what is at its other end, and what it is joined to.
const JOIN: Group<2> = group(USED.end(), [ENDS, ENDS]);

pub(super) const FEATURES: usize = JOIN.end();

/// Longer trips of the other stones count as this many moves.
const HORIZON: usize = 5;

// What a port can lead to.
const BORDER: u8 = 0;
const OWN_STONE: u8 = 1;
const OTHER_STONE: u8 = 2;
/// After those come the cells: seven relations to the exit, each with few, some or many ways on.
const FIRST_CELL: u8 = 3;
const ENDS: usize = FIRST_CELL as usize + 7 * 3;

/// What the mover would find beyond each port of its cell.
pub(super) struct Outlook {
    exits: [Exit; 8],
    /// The ports that lead to another cell, a bit each.
    pub(super) live: u8,
    /// The ports that lead to another cell or another stone.
    paths: u8,
    entry: usize,
    known: Kinds,
}

#[derive(Clone, Copy, Default)]
struct Exit {
    facts: [u16; 8],
    /// What each port leads to, as seen from this exit.
    ends: [u8; 8],
    /// The kinds that are safe on the cell beyond, whatever else the move joins.
    safe: Kinds,
}

/// What the other stones could get to, with the mover's cell filled.
struct Rivals {
    /// The cells that one of them could face within each number of moves. The last has all that they could reach.
    within: [u64; HORIZON + 1],
    /// The mover's cell.
    filled: u64,
}

impl Rivals {
    #[inline(always)]
    fn new(position: &Position) -> Self {
        let Position { window, board, .. } = position;
        let filled = window.bit(board.stone(position.mover()).cell());
        let mut frontier = 0;
        for seat in position.state.round.alive.iter() {
            frontier |= window.bit(board.stone(seat).cell()) & !filled;
        }
        let mut within = [frontier; HORIZON + 1];
        for moves in 1..=HORIZON {
            frontier = window.step(frontier) & !within[moves - 1] & !filled;
            within[moves] = within[moves - 1] | frontier;
        }
        Self { within, filled }
    }

    /// The cells that a stone at `start` would get to before any rival.
    #[inline(always)]
    fn room(&self, position: &Position, start: u64) -> u64 {
        let mut frontier = start & !self.within[0];
        let mut room = 0;
        let mut moves = 0;
        while frontier != 0 {
            room |= frontier;
            moves = HORIZON.min(moves + 1);
            frontier = position.window.step(frontier) & !(room | self.filled | self.within[moves]);
        }
        room
    }

    #[inline(always)]
    fn distance(&self, cell: u64) -> usize {
        self.within[..HORIZON].iter().filter(|&&cells| cells & cell == 0).count()
    }
}

/// The cell that a port of the mover's cell leads to.
#[derive(Clone, Copy, Default)]
struct Beyond {
    bit: u64,
    room: u64,
    /// The moves that a rival needs to face it.
    danger: usize,
    /// Its paths to the mover's cell, and to any other.
    back: u8,
    ways_on: u8,
    /// What it counts as in [`JOIN`] if it is outside the mover's room, and the part of that which is its ways on.
    foreign: u8,
    ways: u8,
}

impl Outlook {
    /// The window must be fresh.
    #[inline(always)]
    pub(super) fn new(position: &Position) -> Self {
        let Position { window, board, state, .. } = position;
        let mover = position.mover();
        let entry = board.stone(mover);
        let (ends, live) = (board.ports(entry.cell()), board.live_ports(entry.cell()));
        let stones = board.ports_where(entry.cell(), End::is_stone) & !(1 << entry.port());
        let rivals = Rivals::new(position);
        let mut beyond = [Beyond::default(); 8];
        let mut last = Beyond::default();
        let mut most_room = 0;
        for port in bits(live.into()) {
            let cell = ends[port].cell();
            let bit = window.bit(cell);
            // The two ports of an edge often lead to the same cell.
            if bit != last.bit {
                let back = board.ports_between(entry.cell(), cell);
                let ways_on = window.ports[window.place(cell)].live.saturating_sub(back);
                let danger = rivals.distance(bit);
                let ways = FIRST_CELL + u8::from(ways_on >= 2) + u8::from(ways_on >= 4);
                let relation =
                    3 + danger.min(2) as u8 + u8::from(rivals.within[HORIZON] & bit == 0);
                let room = rivals.room(position, bit);
                last =
                    Beyond { bit, room, danger, back, ways_on, foreign: ways + 3 * relation, ways };
                most_room = most_room.max(room.count_ones() as usize);
            }
            beyond[port] = last;
        }

        let alive = state.round.alive.len();
        let duel = usize::from(alive == 2);
        let table = TABLE.fact([alive - 2, position.tiles_left() / 3, usize::from(stones != 0)]);
        let odds = HandOdds::new(position, mover);
        let mut plain = [BORDER; 8];
        for port in bits(stones.into()) {
            plain[port] = OTHER_STONE;
        }
        plain[entry.port()] = OWN_STONE;
        let mut exits = [Exit::default(); 8];
        for port in bits(live.into()) {
            let Beyond { bit, room, danger, back, ways_on, .. } = beyond[port];
            let exit = &mut exits[port];
            let ports = &window.ports[window.place(ends[port].cell())];
            exit.ends = plain;
            for other in bits(live.into()) {
                let other_cell = &beyond[other];
                let steps = u8::from(other_cell.bit != bit)
                    + u8::from(other_cell.bit & (bit | ports.links) == 0);
                let is_own = other_cell.bit & (room | bit) != 0;
                exit.ends[other] =
                    if is_own { other_cell.ways + 3 * steps } else { other_cell.foreign };
            }
            let landing = ends[port];
            let ways = board.live_ports(landing.cell())
                & !board.ports_where(landing.cell(), |end| end.cell() == entry.cell());
            let joining = Kinds::joining(landing.port());
            for (way, kinds) in joining.iter().enumerate() {
                exit.safe.0 |= kinds.0 * u64::from(ways >> way & 1);
            }
            let size = room.count_ones() as usize;
            let theirs = (rivals.within[HORIZON] & !room).count_ones() as usize;
            let next = ports.links & room;
            let mut onward = 0;
            for place in bits(next) {
                onward += usize::from(window.ports[place].live);
            }
            let neighbours = (ports.links & !rivals.filled).count_ones() as usize
                + 3 * usize::from(bit == 1 << FAR);
            exit.facts = [
                table,
                DANGER.fact([danger, ways_on.into(), duel]),
                SHAPE.fact([neighbours, ports.fatal.into(), usize::from(back) - 1]),
                ROOM.fact([size, usize::from(rivals.within[HORIZON] & (room | bit) == 0)]),
                LEAD.fact([(8 + size * (alive - 1)).saturating_sub(theirs), duel]),
                SHORTFALL.fact([most_room - size, duel]),
                ONWARD.fact([next.count_ones() as usize, onward / 3]),
                ODDS.fact([
                    odds.hidden_chance(exit.safe).band.into(),
                    usize::from(position.skill[mover] > 0.5),
                ]),
            ];
        }
        let known = Kinds::of(position.known(mover));
        Self { exits, live, paths: live | stones, entry: entry.port(), known }
    }

    /// The port by which a move takes the mover's stone out of its cell.
    #[inline(always)]
    pub(super) fn exit_of(&self, choice: &Choice) -> usize {
        usize::from(choice.exits[self.entry % 8] % 8)
    }

    /// The facts that hold for every move that leaves by `port`.
    #[inline(always)]
    pub(super) fn exit_facts(&self, port: usize) -> impl Iterator<Item = usize> {
        self.exits[port].facts.into_iter().map(usize::from)
    }

    /// Shows `take` the other facts about a move.
    #[inline(always)]
    pub(super) fn move_facts(&self, choice: &Choice, mut take: impl FnMut(usize)) {
        let Exit { ends, safe, .. } = &self.exits[self.exit_of(choice)];
        if !self.known.is_empty() {
            let kind = choice.oriented.kind;
            let kept = self.known & !Kinds::of(&[kind]);
            take(KEPT.fact([kept.len(), (kept & *safe).len()]).into());
            take(
                USED.fact([if choice.holding == Holding::Known { kind.index() } else { KINDS }])
                    .into(),
            );
        }
        for port in bits(self.paths.into()) {
            let joined = ends[usize::from(choice.exits[port] % 8)];
            take(
                usize::from(JOIN.fact([0, 0]))
                    + usize::from(ends[port]) * ENDS
                    + usize::from(joined),
            );
        }
    }
}
