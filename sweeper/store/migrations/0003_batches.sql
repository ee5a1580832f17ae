CREATE TABLE batches (
    run_id INTEGER NOT NULL,
    branch VARCHAR NOT NULL,
    title VARCHAR NOT NULL,
    owners VARCHAR[] NOT NULL,
    proposal_ids VARCHAR[] NOT NULL,
    base_commit VARCHAR NOT NULL,
    head_commit VARCHAR NOT NULL,
    promised_lines INTEGER NOT NULL,
    actual_lines INTEGER NOT NULL,
    tests VARCHAR
);
COMMENT ON TABLE batches IS 'One row per cleanup branch that a run made or confirmed.';
COMMENT ON COLUMN batches.run_id IS 'The run of `sweeper batch`.';
COMMENT ON COLUMN batches.branch IS 'The branch name.';
COMMENT ON COLUMN batches.title IS 'The title of its pull request.';
COMMENT ON COLUMN batches.owners IS 'The CODEOWNERS of its files.';
COMMENT ON COLUMN batches.proposal_ids IS 'Its proposals, in the order of their commits.';
COMMENT ON COLUMN batches.base_commit IS 'The commit that it starts from.';
COMMENT ON COLUMN batches.head_commit IS 'Its last commit.';
COMMENT ON COLUMN batches.promised_lines IS 'Code lines that its proposals promised to remove, net.';
COMMENT ON COLUMN batches.actual_lines IS 'Code lines that the whole branch removes, net.';
COMMENT ON COLUMN batches.tests IS 'What the test command showed. NULL if none ran.';

CREATE TABLE batch_omissions (
    run_id INTEGER NOT NULL,
    proposal_id VARCHAR NOT NULL,
    cause VARCHAR NOT NULL,
    detail VARCHAR NOT NULL
);
COMMENT ON TABLE batch_omissions IS 'One row per ready proposal that a run left out of its branches.';
COMMENT ON COLUMN batch_omissions.run_id IS 'The run of `sweeper batch`.';
COMMENT ON COLUMN batch_omissions.proposal_id IS 'The proposal.';
COMMENT ON COLUMN batch_omissions.cause IS 'stale, overlap, cap or held, which wait for a later run; check or tests, which reject the patch.';
COMMENT ON COLUMN batch_omissions.detail IS 'The reason in plain words.';

CREATE TABLE pull_requests (
    run_id INTEGER NOT NULL,
    proposal_id VARCHAR NOT NULL,
    branch VARCHAR NOT NULL,
    number INTEGER NOT NULL,
    url VARCHAR NOT NULL,
    state VARCHAR NOT NULL
);
COMMENT ON TABLE pull_requests IS 'One row each time a proposal''s pull request is seen in a new state. The latest row wins.';
COMMENT ON COLUMN pull_requests.run_id IS 'The run that saw it.';
COMMENT ON COLUMN pull_requests.proposal_id IS 'The proposal.';
COMMENT ON COLUMN pull_requests.branch IS 'The pull request''s branch.';
COMMENT ON COLUMN pull_requests.number IS 'Its number on the forge.';
COMMENT ON COLUMN pull_requests.url IS 'Its web page.';
COMMENT ON COLUMN pull_requests.state IS 'open, merged, closed (by a person, unmerged) or withdrawn (by Sweeper).';

CREATE TABLE forge_reads (
    run_id INTEGER NOT NULL,
    project VARCHAR NOT NULL,
    read_until VARCHAR NOT NULL
);
COMMENT ON TABLE forge_reads IS 'One row per reading of a forge''s pull requests, so that the next reads only what changed.';
COMMENT ON COLUMN forge_reads.run_id IS 'The run that read them.';
COMMENT ON COLUMN forge_reads.project IS 'The API address of the repository.';
COMMENT ON COLUMN forge_reads.read_until IS 'The latest change seen, in ISO 8601 by the forge''s clock.';
