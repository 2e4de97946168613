//! Reviews one seat's moves in a recorded match, and estimates every seat's chance of winning after each move.
//!
//! Each game has a *judge*, which rates the moves. A judge knows only what the seat knew at the time.

mod judge;
mod judges;

use std::fmt;
use std::time::Duration;

use serde::Serialize;
use turnstone_protocol::{Games, Record, RecordError, Step, counted, printable};
use turnstone_sdk::tsuro::Tsuro;
use turnstone_sdk::{Budget, Game, Seat};

use crate::tsuro::forecast_tsuro;
use judge::{Effort, add_best_snapshots, each_chosen_move, remarks_of_program};
pub use judge::{Judge, MoveValue, PlayedMove, Remark, Verdict};
pub(crate) use judges::Judges;

/// What the reviewer made of a seat's moves. As JSON, this is what `turnstone review --json` prints for a seat.
#[derive(Clone, Debug, Serialize)]
pub struct Review {
    /// Whose moves they are.
    pub seat: Seat,
    /// Who sat there.
    pub name: String,
    /// In the order of play. A position that is too large to judge is left out.
    pub moves: Vec<Remark>,
}

impl Review {
    pub(crate) fn timed(
        games: &Games,
        judges: &Judges,
        record: &Record,
        seat: Seat,
        [think, in_all]: [Duration; 2],
        wants_every_value: bool,
    ) -> Result<Self, RecordError> {
        let is_own =
            |step: &&Step| matches!(step, Step::Move { seat: mover, .. } if *mover == seat);
        let moves = record.steps.iter().filter(is_own).count();
        let searches = judges.get(&record.game).map_or(1, |judge| judge.searches);
        let each_search = think.min(in_all / moves.max(1) as u32) / searches;
        Self::new(
            games,
            judges,
            record,
            seat,
            Effort { budget: &|| Budget::time(each_search), wants_every_value },
        )
    }

    fn new(
        games: &Games,
        judges: &Judges,
        record: &Record,
        seat: Seat,
        effort: Effort<'_>,
    ) -> Result<Self, RecordError> {
        record.verify(games)?;
        let Some(name) = record.players.get(seat.index()).cloned() else {
            let seats = counted(record.players.len(), "seat");
            let why = format!("there is no seat {seat}; the match has {seats}, numbered from 0");
            return Err(RecordError::Untrue(why));
        };
        if record.rules_hash().is_some() {
            let mut moves = remarks_of_program(games, record, seat, effort)?;
            add_best_snapshots(games, record, &mut moves);
            return Ok(Self { seat, name, moves });
        }
        let moves =
            judges.get(&record.game).and_then(|judge| (judge.remarks)(record, seat, effort));
        Ok(Self { seat, name, moves: moves.unwrap_or_default() })
    }
}

impl fmt::Display for Review {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "seat {} ({}): ", self.seat, printable(&self.name))?;
        if self.moves.is_empty() {
            return write!(f, "no moves to review");
        }
        let mistakes = self.moves.iter().filter(|remark| remark.is_mistake).count();
        write!(f, "{} in {}", counted(mistakes, "mistake"), counted(self.moves.len(), "move"))?;
        let percent = |share: f64| format!("{:3.0}%", 100.0 * share);
        for Remark { number, played, chance, best, best_chance, proven, is_mistake, .. } in
            &self.moves
        {
            write!(
                f,
                "\n{} turn {number:3}  {}  {played}",
                if *is_mistake { '!' } else { ' ' },
                chance.map_or("   ?".to_owned(), percent)
            )?;
            if *is_mistake {
                let how = if *proven { "proven" } else { "estimated" };
                write!(f, "; better: {best}, {} {how}", percent(*best_chance).trim())?;
            }
        }
        Ok(())
    }
}

/// The positions that are searched for a move, and at most for a whole match.
const NODES_FOR_A_MOVE: u64 = 8000;
const NODES_IN_ALL: u64 = 400_000;
/// A program may be of any speed, so its search is held to a time instead.
const TIME_FOR_A_MOVE: Duration = Duration::from_millis(80);
const TIME_IN_ALL: Duration = Duration::from_secs(3);

/// For the moves that could be judged, each one's place among the steps, and each seat's chance after it.
/// Each figure knows only what its mover knew, so none gives away the end. `record` must have been verified.
pub(crate) fn chances(games: &Games, judges: &Judges, record: &Record) -> Vec<(usize, Vec<f64>)> {
    let moves = record.steps.iter().filter(|step| matches!(step, Step::Move { .. })).count();
    let nodes = NODES_FOR_A_MOVE.min(NODES_IN_ALL / moves.max(1) as u64);
    let effort = Effort { budget: &|| Budget::nodes(nodes), wants_every_value: false };
    let found = if record.rules_hash().is_some() {
        let time = TIME_FOR_A_MOVE.min(TIME_IN_ALL / moves.max(1) as u32);
        let effort = Effort { budget: &|| Budget::time(time), ..effort };
        from_reviews(record, |seat| remarks_of_program(games, record, seat, effort).ok())
    } else if record.game == Tsuro::NAME {
        of_tsuro(record, effort)
    } else {
        from_reviews(record, |seat| (judges.get(&record.game)?.remarks)(record, seat, effort))
    };
    found.unwrap_or_default()
}

/// Tsuro's search values a position for every seat at once.
fn of_tsuro(record: &Record, effort: Effort<'_>) -> Option<Vec<(usize, Vec<f64>)>> {
    let mut chances = Vec::new();
    each_chosen_move(record, effort, |step, _, played: &PlayedMove<'_, Tsuro>| {
        let &PlayedMove { setup, game, seat, choice, .. } = played;
        chances
            .push((step, forecast_tsuro(setup, &game.view(seat), seat, choice, &played.budget())));
    })?;
    Some(chances)
}

/// A judge gives only the mover's chance. The others share the rest as they did before.
fn from_reviews(
    record: &Record,
    review: impl Fn(Seat) -> Option<Vec<Remark>>,
) -> Option<Vec<(usize, Vec<f64>)>> {
    /// Keeps a seat that had no chance from being left with none for good.
    const LEAST: f64 = 0.001;
    let seats = record.players.len();
    let mut judged = Vec::new();
    for seat in Seat::all(seats) {
        let remarks = review(seat)?;
        judged.extend(
            remarks.iter().filter_map(|remark| Some((remark.step, seat.index(), remark.chance?))),
        );
    }
    judged.sort_by_key(|&(step, ..)| step);
    let mut before = vec![1.0 / seats as f64; seats];
    let mut chances = Vec::new();
    for (step, mover, chance) in judged {
        let others: f64 =
            (0..seats).filter(|&seat| seat != mover).map(|seat| before[seat] + LEAST).sum();
        let share = |seat: usize| {
            if seat == mover { chance } else { (1.0 - chance) * (before[seat] + LEAST) / others }
        };
        before = (0..seats).map(share).collect();
        chances.push((step, before.clone()));
    }
    Some(chances)
}

/// Reviews of whole matches, on a budget of positions.
#[cfg(test)]
mod tests {
    use super::{Effort, Judges, Review};
    use crate::player;
    use turnstone_protocol::{Games, Step};
    use turnstone_sdk::{Budget, LocalMatch, Record, Seat, Table};

    fn play(game: &str, names: [&str; 2], seed: u64) -> Record {
        let players = names.map(|name| player(name).unwrap());
        LocalMatch::new(Table::new(game)).seed(seed).nodes(20_000).play(&players).unwrap()
    }

    fn review(record: &Record, seat: usize) -> Review {
        let effort = Effort { budget: &|| Budget::nodes(20_000), wants_every_value: false };
        Review::new(&Games::built_in(), &Judges::built_in(), record, Seat::new(seat), effort)
            .unwrap()
    }

    #[test]
    fn in_a_drawn_game_the_loser_made_one_mistake_and_the_perfect_player_none() {
        let records = (0..).map(|seed| play("ttt", ["alphabeta", "random"], seed));
        for record in records.filter(|record| record.winners == [Seat::new(0)]).take(5) {
            assert!(review(&record, 0).moves.iter().all(|remark| !remark.is_mistake));
            let mistakes: Vec<_> =
                review(&record, 1).moves.into_iter().filter(|remark| remark.is_mistake).collect();
            let [mistake] = &mistakes[..] else { panic!("{mistakes:?}") };
            assert_eq!(
                (mistake.chance, mistake.best_chance, mistake.proven),
                (Some(0.0), 0.5, true)
            );
        }
    }

    #[test]
    fn a_tsuro_review_judges_every_move_and_marks_a_needless_fall() {
        let judged = |seed| {
            let record = play("tsuro", ["random", "safe"], seed);
            let made = record.steps.iter().filter(|step| matches!(step, Step::Move { .. })).count();
            let review = review(&record, 0);
            let numbers: Vec<usize> = review.moves.iter().map(|remark| remark.number).collect();
            assert_eq!(numbers, Vec::from_iter((1..=made).step_by(2)));
            review
        };
        let reviews: Vec<Review> = (0..6).map(judged).collect();
        let mut last_moves = reviews.iter().map(|review| review.moves.last().unwrap());
        assert!(
            last_moves.any(|last| last.is_mistake
                && last.chance == Some(0.0)
                && last.best != last.played)
        );
    }

    #[test]
    fn a_review_uses_only_what_the_seat_knew() {
        let record = play("tsuro", ["safe", "safe"], 1);
        // The same match up to its first move, but that seat 1 is dealt another tile, and then forfeits.
        let variant = |spare: usize| {
            let mut json = serde_json::to_value(&record).unwrap();
            let mut steps = json["steps"].as_array().unwrap()[..8].to_vec();
            let mut unused =
                (0..35).filter(|tile| steps.iter().all(|step| step["outcome"] != *tile));
            steps[1]["outcome"] = unused.nth(spare).unwrap().into();
            steps.push(serde_json::json!({"kind": "faults", "faults": [{"seat": 1, "fault": "left", "detail": ""}]}));
            (json["steps"], json["winners"]) = (steps.into(), [0].into());
            json["results"] = serde_json::json!([
                {"seat": 0, "name": "safe", "rank": 1, "score": 1.0, "fault": null},
                {"seat": 1, "name": "safe", "rank": 2, "score": 0.0, "fault": "left", "detail": ""},
            ]);
            review(&Record::parse(&json.to_string()).unwrap(), 0).moves[0].best_chance
        };
        assert_eq!(variant(0), variant(9));
    }
}
