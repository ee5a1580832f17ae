-- Each owner's debt at the end of each month, over all repositories.
WITH months AS (
    SELECT DISTINCT last_day(day) AS month_end FROM trend_by_owner
), latest AS (
    -- A repository without a commit in some month still has its debt.
    FROM months JOIN trend_by_owner ON day <= month_end
    QUALIFY row_number() OVER (PARTITION BY month_end, repository, owner ORDER BY day DESC) = 1
)
SELECT
    owner, strftime(month_end, '%Y-%m') AS month, sum(proposals) AS proposals, sum(lines_saved) AS lines_saved,
    count(*) AS repositories
FROM latest
GROUP BY ALL
ORDER BY owner, month
