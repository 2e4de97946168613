//! Why a roster cannot be used.

/// What is wrong with a roster, and on which line if one is to blame.
pub(super) struct RosterError {
    pub(super) line: Option<usize>,
    pub(super) message: String,
}

impl RosterError {
    pub(super) fn at(line: usize, message: impl ToString) -> Self {
        Self { line: Some(line), message: message.to_string() }
    }

    pub(super) fn in_file(message: impl ToString) -> Self {
        Self { line: None, message: message.to_string() }
    }
}
