//! Tic-tac-toe in turns, and the parameters that the simultaneous game shares with it.

use rand::Rng;

use super::{Board, Event, MAX_SIZE, Mark, Move, Setup, View, notation};
use crate::svg::SvgRenderer;
use crate::{
    Actor, CheckCase, CheckKind, Game, Param, ParamError, ParamMap, RuleError, Seat, Told,
};

/// How far from the centre a random opening move may be.
const OPENING_REACH: usize = 3;

/// Tic-tac-toe in turns: the game `ttt`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Ttt {
    board: Board,
    k: usize,
    to_move: Mark,
    ending: Ending,
}

/// What has ended a game, apart from a full board.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Ending {
    pub(super) lines: [bool; 2],
    pub(super) forfeits: [bool; 2],
}

impl Ending {
    pub(super) fn is_over(self) -> bool {
        self != Self::default()
    }

    pub(super) fn forfeit(&mut self, seats: &[Seat]) {
        for seat in seats {
            self.forfeits[seat.index()] = true;
        }
    }

    pub(super) fn rank(self, seat: Seat) -> usize {
        let standing = |side: usize| (!self.forfeits[side], self.lines[side]);
        if standing(seat.index()) < standing(1 - seat.index()) { 2 } else { 1 }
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

impl Game for Ttt {
    const NAME: &'static str = "ttt";
    const TITLE: &'static str = "Tic-tac-toe";
    const PARAMS: &'static [Param] = &[SIZE, K];
    const MOVE_KEYS: &'static [&'static str] = &["row", "col"];
    const HAS_OPENINGS: bool = true;
    const MOVE_PICKER: Option<&'static str> = Some(include_str!("picker.js"));

    type Setup = Setup;
    type View = View;
    type Move = Move;
    type Chance = ();
    type Event = Event;

    fn complete_params(asked: &ParamMap) -> Result<ParamMap, ParamError> {
        complete::<Self>(asked)
    }

    fn set_up(params: &ParamMap, _: &mut dyn Rng) -> Setup {
        set_up(params)
    }

    fn new(setup: &Setup) -> Result<Self, RuleError> {
        Ok(Self::from_board(empty_board(Self::NAME, setup)?, setup.k, Mark::X))
    }

    fn sample(setup: &Setup, view: &View, _: Seat, _: &mut dyn Rng) -> Self {
        Self::from_board(view.board.clone(), setup.k, view.mark)
    }

    fn resample(&self, _: &Setup, _: Seat, _: &mut dyn Rng) -> Self {
        self.clone()
    }

    fn drawing_events(&self, _: &Setup) -> Vec<Event> {
        self.board.drawing_events()
    }

    fn seats(&self) -> usize {
        2
    }

    fn actor(&self) -> Actor {
        if self.ending.is_over() || self.board.free() == 0 {
            Actor::Over
        } else {
            Actor::Seat(self.to_move.seat())
        }
    }

    fn legal(&self, seat: Seat) -> Vec<Move> {
        if self.actor() == Actor::Seat(seat) { self.board.list_empty_cells() } else { Vec::new() }
    }

    fn most_moves_left(&self) -> Option<usize> {
        Some(self.board.free().div_ceil(2))
    }

    /// The move's image under each turn and reflection that leaves the board as it is.
    fn equivalents(&self, _: Seat, choice: Move) -> Vec<Move> {
        let board = &self.board;
        let keeps_board = |&way: &usize| {
            board.cells().all(|(cell, mark)| board.get(image(cell, way, board.size())) == mark)
        };
        (0..8).filter(keeps_board).map(|way| image(choice, way, board.size())).collect()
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

    fn read_opening(line: &str) -> Result<Vec<Move>, RuleError> {
        let in_turn = |((mark, choice), due): ((Mark, Move), Mark)| match mark == due {
            true => Ok(choice),
            false => Err(RuleError(format!(
                "{} is out of turn; x goes first",
                notation::write(mark, choice)
            ))),
        };
        notation::read_moves(line)?
            .into_iter()
            .zip([Mark::X, Mark::O].into_iter().cycle())
            .map(in_turn)
            .collect()
    }

    fn is_legal(&self, seat: Seat, choice: Move) -> bool {
        self.actor().seats().contains(&seat) && self.board.check_free(choice).is_ok()
    }

    fn apply(&mut self, seat: Seat, choice: Move) {
        let mark = Mark::of(seat);
        self.board.put(choice, mark);
        self.ending.lines[seat.index()] = self.board.makes_line(choice, mark, self.k);
        self.to_move = mark.other();
    }

    fn play(&mut self, seat: Seat, choice: Move) -> Result<Vec<Told<Event>>, RuleError> {
        self.actor().check_turn(seat)?;
        self.board.check_free(choice)?;
        self.apply(seat, choice);
        Ok(vec![Told::openly(Event::Moved { seat, choice })])
    }

    fn forfeit(&mut self, seats: &[Seat]) {
        if self.actor() != Actor::Over {
            self.ending.forfeit(seats);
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

    fn renderer(setup: &Setup) -> Box<dyn SvgRenderer<Event>> {
        Box::new(super::svg::TttSvg::new(*setup))
    }

    fn seat_label(seat: Seat) -> String {
        Mark::of(seat).letter().to_string()
    }

    fn describe_params(params: &ParamMap) -> String {
        describe(params)
    }

    fn check_cases() -> Vec<CheckCase> {
        use CheckKind::{AfterOpening, FewTurns, WholeMatch};
        let board = |size| ParamMap::from([("size", size)]);
        vec![
            CheckCase::new("tic-tac-toe as x", board(3), 0, WholeMatch),
            CheckCase::new("tic-tac-toe as o, after an opening", board(8), 1, AfterOpening),
            CheckCase::new("tic-tac-toe, 100 by 100", board(100), 0, FewTurns),
        ]
    }

    #[cfg(feature = "schema")]
    fn schemas(generator: &mut schemars::SchemaGenerator) -> crate::WireSchemas {
        crate::WireSchemas::of::<Setup, View, Move, Event>(generator)
    }
}

/// Where a cell goes in one of the eight ways to turn or reflect a board. Each bit of `way` is one flip.
fn image(Move { row, col }: Move, way: usize, size: usize) -> Move {
    let row = if way & 1 == 0 { row } else { size - 1 - row };
    let col = if way & 2 == 0 { col } else { size - 1 - col };
    if way & 4 == 0 { Move { row, col } } else { Move { row: col, col: row } }
}

pub(super) const SIZE: Param = Param::new("size", "Board size", 1..=MAX_SIZE, 3);
/// The default here is that of the default board. See [`complete`] for the others.
pub(super) const K: Param = Param::new("k", "In a row", 1..=1000, 3);
pub(super) const MAX_VOIDS: Param =
    Param::new("max_voids", "Collisions before a draw", 1..=1000, 20);

/// With no `k`, a line is as long as the board, or five on a larger one.
pub(super) fn complete<G: Game>(asked: &ParamMap) -> Result<ParamMap, ParamError> {
    let mut params = asked.filled(G::NAME, G::SEATS, G::PARAMS)?;
    if !asked.has(K.key) {
        params.set(K.key, SIZE.of(&params).min(5));
    }
    Ok(params)
}

pub(super) fn set_up(params: &ParamMap) -> Setup {
    Setup { size: SIZE.of(params), k: K.of(params), max_voids: params.get(MAX_VOIDS.key) }
}

pub(super) fn describe(params: &ParamMap) -> String {
    format!("{0}×{0}, {1} in a row", SIZE.of(params), K.of(params))
}

/// Checks a setup of `game`, and gives its empty board.
pub(super) fn empty_board(game: &str, setup: &Setup) -> Result<Board, RuleError> {
    SIZE.check(game, setup.size)?;
    K.check(game, setup.k)?;
    if let Some(max_voids) = setup.max_voids {
        MAX_VOIDS.check(game, max_voids)?;
    }
    Ok(Board::new(setup.size))
}
