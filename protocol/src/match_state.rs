//! A match as a run of steps. The referee makes the steps and a replay reads them, and both come
//! through here, so they cannot disagree about what a step means.

use rand::SeedableRng;
use rand_chacha::ChaCha20Rng;
use serde_json::Value;
use turnstone_games::program::{Beginning, first_position};
use turnstone_games::{Actor, DynGame, EncodedEvent, GameType, RuleError, Seat};

use crate::game_clock::GameClock;
use crate::positions::{Attempt, TestPosition};
use crate::{Fault, Limits, Penalty, SeatResult, Step, Terms};

pub(crate) struct MatchState {
    game: Box<dyn DynGame>,
    /// Each seat's clock for the whole game. It is empty if there are none.
    clocks: Vec<GameClock>,
    penalties: Vec<Penalty>,
    /// The seats that were in when the turn just played was opened. Only they can still be faulted.
    contenders: Vec<Seat>,
    /// Seats whose fault took effect only after a move had ended the game.
    too_late: Vec<Seat>,
    /// Set in the match of a test position.
    attempt: Option<Attempt>,
}

impl MatchState {
    pub(crate) fn new(
        game: Box<dyn DynGame>,
        limits: Limits,
        position: Option<&TestPosition>,
    ) -> Self {
        let contenders = Seat::all(game.seats()).collect();
        let clocks = GameClock::new(limits).map_or_else(Vec::new, |full| vec![full; game.seats()]);
        Self {
            game,
            clocks,
            penalties: Vec::new(),
            contenders,
            too_late: Vec::new(),
            attempt: position.map(Attempt::new),
        }
    }

    /// Who is to act. A test position's match is over after its one answer, though the game is not.
    pub(crate) fn actor(&self) -> Actor {
        let is_answered = self.attempt.as_ref().is_some_and(|attempt| attempt.is_right.is_some());
        if is_answered { Actor::Over } else { self.game.actor() }
    }

    /// Fails unless the next steps toward any test position are legal.
    pub(crate) fn check_position(&self) -> Result<(), RuleError> {
        self.attempt.as_ref().map_or(Ok(()), |attempt| attempt.check(self.game()))
    }

    pub(crate) fn clock(&self, seat: Seat) -> Option<GameClock> {
        self.clocks.get(seat.index()).copied()
    }

    /// What each seat's clock for the whole game shows. It is empty if there are none.
    pub(crate) fn clocks_ms(&self) -> Vec<u64> {
        self.clocks.iter().map(|clock| clock.left_ms()).collect()
    }

    pub(crate) fn game(&self) -> &dyn DynGame {
        self.game.as_ref()
    }

    pub(crate) fn game_mut(&mut self) -> &mut dyn DynGame {
        self.game.as_mut()
    }

    pub(crate) fn apply(&mut self, step: &Step) -> Result<Vec<EncodedEvent>, RuleError> {
        if let Some(attempt) = &mut self.attempt {
            attempt.follow(step, self.game.as_ref())?;
        }
        match step {
            Step::Chance { outcome } => self.game.resolve(outcome),
            Step::Move { seat, choice, think_ms, .. } => {
                if let (Some(clock), Some(ms)) = (self.clocks.get_mut(seat.index()), think_ms) {
                    clock.charge(*ms)?;
                }
                self.contenders.retain(|&seat| self.game.is_in(seat));
                self.game.play(*seat, choice)
            }
            Step::Faults { faults } => self.penalize(faults),
            Step::Reconnect { seat } if seat.index() < self.game.seats() => Ok(Vec::new()),
            Step::Reconnect { seat } => Err(RuleError::new(format!("there is no seat {seat}"))),
        }
    }

    fn penalize(&mut self, faults: &[Penalty]) -> Result<Vec<EncodedEvent>, RuleError> {
        for penalty in faults {
            let seat = penalty.seat;
            if !self.contenders.contains(&seat) || self.penalty(seat).is_some() {
                let why = format!("seat {seat} is not in the match, so it cannot have a fault");
                return Err(RuleError::new(why));
            }
            self.penalties.push(penalty.clone());
            if let (Some(clock), Fault::TurnTimeout) =
                (self.clocks.get_mut(seat.index()), penalty.fault)
            {
                clock.run_out();
            }
            if self.game.actor() == Actor::Over {
                self.too_late.push(seat);
            }
        }
        let reasons: Vec<_> =
            faults.iter().map(|penalty| (penalty.seat, penalty.fault.to_string())).collect();
        Ok(self.game.forfeit(&reasons))
    }

    fn penalty(&self, seat: Seat) -> Option<&Penalty> {
        self.penalties.iter().find(|penalty| penalty.seat == seat)
    }

    /// Lower is better. A seat that faulted while the last turn was open gave up before that move
    /// was made, so it falls below the others who were then in, whatever the move did.
    fn standing(&self, seat: Seat) -> (u8, usize) {
        if let Some(Attempt { position, is_right, .. }) = &self.attempt {
            // A right answer wins, and after any other the other seats do.
            (u8::from((seat == position.seat) != (*is_right == Some(true))), 0)
        } else if self.too_late.contains(&seat) {
            (1, 0)
        } else if self.contenders.contains(&seat) {
            (0, self.game.rank(seat))
        } else {
            (2, self.game.rank(seat))
        }
    }

    /// The winners, and each seat's result.
    pub(crate) fn results(&self, players: &[String]) -> (Vec<Seat>, Vec<SeatResult>) {
        let seats = Seat::all(self.game.seats());
        let rank = |seat| {
            1 + seats.clone().filter(|&other| self.standing(other) < self.standing(seat)).count()
        };
        let winners: Vec<Seat> =
            seats.clone().filter(|&seat| rank(seat) == 1 && self.penalty(seat).is_none()).collect();
        let result = |(seat, name): (Seat, &String)| SeatResult {
            seat,
            name: name.clone(),
            rank: rank(seat),
            score: if winners.contains(&seat) { 1.0 / winners.len() as f64 } else { 0.0 },
            fault: self.penalty(seat).map(|penalty| penalty.fault),
            detail: self.penalty(seat).map(|penalty| penalty.detail.clone()),
        };
        let results = seats.clone().zip(players).map(result).collect();
        (winners, results)
    }
}

/// The referee deals with one, and a replay checks a record's deal with another.
pub(crate) struct Dealer {
    rng: ChaCha20Rng,
    /// The given first moves that are still to be made.
    first_moves: std::vec::IntoIter<Value>,
    /// How many random opening moves are still to be made.
    opening: usize,
}

impl Dealer {
    /// Sets up a game from `seed`, and gives its dealer with it. A program gives its game's `beginning`.
    pub(crate) fn set_up(
        game: &GameType,
        terms: &Terms,
        seed: [u8; 32],
        first_moves: &[Value],
        position: Option<&TestPosition>,
        beginning: Option<&Beginning>,
    ) -> Result<(Self, Box<dyn DynGame>), RuleError> {
        let mut rng = ChaCha20Rng::from_seed(seed);
        let game = match (beginning, position.and_then(|position| position.setup.as_ref())) {
            (Some(Beginning { setup, snapshot }), _) => first_position(setup, snapshot)?,
            (None, Some(setup)) => game.start_from(setup)?,
            (None, None) => game.start(&terms.params, &mut rng)?,
        };
        let first_moves = Vec::from(first_moves).into_iter();
        Ok((Self { rng, first_moves, opening: terms.opening }, game))
    }

    /// A draw that is due, or the next move of an opening. In a test position's match, nothing is drawn.
    pub(crate) fn next_step(&mut self, state: &MatchState) -> Option<Step> {
        let game = state.game();
        if let Some(attempt) = &state.attempt {
            return attempt.next_step(game);
        }
        if let Some(outcome) = game.random_chance(&mut self.rng) {
            return Some(Step::Chance { outcome });
        }
        if let Some(choice) = self.first_moves.next() {
            let seat = *game.actor().seats().first()?;
            return Some(Step::Move { seat, choice, think_ms: None, info: None });
        }
        let left = std::mem::take(&mut self.opening).checked_sub(1)?;
        let seat = *game.actor().seats().first()?;
        let choice = game.random_opening(&mut self.rng)?;
        self.opening = left;
        Some(Step::Move { seat, choice, think_ms: None, info: None })
    }
}
