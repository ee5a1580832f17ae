-- The files where debt and change meet.
SELECT
    path, count(*) AS proposals, sum(lines_saved) AS lines_saved,
    any_value(files.commits) AS commits, sum(priority) AS priority
FROM backlog JOIN files ON path = home
GROUP BY path
ORDER BY priority DESC, path
LIMIT 25
