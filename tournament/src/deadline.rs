//! The moment at which uploads close.

use std::fmt;
use std::str::FromStr;

use jiff::Timestamp;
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

/// It takes one of TOML's own dates, or a string.
impl<'de> Deserialize<'de> for Deadline {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = match toml::Value::deserialize(deserializer)? {
            toml::Value::Datetime(time) => time.to_string(),
            toml::Value::String(text) => text,
            other => other.type_str().to_owned(),
        };
        text.parse().map_err(de::Error::custom)
    }
}
