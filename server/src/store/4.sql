-- A ladder's records belong to its tournament, but are in no export, and are pruned with their logs.
ALTER TABLE matches ADD COLUMN on_ladder INTEGER NOT NULL DEFAULT 0;
CREATE INDEX matches_by_ladder ON matches (tournament, on_ladder, seq, bytes) WHERE tournament IS NOT NULL;
CREATE INDEX seat_logs_by_match ON seat_logs (match_id);
