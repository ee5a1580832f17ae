-- The rows of trend_by_commit for each owner, with zeros where it had no debt. Sweeps by earlier releases are left out.
WITH counts AS (
    SELECT day, owner, owner_tallies.proposals, owner_tallies.ready, owner_tallies.lines_saved
    FROM trend_by_commit JOIN owner_tallies USING (run_id)
    UNION ALL
    SELECT day, unnest(owners, recursive := true)
    FROM trend_by_commit JOIN backfills USING (head)
    WHERE run_id IS NULL
), days AS (
    SELECT day, head FROM trend_by_commit WHERE proposals = 0 OR day IN (SELECT day FROM counts)
)
SELECT
    days.day, head, everyone.owner, coalesce(proposals, 0) AS proposals, coalesce(ready, 0) AS ready,
    coalesce(lines_saved, 0) AS lines_saved
FROM days CROSS JOIN (SELECT DISTINCT owner FROM counts) everyone
LEFT JOIN counts ON counts.day = days.day AND counts.owner IS NOT DISTINCT FROM everyone.owner
ORDER BY everyone.owner, days.day
