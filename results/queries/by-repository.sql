-- The debt of each repository, and its change in lines over the 30 days before its last sweep.
WITH listed AS (
    SELECT repository, count(*) AS proposals, count(*) FILTER (status = 'ready') AS ready, sum(lines_saved) AS lines
    FROM backlog
    GROUP BY repository
), swept AS (
    SELECT repository, max(started_at)::DATE AS swept, arg_max(python_lines, run_id) AS python_lines
    FROM trend
    GROUP BY repository
), earlier AS (
    SELECT repository, arg_max(lines_saved, day) AS earlier_lines
    FROM trend_by_commit JOIN swept USING (repository)
    WHERE day <= swept - 30
    GROUP BY repository
)
SELECT
    repository, coalesce(proposals, 0) AS proposals, coalesce(ready, 0) AS ready, coalesce(lines, 0) AS lines_saved,
    round(1000 * lines_saved / nullif(python_lines, 0), 1) AS per_1000_lines,
    lines_saved - earlier_lines AS change_in_30_days, swept
FROM swept LEFT JOIN listed USING (repository) LEFT JOIN earlier USING (repository)
ORDER BY lines_saved DESC, repository
