//! `create`, `add` and `reissue`: the actions that take settings and a roster, check the people's
//! names, and give them aliases and tokens.

use std::collections::HashSet;

use turnstone_games::Games;
use turnstone_protocol::names::{BOT_PREFIX, fold};
use turnstone_protocol::work::HOSTED_GRACE_MS;
use turnstone_protocol::{counted, names};

use super::{Changes, NO_TOKEN, Situation};
use crate::aliases::AliasPool;
use crate::entrants::{Extra, MAX_ENTRANTS, is_same_person};
use crate::errors::{ActionError, refuse, require};
use crate::identity::{Identity, match_up};
use crate::ladder::USUAL_ANCHOR;
use crate::positions::BYSTANDER;
use crate::roster::{contact_columns, into_teams};
use crate::{
    Entrant, Entry, Format, IssuedToken, Person, PhaseId, TournamentConfig, TournamentState, play,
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
    check_positions(config)?;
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

/// `turnstone grade` hosts its one program whatever the file says, so this is no check of the file alone.
fn check_positions(config: &TournamentConfig) -> Result<(), ActionError> {
    for phase in config.phases.iter().filter(|phase| phase.positions.is_some()) {
        require!(
            config.is_hosted(),
            "agents that connect could record the test positions and share them; add a [hosted] table, so that the server runs the programs"
        );
        if let Some(name) = phase.data_file() {
            refuse!(
                "a server cannot read the file {name:?}; use `turnstone tournament create`, \
                 which sends the file's contents"
            );
        }
    }
    Ok(())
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

    let mut taken = taken_names(tournament);
    for (entrant, members) in &teams {
        // A team may be named after one of its members.
        let others = members.iter().filter(|member| fold(&member.name) != fold(&entrant.name));
        take_names(others.chain([entrant]), &mut taken)?;
    }

    let mut aliases = AliasPool::new(taken);
    let mut entrants = Vec::new();
    let mut tokens = Vec::new();
    for (Person { name, extra }, members) in teams {
        let contact = (!extra.is_empty()).then(|| contact.clone());
        let mut entrant = Entrant { contact, extra, members, ..named(name) };
        if let Some(bot) = entrant.bot().map(str::to_owned) {
            config.check_baseline(&bot, bots).map_err(ActionError::new)?;
            entrant.sits_out = phases_without(config, &bot, bots);
        } else {
            names::check_agent(&entrant.name).map_err(ActionError::new)?;
            if config.is_anonymous() {
                entrant.alias = aliases.draw();
            }
            let (hash, issued) = entrant.issue_token();
            entrant.token_hash = Some(hash);
            tokens.extend(issued);
        }
        entrants.push(entrant);
    }
    Ok((entrants, tokens))
}

/// The folded names and aliases that no new entrant or person may have.
pub(super) fn taken_names(tournament: &TournamentState) -> HashSet<String> {
    let mut taken = HashSet::new();
    for entrant in tournament.entrants.iter() {
        let members = entrant.members.iter().map(|member| &member.name);
        taken.extend(members.chain([&entrant.name, &entrant.alias]).map(|name| fold(name)));
    }
    taken
}

/// The phases that a baseline sits out, because it cannot play their game or is their opponent.
pub(super) fn phases_without(
    config: &TournamentConfig,
    bot: &str,
    bots: &dyn Fn(&str) -> Vec<String>,
) -> Vec<PhaseId> {
    let is_it = |name: &String| name == bot;
    let plays = |&id: &PhaseId| {
        let phase = &config.phases[id];
        (config.is_reference(bot) || bots(&phase.game).iter().any(is_it))
            && (phase.format == Format::Ladder || !phase.opponents.iter().any(is_it))
    };
    config.phase_ids().filter(|id| !plays(id)).collect()
}

/// Adds the phases' opponents and the references that are no baseline, and an anchor for
/// a ladder that has none. They sit out every phase that has a schedule.
pub(super) fn enter_opponents(config: &TournamentConfig, entrants: &mut Vec<Entrant>) {
    let opponents = config.phases.iter().flat_map(|phase| &phase.opponents);

    let lacks_anchor = config.ladder().is_some()
        && !entrants.iter().any(|entrant| config.names_as_anchor(entrant));
    let has_built_in_opponent = config
        .ladder()
        .is_some_and(|ladder| ladder.opponents.iter().any(|name| !config.is_reference(name)));
    let anchor = (lacks_anchor && !has_built_in_opponent).then_some(USUAL_ANCHOR);
    let bystander =
        config.phases.iter().any(|phase| phase.positions.is_some()).then_some(BYSTANDER);
    let others = config.reference_names().chain(anchor).chain(bystander);
    for bot in opponents.map(String::as_str).chain(others) {
        if entrants.iter().all(|entrant| entrant.bot() != Some(bot)) {
            let sits_out = config.phase_ids().collect();
            entrants.push(Entrant { sits_out, ..named(format!("{BOT_PREFIX}{bot}")) });
        }
    }
}

pub(super) fn named(name: String) -> Entrant {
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
    let identity = |entrant: &Entrant| match entrant.is_team() || entrant.has_nobody {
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
    format!("the tokens of {} also work here for {kept}", tournament.config.name)
}
