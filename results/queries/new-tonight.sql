-- What the latest sweep added to the backlog.
SELECT rank, id, newness, kind, lines_saved, home, title
FROM backlog
WHERE is_new
ORDER BY rank
