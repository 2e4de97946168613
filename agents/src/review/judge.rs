//! What a judge of moves is, and how one is taken through a record.

use std::collections::HashMap;
use std::fmt;
use std::hash::Hash;
use std::sync::Arc;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use turnstone_games::ParamMap;
use turnstone_games::program::Purpose;
use turnstone_protocol::{Games, Record, RecordError, Step};
use turnstone_sdk::{Budget, Game, Seat};

/// A move that gives up this much of the chance of winning is a mistake.
const MISTAKE_LOSS: f64 = 0.1;

/// Weighs one move beside the best one. It gives `None` for a position that it cannot judge.
pub type Judge<G> = fn(&PlayedMove<'_, G>) -> Option<Verdict<<G as Game>::Move>>;

/// A move that is to be judged.
#[non_exhaustive]
pub struct PlayedMove<'a, G: Game> {
    /// The match's setup.
    pub setup: &'a G::Setup,
    /// The position before the move. A fair judge looks only at the mover's view of it.
    pub game: &'a G,
    /// The mover.
    pub seat: Seat,
    /// The move.
    pub choice: G::Move,
    /// Whether the verdict should value every legal move, though that takes longer.
    pub wants_every_value: bool,
    budget: &'a dyn Fn() -> Budget,
}

impl<G: Game> PlayedMove<'_, G> {
    /// A new budget, for one search.
    pub fn budget(&self) -> Budget {
        (self.budget)()
    }
}

/// What a judge made of a move. Each chance is the mover's expected share of the win, from 0 to 1.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Verdict<M> {
    /// The chance after the move that was played; `None` if it is known only to be a mistake.
    pub chance: Option<f64>,
    /// The best move found.
    pub best: M,
    /// The chance after the best move.
    pub best_chance: f64,
    /// Whether `best_chance` is exact.
    pub proven: bool,
    /// The chance after each move that was weighed.
    pub values: Vec<(M, f64)>,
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
    #[serde(rename = "slip")]
    pub is_mistake: bool,
    /// The move, as the protocol has it.
    pub played_move: Value,
    /// The best move, likewise.
    pub best_move: Value,
    /// Every legal move, best first, if those were asked for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<MoveValue>,
    /// For a mistake in a game whose rules are a program: the snapshot that the best move would have
    /// given, and the place among the record's `snapshots` of the one that it would replace.
    #[serde(skip)]
    pub best_snapshot: Option<(usize, Value)>,
}

/// What one legal move is worth.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct MoveValue {
    /// The move, as the protocol has it.
    #[serde(rename = "move")]
    pub choice: Value,
    /// The seat's expected share of the win after it; `None` if it was not weighed.
    pub chance: Option<f64>,
}

impl<M: fmt::Display + Copy> Verdict<M> {
    /// A verdict that proves nothing.
    pub fn estimated(chance: f64, best: M, best_chance: f64) -> Self {
        Self { chance: Some(chance), best, best_chance, proven: false, values: Vec::new() }
    }
}

impl<M: fmt::Display + Copy + Eq + Hash + Serialize> Verdict<M> {
    /// `listed` are the moves whose values the remark gives.
    fn remark(self, step: usize, number: usize, played: M, listed: Vec<M>) -> Remark {
        let Self { chance, proven, .. } = self;
        let (best, best_chance) = match chance {
            Some(chance) if chance >= self.best_chance => (played, chance),
            _ => (self.best, self.best_chance),
        };
        let is_mistake = chance.is_none_or(|chance| best_chance - chance >= MISTAKE_LOSS);
        let mut known: HashMap<M, f64> = self.values.into_iter().collect();
        known.extend(chance.map(|chance| (played, chance)));
        known.insert(best, best_chance);
        // The best move had the longest search, so no glance at another may rank above it.
        let chance_of = |choice| known.get(&choice).map(|chance| chance.min(best_chance));
        let value = |choice| MoveValue { choice: json!(choice), chance: chance_of(choice) };
        let mut values: Vec<MoveValue> = listed.into_iter().map(value).collect();
        values.sort_by(|a, b| b.chance.unwrap_or(-1.0).total_cmp(&a.chance.unwrap_or(-1.0)));
        Remark {
            step,
            number,
            played: played.to_string(),
            chance,
            best: best.to_string(),
            best_chance,
            proven,
            is_mistake,
            played_move: json!(played),
            best_move: json!(best),
            values,
            best_snapshot: None,
        }
    }
}

/// How much work a review may do.
#[derive(Clone, Copy)]
pub(super) struct Effort<'a> {
    /// Gives the budget of each search.
    pub(super) budget: &'a dyn Fn() -> Budget,
    pub(super) wants_every_value: bool,
}

type RemarksFn = dyn Fn(&Record, Seat, Effort<'_>) -> Option<Vec<Remark>> + Send + Sync;

/// A judge with its game's type erased.
#[derive(Clone)]
pub(super) struct DynJudge {
    pub(super) game: &'static str,
    /// How many searches it makes for one move.
    pub(super) searches: u32,
    /// Judges each of a seat's moves in a record that has been verified.
    pub(super) remarks: Arc<RemarksFn>,
}

impl DynJudge {
    pub(super) fn new<G: Game>(judge: Judge<G>, searches: u32) -> Self {
        Self {
            game: G::NAME,
            searches,
            remarks: Arc::new(move |record, seat, effort| remarks(record, seat, judge, effort)),
        }
    }
}

impl fmt::Debug for DynJudge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the judge of {}", self.game)
    }
}

fn remarks<G: Game>(
    record: &Record,
    own: Seat,
    judge: Judge<G>,
    effort: Effort<'_>,
) -> Option<Vec<Remark>> {
    let mut remarks = Vec::new();
    each_chosen_move(record, effort, |step, number, played: &PlayedMove<'_, G>| {
        if played.seat == own
            && let Some(verdict) = judge(played)
        {
            let listed = if effort.wants_every_value { played.game.legal(own) } else { Vec::new() };
            remarks.push(verdict.remark(step, number, played.choice, listed));
        }
    })?;
    Some(remarks)
}

/// The remarks in a game whose rules are a program, which values every move as that seat's opponent would.
pub(super) fn remarks_of_program(
    games: &Games,
    record: &Record,
    own: Seat,
    effort: Effort<'_>,
) -> Result<Vec<Remark>, RecordError> {
    let (_, program) = record.program(games)?;
    if !program.can_search() {
        return Err(RecordError::NoReview);
    }
    let (mut turns, mut told) = (Vec::new(), 0);
    record.for_each_turn(games, |turn| {
        let Step::Move { choice, think_ms: Some(_), .. } = turn.step else { return };
        if turn.seat == own {
            let sent = turn.sent_lines();
            let parsed = |line: &str| serde_json::from_str::<Value>(line).unwrap_or_default();
            let events: Vec<Value> = sent.events[told..].iter().map(|line| parsed(line)).collect();
            told = sent.events.len();
            let request = json!({"ask": "values", "seat": own, "events": events, "turn": parsed(&sent.turn), "seed": 0});
            turns.push((turn.index(), turn.number, choice.clone(), turn.game.legal(own), request));
        }
    })?;
    let params = ParamMap::deserialize(&record.setup["params"]).unwrap_or_default();
    let (mut session, _) = program.begin(&params, Purpose::Search)?;
    let mut remarks = Vec::new();
    for (step, number, played, legal, request) in turns {
        let budget = (effort.budget)();
        let time = budget.deadline().map(|end| end - Instant::now());
        let answer = session.search(request, budget.nodes_left(), time)?;
        let found = Vec::<(f64, bool)>::deserialize(&answer["values"]).unwrap_or_default();
        let weighed = || legal.iter().zip(found.iter().copied());
        let best = weighed().max_by(|(_, one), (_, other)| one.0.total_cmp(&other.0));
        let Some((best, (best_chance, proven))) = best else { continue };
        let values: Vec<_> = weighed().map(|(choice, (chance, _))| (choice, chance)).collect();
        let chance =
            values.iter().find(|(choice, _)| **choice == played).map(|&(_, chance)| chance);
        let listed = legal.iter().filter(|_| effort.wants_every_value).collect();
        remarks.push(
            Verdict { chance, best, best_chance, proven, values }
                .remark(step, number, &played, listed),
        );
    }
    Ok(remarks)
}

/// Has the record's program find the position that the best move leads to, for each mistake.
pub(super) fn add_best_snapshots(
    games: &Games,
    record: &Record,
    remarks: &mut [Remark],
) -> Option<()> {
    let params = ParamMap::deserialize(&record.setup["params"]).ok()?;
    let (mut session, _) = record.program(games).ok()?.1.begin(&params, Purpose::Referee).ok()?;
    let choices = record.steps.iter().enumerate().filter_map(|(number, step)| match step {
        Step::Move { choice, .. } | Step::Chance { outcome: choice, .. } => Some((number, choice)),
        _ => None,
    });
    let mut mistakes = remarks.iter_mut().filter(|remark| remark.is_mistake).peekable();
    for (place, (step, choice)) in choices.enumerate() {
        let legal = record.snapshots.get(place)?["legal"].as_array()?;
        if let Some(mistake) = mistakes.next_if(|mistake| mistake.step == step) {
            let best = legal.iter().position(|one| *one == mistake.best_move)?;
            mistake.best_snapshot = Some((place + 1, session.peek(best).ok()?));
        }
        mistakes.peek()?;
        session.apply(legal.iter().position(|one| one == choice)?).ok()?;
    }
    Some(())
}

/// Shows `visit` each move that a seat chose, with its place among the steps, from 0, and its number among the moves, from 1.
pub(super) fn each_chosen_move<G: Game>(
    record: &Record,
    Effort { budget, wants_every_value }: Effort<'_>,
    mut visit: impl FnMut(usize, usize, &PlayedMove<'_, G>),
) -> Option<()> {
    let setup = G::Setup::deserialize(&record.setup).ok()?;
    let mut game = G::new(&setup).ok()?;
    let mut number = 0;
    for (index, step) in record.steps.iter().enumerate() {
        match step {
            Step::Chance { outcome, .. } => {
                game.resolve(G::Chance::deserialize(outcome).ok()?).ok()?;
            }
            Step::Faults { faults, .. } => {
                game.forfeit(&faults.iter().map(|penalty| penalty.seat).collect::<Vec<_>>());
            }
            &Step::Move { seat, ref choice, think_ms, .. } => {
                let choice = G::Move::deserialize(choice).ok()?;
                number += 1;
                // A move of a random opening has no `think_ms`, and was nobody's choice.
                if think_ms.is_some() {
                    let played = PlayedMove {
                        setup: &setup,
                        game: &game,
                        seat,
                        choice,
                        wants_every_value,
                        budget,
                    };
                    visit(index, number, &played);
                }
                game.apply(seat, choice);
            }
            _ => {}
        }
    }
    Some(())
}
