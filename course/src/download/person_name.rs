//! Compares people's names across the spellings of rosters and course systems.

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// A name's letters alone, in lower case and without accents, as in Canvas's `doejane`.
pub(crate) fn squash(name: &str) -> String {
    words(name).concat()
}

/// Every squashed form of a roster's name. The family name may come first or last and have several
/// words, so the name is begun at each word in turn.
pub(crate) fn forms(name: &str) -> Vec<String> {
    // A roster tells namesakes apart by what it adds in brackets, but they are namesakes still.
    let plain = name.split_once(" (").map_or(name, |(plain, _)| plain);
    let mut words = words(plain);
    let mut forms = vec![squash(name)];
    for _ in 0..words.len() {
        forms.push(words.concat());
        words.rotate_left(1);
    }
    forms.retain(|form| !form.is_empty());
    forms
}

/// Whether `written` could be the roster's name, perhaps with a middle name or an initial more or less.
pub(crate) fn resembles(roster_name: &str, written: &str) -> bool {
    let written = squash(written);
    let words = words(roster_name);
    let shared = words.iter().filter(|word| word.len() > 2 && written.contains(word.as_str()));
    let no_initials: Vec<&str> =
        words.iter().map(String::as_str).filter(|word| word.len() > 1).collect();
    shared.count() >= 2
        || forms(roster_name).contains(&written)
        || forms(&no_initials.join(" ")).contains(&written)
}

fn words(name: &str) -> Vec<String> {
    let mut plain = String::new();
    for c in name.nfkd() {
        match c {
            '\u{300}'..='\u{36f}' => {}
            // Latin letters such as ø and ł have no accent to drop. Other scripts are left as they
            // are, since different names in them can have the same Latin spelling.
            '\u{c0}'..='\u{24f}' => plain.push_str(deunicode::deunicode_char(c).unwrap_or("")),
            _ => plain.push(c),
        }
    }
    let is_gap = |c: char| !c.is_alphanumeric() && !is_combining_mark(c);
    plain.split(is_gap).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}
