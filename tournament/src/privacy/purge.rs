//! The end of a term: rids a journal of all that is personal, and keeps its results under aliases.

use std::collections::{HashMap, HashSet};

use turnstone_protocol::names::fold;
use turnstone_protocol::work::Program;

use crate::entrants::new_alias;
use crate::{Content, Download, Entrant, Entry, JournalEntry, Person, TournamentConfig};

const REMOVED: &str = "purged";

/// The records must then be given the new aliases, which [`super::renames`] lists.
pub fn purge(journal: &mut [JournalEntry]) {
    let mut aliases = Aliases::default();
    for dated in &*journal {
        if let Entry::Entered { entrants } | Entry::Edited { entrants, .. } = &dated.entry {
            aliases.taken.extend(entrants.iter().map(|entrant| fold(&entrant.alias)));
        }
        if let Entry::AnonymityChanged { aliases: later, .. } = &dated.entry {
            aliases.taken.extend(later.iter().map(|(_, alias)| fold(alias)));
        }
    }
    let mut download_names = HashMap::new();
    for dated in journal {
        if let Entry::Created { rules, .. } | Entry::Edited { rules, .. } = &mut dated.entry {
            remove_file_names(rules);
        }
        // Every kind is named, so that a new one cannot be forgotten.
        match &mut dated.entry {
            Entry::Entered { entrants } | Entry::Edited { entrants, .. } => {
                for entrant in entrants.iter_mut().filter(|entrant| entrant.bot().is_none()) {
                    aliases.disguise(entrant);
                }
            }
            Entry::Reissued { token_hashes } => token_hashes.clear(),
            Entry::Joined { members, .. } => {
                members.fill(Person { name: "a later member".to_owned(), extra: Vec::new() })
            }
            Entry::Marked { reason, .. }
            | Entry::Paused { reason, .. }
            | Entry::MadeUp { reason, .. }
            | Entry::Voided { reason, .. }
            | Entry::ReplayOrdered { reason, .. }
            | Entry::Flagged { reason, .. }
            | Entry::LadderVoided { reason, .. }
            | Entry::HostFailed { why: reason, .. } => REMOVED.clone_into(reason),
            Entry::Overridden { grade, .. } => REMOVED.clone_into(&mut grade.reason),
            Entry::Imported { hand_ins, download, .. } => {
                if let Some(download) = download {
                    purge_download(download, &mut download_names);
                }
                for (_, hand_in) in hand_ins {
                    if let Content::Unreadable(why) = &mut hand_in.content {
                        REMOVED.clone_into(why);
                    }
                }
            }
            Entry::Built { build, .. } => match &mut build.result {
                Ok(program) => {
                    let turnstone_file =
                        program.turnstone_file.as_ref().map(|_| REMOVED.to_owned());
                    *program = Program { turnstone_file, ..Program::default() };
                }
                Err(why) => REMOVED.clone_into(why),
            },
            Entry::Created { .. }
            | Entry::Deleted
            | Entry::Started { .. }
            | Entry::Scheduled { .. }
            | Entry::Cut { .. }
            | Entry::Played { .. }
            | Entry::Undone { .. }
            | Entry::Finished
            | Entry::Shown { .. }
            | Entry::ExtraGames { .. }
            | Entry::RubricChanged { .. }
            | Entry::Uploaded { .. }
            | Entry::UploadTermsChanged { .. }
            | Entry::UploadsClosed
            | Entry::Extended { .. }
            | Entry::ExtensionEnded { .. }
            | Entry::AnonymityChanged { .. }
            | Entry::Confirmed { .. }
            | Entry::AllowBusyChanged { .. }
            | Entry::LadderPlayed(_)
            | Entry::Purged => {}
        }
    }
}

/// `new_names` has the name that was given to each earlier download, so that they stay distinct.
fn purge_download(download: &mut Download, new_names: &mut HashMap<String, String>) {
    let next = format!("download {}", new_names.len() + 1);
    download.name = new_names.entry(download.name.clone()).or_insert(next).clone();
    for unassigned in &mut download.unassigned {
        REMOVED.clone_into(&mut unassigned.source);
        unassigned.fingerprint.clear();
        if let Content::Unreadable(why) = &mut unassigned.hand_in.content {
            "purged, and unassigned".clone_into(why);
        }
    }
}

/// A path may have a student's name in it.
fn remove_file_names(rules: &mut TournamentConfig) {
    let mut paths: Vec<&mut String> = rules.roster.iter_mut().collect();
    if let Some(hosted) = &mut rules.hosted {
        paths.extend(hosted.submissions.iter_mut().chain(&mut hosted.library));
        paths.extend(hosted.references.values_mut());
    }
    for path in paths {
        REMOVED.clone_into(path);
    }
}

#[derive(Default)]
struct Aliases {
    taken: HashSet<String>,
    by_old_name: HashMap<String, String>,
}

impl Aliases {
    /// An entrant gets one name in all entries, since an edit carries its programs over by name.
    /// In an anonymous tournament it keeps the alias that it has.
    fn disguise(&mut self, entrant: &mut Entrant) {
        let draw = || {
            if entrant.alias == entrant.name {
                new_alias(&mut self.taken)
            } else {
                entrant.alias.clone()
            }
        };
        let name = self.by_old_name.entry(fold(&entrant.name)).or_insert_with(draw).clone();
        if entrant.alias == entrant.name {
            entrant.alias.clone_from(&name);
        }
        entrant.name = name;
        entrant.extra.clear();
        entrant.contact = None;
        entrant.token_hash = None;
        for (number, member) in (1..).zip(&mut entrant.members) {
            *member =
                Person { name: format!("{}, member {number}", entrant.name), extra: Vec::new() };
        }
    }
}
