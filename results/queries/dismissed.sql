-- What people dismissed, and their reasons.
SELECT id, kind, home, title, dismissed_because
FROM proposals
WHERE status = 'dismissed'
ORDER BY home, line, id
