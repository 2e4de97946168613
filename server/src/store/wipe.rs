//! Wipes the old copies of removed rows. SQLite keeps those in its free pages and its write-ahead
//! log until the database file is written afresh and the log is emptied.

use rusqlite::Connection;

use super::StoreError;

/// Call it in the transaction that removes the rows, so that no crash can lose the wipe.
pub(super) fn mark_due(connection: &Connection) -> rusqlite::Result<()> {
    connection.execute_batch("INSERT OR IGNORE INTO wipe_due VALUES (1)")
}

pub(super) fn wipe_if_due(connection: &Connection) -> Result<(), StoreError> {
    if !connection.prepare("SELECT 1 FROM wipe_due")?.exists([])? {
        return Ok(());
    }
    // This makes room, and finds a reader that is in the way before any time is spent.
    empty_log(connection)?;
    let rewritten = connection.execute_batch("VACUUM");
    // A VACUUM that has filled the disk must give that room back too.
    let emptied = empty_log(connection);
    rewritten.map_err(|error| {
        let why = StoreError::from(error);
        StoreError(format!(
            "{why}; a wipe needs free space of the store's size, both in the data folder and in the temporary folder"
        ))
    })?;
    emptied?;
    Ok(connection.execute_batch("DELETE FROM wipe_due")?)
}

/// A reader that blocks a checkpoint causes no error. SQLite reports it in the first column.
fn empty_log(connection: &Connection) -> Result<(), StoreError> {
    let is_blocked: bool =
        connection.query_one("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))?;
    if is_blocked {
        let why = "another program, such as a backup, is reading the store and keeps its write-ahead log from being emptied";
        return Err(StoreError(why.to_owned()));
    }
    Ok(())
}
