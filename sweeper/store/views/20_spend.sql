-- Model calls by run, stage and model.
-- stage: What the calls were for.
-- model: The model.
-- calls: Calls sent.
-- cached_calls: Calls answered from the cache, for nothing.
-- input_tokens: As the provider counted them.
-- output_tokens: As the provider counted them, reasoning included.
-- charged_tokens: Counted against the budget. A call with an unknown outcome is charged in full.
-- cost_usd: Null where the price is not known.
SELECT
    run_id, started_at, stage, model,
    count(*) FILTER (NOT cached) AS calls,
    count(*) FILTER (cached) AS cached_calls,
    coalesce(sum(input_tokens) FILTER (NOT cached), 0)::BIGINT AS input_tokens,
    coalesce(sum(output_tokens) FILTER (NOT cached), 0)::BIGINT AS output_tokens,
    sum(charged_tokens)::BIGINT AS charged_tokens,
    sum(cost_usd) FILTER (NOT cached) AS cost_usd
FROM calls JOIN (SELECT id AS run_id, started_at FROM runs) USING (run_id)
GROUP BY ALL
ORDER BY ALL
