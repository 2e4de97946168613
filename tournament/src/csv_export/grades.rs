//! The sheet of grades, and what the course systems' sheets have in common.

use turnstone_protocol::counted;

use super::{text, write};
use crate::identity::{Identity, match_up};
use crate::{Grades, StudentGrade};

/// `name`, a column for each line of the rubric, and `total`.
pub fn grades_csv(grades: &Grades) -> String {
    let mut header = vec!["name".to_owned()];
    header.extend(grades.rubric.lines.iter().map(|line| text(&line.name)));
    header.push("total".to_owned());
    let mut rows = vec![header];
    for (entrant, student) in grades.students() {
        let mut row = vec![text(&student.person.name)];
        row.extend(entrant.lines.iter().map(|line| line.points.to_string()));
        row.push(total(student));
        rows.push(row);
    }
    write(rows)
}

pub(super) fn total(student: &StudentGrade) -> String {
    student.total.map(|total| total.to_string()).unwrap_or_default()
}

/// A note on the students whose `old` cell in a course system's sheet has another grade than ours.
pub(super) fn replaced_grades<'a>(
    cells: impl Iterator<Item = (&'a StudentGrade, &'a str)>,
) -> Option<String> {
    let replaced: Vec<String> = cells
        .filter(|(student, old)| !old.trim().is_empty() && number(old) != student.total)
        .map(|(student, old)| format!("{} had {}", student.person.name, old.trim()))
        .collect();
    let first = replaced[..replaced.len().min(3)].join("; ");
    let more = if replaced.len() > 3 { "; ..." } else { "" };
    (!replaced.is_empty()).then(|| {
        format!(
            "warning: importing this replaces {}: {first}{more}",
            counted(replaced.len(), "grade")
        )
    })
}

pub(super) fn number(cell: &str) -> Option<f64> {
    cell.trim().replace(',', ".").parse().ok()
}

/// A sheet in a course system's own form.
#[derive(Debug)]
pub struct GradeSheet {
    pub csv: String,
    /// What the instructor should know before importing it.
    pub notes: Vec<String>,
}

/// Why the grades cannot be put in a course system's form.
#[derive(Debug, thiserror::Error)]
pub enum SheetError {
    #[error(
        "there is no column `ID`, `SIS User ID` or `SIS Login ID`, by which Canvas knows a student; give --into an export of its grade book"
    )]
    NoCanvasIds,
    #[error("Canvas passes over a column called {0:?}; set another `grade_column`")]
    IgnoredTitle(String),
    #[error("`grade_column` fits more than one column: {0}; give one of those in full")]
    SeveralColumns(String),
    #[error(
        "the roster has no id or e-mail column, by which Moodle knows a student; give --into the assignment's grading worksheet"
    )]
    NoMoodleIds,
    #[error(
        "no column of grades was found in the worksheet; download it afresh as CSV, or set `grade_column` to that column's heading"
    )]
    NoGradeColumn,
    #[error(
        "{name} has {total}, and Moodle takes at most {most}; raise the assignment's maximum grade, and download the worksheet again"
    )]
    OverMaximum { name: String, total: f64, most: f64 },
    #[error(
        "no row of the sheet is about a student of this tournament; give it as it was downloaded"
    )]
    NobodyFound,
    #[error("row {0} has other columns than the first; give the worksheet as it was downloaded")]
    UnevenRow(usize),
    #[error("the sheet cannot be read: {0}")]
    Unreadable(#[from] csv::Error),
}

/// The student that each row of a sheet is about, and notes on those whom only one side has.
/// `rows` has each row's name and identity, and `identity` gives a student's.
pub(super) fn students_of_rows<'a>(
    grades: &'a Grades,
    rows: Vec<(&str, Identity)>,
    identity: impl Fn(&StudentGrade) -> Identity,
) -> Result<(Vec<Option<&'a StudentGrade>>, Vec<String>), SheetError> {
    let students: Vec<&StudentGrade> = grades.students().map(|(_, student)| student).collect();
    let known: Vec<Identity> = students.iter().map(|student| identity(student)).collect();
    let (names, sought): (Vec<&str>, Vec<Identity>) = rows.into_iter().unzip();
    let places = match_up(&sought, &known);
    if places.iter().all(Option::is_none) {
        return Err(SheetError::NobodyFound);
    }
    let mut notes = Vec::new();
    for (name, _) in names.iter().zip(&places).filter(|(_, place)| place.is_none()) {
        notes.push(format!("in the sheet, but given no grade, as no one student fits: {name}"));
    }
    for (_, student) in students.iter().enumerate().filter(|(at, _)| !places.contains(&Some(*at))) {
        notes.push(format!("has a grade, but no row in the sheet: {}", student.person.name));
    }
    Ok((places.into_iter().map(|place| Some(students[place?])).collect(), notes))
}
