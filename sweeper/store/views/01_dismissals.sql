-- One row per proposal that a person has dismissed, by command or by closing its pull request.
-- proposal_id: The proposal.
-- reason: Why it was dismissed.
-- family: The kind and path by which it was dismissed, or null if it was dismissed alone.
WITH decided AS (
    FROM decisions QUALIFY row_number() OVER (PARTITION BY proposal_id ORDER BY rowid DESC) = 1
), closed AS (
    SELECT proposal_id, arg_max(url, pull_requests.rowid) AS url, max(started_at) AS closed_at
    FROM pull_requests JOIN runs ON runs.id = run_id
    GROUP BY proposal_id
    HAVING arg_max(state, pull_requests.rowid) = 'closed'
)
SELECT
    proposal_id,
    CASE WHEN decision = 'dismiss' THEN reason ELSE concat('Its pull request was closed unmerged: ', url) END AS reason,
    CASE WHEN decision = 'dismiss' AND family THEN entry END AS family
FROM decided FULL JOIN closed USING (proposal_id)
WHERE decision = 'dismiss' OR closed_at > coalesce(decided_at, '-infinity')
