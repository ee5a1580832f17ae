-- One row per finished sweep: the size of the backlog, and what came and went.
-- started_at: In UTC.
-- head: The commit that was checked out.
-- committed_at: The date of that commit, in UTC, if it is known.
-- python_lines: The lines of Python scanned.
-- proposals: The size of the backlog.
-- new: How many of them were seen for the first time.
-- returned: How many had been gone.
-- persisting: How many had been there before.
-- gone: How many proposals went that night.
-- refuted: How many stood refuted.
-- dismissed: How many stood dismissed.
WITH counts AS (
    SELECT *, status NOT IN ('gone', 'dismissed', 'refuted') AS listed FROM tallies
)
SELECT
    run_id, started_at, head, committed_at, python_lines,
    coalesce(sum(proposals) FILTER (listed), 0)::BIGINT AS proposals,
    coalesce(sum(lines_saved) FILTER (listed), 0)::BIGINT AS lines_saved,
    coalesce(sum(proposals) FILTER (status = 'ready'), 0)::BIGINT AS ready,
    coalesce(sum(proposals) FILTER (listed AND newness = 'new'), 0)::BIGINT AS new,
    coalesce(sum(proposals) FILTER (listed AND newness = 'returned'), 0)::BIGINT AS returned,
    coalesce(sum(proposals) FILTER (listed AND newness = 'persisting'), 0)::BIGINT AS persisting,
    coalesce(sum(proposals) FILTER (status = 'gone'), 0)::BIGINT AS gone,
    coalesce(sum(proposals) FILTER (status = 'refuted'), 0)::BIGINT AS refuted,
    coalesce(sum(proposals) FILTER (status = 'dismissed'), 0)::BIGINT AS dismissed
FROM sweeps JOIN runs ON runs.id = run_id LEFT JOIN counts USING (run_id)
WHERE finished_at IS NOT NULL
GROUP BY ALL
ORDER BY run_id
