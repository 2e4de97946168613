use rand::Rng;

use super::{Board, Event, Mark, Move, Setup, View};
use crate::game::{check_turn, sealed::Sealed};
use crate::params::unused;
use crate::{Actor, Game, ParamError, Params, RuleError, Seat, Told};

/// How far from the centre a random opening move may be.
const OPENING_REACH: usize = 3;

/// Tic-tac-toe in turns: the game `ttt`.
#[derive(Clone, Debug)]
pub struct Ttt {
    board: Board,
    k: usize,
    to_move: Mark,
    ending: Ending,
}

/// What has ended a game, apart from a full board.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Ending {
    pub(super) lines: [bool; 2],
    pub(super) forfeits: [bool; 2],
}

impl Ending {
    pub(super) fn has_come(self) -> bool {
        self != Self::default()
    }

    pub(super) fn rank(self, seat: Seat) -> usize {
        let merit = |side: usize| (!self.forfeits[side], self.lines[side]);
        if merit(seat.index()) < merit(1 - seat.index()) { 2 } else { 1 }
    }
}

impl Ttt {
    /// The position on `board`, with `to_move` to move.
    pub fn from_board(board: Board, k: usize, to_move: Mark) -> Self {
        let lines = [Mark::X, Mark::O].map(|mark| board.has_line(mark, k));
        Self { board, k, to_move, ending: Ending { lines, ..Ending::default() } }
    }

    /// The marks so far.
    pub fn board(&self) -> &Board {
        &self.board
    }
}

impl Sealed for Ttt {}

impl Game for Ttt {
    const NAME: &'static str = "ttt";
    const MOVE_KEYS: &'static [&'static str] = &["row", "col"];
    const HAS_OPENINGS: bool = true;

    type Setup = Setup;
    type View = View;
    type Move = Move;
    type Chance = ();
    type Event = Event;

    fn complete(params: Params) -> Result<Params, ParamError> {
        unused(Self::NAME, "max_voids", params.max_voids)?;
        Setup::checked(Self::NAME, params).map(Setup::params)
    }

    fn arrange(params: Params, _: &mut dyn Rng) -> Result<Setup, ParamError> {
        Setup::checked(Self::NAME, Self::complete(params)?)
    }

    fn new(setup: &Setup) -> Result<Self, RuleError> {
        Ok(Self::from_board(setup.empty_board(Self::NAME)?, setup.k, Mark::X))
    }

    fn sample(setup: &Setup, view: &View, _: Seat, _: &mut dyn Rng) -> Self {
        Self::from_board(view.board.clone(), setup.k, view.mark)
    }

    fn seats(&self) -> usize {
        2
    }

    fn actor(&self) -> Actor {
        if self.ending.has_come() || self.board.free() == 0 {
            Actor::Over
        } else {
            Actor::Seat(self.to_move.seat())
        }
    }

    fn legal(&self, seat: Seat) -> Vec<Move> {
        if self.actor() == Actor::Seat(seat) {
            self.board.empty_cells().collect()
        } else {
            Vec::new()
        }
    }

    fn openings(&self) -> Vec<Move> {
        let near = |line: usize| (2 * line).abs_diff(self.board.size() - 1) <= 2 * OPENING_REACH;
        let mut moves = self.legal(self.to_move.seat());
        // An opening leaves the game to the agents, so it never ends it.
        moves.retain(|&cell| {
            let ends = self.board.free() == 1 || self.board.makes_line(cell, self.to_move, self.k);
            near(cell.row) && near(cell.col) && !ends
        });
        moves
    }

    fn apply(&mut self, seat: Seat, choice: Move) {
        let mark = Mark::of(seat);
        self.board.put(choice, mark);
        self.ending.lines[seat.index()] = self.board.makes_line(choice, mark, self.k);
        self.to_move = mark.other();
    }

    fn play(&mut self, seat: Seat, choice: Move) -> Result<Vec<Told<Event>>, RuleError> {
        check_turn(self, seat)?;
        self.board.check_free(choice)?;
        self.apply(seat, choice);
        Ok(vec![Told::openly(Event::Moved { seat, choice })])
    }

    fn forfeit(&mut self, seats: &[Seat]) {
        if self.actor() != Actor::Over {
            seats.iter().for_each(|seat| self.ending.forfeits[seat.index()] = true);
        }
    }

    fn out_event(seat: Seat, reason: &str) -> Event {
        Event::Out { seat, reason: reason.to_owned() }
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

    fn renderer(setup: &Setup) -> Box<dyn crate::svg::SvgRenderer<Event>> {
        Box::new(super::svg::TttSvg::new(*setup))
    }
}
