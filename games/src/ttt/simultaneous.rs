//! Tic-tac-toe in which both seats move at once.

use rand::Rng;
use rand::seq::IteratorRandom;

use super::turns::{Ending, K, MAX_VOIDS, SIZE};
use super::{Board, Event, Mark, Move, Setup, Ttt, View, turns};
use crate::svg::SvgRenderer;
use crate::{
    Actor, CheckCase, CheckKind, Game, Param, ParamError, ParamMap, RuleError, Seat, Told,
};

/// Tic-tac-toe in which both seats choose at once: the game `ttt-simultaneous`.
///
/// A move stays hidden until the other seat's is in. If they are the same cell, both are void.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Simultaneous {
    board: Board,
    k: usize,
    max_voids: usize,
    voids: usize,
    chosen: [Option<Move>; 2],
    ending: Ending,
}

impl Simultaneous {
    fn on(board: Board, setup: &Setup) -> Self {
        Self {
            board,
            k: setup.k,
            max_voids: setup.max_voids.unwrap_or(MAX_VOIDS.default),
            voids: 0,
            chosen: [None; 2],
            ending: Ending::default(),
        }
    }

    /// The marks so far.
    pub fn board(&self) -> &Board {
        &self.board
    }

    /// Takes a seat's choice. When both are in, settles the round and returns them.
    fn choose(&mut self, seat: Seat, choice: Move) -> Option<[Move; 2]> {
        self.chosen[seat.index()] = Some(choice);
        let both = [self.chosen[0]?, self.chosen[1]?];
        self.chosen = [None; 2];
        if both[0] == both[1] {
            self.voids += 1;
            return Some(both);
        }
        self.voids = 0;
        for (mark, cell) in [Mark::X, Mark::O].into_iter().zip(both) {
            self.board.put(cell, mark);
            self.ending.lines[mark as usize] = self.board.makes_line(cell, mark, self.k);
        }
        Some(both)
    }
}

impl Game for Simultaneous {
    const NAME: &'static str = "ttt-simultaneous";
    const TITLE: &'static str = "Simultaneous tic-tac-toe";
    const PARAMS: &'static [Param] = &[SIZE, K, MAX_VOIDS];
    const MOVE_KEYS: &'static [&'static str] = Ttt::MOVE_KEYS;
    const MOVE_PICKER: Option<&'static str> = Ttt::MOVE_PICKER;

    type Setup = Setup;
    type View = View;
    type Move = Move;
    type Chance = ();
    type Event = Event;

    fn complete_params(asked: &ParamMap) -> Result<ParamMap, ParamError> {
        turns::complete::<Self>(asked)
    }

    fn set_up(params: &ParamMap, _: &mut dyn Rng) -> Setup {
        turns::set_up(params)
    }

    fn new(setup: &Setup) -> Result<Self, RuleError> {
        Ok(Self::on(turns::empty_board(Self::NAME, setup)?, setup))
    }

    /// A view does not count the voids so far, so the sample starts with none.
    fn sample(setup: &Setup, view: &View, _: Seat, _: &mut dyn Rng) -> Self {
        Self::on(view.board.clone(), setup)
    }

    fn resample(&self, _: &Setup, seat: Seat, rng: &mut dyn Rng) -> Self {
        let mut game = self.clone();
        let hidden = &mut game.chosen[1 - seat.index()];
        *hidden = hidden.and_then(|_| self.board.empty_cells().choose(rng));
        game
    }

    fn drawing_events(&self, _: &Setup) -> Vec<Event> {
        self.board.drawing_events()
    }

    fn seats(&self) -> usize {
        2
    }

    fn actor(&self) -> Actor {
        if self.ending.is_over() || self.board.free() <= 1 || self.voids >= self.max_voids {
            return Actor::Over;
        }
        match self.chosen {
            [None, None] => Actor::Several(Seat::all(2).collect()),
            [None, _] => Actor::Seat(Seat::new(0)),
            _ => Actor::Seat(Seat::new(1)),
        }
    }

    fn legal(&self, seat: Seat) -> Vec<Move> {
        let to_move = self.actor().seats().contains(&seat);
        if to_move { self.board.list_empty_cells() } else { Vec::new() }
    }

    /// A round that counts fills two cells, and all but one of `max_voids` can come before it.
    fn most_moves_left(&self) -> Option<usize> {
        Some(self.board.free() / 2 * self.max_voids)
    }

    fn is_legal(&self, seat: Seat, choice: Move) -> bool {
        self.actor().seats().contains(&seat) && self.board.check_free(choice).is_ok()
    }

    fn apply(&mut self, seat: Seat, choice: Move) {
        self.choose(seat, choice);
    }

    fn play(&mut self, seat: Seat, choice: Move) -> Result<Vec<Told<Event>>, RuleError> {
        self.actor().check_turn(seat)?;
        self.board.check_free(choice)?;
        let events = match self.choose(seat, choice) {
            None => Vec::new(),
            Some([x, o]) if x == o => vec![Event::Void { seat: None, choice }],
            Some(both) => {
                Seat::all(2).zip(both).map(|(seat, choice)| Event::Moved { seat, choice }).collect()
            }
        };
        Ok(events.into_iter().map(Told::openly).collect())
    }

    fn forfeit(&mut self, seats: &[Seat]) {
        if self.actor() != Actor::Over {
            self.ending.forfeit(seats);
        }
    }

    fn out_event(seat: Seat, reason: &str) -> Event {
        Ttt::out_event(seat, reason)
    }

    fn is_in(&self, seat: Seat) -> bool {
        !self.ending.forfeits[seat.index()]
    }

    fn rank(&self, seat: Seat) -> usize {
        self.ending.rank(seat)
    }

    fn view(&self, seat: Seat) -> View {
        View { board: self.board.clone(), mark: Mark::of(seat) }
    }

    fn picture(setup: &Setup, history: &[Event]) -> String {
        setup.picture(history)
    }

    fn renderer(setup: &Setup) -> Box<dyn SvgRenderer<Event>> {
        Box::new(super::svg::TttSvg::new(*setup))
    }

    fn seat_label(seat: Seat) -> String {
        Mark::of(seat).letter().to_string()
    }

    fn describe_params(params: &ParamMap) -> String {
        turns::describe(params)
    }

    fn check_cases() -> Vec<CheckCase> {
        vec![CheckCase::new(
            "simultaneous tic-tac-toe",
            ParamMap::default(),
            0,
            CheckKind::WholeMatch,
        )]
    }

    #[cfg(feature = "schema")]
    fn schemas(generator: &mut schemars::SchemaGenerator) -> crate::WireSchemas {
        crate::WireSchemas::of::<Setup, View, Move, Event>(generator)
    }
}
