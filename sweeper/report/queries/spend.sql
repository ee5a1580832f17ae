SELECT started_at::DATE AS night, sum(charged_tokens)::BIGINT AS tokens, sum(cost_usd) AS cost_usd
FROM spend
GROUP BY night
ORDER BY night
