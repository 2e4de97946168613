//! What an instructor should look at before the grades go out.

use std::collections::BTreeMap;

use turnstone_protocol::counted;

use super::Grades;
use crate::HeldFor;

impl Grades {
    /// The held students in a few lines, grouped by cause. It is empty if nobody is held.
    pub fn held_list(&self) -> Vec<String> {
        let mut by_cause: BTreeMap<HeldFor, Vec<&str>> = BTreeMap::new();
        for (_, student) in self.students() {
            if let Some(cause) = student.held_for {
                by_cause.entry(cause).or_default().push(&student.person.name);
            }
        }
        if by_cause.is_empty() {
            return Vec::new();
        }
        let count = by_cause.values().map(Vec::len).sum();
        let mut lines =
            vec![format!("held for review, with no grade yet: {}", counted(count, "student"))];
        for (cause, names) in by_cause {
            lines.push(format!("  {}: {}", cause.summary(), names.join("; ")));
            lines.push(format!("    to fix it, {}", cause.remedy()));
        }
        lines.push(
            "`tournament confirm NAME STUDENT...`, or --all, accepts the computed grades"
                .to_owned(),
        );
        lines
    }

    /// A line for each result that luck could have put on the other side.
    pub fn close_calls(&self) -> Vec<String> {
        let mut calls = Vec::new();
        for (index, line) in self.rubric.lines.iter().enumerate() {
            for entrant in
                self.entrants.iter().filter(|one| one.lines[index].is_close && !one.is_held())
            {
                let grade = &entrant.lines[index];
                let verdict = if grade.points > 0.0 { "gets" } else { "misses" };
                calls.push(format!(
                    "may be luck: {} {verdict} {:?}: {}",
                    entrant.name,
                    line.name,
                    grade.result()
                ));
            }
        }
        calls
    }
}
