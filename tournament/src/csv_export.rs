//! CSV for spreadsheets.

use turnstone_protocol::{Fault, printable};

use crate::entrants::{ContactColumns, Extra, IssuedToken, all_headings, value_under};
use crate::ladder::on_demand::{Usage, list_of};
use crate::roster::usual_contact_columns;
use crate::{Grades, LadderRow, Row, Standings, StudentGrade, Submission};

/// A spreadsheet runs a cell that begins like a formula. An apostrophe in front keeps it text.
pub fn text(cell: &str) -> String {
    let is_formula = cell.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
        || cell.starts_with(['\t', '\r']);
    if is_formula { format!("'{cell}") } else { cell.to_owned() }
}

/// A sheet is often printed to a terminal, so a cell keeps no control character but its tabs and line ends.
fn escape_controls(cell: &str) -> String {
    let escape_line = |line: &str| line.split('\t').map(printable).collect::<Vec<_>>().join("\t");
    let escape_lines =
        |lines: &str| lines.split('\n').map(escape_line).collect::<Vec<_>>().join("\n");
    cell.split("\r\n").map(escape_lines).collect::<Vec<_>>().join("\r\n")
}

pub fn write(rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut writer = csv::WriterBuilder::new().flexible(true).from_writer(Vec::new());
    for row in rows {
        let cells = row.iter().map(|cell| escape_controls(cell));
        writer.write_record(cells).expect("it writes to memory");
    }
    String::from_utf8_lossy(&writer.into_inner().expect("it writes to memory")).into_owned()
}

/// Every heading that these rows have, in order.
pub fn headings<'a>(rows: impl Iterator<Item = &'a Vec<(String, String)>>) -> Vec<&'a str> {
    all_headings(rows.map(Vec::as_slice))
}

/// A roster's value as a cell. A number stays a number.
pub fn cell(extra: &[(String, String)], heading: &str) -> String {
    let value = value_under(extra, heading);
    if value.parse().is_ok_and(f64::is_finite) && !value.starts_with('+') {
        value.to_owned()
    } else {
        text(value)
    }
}

const FAULTS: [Fault; 5] =
    [Fault::InitTimeout, Fault::TurnTimeout, Fault::IllegalMove, Fault::Disconnected, Fault::Left];

/// The standings as a CSV for the grade book.
pub fn standings_csv(Standings { rows }: &Standings) -> String {
    let own = "rank name played score mean wins draws rating rating_low rating_high walkovers absent faults";
    let mut header: Vec<String> = own.split(' ').map(str::to_owned).collect();
    header.extend(FAULTS.iter().map(Fault::to_string));
    header.extend(["reconnects", "think_ms", "max_think_ms", "status", "alias"].map(str::to_owned));
    let extra = headings(rows.iter().map(|row| &row.extra));
    // These come after the roster's columns, which formulas in a grade book may count on finding in place.
    let phases = rows.iter().map(|row| row.phase_means.len()).max().unwrap_or(0);
    let mut last: Vec<String> = (1..=phases).map(|phase| format!("phase_{phase}_mean")).collect();
    last.push("owed_matches".to_owned());
    let has_reasons = rows.iter().any(|row| row.not_playing.is_some());
    last.extend(has_reasons.then(|| "not_playing".to_owned()));
    for heading in &extra {
        let is_taken = header.iter().chain(&last).any(|own| own.eq_ignore_ascii_case(heading));
        header.push(if is_taken { format!("roster {heading}") } else { text(heading) });
    }
    header.extend(last);
    let short = |number: f64| ((number * 1e6).round() / 1e6).to_string();
    let line = |row: &Row| {
        let mut cells = vec![row.rank.to_string(), text(&row.name), row.played.to_string()];
        cells.extend([row.score, row.mean, row.wins.into(), row.draws.into()].map(short));
        cells.extend(
            row.rating
                .map_or_else(Default::default, |own| [own.rating, own.low, own.high].map(short)),
        );
        let faults = FAULTS.iter().map(|fault| row.faults.get(fault).copied().unwrap_or(0));
        let counts =
            [row.walkovers, row.absent, row.faults.values().sum()].into_iter().chain(faults);
        cells.extend(counts.chain([row.reconnects]).map(|count| count.to_string()));
        cells.extend([short(row.think_ms), short(row.max_think_ms)]);
        cells.extend([format!("{:?}", row.status).to_lowercase(), text(&row.alias)]);
        cells.extend(extra.iter().map(|heading| cell(&row.extra, heading)));
        let means = (0..phases).map(|phase| row.phase_means.get(phase).copied().flatten());
        cells.extend(means.map(|mean| mean.map(short).unwrap_or_default()));
        cells.push(row.owed.to_string());
        cells.extend(has_reasons.then(|| text(row.not_playing.as_deref().unwrap_or_default())));
        cells
    };
    write(std::iter::once(header).chain(rows.iter().map(line)))
}

pub fn ladder_csv(rows: &[LadderRow]) -> String {
    let header = ["rank", "name", "version", "played", "rating", "rating_low", "rating_high"];
    let row = |row: &LadderRow| {
        let rank = row.rank.map(|rank| rank.to_string()).unwrap_or_default();
        let mut cells =
            vec![rank, text(&row.name), row.version.to_string(), row.played.to_string()];
        cells.extend(
            row.rating
                .iter()
                .flat_map(|own| [own.rating, own.low, own.high])
                .map(|points| points.to_string()),
        );
        cells.resize(header.len(), String::new());
        cells
    };
    write(std::iter::once(header.map(str::to_owned).into()).chain(rows.iter().map(row)))
}

/// Who has played whom in matches on demand.
pub fn usage_csv(class: &[Usage]) -> String {
    let header =
        ["name", "played_a_classmate", "allows_classmates", "asked", "challenged", "challenged_by"];
    let rows = class.iter().map(|usage| {
        vec![
            text(&usage.name),
            usage.has_played_a_classmate().to_string(),
            usage.allows_classmates.to_string(),
            usage.asked.to_string(),
            text(&list_of(&usage.challenged)),
            text(&list_of(&usage.challenged_by)),
        ]
    });
    write(std::iter::once(header.map(str::to_owned).into()).chain(rows))
}

pub fn submissions_csv(submissions: &[Submission]) -> String {
    let header = ["name", "state", "language", "hash", "detail", "late"].map(str::to_owned).into();
    let row = |submission: &Submission| {
        let late = if submission.is_late { "late" } else { "" };
        [
            &submission.name,
            &submission.state.to_string(),
            &submission.language,
            &submission.hash,
            &submission.detail,
            late,
        ]
        .map(text)
        .into()
    };
    write(std::iter::once(header).chain(submissions.iter().map(row)))
}

/// A CSV of `name,token`, with the columns that a mail merge needs to send each token to the right person.
pub fn tokens_csv(tokens: &[IssuedToken]) -> String {
    let unchosen = tokens.iter().filter(|issued| issued.contact.is_none());
    let usual =
        usual_contact_columns(&unchosen.map(|issued| &issued.extra[..]).collect::<Vec<&Extra>>());
    let contacts: Vec<&ContactColumns> =
        tokens.iter().map(|issued| issued.contact.as_ref().unwrap_or(&usual)).collect();
    let has_email = contacts.iter().any(|contact| contact.email.is_some());
    let has_aliases = tokens.iter().any(|issued| issued.alias != issued.name);
    let has_teams = tokens.iter().any(|issued| issued.member.is_some());
    let mut ids: Vec<&str> = Vec::new();
    for heading in contacts.iter().flat_map(|contact| &contact.ids) {
        if !ids.contains(&heading.as_str()) {
            ids.push(heading);
        }
    }

    let mut header = vec!["name".to_owned(), "token".to_owned()];
    header.extend(has_email.then(|| "email".to_owned()));
    header.extend(has_aliases.then(|| "alias".to_owned()));
    header.extend(ids.iter().map(|heading| id_heading(heading)));
    header.extend(has_teams.then(|| "member".to_owned()));
    let mut rows = vec![header];
    for (issued, contact) in tokens.iter().zip(contacts) {
        let email = contact.email.as_ref().map(|heading| cell(&issued.extra, heading));
        let mut row = vec![text(&issued.name), issued.token.clone()];
        row.extend(has_email.then(|| email.unwrap_or_default()));
        row.extend(has_aliases.then(|| text(&issued.alias)));
        row.extend(ids.iter().map(|heading| cell(&issued.extra, heading)));
        row.extend(has_teams.then(|| text(issued.member.as_deref().unwrap_or_default())));
        rows.push(row);
    }
    write(rows)
}

/// An id column's heading, kept apart from the sheet's own.
fn id_heading(heading: &str) -> String {
    let is_taken = ["name", "token", "email", "alias"].contains(&heading.to_lowercase().as_str());
    if is_taken { format!("roster {heading}") } else { text(heading) }
}

/// `name`, a column for each line of the rubric, `total`, `status` and `reason`.
pub fn grades_csv(grades: &Grades) -> String {
    let mut header = vec!["name".to_owned()];
    header.extend(grades.rubric.lines.iter().map(|line| text(&line.name)));
    header.extend(["total", "status", "reason"].map(str::to_owned));
    let mut rows = vec![header];
    for (_, student) in grades.students() {
        let mut row = vec![text(&student.person.name)];
        let lines = grades.rubric.lines.iter().zip(&student.lines);
        row.extend(lines.map(|(line, grade)| number(grade.given_points(line))));
        row.extend([total(student), student.status.to_string(), text(&student.reason)]);
        rows.push(row);
    }
    write(rows)
}

/// The cell for a total, which is empty for a student who has none.
pub fn total(student: &StudentGrade) -> String {
    number(student.total)
}

pub fn number(number: Option<f64>) -> String {
    number.map(|number| number.to_string()).unwrap_or_default()
}
