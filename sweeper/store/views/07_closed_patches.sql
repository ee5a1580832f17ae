-- One row per current patch that was in a pull request which a person closed unmerged. It is not offered again.
-- number: The pull request's number on the forge.
-- url: Its web page.
WITH closed AS (
    SELECT proposal_id, number, url, patch_digest AS closed_digest, started_at AS closed_at
    FROM pull_requests JOIN runs ON runs.id = run_id
    QUALIFY row_number() OVER (PARTITION BY proposal_id, number ORDER BY pull_requests.rowid DESC) = 1 AND state = 'closed'
), overruled AS (
    SELECT proposal_id, decided_at
    FROM decisions
    QUALIFY row_number() OVER (PARTITION BY proposal_id ORDER BY rowid DESC) = 1 AND decision IN ('approve', 'reopen')
)
SELECT proposal_id, max(number) AS number, arg_max(url, number) AS url
FROM closed JOIN patches USING (proposal_id) LEFT JOIN overruled USING (proposal_id)
-- A no that cannot be tied to a patch stays a no.
WHERE coalesce(closed_digest = patch_digest, true) AND closed_at > coalesce(decided_at, '-infinity')
GROUP BY proposal_id
