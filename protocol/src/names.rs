//! Who may be called what.

use crate::text::steers_text;

/// The most characters in a name.
pub const LONGEST: usize = 80;
/// What a house bot's name begins with.
pub const BOT_PREFIX: &str = "bot:";

/// Why a name cannot be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each message says what it is")]
pub enum NameError {
    #[error("a name cannot be blank; give 1 to {LONGEST} characters")]
    Blank,
    #[error("a name is at most {LONGEST} characters, not {0}")]
    TooLong(usize),
    #[error("a name cannot hold the control character {0:?}")]
    Control(char),
    #[error("names that begin with {BOT_PREFIX:?} are for house bots; choose another")]
    ForBots,
}

/// Checks the name of an agent or a lobby.
pub fn check(name: &str) -> Result<(), NameError> {
    let length = name.chars().count();
    if name.trim().is_empty() {
        Err(NameError::Blank)
    } else if length > LONGEST {
        Err(NameError::TooLong(length))
    } else if let Some(control) = name.chars().find(|&c| steers_text(c)) {
        Err(NameError::Control(control))
    } else {
        Ok(())
    }
}

/// [`check`], for an agent.
pub fn check_agent(name: &str) -> Result<(), NameError> {
    check(name)?;
    if fold(name).starts_with(BOT_PREFIX) { Err(NameError::ForBots) } else { Ok(()) }
}

/// Names that differ only in case or in surrounding space are the same name.
pub fn fold(name: &str) -> String {
    name.trim().to_lowercase()
}
