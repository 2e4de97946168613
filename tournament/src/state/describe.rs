//! Describes journal entries in words, for the admin.

use std::collections::BTreeSet;

use turnstone_protocol::counted;

use crate::{EntrantId, Entry, Fixture, FixtureId, Stage, Status, TournamentState, show};

/// An entry in words; `None` for a result, or a step of the show.
pub fn describe(tournament: &TournamentState, entry: &Entry) -> Option<String> {
    let name = |entrant: &EntrantId| tournament.entrants[*entrant].name.as_str();
    Some(match entry {
        Entry::Played { .. } | Entry::Built { .. } | Entry::LadderPlayed(_) => return None,
        Entry::Shown { step } => show::describe_show(tournament, *step)?.to_owned(),
        Entry::Created { .. } => "created".to_owned(),
        Entry::Edited { entrants, .. } => {
            format!("edited, and now has {}", counted(entrants.len(), "entrant"))
        }
        Entry::Deleted => "deleted".to_owned(),
        Entry::Joined { entrant, members } => {
            let members = few_names(members.iter().map(|one| one.name.as_str()).collect());
            format!("added {members} to the team {}, whose token stays as it is", name(entrant))
        }
        Entry::Entered { entrants } => {
            format!("entered {}", few_names(entrants.iter().map(|one| one.name.as_str()).collect()))
        }
        Entry::Reissued { token_hashes } => format!(
            "issued a new token to {}",
            few_names(token_hashes.iter().map(|(one, _)| name(one)).collect())
        ),
        Entry::Marked { entrant, status, reason } => {
            format!("{} {}{}", verb_of(*status), name(entrant), because(reason))
        }
        Entry::Started { present: true } => "started, with those present".to_owned(),
        Entry::Started { present: false } => "started".to_owned(),
        Entry::Paused { reason, .. } => format!("paused{}", because(reason)),
        Entry::Scheduled { stage, fixtures } => describe_stage(tournament, stage, fixtures),
        Entry::MadeUp { stages, replaced, reason } => {
            let stages =
                stages.iter().map(|(stage, fixtures)| describe_stage(tournament, stage, fixtures));
            let all = stages.collect::<Vec<_>>().join(", and ");
            match replaced.len() {
                0 => all + &because(reason),
                count => format!("{all}; {count} of them in place of ones that waited"),
            }
        }
        Entry::Cut { phase, rounds } => format!(
            "ended phase {} after {}, as its time is up",
            phase + 1,
            counted(*rounds, "round")
        ),
        Entry::Voided { matches, again, reason } => format!(
            "voided {}{}{}",
            which_matches(matches),
            if *again { ", to be played again" } else { "" },
            because(reason)
        ),
        Entry::ReplayOrdered { matches, reason, .. } => {
            format!("ordered {} to be played again{}", which_matches(matches), because(reason))
        }
        Entry::Undone { replays } => {
            let undone = tournament.last_action().map_or("", |last| &last.words);
            match replays.len() {
                0 => format!("took back: {undone}"),
                _ => format!(
                    "took back: {undone}; {}, forfeited since, to be played again",
                    which_matches(replays)
                ),
            }
        }
        Entry::Finished => "finished".to_owned(),
        Entry::ExtraGames { fixtures } => {
            let entrants: BTreeSet<EntrantId> =
                fixtures.iter().filter_map(|one| one.only_for()).collect();
            format!(
                "scheduled {} more for {}, to decide a threshold",
                counted(fixtures.len(), "match"),
                few_names(entrants.iter().map(name).collect())
            )
        }
        Entry::RubricChanged { .. } => "changed the rubric".to_owned(),
        Entry::Overridden { entrant, member, grade } => {
            let members = &tournament.entrants[*entrant].members;
            let who = member.map_or(name(entrant), |member| &members[member].name);
            format!("set the total of {who} to {}{}", grade.total, because(&grade.reason))
        }
        Entry::Confirmed { entrants } => {
            let names = tournament.entrants.names(entrants.iter().map(|&(entrant, _)| entrant));
            format!("confirmed the computed grade of {names}")
        }
        Entry::Purged => "purged of its hand-ins, logs and personal columns".to_owned(),
        Entry::AnonymityChanged { anonymous: true, .. } => {
            "made anonymous, so public pages and records show aliases".to_owned()
        }
        Entry::AnonymityChanged { anonymous: false, .. } => {
            "set `anonymous = false`, so public pages and records show real names".to_owned()
        }
        Entry::Imported { .. }
        | Entry::AllowBusyChanged { .. }
        | Entry::HostFailed { .. }
        | Entry::Flagged { .. }
        | Entry::Uploaded { .. }
        | Entry::UploadTermsChanged { .. }
        | Entry::UploadsClosed
        | Entry::Extended { .. }
        | Entry::ExtensionEnded { .. }
        | Entry::LadderVoided { .. } => return describe_hosted(tournament, entry),
    })
}

fn describe_stage(tournament: &TournamentState, stage: &Stage, fixtures: &[Fixture]) -> String {
    let names = stage.field.iter().map(|&entrant| tournament.entrants[entrant].name.as_str());
    let matches = counted(fixtures.len(), "match");
    format!("scheduled {matches} in phase {} for {}", stage.phase + 1, few_names(names.collect()))
}

/// [`describe`], for the entries that only a hosted tournament has.
fn describe_hosted(tournament: &TournamentState, entry: &Entry) -> Option<String> {
    let name = |entrant: &EntrantId| tournament.entrants[*entrant].name.as_str();
    Some(match entry {
        Entry::Imported { hand_ins, library: Some(_), .. } if hand_ins.is_empty() => {
            "imported the library".to_owned()
        }
        Entry::Imported { hand_ins, .. } if hand_ins.is_empty() => {
            "imported a download, with no new submission for anyone".to_owned()
        }
        Entry::Imported { hand_ins, .. } => {
            format!(
                "imported a hand-in for {}",
                few_names(hand_ins.iter().map(|(one, _)| name(one)).collect())
            )
        }
        Entry::HostFailed { fixture, why } => {
            let seated =
                tournament.entrants.names(tournament.schedule[*fixture].seats.iter().copied());
            format!("a match is void, and is played again on the same deal: {why} ({seated})")
        }
        Entry::Flagged { entrant, reason } => {
            format!(
                "flagged {}, whose matches wait until the next `start`: {reason}",
                name(entrant)
            )
        }
        Entry::Uploaded { entrant, hash, .. } => {
            format!("{} handed in {hash:.12}", name(entrant))
        }
        Entry::UploadTermsChanged { terms } => format!(
            "changed the terms of uploads: until {}, {} a day, of at most {} MB",
            terms.until, terms.per_day, terms.upload_mb
        ),
        Entry::AllowBusyChanged { allow_busy } => format!("set `allow_busy = {allow_busy}`"),
        Entry::UploadsClosed => "closed uploads, as the deadline has passed".to_owned(),
        Entry::Extended { entrant, until } => {
            format!("extended the deadline of {} to {until}", name(entrant))
        }
        Entry::ExtensionEnded { entrant } => {
            format!("closed the uploads of {}, whose extension has ended", name(entrant))
        }
        Entry::LadderVoided { match_id, reason } => {
            format!("voided match {match_id} of the ladder{}", because(reason))
        }
        _ => return None,
    })
}

/// The names, or only their number if they are many.
fn few_names(names: Vec<&str>) -> String {
    match names.len() {
        1..=3 => names.join("; "),
        count => counted(count, "entrant"),
    }
}

fn which_matches(matches: &[(FixtureId, String)]) -> String {
    match matches {
        [(_, id)] => format!("match {id}"),
        _ => counted(matches.len(), "match"),
    }
}

fn verb_of(status: Status) -> &'static str {
    match status {
        Status::Active => "reinstated",
        Status::Withdrawn => "withdrew",
        Status::Disqualified => "disqualified",
    }
}

fn because(reason: &str) -> String {
    if reason.is_empty() { String::new() } else { format!(": {reason}") }
}
