-- The backlog's size on each of the last 365 days with a sweep, and on each with a measured commit.
WITH nights AS (
    SELECT started_at::DATE AS day, run_id, proposals, lines_saved
    FROM trend
    QUALIFY row_number() OVER (PARTITION BY day ORDER BY run_id DESC) = 1
), points AS (
    SELECT 'sweep' AS axis, * FROM nights LEFT JOIN (
        SELECT run_id, list({owner: owner, proposals: proposals, lines_saved: lines_saved}) AS owners
        FROM owner_tallies GROUP BY run_id
    ) USING (run_id)
    UNION ALL BY NAME
    SELECT 'commit' AS axis, * FROM trend_by_commit LEFT JOIN (
        SELECT day, list({owner: owner, proposals: proposals, lines_saved: lines_saved}) AS owners
        FROM trend_by_owner GROUP BY day
    ) USING (day)
)
SELECT
    axis, day, proposals, lines_saved, if(proposals = 0, [], owners) AS owners,
    run_id = (SELECT max(run_id) FROM trend) AS is_latest
FROM points
QUALIFY row_number() OVER (PARTITION BY axis ORDER BY day DESC) <= 365
ORDER BY day
