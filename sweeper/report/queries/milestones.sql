-- The furthest step that each proposal's records show: 3 had a patch, 4 was ready, 5 was on a branch.
-- A patch expires when its files change, as they do when it is applied, so the proposals view cannot tell.
SELECT proposal_id, max(step)
FROM (
    SELECT proposal_id, 3 AS step FROM diff_checks WHERE outcome = 'passed'
    UNION ALL
    SELECT proposal_id, 4 FROM decisions WHERE decision = 'approve' AND patch_digest != ''
    UNION ALL
    SELECT proposal_id, 4 FROM model_patches
    WHERE doubts = [] AND (model NOT IN ('submitted', 'named') OR proposal_id IN (SELECT proposal_id FROM rulings WHERE outcome = 'upheld'))
    UNION ALL
    SELECT unnest(proposal_ids), 5 FROM batches WHERE NOT is_draft
)
GROUP BY proposal_id
