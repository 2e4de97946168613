-- Records from outside tournaments are pruned pool by pool. A lobby with entrants is a pool of its
-- own, under its name, and all other lobbies share the pool ''.
ALTER TABLE matches ADD COLUMN pool TEXT NOT NULL DEFAULT '';
CREATE INDEX matches_by_pool ON matches (pool, seq, bytes) WHERE tournament IS NULL;
