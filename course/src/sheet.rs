//! What the course systems' grade sheets have in common.

use turnstone_protocol::counted;
use turnstone_tournament::identity::{Identity, match_up};
use turnstone_tournament::{GradeStatus, Grades, RubricTooLarge, StudentGrade, rounded};

use crate::roster::grade_book::number;

/// Whether a course system's cell has a grade in it. Moodle writes a dash for none.
fn has_grade(cell: &str) -> bool {
    !matches!(cell.trim(), "" | "-")
}

/// Whether the student's total goes into a course system's sheet, in place of the `old` cell.
/// A held student has none, and the 0 for a missing submission replaces no grade.
pub(crate) fn is_written(student: &StudentGrade, old: &str) -> bool {
    match student.status {
        GradeStatus::Graded => true,
        GradeStatus::Missing => !has_grade(old),
        GradeStatus::Held => false,
    }
}

/// Notes on the students whose `old` cell in a course system's sheet has a grade: which stay, and which are replaced.
pub(crate) fn notes_on_old_grades<'a>(
    cells: impl Iterator<Item = (&'a StudentGrade, &'a str)>,
) -> Vec<String> {
    let mut notes = Vec::new();
    let mut replaced = Vec::new();
    for (student, old) in cells.filter(|(_, old)| has_grade(old)) {
        let (name, old) = (&student.person.name, old.trim());
        if student.status == GradeStatus::Missing {
            notes.push(format!("{name} submitted nothing, and keeps the {old} that the sheet has"));
        } else if is_written(student, old) && number(old) != student.total {
            replaced.push(format!("{name} had {old}"));
        }
    }
    let first = replaced[..replaced.len().min(3)].join("; ");
    let more = if replaced.len() > 3 { "; ..." } else { "" };
    if !replaced.is_empty() {
        let count = counted(replaced.len(), "grade");
        notes.push(format!("warning: importing this replaces {count}: {first}{more}"));
    }
    notes
}

/// Refuses grades that a column with the maximum `out_of` cannot take. Gives a note if the rubric is worth less.
pub(crate) fn check_maximum(grades: &Grades, out_of: f64) -> Result<Option<String>, SheetError> {
    let rubric = &grades.rubric;
    rubric.check_fits(out_of)?;
    let most = rounded(out_of + rubric.extra_credit.unwrap_or(0.0));
    for (_, student) in grades.students() {
        if let Some(total) = student.total.filter(|&total| total > most) {
            return Err(SheetError::OverMaximum { name: student.person.name.clone(), total, most });
        }
    }
    let points = rubric.most_points();
    Ok((points < out_of).then(|| {
        format!("warning: the rubric has {points} points, and the column is out of {out_of}")
    }))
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
        "{name} has {total}, and the column takes at most {most}; `override` that total, or raise the column's maximum and export the sheet again"
    )]
    OverMaximum { name: String, total: f64, most: f64 },
    #[error(transparent)]
    RubricTooLarge(#[from] RubricTooLarge),
    /// The text adds any notes on locked rows.
    #[error(
        "this assignment is graded on a scale, which takes no number; in Moodle, set its grade's type to Point, and download the worksheet again{0}"
    )]
    Scale(String),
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
pub(crate) fn students_of_rows<'a>(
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
