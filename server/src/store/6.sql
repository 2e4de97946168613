-- The match of a test position is in no public list.
ALTER TABLE matches ADD COLUMN is_listed INTEGER NOT NULL DEFAULT 1;
CREATE INDEX listed_matches ON matches (seq) WHERE is_listed = 1;
CREATE INDEX listed_matches_by_tournament ON matches (tournament, seq) WHERE is_listed = 1;
