-- Proposals that went in the seven days up to the latest run.
SELECT gone_at, id, kind, merged, lines_saved, title
FROM proposals
WHERE gone_at >= (SELECT max(started_at) FROM runs) - INTERVAL 7 DAY
ORDER BY gone_at DESC, id
