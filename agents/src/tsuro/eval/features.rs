//! The numbered facts about one seat that the network weighs.
//!
//! A change to the groups needs new weights.

use super::facts::{Facts, Group, group};
use super::odds::{CHANCES, HandOdds};
use super::reachability::{HORIZON, MOVE, NEVER, Reachability, StoneReach};
use crate::bits::{bits, pack};
use crate::tsuro::fast::{KINDS, Kinds};
use crate::tsuro::position::Position;
use crate::tsuro::window::{FAR, SHAPES};

/// Each cell in contention: its distance, the race to it, and its shape.
const CELL: Group<3> = group(0, [5, 6, SHAPES]);
/// Each exit: how surely the hand has it, then the cell beyond: its danger, neighbours, live ports.
const EXIT: Group<4> = group(CELL.end(), [4, 4, 4, 4]);
/// Known tiles that are safe, hidden tiles, and the chance that one of those is safe.
const SAFETY: Group<3> = group(EXIT.end(), [4, 4, CHANCES]);
/// The seat's rival faces the same cell: whether this seat lays the tile, whether that is the next move,
/// and the chance that the one who lays it can put the other out and stay in.
const ATTACK: Group<3> = group(SAFETY.end(), [2, 2, CHANCES]);
/// The rival faces the same cell: whether this seat lays the tile, and the chance that the one who does
/// can put the other out, even by going out too.
const ELIMINATION: Group<2> = group(ATTACK.end(), [2, CHANCES]);
/// The cells that the seat gets to first, and whether it is cut off from everyone.
const TERRITORY: Group<2> = group(ELIMINATION.end(), [24, 2]);
/// The seat's lead in territory over its rival, who moves first, and whether the two are cut off.
const LEAD: Group<3> = group(TERRITORY.end(), [17, 2, 2]);
/// The seat's territory against the moves that it needs to last until the tiles run out.
const SLACK: Group<1> = group(LEAD.end(), [13]);
/// The distance to the seat's rival, and who moves first.
const RIVAL: Group<2> = group(SLACK.end(), [8, 2]);
/// How many stones are one and two moves away.
const CROWD: Group<2> = group(RIVAL.end(), [3, 4]);
/// Each known tile, early, midway and late.
const KNOWN: Group<2> = group(CROWD.end(), [KINDS, 3]);
/// Each tile that a hidden one could be, when there are few.
const UNSEEN: Group<1> = group(KNOWN.end(), [KINDS]);
/// The tiles left, and whether the seat is the mover.
const CLOCK: Group<2> = group(UNSEEN.end(), [48, 2]);
/// How many seats are in, and how many of those move before this one.
const ORDER: Group<2> = group(CLOCK.end(), [7, 8]);
/// The seat's tiles, and those in the pile.
const SUPPLY: Group<2> = group(ORDER.end(), [4, 5]);
/// The seat's skill, and the mean of the others'.
const SKILL: Group<2> = group(SUPPLY.end(), [5, 5]);
/// Cells in the seat's reach, in steps of two.
const REACH: Group<1> = group(SKILL.end(), [16]);

/// How each cell in contention is tied to the seat's territory: its distance, whether it is in it, its neighbours
/// and its ports into it, its other live ports, and its fatal ones.
const TIES: Group<6> = group(REACH.end(), [3, 2, 4, 6, 3, 3]);
/// Each exit: how surely the hand has it, whether the cell beyond is in the territory, and that cell's ports and neighbours there.
const EXIT_TIES: Group<4> = group(TIES.end(), [4, 2, 6, 4]);
/// For each of the [`good_exits`]: the chance that the hand has such an exit, and whether the seat is the mover.
const GOOD_EXIT: Group<3> = group(EXIT_TIES.end(), [GOOD_EXITS, CHANCES, 2]);
/// The part of its territory that the seat's likely exits lead into, and the part that they do not.
const ROOM: Group<2> = group(GOOD_EXIT.end(), [20, 5]);
/// What the seat's tile can do to its rival's exits: the ports between their two cells, the fatal ones of
/// the seat's, the other live ones of the rival's, and who moves first.
const SQUEEZE: Group<4> = group(ROOM.end(), [3, 5, 6, 2]);

/// Each cell in contention: its distance, whether it is in the territory, and the cells within two moves
/// of it that are in the territory and outside it.
const WITHIN_TWO: Group<4> = group(SQUEEZE.end(), [3, 2, 10, 6]);
/// The same for the cells that are three moves from it.
const AT_THREE: Group<4> = group(WITHIN_TWO.end(), [3, 2, 7, 7]);

pub(super) const FEATURES: usize = AT_THREE.end();

/// Puts the facts about the `order`-th seat to move in `facts`, and gives its first and second rival:
/// the nearest seats, and of two that are as near, the one with more room. In a duel they are the same.
#[inline(always)]
pub(super) fn describe(
    position: &Position,
    reachability: &Reachability,
    order: usize,
    facts: &mut Facts,
) -> [usize; 2] {
    let stone = &reachability.stones()[order];
    let odds = HandOdds::new(position, stone.seat);
    cells(position, reachability, stone, facts);
    let safe = exits(position, stone, &odds, facts);
    hand(position, stone, safe, &odds, facts);
    table(position, reachability, order, facts);

    // Each is a seat's distance, its lack of room and its place in the order, a byte each.
    let (mut nearest, mut second) = (usize::MAX, usize::MAX);
    let mut crowd = [0, 0];
    for (index, other) in
        reachability.stones().iter().enumerate().filter(|&(index, _)| index != order)
    {
        let distance = match other.place {
            FAR if other.cell != stone.cell => HORIZON,
            place => stone.arrival[place] / MOVE,
        };
        crowd[0] += usize::from(distance <= 1);
        crowd[1] += usize::from(distance == 2);
        let key = usize::from(distance) << 16 | (64 - other.territory) << 8 | index;
        second = second.min(key.max(nearest));
        nearest = nearest.min(key);
    }
    let (rival, distance) = (nearest % 256, nearest >> 16);
    let other = &reachability.stones()[rival];
    let first = usize::from(order < rival);
    let apart = usize::from(distance > HORIZON.into());
    facts.push(CROWD.fact(crowd));
    facts.push(RIVAL.fact([distance.min(6) + apart, first]));
    facts.push(TERRITORY.fact([stone.territory, apart]));
    facts.push(LEAD.fact([(8 + stone.territory).saturating_sub(other.territory), first, apart]));
    let [own_ports, other_ports] = [stone.place, other.place].map(|at| &position.window.ports[at]);
    let between = own_ports.leading_into(1 << other.place);
    let elsewhere = usize::from(other_ports.live).saturating_sub(between);
    facts.push(SQUEEZE.fact([between, own_ports.fatal.into(), elsewhere, first]));
    if other.cell == stone.cell {
        let (layer, victim) = if order < rival { (stone, other) } else { (other, stone) };
        let odds = HandOdds::new(position, layer.seat);
        let fatal = !position.board.safe_tiles(victim.seat);
        let kill = odds.chance((position.board.safe_tiles(layer.seat) & fatal).kinds());
        facts.push(ATTACK.fact([first, usize::from(order.min(rival) == 0), kill.band.into()]));
        facts.push(ELIMINATION.fact([first, odds.chance(fatal.kinds()).band.into()]));
    }
    [rival, if second == usize::MAX { rival } else { second % 256 }]
}

/// The parts of a fact of [`TIES`], by two small counts each: a cell's neighbours and ports in the
/// territory, and then its other live ports and its fatal ones.
static TIES_PARTS: [[u8; 256]; 2] = {
    let mut parts = [[0; 256]; 2];
    let mut counts: usize = 0;
    while counts < 256 {
        let (high, low) = (counts / 16, counts % 16);
        let inward = TIES.offset([0, 0, high.saturating_sub(1), low.saturating_sub(1), 0, 0]);
        parts[0][counts] = inward as u8;
        parts[1][counts] = TIES.offset([0, 0, 0, 0, high.div_ceil(2), low.div_ceil(2)]) as u8;
        counts += 1;
    }
    parts
};

#[inline(always)]
fn cells(position: &Position, reachability: &Reachability, stone: &StoneReach, facts: &mut Facts) {
    // All the places at once, in bytes, which the compiler makes into a few vector steps.
    let mut races = [0; 64];
    let mut holds = [0; 64];
    let mut contested = [0; 64];
    for place in 0..64 {
        let (own, other) = (stone.arrival[place], stone.others[place]);
        let limit = other.saturating_add(MOVE);
        contested[place] = u8::from(own <= limit);
        // 0 is behind by under a move, and 5 is a cell that nobody else can reach.
        let race = (limit.wrapping_sub(own) / MOVE).min(4).max(5 * u8::from(other == NEVER));
        // The first two sides of each of the two groups, as one number.
        races[place] = 6 * (own / MOVE).min(4) + race;
        holds[place] = 2 * (own / MOVE).min(2) + u8::from(own < other);
    }
    for place in bits(pack(&contested) & stone.reach & !(1 << FAR)) {
        let ports = &position.window.ports[place];
        let race = u16::from(races[place]) * CELL.offset([0, 1, 0]);
        facts.push(CELL.fact([0; 3]) + race + u16::from(ports.shape));
        let neighbours = (ports.links & stone.first_to).count_ones() as u8;
        let inward = ports.leading_into(stone.first_to) as u8;
        let parts = TIES_PARTS[0][usize::from(16 * neighbours + inward)]
            + TIES_PARTS[1][usize::from(16 * (ports.live - inward) + ports.fatal)];
        let hold = u16::from(holds[place]) * TIES.offset([0, 1, 0, 0, 0, 0]);
        facts.push(TIES.fact([0; 6]) + hold + u16::from(parts));
        facts.push(surroundings(&WITHIN_TWO, holds[place], reachability.within_two[place], stone));
        facts.push(surroundings(&AT_THREE, holds[place], reachability.at_three[place], stone));
    }
}

/// The fact of `group` for the `cells` around one cell. `hold` is the group's first two sides as one number.
#[inline(always)]
fn surroundings(group: &Group<4>, hold: u8, cells: u64, stone: &StoneReach) -> u16 {
    let inside = (cells & stone.first_to).count_ones() as usize;
    let outside = (cells & !stone.first_to).count_ones() as usize;
    group.fact([0, 0, inside, outside]) + u16::from(hold) * group.offset([0, 1, 0, 0])
}

const GOOD_EXITS: usize = 4;

/// The ways in which an exit can be good, from the moves that another stone needs to get to the cell beyond, and that cell's ways on.
#[inline(always)]
fn good_exits(danger: usize, ways_on: usize) -> [bool; GOOD_EXITS] {
    [danger > 0, (danger > 0) & (ways_on >= 2), (danger > 0) & (ways_on >= 4), danger > 1]
}

/// Lists the facts about the stone's exits, and gives the kinds that would keep it in.
#[inline(always)]
fn exits(position: &Position, stone: &StoneReach, odds: &HandOdds, facts: &mut Facts) -> Kinds {
    let Position { window, board, .. } = position;
    let ends = board.ports(stone.cell);
    let elsewhere = !(1 << stone.place);
    let territory = stone.first_to & elsewhere;
    let kinds = board.exit_kinds(stone.seat);
    let mut safe = Kinds::default();
    let mut good_tiles = [Kinds::default(); GOOD_EXITS];
    let mut likely_cells = 0;
    for port in bits(board.live_ports(stone.cell).into()) {
        let (cell, tiles) = (ends[port % 8].cell(), kinds[port % 8]);
        safe = safe | tiles;
        let chance = odds.chance(tiles);
        if chance.band == 0 {
            continue;
        }
        let place = window.place(cell);
        let ports = &window.ports[place];
        let sureness = chance.sureness.into();
        let danger = usize::from(stone.others[place] / MOVE);
        let beyond = ports.links & elsewhere;
        let neighbours = beyond.count_ones() as usize + 3 * usize::from(place == FAR);
        let ways_on = usize::from(ports.live.saturating_sub(board.ports_between(stone.cell, cell)));
        let ways =
            usize::from(ways_on >= 3) + usize::from(ways_on >= 4) + usize::from(ways_on >= 6);
        facts.push(EXIT.fact([sureness, danger, neighbours, ways]));
        facts.push(EXIT_TIES.fact([
            sureness,
            (territory >> place & 1) as usize,
            ports.leading_into(territory),
            (beyond & territory).count_ones() as usize,
        ]));
        for (good_tiles, is_good) in good_tiles.iter_mut().zip(good_exits(danger, ways_on)) {
            good_tiles.0 |= tiles.0 * u64::from(is_good);
        }
        likely_cells |= u64::from(chance.is_likely) << place;
    }
    let waits = usize::from(stone.seat != position.mover());
    for (way, tiles) in good_tiles.into_iter().enumerate() {
        facts.push(GOOD_EXIT.fact([way, odds.chance(tiles).band.into(), waits]));
    }
    let room = window.room(likely_cells, territory);
    facts.push(ROOM.fact([room, territory.count_ones() as usize - room]));
    safe
}

#[inline(always)]
fn hand(position: &Position, stone: &StoneReach, safe: Kinds, odds: &HandOdds, facts: &mut Facts) {
    let known = position.known(stone.seat);
    let known_safe = known.iter().filter(|&&kind| safe.has(kind)).count();
    facts.push(SAFETY.fact([known_safe, odds.hidden, odds.hidden_chance(safe).band.into()]));
    let stage = usize::from(stone.territory < 10) + usize::from(stone.territory < 5);
    for kind in known {
        facts.push(KNOWN.fact([kind.index(), stage]));
    }
    if odds.hidden > 0 && odds.unseen.len() <= odds.hidden + 2 {
        for kind in odds.unseen.iter() {
            facts.push(UNSEEN.fact([kind.index()]));
        }
    }
}

#[inline(always)]
fn table(position: &Position, reachability: &Reachability, order: usize, facts: &mut Facts) {
    let stone = &reachability.stones()[order];
    let round = &position.state.round;
    let alive = reachability.stones().len();
    let left = position.tiles_left();
    let clock = if left < 36 { left } else { 36 + (left - 36) / 12 };
    facts.push(CLOCK.fact([clock, order]));
    facts.push(ORDER.fact([alive - 2, order]));
    facts.push(SUPPLY.fact([round.held(stone.seat), round.pile()]));
    facts.push(REACH.fact([Kinds(stone.reach).len() / 2]));
    let needed = (left + alive - 1 - order) as u32 / alive as u32;
    facts.push(SLACK.fact([(6 + stone.territory).saturating_sub(needed as usize)]));
    let own = position.skill[stone.seat];
    let all: f32 = reachability.stones().iter().map(|other| position.skill[other.seat]).sum();
    let skills = [own, (all - own) / (alive - 1) as f32];
    facts.push(SKILL.fact(skills.map(|skill| (4.0 * skill + 0.5) as usize)));
}
