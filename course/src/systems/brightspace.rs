//! Brightspace (D2L): its grade book, which it exports and imports in one form, and its download.
//!
//! The download has a folder named `10231-55012 - Ann Oak - Mar 1, 2027 1110 PM` for each attempt, or
//! loose files that begin so. The grade book has neither of those numbers, so only the name can be matched.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use anyhow::{Result, bail, ensure};
use jiff::civil::DateTime;
use regex_lite::Regex;
use turnstone_protocol::names::fold;
use turnstone_tournament::csv_export::{cell, text};
use turnstone_tournament::roster::columns::{plain, position};
use turnstone_tournament::roster::contact::is_address;
use turnstone_tournament::{Grades, Person, value_under};

use super::{CourseSystem, Listing, local_time, pattern, read_export};
use crate::download::{Attempt, Author, Layout, RosterIndex};
use crate::roster::{Grid, Maximum};
use crate::sheet::{Filler, GradeSheet, column_name, headings, number};

pub(super) const SYSTEM: CourseSystem = CourseSystem {
    name: "brightspace",
    title: "Brightspace",
    adapt_roster: Some(adapt_roster),
    read_download,
    write_sheet: Some(write_sheet),
};

/// The grade book's last column, which has a `#` in every row.
const END_OF_LINE: &str = "End-of-Line Indicator";
/// The columns by which it knows a student. It exports their values after a `#`.
const ID_COLUMNS: [&str; 2] = ["OrgDefinedId", "Username"];
/// What follows an item's name in the heading of its points.
const POINTS: &str = " Points Grade";
/// What follows the name of an item that takes no points.
const NOT_POINTS: [&str; 2] = [" Grade Symbol", " Text Grade"];

/// A heading such as `HW5 Points Grade <Numeric MaxPoints:100 Weight:10>`. Its words may be translated.
static ITEM: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?<label>.+?) <(?<kind>\S+) [^:<>]+: ?(?<maximum>[\d.,]+)"));

fn adapt_roster(grid: &mut Grid) {
    let last = grid.header.len().saturating_sub(1);
    let has_marks = !grid.rows.is_empty() && grid.rows.iter().all(|line| line.cell(last) == "#");
    if !has_marks && position(&grid.header, END_OF_LINE).is_none() {
        return;
    }
    for heading in &grid.header {
        let points = ITEM.captures(heading).and_then(|parts| number(&parts["maximum"]));
        grid.maxima.extend(
            points.map(|points| Maximum {
                names: names_of(heading).map(str::to_owned).into(),
                points,
            }),
        );
    }
    if !grid.name_columns.is_empty() {
        return;
    }
    // The headings are translated, or the export has no names. The last name would come before the first.
    let is_name = |cell: &str| cell.starts_with(char::is_alphabetic) && !is_address(cell);
    let before_items = (0..last).take_while(|&column| !grid.header[column].contains('<'));
    let mut names = before_items
        .filter(|&column| grid.rows.iter().any(|line| is_name(line.cell(column))))
        .skip_while(|&column| column == 0);
    if let (Some(last_name), Some(first_name)) = (names.next(), names.next()) {
        return grid.name_by(&[first_name, last_name]);
    }
    // A column that is the whole name is not kept, and the sheet needs this one.
    grid.add_column(&grid.header[0].clone(), |line| {
        line.cell(0).trim_start_matches('#').to_owned()
    });
    grid.name_by(&[grid.header.len() - 1]);
}

/// What `grade_column` may call an item: its heading, that without the part in brackets, or its name alone.
fn names_of(heading: &str) -> [&str; 3] {
    let label = heading.split_once(" <").map_or(heading, |(label, _)| label);
    [heading, label, item_of(heading).unwrap_or(label)]
}

/// The name of the item whose points are under `heading`, if that is in English.
fn item_of(heading: &str) -> Option<&str> {
    let start = heading.to_ascii_lowercase().rfind(&POINTS.to_ascii_lowercase())?;
    Some(&heading[..start])
}

/// What an item's name in a download says.
struct Name<'a> {
    account: &'a str,
    /// A student's name, perhaps beside an id, or after the name of a group and ` - `.
    owner: &'a str,
    date: &'a str,
    file: &'a str,
}

fn parse(name: &str) -> Option<Name<'_>> {
    static START: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(\d+)-\d+ - "));
    let start = START.captures(name)?;
    let rest = &name[start[0].len()..];
    // Both the owner and the file may have a ` - ` in them, so the date is found by its numbers.
    rest.match_indices("- ").find_map(|(end, _)| {
        let after = &rest[end + 2..];
        let (date, file) = after.split_once(" - ").unwrap_or((after, ""));
        let numbers = numbers_in(date);
        let is_date = numbers.len() >= 3 && numbers.iter().any(|number| is_year(number));
        is_date.then_some(Name {
            account: start.get(1)?.as_str(),
            owner: rest[..end].trim(),
            date,
            file,
        })
    })
}

fn read_download(listing: &mut Listing<'_>) -> Result<Option<Layout>> {
    if !listing.is_mostly(|item| parse(&item.name).is_some()) {
        return Ok(None);
    }
    // Any member may submit for a group, so all who did are the authors of each of its attempts.
    let mut submitters: HashMap<&str, BTreeSet<&str>> = HashMap::new();
    for name in listing.items.iter().filter_map(|item| parse(&item.name)) {
        if let Some((group, member)) = name.owner.rsplit_once(" - ") {
            submitters.entry(group).or_default().insert(member);
        }
    }
    Ok(Some(Layout::gather("a Brightspace download", listing.items, |item| {
        let Name { account, owner, date, file } = parse(&item.name)?;
        let author = student_called(owner, account, listing.roster);
        let mut attempt = match file {
            "" => Attempt::whole(item, author),
            file => Attempt::new(item, Some(file), author),
        };
        attempt.time = read_date(date).and_then(local_time);
        if let Some(roster) = listing
            .roster
            .filter(|roster| attempt.authors[0].id.is_none() && !roster.has_name(owner))
        {
            let group = owner.rsplit_once(" - ").map_or(owner, |(group, _)| group);
            if roster.has_group(group) {
                (attempt.authors, attempt.is_by_group) = (vec![Author::of_group(group)], true);
            } else if let Some(members) = submitters.get(group).filter(|_| group != owner) {
                attempt.authors = members
                    .iter()
                    .map(|member| student_called(member, group, Some(roster)))
                    .collect();
                attempt.is_by_group = true;
            }
        }
        Some(([account, owner, date].map(str::to_owned), attempt))
    })))
}

/// Some sites put a user name or an id before or after the name. That is taken for one only if the roster agrees.
fn student_called(owner: &str, account: &str, roster: Option<&RosterIndex<'_>>) -> Author {
    let author = |name: &str, id: Option<&str>| Author {
        name: Some(name.to_owned()),
        id: id.map(|id| id.trim_matches(['(', ')']).to_owned()),
        account: Some(account.to_owned()),
        ..Author::default()
    };
    let splits = [' ', '_'].into_iter().flat_map(|gap| {
        [owner.split_once(gap), owner.rsplit_once(gap).map(|(name, id)| (id, name))]
    });
    let mut with_id = splits.flatten().map(|(id, name)| author(name, Some(id)));
    let found =
        roster.and_then(|roster| with_id.find(|author| roster.find_surely(author).is_some()));
    found.unwrap_or_else(|| author(owner, None))
}

/// The months in English, French, Spanish, Portuguese, German, Dutch, Italian and Swedish, without accents.
const MONTHS: [&str; 12] = [
    "january janvier enero janeiro januar januari gennaio",
    "february fevrier febrero fevereiro februari febbraio",
    "march mars marzo marco marz mrz maart mrt",
    "april avril abril aprile",
    "may mai mayo maio mei maggio maj",
    "june juin junio junho juni giugno",
    "july juillet julio julho juli luglio",
    "august aout agosto augustus augusti",
    "september septembre septiembre setembro settembre",
    "october octobre octubre outubro oktober ottobre",
    "november novembre noviembre novembro",
    "december decembre diciembre dezembro dezember dicembre",
];
/// The words of a date that add nothing to its numbers.
const FILLERS: [&str; 9] = ["de", "a", "at", "h", "m", "om", "um", "uhr", "er"];

/// Reads a date in the form of the instructor's account, whose time has lost its colon: `Mar 1, 2027 905 PM`,
/// `1 mars 2027 2105` or `2027-03-01 21 05`. Gives `None` where it would have to guess, as for `01-03-2027`.
fn read_date(text: &str) -> Option<DateTime> {
    let text = text.replace(['年', '月', '日'], " ");
    let text =
        deunicode::deunicode(&text).to_lowercase().replace("p. m", "pm").replace("p.m", "pm");
    let text = text.replace("a. m", "am").replace("a.m", "am");
    let mut words: Vec<&str> = text.split(|c: char| !c.is_ascii_alphabetic()).collect();
    words.retain(|word| !word.is_empty() && !FILLERS.contains(word));
    let half = words.pop_if(|word| matches!(*word, "am" | "pm"));
    let (year, month, day, time) = match (&words[..], &numbers_in(&text)[..]) {
        ([], [year, month, day, time @ ..]) if is_year(year) => {
            (*year, month.parse().ok()?, *day, time.concat())
        }
        ([month], [year, day, time @ ..]) if is_year(year) => {
            (*year, month_called(month)?, *day, time.concat())
        }
        ([month], [day, year, time @ ..]) => (*year, month_called(month)?, *day, time.concat()),
        _ => return None,
    };
    let (hour, minute) =
        time.split_at_checked(time.len().checked_sub(2).filter(|_| time.len() <= 4)?)?;
    let hour: i8 = hour.parse().ok()?;
    let hour = half.map_or(hour, |half| hour % 12 + if half == "pm" { 12 } else { 0 });
    DateTime::new(year.parse().ok()?, month, day.parse().ok()?, hour, minute.parse().ok()?, 0, 0)
        .ok()
}

/// The number of the only month that has a name which begins with `word`.
fn month_called(word: &str) -> Option<i8> {
    let mut months = (1..).zip(MONTHS).filter(|(_, names)| {
        word.len() >= 3 && names.split(' ').any(|name| name.starts_with(word))
    });
    months.next().filter(|_| months.next().is_none()).map(|(number, _)| number)
}

fn numbers_in(text: &str) -> Vec<&str> {
    text.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty()).collect()
}

fn is_year(digits: &str) -> bool {
    digits.len() == 4 && digits.starts_with("20")
}

/// The ids and the grade's column come from `export`, a grade book, or else from the roster. The sheet
/// has no names, since Brightspace's documentation says to import none.
fn write_sheet(grades: &Grades, export: Option<&[u8]>) -> Result<GradeSheet> {
    let export = read_export(export)?;
    let mut filler = Filler::new(grades);
    let rows = filler.rows(export.as_ref())?;
    let known = headings(grades, export.as_ref());
    // A translated export's own columns are known by their `#`.
    let people: Vec<&Person> = match &export {
        Some(export) => export.people.iter().collect(),
        None => grades.students().map(|(_, student)| &student.person).collect(),
    };
    let sample = |heading: &str| {
        people
            .iter()
            .map(|person| value_under(&person.extra, heading))
            .max_by_key(|value| value.len())
            .unwrap_or_default()
    };
    let is_id = |heading: &&str| {
        ID_COLUMNS.iter().any(|id| plain(id) == plain(heading))
            || (sample(heading).starts_with('#')
                && sample(heading) != "#"
                && !heading.contains('<'))
    };
    let mut ids: Vec<&str> = known.iter().copied().filter(is_id).take(ID_COLUMNS.len()).collect();
    // The user name must be the second.
    ids.sort_by_key(|heading| plain(heading) == "username");
    ensure!(
        !ids.is_empty(),
        "there is no column `OrgDefinedId` or `Username`, which Brightspace uses to identify a \
         student; give --into an export of its grade book"
    );
    let end = known.iter().copied().find(|heading| sample(heading) == "#").unwrap_or(END_OF_LINE);
    let title =
        choose_column(grades, &known, |heading| sample(heading).is_empty(), &mut filler.notes)?;
    let out_of = ITEM.captures(&title).and_then(|parts| number(&parts["maximum"]));
    filler.check_maximum(out_of.or(grades.rubric.out_of))?;

    let mut lines = vec![ids.iter().copied().chain([title.as_str(), end]).map(text).collect()];
    for (person, student) in rows {
        let (name, old) = (&person.name, value_under(&person.extra, &title));
        let mut line: Vec<String> = ids
            .iter()
            .map(|heading| {
                format!("#{}", value_under(&person.extra, heading).trim_start_matches('#'))
            })
            .collect();
        if line.iter().all(|id| id == "#") {
            filler.notes.push(format!(
                "warning: {name} has no Brightspace id, and so has no row; give --into a new \
                 export of the grade book"
            ));
            continue;
        }
        if !old.is_empty() && number(old).is_none() && student.overridden.is_none() {
            filler
                .notes
                .push(format!("{name} is marked {old:?} in Brightspace, and so has no row"));
            continue;
        }
        if let Some((total, most)) = student.total.zip(out_of).filter(|(total, most)| total > most)
        {
            filler.notes.push(format!("warning: Brightspace will lower the {total} of {name} to {most}, unless the item has \"Can Exceed\""));
        }
        line.push(filler.grade(student, old).unwrap_or_else(|| cell(&person.extra, &title)));
        line.push("#".to_owned());
        lines.push(line);
    }
    Ok(filler.finish(lines))
}

/// The heading of the item to fill. With no `grade_column`, an export's only item is taken if it has no grades yet.
fn choose_column(
    grades: &Grades,
    headings: &[&str],
    is_blank: impl Fn(&str) -> bool,
    notes: &mut Vec<String>,
) -> Result<String> {
    let wanted = column_name(grades);
    let mut items = headings.to_vec();
    items.retain(|heading| item_of(heading).is_some() || ITEM.is_match(heading));
    let mut named = items.clone();
    named.retain(|heading| names_of(heading).iter().any(|name| fold(name) == fold(wanted)));
    let takes_no_points = headings.iter().any(|heading| {
        NOT_POINTS.iter().any(|kind| fold(names_of(heading)[1]) == fold(&format!("{wanted}{kind}")))
    });
    let heading = match (&named[..], &items[..]) {
        ([heading], _) => (*heading).to_owned(),
        ([_, _, ..], _) => bail!(
            "`grade_column` matches more than one column: {}; give the full name of one",
            named.join("; ")
        ),
        ([], [only])
            if grades.rubric.column.is_none() && item_of(only).is_some() && is_blank(only) =>
        {
            notes.push(format!(
                "the grades go into {only:?}, the grade book's only item (set `grade_column` to \
                 change this)"
            ));
            (*only).to_owned()
        }
        ([], _) => {
            notes.push(format!(
                "the grade book's export has no item {wanted:?}, so Brightspace will offer to create it; to fill one that exists, set `grade_column` to its name"
            ));
            format!("{}{POINTS}", names_of(wanted)[2])
        }
    };
    let is_pass_or_fail =
        ITEM.captures(&heading).is_some_and(|parts| plain(&parts["kind"]) == "passfail");
    ensure!(
        !(is_pass_or_fail || (named.is_empty() && takes_no_points)),
        "the item {wanted:?} is not numeric; in Brightspace, make a numeric item, and export the \
         grade book again"
    );
    Ok(heading)
}
