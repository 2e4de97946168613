//! The moment at which uploads close, and the moment after which a submission is late.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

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

/// The key `due`. It keeps its offset from UTC, which is taken for that of the course's own clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Due {
    deadline: Deadline,
    offset: Offset,
}

impl Due {
    pub fn is_missed_by(self, submitted: SubmitTime) -> bool {
        self.deadline.has_passed(match submitted {
            SubmitTime::Utc(ms) => ms,
            SubmitTime::Local(ms) => {
                ms.saturating_add_signed(-1000 * i64::from(self.offset.seconds()))
            }
        })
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
    /// It marks each late submission.
    Marks,
    /// It gives the time of each submission.
    Times,
    Unknown,
}
