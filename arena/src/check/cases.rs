//! The cases. Each is a real match under the referee, against built-in agents, on a fixed deal.

use std::time::Duration;

use serde_json::from_str;
use turnstone_protocol::{Start, Turn};
use turnstone_sdk::rand::{SeedableRng, rngs::StdRng};
use turnstone_sdk::tsuro::Tsuro;
use turnstone_sdk::{Game, Table};

use super::agent_under_test::AgentUnderTest;
use super::failure::Failure;
use super::scenario::Scenario;
use super::test_match::TestMatch;

pub(super) struct Case {
    pub(super) name: &'static str,
    /// `None` for the first game that is checked.
    pub(super) game: Option<&'static str>,
    /// The size, the seats, and the agent's seat.
    shape: Option<(usize, usize, usize)>,
    scenario: Scenario,
}

const fn case(
    name: &'static str,
    game: &'static str,
    shape: (usize, usize, usize),
    scenario: Scenario,
) -> Case {
    Case { name, game: Some(game), shape: Some(shape), scenario }
}

const fn any_game(name: &'static str, scenario: Scenario) -> Case {
    Case { name, game: None, shape: None, scenario }
}

pub(super) const CASES: &[Case] = &[
    case("tsuro, a whole match", "tsuro", (6, 2, 0), Scenario::Whole),
    case("tsuro, 3 by 3", "tsuro", (3, 2, 1), Scenario::Whole),
    case("tsuro, 16 by 16", "tsuro", (16, 3, 1), Scenario::Plain),
    case("tsuro, eight seats", "tsuro", (6, 8, 7), Scenario::Plain),
    case("tsuro, a hand of one tile", "tsuro", (3, 5, 4), Scenario::Plain),
    case("tsuro, every move fatal", "tsuro", (3, 4, 3), Scenario::EveryMoveFatal),
    case("tic-tac-toe as x", "ttt", (3, 2, 0), Scenario::Whole),
    case("tic-tac-toe as o, after an opening", "ttt", (8, 2, 1), Scenario::Opening),
    case("tic-tac-toe, 100 by 100", "ttt", (100, 2, 0), Scenario::Plain),
    case("simultaneous tic-tac-toe", "ttt-simultaneous", (3, 2, 0), Scenario::Whole),
    any_game("unknown types and fields", Scenario::UnknownFields),
    any_game("a second match", Scenario::SecondMatch),
    any_game("the time limits", Scenario::ShortTurns),
];

impl Case {
    /// Plays the case, and gives the time of the agent's slowest move.
    pub(super) fn play(
        &self,
        game: &str,
        init_ms: Option<u64>,
        agent: &mut AgentUnderTest,
    ) -> Result<Duration, Failure> {
        let mut table = Table::new(game);
        if let Some((size, seats, _)) = self.shape {
            table.size = Some(size);
            table.seats = Some(seats);
        }
        table.init_ms = init_ms;
        table.opening = (self.scenario == Scenario::Opening).then_some(3);
        table.turn_ms = Some(if self.scenario == Scenario::ShortTurns { 100 } else { 500 });
        let seat = self.shape.map_or(0, |(.., seat)| seat);
        let test_match = |seat, seed| TestMatch::new(&table, seat, seed, self.scenario);
        let suits_scenario = |&seed: &u8| {
            let first = test_match(seat, seed).first_turn();
            first.is_some_and(|(start, turn)| {
                is_every_move_fatal(&start, &turn) == (self.scenario == Scenario::EveryMoveFatal)
            })
        };
        let seed = (0..=u8::MAX).find(suits_scenario).expect("a test finds a deal for every case");
        let slowest = test_match(seat, seed).play(agent)?;
        if self.scenario != Scenario::SecondMatch {
            return Ok(slowest);
        }
        let second = test_match(1, seed + 1).play(agent).map_err(Failure::in_second_match)?;
        Ok(slowest.max(second))
    }
}

/// Whether this is a turn of Tsuro in which each legal move puts the mover out.
fn is_every_move_fatal(start: &Start, turn: &Turn) -> bool {
    let (Ok(setup), Ok(view)) = (from_str(start.setup.get()), from_str(turn.view.get())) else {
        return false;
    };
    let game = Tsuro::sample(&setup, &view, start.seat, &mut StdRng::seed_from_u64(0));
    game.legal(start.seat).into_iter().all(|choice| game.landing(start.seat, choice).is_none())
}
