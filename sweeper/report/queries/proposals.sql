-- The backlog with each proposal's sites and patch, best first.
WITH placed AS (
    SELECT proposal_id AS id, list({path: path, symbol: coalesce(symbol, ''), start_line: start_line, end_line: end_line, end_column: end_column, code: code} ORDER BY ordinal) AS sites
    FROM sites
    GROUP BY proposal_id
)
SELECT backlog.*, sites, diff
FROM backlog JOIN placed USING (id) LEFT JOIN patches ON proposal_id = id
ORDER BY rank
