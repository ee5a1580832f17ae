-- Ready patches that edit one file, largest first.
SELECT id, kind, lines_saved, home, title
FROM backlog
WHERE status = 'ready' AND files_touched = 1
ORDER BY lines_saved DESC, rank
