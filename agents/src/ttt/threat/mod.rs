//! The fast player for large boards. Five in a row has a player of its own, in `gomoku`, and any other
//! game is played by `general`.

mod general;
mod patterns;
mod scores;
mod space;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use turnstone_sdk::ttt::{Board, Mark, Move, Ttt};
use turnstone_sdk::{Agent, Analysis, Budget, Start, Turn};

use self::general::General;
use super::gomoku::{Gomoku, Network};
use super::variety::Variety;
use crate::settings::{Setting, SettingError};

/// What can follow `threat:` in an agent's name.
#[derive(Clone)]
pub(crate) struct Settings {
    /// `None` for the weights that come with the crate.
    network: Option<Arc<Network>>,
    uses_network: bool,
}

impl Settings {
    fn usual() -> Self {
        Self { network: None, uses_network: true }
    }

    pub(crate) fn parse(text: &str) -> Result<Self, SettingError> {
        let mut settings = Self::usual();
        for setting in Setting::all_in(text) {
            match setting.key {
                "weights" => settings.network = Some(Arc::new(setting.file(Network::from_bytes)?)),
                "network" => settings.uses_network = setting.on_or_off()?,

                _ => return Err(setting.not_among(&["weights", "network"])),
            }
        }
        Ok(settings)
    }
}

pub(crate) struct Threat {
    player: Engine,
    variety: Variety,
}

enum Engine {
    Gomoku(Gomoku),
    General(Box<General>),
}

impl Agent for Threat {
    type Game = Ttt;

    fn new(start: &Start<Ttt>) -> Self {
        Self::with(&Settings::usual(), start)
    }

    fn choose(&mut self, turn: &Turn<Ttt>) -> Move {
        let (board, mover) = (&turn.view.board, turn.view.mark);
        let propose = |choice| turn.propose(choice);
        let mut analysis = match &mut self.player {
            Engine::Gomoku(gomoku) => gomoku.analyse(board, mover, turn.budget, propose).0,
            Engine::General(general) => {
                general.catch_up(board);
                general.analyse(mover, self.variety, turn.budget, propose)
            }
        };
        self.variety.reorient(&mut analysis, board);
        turn.report(&analysis);
        analysis.moves[0].0
    }
}

impl Threat {
    pub(crate) fn with(settings: &Settings, start: &Start<Ttt>) -> Self {
        let (size, k, variety) = (start.setup.size, start.setup.k, Variety::of_match(start));
        let player = if settings.uses_network && Gomoku::suits(size, k) {
            let network = settings.network.clone().unwrap_or_else(Network::trained);
            Engine::Gomoku(Gomoku::new(network).with_variety(variety))
        } else {
            Engine::General(Box::new(General::new(size, k)))
        };
        Self { player, variety }
    }

    /// Analyses a position with no help from earlier turns.
    pub(super) fn analyse_board(
        board: &Board,
        k: usize,
        mover: Mark,
        budget: &Budget,
    ) -> Analysis<Move> {
        let general = || {
            let mut general = General::new(board.size(), k);
            general.catch_up(board);
            general
        };
        if !Gomoku::suits(board.size(), k) {
            return general().analyse(mover, Variety::default(), budget, |_| {});
        }
        let (mut analysis, is_win) =
            Gomoku::new(Network::trained()).analyse(board, mover, budget, |_| {});
        // The search stops soon after it has found a win, which leaves time to prove one.
        if is_win && let Some(choice) = general().proven_win(mover, budget) {
            analysis.moves = vec![(choice, 1.0)];
            analysis.proven = true;
        }
        analysis
    }
}
