//! The rubric of a tournament's file: its `[[grade]]` tables, and the keys that go with them.
//!
//! A new kind of line takes three files at most:
//!
//! 1. Here, its key in [`GradeLine`], and a variant of [`Kind`] with its check and its words.
//! 2. In `grading/lines.rs`, the points that it gives, and its result in words.
//! 3. In `results/estimate.rs`, anything new that it needs to have counted in the matches.
//!
//! Feedback, grade sheets, `turnstone grade` and the console take all that they show from those.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use turnstone_games::ParamError;
use turnstone_protocol::names;

use crate::errors::{ActionError, RubricTooLarge, refuse};
use crate::toml_file::wrong_key;
use crate::{Due, LatePenalty, Lateness, PhaseId};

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
    pub late_percent_per_day: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub due: Option<Due>,
    pub lines: Vec<GradeLine>,
}

/// One `[[grade]]`. Besides its name, phase and points, it has the one key that gives its `Kind`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GradeLine {
    /// The line's name, which is also the heading of its column in `grades.csv`.
    ///
    /// Default: none; the key is required
    pub name: String,
    /// The number of the phase whose matches decide the line, counted from 1. A `manual` line has
    /// no phase.
    ///
    /// Default: 1 if there is only one phase; otherwise the key is required
    phase: Option<usize>,
    /// How many points the line is worth.
    ///
    /// Default: none; the key is required
    pub points: f64,
    /// Grades the student's mean score, where a win is 1 and a loss is 0. `mean = 0.7` is a
    /// threshold: a mean of 0.7 or more gets all the points, and a lower one gets none.
    /// `mean = [0.5, 0.9]` is a slope: the points rise evenly from none at 0.5 to all at 0.9.
    ///
    /// Default: none
    #[schemars(with = "Value", title = "number, or list of two")]
    mean: Option<Mean>,
    /// Gives all the points to this many of the best students, and to anyone who ties with the last
    /// of them. Baselines, and students who never played, take no place.
    ///
    /// Default: none
    rank: Option<usize>,
    /// Whether the staff
    /// [enter the line's scores by hand](../instructors/reference/grading.md#manual-scores), as for
    /// a report.
    ///
    /// Default: `false`
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    manual: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "`mean` must be a number such as 0.7, or two such as [0.5, 0.9]")]
enum Mean {
    One(f64),
    Two([f64; 2]),
}

/// What a line gives its points for.
#[derive(Clone, Copy)]
pub(crate) enum Kind {
    /// All the points at this mean or above, and none below.
    Threshold(f64),
    /// No points at the first mean, all at the second, and a straight line between.
    Slope(f64, f64),
    /// All the points down to this place.
    Rank(usize),
    /// The points that a member of the staff gives.
    Manual,
}

/// A total that the staff have set.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Override {
    pub total: f64,
    pub reason: String,
}

/// The points that the staff have given on one line of the rubric.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ManualScore {
    pub points: f64,
    /// What the line was worth when the manual score was entered.
    pub out_of: f64,
    /// For the student's feedback.
    pub comment: String,
}

/// Grade books keep two decimals.
pub fn rounded(points: f64) -> f64 {
    // Adding 0 turns -0, the sum of nothing, into 0.
    (100.0 * points).round() / 100.0 + 0.0
}

impl Rubric {
    /// An error comes with the index of its line, if it is in one.
    pub(crate) fn check(&self, phases: usize) -> Result<(), (Option<usize>, ParamError)> {
        self.check_top_level().map_err(|error| (None, error))?;
        let mut headings = vec!["name".to_owned(), "total".to_owned()];
        for (index, line) in self.lines.iter().enumerate() {
            line.check(phases).map_err(|error| (Some(index), error))?;
            let heading = names::fold(&line.name);
            if headings.contains(&heading) {
                let name = &line.name;
                let why = format!("the grades have a column {name:?} already; choose another name");
                return Err((Some(index), ParamError::new("name", why)));
            }
            headings.push(heading);
        }
        let Some(out_of) = self.out_of else { return Ok(()) };
        self.check_fits(out_of).map_err(|why| (None, ParamError::new("out_of", why.to_string())))
    }

    fn check_top_level(&self) -> Result<(), ParamError> {
        check_percent("late_percent", self.late_percent.unwrap_or(0.0))?;
        check_percent("late_percent_per_day", self.late_percent_per_day.unwrap_or(0.0))?;
        if self.late_percent.is_some() && self.late_percent_per_day.is_some() {
            let why = "give `late_percent` or `late_percent_per_day`, and not both";
            return wrong_key("late_percent_per_day", why);
        }
        if self.column.as_ref().is_some_and(|column| column.trim().is_empty()) {
            return wrong_key("grade_column", "`grade_column` cannot be blank");
        }
        check_points("out_of", self.out_of.unwrap_or(0.0))?;
        check_points("extra_credit", self.extra_credit.unwrap_or(0.0))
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
    pub fn check_late_penalty(&self, lateness: Lateness) -> Result<(), ActionError> {
        let key = self.late_key();
        match lateness {
            _ if !self.has_late_penalty() => Ok(()),
            Lateness::Times if self.due.is_none() => refuse!(
                "`{key}` needs `due`, because these submissions have times and no late flags; \
                 add a line such as `due = 2027-03-01T23:59:00-06:00` beside it"
            ),
            Lateness::Flags if self.counts_late_days() => refuse!(
                "`{key}` needs the time of each submission, and this download only says who was \
                 late; use `late_percent`, or remove the key and let the grade book count the \
                 days"
            ),
            Lateness::Unknown => refuse!(
                "`{key}` needs to know who was late, and these submissions have no late flags or \
                 times; remove the key, and apply the penalty in the grade book or with \
                 `tournament override`"
            ),
            Lateness::Flags | Lateness::Times => Ok(()),
        }
    }

    pub fn has_late_penalty(&self) -> bool {
        self.late_penalty(1).is_some()
    }

    pub(crate) fn counts_late_days(&self) -> bool {
        self.late_percent_per_day.is_some_and(|percent| percent > 0.0)
    }

    /// The key that sets the late penalty, for messages.
    pub fn late_key(&self) -> &'static str {
        if self.counts_late_days() { "late_percent_per_day" } else { "late_percent" }
    }

    /// What a submission loses that is this many days late, if it loses anything.
    pub fn late_penalty(&self, days: u64) -> Option<LatePenalty> {
        let per_day = self.late_percent_per_day.map(|percent| rounded(percent * days as f64));
        let percent = per_day.or(self.late_percent)?.min(100.0);
        (days > 0 && percent > 0.0).then_some(LatePenalty { days: per_day.map(|_| days), percent })
    }

    /// The late penalty as a sentence for students, if there is one.
    pub fn late_rule(&self) -> Option<String> {
        let LatePenalty { days, percent } = self.late_penalty(1)?;
        let each = if days.is_some() { " for each day, or part of a day" } else { "" };
        Some(format!("A late submission loses {percent}% of its total{each}."))
    }

    /// The place of the line with this name.
    pub(crate) fn place_of(&self, name: &str) -> Option<usize> {
        let wanted = names::fold(name);
        self.lines.iter().position(|line| names::fold(&line.name) == wanted)
    }

    /// The old and the new name of each line that `new` renames. Such a line has kept its place, in a rubric of the same length.
    pub(crate) fn renames_in<'a>(&'a self, new: &'a Self) -> Vec<(&'a str, &'a str)> {
        let is_renamed = |(before, after): &(&GradeLine, &GradeLine)| {
            self.lines.len() == new.lines.len()
                && before.manual == after.manual
                && new.place_of(&before.name).is_none()
                && self.place_of(&after.name).is_none()
        };
        let renamed = self.lines.iter().zip(&new.lines).filter(is_renamed);
        renamed.map(|(before, after)| (before.name.as_str(), after.name.as_str())).collect()
    }

    pub fn manual_lines(&self) -> impl Iterator<Item = &GradeLine> {
        self.lines.iter().filter(|line| line.is_manual())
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

    pub(crate) fn kinds_in(&self, phase: PhaseId) -> impl Iterator<Item = Kind> {
        self.lines.iter().filter(move |line| line.phase() == Some(phase)).map(GradeLine::kind)
    }

    /// The thresholds that its lines set on the mean in one phase.
    pub(crate) fn thresholds(&self, phase: PhaseId) -> Vec<f64> {
        let threshold = |kind| if let Kind::Threshold(mean) = kind { Some(mean) } else { None };
        self.kinds_in(phase).filter_map(threshold).collect()
    }
}

fn check_percent(key: &'static str, percent: f64) -> Result<(), ParamError> {
    if !(0.0..=100.0).contains(&percent) {
        return wrong_key(key, format!("`{key}` must be 0 to 100"));
    }
    if percent > 0.0 && percent < 1.0 {
        return wrong_key(
            key,
            format!("`{key}` is a percentage, so write 10 for a 10% penalty, and not 0.1"),
        );
    }
    Ok(())
}

fn check_points(key: &'static str, points: f64) -> Result<(), ParamError> {
    if !(0.0..=MOST_POINTS).contains(&points) {
        return wrong_key(key, format!("`{key}` must be 0 to {MOST_POINTS}"));
    }
    Ok(())
}

impl GradeLine {
    fn check(&self, phases: usize) -> Result<(), ParamError> {
        names::check(&self.name).or_else(|why| wrong_key("name", why))?;
        if self.manual && (self.phase.is_some() || self.given_kinds().len() > 1) {
            return wrong_key(
                "manual",
                "a manual line has only a `name` and `points`, since no match decides it",
            );
        }
        if !self.manual && !self.phase.map_or(phases == 1, |phase| (1..=phases).contains(&phase)) {
            return wrong_key("phase", format!("a [[grade]] needs a `phase` from 1 to {phases}"));
        }
        check_points("points", self.points)?;
        match self.given_kinds()[..] {
            [kind] => kind.check(),
            _ => wrong_key(
                "rank",
                "a [[grade]] needs either `mean` or `rank`, or else `manual = true`",
            ),
        }
    }

    /// A kind for each key that the line has. Once it has been checked, there is just one.
    fn given_kinds(&self) -> Vec<Kind> {
        let mean = self.mean.map(|mean| match mean {
            Mean::One(threshold) => Kind::Threshold(threshold),
            Mean::Two([low, high]) => Kind::Slope(low, high),
        });
        [mean, self.rank.map(Kind::Rank), self.manual.then_some(Kind::Manual)]
            .into_iter()
            .flatten()
            .collect()
    }

    pub(crate) fn kind(&self) -> Kind {
        self.given_kinds()[0]
    }

    pub fn is_manual(&self) -> bool {
        self.manual
    }

    /// `None` for a manual line.
    pub fn phase(&self) -> Option<PhaseId> {
        (!self.manual).then(|| PhaseId(self.phase.unwrap_or(1).saturating_sub(1)))
    }

    pub(super) fn in_phase(&self, phase: PhaseId) -> Self {
        Self { phase: Some(phase.number()), ..self.clone() }
    }

    /// What earns its points, in words.
    pub fn goal(&self) -> String {
        match self.kind() {
            Kind::Threshold(mean) => format!("a mean score of {} or more", percent(mean)),
            Kind::Slope(low, high) => {
                let (low, high) = (percent(low), percent(high));
                format!(
                    "a mean score of {high} for full points ({low} or less earns none, and a score in between earns part)"
                )
            }
            Kind::Rank(places) => format!("a place in the top {places}"),
            Kind::Manual => "a manual score from the staff".to_owned(),
        }
    }

    /// The numbers of its goal, for the console's form: each one's label, and its path in the line's JSON.
    pub fn editable_numbers(&self) -> &'static [(&'static str, &'static str)] {
        match self.kind() {
            Kind::Threshold(_) => &[("From a mean of", "mean")],
            Kind::Slope(..) => &[("None at a mean of", "mean/0"), ("All at a mean of", "mean/1")],
            Kind::Rank(_) => &[("Down to place", "rank")],
            Kind::Manual => &[],
        }
    }
}

impl Kind {
    fn check(self) -> Result<(), ParamError> {
        let is_share = |mean: f64| (0.0..=1.0).contains(&mean);
        let not_a_share =
            || wrong_key("mean", "`mean` is a share of the win, from 0 to 1, so 70% is 0.7");
        match self {
            Self::Threshold(mean) if !is_share(mean) => not_a_share(),
            Self::Slope(low, high) if !is_share(low) || !is_share(high) => not_a_share(),
            Self::Slope(low, high) if low >= high => {
                wrong_key("mean", "the first number of `mean` must be below the second")
            }
            Self::Rank(0) => wrong_key("rank", "`rank` must be 1 or more"),
            Self::Threshold(_) | Self::Slope(..) | Self::Rank(_) | Self::Manual => Ok(()),
        }
    }

    /// Whether a student who has really played few of a knockout's matches is held. A place there
    /// stands even if an opponent was away.
    pub(crate) fn needs_real_matches(self) -> bool {
        match self {
            Self::Threshold(_) | Self::Slope(..) => true,
            Self::Rank(_) | Self::Manual => false,
        }
    }

    /// Whether it compares a student with the class. Any other kind goes by the student's own matches,
    /// so `turnstone grade` can settle it for one program alone.
    pub(crate) fn needs_class(self) -> bool {
        match self {
            Self::Threshold(_) | Self::Slope(..) | Self::Manual => false,
            Self::Rank(_) => true,
        }
    }
}

/// A share as a percentage, with at most two decimals.
pub(crate) fn percent(share: f64) -> String {
    format!("{}%", (10_000.0 * share).round() / 100.0)
}
