-- How far each proposal ever made has come. Reaching a step counts for those before it too.
WITH reached AS (
    SELECT CASE
        WHEN merged THEN 6
        WHEN pr_url IS NOT NULL THEN 5
        WHEN status = 'ready' THEN 4
        WHEN refuted_by = 'gate' THEN 1
        WHEN check_passed THEN 3
        ELSE 2
    END AS step
    FROM proposals
), steps (step, name) AS (
    VALUES (1, 'Candidates'), (2, 'Passed the gate'), (3, 'Patch within the rules'), (4, 'Ready'), (5, 'Pull request'), (6, 'Merged')
)
SELECT name, count(reached.step) AS proposals
FROM steps LEFT JOIN reached ON reached.step >= steps.step
GROUP BY steps.step, name
ORDER BY steps.step
