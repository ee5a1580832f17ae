SELECT
    started_at::DATE AS day, sum(charged_tokens)::BIGINT AS tokens, sum(cost_usd) AS cost_usd,
    bool_or(cost_usd IS NULL) AS lacks_prices
FROM spend
WHERE charged_tokens > 0
GROUP BY day
ORDER BY day
