-- Model calls by run, stage and model.
-- stage: What the calls were for.
-- model: The model.
-- calls: Calls sent.
-- cached_calls: Calls answered from the cache, for nothing.
-- input_tokens: As the provider counted them.
-- output_tokens: As the provider counted them, reasoning included.
-- cache_read_tokens: Those of the input tokens that the provider found in its own cache.
-- charged_tokens: Counted against the budget. A call with an unknown outcome is charged in full.
-- cost_usd: Null where the price is not known.
-- accepted: The findings that the stage led to in that run: for explore those raised then and upheld since, for the implementer its accepted patches, and for jury and judge the proposals upheld.
-- tokens_per_accepted: charged_tokens / accepted, or null if there is none. A stage's rows add up to its figure.
WITH results AS (
    SELECT min(authors.run_id) AS run_id, 'explore' AS stage
    FROM authors SEMI JOIN (FROM rulings WHERE outcome = 'upheld') USING (proposal_id)
    GROUP BY proposal_id
    UNION ALL
    SELECT run_id, unnest(['jury', 'judge']) FROM rulings WHERE outcome = 'upheld'
    UNION ALL
    SELECT run_id, 'implementer' FROM implementations WHERE outcome = 'accepted'
), counted AS (
    SELECT run_id, stage, count(*) AS results FROM results GROUP BY ALL
)
SELECT
    run_id, started_at, stage, model,
    count(*) FILTER (NOT cached) AS calls,
    count(*) FILTER (cached) AS cached_calls,
    coalesce(sum(input_tokens) FILTER (NOT cached), 0)::BIGINT AS input_tokens,
    coalesce(sum(output_tokens) FILTER (NOT cached), 0)::BIGINT AS output_tokens,
    coalesce(sum(cache_read_tokens), 0)::BIGINT AS cache_read_tokens,
    sum(charged_tokens)::BIGINT AS charged_tokens,
    sum(cost_usd) FILTER (NOT cached) AS cost_usd,
    coalesce(any_value(results), 0) AS accepted,
    round(sum(calls.charged_tokens) / any_value(results))::BIGINT AS tokens_per_accepted
FROM calls JOIN (SELECT id AS run_id, started_at FROM runs) USING (run_id)
LEFT JOIN counted USING (run_id, stage)
GROUP BY ALL
ORDER BY ALL
