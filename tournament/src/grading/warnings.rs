//! What an instructor should look at before the grades go out.

use turnstone_protocol::counted;

use super::Grades;

impl Grades {
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = self.close_calls();
        for entrant in self.entrants.iter().filter(|one| one.has_unplayed_version) {
            warnings.push(format!(
                "warning: {} is graded on an earlier hand-in; `rematch --all` plays the new one",
                entrant.name
            ));
        }
        if self.built_in_releases.len() > 1 {
            let each = |(release, &count): (&String, &usize)| {
                format!("{} against {release}", counted(count, "match"))
            };
            let each: Vec<String> = self.built_in_releases.iter().map(each).collect();
            warnings.push(format!(
                "warning: the built-in agents changed during this tournament, so not all met the same ones: {}",
                each.join(", ")
            ));
        }
        let most = self.rubric.most_points();
        for (entrant, student) in self.students() {
            let Some(total) = student.overridden.as_ref().map(|grade| grade.total) else {
                continue;
            };
            let name = &student.person.name;
            if entrant.is_disqualified && total > 0.0 {
                warnings.push(format!(
                    "warning: {name} is disqualified, but has {total} by an override"
                ));
            }
            if total > most && !self.rubric.lines.is_empty() {
                warnings.push(format!("warning: {name} has {total} by an override, and the rubric gives at most {most}"));
            }
        }
        let has_penalty = self.rubric.late_percent.is_some_and(|percent| percent > 0.0);
        if has_penalty && !self.entrants.iter().any(|one| one.is_late) {
            warnings.push("`late_percent` takes nothing off, as no hand-in is marked late; only a Canvas download and `import --late` mark one".to_owned());
        }
        warnings
    }

    /// A line for each result that luck could have put on the other side.
    fn close_calls(&self) -> Vec<String> {
        let mut calls = Vec::new();
        for (index, line) in self.rubric.lines.iter().enumerate() {
            for entrant in self.entrants.iter().filter(|one| one.lines[index].is_close) {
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
