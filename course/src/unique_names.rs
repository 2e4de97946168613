//! Names for files and folders, made from people's names.

use std::collections::HashSet;

/// Gives names that any file system and any shell can take, and that differ by more than their case.
#[derive(Default)]
pub struct UniqueNames {
    taken: HashSet<String>,
}

impl UniqueNames {
    /// The letters and digits of `text`, then `label`, then a number if that name is taken, and then `extension`.
    pub fn next(&mut self, text: &str, label: &str, extension: &str) -> String {
        let words = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        let stem: String = words.collect::<Vec<_>>().join("-").chars().take(50).collect();
        let numbered = (2..).map(|number| format!("{stem}{label}_{number}{extension}"));
        let mut choices = [format!("{stem}{label}{extension}")].into_iter().chain(numbered);
        let name = choices.find(|name| !name.is_empty() && self.taken.insert(name.to_lowercase()));
        name.expect("the numbers do not end")
    }
}
