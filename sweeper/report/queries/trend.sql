-- The last sweep of each of the last 365 days that had one.
SELECT started_at::DATE AS night, arg_max(proposals, run_id) AS proposals, arg_max(lines_saved, run_id) AS lines
FROM trend
GROUP BY night
QUALIFY row_number() OVER (ORDER BY night DESC) <= 365
ORDER BY night
