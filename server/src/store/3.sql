-- The submissions of a hosted tournament, and the programs that were built from them.
CREATE TABLE files (
    tournament TEXT NOT NULL,
    hash TEXT NOT NULL,
    zip BLOB NOT NULL,
    UNIQUE (tournament, hash)
) STRICT;

CREATE TABLE build_logs (
    tournament TEXT NOT NULL,
    version TEXT NOT NULL,
    log TEXT NOT NULL,
    UNIQUE (tournament, version)
) STRICT;

-- What a program wrote on standard error in a match. One that wrote nothing and had no fault has no row.
CREATE TABLE seat_logs (
    tournament TEXT NOT NULL,
    -- The entrant's number in the journal.
    entrant INTEGER NOT NULL,
    match_id TEXT NOT NULL,
    version TEXT NOT NULL,
    verdict TEXT,
    parts TEXT NOT NULL,
    UNIQUE (tournament, entrant, match_id)
) STRICT;
