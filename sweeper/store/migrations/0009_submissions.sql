ALTER TABLE model_patches ADD COLUMN originals BLOB[];
ALTER TABLE model_patches ADD COLUMN names VARCHAR[];
ALTER TABLE decisions ADD COLUMN names VARCHAR[];
COMMENT ON COLUMN model_patches.names IS 'For a named draft, each name that was changed, as OLD=NEW.';
COMMENT ON COLUMN decisions.names IS 'The names that were given to the approved draft, each as OLD=NEW.';
COMMENT ON TABLE model_patches IS 'One row per patch that no codemod wrote as it stands: a model''s that other models upheld, a submitted one, or a draft that was given a name. Every sweep verifies it again.';
COMMENT ON COLUMN model_patches.model IS 'The model; or submitted, or named.';
COMMENT ON COLUMN model_patches.digests IS 'The digest of each before the edit; empty for a new file. When one changes, a sweep carries the patch over, or it expires.';
COMMENT ON COLUMN model_patches.contents IS 'The bytes of each after the edit; null for a deleted file.';
COMMENT ON COLUMN model_patches.originals IS 'The bytes of each before the edit; null for a new file. Null if an earlier release stored the patch.';

CREATE TABLE skipped_tasks (
    run_id INTEGER NOT NULL,
    proposal_id VARCHAR NOT NULL,
    evidence_hash VARCHAR NOT NULL,
    reason VARCHAR NOT NULL
);
COMMENT ON TABLE skipped_tasks IS 'One row each time `sweeper next --skip` passed over a proposal. It stays in the backlog.';
COMMENT ON COLUMN skipped_tasks.run_id IS 'The run.';
COMMENT ON COLUMN skipped_tasks.proposal_id IS 'The proposal.';
COMMENT ON COLUMN skipped_tasks.evidence_hash IS 'The state of its code. It is a task again when that changes.';
COMMENT ON COLUMN skipped_tasks.reason IS 'In the words of whoever passed over it.';
