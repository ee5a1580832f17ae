-- All that happened to each proposal after it was first found, oldest first.
WITH events AS (
    SELECT proposal_id, run_id, NULL AS happened_at, NULL AS who, event AS outcome, '' AS text
    FROM sightings WHERE event IN ('gone', 'returned')
    UNION ALL
    SELECT
        proposal_id, run_id, decided_at, nullif(decided_by, ''),
        CASE decision WHEN 'approve' THEN 'approved' WHEN 'dismiss' THEN 'dismissed' WHEN 'reopen' THEN 'reopened' ELSE decision END,
        CASE
            WHEN decision = 'withdrawn' THEN 'Its line left the decisions file.'
            WHEN family THEN reason || ' (with the family ' || entry || ')'
            ELSE reason
        END
    FROM decisions
    UNION ALL
    SELECT proposal_id, run_id, NULL, NULL, 'skipped', reason FROM skipped_tasks
    UNION ALL
    SELECT proposal_id, run_id, NULL, 'Pull request ' || number, if(state = 'open', 'opened', state), '' FROM pull_requests
    UNION ALL
    SELECT proposal_id, run_id, NULL, 'Branch ' || branch, 'merged', ''
    FROM merges ANTI JOIN (FROM pull_requests WHERE state = 'merged') USING (proposal_id, branch)
)
SELECT proposal_id, coalesce(happened_at, started_at) AS "at", who, outcome, text
FROM events JOIN runs ON runs.id = run_id
ORDER BY "at", run_id, outcome
