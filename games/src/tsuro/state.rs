//! Tsuro's full state and its rules: how a tile, a draw or a forfeit changes it, what each seat is
//! told, and when two states are the same position.

use std::hash::{Hash, Hasher};
use std::ops::RangeInclusive;
use std::sync::Arc;

use arrayvec::ArrayVec;
use rand::seq::SliceRandom;
use rand::{Rng, RngExt};

use super::{
    Event, HAND, MAX_SEATS, MAX_SIZE, Move, Paths, Placed, Setup, Stone, Tile, TileId, View,
    picture, tile,
};
use crate::svg::SvgRenderer;
use crate::{Actor, CheckCase, CheckKind, Game, Param, ParamMap, RuleError, Seat, Told};

const CELLS: usize = MAX_SIZE * MAX_SIZE;

/// A Tsuro position with every hand known. Cloning one allocates nothing.
///
/// The pile has no order. While a seat is owed a tile and the pile has one, the actor is
/// [`Actor::Chance`] and the caller says which tile comes, by [`Tsuro::draw`].
///
/// States that are the same position are equal, whatever the order of the moves or of a hand.
#[derive(Clone, Debug)]
pub struct Tsuro {
    pub(super) size: usize,
    /// Each tile's paths in each rotation.
    pub(super) deck: Arc<[[Paths; 4]]>,
    pub(super) board: [Option<Move>; CELLS],
    pub(super) players: ArrayVec<SeatState, MAX_SEATS>,
    /// In id order, so that the same random number draws the same tile whatever was played.
    pub(super) pile: ArrayVec<TileId, CELLS>,
    pub(super) waiting: ArrayVec<Seat, { MAX_SEATS * HAND }>,
    /// The search for the next mover begins here.
    pub(super) next: usize,
    /// Counts moves and forfeits, to tell who went out first.
    pub(super) step: usize,
}

#[derive(Clone, Debug)]
pub(super) struct SeatState {
    pub(super) stone: Option<Stone>,
    pub(super) hand: ArrayVec<TileId, HAND>,
    /// The step at which the stone went out.
    lasted: usize,
}

impl SeatState {
    pub(super) fn new(stone: Option<Stone>) -> Self {
        Self { stone, hand: ArrayVec::new(), lasted: if stone.is_some() { usize::MAX } else { 0 } }
    }
}

impl Tsuro {
    /// An empty board with no seats, and nothing in the pile.
    fn bare(setup: &Setup) -> Self {
        let rotations = |tile: &Tile| [0, 1, 2, 3].map(|quarters| tile.paths.rotated(quarters));
        Self {
            size: setup.size,
            deck: setup.deck.iter().map(rotations).collect(),
            board: [None; CELLS],
            players: ArrayVec::new(),
            pile: ArrayVec::new(),
            waiting: ArrayVec::new(),
            next: 0,
            step: 0,
        }
    }

    /// The board's side.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Where `seat`'s stone stands; `None` once it is out.
    pub fn stone(&self, seat: Seat) -> Option<Stone> {
        self.players[seat.index()].stone
    }

    /// The tiles that `seat` holds.
    pub fn hand(&self, seat: Seat) -> &[TileId] {
        &self.players[seat.index()].hand
    }

    /// The tiles in the pile, in id order.
    pub fn pile(&self) -> &[TileId] {
        &self.pile
    }

    /// The tile on a cell.
    pub fn cell(&self, row: usize, col: usize) -> Option<Placed> {
        let laid = self.board[row * self.size + col]?;
        Some(Placed { tile: laid.tile, rotation: laid.rotation, paths: self.paths(laid) })
    }

    /// The rotations of `tile` that differ from each other.
    pub fn moves_of(&self, tile: TileId) -> impl Iterator<Item = Move> + use<> {
        let count = self.deck[tile.index()][0].distinct_rotations();
        (0..count).map(move |rotation| Move { tile, rotation })
    }

    /// Where `seat`'s stone would stop if it played `choice`; `None` if it would be out.
    /// The seat need not hold the tile.
    pub fn landing(&self, seat: Seat, choice: Move) -> Option<Stone> {
        let stone = self.stone(seat)?;
        self.follow(stone, choice)
    }

    /// Lays a tile for `seat` without checking whose turn it is.
    ///
    /// If the seat does not hold the tile, it is first swapped with one that the seat does hold.
    /// So a search can try any unseen tile for an opponent in a sampled state.
    ///
    /// # Panics
    /// If the seat is out or has no tiles, or the tile is on the board.
    pub fn lay(&mut self, seat: Seat, choice: Move) {
        let Stone { row, col, .. } = self.stone(seat).expect("the mover is in");
        self.take(seat, choice.tile);
        self.board[row * self.size + col] = Some(choice);
        self.step += 1;
        self.next = seat.index() + 1;
        self.waiting.push(seat);
        for other in Seat::all(self.players.len()) {
            let Some(stone) = self.stone(other).filter(|at| (at.row, at.col) == (row, col)) else {
                continue;
            };
            match self.follow(stone, choice) {
                Some(landed) => self.players[other.index()].stone = Some(landed),
                None => self.put_out(other),
            }
        }
    }

    /// Gives `tile` from the pile to the seat that has waited longest, and says which seat that is.
    ///
    /// # Panics
    /// If nobody is owed a tile, or the tile is not in the pile.
    pub fn draw(&mut self, tile: TileId) -> Seat {
        let place = self.pile.binary_search(&tile).expect("the tile is in the pile");
        self.pile.remove(place);
        let seat = self.waiting.remove(0);
        self.players[seat.index()].hand.push(tile);
        seat
    }

    pub(super) fn tile(&self, id: TileId) -> Tile {
        Tile { id, paths: self.deck[id.index()][0] }
    }

    /// The tiles that are neither on the board nor in `seat`'s hand, in id order, which hides where they are.
    pub(super) fn unseen(&self, seat: Seat) -> ArrayVec<TileId, CELLS> {
        let others = Seat::all(self.players.len()).filter(|&other| other != seat);
        let mut unseen = self.pile.clone();
        unseen.extend(others.flat_map(|other| self.hand(other)).copied());
        unseen.sort_unstable();
        unseen
    }

    pub(super) fn paths(&self, choice: Move) -> Paths {
        self.deck[choice.tile.index()][usize::from(choice.rotation)]
    }

    fn has_rivals(&self) -> bool {
        self.players.iter().filter(|player| player.stone.is_some()).count() > 1
    }

    fn is_draw_due(&self) -> bool {
        !self.waiting.is_empty() && !self.pile.is_empty() && self.has_rivals()
    }

    fn to_act(&self) -> Actor {
        if !self.has_rivals() {
            return Actor::Over;
        }
        if self.is_draw_due() {
            return Actor::Chance;
        }
        // A seat with no tile passes. When none has one, all the tiles have been played.
        let mover = self.seats_from_next().find(|&seat| !self.hand(seat).is_empty());
        mover.map_or(Actor::Over, Actor::Seat)
    }

    /// Every seat in turn order, beginning after the last mover.
    fn seats_from_next(&self) -> impl Iterator<Item = Seat> + use<> {
        (self.next..self.players.len()).chain(0..self.next).map(Seat::new)
    }

    fn put_out(&mut self, seat: Seat) {
        let player = &mut self.players[seat.index()];
        player.stone = None;
        player.lasted = self.step;
        for tile in player.hand.drain(..) {
            self.pile.insert(self.pile.partition_point(|&other| other < tile), tile);
        }
        self.waiting.retain(|owed| *owed != seat);
    }

    /// Walks a stone to the end of its path, with `choice` on the cell it faces.
    fn follow(&self, mut stone: Stone, choice: Move) -> Option<Stone> {
        let faced = (stone.row, stone.col);
        loop {
            let on_board = self.board[stone.row * self.size + stone.col];
            let here = if (stone.row, stone.col) == faced { Some(choice) } else { on_board };
            let Some(laid) = here else { return Some(stone) };
            let exit = self.paths(laid).exit(stone.port);
            let (row, col) = exit.beyond(stone.row, stone.col, self.size)?;
            stone = Stone { row, col, port: exit.across() };
        }
    }

    fn take(&mut self, seat: Seat, tile: TileId) {
        let hand = &mut self.players[seat.index()].hand;
        if let Some(place) = hand.iter().position(|&held| held == tile) {
            hand.remove(place);
            return;
        }
        let given_up = hand.pop().expect("the mover holds a tile");
        let hands = self.players.iter_mut().flat_map(|player| &mut player.hand);
        let slot = hands.chain(&mut self.pile).find(|held| **held == tile);
        *slot.expect("the tile is not on the board") = given_up;
        self.pile.sort_unstable();
    }

    fn stones(&self) -> Vec<Option<Stone>> {
        self.players.iter().map(|player| player.stone).collect()
    }

    fn playable(&self, seat: Seat) -> &[TileId] {
        if self.actor() == Actor::Seat(seat) { self.hand(seat) } else { &[] }
    }

    fn position(&self) -> Position<'_> {
        let seat_position = |seat: Seat| {
            let mut sorted_hand = self.players[seat.index()].hand.clone();
            sorted_hand.sort_unstable();
            SeatPosition { stone: self.stone(seat), sorted_hand, rank: self.rank(seat) }
        };
        Position {
            board: &self.board[..self.size * self.size],
            seats: Seat::all(self.seats()).map(seat_position).collect(),
            waiting: &self.waiting,
            next: self.seats_from_next().find(|&seat| self.is_in(seat)),
        }
    }
}

const SIZE: Param = Param::new("size", "Board size", 3..=MAX_SIZE, 6);
const SEATS: Param = Param::seats(Tsuro::SEATS);

fn check_setup(Setup { size, deck, starts }: &Setup) -> Result<(), RuleError> {
    SIZE.check(Tsuro::NAME, *size)?;
    SEATS.check(Tsuro::NAME, starts.len())?;
    let tiles = size * size - 1;
    if !deck.iter().map(|tile| tile.id.index()).eq(0..tiles) {
        return Err(RuleError(format!("the deck must hold {tiles} tiles, in id order from 0")));
    }
    let border = tile::border(*size);
    for (seat, start) in starts.iter().enumerate() {
        if !border.contains(start) || starts[..seat].contains(start) {
            return Err(RuleError(format!("seat {seat} does not start on a free border port")));
        }
    }
    Ok(())
}

impl Game for Tsuro {
    const NAME: &'static str = "tsuro";
    const TITLE: &'static str = "Tsuro";
    const SEATS: RangeInclusive<usize> = 2..=MAX_SEATS;
    const PARAMS: &'static [Param] = &[SIZE];
    const MOVE_KEYS: &'static [&'static str] = &["tile", "rotation"];
    const MOVE_PICKER: Option<&'static str> = Some(include_str!("picker.js"));

    type Setup = Setup;
    type View = View;
    type Move = Move;
    type Chance = TileId;
    type Event = Event;

    fn set_up(params: &ParamMap, rng: &mut dyn Rng) -> Setup {
        let size = SIZE.of(params);
        let deck = tile::deck(size, rng);
        Setup { size, deck, starts: tile::starts(size, SEATS.of(params), rng) }
    }

    fn new(setup: &Setup) -> Result<Self, RuleError> {
        check_setup(setup)?;
        let mut game = Self::bare(setup);
        game.players.extend(setup.starts.iter().map(|&start| SeatState::new(Some(start))));
        game.pile.extend(setup.deck.iter().map(|tile| tile.id));
        game.waiting.extend((0..HAND).flat_map(|_| Seat::all(setup.starts.len())));
        Ok(game)
    }

    fn sample(setup: &Setup, view: &View, seat: Seat, rng: &mut dyn Rng) -> Self {
        let mut game = Self::bare(setup);
        for (cell, placed) in game.board.iter_mut().zip(view.board.iter().flatten()) {
            *cell = placed.map(|placed| Move { tile: placed.tile, rotation: placed.rotation });
        }
        let mut unseen = view.unseen.clone();
        unseen.shuffle(rng);
        for (index, (&stone, &held)) in view.stones.iter().zip(&view.hand_sizes).enumerate() {
            let mut player = SeatState::new(stone);
            if index == seat.index() {
                player.hand.extend(view.hand.iter().map(|tile| tile.id));
            } else {
                player.hand.extend(unseen.drain(..held));
            }
            game.players.push(player);
        }
        unseen.sort_unstable();
        game.pile.extend(unseen);
        game.waiting.extend(view.waiting.iter().copied());
        game.next = seat.index();
        game
    }

    fn resample(&self, _: &Setup, seat: Seat, rng: &mut dyn Rng) -> Self {
        let mut game = self.clone();
        let mut unseen = self.unseen(seat);
        unseen.shuffle(rng);
        for other in Seat::all(self.seats()).filter(|&other| other != seat) {
            game.players[other.index()].hand = unseen.drain(..self.hand(other).len()).collect();
        }
        unseen.sort_unstable();
        game.pile = unseen;
        game
    }

    /// Every tile was laid in front of a stone, so to follow the stones from their starts finds them all.
    fn drawing_events(&self, setup: &Setup) -> Vec<Event> {
        let mut drawn = Self::bare(setup);
        let mut stones: Vec<_> = setup.starts.iter().copied().map(Some).collect();
        let mut events = Vec::new();
        let next_tile = |(seat, stone): (Seat, &Option<Stone>)| {
            let Stone { row, col, .. } = (*stone)?;
            Some((seat, row, col, self.board[row * self.size + col]?))
        };
        while let Some((seat, row, col, choice)) =
            Seat::all(self.seats()).zip(&stones).find_map(next_tile)
        {
            drawn.board[row * self.size + col] = Some(choice);
            for stone in &mut stones {
                if let Some(facing) = stone.filter(|at| (at.row, at.col) == (row, col)) {
                    *stone = drawn.follow(facing, choice);
                }
            }
            events.push(Event::Moved { seat, choice, row, col, stones: stones.clone() });
        }
        let out = Seat::all(self.seats()).filter(|&seat| !self.is_in(seat));
        events.extend(out.map(|seat| Self::out_event(seat, "off_board")));
        events
    }

    fn seats(&self) -> usize {
        self.players.len()
    }

    fn actor(&self) -> Actor {
        self.to_act()
    }

    fn legal(&self, seat: Seat) -> Vec<Move> {
        let rotations = |&tile| (0..4).map(move |rotation| Move { tile, rotation });
        let mut moves = Vec::with_capacity(4 * HAND);
        moves.extend(self.playable(seat).iter().flat_map(rotations));
        moves
    }

    fn distinct(&self, seat: Seat) -> Vec<Move> {
        let mut moves: Vec<Move> = Vec::new();
        for choice in self.playable(seat).iter().flat_map(|&tile| self.moves_of(tile)) {
            // A large deck holds several copies of a tile.
            if moves.iter().all(|&kept| self.paths(kept) != self.paths(choice)) {
                moves.push(choice);
            }
        }
        moves
    }

    /// A seat has a rival for every other tile, until that rival has none and passes.
    fn most_moves_left(&self) -> Option<usize> {
        let in_hands: usize = self.players.iter().map(|player| player.hand.len()).sum();
        let tiles = self.pile.len() + in_hands;
        Some(tiles.min(tiles / 2 + HAND))
    }

    fn equivalents(&self, seat: Seat, choice: Move) -> Vec<Move> {
        let mut moves = self.legal(seat);
        moves.retain(|&other| self.paths(other) == self.paths(choice));
        moves
    }

    fn apply(&mut self, seat: Seat, choice: Move) {
        self.lay(seat, choice);
    }

    fn play(&mut self, seat: Seat, choice: Move) -> Result<Vec<Told<Event>>, RuleError> {
        self.actor().check_turn(seat)?;
        if !self.hand(seat).contains(&choice.tile) {
            let held: Vec<u8> = self.hand(seat).iter().map(|tile| tile.0).collect();
            return Err(RuleError(format!("tile {} is not in the hand {held:?}", choice.tile)));
        }
        if choice.rotation > 3 {
            return Err(RuleError(format!("rotation is 0 to 3, not {}", choice.rotation)));
        }
        let Stone { row, col, .. } = self.stone(seat).expect("the mover is in");
        self.lay(seat, choice);
        let moved = Event::Moved { seat, choice, row, col, stones: self.stones() };
        let outs = Seat::all(self.seats())
            .filter(|other| self.players[other.index()].lasted == self.step)
            .map(|other| Self::out_event(other, "off_board"));
        Ok(std::iter::once(moved).chain(outs).map(Told::openly).collect())
    }

    fn is_legal(&self, seat: Seat, choice: Move) -> bool {
        choice.rotation < 4 && self.playable(seat).contains(&choice.tile)
    }

    fn apply_chances(&mut self, rng: &mut dyn Rng) {
        while self.is_draw_due() {
            self.draw(self.pile[rng.random_range(..self.pile.len())]);
        }
    }

    fn chances(&self) -> Vec<TileId> {
        if self.actor() == Actor::Chance { self.pile.to_vec() } else { Vec::new() }
    }

    fn resolve(&mut self, tile: TileId) -> Result<Told<Event>, RuleError> {
        if self.actor() != Actor::Chance {
            return Err(RuleError(format!("tile {tile} is drawn when no draw is due")));
        }
        if !self.pile.contains(&tile) {
            return Err(RuleError(format!("tile {tile} is not in the pile")));
        }
        let seat = self.draw(tile);
        let dealt = |tile| Event::Dealt { seat, tile };
        Ok(Told::secretly(dealt(None), seat, dealt(Some(self.tile(tile)))))
    }

    fn forfeit(&mut self, seats: &[Seat]) {
        if self.actor() == Actor::Over {
            return;
        }
        self.step += 1;
        for &seat in seats {
            if self.is_in(seat) {
                self.put_out(seat);
            }
        }
    }

    fn out_event(seat: Seat, reason: &str) -> Event {
        Event::Out { seat, reason: reason.to_owned() }
    }

    fn is_in(&self, seat: Seat) -> bool {
        self.stone(seat).is_some()
    }

    fn rank(&self, seat: Seat) -> usize {
        let lasted = self.players[seat.index()].lasted;
        1 + self.players.iter().filter(|other| other.lasted > lasted).count()
    }

    fn view(&self, seat: Seat) -> View {
        let row = |row| (0..self.size).map(|col| self.cell(row, col)).collect();
        View {
            board: (0..self.size).map(row).collect(),
            stones: self.stones(),
            hand: self.hand(seat).iter().map(|&id| self.tile(id)).collect(),
            hand_sizes: self.players.iter().map(|player| player.hand.len()).collect(),
            pile: self.pile.len(),
            waiting: self.waiting.to_vec(),
            unseen: self.unseen(seat).to_vec(),
        }
    }

    fn write_view(&self, seat: Seat, json: &mut Vec<u8>) {
        super::wire::write_view(self, seat, json);
    }

    fn picture(setup: &Setup, history: &[Event]) -> String {
        picture::text_picture(setup, history)
    }

    fn renderer(setup: &Setup) -> Box<dyn SvgRenderer<Event>> {
        Box::new(super::picture::TsuroSvg::new(setup))
    }

    fn held(&self, seat: Seat) -> Vec<usize> {
        self.hand(seat).iter().map(|tile| tile.index()).collect()
    }

    fn describe_chance(tile: TileId) -> String {
        format!("draws tile {tile}")
    }

    fn describe_params(params: &ParamMap) -> String {
        format!("{0}×{0}, {1} seats", SIZE.of(params), SEATS.of(params))
    }

    fn check_cases() -> Vec<CheckCase> {
        use CheckKind::{EveryMoveFatal, FewTurns, WholeMatch};
        let table = |size, seats| ParamMap::from([("size", size), ("seats", seats)]);
        vec![
            CheckCase::new("tsuro, a whole match", table(6, 2), 0, WholeMatch),
            CheckCase::new("tsuro, 3 by 3", table(3, 2), 1, WholeMatch),
            CheckCase::new("tsuro, 16 by 16", table(16, 3), 1, FewTurns),
            CheckCase::new("tsuro, eight seats", table(6, 8), 7, FewTurns),
            CheckCase::new("tsuro, a hand of one tile", table(3, 5), 4, FewTurns),
            CheckCase::new("tsuro, every move fatal", table(3, 4), 3, EveryMoveFatal),
        ]
    }

    #[cfg(feature = "schema")]
    fn schemas(generator: &mut schemars::SchemaGenerator) -> crate::WireSchemas {
        crate::WireSchemas::of::<Setup, View, Move, Event>(generator)
    }
}

/// What decides the rest of a game. It leaves out the order of a hand and the count of steps, which
/// depend on how the position was reached, and the pile, which is all the other tiles.
#[derive(PartialEq, Eq, Hash)]
struct Position<'a> {
    board: &'a [Option<Move>],
    seats: ArrayVec<SeatPosition, MAX_SEATS>,
    waiting: &'a [Seat],
    /// The first seat that is still in, from where the search for the next mover begins.
    next: Option<Seat>,
}

#[derive(PartialEq, Eq, Hash)]
struct SeatPosition {
    stone: Option<Stone>,
    sorted_hand: ArrayVec<TileId, HAND>,
    rank: usize,
}

impl PartialEq for Tsuro {
    fn eq(&self, other: &Self) -> bool {
        self.position() == other.position() && self.deck == other.deck
    }
}

impl Eq for Tsuro {}

impl Hash for Tsuro {
    /// The deck is left out, since all the states of one search share it.
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.position().hash(hasher);
    }
}
