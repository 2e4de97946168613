//! Canvas: its grade book, its download, and the sheet that its grade book imports.
//!
//! The download has loose files named `doejane[_LATE]_USER_ATTACHMENT_agent.py`.

use std::sync::LazyLock;

use anyhow::{Result, bail, ensure};
use regex_lite::{Captures, Regex};
use turnstone_protocol::names::fold;
use turnstone_tournament::csv_export::{cell, text};
use turnstone_tournament::roster::columns::{plain, position};
use turnstone_tournament::{Grades, value_under};

use super::{CourseSystem, Listing, non_blank, pattern, read_export};
use crate::download::{Attempt, Author, Basis, Layout, RosterIndex, Verdict};
use crate::roster::{ABOUT_ASSIGNMENTS, Grid, Line, Maximum};
use crate::sheet::{Filler, GradeSheet, column_name, headings, number};

pub(super) const SYSTEM: CourseSystem = CourseSystem {
    name: "canvas",
    title: "Canvas",
    adapt_roster: Some(adapt_roster),
    read_download,
    write_sheet: Some(write_sheet),
};

/// The test student's name, for a grade book that has no logins.
const TEST_STUDENT: [&str; 4] =
    ["studenttest", "teststudent", "estudiantedeprueba", "depruebaestudiante"];

/// The students begin after the row "Points Possible", which has each assignment's maximum.
fn adapt_roster(grid: &mut Grid) {
    let mut first_rows = grid.rows.iter().take(3);
    let points_row =
        first_rows.find(|line| line.cells.iter().any(|cell| plain(cell) == "pointspossible"));
    if let Some(line) = points_row {
        for (heading, points) in grid.header.iter().zip(&line.cells) {
            // Canvas writes a separator for thousands too, and always two decimals.
            let (whole, decimals) = points.rsplit_once(['.', ',']).unwrap_or((points, ""));
            let points = number(&format!("{}.{decimals}", whole.replace(['.', ',', ' '], "")));
            let names = names_of(heading).map(str::to_owned).into();
            grid.maxima.extend(points.map(|points| Maximum { names, points }));
        }
        let last = line.number;
        grid.skip(ABOUT_ASSIGNMENTS, |_, line| line.number <= last);
    } else if position(&grid.header, "SIS User ID").is_none() {
        return;
    }
    // The test student's name is translated, but its login is always a SHA-1, which no person's is.
    let login = position(&grid.header, "SIS Login ID");
    let has_hash = |line: &Line| {
        let login = login.map_or("", |column| line.cell(column));
        login.len() == 40 && login.bytes().all(|byte| byte.is_ascii_hexdigit())
    };
    let is_hash_unusual = grid.rows.iter().filter(|line| has_hash(line)).count() == 1;
    grid.skip("Canvas's test student", |grid, line| {
        let names = [plain(&grid.name(line)), plain(line.cell(0))];
        (is_hash_unusual && has_hash(line))
            || names.iter().any(|name| TEST_STUDENT.contains(&name.as_str()))
    });
}

/// What `grade_column` may call an assignment: `Homework 5 (7310)`, or that without Canvas's number.
fn names_of(heading: &str) -> [&str; 2] {
    let parts = heading.strip_suffix(')').and_then(|rest| rest.rsplit_once(" ("));
    let title = parts.filter(|(_, number)| number.parse::<u64>().is_ok()).map(|(title, _)| title);
    [heading, title.unwrap_or(heading)]
}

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

fn parse(name: &str) -> Option<Captures<'_>> {
    NAMES.iter().find_map(|form| form.captures(name))
}

fn read_download(listing: &mut Listing<'_>) -> Result<Option<Layout>> {
    if !listing.is_mostly(|item| item.as_file().is_some() && parse(&item.name).is_some()) {
        return Ok(None);
    }
    let mut layout = Layout::gather("a Canvas download", listing.items, |item| {
        let parts = parse(&item.name)?;
        let [id, file] = ["id", "file"].map(|part| parts.name(part).map(|found| found.as_str()));
        let author = Author {
            name: non_blank(&parts["name"]),
            id: id.map(str::to_owned),
            ..Author::default()
        };
        let attempt = Attempt {
            is_late: parts.name("late").is_some(),
            is_numbered: true,
            ..Attempt::new(item, file, author)
        };
        Some((parts["owner"].to_owned(), attempt))
    });
    if let Some(roster) = listing.roster {
        let mut authors = layout.attempts.iter().flat_map(|attempt| &attempt.authors);
        ensure!(
            authors
                .any(|author| author.id.is_some()
                    || matches!(roster.find(author), Verdict::Student(..))),
            "its files name no students, because Canvas grades this assignment anonymously; turn anonymous grading off in the assignment's settings, and download again"
        );
        for attempt in &mut layout.attempts {
            attempt.is_by_group = is_group(&attempt.authors[0], roster);
        }
    }
    Ok(Some(Layout { has_late_flags: true, ..layout }))
}

/// A group's files have the id of one member, and the group's name, which may be made of its members' names.
fn is_group(author: &Author, roster: &RosterIndex<'_>) -> bool {
    let name = author.name.as_deref().unwrap_or_default();
    match roster.find(author) {
        Verdict::Student(_, Basis::IdAlone) => true,
        Verdict::Student(..) if !roster.has_name(name) => {
            roster.students.iter().filter(|student| student.may_be_called(name)).count() > 1
        }
        _ => false,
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

/// The ids and the grade's column come from `export`, a grade book, or else from the roster.
fn write_sheet(grades: &Grades, export: Option<&[u8]>) -> Result<GradeSheet> {
    let export = read_export(export)?;
    let mut filler = Filler::new(grades);
    let rows = filler.rows(export.as_ref())?;
    let known = headings(grades, export.as_ref());
    ensure!(
        ID_COLUMNS.iter().any(|heading| known.contains(heading)),
        "there is no column `ID`, `SIS User ID` or `SIS Login ID`, which Canvas uses to identify \
         a student; give --into an export of its grade book"
    );
    // Canvas refuses a header that has these in any other order.
    let has_sis = ID_COLUMNS[1..].iter().any(|heading| known.contains(heading));
    let columns = [&ID_COLUMNS[..if has_sis { 3 } else { 1 }], &["Section"]].concat();
    let title = choose_column(column_name(grades), &known, &mut filler.notes)?;
    let is_ignored = SUMS.iter().any(|sum| title.contains(sum))
        || title == "Student"
        || columns.contains(&title);
    ensure!(!is_ignored, "Canvas ignores a column called {title:?}; set another `grade_column`");
    let out_of = export.as_ref().and_then(|export| export.maximum_of(title));
    filler.check_maximum(out_of.or(grades.rubric.out_of))?;
    if grades.rubric.has_late_penalty() && grades.entrants.iter().any(|entrant| entrant.is_late) {
        let note = "the totals already include the late penalty, so a late policy in Canvas would \
             deduct it twice";
        filler.notes.push(note.to_owned());
    }

    let header = ["Student"].into_iter().chain(columns.iter().copied()).chain([title]);
    let mut lines = vec![header.map(text).collect()];
    for (person, student) in rows {
        let (name, old) = (&person.name, value_under(&person.extra, title));
        if ID_COLUMNS.iter().all(|heading| value_under(&person.extra, heading).is_empty()) {
            filler.notes.push(format!(
                "warning: {name} has no Canvas id; give --into a new export of the grade book"
            ));
        }
        let mut grade = cell(&person.extra, title);
        if old.eq_ignore_ascii_case(NOT_ASSIGNED) {
            filler.notes.push(format!(
                "warning: Canvas will ignore the grade of {name}, whose cell is N/A; assign the work to them there, and export the grade book again"
            ));
        } else if old.eq_ignore_ascii_case(EXCUSED) && student.overridden.is_none() {
            filler.notes.push(format!("{name} is excused in Canvas, and stays excused"));
        } else {
            grade = filler.grade(student, old).unwrap_or(grade);
        }
        let ids = columns.iter().map(|heading| cell(&person.extra, heading));
        lines.push([text(name)].into_iter().chain(ids).chain([grade]).collect());
    }
    Ok(filler.finish(lines))
}

/// The heading of the assignment called `wanted`, or that name itself if the grade book has none.
fn choose_column<'a>(
    wanted: &'a str,
    headings: &[&'a str],
    notes: &mut Vec<String>,
) -> Result<&'a str> {
    let mut found = headings.to_vec();
    found.retain(|heading| names_of(heading).iter().any(|name| fold(name) == fold(wanted)));
    match found[..] {
        [] => notes.push(format!(
            "Canvas will ask whether {wanted:?} is a new assignment; to fill one that exists, set `grade_column` to its name, as the grade book spells it"
        )),
        [heading] => return Ok(heading),
        _ => bail!("`grade_column` matches more than one column: {}; give the full name of one", found.join("; ")),
    }
    Ok(wanted)
}
