//! Finds an entrant by what an admin types: a name, an id or an e-mail address.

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
            [] => {
                let known = self.entrants.iter().map(|one| one.name.as_str());
                let complaint = no_such("entrant", text, known);
                let (guess, _all) =
                    complaint.rsplit_once("; choose from").unwrap_or((&complaint, ""));
                Err(ActionError::NoSuchEntrant(guess.to_owned()))
            }
            _ => Err(ActionError::SeveralFit { text: text.to_owned(), names: names.join("; ") }),
        }
    }
}
