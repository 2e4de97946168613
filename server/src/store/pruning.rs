//! Keeps the records from outside tournaments under their cap, by removing the oldest.
//!
//! The cap holds for each pool of records. A lobby with entrants is a pool of its own, so that
//! no other lobby's games can push its records out.

use std::collections::{BTreeMap, BTreeSet};

use rusqlite::{Connection, Transaction, params};

/// The pool of every lobby that has none of its own. No lobby has this name.
const SHARED: &str = "";
/// At most this many of a pool's records are removed in one commit.
const MOST_AT_ONCE: u32 = 1024;

#[derive(Clone)]
pub(super) struct Pools {
    cap: u64,
    /// The lobbies that have a pool of their own.
    own: BTreeSet<String>,
    /// The bytes in each pool.
    bytes: BTreeMap<String, u64>,
}

impl Pools {
    /// Gives each of `graded_lobbies` a pool of its own, with the records that it already has.
    pub(super) fn open(
        connection: &Connection,
        cap: u64,
        graded_lobbies: &[&str],
    ) -> rusqlite::Result<Self> {
        for lobby in graded_lobbies {
            let update = "UPDATE matches SET pool = lobby WHERE tournament IS NULL AND pool = ? AND lobby = ?";
            connection.execute(update, [SHARED, lobby])?;
        }
        let mut sums = connection.prepare(
            "SELECT pool, sum(bytes) FROM matches WHERE tournament IS NULL GROUP BY pool",
        )?;
        let sums = sums.query_map([], |row| Ok((row.get(0)?, row.get::<_, i64>(1)? as u64)))?;
        let own = graded_lobbies.iter().map(|&lobby| lobby.to_owned()).collect();
        Ok(Self { cap, own, bytes: sums.collect::<Result<_, _>>()? })
    }

    /// The pool for a new record from `lobby`.
    pub(super) fn of<'a>(&self, lobby: &'a str) -> &'a str {
        if self.own.contains(lobby) { lobby } else { SHARED }
    }

    pub(super) fn add(&mut self, pool: &str, bytes: usize) {
        *self.bytes.entry(pool.to_owned()).or_default() += bytes as u64;
    }

    /// Removes the oldest records of each pool that is over the cap.
    pub(super) fn prune(&mut self, batch: &Transaction<'_>) -> rusqlite::Result<()> {
        for (pool, bytes) in &mut self.bytes {
            if *bytes > self.cap {
                *bytes -= remove_oldest(batch, pool, *bytes - self.cap)?;
            }
        }
        Ok(())
    }
}

/// Removes a pool's oldest records, to at least `excess` bytes if it may. Gives their bytes.
fn remove_oldest(batch: &Transaction<'_>, pool: &str, excess: u64) -> rusqlite::Result<u64> {
    // Without the hint, SQLite walks the index by tournament, through every other pool's records.
    let in_pool = "INDEXED BY matches_by_pool WHERE tournament IS NULL AND pool = ?1";
    let mut oldest = batch.prepare_cached(&format!(
        "SELECT seq, bytes FROM matches {in_pool} ORDER BY seq LIMIT ?2"
    ))?;
    let mut rows = oldest.query(params![pool, MOST_AT_ONCE])?;
    let mut freed = 0;
    let mut last = 0_i64;
    while freed < excess
        && let Some(row) = rows.next()?
    {
        last = row.get(0)?;
        freed += row.get::<_, i64>(1)? as u64;
    }
    drop(rows);
    let seats = format!(
        "DELETE FROM seats WHERE (name, seq) IN (SELECT value ->> 'name', seq
         FROM (SELECT seq, results FROM matches {in_pool} AND seq <= ?2), json_each(results))"
    );
    batch.prepare_cached(&seats)?.execute(params![pool, last])?;
    let matches = format!("DELETE FROM matches {in_pool} AND seq <= ?2");
    batch.prepare_cached(&matches)?.execute(params![pool, last])?;
    Ok(freed)
}
