-- How many proposals each rule has refuted.
-- proposals: How many proposals there are.
-- example: The evidence of the latest.
SELECT rule, refuted_by, count(DISTINCT proposal_id) AS proposals, arg_max(evidence, (run_id, proposal_id)) AS example
FROM refutations
GROUP BY ALL
ORDER BY proposals DESC, rule, refuted_by
