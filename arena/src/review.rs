//! Goes over one seat's moves with the strongest built-in agent, which knows only what the seat knew.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use turnstone_agents::internals::analyse_ttt;
use turnstone_agents::{analyse_tsuro, solve_simultaneous};
use turnstone_protocol::{Record, RecordError, Step, counted, printable};
use turnstone_sdk::tsuro::{self, Tsuro};
use turnstone_sdk::ttt::{self, Simultaneous, Ttt};
use turnstone_sdk::{Actor, Budget, Game, Seat};

/// A move that gives up this much of the chance of winning is marked.
const SLIP: f64 = 0.1;

/// What the reviewer made of a seat's moves. As JSON, this is what `turnstone review --json` prints for a seat.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Review {
    /// Whose moves they are.
    pub seat: Seat,
    /// Who sat there.
    pub name: String,
    /// In the order of play. A position that is too large to judge is left out.
    pub moves: Vec<Remark>,
}

/// One move, beside the best one.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Remark {
    /// Its place among the record's `steps`, from 0.
    pub step: usize,
    /// Its number among the match's moves, from 1.
    pub number: usize,
    /// The move, in words.
    pub played: String,
    /// The seat's expected share of the win after it; `None` if that is not known.
    pub chance: Option<f64>,
    /// The best move found, in words.
    pub best: String,
    /// The share after that one.
    pub best_chance: f64,
    /// Whether the best move's share is exact.
    pub proven: bool,
    /// Whether the move gave up 10 points or more, or in the simultaneous game is outside the best mix found.
    pub slip: bool,
}

struct Verdict<M> {
    chance: Option<f64>,
    best: M,
    best_chance: f64,
    proven: bool,
}

impl<M: fmt::Display + Copy> Verdict<M> {
    fn remark(self, step: usize, number: usize, played: M) -> Remark {
        let Self { chance, proven, .. } = self;
        let (best, best_chance) = match chance {
            Some(chance) if chance >= self.best_chance => (played, chance),
            _ => (self.best, self.best_chance),
        };
        let slip = chance.is_none_or(|chance| best_chance - chance >= SLIP);
        let (played, best) = (played.to_string(), best.to_string());
        Remark { step, number, played, chance, best, best_chance, proven, slip }
    }
}

type Judge<G> = fn(
    &<G as Game>::Setup,
    &G,
    Seat,
    <G as Game>::Move,
    &dyn Fn() -> Budget,
) -> Option<Verdict<<G as Game>::Move>>;

impl Review {
    /// Gives each position `think`, or less if that would take over `in_all`.
    pub fn of(
        record: &Record,
        seat: Seat,
        think: Duration,
        in_all: Duration,
    ) -> Result<Self, RecordError> {
        let moves = record
            .steps
            .iter()
            .filter(|step| matches!(step, Step::Move { seat: mover, .. } if *mover == seat));
        let think = think.min(in_all / moves.count().max(1) as u32);
        // Tic-tac-toe takes two searches for a move.
        let think = if record.game == Ttt::NAME { think / 2 } else { think };
        Self::within(record, seat, &|| Budget::time(think))
    }

    /// Gives each search a new budget from `budget`.
    pub fn within(
        record: &Record,
        seat: Seat,
        budget: &dyn Fn() -> Budget,
    ) -> Result<Self, RecordError> {
        record.verify()?;
        let seats = counted(record.players.len(), "seat");
        let no_seat = || {
            RecordError::Untrue(format!("there is no seat {seat}; the match has {seats}, from 0"))
        };
        let name = record.players.get(seat.index()).ok_or_else(no_seat)?.clone();
        let moves = match record.game.as_str() {
            Tsuro::NAME => remarks::<Tsuro>(record, seat, judge_tsuro, budget),
            Ttt::NAME => remarks::<Ttt>(record, seat, judge_ttt, budget),
            _ => remarks::<Simultaneous>(record, seat, judge_simultaneous, budget),
        };
        Ok(Self { seat, name, moves: moves.unwrap_or_default() })
    }
}

fn remarks<G: Game>(
    record: &Record,
    own: Seat,
    judge: Judge<G>,
    budget: &dyn Fn() -> Budget,
) -> Option<Vec<Remark>> {
    let setup = G::Setup::deserialize(&record.setup).ok()?;
    let (mut game, mut remarks, mut number) = (G::new(&setup).ok()?, Vec::new(), 0);
    for (step, what) in record.steps.iter().enumerate() {
        match what {
            Step::Chance { outcome, .. } => {
                drop(game.resolve(G::Chance::deserialize(outcome).ok()?))
            }
            Step::Faults { faults, .. } => {
                game.forfeit(&faults.iter().map(|lapse| lapse.seat).collect::<Vec<_>>())
            }
            Step::Move { seat, choice, think_ms, .. } => {
                let played = G::Move::deserialize(choice).ok()?;
                number += 1;
                // A move of a random opening was nobody's choice.
                if *seat == own && think_ms.is_some() {
                    let verdict = judge(&setup, &game, own, played, budget);
                    remarks.extend(verdict.map(|verdict| verdict.remark(step, number, played)));
                }
                game.apply(*seat, played);
            }
            _ => {}
        }
    }
    Some(remarks)
}

fn judge_tsuro(
    setup: &tsuro::Setup,
    game: &Tsuro,
    seat: Seat,
    played: tsuro::Move,
    budget: &dyn Fn() -> Budget,
) -> Option<Verdict<tsuro::Move>> {
    let analysis = analyse_tsuro(setup, &game.view(seat), seat, &budget());
    // Moves that lay the same paths are weighed once.
    let paths =
        |choice: tsuro::Move| setup.deck[choice.tile.index()].paths.rotated(choice.rotation);
    let same = analysis.moves.iter().find(|(other, _)| paths(*other) == paths(played));
    let chance =
        same.map(|&(_, chance)| chance).or(game.landing(seat, played).is_none().then_some(0.0))?;
    let &(best, best_chance) = analysis.moves.first()?;
    Some(Verdict { chance: Some(chance), best, best_chance, proven: analysis.proven })
}

fn judge_ttt(
    setup: &ttt::Setup,
    game: &Ttt,
    seat: Seat,
    played: ttt::Move,
    budget: &dyn Fn() -> Budget,
) -> Option<Verdict<ttt::Move>> {
    let analysis = analyse_ttt(game.board(), setup.k, ttt::Mark::of(seat), &budget());
    let &(best, best_chance) = analysis.moves.first()?;
    let mut after = game.clone();
    after.apply(seat, played);
    let chance = match after.actor() {
        Actor::Over => after.score(seat),
        _ if played == best => best_chance,
        _ => {
            1.0 - analyse_ttt(after.board(), setup.k, ttt::Mark::of(seat).other(), &budget())
                .moves
                .first()?
                .1
        }
    };
    Some(Verdict { chance: Some(chance), best, best_chance, proven: analysis.proven })
}

/// Every move of the best mix is worth the same. Of any other, it is known only that the mix avoids it.
fn judge_simultaneous(
    setup: &ttt::Setup,
    game: &Simultaneous,
    seat: Seat,
    played: ttt::Move,
    budget: &dyn Fn() -> Budget,
) -> Option<Verdict<ttt::Move>> {
    let view = game.view(seat);
    let solved = solve_simultaneous(&view.board, setup.k, setup.max_voids?, view.mark, &budget())?;
    let best = solved.strategy.iter().max_by(|a, b| a.1.total_cmp(&b.1))?.0;
    let best_chance = (solved.value + 1.0) / 2.0;
    let chance = solved.strategy.iter().any(|&(cell, _)| cell == played).then_some(best_chance);
    Some(Verdict { chance, best, best_chance, proven: true })
}

impl fmt::Display for Review {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slips = self.moves.iter().filter(|remark| remark.slip).count();
        let (moves, slips) = (counted(self.moves.len(), "move"), counted(slips, "slip"));
        write!(f, "seat {} ({}): {moves} judged, {slips}", self.seat, printable(&self.name))?;
        let percent = |share: f64| format!("{:3.0}%", 100.0 * share);
        for Remark { number, played, chance, best, best_chance, proven, slip, .. } in &self.moves {
            write!(
                f,
                "\n{} move {number:3}  {}  {played}",
                if *slip { '!' } else { ' ' },
                chance.map_or("   ?".to_owned(), percent)
            )?;
            if *slip {
                let how = if *proven { "proven" } else { "estimated" };
                write!(f, "; better: {best}, {} {how}", percent(*best_chance).trim())?;
            }
        }
        Ok(())
    }
}
