//! The sheet that Canvas's grade book imports.

use super::grades::{
    GradeSheet, SheetError, check_maximum, is_written, notes_on_old_grades, students_of_rows, total,
};
use super::{cell, headings, text, write};
use crate::entrants::value_under;
use crate::identity::Identity;
use crate::roster::Roster;
use crate::roster::grade_book::{is_column_of, maximum_in};
use crate::{GradeStatus, Grades, Person, StudentGrade};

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
/// How Canvas writes that an assignment is not for a student. It ignores any grade in its place.
const NOT_ASSIGNED: &str = "N/A";
const ID_COLUMNS: [&str; 3] = ["ID", "SIS User ID", "SIS Login ID"];

/// The ids and the grade's column come from `export`, a grade book, or else from the roster.
pub fn canvas_csv(grades: &Grades, export: Option<&Roster>) -> Result<GradeSheet, SheetError> {
    let mut rows: Vec<(&Person, &StudentGrade)> =
        grades.students().map(|(_, student)| (&student.person, student)).collect();
    let mut notes = Vec::new();
    if let Some(Roster { people, .. }) = export {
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

    let out_of = export.and_then(|export| maximum_in(export, title)).or(grades.rubric.out_of);
    if let Some(out_of) = out_of {
        notes.extend(check_maximum(grades, out_of)?);
    }
    if grades.rubric.has_late_penalty() && grades.entrants.iter().any(|one| one.is_late) {
        notes.push(
            "the totals have the late penalty, so a late policy in Canvas would take it twice"
                .to_owned(),
        );
    }

    let mut lines =
        vec![["Student"].iter().chain(&columns).chain([&title]).map(|one| text(one)).collect()];
    let mut old_cells = Vec::new();
    for (person, student) in rows.into_iter().filter(|(_, one)| one.status != GradeStatus::Held) {
        let (name, old) = (&person.name, value_under(&person.extra, title));
        if ID_COLUMNS.iter().all(|heading| value_under(&person.extra, heading).is_empty()) {
            notes.push(format!("warning: {name} has no id for Canvas; give --into a fresh export"));
        }
        let mut grade = cell(&person.extra, title);
        if old.eq_ignore_ascii_case(NOT_ASSIGNED) {
            notes.push(format!(
                "warning: Canvas will ignore the grade of {name}, whose cell is N/A; assign the work to them there, and export the grade book again"
            ));
        } else if old.eq_ignore_ascii_case(EXCUSED) && student.overridden.is_none() {
            notes.push(format!("{name} is excused in Canvas, and stays so"));
        } else {
            old_cells.push((student, old));
            if is_written(student, old) {
                grade = total(student);
            }
        }
        let ids = columns.iter().map(|heading| cell(&person.extra, heading));
        lines.push([text(name)].into_iter().chain(ids).chain([grade]).collect());
    }
    notes.extend(notes_on_old_grades(old_cells.into_iter()));
    Ok(GradeSheet { csv: write(lines), notes })
}

/// The heading of the assignment called `wanted`.
fn existing_column<'a>(wanted: &str, headings: &[&'a str]) -> Result<Option<&'a str>, SheetError> {
    let found = headings.iter().copied().filter(|heading| is_column_of(heading, wanted));
    match found.collect::<Vec<_>>()[..] {
        [] => Ok(None),
        [one] => Ok(Some(one)),
        ref several => Err(SheetError::SeveralColumns(several.join("; "))),
    }
}
