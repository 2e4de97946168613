//! What can follow an agent's name and a colon, such as `threads=4,skill=off`.

use turnstone_protocol::no_such;

/// One `key=value`.
#[derive(Clone, Copy)]
pub(crate) struct Setting<'a> {
    pub(crate) key: &'a str,
    pub(crate) value: &'a str,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum SettingError {
    #[error("{}", no_such("setting", .key, .known.iter().copied()))]
    UnknownKey { key: String, known: &'static [&'static str] },
    #[error("`{key}` must be {allowed}, not {value:?}")]
    WrongValue { key: String, allowed: String, value: String },
    #[error("cannot use {path:?}: {why}")]
    UnusableFile { path: String, why: String },
}

impl<'a> Setting<'a> {
    pub(crate) fn all_in(text: &'a str) -> impl Iterator<Item = Self> {
        let pairs = text.split(',').map(|setting| setting.split_once('=').unwrap_or((setting, "")));
        pairs.map(|(key, value)| Self { key, value })
    }

    pub(crate) fn on_or_off(self) -> Result<bool, SettingError> {
        match self.value {
            "on" => Ok(true),
            "off" => Ok(false),
            _ => Err(self.must_be("on or off".to_owned())),
        }
    }

    pub(crate) fn count_up_to(self, most: usize) -> Result<usize, SettingError> {
        let count = self.value.parse().ok().filter(|count| (1..=most).contains(count));
        count.ok_or_else(|| self.must_be(format!("1 to {most}")))
    }

    /// What `parse` makes of the file that the value names.
    pub(crate) fn file<T, E: ToString>(
        self,
        parse: impl FnOnce(&[u8]) -> Result<T, E>,
    ) -> Result<T, SettingError> {
        let unusable = |why| SettingError::UnusableFile { path: self.value.to_owned(), why };
        let bytes = std::fs::read(self.value).map_err(|error| unusable(error.to_string()))?;
        parse(&bytes).map_err(|error| unusable(error.to_string()))
    }

    pub(crate) fn not_among(self, known: &'static [&'static str]) -> SettingError {
        SettingError::UnknownKey { key: self.key.to_owned(), known }
    }

    fn must_be(self, allowed: String) -> SettingError {
        SettingError::WrongValue { key: self.key.to_owned(), allowed, value: self.value.to_owned() }
    }
}
