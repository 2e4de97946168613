CREATE TABLE matches (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    lobby TEXT NOT NULL,
    tournament TEXT,
    game TEXT NOT NULL,
    started_ms INTEGER NOT NULL,
    -- The length of the record.
    bytes INTEGER NOT NULL,
    -- As in `end`, so that a list need not read whole records.
    results TEXT NOT NULL,
    record TEXT NOT NULL
) STRICT;
CREATE INDEX matches_by_tournament ON matches (tournament, seq, bytes);

CREATE TABLE seats (
    name TEXT NOT NULL,
    seq INTEGER NOT NULL,
    seat INTEGER NOT NULL,
    score REAL NOT NULL,
    fault TEXT,
    PRIMARY KEY (name, seq, seat)
) STRICT, WITHOUT ROWID;

-- A tournament is what its entries add up to.
CREATE TABLE journal (
    seq INTEGER PRIMARY KEY,
    tournament TEXT NOT NULL,
    at_ms INTEGER NOT NULL,
    entry TEXT NOT NULL
) STRICT;
CREATE INDEX journal_by_tournament ON journal (tournament, seq);
