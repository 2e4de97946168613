//! Enters people in a tournament, at `create` or by `add`: checks their names, and gives them aliases and tokens.

use std::collections::HashSet;

use turnstone_protocol::counted;
use turnstone_protocol::names::{self, BOT_PREFIX, fold};

use super::{Changes, Situation};
use crate::entrants::{Extra, MAX_ENTRANTS, is_same_person, new_alias};
use crate::errors::ActionError;
use crate::identity::{Identity, match_up};
use crate::ladder::USUAL_ANCHOR;
use crate::roster::{contact_columns, into_teams};
use crate::{Entrant, Entry, Format, IssuedToken, Person, Phase, Status, TournamentState, play};

/// The entrants that these people make, and their tokens. A name such as `bot:safe` is a baseline.
pub(crate) fn enter(
    tournament: &TournamentState,
    people: Vec<Person>,
    bots: &dyn Fn(&str) -> Vec<String>,
) -> Result<(Vec<Entrant>, Vec<IssuedToken>), ActionError> {
    if tournament.entrants.len() + people.len() > MAX_ENTRANTS {
        return Err(ActionError::TooManyEntrants { max: MAX_ENTRANTS });
    }
    let bad_key = |error: turnstone_games::ParamError| ActionError::Config(error.into());
    let extras: Vec<&Extra> = people.iter().map(|person| &person.extra[..]).collect();
    let contact = contact_columns(&extras, tournament.config.roster_keys()).map_err(bad_key)?;
    let teams = into_teams(people, tournament.config.team_column.as_deref()).map_err(bad_key)?;

    let mut taken = HashSet::new();
    for entrant in tournament.entrants.iter() {
        let members = entrant.members.iter().map(|member| &member.name);
        taken.extend(members.chain([&entrant.name, &entrant.alias]).map(|name| names::fold(name)));
    }
    for (entrant, members) in &teams {
        // A team may be named after one of its members.
        let others =
            members.iter().filter(|one| names::fold(&one.name) != names::fold(&entrant.name));
        if let Some(twice) =
            others.chain([entrant]).find(|one| !taken.insert(names::fold(&one.name)))
        {
            return Err(ActionError::AlreadyEntered(twice.name.clone()));
        }
    }

    let mut entrants = Vec::new();
    let mut tokens = Vec::new();
    for (Person { name, extra }, members) in teams {
        let contact = (!extra.is_empty()).then(|| contact.clone());
        let mut entrant = Entrant { contact, extra, members, ..named(name) };
        if let Some(bot) = entrant.bot().map(str::to_owned) {
            tournament.config.check_baseline(&bot, bots)?;
            let plays = |phase: &Phase| {
                (tournament.config.is_reference(&bot) || bots(&phase.game).contains(&bot))
                    && (phase.format == Format::Ladder || !phase.opponents.contains(&bot))
            };
            let phases = &tournament.config.phases;
            entrant.sits_out = (0..phases.len()).filter(|&at| !plays(&phases[at])).collect();
        } else {
            names::check_agent(&entrant.name)?;
            if tournament.config.is_anonymous() {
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
pub(crate) fn enter_opponents(tournament: &TournamentState, entrants: &mut Vec<Entrant>) {
    let opponents = tournament.config.phases.iter().flat_map(|phase| &phase.opponents);
    let references = tournament.config.references().map(|(name, _)| name);
    let lacks_anchor = tournament.config.ladder().is_some()
        && !entrants.iter().any(|one| tournament.config.names_as_anchor(one));
    let has_built_in_opponent = tournament.config.ladder().is_some_and(|ladder| {
        ladder.opponents.iter().any(|name| !tournament.config.is_reference(name))
    });
    let anchor = (lacks_anchor && !has_built_in_opponent).then_some(USUAL_ANCHOR);
    for bot in opponents.map(String::as_str).chain(references).chain(anchor) {
        if entrants.iter().all(|entrant| entrant.bot() != Some(bot)) {
            let sits_out = (0..tournament.config.phases.len()).collect();
            entrants.push(Entrant { sits_out, ..named(format!("{BOT_PREFIX}{bot}")) });
        }
    }
}

fn named(name: String) -> Entrant {
    Entrant {
        alias: name.clone(),
        name,
        extra: Vec::new(),
        contact: None,
        token_hash: None,
        members: Vec::new(),
        sits_out: Vec::new(),
        status: Status::Active,
    }
}

pub(super) fn add(
    tournament: &TournamentState,
    mut people: Vec<Person>,
    now: &Situation<'_>,
) -> Changes {
    let teams = into_teams(people.clone(), tournament.config.team_column.as_deref())
        .map_err(|error| ActionError::Config(error.into()))?;
    let everyone = tournament.entrants.iter().flat_map(Entrant::people);
    let mut taken: HashSet<String> = everyone.map(|person| fold(&person.name)).collect();
    let mut entries = Vec::new();
    for (team, members) in teams.into_iter().filter(|(_, members)| !members.is_empty()) {
        let is_it = |one: &Entrant| one.is_team() && fold(&one.name) == fold(&team.name);
        let Some(entrant) = tournament.entrants.first_that(is_it) else { continue };
        if let Some(twice) = members.iter().find(|member| !taken.insert(fold(&member.name))) {
            return Err(ActionError::AlreadyEntered(twice.name.clone()));
        }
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

/// Wherever `entries` give a new token to someone who has one here, gives this one in its
/// place, and takes the new one out of `tokens`. Returns a note for the admin.
pub fn lend_tokens(
    tournament: &TournamentState,
    entries: &mut [Entry],
    tokens: &mut Vec<IssuedToken>,
) -> String {
    let identity = |one: &Entrant| match one.is_team() {
        true => Identity::named(&one.name),
        false => Identity::of(&one.people()[0], one.contact.as_ref()),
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
    format!(
        "the tokens of {} hold here for {}",
        tournament.config.name,
        counted(kept.len(), "entrant")
    )
}
