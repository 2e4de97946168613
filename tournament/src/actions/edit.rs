//! `edit`: before the start it takes the whole file and its roster, and afterwards whatever has not begun.

use std::collections::{HashMap, HashSet};

use turnstone_protocol::counted;
use turnstone_protocol::names::fold;
use turnstone_protocol::work::BuildJob;

use super::roster::{create, enter_opponents, phases_without};
use super::{Changes, Entries, Situation};
use crate::aliases::AliasPool;
use crate::entrants::{is_namesake, is_same_person};
use crate::errors::{ActionError, refuse, require};
use crate::identity::{Identity, match_up};
use crate::programs::Origin;
use crate::state::{Holder, Reconfiguration};
use crate::{
    Entrant, EntrantId, Entrants, Entry, Person, PhaseId, Rubric, State, Status, TournamentConfig,
    TournamentState, Version, play, privacy,
};

const ROSTER_IS_FIXED: &str = "the tournament has started, so its roster is not read again; use `add`, `withdraw` and \
     `team` to change who takes part";

/// The checks that both kinds of edit share.
fn check_new_settings(
    tournament: &TournamentState,
    rules: &TournamentConfig,
    now: &Situation<'_>,
) -> Result<(), ActionError> {
    let (old, new) = (&tournament.config.name, &rules.name);
    require!(
        old == new,
        "an edit cannot rename {old:?} to {new:?}; `delete` the old tournament, and `create` the new one"
    );
    let until = |rules: &TournamentConfig| rules.upload_terms().map(|terms| terms.until);
    if let Some(new) = until(rules).filter(|&new| Some(new) != until(&tournament.config)) {
        tournament.check_new_deadline(new, now.time_ms)?;
    }
    check_downloads_tell_lateness(tournament, rules)?;
    let (old, new) = (tournament.config.rubric(), rules.rubric());
    let has_new_line = new.lines.iter().any(|line| old.place_of(&line.name).is_none());
    if let Some((line, scores)) = removed_scores(tournament, &new).pop().filter(|_| has_new_line) {
        refuse!(
            "{line:?} has {scores}, and it is not clear whether the new rubric renames that line \
             or removes it; rename or remove it in an edit that adds, removes and moves no other \
             line"
        );
    }
    Ok(())
}

/// Each line with manual scores that the `new` rubric neither keeps nor renames, with the number of those scores in words.
fn removed_scores(tournament: &TournamentState, new: &Rubric) -> Vec<(String, String)> {
    let old = tournament.config.rubric();
    let renames = old.renames_in(new);
    let mut removed = Vec::new();
    for name in old.lines.iter().map(|line| &line.name) {
        let scores = tournament.staff_grades.count_scores(name);
        if scores > 0 && new.place_of(name).is_none() && renames.iter().all(|(old, _)| old != name)
        {
            removed.push((name.clone(), counted(scores, "manual score")));
        }
    }
    removed
}

/// Takes new settings for all that has not begun. With `reopen`, no graded phase has begun any longer.
pub(super) fn edit_settings(
    tournament: &TournamentState,
    given: &TournamentConfig,
    reopen: bool,
    now: &Situation<'_>,
) -> Entries {
    let reopened = reopen.then(|| reopened(tournament, given, now)).transpose()?.flatten();
    let base = reopened.as_ref().unwrap_or(tournament);
    let refused = base.changes_to_what_has_begun(given);
    require!(
        refused.is_empty(),
        "the tournament has started, so an edit can no longer change {}",
        refused.join(", or ")
    );
    check_new_settings(base, given, now)?;
    given.check(now.games, now.bots).map_err(|(_, error)| ActionError::new(error))?;
    given.check_late_penalty()?;

    let mut entries = Vec::new();
    let mut rules = given.clone();
    rules.set_anonymous(tournament.config.is_anonymous());
    if reopened.is_some() || tournament.differs_from(&rules) {
        let edit =
            Reconfiguration { reopens: reopened.is_some(), ..reconfiguration(base, rules, now) };
        entries.push(Entry::Reconfigured(Box::new(edit)));
        play::check_size(&tournament.after(&entries))?;
    }
    entries.extend(privacy::change_anonymity(&tournament.after(&entries), given.is_anonymous()));
    require!(
        !entries.is_empty(),
        "the tournament already has the settings in this file; {ROSTER_IS_FIXED}"
    );
    Ok(entries)
}

/// The tournament with its uploads open again, or `None` if they have not closed.
fn reopened(
    tournament: &TournamentState,
    rules: &TournamentConfig,
    now: &Situation<'_>,
) -> Result<Option<TournamentState>, ActionError> {
    let Some(until) = rules.upload_terms().map(|terms| terms.until) else {
        refuse!("the tournament does not accept uploads, so there are none to reopen")
    };
    require!(
        !until.has_passed(now.time_ms),
        "`uploads_until` is {until}, which has passed by the server's clock; give a later time, or correct that clock"
    );
    require!(
        now.running.is_empty(),
        "graded matches are being played; `pause` the tournament, and reopen uploads when those \
         matches have ended"
    );
    let reopening = [Entry::Reconfigured(Box::new(Reconfiguration::reopening(tournament)))];
    Ok(tournament.open_deadline().is_none().then(|| tournament.after(&reopening)))
}

/// Works out what else must change with the settings: which built-in agents play where, and whether the builds still hold.
fn reconfiguration(
    tournament: &TournamentState,
    rules: TournamentConfig,
    now: &Situation<'_>,
) -> Reconfiguration {
    let mut entrants = tournament.entrants.to_vec();
    let mut sits_out = Vec::new();
    for (id, entrant) in tournament.entrants.with_ids() {
        let Some(bot) = entrant.bot() else { continue };
        let is_baseline =
            !tournament.is_only_an_opponent(id) || rules.baselines.iter().any(|name| name == bot);
        let phases: Vec<PhaseId> = if is_baseline {
            phases_without(&rules, bot, now.bots)
        } else {
            rules.phase_ids().collect()
        };
        entrants[id].sits_out.clone_from(&phases);
        sits_out.push((id, phases));
    }
    enter_opponents(&rules, &mut entrants);
    let opponents = entrants.split_off(tournament.entrants.len());

    let mut edited = tournament.clone();
    edited.config = rules;
    let [old_job, new_job] =
        [tournament, &edited].map(|state| play::build_job(state, "", now.games).ok());
    // New `tools` alone leave the builds that work as they are. `rebuild` is for those that failed.
    let has_other_terms = old_job
        .zip(new_job)
        .is_none_or(|(old, new)| old != BuildJob { tools: old.tools.clone(), ..new });
    let has_lost_library = tournament.config.has_library() && !edited.config.has_library();
    let rebuilds = edited.config.is_hosted()
        && !tournament.has_grading_begun()
        && (has_other_terms || has_lost_library);
    Reconfiguration { rules: edited.config, opponents, sits_out, rebuilds, reopens: false }
}

/// What an edit does beyond its settings, in words.
pub(super) fn notes_on_edit(
    before: &TournamentState,
    entry: &Entry,
    after: &TournamentState,
) -> Vec<String> {
    let (rebuilds, reopens) = match entry {
        Entry::Reconfigured(edit) => (edit.rebuilds, edit.reopens),
        Entry::Edited { .. } => (false, false),
        _ => return Vec::new(),
    };
    let (old, new) = (before.config.rubric(), after.config.rubric());
    let mut notes = Vec::new();
    for (old_name, new_name) in old.renames_in(&new) {
        let scores = after.staff_grades.count_scores(new_name);
        if scores > 0 && after.staff_grades.count_scores(old_name) == 0 {
            notes.push(format!(
                "{new_name:?} keeps the {} of {old_name:?}",
                counted(scores, "manual score")
            ));
        }
    }
    for (line, scores) in removed_scores(before, &new) {
        notes.push(format!(
            "{line:?} is removed with its {scores}, which will count again if the line comes back"
        ));
    }
    for line in &new.lines {
        let had = old.place_of(&line.name).map(|place| old.lines[place].points);
        if had.is_some_and(|had| had != line.points)
            && after.staff_grades.count_scores(&line.name) > 0
        {
            let (name, points) = (&line.name, line.points);
            notes.push(format!(
                "each student whose score for {name:?} is not out of {points} is held until that \
                 score is entered again"
            ));
        }
    }
    if rebuilds && before.programs.authors().next().is_some() {
        notes.push(
            "each entrant's latest version is built and tested again with the new settings; \
             `submissions` will show any that fails"
                .to_owned(),
        );
    }
    if reopens {
        notes.push(
            "the graded phases will be played again, on new deals, when uploads close".to_owned(),
        );
        let is_late = new.has_late_penalty() && new.due.is_some() && new.due == old.due;
        notes.extend(is_late.then(|| {
            "an upload after `due` still counts as late; move `due` too if it should not".to_owned()
        }));
    }
    if before.has_begun() && before.state != State::Finished && !reopens {
        notes.push(ROSTER_IS_FIXED.to_owned());
    }
    notes
}

/// Enters everyone as `create` would, but those who stay keep their token, alias and status.
/// Those who came by `add` stay too, unless they have been withdrawn.
pub(super) fn edit_with_roster(
    tournament: &TournamentState,
    rules: TournamentConfig,
    mut people: Vec<Person>,
    now: &Situation<'_>,
) -> Changes {
    check_new_settings(tournament, &rules, now)?;
    if let Some(column) = &rules.team_column {
        tournament.entrants.repeat_moves(&mut people, column);
    }
    people.extend(added_people_to_keep(tournament, &people, &rules));
    let (created, mut tokens) = create(&rules, people, now.games, now.bots)?;
    let mut entrants = TournamentState::new(rules.clone()).after(&created).entrants.to_vec();

    let old: HashMap<String, &Entrant> = tournament
        .entrants
        .iter()
        .filter(|old| !old.has_nobody)
        .map(|old| (fold(&old.name), old))
        .collect();
    let known = tournament.entrants.iter().flat_map(|old| [fold(&old.name), fold(&old.alias)]);
    let taken: HashSet<String> = entrants.iter().map(|new| fold(&new.name)).chain(known).collect();
    let mut aliases = AliasPool::new(taken);
    let mut newcomers = HashMap::new();
    for entrant in &mut entrants {
        let same = old.get(&fold(&entrant.name)).filter(|old| is_same_person(old, entrant));
        if rules.is_anonymous() && entrant.bot().is_none() {
            entrant.alias = match same.filter(|_| tournament.config.is_anonymous()) {
                Some(old) => old.alias.clone(),
                None => aliases.draw(),
            };
        }
        if let Some(old) = same {
            entrant.token_hash.clone_from(&old.token_hash);
            entrant.status = old.status;
            entrant.has_moved_author = old.has_moved_author;
        } else {
            newcomers.insert(entrant.name.clone(), entrant.alias.clone());
        }
    }
    check_no_upload_is_dropped(tournament, &entrants)?;
    tokens.retain(|issued| newcomers.contains_key(&issued.name));
    for issued in &mut tokens {
        issued.alias.clone_from(&newcomers[&issued.name]);
    }
    let entries = vec![Entry::Edited { rules: rules.to_stored(), entrants }];
    check_no_score_is_dropped(tournament, &tournament.after(&entries).entrants)?;
    Ok((entries, tokens))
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
    let is_only_labelled =
        |&id: &EntrantId| !is_replaced && tournament.programs.is_late_by_flag_alone(id);
    let only_labelled =
        tournament.entrants.names(tournament.entrants.ids().filter(is_only_labelled));
    require!(
        only_labelled.is_empty() || !rules.rubric().counts_late_days(),
        "`late_percent_per_day` needs to know how late these students are: {only_labelled}; \
         import each submission again with --entrant and --submitted"
    );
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
            "{name} has a submission, and would lose it, because the roster no longer has this \
             entrant; restore the roster's row, or `withdraw` the entrant first"
        ),
        None => Ok(()),
    }
}

/// Refuses to drop a student who has a manual score, or to give that score to a namesake.
fn check_no_score_is_dropped(
    tournament: &TournamentState,
    later: &Entrants,
) -> Result<(), ActionError> {
    let earlier = &tournament.entrants;
    let new_holder = earlier.same_holder_in(later);
    let ids = |entrants: &Entrants, holder: Holder| {
        let person = entrants.person_of(holder).filter(|person| is_namesake(&person.name))?;
        Some(entrants[holder.entrant].ids_and_emails(&person))
    };
    for (holder, _) in tournament.staff_grades.scored() {
        let is_kept = new_holder(holder).is_some_and(|new| ids(earlier, holder) == ids(later, new));
        require!(
            is_kept || !tournament.is_active(holder.entrant),
            "{} has a manual score, and would lose it, because the roster no longer has this \
             entrant; restore the roster's row, or `withdraw` the entrant first",
            earlier.name_of(holder)
        );
    }
    Ok(())
}
