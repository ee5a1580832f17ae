-- The backlog by the folder of each proposal's home file.
-- directory: From the root, which is itself a dot.
-- python_lines: The lines of Python directly in it.
WITH folders AS (
    SELECT path, lines, coalesce(nullif(regexp_extract(path, '(?s)^(.*)/', 1), ''), '.') AS directory FROM files
), sizes AS (
    SELECT directory, sum(lines)::BIGINT AS python_lines FROM folders GROUP BY directory
)
SELECT
    directory, count(*) AS proposals, count(*) FILTER (status = 'ready') AS ready,
    sum(lines_saved)::BIGINT AS lines_saved, python_lines, min(rank) AS best_rank
FROM backlog JOIN folders ON path = home JOIN sizes USING (directory)
GROUP BY directory, python_lines
ORDER BY lines_saved DESC, directory
