//! Gives each guest a name that nobody else has.

use std::collections::HashSet;

use turnstone_protocol::names::{LONGEST, fold};

#[derive(Default)]
pub(super) struct Names {
    /// The names that guests hold. Both sets have folded names.
    guests: HashSet<String>,
    /// Entrants' names and aliases, which are never given to a guest.
    reserved: HashSet<String>,
}

impl Names {
    /// Takes `wanted`, or a numbered form of it if that is in use.
    pub(super) fn claim(&mut self, wanted: &str) -> String {
        let mut name = wanted.to_owned();
        let mut number = 1;
        while self.reserved.contains(&fold(&name)) || !self.guests.insert(fold(&name)) {
            // Past 100 the numbers jump, or each guest in a crowd with one name would take longer than the last.
            number += if number < 100 { 1 } else { rand::random_range(1..100_000) };
            let suffix = format!("-{number}");
            name =
                wanted.trim().chars().take(LONGEST - suffix.len()).chain(suffix.chars()).collect();
        }
        name
    }

    pub(super) fn reserve(&mut self, name: &str) {
        self.reserved.insert(fold(name));
    }

    pub(super) fn release(&mut self, name: &str) {
        self.guests.remove(&fold(name));
    }
}
