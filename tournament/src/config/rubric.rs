//! The rubric of a tournament's file: its `[[grade]]` tables, and the keys that go with them.

use serde::{Deserialize, Serialize};
use turnstone_games::ParamError;
use turnstone_protocol::names;

use crate::errors::{LatePenaltyError, RubricTooLarge};
use crate::{Due, Lateness};

const MOST_POINTS: f64 = 100_000.0;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rubric {
    /// The grade book's column to fill.
    pub column: Option<String>,
    /// That column's maximum, if it is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub out_of: Option<f64>,
    /// How many points a total may be over that maximum.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub extra_credit: Option<f64>,
    pub late_percent: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub due: Option<Due>,
    pub lines: Vec<GradeLine>,
}

/// One `[[grade]]`. It has either a `mean` or a `rank`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GradeLine {
    pub name: String,
    /// From 1. It may be left out if there is only one.
    pub(crate) phase: Option<usize>,
    pub points: f64,
    pub(crate) mean: Option<MeanGoal>,
    pub(crate) rank: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "`mean` must be a number such as 0.7, or two such as [0.5, 0.9]")]
pub(crate) enum MeanGoal {
    /// All the points at this mean or above, and none below.
    Threshold(f64),
    /// No points at the first mean, all at the second, and a straight line between.
    Slope([f64; 2]),
}

/// A total that the staff have set.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Override {
    pub total: f64,
    pub reason: String,
}

/// Grade books keep two decimals.
pub fn rounded(points: f64) -> f64 {
    // Adding 0 turns -0, the sum of nothing, into 0.
    (100.0 * points).round() / 100.0 + 0.0
}

impl MeanGoal {
    /// The part of the points that `mean` earns, from 0 to 1.
    pub(crate) fn credit(self, mean: f64) -> f64 {
        match self {
            Self::Threshold(threshold) => f64::from(mean >= threshold),
            Self::Slope([low, high]) => ((mean - low) / (high - low)).clamp(0.0, 1.0),
        }
    }
}

impl Rubric {
    /// An error comes with the index of its line, if it is in one.
    pub(crate) fn check(&self, phases: usize) -> Result<(), (Option<usize>, ParamError)> {
        if self.late_percent.is_some_and(|percent| !(0.0..=100.0).contains(&percent)) {
            return Err((None, ParamError::new("late_percent", "`late_percent` must be 0 to 100")));
        }
        if self.late_percent.is_some_and(|percent| percent > 0.0 && percent < 1.0) {
            let why = "`late_percent` is a percentage, so a tenth off is 10, and not 0.1";
            return Err((None, ParamError::new("late_percent", why)));
        }
        if self.column.as_ref().is_some_and(|column| column.trim().is_empty()) {
            return Err((None, ParamError::new("grade_column", "`grade_column` cannot be blank")));
        }
        for (key, points) in [("out_of", self.out_of), ("extra_credit", self.extra_credit)] {
            if points.is_some_and(|points| !(0.0..=MOST_POINTS).contains(&points)) {
                let why = format!("`{key}` must be 0 to {MOST_POINTS}");
                return Err((None, ParamError::new(key, why)));
            }
        }
        let mut headings = vec!["name".to_owned(), "total".to_owned()];
        for (index, line) in self.lines.iter().enumerate() {
            line.check(phases).map_err(|error| (Some(index), error))?;
            let heading = names::fold(&line.name);
            if headings.contains(&heading) {
                let why = format!(
                    "the grades have a column {:?} already; choose another name",
                    line.name
                );
                return Err((Some(index), ParamError::new("name", why)));
            }
            headings.push(heading);
        }
        let Some(out_of) = self.out_of else { return Ok(()) };
        self.check_fits(out_of).map_err(|why| (None, ParamError::new("out_of", why.to_string())))
    }

    /// Refuses a rubric that is worth more than a column whose maximum is `out_of`.
    pub fn check_fits(&self, out_of: f64) -> Result<(), RubricTooLarge> {
        let points = self.most_points();
        if points > rounded(out_of + self.extra_credit.unwrap_or(0.0)) {
            return Err(RubricTooLarge { points, out_of, excess: rounded(points - out_of) });
        }
        Ok(())
    }

    /// Refuses a late penalty if submissions that tell `lateness` in this way could not get it.
    pub fn check_late_penalty(&self, lateness: Lateness) -> Result<(), LatePenaltyError> {
        match lateness {
            _ if !self.has_late_penalty() => Ok(()),
            Lateness::Times if self.due.is_none() => Err(LatePenaltyError::NoDue),
            Lateness::Unknown => Err(LatePenaltyError::NoMarksOrTimes),
            Lateness::Marks | Lateness::Times => Ok(()),
        }
    }

    pub fn has_late_penalty(&self) -> bool {
        self.late_percent.is_some_and(|percent| percent > 0.0)
    }

    pub fn most_points(&self) -> f64 {
        rounded(self.lines.iter().map(|line| line.points).sum())
    }

    /// The highest total that the staff may set.
    pub fn highest_total(&self) -> f64 {
        if self.lines.is_empty() {
            return MOST_POINTS;
        }
        let without_extra = self.out_of.unwrap_or(self.most_points());
        rounded(without_extra + self.extra_credit.unwrap_or(0.0))
    }

    pub(crate) fn has_mean_line(&self, phase: usize) -> bool {
        self.lines.iter().any(|line| line.phase_index() == phase && line.mean.is_some())
    }

    /// The thresholds that its lines set on the mean in one phase.
    pub(crate) fn thresholds(&self, phase: usize) -> Vec<f64> {
        let of_phase = self.lines.iter().filter(|line| line.phase_index() == phase);
        of_phase.filter_map(GradeLine::threshold).collect()
    }
}

impl GradeLine {
    fn check(&self, phases: usize) -> Result<(), ParamError> {
        let refuse = |key, why: &str| Err(ParamError::new(key, why));
        names::check(&self.name).map_err(|why| ParamError::new("name", why.to_string()))?;
        if !self.phase.map_or(phases == 1, |phase| (1..=phases).contains(&phase)) {
            return refuse("phase", &format!("a [[grade]] needs a `phase` from 1 to {phases}"));
        }
        if !(0.0..=MOST_POINTS).contains(&self.points) {
            return refuse("points", &format!("`points` must be 0 to {MOST_POINTS}"));
        }
        let is_share = |mean: f64| (0.0..=1.0).contains(&mean);
        let out_of_range = "`mean` is a share of the win, from 0 to 1, so 70% is 0.7";
        match (self.mean, self.rank) {
            (None, None) | (Some(_), Some(_)) => {
                refuse("rank", "a [[grade]] needs either `mean` or `rank`")
            }
            (_, Some(0)) => refuse("rank", "`rank` must be 1 or more"),
            (Some(MeanGoal::Threshold(mean)), _) if !is_share(mean) => refuse("mean", out_of_range),
            (Some(MeanGoal::Slope(ends)), _) if !ends.into_iter().all(is_share) => {
                refuse("mean", out_of_range)
            }
            (Some(MeanGoal::Slope([low, high])), _) if low >= high => {
                refuse("mean", "the first number of `mean` must be below the second")
            }
            _ => Ok(()),
        }
    }

    /// Its phase, from 0.
    pub fn phase_index(&self) -> usize {
        self.phase.unwrap_or(1).saturating_sub(1)
    }

    pub(crate) fn threshold(&self) -> Option<f64> {
        match self.mean? {
            MeanGoal::Threshold(threshold) => Some(threshold),
            MeanGoal::Slope(_) => None,
        }
    }

    /// What earns its points, in words.
    pub fn goal(&self) -> String {
        match (self.mean, self.rank) {
            (Some(MeanGoal::Threshold(mean)), _) => format!("a mean of {} or more", percent(mean)),
            (Some(MeanGoal::Slope([low, high])), _) => format!(
                "a mean of {}, with part of the points from {} up",
                percent(high),
                percent(low)
            ),
            (None, rank) => format!("a place in the top {}", rank.unwrap_or(0)),
        }
    }
}

/// A share as a percentage, with at most two decimals.
pub(crate) fn percent(share: f64) -> String {
    format!("{}%", (10_000.0 * share).round() / 100.0)
}
