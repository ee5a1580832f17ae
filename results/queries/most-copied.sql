-- The code with the most copies.
SELECT id, kind, site_count, lines_saved, title
FROM backlog
WHERE kind IN ('duplicate-function', 'duplicate-block', 'shared-config')
ORDER BY site_count DESC, rank
LIMIT 25
