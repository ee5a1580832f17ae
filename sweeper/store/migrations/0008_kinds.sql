CREATE TABLE kinds (
    kind VARCHAR NOT NULL,
    category VARCHAR NOT NULL,
    removes_public_names BOOLEAN NOT NULL
);
COMMENT ON TABLE kinds IS 'One row per analyzer that has run: what it declared when it last did.';
COMMENT ON COLUMN kinds.kind IS 'The kind of debt that it finds.';
COMMENT ON COLUMN kinds.category IS 'deletion, consolidation or simplification.';
COMMENT ON COLUMN kinds.removes_public_names IS 'Whether its patches always wait for a ruling or an approval.';

-- Earlier releases had these in their code.
INSERT INTO kinds VALUES
    ('duplicate-function', 'consolidation', false),
    ('duplicate-block', 'consolidation', false),
    ('shared-config', 'consolidation', false),
    ('pass-through', 'simplification', false),
    ('dead-code', 'deletion', false),
    ('unused-public', 'deletion', true),
    ('unused-import', 'deletion', false);
