//! Gives each guest a name that looks like nobody else's.

use std::collections::{HashMap, HashSet};

use turnstone_protocol::names::{self, BOT_PREFIX, LONGEST, NameError};
use unicode_normalization::UnicodeNormalization;

#[derive(Default)]
pub(super) struct Names {
    /// How the names of the connected guests appear to a reader.
    guests: HashSet<Appearance>,
    /// The same for entrants' names, which no guest is given. They are
    /// by tournament, and under `None` are those of the settings file.
    reserved: HashMap<Option<String>, HashSet<Appearance>>,
}

/// What a reader sees of a name. Two names that share an appearance could be taken for each other.
#[derive(PartialEq, Eq, Hash)]
enum Appearance {
    /// `Ian` looks like `lan`, and `Bob` like the same word with a Cyrillic capital.
    AsWritten(String),
    /// `Ian` is the same name as `IAN`.
    InLowerCase(String),
}

impl Names {
    /// Takes `wanted`, or a numbered form of it if it looks like a name that is in use.
    pub(super) fn claim(&mut self, wanted: &str) -> String {
        let mut name = wanted.to_owned();
        let mut number = 1;
        while self.is_taken(&name) {
            // Past 100 the numbers jump, or each guest in a crowd with one name would take longer than the last.
            number += if number < 100 { 1 } else { rand::random_range(1..100_000) };
            let suffix = format!("-{number}");
            name =
                wanted.trim().chars().take(LONGEST - suffix.len()).chain(suffix.chars()).collect();
        }
        self.guests.extend(appearances(&name));
        name
    }

    /// These names take the place of those that were reserved for `tournament`.
    pub(super) fn reserve<'a>(
        &mut self,
        tournament: Option<&str>,
        names: impl IntoIterator<Item = &'a str>,
    ) {
        self.reserved.insert(
            tournament.map(str::to_owned),
            names.into_iter().flat_map(appearances).collect(),
        );
    }

    pub(super) fn release(&mut self, name: &str) {
        for appearance in appearances(name) {
            self.guests.remove(&appearance);
        }
    }

    fn is_taken(&self, name: &str) -> bool {
        let wanted = appearances(name);
        self.reserved
            .values()
            .chain([&self.guests])
            .any(|taken| wanted.iter().any(|appearance| taken.contains(appearance)))
    }
}

/// Checks the name that a guest asks for, which must not even look blank or like a house bot's.
pub(super) fn check_guest(name: &str) -> Result<(), NameError> {
    names::check_agent(name)?;
    for Appearance::AsWritten(seen) | Appearance::InLowerCase(seen) in appearances(name) {
        if seen.is_empty() {
            return Err(NameError::Blank);
        }
        if seen.to_lowercase().starts_with(BOT_PREFIX) {
            return Err(NameError::ForBots);
        }
    }
    Ok(())
}

fn appearances(name: &str) -> [Appearance; 2] {
    // This takes accents apart, and turns wide, bold and other such letters into plain ones.
    let plain: String = name.nfkd().collect();
    [
        Appearance::AsWritten(skeleton(name)),
        Appearance::InLowerCase(skeleton(&plain.to_lowercase())),
    ]
}

/// The text without what is invisible, and with one letter for all those that look like it.
/// That is the "skeleton" of Unicode's UTS #39, less white space, which can be too thin to see.
fn skeleton(text: &str) -> String {
    // These are drawn as nothing, although Unicode calls them neither white space nor ignorable.
    let is_blank = |c| matches!(c, '\u{2800}' | '\u{fff9}'..='\u{fffc}' | '\u{1d159}');
    unicode_security::skeleton(text).filter(|&c| !c.is_whitespace() && !is_blank(c)).collect()
}
