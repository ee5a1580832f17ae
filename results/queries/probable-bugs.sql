-- Copies that seem to differ by mistake.
SELECT id, home, line, title, observations
FROM backlog
WHERE probable_bug
ORDER BY rank
