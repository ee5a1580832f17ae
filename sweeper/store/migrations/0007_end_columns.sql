ALTER TABLE sites ADD COLUMN end_column INTEGER;
COMMENT ON COLUMN sites.end_column IS 'The column after the last character of the last line, counted from 1. Null for a long site that an earlier release stored.';

UPDATE sites SET end_column = length(string_split(code, chr(10))[-1]) + 1
WHERE len(string_split(code, chr(10))) = end_line - start_line + 1;
