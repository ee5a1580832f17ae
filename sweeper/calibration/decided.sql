-- Every proposal, what people decided of it, and the commit of the last sweep that saw it.
WITH last_seen AS (
    SELECT proposal_id, if(arg_max(event, rowid) = 'gone', max(run_id), NULL) AS gone_run
    FROM sightings GROUP BY proposal_id
)
SELECT
    id,
    CASE
        WHEN merged THEN true
        -- A family was dismissed in one stroke, which is no verdict on each of its members.
        WHEN dismissals.proposal_id IS NOT NULL THEN if(family IS NULL, false, NULL)
        -- Nor is a closed pull request.
        WHEN held_by = 'closed-pr' THEN NULL
        WHEN approved OR approval_lapsed THEN true
    END AS good,
    (SELECT arg_max(head, run_id) FROM sweeps WHERE gone_run IS NULL OR run_id < gone_run) AS head
FROM proposals
JOIN last_seen ON last_seen.proposal_id = id
LEFT JOIN dismissals ON dismissals.proposal_id = id
ORDER BY id
