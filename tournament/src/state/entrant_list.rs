//! A tournament's entrants, and how an admin's words find one of them.

use std::collections::{BTreeSet, HashSet};
use std::mem::replace;
use std::ops::Deref;
use std::sync::Arc;

use turnstone_protocol::names::fold;
use turnstone_protocol::no_such_among_many;

use crate::errors::{ActionError, refuse};
use crate::{Entrant, EntrantId, Person, Status};

/// It reads as a slice, which an [`EntrantId`] can index.
#[derive(Clone, Debug, Default)]
pub struct Entrants {
    list: Arc<Vec<Entrant>>,
    /// The folded names of the people who were entered by `add`, and not by the roster.
    added_names: Vec<String>,
}

/// Whom a mark or a total is for: one member of a team of several, or else a whole entrant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Holder {
    pub(crate) entrant: EntrantId,
    pub(crate) member: Option<usize>,
}

impl Holder {
    pub(crate) fn whole(entrant: EntrantId) -> Self {
        Self { entrant, member: None }
    }
}

impl Deref for Entrants {
    type Target = [Entrant];

    fn deref(&self) -> &[Entrant] {
        &self.list
    }
}

/// What can be read.
impl Entrants {
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = EntrantId> + Clone + use<> {
        EntrantId::all(self.len())
    }

    pub fn with_ids(&self) -> impl Iterator<Item = (EntrantId, &Entrant)> + Clone {
        self.ids().zip(self.iter())
    }

    /// Everyone but the built-in agents and the staff's references.
    pub fn students(&self) -> impl Iterator<Item = (EntrantId, &Entrant)> + Clone {
        self.with_ids().filter(|(_, entrant)| entrant.bot().is_none())
    }

    /// Whether one is a clone of the other, and neither has changed since. This takes no time, unlike a comparison.
    pub fn is_clone_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.list, &other.list)
    }

    /// The first entrant that `fits`.
    pub fn first_that(&self, fits: impl Fn(&Entrant) -> bool) -> Option<EntrantId> {
        self.iter().position(fits).map(EntrantId)
    }

    /// The entrant that has the token with this hash.
    pub fn holder_of(&self, token_hash: &str) -> Option<EntrantId> {
        self.first_that(|entrant| entrant.token_hash.as_deref() == Some(token_hash))
    }

    /// The only member of a team stands for the whole of it.
    pub(crate) fn holder(&self, entrant: EntrantId, member: Option<usize>) -> Holder {
        Holder { entrant, member: member.filter(|_| self[entrant].members.len() > 1) }
    }

    pub(crate) fn name_of(&self, Holder { entrant, member }: Holder) -> &str {
        member.map_or(&self[entrant].name, |member| &self[entrant].members[member].name)
    }

    pub(crate) fn came_by_add(&self, person: &Person) -> bool {
        self.added_names.contains(&fold(&person.name))
    }

    /// These entrants' names in a list. A name may hold a comma, so semicolons separate them.
    pub(crate) fn names(&self, entrants: impl IntoIterator<Item = EntrantId>) -> String {
        let names = entrants.into_iter().map(|entrant| self[entrant].name.as_str());
        names.collect::<Vec<_>>().join("; ")
    }

    /// The names of the students, and of their teams.
    pub fn real_names(&self) -> Vec<String> {
        let students = self.students().map(|(_, entrant)| entrant);
        let members = students.clone().flat_map(|team| &team.members).map(|member| &member.name);
        students.map(|entrant| &entrant.name).chain(members).cloned().collect()
    }

    /// Finds an entrant by a name, an id or an e-mail address. A member of a team stands for the team.
    pub fn find(&self, text: &str) -> Result<EntrantId, ActionError> {
        self.find_student(text).map(|(entrant, _)| entrant)
    }

    pub(crate) fn find_all(&self, texts: &[String]) -> Result<BTreeSet<EntrantId>, ActionError> {
        texts.iter().map(|text| self.find(text)).collect()
    }

    /// The entrant, and the member's place if `text` is about one member of a team.
    pub(crate) fn find_student(
        &self,
        text: &str,
    ) -> Result<(EntrantId, Option<usize>), ActionError> {
        let wanted = fold(text);
        if let Some(entrant) = self.first_that(|entrant| fold(&entrant.name) == wanted) {
            return Ok((entrant, None));
        }
        let mut found = Vec::new();
        let mut names = Vec::new();
        for (id, entrant) in self.with_ids() {
            for (place, person) in entrant.people().into_iter().enumerate() {
                let (ids, emails) = entrant.ids_and_emails(&person);
                let is_wanted = |known: &String| fold(known) == wanted;
                if is_wanted(&person.name) || ids.iter().chain(&emails).any(is_wanted) {
                    found.push((id, entrant.is_team().then_some(place)));
                    names.push(person.name);
                }
            }
        }
        match found[..] {
            [only] => Ok(only),
            [] => refuse!("{}; `status` lists them", self.complaint_about(text)),
            _ => refuse!("{text:?} fits more than one student: {}; give a name", names.join("; ")),
        }
    }

    /// As `find_student`, but a team that is named after one of its members gives that member.
    pub(crate) fn find_person(&self, text: &str) -> Result<Holder, ActionError> {
        let (entrant, member) = self.find_student(text)?;
        let mut members = self[entrant].members.iter();
        let member = member.or_else(|| members.position(|own| fold(&own.name) == fold(text)));
        Ok(self.holder(entrant, member))
    }

    /// Suggests the names that have all the words of `text`, or else one that is spelt nearly alike.
    fn complaint_about(&self, text: &str) -> String {
        let words = |name: &str| {
            name.split([',', ' ']).filter(|word| !word.is_empty()).map(fold).collect::<HashSet<_>>()
        };
        let known = self.iter().map(|entrant| entrant.name.as_str());
        let wanted = words(text);
        let alike = known.clone().filter(|name| words(name).is_superset(&wanted));
        let alike: Vec<String> = alike.take(5).map(|name| format!("{name:?}")).collect();
        if !wanted.is_empty() && !alike.is_empty() {
            return format!("there is no entrant {text:?} (did you mean {}?)", alike.join(" or "));
        }
        no_such_among_many("entrant", text, known)
    }
}

/// What changes them.
impl Entrants {
    /// Takes the list of a roster, at the creation or in an edit.
    pub(super) fn replace(&mut self, entrants: &[Entrant]) {
        self.list = Arc::new(entrants.to_vec());
    }

    /// Returns the id of the first of them.
    pub(super) fn add(&mut self, entrants: &[Entrant]) -> EntrantId {
        let people = entrants.iter().flat_map(Entrant::people);
        self.added_names.extend(people.map(|person| fold(&person.name)));
        self.list_mut().extend_from_slice(entrants);
        EntrantId(self.len() - entrants.len())
    }

    /// Takes back the last `add`.
    pub(super) fn remove_from(&mut self, first: EntrantId) {
        let people = self.list_mut().split_off(first.0).iter().flat_map(Entrant::people).count();
        self.added_names.truncate(self.added_names.len() - people);
    }

    pub(super) fn add_members(&mut self, team: EntrantId, members: &[Person]) {
        self.added_names.extend(members.iter().map(|member| fold(&member.name)));
        self.list_mut()[team].members.extend_from_slice(members);
    }

    /// Takes back the last `add_members`.
    pub(super) fn remove_members(&mut self, team: EntrantId, count: usize) {
        self.added_names.truncate(self.added_names.len() - count);
        let members = &mut self.list_mut()[team].members;
        members.truncate(members.len() - count);
    }

    /// Returns the hashes that they had.
    pub(super) fn set_token_hashes(
        &mut self,
        new: impl IntoIterator<Item = (EntrantId, Option<String>)>,
    ) -> Vec<(EntrantId, Option<String>)> {
        let list = self.list_mut();
        new.into_iter().map(|(id, hash)| (id, replace(&mut list[id].token_hash, hash))).collect()
    }

    /// Returns the status that it had.
    pub(crate) fn set_status(&mut self, entrant: EntrantId, status: Status) -> Status {
        replace(&mut self.list_mut()[entrant].status, status)
    }

    /// Anyone whom `aliases` leaves out is known by name.
    pub(super) fn set_aliases(&mut self, aliases: &[(EntrantId, String)]) {
        for entrant in self.list_mut() {
            entrant.alias.clone_from(&entrant.name);
        }
        for (entrant, alias) in aliases {
            self.list_mut()[*entrant].alias.clone_from(alias);
        }
    }

    /// After a purge, an entrant has only the name that the public knows it by.
    pub(super) fn keep_only_aliases(&mut self) {
        for entrant in self.list_mut() {
            entrant.name.clone_from(&entrant.alias);
        }
    }

    fn list_mut(&mut self) -> &mut Vec<Entrant> {
        Arc::make_mut(&mut self.list)
    }
}
