-- One row per current patch: what the latest check of each stage says of it.
-- check_passed: Whether the patch passed its latest check of the rules at every stage.
-- actual_lines: Code lines that it removes, net. Null if it failed its first check.
-- loses_public_names: Whether it removes a public name.
WITH reopened AS (
    SELECT proposal_id, run_id AS reopened_run
    FROM decisions
    QUALIFY row_number() OVER (PARTITION BY proposal_id ORDER BY rowid DESC) = 1 AND decision = 'reopen'
), latest AS (
    SELECT proposal_id, stage IN ('codemod', 'model') AS as_written, outcome, actual_lines, public_names_lost
    FROM diff_checks
    SEMI JOIN findings USING (proposal_id, evidence_hash)
    JOIN (SELECT proposal_id, run_id AS patch_run, model FROM patches) USING (proposal_id)
    LEFT JOIN reopened USING (proposal_id)
    WHERE CASE stage
        WHEN 'codemod' THEN model IS NULL AND run_id = patch_run
        WHEN 'model' THEN model IS NOT NULL AND run_id = patch_run
        -- Reopening gives a patch that failed on a branch another try.
        ELSE run_id >= patch_run AND run_id >= coalesce(reopened_run, 0)
    END
    QUALIFY row_number() OVER (PARTITION BY proposal_id, stage ORDER BY diff_checks.rowid DESC) = 1
)
SELECT
    proposal_id,
    bool_and(outcome = 'passed') AS check_passed,
    max(actual_lines) FILTER (as_written AND outcome = 'passed') AS actual_lines,
    bool_or(as_written AND len(public_names_lost) > 0) AS loses_public_names
FROM latest
GROUP BY proposal_id
