//! Turns a tournament's aliases on and off, and says what an anonymous one shows to the public and
//! in the server's log. Its stored records must always have the current aliases.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use turnstone_protocol::counted;
use turnstone_protocol::names::fold;

use crate::entrants::new_alias;
use crate::{Entry, Status, TournamentState, describe};

/// The entry that sets `anonymous`, or `None` if it has that value already.
pub fn change_anonymity(tournament: &TournamentState, anonymous: bool) -> Option<Entry> {
    if anonymous == tournament.config.is_anonymous() {
        return None;
    }
    let mut taken: HashSet<String> =
        tournament.entrants.iter().map(|one| fold(&one.name)).collect();
    let mut aliases = Vec::new();
    for (index, entrant) in tournament.entrants.with_ids() {
        if anonymous && entrant.bot().is_none() {
            aliases.push((index, new_alias(&mut taken)));
        }
    }
    Some(Entry::AnonymityChanged { anonymous, aliases })
}

/// For each name in its records that is different in `later`, the name that takes its place.
pub fn renames(tournament: &TournamentState, later: &TournamentState) -> HashMap<String, String> {
    let pairs = tournament.entrants.iter().zip(later.entrants.iter());
    let changed = pairs.filter(|(old, new)| tournament.has_begun() && old.alias != new.alias);
    changed.map(|(old, new)| (old.alias.clone(), new.alias.clone())).collect()
}

/// The tournament from which public standings are made. If it is anonymous, nobody in it is
/// disqualified, so that no status, rank or missing row tells who is.
pub fn for_the_public(tournament: &TournamentState) -> Cow<'_, TournamentState> {
    let mut public = Cow::Borrowed(tournament);
    for (index, entrant) in tournament.entrants.with_ids() {
        if entrant.status == Status::Disqualified && tournament.config.is_anonymous() {
            public.to_mut().entrants.set_status(index, Status::Active);
        }
    }
    public
}

/// [`describe`], for the server's log. In an anonymous tournament it names nobody, and
/// gives no reason, since a reason may have a name in it.
pub fn describe_for_server_log(tournament: &TournamentState, entry: &Entry) -> Option<String> {
    let words = describe(tournament, entry)?;
    Some(match entry {
        _ if !tournament.config.is_anonymous() => words,
        Entry::Edited { .. }
        | Entry::Deleted
        | Entry::Started { .. }
        | Entry::Cut { .. }
        | Entry::Finished
        | Entry::Shown { .. }
        | Entry::RubricChanged { .. }
        | Entry::UploadTermsChanged { .. }
        | Entry::UploadsClosed
        | Entry::AnonymityChanged { .. }
        | Entry::Purged => words,
        Entry::Scheduled { fixtures, .. } | Entry::ExtraGames { fixtures } => {
            format!("scheduled {}", counted(fixtures.len(), "match"))
        }
        Entry::Uploaded { .. } => "took an upload".to_owned(),
        // The cause is from a worker, which is told no real name.
        Entry::HostFailed { why, .. } => {
            format!("a match is void, and is played again on the same deal: {why}")
        }
        Entry::Paused { .. } => "paused; `tournament status` gives the reason".to_owned(),
        _ => "changed; `tournament log` gives the details".to_owned(),
    })
}
