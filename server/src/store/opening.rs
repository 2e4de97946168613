//! Opens the stored tournaments, and upgrades those that an earlier release wrote.

use std::panic::catch_unwind;

use rusqlite::Connection;
use turnstone_tournament::{JournalEntry, TournamentState, privacy};

use super::queries::journal;
use super::writer::Writer;
use super::{Rewrite, StoreError, Write};
use crate::runtime::now_ms;

/// A tournament that was in the store when that was opened.
pub(crate) struct StoredTournament {
    pub(crate) name: String,
    /// If it cannot be opened, its rows are left as they are. The cause has no student's name.
    pub(crate) state: Result<TournamentState, StoreError>,
}

/// Every tournament, oldest first.
pub(super) fn tournaments(writer: &mut Writer) -> Result<Vec<StoredTournament>, StoreError> {
    let mut found = Vec::new();
    for name in names(writer.connection())? {
        let state = open(writer.connection(), &name).and_then(|state| upgrade(writer, state));
        found.push(StoredTournament { name, state });
    }
    Ok(found)
}

/// A deleted tournament has left one row, which says only that.
fn names(connection: &Connection) -> rusqlite::Result<Vec<String>> {
    let mut select = connection.prepare(
        r#"SELECT tournament FROM journal WHERE entry != '"deleted"' GROUP BY tournament ORDER BY min(seq)"#,
    )?;
    select.query_map([], |row| row.get(0))?.collect()
}

fn open(connection: &Connection, name: &str) -> Result<TournamentState, StoreError> {
    let journal = journal(connection, name)?;
    match catch_unwind(|| TournamentState::open(&journal)) {
        Ok(Ok(state)) if state.config.name == name && !state.config.phases.is_empty() => Ok(state),
        Ok(Ok(_)) => Err(StoreError("the settings in its journal are damaged".to_owned())),
        Ok(Err(why)) => Err(StoreError(why.to_string())),
        Err(_) => Err(StoreError("the entries of its journal contradict each other".to_owned())),
    }
}

/// Makes a tournament of an earlier release anonymous, if it has a rubric. This happens once, so
/// a later `anonymous = false` stays.
fn upgrade(writer: &mut Writer, mut state: TournamentState) -> Result<TournamentState, StoreError> {
    let name = state.config.name.clone();
    let is_due = "SELECT 1 FROM upgrade_due WHERE tournament = ?";
    if !writer.connection().prepare(is_due)?.exists([&name])? {
        return Ok(state);
    }
    let is_graded = !state.config.rubric().lines.is_empty();
    if let Some(entry) =
        privacy::change_anonymity(&state, true).filter(|_| is_graded && !state.is_purged)
    {
        let before = state.clone();
        let entry = JournalEntry { at_ms: now_ms(), entry };
        state.apply(&entry);
        writer
            .commit_one(&Write::rewrite(&name, Rewrite::rename(&before, &state), &[entry]))
            .map_err(|why| StoreError(format!("it cannot be made anonymous: {why}")))?;
    }
    // After a crash just before this, the tournament is found to be anonymous already.
    writer.connection().execute("DELETE FROM upgrade_due WHERE tournament = ?", [&name])?;
    Ok(state)
}
