-- One row per proposal that a person has dismissed.
-- proposal_id: The proposal.
-- reason: Why it was dismissed.
-- family: The kind and path by which it was dismissed, or null if it was dismissed alone.
SELECT proposal_id, reason, CASE WHEN family THEN entry END AS family
FROM decisions
QUALIFY row_number() OVER (PARTITION BY proposal_id ORDER BY rowid DESC) = 1 AND decision = 'dismiss'
