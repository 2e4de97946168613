//! A program that uses the Rust names that docs/students/reference/sdk.md and docs/contributors/guides/add-a-rust-game.md show, and that no
//! example, starter or doctest does. Releases promise that such a program keeps compiling, so a
//! change that must edit this file needs an upgrade step in CHANGELOG.md.
#![cfg(test)]

use std::process::ExitCode;

use turnstone_cli::{Catalog, PlayedMove, Verdict};
use turnstone_games::{CheckCase, ParamError, ParamMap, RuleError, Told};
use turnstone_sdk::rand::rngs::StdRng;
use turnstone_sdk::tsuro::{Event, Move, Tsuro};
use turnstone_sdk::{
    Actor, Agent, Analysis, End, Flags, Game, LocalMatch, Player, Seat, Start, Table, Turn,
};

struct Student {
    rng: StdRng,
    events: usize,
}

impl Agent for Student {
    type Game = Tsuro;

    fn new(start: &Start<Tsuro>) -> Self {
        Self { rng: start.rng(), events: 0 }
    }

    fn choose(&mut self, turn: &Turn<Tsuro>) -> Move {
        let game = turn.sample(&mut self.rng);
        let moves = game.distinct(turn.seat);
        let values = moves.iter().map(|&choice| (choice, value(&game, turn.seat, choice)));
        let analysis = Analysis::new(values.collect(), 1, moves.len() as u64);
        let best = analysis.best().unwrap();
        turn.propose(best);
        turn.report(&analysis);
        let other = Seat::new(1 - turn.seat.index());
        let chance = turn.view.hold_chance(other, best.tile) + turn.view.draw_chance(best.tile);
        turn.explain(format!("another has my tile with chance {chance}"));
        best
    }

    fn observe(&mut self, _: &Event) {
        self.events += 1;
    }

    fn finish(&mut self, _: &End) {
        self.events = 0;
    }
}

fn value(game: &Tsuro, seat: Seat, choice: Move) -> f64 {
    let mut next = game.clone();
    next.apply(seat, choice);
    if next.actor() == Actor::Over { next.score(seat) } else { 0.5 }
}

#[test]
fn an_agent_plays_a_built_in_one_the_same_way_twice() {
    let players = [Player::of::<Student>("student"), turnstone_agents::player("minimax").unwrap()];
    let mut table = Table::new("tsuro");
    table.size = Some(4);
    let local = LocalMatch::new(table).seed(1).nodes(1000);
    let [first, second] = [(); 2].map(|()| local.play(&players).unwrap());
    assert_eq!(first.results, second.results);
    assert!(first.to_json().contains("another has my tile with chance 0"));
}

#[expect(dead_code, reason = "it reads the command line, so it is only compiled")]
fn main_with_flags(player: &Player) -> ExitCode {
    let (flags, _own) = Flags::with_own(&[("depth", "3")]);
    flags.run(player)
}

#[expect(dead_code, reason = "it reads the command line, so it is only compiled")]
fn main_with_a_judge(judge: fn(&PlayedMove<'_, Tsuro>) -> Option<Verdict<Move>>) -> ExitCode {
    turnstone_cli::main(&Catalog::built_in().with_judge(judge))
}

/// The optional items of `Game`, with the types that an added game gives them.
#[expect(dead_code, clippy::type_complexity, reason = "only the types are checked")]
fn optional_items<G: Game>() {
    let _: (bool, u32) = (G::HAS_OPENINGS, G::VERSION);
    let _: fn(&G) -> Vec<G::Move> = G::openings;
    let _: fn(&str) -> Result<Vec<G::Move>, RuleError> = G::read_opening;
    let _: fn(&ParamMap) -> Result<ParamMap, ParamError> = G::complete_params;
    let _: fn() -> Vec<CheckCase> = G::check_cases;
    let _: fn(&G) -> Vec<G::Chance> = G::chances;
    let _: fn(&mut G, G::Chance) -> Result<Told<G::Event>, RuleError> = G::resolve;
    let _: fn(G::Event, Seat, G::Event) -> Told<G::Event> = Told::secretly;
    let _: fn(&G, Seat) -> Vec<usize> = G::held;
    let _: fn(G::Chance) -> String = G::describe_chance;
    let _: [Actor; 2] = [Actor::Chance, Actor::Several(Vec::new())];
}
