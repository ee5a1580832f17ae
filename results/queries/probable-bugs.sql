-- Copies that seem to differ by mistake.
SELECT id, path, line, title, evidence
FROM backlog
WHERE probable_bug
ORDER BY rank
