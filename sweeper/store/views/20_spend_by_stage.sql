-- Model calls by stage, over all runs.
-- accepted: The findings that the stage led to, counted as in spend.
-- tokens_per_accepted: charged_tokens / accepted, or null if there is none.
WITH by_run AS (
    SELECT
        run_id, stage, sum(calls) AS sent, sum(charged_tokens) AS tokens, sum(cost_usd) AS cost,
        any_value(accepted) AS results
    FROM spend
    GROUP BY ALL
)
SELECT
    stage,
    sum(sent)::BIGINT AS calls,
    sum(tokens)::BIGINT AS charged_tokens,
    sum(cost) AS cost_usd,
    sum(results)::BIGINT AS accepted,
    round(charged_tokens / nullif(accepted, 0))::BIGINT AS tokens_per_accepted
FROM by_run
GROUP BY stage
ORDER BY charged_tokens DESC
