//! Canvas: its download, and the sheet that its grade book imports.
//!
//! The download has loose files named `doejane[_LATE]_USER_ATTACHMENT_agent.py`.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use anyhow::Context;
use regex_lite::{Captures, Regex};
use turnstone_tournament::csv_export::{cell, headings, text, total, write};
use turnstone_tournament::identity::Identity;
use turnstone_tournament::{GradeStatus, Grades, Person, StudentGrade, value_under};

use super::{Layout, non_blank, pattern};
use crate::InputFile;
use crate::archive::Entry;
use crate::download::{Author, Item, Submission};
use crate::roster::grade_book::{is_column_of, maximum_in};
use crate::roster::{self, Roster};
use crate::sheet::{
    GradeSheet, SheetError, check_maximum, is_written, notes_on_old_grades, students_of_rows,
};

/// The forms of a file's name, in the order in which they are tried.
static NAMES: LazyLock<[Regex; 3]> = LazyLock::new(|| {
    let late = "(?<late>_LATE|_late)?";
    let owners = [
        // Anonymous grading has neither a name nor an id.
        "(?<late>LATE_)?(?<name>anon_[[:alnum:]]{5})".to_owned(),
        // The short number that ends a name such as `team_7` is not the id.
        format!(r"(?<name>\D*_\d\d?){late}_(?<id>\d{{3,}})"),
        format!(r"(?<name>.*?){late}_(?<id>\d+)"),
    ];
    let content = r"(?:\d+_(?<file>.+)|text\.html|link\.html)";
    owners.map(|owner| pattern(&format!("^(?<owner>{owner})_{content}$")))
});

/// The name of a file that was handed in again. Canvas adds a number, and from the eighth time a UUID.
static RESUBMITTED: LazyLock<Regex> = LazyLock::new(|| {
    let uuid = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}";
    pattern(&format!(r"^([^/]+?)(?:-{uuid}|-[1-9]\d?)+((?:\.[[:alpha:]][[:alnum:]+]*)*)$"))
});

fn parse(name: &str) -> Option<Captures<'_>> {
    NAMES.iter().find_map(|form| form.captures(name))
}

pub(super) fn is_named_so(item: &Item) -> bool {
    item.as_file().is_some() && parse(&item.name).is_some()
}

pub(super) fn sort_out(items: &[Item]) -> Layout {
    let mut by_owner: BTreeMap<String, Submission> = BTreeMap::new();
    let mut strays = Vec::new();
    for item in items {
        let Some(parts) = parse(&item.name) else {
            strays.push(item.name.clone());
            continue;
        };
        let submission = by_owner.entry(parts["owner"].to_owned()).or_insert_with(|| Submission {
            source: item.name.clone(),
            authors: vec![Author {
                name: non_blank(&parts["name"]),
                id: parts.name("id").map(|id| id.as_str().to_owned()),
                ..Author::default()
            }],
            is_late: parts.name("late").is_some(),
            ..Submission::default()
        });
        match parts.name("file") {
            Some(file) => submission.entries.extend(item.entries_as(file.as_str())),
            None => submission.has_text = true,
        }
    }
    let mut submissions: Vec<Submission> = by_owner.into_values().collect();
    for submission in &mut submissions {
        drop_resubmission_numbers(&mut submission.entries);
    }
    Layout { has_late_marks: true, ..Layout::new("a Canvas download", submissions, strays) }
}

/// Gives files their own names back, which imports and Java's classes need. Files that would then
/// share a name, such as `book-1.txt` and `book-2.txt`, were numbered by their author and stay so.
fn drop_resubmission_numbers(entries: &mut [Entry]) {
    let original = |entry: &Entry| RESUBMITTED.replace(&entry.path, "$1$2").into_owned();
    let mut uses: HashMap<String, usize> = HashMap::new();
    for entry in entries.iter() {
        *uses.entry(original(entry)).or_default() += 1;
    }
    for entry in entries {
        let name = original(entry);
        if uses[&name] == 1 {
            entry.path = name;
        }
    }
}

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

pub(super) fn sheet(grades: &Grades, into: Option<&InputFile>) -> anyhow::Result<GradeSheet> {
    let Some(file) = into else { return Ok(canvas_csv(grades, None)?) };
    let export = roster::read(&file.to_string(), &file.read()?, roster::Keys::default())?;
    canvas_csv(grades, Some(&export)).context(file.to_string())
}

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
