ALTER TABLE sites ALTER COLUMN symbol DROP NOT NULL;
COMMENT ON COLUMN sites.symbol IS 'The name, qualified within its file. For a block or a branch, the enclosing function or the variable assigned. Null for a whole module.';
