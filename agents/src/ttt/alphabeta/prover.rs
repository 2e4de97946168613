//! Alpha-beta for one question: can this side, the *attacker*, force a win?
//!
//! With only two answers, the window between alpha and beta is empty, and the cut-offs are plain. The
//! attacker stops at its first move that wins, and the defender at its first that does not lose.

use turnstone_sdk::ttt::Mark;

use super::breaker::Breaker;
use super::gaps::Gaps;
use super::moves::worthwhile;
use crate::ttt::grid::{Cell, Grid};
use crate::ttt::meter::{Meter, Stop};
use crate::ttt::table::{Keys, Table, scramble};
use crate::ttt::tactics::Duty;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Answer {
    /// The attacker wins in this many plies at most.
    Wins(u16),
    /// It does not win within the plies asked about.
    Held,
    /// The search was not deep enough to say.
    Open,
}

/// A position, apart from its grid, and how far to look from it.
#[derive(Clone, Copy)]
pub(super) struct Question {
    pub(super) keys: Keys,
    pub(super) attacker: Mark,
    pub(super) mover: Mark,
    /// Only a win in this many plies counts.
    pub(super) plies: u16,
    /// What iterative deepening raises. The attacker's n-th best move costs about 1 + log2(n) of it, and
    /// forced moves and the defender's are free, so the likely lines are seen to their ends first.
    pub(super) depth: u16,
}

#[derive(Clone, Copy, Default)]
struct Known {
    /// 0 if no win is known.
    wins_in: u16,
    held_for: u16,
    /// The plies and one more than the depth of the last search that left it open.
    open: (u16, u16),
}

pub(super) struct Prover {
    table: Table<Known>,
    pub(super) breaker: Breaker,
    /// The most marks that any line of the search has had on the board.
    pub(super) fullest: usize,
}

impl Prover {
    pub(super) fn new() -> Self {
        Self { table: Table::new(), breaker: Breaker::new(), fullest: 0 }
    }

    /// The answer once the mover has marked `cell`, in plies from before that move.
    pub(super) fn after(
        &mut self,
        grid: &mut Grid,
        question: &Question,
        cell: Cell,
        cost: u16,
        meter: &mut Meter,
    ) -> Result<Answer, Stop> {
        let next = Question {
            keys: question.keys.with(grid, cell, question.mover),
            mover: question.mover.other(),
            plies: question.plies - 1,
            depth: question.depth - cost,
            ..*question
        };
        grid.place(cell, question.mover);
        self.fullest = self.fullest.max(grid.played.len());
        let answer = self.ask(grid, &next, meter);
        grid.undo();
        Ok(match answer? {
            Answer::Wins(plies) => Answer::Wins(plies + 1),
            other => other,
        })
    }

    fn ask(
        &mut self,
        grid: &mut Grid,
        question: &Question,
        meter: &mut Meter,
    ) -> Result<Answer, Stop> {
        meter.count(1 + grid.k as u64 / 8)?;
        let &Question { attacker, mover, plies, depth, .. } = question;
        let attacking = mover == attacker;
        let moves_left = usize::from(plies + u16::from(attacking)) / 2;
        let too_slow = grid.least_lacking(attacker).is_none_or(|marks| marks > moves_left);
        // The bound of Erdos and Selfridge. The attacker's move can at most double the danger.
        if too_slow || grid.danger(attacker) < if attacking { 0.5 } else { 1.0 } {
            return Ok(Answer::Held);
        }
        match grid.duty(mover) {
            Duty::Win(_) => return Ok(if attacking { Answer::Wins(1) } else { Answer::Held }),
            Duty::Lose(_) => return Ok(if attacking { Answer::Held } else { Answer::Wins(2) }),
            Duty::Block(cell) => return self.after(grid, question, cell, 0, meter),
            Duty::Free if grid.forks(mover).next().is_some() => {
                return Ok(if attacking { Answer::Wins(3) } else { Answer::Held });
            }
            Duty::Free => {}
        }
        let key =
            question.keys.canonical() ^ scramble(u64::MAX - 2 * attacker as u64 - mover as u64);
        let mut known = self.table.get(key).unwrap_or_default();
        let answer = match known {
            Known { wins_in, .. } if (1..=plies).contains(&wins_in) => {
                return Ok(Answer::Wins(wins_in));
            }
            Known { held_for, .. } if held_for >= plies => return Ok(Answer::Held),
            Known { open, .. } if open.0 == plies && open.1 > depth => return Ok(Answer::Open),
            _ if attacking && depth == 0 => return Ok(Answer::Open),
            _ if attacking && self.is_spoilt(grid, question, meter) => Answer::Held,
            _ if attacking => self.attack(grid, question, meter)?,
            _ => self.defend(grid, question, meter)?,
        };
        match answer {
            Answer::Wins(plies) => known.wins_in = plies,
            Answer::Held => known.held_for = plies,
            Answer::Open => known.open = (plies, depth + 1),
        }
        self.table.put(key, known);
        Ok(answer)
    }

    /// Whether a short search of the attacker's lines alone shows that it can never finish one.
    fn is_spoilt(&mut self, grid: &Grid, question: &Question, meter: &mut Meter) -> bool {
        let allowance = 16 << (question.depth / 2).min(30);
        let gaps = Gaps::of(grid, question.attacker);
        gaps.is_some_and(|gaps| {
            meter.within(allowance, |meter| self.breaker.holds(gaps, true, meter).unwrap_or(false))
        })
    }

    fn moves(grid: &Grid, question: &Question, meter: &mut Meter) -> Result<Vec<Cell>, Stop> {
        meter.count(grid.free() as u64 / 12)?;
        Ok(worthwhile(grid, question.mover, question.attacker))
    }

    fn attack(
        &mut self,
        grid: &mut Grid,
        question: &Question,
        meter: &mut Meter,
    ) -> Result<Answer, Stop> {
        let mut answer = Answer::Held;
        for (rank, cell) in (1_u32..).zip(Self::moves(grid, question, meter)?) {
            let forcing = grid.tally(cell, question.attacker).lacking(2) > 0;
            let cost = if forcing { 1 } else { 1 + rank.ilog2() as u16 };
            match if cost > question.depth {
                Answer::Open
            } else {
                self.after(grid, question, cell, cost, meter)?
            } {
                Answer::Held => {}
                Answer::Open => answer = Answer::Open,
                wins => return Ok(wins),
            }
        }
        Ok(answer)
    }

    fn defend(
        &mut self,
        grid: &mut Grid,
        question: &Question,
        meter: &mut Meter,
    ) -> Result<Answer, Stop> {
        // The moves that were left out lose to a fork, in four plies, or are no better than one here.
        if question.plies < 4 && grid.forks(question.attacker).next().is_some() {
            return Ok(Answer::Held);
        }
        let mut longest = 4;
        for cell in Self::moves(grid, question, meter)? {
            match self.after(grid, question, cell, 0, meter)? {
                Answer::Wins(plies) => longest = longest.max(plies),
                other => return Ok(other),
            }
        }
        Ok(Answer::Wins(longest))
    }
}
