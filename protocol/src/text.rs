//! Wording that messages for people share.

/// Says that no `kind` is called `asked`, with the likeliest meaning and the choices.
pub fn no_such<'a>(kind: &str, asked: &str, choices: impl IntoIterator<Item = &'a str>) -> String {
    let asked: String = asked.chars().take(80).collect();
    let choices: Vec<&str> = choices.into_iter().collect();
    let distance =
        |choice: &str| strsim::damerau_levenshtein(&asked.to_lowercase(), &choice.to_lowercase());
    let nearest =
        choices.iter().min_by_key(|choice| distance(choice)).filter(|choice| distance(choice) <= 2);
    let guess = nearest.map(|choice| format!(" (did you mean {choice:?}?)")).unwrap_or_default();
    if choices.is_empty() {
        return format!("there is no {kind} {asked:?}, nor any other");
    }
    format!("there is no {kind} {asked:?}{guess}; choose from {}", choices.join(", "))
}

/// `text` with its control characters escaped, so that it cannot steer a terminal or forge a line.
pub fn printable(text: &str) -> String {
    let escape =
        |c: char| if c.is_control() { c.escape_debug().to_string() } else { c.to_string() };
    text.chars().map(escape).collect()
}

/// A count with its noun, which takes an `s` unless there is one: "1 game", "2 games".
pub fn counted(count: usize, noun: &str) -> String {
    let ending = if count == 1 {
        ""
    } else if noun.ends_with("ch") {
        "es"
    } else {
        "s"
    };
    format!("{count} {noun}{ending}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_unknown_comes_with_the_choices_if_there_are_any() {
        assert_eq!(
            no_such("lobby", "Tsruo", ["ttt", "tsuro"]),
            r#"there is no lobby "Tsruo" (did you mean "tsuro"?); choose from ttt, tsuro"#
        );
        assert_eq!(no_such("lobby", "x", []), r#"there is no lobby "x", nor any other"#);
    }
}
