ALTER TABLE findings ADD COLUMN patch_digest VARCHAR;
ALTER TABLE findings ADD COLUMN edited_lines STRUCT(path VARCHAR, first_line INTEGER, last_line INTEGER)[];
ALTER TABLE findings ADD COLUMN doubts VARCHAR[];
ALTER TABLE findings ADD COLUMN doubt_keys VARCHAR[];
ALTER TABLE findings ADD COLUMN shown VARCHAR[];
ALTER TABLE findings ADD COLUMN only_removes BOOLEAN;
ALTER TABLE findings ADD COLUMN new_names VARCHAR[];
COMMENT ON COLUMN findings.proven IS 'Whether the analyzer calls that patch a matter of no taste, as for an unused import. It lifts no doubt.';
COMMENT ON COLUMN findings.patch_digest IS 'Identifies that patch by the lines that it changes. Null if it has not been verified.';
COMMENT ON COLUMN findings.edited_lines IS 'The ranges of lines that it removes or replaces. An insertion ends one line before it starts.';
COMMENT ON COLUMN findings.doubts IS 'The verifier''s reasons why it may change behaviour.';
COMMENT ON COLUMN findings.doubt_keys IS 'Those doubts in a form that stays the same when lines shift.';
COMMENT ON COLUMN findings.shown IS 'What the verifier established.';
COMMENT ON COLUMN findings.only_removes IS 'Whether it deletes code and rewrites none.';
COMMENT ON COLUMN findings.new_names IS 'The names that it introduces, each as path:symbol.';

ALTER TABLE model_patches ADD COLUMN patch_digest VARCHAR;
ALTER TABLE model_patches ADD COLUMN edited_lines STRUCT(path VARCHAR, first_line INTEGER, last_line INTEGER)[];
ALTER TABLE model_patches ADD COLUMN doubts VARCHAR[];
ALTER TABLE model_patches ADD COLUMN doubt_keys VARCHAR[];
ALTER TABLE model_patches ADD COLUMN shown VARCHAR[];
ALTER TABLE model_patches ADD COLUMN only_removes BOOLEAN;
ALTER TABLE model_patches ADD COLUMN new_names VARCHAR[];
ALTER TABLE model_patches ADD COLUMN answered_keys VARCHAR[];
ALTER TABLE model_patches ADD COLUMN answers VARCHAR[];
COMMENT ON TABLE model_patches IS 'One row per patch that a model wrote and other models upheld. Every sweep verifies it again.';
COMMENT ON COLUMN model_patches.patch_digest IS 'Identifies the patch. Null if it has not been verified.';
COMMENT ON COLUMN model_patches.edited_lines IS 'The ranges of lines that it removes or replaces. An insertion ends one line before it starts.';
COMMENT ON COLUMN model_patches.doubts IS 'The verifier''s reasons why it may change behaviour.';
COMMENT ON COLUMN model_patches.doubt_keys IS 'Those doubts in a form that stays the same when lines shift.';
COMMENT ON COLUMN model_patches.shown IS 'What the verifier established.';
COMMENT ON COLUMN model_patches.only_removes IS 'Whether it deletes code and rewrites none.';
COMMENT ON COLUMN model_patches.new_names IS 'The names that it introduces, each as path:symbol.';
COMMENT ON COLUMN model_patches.answered_keys IS 'The doubts that the judge of its review answered with a verified quote.';
COMMENT ON COLUMN model_patches.answers IS 'Those answers, each with its quote.';

ALTER TABLE rulings ADD COLUMN patch_digest VARCHAR;
ALTER TABLE rulings ADD COLUMN doubt_keys VARCHAR[];
ALTER TABLE rulings ADD COLUMN answered_keys VARCHAR[];
ALTER TABLE rulings ADD COLUMN answers VARCHAR[];
ALTER TABLE rulings ADD COLUMN probable_bug BOOLEAN DEFAULT false;
COMMENT ON TABLE rulings IS 'The end of one proposal''s review. The current_rulings view has those that still hold.';
COMMENT ON COLUMN rulings.saw_patch IS 'Whether there was a diff to see.';
COMMENT ON COLUMN rulings.patch_digest IS 'The patch that was ruled on. Null if there was none, or it is not known.';
COMMENT ON COLUMN rulings.doubt_keys IS 'The doubts that the patch had then.';
COMMENT ON COLUMN rulings.answered_keys IS 'Those that the judge answered with a verified quote.';
COMMENT ON COLUMN rulings.answers IS 'Those answers, each with its quote.';
COMMENT ON COLUMN rulings.probable_bug IS 'Whether it was escalated because the code is probably a mistake.';

ALTER TABLE decisions ADD COLUMN patch_digest VARCHAR;
ALTER TABLE decisions ADD COLUMN doubt_keys VARCHAR[];
COMMENT ON COLUMN decisions.patch_digest IS 'The patch that was approved. Null if there was none, or it is not known.';
COMMENT ON COLUMN decisions.doubt_keys IS 'The doubts that the patch had then.';

ALTER TABLE pull_requests ADD COLUMN patch_digest VARCHAR;
COMMENT ON COLUMN pull_requests.patch_digest IS 'The patch that it held for the proposal. Null if that is not known.';

ALTER TABLE diff_checks ADD COLUMN doubt_keys VARCHAR[];
COMMENT ON COLUMN diff_checks.doubt_keys IS 'The doubts that the patch had then. Null if it had not been verified.';

COMMENT ON COLUMN calls.outcome IS 'ok, malformed, cut-off, refused, rate-limited, overloaded, unreachable, denied, invalid, too-large or lost.';

CREATE TABLE dismissed_paths (
    kind VARCHAR NOT NULL,
    pattern VARCHAR NOT NULL,
    entry VARCHAR NOT NULL
);
COMMENT ON TABLE dismissed_paths IS 'One row per family in the decisions file that was dismissed by path.';
COMMENT ON COLUMN dismissed_paths.kind IS 'The kind of debt. Empty for every kind.';
COMMENT ON COLUMN dismissed_paths.pattern IS 'The file, folder or glob, from the root.';
COMMENT ON COLUMN dismissed_paths.entry IS 'The line of the decisions file, as kind:path.';

UPDATE rulings SET probable_bug = true WHERE outcome = 'escalated' AND starts_with(reason, 'Probably a bug');
