-- One row per proposal that has a patch for the code as it is now. A written patch replaces a codemod's.
-- run_id: The run.
-- model: The model that wrote it; submitted, for a person or a coding agent; named, for a draft that was given a name; or null for a codemod.
-- by_model: Whether the implementer wrote it.
-- diff: A unified diff.
-- paths: The files that it edits.
-- proven: Whether the analyzer calls the patch a matter of no taste, as for an unused import. It lifts no doubt.
-- patch_digest: Identifies the patch by the lines that it changes. Null if it has not been verified.
-- edited_lines: The ranges of lines that it removes or replaces. An insertion ends one line before it starts.
-- doubts: The verifier's reasons why the patch may change behaviour. Empty if it has none, and null without a patch.
-- doubt_keys: Those doubts in a form that stays the same when lines shift.
-- shown: What the verifier established.
-- only_removes: Whether the patch deletes code and rewrites none.
-- new_names: The names that it introduces, each as path:symbol.
-- answered_keys: For a model's patch, the doubts that the judge of its review answered with a verified quote.
-- answers: Those answers, each with its quote.
WITH expired AS (
    SELECT patch
    FROM (SELECT rowid AS patch, unnest(paths) AS path, unnest(digests) AS before FROM model_patches)
    LEFT JOIN files USING (path)
    WHERE before != coalesce(digest, '')
), by_models AS (
    SELECT
        proposal_id, run_id, model, diff, paths, false AS proven,
        patch_digest, edited_lines, doubts, doubt_keys, shown, only_removes, new_names, answered_keys, answers
    FROM model_patches SEMI JOIN findings USING (proposal_id, evidence_hash)
    WHERE model_patches.rowid NOT IN (FROM expired)
    QUALIFY row_number() OVER (PARTITION BY proposal_id ORDER BY model_patches.rowid DESC) = 1
), by_codemods AS (
    SELECT
        proposal_id, checked_run, NULL, diff, patch_paths, proven,
        patch_digest, edited_lines, doubts, doubt_keys, shown, only_removes, new_names, NULL, NULL
    FROM findings ANTI JOIN by_models USING (proposal_id)
    WHERE patch_paths IS NOT NULL
)
SELECT * REPLACE (
    coalesce(doubts, ['An earlier release stored this patch, and no sweep has verified it since.']) AS doubts
),
    coalesce(model NOT IN ('submitted', 'named'), false) AS by_model
FROM (FROM by_models UNION ALL FROM by_codemods)
