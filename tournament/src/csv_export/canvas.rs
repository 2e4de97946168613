//! The sheet that Canvas's grade book imports.

use turnstone_protocol::names::fold;

use super::grades::{GradeSheet, SheetError, replaced_grades, students_of_rows, total};
use super::{cell, headings, text, write};
use crate::entrants::value_under;
use crate::identity::Identity;
use crate::{Grades, Person, StudentGrade};

/// Canvas drops a column whose heading has one of these in it.
const SUMS: [&str; 8] = [
    "Current Score",
    "Current Points",
    "Current Grade",
    "Final Score",
    "Final Points",
    "Final Grade",
    "Override Score",
    "Override Grade",
];
/// How Canvas writes that a student is excused from an assignment.
const EXCUSED: &str = "EX";
const ID_COLUMNS: [&str; 3] = ["ID", "SIS User ID", "SIS Login ID"];

/// The ids and the grade's column come from `export`, the rows of a grade book, or else from the roster.
pub fn canvas_csv(grades: &Grades, export: Option<&[Person]>) -> Result<GradeSheet, SheetError> {
    let mut rows: Vec<(&Person, &StudentGrade)> =
        grades.students().map(|(_, student)| (&student.person, student)).collect();
    let mut notes = Vec::new();
    if let Some(people) = export {
        let sought =
            people.iter().map(|one| (one.name.as_str(), Identity::of(one, None))).collect();
        let students;
        (students, notes) = students_of_rows(grades, sought, |one| {
            Identity::of(&one.person, one.contact.as_ref())
        })?;
        rows = people.iter().zip(students).filter_map(|(row, one)| Some((row, one?))).collect();
    }
    let known = headings(rows.iter().map(|(person, _)| &person.extra));
    if !ID_COLUMNS.iter().any(|heading| known.contains(heading)) {
        return Err(SheetError::NoCanvasIds);
    }
    // Canvas refuses a header that has these in any other order.
    let mut columns = vec!["ID"];
    if known.contains(&"SIS User ID") || known.contains(&"SIS Login ID") {
        columns.extend(["SIS User ID", "SIS Login ID"]);
    }
    columns.push("Section");

    let wanted = grades.rubric.column.as_ref().unwrap_or(&grades.tournament);
    let title = existing_column(wanted, &known)?.unwrap_or_else(|| {
        notes.push(format!("Canvas will ask whether {wanted:?} is a new assignment; to fill one that exists, set `grade_column` to its name, as the grade book spells it"));
        wanted
    });
    if SUMS.iter().any(|sum| title.contains(sum)) || title == "Student" || columns.contains(&title)
    {
        return Err(SheetError::IgnoredTitle(title.to_owned()));
    }

    let stays_excused = |person: &Person, student: &StudentGrade| {
        student.overridden.is_none()
            && value_under(&person.extra, title).eq_ignore_ascii_case(EXCUSED)
    };
    for (person, student) in &rows {
        if ID_COLUMNS.iter().all(|heading| value_under(&person.extra, heading).is_empty()) {
            notes.push(format!(
                "warning: {} has no id for Canvas; give --into a fresh export",
                person.name
            ));
        }
        if stays_excused(person, student) {
            notes.push(format!("{} is excused in Canvas, and stays so", person.name));
        }
    }
    let graded = rows.iter().filter(|(person, student)| !stays_excused(person, student));
    notes.extend(replaced_grades(
        graded.map(|&(person, student)| (student, value_under(&person.extra, title))),
    ));

    let header = ["Student"].iter().chain(&columns).chain([&title]).map(|one| text(one)).collect();
    let line = |(person, student): &(&Person, &StudentGrade)| {
        let ids = columns.iter().map(|heading| cell(&person.extra, heading));
        let grade =
            if stays_excused(person, student) { EXCUSED.to_owned() } else { total(student) };
        [text(&person.name)].into_iter().chain(ids).chain([grade]).collect()
    };
    Ok(GradeSheet { csv: write(std::iter::once(header).chain(rows.iter().map(line))), notes })
}

/// The heading of the assignment called `wanted`. In an export it has a number: `Homework 5 (7310)`.
fn existing_column<'a>(wanted: &str, headings: &[&'a str]) -> Result<Option<&'a str>, SheetError> {
    let is_it = |heading: &&str| {
        let parts = heading.strip_suffix(')').and_then(|rest| rest.rsplit_once(" ("));
        let title =
            parts.filter(|(_, number)| number.parse::<u64>().is_ok()).map(|(title, _)| title);
        title.into_iter().chain([*heading]).any(|one| fold(one) == fold(wanted))
    };
    match headings.iter().copied().filter(is_it).collect::<Vec<_>>()[..] {
        [] => Ok(None),
        [one] => Ok(Some(one)),
        ref several => Err(SheetError::SeveralColumns(several.join("; "))),
    }
}
