//! What the staff will want to do after a command that changed a tournament.

use anyhow::Result;
use turnstone_tournament::{Progress, State};

use super::{note, path};
use crate::remote::Remote;

/// Names the command that usually comes next.
pub(super) fn suggest(name: &str, server: &Remote) -> Result<()> {
    let progress: Progress = server.get(&path(name))?;
    let [start, status, grades] = ["start", "status", "grades"].map(|verb| command(verb, name));
    let is_building = progress.hosted.as_ref().is_some_and(|hosted| hosted.builds > 0);
    note(&match progress.state {
        State::Waiting if progress.hosted.is_some() => {
            format!("next: nothing is played until you run `{start}`")
        }
        State::Waiting => {
            format!("next: `{status}` shows who has connected, and `{start}` starts the matches")
        }
        State::Paused => format!("next: `{start}` resumes the matches"),
        State::Finished if progress.waiting == 0 && !is_building => {
            format!("next: `{grades}` prints the grades as they are now")
        }
        State::Running | State::Finished => format!("next: `{status} --watch` shows the progress"),
    });
    Ok(())
}

/// A command on a tournament, as it can be pasted into a shell.
fn command(verb: &str, name: &str) -> String {
    let name = shlex::try_quote(name).unwrap_or(name.into());
    format!("turnstone tournament {verb} {name}")
}
