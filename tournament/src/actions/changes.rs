//! Says in words which settings and which grades differ after an action.

use std::collections::{BTreeSet, HashMap};

use serde_json::{Value, json};
use turnstone_protocol::counted;

use crate::{State, StudentGrade, TournamentConfig, TournamentState, grading};

/// The most students whose new grades are listed one by one.
const MOST_LISTED: usize = 20;
/// A value that is longer than this, such as a game's rules, is not quoted.
const LONGEST_VALUE: usize = 60;

/// A line for each key of the tournament's file that differs.
pub(super) fn of_settings(before: &TournamentConfig, after: &TournamentConfig) -> Vec<String> {
    let mut lines = Vec::new();
    if before != after {
        compare_tables(&json!(before), &json!(after), "", &mut lines);
    }
    lines
}

/// `place` says which table of the file these are, in words that can follow a key.
fn compare_tables(before: &Value, after: &Value, place: &str, lines: &mut Vec<String>) {
    let tables = [before, after].into_iter().filter_map(Value::as_object);
    let keys: BTreeSet<&String> = tables.flat_map(|table| table.keys()).collect();
    for key in keys {
        let (old, new) = (&before[key], &after[key]);
        match key.as_str() {
            _ if old == new => {}
            "hosted" => compare_tables(old, new, " in [hosted]", lines),
            "phase" => compare_lists(old, new, "phase", lines),
            "grade" => compare_lists(old, new, "rubric line", lines),
            _ => lines.push(describe_change(&format!("`{key}`{place}"), old, new)),
        }
    }
}

/// Compares two lists of tables, each of which is called `item` and has a number.
fn compare_lists(before: &Value, after: &Value, item: &str, lines: &mut Vec<String>) {
    for index in 0.. {
        let name = format!("{item} {}", index + 1);
        match (before.get(index), after.get(index)) {
            (Some(old), Some(new)) => compare_tables(old, new, &format!(" of {name}"), lines),
            (Some(_), None) => lines.push(format!("{name} is removed")),
            (None, Some(_)) => lines.push(format!("{name} is added")),
            (None, None) => break,
        }
    }
}

fn describe_change(key: &str, old: &Value, new: &Value) -> String {
    let is_long = [old, new].iter().any(|value| value.to_string().len() > LONGEST_VALUE);
    match (old, new) {
        (_, Value::Null) => format!("{key} is no longer set"),
        _ if is_long => format!("{key} has changed"),
        (Value::Null, _) => format!("{key} is now {new}"),
        _ => format!("{key} was {old}, and is now {new}"),
    }
}

/// A line for each student whose total differs. While matches are being played, totals mean little.
pub(super) fn of_grades(before: &TournamentState, after: &TournamentState) -> Vec<String> {
    let is_at_rest = matches!(before.state, State::Finished | State::Paused);
    if !is_at_rest || after.is_purged || after.schedule.stages().is_empty() {
        return Vec::new();
    }
    let (old, new) = (grading::grades(before), grading::grades(after));
    let old_totals: HashMap<&String, Option<f64>> =
        old.students().map(|(_, student)| (&student.person.name, student.total)).collect();
    let mut lines: Vec<String> = new
        .students()
        .filter_map(|(_, student)| describe_total(student, *old_totals.get(&student.person.name)?))
        .collect();
    if lines.len() > MOST_LISTED {
        let others = lines.split_off(MOST_LISTED).len();
        lines.push(format!("the total also changes for {}", counted(others, "more student")));
    }
    lines
}

/// `None` if the student's total is still `old`.
fn describe_total(student: &StudentGrade, old: Option<f64>) -> Option<String> {
    let name = &student.person.name;
    (old != student.total).then(|| match (old, student.total) {
        (Some(old), Some(new)) => format!("{name} gets {new}, in place of {old}"),
        (None, Some(new)) => format!("{name} gets {new}"),
        (_, None) => format!("{name} has no grade now"),
    })
}
