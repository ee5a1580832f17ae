-- Tokens and dollars by month and model.
SELECT
    strftime(started_at, '%Y-%m') AS month, model, sum(calls) AS calls,
    sum(charged_tokens) AS tokens, sum(cost_usd) AS cost_usd
FROM spend
GROUP BY ALL
ORDER BY ALL
