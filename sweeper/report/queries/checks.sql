-- The rules that the gate found broken, then the latest check of each stage since the current patch was written.
WITH latest AS (
    SELECT diff_checks.*
    FROM diff_checks
    SEMI JOIN findings USING (proposal_id, evidence_hash)
    JOIN patches USING (proposal_id)
    WHERE diff_checks.run_id >= patches.run_id AND stage != if(model IS NULL, 'model', 'codemod')
    QUALIFY row_number() OVER (PARTITION BY proposal_id, stage ORDER BY diff_checks.rowid DESC) = 1
    ORDER BY diff_checks.run_id, stage
)
SELECT proposal_id, 'Rule ' || rule AS who, outcome, evidence AS text
FROM refutations WHERE current AND refuted_by = 'gate'
UNION ALL
SELECT
    proposal_id,
    CASE stage
        WHEN 'batch' THEN 'Rules, on its branch' WHEN 'tests' THEN 'Tests' WHEN 'check-command' THEN 'Check command'
        ELSE 'Rules'
    END,
    outcome,
    concat_ws(
        chr(10),
        if(outcome = 'passed', format('Net lines removed: {}; promised: {}.', actual_lines, promised_lines), evidence),
        'Public names lost: ' || nullif(array_to_string(public_names_lost, ', '), '')
    )
FROM latest
