//! Keeps the records that count toward no grade under their caps, by removing the oldest.
//!
//! A cap holds for each pool of records. A ladder is a pool, and so is a lobby with entrants, so that
//! no other lobby's games can push its records out.

use std::collections::{BTreeMap, BTreeSet};

use rusqlite::{Connection, Transaction, params};

/// The pool of every lobby that has none of its own. No lobby has this name.
const SHARED: &str = "";
/// At most this many of a pool's records are removed in one commit.
const MOST_AT_ONCE: u32 = 1024;

// These pick the records of the pool `?1`. Without the hints, SQLite walks the index by tournament,
// through other pools' records.
const IN_LOBBY_POOL: &str = "INDEXED BY matches_by_pool WHERE tournament IS NULL AND pool = ?1";
const IN_LADDER: &str = "INDEXED BY matches_by_ladder WHERE tournament = ?1 AND on_ladder = 1";

#[derive(Clone)]
pub(super) struct Pools {
    /// The cap of each lobby's pool.
    cap: u64,
    /// The lobbies that have a pool of their own.
    own: BTreeSet<String>,
    /// The bytes in each lobby's pool.
    bytes: BTreeMap<String, u64>,
    /// The bytes of each ladder's records and logs, by its tournament.
    ladder_bytes: BTreeMap<String, u64>,
    /// The cap of each ladder that has played since the store was opened.
    ladder_caps: BTreeMap<String, u64>,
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
        let sums = |query: &str| -> rusqlite::Result<BTreeMap<String, u64>> {
            let mut select = connection.prepare(query)?;
            select.query_map([], |row| Ok((row.get(0)?, row.get::<_, i64>(1)? as u64)))?.collect()
        };
        Ok(Self {
            cap,
            own: graded_lobbies.iter().map(|&lobby| lobby.to_owned()).collect(),
            bytes: sums(
                "SELECT pool, sum(bytes) FROM matches WHERE tournament IS NULL GROUP BY pool",
            )?,
            ladder_bytes: sums(
                "SELECT tournament, sum(bytes) FROM matches INDEXED BY matches_by_ladder
                 WHERE tournament IS NOT NULL AND on_ladder = 1 GROUP BY tournament",
            )?,
            ladder_caps: BTreeMap::new(),
        })
    }

    /// The pool for a new record from `lobby`.
    pub(super) fn of<'a>(&self, lobby: &'a str) -> &'a str {
        if self.own.contains(lobby) { lobby } else { SHARED }
    }

    pub(super) fn add(&mut self, pool: &str, bytes: usize) {
        *self.bytes.entry(pool.to_owned()).or_default() += bytes as u64;
    }

    pub(super) fn add_to_ladder(&mut self, tournament: &str, bytes: usize, cap: u64) {
        *self.ladder_bytes.entry(tournament.to_owned()).or_default() += bytes as u64;
        self.ladder_caps.insert(tournament.to_owned(), cap);
    }

    /// Removes the oldest records of each pool that is over its cap.
    pub(super) fn prune(&mut self, batch: &Transaction<'_>) -> rusqlite::Result<()> {
        for (pool, bytes) in &mut self.bytes {
            if *bytes > self.cap {
                *bytes -= remove_oldest(batch, IN_LOBBY_POOL, pool, *bytes - self.cap)?;
            }
        }
        for (tournament, bytes) in &mut self.ladder_bytes {
            if let Some(cap) = self.ladder_caps.get(tournament).filter(|&&cap| *bytes > cap) {
                *bytes -= remove_oldest(batch, IN_LADDER, tournament, *bytes - cap)?;
            }
        }
        Ok(())
    }
}

/// Removes a pool's oldest records, to at least `excess` bytes if it may. Gives their bytes.
fn remove_oldest(
    batch: &Transaction<'_>,
    in_pool: &str,
    pool: &str,
    excess: u64,
) -> rusqlite::Result<u64> {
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
    let old = format!("matches {in_pool} AND seq <= ?2");
    let seats = format!(
        "DELETE FROM seats WHERE (name, seq) IN (SELECT value ->> 'name', seq
         FROM (SELECT seq, results FROM {old}), json_each(results))"
    );
    let logs = format!("DELETE FROM seat_logs WHERE match_id IN (SELECT id FROM {old})");
    for delete in [seats, logs, format!("DELETE FROM {old}")] {
        batch.prepare_cached(&delete)?.execute(params![pool, last])?;
    }
    Ok(freed)
}
