//! The sheets that Moodle imports: an assignment's grading worksheet, or a list for its grade book.

use turnstone_protocol::names::fold;

use super::grades::{GradeSheet, SheetError, number, replaced_grades, students_of_rows, total};
use super::{cell, text, write};
use crate::entrants::value_under;
use crate::identity::Identity;
use crate::{Grades, StudentGrade};

/// How a worksheet's first cell begins, in English. A number follows.
const PARTICIPANT: &str = "Participant ";

/// The student's `Identifier`, if the roster is a worksheet or the hand-ins named the entrants.
fn identifier(student: &StudentGrade) -> Option<&String> {
    student.ids.iter().find(|id| id.starts_with(PARTICIPANT))
}

/// With no worksheet to fill: one in English if the roster has the identifiers, or else a list by
/// id and address, for the grade book's own import.
pub fn moodle_csv(grades: &Grades) -> Result<GradeSheet, SheetError> {
    let students: Vec<&StudentGrade> = grades.students().map(|(_, student)| student).collect();
    if students.iter().all(|student| identifier(student).is_some()) {
        let header = ["Identifier", "Full name", "Grade", "Last modified (grade)"];
        let mut rows = vec![header.map(str::to_owned).into()];
        let old_cells = students.iter().map(|&one| (one, value_under(&one.person.extra, "Grade")));
        let notes = replaced_grades(old_cells).into_iter().collect();
        for student in students {
            let modified = as_text(value_under(&student.person.extra, header[3]));
            let id = identifier(student).cloned().unwrap_or_default();
            rows.push(vec![id, text(&student.person.name), total(student), modified]);
        }
        return Ok(GradeSheet { csv: write(rows), notes });
    }
    let contact = students.iter().find_map(|student| student.contact.as_ref());
    let columns: Vec<&String> = contact.iter().flat_map(|contact| contact.headings()).collect();
    if columns.is_empty() {
        return Err(SheetError::NoMoodleIds);
    }
    let title = grades.rubric.column.as_ref().unwrap_or(&grades.tournament);
    let mut header = vec!["Full name".to_owned()];
    header.extend(columns.iter().chain([&title]).map(|heading| text(heading)));
    let line = |student: &&StudentGrade| {
        let ids = columns.iter().map(|heading| cell(&student.person.extra, heading));
        [text(&student.person.name)].into_iter().chain(ids).chain([total(student)]).collect()
    };
    let note =
        "this is for the grade book's own import; for the assignment's, give --into its worksheet";
    Ok(GradeSheet {
        csv: write(std::iter::once(header).chain(students.iter().map(line))),
        notes: vec![note.to_owned()],
    })
}

/// Fills in a worksheet that was downloaded in any language. Moodle finds its columns by their
/// translated headings, so all are kept.
pub fn moodle_worksheet_csv(grades: &Grades, worksheet: &str) -> Result<GradeSheet, SheetError> {
    let mut rows = read_rows(worksheet)?;
    let (header, rows) = rows.split_first_mut().ok_or(SheetError::NoGradeColumn)?;
    let column = grade_column(grades, header, rows).ok_or(SheetError::NoGradeColumn)?;

    let identity_of_row = |row: &[String]| {
        let mut identity = Identity::named(&row[1]);
        identity.add(PARTICIPANT, last_number(&row[0]));
        for (heading, value) in header.iter().zip(row).take(column).skip(2) {
            identity.add(heading, value);
        }
        identity
    };
    let identity_of_student = |student: &StudentGrade| {
        let mut identity = Identity::of(&student.person, student.contact.as_ref());
        let translated = value_under(&student.person.extra, &header[0]);
        identity.add(PARTICIPANT, last_number(identifier(student).map_or(translated, |id| id)));
        identity
    };
    let sought = rows.iter().map(|row| (row[1].as_str(), identity_of_row(row))).collect();
    let (students, mut notes) = students_of_rows(grades, sought, identity_of_student)?;

    let maximum = rows[0].get(column + 1).cloned().unwrap_or_default();
    let most = number(&maximum);
    if let Some(most) = most.filter(|&most| most != grades.rubric.most_points()) {
        notes.push(format!(
            "the rubric has {} points, and the worksheet's maximum is {most}",
            grades.rubric.most_points()
        ));
    }
    let old_cells =
        rows.iter().zip(&students).filter_map(|(row, &one)| Some((one?, row[column].as_str())));
    notes.extend(replaced_grades(old_cells));
    for (row, student) in rows.iter_mut().zip(students) {
        let Some(student) = student else { continue };
        if let Some((total, most)) = student.total.zip(most).filter(|(total, most)| total > most) {
            return Err(SheetError::OverMaximum { name: student.person.name.clone(), total, most });
        }
        // Moodle reads a number as its user's language writes it.
        row[column] = total(student).replace('.', if maximum.contains(',') { "," } else { "." });
    }
    let all = std::iter::once(&*header).chain(&*rows);
    Ok(GradeSheet {
        csv: write(all.map(|row| row.iter().map(|one| as_text(one)).collect())),
        notes,
    })
}

/// The header and the rows, all of one length. A spreadsheet may have saved them with another delimiter.
fn read_rows(worksheet: &str) -> Result<Vec<Vec<String>>, SheetError> {
    let first_line = worksheet.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
    let count = |&delimiter: &u8| first_line.bytes().filter(|&byte| byte == delimiter).count();
    let delimiter = b"\t;,".iter().copied().max_by_key(count).unwrap_or(b',');
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .trim(csv::Trim::All)
        .from_reader(worksheet.as_bytes());
    let mut rows: Vec<Vec<String>> = reader.deserialize().collect::<Result<_, _>>()?;
    rows.retain(|row| row.iter().any(|cell| !cell.is_empty()));
    match rows.iter().position(|row| row.len() != rows[0].len()) {
        Some(index) => Err(SheetError::UnevenRow(index + 1)),
        None => Ok(rows),
    }
}

/// By its heading, or in another language as the column before the maximum, which all rows share.
fn grade_column(grades: &Grades, header: &[String], rows: &[Vec<String>]) -> Option<usize> {
    let first = rows.first()?;
    let headed = |wanted: &str| header.iter().position(|heading| fold(heading) == fold(wanted));
    let is_before_maximum = |&column: &usize| {
        let holds_grade =
            |row: &Vec<String>| row[column].is_empty() || number(&row[column]).is_some();
        number(&first[column + 1]).is_some()
            && rows.iter().all(|row| holds_grade(row) && row[column + 1] == first[column + 1])
    };
    let found = grades.rubric.column.as_deref().and_then(headed).or_else(|| headed("Grade"));
    // The first two columns are the identifier and the name.
    found.or_else(|| (2..header.len() - 1).rfind(is_before_maximum)).filter(|&column| column >= 2)
}

fn last_number(identifier: &str) -> &str {
    let identifier = identifier.trim();
    &identifier[identifier.trim_end_matches(|c: char| c.is_ascii_digit()).len()..]
}

/// Moodle writes a lone dash for no date, which is no formula.
fn as_text(cell: &str) -> String {
    if cell == "-" { cell.to_owned() } else { text(cell) }
}
