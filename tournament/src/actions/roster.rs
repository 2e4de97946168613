//! `create`, `add`, `reissue` and `edit`: the actions that take settings and a roster, check the people's
//! names, and give them aliases and tokens.

use std::collections::{HashMap, HashSet};

use turnstone_games::Games;
use turnstone_protocol::names::{BOT_PREFIX, fold};
use turnstone_protocol::work::HOSTED_GRACE_MS;
use turnstone_protocol::{counted, names};

use super::{ALREADY_STARTED, Changes, Entries, NO_TOKEN, Situation};
use crate::entrants::{Extra, MAX_ENTRANTS, is_same_person, new_alias};
use crate::errors::{ActionError, refuse, require};
use crate::identity::{Identity, match_up};
use crate::ladder::USUAL_ANCHOR;
use crate::programs::Origin;
use crate::roster::{contact_columns, into_teams};
use crate::{
    Entrant, EntrantId, Entry, Format, IssuedToken, Person, Phase, Status, TournamentConfig,
    TournamentState, Version, play, privacy,
};

/// The first entries of a tournament.
pub fn create(
    config: &TournamentConfig,
    mut people: Vec<Person>,
    games: &Games,
    bots: &dyn Fn(&str) -> Vec<String>,
) -> Changes {
    config.check(games, bots).map_err(|(_, error)| ActionError::new(error))?;
    config.check_late_penalty()?;
    people.extend(config.baselines.iter().map(|bot| Person::named(format!("{BOT_PREFIX}{bot}"))));
    let rules = config.to_stored();
    let empty = TournamentState::new(rules.clone());
    let (mut entrants, tokens) = enter(&empty, people, bots)?;
    enter_opponents(&rules, &mut entrants);
    let created = Entry::Created { rules, hosted_grace_ms: Some(HOSTED_GRACE_MS), adapts: true };
    let entries = vec![created, Entry::Entered { entrants }];
    play::check_size(&empty.after(&entries))?;
    Ok((entries, tokens))
}

/// The entrants that these people make, and their tokens. A name such as `bot:safe` is a baseline.
fn enter(
    tournament: &TournamentState,
    people: Vec<Person>,
    bots: &dyn Fn(&str) -> Vec<String>,
) -> Result<(Vec<Entrant>, Vec<IssuedToken>), ActionError> {
    let config = &tournament.config;
    require!(
        tournament.entrants.len() + people.len() <= MAX_ENTRANTS,
        "a tournament has at most {MAX_ENTRANTS} entrants"
    );
    let extras: Vec<&Extra> = people.iter().map(|person| &person.extra[..]).collect();
    let contact = contact_columns(&extras, config.roster_keys()).map_err(ActionError::new)?;
    let teams = into_teams(people, config.team_column.as_deref()).map_err(ActionError::new)?;

    let mut taken = HashSet::new();
    for entrant in tournament.entrants.iter() {
        let members = entrant.members.iter().map(|member| &member.name);
        taken.extend(members.chain([&entrant.name, &entrant.alias]).map(|name| fold(name)));
    }
    for (entrant, members) in &teams {
        // A team may be named after one of its members.
        let others = members.iter().filter(|member| fold(&member.name) != fold(&entrant.name));
        take_names(others.chain([entrant]), &mut taken)?;
    }

    let mut entrants = Vec::new();
    let mut tokens = Vec::new();
    for (Person { name, extra }, members) in teams {
        let contact = (!extra.is_empty()).then(|| contact.clone());
        let mut entrant = Entrant { contact, extra, members, ..named(name) };
        if let Some(bot) = entrant.bot().map(str::to_owned) {
            config.check_baseline(&bot, bots).map_err(ActionError::new)?;
            let plays = |phase: &Phase| {
                (config.is_reference(&bot) || bots(&phase.game).contains(&bot))
                    && (phase.format == Format::Ladder || !phase.opponents.contains(&bot))
            };
            entrant.sits_out =
                config.phase_ids().filter(|&id| !plays(&config.phases[id])).collect();
        } else {
            names::check_agent(&entrant.name).map_err(ActionError::new)?;
            if config.is_anonymous() {
                entrant.alias = new_alias(&mut taken);
            }
            let (hash, issued) = entrant.issue_token();
            entrant.token_hash = Some(hash);
            tokens.extend(issued);
        }
        entrants.push(entrant);
    }
    Ok((entrants, tokens))
}

/// Adds the phases' opponents and the references that are no baseline, and an anchor for
/// a ladder that has none. They sit out every phase that has a schedule.
fn enter_opponents(config: &TournamentConfig, entrants: &mut Vec<Entrant>) {
    let opponents = config.phases.iter().flat_map(|phase| &phase.opponents);

    let lacks_anchor = config.ladder().is_some()
        && !entrants.iter().any(|entrant| config.names_as_anchor(entrant));
    let has_built_in_opponent = config
        .ladder()
        .is_some_and(|ladder| ladder.opponents.iter().any(|name| !config.is_reference(name)));
    let anchor = (lacks_anchor && !has_built_in_opponent).then_some(USUAL_ANCHOR);
    for bot in opponents.map(String::as_str).chain(config.reference_names()).chain(anchor) {
        if entrants.iter().all(|entrant| entrant.bot() != Some(bot)) {
            let sits_out = config.phase_ids().collect();
            entrants.push(Entrant { sits_out, ..named(format!("{BOT_PREFIX}{bot}")) });
        }
    }
}

fn named(name: String) -> Entrant {
    Entrant { alias: name.clone(), name, ..Entrant::default() }
}

fn take_names<'a>(
    people: impl IntoIterator<Item = &'a Person>,
    taken: &mut HashSet<String>,
) -> Result<(), ActionError> {
    for Person { name, .. } in people {
        require!(taken.insert(fold(name)), "{name:?} is already entered");
    }
    Ok(())
}

pub(super) fn add(
    tournament: &TournamentState,
    mut people: Vec<Person>,
    now: &Situation<'_>,
) -> Changes {
    let teams = into_teams(people.clone(), tournament.config.team_column.as_deref())
        .map_err(ActionError::new)?;
    let everyone = tournament.entrants.iter().flat_map(Entrant::people);
    let mut taken: HashSet<String> = everyone.map(|person| fold(&person.name)).collect();
    let mut entries = Vec::new();
    for (team, members) in teams.into_iter().filter(|(_, members)| !members.is_empty()) {
        let is_it =
            |entrant: &Entrant| entrant.is_team() && fold(&entrant.name) == fold(&team.name);
        let Some(entrant) = tournament.entrants.first_that(is_it) else { continue };
        take_names(&members, &mut taken)?;
        people.retain(|person| !members.contains(person));
        entries.push(Entry::Joined { entrant, members });
    }
    if people.is_empty() && !entries.is_empty() {
        return Ok((entries, Vec::new()));
    }
    let (entrants, tokens) = enter(&tournament.after(&entries), people, now.bots)?;
    entries.push(Entry::Entered { entrants });
    play::check_size(&tournament.after(&entries))?;
    Ok((entries, tokens))
}

/// With no `names`, every student gets a new token.
pub(super) fn reissue(tournament: &TournamentState, names: &[String]) -> Changes {
    let named = tournament.entrants.find_all(names)?;
    let (mut token_hashes, mut tokens) = (Vec::new(), Vec::new());
    for (id, student) in tournament.entrants.students() {
        if named.is_empty() || named.contains(&id) {
            let (hash, issued) = student.issue_token();
            token_hashes.push((id, hash));
            tokens.extend(issued);
        }
    }
    require!(!token_hashes.is_empty(), "{NO_TOKEN}");
    Ok((vec![Entry::Reissued { token_hashes }], tokens))
}

/// Wherever `entries` give a new token to someone who has one here, gives this one in its
/// place, and takes the new one out of `tokens`. Returns a note for the admin.
pub fn lend_tokens(
    tournament: &TournamentState,
    entries: &mut [Entry],
    tokens: &mut Vec<IssuedToken>,
) -> String {
    let identity = |entrant: &Entrant| match entrant.is_team() {
        true => Identity::named(&entrant.name),
        false => Identity::of(&entrant.people()[0], entrant.contact.as_ref()),
    };
    let known: Vec<Identity> = tournament.entrants.iter().map(identity).collect();
    let is_new: HashSet<&String> = tokens.iter().map(|issued| &issued.name).collect();
    let mut kept = HashSet::new();
    for entry in entries {
        let (Entry::Entered { entrants } | Entry::Edited { entrants, .. }) = entry else {
            continue;
        };
        let places = match_up(&entrants.iter().map(identity).collect::<Vec<_>>(), &known);
        for (entrant, place) in entrants.iter_mut().zip(places) {
            let Some(old) = place.map(|place| &tournament.entrants[place]) else { continue };
            let is_same_team =
                || old.members.len() == entrant.members.len() && is_same_person(old, entrant);
            let is_same = if old.is_team() { is_same_team() } else { !entrant.is_team() };
            if is_same && old.token_hash.is_some() && is_new.contains(&entrant.name) {
                entrant.token_hash.clone_from(&old.token_hash);
                kept.insert(entrant.name.clone());
            }
        }
    }
    tokens.retain(|issued| !kept.contains(&issued.name));
    let kept = counted(kept.len(), "entrant");
    format!("the tokens of {} hold here for {kept}", tournament.config.name)
}

/// Enters everyone as `create` would, but those who stay keep their token, alias and status.
/// Those who came by `add` stay too, unless they have been withdrawn.
pub(super) fn edit(
    tournament: &TournamentState,
    rules: TournamentConfig,
    mut people: Vec<Person>,
    now: &Situation<'_>,
) -> Changes {
    let (old, new) = (&tournament.config.name, &rules.name);
    require!(
        old == new,
        "an edit cannot rename {old:?} to {new:?}; `delete` it, and `create` the other"
    );
    let until = |rules: &TournamentConfig| rules.upload_terms().map(|terms| terms.until);
    if let Some(new) = until(&rules).filter(|&new| Some(new) != until(&tournament.config)) {
        tournament.check_new_deadline(new, now.time_ms)?;
    }
    check_downloads_tell_lateness(tournament, &rules)?;
    people.extend(added_people_to_keep(tournament, &people, &rules));
    let (created, mut tokens) = create(&rules, people, now.games, now.bots)?;
    let mut entrants = TournamentState::new(rules.clone()).after(&created).entrants.to_vec();

    let old: HashMap<String, &Entrant> =
        tournament.entrants.iter().map(|old| (fold(&old.name), old)).collect();
    let names = entrants.iter().chain(tournament.entrants.iter());
    let mut taken: HashSet<String> =
        names.flat_map(|known| [fold(&known.name), fold(&known.alias)]).collect();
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
    let staying = tournament.entrants.iter().filter(|entrant| {
        entrant.status != Status::Withdrawn
            && entrant.bot().is_none_or(|bot| rules.baselines.iter().all(|listed| listed != bot))
    });
    let mut added: Vec<Person> = staying.flat_map(Entrant::people).collect();
    added.retain(|person| tournament.entrants.came_by_add(person));
    let listed: HashSet<String> = roster.iter().map(|person| fold(&person.name)).collect();
    added.retain(|person| !listed.contains(&fold(&person.name)));
    if added.is_empty() {
        return added;
    }
    // The roster may have the same person under another spelling.
    let identities = |people: &[Person]| {
        people.iter().map(|person| Identity::of(person, None)).collect::<Vec<_>>()
    };
    let places = match_up(&identities(&added), &identities(roster));
    added
        .into_iter()
        .zip(places)
        .filter(|(_, place)| place.is_none())
        .map(|(person, _)| person)
        .collect()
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
    let kept: HashSet<_> = entrants.iter().map(|kept| &kept.token_hash).collect();
    let knows_origins = !tournament.programs.downloads().is_empty();
    let is_only_copy = |version: &Version| {
        version.is_upload() || (knows_origins && version.origin == Origin::Staff)
    };
    let is_dropped = |&(index, entrant): &(EntrantId, &Entrant)| {
        entrant.status == Status::Active
            && entrant.bot().is_none()
            && !kept.contains(&entrant.token_hash)
            && tournament.programs.versions(index).iter().any(is_only_copy)
    };
    match tournament.entrants.with_ids().find(is_dropped) {
        Some((_, Entrant { name, .. })) => refuse!(
            "{name} has uploaded or been given a submission, and would lose that, as the roster now has no such entrant; put it back as it was, or `withdraw` it first"
        ),
        None => Ok(()),
    }
}

/// Takes the rubric, the terms of uploads, `tools`, `allow_busy` and `anonymous` from `rules`, if nothing that bears on play has changed.
pub(super) fn edit_once_begun(
    tournament: &TournamentState,
    rules: &TournamentConfig,
    now: &Situation<'_>,
) -> Entries {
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
    if rules.tools() != tournament.config.tools() {
        entries.push(Entry::ToolsChanged { tools: rules.tools().cloned() });
    }
    entries.extend(privacy::change_anonymity(tournament, rules.is_anonymous()));
    let changes_play = !tournament.config.changes_to_play(rules).is_empty();
    require!(!entries.is_empty() && !changes_play, "{ALREADY_STARTED}");
    rules.check(now.games, now.bots).map_err(|(_, error)| ActionError::new(error))?;
    rules.check_late_penalty()?;
    check_downloads_tell_lateness(tournament, rules)?;
    Ok(entries)
}
