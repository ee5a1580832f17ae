-- One row per juror and proposal: the latest opinion on the code and the patch as they are now.
-- path: The file whose docket held the proposal.
-- juror: The seat.
-- model: The model.
-- family: The family of the model.
-- verdict: approve, rework, reject, bug or abstain.
-- reason: In the words of the model.
-- rule: The number of the non-negotiable.
-- patch_digest: The patch that the juror saw, or null for a vote on the idea alone.
SELECT proposal_id, path, juror, model, family, verdict, reason, rule, patch_digest
FROM opinions SEMI JOIN findings USING (proposal_id, evidence_hash)
LEFT JOIN (
    SELECT proposal_id, patch_digest AS current_digest, model IS NULL AS by_codemod, by_model FROM patches
) USING (proposal_id)
WHERE current_digest IS NULL OR patch_digest = current_digest OR (patch_digest IS NULL AND by_codemod)
    -- These are about the code, whatever the patch. A model's patch is stored only after a whole new review.
    OR verdict = 'bug' OR (verdict = 'reject' AND NOT by_model)
QUALIFY row_number() OVER (PARTITION BY proposal_id, juror ORDER BY opinions.rowid DESC) = 1
