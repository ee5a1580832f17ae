CREATE TABLE sittings (
    id VARCHAR NOT NULL,
    run_id INTEGER NOT NULL,
    command VARCHAR NOT NULL,
    material VARCHAR NOT NULL
);
COMMENT ON TABLE sittings IS 'One row per review or council.';
COMMENT ON COLUMN sittings.id IS 'What `sweeper review --resume` takes.';
COMMENT ON COLUMN sittings.run_id IS 'The run that opened it.';
COMMENT ON COLUMN sittings.command IS 'review or council.';
COMMENT ON COLUMN sittings.material IS 'The diff or the proposals that it was about, with credentials masked.';

CREATE TABLE remarks (
    sitting_id VARCHAR NOT NULL,
    ordinal INTEGER NOT NULL,
    run_id INTEGER NOT NULL,
    speaker VARCHAR NOT NULL,
    kind VARCHAR NOT NULL,
    text VARCHAR NOT NULL
);
COMMENT ON TABLE remarks IS 'The whole trail of each review or council, one row per thing said.';
COMMENT ON COLUMN remarks.sitting_id IS 'The review or council.';
COMMENT ON COLUMN remarks.ordinal IS 'Its place in the trail, from 1.';
COMMENT ON COLUMN remarks.run_id IS 'The run in which it was said.';
COMMENT ON COLUMN remarks.speaker IS 'user, a seat''s name, or sweeper for what code worked out.';
COMMENT ON COLUMN remarks.kind IS 'question, report, void (an invented quote), failure, ranking, standing, graft, dissent, reasoning or answer.';
COMMENT ON COLUMN remarks.text IS 'What was said, with credentials masked.';

CREATE TABLE implementations (
    run_id INTEGER NOT NULL,
    proposal_id VARCHAR NOT NULL,
    basis VARCHAR NOT NULL,
    model VARCHAR NOT NULL,
    outcome VARCHAR NOT NULL,
    reason VARCHAR NOT NULL,
    diff VARCHAR,
    review JSON
);
COMMENT ON TABLE implementations IS 'One row each time the implementer worked on a proposal. Only an accepted patch is also in model_patches.';
COMMENT ON COLUMN implementations.run_id IS 'The run.';
COMMENT ON COLUMN implementations.proposal_id IS 'The proposal.';
COMMENT ON COLUMN implementations.basis IS 'A digest of the model and the promised files. No proposal is tried twice on one basis.';
COMMENT ON COLUMN implementations.model IS 'The implementer''s model.';
COMMENT ON COLUMN implementations.outcome IS 'accepted; declined by the model; failed, for no usable edits or a broken rule; or rejected in review.';
COMMENT ON COLUMN implementations.reason IS 'Why.';
COMMENT ON COLUMN implementations.diff IS 'The last patch that it wrote, if any.';
COMMENT ON COLUMN implementations.review IS 'All that the reviewers said: each step''s round, speaker, verdict and text.';
