//! Wording that messages for people share.

/// Says that no `kind` is called `asked`, with the likeliest meaning and the choices.
pub fn no_such<'a>(kind: &str, asked: &str, choices: impl IntoIterator<Item = &'a str>) -> String {
    let choices: Vec<&str> = choices.into_iter().collect();
    let complaint = no_such_among_many(kind, asked, choices.iter().copied());
    if choices.is_empty() {
        return format!("{complaint}; there is no {kind} at all");
    }
    format!("{complaint}; choose from {}", choices.join(", "))
}

/// [`no_such`], where the choices are too many to list.
pub fn no_such_among_many<'a>(
    kind: &str,
    asked: &str,
    choices: impl IntoIterator<Item = &'a str>,
) -> String {
    let asked: String = asked.chars().take(80).collect();
    let distance =
        |choice: &str| strsim::damerau_levenshtein(&asked.to_lowercase(), &choice.to_lowercase());
    let nearest = choices
        .into_iter()
        .min_by_key(|choice| distance(choice))
        .filter(|choice| distance(choice) <= 2);
    let guess = nearest.map(|choice| format!(" (did you mean {choice:?}?)")).unwrap_or_default();
    format!("there is no {kind} {asked:?}{guess}")
}

/// `text` with its control characters, line separators and direction overrides escaped, so that it
/// cannot steer a terminal, forge a line or disguise the text around it.
pub fn printable(text: &str) -> String {
    let escape =
        |c: char| if steers_text(c) { c.escape_debug().to_string() } else { c.to_string() };
    text.chars().map(escape).collect()
}

/// One line of JSON with the same meaning as `json`, in which nothing can steer a terminal.
pub fn printable_json(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        if steers_text(c) {
            escaped.push_str(&format!("\\u{:04x}", u32::from(c)));
        } else {
            escaped.push(c);
        }
    }
    escaped
}

/// Whether `c` changes how the text around it is shown. The joiners and direction marks, which some
/// scripts need in ordinary words, do not count.
pub(crate) fn steers_text(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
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
    fn what_would_steer_a_terminal_is_escaped_and_every_script_is_left_alone() {
        assert_eq!(printable("a\x1b[2J\n\u{9b}"), r"a\u{1b}[2J\n\u{9b}");
        for c in ('\u{2028}'..='\u{202e}').chain('\u{2066}'..='\u{2069}') {
            assert_eq!(printable(&c.to_string()), c.escape_unicode().to_string());
        }
        for name in ["Zoe\u{308}", "李雷", "علی\u{200c}رضا", "ශ්\u{200d}රී", "שרה\u{200f}"]
        {
            assert_eq!(printable(name), name);
        }
    }

    #[test]
    fn printable_json_is_still_json() {
        assert_eq!(printable_json("[\"é\u{202e}\u{9b}\\n\"]"), r#"["é\u202e\u009b\n"]"#);
    }

    #[test]
    fn what_is_unknown_comes_with_the_choices_if_there_are_any() {
        assert_eq!(
            no_such("lobby", "Tsruo", ["ttt", "tsuro"]),
            r#"there is no lobby "Tsruo" (did you mean "tsuro"?); choose from ttt, tsuro"#
        );
        assert_eq!(no_such("lobby", "x", []), r#"there is no lobby "x"; there is no lobby at all"#);
    }
}
