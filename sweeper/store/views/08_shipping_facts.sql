-- One row per proposal: all that the shipping view needs to know of it.
-- has_patch: Whether a patch exists for the code as it is now.
-- gate_refuted: Whether the gate found a non-negotiable broken.
-- is_protected: Whether the patch would change dismissed code.
-- was_closed: Whether a person closed a pull request that held this patch.
-- is_verified: Whether the verifier has seen the patch.
-- has_doubts: Whether it doubts the patch.
-- by_model: Whether a model wrote the patch.
-- adds_names: Whether the patch introduces a name.
-- strength: The analyzer's estimate, up to 1, of the chance that a maintainer wants the change.
-- approved: Whether a person approved this very patch, with every doubt that it has now; or the idea, while there is no patch.
-- approval_lapsed: Whether a person approved the same code, but with another patch or none, or before a doubt appeared.
-- ruling: upheld, rework, refuted or escalated, for the code and the patch as they are now.
-- doubts_answered: Whether the judge answered each doubt with a verified quote.
-- jury_configured: Whether the latest sweep had a jury.
WITH approvals AS (
    SELECT proposal_id, evidence_hash, patch_digest AS approved_digest, coalesce(doubt_keys, []) AS accepted_keys
    FROM decisions
    QUALIFY row_number() OVER (PARTITION BY proposal_id ORDER BY rowid DESC) = 1 AND decision = 'approve'
), gated AS (
    SELECT DISTINCT proposal_id, run_id AS checked_run FROM gate_refutations
)
SELECT
    proposal_id,
    patches.proposal_id IS NOT NULL AS has_patch,
    coalesce(check_passed, false) AS check_passed,
    gated.proposal_id IS NOT NULL AS gate_refuted,
    protections.proposal_id IS NOT NULL AS is_protected,
    closed_patches.proposal_id IS NOT NULL AS was_closed,
    patches.patch_digest IS NOT NULL AS is_verified,
    coalesce(len(patches.doubts) > 0, false) AS has_doubts,
    coalesce(patches.only_removes, false) AS only_removes,
    coalesce(loses_public_names, false) OR coalesce(removes_public_names, false) AS loses_public_names,
    coalesce(patches.by_model, false) AS by_model,
    coalesce(len(patches.new_names) > 0, false) AS adds_names,
    strength,
    coalesce(patches.proven, false) AS proven,
    approvals.proposal_id IS NOT NULL AND (
        NOT has_patch
        OR coalesce(approved_digest = patches.patch_digest AND list_has_all(accepted_keys, patches.doubt_keys), false)
    ) AS approved,
    approvals.proposal_id IS NOT NULL AND NOT approved AS approval_lapsed,
    outcome AS ruling,
    coalesce(
        list_has_all(CASE WHEN patches.by_model THEN patches.answered_keys ELSE current_rulings.answered_keys END, patches.doubt_keys),
        false
    ) AS doubts_answered,
    jury_configured
FROM findings
CROSS JOIN (SELECT arg_max(jury_configured, run_id) AS jury_configured FROM sweeps)
LEFT JOIN kinds USING (kind)
LEFT JOIN gated USING (proposal_id, checked_run)
LEFT JOIN approvals USING (proposal_id, evidence_hash)
LEFT JOIN patches USING (proposal_id)
LEFT JOIN patch_checks USING (proposal_id)
LEFT JOIN current_rulings USING (proposal_id)
LEFT JOIN protections USING (proposal_id)
LEFT JOIN closed_patches USING (proposal_id)
