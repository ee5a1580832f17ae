COMMENT ON COLUMN opinions.verdict IS 'As counted: approve, rework, reject, bug, or abstain, which includes a vote that its answers and quotes do not support.';
COMMENT ON COLUMN rulings.outcome IS 'upheld, rework (the debt is real, but its patch may not ship), refuted, or escalated to a human.';
