//! Says in words which settings differ between two versions of a tournament's file.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::TournamentConfig;

/// A value that is longer than this, such as a game's rules, is not quoted.
const LONGEST_VALUE: usize = 60;

/// A line for each key of the tournament's file that differs.
pub(crate) fn changed_settings(before: &TournamentConfig, after: &TournamentConfig) -> Vec<String> {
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

/// Compares two lists of tables, place by place. A table goes by its name if that is unchanged, or else by its number.
fn compare_lists(before: &Value, after: &Value, item: &str, lines: &mut Vec<String>) {
    for index in 0.. {
        let name = match (&before[index]["name"], &after[index]["name"]) {
            (name, new_name) if name.is_string() && name == new_name => {
                format!("the {item} {name}")
            }
            _ => format!("{item} {}", index + 1),
        };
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

#[test]
fn a_table_goes_by_its_name_only_if_that_is_unchanged() {
    let changes = |before: Value, after: Value| {
        let mut lines = Vec::new();
        compare_lists(&before, &after, "line", &mut lines);
        lines
    };
    let line = |name: &str, points: u32| json!({"name": name, "points": points});
    assert_eq!(
        changes(json!([line("A", 1)]), json!([line("A", 2)])),
        ["`points` of the line \"A\" was 1, and is now 2"]
    );
    assert_eq!(
        changes(json!([line("A", 1), line("B", 1)]), json!([line("B", 1)])),
        ["`name` of line 1 was \"A\", and is now \"B\"", "line 2 is removed"]
    );
}
