ALTER TABLE sweeps ADD COLUMN committed_at TIMESTAMP;
ALTER TABLE sweeps ADD COLUMN uncommitted_files INTEGER;
COMMENT ON COLUMN sweeps.committed_at IS 'The date of that commit, in UTC. Null without one, or if an earlier release swept.';
COMMENT ON COLUMN sweeps.uncommitted_files IS 'How many Python files differed from that commit. Null where committed_at is.';

CREATE TABLE owner_tallies (
    run_id INTEGER NOT NULL,
    owner VARCHAR,
    proposals INTEGER NOT NULL,
    ready INTEGER NOT NULL,
    lines_saved BIGINT NOT NULL
);
COMMENT ON TABLE owner_tallies IS 'One row per sweep and owner, counted as the sweep ended. A proposal counts for each of its owners.';
COMMENT ON COLUMN owner_tallies.run_id IS 'The run.';
COMMENT ON COLUMN owner_tallies.owner IS 'From CODEOWNERS. Null for code that nobody owns.';
COMMENT ON COLUMN owner_tallies.proposals IS 'How many were in the backlog.';
COMMENT ON COLUMN owner_tallies.ready IS 'How many were ready to ship.';
COMMENT ON COLUMN owner_tallies.lines_saved IS 'The lines that they would save.';

CREATE TABLE backfills (
    head VARCHAR NOT NULL,
    committed_at TIMESTAMP NOT NULL,
    python_lines BIGINT NOT NULL,
    proposals INTEGER NOT NULL,
    ready INTEGER NOT NULL,
    lines_saved BIGINT NOT NULL,
    owners STRUCT(owner VARCHAR, proposals INTEGER, ready INTEGER, lines_saved BIGINT)[] NOT NULL
);
COMMENT ON TABLE backfills IS 'One row per past commit that `sweeper backfill` measured. Only the trend reads these.';
COMMENT ON COLUMN backfills.head IS 'The commit.';
COMMENT ON COLUMN backfills.committed_at IS 'Its date, in UTC.';
COMMENT ON COLUMN backfills.python_lines IS 'The lines of Python scanned.';
COMMENT ON COLUMN backfills.proposals IS 'The size that the backlog would have had.';
COMMENT ON COLUMN backfills.ready IS 'How many would have been ready to ship.';
COMMENT ON COLUMN backfills.lines_saved IS 'The lines that they would have saved.';
COMMENT ON COLUMN backfills.owners IS 'The same for each owner, as in owner_tallies.';

-- Earlier releases kept 120 lines of a site. Without its fingerprint, the next sweep stores a finding again.
COMMENT ON COLUMN sites.code IS 'The text. An analyzer''s site is cut to its first 600 lines.';
UPDATE findings SET fingerprint = ''
WHERE kind != 'semantic' AND fingerprint != 'hidden' AND proposal_id IN (
    SELECT proposal_id FROM sites
    SEMI JOIN (SELECT proposal_id FROM sightings GROUP BY 1 HAVING arg_max(event, rowid) != 'gone') USING (proposal_id)
    WHERE end_line - start_line >= 120
);
