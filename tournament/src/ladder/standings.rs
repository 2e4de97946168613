//! A ladder's table: each entrant's version in play, best first.

use serde::{Deserialize, Serialize};

use super::ratings::LadderRatings;
use crate::{Player, Rating, TournamentState};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LadderRow {
    #[serde(skip)]
    pub entrant: usize,
    /// Among the students that have a rating. Those who are level share one.
    pub rank: Option<usize>,
    /// Its alias, unless the row is for the staff.
    pub name: String,
    /// The number of the version that is rated; 0 for a built-in agent.
    pub version: usize,
    /// By that version.
    pub played: usize,
    pub rating: Option<Rating>,
    /// Whether it is a built-in agent whose rating is fixed.
    pub is_mark: bool,
    /// Whether it has yet to play all its games.
    pub is_provisional: bool,
}

impl TournamentState {
    pub fn ladder_rows(&self, ratings: &LadderRatings) -> Vec<LadderRow> {
        let marks = self.marks();
        let are_marks_provisional = self.calibration_matches_due(&marks) > 0;
        let row = |entrant: usize| {
            let player = self.shown_player(self.ladder_player(entrant)?);
            let is_mark = marks.contains(&player);
            let played = self.ladder.matches_of(player).len();
            let has_games_left =
                if is_mark { are_marks_provisional } else { played < self.rules.phases[0].games() };
            Some(LadderRow {
                entrant,
                rank: None,
                name: self.entrants[entrant].alias.clone(),
                version: player.version,
                played,
                rating: ratings.rating(player),
                is_mark,
                is_provisional: has_games_left && !self.are_uploads_closed,
            })
        };
        let mut rows: Vec<LadderRow> = (0..self.entrants.len()).filter_map(row).collect();
        let points = |row: &LadderRow| row.rating.map_or(f64::MIN, |one| one.rating);
        // Then by alias, or the order would give away the names behind them.
        rows.sort_by(|one, other| {
            points(other).total_cmp(&points(one)).then(one.name.cmp(&other.name))
        });

        let is_ranked =
            |row: &LadderRow| row.rating.is_some() && self.entrants[row.entrant].bot().is_none();
        let best_first: Vec<f64> = rows.iter().filter(|row| is_ranked(row)).map(points).collect();
        for row in rows.iter_mut().filter(|row| is_ranked(row)) {
            row.rank = Some(1 + best_first.partition_point(|&other| other > points(row)));
        }
        rows
    }

    /// Once the ladder has closed, a version that came too late to play gives way to the last that did.
    fn shown_player(&self, in_play: Player) -> Player {
        let has_played = |player: &Player| self.ladder.matches_of(*player).len() > 0;
        let newest_first = (1..=in_play.version).rev().map(|version| Player { version, ..in_play });
        newest_first.filter(|_| self.are_uploads_closed).find(has_played).unwrap_or(in_play)
    }
}
