-- The size of the backlog for each kind of debt.
SELECT
    kind, count(*) AS proposals, count(*) FILTER (status = 'ready') AS ready,
    sum(lines_saved) AS lines_saved, any_value(acceptance_rate) AS acceptance_rate
FROM backlog
GROUP BY kind
ORDER BY lines_saved DESC, kind
