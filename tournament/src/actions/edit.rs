//! `edit`: new settings and a new roster for a tournament that has not begun, and the few
//! settings that can change once it has.

use std::collections::{HashMap, HashSet};

use turnstone_protocol::names::fold;

use super::{Changes, Situation, create};
use crate::entrants::{is_same_person, new_alias};
use crate::errors::ActionError;
use crate::identity::{Identity, match_up};
use crate::programs::Origin;
use crate::{
    Entrant, EntrantId, Entry, Person, Status, TournamentConfig, TournamentState, Version, privacy,
};

/// Enters everyone as `create` would, but those who stay keep their token, alias and status.
/// Those who came by `add` stay too, unless they have been withdrawn.
pub(super) fn edit(
    tournament: &TournamentState,
    rules: TournamentConfig,
    mut people: Vec<Person>,
    now: &Situation<'_>,
) -> Changes {
    if rules.name != tournament.config.name {
        return Err(ActionError::Renamed { old: tournament.config.name.clone(), new: rules.name });
    }
    let until = |rules: &TournamentConfig| rules.upload_terms().map(|terms| terms.until);
    if let Some(new) = until(&rules).filter(|&new| Some(new) != until(&tournament.config)) {
        tournament.check_new_deadline(new, now.time_ms)?;
    }
    check_downloads_tell_lateness(tournament, &rules)?;
    people.extend(added_people_to_keep(tournament, &people, &rules));
    let (created, mut tokens) = create(&rules, people, now.games, now.bots)?;
    let mut entrants = TournamentState::new(rules.clone()).after(&created).entrants.to_vec();

    let old: HashMap<String, &Entrant> =
        tournament.entrants.iter().map(|one| (fold(&one.name), one)).collect();
    let names = entrants.iter().chain(tournament.entrants.iter());
    let mut taken: HashSet<String> =
        names.flat_map(|one| [fold(&one.name), fold(&one.alias)]).collect();
    let mut newcomers = HashMap::new();
    for entrant in &mut entrants {
        let same = old.get(&fold(&entrant.name)).filter(|old| is_same_person(old, entrant));
        if rules.is_anonymous() && entrant.bot().is_none() {
            entrant.alias = match same.filter(|_| tournament.config.is_anonymous()) {
                Some(old) => old.alias.clone(),
                None => new_alias(&mut taken),
            };
        }
        if let Some(old) = same {
            entrant.token_hash.clone_from(&old.token_hash);
            entrant.status = old.status;
        } else {
            newcomers.insert(entrant.name.clone(), entrant.alias.clone());
        }
    }
    check_no_upload_is_dropped(tournament, &entrants)?;
    tokens.retain(|issued| newcomers.contains_key(&issued.name));
    for issued in &mut tokens {
        issued.alias.clone_from(&newcomers[&issued.name]);
    }
    Ok((vec![Entry::Edited { rules: rules.to_stored(), entrants }], tokens))
}

/// The people who came by `add`, and whom neither the new `roster` nor the new `baselines` name.
fn added_people_to_keep(
    tournament: &TournamentState,
    roster: &[Person],
    rules: &TournamentConfig,
) -> Vec<Person> {
    let staying = tournament.entrants.iter().filter(|one| {
        one.status != Status::Withdrawn
            && one.bot().is_none_or(|bot| rules.baselines.iter().all(|listed| listed != bot))
    });
    let mut added: Vec<Person> = staying.flat_map(Entrant::people).collect();
    added.retain(|person| tournament.entrants.came_by_add(person));
    let listed: HashSet<String> = roster.iter().map(|person| fold(&person.name)).collect();
    added.retain(|person| !listed.contains(&fold(&person.name)));
    if added.is_empty() {
        return added;
    }
    // The roster may have the same person under another spelling.
    let identities =
        |people: &[Person]| people.iter().map(|one| Identity::of(one, None)).collect::<Vec<_>>();
    let places = match_up(&identities(&added), &identities(roster));
    added.into_iter().zip(places).filter(|(_, place)| place.is_none()).map(|(one, _)| one).collect()
}

/// A download that has the file's new `submissions` is checked when it is imported.
fn check_downloads_tell_lateness(
    tournament: &TournamentState,
    rules: &TournamentConfig,
) -> Result<(), ActionError> {
    let is_replaced = !tournament.has_begun() && rules.submissions().is_some();
    for download in tournament.programs.downloads().values().filter(|_| !is_replaced) {
        rules.rubric().check_late_penalty(download.lateness)?;
    }
    Ok(())
}

/// Refuses to drop an entrant whose files could not be had again from a download.
fn check_no_upload_is_dropped(
    tournament: &TournamentState,
    entrants: &[Entrant],
) -> Result<(), ActionError> {
    let kept: HashSet<_> = entrants.iter().map(|one| &one.token_hash).collect();
    let knows_origins = !tournament.programs.downloads().is_empty();
    let is_only_copy = |version: &Version| {
        version.is_upload() || (knows_origins && version.origin == Origin::Staff)
    };
    let is_dropped = |&(index, one): &(EntrantId, &Entrant)| {
        one.status == Status::Active
            && one.bot().is_none()
            && !kept.contains(&one.token_hash)
            && tournament.programs.versions(index).iter().any(is_only_copy)
    };
    match tournament.entrants.with_ids().find(is_dropped) {
        Some((_, one)) => Err(ActionError::WouldDropUploads(one.name.clone())),
        None => Ok(()),
    }
}

/// Takes the rubric, the terms of uploads, `allow_busy` and `anonymous` from `rules`, if nothing that bears on play has changed.
pub(super) fn edit_once_begun(
    tournament: &TournamentState,
    rules: &TournamentConfig,
    now: &Situation<'_>,
) -> Changes {
    let mut entries = Vec::new();
    if rules.rubric() != tournament.config.rubric() {
        entries.push(Entry::RubricChanged { rubric: rules.rubric() });
    }
    if let Some((old, terms)) = tournament.config.upload_terms().zip(rules.upload_terms()) {
        if terms.until != old.until {
            tournament.check_new_deadline(terms.until, now.time_ms)?;
        }
        entries.extend((terms != old).then_some(Entry::UploadTermsChanged { terms }));
    }
    if rules.allows_busy() != tournament.config.allows_busy() {
        entries.push(Entry::AllowBusyChanged { allow_busy: rules.allows_busy() });
    }
    entries.extend(privacy::change_anonymity(tournament, rules.is_anonymous()));
    if entries.is_empty() || !tournament.config.changes_to_play(rules).is_empty() {
        return Err(ActionError::AlreadyStarted);
    }
    rules.check(now.games, now.bots).map_err(|(_, error)| ActionError::Config(error))?;
    rules.check_late_penalty()?;
    check_downloads_tell_lateness(tournament, rules)?;
    Ok((entries, Vec::new()))
}
