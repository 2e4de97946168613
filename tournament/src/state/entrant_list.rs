//! A tournament's entrants, and how an admin's words find one of them.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::mem::replace;
use std::ops::Deref;
use std::sync::Arc;

use turnstone_protocol::names::fold;
use turnstone_protocol::no_such_among_many;

use crate::entrants::columns_of_team;
use crate::errors::{ActionError, refuse};
use crate::roster::{set_cell, team_heading};
use crate::{Entrant, EntrantId, Person, PhaseId, Status, value_under};

/// It reads as a slice, which an [`EntrantId`] can index.
#[derive(Clone, Debug, Default)]
pub struct Entrants {
    list: Arc<Vec<Entrant>>,
    /// The folded names of the people who were entered by `add`, and not by the roster.
    added_names: Vec<String>,
    /// Oldest first.
    team_changes: Arc<Vec<TeamChange>>,
}

/// What the staff have done to one person's cell in the roster's column of teams.
#[derive(Clone, Debug)]
struct TeamChange {
    folded_name: String,
    old_team: String,
    new_team: String,
}

/// What a move between two entrants changed, as it was before.
#[derive(Clone, Debug)]
pub(super) struct MoveUndo {
    entrants: [(EntrantId, Entrant); 2],
    team_changes: usize,
}

/// Whom a manual score or a total is for: one member of a team of several, or else a whole entrant.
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

    /// Everyone who gets a grade: not the built-in agents, the staff's references, or a team that all have left.
    pub fn students(&self) -> impl Iterator<Item = (EntrantId, &Entrant)> + Clone {
        self.with_ids().filter(|(_, entrant)| entrant.bot().is_none() && !entrant.has_nobody)
    }

    /// Whether one is a clone of the other, and neither has changed since. This takes no time, unlike a comparison.
    pub fn is_clone_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.list, &other.list)
    }

    /// The first entrant that `fits`.
    pub fn first_that(&self, fits: impl Fn(&Entrant) -> bool) -> Option<EntrantId> {
        self.iter().position(fits).map(EntrantId)
    }

    /// The entrant with just this name, even if its people have all left.
    pub(crate) fn named(&self, name: &str) -> Option<EntrantId> {
        let wanted = fold(name);
        self.first_that(|entrant| fold(&entrant.name) == wanted)
    }

    /// Each person's holder, by the person's folded name.
    fn holders_of_people(&self) -> HashMap<String, Holder> {
        let mut holders = HashMap::new();
        for (id, entrant) in self.students() {
            for (place, person) in entrant.people().iter().enumerate() {
                holders.insert(fold(&person.name), self.holder(id, Some(place)));
            }
        }
        holders
    }

    /// The one person that a holder stands for, unless it is a team of several.
    pub(crate) fn person_of(&self, Holder { entrant, member }: Holder) -> Option<Person> {
        let mut people = self[entrant].people();
        let place = member.or((people.len() == 1).then_some(0))?;
        Some(people.swap_remove(place))
    }

    /// Gives, for one of these holders, the same person or team in a `later` list.
    pub(crate) fn same_holder_in<'a>(
        &'a self,
        later: &'a Self,
    ) -> impl Fn(Holder) -> Option<Holder> + 'a {
        let people = later.holders_of_people();
        move |holder| match self.person_of(holder) {
            Some(person) => people.get(&fold(&person.name)).copied(),
            None => later.named(&self[holder.entrant].name).map(Holder::whole),
        }
    }

    /// Puts the people of a roster into the teams that they have moved to, wherever it still has the old team.
    pub(crate) fn repeat_moves(&self, roster: &mut [Person], team_column: &str) {
        let heading = team_heading(roster, team_column);
        for TeamChange { folded_name, old_team, new_team } in self.team_changes.iter() {
            let moved = roster.iter_mut().find(|person| fold(&person.name) == *folded_name);
            if let Some(person) =
                moved.filter(|own| fold(value_under(&own.extra, &heading)) == fold(old_team))
            {
                set_cell(person, &heading, new_team);
            }
        }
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
        let students = self.iter().filter(|entrant| entrant.bot().is_none());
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
        if let Some(entrant) = self.named(text).filter(|&id| !self[id].has_nobody) {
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
            _ => {
                refuse!("{text:?} matches more than one student: {}; give a name", names.join("; "))
            }
        }
    }

    /// As `find_student`, but a team that is named after one of its members gives that member.
    pub(crate) fn find_person(&self, text: &str) -> Result<Holder, ActionError> {
        let (entrant, member) = self.find_student(text)?;
        if member.is_some() || !self[entrant].is_team() {
            return Ok(self.holder(entrant, member));
        }
        Ok(self.holders_of_people().remove(&fold(text)).unwrap_or(Holder::whole(entrant)))
    }

    /// Suggests the names that have all the words of `text`, or else one that is spelt nearly alike.
    fn complaint_about(&self, text: &str) -> String {
        let words = |name: &str| {
            name.split([',', ' ']).filter(|word| !word.is_empty()).map(fold).collect::<HashSet<_>>()
        };
        let known =
            self.iter().filter(|entrant| !entrant.has_nobody).map(|entrant| entrant.name.as_str());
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
        let team = &mut self.list_mut()[team];
        team.members.extend_from_slice(members);
        team.extra = columns_of_team(&team.members);
    }

    /// Takes back the last `add_members`.
    pub(super) fn remove_members(&mut self, team: EntrantId, count: usize) {
        self.added_names.truncate(self.added_names.len() - count);
        let team = &mut self.list_mut()[team];
        team.members.truncate(team.members.len() - count);
        team.extra = columns_of_team(&team.members);
    }

    /// Moves the person in this `place` of `from`. `has_submitted` says whether `from` has a submission.
    pub(super) fn move_person(
        &mut self,
        [from, to]: [EntrantId; 2],
        place: usize,
        has_submitted: bool,
        team_column: Option<&str>,
    ) -> MoveUndo {
        let entrants = [from, to].map(|id| (id, self[id].clone()));
        let undo = MoveUndo { entrants, team_changes: self.team_changes.len() };
        let (mut staying, mut joined) = (self[from].people(), self[to].people());
        joined.push(staying.remove(place));
        if let Some(column) = team_column {
            self.write_team_cells(to, &mut joined, column);
        }
        let (contact, was_author) = (self[from].contact.clone(), self[from].has_moved_author);
        let list = self.list_mut();
        list[from].set_people(staying);
        if list[from].has_nobody {
            (list[from].status, list[from].token_hash) = (Status::Withdrawn, None);
        }
        list[to].set_people(joined);
        list[to].contact = list[to].contact.take().or(contact);
        list[to].has_moved_author |= has_submitted || was_author;
        undo
    }

    pub(super) fn set_withdrawn_from(&mut self, entrant: EntrantId, team: Option<String>) {
        self.list_mut()[entrant].withdrawn_from = team;
    }

    /// Has the roster's column say that these `people` are the entrant's, since downloads are matched by it too.
    fn write_team_cells(&mut self, entrant: EntrantId, people: &mut [Person], column: &str) {
        let everyone: Vec<Person> = self.iter().flat_map(Entrant::people).collect();
        let heading = team_heading(&everyone, column);
        let is_alone = matches!(people, [only] if fold(&only.name) == fold(&self[entrant].name));
        let new_team = if is_alone { String::new() } else { self[entrant].name.clone() };
        for person in people {
            let old_team = set_cell(person, &heading, &new_team);
            let change = TeamChange {
                folded_name: fold(&person.name),
                old_team,
                new_team: new_team.clone(),
            };
            Arc::make_mut(&mut self.team_changes).push(change);
        }
    }

    pub(super) fn undo_move(&mut self, undo: &MoveUndo) {
        Arc::make_mut(&mut self.team_changes).truncate(undo.team_changes);
        for (id, old) in &undo.entrants {
            // `undo` does not take back a change of `anonymous`.
            let alias = self[*id].alias.clone();
            self.list_mut()[*id] = Entrant { alias, ..old.clone() };
        }
    }

    /// Returns the phases that each of them sat out before.
    pub(super) fn set_sits_out(
        &mut self,
        new: &[(EntrantId, Vec<PhaseId>)],
    ) -> Vec<(EntrantId, Vec<PhaseId>)> {
        let list = self.list_mut();
        new.iter()
            .map(|(id, phases)| (*id, replace(&mut list[*id].sits_out, phases.clone())))
            .collect()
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

    pub(super) fn set_purged(&mut self, entrant: EntrantId) {
        let entrant = &mut self.list_mut()[entrant];
        entrant.set_people(Vec::new());
        (entrant.is_purged, entrant.token_hash) = (true, None);
    }

    fn list_mut(&mut self) -> &mut Vec<Entrant> {
        Arc::make_mut(&mut self.list)
    }
}
