-- Why patches are not shipping, and how many lines wait for each reason.
SELECT held_by, count(*) AS patches, sum(lines_saved) AS lines_saved
FROM backlog
WHERE has_patch AND held_by IS NOT NULL
GROUP BY held_by
ORDER BY patches DESC, held_by
