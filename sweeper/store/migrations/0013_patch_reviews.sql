ALTER TABLE opinions ADD COLUMN patch_digest VARCHAR;
COMMENT ON COLUMN opinions.patch_digest IS 'The patch that the juror saw. Null for a vote on the idea alone, and for one that an earlier release stored.';

ALTER TABLE implementations ADD COLUMN tokens BIGINT;
COMMENT ON TABLE implementations IS 'One row each time the implementer worked on a proposal. Only an accepted or named patch is also in model_patches.';
COMMENT ON COLUMN implementations.basis IS 'A digest of the model, and of the sites'' files or the draft to name. No sweep tries a proposal twice on one basis.';
COMMENT ON COLUMN implementations.outcome IS 'accepted; named; declined by the model; failed, for no usable edits or a broken rule; rejected in review; or bug.';
COMMENT ON COLUMN implementations.tokens IS 'What the attempt was charged in this run, its review included.';
