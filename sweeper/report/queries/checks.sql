-- The latest check of each stage, since the current patch was written.
SELECT
    proposal_id,
    concat('Diff check (', stage, ')') AS who,
    outcome,
    concat_ws(
        chr(10),
        if(outcome = 'passed', format('Net lines removed: {}; promised: {}.', actual_lines, promised_lines), diff_checks.evidence),
        'Public names lost: ' || nullif(array_to_string(public_names_lost, ', '), '')
    ) AS text
FROM diff_checks
SEMI JOIN findings USING (proposal_id, evidence_hash)
JOIN patches USING (proposal_id)
WHERE diff_checks.run_id >= patches.run_id
QUALIFY row_number() OVER (PARTITION BY proposal_id, stage ORDER BY diff_checks.rowid DESC) = 1
ORDER BY diff_checks.run_id, stage
