//! Finds an entrant by what an admin types: a name, an id or an e-mail address.

use std::collections::HashSet;

use turnstone_protocol::names::fold;
use turnstone_protocol::no_such;

use super::TournamentState;
use crate::errors::ActionError;

impl TournamentState {
    /// A member of a team stands for the team.
    pub fn find(&self, text: &str) -> Result<usize, ActionError> {
        self.find_student(text).map(|(entrant, _)| entrant)
    }

    /// The entrant, and the member's place if `text` is about one member of a team.
    pub(crate) fn find_student(&self, text: &str) -> Result<(usize, Option<usize>), ActionError> {
        let wanted = fold(text);
        if let Some(entrant) = self.entrants.iter().position(|one| fold(&one.name) == wanted) {
            return Ok((entrant, None));
        }
        let mut found = Vec::new();
        let mut names = Vec::new();
        for (index, entrant) in self.entrants.iter().enumerate() {
            for (place, person) in entrant.people().into_iter().enumerate() {
                let (ids, emails) = entrant.ids_and_emails(&person);
                if ids.iter().chain(&emails).chain([&person.name]).any(|one| fold(one) == wanted) {
                    found.push((index, entrant.is_team().then_some(place)));
                    names.push(person.name);
                }
            }
        }
        match found[..] {
            [one] => Ok(one),
            [] => Err(ActionError::NoSuchEntrant(self.complaint_about(text))),
            _ => Err(ActionError::SeveralFit { text: text.to_owned(), names: names.join("; ") }),
        }
    }

    /// Suggests the names that have all the words of `text`, or else one that is spelt nearly alike.
    fn complaint_about(&self, text: &str) -> String {
        let words = |name: &str| {
            name.split([',', ' ']).filter(|word| !word.is_empty()).map(fold).collect::<HashSet<_>>()
        };
        let known = self.entrants.iter().map(|one| one.name.as_str());
        let wanted = words(text);
        let alike: Vec<String> = known
            .clone()
            .filter(|name| words(name).is_superset(&wanted))
            .take(5)
            .map(|name| format!("{name:?}"))
            .collect();
        if !wanted.is_empty() && !alike.is_empty() {
            return format!("there is no entrant {text:?} (did you mean {}?)", alike.join(" or "));
        }
        let complaint = no_such("entrant", text, known);
        complaint.rsplit_once("; choose from").map_or(&*complaint, |(guess, _all)| guess).to_owned()
    }
}
