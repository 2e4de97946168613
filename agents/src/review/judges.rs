//! The judge of each game.

use std::time::Instant;

use crate::ttt::analyse_ttt;
use crate::{analyse_tsuro, solve_simultaneous};
use turnstone_sdk::rand::SeedableRng;
use turnstone_sdk::rand::rngs::StdRng;
use turnstone_sdk::rand::seq::IndexedRandom;
use turnstone_sdk::tsuro::{self, Tsuro};
use turnstone_sdk::ttt::{self, Mark, Simultaneous, Ttt};
use turnstone_sdk::{Actor, Budget, Game};

use super::judge::{DynJudge, Judge, PlayedMove, Verdict};

/// With more empty cells than this, only the moves that the search weighed get a value.
const MOST_VALUED: usize = 400;

/// At most one judge for each game.
#[derive(Clone, Debug)]
pub(crate) struct Judges(Vec<DynJudge>);

impl Judges {
    pub(crate) fn built_in() -> Self {
        let mut judges = Self(Vec::new());
        judges.add(judge_tsuro, 1);
        judges.add(judge_ttt, 2);
        judges.add(judge_simultaneous, 1);
        judges
    }

    /// Makes `judge`, which makes this many searches for a move, the judge of `G`.
    pub(crate) fn add<G: Game>(&mut self, judge: Judge<G>, searches: u32) {
        self.0.retain(|other| other.game != G::NAME);
        self.0.push(DynJudge::new(judge, searches));
    }

    pub(crate) fn add_playouts<G: Game>(&mut self) {
        self.add(judge_by_playouts::<G>, 1);
    }

    pub(super) fn get(&self, game: &str) -> Option<&DynJudge> {
        self.0.iter().find(|judge| judge.game == game)
    }
}

fn judge_tsuro(played: &PlayedMove<'_, Tsuro>) -> Option<Verdict<tsuro::Move>> {
    let &PlayedMove { setup, game, seat, choice, .. } = played;
    let analysis = analyse_tsuro(setup, &game.view(seat), seat, &played.budget());
    // Moves that lay the same paths are weighed once.
    let paths = |one: tsuro::Move| setup.deck[one.tile.index()].paths.rotated(one.rotation);
    let chance_of = |choice| {
        let same = analysis.moves.iter().find(|(other, _)| paths(*other) == paths(choice));
        same.map(|&(_, chance)| chance).or(game.landing(seat, choice).is_none().then_some(0.0))
    };
    let &(best, best_chance) = analysis.moves.first()?;
    let values = game
        .legal(seat)
        .into_iter()
        .filter_map(|choice| Some((choice, chance_of(choice)?)))
        .collect();
    Some(Verdict {
        chance: Some(chance_of(choice)?),
        best,
        best_chance,
        proven: analysis.proven,
        values,
    })
}

fn judge_ttt(played: &PlayedMove<'_, Ttt>) -> Option<Verdict<ttt::Move>> {
    let &PlayedMove { setup, game, seat, choice, .. } = played;
    let mark = Mark::of(seat);
    let analysis = analyse_ttt(game.board(), setup.k, mark, &played.budget());
    let &(best, best_chance) = analysis.moves.first()?;
    let chance_of = |choice, budget: Budget| {
        let mut after = game.clone();
        after.apply(seat, choice);
        Some(match after.actor() {
            Actor::Over => after.score(seat),
            _ if choice == best => best_chance,
            _ => 1.0 - analyse_ttt(after.board(), setup.k, mark.other(), &budget).moves.first()?.1,
        })
    };
    let chance = chance_of(choice, played.budget())?;
    let legal = game.legal(seat);
    let values = if played.wants_every_value && legal.len() <= MOST_VALUED {
        let valued =
            |&choice| Some((choice, chance_of(choice, part_of(&played.budget(), legal.len()))?));
        legal.iter().filter_map(valued).collect()
    } else {
        analysis.moves
    };
    Some(Verdict { chance: Some(chance), best, best_chance, proven: analysis.proven, values })
}

/// One of `parts` equal parts of a new budget.
fn part_of(whole: &Budget, parts: usize) -> Budget {
    match whole.deadline() {
        Some(end) => Budget::time(end.saturating_duration_since(Instant::now()) / parts as u32),
        None => Budget::nodes(whole.nodes_left().unwrap_or(u64::MAX) / parts as u64),
    }
}

/// Every move of the best mix is worth the same. Of any other, it is known only that the mix avoids it.
fn judge_simultaneous(played: &PlayedMove<'_, Simultaneous>) -> Option<Verdict<ttt::Move>> {
    let &PlayedMove { setup, game, seat, choice, .. } = played;
    let ttt::View { board, mark, .. } = game.view(seat);
    let solved = solve_simultaneous(&board, setup.k, setup.max_voids?, mark, &played.budget())?;
    let best = solved.strategy.iter().max_by(|a, b| a.1.total_cmp(&b.1))?.0;
    let best_chance = (solved.value + 1.0) / 2.0;
    let chance = solved.strategy.iter().any(|&(cell, _)| cell == choice).then_some(best_chance);
    let values = solved.strategy.iter().map(|&(cell, _)| (cell, best_chance)).collect();
    Some(Verdict { chance, best, best_chance, proven: true, values })
}

/// Judges any game: a move is worth the mover's mean score when random play follows it.
fn judge_by_playouts<G: Game>(played: &PlayedMove<'_, G>) -> Option<Verdict<G::Move>> {
    let &PlayedMove { setup, game, seat, choice, .. } = played;
    let budget = played.budget();
    let rng = &mut StdRng::seed_from_u64(0);
    let view = game.view(seat);
    let mut totals: Vec<(G::Move, f64)> =
        game.legal(seat).into_iter().map(|choice| (choice, 0.0)).collect();
    let mut rounds = 0.0;
    while rounds == 0.0 || !budget.is_spent() {
        for (candidate, total) in &mut totals {
            let mut playout = G::sample(setup, &view, seat, rng);
            playout.apply(seat, *candidate);
            budget.spend(1 + play_at_random(&mut playout, rng)?);
            *total += playout.score(seat);
        }
        rounds += 1.0;
    }
    let &(_, own) = totals.iter().find(|(candidate, _)| *candidate == choice)?;
    let &(best, most) = totals.iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
    let values = totals.iter().map(|&(choice, total)| (choice, total / rounds)).collect();
    Some(Verdict { values, ..Verdict::estimated(own / rounds, best, most / rounds) })
}

/// Plays to the end, and gives the number of steps that took.
fn play_at_random<G: Game>(game: &mut G, rng: &mut StdRng) -> Option<u64> {
    let mut steps = 0;
    loop {
        match game.actor() {
            Actor::Over => return Some(steps),
            Actor::Chance => {
                game.resolve(*game.chances().choose(rng)?).ok()?;
            }
            actor => {
                let seat = *actor.seats().first()?;
                game.apply(seat, *game.legal(seat).choose(rng)?);
            }
        }
        steps += 1;
    }
}

#[cfg(test)]
mod tests {
    use turnstone_protocol::Record;
    use turnstone_sdk::Seat;

    use super::*;
    use crate::review::judge::Effort;

    #[test]
    fn playouts_find_a_win_that_was_missed() {
        // x has a1 and a2, and plays elsewhere than a3.
        let steps =
            [(0, 0), (1, 0), (0, 1), (1, 1), (2, 0), (1, 2)].into_iter().zip([0, 1].repeat(3));
        let steps: Vec<_> = steps
            .map(|((row, col), seat)| {
                serde_json::json!({"kind": "move", "seat": seat, "move": {"row": row, "col": col}, "think_ms": 1})
            })
            .collect();
        let record = serde_json::json!({
            "format": 1, "match": "m", "started_ms": 0, "game": "ttt", "players": ["x", "o"],
            "limits": turnstone_protocol::Limits::default(), "setup": {"size": 3, "k": 3},
            "steps": steps, "winners": [], "results": [],
        });
        let record = Record::parse(&record.to_string()).unwrap();
        let judge = DynJudge::new(judge_by_playouts::<Ttt>, 1);
        let effort = Effort { budget: &|| Budget::nodes(2000), wants_every_value: false };
        let remarks = (judge.remarks)(&record, Seat::new(0), effort).unwrap();
        let missed = &remarks[2];
        assert!(missed.is_mistake);
        assert_eq!((missed.best.as_str(), missed.best_chance), ("row 0 col 2", 1.0));
    }
}
