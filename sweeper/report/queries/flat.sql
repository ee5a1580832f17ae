-- The backlog with one plain value to a cell, for a spreadsheet.
SELECT
    rank, id, kind, status, title, home, line, lines_saved, priority, newness,
    array_to_string(owners, ' ') AS owners, places AS sites, why, has_patch, ruling, pr_url, first_seen::DATE AS first_seen,
    held_by, array_to_string(doubts, ' ') AS doubts, array_to_string(shown, ' ') AS shown
FROM backlog JOIN (
    SELECT proposal_id AS id, string_agg(concat(path, ':', start_line, '-', end_line), '; ' ORDER BY ordinal) AS places
    FROM sites
    GROUP BY proposal_id
) USING (id)
ORDER BY rank
