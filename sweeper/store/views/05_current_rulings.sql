-- One row per proposal with a ruling that still holds. A ruling on a patch does not pass to another patch.
-- judge: The judge's model, or panel where the votes alone decided.
-- outcome: upheld, rework, refuted or escalated.
-- reason: Why.
-- rule: The number of the non-negotiable.
-- trail: Everything said, in order: each step's round, speaker, verdict and text.
-- probable_bug: Whether it was escalated because the code is probably a mistake.
-- answered_keys: The doubts that the judge answered with a verified quote.
WITH reviewable AS (
    -- A model's patch has a review of its own. With that, or with no usable patch, a ruling is on the idea.
    SELECT proposal_id, patch_digest AS current_digest, doubt_keys AS current_keys
    FROM patches JOIN patch_checks USING (proposal_id)
    WHERE NOT by_model AND check_passed
)
SELECT proposal_id, run_id, judge, outcome, reason, rule, trail, probable_bug, answered_keys, answers
FROM rulings
SEMI JOIN findings USING (proposal_id, evidence_hash)
LEFT JOIN reviewable USING (proposal_id)
WHERE reviewable.proposal_id IS NULL OR CASE outcome
    WHEN 'upheld' THEN patch_digest = current_digest AND list_has_all(doubt_keys, current_keys)
    -- A no that cannot be tied to a patch stays a no.
    WHEN 'rework' THEN coalesce(patch_digest = current_digest, true)
    ELSE true
END
QUALIFY row_number() OVER (PARTITION BY proposal_id ORDER BY rulings.rowid DESC) = 1
