//! Writes the sheet on which the staff enter manual scores, and reads it back.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result, anyhow, bail, ensure};
use turnstone_protocol::names::fold;
use turnstone_protocol::printable;
use turnstone_sdk::Error;
use turnstone_tournament::csv_export::{cell, number, text, write};
use turnstone_tournament::identity::{Identity, match_up};
use turnstone_tournament::roster::columns::{Kind, is_about_another_person, is_id, kind, plain};
use turnstone_tournament::{
    EntrantGrade, Extra, GivenScore, GradeLine, Grades, LineGrade, StudentGrade,
};

use crate::roster::{self, Grid, Line};
use crate::{InputFile, sheet, systems};

/// The heading that tells a member's own row from the row of a team with the same name.
const MEMBER_OF: &str = "member of";

/// The manual lines, each with its place in the rubric.
fn manual_lines(grades: &Grades) -> Result<Vec<(usize, &GradeLine)>, Error> {
    let lines = grades.rubric.lines.iter().enumerate();
    let manual: Vec<_> = lines.filter(|(_, line)| line.is_manual()).collect();
    if manual.is_empty() {
        return Err(Error::Setup(format!(
            "the rubric of {} has no manual line; add a [[grade]] with `manual = true` to the \
             tournament file, then give the file to `edit` or `run`",
            grades.tournament
        )));
    }
    Ok(manual)
}

/// The sheet, with the manual scores so far. It has a row for each student or team, and one for each member with a personal score.
pub fn write_scores(grades: &Grades) -> Result<String> {
    let manual = manual_lines(grades)?;
    let has_teams = grades.entrants.iter().any(|entrant| entrant.students.len() > 1);
    let mut contact: Vec<&String> = Vec::new();
    for heading in
        grades.students().flat_map(|(_, own)| &own.contact).flat_map(|own| own.headings())
    {
        if !contact.contains(&heading) {
            contact.push(heading);
        }
    }
    let layout = Layout { manual, contact, has_teams };
    let mut rows = vec![layout.header()];
    for entrant in &grades.entrants {
        if let [only] = &entrant.students[..] {
            rows.push(layout.row(
                &only.person.name,
                &only.person.extra,
                ["", ""],
                &only.lines,
                &[],
            ));
            continue;
        }
        let members: Vec<&str> = entrant.students.iter().map(|own| &*own.person.name).collect();
        rows.push(layout.row(&entrant.name, &[], [&members.join("; "), ""], &entrant.lines, &[]));
        for StudentGrade { person, lines, .. } in &entrant.students {
            if layout
                .manual
                .iter()
                .any(|&(at, _)| lines[at].manual_score != entrant.lines[at].manual_score)
            {
                rows.push(layout.row(
                    &person.name,
                    &person.extra,
                    ["", &entrant.name],
                    lines,
                    &entrant.lines,
                ));
            }
        }
    }
    Ok(write(rows))
}

/// The columns of a sheet that is being written.
struct Layout<'a> {
    manual: Vec<(usize, &'a GradeLine)>,
    /// The headings of the roster's addresses and ids.
    contact: Vec<&'a String>,
    has_teams: bool,
}

impl Layout<'_> {
    fn header(&self) -> Vec<String> {
        let mut header = vec!["name".to_owned()];
        header.extend(self.contact.iter().map(|heading| text(heading)));
        if self.has_teams {
            header.extend(["members", MEMBER_OF].map(str::to_owned));
        }
        for (_, GradeLine { name, points, .. }) in &self.manual {
            header.extend(
                [format!("{name} (out of {points})"), format!("{name} comment")]
                    .map(|own| text(&own)),
            );
        }
        header
    }

    /// `about_team` has the cells of the two columns about teams. A score that is among `of_team` is left out.
    fn row(
        &self,
        name: &str,
        extra: &Extra,
        about_team: [&str; 2],
        lines: &[LineGrade],
        of_team: &[LineGrade],
    ) -> Vec<String> {
        let mut row = vec![text(name)];
        row.extend(self.contact.iter().map(|heading| cell(extra, heading)));
        if self.has_teams {
            row.extend(about_team.map(text));
        }
        for &(at, _) in &self.manual {
            let shared = of_team.get(at).and_then(|team| team.manual_score.as_ref());
            let manual_score = lines[at]
                .manual_score
                .as_ref()
                .filter(|&manual_score| Some(manual_score) != shared);
            row.push(number(manual_score.map(|manual_score| manual_score.points)));
            row.push(text(manual_score.map_or("", |manual_score| &manual_score.comment)));
        }
        row
    }
}

/// The manual scores in a sheet that has been filled in, and lines that say how it was read.
pub fn read_scores_file(
    file: &InputFile,
    grades: &Grades,
) -> Result<(Vec<GivenScore>, Vec<String>)> {
    let bytes =
        file.read_to_limit(roster::MAX_BYTES).with_context(|| format!("cannot read {file}"))?;
    read_scores(&file.to_string(), &bytes, grades)
}

/// The same for the bytes of a file, which messages call `file`. An empty cell changes nothing.
pub fn read_scores(
    file: &str,
    bytes: &[u8],
    grades: &Grades,
) -> Result<(Vec<GivenScore>, Vec<String>)> {
    let manual = manual_lines(grades)?;
    let (grid, source) = roster::read_table(file, bytes, systems::adapt_roster)?;
    let columns = find_columns(&grid.header, &manual).context(file.to_owned())?;
    let rows: Vec<&Line> =
        grid.rows.iter().filter(|row| columns.iter().any(|own| own.is_filled_in(row))).collect();
    ensure!(!rows.is_empty(), "{file} has no scores; fill in the points, and save the file");
    let mut scores = Vec::new();
    for (row, owner) in rows.iter().zip(find_owners(&grid, &rows, grades)) {
        let read = owner.and_then(|owner| read_row(&grid, row, owner, &columns));
        let at_line = |why| anyhow!("{file}, line {}: {why}; no score was saved", row.number);
        scores.extend(read.map_err(at_line)?);
    }
    let read_lines = columns.iter().map(|own| {
        format!("the scores for {} are from {:?}", own.line.name, grid.header[own.points])
    });
    let report = source.into_iter().chain(read_lines);
    Ok((scores, report.map(|line| printable(&format!("{file}: {line}"))).collect()))
}

/// Where a sheet has one line's points and comments.
struct Columns<'a> {
    line: &'a GradeLine,
    points: usize,
    comment: Option<usize>,
}

impl Columns<'_> {
    fn is_filled_in(&self, row: &Line) -> bool {
        self.comment.into_iter().chain([self.points]).any(|column| !row.cell(column).is_empty())
    }
}

/// A heading may end in brackets, as `Report (out of 20)` does, and a column of Canvas's grade book.
fn find_columns<'a>(
    header: &[String],
    manual: &[(usize, &'a GradeLine)],
) -> Result<Vec<Columns<'a>>> {
    let mut found = Vec::new();
    for &(_, line) in manual {
        let name = plain(&line.name);
        let is_another_line =
            |heading: &str| manual.iter().any(|(_, other)| plain(&other.name) == plain(heading));
        let is_points = |heading: &str| {
            let start = heading.strip_suffix(')').and_then(|rest| rest.rsplit_once('('));
            plain(heading) == name
                || start.is_some_and(|(start, _)| plain(start) == name && !is_another_line(heading))
        };
        let Some(points) = only_column(header, is_points)? else { continue };
        let is_comment =
            |heading: &str| plain(heading).strip_prefix(&name).is_some_and(is_word_for_comment);
        found.push(Columns { line, points, comment: only_column(header, is_comment)? });
    }
    match &mut found[..] {
        [] => {
            let names: Vec<String> =
                manual.iter().map(|(_, line)| format!("{:?}", line.name)).collect();
            bail!(
                "no column has the heading {}; `tournament manual-scores NAME` prints a sheet to fill in",
                names.join(" or ")
            )
        }
        [only] if only.comment.is_none() => {
            only.comment = only_column(header, |heading| is_word_for_comment(&plain(heading)))?
        }
        _ => {}
    }
    Ok(found)
}

fn is_word_for_comment(word: &str) -> bool {
    ["comment", "comments", "feedback"].contains(&word)
}

fn only_column(header: &[String], fits: impl Fn(&str) -> bool) -> Result<Option<usize>> {
    let mut columns = (0..header.len()).filter(|&at| fits(&header[at]));
    match (columns.next(), columns.next()) {
        (Some(one), Some(other)) => {
            bail!(
                "the columns {:?} and {:?} are for the same thing; remove one",
                header[one],
                header[other]
            )
        }
        (only, _) => Ok(only),
    }
}

/// Whom a row is about.
#[derive(Clone, Copy)]
enum Owner<'a> {
    Team(&'a EntrantGrade),
    Student(&'a StudentGrade),
}

/// A row is about a team if it has the team's name and no ids. Any other is matched by id, address or name.
fn find_owners<'a>(grid: &Grid, rows: &[&Line], grades: &'a Grades) -> Vec<Result<Owner<'a>>> {
    let students: Vec<&StudentGrade> = grades.students().map(|(_, student)| student).collect();
    let known: Vec<Identity> =
        students.iter().map(|student| identity_of_student(student)).collect();
    let by_name: HashMap<String, usize> =
        students.iter().enumerate().map(|(at, own)| (fold(&own.person.name), at)).collect();
    let teams: HashMap<String, &EntrantGrade> =
        grades.entrants.iter().map(|entrant| (fold(&entrant.name), entrant)).collect();
    let chosen = students.iter().flat_map(|own| &own.contact).flat_map(|own| own.headings());
    let chosen: HashSet<&String> = chosen.collect();
    let id_columns: Vec<usize> = (0..grid.header.len())
        .filter(|&at| chosen.contains(&grid.header[at]) || is_usual_id(&grid.header[at]))
        .collect();
    let member_of = grid.header.iter().position(|heading| plain(heading) == plain(MEMBER_OF));

    let (mut sought, mut named_teams) = (Vec::new(), Vec::new());
    for row in rows {
        let name = unescaped(&grid.name(row)).to_owned();
        let is_personal = id_columns.iter().chain(&member_of).any(|&at| !row.cell(at).is_empty());
        let team =
            teams.get(&fold(&name)).filter(|_| !is_personal || !by_name.contains_key(&fold(&name)));
        let ids = id_columns.iter().map(|&at| (grid.header[at].as_str(), unescaped(row.cell(at))));
        sought.push(if team.is_some() { Identity::default() } else { identity(&name, ids) });
        named_teams.push((name, team));
    }
    let places = match_up(&sought, &known);
    let owner = |((name, team), place): ((String, Option<&&'a EntrantGrade>), Option<usize>)| {
        if let Some(team) = team {
            return Ok(Owner::Team(team));
        }
        ensure!(
            place.is_some() || !name.is_empty(),
            "this row has no name; give it one, or remove it"
        );
        let place = place.with_context(|| {
            format!(
                "{name:?} does not match exactly one student, or another row is for the same \
                 student; check the name and any id"
            )
        })?;
        let by_id = &students[place].person.name;
        // Someone has sorted one column without the others.
        ensure!(
            by_name.get(&fold(&name)).is_none_or(|&named| named == place),
            "the row has the name of {name}, but the id or e-mail address of {by_id}"
        );
        Ok(Owner::Student(students[place]))
    };
    named_teams.into_iter().zip(places).map(owner).collect()
}

fn is_usual_id(heading: &str) -> bool {
    is_id(heading) || (kind(heading) == Some(Kind::Email) && !is_about_another_person(heading))
}

fn identity_of_student(StudentGrade { person, contact, .. }: &StudentGrade) -> Identity {
    let is_chosen =
        |heading: &String| contact.iter().any(|own| own.headings().any(|chosen| chosen == heading));
    let ids = person.extra.iter().filter(|(heading, _)| is_chosen(heading));
    identity(&person.name, ids.map(|(heading, value)| (heading.as_str(), value.as_str())))
}

/// A spreadsheet drops the zeros in front of an id, and saves a long one as `1.23E+11`, which tells nothing.
fn identity<'a>(name: &str, ids: impl Iterator<Item = (&'a str, &'a str)>) -> Identity {
    let mut identity = Identity::named(name);
    for (heading, value) in ids.filter(|(_, value)| !value.contains("E+")) {
        identity.add(heading, value.trim_start_matches(['#', '0']));
    }
    identity
}

fn read_row(
    grid: &Grid,
    row: &Line,
    owner: Owner<'_>,
    columns: &[Columns<'_>],
) -> Result<Vec<GivenScore>> {
    const QUOTE: &str = "put quotes around a number or a comment that has a comma";
    ensure!(
        row.cells.len() <= grid.header.len(),
        "this row has more cells than the header; {QUOTE}"
    );
    let (name, is_member) = match owner {
        Owner::Team(team) => (&team.name, false),
        Owner::Student(student) => (&student.person.name, true),
    };
    let mut scores = Vec::new();
    for own in columns.iter().filter(|own| own.is_filled_in(row)) {
        let (line, out_of, written) = (&own.line.name, own.line.points, row.cell(own.points));
        let comment = own
            .comment
            .map(|column| unescaped(row.cell(column)).to_owned())
            .filter(|own| !own.is_empty());
        ensure!(!written.is_empty(), "{name} has a comment for {line}, and no points");
        let points = sheet::number(written).filter(|points| (0.0..=out_of).contains(points));
        ensure!(
            points.is_some(),
            "{name} has {written:?} for {line}, which takes a number from 0 to {out_of}"
        );
        if let Some(digits) = comment.as_ref().filter(|comment| comment.parse::<u32>().is_ok()) {
            bail!(
                "the comment for {name} is only {digits:?}, which may be part of the points; {QUOTE}"
            );
        }
        scores.push(GivenScore {
            name: name.clone(),
            is_member,
            line: line.clone(),
            points,
            comment,
        });
    }
    Ok(scores)
}

/// A cell without the apostrophe that keeps a spreadsheet from taking it for a formula.
fn unescaped(written: &str) -> &str {
    written.strip_prefix('\'').filter(|rest| text(rest) == written).unwrap_or(written)
}
