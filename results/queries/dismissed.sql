-- What people dismissed, and their reasons.
SELECT id, kind, path, title, dismissed_because
FROM proposals
WHERE status = 'dismissed'
ORDER BY path, line, id
