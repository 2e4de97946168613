//! The sheet of hand-ins.

use super::{text, write};
use crate::Submission;

pub fn submissions_csv(submissions: &[Submission]) -> String {
    let header = ["name", "state", "language", "hash", "detail", "late"].map(str::to_owned).into();
    let row = |one: &Submission| {
        let late = if one.is_late { "late" } else { "" };
        [&one.name, &one.state.to_string(), &one.language, &one.hash, &one.detail, late]
            .map(text)
            .into()
    };
    write(std::iter::once(header).chain(submissions.iter().map(row)))
}
