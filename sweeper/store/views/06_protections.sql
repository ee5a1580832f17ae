-- One row per patch that would change dismissed code, and so may not ship.
-- protected_by: The dismissal that protects code which the patch changes: an id, or kind:path for a family.
WITH edits AS (
    SELECT proposal_id, unnest(edited_lines, recursive := true) FROM patches
), dismissed_sites AS (
    SELECT coalesce(family, proposal_id) AS entry, path, symbol, body_hash, start_line, end_line, is_live
    FROM dismissals
    JOIN sites USING (proposal_id)
    JOIN (SELECT proposal_id, arg_max(event, rowid) != 'gone' AS is_live FROM sightings GROUP BY proposal_id) USING (proposal_id)
), by_lines AS (
    SELECT proposal_id, entry
    FROM edits JOIN dismissed_sites USING (path)
    WHERE is_live AND first_line <= end_line AND last_line >= start_line
), by_text AS (
    -- Code that the latest sweep did not report has stale line numbers, so it is known by its name and text.
    SELECT proposal_id, entry
    FROM sites JOIN dismissed_sites USING (path, body_hash) JOIN edits USING (proposal_id, path)
    WHERE coalesce(sites.symbol, '') = coalesce(dismissed_sites.symbol, '')
        AND first_line <= sites.end_line AND last_line >= sites.start_line
), dismissed_files AS (
    SELECT entry, kind AS dismissed_kind, path
    FROM dismissed_paths, files
    WHERE pattern IN ('.', path) OR starts_with(path, pattern || '/') OR path GLOB pattern
), members AS (
    -- A member of a family is either dismissed with it, or was made an exception.
    SELECT proposal_id, entry
    FROM sites JOIN dismissed_files USING (path)
    JOIN (SELECT proposal_id, count(*) AS site_count FROM sites GROUP BY proposal_id) USING (proposal_id)
    GROUP BY proposal_id, entry, site_count
    HAVING count(*) = site_count
), by_path AS (
    SELECT proposal_id, entry
    FROM edits JOIN dismissed_files USING (path) JOIN findings USING (proposal_id)
    ANTI JOIN members USING (proposal_id, entry)
    WHERE dismissed_kind IN ('', kind)
)
SELECT proposal_id, min(entry) AS protected_by
FROM (FROM by_lines UNION ALL FROM by_text UNION ALL FROM by_path) ANTI JOIN dismissals USING (proposal_id)
GROUP BY proposal_id
