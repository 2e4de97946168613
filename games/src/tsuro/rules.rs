//! Tsuro as a [`Game`]: the checks, the events and the views.

use std::ops::RangeInclusive;

use rand::seq::SliceRandom;
use rand::{Rng, RngExt};

use super::state::SeatState;
use super::{Event, HAND, MAX_SEATS, MAX_SIZE, Move, Setup, Stone, TileId, Tsuro, View};
use super::{ascii, deck};
use crate::svg::SvgRenderer;
use crate::{Actor, CheckCase, CheckKind, Game, Param, ParamMap, RuleError, Seat, Told};

const SIZE: Param = Param::new("size", "Board size", 3..=MAX_SIZE, 6);
const SEATS: Param = Param::seats(Tsuro::SEATS);

fn check_setup(Setup { size, deck, starts }: &Setup) -> Result<(), RuleError> {
    SIZE.check(Tsuro::NAME, *size)?;
    SEATS.check(Tsuro::NAME, starts.len())?;
    let tiles = size * size - 1;
    if !deck.iter().map(|tile| tile.id.index()).eq(0..tiles) {
        return Err(RuleError(format!("the deck must hold {tiles} tiles, in id order from 0")));
    }
    let border = deck::border(*size);
    for (seat, start) in starts.iter().enumerate() {
        if !border.contains(start) || starts[..seat].contains(start) {
            return Err(RuleError(format!("seat {seat} does not start on a free border port")));
        }
    }
    Ok(())
}

impl Tsuro {
    fn stones(&self) -> Vec<Option<Stone>> {
        self.players.iter().map(|player| player.stone).collect()
    }

    fn playable(&self, seat: Seat) -> &[TileId] {
        if self.actor() == Actor::Seat(seat) { self.hand(seat) } else { &[] }
    }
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
        let deck = deck::deck(size, rng);
        Setup { size, deck, starts: deck::starts(size, SEATS.of(params), rng) }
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
        super::json::write_view(self, seat, json);
    }

    fn picture(setup: &Setup, history: &[Event]) -> String {
        ascii::of_history(setup, history)
    }

    fn renderer(setup: &Setup) -> Box<dyn SvgRenderer<Event>> {
        Box::new(super::svg::TsuroSvg::new(setup))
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
