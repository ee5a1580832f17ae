-- The rows of `chosen`, a part of the proposals view, each with its sites and patch. The best come first.
SELECT chosen.*, sites, diff
FROM chosen
JOIN (
    SELECT proposal_id AS id, list({path: path, symbol: coalesce(symbol, ''), start_line: start_line, end_line: end_line, end_column: end_column, code: code} ORDER BY ordinal) AS sites
    FROM sites
    GROUP BY proposal_id
) USING (id)
LEFT JOIN patches ON proposal_id = id
ORDER BY rank, id
