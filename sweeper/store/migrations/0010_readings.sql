ALTER TABLE readings ADD COLUMN first_line INTEGER;
ALTER TABLE readings ADD COLUMN last_line INTEGER;
ALTER TABLE readings ADD COLUMN line_hashes UINTEGER[];
COMMENT ON TABLE readings IS 'One row each time a juror searched a file, or a part of a long one, for debt.';
COMMENT ON COLUMN readings.snapshot_digest IS 'The state of the whole repository.';
COMMENT ON COLUMN readings.first_line IS 'Where the part starts.';
COMMENT ON COLUMN readings.last_line IS 'Where it ends.';
COMMENT ON COLUMN readings.line_hashes IS 'Of its lines of code, to tell how much has changed since. Null for a reading by an earlier release, which does not count.';

ALTER TABLE authors ADD COLUMN family VARCHAR;
COMMENT ON TABLE authors IS 'One row per juror who raised a semantic proposal on its own, and so has no vote on it.';
COMMENT ON COLUMN authors.family IS 'The family of its model. Null if an earlier release stored the row.';

ALTER TABLE opinions ADD COLUMN doubt_answers VARCHAR[];
COMMENT ON COLUMN opinions.doubt_answers IS 'The juror''s answers to the verifier''s doubts, each with its verified quote.';

ALTER TABLE calls ADD COLUMN cache_read_tokens BIGINT;
COMMENT ON COLUMN calls.cache_read_tokens IS 'Those of the input tokens that the provider found in its own cache.';
