CREATE TABLE merges (
    run_id INTEGER NOT NULL,
    proposal_id VARCHAR NOT NULL,
    branch VARCHAR NOT NULL
);
COMMENT ON TABLE merges IS 'One row each time a proposal''s branch is found merged into HEAD, with or without a pull request.';
COMMENT ON COLUMN merges.run_id IS 'The run that found it.';
COMMENT ON COLUMN merges.proposal_id IS 'The proposal.';
COMMENT ON COLUMN merges.branch IS 'The branch that held it.';

ALTER TABLE batches ADD COLUMN checks VARCHAR[];
ALTER TABLE batches ADD COLUMN is_draft BOOLEAN DEFAULT false;
COMMENT ON COLUMN batches.checks IS 'Each check command that ran, and what it showed.';
COMMENT ON COLUMN batches.is_draft IS 'Whether it holds patches that await approval.';
COMMENT ON COLUMN batch_omissions.cause IS 'stale, overlap, cap, small or held, which wait for a later run; check, check-command or tests, which reject the patch.';
COMMENT ON COLUMN diff_checks.stage IS 'codemod or model for the patch as written; batch, check-command or tests for a branch.';

-- Tests that loaded no patched file were recorded as passed.
DELETE FROM diff_checks
WHERE stage = 'tests' AND outcome = 'passed'
    AND run_id IN (SELECT run_id FROM batches WHERE contains(tests, 'that shows nothing'));
