-- The backlog by owner. A proposal counts for each of its owners.
-- owner: From CODEOWNERS. Null for code that nobody owns.
-- ready: How many are ready to ship.
SELECT
    owner, count(*) AS proposals, count(*) FILTER (status = 'ready') AS ready,
    sum(lines_saved)::BIGINT AS lines_saved, min(rank) AS best_rank
FROM (SELECT unnest(CASE WHEN owners = [] THEN [NULL] ELSE owners END) AS owner, status, lines_saved, rank FROM backlog)
GROUP BY owner
ORDER BY lines_saved DESC, owner
