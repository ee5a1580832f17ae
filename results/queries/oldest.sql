-- What has been in the backlog longest.
SELECT first_seen::DATE AS first_seen, id, status, lines_saved, title
FROM backlog
ORDER BY first_run, rank
LIMIT 25
