//! What the course systems' grade sheets have in common.

use anyhow::{Result, bail, ensure};
use turnstone_protocol::counted;
use turnstone_tournament::csv_export::{total, write};
use turnstone_tournament::identity::{Identity, match_up};
use turnstone_tournament::{
    ContactColumns, GradeStatus, Grades, Person, StudentGrade, all_headings, rounded,
};

use crate::roster::Roster;

/// A sheet in a course system's own form.
#[derive(Debug)]
pub struct GradeSheet {
    pub csv: String,
    /// What the instructor should know before importing it.
    pub notes: Vec<String>,
}

/// Fills one column of a course system's sheet, and gathers the notes on it.
pub(crate) struct Filler<'a> {
    grades: &'a Grades,
    pub(crate) notes: Vec<String>,
    /// The students whose grade in the sheet is replaced, each with that grade.
    replaced: Vec<String>,
}

impl<'a> Filler<'a> {
    pub(crate) fn new(grades: &'a Grades) -> Self {
        Self { grades, notes: Vec::new(), replaced: Vec::new() }
    }

    /// Each student who is not held, with that student's row in `export`, or else in the roster.
    pub(crate) fn rows(
        &mut self,
        export: Option<&'a Roster>,
    ) -> Result<Vec<(&'a Person, &'a StudentGrade)>> {
        let mut rows: Vec<_> = match export {
            None => self.grades.students().map(|(_, student)| (&student.person, student)).collect(),
            Some(Roster { people, .. }) => {
                let rows = people.iter().map(|row| (row.name.as_str(), identity(row, None)));
                let students = self.students_of_rows(rows, |student| {
                    identity(&student.person, student.contact.as_ref())
                })?;
                people
                    .iter()
                    .zip(students)
                    .filter_map(|(row, student)| Some((row, student?)))
                    .collect()
            }
        };
        rows.retain(|(_, student)| student.status != GradeStatus::Held);
        Ok(rows)
    }

    /// The student that each row of a sheet is about. Those whom only one side has are noted.
    /// `rows` has each row's name and identity, and `identity` gives a student's.
    pub(crate) fn students_of_rows<'r>(
        &mut self,
        rows: impl Iterator<Item = (&'r str, Identity)>,
        identity: impl Fn(&StudentGrade) -> Identity,
    ) -> Result<Vec<Option<&'a StudentGrade>>> {
        let students: Vec<&StudentGrade> =
            self.grades.students().map(|(_, student)| student).collect();
        let known: Vec<Identity> = students.iter().map(|student| identity(student)).collect();
        let (names, sought): (Vec<&str>, Vec<Identity>) = rows.unzip();
        let places = match_up(&sought, &known);
        ensure!(
            places.iter().any(Option::is_some),
            "no row of the sheet matches a student of this tournament; give the sheet exactly as \
             you downloaded it"
        );
        for (name, _) in names.iter().zip(&places).filter(|(_, place)| place.is_none()) {
            self.notes.push(format!(
                "in the sheet, but not graded, because the row does not match exactly one \
                     student: {name}"
            ));
        }
        for (_, student) in
            students.iter().enumerate().filter(|(at, _)| !places.contains(&Some(*at)))
        {
            self.notes
                .push(format!("has a grade, but no row in the sheet: {}", student.person.name));
        }
        Ok(places.into_iter().map(|place| Some(students[place?])).collect())
    }

    /// Refuses grades that a column with the maximum `out_of` cannot take, if that is known.
    pub(crate) fn check_maximum(&mut self, out_of: Option<f64>) -> Result<()> {
        let Some(out_of) = out_of else { return Ok(()) };
        let rubric = &self.grades.rubric;
        rubric.check_fits(out_of)?;
        let most = rounded(out_of + rubric.extra_credit.unwrap_or(0.0));
        for (_, student) in self.grades.students() {
            if let Some(total) = student.total.filter(|&total| total > most) {
                bail!(
                    "{} has {total}, but the column allows at most {most}; change that total \
                     with `override`, or raise the column's maximum and export the sheet again",
                    student.person.name
                );
            }
        }
        let points = rubric.most_points();
        if points < out_of {
            self.notes.push(format!(
                "warning: the rubric has {points} points, and the column is out of {out_of}"
            ));
        }
        Ok(())
    }

    /// The student's total, if it takes the place of the `old` cell. A held student has none, and the
    /// 0 for a missing submission replaces no grade.
    pub(crate) fn grade(&mut self, student: &StudentGrade, old: &str) -> Option<String> {
        let (name, old) = (&student.person.name, old.trim());
        // Moodle writes a dash for no grade.
        let has_grade = !matches!(old, "" | "-");
        match student.status {
            GradeStatus::Held => return None,
            GradeStatus::Missing if has_grade => {
                self.notes.push(format!(
                    "{name} submitted nothing, and keeps the {old} that the sheet has"
                ));
                return None;
            }
            _ if has_grade && number(old) != student.total => {
                self.replaced.push(format!("{name} had {old}"))
            }
            _ => {}
        }
        Some(total(student))
    }

    pub(crate) fn finish(mut self, rows: Vec<Vec<String>>) -> GradeSheet {
        let first = self.replaced[..self.replaced.len().min(3)].join("; ");
        let more = if self.replaced.len() > 3 { "; ..." } else { "" };
        if !self.replaced.is_empty() {
            let count = counted(self.replaced.len(), "grade");
            self.notes.push(format!("warning: importing this replaces {count}: {first}{more}"));
        }
        GradeSheet { csv: write(rows), notes: self.notes }
    }
}

/// Brightspace's grade book puts a `#` before each id, which is no part of it.
fn identity(person: &Person, contact: Option<&ContactColumns>) -> Identity {
    let mut person = person.clone();
    for (_, value) in &mut person.extra {
        *value = value.trim_start_matches('#').to_owned();
    }
    Identity::of(&person, contact)
}

/// The name of the grade book's column that is to be filled.
pub(crate) fn column_name(grades: &Grades) -> &str {
    grades.rubric.column.as_ref().unwrap_or(&grades.tournament)
}

/// Every heading that the sheet's source has: those of `export`, or else of the roster.
pub(crate) fn headings<'a>(grades: &'a Grades, export: Option<&'a Roster>) -> Vec<&'a str> {
    match export {
        Some(export) => all_headings(export.people.iter().map(|person| &person.extra[..])),
        None => all_headings(grades.students().map(|(_, student)| &student.person.extra[..])),
    }
}

/// The number in a cell, with a decimal point or a decimal comma.
pub(crate) fn number(cell: &str) -> Option<f64> {
    cell.trim().replace(',', ".").parse().ok().filter(|number: &f64| number.is_finite())
}
