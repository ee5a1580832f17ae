-- Every diff check, counted by stage, outcome and rule.
-- stage: codemod or model for the patch as written; batch or tests for a branch.
-- outcome: passed or failed.
-- rule: The first rule broken.
-- checks: How many checks ended so.
-- promised_lines: The lines that their patches had to remove.
-- actual_lines: The lines that they did remove.
SELECT
    stage, outcome, rule, count(*) AS checks,
    sum(promised_lines)::BIGINT AS promised_lines, sum(actual_lines)::BIGINT AS actual_lines
FROM diff_checks
GROUP BY ALL
ORDER BY ALL
