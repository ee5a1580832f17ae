-- One row per day that has a measured commit: the backlog at the latest of them. It includes what `sweeper backfill` measured.
-- day: The commit's date, in UTC. For a sweep without one, the sweep's.
-- run_id: The latest sweep of that commit. Null if it was backfilled.
FROM (
    SELECT
        coalesce(committed_at, started_at)::DATE AS day, coalesce(committed_at, started_at) AS committed_at,
        head, run_id, python_lines, proposals, ready, lines_saved
    FROM trend
    UNION ALL
    SELECT committed_at::DATE, committed_at, head, NULL, python_lines, proposals, ready, lines_saved FROM backfills
)
QUALIFY row_number() OVER (PARTITION BY day ORDER BY committed_at DESC, run_id DESC NULLS LAST) = 1
ORDER BY day
