-- A row here means that the free pages and the write-ahead log may hold what a delete or a purge removed.
CREATE TABLE wipe_due (id INTEGER PRIMARY KEY CHECK (id = 1)) STRICT;

-- Earlier releases kept a deleted tournament's journal, and did not check that a purge was wiped.
INSERT INTO wipe_due SELECT 1 FROM journal WHERE entry IN ('"deleted"', '"purged"') LIMIT 1;
DELETE FROM journal WHERE seq IN (
    SELECT earlier.seq FROM journal AS deletion JOIN journal AS earlier USING (tournament)
    WHERE deletion.entry = '"deleted"' AND earlier.seq < deletion.seq
);
-- They also took files for a tournament that had been purged.
DELETE FROM files WHERE tournament IN (SELECT tournament FROM journal WHERE entry = '"purged"');

-- The tournaments from before `anonymous` was the default. When one is first opened, it is made
-- anonymous if it has a rubric, and its row is removed.
CREATE TABLE upgrade_due (tournament TEXT PRIMARY KEY) STRICT;
INSERT INTO upgrade_due SELECT DISTINCT tournament FROM journal WHERE entry != '"deleted"';
