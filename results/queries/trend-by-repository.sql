-- Each repository's debt at the last measured commit of each month.
SELECT repository, strftime(day, '%Y-%m') AS month, proposals, lines_saved, python_lines
FROM trend_by_commit
QUALIFY row_number() OVER (PARTITION BY repository, month ORDER BY day DESC) = 1
ORDER BY repository, month
