-- The commonest reasons for a codemod to decline.
SELECT kind, declined, count(*) AS proposals, sum(lines_saved) AS lines_saved
FROM backlog
WHERE NOT has_patch
GROUP BY ALL
ORDER BY lines_saved DESC, kind, declined
LIMIT 25
