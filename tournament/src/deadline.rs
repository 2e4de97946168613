//! The moment at which uploads close, and the moment after which a submission is late.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use turnstone_protocol::counted;

const DAY: Duration = Duration::from_hours(24);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Deadline(Timestamp);

#[derive(Debug, thiserror::Error)]
#[error(
    "{0:?} is not a deadline; give a date, a time and its offset from UTC, as in 2027-03-01T23:59:00-06:00"
)]
pub struct DeadlineError(String);

impl Deadline {
    pub(crate) const LONG_AGO: Self = Self(Timestamp::UNIX_EPOCH);

    /// `now_ms` is in milliseconds since 1970. The deadline's own moment is still in time.
    pub fn has_passed(self, now_ms: u64) -> bool {
        now_ms > self.in_ms()
    }

    pub fn in_ms(self) -> u64 {
        self.0.as_millisecond().max(0) as u64
    }
}

impl FromStr for Deadline {
    type Err = DeadlineError;

    fn from_str(text: &str) -> Result<Self, DeadlineError> {
        text.trim().parse().map(Self).map_err(|_| DeadlineError(text.to_owned()))
    }
}

impl fmt::Display for Deadline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Serialize for Deadline {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Deadline {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        time_as_text(deserializer)?.parse().map_err(de::Error::custom)
    }
}

/// Takes one of TOML's own dates, or a string.
fn time_as_text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    Ok(match toml::Value::deserialize(deserializer)? {
        toml::Value::Datetime(time) => time.to_string(),
        toml::Value::String(text) => text,
        other => other.type_str().to_owned(),
    })
}

/// When a submission was made, in milliseconds since 1970.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SubmitTime {
    Utc(u64),
    /// By the course's own clock, from a download that names no time zone.
    Local(u64),
}

impl fmt::Display for SubmitTime {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Utc(ms) | Self::Local(ms)) = *self;
        let time = Timestamp::from_second((ms / 1000) as i64).unwrap_or(Timestamp::MAX);
        match self {
            Self::Utc(_) => time.fmt(f),
            Self::Local(_) => Offset::UTC.to_datetime(time).fmt(f),
        }
    }
}

/// The key `due`. It keeps its offset from UTC, which is taken for that of the course's own clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Due {
    deadline: Deadline,
    offset: Offset,
}

impl Due {
    pub fn deadline(self) -> Deadline {
        self.deadline
    }

    /// An extension that ends earlier changes nothing.
    pub fn extended_to(self, until: Deadline) -> Self {
        Self { deadline: self.deadline.max(until), ..self }
    }

    /// How many days late a submission is, or 0 if it is in time. A day is 24 hours, and part of one counts in full.
    pub fn days_missed_by(self, submitted: SubmitTime) -> u64 {
        let submitted_ms = match submitted {
            SubmitTime::Utc(ms) => ms,
            SubmitTime::Local(ms) => {
                ms.saturating_add_signed(-1000 * i64::from(self.offset.seconds()))
            }
        };
        submitted_ms.saturating_sub(self.deadline.in_ms()).div_ceil(DAY.as_millis() as u64)
    }
}

impl Serialize for Due {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.deadline.0.display_with_offset(self.offset))
    }
}

impl<'de> Deserialize<'de> for Due {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = time_as_text(deserializer)?;
        let deadline = text.parse().map_err(de::Error::custom)?;
        let pieces = Pieces::parse(text.trim()).map_err(de::Error::custom)?;
        Ok(Self { deadline, offset: pieces.to_numeric_offset().unwrap_or(Offset::UTC) })
    }
}

/// How a download tells who was late.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lateness {
    /// It flags each late submission.
    Flags,
    /// It gives the time of each submission.
    Times,
    Unknown,
}

/// What a late submission loses.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct LatePenalty {
    /// How many days late it is, if the penalty goes by days.
    pub days: Option<u64>,
    /// The part of the total that is taken off.
    pub percent: f64,
}

impl LatePenalty {
    /// With no penalty, that is 0.
    pub fn percent_of(penalty: Option<Self>) -> f64 {
        penalty.map_or(0.0, |penalty| penalty.percent)
    }
}

/// The words can follow "the submission is".
impl fmt::Display for LatePenalty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(days) = self.days {
            write!(f, "{} ", counted(days as usize, "day"))?;
        }
        write!(f, "late, so {}% is taken off", self.percent)
    }
}
