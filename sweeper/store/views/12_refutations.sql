-- One row per refutation ever made, by the gate or by the judge.
-- rule: The number of the non-negotiable. Null if the judge cited none.
-- evidence: How it is broken.
-- outcome: Always refuted.
-- current: Whether it is the latest word on the code as last seen.
SELECT
    proposal_id, run_id, 'gate' AS refuted_by, rule, gate_refutations.evidence, 'refuted' AS outcome,
    run_id = checked_run AS current
FROM gate_refutations JOIN findings USING (proposal_id)
UNION ALL
SELECT
    proposal_id, run_id, 'judge', rulings.rule, rulings.reason, outcome,
    rulings.evidence_hash = findings.evidence_hash
    AND row_number() OVER (PARTITION BY proposal_id, rulings.evidence_hash ORDER BY rulings.rowid DESC) = 1
FROM rulings JOIN findings USING (proposal_id)
QUALIFY outcome = 'refuted'
