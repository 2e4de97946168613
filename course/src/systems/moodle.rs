//! Moodle: its download, and the sheets that it imports, which are an assignment's grading worksheet
//! and a list for its grade book.
//!
//! The download has folders named `Jane Doe_123456_assignsubmission_file_`, or loose files that begin so.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use anyhow::Context;
use regex_lite::Regex;
use turnstone_protocol::decode::decode;
use turnstone_protocol::names::fold;
use turnstone_tournament::csv_export::{cell, text, total, write};
use turnstone_tournament::identity::Identity;
use turnstone_tournament::{GradeStatus, Grades, StudentGrade, value_under};

use super::{Layout, non_blank, pattern};
use crate::InputFile;
use crate::download::{Author, Item, Submission};
use crate::roster::grade_book::number;
use crate::sheet::{
    GradeSheet, SheetError, check_maximum, is_written, notes_on_old_grades, students_of_rows,
};

/// The default group of a team assignment has no number.
static NAME: LazyLock<Regex> = LazyLock::new(|| {
    let owner = r"(?<owner>(?<name>.*?)(?:_(?<number>\d+))?)";
    pattern(&format!("^{owner}_assignsubmission_(?<plugin>[a-z]+)(?:_(?<file>.*))?$"))
});

/// The word before the number in the worksheet's `Identifier`, and everyone's name under blind marking.
const PARTICIPANT: &str = "Participant";

pub(super) fn is_named_so(item: &Item) -> bool {
    NAME.is_match(&item.name)
}

pub(super) fn sort_out(items: &[Item]) -> Layout {
    let mut by_owner: BTreeMap<String, Submission> = BTreeMap::new();
    let mut strays = Vec::new();
    for item in items {
        let Some(parts) = NAME.captures(&item.name) else {
            strays.push(item.name.clone());
            continue;
        };
        let author = Author {
            name: non_blank(&parts["name"]).filter(|name| name != PARTICIPANT),
            id: parts.name("number").map(|number| format!("{PARTICIPANT} {}", number.as_str())),
            may_be_group: true,
            ..Author::default()
        };
        let submission = by_owner.entry(parts["owner"].to_owned()).or_insert_with(|| Submission {
            source: item.name.clone(),
            authors: vec![author],
            ..Submission::default()
        });
        if &parts["plugin"] == "file" {
            let file = parts.name("file").map_or("", |file| file.as_str());
            submission.entries.extend(item.entries_as(file));
        } else {
            submission.has_text = true;
        }
    }
    Layout::new("a Moodle download", by_owner.into_values().collect(), strays)
}

pub(super) fn sheet(grades: &Grades, into: Option<&InputFile>) -> anyhow::Result<GradeSheet> {
    let Some(file) = into else { return Ok(moodle_csv(grades)?) };
    moodle_worksheet_csv(grades, &decode(&file.read()?, None).text).context(file.to_string())
}

/// How a worksheet's first cell begins, in English. A number follows.
const IDENTIFIER_START: &str = "Participant ";
/// "No" in the common languages, as under "Grade can be changed".
const NO: [&str; 16] = [
    "no",
    "nein",
    "non",
    "não",
    "nee",
    "nie",
    "nej",
    "nei",
    "ei",
    "ne",
    "nem",
    "hayır",
    "нет",
    "否",
    "いいえ",
    "아니오",
];

/// The student's `Identifier`, if the roster is a worksheet or the hand-ins named the entrants.
fn identifier(student: &StudentGrade) -> Option<&String> {
    student.ids.iter().find(|id| id.starts_with(IDENTIFIER_START))
}

/// With no worksheet to fill: one in English if the roster has the identifiers, or else a list by
/// id and address, for the grade book's own import.
pub fn moodle_csv(grades: &Grades) -> Result<GradeSheet, SheetError> {
    let students: Vec<&StudentGrade> = grades.students().map(|(_, student)| student).collect();
    if students.iter().all(|student| identifier(student).is_some()) {
        return worksheet_from_roster(grades, &students);
    }
    let contact = students.iter().find_map(|student| student.contact.as_ref());
    let columns: Vec<&String> = contact.iter().flat_map(|contact| contact.headings()).collect();
    if columns.is_empty() {
        return Err(SheetError::NoMoodleIds);
    }
    let title = grades.rubric.column.as_ref().unwrap_or(&grades.tournament);
    let mut header = vec!["Full name".to_owned()];
    header.extend(columns.iter().chain([&title]).map(|heading| text(heading)));
    let mut notes = vec![
        "this is for the grade book's own import; for the assignment's, give --into its worksheet"
            .to_owned(),
    ];
    if let Some(out_of) = grades.rubric.out_of {
        notes.extend(check_maximum(grades, out_of)?);
    }
    let mut rows = vec![header];
    for student in students.iter().filter(|one| one.status != GradeStatus::Held) {
        let extra = &student.person.extra;
        let ids = columns.iter().map(|heading| cell(extra, heading));
        let is_ours = is_written(student, value_under(extra, title));
        let grade = if is_ours { total(student) } else { cell(extra, title) };
        rows.push([text(&student.person.name)].into_iter().chain(ids).chain([grade]).collect());
    }
    notes.extend(notes_on_old_grades(
        students.iter().map(|&one| (one, value_under(&one.person.extra, title))),
    ));
    Ok(GradeSheet { csv: write(rows), notes })
}

/// A short worksheet in English, with the cells that the roster had.
fn worksheet_from_roster(
    grades: &Grades,
    students: &[&StudentGrade],
) -> Result<GradeSheet, SheetError> {
    let mut rows = Vec::new();
    let mut cells = Vec::new();
    for &student in students {
        let extra = &student.person.extra;
        let scale = value_under(extra, "Scale");
        cells.push(GradeCell {
            student,
            old: value_under(extra, "Grade"),
            maximum: if scale.is_empty() {
                grades.rubric.out_of.map(|most| most.to_string()).unwrap_or_default()
            } else {
                scale.to_owned()
            },
            can_change: value_under(extra, "Grade can be changed"),
        });
        let id = identifier(student).cloned().unwrap_or_default();
        let modified = value_under(extra, "Last modified (grade)");
        // Moodle writes a lone dash for no date, which is no formula.
        let modified = if modified == "-" { modified.to_owned() } else { text(modified) };
        rows.push(vec![id, text(&student.person.name), cell(extra, "Grade"), modified]);
    }
    let (new_grades, notes) = fill(grades, &cells)?;
    for (row, new) in rows.iter_mut().zip(new_grades) {
        if let Some(new) = new {
            row[2] = new;
        }
    }
    let header = ["Identifier", "Full name", "Grade", "Last modified (grade)"].map(str::to_owned);
    Ok(GradeSheet { csv: write(std::iter::once(header.into()).chain(rows)), notes })
}

/// One student's grade in a worksheet, and the two cells after it.
struct GradeCell<'a> {
    student: &'a StudentGrade,
    old: &'a str,
    /// The maximum grade, or the items of a scale. It is empty if the worksheet has neither.
    maximum: String,
    can_change: &'a str,
}

impl GradeCell<'_> {
    fn is_locked(&self) -> bool {
        NO.contains(&self.can_change.trim().to_lowercase().as_str())
    }
}

/// The new text of each cell, or `None` where it stays as it was, and notes on them.
fn fill(
    grades: &Grades,
    cells: &[GradeCell<'_>],
) -> Result<(Vec<Option<String>>, Vec<String>), SheetError> {
    let mut notes = Vec::new();
    for cell in cells.iter().filter(|cell| cell.is_locked()) {
        notes.push(format!(
            "the grade of {} is locked in Moodle, so it stays as it is",
            cell.student.person.name
        ));
    }
    let maximum = cells.first().map_or("", |cell| cell.maximum.trim());
    let out_of = number(maximum);
    match out_of {
        Some(out_of) => notes.extend(check_maximum(grades, out_of)?),
        None if maximum.is_empty() => {}
        None => {
            return Err(SheetError::Scale(notes.iter().map(|note| format!("; {note}")).collect()));
        }
    }
    let open = cells.iter().filter(|cell| !cell.is_locked());
    notes.extend(notes_on_old_grades(open.map(|cell| (cell.student, cell.old))));
    let mut new_grades = Vec::new();
    for GradeCell { student, old, .. } in cells {
        if let Some((total, most)) = student.total.zip(out_of).filter(|(total, most)| total > most)
        {
            notes.push(format!(
                "warning: Moodle will ignore the {total} of {}, as it takes at most {most} from a worksheet; type it into the grade book",
                student.person.name
            ));
        }
        // Moodle reads a number as its user's language writes it.
        let decimal_mark = if maximum.contains(',') { "," } else { "." };
        new_grades
            .push(is_written(student, old).then(|| total(student).replace('.', decimal_mark)));
    }
    for (new, _) in new_grades.iter_mut().zip(cells).filter(|(_, cell)| cell.is_locked()) {
        *new = None;
    }
    Ok((new_grades, notes))
}

/// Fills in a worksheet that was downloaded in any language. Moodle finds its columns by their
/// translated headings, so all are kept, and every cell but a grade comes back as it was.
pub fn moodle_worksheet_csv(grades: &Grades, worksheet: &str) -> Result<GradeSheet, SheetError> {
    let mut rows = read_rows(worksheet)?;
    let (header, rows) = rows.split_first_mut().ok_or(SheetError::NoGradeColumn)?;
    let column = grade_column(grades, header, rows).ok_or(SheetError::NoGradeColumn)?;

    let identity_of_row = |row: &[String]| {
        let mut identity = Identity::named(row[1].trim());
        identity.add(IDENTIFIER_START, last_number(&row[0]));
        for (heading, value) in header.iter().zip(row).take(column).skip(2) {
            identity.add(heading, value.trim());
        }
        identity
    };
    let identity_of_student = |student: &StudentGrade| {
        let mut identity = Identity::of(&student.person, student.contact.as_ref());
        let translated = value_under(&student.person.extra, &header[0]);
        identity
            .add(IDENTIFIER_START, last_number(identifier(student).map_or(translated, |id| id)));
        identity
    };
    let sought = rows.iter().map(|row| (row[1].as_str(), identity_of_row(row))).collect();
    let (students, mut notes) = students_of_rows(grades, sought, identity_of_student)?;

    let after_grade = header.get(column + 1).map_or(String::new(), |heading| fold(heading));
    let has_maximum =
        after_grade == "scale" || rows.iter().all(|row| is_maximum_or_scale(row.get(column + 1)));
    let mut places = Vec::new();
    let mut cells = Vec::new();
    for (place, (row, student)) in rows.iter().zip(students).enumerate() {
        let Some(student) = student else { continue };
        places.push(place);
        cells.push(GradeCell {
            student,
            old: &row[column],
            maximum: row.get(column + 1).filter(|_| has_maximum).cloned().unwrap_or_default(),
            can_change: row.get(column + 2).filter(|_| has_maximum).map_or("", String::as_str),
        });
    }
    let (new_grades, more_notes) = fill(grades, &cells)?;
    notes.extend(more_notes);
    for (place, new) in places.into_iter().zip(new_grades) {
        if let Some(new) = new {
            rows[place][column] = new;
        }
    }
    Ok(GradeSheet { csv: write(std::iter::once(&*header).chain(&*rows).cloned()), notes })
}

/// A scale has one item on each line.
fn is_maximum_or_scale(cell: Option<&String>) -> bool {
    cell.is_some_and(|cell| number(cell).is_some() || cell.trim().contains('\n'))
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
        .from_reader(worksheet.as_bytes());
    let mut rows: Vec<Vec<String>> = reader.deserialize().collect::<Result<_, _>>()?;
    rows.retain(|row| row.iter().any(|cell| !cell.trim().is_empty()));
    for heading in rows.iter_mut().take(1).flatten() {
        *heading = heading.trim().to_owned();
    }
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
        let is_scale = number(&first[column + 1]).is_none();
        is_maximum_or_scale(first.get(column + 1))
            && rows.iter().all(|row| {
                let grade = row[column].trim();
                let holds_grade = grade.is_empty()
                    || number(grade).is_some()
                    || (is_scale && first[column + 1].lines().any(|item| item.trim() == grade));
                holds_grade && row[column + 1] == first[column + 1]
            })
    };
    let found = grades.rubric.column.as_deref().and_then(headed).or_else(|| headed("Grade"));
    // The first two columns are the identifier and the name.
    found.or_else(|| (2..header.len() - 1).rfind(is_before_maximum)).filter(|&column| column >= 2)
}

fn last_number(identifier: &str) -> &str {
    let identifier = identifier.trim();
    &identifier[identifier.trim_end_matches(|c: char| c.is_ascii_digit()).len()..]
}
