-- One row per proposal that has a patch for the code as it is now. A model's patch replaces a codemod's.
-- run_id: The run.
-- model: The model that wrote it, or null for a codemod.
-- diff: A unified diff.
-- paths: The files that it edits.
-- proven: Whether the patch is so mechanical that a jury has nothing to add.
WITH expired AS (
    SELECT patch
    FROM (SELECT rowid AS patch, unnest(paths) AS path, unnest(digests) AS before FROM model_patches)
    LEFT JOIN files USING (path)
    WHERE before != coalesce(digest, '')
), written AS (
    SELECT proposal_id, run_id, model, diff, paths
    FROM model_patches SEMI JOIN findings USING (proposal_id, evidence_hash)
    WHERE model_patches.rowid NOT IN (FROM expired)
    QUALIFY row_number() OVER (PARTITION BY proposal_id ORDER BY model_patches.rowid DESC) = 1
)
SELECT
    proposal_id,
    coalesce(run_id, checked_run) AS run_id,
    model,
    coalesce(written.diff, findings.diff) AS diff,
    coalesce(paths, patch_paths) AS paths,
    proven AND model IS NULL AS proven
FROM findings LEFT JOIN written USING (proposal_id)
WHERE coalesce(paths, patch_paths) IS NOT NULL
