-- One row per file in which two or more jurors raised proposals on their own, best first.
-- path: From the root, with /.
-- proposals: How many proposals there are.
-- lines_saved: The net code lines that they would save.
-- best_rank: The rank of the best of them.
-- flagged_by: How many jurors flagged the file.
SELECT
    home AS path, flagged_by, flagged_by_families,
    count(*) AS proposals, sum(lines_saved)::BIGINT AS lines_saved, min(rank) AS best_rank
FROM backlog
WHERE promoted
GROUP BY ALL
ORDER BY best_rank
