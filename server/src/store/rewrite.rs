//! The changes that rewrite what is stored of a tournament, where all others only add to it.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use rusqlite::{Connection, Params, Transaction, params};
use turnstone_protocol::names::BOT_PREFIX;
use turnstone_protocol::{Record, Seat};
use turnstone_tournament::{EntrantId, Fixture, JournalEntry, TournamentState, privacy};

use super::{StoreError, json};

/// Takes the place of a student's real name in the practice matches that were played under it.
const NAMELESS: &str = "a student";

pub(crate) struct Rewrite {
    kind: Kind,
    /// For each name in the tournament's records that changes, the one that takes its place.
    renames: HashMap<String, String>,
    /// The names that practice matches must no longer have.
    hidden_names: Vec<String>,
}

enum Kind {
    Rename(Option<Arc<Seating>>),
    /// Has the journal that takes the place of the stored one, entry for entry.
    Purge(Vec<JournalEntry>),
    /// Has that journal too, and the student's entrants, and the hashes of the files that only they had.
    PurgeStudent(Vec<JournalEntry>, Vec<EntrantId>, BTreeSet<String>),
    Delete,
}

/// Who sits where, and under which alias, just after the aliases have changed. A match that was
/// under way then has the old ones in its record, which is corrected as it is stored.
pub(super) struct Seating {
    fixtures: Vec<Fixture>,
    aliases: Vec<String>,
}

/// What tells who played a tournament's match.
pub(super) enum Players {
    OfFixture(usize),
    /// The entrant in each seat, as a ladder has no fixtures.
    Entrants(Vec<EntrantId>),
}

impl Seating {
    /// Each seat's alias. `None` if the match began after the change, and so has them already.
    pub(super) fn aliases_of(&self, players: &Players) -> Option<Vec<&str>> {
        let entrants = match players {
            Players::OfFixture(number) => &self.fixtures.get(*number)?.seats,
            Players::Entrants(entrants) => entrants,
        };
        entrants.iter().map(|&entrant| self.aliases.get(entrant.0).map(String::as_str)).collect()
    }
}

impl Rewrite {
    /// Gives the records the aliases that the tournament has `after` some entries.
    pub(crate) fn rename(before: &TournamentState, after: &TournamentState) -> Self {
        let seating = after.has_begun().then(|| Seating {
            fixtures: after.schedule.fixtures().to_vec(),
            aliases: after.entrants.iter().map(|entrant| entrant.alias.clone()).collect(),
        });
        let hides_names = after.config.is_anonymous() && !before.config.is_anonymous();
        Self {
            kind: Kind::Rename(seating.map(Arc::new)),
            renames: privacy::renames(before, after),
            hidden_names: if hides_names { before.entrants.real_names() } else { Vec::new() },
        }
    }

    pub(crate) fn purge(
        before: &TournamentState,
        journal: Vec<JournalEntry>,
        renames: HashMap<String, String>,
    ) -> Self {
        let hidden_names = privacy::erased_names(before, None);
        Self { kind: Kind::Purge(journal), renames, hidden_names }
    }

    pub(crate) fn purge_student(
        [before, after]: [&TournamentState; 2],
        journal: Vec<JournalEntry>,
        entrants: Vec<EntrantId>,
        hashes: BTreeSet<String>,
    ) -> Self {
        // The student's seats lose their text even where the alias stays.
        let aliases =
            |&id: &EntrantId| (before.entrants[id].alias.clone(), after.entrants[id].alias.clone());
        Self {
            renames: entrants.iter().map(aliases).chain(privacy::renames(before, after)).collect(),
            kind: Kind::PurgeStudent(journal, entrants, hashes),
            hidden_names: privacy::erased_names(before, Some(after)),
        }
    }

    pub(crate) fn delete(before: &TournamentState) -> Self {
        Self {
            kind: Kind::Delete,
            renames: HashMap::new(),
            hidden_names: privacy::erased_names(before, None),
        }
    }

    pub(super) fn is_delete(&self) -> bool {
        matches!(self.kind, Kind::Delete)
    }

    /// The seating for the matches that are under way. No match is, during a purge or a delete.
    pub(super) fn seating(&self) -> Option<Arc<Seating>> {
        match &self.kind {
            Kind::Rename(seating) => seating.clone(),
            Kind::Purge(_) | Kind::PurgeStudent(..) | Kind::Delete => None,
        }
    }

    pub(super) fn apply(
        &self,
        tournament: &str,
        batch: &Transaction<'_>,
    ) -> Result<(), StoreError> {
        for name in &self.hidden_names {
            disguise_seats(None, name, NAMELESS, batch)?;
        }
        match &self.kind {
            Kind::Rename(_) if self.renames.is_empty() => Ok(()),
            Kind::Rename(_) => self.rewrite_matches(tournament, batch, rename_seat),
            Kind::Purge(journal) => {
                replace_journal(tournament, journal, batch)?;
                self.rewrite_matches(tournament, batch, Record::disguise)?;
                erase(tournament, &["files", "build_logs", "seat_logs"], batch)
            }
            Kind::PurgeStudent(journal, entrants, hashes) => {
                replace_journal(tournament, journal, batch)?;
                for (old, new) in &self.renames {
                    disguise_seats(Some(tournament), old, new, batch)?;
                }
                erase_student(tournament, entrants, hashes, batch)
            }
            Kind::Delete => {
                let seats =
                    "DELETE FROM seats WHERE seq IN (SELECT seq FROM matches WHERE tournament = ?)";
                batch.execute(seats, [tournament])?;
                erase(
                    tournament,
                    &["journal", "matches", "files", "build_logs", "seat_logs"],
                    batch,
                )
            }
        }
    }

    /// Calls `rename` on each student's seat in the tournament's records, with its new name.
    fn rewrite_matches(
        &self,
        tournament: &str,
        batch: &Transaction<'_>,
        rename: fn(&mut Record, Seat, &str),
    ) -> Result<(), StoreError> {
        for seq in rows(batch, "SELECT seq FROM matches WHERE tournament = ?", [tournament])? {
            rewrite_match(seq, batch, |record, seat, name| {
                if !name.starts_with(BOT_PREFIX) {
                    rename(record, seat, self.renames.get(name).map_or(name, String::as_str));
                }
            })?;
        }
        Ok(())
    }
}

/// Gives the seats with the `old` name a `new` one, and removes their text. With no `tournament`, it changes
/// the practice matches. A lobby with `entrants` has a pool of its own, and keeps the names that its settings give.
fn disguise_seats(
    tournament: Option<&str>,
    old: &str,
    new: &str,
    batch: &Transaction<'_>,
) -> Result<(), StoreError> {
    let select = "SELECT DISTINCT seq FROM seats CROSS JOIN matches USING (seq)
                  WHERE name = ?1 AND tournament IS ?2 AND (?2 IS NOT NULL OR pool = '')";
    for seq in rows(batch, select, params![old, tournament])? {
        rewrite_match(seq, batch, |record, seat, name| {
            if name == old {
                record.disguise(seat, new);
            }
        })?;
    }
    Ok(())
}

pub(super) fn rename_seat(record: &mut Record, seat: Seat, name: &str) {
    name.clone_into(&mut record.players[seat.index()]);
    name.clone_into(&mut record.results[seat.index()].name);
}

/// Calls `change` on each seat of a stored match, with its name, and stores what that leaves.
fn rewrite_match(
    seq: i64,
    batch: &Transaction<'_>,
    change: impl Fn(&mut Record, Seat, &str),
) -> Result<(), StoreError> {
    let mut select = batch.prepare_cached("SELECT id, record FROM matches WHERE seq = ?")?;
    let (id, text): (String, String) = select.query_one([seq], |row| row.try_into())?;
    // The parser's own words may quote a name.
    let mut record = Record::parse(&text)
        .map_err(|_| StoreError(format!("the record of match {id} is damaged")))?;
    let mut update_seat = batch
        .prepare_cached("UPDATE seats SET name = ? WHERE name = ? AND seq = ? AND seat = ?")?;
    for (seat, name) in Seat::all(record.players.len()).zip(record.players.clone()) {
        change(&mut record, seat, &name);
        update_seat.execute(params![
            record.players[seat.index()],
            name,
            seq,
            seat.index() as i64
        ])?;
    }
    // `bytes` stays as it is, since the pools have counted it.
    let mut update =
        batch.prepare_cached("UPDATE matches SET record = ?, results = ? WHERE seq = ?")?;
    update.execute(params![record.to_json(), json(&record.results), seq])?;
    Ok(())
}

fn replace_journal(
    tournament: &str,
    journal: &[JournalEntry],
    batch: &Transaction<'_>,
) -> Result<(), StoreError> {
    let select = "SELECT seq FROM journal WHERE tournament = ? ORDER BY seq DESC";
    let mut update = batch.prepare("UPDATE journal SET entry = ? WHERE seq = ?")?;
    // A row before these only says that an earlier tournament of this name was deleted.
    for (seq, dated) in rows(batch, select, [tournament])?.into_iter().zip(journal.iter().rev()) {
        update.execute(params![json(&dated.entry), seq])?;
    }
    Ok(())
}

/// Removes the tournament's rows from these tables, and notes that their old copies must be wiped.
/// Both are in one transaction, so that no crash can lose the wipe.
fn erase(tournament: &str, tables: &[&str], batch: &Transaction<'_>) -> Result<(), StoreError> {
    for table in tables {
        batch.execute(&format!("DELETE FROM {table} WHERE tournament = ?"), [tournament])?;
    }
    Ok(batch.execute_batch("INSERT OR IGNORE INTO wipe_due VALUES (1)")?)
}

/// [`erase`], for the logs of these entrants and the files with these hashes.
fn erase_student(
    tournament: &str,
    entrants: &[EntrantId],
    hashes: &BTreeSet<String>,
    batch: &Transaction<'_>,
) -> Result<(), StoreError> {
    for entrant in entrants {
        let logs = "DELETE FROM seat_logs WHERE tournament = ? AND entrant = ?";
        batch.execute(logs, params![tournament, entrant.0 as i64])?;
    }
    for hash in hashes {
        let key = [tournament, hash.as_str()];
        batch.execute("DELETE FROM files WHERE tournament = ? AND hash = ?", key)?;
        batch.execute("DELETE FROM build_logs WHERE tournament = ? AND version = ?", key)?;
    }
    erase(tournament, &[], batch)
}

fn rows(batch: &Transaction<'_>, select: &str, keys: impl Params) -> rusqlite::Result<Vec<i64>> {
    batch.prepare_cached(select)?.query_map(keys, |row| row.get(0))?.collect()
}

/// Wipes the old copies of removed rows. SQLite keeps those in its free pages and its write-ahead
/// log until the database file is written afresh and the log is emptied.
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
            "{why}; wiping removed data needs as much free space as the database's size, both in \
             the data folder and in the temporary folder"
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
        let why = "another program, such as a backup, is reading the database, so its write-ahead log \
             cannot be emptied";
        return Err(StoreError(why.to_owned()));
    }
    Ok(())
}
