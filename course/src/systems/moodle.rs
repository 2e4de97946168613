//! Moodle: its download, and an assignment's grading worksheet, which is both a roster and a sheet
//! that it imports. Its grade book imports a plain list too.
//!
//! The download has folders named `Jane Doe_123456_assignsubmission_file_`, or loose files that begin so.

use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use regex_lite::Regex;
use turnstone_protocol::decode::decode;
use turnstone_protocol::names::fold;
use turnstone_tournament::csv_export::{cell, text};
use turnstone_tournament::identity::Identity;
use turnstone_tournament::roster::columns::{is_id, kind, plain, position};
use turnstone_tournament::{Grades, StudentGrade, value_under};

use super::{CourseSystem, Listing, non_blank, pattern};
use crate::download::{Attempt, Author, Layout, RosterIndex, squash};
use crate::roster::{Grid, Line, Maximum};
use crate::sheet::{Filler, GradeSheet, column_name, number};

pub(super) const SYSTEM: CourseSystem = CourseSystem {
    name: "moodle",
    title: "Moodle",
    adapt_roster: Some(adapt_roster),
    read_download,
    write_sheet: Some(write_sheet),
};

/// The default group of a team assignment has no number.
static NAME: LazyLock<Regex> = LazyLock::new(|| {
    let owner = r"(?<owner>(?<name>.*?)(?:_(?<number>\d+))?)";
    pattern(&format!("^{owner}_assignsubmission_(?<plugin>[a-z]+)(?:_(?<file>.*))?$"))
});

/// How a worksheet's `Identifier` begins, in English. Under blind marking, it is everyone's name too.
const PARTICIPANT: &str = "Participant ";
/// "No" in the common languages, as under "Grade can be changed".
const NO: &str = "no nein non não nee nie nej nei ei ne nem hayır нет 否 いいえ 아니오";

/// "Status" in the common languages. Under blind marking, it is the heading after the identifier's.
const STATUS: &str = "status statut état estado estatus stato stan stav tila durum állapot статус состояние ステータス 状態 状态 狀態 상태";
/// The column that is added to a worksheet which is translated or blind, with the identifiers in English.
const ENGLISH_IDENTIFIER: &str = "Moodle ID";

/// A worksheet in any language has the identifier first, and then the name unless the marking is blind.
fn adapt_roster(grid: &mut Grid) {
    let word = identifiers_word(&grid.rows).map(str::to_owned);
    let is_english = word.as_deref() == Some(PARTICIPANT);
    // The instructor may have added rows that have no identifier.
    let has_identifier =
        |line: &Line| word.is_some() && word_before_number(line.cell(0)) == word.as_deref();
    let rows: Vec<&[String]> =
        grid.rows.iter().filter(|line| has_identifier(line)).map(|line| &line.cells[..]).collect();
    // Where only the cells can tell, the maximum must have the column "Grade can be changed" after it.
    let by_cells = column_before_maximum(&rows, grid.header.len().saturating_sub(1));
    let maximum = position(&grid.header, "Maximum grade").or(by_cells.map(|column| column + 1));
    let points =
        maximum.and_then(|column| grid.rows.iter().find_map(|line| number(line.cell(column))));
    grid.maxima.extend(points.map(|points| Maximum { names: Vec::new(), points }));
    if word.is_none() || !(is_english || maximum.is_some()) {
        return;
    }
    if grid.name_columns.is_empty() {
        grid.name_by(&[usize::from(!is_blind(&grid.header, by_cells))]);
    }
    if !is_english || grid.name_columns == [0] || !is_id(&grid.header[0]) {
        grid.add_column(ENGLISH_IDENTIFIER, |line| {
            let identifier = format!("{PARTICIPANT}{}", last_number(line.cell(0)));
            if has_identifier(line) { identifier } else { String::new() }
        });
    }
}

/// "Participant" in the worksheet's language: the word that at least half of the first cells have before a number.
fn identifiers_word(rows: &[Line]) -> Option<&str> {
    let words = || rows.iter().filter_map(|line| word_before_number(line.cell(0)));
    words().take(3).find(|&word| 2 * words().filter(|&other| other == word).count() >= rows.len())
}

/// What an identifier has before its number. A letter or two are no word, but the start of a school's id.
fn word_before_number(cell: &str) -> Option<&str> {
    let word = cell.trim_end_matches(|c: char| c.is_ascii_digit());
    (word.len() < cell.len() && word.chars().filter(|c| c.is_alphabetic()).count() >= 3)
        .then_some(word)
}

/// Whether a worksheet has no column of names. Only the status then comes between the identifier and the grade.
fn is_blind(header: &[String], grade_column: Option<usize>) -> bool {
    let second = header.get(1).map_or(String::new(), |heading| plain(heading));
    STATUS.split(' ').any(|word| word == second)
        || (grade_column == Some(2) && kind(&second).is_none())
}

fn read_download(listing: &mut Listing<'_>) -> Result<Option<Layout>> {
    if !listing.is_mostly(|item| NAME.is_match(&item.name)) {
        return Ok(None);
    }
    let mut layout = Layout::gather("a Moodle download", listing.items, |item| {
        let parts = NAME.captures(&item.name)?;
        let author = Author {
            name: non_blank(&parts["name"]).filter(|name| name != PARTICIPANT.trim()),
            id: parts.name("number").map(|number| format!("{PARTICIPANT}{}", number.as_str())),
            ..Author::default()
        };
        let file = (&parts["plugin"] == "file")
            .then(|| parts.name("file").map_or("", |file| file.as_str()));
        Some((parts["owner"].to_owned(), Attempt::new(item, file, author)))
    });
    if let Some(roster) = listing.roster {
        drop_blind_names(&mut layout.attempts, roster);
        tell_groups_from_students(&mut layout.attempts, roster);
    }
    Ok(Some(layout))
}

/// Under blind marking, each name is the word "Participant" in the site's language, and only the number counts.
fn drop_blind_names(attempts: &mut [Attempt], roster: &RosterIndex<'_>) {
    let Some(word) = attempts.first().and_then(|attempt| attempt.authors[0].name.clone()) else {
        return;
    };
    let is_everyones =
        attempts.iter().all(|attempt| attempt.authors[0].name.as_ref() == Some(&word));
    let identifiers =
        roster.students.iter().flat_map(|student| student.ids.iter().chain([&student.name]));
    let mut words = identifiers
        .filter(|id| !last_number(id).is_empty())
        .map(|id| squash(id.trim_end_matches(char::is_numeric)));
    let is_known = words.any(|known| known == squash(&word));
    if is_everyones
        && (is_known || attempts.len() > 1)
        && !roster.has_name(&word)
        && !roster.has_group(&word)
    {
        for attempt in attempts {
            attempt.authors[0].name = None;
        }
    }
}

/// A group's folder has the group's name and number, and that number can equal a participant's by chance.
/// A download is either all groups' or all students', so the kind of name that the roster knows more often decides.
fn tell_groups_from_students(attempts: &mut [Attempt], roster: &RosterIndex<'_>) {
    // Moodle escapes a group's `&` as for a web page, and then drops that character from the folder's name.
    let group_of = |attempt: &Attempt| {
        attempt.authors[0].name.as_deref().unwrap_or_default().replace("amp;", "")
    };
    let groups = attempts.iter().filter(|attempt| roster.has_group(&group_of(attempt))).count();
    let students =
        attempts.iter().filter(|attempt| roster.find_surely(&attempt.authors[0]).is_some()).count();
    for attempt in attempts {
        if groups > 0 && groups >= students {
            attempt.authors[0] = Author::of_group(&group_of(attempt));
            attempt.is_by_group = true;
        } else if students == 0 && attempt.authors[0].name.is_some() {
            attempt.authors[0].id = None;
        }
    }
}

/// With no worksheet to fill, this writes one in English if the roster has the identifiers.
fn write_sheet(grades: &Grades, worksheet: Option<&[u8]>) -> Result<GradeSheet> {
    match worksheet {
        // The line ends within a cell are kept, which they are not in the text that `decode` gives.
        Some(bytes) => fill_worksheet(grades, &decode(bytes, None).encoding.decode(bytes).0),
        None if grades.students().all(|(_, student)| is_in_english_worksheet(student)) => {
            short_worksheet(grades)
        }
        None => list_for_grade_book(grades),
    }
}

/// The student's `Identifier`, if the roster is a worksheet or the download named the entrants.
fn identifier(student: &StudentGrade) -> Option<&String> {
    student.ids.iter().find(|id| id.starts_with(PARTICIPANT))
}

fn is_in_english_worksheet(student: &StudentGrade) -> bool {
    let has = |wanted: &str| student.person.extra.iter().any(|(heading, _)| heading == wanted);
    identifier(student).is_some() && (has("Grade") || !has(ENGLISH_IDENTIFIER))
}

/// A list by id and address, for the grade book's own import.
fn list_for_grade_book(grades: &Grades) -> Result<GradeSheet> {
    let contact = grades.students().find_map(|(_, student)| student.contact.as_ref());
    let mut columns: Vec<&str> =
        contact.iter().flat_map(|contact| contact.headings()).map(String::as_str).collect();
    columns.retain(|&heading| heading != ENGLISH_IDENTIFIER);
    ensure!(
        !columns.is_empty(),
        "the roster has no id or e-mail column, which Moodle uses to identify a student; give \
         --into the assignment's grading worksheet"
    );
    let mut filler = Filler::new(grades);
    let note = "this sheet is for the import in Moodle's grade book; to upload grades in the assignment \
         instead, give --into its grading worksheet";
    filler.notes.push(note.to_owned());
    filler.check_maximum(grades.rubric.out_of)?;
    let title = column_name(grades);
    let header = ["Full name"].into_iter().chain(columns.iter().copied()).chain([title]);
    let mut rows = vec![header.map(text).collect()];
    for (person, student) in filler.rows(None)? {
        let ids = columns.iter().map(|heading| cell(&person.extra, heading));
        let grade = filler.grade(student, value_under(&person.extra, title));
        let grade = grade.unwrap_or_else(|| cell(&person.extra, title));
        rows.push([text(&person.name)].into_iter().chain(ids).chain([grade]).collect());
    }
    Ok(filler.finish(rows))
}

/// A short worksheet in English, with the cells that the roster had.
fn short_worksheet(grades: &Grades) -> Result<GradeSheet> {
    let mut rows =
        vec![["Identifier", "Full name", "Grade", "Last modified (grade)"].map(text).into()];
    let mut cells = Vec::new();
    let mut maximum = grades.rubric.out_of.map(|most| most.to_string());
    for (_, student) in grades.students() {
        let extra = &student.person.extra;
        maximum = non_blank(value_under(extra, "Scale")).or(maximum);
        let is_locked = is_no(value_under(extra, "Grade can be changed"));
        cells.push(GradeCell { student, row: rows.len(), is_locked });
        let id = identifier(student).cloned().unwrap_or_default();
        // Moodle writes a lone dash for no date, which is no formula.
        let [grade, modified] = ["Grade", "Last modified (grade)"].map(|heading| {
            if value_under(extra, heading) == "-" { "-".to_owned() } else { cell(extra, heading) }
        });
        rows.push(vec![id, text(&student.person.name), grade, modified]);
    }
    fill(Filler::new(grades), rows, 2, &cells, maximum)
}

/// Fills in a worksheet that was downloaded in any language. Moodle finds its columns by their
/// translated headings, so all are kept, and every cell but a grade comes back as it was.
fn fill_worksheet(grades: &Grades, worksheet: &str) -> Result<GradeSheet> {
    let table = read_rows(worksheet)?;
    let column = grade_column(grades, &table).context(
        "no column of grades was found in the worksheet; download it again as CSV, or set \
         `grade_column` to that column's heading",
    )?;
    let (header, rows) = (&table[0], &table[1..]);
    let mut filler = Filler::new(grades);
    let name = usize::from(!is_blind(header, Some(column)));
    let sought =
        rows.iter().map(|row| (row[name].as_str(), identity_of_row(&header[..column], row)));
    let students =
        filler.students_of_rows(sought, |student| identity_of_student(student, &header[0]))?;

    let own_rows = rows.iter().zip(&students).filter(|(_, student)| student.is_some());
    let mut maxima = own_rows.map(|(row, _)| row.get(column + 1));
    let maximum = maxima.clone().next().flatten().and_then(|cell| non_blank(cell));
    let has_maximum = header.get(column + 1).is_some_and(|heading| fold(heading) == "scale")
        || maxima.all(is_maximum_or_scale);
    let maximum = maximum.filter(|_| has_maximum);
    let mut cells = Vec::new();
    for (row, student) in (1..).zip(students) {
        // The state of a marking workflow may come between the maximum and "Grade can be changed".
        let is_locked =
            has_maximum && table[row].iter().skip(column + 2).take(2).any(|cell| is_no(cell));
        cells.extend(student.map(|student| GradeCell { student, row, is_locked }));
    }
    fill(filler, table, column, &cells, maximum)
}

/// `headings` are those before the grade's.
fn identity_of_row(headings: &[String], row: &[String]) -> Identity {
    let mut identity = Identity::named(row[1].trim());
    identity.add(PARTICIPANT, last_number(&row[0]));
    for (heading, value) in headings.iter().zip(row).skip(2) {
        identity.add(heading, value.trim());
    }
    identity
}

/// `first_heading` is "Identifier" in the worksheet's language.
fn identity_of_student(student: &StudentGrade, first_heading: &str) -> Identity {
    let mut identity = Identity::of(&student.person, student.contact.as_ref());
    let translated = value_under(&student.person.extra, first_heading);
    identity.add(PARTICIPANT, last_number(identifier(student).map_or(translated, |id| id)));
    identity
}

/// Where one student's grade is in a worksheet.
struct GradeCell<'a> {
    student: &'a StudentGrade,
    row: usize,
    is_locked: bool,
}

/// Writes the grades into one column of `table`. `maximum` is the cell beside each: a number, or the items of a scale.
fn fill(
    mut filler: Filler<'_>,
    mut table: Vec<Vec<String>>,
    column: usize,
    cells: &[GradeCell<'_>],
    maximum: Option<String>,
) -> Result<GradeSheet> {
    let mut locked = Vec::new();
    for GradeCell { student, .. } in cells.iter().filter(|cell| cell.is_locked) {
        locked.push(format!(
            "the grade of {} is locked in Moodle, so it stays as it is",
            student.person.name
        ));
    }
    let out_of = maximum.as_deref().and_then(number);
    if maximum.is_some() && out_of.is_none() {
        let why = "this assignment is graded on a scale, which does not accept numbers; in Moodle, set \
             its grade type to Point, and download the worksheet again";
        bail!([vec![why.to_owned()], locked].concat().join("; "));
    }
    filler.notes.extend(locked);
    filler.check_maximum(out_of)?;
    // Moodle reads a number as its user's language writes it.
    let decimal_mark = if maximum.is_some_and(|maximum| maximum.contains(',')) { "," } else { "." };
    for GradeCell { student, row, .. } in cells.iter().filter(|cell| !cell.is_locked) {
        if let Some((total, most)) = student.total.zip(out_of).filter(|(total, most)| total > most)
        {
            filler.notes.push(format!(
                "warning: Moodle will ignore the {total} of {}, because it accepts at most \
                 {most} from a worksheet; type that grade into the grade book",
                student.person.name
            ));
        }
        if let Some(grade) = filler.grade(student, &table[*row][column]) {
            table[*row][column] = grade.replace('.', decimal_mark);
        }
    }
    Ok(filler.finish(table))
}

fn is_no(cell: &str) -> bool {
    NO.split(' ').any(|word| word == cell.trim().to_lowercase())
}

/// A scale has one item on each line.
fn is_maximum_or_scale(cell: Option<&String>) -> bool {
    cell.is_some_and(|cell| number(cell).is_some() || cell.trim().contains('\n'))
}

/// The header and the rows, all of one length. A spreadsheet may have saved them with another delimiter.
fn read_rows(worksheet: &str) -> Result<Vec<Vec<String>>> {
    let first_line =
        worksheet.split(['\r', '\n']).find(|line| !line.trim().is_empty()).unwrap_or_default();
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
        Some(index) => bail!(
            "row {} has different columns from the first row; give the worksheet exactly as you \
             downloaded it",
            index + 1
        ),
        None => Ok(rows),
    }
}

/// By its heading, or in another language as the column before the maximum, which all rows share.
fn grade_column(grades: &Grades, table: &[Vec<String>]) -> Option<usize> {
    let (header, rows) = table.split_first()?;
    let rows: Vec<&[String]> = rows.iter().map(Vec::as_slice).collect();
    let headed = |wanted: &str| header.iter().position(|heading| fold(heading) == fold(wanted));
    let found = grades.rubric.column.as_deref().and_then(headed).or_else(|| headed("Grade"));
    found
        .or_else(|| column_before_maximum(&rows, header.len()))
        .filter(|&column| column >= 2 && !rows.is_empty())
}

/// Among the first `width` columns, the last that holds grades and has the same maximum or scale after it in every row.
fn column_before_maximum(rows: &[&[String]], width: usize) -> Option<usize> {
    let first = rows.first()?;
    // The identifier comes before it, and the name or the status.
    (2..width.saturating_sub(1)).rfind(|&column| {
        let maximum = first.get(column + 1);
        let items = maximum.filter(|cell| number(cell).is_none()).map_or("", String::as_str);
        let is_grade = |cell: &str| {
            cell.is_empty()
                || number(cell).is_some()
                || items.lines().any(|item| item.trim() == cell)
        };
        is_maximum_or_scale(maximum)
            && rows.iter().all(|row| row.get(column + 1) == maximum && is_grade(row[column].trim()))
    })
}

fn last_number(identifier: &str) -> &str {
    let identifier = identifier.trim();
    &identifier[identifier.trim_end_matches(|c: char| c.is_ascii_digit()).len()..]
}
